//go:build unix

package bench

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

// BenchmarkScale traces a product, and one with ten times the events. It
// reports user CPU time; B/op, all that a run allocates, bounds its memory.
func BenchmarkScale(b *testing.B) {
	for _, n := range []int{256, 552} {
		b.Run(fmt.Sprint("N=", n), func(b *testing.B) {
			w := matmul(n)
			var before, after syscall.Rusage
			var result *domainflow.Result
			must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &before))
			path := withFile(b, func(path string) { result = w.simulate(b, path, trace.Options{}) })
			must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &after))
			if w.check(b, result); verify(b, path).Events != result.Events {
				b.Fatal("events are missing from the trace")
			}
			b.ReportMetric(float64(after.Utime.Nano()-before.Utime.Nano())/float64(b.N), "user-ns/op")
			report(b, w.work)
		})
	}
}
