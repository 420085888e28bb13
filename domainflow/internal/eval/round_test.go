package eval

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/systole/systole/internal/number"
)

func TestRowsRoundAsSingleValuesDo(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, f := range number.All() {
		if f.IsInt() {
			continue
		}
		for range 2000 {
			src, exponent := make([]uint64, 1+r.IntN(14)), r.IntN(8*min(f.Bits, 32))-4*min(f.Bits, 32)
			for i := range src {
				// Few bits make many ties.
				x := math.Ldexp(float64(r.Int64N(4<<min(f.Fraction, 50))), exponent-f.Fraction)
				src[i] = math.Float64bits([]float64{x, x, x, -x, -x, math.Nextafter(x, 0), 0, f.Largest}[r.IntN(8)])
			}
			dst := make([]uint64, len(src))
			Rounder(f)(dst, src)
			for i, word := range src {
				x := math.Float64frombits(word)
				if want := math.Float64bits(f.Round(x)); dst[i] != want {
					t.Fatalf("%v rounds %x to %x, want %x", f, x, math.Float64frombits(dst[i]), f.Round(x))
				}
			}
		}
	}
}
