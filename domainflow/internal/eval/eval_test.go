package eval

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

var arity = map[ir.Op]int{
	ir.OpNeg: 1, ir.OpNot: 1, ir.OpAbs: 1, ir.OpSelect: 3,
	ir.OpAdd: 2, ir.OpSub: 2, ir.OpMul: 2, ir.OpDiv: 2, ir.OpMin: 2, ir.OpMax: 2,
	ir.OpRem: 2, ir.OpBitAnd: 2, ir.OpBitOr: 2, ir.OpBitXor: 2, ir.OpBitNot: 1,
	ir.OpLess: 2, ir.OpLessEq: 2, ir.OpEq: 2, ir.OpNotEq: 2, ir.OpAnd: 2, ir.OpOr: 2,
}

func randomExpr(r *rand.Rand, t trace.Type) *ir.Expr {
	e := &ir.Expr{Type: t, Nodes: []ir.Node{{Op: ir.OpConst, Number: ir.Number{Float: 3, Int: 3, IsInt: true}}}}
	for i := range 3 {
		e.Reads, e.Nodes = append(e.Reads, ir.Read{Rec: &ir.Recurrence{Type: t}}), append(e.Nodes, ir.Node{Op: ir.OpRead, Ref: i})
	}
	for want := len(e.Nodes) + r.IntN(8); len(e.Nodes) < want; {
		node := ir.Node{Op: []ir.Op{ir.OpAdd, ir.OpMul, ir.Op(r.IntN(40)), ir.Op(r.IntN(40)), ir.Op(r.IntN(40))}[r.IntN(5)]}
		for range arity[node.Op] {
			node.Args = append(node.Args, len(e.Nodes)-1-r.IntN(4))
		}
		if node.Args != nil && (t.IsInt() || !Operators[node.Op].Whole) {
			e.Nodes = append(e.Nodes, node)
		}
	}
	return e
}

type native interface {
	int8 | int16 | int32 | int64 | uint8 | uint32 | uint64 | float32 | float64
}

// lazily evaluates a node in Go's own arithmetic. It panics on an integer zero divisor.
func lazily[T native](e *ir.Expr, at int, reads []T) T {
	node := e.Nodes[at]
	arg := func(i int) T { return lazily(e, node.Args[i], reads) }
	is := func(b bool) T { return map[bool]T{true: 1}[b] }
	return map[ir.Op]func() T{
		ir.OpConst: func() T { return 3 }, ir.OpRead: func() T { return reads[node.Ref] },
		ir.OpNeg: func() T { return -arg(0) }, ir.OpNot: func() T { return is(arg(0) == 0) },
		ir.OpAbs: func() T { return map[bool]T{true: arg(0), false: max(arg(0), -arg(0))}[e.Type.IsUnsigned()] },
		ir.OpRem: func() T { return arg(0) - arg(0)/arg(1)*arg(1) }, ir.OpBitNot: func() T { return T(^uint64(arg(0))) },
		ir.OpBitAnd: func() T { return T(uint64(arg(0)) & uint64(arg(1))) }, ir.OpBitOr: func() T { return T(uint64(arg(0)) | uint64(arg(1))) },
		ir.OpBitXor: func() T { return T(uint64(arg(0)) ^ uint64(arg(1))) },
		ir.OpAdd:    func() T { return arg(0) + arg(1) }, ir.OpSub: func() T { return arg(0) - arg(1) },
		ir.OpMul: func() T { return arg(0) * arg(1) }, ir.OpDiv: func() T { return arg(0) / arg(1) },
		ir.OpMin: func() T { return min(arg(0), arg(1)) }, ir.OpMax: func() T { return max(arg(0), arg(1)) },
		ir.OpLess: func() T { return is(arg(0) < arg(1)) }, ir.OpLessEq: func() T { return is(arg(0) <= arg(1)) },
		ir.OpEq: func() T { return is(arg(0) == arg(1)) }, ir.OpNotEq: func() T { return is(arg(0) != arg(1)) },
		ir.OpAnd: func() T { return is(arg(0) != 0 && arg(1) != 0) }, ir.OpOr: func() T { return is(arg(0) != 0 || arg(1) != 0) },
		ir.OpSelect: func() T { return arg(2 - int(is(arg(0) != 0))) },
	}[node.Op]()
}

