// Package lanes computes over a trapezoid of values at a time, each in a lane
// of its own width. A [Program] is a list of passes over such a trapezoid. The
// commonest operators have passes of their own, in AVX2 and in plain Go; any other
// expression goes through package eval, which defines what they all compute.
package lanes

import (
	"math"
	"unsafe"

	"github.com/systole/systole/internal/number"
	"github.com/systole/systole/trace"
)

// A Kind is the Go type of a lane.
type Kind uint8

// The kinds of lane.
const (
	Int8 Kind = iota
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float32
	Float64

	kinds
)

// A Lane is any of those types.
type Lane interface{ integer | float }

type (
	integer interface {
		int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
	}
	float interface{ float32 | float64 }
)

// kindTypes has the number type whose values are exactly those of each kind.
var kindTypes = [kinds]trace.Type{
	trace.Int8, trace.Int16, trace.Int32, trace.Int64, trace.Uint8, trace.Uint16, trace.Uint32, trace.Uint64,
	trace.Float32, trace.Float64,
}

// Size returns the bytes of one lane.
func (k Kind) Size() int64 { return int64(kindTypes[k].Bits() / 8) }

// KindOf returns the narrowest kind that holds every value of a type.
func KindOf(t trace.Type) Kind {
	for k, lane := range kindTypes {
		if lane.IsUnsigned() == t.IsUnsigned() && keeps(lane, t) {
			return Kind(k)
		}
	}
	return WordKind(t)
}

// keeps reports whether every value of t is one of wide, and of the same sort.
func keeps(wide, t trace.Type) bool { return number.Of(wide).Keeps(number.Of(t)) }

// WordKind returns the kind in which tensors and package eval hold a type.
func WordKind(t trace.Type) Kind {
	switch {
	case t == trace.Uint64:
		return Uint64
	case t.IsInt():
		return Int64
	}
	return Float64
}

// A Buffer is memory for lanes of one kind.
type Buffer struct {
	base unsafe.Pointer
	Len  int64
}

// Words returns how many words n lanes take.
func (k Kind) Words(n int64) int { return int((n*k.Size() + 7) / 8) }

// NewBuffer returns n lanes of zeros.
func NewBuffer(k Kind, n int64) Buffer { return BufferIn(make([]uint64, k.Words(n)), k) }

// BufferIn returns as many lanes as fit in some words.
func BufferIn(words []uint64, k Kind) Buffer {
	return Buffer{unsafe.Pointer(unsafe.SliceData(words)), 8 * int64(len(words)) / k.Size()}
}

// Slice returns the lanes of a buffer, whose kind must be T's.
func Slice[T Lane](b Buffer) []T { return unsafe.Slice((*T)(b.base), b.Len) }

// A Shape is Rows rows, of which row r has Len + r·Taper lanes, at least one.
type Shape struct{ Rows, Len, Taper int64 }

// Count returns the number of lanes.
func (s *Shape) Count() int64 { return s.Rows*s.Len + s.Taper*(s.Rows*(s.Rows-1)>>1) }

func (s *Shape) longest() int64 { return max(s.Len, s.Len+(s.Rows-1)*s.Taper) }

// An Operand is where a pass finds its values: lane c of row r is at
// At + r·Across + c·Step in the buffer. Passes do not check those bounds, so
// whoever aims an operand must. In a ramp, that number is itself the value.
type Operand struct {
	Buffer
	At, Across int64

	Step int64
	Type trace.Type
	Kind Kind
	Ramp bool
}

// Index returns the place of a lane in the buffer.
func (o *Operand) Index(row, lane int64) int64 { return o.At + row*o.Across + lane*o.Step }

// Word returns the value of a lane as package eval holds it.
func (o *Operand) Word(row, lane int64) uint64 {
	if o.Ramp {
		return uint64(o.Index(row, lane))
	}
	return wordAccess[o.Kind].load(o, o.Index(row, lane))
}

// SetWord is the reverse of [Operand.Word].
func (o *Operand) SetWord(row, lane int64, word uint64) {
	wordAccess[o.Kind].store(o, o.Index(row, lane), word)
}

type accessors struct {
	load  func(o *Operand, index int64) uint64
	store func(o *Operand, index int64, word uint64)
}

var wordAccess = [kinds]accessors{
	intAccess[int8](), intAccess[int16](), intAccess[int32](), intAccess[int64](),
	intAccess[uint8](), intAccess[uint16](), intAccess[uint32](), intAccess[uint64](),
	floatAccess[float32](), floatAccess[float64](),
}

func intAccess[T integer]() accessors {
	return accessors{
		load:  func(o *Operand, index int64) uint64 { return uint64(*laneAt[T](o, index)) },
		store: func(o *Operand, index int64, word uint64) { *laneAt[T](o, index) = T(word) },
	}
}

func floatAccess[T float]() accessors {
	return accessors{
		load:  func(o *Operand, index int64) uint64 { return math.Float64bits(float64(*laneAt[T](o, index))) },
		store: func(o *Operand, index int64, word uint64) { *laneAt[T](o, index) = T(math.Float64frombits(word)) },
	}
}

// Row returns n lanes of an operand whose Step is 1 and whose kind is T's.
func Row[T Lane](o *Operand, row, n int64) []T {
	return unsafe.Slice(laneAt[T](o, o.At+row*o.Across), n)
}

func laneAt[T Lane](o *Operand, index int64) *T {
	return (*T)(unsafe.Add(o.base, index*int64(unsafe.Sizeof(T(0)))))
}
