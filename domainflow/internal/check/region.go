package check

import (
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/source"
	"github.com/systole/systole/domainflow/internal/syntax"
)

// affine returns an index expression as a function of the named indices.
func (c *checker) affine(e syntax.Expr, indices []string) poly.Form {
	c.descend(e)
	defer func() { c.depth-- }()
	switch e := e.(type) {
	case *syntax.Number:
		if c.file.Face {
			return poly.Form{Const: c.integer(c.truncate(literal(e), e.Pos), e)}
		}
	case *syntax.Name:
		if axis := slices.Index(indices, e.Text); axis >= 0 {
			return poly.Axis(axis)
		}
	case *syntax.Unary:
		if e.Op == "-" {
			return c.affine(e.X, indices).Neg()
		}
	case *syntax.Binary:
		switch e.Op {
		case "+":
			return c.affine(e.X, indices).Add(c.affine(e.Y, indices))
		case "-":
			return c.affine(e.X, indices).Sub(c.affine(e.Y, indices))
		case "*":
			x, y := c.affine(e.X, indices), c.affine(e.Y, indices)
			if x.IsConst() {
				x, y = y, x
			}
			if !y.IsConst() {
				c.failf(e.OpPos, "a product of indices is not affine")
			}
			return x.Scale(y.Const)
		}
	}
	return poly.Form{Const: c.integer(c.constant(e, indices), e)}
}

func (c *checker) affineMap(list []syntax.Expr, indices []string) poly.Map {
	m := make(poly.Map, len(list))
	for i, e := range list {
		m[i] = c.affine(e, indices)
	}
	return m
}

// integer returns n, the value of e, which an index expression needs to be whole.
func (c *checker) integer(n ir.Number, e syntax.Expr) int64 {
	what := "this"
	if name, ok := e.(*syntax.Name); ok {
		what = name.Text
	}
	switch {
	case math.Abs(n.Float) >= 1<<53:
		c.failf(e.Start(), "%s is %s, which is too large for an index", what, format(n))
	case !n.IsInt && n.Float != 0:
		c.failf(e.Start(), "%s is %s, but an index needs a whole number", what, format(n))
	}
	return n.Int
}

// constraints are conditions as written: not reduced, and in the order of the text.
type constraints struct {
	ineqs  []poly.Form // at least 0; each equality gives two
	planes []poly.Form // the equalities, as right side minus left
	holes  []poly.Form // not 0
}

func (c *checker) constraints(written []syntax.Cond, indices []string) constraints {
	var conds []syntax.Cond
	for _, cond := range written {
		conds = c.unfold(conds, cond, indices)
	}
	if len(conds) > maxConditions {
		c.failf(conds[maxConditions].Left.Start(), "more than %d conditions", maxConditions)
	}
	var k constraints
	ok := true
	for _, cond := range conds {
		ok = c.attempt(cond.Left.Start(), func() {
			switch g := c.affine(cond.Left, indices).Neg().Add(c.affine(cond.Right, indices)); cond.Op {
			case "<":
				k.ineqs = append(k.ineqs, g.Plus(-1))
			case "<=":
				k.ineqs = append(k.ineqs, g)
			case ">":
				k.ineqs = append(k.ineqs, g.Not())
			case ">=":
				k.ineqs = append(k.ineqs, g.Neg())
			case "==":
				k.ineqs = append(k.ineqs, g, g.Neg())
				k.planes = append(k.planes, g)
			default:
				k.holes = append(k.holes, g)
			}
		}) && ok
	}
	if !ok {
		panic(abandon{})
	}
	return k
}

// unfold appends cond with the convex uses of max, min and abs written out:
// max(a,b) <= x is a <= x and b <= x. It stops once there are too many.
func (c *checker) unfold(conds []syntax.Cond, cond syntax.Cond, indices []string) []syntax.Cond {
	arguments := func(e syntax.Expr, name string) []syntax.Expr {
		call, ok := e.(*syntax.Apply)
		if !ok || call.Name != name || call.Brackets || c.funcs[name] != builtins[name] || !syntax.Mentions(e, indices) {
			return nil
		}
		return call.Args
	}
	low, high := &cond.Left, &cond.Right
	if cond.Op[0] == '>' {
		low, high = high, low
	}
	side, bounds := low, arguments(*low, "max")
	if x := arguments(*low, "abs"); len(x) == 1 {
		bounds = []syntax.Expr{x[0], syntax.Negate(x[0])}
	} else if bounds == nil {
		side, bounds = high, arguments(*high, "min")
	}
	if len(bounds) < 2 || cond.Op == "==" || cond.Op == "!=" || len(conds) > maxConditions {
		return append(conds, cond)
	}
	for _, *side = range bounds {
		conds = c.unfold(conds, cond, indices)
	}
	return conds
}

