package bench

import (
	"fmt"
	"testing"
)

// BenchmarkScale traces a product, and one with ten times the events. B/op, all
// that a run allocates, bounds its memory.
//
// The trace goes to the null device. Writing is system time in any case, but on
// a virtual machine filling the page cache slows user code down too.
func BenchmarkScale(b *testing.B) {
	for _, n := range []int{256, 552} {
		b.Run(fmt.Sprint("N=", n), matmul(n).benchTracedToNull)
	}
}
