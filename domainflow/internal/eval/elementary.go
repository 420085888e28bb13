package eval

import "math"

// Go's own elementary functions differ between processors, and stray past 1 ulp
// on some. These work in pairs of floats, so they give the same bits everywhere and
// are all but always the nearest float. A product is converted to float64 wherever
// the compiler might otherwise fuse it with a sum.

var (
	ln2           = pair{math.Ln2, math.Ln2 - 0x1.62e42fefa39efp-1}
	twoOverSqrtPi = pair{2 / math.SqrtPi, 2/math.SqrtPi - 0x1.20dd750429b6dp0}
)

// oddReciprocals holds 1/(2n+1), for as many terms as Erf needs.
var oddReciprocals = func() (table [128]pair) {
	for n := range table {
		table[n] = one.over(pair{float64(2*n + 1), 0})
	}
	return table
}()

// series returns the sum of x^i / divisors[i], by Horner's rule.
func series(x float64, divisors ...float64) float64 {
	var s float64
	for i := len(divisors) - 1; i >= 0; i-- {
		s = math.FMA(s, x, 1/divisors[i])
	}
	return s
}

// expm1 returns e^r - 1, for r within ln 2 / 2 of 0.
func expm1(r pair) pair {
	tail := float64(r.hi * series(r.hi, 6, 24, 120, 720, 5040, 40320, 362880, 3628800, 39916800, 479001600, 6227020800, 87178291200, 1307674368000))
	return r.times(r).times(sum(0.5, tail)).plus(r)
}

// splitExp returns e^x as (1 + excess)·2^k.
func splitExp(x pair) (excess pair, k int) {
	whole := math.RoundToEven(x.hi / math.Ln2)
	return expm1(x.plus(ln2.times(pair{-whole, 0}))), int(whole)
}

func exp(x pair) float64 {
	switch {
	case x.hi > 710:
		return math.Inf(1)
	case x.hi < -746:
		return 0
	case math.IsNaN(x.hi):
		return x.hi
	}
	excess, k := splitExp(x)
	return math.Ldexp(excess.plus(one).hi, k)
}

// Exp returns e to the power x.
func Exp(x float64) float64 { return exp(pair{x, 0}) }

// Exp2 returns 2 to the power x.
func Exp2(x float64) float64 {
	if !(math.Abs(x) < 1100) {
		return Exp(x)
	}
	k := math.RoundToEven(x)
	return math.Ldexp(expm1(ln2.times(pair{x - k, 0})).plus(one).hi, int(k))
}

// splitLog returns the logarithm of a positive x as 2·atanh s + k·ln 2, with s below 0.172.
func splitLog(x float64) (s pair, k float64) {
	m, exponent := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m += m
		exponent--
	}
	divisor := sum(m, 1)
	hi := (m - 1) / divisor.hi
	return pair{hi, math.FMA(-hi, divisor.lo, math.FMA(-hi, divisor.hi, m-1)) / divisor.hi}, float64(exponent)
}

// Log returns the natural logarithm of x.
func Log(x float64) float64 {
	if !(x > 0) || math.IsInf(x, 1) {
		return math.Log(x)
	}
	half, k := splitLog(x)
	z := float64(half.hi * half.hi)
	half = half.plus(pair{float64(half.hi * z * series(z, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23)), 0})
	return half.plus(half).plus(ln2.times(pair{k, 0})).hi
}

// preciseLog returns the logarithm of a positive x to about 70 bits, which a large power needs.
func preciseLog(x float64) pair {
	s, k := splitLog(x)
	z := s.times(s)
	total := pair{series(z.hi, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29), 0}
	for n := 2; n >= 0; n-- {
		total = total.times(z).plus(oddReciprocals[n])
	}
	return total.times(s).scaled(1).plus(ln2.times(pair{k, 0}))
}

// Log2 returns the binary logarithm of x.
func Log2(x float64) float64 {
	if !(x > 0) || math.IsInf(x, 1) {
		return math.Log(x)
	}
	return preciseLog(x).over(ln2).hi
}

// Pow returns x to the power y, with the special cases of [math.Pow].
func Pow(x, y float64) float64 {
	switch {
	case x == 0 || math.Abs(x) == 1 || !isFinite(x) || !(math.Abs(y) < 0x1p64) || x < 0 && y != math.Trunc(y):
		return math.Pow(x, y) // 0, 1, an infinity or NaN, on any processor
	case y == 2:
		return x * x
	}
	magnitude := exp(preciseLog(math.Abs(x)).times(pair{y, 0}))
	if x < 0 && math.Mod(y, 2) != 0 {
		return -magnitude
	}
	return magnitude
}

// tiny is a bound below which an odd function equals its first term.
const tiny = 0x1p-27

// Tanh returns the hyperbolic tangent of x.
func Tanh(x float64) float64 {
	a := math.Abs(x)
	switch {
	case !(a > tiny):
		return x
	case a > 20:
		return math.Copysign(1, x)
	}
	e, k := splitExp(pair{a + a, 0})
	if k != 0 {
		e = e.plus(one).scaled(k).plus(pair{-1, 0})
	}
	return math.Copysign(e.over(e.plus(pair{2, 0})).hi, x)
}

// Erf returns the error function of x.
func Erf(x float64) float64 {
	a := math.Abs(x)
	switch {
	case !(a > 0x1p-900):
		return x * twoOverSqrtPi.hi
	case a >= 6:
		return math.Copysign(1, x)
	}
	// erf a = 2/√π · e^(-a²) · Σ a·(2a²)ⁿ / (1·3·5···(2n+1)), in which nothing cancels.
	square := product(a, a)
	ratio := square.plus(square)
	term := pair{a, 0}
	total := term
	for n := 1; n < len(oddReciprocals) && term.hi > total.hi*0x1p-64; n++ {
		term = term.times(ratio.times(oddReciprocals[n]))
		total = total.plus(term)
	}
	excess, k := splitExp(square.negated())
	return math.Copysign(math.Ldexp(total.times(excess.plus(one)).times(twoOverSqrtPi).hi, k), x)
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
