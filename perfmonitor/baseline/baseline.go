// Package baseline holds a simulation to its earlier results.
//
// A [Baseline] is a small JSON file with a run's metrics and with digests of
// its outputs and events. [Compare] says in words how a later run differs, and
// [Test] does it all in one call from a Go test:
//
//	func TestPipeline(t *testing.T) {
//		baseline.Test(t, "testdata/pipeline.json", baseline.Options{},
//			func(rec *trace.Recorder, b *baseline.Baseline) error {
//				stalls, err := simulate(rec)
//				b.Metrics["stalls"] = float64(stalls)
//				return err
//			})
//	}
//
// With SYSTOLE_UPDATE=1 in the environment, Test writes the file instead.
package baseline

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/systole/systole/trace"
)

// A Baseline is what one run gave. It has no time stamp or identifier, so equal
// runs give equal files. Make one with [New] or [Read].
type Baseline struct {
	// Rerun says how to repeat the run, in terms of the simulator's own choosing.
	Rerun json.RawMessage `json:"rerun,omitempty"`
	// Tolerance is how far later runs may be from this one.
	Tolerance Tolerance          `json:"tolerance,omitzero"`
	Metrics   map[string]float64 `json:"metrics"`
	Outputs   map[string]*Output `json:"outputs"`
	// Events are keyed by group: "inject a", "compute layer1.c", "eject C", "arrival".
	Events map[string]*Events `json:"events"`

	recent []source // by series, to spare most rows a map lookup
}

// New returns a baseline with nothing in it yet.
func New() *Baseline {
	return &Baseline{Metrics: map[string]float64{}, Outputs: map[string]*Output{}, Events: map[string]*Events{}}
}

// AddTrace adds every event of a trace. It refuses a trace that has lost some,
// since its digests could not be had again.
func (b *Baseline) AddTrace(r *trace.Reader) error {
	if lost := r.Info().Events.Lost; lost > 0 {
		return fmt.Errorf("the trace lost %d events, and a baseline needs them all", lost)
	}
	// Under a mapping each value has a lattice point of its own, which fixes its place.
	placement := len(r.Info().Run.Mappings) == 0
	for row, err := range r.Rows(trace.Filter{}) {
		if err != nil {
			return err
		}
		b.addRow(row, placement)
	}
	return nil
}

// AddTally sets the metric "cycles" and, summed over each kind of resource,
// metrics such as "pe.arrivals", "pe.completions" and "pe.busy". It leaves
// alone those that are already set.
func (b *Baseline) AddTally(t trace.Tally) {
	sums := map[string]uint64{"cycles": t.Ticks}
	for _, c := range t.Counts {
		kind := cmp.Or(c.Resource.Kind, "resource")
		sums[kind+".arrivals"] += c.Arrivals
		sums[kind+".completions"] += c.Completions
		sums[kind+".busy"] += c.Busy
	}
	for name, sum := range sums {
		if _, set := b.Metrics[name]; !set {
			b.Metrics[name] = float64(sum)
		}
	}
}
