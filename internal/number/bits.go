package number

import (
	"math"
	"sync"
)

// maxTabled is the width of the widest formats that are decoded by table.
const maxTabled = 16

// prepare sets up the tables that are made when first needed.
func (f *Format) prepare() {
	if f.IsInt() {
		return
	}
	f.holders = sync.OnceValue(f.findHolders)
	if f.Bits <= maxTabled {
		f.values = sync.OnceValue(func() []uint64 {
			words := make([]uint64, 1<<f.Bits)
			for bits := range words {
				words[bits] = f.Decode(uint64(bits))
			}
			return words
		})
	}
}

// Table returns the word of every bit pattern of a float or posit of up to 16
// bits, and nil for other formats. It must not be changed.
func (f *Format) Table() []uint64 {
	if f.values == nil {
		return nil
	}
	return f.values()
}

// Encode returns the bits of a word. One that f does not hold is first rounded or wrapped.
func (f *Format) Encode(word uint64) uint64 {
	switch {
	case f.IsInt() || f.Code == Float64:
		return word & f.Mask()
	case f.Kind == Posit:
		return f.encodePosit(word)
	}
	return f.encodeFloat(word)
}

// Decode returns the word that the low f.Bits of bits spell. A posit's NaR is NaN.
func (f *Format) Decode(bits uint64) uint64 {
	switch {
	case f.IsInt():
		return f.Wrap(bits)
	case f.Code == Float64:
		return bits
	case f.Kind == Posit:
		return f.decodePosit(bits & f.Mask())
	}
	return f.decodeFloat(bits & f.Mask())
}

// Fits reports whether a word comes back unchanged from f's bits.
func (f *Format) Fits(word uint64) bool { return f.Decode(f.Encode(word)) == word }

// FlipBit returns a word with one of its bits flipped, 0 being the lowest.
func (f *Format) FlipBit(word uint64, bit int) uint64 { return f.Decode(f.Encode(word) ^ 1<<bit) }

// ULPs returns how many steps, from one value of f to the next, lie between the
// values nearest two words. Neither may be NaN. The two zeros are one value.
func (f *Format) ULPs(a, b uint64) uint64 {
	x, y := f.ordinal(a), f.ordinal(b)
	return uint64(max(x, y)) - uint64(min(x, y))
}

// ordinal numbers the values of f in order.
func (f *Format) ordinal(word uint64) int64 {
	switch f.Kind {
	case Signed:
		return int64(word)
	case Unsigned:
		return int64(word ^ signBit)
	}
	n := int64(f.Encode(word &^ signBit))
	if math.Float64frombits(word) < 0 {
		return -n
	}
	return n
}
