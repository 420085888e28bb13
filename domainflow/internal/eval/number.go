package eval

import (
	"math"
	"unsafe"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/internal/number"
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

// Constant returns a literal in type t. An integer literal wraps like any integer.
func Constant(n ir.Number, t trace.Type) uint64 {
	if n.IsInt && t.IsInt() || n.Large && t.IsUnsigned() {
		return number.Of(t).Wrap(uint64(n.Int))
	}
	return number.Of(t).FromFloat(n.Float)
}

// Convert returns a word of one type in another, as [number.Format.Convert] does.
func Convert(word uint64, from, to trace.Type) uint64 {
	return number.Of(to).Convert(word, number.Of(from))
}

// FlipBit returns a word of type t with one bit of t's own representation flipped.
func FlipBit(word uint64, t trace.Type, bit int) uint64 { return number.Of(t).FlipBit(word, bit) }

// converter returns the op that converts from one format to another.
func converter(from, to *number.Format) op {
	switch {
	case to.Keeps(from):
		return move
	case to.Code == number.Float32 && !from.IsInt() && haveVectors:
		return roundFloats32
	case !to.IsInt() && !from.IsInt():
		round := Rounder(to)
		return func(dst, a, _, _ []uint64) { round(dst, a) }
	case !to.IsInt() && from.Bits <= 53, to.Code == number.Float64 && from.Kind == number.Signed:
		return func(dst, a, _, _ []uint64) {
			for i, x := range Ints(a)[:len(dst)] {
				dst[i] = math.Float64bits(float64(x))
			}
			to.RoundAll(dst, dst)
		}
	}
	return func(dst, a, _, _ []uint64) {
		for i, x := range a[:len(dst)] {
			dst[i] = to.Convert(x, from)
		}
	}
}

// Rounder returns [number.Format.RoundAll], in its quickest form.
func Rounder(f *number.Format) func(dst, src []uint64) {
	if !haveVectors || f.Code == number.Float64 {
		return f.RoundAll
	}
	shortcut := f.Shortcut()
	return func(dst, src []uint64) {
		for len(dst) > 0 {
			done := roundVector(dst, src, &shortcut)
			end := min(done+vectorWords, len(dst))
			f.RoundAll(dst[done:end], src[done:])
			dst, src = dst[end:], src[end:]
		}
	}
}
