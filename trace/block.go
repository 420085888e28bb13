package trace

import "math"

// A Block places the events of a trapezoid, all in one tick. Row r, from 0, has
// Len + r·Taper events. Event c of that row has the coordinates
// Start + r·RowStep + c·Step, in int32 arithmetic, and its value is at
// Offset + r·RowStride + c·Stride. A Stride of 1 is the quickest.
type Block struct {
	Rows, Len, Taper          int
	Start, RowStep, Step      []int32
	Offset, RowStride, Stride int
}

// A Number is a type that a host may keep values in.
type Number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// RecordBlock records the events of a block. No slice is kept.
func RecordBlock[T Number](s *Stream, tick uint64, b *Block, values []T) {
	if s == nil {
		return
	}
	var start [4 * MaxRank]int32
	var words []uint64
	class := intClass
	if T(1)/2 != 0 {
		class = floatClass
	}
	for r := range b.Rows {
		words = words[:0]
		for c := range b.Len + r*b.Taper {
			x := values[b.Offset+r*b.RowStride+c*b.Stride]
			if class == floatClass {
				words = append(words, math.Float64bits(float64(x)))
			} else {
				words = append(words, uint64(x))
			}
		}
		for i, x := range b.Start {
			start[i] = x + int32(r)*b.RowStep[i]
		}
		s.row(tick, words, class, start[:len(b.Start)], b.Step)
	}
}
