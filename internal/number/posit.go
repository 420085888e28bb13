package number

import (
	"math"
	"math/bits"
	"strconv"
)

// A positive posit is a 0, a regime, two bits of exponent and a fraction, cut off
// at the format's width. The regime is k+1 ones and a zero, or -k zeros and a one,
// and scales the value by 16^k. A negative posit is the two's complement of its magnitude.

func newPosit(code Code, bits int) *Format {
	largest := math.Ldexp(1, 4*(bits-2))
	return &Format{Code: code, Name: "posit" + strconv.Itoa(bits), Kind: Posit, Bits: bits, Fraction: bits - 5, Largest: largest, Smallest: 1 / largest}
}

// regime returns the k of a float64's word, and how many more bits it takes than the shortest regimes.
func regime(word uint64) (k, extra int) {
	k = (int(word<<1>>(fractionBits+1)) - exponentBias) >> 2
	return k, k ^ k>>63
}

func (f *Format) encodePosit(word uint64) uint64 {
	magnitude := word &^ signBit
	switch {
	case magnitude == 0:
		return 0
	case magnitude >= infinity:
		return 1 << (f.Bits - 1)
	}
	magnitude = min(max(magnitude, math.Float64bits(f.Smallest)), math.Float64bits(f.Largest))
	k, extra := regime(magnitude)
	// With its bias made a multiple of 4, a float64 ends in the posit's exponent and fraction.
	tail := (magnitude + 1<<fractionBits) << 10 >> 2
	head := uint64(1) << 62
	if k >= 0 {
		head = 1 << 63
	}
	// The signed shift lengthens the regime. The lowest bit stands for all that fall off.
	pattern := uint64(int64(head|tail)>>extra) >> 1
	if tail<<(63-extra) != 0 {
		pattern |= 1
	}
	dropped := uint(64 - f.Bits)
	pattern = roundOff(pattern, dropped) >> dropped
	if word&signBit != 0 {
		return -pattern & f.Mask()
	}
	return pattern
}

func (f *Format) decodePosit(pattern uint64) uint64 {
	pattern <<= 64 - f.Bits
	sign := pattern & signBit
	switch {
	case pattern == 0:
		return 0
	case pattern == signBit:
		return quietNaN
	case sign != 0:
		pattern = -pattern
	}
	pattern <<= 1
	length := bits.LeadingZeros64(pattern)
	k := -length
	if length == 0 {
		length = bits.LeadingZeros64(^pattern)
		k = length - 1
	}
	tail := pattern << (length + 1) >> 10
	return sign | (uint64(4*k+exponentBias)<<fractionBits + tail)
}

func (f *Format) roundPosit(x float64) float64 {
	return math.Float64frombits(f.decodePosit(f.encodePosit(math.Float64bits(x))))
}

// roundPosits is roundPosit on a row. Where a posit has a fraction, it rounds as a float does.
func (f *Format) roundPosits(dst, src []uint64) {
	most := f.Fraction
	for i, word := range src {
		if _, extra := regime(word); extra < most {
			dst[i] = roundOff(word, uint(fractionBits-most+extra))
		} else {
			dst[i] = f.decodePosit(f.encodePosit(word))
		}
	}
}
