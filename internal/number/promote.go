package number

import (
	"math"
	"slices"
)

// Holds reports whether f holds all values of g, any float or posit counting as
// holding any integer. The sign of zero does not count; infinity and NaN do.
func (f *Format) Holds(g *Format) bool {
	switch {
	case f == g:
		return true
	case !f.IsInt():
		return g.IsInt() || g.holders()>>f.Code&1 != 0
	case f.Kind == g.Kind:
		return f.Bits >= g.Bits
	}
	return f.Kind == Signed && g.Kind == Unsigned && f.Bits > g.Bits
}

// Keeps reports whether converting from g to f changes no word.
func (f *Format) Keeps(g *Format) bool {
	losesNegativeZero := f.Kind == Posit && g.Kind == Float
	return f.IsInt() == g.IsInt() && f.Holds(g) && !losesNegativeZero
}

// Common returns the one of some formats that holds all the others, if there is one.
func Common[T ~uint8](codes ...T) (T, bool) {
	var widest T
	for i, code := range codes {
		if i == 0 || Of(code).Holds(Of(widest)) {
			widest = code
		}
	}
	return widest, !slices.ContainsFunc(codes, func(code T) bool { return !Of(widest).Holds(Of(code)) })
}

func (f *Format) findHolders() uint64 {
	holders := uint64(1) << Float64
	if f.Bits > maxTabled {
		return holders
	}
	for _, g := range All() {
		changes := func(word uint64) bool {
			x := math.Float64frombits(word)
			y := g.Round(x)
			return x != y && !(math.IsNaN(x) && math.IsNaN(y))
		}
		if !g.IsInt() && !slices.ContainsFunc(f.Table(), changes) {
			holders |= 1 << g.Code
		}
	}
	return holders
}
