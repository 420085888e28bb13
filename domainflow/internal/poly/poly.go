package poly

import (
	"encoding/binary"
	"iter"
	"slices"
)

// A Poly is the set of integer points of Dim dimensions at which every
// inequality is at least 0. Its methods never change it. Those that look for
// points need it bounded, unless they say otherwise.
type Poly struct {
	Dim   int
	Ineqs []Form
}

// New returns the points of dim dimensions where every form is at least 0.
func New(dim int, ineqs ...Form) Poly { return Poly{Dim: dim}.And(ineqs...) }

// NewBox returns the points from lo through hi.
func NewBox(dim int, lo, hi Vec) Poly {
	var ineqs []Form
	for i := range dim {
		ineqs = append(ineqs, Axis(i).Plus(-lo[i]), Axis(i).Neg().Plus(hi[i]))
	}
	return New(dim, ineqs...)
}

// And returns the part of p where every form is at least 0.
func (p Poly) And(ineqs ...Form) Poly {
	all := append(make([]Form, 0, len(p.Ineqs)+len(ineqs)), p.Ineqs...)
	for _, f := range ineqs {
		all = insert(all, f)
	}
	return Poly{p.Dim, all}
}

// insert adds f in lowest terms, keeping only the tightest of parallel inequalities.
func insert(ineqs []Form, f Form) []Form {
	f, needed := f.lowestTerms()
	if !needed {
		return ineqs
	}
	for i := range ineqs {
		if ineqs[i].Coef == f.Coef {
			ineqs[i].Const = min(ineqs[i].Const, f.Const)
			return ineqs
		}
	}
	return append(ineqs, f)
}

// lowestTerms returns the same inequality on integers with the least
// coefficients, and whether it can fail at all.
func (f Form) lowestTerms() (Form, bool) {
	g := f.Coef.GCD()
	if g > 1 {
		f = Form{f.Coef.Primitive(), FloorDiv(f.Const, g)}
	}
	return f, g != 0 || f.Const < 0
}

// AppendKey appends text that is the same for polyhedra that are written the same.
func (p Poly) AppendKey(key []byte) []byte {
	for i := range p.Ineqs {
		for _, c := range p.Ineqs[i].Coef[:p.Dim] {
			key = binary.AppendVarint(key, c)
		}
		key = binary.AppendVarint(key, p.Ineqs[i].Const)
	}
	return key
}

// Intersect returns the points in both p and q.
func (p Poly) Intersect(q Poly) Poly {
	p.Dim = max(p.Dim, q.Dim)
	return p.And(q.Ineqs...)
}

// Preimage returns the points of dim dimensions that m takes into p.
func (p Poly) Preimage(m Map, dim int) Poly {
	ineqs := make([]Form, 0, len(p.Ineqs))
	for _, f := range p.Ineqs {
		ineqs = insert(ineqs, f.Compose(m))
	}
	return Poly{dim, ineqs}
}

// Shift returns p moved by d.
func (p Poly) Shift(d Vec) Poly {
	ineqs := make([]Form, len(p.Ineqs))
	for i, f := range p.Ineqs {
		ineqs[i] = f.Plus(-f.Coef.Dot(d))
	}
	return Poly{p.Dim, ineqs}
}

// Contains reports whether x is in p, bounded or not.
func (p Poly) Contains(x Vec) bool {
	for i := range p.Ineqs {
		if p.Ineqs[i].Eval(x) < 0 {
			return false
		}
	}
	return true
}

// slabs yields each pair of opposite inequalities: f runs from 0 through width.
func (p Poly) slabs(yield func(f Form, width int64) bool) {
	for i, f := range p.Ineqs {
		opposite := f.Coef.Neg()
		for j := range i {
			if g := &p.Ineqs[j]; g.Coef == opposite && !yield(f, f.Const+g.Const) {
				return
			}
		}
	}
}

// Equalities returns the forms that opposite inequalities pin to 0.
func (p Poly) Equalities() []Form {
	var pinned []Form
	for f, width := range p.slabs {
		if width == 0 {
			pinned = append(pinned, f)
		}
	}
	return pinned
}

// plainlyEmpty spots the contradictions that need no elimination.
func (p Poly) plainlyEmpty() bool {
	for _, width := range p.slabs {
		if width < 0 {
			return true
		}
	}
	return slices.ContainsFunc(p.Ineqs, Form.IsConst)
}

// Empty reports whether p has no point.
func (p Poly) Empty() bool {
	_, ok := p.Point()
	return !ok
}

