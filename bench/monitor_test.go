package bench

import (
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
