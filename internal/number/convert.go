package number

import (
	"math"
	"math/bits"
)

// Wrap returns the word of an integer format that has the same low bits as word.
func (f *Format) Wrap(word uint64) uint64 {
	spare := uint(64-f.Bits) & 63
	if f.Kind == Unsigned {
		return word << spare >> spare
	}
	return uint64(int64(word) << spare >> spare)
}

// Round returns the value of a float or posit format that x rounds to.
func (f *Format) Round(x float64) float64 {
	switch {
	case f.Code == Float64:
		return x
	case f.Code == Float32:
		return float64(float32(x))
	case f.Kind == Posit:
		return f.roundPosit(x)
	}
	return f.roundFloat(x)
}

// RoundAll rounds the words of src, which are floats, into dst, which may be src.
func (f *Format) RoundAll(dst, src []uint64) {
	src = src[:len(dst)]
	switch {
	case f.Code == Float64:
		copy(dst, src)
	case f.Code == Float32:
		for i, word := range src {
			dst[i] = math.Float64bits(float64(float32(math.Float64frombits(word))))
		}
	case f.Kind == Posit:
		f.roundPosits(dst, src)
	default:
		f.roundFloats(dst, src)
	}
}

// FromFloat returns the word that x becomes. A float or posit rounds it. An
// integer truncates and saturates it, and makes 0 of NaN.
func (f *Format) FromFloat(x float64) uint64 {
	if !f.IsInt() {
		return math.Float64bits(f.Round(x))
	}
	least, greatest := f.Range()
	switch {
	case x <= float64(int64(least)):
		return least
	case x >= float64(greatest):
		return greatest
	case math.IsNaN(x):
		return 0
	case f.Kind == Unsigned:
		return uint64(x)
	}
	return uint64(int64(x))
}

// Convert returns a word of another format in f. An integer wraps into an
// integer, and is rounded once into anything else; see [Format.FromFloat] for the rest.
func (f *Format) Convert(word uint64, from *Format) uint64 {
	switch {
	case !from.IsInt():
		return f.FromFloat(math.Float64frombits(word))
	case f.IsInt():
		return f.Wrap(word)
	case f.Code == Float64:
		return math.Float64bits(from.Float(word))
	case from.Kind == Signed && int64(word) < 0:
		return f.FromFloat(-floatToOdd(-word))
	}
	return f.FromFloat(floatToOdd(word))
}

// floatToOdd converts x, keeping a trace of any bits it drops, so that rounding
// the result again is as good as rounding x once.
func floatToOdd(x uint64) float64 {
	if extra := bits.Len64(x) - 53; extra > 0 && x<<(64-extra) != 0 {
		x = (x>>extra | 1) << extra
	}
	return float64(x)
}

// A Shortcut says how most words round to a float or a posit: 0, and those whose magnitude
// is from Least through Greatest. They lose their lowest Dropped bits, to nearest and ties to
// even. If Tapers is set, they lose one more for each bit of regime past the shortest.
type Shortcut struct {
	Least, Greatest, Dropped uint64
	Tapers                   bool
}

// Shortcut is for a float or a posit.
func (f *Format) Shortcut() Shortcut {
	s := Shortcut{math.Float64bits(f.leastNormal), math.Float64bits(f.Largest), uint64(fractionBits - f.Fraction), f.Kind == Posit}
	if s.Tapers {
		s.Least = math.Float64bits(math.Ldexp(1, -4*f.Fraction))
		s.Greatest = math.Float64bits(math.Ldexp(1, 4*f.Fraction)) - 1
	}
	return s
}
