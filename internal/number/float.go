package number

import "math"

// The parts of a float64.
const (
	signBit      = 1 << 63
	fractionBits = 52
	fractionMask = 1<<fractionBits - 1
	exponentBias = 1023
	infinity     = 0x7ff << fractionBits
	quietNaN     = infinity | 1<<(fractionBits-1)
)

func newFloat(code Code, name string, exponent, fraction int, overflow Overflow) *Format {
	f := &Format{Code: code, Name: name, Bits: 1 + exponent + fraction, Fraction: fraction, Overflow: overflow}
	f.bias = 1<<(exponent-1) - 1
	f.leastNormal = math.Ldexp(1, 1-f.bias)
	f.Smallest = math.Ldexp(f.leastNormal, -fraction)
	f.Largest = math.Float64frombits(f.decodeFloat(f.largestBits()))
	return f
}

// largestBits returns the bits of a float's greatest finite value.
func (f *Format) largestBits() uint64 {
	ones := f.Mask() >> 1
	switch f.Overflow {
	case ToInfinity:
		return ones - 1<<f.Fraction
	case ToNaN:
		return ones - 1
	}
	return ones
}

// roundOff clears the lowest bits of a word, rounding to nearest and ties to even.
func roundOff(word uint64, dropped uint) uint64 {
	dropped &= 63
	return (word + (1<<dropped>>1 - 1) + word>>dropped&1) >> dropped << dropped
}

func (f *Format) roundFloat(x float64) float64 {
	magnitude := math.Abs(x)
	switch {
	case math.IsNaN(x):
		return math.Float64frombits(f.decodeFloat(f.encodeFloat(math.Float64bits(x))))
	case magnitude < f.leastNormal:
		return math.RoundToEven(x/f.Smallest) * f.Smallest
	}
	magnitude = math.Float64frombits(roundOff(math.Float64bits(magnitude), uint(fractionBits-f.Fraction)))
	if magnitude > f.Largest {
		magnitude = math.Float64frombits([...]uint64{ToInfinity: infinity, ToNaN: quietNaN, ToLargest: math.Float64bits(f.Largest)}[f.Overflow])
	}
	return math.Copysign(magnitude, x)
}

// roundFloats is roundFloat on a row, with no call for zero and the normal numbers.
func (f *Format) roundFloats(dst, src []uint64) {
	least := math.Float64bits(f.leastNormal)
	normals := math.Float64bits(f.Largest) - least
	dropped := uint(fractionBits - f.Fraction)
	for i, word := range src {
		if magnitude := word &^ signBit; magnitude-least <= normals || magnitude == 0 {
			dst[i] = roundOff(word, dropped)
		} else {
			dst[i] = math.Float64bits(f.roundFloat(math.Float64frombits(word)))
		}
	}
}

func (f *Format) encodeFloat(word uint64) uint64 {
	sign := word >> 63 << (f.Bits - 1)
	magnitude := word &^ signBit
	dropped := uint(fractionBits - f.Fraction)
	switch {
	case magnitude < math.Float64bits(f.leastNormal):
		return sign | uint64(math.RoundToEven(math.Float64frombits(magnitude)/f.Smallest))
	case magnitude <= infinity:
		bits := roundOff(magnitude, dropped)>>dropped - uint64(exponentBias-f.bias)<<f.Fraction
		// Infinity or NaN, where there is one, comes next after the largest value.
		return sign | min(bits, f.largestBits()+1, f.Mask()>>1)
	case f.Overflow == ToLargest:
		return sign ^ 1<<(f.Bits-1) // as in ml_dtypes, NaN becomes the zero of the other sign
	case f.Overflow == ToNaN:
		return sign | f.Mask()>>1
	}
	payload := magnitude & fractionMask >> dropped
	if payload == 0 {
		payload = 1 << (f.Fraction - 1)
	}
	return sign | (f.largestBits() + 1) | payload
}

func (f *Format) decodeFloat(bits uint64) uint64 {
	sign := bits >> (f.Bits - 1) << 63
	magnitude := bits & (f.Mask() >> 1)
	dropped := fractionBits - f.Fraction
	switch {
	case magnitude < 1<<f.Fraction:
		return sign | math.Float64bits(float64(magnitude)*f.Smallest)
	case magnitude <= f.largestBits():
		return sign | (magnitude<<dropped + uint64(exponentBias-f.bias)<<fractionBits)
	case f.Overflow == ToNaN:
		return sign | quietNaN
	}
	return sign | infinity | magnitude<<dropped&fractionMask
}
