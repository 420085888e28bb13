package bench

import (
	"errors"
	"runtime"
	"sync"
	"testing"

	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

// Every counter gets the same load: jobs go round the resources, one a tick, and
// each stays long enough to overlap the next at its resource.
const (
	counterResources = 16
	counterStay      = counterResources + 4
)

// A mutexMapCounter is the plain way to count jobs. It keeps no times.
type mutexMapCounter struct {
	mu    sync.Mutex
	flows map[uint64]*perfmonitor.JobFlow
}

func (c *mutexMapCounter) flow(tag uint64) *perfmonitor.JobFlow {
	f := c.flows[tag]
	if f == nil {
		f = new(perfmonitor.JobFlow)
		c.flows[tag] = f
	}
	return f
}

func (c *mutexMapCounter) arrival(tag uint64) {
	c.mu.Lock()
	c.flow(tag).Arrivals++
	c.mu.Unlock()
}

func (c *mutexMapCounter) completion(tag uint64) {
	c.mu.Lock()
	c.flow(tag).Completions++
	c.mu.Unlock()
}

// BenchmarkCounter times one arrival and one completion.
func BenchmarkCounter(b *testing.B) {
	b.Run("mutex-map", func(b *testing.B) {
		c := &mutexMapCounter{flows: map[uint64]*perfmonitor.JobFlow{}}
		b.ReportAllocs()
		for tick := range uint64(b.N) {
			c.arrival(tick % counterResources)
			c.completion(tick % counterResources)
		}
		var arrivals, completions uint64
		for _, f := range c.flows {
			arrivals, completions = arrivals+f.Arrivals, completions+f.Completions
		}
		checkJobCounts(b, arrivals, completions)
	})
	b.Run("handle", func(b *testing.B) {
		m := perfmonitor.NewPerfMonitor("bench")
		var handles [counterResources]*perfmonitor.Handle
		for i := range handles {
			handles[i] = m.Handle(trace.Resource{Kind: "pe", PE: trace.At(int32(i))})
		}
		b.ReportAllocs()
		b.ResetTimer()
		for tick := range uint64(b.N) {
			h := handles[tick%counterResources]
			h.Arrival(tick)
			h.Completion(tick + counterStay)
		}
		checkMonitor(b, m)
	})
	b.Run("tag-api", func(b *testing.B) {
		m := perfmonitor.NewPerfMonitor("bench")
		b.ReportAllocs()
		for tick := range uint64(b.N) {
			tag := perfmonitor.ResourceTag(tick % counterResources)
			m.Arrival(tag, tick)
			m.Completion(tag, tick+counterStay)
		}
		checkMonitor(b, m)
	})
}

func checkJobCounts(b *testing.B, arrivals, completions uint64) {
	b.Helper()
	b.StopTimer()
	if n := uint64(b.N); arrivals != n || completions != n {
		b.Fatalf("counted %d arrivals and %d completions, want %d of each", arrivals, completions, n)
	}
	b.ReportMetric(2*float64(b.N)/b.Elapsed().Seconds(), "events/s")
}

func checkMonitor(b *testing.B, m *perfmonitor.PerfMonitor) {
	b.Helper()
	b.StopTimer()
	var arrivals, completions, busy uint64
	for _, r := range m.Snapshot().Resources {
		arrivals, completions, busy = arrivals+r.Arrivals, completions+r.Completions, busy+r.Busy
	}
	checkJobCounts(b, arrivals, completions)
	// A resource's first job adds its whole stay, and each later one the gap between them.
	first := uint64(min(b.N, counterResources))
	if want := first*counterStay + (arrivals-first)*counterResources; busy != want {
		b.Fatalf("counted %d busy ticks, want %d", busy, want)
	}
}

// jobsOpen is how many jobs are at the resource in BenchmarkJob.
const jobsOpen = 64

// overtakingJobs keeps jobsOpen jobs at h. In each tick one of them, picked at
// random, completes and another arrives.
func overtakingJobs(h *perfmonitor.Handle, jobs uint64) {
	var open [jobsOpen]uint64
	first := min(jobs, jobsOpen)
	for job := range first {
		open[job] = job
		h.JobArrival(0, job)
	}
	random := uint64(1)
	for job := first; job < jobs; job++ {
		random = random*6364136223846793005 + 1
		place := &open[random>>32%jobsOpen]
		h.JobCompletion(job, *place)
		h.JobArrival(job, job)
		*place = job
	}
	for _, job := range open[:first] {
		h.JobCompletion(jobs, job)
	}
}

// foretoldJobs reports each completion with its arrival, so that their ticks are in
// no order. On average jobsOpen jobs are present.
func foretoldJobs(h *perfmonitor.Handle, jobs uint64) {
	random := uint64(1)
	for job := range jobs {
		random = random*6364136223846793005 + 1
		h.JobArrival(job, job)
		h.JobCompletion(job+1+random>>32%(2*jobsOpen), job)
	}
}

// BenchmarkJob times the arrival and the completion of a job with an id, against
// one send on a channel.
func BenchmarkJob(b *testing.B) {
	b.Run("channel", benchChannel)
	b.Run("counted", func(b *testing.B) { benchJobs(b, overtakingJobs, false) })
	b.Run("recorded", func(b *testing.B) { benchJobs(b, overtakingJobs, true) })
	b.Run("recorded-foretold", func(b *testing.B) { benchJobs(b, foretoldJobs, true) })
}

func benchJobs(b *testing.B, run func(h *perfmonitor.Handle, jobs uint64), recorded bool) {
	var sink byteCounter
	rec, err := trace.NewRecorder(&sink, trace.Options{Disabled: !recorded})
	must(b, err)
	m, w := perfmonitor.NewPerfMonitor("bench"), rec.Writer()
	h := m.Handle(trace.Resource{Name: "l1"})
	h.Trace(w)
	jobs := uint64(b.N)
	b.ResetTimer()
	run(h, jobs)
	must(b, errors.Join(w.Close(), rec.Close()))
	b.StopTimer()
	r := m.Snapshot().Resources[0]
	if r.Latency.Count != jobs || r.Anomalies > 0 || recorded && rec.Events().Total() != 2*jobs {
		b.Fatalf("counted %+v and recorded %+v, want %d jobs", r, rec.Events(), jobs)
	}
	report(b, 1, "channel")
	if recorded {
		b.ReportMetric(float64(sink)/float64(jobs), "trace-B/job")
	}
}

// BenchmarkTracedHandles gives the memory of each of 300,000 handles that have
// recorded one job, with their streams.
func BenchmarkTracedHandles(b *testing.B) {
	const handles = 300_000
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for b.Loop() {
		before := inUse()
		rec, err := discard(b)
		must(b, err)
		m, w := perfmonitor.NewPerfMonitor("bench"), rec.Writer()
		for i := range int32(handles) {
			h := m.Handle(trace.Resource{Kind: "pe", PE: trace.At(i>>9, i&511)})
			h.Trace(w)
			h.Arrival(0)
			h.Completion(1)
		}
		b.ReportMetric((inUse()-before)/handles, "B/handle")
		runtime.KeepAlive(m)
		must(b, errors.Join(w.Close(), rec.Close()))
	}
}
