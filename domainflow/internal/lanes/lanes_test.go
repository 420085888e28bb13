package lanes

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/internal/number"
	"github.com/systole/systole/trace"
)

var someTypes = []trace.Type{
	trace.Float64, trace.Float32, trace.BFloat16, trace.Float16, trace.Float8E4M3FN, trace.Posit16, trace.Posit32,
	trace.Int8, trace.Int16, trace.Int32, trace.Int64, trace.Uint8, trace.Uint16, trace.Uint32, trace.Uint64,
	trace.IntType(4), trace.UintType(3), trace.IntType(24), trace.IntType(40),
}

func oneOf[T trace.Type | ir.Op | float64 | int64](r *rand.Rand, choices ...T) T {
	return choices[r.IntN(len(choices))]
}

func randomWord(r *rand.Rand, t trace.Type) uint64 {
	f := number.Of(t)
	if f.IsInt() && r.IntN(2) == 0 {
		return f.Wrap(r.Uint64())
	}
	return f.FromFloat(oneOf(r, 0, math.Copysign(0, -1), 1, -1, 127, math.Inf(1), math.NaN(), r.NormFloat64(), 300*r.NormFloat64(), 1e30))
}

// randomExpr favours the types and operators that have passes of their own.
func randomExpr(r *rand.Rand) *ir.Expr {
	e := &ir.Expr{Type: oneOf(r, trace.Int32, trace.Int64, trace.Float32, trace.Float64, oneOf(r, someTypes...))}
	for i := range 3 {
		t := oneOf(r, e.Type, e.Type, trace.Int8, trace.Uint8, oneOf(r, someTypes...))
		if i == 1 && r.IntN(2) == 0 {
			t = e.Reads[0].Rec.Type
		}
		if !number.Of(e.Type).Holds(number.Of(t)) {
			t = e.Type
		}
		e.Reads = append(e.Reads, ir.Read{Rec: &ir.Recurrence{Type: t}})
	}
	var grow func(depth int) int
	grow = func(depth int) int {
		var node ir.Node
		switch leaf := r.IntN(8); {
		case depth > 0:
			node.Op = oneOf(r, ir.OpAdd, ir.OpAdd, ir.OpAdd, ir.OpMul, ir.OpMul, ir.OpMul, ir.OpSub, ir.OpDiv, ir.OpMin, ir.OpMax, ir.OpLess, ir.OpEq, ir.OpNotEq, ir.OpSelect)
			node.Args = []int{grow(r.IntN(depth)), grow(depth - 1)}
			if node.Op == ir.OpSelect {
				node.Args = append(node.Args, r.IntN(len(e.Nodes)))
			}
		case leaf == 0:
			node = ir.Node{Op: ir.OpConst, Number: ir.Number{Float: 3, Int: 3, IsInt: true}}
		case leaf == 1:
			node = ir.Node{Op: ir.OpIndex, Form: poly.Form{Coef: poly.V(100, -3), Const: 7}}
		default:
			node = ir.Node{Op: ir.OpRead, Ref: r.IntN(3)}
		}
		e.Nodes = append(e.Nodes, node)
		return len(e.Nodes) - 1
	}
	grow(r.IntN(4))
	return e
}

// randomOperand returns an operand for a shape in a buffer of random values.
func randomOperand(r *rand.Rand, p *Program, t trace.Type, s Shape) *Operand {
	o := p.Operand(t, KindOf(t), oneOf[int64](r, 1, 1, 1, 1, 1, 2, -1))
	o.Across = 2*s.longest() + 3
	o.Buffer, o.At = NewBuffer(o.Kind, (s.Rows+1)*o.Across), s.longest()
	all := Operand{Buffer: o.Buffer, Step: 1, Kind: o.Kind}
	for i := range o.Len {
		all.SetWord(0, i, randomWord(r, t))
	}
	return o
}

func TestPassesGiveWhatEvalDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for trial := range 3000 {
		s := Shape{Rows: 1 + r.Int64N(4), Len: 4 + r.Int64N(40), Taper: r.Int64N(3) - 1}
		if trial%100 == 0 {
			s.Len = oneOf[int64](r, Width/2, Width-1, Width+5)
		}
		p, e, failed := new(Program), randomExpr(r), false
		var inputs []*Operand
		var before []Operand
		for _, read := range e.Reads {
			inputs = append(inputs, randomOperand(r, p, read.Rec.Type, s))
			before = append(before, *inputs[len(inputs)-1])
		}
		dst := randomOperand(r, p, oneOf(r, e.Type, e.Type, oneOf(r, someTypes...)), s)
		if r.IntN(4) == 0 {
			dst = inputs[2]
		}
		result, all := *dst, Operand{Buffer: dst.Buffer, Step: 1, Kind: dst.Kind}
		want := make([]uint64, dst.Len)
		for i := range want {
			want[i] = all.Word(0, int64(i))
		}
		wantFailure, machine := false, eval.Compile(e, dst.Type, nil).Machine(1)
		for row := range s.Rows {
			for lane := range s.Len + row*s.Taper {
				for i := range before {
					machine.In[i][0] = before[i].Word(row, lane)
				}
				bad := machine.Run(want[result.Index(row, lane):][:1], &poly.Point{row, lane}, new(poly.Point))
				wantFailure = wantFailure || bad >= 0
			}
		}

		p.Assign(dst, Formula{Expr: e, Inputs: inputs, Fail: func(int64, int64, string) { failed = true }, Index: func(f poly.Affine) *Operand {
			ramp := p.Ramp(f.Step(&poly.Point{0, 1}))
			ramp.At, ramp.Across = f.Eval(new(poly.Point)), f.Step(&poly.Point{1})
			return ramp
		}})
		p.Run(s)
		if failed != wantFailure {
			t.Fatalf("trial %d: failed is %v, want %v", trial, failed, wantFailure)
		}
		for i := 0; !failed && i < len(want); i++ { // lanes outside the shape must not change
			got, wanted := dst.Type.Value(all.Word(0, int64(i))), dst.Type.Value(want[i])
			if got != wanted && (!math.IsNaN(got.Float()) || !math.IsNaN(wanted.Float())) {
				t.Fatalf("trial %d: %+v into %v: lane %d is %v, want %v", trial, e, dst.Type, i, got, wanted)
			}
		}
	}
}

func TestWatchFindsTheFirstValueThatIsNotFinite(t *testing.T) {
	s := Shape{Rows: 3, Len: 15, Taper: -1}
	for _, typ := range []trace.Type{trace.Float32, trace.Float64} {
		for at := range int64(3 * 16) {
			p, on, found := new(Program), true, int64(-1)
			o := p.Operand(typ, KindOf(typ), 1)
			o.Buffer, o.Across = NewBuffer(o.Kind, 3*16), 16
			o.SetWord(0, at, math.Float64bits([]float64{math.NaN(), math.Inf(-1)}[at%2]))
			p.Watch(o, &on, false, func(row, lane int64) { found = 16*row + lane })
			p.Run(s)
			want := at
			if at%16 >= s.Len-at/16 {
				want = -1
			}
			if found != want {
				t.Errorf("%v: found lane %d, want %d", typ, found, want)
			}
		}
	}
}

func TestProductsOfEveryCommonTypeAreOnePass(t *testing.T) {
	for _, types := range [][2]trace.Type{
		{trace.Int8, trace.Int32}, {trace.Uint8, trace.Int32}, {trace.IntType(4), trace.Int32},
		{trace.Float16, trace.Float32}, {trace.Float8E4M3FN, trace.Float32}, {trace.Float64, trace.Float64},
	} {
		p := new(Program)
		e := &ir.Expr{Type: types[1], Nodes: []ir.Node{
			{Op: ir.OpRead}, {Op: ir.OpRead, Ref: 1}, {Op: ir.OpRead, Ref: 2}, {Op: ir.OpMul, Args: []int{0, 1}}, {Op: ir.OpAdd, Args: []int{2, 3}},
		}}
		var inputs []*Operand
		for _, typ := range []trace.Type{types[0], types[0], types[1]} {
			e.Reads = append(e.Reads, ir.Read{Rec: &ir.Recurrence{Type: typ}})
			inputs = append(inputs, p.Operand(typ, KindOf(typ), 1))
		}
		p.Assign(inputs[2], Formula{Expr: e, Inputs: inputs})
		want := 1
		if vectorProducts == nil && types[1].IsInt() {
			want = 3 // the factors are widened first
		}
		if len(p.passes) != want {
			t.Errorf("%v products take %d passes, want %d", types[0], len(p.passes), want)
		}
	}
}
