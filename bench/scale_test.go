//go:build unix

package bench

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

// BenchmarkScale traces a product, and one with ten times the events. It
// reports user CPU time; B/op, all that a run allocates, bounds its memory.
//
// The trace goes to the null device. Writing is system time in any case, but on
// a virtual machine filling the page cache slows user code down too.
func BenchmarkScale(b *testing.B) {
	for _, n := range []int{256, 552} {
		b.Run(fmt.Sprint("N=", n), func(b *testing.B) {
			w := matmul(n)
			var before, after syscall.Rusage
			var result *domainflow.Result
			must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &before))
			for b.Loop() {
				result = w.simulate(b, os.DevNull, trace.Options{})
			}
			must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &after))
			w.check(b, result)
			b.ReportMetric(float64(after.Utime.Nano()-before.Utime.Nano())/float64(b.N), "user-ns/op")
			report(b, w.work)
		})
	}
}
