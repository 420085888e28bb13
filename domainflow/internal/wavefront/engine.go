// Package wavefront runs a uniform domain under a linear schedule. It walks each
// tick row by row, computes each equation over a row as a few slice operations,
// and keeps only the last few wavefronts.
//
// Before a fold reads a value that it does not compute, an input or one from
// another fold, it stores that value where it would have computed it. So a read
// is always a plain slice of storage, and rows are cut only by guards.
package wavefront

import (
	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
)

// An Engine is a timetable with its storage laid out. It implements [sim.Engine].
type Engine struct {
	*mapping.Timetable
	tau      poly.Affine
	pe       poly.Affines
	layouts  []layout      // by recurrence
	defined  [][]region    // by recurrence
	preloads []*poly.Sweep // by cell, where it is preloaded: by row of the array
	extents  map[poly.Vec][]*poly.Sweep
}

// A region is where one definition holds, and the reads of an injected value there.
type region struct {
	holds     poly.Affines
	injection *ir.Definition
	readers   []reader
}

type reader struct {
	offset poly.Point
	holds  poly.Affines // of the value read
}

// New lays out storage for a timetable. Faults may later fall on the given recurrences.
func New(t *mapping.Timetable, faulty map[*ir.Recurrence]bool, b *budget.Budget) (*Engine, error) {
	e := &Engine{Timetable: t, tau: poly.Form{Coef: t.Tau}.Lean(), pe: t.PE.Lean(), extents: map[poly.Vec][]*poly.Sweep{}}
	step, words := t.Jobs[t.MainZone()].Sweep.Step.Vec(), 0.0
	for _, rec := range t.Domain.Recurrences {
		l := e.chooseLayout(rec, step, faulty[rec])
		e.layouts, e.defined, words = append(e.layouts, l), append(e.defined, e.regions(rec)), words+l.words
	}
	e.preloads = make([]*poly.Sweep, len(t.Cells))
	spilled := 0.0
	for i := range t.Cells {
		c := &t.Cells[i]
		if t.Preloads(c.Injection) {
			e.preloads[i] = t.SweepBy(c.Region, t.PE[0].Coef)
		}
		for use := range c.Uses {
			if c.Injection == nil && c.Fetches(use) {
				spilled += e.waiting(c, use)
			}
		}
	}
	const wordBytes = 16 // a value and its element
	if err := b.Claim("the wavefronts", wordBytes*words*float64(e.mostActive())); err != nil {
		return nil, err
	}
	if err := b.Claim("values between folds", wordBytes*spilled); err != nil {
		return nil, err
	}
	return e, b.Claim("the count of live values", 8*float64(t.Cycles))
}

// opens returns the first tick in which a fold may do something.
func (e *Engine) opens(f *mapping.Fold) int64 { return f.Start - 1 - e.Preload }

// mostActive bounds the folds that are under way at once.
func (e *Engine) mostActive() (most int) {
	oldest := 0
	for i := range e.Folds {
		for e.Folds[oldest].End < e.opens(&e.Folds[i]) {
			oldest++
		}
		most = max(most, i-oldest+1)
	}
	return most
}

// waiting estimates the most values of a cell that wait in memory for one use.
func (e *Engine) waiting(c *mapping.SweptCell, use int) float64 {
	var folds, farthest int
	var cursor poly.Cursor
	var each int64
	for i := range e.Folds {
		f := e.Folds[i].Index
		if to := e.FoldAt(f.Plus(1, c.Uses[use].Hop)); to >= 0 && c.Sweep.Bind(&cursor, f[:]) {
			folds, farthest = folds+1, max(farthest, to-i)
			if folds == 1 {
				for t := cursor.First; t <= cursor.Last; t++ {
					each += cursor.Count(t)
				}
			}
		}
	}
	return float64(each) * float64(min(folds, farthest+1))
}

func (e *Engine) regions(rec *ir.Recurrence) []region {
	var regions []region
	var readers []reader
	for _, eq := range e.Domain.Equations {
		if eq.Rec == rec {
			regions = append(regions, region{holds: eq.Region.Lean()})
		}
		for _, read := range eq.Expr.Reads {
			if d := mapping.Dependence(read); read.Rec == rec {
				readers = append(readers, reader{d.Point(), eq.Region.Shift(d.Neg()).Lean()})
			}
		}
	}
	for _, in := range e.Domain.Injections {
		if in.Rec == rec {
			regions = append(regions, region{in.Region.Lean(), in, readers})
		}
	}
	return regions
}

