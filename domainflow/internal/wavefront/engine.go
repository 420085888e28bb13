// Package wavefront runs a uniform domain under a linear schedule. It cuts each
// fold into slabs, once for all the folds of a shape, and computes a slab's slice
// of the array in each tick. It keeps only the last few wavefronts.
//
// Before a fold reads a value that it does not compute, an input or one from
// another fold, it stores that value where it would have computed it. So a read
// is always at a fixed distance in storage, and slabs are cut only by guards.
package wavefront

import (
	"math"
	"sync"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/lanes"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
)

// An Engine is a timetable with its storage laid out. It implements [sim.FoldedEngine].
type Engine struct {
	*mapping.Timetable
	carries carries
	blocks  []block  // what is computed
	step    poly.Vec // along the rows of the largest block
	// recorded returns the blocks that events are made from. Their points are the lattice's own.
	recorded   func() []block
	patterns   []*poly.Pattern   // by cell, for those that cross into a fold
	inputCells [][]*mapping.Cell // by recurrence
	layouts    []layout          // by recurrence
}

// A block is a zone, ready to be cut into slabs for any fold.
type block struct {
	mapping.Zone
	pattern *poly.Pattern
}

// New lays out storage for a timetable. Faults may later fall on the given recurrences.
func New(t *mapping.Timetable, faulty map[*ir.Recurrence]bool, b *budget.Budget) (*Engine, error) {
	e := &Engine{Timetable: t, inputCells: make([][]*mapping.Cell, len(t.Domain.Recurrences))}
	var zones []mapping.Zone
	e.carries, zones = flattenZones(t)
	e.step = t.Pattern(t.InFolds(largest(zones).Region), poly.Vec{}).Step.Vec()
	e.blocks = e.newBlocks(zones)
	e.recorded = sync.OnceValue(func() []block {
		return e.newBlocks(joinZones(t.Zones, func(a, b *ir.Definition) bool { return a.Rec == b.Rec }))
	})
	for i := range t.Cells {
		e.addCell(&t.Cells[i])
	}
	e.chooseLayouts(faulty)
	return e, e.claim(b)
}

// largest returns the zone that seems to have the most points.
func largest(zones []mapping.Zone) (best mapping.Zone) {
	most := 0.0
	for _, z := range zones {
		lo, hi := z.Region.RoughBox()
		volume := budget.Volume(lo[:], hi[:])
		for _, plane := range z.Region.Equalities() { // a slanted one fills little of its box
			thinnest := int64(math.MaxInt64)
			for axis, c := range plane.Coef {
				if c != 0 {
					thinnest = min(thinnest, hi[axis]-lo[axis]+1)
				}
			}
			volume /= float64(thinnest)
		}
		if volume > most {
			best, most = z, volume
		}
	}
	return best
}

// newBlocks gives all zones the rows that storage is laid out for, unless they are much thinner that way.
func (e *Engine) newBlocks(zones []mapping.Zone) (blocks []block) {
	for _, z := range zones {
		blocks = append(blocks, block{z, e.Pattern(e.InFolds(z.Region), e.step)})
	}
	return blocks
}

// place appends the slabs of each block in one fold.
func place(placed []poly.Placed, blocks []block, f mapping.FoldIndex) []poly.Placed {
	for i := range blocks {
		placed = append(placed, blocks[i].pattern.Place(f[:]))
	}
	return placed
}

func (e *Engine) addCell(c *mapping.Cell) {
	if c.Injection != nil {
		e.inputCells[c.Rec.Index] = append(e.inputCells[c.Rec.Index], c)
	}
	var pattern *poly.Pattern
	if c.Injection != nil || c.Spills() {
		pattern = e.Pattern(c.Region, e.step)
	}
	e.patterns = append(e.patterns, pattern)
}

// claim sets aside the memory of a traced run.
func (e *Engine) claim(b *budget.Budget) error {
	laneBytes := func(rec *ir.Recurrence) float64 { return float64(lanes.KindOf(rec.Type).Size() + lanes.Int64.Size()) }
	var stored, spilled float64
	for i, rec := range e.Domain.Recurrences {
		stored += e.layouts[i].lanes * laneBytes(rec)
	}
	if err := b.Claim("the wavefronts", stored*float64(e.mostActive())); err != nil {
		return err
	}
	for i := range e.Cells {
		if c := &e.Cells[i]; c.Spills() {
			spilled += e.waiting(c, e.patterns[i]) * laneBytes(c.Rec)
		}
	}
	return b.Claim("values between folds", spilled)
}

// mostActive bounds the folds that are under way at once.
func (e *Engine) mostActive() (most int) {
	oldest := 0
	for i := range e.Folds {
		for e.Folds[oldest].End < e.Opens(&e.Folds[i]) {
			oldest++
		}
		most = max(most, i-oldest+1)
	}
	return most
}

// waiting estimates the most computed values of a cell that wait in memory.
func (e *Engine) waiting(c *mapping.Cell, pattern *poly.Pattern) float64 {
	var folds, farthest int
	var each int64
	var measured *poly.Cut
	for i := range e.Folds {
		f := e.Folds[i].Index
		placed := pattern.Place(f[:])
		if placed.Cut == nil {
			continue
		}
		folds++
		for _, use := range c.Uses {
			farthest = max(farthest, e.FoldAt(f.Plus(1, use.Hop))-i)
		}
		if placed.Cut != measured {
			measured = placed.Cut
			each = max(each, sim.QueueLen(measured))
		}
	}
	return float64(each) * float64(min(folds, farthest+1))
}

// unflatten returns the computed point with the tick and the PE of p, and the equation of rec there.
func (e *Engine) unflatten(rec *ir.Recurrence, p poly.Point) (poly.Point, *ir.Definition) {
	var slot []poly.Form
	for _, normal := range append(e.PE.Normals(), e.Tau) {
		f := poly.Form{Coef: normal, Const: -normal.Dot(p.Vec())}
		slot = append(slot, f, f.Neg())
	}
	for _, eq := range e.Domain.Equations {
		if eq.Rec != rec {
			continue
		}
		if q, ok := eq.Region.And(slot...).Point(); ok {
			return q.Point(), eq
		}
	}
	panic("a bug in systole: a value was computed at no point")
}
