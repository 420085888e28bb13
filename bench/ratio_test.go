package bench

import (
	"path"
	"testing"
	"time"
)

// costs holds the latest nanoseconds an event of each benchmark, by name.
var costs = map[string]float64{}

// report gives a benchmark's rate, and its cost as a multiple of that of each
// baseline among its siblings that has run.
func report(b *testing.B, eventsPerOp int64, baselines ...string) {
	b.Helper()
	b.ReportAllocs()
	cost := float64(b.Elapsed().Nanoseconds()) / float64(b.N) / float64(eventsPerOp)
	costs[b.Name()] = cost
	b.ReportMetric(1e9/cost, "events/s")
	for _, name := range baselines {
		if base, ok := costs[path.Join(path.Dir(b.Name()), name)]; ok && name != path.Base(b.Name()) {
			b.ReportMetric(cost/base, "x-"+name)
		}
	}
}

// timed runs a benchmark's loop, and reports the CPU time of work on all cores
// beside the time on the clock. It first calls each of untimed.
func timed(b *testing.B, work func(), untimed ...func()) {
	var user, system time.Duration
	for b.Loop() {
		b.StopTimer()
		for _, f := range untimed {
			f()
		}
		userBefore, systemBefore := cpuTime()
		b.StartTimer()
		work()
		userAfter, systemAfter := cpuTime()
		user += userAfter - userBefore
		system += systemAfter - systemBefore
	}
	b.ReportMetric(float64(user+system)/float64(b.N), "cpu-ns/op")
	b.ReportMetric(float64(user)/float64(b.N), "user-ns/op")
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
