package poly

import "iter"

// A Point is a lattice point or a step between two, as the engines hold it.
type Point [MaxRank]int64

// Point returns the lattice dimensions of v.
func (v Vec) Point() Point { return Point(v[:MaxRank]) }

// Vec returns p as a vector.
func (p *Point) Vec() Vec { return V(p[:]...) }

// Advance adds n times step.
func (p *Point) Advance(step *Point, n int64) {
	p[0] += n * step[0]
	p[1] += n * step[1]
	p[2] += n * step[2]
	p[3] += n * step[3]
	p[4] += n * step[4]
	p[5] += n * step[5]
	p[6] += n * step[6]
	p[7] += n * step[7]
}

// An Affine is a [Form] made for inner loops. It does not check for overflow,
// and is exact whenever its result fits.
type Affine struct {
	coef     Point
	constant int64
	rank     uint // the coefficients from here on are zero
}

// Lean returns f as a function of the lattice dimensions.
func (f Form) Lean() Affine {
	a := Affine{f.Coef.Point(), f.Const, MaxRank}
	for a.rank > 0 && a.coef[a.rank-1] == 0 {
		a.rank--
	}
	return a
}

// Eval returns the value at p. It is just small enough to be inlined.
func (a *Affine) Eval(p *Point) int64 {
	v := a.constant + a.coef[0]*p[0] + a.coef[1]*p[1] + a.coef[2]*p[2]
	for i := uint(3); i < a.rank; i++ {
		v += a.coef[i] * p[i]
	}
	return v
}

// Form is the reverse of [Form.Lean].
func (a *Affine) Form() Form { return Form{a.coef.Vec(), a.constant} }

// Terms returns the coefficients, without trailing zeros, and the constant.
func (a *Affine) Terms() (coef []int64, constant int64) { return a.coef[:a.rank], a.constant }

// Step returns how far the value moves when the point moves by step.
func (a *Affine) Step(step *Point) int64 { return a.Eval(step) - a.constant }

// Affines are a lean [Map], or the inequalities of a lean [Poly].
type Affines []Affine

// Lean returns m as a function of the lattice dimensions.
func (m Map) Lean() Affines {
	lean := make(Affines, len(m))
	for i, f := range m {
		lean[i] = f.Lean()
	}
	return lean
}

// Lean returns p's inequalities, for [Affines.Hold].
func (p Poly) Lean() Affines { return Map(p.Ineqs).Lean() }

// Apply sets the leading coordinates of result, which must not be p.
func (m Affines) Apply(result, p *Point) {
	for i := range m {
		result[i] = m[i].Eval(p)
	}
}

// Hold reports whether every form is at least 0 at p.
func (m Affines) Hold(p *Point) bool {
	for i := range m {
		if m[i].Eval(p) < 0 {
			return false
		}
	}
	return true
}

// LeanPoints is [Poly.Points] in one Point that it reuses.
func (p Poly) LeanPoints() iter.Seq[*Point] {
	return func(yield func(*Point) bool) {
		var x Point
		if p.Dim == 0 {
			_ = p.plainlyEmpty() || yield(&x)
			return
		}
		for first, n := range p.Lines() {
			for x = first.Point(); n > 0; n-- {
				if !yield(&x) {
					return
				}
				x[p.Dim-1]++
			}
		}
	}
}
