package tensor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"

	"github.com/systole/systole/internal/number"
	"github.com/systole/systole/trace"
)

// A packing is how a binary file lays out an array.
type packing struct {
	stored    trace.Type // whose bits each element has
	size      int        // of an element, in bytes
	isBool    bool
	bigEndian bool
}

func packingOf(t trace.Type) packing { return packing{stored: t, size: (t.Bits() + 7) / 8} }

// widened gives the Type of a tensor whose elements are stored in another.
var widened = map[trace.Type]trace.Type{
	trace.Float16: trace.Float32,
	trace.Uint8:   trace.Int16, trace.Uint16: trace.Int32, trace.Uint32: trace.Int64,
}

// newTensor returns a tensor with no elements, and room for some.
func newTensor(typ trace.Type, room int) *Tensor {
	if typ.IsInt() {
		return &Tensor{Type: typ, Ints: make([]int64, 0, room)}
	}
	return &Tensor{Type: typ, Floats: make([]float64, 0, room)}
}

func (t *Tensor) append(v trace.Value) {
	if t.Type.IsInt() {
		t.Ints = append(t.Ints, int64(v.Bits()))
	} else {
		t.Floats = append(t.Floats, v.Float())
	}
}

// read reads the n elements that r must hold. Whatever a header claims, it
// allocates at first for no more than there could be in mostBytes.
func (p packing) read(r io.Reader, n int, mostBytes int64) (*Tensor, error) {
	t := newTensor(p.stored, int(min(int64(n), mostBytes/int64(p.size))))
	buffer := make([]byte, min(n, 1<<13)*p.size+1)
	for t.Len() < n {
		got, err := io.ReadFull(r, buffer[:min(len(buffer)-1, (n-t.Len())*p.size)])
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, fmt.Errorf("the file is cut short: it has %d of its %d elements", t.Len()+got/p.size, n)
		} else if err != nil {
			return nil, err
		}
		for element := range slices.Chunk(buffer[:got], p.size) {
			t.append(p.decode(element))
		}
	}
	if _, err := io.ReadFull(r, buffer[:1]); err == nil {
		return nil, fmt.Errorf("there is more after the %d elements that the header declares; save one array in a file", n)
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	if typ, ok := widened[t.Type]; ok {
		t.Type = typ
	} else if t.Type == trace.Uint64 && !slices.ContainsFunc(t.Ints, func(x int64) bool { return x < 0 }) {
		t.Type = trace.Int64
	}
	return t, nil
}

func (p packing) decode(element []byte) trace.Value {
	if p.bigEndian {
		slices.Reverse(element)
	}
	var word [8]byte
	copy(word[:], element)
	bits := binary.LittleEndian.Uint64(word[:])
	if p.isBool {
		bits = min(bits, 1)
	}
	return p.stored.Decode(bits)
}

// storedAs returns typ if it is among the narrow floats that a format has, and
// otherwise the narrowest common type that holds all its values.
func storedAs(typ trace.Type, narrowFloats ...trace.Type) trace.Type {
	if slices.Contains(narrowFloats, typ) {
		return typ
	}
	if !typ.IsInt() {
		if number.Of(trace.Float32).Holds(number.Of(typ)) {
			return trace.Float32
		}
		return trace.Float64
	}
	width := max(8, 1<<bits.Len(uint(typ.Bits()-1)))
	if typ.IsUnsigned() {
		return trace.UintType(width)
	}
	return trace.IntType(width)
}

// writePacked writes the elements as a type, in little-endian order.
func (t *Tensor) writePacked(w io.Writer, stored trace.Type) error {
	size := packingOf(stored).size
	var word [8]byte
	for i := range t.Len() {
		bits, err := t.bitsAs(stored, i)
		if err != nil {
			return err
		}
		binary.LittleEndian.PutUint64(word[:], bits)
		if _, err := w.Write(word[:size]); err != nil {
			return err
		}
	}
	return nil
}

// bitsAs returns the bits of an element in a type, which must hold it.
func (t *Tensor) bitsAs(typ trace.Type, i int) (uint64, error) {
	v, _ := t.Value(i)
	bits := typ.Encode(v)
	back := typ.Decode(bits)
	// By value, since a posit has one zero and no type has every NaN.
	sameFloat := !v.IsInt() && (back.Float() == v.Float() || math.IsNaN(back.Float()) && math.IsNaN(v.Float()))
	if back != v && !sameFloat {
		return 0, fmt.Errorf("element %d in row-major order is %v, which %v cannot hold", i+1, v, t.Type)
	}
	return bits, nil
}
