package wavefront

import (
	"math"
	"reflect"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
)

// A carry is a move that changes neither the tick nor the PE: it adds one to an
// index and takes from another, as from x = WIDTH in one row of an image to x = 0
// in the next. To the array such indices are the digits of one number. The engine
// computes in terms of that number, where the guards that spell out the carrying
// fall away, and a tick is one block instead of many slivers.
type carry struct {
	high, low int // the axes
	move      poly.Vec
}

type carries []carry

// flatten returns the point or offset that stands for v, with each high digit moved into its low one.
func (all carries) flatten(v poly.Vec) poly.Vec {
	for _, c := range all {
		v = v.AddScaled(-v[c.high], c.move)
	}
	return v
}

// possibleCarries returns the pairs of axes that a mapping treats as digits.
func possibleCarries(t *mapping.Timetable) (possible carries) {
	forms := append(t.PE.Normals(), t.Tau)
	for high := range t.Domain.Rank() {
		for low := range t.Domain.Rank() {
			leading := slices.IndexFunc(forms, func(f poly.Vec) bool { return f[low] != 0 })
			if high == low || leading < 0 {
				continue
			}
			move := poly.Unit(high).AddScaled(-forms[leading][high]/forms[leading][low], poly.Unit(low))
			if !slices.ContainsFunc(forms, func(f poly.Vec) bool { return f.Dot(move) != 0 }) {
				possible = append(possible, carry{high, low, move})
			}
		}
	}
	return possible
}

// flattenZones returns the carries that the engine can use, and the zones in
// their terms, joined where they then compute alike.
func flattenZones(t *mapping.Timetable) (carries, []mapping.Zone) {
	possible := slices.DeleteFunc(possibleCarries(t), func(c carry) bool { return c.showsIn(t.Domain) })
	if len(possible) == 0 {
		return nil, t.Zones
	}
	sameSlot := func(d, e poly.Vec) bool { return t.Tau.Dot(d) == t.Tau.Dot(e) && t.PE.Step(d) == t.PE.Step(e) }
	joined := joinZones(t.Zones, func(a, b *ir.Definition) bool { return computeAlike(a, b, sameSlot) })
	f := flattening{zones: joined}
	for _, in := range t.Domain.Injections {
		f.inputs = append(f.inputs, inputRegion{in.Rec, in.Region})
	}
	for grew := true; grew; {
		grew = slices.ContainsFunc(possible, f.try)
	}
	if f.carries == nil {
		return nil, t.Zones
	}
	// The zones were joined in the hope of every carry, and some may have failed.
	sameOffset := func(d, e poly.Vec) bool { return f.carries.flatten(d) == f.carries.flatten(e) }
	alike := func(a, b *ir.Definition) bool { return computeAlike(a, b, sameOffset) }
	hoped := func(a, b *ir.Definition) bool { return computeAlike(a, b, sameSlot) }
	if len(groupZones(t.Zones, alike)) != len(groupZones(t.Zones, hoped)) {
		return nil, t.Zones
	}
	return f.carries, f.zones
}

// showsIn reports whether an equation can tell apart the points that a carry joins.
func (c carry) showsIn(d *ir.Domain) bool {
	return slices.ContainsFunc(d.Equations, func(eq *ir.Definition) bool {
		namesItsPoint := eq.Carrier() < 0
		return namesItsPoint || slices.ContainsFunc(eq.Expr.Nodes, func(n ir.Node) bool { return n.Form.Coef.Dot(c.move) != 0 })
	})
}

// A flattening is the regions of a domain in terms of the carries taken so far.
type flattening struct {
	carries carries
	zones   []mapping.Zone
	inputs  []inputRegion // which may hold more points than they should
}

type inputRegion struct {
	rec    *ir.Recurrence
	region poly.Poly
}

