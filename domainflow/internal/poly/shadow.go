package poly

import "slices"

// Shadow slides every point of p along w until its coordinate on an axis is 0,
// and returns a polyhedron that holds the points reached. It reports whether that
// holds no others. w must be 1 on the axis.
func (p Poly) Shadow(w Vec, axis int) (shadow Poly, exact bool) {
	var lower, upper []Form // on how far a point has slid
	shadow = New(p.Dim, Axis(axis), Axis(axis).Neg())
	for _, f := range p.Ineqs {
		f.Coef[axis] = f.Coef.Dot(w)
		switch {
		case f.Coef[axis] > 0:
			lower = append(lower, f)
		case f.Coef[axis] < 0:
			upper = append(upper, f)
		default:
			shadow = shadow.And(f)
		}
	}
	// A whole number surely lies between two bounds that are far enough apart:
	// the "dark shadow" of Pugh's Omega test.
	var dark []Form
	for _, l := range lower {
		for _, u := range upper {
			a, b := l.Coef[axis], -u.Coef[axis]
			gap := l.Scale(b).AddScaled(a, u)
			shadow = shadow.And(gap)
			if a > 1 && b > 1 {
				dark = append(dark, gap.Plus(-Mul(a-1, b-1)))
			}
		}
	}
	return shadow, !slices.ContainsFunc(dark, func(f Form) bool { return !shadow.And(f.Not()).Empty() })
}

// MeetsAlong reports whether some point of p, moved by a positive multiple of w, is in q.
func (p Poly) MeetsAlong(w Vec, q Poly) bool {
	moved := Identity(p.Dim)
	for axis := range moved {
		moved[axis].Coef[p.Dim] = w[axis]
	}
	return !q.Preimage(moved, p.Dim+1).Intersect(p).And(Axis(p.Dim).Plus(-1)).Empty()
}

// maxUnited bounds the parts of a union, which takes time by their square.
const maxUnited = 64

// Union returns the points of some polyhedra, none of them empty, as one. It
// fails unless inequalities of theirs can say that, and they are few.
func Union(parts []Poly) (Poly, bool) {
	if len(parts) == 1 {
		return parts[0], true
	}
	if len(parts) > maxUnited {
		return Poly{}, false
	}
	union := Poly{Dim: parts[0].Dim}
	tried := map[Form]bool{}
	for _, part := range parts {
		for _, f := range part.Ineqs {
			if !tried[f] && !slices.ContainsFunc(parts, func(p Poly) bool { return !p.And(f.Not()).Empty() }) {
				union = union.And(f)
			}
			tried[f] = true
		}
	}
	if _, _, unbounded := union.Unbounded(); unbounded {
		return Poly{}, false
	}
	return union, len(union.Subtract(parts...)) == 0
}
