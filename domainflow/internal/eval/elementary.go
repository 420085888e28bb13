package eval

import "math"

// Go's own exp and log differ between processors, and stray past 1 ulp on some.
// These work in pairs of floats, so they give the same bits everywhere and are
// all but always the nearest float.

// A pair is the unevaluated sum of a float and a much smaller one.
type pair struct{ hi, lo float64 }

var ln2 = pair{math.Ln2, math.Ln2 - 0x1.62e42fefa39efp-1}

func sum(a, b float64) pair {
	s := a + b
	v := s - a
	return pair{s, (a - (s - v)) + (b - v)}
}

func (p pair) plus(q pair) pair {
	s := sum(p.hi, q.hi)
	return sum(s.hi, s.lo+p.lo+q.lo)
}

func (p pair) times(q pair) pair {
	product := float64(p.hi * q.hi)
	return sum(product, math.FMA(p.hi, q.hi, -product)+math.FMA(p.hi, q.lo, float64(p.lo*q.hi)))
}

// series returns the sum of x^i / divisors[i], by Horner's rule.
func series(x float64, divisors ...float64) float64 {
	var s float64
	for i := len(divisors) - 1; i >= 0; i-- {
		s = math.FMA(s, x, 1/divisors[i])
	}
	return s
}

// Exp returns e to the power x.
func Exp(x float64) float64 {
	switch {
	case x > 710:
		return math.Inf(1)
	case x < -746:
		return 0
	case math.IsNaN(x):
		return x
	}
	k := math.RoundToEven(x / math.Ln2)
	r := pair{x, 0}.plus(ln2.times(pair{-k, 0}))
	square := r.times(r)
	tail := float64(r.hi * series(r.hi, 6, 24, 120, 720, 5040, 40320, 362880, 3628800, 39916800, 479001600, 6227020800, 87178291200, 1307674368000))
	e := square.times(sum(0.5, tail)).plus(r).plus(pair{1, 0})
	return math.Ldexp(e.hi, int(k))
}

// Log returns the natural logarithm of x.
func Log(x float64) float64 {
	if !(x > 0) || math.IsInf(x, 1) {
		return math.Log(x)
	}
	m, k := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, k = 2*m, k-1
	}
	// log m = 2·atanh s, where s = (m-1)/(m+1).
	divisor := sum(m, 1)
	s := (m - 1) / divisor.hi
	half := pair{s, math.FMA(-s, divisor.lo, math.FMA(-s, divisor.hi, m-1)) / divisor.hi}
	z := float64(s * s)
	half = half.plus(pair{float64(s * z * series(z, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23)), 0})
	return half.plus(half).plus(ln2.times(pair{float64(k), 0})).hi
}
