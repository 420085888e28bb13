package poly

import (
	"math/bits"
	"slices"
)

const (
	maxInequalities = 1 << 11
	// An elimination with up to this many pairs keeps them all: rounding makes
	// some useful that are redundant over the rationals.
	fewPairs = 64
)

// A derived inequality is a sum of multiples of the original ones in its ancestry.
type derived struct {
	Form
	ancestry uint64
}

// project eliminates variables from the last to the first, as Fourier and
// Motzkin did. It fails if it comes upon a contradiction.
func project(p Poly) ([]level, bool) {
	levels := make([]level, p.Dim)
	ineqs := make([]derived, len(p.Ineqs))
	for i, f := range p.Ineqs {
		ineqs[i] = derived{f, 1 << (i % 64)}
	}
	for axis := p.Dim - 1; axis >= 0; axis-- {
		var lower, upper []*derived
		rest := make([]derived, 0, len(ineqs))
		for i := range ineqs {
			f := &ineqs[i]
			c := f.Coef[axis]
			switch b := (bound{f.Coef[:axis], f.Const, Abs(c)}); {
			case c > 0:
				lower, levels[axis].lower = append(lower, f), append(levels[axis].lower, b)
			case c < 0:
				upper, levels[axis].upper = append(upper, f), append(levels[axis].upper, b)
			default:
				rest = append(rest, *f)
			}
		}
		for _, l := range lower {
			for _, u := range upper {
				// Chernikov's rule: after k eliminations, one with more than k+1 ancestors is redundant.
				ancestry := l.ancestry | u.ancestry
				if len(lower)*len(upper) <= fewPairs || bits.OnesCount64(ancestry) <= p.Dim-axis+1 {
					g := GCD(l.Coef[axis], u.Coef[axis])
					rest = derive(rest, l.Scale(-u.Coef[axis]/g).AddScaled(l.Coef[axis]/g, u.Form), ancestry)
				}
			}
			if len(rest) > maxInequalities {
				panic(ErrTooLarge)
			}
		}
		ineqs = dropImpliedByBox(rest, axis)
	}
	return levels, len(ineqs) == 0 // of constants, only false ones are kept
}

// derive is insert for derived inequalities. One that stands for two has only
// their common ancestors, so that the rule drops nothing that either would need.
func derive(ineqs []derived, f Form, ancestry uint64) []derived {
	f, needed := f.lowestTerms()
	if !needed {
		return ineqs
	}
	for i := range ineqs {
		if g := &ineqs[i]; g.Coef == f.Coef {
			g.Const, g.ancestry = min(g.Const, f.Const), g.ancestry&ancestry
			return ineqs
		}
	}
	return append(ineqs, derived{f, ancestry})
}

// dropImpliedByBox removes inequalities that those on single axes imply, which
// keeps elimination from multiplying them. The latter then stand for the former.
func dropImpliedByBox(ineqs []derived, dim int) []derived {
	var limits [2][MaxDim]*derived // on x, and on -x
	side := func(c int64) int64 { return min(max(c, 0), 1) }
	single := make([]bool, len(ineqs))
	for i := range ineqs {
		f, axis, used := &ineqs[i], 0, 0
		for a, c := range f.Coef[:dim] {
			if c != 0 {
				axis, used = a, used+1
			}
		}
		single[i] = used == 1
		if single[i] {
			limits[side(f.Coef[axis])][axis] = f // in lowest terms its coefficient is ±1
		}
	}
	for i := range ineqs {
		f := &ineqs[i]
		least, implied := f.Const, !single[i]
		for a, c := range f.Coef[:dim] {
			limit := limits[side(c)][a]
			if c != 0 && implied {
				implied = limit != nil
				if implied {
					least = Add(least, -Mul(Abs(c), limit.Const))
				}
			}
		}
		if implied && least >= 0 {
			for a, c := range f.Coef[:dim] {
				if c != 0 {
					limits[side(c)][a].ancestry &= f.ancestry
				}
			}
			f.Form = Form{}
		}
	}
	return slices.DeleteFunc(ineqs, func(f derived) bool { return f.Const == 0 && f.IsConst() })
}