// A set is disjoint, bounded, non-empty convex parts.
type set []poly.Poly

// within returns the part of s that meets the constraints.
func (s set) within(k constraints) set {
	var inside set
	for _, p := range s {
		p = p.And(k.ineqs...)
		if !p.Empty() {
			inside = append(inside, p)
		}
	}
	for _, g := range k.holes {
		inside = inside.minus(poly.New(poly.MaxRank, g, g.Neg()))
	}
	return inside
}

// minus returns the part of s in none of the others, which may be unbounded.
func (s set) minus(others ...poly.Poly) set {
	var rest set
	for _, p := range s {
		sameDim := slices.Clone(others)
		for i := range sameDim {
			sameDim[i].Dim = p.Dim
		}
		rest = append(rest, p.Subtract(sameDim...)...)
		if len(rest) > maxPieces {
			panic(poly.ErrTooLarge)
		}
	}
	return rest
}

// common returns the points in both s and t.
func (s set) common(t set) set {
	var both set
	for _, q := range t {
		both = append(both, s.within(constraints{ineqs: q.Ineqs})...)
	}
	return both
}

// preimage returns the polyhedra, perhaps unbounded or empty, that m takes into s.
func (s set) preimage(m poly.Map, dim int) []poly.Poly {
	parts := make([]poly.Poly, len(s))
	for i, p := range s {
		parts[i] = p.Preimage(m, dim)
	}
	return parts
}

// witness returns the least point of s, which must have one.
func (s set) witness() poly.Vec {
	points := make([]poly.Vec, len(s))
	for i, p := range s {
		points[i], _ = p.Point()
	}
	return slices.MinFunc(points, poly.Vec.Compare)
}

// A box is the bounding box of what has been added to it.
type box struct {
	poly.Box
	filled bool
}

// add grows b to hold m(s).
func (b *box) add(s set, m poly.Map) {
	for _, p := range s {
		lo, hi, _ := p.Box(m)
		if !b.filled {
			*b = box{poly.Box{Lo: lo, Hi: hi}, true}
		}
		for i := range m {
			b.Lo[i], b.Hi[i] = min(b.Lo[i], lo[i]), max(b.Hi[i], hi[i])
		}
	}
}

func boxOf(s set, m poly.Map) (b box) {
	b.add(s, m)
	return b
}

// meets reports whether two boxes of some dimensions share a point.
func (b *box) meets(other *box, dim int) bool {
	return b.filled && other.filled && b.Meets(&other.Box, dim)
}

func (c *checker) require32(b box, pos source.Pos, what string) {
	for _, x := range slices.Concat(b.Lo[:], b.Hi[:]) {
		if !fits32(x) {
			c.failf(pos, "%s reach %d, which does not fit in 32 bits", what, x)
		}
	}
}

// A region is the head of a block.
type region struct {
	indices []string
	constraints
	points set
}

func (c *checker) region(b *syntax.Block) region {
	r := region{indices: syntax.Texts(b.Indices)}
	r.constraints = c.constraints(b.Conds, r.indices)
	hull := poly.New(len(r.indices), r.ineqs...)
	if axis, lower, found := hull.Unbounded(); found {
		side := "upper"
		if lower {
			side = "lower"
		}
		c.failf(b.Indices[axis].Pos, "index %s has no %s bound", r.indices[axis], side)
	}
	r.points = set{hull}.within(r.constraints)
	c.require32(boxOf(r.points, poly.Identity(hull.Dim)), b.Pos, "the region's coordinates")
	return r
}

// where returns the part of r in which an assignment's guard and ifs select it.
func (c *checker) where(r region, tests []syntax.Test) set {
	s := r.points
	for _, test := range tests {
		inside := s.within(c.constraints(test.Conds, r.indices))
		if test.Else {
			inside = s.minus(inside...)
		}
		s = inside
	}
	return s
}

// statedBox returns the box that dfactl gives a region: that of the conditions
// on one index alone. Where those leave a side open, it takes the true bound.
func (r region) statedBox() box {
	b := boxOf(r.points, poly.Identity(len(r.indices)))
	for axis := range r.indices {
		var lows, highs []int64
		for _, f := range r.ineqs {
			switch f.Coef {
			case poly.Unit(axis):
				lows = append(lows, -f.Const)
			case poly.Unit(axis).Neg():
				highs = append(highs, f.Const)
			}
		}
		if lows != nil {
			b.Lo[axis] = slices.Max(lows)
		}
		if highs != nil {
			b.Hi[axis] = slices.Min(highs)
		}
	}
	return b
}
