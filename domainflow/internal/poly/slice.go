package poly

import "slices"

// A Patch is part of the image of a polyhedron, and the map that takes its points back.
type Patch struct {
	Image   Poly
	Inverse Map
}

// Pinned returns p with its implied equalities stated, as [Poly.Image] needs them.
func (p Poly) Pinned() Poly {
	for _, f := range slices.Concat(p.Ineqs, Identity(p.Dim)) {
		if lo, hi, _ := p.Range(f); lo == hi {
			p = p.And(f.Plus(-lo), f.Plus(-lo).Neg())
		}
	}
	return p
}

// Patches returns m(p) in disjoint parts, on each of which m has an affine inverse.
// Beyond [Poly.Image] it takes a form that flattens indices, as 3r+s does for s
// from 0 to 2, and gives a part for each r. It fails if m may name a point twice,
// or steps over points as 2i does. It stops once it has more parts than most.
func (p Poly) Patches(m Map, most int) (patches []Patch, ok bool) {
	p = p.Pinned()
	if image, inverse, ok := p.Image(m); ok {
		return []Patch{{image, inverse}}, true
	}
	lo, hi, _ := p.Box(Identity(p.Dim))
	form, axis, ok := leadingDigit(m, lo, hi)
	if !ok {
		return nil, false
	}
	var reached int64 // the form's greatest value so far
	for x := lo[axis]; len(patches) <= most; {
		slice := p.And(Axis(axis).Plus(-x), Axis(axis).Neg().Plus(x))
		least, greatest, _ := slice.Range(form)
		parts, ok := slice.Patches(m, most-len(patches))
		if !ok || patches != nil && least <= reached {
			return nil, false
		}
		patches = append(patches, parts...)
		reached = greatest
		next, more := p.And(Axis(axis).Plus(-x - 1)).Min(Axis(axis))
		if !more {
			break
		}
		x = next[axis]
	}
	return patches, true
}

// leadingDigit finds the axis with the largest coefficient in a form of m that
// also has a coefficient of 1 or -1. It gives the form the sign that makes it rise
// along that axis. Axes on which lo equals hi do not count.
func leadingDigit(m Map, lo, hi Vec) (form Form, axis int, ok bool) {
	largest := int64(1)
	for _, f := range m {
		hasUnit := slices.ContainsFunc(f.Coef[:], func(c int64) bool { return Abs(c) == 1 })
		for a, c := range f.Coef {
			if hasUnit && lo[a] < hi[a] && Abs(c) > largest {
				largest = Abs(c)
				form, axis = f.Scale(c/largest), a
			}
		}
	}
	return form, axis, largest > 1
}