// try takes a carry if the zones leave no gaps without it, and it gives no two values one place.
func (f *flattening) try(c carry) bool {
	if slices.ContainsFunc(f.carries, func(taken carry) bool { return taken.high == c.high || taken.high == c.low }) {
		return false
	}
	zones, inputs := slices.Clone(f.zones), slices.Clone(f.inputs)
	for i := range zones {
		var exact bool
		if !c.fits(zones[i].Region) {
			return false
		}
		zones[i].Region, exact = zones[i].Region.Shadow(c.move, c.high)
		if !exact {
			return false
		}
	}
	if f.confuses(c) {
		return false
	}
	for i := range inputs {
		inputs[i].region, _ = inputs[i].region.Shadow(c.move, c.high)
	}
	*f = flattening{append(f.carries, c), zones, inputs}
	return true
}

// fits reports whether the number that a carry makes of two digits has 32 bits in a region.
func (c carry) fits(region poly.Poly) bool {
	lo, hi := region.RoughBox()
	size := func(axis int) float64 { return float64(max(-lo[axis], hi[axis])) }
	return size(c.low)+size(c.high)*float64(poly.Abs(c.move[c.low])) <= math.MaxInt32
}

// confuses reports whether a carry leads from an input to another value of its
// recurrence. It cannot join two computed values, which would share a PE and a tick.
func (f *flattening) confuses(c carry) bool {
	for i, in := range f.inputs {
		var others []poly.Poly
		for _, other := range f.inputs[i:] {
			if other.rec == in.rec {
				others = append(others, other.region)
			}
		}
		for _, z := range f.zones {
			if computes(z, in.rec) {
				others = append(others, z.Region)
			}
		}
		if slices.ContainsFunc(others, func(other poly.Poly) bool { return c.joins(in.region, other) }) {
			return true
		}
	}
	return false
}

func computes(z mapping.Zone, rec *ir.Recurrence) bool {
	return slices.ContainsFunc(z.Equations, func(eq *ir.Definition) bool { return eq.Rec == rec })
}

// joins reports whether some carries, forward or back, lead from one region into another.
func (c carry) joins(p, q poly.Poly) bool {
	pLo, pHi := p.RoughBox()
	qLo, qHi := q.RoughBox()
	if max(pHi[c.low]-qLo[c.low], qHi[c.low]-pLo[c.low]) < poly.Abs(c.move[c.low]) {
		return false
	}
	return p.MeetsAlong(c.move, q) || q.MeetsAlong(c.move, p)
}

// computeAlike reports whether two equations differ at most in how they write their offsets.
func computeAlike(a, b *ir.Definition, sameOffset func(d, e poly.Vec) bool) bool {
	sameRead := func(x, y ir.Read) bool {
		return x.Rec == y.Rec && sameOffset(mapping.Dependence(x), mapping.Dependence(y))
	}
	return a == b || a.Rec == b.Rec && a.Expr.Type == b.Expr.Type &&
		slices.EqualFunc(a.Expr.Reads, b.Expr.Reads, sameRead) && reflect.DeepEqual(a.Expr.Nodes, b.Expr.Nodes)
}

// groupZones gathers the zones whose equations are alike, one by one.
func groupZones(zones []mapping.Zone, alike func(a, b *ir.Definition) bool) (groups [][]mapping.Zone) {
	for _, z := range zones {
		at := slices.IndexFunc(groups, func(g []mapping.Zone) bool { return slices.EqualFunc(g[0].Equations, z.Equations, alike) })
		if at < 0 {
			groups = append(groups, []mapping.Zone{z})
		} else {
			groups[at] = append(groups[at], z)
		}
	}
	return groups
}

// joinZones makes one zone of each such group whose points are convex.
func joinZones(zones []mapping.Zone, alike func(a, b *ir.Definition) bool) (joined []mapping.Zone) {
	for _, group := range groupZones(zones, alike) {
		var regions []poly.Poly
		for _, z := range group {
			regions = append(regions, z.Region)
		}
		if union, ok := poly.Union(regions); ok {
			group = []mapping.Zone{{Region: union, Equations: group[0].Equations}}
		}
		joined = append(joined, group...)
	}
	return joined
}
