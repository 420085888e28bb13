package eval

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/internal/number"
	"github.com/systole/systole/trace"
)

// apply runs one operator on rows of operands.
func apply(t *testing.T, code ir.Op, f *number.Format, rows ...[]uint64) []uint64 {
	t.Helper()
	e, last := &ir.Expr{Type: trace.Type(f.Code)}, ir.Node{Op: code}
	for i := range Operators[code].Arity {
		e.Reads = append(e.Reads, ir.Read{Rec: &ir.Recurrence{Type: last.OperandType(i, e.Type)}})
		e.Nodes = append(e.Nodes, ir.Node{Op: ir.OpRead, Ref: i})
		last.Args = append(last.Args, i)
	}
	e.Nodes = append(e.Nodes, last)
	results := make([]uint64, len(rows[0]))
	m := Compile(e, e.Type, nil).Machine(len(results))
	copy(m.In, rows)
	if lane := m.Run(results, new(poly.Point), new(poly.Point)); lane >= 0 {
		t.Fatalf("%v %s: %s", f, Operators[code].Name, m.Cause())
	}
	return results
}

// operandRows returns every pair of finite values of a format of up to 8 bits,
// or else a sample, with a third operand at random. The second is never 0.
func operandRows(f *number.Format) (a, b, c []uint64) {
	r := rand.New(rand.NewPCG(uint64(f.Code), 1))
	// Few bits set make ties, and near ties, common.
	sample := func() uint64 {
		return []uint64{r.Uint64(), r.Uint64() & r.Uint64() & r.Uint64(), f.Mask()>>2 ^ r.Uint64()&f.Mask()>>r.IntN(f.Bits), -r.Uint64N(3)}[r.IntN(4)]
	}
	count := uint64(300)
	if f.Bits <= 8 {
		count = 1 << (2 * f.Bits)
	} else if !f.IsInt() {
		count = 10000
	}
	for i := range count {
		x, y, z := f.Decode(sample()), f.Decode(sample()), f.Decode(sample())
		if f.Bits <= 8 {
			x, y = f.Decode(i), f.Decode(i>>f.Bits)
		}
		if f.Float(y) != 0 && isFinite(f.Float(x)+f.Float(y)+f.Float(z)) {
			a = append(a, x)
			b = append(b, y)
			c = append(c, z)
		}
	}
	return a, b, c
}

// roundExact rounds x once. Package number's own tests hold its rounding of a float64 to math/big.
func roundExact(f *number.Format, x *big.Float) float64 {
	near, accuracy := x.Float64()
	if f.Bits < 64 && accuracy != big.Exact && math.Float64bits(near)&1 == 0 {
		near = math.Nextafter(near, math.Inf(-int(accuracy))) // off any boundary, and on the side of x
	}
	return f.Round(near)
}

func TestFloatsRoundOnce(t *testing.T) {
	exact := map[ir.Op]func(z, a, b, c *big.Float) *big.Float{
		ir.OpAdd:  func(z, a, b, _ *big.Float) *big.Float { return z.Add(a, b) },
		ir.OpSub:  func(z, a, b, _ *big.Float) *big.Float { return z.Sub(a, b) },
		ir.OpMul:  func(z, a, b, _ *big.Float) *big.Float { return z.Mul(a, b) },
		ir.OpDiv:  func(z, a, b, _ *big.Float) *big.Float { return z.SetPrec(256).Quo(a, b) },
		ir.OpFMA:  func(z, a, b, c *big.Float) *big.Float { return z.Add(z.Mul(a, b), c) },
		ir.OpSqrt: func(z, a, _, _ *big.Float) *big.Float { return z.SetPrec(256).Sqrt(a) },
	}
	for _, f := range number.All() {
		if f.IsInt() {
			continue
		}
		a, b, c := operandRows(f)
		operand := func(word uint64) *big.Float { return big.NewFloat(f.Float(word)) }
		for code, compute := range exact {
			for i, word := range apply(t, code, f, a, b, c) {
				if code == ir.OpSqrt && (f.Float(a[i]) < 0 || i > 2000) {
					continue
				}
				want := roundExact(f, compute(new(big.Float).SetPrec(4400), operand(a[i]), operand(b[i]), operand(c[i])))
				if word != math.Float64bits(want) {
					t.Fatalf("%v: %s of %x, %x and %x is %x, want %x", f, Operators[code].Name, f.Float(a[i]), f.Float(b[i]), f.Float(c[i]), f.Float(word), want)
				}
			}
		}
	}
}

