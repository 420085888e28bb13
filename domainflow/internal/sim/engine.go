// Package sim is what the two engines share: the loop over ticks, injection from
// tensors, ejection to them, the naming of elements, and the way to the recorder.
//
// Ticks here are a domain's own: its first cycle is tick 1, so injections start
// at 0. In each tick come the ejections, then the computes, then the injections.
package sim

import (
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// Width is the most points that are computed at once. It keeps an expression's
// temporaries in the first-level cache.
const Width = 512

// An Engine is a domain that is ready to run. It never changes, so any number of runs can share it.
type Engine interface {
	// Cycles returns the last tick in which something may be computed.
	Cycles() int64
	// Locate finds the value of rec at q, and reports whether the domain defines one.
	Locate(place *Place, rec *ir.Recurrence, q *poly.Point) bool
	// Injections calls visit for each input value that an equation reads.
	Injections(visit func(in *ir.Definition, q *poly.Point, tick int64))
	// Start allocates what one run needs.
	Start(run *Run) Stepper
}

// A Place is when and where a value's event is.
type Place struct {
	Tick      int64
	Release   int64 // the first tick in which it can be ejected
	Fold      int
	Shift     poly.Point     // its PE, less the mapping's PE for its point
	Injection *ir.Definition // nil if it is computed
	Unread    bool           // it is an input that no equation reads
}

// A Stepper is one run of an engine. For each tick in turn it gets a call to
// Compute, any to Value, and one to Inject.
type Stepper interface {
	Compute(tick int64) error
	// Value returns a value that was just computed, and its element if the run has a tap.
	Value(rec *ir.Recurrence, q *poly.Point, fold int) (word, element uint64)
	Inject(tick int64) error
	Finish() Counters
}

// Counters are what an engine counted in a run.
type Counters struct {
	Jobs []int64 // by PE number
	// Busy and Peak are nil if no PE can have two jobs in a tick.
	Busy, Peak []int64
	// Live is, by tick, the change in the number of live values.
	Live  []int64
	Flows []*Flow
}

// A Flow is the values of a recurrence that are read at one offset, within a fold.
type Flow struct {
	Rec        *ir.Recurrence
	Dependence poly.Vec
	Meter
}

// A Meter counts words, given in order of tick.
type Meter struct {
	Words int64
	Busy  int64 // ticks with a word
	Peak  int64 // words in one tick

	tick, inTick int64
}

// Add counts n words, at least one.
func (m *Meter) Add(tick, n int64) {
	if tick != m.tick || m.Busy == 0 {
		m.tick, m.inTick = tick, 0
		m.Busy++
	}
	m.Words, m.inTick = m.Words+n, m.inTick+n
	m.Peak = max(m.Peak, m.inTick)
}

// A Strip is a row of lattice points. The PE of each is the mapping's plus Shift.
type Strip struct {
	At, Step, Shift *poly.Point
}

// Still is the step of a strip of one point, and the shift of one that has none.
var Still = new(poly.Point)

// Point returns point i.
func (s Strip) Point(i int) poly.Point {
	p := *s.At
	p.Advance(s.Step, int64(i))
	return p
}
