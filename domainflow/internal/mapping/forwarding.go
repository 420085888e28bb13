package mapping

import (
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// An ancestry is what the values of an equation may be copies of.
type ancestry struct {
	injections []*ir.Definition
	computes   bool       // some are copies of none, or of a value that is not
	offsets    []poly.Vec // of the copies on the way
}

// forwardsAll reports whether every value only forwards an injection.
func (a *ancestry) forwardsAll() bool { return !a.computes }

// isMixed reports whether only a look at each value can tell if it does.
func (a *ancestry) isMixed() bool { return a.computes && a.injections != nil }

func (t *Timetable) ancestryOf(eq *ir.Definition) *ancestry {
	a, seen := &ancestry{}, map[*ir.Definition]bool{eq: true}
	for open := []*ir.Definition{eq}; len(open) > 0; open = open[1:] {
		if !open[0].Expr.IsCopy() {
			a.computes = true
			continue
		}
		read := open[0].Expr.Reads[0]
		offset := Dependence(read)
		if !slices.Contains(a.offsets, offset) {
			a.offsets = append(a.offsets, offset)
		}
		copied := open[0].Region.Shift(offset.Neg())
		for _, s := range t.supplies[read.Rec.Index] {
			def := s.equation
			if def == nil {
				def = s.injection
			}
			if seen[def] || copied.Intersect(def.Region).Empty() {
				continue
			}
			seen[def] = true
			if def == s.equation {
				open = append(open, def)
			} else {
				a.injections = append(a.injections, def)
			}
		}
	}
	return a
}

// A descent is the values that forward one injection.
type descent struct {
	injection *ir.Definition
	region    poly.Poly  // holds them, and no other value of the equation
	indices   []poly.Map // of the injection's tensor reads, from a value's own point
}

// descents tells apart the values of an equation that forwards all, by conditions and
// subscripts that no copy on the way changes. It fails if it finds none that will do.
func (a *ancestry) descents(eq *ir.Definition) (all []descent, ok bool) {
	changes := func(f poly.Form) bool {
		return slices.ContainsFunc(a.offsets, func(d poly.Vec) bool { return f.Coef.Dot(d) != 0 })
	}
	for _, in := range a.injections {
		planes := in.Region.Equalities()
		conditions := poly.Map(in.Region.Ineqs).Steadied(planes, a.offsets)
		d := descent{injection: in, region: poly.New(in.Region.Dim, slices.DeleteFunc(conditions, changes)...)}
		for _, read := range in.Expr.Tensors {
			index := read.Index.Steadied(planes, a.offsets)
			if slices.ContainsFunc(index, changes) {
				return nil, false
			}
			d.indices = append(d.indices, index)
		}
		for _, other := range all {
			bothConstant := d.indices == nil && other.indices == nil
			if !bothConstant && !eq.Region.Intersect(d.region).Intersect(other.region).Empty() {
				return nil, false
			}
		}
		all = append(all, d)
	}
	return all, true
}

// traceBack follows copies from the value of rec at q, and moves q to the injection
// that they lead to. It returns nil if they lead to a value that is no copy.
func (t *Timetable) traceBack(rec *ir.Recurrence, q *poly.Point) *ir.Definition {
	for {
		s := t.supplyOf(rec, q)
		if s.injection != nil || !s.equation.Expr.IsCopy() {
			return s.injection
		}
		read := s.equation.Expr.Reads[0]
		back := Dependence(read).Neg().Point()
		steps := int64(1)
		if read.Rec == rec {
			steps = stepsOut(s.holds, q, &back)
		}
		q.Advance(&back, steps)
		rec = read.Rec
	}
}

// stepsOut returns how many steps take a point out of a bounded region.
func stepsOut(region poly.Affines, from, step *poly.Point) int64 {
	steps := int64(math.MaxInt64)
	for i := range region {
		if fall := -region[i].Step(step); fall > 0 {
			steps = min(steps, region[i].Eval(from)/fall+1)
		}
	}
	return steps
}

// eachTraced visits each value of a cell in a tile, with what traceBack makes of it.
func (t *Timetable) eachTraced(c *Cell, tile FoldIndex, visit func(in *ir.Definition, q *poly.Point)) {
	var q poly.Point
	for slab := range c.pattern.Place(tile[:]).Slabs {
		for row := range slab.EachRow {
			for i := range row.Len {
				q = row.At
				q.Advance(&slab.Step, i)
				visit(t.traceBack(c.Rec, &q), &q)
			}
		}
	}
}
