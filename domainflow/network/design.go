package network

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/suggest"
)

// A Dataflow says which operand stays on the PEs.
type Dataflow string

// The dataflows.
const (
	OutputStationary Dataflow = "os" // a row of PEs is an output pixel, and a column a filter
	WeightStationary Dataflow = "ws" // a row is a filter's weight, and a column a filter
	InputStationary  Dataflow = "is" // a row is a filter's weight, and a column an output pixel
)

// ParseDataflow reads os, ws or is, in either case.
func ParseDataflow(text string) (Dataflow, error) {
	d := Dataflow(strings.ToLower(text))
	return d, d.check()
}

func (d Dataflow) check() error {
	if d != OutputStationary && d != WeightStationary && d != InputStationary {
		return fmt.Errorf("unknown dataflow %q; use os, ws or is", d)
	}
	return nil
}

// Operands returns the names of a layer's input, its weights and its sums.
func Operands() []string { return []string{"ifmap", "filter", "ofmap"} }

// Unlimited is a size of buffer that means the same as leaving it out. A [Sweep] lifts a limit with it.
const Unlimited = math.MaxInt64

const defaultSide = 32

// A Design is an accelerator. The zero Design is a weight-stationary 32×32 array
// with unlimited memory.
type Design struct {
	Array    [2]int   `json:"array"` // rows and columns
	Dataflow Dataflow `json:"dataflow"`
	// Buffers are the bytes on the chip for each of the [Operands]. One that is left out is unlimited.
	Buffers map[string]int64 `json:"buffers,omitempty"`
	// Bandwidth is the bytes a cycle of the channel to DRAM, or 0 for no limit.
	Bandwidth float64 `json:"bandwidth,omitempty"`
	// Prices gives the energy of each operation and byte. The default is [domainflow.DefaultEnergyTable].
	Prices *domainflow.EnergyTable `json:"-"`
}

func (d Design) withDefaults() Design {
	d.Array = [2]int{cmp.Or(d.Array[0], defaultSide), cmp.Or(d.Array[1], defaultSide)}
	d.Dataflow = cmp.Or(d.Dataflow, WeightStationary)
	d.Buffers = maps.Clone(d.Buffers)
	maps.DeleteFunc(d.Buffers, func(_ string, bytes int64) bool { return bytes == Unlimited })
	return d
}

func (d Design) check() error {
	if min(d.Array[0], d.Array[1]) < 1 || max(d.Array[0], d.Array[1]) > maxExtent {
		return fmt.Errorf("the array is %dx%d, but each extent must be from 1 to %d", d.Array[0], d.Array[1], maxExtent)
	}
	if d.Bandwidth < 0 || math.IsNaN(d.Bandwidth) || math.IsInf(d.Bandwidth, 0) {
		return fmt.Errorf("the bandwidth is %v, but must be a positive number of bytes a cycle", d.Bandwidth)
	}
	for _, name := range slices.Sorted(maps.Keys(d.Buffers)) {
		if !slices.Contains(Operands(), name) {
			return fmt.Errorf("a layer has no operand %q to buffer%s", name, suggest.Alternatives(name, Operands()))
		}
		if d.Buffers[name] < 0 {
			return fmt.Errorf("the buffer of %s has a negative size", name)
		}
	}
	return d.Dataflow.check()
}
