package wavefront

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
)

// A layout says where a fold keeps one recurrence. Points on a line along some
// direction take turns in the same few lanes, so storage has one dimension
// fewer than the lattice. There are three ways to take turns:
//
//   - In a ring of planes, along an axis. That always works.
//   - In place, along the recurrence's dependence on itself, if nothing else
//     reads the old value.
//   - Not at all, if the recurrence only forwards one value along each line.
//     Its equation then costs nothing.
type layout struct {
	axes    []storageAxis
	address poly.Form // within a plane, less the fold's origin
	ring    sim.Ring

	lanes     float64
	stride    int64 // along the rows that it was chosen for
	inPlace   bool  // a value has the address of the one it evolves from
	forwarded bool  // and is that value
}

// smallLayout is lanes that cost too little to be worth saving by a copy in every tick.
const smallLayout = 1 << 18

// A storageAxis is a coordinate of storage.
type storageAxis struct {
	form         poly.Vec
	below, above int64 // how far past a fold's points their reads reach
	stride       int64
}

// readings is how the equations read one recurrence, with offsets flattened.
type readings struct {
	offsets  []poly.Vec // zero, and all at which it is read
	self     []poly.Vec // those at which it reads itself
	byOthers bool       // another recurrence reads it at an offset
	own      []*ir.Definition
}

func (e *Engine) readings() []readings {
	all := make([]readings, len(e.Domain.Recurrences))
	for i := range all {
		all[i].offsets = []poly.Vec{{}}
	}
	for _, eq := range e.Domain.Equations {
		all[eq.Rec.Index].own = append(all[eq.Rec.Index].own, eq)
		for _, read := range eq.Expr.Reads {
			r, d := &all[read.Rec.Index], e.carries.flatten(mapping.Dependence(read))
			if d.IsZero() {
				continue
			}
			r.offsets = append(r.offsets, d)
			if read.Rec != eq.Rec {
				r.byOthers = true
			} else if !slices.Contains(r.self, d) {
				r.self = append(r.self, d)
			}
		}
	}
	return all
}

// chooseLayouts prefers rows that are adjacent in memory, then less work, then less memory.
func (e *Engine) chooseLayouts(faulty map[*ir.Recurrence]bool) {
	var rings [][]layout
	var lines []*layout
	g := newGauge()
	for i, r := range e.readings() {
		rec := e.Domain.Recurrences[i]
		rings = append(rings, e.ringLayouts(r.offsets))
		lines = append(lines, e.lineLayout(r, !faulty[rec] && e.onlyForwards(rec, r)))
		for _, l := range rings[i] {
			g.watch(l.axes)
		}
		if lines[i] != nil {
			g.watch(lines[i].axes)
		}
	}
	widths := e.widestFolds(g)
	cost := func(l layout) float64 { return l.lanes * float64(min(max(l.stride, 1), 2)*3-2) }
	for i, line := range lines {
		for j := range rings[i] {
			rings[i][j].size(widths)
		}
		best := slices.MinFunc(rings[i], func(a, b layout) int { return cmp.Compare(cost(a), cost(b)) })
		if line != nil {
			line.size(widths)
			if line.stride <= max(best.stride, 1) && line.lanes <= max(4*best.lanes, smallLayout) {
				best = *line
			}
		}
		e.layouts = append(e.layouts, best)
	}
}

// ringLayouts returns a ring along each axis that time passes on.
func (e *Engine) ringLayouts(offsets []poly.Vec) (rings []layout) {
	// An input can be read before the tick of its own point.
	var earliest, latest int64
	for _, d := range offsets {
		earliest = min(earliest, e.Tau.Dot(d))
		latest = max(latest, e.Tau.Dot(d))
	}
	for axis, pace := range e.Tau[:e.Domain.Rank()] {
		if pace == 0 {
			continue
		}
		l, steps := e.newLayout(poly.Unit(axis), offsets)
		l.ring.Shift = uint(bits.Len64(uint64(poly.Abs(pace)/steps)) - 1)
		l.ring.Mask = 1<<bits.Len64(uint64(poly.CeilDiv(latest-earliest, 1<<l.ring.Shift))) - 1
		rings = append(rings, l)
	}
	if rings == nil {
		l, _ := e.newLayout(poly.Vec{}, offsets)
		return []layout{l}
	}
	return rings
}

// lineLayout returns a layout along a recurrence's dependence on itself, or nil if it can have none.
func (e *Engine) lineLayout(r readings, forwards bool) *layout {
	if len(r.self) != 1 || e.Tau.Dot(r.self[0]) <= 0 || r.byOthers && !forwards {
		return nil
	}
	l, steps := e.newLayout(r.self[0], r.offsets)
	if steps != 1 {
		return nil
	}
	l.inPlace, l.forwarded = true, forwards
	return &l
}