func testType[T native](t *testing.T, typ trace.Type) {
	r := rand.New(rand.NewPCG(uint64(typ), 7))
	word := func(x T) uint64 {
		if typ.IsInt() {
			return uint64(int64(x))
		}
		return math.Float64bits(float64(x))
	}
	random := func() T {
		if typ.IsInt() {
			return T([]int64{0, -1, math.MinInt64 >> (64 - typ.Bits()), r.Int64(), r.Int64N(9)}[r.IntN(5)])
		}
		return T([]float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(-1), 1e38, r.NormFloat64(), r.Float64(), 3}[r.IntN(8)])
	}
	for range 1000 {
		e, n := randomExpr(r, typ), 1+r.IntN(11)
		m, rows, want := Compile(e, typ, nil).Machine(16), make([][]uint64, 3), []uint64{}
		wantBad := -1
		for lane := range n {
			reads := []T{random(), random(), random()}
			for i, x := range reads {
				rows[i] = append(rows[i], word(x))
			}
			func() {
				defer func() {
					if recover() != nil && wantBad < 0 {
						wantBad = lane
					}
				}()
				want = append(want, word(lazily(e, len(e.Nodes)-1, reads)))
			}()
		}
		copy(m.In, rows)
		got := rows[r.IntN(3)] // in place
		same := func(a, b uint64) bool {
			return a == b || math.IsNaN(typ.Value(a).Float()) && math.IsNaN(typ.Value(b).Float())
		}
		if bad := m.Run(got, new(poly.Point), new(poly.Point)); bad != wantBad || bad < 0 && !slices.EqualFunc(got, want, same) {
			t.Fatalf("%v %+v:\ngot  %x, zero divisor at %d\nwant %x, at %d", typ, e.Nodes, got, bad, want, wantBad)
		}
	}
}

// Run it with -tags purego too, which leaves the vector code out.
func TestKernelsMatchGo(t *testing.T) {
	testType[float64](t, trace.Float64)
	testType[float32](t, trace.Float32)
	testType[int8](t, trace.Int8)
	testType[int16](t, trace.Int16)
	testType[int32](t, trace.Int32)
	testType[int64](t, trace.Int64)
	testType[uint8](t, trace.Uint8)
	testType[uint32](t, trace.Uint32)
	testType[uint64](t, trace.Uint64)
}

func TestRoundingMatchesBigFloat(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 5000 {
		// Few bits set make ties, and near ties, common.
		n := int64(r.Uint64()&r.Uint64()&r.Uint64()&r.Uint64()) >> r.IntN(60)
		x := math.Ldexp(float64(n), r.IntN(120)-60)
		for typ, precision := range map[trace.Type]uint{trace.BFloat16: 8, trace.Float32: 24} {
			fromInt, _ := new(big.Float).SetPrec(precision).SetInt64(n).Float64()
			fromFloat, _ := new(big.Float).SetPrec(precision).SetFloat64(x).Float64()
			if Convert(uint64(n), trace.Int64, typ) != math.Float64bits(fromInt) || Convert(math.Float64bits(x), trace.Float64, typ) != math.Float64bits(fromFloat) {
				t.Fatalf("%d or %x is rounded wrongly to %v", n, x, typ)
			}
		}
	}
	for _, c := range []struct {
		x    float64
		to   trace.Type
		want float64
	}{
		{0x1.ffp127, trace.BFloat16, math.Inf(1)}, {0x1.fefp127, trace.BFloat16, 0x1.fep127}, {0x3p-134, trace.BFloat16, 0x1p-132},
		{300, trace.Int8, 127}, {-1.9, trace.Int8, -1}, {math.Inf(-1), trace.Int16, -32768}, {math.NaN(), trace.Int64, 0},
	} {
		if got := c.to.Value(Convert(math.Float64bits(c.x), trace.Float64, c.to)).Float(); got != c.want {
			t.Errorf("%v as %v is %v, want %v", c.x, c.to, got, c.want)
		}
	}
}

func TestAddTerm(t *testing.T) {
	for _, coef := range []int64{0, -3, math.MinInt32, 1 << 31} {
		for n := range 10 {
			x, got := slices.Repeat([]int64{-7}, n), slices.Repeat([]int64{99}, n)
			AddTerm(got, x, 0, 1<<40, coef)
			AddTerm(got, x, -1, 0, 2)
			if !slices.Equal(got, slices.Repeat([]int64{1<<40 - 7*coef - 14}, n)) {
				t.Errorf("with the coefficient %d: %v", coef, got)
			}
		}
	}
}

func TestScansFindEveryPlace(t *testing.T) {
	for n := 2; n < 20; n++ {
		for at := 2; at <= n; at++ {
			words := make([]uint64, n+1)
			Ramp(words, 1000, -7)
			words[at] = math.Float64bits(math.Inf(-1))
			want := at
			if at == n {
				want = -1
			}
			if got, bad := Progression(words[:n]), FirstNonFinite(words[:n]); got != at || bad != want {
				t.Errorf("with word %d of %d changed: progression %d, first non-finite %d", at, n, got, bad)
			}
		}
	}
}
