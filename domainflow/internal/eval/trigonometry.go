package eval

import (
	"math"
	"math/big"
	"sync"
)

// π/2 is the sum of these, to 160 bits.
const (
	halfPi1 = 0x1.921fb54442d18p0
	halfPi2 = 0x1.1a62633145c07p-54
	halfPi3 = math.Pi/2 - halfPi1 - halfPi2
)

// piBits is enough bits of π to reduce the largest float64.
const piBits = 1280

// Sin returns the sine of x.
func Sin(x float64) float64 {
	if math.Abs(x) < tiny {
		return x
	}
	return sineAfter(x, 0)
}

// Cos returns the cosine of x.
func Cos(x float64) float64 { return sineAfter(x, 1) }

var (
	minusSixth   = pair{-1, 0}.over(pair{6, 0})
	twentyFourth = one.over(pair{24, 0})
)

// sineAfter returns the sine of x plus some quarter turns.
func sineAfter(x float64, quarters int) float64 {
	if !isFinite(x) {
		return math.NaN()
	}
	r, k := splitAngle(x)
	quarters += k
	z := r.times(r)
	var y pair
	if quarters&1 == 0 {
		tail := series(z.hi, 120, -5040, 362880, -39916800, 6227020800, -1307674368000, 355687428096000, -121645100408832000)
		y = z.times(pair{tail, 0}).plus(minusSixth).times(z).times(r).plus(r)
	} else {
		tail := series(z.hi, -720, 40320, -3628800, 479001600, -87178291200, 20922789888000, -6402373705728000)
		y = z.times(pair{tail, 0}).plus(twentyFourth).times(z).plus(pair{-0.5, 0}).times(z).plus(one)
	}
	if quarters&2 != 0 {
		return -y.hi
	}
	return y.hi
}

// splitAngle returns x as r + k·π/2, with r within π/4 of 0. Only the last two bits of k are right.
func splitAngle(x float64) (r pair, k int) {
	if math.Abs(x) < 1<<20 {
		whole := math.RoundToEven(x / halfPi1)
		r = pair{x, 0}
		for _, part := range [...]float64{halfPi1, halfPi2, halfPi3} {
			r = r.plus(product(-whole, part))
		}
		return r, int(whole)
	}
	turns := wide(x)
	turns.Quo(turns, wideHalfPi())
	whole, _ := wide(0).Add(turns, wide(math.Copysign(0.5, x))).Int(nil)
	rest := turns.Sub(turns, wide(0).SetInt(whole))
	rest.Mul(rest, wideHalfPi())
	r.hi, _ = rest.Float64()
	r.lo, _ = rest.Sub(rest, wide(r.hi)).Float64()
	return r, int(whole.Bit(1)<<1 | whole.Bit(0))
}

func wide(x float64) *big.Float { return new(big.Float).SetPrec(piBits).SetFloat64(x) }

// wideHalfPi sums Euler's series, π/2 = 1 + 1/3 + (1·2)/(3·5) + …, which gains a bit a term.
var wideHalfPi = sync.OnceValue(func() *big.Float {
	total, term := wide(1), wide(1)
	for n := 1.0; n <= piBits; n++ {
		term.Mul(term, wide(n)).Quo(term, wide(2*n+1))
		total.Add(total, term)
	}
	return total
})
