package bench

import (
	"runtime"
	"testing"

	"github.com/systole/systole/domainflow"
)

// BenchmarkExploreLarge ranks the designs of a product that is far too large to
// simulate. MiB is all that the process has taken from the system, so run it alone.
func BenchmarkExploreLarge(b *testing.B) {
	array := []int{128, 128}
	for _, c := range []struct {
		name  string
		fixed domainflow.Mapping
	}{
		{"array", domainflow.Mapping{Array: array}},
		{"memory", domainflow.Mapping{Array: array, Buffers: map[string]int64{domainflow.EveryOperand: 1 << 20}, Bandwidth: 64}},
		{"unfolded", domainflow.Mapping{}},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				program, err := domainflow.Load("matmul", domainflow.LoadOptions{Params: map[string]float64{"N": 4096}})
				must(b, err)
				designs, err := program.ExploreWith(b.Context(), c.fixed)
				must(b, err)
				if len(designs) < 40 {
					b.Fatalf("only %d designs", len(designs))
				}
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys)/(1<<20), "MiB")
		})
	}
}
