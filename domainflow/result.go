package domainflow

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/trace"
)

// A Result is the outputs and the metrics of a run.
type Result struct {
	Work        int64   `json:"work"`        // compute events
	Cycles      int64   `json:"cycles"`      // from the first compute tick through the last; on a fixed array, of all its folds
	PEs         int64   `json:"pes"`         // that have a job; on a fixed array, all of them, once however many domains share it
	Utilization float64 `json:"utilization"` // busy PE-ticks ÷ (PEs × cycles)
	PeakLive    int64   `json:"peak_live"`   // the most computed values that wait for a reader in one tick
	MemoryUse

	// Events are those simulated, whether or not they were recorded.
	Events  trace.EventCounts         `json:"events"`
	Outputs map[string]*tensor.Tensor `json:"outputs"`
	Domains []DomainResult            `json:"domains"`
	// NonFinite is the first NaN or infinity, without its Element, or nil.
	NonFinite *trace.Event `json:"nonfinite,omitempty"`

	program  *ir.Program
	plans    []*domainPlan
	counts   []domainCounts
	whole    bool     // no domain stopped early
	warnings []string // the plan's, for an estimate
}

// A DomainResult is the metrics of one domain, counted as if it ran alone.
type DomainResult struct {
	Name     string        `json:"name,omitempty"`
	Engine   string        `json:"engine"` // "wavefront" or "general"
	Mapping  trace.Mapping `json:"mapping"`
	Searched bool          `json:"searched,omitempty"` // tau was found by the search
	Start    int64         `json:"start"`              // the tick of its first cycle

	Work        int64   `json:"work"`
	Cycles      int64   `json:"cycles"`
	PEs         int64   `json:"pes"`
	Utilization float64 `json:"utilization"`
	PeakLive    int64   `json:"peak_live"`
	Folds       int64   `json:"folds"`
	// MappingEfficiency is the share of the array that has work, averaged over the folds.
	MappingEfficiency float64 `json:"mapping_efficiency"`
	MemoryUse

	PETicks PETicks `json:"pe_ticks"`
	Flows   []Flow  `json:"flows,omitempty"` // under the wavefront engine
	Ports   []Port  `json:"ports,omitempty"`
}

// PETicks splits PEs × cycles by what the PEs do.
type PETicks struct {
	Busy      int64 `json:"busy"`
	FillDrain int64 `json:"fill_drain"`      // a PE with work in the fold waits for the wavefront, or has seen it pass
	Preload   int64 `json:"preload"`         // stationary inputs shift in
	Unload    int64 `json:"unload"`          // stationary results shift out
	Padding   int64 `json:"padding"`         // a PE has no work in the fold
	Stall     int64 `json:"stall,omitempty"` // the array waits for memory
}

// A Flow is how the values of a recurrence travel to one of their readers.
type Flow struct {
	Re         string  `json:"re"`
	Dependence []int64 `json:"dependence"` // from the value's lattice point to its reader's
	Direction  []int64 `json:"direction"`  // from its PE to its reader's
	Registers  int64   `json:"registers"`  // the ticks that takes
	Words      int64   `json:"words"`      // that go this way without leaving the array
}

// Stays reports whether the values are read on their own PE.
func (f Flow) Stays() bool {
	return !slices.ContainsFunc(f.Direction, func(d int64) bool { return d != 0 })
}

// Neighbours reports whether the values go no farther than to an adjacent PE, diagonals included.
func (f Flow) Neighbours() bool {
	return !slices.ContainsFunc(f.Direction, func(d int64) bool { return d < -1 || d > 1 })
}

// A Port is traffic between the array and memory: "A read" or "C write" for a
// tensor, and "spill" and "refetch" for values that pass between folds.
type Port struct {
	Name  string  `json:"name"`
	Words int64   `json:"words"`
	Mean  float64 `json:"mean"` // words a cycle
	Peak  int64   `json:"peak"`
}
