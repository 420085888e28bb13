package viewer

import (
	"testing"

	"github.com/systole/systole/trace"
)

// requests has 20 jobs at l1 that take 2 ticks, but for job 7, which takes 40 and has
// children at l2 and dram, and job 9, which takes 12. Job 30 never completes.
func requests(t *testing.T) *trace.Reader {
	t.Helper()
	return open(t, record(t, trace.Options{}, func(rec *trace.Recorder) {
		w := rec.Writer()
		stream := func(kind trace.Kind, name string) *trace.Stream {
			return w.Stream(trace.Series{Kind: kind, Resource: trace.Resource{Name: name}})
		}
		for job := range uint64(20) {
			stream(trace.Arrival, "l1").MarkJob(10*job, job)
			stream(trace.Completion, "l1").MarkJob(10*job+max(2, map[uint64]uint64{7: 40, 9: 12}[job]), job)
		}
		stream(trace.Arrival, "l2").MarkChild(72, 100, 7)
		stream(trace.Completion, "l2").MarkJob(108, 100)
		stream(trace.Arrival, "dram").MarkChild(80, 101, 100)
		stream(trace.Completion, "dram").MarkJob(100, 101)
		stream(trace.Arrival, "dram").MarkJob(150, 30)
		_ = w.Close() // the recorder's Close repeats the error
	}))
}

func testJobs(t *testing.T, show opener) {
	p := show(t, requests(t), Options{})
	p.sees("#waterfall", "Job 7", "40 ticks from tick 70, 3 visits", "l1 7 40 l2 100 36 dram 101 20")
	p.sees("#slowest", "Slowest at l1", "7 70 40 9 90 12 0 0 2")
	p.sees("#latencies", "l1 20 2 40 40", "1 open")
	p.until(`((bar, lane) => Math.abs((bar.x - lane.x) / lane.width - 10 / 40) < 0.01 && Math.abs(bar.width / lane.width - 20 / 40) < 0.01)(
		...["i", ""].map((part) => document.querySelector(".visits > :last-child .lane " + part).getBoundingClientRect()))`)
	if p.painted("#latencies canvas", "bar") == 0 {
		t.Error("the queue's depth is not drawn")
	}

	p.click(`.histogram [title="1 job took 12–13 ticks"]`)
	p.sees("#waterfall", "Job 9", "12 ticks from tick 90")
	p.isAt("90")
	p.click("#latencies .caution")
	p.sees("#waterfall", "Job 30", "at least 42 ticks", "dram 30 open")

	p.search("0x65")
	p.sees("#waterfall", "Job 101", "part of job 100")
	p.click("#waterfall h2 .link")
	p.sees("#waterfall", "l2 100 36 dram 101 20")
	p.until(`location.hash.includes("job=100")`)
	p.search("job 55")
	p.sees("#complaint", "no job 55")
}

func testTraffic(t *testing.T, show opener) {
	p := show(t, run(t, matmul), Options{})
	p.press("r")
	p.sees("#resources", "Memory traffic Words Words a cycle", "A read 6 1.2 2") // a 2×3 matrix, in 5 cycles
	p.lacks("#resources", "Arrivals")
}

func TestBarsTileTheLatencies(t *testing.T) {
	bar := barOf(0)
	for places := 1; bar.Most+1 != 0; places++ {
		next := barOf(bar.Most + 1)
		if next.Place != places || next.Least != bar.Most+1 || barOf(next.Most).Place != places {
			t.Fatalf("%+v follows %+v", next, bar)
		}
		bar = next
	}
}
