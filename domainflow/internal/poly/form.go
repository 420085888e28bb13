// Package poly does exact geometry on the integer points of convex polyhedra:
// emptiness with a witness, difference, extremes, counting, and cutting into slabs.
//
// No operation overflows or searches without end. One that would do so panics
// with [ErrTooLarge], which the entry points of the callers turn into an error
// with [Recover].
package poly

import (
	"errors"
	"math/bits"
)

const (
	// MaxRank is the most dimensions a lattice may have.
	MaxRank = 8
	// MaxDim leaves room for questions about two points, or a point and its fold.
	MaxDim = 2 * MaxRank

	maxMagnitude = 1 << 60
)

// ErrTooLarge reports geometry past the limits of exact 64-bit arithmetic.
var ErrTooLarge = errors.New("index expressions are too large or too intricate to analyse")

// Recover turns a panic with [ErrTooLarge] into *err. It must be deferred.
func Recover(err *error) {
	r := recover()
	if r == nil {
		return
	}
	if e, ok := r.(error); ok && errors.Is(e, ErrTooLarge) {
		*err = e
		return
	}
	panic(r)
}

// Mul returns a*b, or panics with [ErrTooLarge].
func Mul(a, b int64) int64 {
	hi, lo := bits.Mul64(uint64(Abs(a)), uint64(Abs(b)))
	if hi != 0 || lo > maxMagnitude {
		panic(ErrTooLarge)
	}
	return a * b
}

// Add returns a+b, or panics with [ErrTooLarge].
func Add(a, b int64) int64 {
	if uint64(Abs(a)) > maxMagnitude || uint64(Abs(b)) > maxMagnitude || Abs(a+b) > maxMagnitude {
		panic(ErrTooLarge)
	}
	return a + b
}

// Abs returns the magnitude of a.
func Abs(a int64) int64 { return max(a, -a) }

// GCD returns the greatest common divisor, which is never negative.
func GCD(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return Abs(a)
}

// FloorDiv returns a/b rounded down, for b > 0.
func FloorDiv(a, b int64) int64 {
	q := a / b
	if a%b < 0 {
		q--
	}
	return q
}

// CeilDiv returns a/b rounded up, for b > 0.
func CeilDiv(a, b int64) int64 { return -FloorDiv(-a, b) }

// A Vec is a point or a direction. Unused dimensions are zero.
type Vec [MaxDim]int64

// V returns the vector with the given leading components.
func V(components ...int64) Vec {
	var v Vec
	copy(v[:], components)
	return v
}

// Unit returns the unit vector along an axis.
func Unit(axis int) Vec {
	var v Vec
	v[axis] = 1
	return v
}

// AddScaled returns v + k*w.
func (v Vec) AddScaled(k int64, w Vec) Vec {
	for i, c := range &w {
		if c != 0 {
			v[i] = Add(v[i], Mul(k, c))
		}
	}
	return v
}

// Add returns v + w.
func (v Vec) Add(w Vec) Vec { return v.AddScaled(1, w) }

// Sub returns v - w.
func (v Vec) Sub(w Vec) Vec { return v.AddScaled(-1, w) }

// Neg returns -v.
func (v Vec) Neg() Vec {
	for i := range v {
		v[i] = -v[i]
	}
	return v
}

// Dot returns the inner product.
func (v Vec) Dot(w Vec) int64 {
	var sum int64
	for i, c := range &v {
		if c != 0 && w[i] != 0 {
			sum = Add(sum, Mul(c, w[i]))
		}
	}
	return sum
}

// IsZero reports whether every component is zero.
func (v Vec) IsZero() bool { return v == Vec{} }

// GCD returns the greatest common divisor of the components, 0 for the zero vector.
func (v Vec) GCD() int64 {
	var g int64
	for _, c := range &v {
		if c != 0 {
			g = GCD(g, c)
			if g == 1 {
				break
			}
		}
	}
	return g
}

// Size returns the sum of the components' magnitudes.
func (v Vec) Size() (sum int64) {
	for _, c := range &v {
		sum += Abs(c)
	}
	return sum
}

