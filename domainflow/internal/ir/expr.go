package ir

import (
	"math"

	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// An Expr is a value expression with its functions inlined. Operands precede
// their users in Nodes, and the last node is the result. Every node has the
// type Type: leaves are converted to it and each operator rounds or wraps to it.
type Expr struct {
	Type    trace.Type
	Nodes   []Node
	Reads   []Read       // distinct, in the order of the text, used by a node or not
	Tensors []TensorRead // likewise
}

// IsCopy reports whether the result is just the one value read.
func (e *Expr) IsCopy() bool {
	return len(e.Reads) == 1 && e.Nodes[len(e.Nodes)-1].Op == OpRead
}

// A Read is the value of a recurrence at Index(p).
type Read struct {
	Rec   *Recurrence
	Index poly.Map
}

// A TensorRead is the element of a tensor at Index(p).
type TensorRead struct {
	Tensor *Tensor
	Index  poly.Map
}

// A Number is a literal or a parameter. Int is exact where Float may not be.
type Number struct {
	Float float64
	Int   int64
	IsInt bool
	// Large marks an integer from 2⁶³ up to 2⁶⁴, whose bits Int has.
	Large bool
}

// NumberOf returns v as a number. A float is an integer if an int64 holds all of it.
func NumberOf(v trace.Value) Number {
	x := v.Float()
	switch {
	case v.IsInt():
		return Number{Float: x, Int: int64(v.Bits()), IsInt: true, Large: v.Type() == trace.Uint64}
	case x != math.Trunc(x) || math.Abs(x) >= 1<<63 || x == 0 && math.Signbit(x):
		return Number{Float: x}
	}
	return Number{Float: x, Int: int64(x), IsInt: true}
}

// Value returns n exactly.
func (n Number) Value() trace.Value {
	switch {
	case n.Large:
		return trace.Uint(uint64(n.Int))
	case n.IsInt:
		return trace.Int(n.Int)
	}
	return trace.Float(n.Float)
}

// A Func is a function registered from Go.
type Func struct {
	Name string
	Call func(args ...float64) float64
}

// A Node is one step of an expression.
type Node struct {
	Op     Op
	Args   []int     // earlier nodes
	Number Number    // OpConst
	Ref    int       // OpRead and OpTensor: a place in Reads or Tensors
	Form   poly.Form // OpIndex: an index, as a function of the point
	Func   *Func     // OpCall
}

// An Op is what a node does. Truth is 1 or 0, and anything but 0 is true, NaN included.
type Op uint8

// The operations. Greater-than, clamp and the like are written with these.
const (
	OpConst Op = iota
	OpRead
	OpTensor
	OpIndex
	OpCall

	OpNeg
	OpNot
	OpAbs
	OpSqrt
	OpExp
	OpLog
	OpFloor

	OpAdd
	OpSub
	OpMul
	OpDiv
	OpMin
	OpMax
	OpLess
	OpLessEq
	OpEq
	OpNotEq
	OpAnd
	OpOr

	OpSelect // Args[0] ? Args[1] : Args[2]
)

// Wider returns the type that an expression mixing a and b computes in.
func Wider(a, b trace.Type) trace.Type {
	if a.IsInt() != b.IsInt() {
		if a.IsInt() {
			return b
		}
		return a
	}
	if a.Bits() < b.Bits() {
		return b
	}
	return a
}
