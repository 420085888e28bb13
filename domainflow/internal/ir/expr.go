package ir

import (
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// An Expr is a value expression with its functions inlined. Operands precede
// their users in Nodes, and the last node is the result, of the type Type.
//
// A leaf is converted to its node's type, and an operator rounds or wraps to it.
// Operands have their user's type, except as [Node.OperandType] says.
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

// ReadsTensor reports whether the expression reads some element of t.
func (e *Expr) ReadsTensor(t *Tensor) bool {
	return slices.ContainsFunc(e.Tensors, func(read TensorRead) bool { return read.Tensor == t })
}

// Types returns the type of each node.
func (e *Expr) Types() []trace.Type {
	types := slices.Repeat([]trace.Type{e.Type}, len(e.Nodes))
	for i := len(e.Nodes) - 1; i >= 0; i-- {
		for j, arg := range e.Nodes[i].Args {
			types[arg] = e.Nodes[i].OperandType(j, types[i])
		}
	}
	return types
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
	// Large marks an integer from 2⁶³ up to 2⁶⁴, whose bits Int has. In a signed
	// type it wraps if IsInt is set too, as for 0xffffffffffffffff, and else saturates.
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

// A Table is a constant memory. Its subscripts run from 0.
type Table struct {
	Name    string
	Shape   []int
	Entries []Number // row-major
}

// A Batch is some values of a watched expression. It is valid only during the call.
type Batch struct {
	Coords     [][]uint64 // of their points, by axis
	Computed   []uint64   // in the expression's type
	Stored     []uint64   // in the type of the result
	Overflowed []bool     // whether a step that led to the value wrapped, saturated or overflowed
}

// A Node is one step of an expression.
type Node struct {
	Op     Op
	Args   []int        // earlier nodes
	Number Number       // OpConst
	Ref    int          // OpRead and OpTensor: a place in Reads or Tensors
	Form   poly.Form    // OpIndex: an index, as a function of the point
	Func   *Func        // OpCall
	From   trace.Type   // OpCast and OpWhole: the operand's type
	Strict bool         // OpWhole: a uint64 past int64 fails, and does not saturate as a count may
	Table  *Table       // OpTable
	Watch  func(*Batch) // OpWatch
}

// OperandType returns the type of an operand of a node of type t.
func (n *Node) OperandType(operand int, t trace.Type) trace.Type {
	switch {
	case n.Op == OpCast || n.Op == OpWhole:
		return n.From
	case n.Op.Counts(operand):
		return trace.Int64
	}
	return t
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

	OpCast  // converts its operand
	OpWhole // gives its operand as an int64, and fails if it is no whole number
	OpTable // its operands are the subscripts
	OpWatch // is the last node, and gives Args[0]; the others are the point's coordinates

	OpRem
	OpFloorDiv
	OpMod
	OpShiftLeft
	OpShiftRight
	OpBitAnd
	OpBitOr
	OpBitXor
	OpBitNot

	OpRound
	OpRint
	OpCeil
	OpTrunc
	OpFMA
	OpPow
	OpExp2
	OpLog2
	OpTanh
	OpErf
	OpSin
	OpCos
)

// Counts reports whether an operand is a count or a subscript, and so always an int64.
func (op Op) Counts(operand int) bool {
	return op == OpTable || operand > 0 && (op == OpShiftLeft || op == OpShiftRight || op == OpWatch)
}
