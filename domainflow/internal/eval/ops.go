package eval

import "math"

// An op sets each word of dst from the same word of its operands, which are at
// least as long. An operand may be dst itself. No operand makes it panic.
type op func(dst, a, b, c []uint64)

type integer interface{ int64 | uint64 }

// A scalar is a way to read a word.
type scalar interface{ float64 | integer }

func move(dst, a, _, _ []uint64) { copy(dst, a) }

// wrap keeps the bits of a that the mask b has, and extends the sign bit c, if there is one.
func wrap(dst, a, b, c []uint64) {
	mask, sign := b[0], c[0]
	for i, x := range a[:len(dst)] {
		dst[i] = (x&mask ^ sign) - sign
	}
}

func operands[T scalar](dst, a, b []uint64) (d, x, y []T) {
	return view[T](dst), view[T](a)[:len(dst)], view[T](b)[:len(dst)]
}

func unary[T scalar](f func(T) T) op {
	return func(dst, a, _, _ []uint64) {
		d, x, _ := operands[T](dst, a, a)
		for i := range d {
			d[i] = f(x[i])
		}
	}
}

func binary[T scalar](f func(x, y T) T) op {
	return func(dst, a, b, _ []uint64) {
		d, x, y := operands[T](dst, a, b)
		for i := range d {
			d[i] = f(x[i], y[i])
		}
	}
}

func ternary[T scalar](f func(x, y, z T) T) op {
	return func(dst, a, b, c []uint64) {
		d, x, y := operands[T](dst, a, b)
		for i, z := range view[T](c)[:len(d)] {
			d[i] = f(x[i], y[i], z)
		}
	}
}

func truth[T scalar](b bool) T {
	if b {
		return 1
	}
	return 0
}

// The common operations are written out, since a call for each word would cost
// more than the operation.

func add[T scalar](dst, a, b, _ []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = x[i] + y[i]
	}
}

func sub[T scalar](dst, a, b, _ []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = x[i] - y[i]
	}
}

func mul[T scalar](dst, a, b, _ []uint64) {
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

func mulAdd[T scalar](dst, a, b, c []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i, z := range view[T](c)[:len(d)] {
		d[i] = T(x[i]*y[i]) + z //nolint:unconvert // the conversion forbids a fused multiply-add
	}
}

func lesser[T scalar](dst, a, b, _ []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = min(x[i], y[i])
	}
}

func greater[T scalar](dst, a, b, _ []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = max(x[i], y[i])
	}
}

func less[T scalar](dst, a, b, _ []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = truth[T](x[i] < y[i])
	}
}

func lessEq[T scalar](dst, a, b, _ []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = truth[T](x[i] <= y[i])
	}
}

func equal[T scalar](dst, a, b, _ []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = truth[T](x[i] == y[i])
	}
}

func notEqual[T scalar](dst, a, b, _ []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = truth[T](x[i] != y[i])
	}
}

func choose[T scalar](dst, a, b, c []uint64) {
	b, c = b[:len(dst)], c[:len(dst)]
	for i, condition := range view[T](a)[:len(dst)] {
		yes, word := b[i], c[i] // both are loaded, so that there is no branch
		if condition != 0 {
			word = yes
		}
		dst[i] = word
	}
}

func bitAnd(dst, a, b, _ []uint64) {
	d, x, y := operands[uint64](dst, a, b)
	for i := range d {
		d[i] = x[i] & y[i]
	}
}

func bitOr(dst, a, b, _ []uint64) {
	d, x, y := operands[uint64](dst, a, b)
	for i := range d {
		d[i] = x[i] | y[i]
	}
}

func bitXor(dst, a, b, _ []uint64) {
	d, x, y := operands[uint64](dst, a, b)
	for i := range d {
		d[i] = x[i] ^ y[i]
	}
}

func shiftLeft(dst, a, b, _ []uint64) {
	d, x, y := operands[uint64](dst, a, b)
	for i := range d {
		d[i] = x[i] << y[i]
	}
}

func shiftRight[T integer](dst, a, b, _ []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = x[i] >> uint64(y[i])
	}
}

// scale is a shift of floats that loses no bits: to the left, or with direction -1 to the right.
func scale(direction int64) op {
	return func(dst, a, b, _ []uint64) {
		d, x, _ := operands[float64](dst, a, a)
		for i, count := range Ints(b)[:len(d)] {
			d[i] = math.Ldexp(x[i], int(direction*min(count, 1<<12)))
		}
	}
}

func negate[T scalar](x T) T    { return -x }
func not[T scalar](x T) T       { return truth[T](x == 0) }
func both[T scalar](x, y T) T   { return truth[T](x != 0 && y != 0) }
func either[T scalar](x, y T) T { return truth[T](x != 0 || y != 0) }

// dividing returns the op of f, which gives 0 for a zero divisor.
func dividing[T integer](f func(x, y T) T) op {
	return func(dst, a, b, _ []uint64) {
		d, x, y := operands[T](dst, a, b)
		for i := range d {
			if y[i] == 0 {
				d[i] = 0
			} else {
				d[i] = f(x[i], y[i])
			}
		}
	}
}

func quotient[T integer](dst, a, b, _ []uint64) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = x[i] / (y[i] | truth[T](y[i] == 0))
	}
}

func remainder[T integer](x, y T) T { return x % y }

func floorQuotient(x, y int64) int64 { return x/y - truth[int64](x%y != 0 && x^y < 0) }

func modulo(x, y int64) int64 { return x - y*floorQuotient(x, y) }

// power wraps as repeated multiplication does. A negative exponent gives the truncated reciprocal.
func power[T integer](x, y T) T {
	if y < 0 && x != 1 && x+1 != 0 {
		return 0
	}
	result := T(1)
	for n := uint64(y); n > 0; n >>= 1 {
		if n&1 != 0 {
			result *= x
		}
		x *= x
	}
	return result
}
