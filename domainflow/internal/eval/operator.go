package eval

import (
	"math"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/internal/number"
)

// An Operator is an operator or a built-in function: all that the checker,
// constant folding and the engines know of it.
type Operator struct {
	Name  string // its symbol, or the function's name
	Arity int
	// Whole says that it works on integers, so where floats are computed in it takes whole values.
	Whole bool
	// Exact says that on integers it gives what it gives on real numbers, short of wrapping.
	Exact bool

	// floats computes in float64. Rounding that to a format of up to 25 bits of
	// precision is, for + - * / and sqrt, the same as rounding once.
	floats op
	// odd is floats rounded to odd, for the formats in which rounding twice would show.
	odd op
	// ints is nil if integers go through floats, and then truncate and saturate.
	ints op
	// uints is for uint64, if ints will not do. Narrower unsigned words are also int64s.
	uints op
	// needs is what the second operand must be, on integers.
	needs *requirement

	closed  bool // its result needs no rounding or wrapping
	modular bool // the low bits of its result depend only on those of its operands
	nonzero bool // its true result is finite and not 0 unless the first operand is 0
}

// Steps that the compiler makes, and no node has.
const (
	opMulAdd ir.Op = 254 // a*b + c, rounded twice
	opWrap   ir.Op = 255
)

// Operators holds every operator. It must not be changed.
var Operators = map[ir.Op]*Operator{
	ir.OpNeg: {Name: "-", Arity: 1, Exact: true, floats: unary(negate[float64]), ints: unary(negate[int64]), modular: true},
	ir.OpAdd: {Name: "+", Arity: 2, Exact: true, floats: add[float64], odd: binary(oddSum), ints: add[int64], modular: true},
	ir.OpSub: {Name: "-", Arity: 2, Exact: true, floats: sub[float64], odd: binary(oddDifference), ints: sub[int64], modular: true},
	ir.OpMul: {Name: "*", Arity: 2, Exact: true, floats: mul[float64], odd: binary(oddProduct), ints: mul[int64], modular: true},
	ir.OpDiv: {Name: "/", Arity: 2, floats: divide, odd: binary(oddQuotient), ints: quotient[int64], uints: quotient[uint64], needs: divisor},
	ir.OpFMA: {Name: "fma", Arity: 3, Exact: true, floats: ternary(math.FMA), odd: ternary(oddFMA), ints: mulAdd[int64], modular: true},
	opMulAdd: {floats: mulAdd[float64], ints: mulAdd[int64], modular: true},
	opWrap:   {ints: wrap},

	ir.OpLess:   {Name: "<", Arity: 2, Exact: true, floats: less[float64], ints: less[int64], uints: less[uint64], closed: true},
	ir.OpLessEq: {Name: "<=", Arity: 2, Exact: true, floats: lessEq[float64], ints: lessEq[int64], uints: lessEq[uint64], closed: true},
	ir.OpEq:     {Name: "==", Arity: 2, Exact: true, floats: equal[float64], ints: equal[int64], closed: true},
	ir.OpNotEq:  {Name: "!=", Arity: 2, Exact: true, floats: notEqual[float64], ints: notEqual[int64], closed: true},
	ir.OpNot:    {Name: "!", Arity: 1, floats: unary(not[float64]), ints: unary(not[int64]), closed: true},
	ir.OpAnd:    {Name: "&&", Arity: 2, floats: binary(both[float64]), ints: binary(both[int64]), closed: true},
	ir.OpOr:     {Name: "||", Arity: 2, floats: binary(either[float64]), ints: binary(either[int64]), closed: true},
	ir.OpSelect: {Name: "select", Arity: 3, floats: choose[float64], ints: choose[int64], closed: true},
	ir.OpMin:    {Name: "min", Arity: 2, Exact: true, floats: lesser[float64], ints: lesser[int64], uints: lesser[uint64], closed: true},
	ir.OpMax:    {Name: "max", Arity: 2, Exact: true, floats: greater[float64], ints: greater[int64], uints: greater[uint64], closed: true},
	ir.OpAbs:    {Name: "abs", Arity: 1, Exact: true, floats: unary(math.Abs), ints: unary(func(x int64) int64 { return max(x, -x) }), uints: move},

	// No program runs the floats of these. They give the real numbers that integers stand in for.
	ir.OpRem: {
		Name: "%", Arity: 2, Whole: true, needs: divisor, closed: true,
		floats: binary(math.Mod), ints: dividing(remainder[int64]), uints: dividing(remainder[uint64]),
	},
	ir.OpFloorDiv: {
		Name: "floordiv", Arity: 2, Whole: true, needs: divisor,
		floats: binary(func(x, y float64) float64 { return math.Floor(x / y) }), ints: dividing(floorQuotient), uints: quotient[uint64],
	},
	ir.OpMod: {
		Name: "mod", Arity: 2, Whole: true, needs: divisor, closed: true,
		floats: binary(func(x, y float64) float64 { return math.FMA(-y, math.Floor(x/y), x) }), ints: dividing(modulo), uints: dividing(remainder[uint64]),
	},
	ir.OpShiftLeft:  {Name: "<<", Arity: 2, Whole: true, floats: scale(1), ints: shiftLeft, needs: shiftCount},
	ir.OpShiftRight: {Name: ">>", Arity: 2, Whole: true, floats: scale(-1), ints: shiftRight[int64], uints: shiftRight[uint64], needs: shiftCount, closed: true},

	ir.OpBitAnd: {Name: "&", Arity: 2, Whole: true, ints: bitAnd, closed: true},
	ir.OpBitOr:  {Name: "|", Arity: 2, Whole: true, ints: bitOr, closed: true},
	ir.OpBitXor: {Name: "^", Arity: 2, Whole: true, ints: bitXor, closed: true},
	ir.OpBitNot: {Name: "~", Arity: 1, Whole: true, ints: unary(func(x int64) int64 { return ^x }), modular: true},

	ir.OpFloor: {Name: "floor", Arity: 1, Exact: true, floats: unary(math.Floor), ints: move},
	ir.OpCeil:  {Name: "ceil", Arity: 1, Exact: true, floats: unary(math.Ceil), ints: move},
	ir.OpTrunc: {Name: "trunc", Arity: 1, Exact: true, floats: unary(math.Trunc), ints: move},
	ir.OpRound: {Name: "round", Arity: 1, Exact: true, floats: unary(math.Round), ints: move},
	ir.OpRint:  {Name: "rint", Arity: 1, Exact: true, floats: unary(math.RoundToEven), ints: move},

	ir.OpSqrt: {Name: "sqrt", Arity: 1, floats: unary(math.Sqrt), odd: unary(oddRoot)},
	ir.OpPow:  {Name: "pow", Arity: 2, floats: binary(Pow), ints: binary(power[int64]), uints: binary(power[uint64]), nonzero: true},
	ir.OpExp:  {Name: "exp", Arity: 1, floats: unary(Exp), nonzero: true},
	ir.OpExp2: {Name: "exp2", Arity: 1, floats: unary(Exp2), nonzero: true},
	ir.OpLog:  {Name: "log", Arity: 1, floats: unary(Log)},
	ir.OpLog2: {Name: "log2", Arity: 1, floats: unary(Log2)},
	ir.OpTanh: {Name: "tanh", Arity: 1, floats: unary(Tanh)},
	ir.OpErf:  {Name: "erf", Arity: 1, floats: unary(Erf)},
	ir.OpSin:  {Name: "sin", Arity: 1, floats: unary(Sin)},
	ir.OpCos:  {Name: "cos", Arity: 1, floats: unary(Cos)},
}

