package eval

import (
	"fmt"
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/internal/number"
	"github.com/systole/systole/trace"
)

// A requirement is what a step needs of its second operand. A value that depends
// on an operand which breaks it ends the run.
type requirement struct {
	broken func(words []uint64) bool
	cause  func(word uint64) string
}

var divisor = &requirement{
	broken: func(words []uint64) bool { return slices.Contains(words, 0) },
	cause:  func(uint64) string { return "integer division by zero" },
}

var shiftCount = &requirement{
	broken: func(words []uint64) bool { return slices.Min(Ints(words)) < 0 },
	cause:  func(word uint64) string { return fmt.Sprintf("a shift by the negative count %d", int64(word)) },
}

var wholeNumber = &requirement{
	broken: func(words []uint64) bool {
		return slices.ContainsFunc(Floats(words), func(x float64) bool { return x != math.Trunc(x) || x < -1<<63 || x >= 1<<63 })
	},
	cause: func(word uint64) string {
		return fmt.Sprintf("%v where a whole number of 64 bits is needed", trace.Float64.Value(word))
	},
}

var withinInt64 = &requirement{
	broken: func(words []uint64) bool { return slices.Max(words) > math.MaxInt64 },
	cause:  func(word uint64) string { return fmt.Sprintf("%d where an int64 is needed", word) },
}

func subscript(t *ir.Table, axis int) *requirement {
	extent := uint64(t.Shape[axis])
	return &requirement{
		broken: func(words []uint64) bool { return slices.Max(words) >= extent },
		cause: func(word uint64) string {
			return fmt.Sprintf("subscript %d of table %s is out of range (0 to %d)", int64(word), t.Name, extent-1)
		},
	}
}

// An overflowTest reports whether a step would wrap, saturate or overflow on any of its operands.
type overflowTest func(a, b, c []uint64) bool

// outside reports whether the whole part of x is past the range of an integer format.
func outside(f *number.Format, x float64) bool {
	least, greatest := f.Range()
	return x <= f.Float(least)-1 || x >= f.Float(greatest)+1
}

// conversionOverflows tests a conversion, or the rounding of a result.
func conversionOverflows(from, to *number.Format) overflowTest {
	overflows := func(word uint64) bool {
		x := from.Float(word)
		switch {
		case to.IsInt() && from.IsInt():
			kept := to.Wrap(word)
			return kept != word || (to.Float(kept) < 0) != (x < 0)
		case to.IsInt():
			return outside(to, x) && to.Float(to.FromFloat(x)) != x
		case !(math.Abs(x) > to.Largest):
			return false
		}
		saturates := to.Kind == number.Posit || to.Overflow == number.ToLargest
		rounded := to.Round(x)
		return rounded != x && (saturates || !isFinite(rounded))
	}
	return func(a, _, _ []uint64) bool { return slices.ContainsFunc(a, overflows) }
}

// wraps tests an operator on integers, by also working it out in float64.
func wraps(code ir.Op, f *number.Format) overflowTest {
	o := Operators[code]
	exact := rowOp(code, f)
	if o.closed || o.floats == nil {
		return nil
	}
	// Watched kernels are not shared, so a test may keep its own room.
	var rows [4][]uint64
	toFloats := converter(f, float64Format)
	return func(a, b, c []uint64) bool {
		for j := range rows {
			rows[j] = slices.Grow(rows[j][:0], len(a))[:len(a)]
		}
		for j, operand := range [][]uint64{a, b, c}[:o.Arity] {
			if code.Counts(j) {
				copy(rows[j], operand)
			} else {
				toFloats(rows[j], operand, operand, operand)
			}
		}
		estimates := rows[3]
		result := rows[0][:1]
		o.floats(estimates, rows[0], rows[1], rows[2])
		for i, x := range Floats(estimates) {
			if !outside(f, x) {
				continue
			}
			// At the edge of a wide type the estimate is too coarse, but a wrapped result is far from it.
			exact(result, a[i:], b[i:], c[i:])
			if math.Abs(f.Float(f.Wrap(result[0]))-x) > float64(f.Mask()>>1) {
				return true
			}
		}
		return false
	}
}