// In each case float64 would round to a tie of the narrower format.
func TestNoDoubleRounding(t *testing.T) {
	row := func(x float64) []uint64 { return []uint64{math.Float64bits(x)} }
	for _, c := range []struct {
		code          ir.Op
		typ           trace.Type
		a, b, c, want float64
	}{
		{ir.OpFMA, trace.Float32, 1 + 0x1p-12, 1 + 0x1p-12, 0x1p-80, 1 + 0x1p-11 + 0x1p-23},
		{ir.OpMul, trace.Posit32, 1.5 + 0x1p-27, 1 + 0x1p-26, 0, 1.5 + 0x1p-25},
		{ir.OpMul, trace.Posit32, 1.5 + 0x1p-27, 1 + 0x1p-27, 0, 1.5 + 0x3p-27},
		{ir.OpExp, trace.Posit16, -1024, 0, 0, 0x1p-56},
		{ir.OpExp, trace.Posit16, 1024, 0, 0, 0x1p56},
	} {
		if got := Floats(apply(t, c.code, number.Of(c.typ), row(c.a), row(c.b), row(c.c)))[0]; got != c.want {
			t.Errorf("%+v: got %x, want %x", c, got, c.want)
		}
	}
}

func TestIntegersMatchExactArithmetic(t *testing.T) {
	floorDiv := func(z, a, b *big.Int) *big.Int {
		quotient := new(big.Rat).SetFrac(a, b)
		return z.Div(quotient.Num(), quotient.Denom())
	}
	exact := map[ir.Op]func(z, a, b *big.Int) *big.Int{
		ir.OpAdd: (*big.Int).Add, ir.OpSub: (*big.Int).Sub, ir.OpMul: (*big.Int).Mul, ir.OpDiv: (*big.Int).Quo, ir.OpRem: (*big.Int).Rem,
		ir.OpBitAnd: (*big.Int).And, ir.OpBitOr: (*big.Int).Or, ir.OpBitXor: (*big.Int).Xor, ir.OpFloorDiv: floorDiv,
		ir.OpMod:        func(z, a, b *big.Int) *big.Int { return z.Sub(a, z.Mul(floorDiv(z, a, b), b)) },
		ir.OpBitNot:     func(z, a, _ *big.Int) *big.Int { return z.Not(a) },
		ir.OpAbs:        func(z, a, _ *big.Int) *big.Int { return z.Abs(a) },
		ir.OpLess:       func(z, a, b *big.Int) *big.Int { return z.SetInt64(truth[int64](a.Cmp(b) < 0)) },
		ir.OpShiftLeft:  func(z, a, b *big.Int) *big.Int { return z.Lsh(a, uint(b.Uint64())) },
		ir.OpShiftRight: func(z, a, b *big.Int) *big.Int { return z.Rsh(a, uint(b.Uint64())) },
		ir.OpPow:        func(z, a, b *big.Int) *big.Int { return z.Exp(a, b, nil) },
	}
	for _, f := range number.All() {
		if !f.IsInt() {
			continue
		}
		operand := func(word uint64) *big.Int {
			if f.Kind == number.Unsigned {
				return new(big.Int).SetUint64(word)
			}
			return big.NewInt(int64(word))
		}
		a, others, _ := operandRows(f)
		small := make([]uint64, len(a))
		for i, word := range others {
			small[i] = word & (f.Mask() >> 1) % 70
		}
		mask, z := new(big.Int).SetUint64(f.Mask()), new(big.Int)
		for code, compute := range exact {
			b := others
			if code.Counts(1) || code == ir.OpPow {
				b = small
			}
			for i, word := range apply(t, code, f, a, b) {
				if want := f.Wrap(z.And(compute(z, operand(a[i]), operand(b[i])), mask).Uint64()); word != want {
					t.Fatalf("%v: %v %s %v is %v, want %v", f, operand(a[i]), Operators[code].Name, operand(b[i]), operand(word), operand(want))
				}
			}
		}
	}
}
