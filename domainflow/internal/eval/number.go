package eval

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/trace"
)

// Floats views words as the floats they hold.
func Floats(words []uint64) []float64 { return view[float64](words) }

// Ints views words as the integers they hold.
func Ints(words []uint64) []int64 { return view[int64](words) }

// Words views numbers as words.
func Words[T float64 | int64](numbers []T) []uint64 { return view[uint64](numbers) }

func view[To, From uint64 | int64 | float64](s []From) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), len(s))
}

// Value returns the value that a word of type t holds.
func Value(word uint64, t trace.Type) trace.Value {
	if t.IsInt() {
		return trace.Int(int64(word))
	}
	return trace.Float(math.Float64frombits(word))
}

// Constant returns a literal in type t. An integer literal wraps like any integer.
func Constant(n ir.Number, t trace.Type) uint64 {
	if n.IsInt && t.IsInt() {
		return Convert(uint64(n.Int), trace.Int64, t)
	}
	return Convert(math.Float64bits(n.Float), trace.Float64, t)
}

// Convert returns a word of one type in another. Floats round to nearest and
// integers wrap; a float becomes an integer by truncating and saturating, and NaN gives 0.
func Convert(word uint64, from, to trace.Type) uint64 {
	if to.IsInt() {
		shift := 64 - to.Bits()
		if from.IsInt() {
			return uint64(int64(word) << shift >> shift)
		}
		x := trace.Float(math.Float64frombits(word)).Int()
		return uint64(min(max(x, math.MinInt64>>shift), math.MaxInt64>>shift))
	}
	x := math.Float64frombits(word)
	if from.IsInt() {
		x = float64(int64(word))
		if to != trace.Float64 {
			x = floatToOdd(int64(word))
		}
	}
	switch to {
	case trace.Float32:
		x = float64(float32(x))
	case trace.BFloat16:
		x = roundBFloat16(x)
	}
	return math.Float64bits(x)
}

// exact reports whether converting changes no word.
func exact(from, to trace.Type) bool { return from.IsInt() == to.IsInt() && from.Bits() <= to.Bits() }

// floatToOdd converts x, keeping a trace of any bits it drops, so that rounding
// the result again is as good as rounding x once.
func floatToOdd(x int64) float64 {
	magnitude := uint64(max(x, -x))
	if extra := bits.Len64(magnitude) - 53; extra > 0 && magnitude<<(64-extra) != 0 {
		magnitude = (magnitude>>extra | 1) << extra
	}
	return math.Copysign(float64(magnitude), float64(x))
}

// roundBFloat16 rounds to 8 significant bits in float32's range, ties to even.
func roundBFloat16(x float64) float64 {
	const dropped = 52 - 7
	switch {
	case math.IsNaN(x):
		return x
	case math.Abs(x) < 0x1p-126:
		return math.RoundToEven(x*0x1p133) * 0x1p-133
	}
	b := math.Float64bits(x)
	x = math.Float64frombits((b + 1<<(dropped-1) - 1 + b>>dropped&1) >> dropped << dropped)
	if math.Abs(x) >= 0x1p128 {
		return math.Copysign(math.Inf(1), x)
	}
	return x
}

// FlipBit returns a word of type t with one bit of t's own representation flipped.
func FlipBit(word uint64, t trace.Type, bit int) uint64 {
	switch t {
	case trace.Float32, trace.BFloat16:
		narrow := math.Float32bits(float32(math.Float64frombits(word))) ^ 1<<(bit+32-t.Bits())
		return math.Float64bits(float64(math.Float32frombits(narrow)))
	case trace.Float64:
		return word ^ 1<<bit
	}
	return Convert(word^1<<bit, trace.Int64, t)
}
