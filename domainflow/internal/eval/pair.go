package eval

import "math"

// A pair is the unevaluated sum of a float and a much smaller one.
type pair struct{ hi, lo float64 }

var one = pair{1, 0}

// sum returns a+b exactly.
func sum(a, b float64) pair {
	s := a + b
	v := s - a
	return pair{s, (a - (s - v)) + (b - v)}
}

// product returns a·b exactly.
func product(a, b float64) pair {
	p := float64(a * b)
	return pair{p, math.FMA(a, b, -p)}
}

func (p pair) plus(q pair) pair {
	s := sum(p.hi, q.hi)
	return sum(s.hi, s.lo+p.lo+q.lo)
}

func (p pair) times(q pair) pair {
	first := product(p.hi, q.hi)
	return sum(first.hi, first.lo+math.FMA(p.hi, q.lo, float64(p.lo*q.hi)))
}

func (p pair) over(q pair) pair {
	first := p.hi / q.hi
	return sum(first, p.plus(q.times(pair{-first, 0})).hi/q.hi)
}

func (p pair) negated() pair { return pair{-p.hi, -p.lo} }

// scaled returns p·2^k.
func (p pair) scaled(k int) pair { return pair{math.Ldexp(p.hi, k), math.Ldexp(p.lo, k)} }

// odd returns p rounded to odd: hi if that is exact, and else the neighbour of p
// whose last bit is 1. Rounding that to a narrower format is as good as rounding p.
func (p pair) odd() float64 {
	if p.lo == 0 || !isFinite(p.lo) || math.Float64bits(p.hi)&1 != 0 {
		return p.hi
	}
	return math.Nextafter(p.hi, math.Copysign(math.Inf(1), p.lo))
}

// These round to odd. Their operands are of a format of at most 32 bits, so no
// step overflows or underflows. Only the sign of lo matters.

func oddSum(a, b float64) float64        { return sum(a, b).odd() }
func oddDifference(a, b float64) float64 { return sum(a, -b).odd() }
func oddProduct(a, b float64) float64    { return product(a, b).odd() }

func oddQuotient(a, b float64) float64 {
	q := a / b
	return pair{q, math.FMA(-q, b, a) / b}.odd()
}

func oddRoot(a float64) float64 {
	root := math.Sqrt(a)
	return pair{root, math.FMA(-root, root, a)}.odd()
}

// oddFMA finds the error of a fused multiply-add as Boldo and Muller do.
func oddFMA(a, b, c float64) float64 {
	rounded := math.FMA(a, b, c)
	p := product(a, b)
	low := sum(c, p.lo)
	high := sum(p.hi, low.hi)
	return pair{rounded, ((high.hi - rounded) + high.lo) + low.lo}.odd()
}
