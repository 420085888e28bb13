package poly

import "math"

const (
	maxInequalities = 1 << 11
	maxSearchSteps  = 1 << 27
)

// A bound limits one loop variable: (coef·outer + constant) / divisor, rounded
// down, is an upper bound on it or on its negation.
type bound struct {
	coef              []int64
	constant, divisor int64
}

// numerator evaluates the bound before its division.
func (b *bound) numerator(y *Vec) int64 {
	v := b.constant
	for i, c := range b.coef {
		v += c * y[i&(MaxDim-1)]
	}
	return v
}

func (b *bound) divide(v int64) int64 {
	if b.divisor == 1 {
		return v
	}
	return FloorDiv(v, b.divisor)
}

// A level is one loop of a nest.
type level struct {
	lower, upper []bound
}

func tightest(bounds []bound, y *Vec) int64 {
	least := int64(math.MaxInt64)
	for i := range bounds {
		b := &bounds[i]
		least = min(least, b.divide(b.numerator(y)))
	}
	return least
}

// span returns the loop's range, given the outer variables.
func (l *level) span(y *Vec) (lo, hi int64) { return -tightest(l.lower, y), tightest(l.upper, y) }

// A nest is loops that visit exactly the points of a polyhedron. An outer loop
// may take values for which an inner one is empty.
type nest struct {
	levels []level
	empty  bool
}

func newNest(p Poly) *nest {
	levels, ok := project(p)
	n := &nest{levels: levels, empty: !ok}
	// Bounding every variable here lets the loops use unchecked arithmetic.
	var reach Vec
	for i, l := range levels {
		for _, side := range [][]bound{l.lower, l.upper} {
			if len(side) == 0 {
				panic(ErrTooLarge)
			}
			least := int64(math.MaxInt64)
			for _, b := range side {
				v := Abs(b.constant)
				for j, c := range b.coef {
					v = Add(v, Mul(Abs(c), reach[j]))
				}
				least = min(least, v/b.divisor+1)
			}
			reach[i] = max(reach[i], least)
		}
	}
	return n
}

// project eliminates variables from the last to the first, as Fourier and
// Motzkin did. It fails if it comes upon a contradiction.
func project(p Poly) ([]level, bool) {
	levels := make([]level, p.Dim)
	ineqs := p.Ineqs
	for axis := p.Dim - 1; axis >= 0; axis-- {
		var lower, upper []*Form
		rest := make([]Form, 0, len(ineqs))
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
				g := GCD(l.Coef[axis], u.Coef[axis])
				rest = insert(rest, l.Scale(-u.Coef[axis]/g).AddScaled(l.Coef[axis]/g, *u))
			}
			if len(rest) > maxInequalities {
				panic(ErrTooLarge)
			}
		}
		ineqs = dropImpliedByBox(rest, axis)
	}
	if len(ineqs) > 0 { // only false constants survive insert
		return nil, false
	}
	return levels, true
}

// dropImpliedByBox removes inequalities that those on single axes imply, which
// keeps elimination from multiplying them.
func dropImpliedByBox(ineqs []Form, dim int) []Form {
	var limit [2]Vec // the greatest value of x, and of -x
	var known [2][MaxDim]bool
	single := make([]bool, len(ineqs))
	for i := range ineqs {
		f, axis, used := &ineqs[i], 0, 0
		for a, c := range f.Coef[:dim] {
			if c != 0 {
				axis, used = a, used+1
			}
		}
		if single[i] = used == 1; single[i] {
			side := (f.Coef[axis] + 1) / 2 // in lowest terms the coefficient is ±1
			limit[side][axis], known[side][axis] = f.Const, true
		}
	}
	kept := ineqs[:0]
	for i := range ineqs {
		f := &ineqs[i]
		least, implied := f.Const, !single[i]
		for a, c := range f.Coef[:dim] {
			if c != 0 && implied {
				side := min(max(c, 0), 1)
				least, implied = Add(least, -Mul(Abs(c), limit[side][a])), known[side][a]
			}
		}
		if !implied || least < 0 {
			kept = append(kept, *f)
		}
	}
	return kept
}

// first returns the first point that the loops reach.
func (n *nest) first() (y Vec, ok bool) {
	steps := 0
	ok = !n.empty && n.search(0, &y, &steps)
	return y, ok
}

func (n *nest) search(depth int, y *Vec, steps *int) bool {
	if depth == len(n.levels) {
		return true
	}
	lo, hi := n.levels[depth].span(y)
	for y[depth] = lo; y[depth] <= hi; y[depth]++ {
		if n.search(depth+1, y, steps) {
			return true
		}
		if *steps++; *steps > maxSearchSteps {
			panic(ErrTooLarge)
		}
	}
	return false
}

func (n *nest) lines(depth int, y *Vec, yield func(Vec, int64) bool) bool {
	if n.empty {
		return true
	}
	lo, hi := n.levels[depth].span(y)
	y[depth] = lo
	if depth == len(n.levels)-1 {
		return lo > hi || yield(*y, hi-lo+1)
	}
	for ; y[depth] <= hi; y[depth]++ {
		if !n.lines(depth+1, y, yield) {
			return false
		}
	}
	return true
}
