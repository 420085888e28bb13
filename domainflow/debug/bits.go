package debug

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/systole/systole/trace"
)

// Bits are two values as hardware holds them.
type Bits struct {
	Width int    `json:"width"`
	Want  string `json:"want"` // in binary
	Got   string `json:"got"`
	// Differ lists the places in which they differ, the lowest being 0. If there are
	// none, one value is the other without its sign, as 65534 is -2 in 16 bits.
	Differ []int `json:"differ"`
}

// bitsOf returns nil unless both values can be written in the type of the model.
func bitsOf(want, got trace.Value, typ trace.Type) *Bits {
	fits := func(v trace.Value) bool { return !v.IsUnknown() && same(typ.Decode(typ.Encode(v)), v) }
	if !fits(want) || !fits(got) {
		return nil
	}
	return newBits(typ.Bits(), typ.Encode(want), typ.Encode(got))
}

// equalBits returns nil unless two values are one pattern, read with and without a sign.
func equalBits(want, got trace.Value) *Bits {
	for _, pair := range [][2]trace.Value{{want, got}, {got, want}} {
		if width := signWidth(pair[0], pair[1]); width > 0 {
			return newBits(width, pair[1].Uint(), pair[1].Uint())
		}
	}
	return nil
}

func newBits(width int, want, got uint64) *Bits {
	b := &Bits{Width: width, Want: fmt.Sprintf("%0*b", width, want), Got: fmt.Sprintf("%0*b", width, got), Differ: []int{}}
	for differ := want ^ got; differ != 0; differ &= differ - 1 {
		b.Differ = append(b.Differ, bits.TrailingZeros64(differ))
	}
	return b
}

// signWidth returns the width in which a negative integer has the bits of a positive one, or 0.
func signWidth(negative, positive trace.Value) int {
	isWhole := func(v trace.Value) bool { return v.IsInt() || v.IsFinite() && v.Float() == math.Trunc(v.Float()) }
	if !isWhole(negative) || !isWhole(positive) || negative.Int() >= 0 || positive.Uint() == 0 {
		return 0
	}
	width := bits.Len64(positive.Uint())
	if width < 2 || int64(positive.Uint())<<(64-width)>>(64-width) != negative.Int() {
		return 0
	}
	return width
}