// HasRealForm reports whether the operator means something on real numbers, as & does not.
func (o *Operator) HasRealForm() bool { return o.floats != nil }

func isUint64(f *number.Format) bool { return f.Kind == number.Unsigned && f.Bits == 64 }

// rowOp returns an operator on words of format f, short of the last rounding or
// wrapping. It is nil if integers must go through floats.
func rowOp(code ir.Op, f *number.Format) op {
	o := Operators[code]
	// A fused result is not made of two operands alone, so even float32 would round it twice.
	roundsTwice := f.Code == number.Posit32 || code == ir.OpFMA && f.Code != number.Float64
	switch vector := vectorOp(code, f); {
	case !f.IsInt() && roundsTwice && o.odd != nil:
		return o.odd
	case vector != nil:
		return vector
	case f.Kind == number.Posit && o.nonzero:
		return withinRange(o.floats)
	case !f.IsInt():
		return o.floats
	case isUint64(f) && o.uints != nil:
		return o.uints
	}
	return o.ints
}

// withinRange keeps an op from overflowing or underflowing float64, as a posit never does.
func withinRange(o op) op {
	return func(dst, a, b, c []uint64) {
		for i, x := range Floats(a)[:len(dst)] {
			o(dst[i:i+1], a[i:], b[i:], c[i:])
			if x != 0 {
				y := math.Float64frombits(dst[i])
				dst[i] = math.Float64bits(math.Copysign(min(max(math.Abs(y), 0x1p-1000), 0x1p1000), y))
			}
		}
	}
}