// Primitive returns the shortest integer vector in the direction of v.
func (v Vec) Primitive() Vec {
	if g := v.GCD(); g > 1 {
		for i := range v {
			v[i] /= g
		}
	}
	return v
}

// Compare orders vectors lexicographically.
func (v Vec) Compare(w Vec) int {
	for i, c := range &v {
		if c != w[i] {
			if c < w[i] {
				return -1
			}
			return 1
		}
	}
	return 0
}

// A Form is the affine function Coef·p + Const.
type Form struct {
	Coef  Vec
	Const int64
}

// Axis returns the form that reads one coordinate.
func Axis(axis int) Form { return Form{Coef: Unit(axis)} }

// Eval returns the form's value at p.
func (f Form) Eval(p Vec) int64 { return Add(f.Coef.Dot(p), f.Const) }

// AddScaled returns f + k*g.
func (f Form) AddScaled(k int64, g Form) Form {
	return Form{f.Coef.AddScaled(k, g.Coef), Add(f.Const, Mul(k, g.Const))}
}

// Add returns f + g.
func (f Form) Add(g Form) Form { return f.AddScaled(1, g) }

// Sub returns f - g.
func (f Form) Sub(g Form) Form { return f.AddScaled(-1, g) }

// Scale returns k*f.
func (f Form) Scale(k int64) Form { return Form{}.AddScaled(k, f) }

// Neg returns -f.
func (f Form) Neg() Form { return Form{f.Coef.Neg(), -f.Const} }

// Plus returns f + c.
func (f Form) Plus(c int64) Form { return Form{f.Coef, Add(f.Const, c)} }

// Not returns the form that is at least 0 exactly where f is negative.
func (f Form) Not() Form { return f.Neg().Plus(-1) }

// IsConst reports whether f ignores its argument.
func (f Form) IsConst() bool { return f.Coef.IsZero() }

// RangeIn returns the least and the greatest value in the box from lo through hi.
func (f Form) RangeIn(lo, hi Vec) (least, greatest int64) {
	least, greatest = f.Const, f.Const
	for axis, c := range &f.Coef {
		least = Add(least, min(Mul(c, lo[axis]), Mul(c, hi[axis])))
		greatest = Add(greatest, max(Mul(c, lo[axis]), Mul(c, hi[axis])))
	}
	return least, greatest
}

// Compose returns the form p ↦ f(m(p)).
func (f Form) Compose(m Map) Form {
	out := Form{Const: f.Const}
	for i, g := range m {
		if f.Coef[i] != 0 {
			out = out.AddScaled(f.Coef[i], g)
		}
	}
	return out
}

// A Map is an affine function with one form for each coordinate of its result.
type Map []Form

// Identity returns the identity on dim dimensions.
func Identity(dim int) Map {
	m := make(Map, dim)
	for i := range m {
		m[i] = Axis(i)
	}
	return m
}

// Apply returns m(p).
func (m Map) Apply(p Vec) Vec {
	var q Vec
	for i, f := range m {
		q[i] = f.Eval(p)
	}
	return q
}

// Step returns how far m's result moves when its argument moves by d.
func (m Map) Step(d Vec) Vec {
	var q Vec
	for i, f := range m {
		q[i] = f.Coef.Dot(d)
	}
	return q
}

// Compose returns the map p ↦ m(inner(p)).
func (m Map) Compose(inner Map) Map {
	out := make(Map, len(m))
	for i, f := range m {
		out[i] = f.Compose(inner)
	}
	return out
}

// Offset reports whether m is the translation p ↦ p + offset.
func (m Map) Offset() (offset Vec, ok bool) {
	for i, f := range m {
		if f.Coef != Unit(i) {
			return Vec{}, false
		}
		offset[i] = f.Const
	}
	return offset, true
}

// Normals returns the linear parts of m's forms.
func (m Map) Normals() []Vec {
	normals := make([]Vec, len(m))
	for i, f := range m {
		normals[i] = f.Coef
	}
	return normals
}
