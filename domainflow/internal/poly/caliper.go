package poly

import (
	"cmp"
	"slices"
)

// A Caliper finds the range of a linear form over a polyhedron, for any values of
// its parameters, which are its dimensions past the lattice's.
type Caliper struct {
	nest    *nest // the parameters, the form, and then the rest
	params  int
	spacing int64 // of the form's values
}

// NewCaliper prepares to measure p, whose first rank dimensions are the lattice's.
func NewCaliper(p Poly, rank int, form Vec) *Caliper {
	var vectors []Vec
	for i := rank; i < p.Dim; i++ {
		vectors = append(vectors, Unit(i))
	}
	b := StandardBasis(rank)
	c := &Caliper{params: p.Dim - rank, spacing: b.Isolate(form, 0)}
	longestFirst(b.Vectors[1:])
	c.nest = newNest(p.inBasis(append(vectors, b.Vectors...)))
	return c
}

// longestFirst orders the vectors of some loops. Like the high digits of a number,
// long ones leave the loops inside them few values that lead to no point.
func longestFirst(vectors []Vec) {
	slices.SortStableFunc(vectors, func(u, v Vec) int { return cmp.Compare(v.Size(), u.Size()) })
}

// Range returns the form's least and greatest value, or fails if the parameters
// leave no point. Extra values are ignored.
func (c *Caliper) Range(params []int64) (lo, hi int64, ok bool) {
	y := V(params[:c.params]...)
	if c.nest.empty || !c.nest.admits(&y, c.params) {
		return 0, 0, false
	}
	steps := 0
	reaches := func(value int64) bool {
		y[c.params] = value
		return c.nest.search(c.params+1, &y, &steps)
	}
	lo, hi = c.nest.levels[c.params].span(&y)
	for lo <= hi && !reaches(lo) {
		lo++
	}
	for lo < hi && !reaches(hi) {
		hi--
	}
	return lo * c.spacing, hi * c.spacing, lo <= hi
}
