package eval

import (
	"math"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/trace"
)

// An op sets each word of dst from the same word of its operands, which are at
// least as long. An operand may be dst itself.
type op func(dst, a, b, c []uint64)

type number interface{ float64 | int64 }

// An opSet is the operations on one kind of word. Narrow floats are computed as
// float64 and then rounded, which for + - * / and sqrt is the same as rounding once.
type opSet struct {
	ops    map[ir.Op]op
	mulAdd op // a*b + c, rounded twice
}

func common[T number]() opSet {
	return opSet{mulAdd: mulAdd[T], ops: map[ir.Op]op{
		ir.OpAdd: add[T], ir.OpSub: sub[T], ir.OpMul: mul[T],
		ir.OpMin: lesser[T], ir.OpMax: greater[T], ir.OpSelect: choose[T],
		ir.OpLess: less[T], ir.OpLessEq: lessEq[T], ir.OpEq: equal[T], ir.OpNotEq: notEqual[T],
		ir.OpNeg: unary(func(x T) T { return -x }),
		ir.OpNot: unary(func(x T) T { return truth[T](x == 0) }),
		ir.OpAnd: binary(func(x, y T) T { return truth[T](x != 0 && y != 0) }),
		ir.OpOr:  binary(func(x, y T) T { return truth[T](x != 0 || y != 0) }),
	}}
}

// portable returns the operations of type t in plain Go, but for integer division.
func portable(t trace.Type) opSet {
	functions := map[ir.Op]func(float64) float64{ir.OpSqrt: math.Sqrt, ir.OpExp: Exp, ir.OpLog: Log}
	if t.IsInt() {
		set := common[int64]()
		set.ops[ir.OpAbs] = unary(func(x int64) int64 { return max(x, -x) })
		set.ops[ir.OpFloor] = move
		for code, f := range functions {
			set.ops[code] = unary(func(x int64) int64 {
				return int64(Convert(math.Float64bits(f(float64(x))), trace.Float64, t))
			})
		}
		return set
	}
	set := common[float64]()
	set.ops[ir.OpDiv], set.ops[ir.OpAbs], set.ops[ir.OpFloor] = divide, unary(math.Abs), unary(math.Floor)
	for code, f := range functions {
		set.ops[code] = unary(f)
	}
	return set
}

func move(dst, a, _, _ []uint64) { copy(dst, a) }

func converter(from, to trace.Type) op {
	if to == trace.Float32 && !from.IsInt() {
		return func(dst, a, _, _ []uint64) {
			for i, x := range Floats(a)[:len(dst)] {
				dst[i] = math.Float64bits(float64(float32(x)))
			}
		}
	}
	return func(dst, a, _, _ []uint64) {
		for i, x := range a[:len(dst)] {
			dst[i] = Convert(x, from, to)
		}
	}
}

// wrap keeps the bits of a that the mask b has, and extends the sign bit c.
func wrap(dst, a, b, c []uint64) {
	mask, sign := b[0], c[0]
	for i, x := range a[:len(dst)] {
		dst[i] = (x&mask ^ sign) - sign
	}
}

func operands[T number](dst, a, b []uint64) (d, x, y []T) {
	return view[T](dst), view[T](a)[:len(dst)], view[T](b)[:len(dst)]
}

func unary[T number](f func(T) T) op {
	return func(dst, a, _, _ []uint64) {
		d, x, _ := operands[T](dst, a, a)
		for i := range d {
			d[i] = f(x[i])
		}
	}
}

func binary[T number](f func(x, y T) T) op {
	return func(dst, a, b, _ []uint64) {
		d, x, y := operands[T](dst, a, b)
		for i := range d {
			d[i] = f(x[i], y[i])
		}
	}
}

func truth[T number](b bool) T {
	if b {
		return 1
	}
	return 0
}

// The common operations are written out, since a call for each word would cost
// more than the operation.

func add[T number](dst, a, b, _ []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = x[i] + y[i]
	}
}

func sub[T number](dst, a, b, _ []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = x[i] - y[i]
	}
}

func mul[T number](dst, a, b, _ []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = x[i] * y[i]
	}
}

func divide(dst, a, b, _ []uint64) {
	d, x, y := operands[float64](dst, a, b)
	for i := range d {
		d[i] = x[i] / y[i]
	}
}

func mulAdd[T number](dst, a, b, c []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i, z := range view[T](c)[:len(d)] {
		d[i] = T(x[i]*y[i]) + z //nolint:unconvert // the conversion forbids a fused multiply-add
	}
}

func lesser[T number](dst, a, b, _ []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = min(x[i], y[i])
	}
}

func greater[T number](dst, a, b, _ []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = max(x[i], y[i])
	}
}

func less[T number](dst, a, b, _ []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = truth[T](x[i] < y[i])
	}
}

func lessEq[T number](dst, a, b, _ []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = truth[T](x[i] <= y[i])
	}
}

func equal[T number](dst, a, b, _ []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = truth[T](x[i] == y[i])
	}
}

func notEqual[T number](dst, a, b, _ []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = truth[T](x[i] != y[i])
	}
}

func choose[T number](dst, a, b, c []uint64) {
	b, c = b[:len(dst)], c[:len(dst)]
	for i, condition := range view[T](a)[:len(dst)] {
		word := c[i]
		if yes := b[i]; condition != 0 {
			word = yes
		}
		dst[i] = word
	}
}
