// Package tensor holds the arrays that programs read and write, and moves them
// to and from files.
package tensor

import "github.com/systole/systole/trace"

// A Tensor is a dense array in row-major order. Its elements are in Ints if
// Type is an integer type, and in Floats otherwise. Those of a Uint64 tensor
// have the same bits as their entries in Ints.
type Tensor struct {
	Shape  []int
	Type   trace.Type
	Floats []float64
	Ints   []int64
	// Unwritten marks the elements of an output that no ejection reached, which
	// hold 0. It is nil if there are none.
	Unwritten []bool
}

// FromFloats returns a float64 tensor that shares values.
func FromFloats(values []float64, shape ...int) *Tensor {
	return &Tensor{Shape: shape, Floats: values}
}

// FromInts returns an int64 tensor that shares values.
func FromInts(values []int64, shape ...int) *Tensor {
	return &Tensor{Shape: shape, Type: trace.Int64, Ints: values}
}

// Len returns the number of elements.
func (t *Tensor) Len() int {
	if t.Type.IsInt() {
		return len(t.Ints)
	}
	return len(t.Floats)
}

// Value returns the element at a row-major position, and whether it was written.
func (t *Tensor) Value(i int) (v trace.Value, written bool) {
	written = t.Unwritten == nil || !t.Unwritten[i]
	if t.Type.IsInt() {
		return t.Type.Value(uint64(t.Ints[i])), written
	}
	return trace.Float(t.Floats[i]), written
}