// Point returns p's lexicographically least point.
func (p Poly) Point() (Vec, bool) {
	if p.plainlyEmpty() {
		return Vec{}, false
	}
	return newNest(p).first()
}

// Min returns a point of p where f is least.
func (p Poly) Min(f Form) (Vec, bool) {
	if p.plainlyEmpty() {
		return Vec{}, false
	}
	b := StandardBasis(p.Dim)
	b.Isolate(f.Coef, 0)
	y, ok := newNest(p.inBasis(b.Vectors)).first()
	var x Vec
	for i, v := range b.Vectors {
		x = x.AddScaled(y[i], v)
	}
	return x, ok
}

// Max returns a point of p where f is greatest.
func (p Poly) Max(f Form) (Vec, bool) { return p.Min(f.Neg()) }

// Range returns the least and the greatest value of f on p.
func (p Poly) Range(f Form) (lo, hi int64, ok bool) {
	least, ok := p.Min(f)
	if !ok {
		return 0, 0, false
	}
	greatest, _ := p.Max(f)
	return f.Eval(least), f.Eval(greatest), true
}

// Box returns the exact bounding box of m(p).
func (p Poly) Box(m Map) (lo, hi Vec, ok bool) {
	for i, f := range m {
		lo[i], hi[i], ok = p.Range(f)
		if !ok {
			return Vec{}, Vec{}, false
		}
	}
	return lo, hi, len(m) > 0 || !p.Empty()
}

// Unbounded returns an axis along which p has no lower or no upper bound.
// A polyhedron that is found to be empty is bounded.
func (p Poly) Unbounded() (axis int, lower, found bool) {
	for axis := range p.Dim {
		b := StandardBasis(p.Dim)
		b.Swap(0, axis)
		levels, ok := project(p.inBasis(b.Vectors))
		if !ok {
			break
		}
		if l := levels[0]; len(l.lower) == 0 || len(l.upper) == 0 {
			return axis, len(l.lower) == 0, true
		}
	}
	return 0, false, false
}

// inBasis returns the y for which Σ y[i]·vectors[i] is in p.
func (p Poly) inBasis(vectors []Vec) Poly {
	ineqs := make([]Form, 0, len(p.Ineqs)+2)
	for _, f := range p.Ineqs {
		g := Form{Const: f.Const}
		for i, v := range vectors {
			g.Coef[i] = f.Coef.Dot(v)
		}
		ineqs = insert(ineqs, g)
	}
	return Poly{len(vectors), ineqs}
}

// Split cuts p into the part inside q, which may be unbounded, and disjoint
// non-empty parts outside it. If they do not meet, p stays in one piece.
func (p Poly) Split(q Poly) (inside Poly, meets bool, outside []Poly) {
	if p.Intersect(q).Empty() {
		if !p.Empty() {
			outside = []Poly{p}
		}
		return Poly{}, false, outside
	}
	for _, f := range q.Ineqs {
		if beyond := p.And(f.Not()); !beyond.Empty() {
			outside = append(outside, beyond)
			p = p.And(f)
		}
	}
	return p, true, outside
}

// Subtract returns the points of p in none of the others, as disjoint non-empty parts.
func (p Poly) Subtract(others ...Poly) []Poly {
	if p.Empty() {
		return nil
	}
	parts := []Poly{p}
	for _, q := range others {
		var rest []Poly
		for _, part := range parts {
			_, _, outside := part.Split(q)
			rest = append(rest, outside...)
		}
		parts = rest
		if len(parts) > MaxParts {
			panic(ErrTooLarge)
		}
	}
	return parts
}

// MaxParts bounds the convex parts that a set may be cut into.
const MaxParts = 1 << 13

// Points yields p's points in lexicographic order.
func (p Poly) Points() iter.Seq[Vec] {
	return func(yield func(Vec) bool) {
		if p.Dim == 0 {
			_ = p.plainlyEmpty() || yield(Vec{})
			return
		}
		for x, n := range p.Lines() {
			for ; n > 0; n-- {
				if !yield(x) {
					return
				}
				x[p.Dim-1]++
			}
		}
	}
}

// Lines yields p's points in lexicographic order as runs along the last axis:
// the first point of each and its length. Dim must be at least 1.
func (p Poly) Lines() iter.Seq2[Vec, int64] {
	return func(yield func(Vec, int64) bool) {
		var y Vec
		newNest(p).lines(0, &y, yield)
	}
}

// Count returns the number of points.
func (p Poly) Count() (count int64) {
	for _, n := range p.Lines() {
		count = Add(count, n)
	}
	return count
}
