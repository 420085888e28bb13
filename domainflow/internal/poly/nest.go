package poly

import "math"

const maxSearchSteps = 1 << 27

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
	boundsInner  bool // some loop inside it depends on its variable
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
					levels[j].boundsInner = levels[j].boundsInner || c != 0
					v = Add(v, Mul(Abs(c), reach[j]))
				}
				least = min(least, v/b.divisor+1)
			}
			reach[i] = max(reach[i], least)
		}
	}
	return n
}

// first returns the first point that the loops reach.
func (n *nest) first() (y Vec, ok bool) {
	steps := 0
	ok = !n.empty && n.search(0, &y, &steps)
	return y, ok
}

// admits reports whether the outermost loops, so many, reach the values in y.
func (n *nest) admits(y *Vec, loops int) bool {
	for i, x := range y[:loops] {
		if lo, hi := n.levels[i].span(y); x < lo || x > hi {
			return false
		}
	}
	return true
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
		if !n.levels[depth].boundsInner {
			return false
		}
		*steps++
		if *steps > maxSearchSteps {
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
