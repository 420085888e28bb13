package bench

import (
	"path"
	"testing"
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
		if base, ok := costs[path.Join(path.Dir(b.Name()), name)]; ok {
			b.ReportMetric(cost/base, "x-"+name)
		}
	}
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
