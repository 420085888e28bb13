package eval

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func exactly(x float64) *big.Float { return new(big.Float).SetPrec(300).SetFloat64(x) }

// taylor sums a series from its first term, multiplying each by x and ratio(n) to get the next.
func taylor(first, x *big.Float, terms int, ratio func(n float64) (num, den float64)) *big.Float {
	total, term := exactly(0).Set(first), exactly(0).Set(first)
	for n := range terms {
		num, den := ratio(float64(n + 1))
		total.Add(total, term.Mul(term, x).Mul(term, exactly(num)).Quo(term, exactly(den)))
	}
	return total
}

// bigExp sums the series of a small power of the result, and squares it back.
func bigExp(x *big.Float) *big.Float {
	total := taylor(exactly(1), exactly(0).SetMantExp(x, -20), 20, func(n float64) (float64, float64) { return 1, n })
	for range 20 {
		total.Mul(total, total)
	}
	return total
}

// bigLog improves on a float64 by Newton's method.
func bigLog(x float64) *big.Float {
	y := exactly(math.Log(x))
	for range 2 {
		step := exactly(0).Quo(exactly(x), bigExp(y))
		y.Add(y, step.Sub(step, exactly(1)))
	}
	return y
}

func TestFunctionsAreWithinAnUlp(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 9))
	times := func(x *big.Float, y float64) *big.Float { return exactly(0).Mul(x, exactly(y)) }
	rootPi, _, _ := big.ParseFloat("1.7724538509055160272981674833411451827975494561223871282138", 10, 300, big.ToNearestEven)
	inexact := 0
	check := func(name string, x, got float64, exact *big.Float) {
		t.Helper()
		want, _ := exact.Float64()
		if got != want {
			inexact++
		}
		if math.Nextafter(got, want) != want {
			t.Fatalf("%s(%v) = %v, want %v", name, x, got, want)
		}
	}
	const rounds = 400
	for range rounds {
		x := r.NormFloat64() * []float64{1e-5, 1, 150}[r.IntN(3)]
		check("exp", x, Exp(x), bigExp(exactly(x)))
		check("exp2", x, Exp2(x), bigExp(times(bigLog(2), x)))
		e := bigExp(exactly(2 * x))
		check("tanh", x, Tanh(x), exactly(0).Quo(exactly(0).Sub(e, exactly(1)), exactly(0).Add(e, exactly(1))))

		positive := Exp(x)
		check("log", positive, Log(positive), bigLog(positive))
		check("log2", positive, Log2(positive), exactly(0).Quo(bigLog(positive), bigLog(2)))
		y := r.NormFloat64() * 100 / x
		check(fmt.Sprint("pow ", y), positive, Pow(positive, y), bigExp(times(bigLog(positive), y)))

		x = math.Mod(x, 7)
		minusSquare := times(exactly(x), -x)
		check("sin", x, Sin(x), taylor(exactly(x), minusSquare, 50, func(n float64) (float64, float64) { return 1, 2 * n * (2*n + 1) }))
		check("cos", x, Cos(x), taylor(exactly(1), minusSquare, 50, func(n float64) (float64, float64) { return 1, 2 * n * (2*n - 1) }))
		erf := taylor(exactly(2*x), minusSquare, 250, func(n float64) (float64, float64) { return 2*n - 1, n * (2*n + 1) })
		check("erf", x, Erf(x), erf.Quo(erf, rootPi))
	}
	if inexact > rounds/10 {
		t.Errorf("%d results are not the nearest float", inexact)
	}
}

func TestSpecialCases(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	for i, c := range [][2]float64{
		{Exp(0), 1}, {Exp(709.8), inf}, {Exp(-800), 0}, {Log(1), 0}, {Log(0), -inf}, {Log(-1), nan},
		{Exp2(-1074), 5e-324}, {Exp2(1024), inf}, {Exp2(-inf), 0}, {Log2(5e-324), -1074}, {Log2(1), 0},
		{Pow(10, 15), 1e15}, {Pow(-2, 3), -8}, {Pow(-2, 0.5), nan}, {Pow(0, -1), inf}, {Pow(nan, 0), 1}, {Pow(7, 0), 1}, {Pow(0.5, 1e300), 0}, {Pow(9, 0.5), 3},
		{Tanh(-inf), -1}, {Tanh(nan), nan}, {Erf(inf), 1}, {Erf(0), 0}, {Erf(nan), nan}, {Sin(inf), nan}, {Cos(0), 1},
		// Published hard cases of argument reduction.
		{Sin(math.Pi), 1.2246467991473532e-16}, {Sin(1e22), -0.8522008497671888}, {Sin(-1e22), 0.8522008497671888}, {Cos(1e22), 0.523214785395139},
		{Cos(math.Ldexp(6381956970095103, 797)), -4.687165924254628e-19},
	} {
		if fmt.Sprint(c[0]) != fmt.Sprint(c[1]) {
			t.Errorf("case %d: got %v, want %v", i, c[0], c[1])
		}
	}
}
