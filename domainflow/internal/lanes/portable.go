package lanes

import (
	"math"

	"github.com/systole/systole/domainflow/internal/ir"
)

// An opSet is the operators that have passes of their own, on one kind of lane.
// Their operands have adjacent lanes.
type opSet struct {
	ops    map[ir.Op]kernel
	mulAdd kernel // a·b + c, rounded twice
	// checksFinite says that the passes for arithmetic do.
	checksFinite bool
}

var opSets = vectorized(map[Kind]*opSet{
	Int32: portable[int32](nil), Int64: portable[int64](nil),
	Float32: portable[float32](div[float32]), Float64: portable[float64](div[float64]),
})

func portable[T Lane](divide kernel) *opSet {
	return &opSet{mulAdd: mulAdd[T], ops: map[ir.Op]kernel{
		ir.OpAdd: add[T], ir.OpSub: sub[T], ir.OpMul: mul[T], ir.OpDiv: divide,
		ir.OpMin: lesser[T], ir.OpMax: greater[T], ir.OpSelect: choose[T],
		ir.OpLess: less[T], ir.OpEq: equal[T], ir.OpNotEq: notEqual[T],
	}}
}

// rows calls f for each row of a pass.
func rows[T Lane](s *pass, f func(dst, a, b, c []T)) {
	for row := range s.shape.Rows {
		n := s.shape.Len + row*s.shape.Taper
		f(Row[T](s.dst, row, n), Row[T](s.a, row, n), Row[T](s.b, row, n), Row[T](s.c, row, n))
	}
}

// each sets each lane of a pass to f of its operands. It is inlined, and f with it.
func each[T Lane](s *pass, f func(a, b, c T) T) {
	rows(s, func(dst, a, b, c []T) {
		for i := range dst {
			dst[i] = f(a[i], b[i], c[i])
		}
	})
}

func pick[T Lane](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func add[T Lane](s *pass)      { each(s, func(a, b, _ T) T { return a + b }) }
func sub[T Lane](s *pass)      { each(s, func(a, b, _ T) T { return a - b }) }
func mul[T Lane](s *pass)      { each(s, func(a, b, _ T) T { return a * b }) }
func div[T float](s *pass)     { each(s, func(a, b, _ T) T { return a / b }) }
func lesser[T Lane](s *pass)   { each(s, func(a, b, _ T) T { return min(a, b) }) }
func greater[T Lane](s *pass)  { each(s, func(a, b, _ T) T { return max(a, b) }) }
func less[T Lane](s *pass)     { each(s, func(a, b, _ T) T { return pick[T](a < b, 1, 0) }) }
func equal[T Lane](s *pass)    { each(s, func(a, b, _ T) T { return pick[T](a == b, 1, 0) }) }
func notEqual[T Lane](s *pass) { each(s, func(a, b, _ T) T { return pick[T](a != b, 1, 0) }) }
func choose[T Lane](s *pass)   { each(s, func(a, b, c T) T { return pick(a != 0, b, c) }) }

func mulAdd[T Lane](s *pass) {
	each(s, func(a, b, c T) T { return T(a*b) + c }) //nolint:unconvert // the conversion forbids a fused multiply-add
}

// finiteScan returns a pass that sets found if a float of o is not finite.
func finiteScan(o *Operand) kernel {
	if scan := vectorScans[o.Kind]; scan != nil && o.Step == 1 {
		return scan
	}
	return func(s *pass) { _, _, s.found = firstNonFiniteOf(s.a, s.shape, false) }
}

// firstNonFiniteOf finds the first NaN among floats, or the first infinity unless those are allowed.
func firstNonFiniteOf(o *Operand, s *Shape, allowInfinite bool) (row, lane int64, found bool) {
	if o.Kind == Float32 {
		return firstNonFinite[float32](o, s, allowInfinite)
	}
	return firstNonFinite[float64](o, s, allowInfinite)
}

func firstNonFinite[T float](o *Operand, s *Shape, allowInfinite bool) (row, lane int64, found bool) {
	for row := range s.Rows {
		for lane := range s.Len + row*s.Taper {
			if x := *laneAt[T](o, o.Index(row, lane)); x*0 != 0 && (!allowInfinite || math.IsNaN(float64(x))) {
				return row, lane, true
			}
		}
	}
	return 0, 0, false
}
