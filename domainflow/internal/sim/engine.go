// Package sim is what the two engines share: the loop over ticks, injection from
// tensors, ejection to them, the naming of elements, and the way to the recorder.
//
// All work is tasks. A task runs a [Routine] on one slab of points, a slice of it
// in each tick. Ticks here are a domain's own: its first cycle is tick 1, so
// injections start at 0.
package sim

import (
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// An Engine is a domain that is ready to run. It never changes, so any number of runs can share it.
type Engine interface {
	// Start gives a run the tasks that compute and inject.
	Start(run *Run) Stepper
}

// A Stepper is one run of an engine. Through it the outputs get at values, in the tick that computes them.
type Stepper interface {
	// Read gives a routine operands with the values of rec at at(p), for its points p.
	Read(r *Routine, rec *ir.Recurrence, at poly.Map) Values
	// Stores returns the memory of a fold that is under way.
	Stores(fold int) []Store
}

// A Spot is a lattice point. Its PE is the mapping's plus Shift.
type Spot struct {
	Point, Shift *poly.Point
}

// Still is the step of a row of one point, and the shift of a spot that has none.
var Still = new(poly.Point)
