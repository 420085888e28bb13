package speed_test

import (
	"fmt"
	"testing"

	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/perfmonitor/speed"
)

// simulate serves requests in 2 ticks, and every sixteenth in 102.
func simulate() *perfmonitor.Snapshot {
	m := perfmonitor.NewPerfMonitor("cache")
	system := m.System()
	for request := range uint64(100_000) {
		latency := uint64(2)
		if request%16 == 0 {
			latency += 100
		}
		system.JobArrival(request, request)
		system.JobCompletion(request+latency, request)
	}
	return m.Snapshot()
}

// The first run needs SYSTOLE_UPDATE=1, to write the baseline.
func ExampleGate() {
	benchmarkCache := func(b *testing.B) {
		speed.Gate(b, "testdata/cache.speed.json", speed.Options{Reference: speed.Standard},
			func() (speed.Figures, error) {
				return speed.FiguresOf(simulate()), nil
			})
	}
	testing.Benchmark(benchmarkCache) // as go test -bench would
}

func ExampleFiguresOf() {
	fmt.Println(speed.FiguresOf(simulate()))
	// Output: map[cycles:100086 cycles/job:8.25 jobs:100000 p99-cycles:102]
}