// elementForm returns the elements of rec as a function of the point, if it
// passes them along one direction from inputs that agree on one, and to no other recurrence.
func (e *Engine) elementForm(rec *ir.Recurrence, elements *sim.Elements) *poly.Affine {
	var along poly.Vec
	for _, eq := range e.Domain.Equations {
		c := eq.Carrier()
		if carries := c >= 0 && eq.Expr.Reads[c].Rec == rec; carries != (eq.Rec == rec) {
			return nil
		} else if carries {
			d := mapping.Dependence(eq.Expr.Reads[c])
			if !along.IsZero() && d != along {
				return nil
			}
			along = d
		}
	}
	var form *poly.Affine
	for _, c := range e.Cells {
		if c.Rec == rec && c.Injection != nil && c.IsReadAt(along) {
			continued, ok := elements.Along(c.Injection, along)
			if !ok || form != nil && *form != continued {
				return nil
			}
			form = &continued
		}
	}
	return form
}

// Cycles implements [sim.Engine].
func (e *Engine) Cycles() int64 { return e.Timetable.Cycles }

// Locate implements [sim.Engine].
func (e *Engine) Locate(place *sim.Place, rec *ir.Recurrence, q *poly.Point) bool {
	for i := range e.defined[rec.Index] {
		r := &e.defined[rec.Index][i]
		if !r.holds.Hold(q) {
			continue
		}
		if r.injection != nil {
			e.locateInput(place, r, q)
			return true
		}
		f := e.locateJob(place, q)
		if e.Unloading > 0 && e.Stationary[rec.Index] {
			place.Release = e.UnloadTick(f, e.pe[0].Eval(q)+place.Shift[0])
		}
		return true
	}
	return false
}

func (e *Engine) locateJob(place *sim.Place, p *poly.Point) *mapping.Fold {
	*place = (sim.Place{})
	if e.Array != nil {
		index := e.FoldOf(p)
		place.Fold, place.Shift = e.FoldAt(index), e.Shift(index)
	}
	f := &e.Folds[place.Fold]
	place.Tick = e.tau.Eval(p) + f.Offset
	place.Release = place.Tick + 1
	return f
}

func (e *Engine) locateInput(place *sim.Place, r *region, q *poly.Point) {
	*place = sim.Place{Unread: true, Shift: e.Shift(e.FoldOf(q))}
	var first *poly.Point
	for i := range r.readers {
		if offset := &r.readers[i].offset; r.readers[i].holds.Hold(q) {
			var job sim.Place
			p := *q
			p.Advance(offset, 1)
			e.locateJob(&job, &p)
			if first == nil || job.Tick < place.Tick || job.Tick == place.Tick && offset.Vec().Compare(first.Vec()) < 0 {
				*place, first = job, offset
			}
		}
	}
	if first != nil {
		e.shiftToReader(&place.Shift, first)
		place.Tick--
		if e.Preloads(r.injection) {
			place.Tick = e.PreloadTick(&e.Folds[place.Fold], e.pe[0].Eval(q)+place.Shift[0])
		}
	}
	place.Injection, place.Release = r.injection, place.Tick+1
}

// shiftToReader makes a shift lead from a value's own PE to that of its reader.
func (e *Engine) shiftToReader(shift, offset *poly.Point) {
	for a := range e.pe {
		shift[a] += e.pe[a].Step(offset)
	}
}

// Injections implements [sim.Engine].
func (e *Engine) Injections(visit func(in *ir.Definition, q *poly.Point, tick int64)) {
	var f fold
	var rows []poly.Row
	for place := range e.Folds {
		e.planFold(&f, place)
		for i := range f.fetches {
			x := &f.fetches[i]
			for tick := x.first; x.announces && tick <= x.last; tick++ {
				rows = x.rows(rows[:0], tick)
				for _, row := range rows {
					for range row.N {
						visit(x.cell.Injection, &row.At, tick)
						row.At.Advance(x.step, 1)
					}
				}
			}
		}
	}
}
