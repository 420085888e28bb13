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
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/systole/systole/trace"
)

// A Baseline is what one run gave. It has no time stamp or identifier, so equal
// runs give equal files. The zero Baseline is empty and ready for use, but for
// its maps, which [New] makes.
type Baseline struct {
	// Rerun says how to repeat the run, in terms of the simulator's own choosing.
	Rerun json.RawMessage `json:"rerun,omitempty"`
	// Tolerance is how far later runs may be from this one.
	Tolerance Tolerance          `json:"tolerance,omitzero"`
	Metrics   map[string]float64 `json:"metrics"`
	// SimulatedTime names the metrics that, like "cycles", follow from when the
	// simulated events happen: see [Baseline.SetSimulated].
	SimulatedTime []string `json:"-"`
	// Resources are the tally's figures, keyed by name: see [Baseline.AddTally].
	Resources map[string]*Resource `json:"resources,omitempty"`
	Outputs   map[string]*Output   `json:"outputs"`
	// Events are keyed by group: "inject a", "compute layer1.c", "eject C", "arrival".
	Events map[string]*Events `json:"events"`

	recent []source // by series, to spare most rows a map lookup
	// allSimulated is set for a file from before SimulatedTime, in which every metric counts as such.
	allSimulated bool
	misuse       error // the first call that could not be carried out
}

// New returns a baseline with nothing in it yet.
func New() *Baseline {
	b := new(Baseline)
	b.fillIn()
	return b
}

func (b *Baseline) fillIn() {
	if b.Metrics == nil {
		b.Metrics = map[string]float64{}
	}
	if b.Outputs == nil {
		b.Outputs = map[string]*Output{}
	}
	if b.Events == nil {
		b.Events = map[string]*Events{}
	}
}

// SetSimulated sets a metric of simulated time, such as a count of stalls. When
// such a metric moves within its margin the events are expected to move too, and
// a change in their timing is only noted. Other metrics, such as wall time, excuse nothing.
func (b *Baseline) SetSimulated(metric string, value float64) {
	b.fillIn()
	b.Metrics[metric] = value
	if !slices.Contains(b.SimulatedTime, metric) {
		b.SimulatedTime = append(b.SimulatedTime, metric)
		slices.Sort(b.SimulatedTime)
	}
}

func (b *Baseline) isSimulated(metric string) bool {
	return b.allSimulated || metric == "cycles" || slices.Contains(b.SimulatedTime, metric)
}

// AddTrace adds every event of a trace. It refuses a trace that has lost some,
// since its digests could not be had again.
func (b *Baseline) AddTrace(r *trace.Reader) error {
	if r == nil {
		return errors.New("there is no trace to add")
	}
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
