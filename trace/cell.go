package trace

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/systole/systole/internal/number"
)

// A cell is the bytes that a value is stored in, least first. That of a float or
// a posit holds the format's own bits. That of an integer holds any integer of
// its size and sign, so the cell of an int4 is that of an int8.
type cell struct {
	*number.Format
	size int
}

// wideSize is the size of the cell that holds any value.
const wideSize = 8

var littleEndian = binary.NativeEndian.Uint16([]byte{1, 0}) == 1

// cell returns the cell of t's own width.
func (t Type) cell() cell {
	size := t.format().Bytes()
	switch {
	case t.IsUnsigned():
		t = UintType(8 * size)
	case t.IsInt():
		t = IntType(8 * size)
	}
	return cell{t.format(), size}
}

// wideCell holds the bits of any Value, since a float64 is stored as it is.
var wideCell = Float64.cell()

// isCellOf reports whether values of type T are, in memory, cells like c.
func isCellOf[T Number](c cell) bool {
	var zero T
	switch size := int(unsafe.Sizeof(zero)); {
	case size != c.size || !littleEndian:
		return false
	case size == wideSize:
		return true
	case isFloat[T]():
		return c.Code == number.Float32
	case zero-1 < 0:
		return c.Kind == number.Signed
	}
	return c.Kind == number.Unsigned
}

func isFloat[T Number]() bool { return T(1)/2 != 0 }

// pack fills dst with cells, and reports whether they hold the words exactly.
// It may write up to 8 bytes past them.
func (c cell) pack(dst []byte, words []uint64) bool {
	if c.Code == number.Float32 && packFloat32(dst, words) {
		return true
	}
	_, exact := c.Pack(dst[:0], words)
	return exact
}

// packFloat32 is pack by the processor's conversion, which may change a NaN.
func packFloat32(dst []byte, words []uint64) bool {
	for i, word := range words {
		x := math.Float64frombits(word)
		if float64(float32(x)) != x {
			return false
		}
		le.PutUint32(dst[4*i:], math.Float32bits(float32(x)))
	}
	return true
}

// widen returns the words of n cells: in place if it can, or else in *room.
func (c cell) widen(cells []byte, n int, room *[]uint64) []uint64 {
	first := unsafe.Pointer(&cells[0])
	if c.size == wideSize && littleEndian && uintptr(first)%wideSize == 0 {
		return unsafe.Slice((*uint64)(first), n)
	}
	if n > cap(*room) {
		*room = make([]uint64, 2*n)
	}
	words := (*room)[:n:n]
	switch {
	case !littleEndian:
		c.Unpack(words, cells)
	case c.size == wideSize:
		copy(bytesOf(words), cells)
	case c.Code == number.Int8:
		for i, b := range cells[:n] {
			words[i] = uint64(int8(b))
		}
	case c.Code == number.Int16:
		for i := range words {
			words[i] = uint64(int16(le.Uint16(cells[2*i:])))
		}
	case c.Code == number.Int32:
		for i := range words {
			words[i] = uint64(int32(le.Uint32(cells[4*i:])))
		}
	case c.Code == number.Float32:
		c.widenFloat32(words, cells)
	default:
		c.Unpack(words, cells)
	}
	return words
}

func (c cell) widenFloat32(words []uint64, cells []byte) {
	for i := range words {
		bits := le.Uint32(cells[4*i:])
		x := float64(math.Float32frombits(bits))
		words[i] = math.Float64bits(x)
		if math.IsNaN(x) {
			words[i] = c.Decode(uint64(bits)) // the processor may change its payload
		}
	}
}

// bytesOf views numbers as their bytes in memory.
func bytesOf[T Number](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(T(0))))
}
