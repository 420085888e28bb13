package wavefront

import (
	"math"
	"math/bits"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
)

// A layout says where a fold keeps one recurrence. Points on a line along some
// direction take turns in the same few words, so storage has one dimension
// fewer than the lattice. There are three ways to take turns:
//
//   - In a ring of planes, along an axis. That always works.
//   - In place, along the recurrence's dependence on itself, if nothing else
//     reads the old value.
//   - Not at all, if the recurrence only forwards one value along each line.
//     Its equation then costs nothing.
type layout struct {
	address poly.Affine // within a plane, less the fold's origin
	axes    []storageAxis

	plane     int64 // words
	mask      int64 // one less than the number of planes
	period    int64 // ticks for which a plane is written
	words     float64
	stride    int64 // along the rows that it was chosen for
	inPlace   bool  // a value has the address of the one it evolves from
	forwarded bool  // and is that value
}

// A storageAxis is a coordinate of storage.
type storageAxis struct {
	form   poly.Vec
	margin int64 // how far below a fold's points their reads reach
	stride int64
}

// base returns the address of the plane for points with Tau·p = t.
func (l *layout) base(t int64) int64 {
	if l.period > 1 {
		t = poly.FloorDiv(t, l.period)
	}
	return (t & l.mask) * l.plane
}

// chooseLayout prefers rows that are adjacent in memory, then less work, then less memory.
func (e *Engine) chooseLayout(rec *ir.Recurrence, step poly.Vec, faulty bool) layout {
	offsets := []poly.Vec{{}}
	var own []*ir.Definition
	var self []poly.Vec
	readByOthers := false
	for _, eq := range e.Domain.Equations {
		if eq.Rec == rec {
			own = append(own, eq)
		}
		for _, read := range eq.Expr.Reads {
			d := mapping.Dependence(read)
			if read.Rec != rec || d.IsZero() {
				continue
			}
			offsets, readByOthers = append(offsets, d), readByOthers || eq.Rec != rec
			if eq.Rec == rec && !slices.Contains(self, d) {
				self = append(self, d)
			}
		}
	}
	ring := e.ringLayout(step, offsets)
	if len(self) != 1 || self[0].GCD() != 1 || e.Tau.Dot(self[0]) <= 0 {
		return ring
	}
	forwards := len(own) == 1 && own[0].Expr.IsCopy() && !faulty && e.entersOnce(rec, self[0])
	if !forwards && readByOthers {
		return ring
	}
	line := e.newLayout(self[0], step, offsets)
	line.inPlace, line.forwarded = true, forwards
	if line.stride > ring.stride || line.words > max(4*ring.words, 1<<12) {
		return ring
	}
	return line
}

// entersOnce reports whether each input of rec that is read is the start of a line along d.
func (e *Engine) entersOnce(rec *ir.Recurrence, d poly.Vec) bool {
	return !slices.ContainsFunc(e.Cells, func(c mapping.SweptCell) bool {
		return c.Rec == rec && c.Injection != nil && !c.IsReadAt(d)
	})
}

func (e *Engine) ringLayout(step poly.Vec, offsets []poly.Vec) layout {
	if e.Tau.IsZero() {
		return e.newLayout(poly.Vec{}, step, offsets)
	}
	// An input can be read before the tick of its own point.
	var earliest, latest int64
	for _, d := range offsets {
		earliest, latest = min(earliest, e.Tau.Dot(d)), max(latest, e.Tau.Dot(d))
	}
	cost := func(l *layout) float64 { return l.words * float64(min(max(l.stride, 1), 2)*3-2) }
	best := layout{words: math.Inf(1)}
	for axis, pace := range e.Tau[:e.Domain.Rank()] {
		if pace == 0 {
			continue
		}
		l := e.newLayout(poly.Unit(axis), step, offsets)
		l.period = poly.Abs(pace)
		l.mask = 1<<bits.Len64(uint64(poly.CeilDiv(latest-earliest, l.period))) - 1
		l.words *= float64(l.mask + 1)
		if cost(&l) < cost(&best) {
			best = l
		}
	}
	return best
}

// newLayout returns one plane, in which points along shared have one address and
// points along step are as near as can be.
func (e *Engine) newLayout(shared, step poly.Vec, offsets []poly.Vec) layout {
	b, first := poly.StandardBasis(e.Domain.Rank()).Dual(), 0
	if b.Isolate(shared, 0) != 0 {
		first = 1
	}
	l := layout{stride: b.Isolate(step, first), period: 1, plane: 1, words: 1}
	var address poly.Form
	for _, form := range b.Vectors[first:] {
		var below, above, widest int64
		for _, d := range offsets {
			below, above = max(below, form.Dot(d)), max(above, -form.Dot(d))
		}
		for i := range e.Folds {
			lo, hi := e.extent(form, e.Folds[i].Index)
			widest = max(widest, hi-lo+1)
		}
		extent := below + widest + above
		l.words *= float64(extent)
		if l.words > 1<<40 {
			continue // the budget will refuse it
		}
		l.axes = append(l.axes, storageAxis{form, below, l.plane})
		address.Coef = address.Coef.AddScaled(l.plane, form)
		l.plane *= extent
	}
	l.address = address.Lean()
	return l
}

// extent bounds a form over the points of a fold. Its first call for each form
// comes while planning, so that runs only read the map.
func (e *Engine) extent(form poly.Vec, f mapping.FoldIndex) (lo, hi int64) {
	sweeps := e.extents[form]
	if sweeps == nil {
		for _, z := range e.Jobs {
			sweeps = append(sweeps, poly.NewSweep(z.Region, e.Domain.Rank(), form, poly.Vec{}))
		}
		e.extents[form] = sweeps
	}
	lo, hi = math.MaxInt64, math.MinInt64
	var c poly.Cursor
	for _, sweep := range sweeps {
		if sweep.Bind(&c, f[:]) {
			lo, hi = min(lo, c.First), max(hi, c.Last)
		}
	}
	return lo, hi
}

// origin returns what a fold adds to each address.
func (e *Engine) origin(l *layout, f mapping.FoldIndex) (origin int64) {
	for _, a := range l.axes {
		lo, _ := e.extent(a.form, f)
		origin -= (lo - a.margin) * a.stride
	}
	return origin
}
