package mapping

import (
	"cmp"
	"slices"

	"github.com/systole/systole/domainflow/internal/poly"
)

// A digit is one coordinate among the points that share a PE. A schedule that
// counts through them like the digits of a number gives each a tick of its own.
type digit struct {
	along poly.Vec // raises it by one, and keeps the PE and the other digits
	form  poly.Vec // reads it
	most  int64    // by which two points differ in it
}

func (c *Checker) digits(pe poly.Map) []digit {
	b, fixed := poly.StandardBasis(c.domain.Rank()), 0
	for _, normal := range pe.Normals() {
		if b.Isolate(normal, fixed) != 0 {
			fixed++
		}
	}
	var digits []digit
	for i := len(b.Vectors) - 1; i >= fixed; i-- {
		if lo, hi := Bounds(c.regions, poly.Map{{Coef: b.Duals[i]}}); hi[0] > lo[0] {
			digits = append(digits, digit{b.Vectors[i], b.Duals[i], hi[0] - lo[0]})
		}
	}
	return digits
}

func (d digit) weight(tau poly.Vec) int64 { return poly.Abs(tau.Dot(d.along)) }

// counts reports whether tau gives each digit more weight than all lighter ones can add up to.
func counts(tau poly.Vec, digits []digit) bool {
	slices.SortFunc(digits, func(a, b digit) int { return cmp.Compare(a.weight(tau), b.weight(tau)) })
	var below int64
	for _, d := range digits {
		if d.weight(tau) <= below {
			return false
		}
		below = poly.Add(below, poly.Mul(d.most, d.weight(tau)))
	}
	return true
}

// countThrough makes a legal schedule count through the digits, the last index
// fastest, by adding weight to those that have too little. If that breaks a
// dependence, it starts again from a slower schedule.
func (c *Checker) countThrough(digits []digit, legal poly.Vec) (poly.Vec, bool) {
	for ; legal.Size() <= maxTau; legal = legal.Add(legal) {
		tau, below := legal, int64(0)
		for _, d := range digits {
			lacking := max(below+1-d.weight(tau), 0)
			if tau.Dot(d.along) < 0 {
				lacking = -lacking
			}
			tau = tau.AddScaled(lacking, d.form)
			below = poly.Add(below, poly.Mul(d.most, d.weight(tau)))
		}
		if c.Violation(tau) == nil {
			return tau, true
		}
		if legal.IsZero() {
			break
		}
	}
	return poly.Vec{}, false
}

// orderings returns a set of constraints for each way to count through the digits.
func (s *search) orderings(digits []digit) (all [][]poly.Form) {
	var extend func(forms []poly.Form, below poly.Vec, rest []digit)
	extend = func(forms []poly.Form, below poly.Vec, rest []digit) {
		if len(rest) == 0 {
			all = append(all, forms)
		}
		for i, d := range rest {
			for _, along := range []poly.Vec{d.along, d.along.Neg()} {
				next := append(slices.Clone(forms), poly.Form{Coef: along.Sub(below), Const: -1})
				extend(next, below.AddScaled(d.most, along), slices.Delete(slices.Clone(rest), i, i+1))
			}
		}
	}
	extend(nil, poly.Vec{}, digits)
	return all
}