// onlyForwards reports whether rec has one value along each line of its dependence on itself.
func (e *Engine) onlyForwards(rec *ir.Recurrence, r readings) bool {
	if len(r.self) != 1 || slices.ContainsFunc(r.own, func(eq *ir.Definition) bool { return !e.passesOn(eq) }) {
		return false
	}
	// A line leaves a convex region only once.
	convex := len(r.own)
	if e.carries != nil {
		convex = len(slices.DeleteFunc(slices.Clone(e.blocks), func(b block) bool { return !computes(b.Zone, rec) }))
	}
	startsLine := func(u mapping.Use) bool { return e.carries.flatten(u.Offset) == r.self[0] }
	return convex == 1 && !slices.ContainsFunc(e.inputCells[rec.Index], func(c *mapping.Cell) bool { return !slices.ContainsFunc(c.Uses, startsLine) })
}

func (e *Engine) passesOn(eq *ir.Definition) bool {
	return eq.Expr.IsCopy() && eq.Expr.Reads[0].Rec == eq.Rec
}

// newLayout returns one plane, in which points along shared or a carry have one
// address and the points of a row are as near as can be. It also returns how many
// points with one address shared steps over.
func (e *Engine) newLayout(shared poly.Vec, offsets []poly.Vec) (l layout, steps int64) {
	forms, used := poly.StandardBasis(e.Domain.Rank()), 0
	for _, c := range e.carries {
		forms.Isolate(c.move, used)
		used++
	}
	steps = forms.Isolate(shared, used)
	if steps != 0 {
		used++
	}
	l.stride = forms.Isolate(e.step, used)
	for _, form := range forms.Vectors[used:] {
		axis := storageAxis{form: form}
		for _, d := range offsets {
			axis.below = max(axis.below, form.Dot(d))
			axis.above = max(axis.above, -form.Dot(d))
		}
		l.axes = append(l.axes, axis)
	}
	return l, steps
}

// size gives a layout its strides, from the most values that each form has in a fold.
func (l *layout) size(widths map[poly.Vec]int64) {
	l.ring.Plane, l.lanes = 1, float64(l.ring.Mask+1)
	for i := range l.axes {
		axis := &l.axes[i]
		extent := axis.below + widths[axis.form] + axis.above
		l.lanes *= float64(extent)
		if l.lanes > 1<<40 {
			continue // the budget will refuse it
		}
		axis.stride = l.ring.Plane
		l.address.Coef = l.address.Coef.AddScaled(axis.stride, axis.form)
		l.ring.Plane *= extent
	}
}

// origin returns what a fold, which a gauge has just measured, adds to each address.
func (l *layout) origin(g *gauge) (origin int64) {
	for _, axis := range l.axes {
		origin -= (g.ranges[g.places[axis.form]].lo - axis.below) * axis.stride
	}
	return origin
}

func (e *Engine) widestFolds(g *gauge) map[poly.Vec]int64 {
	widest := make([]int64, len(g.forms))
	var placed []poly.Placed
	for i := range e.Folds {
		placed = place(placed[:0], e.blocks, e.Folds[i].Index)
		g.measure(placed)
		for j, r := range g.ranges {
			widest[j] = max(widest[j], r.hi-r.lo+1)
		}
	}
	widths := map[poly.Vec]int64{}
	for form, j := range g.places {
		widths[form] = widest[j]
	}
	return widths
}

// A gauge finds the range of some linear forms over the points of a fold.
type gauge struct {
	forms  poly.Affines
	places map[poly.Vec]int
	ranges []formRange // of the fold last measured
	cuts   map[*poly.Cut][]formRange
}

type formRange struct{ lo, hi int64 }

var noRange = formRange{math.MaxInt64, math.MinInt64}

func (r *formRange) cover(lo, hi int64) { *r = formRange{min(r.lo, lo), max(r.hi, hi)} }

func newGauge() *gauge { return &gauge{places: map[poly.Vec]int{}, cuts: map[*poly.Cut][]formRange{}} }

func (g *gauge) watch(axes []storageAxis) {
	for _, axis := range axes {
		if _, known := g.places[axis.form]; !known {
			g.places[axis.form] = len(g.forms)
			g.forms = append(g.forms, poly.Form{Coef: axis.form}.Lean())
			g.ranges = append(g.ranges, noRange)
		}
	}
}

func (g *gauge) measure(fold []poly.Placed) {
	for i := range g.ranges {
		g.ranges[i] = noRange
	}
	for _, p := range fold {
		if p.Cut == nil {
			continue
		}
		for i, r := range g.measureCut(p.Cut) {
			at := g.forms[i].Eval(&p.Origin)
			g.ranges[i].cover(at+r.lo, at+r.hi)
		}
	}
}

func (g *gauge) measureCut(cut *poly.Cut) []formRange {
	if ranges, known := g.cuts[cut]; known {
		return ranges
	}
	ranges := slices.Repeat([]formRange{noRange}, len(g.forms))
	for s := range (poly.Placed{Cut: cut}).Slabs {
		for i := range ranges {
			f := &g.forms[i]
			lo, hi := s.Reach(f.Step(&s.Along), f.Step(&s.Across), f.Step(&s.Step))
			ranges[i].cover(f.Eval(&s.At)+lo, f.Eval(&s.At)+hi)
		}
	}
	if len(g.cuts) < sim.MaxShapes {
		g.cuts[cut] = ranges
	}
	return ranges
}
