package eval

import (
	"math"
	"slices"
)

// vectorWords is the shortest slice that vector code pays for.
const vectorWords = 4

// FirstNonFinite returns the place of the first NaN or infinity among floats, or -1.
func FirstNonFinite(words []uint64) int {
	if haveVectors && len(words) >= vectorWords && allFiniteVector(words) {
		return -1
	}
	for i, w := range words {
		if w<<1 >= 0x7ff<<53 {
			return i
		}
	}
	return -1
}

// FirstNaN returns the place of the first NaN among floats, or -1.
func FirstNaN(words []uint64) int { return slices.IndexFunc(Floats(words), math.IsNaN) }

// Progression returns how many leading words, of at least two, advance by a constant step.
func Progression(words []uint64) int {
	n := 2
	step := words[1] - words[0]
	if haveVectors && len(words) > vectorWords {
		n = max(n, progressionVector(words, step))
	}
	for n < len(words) && words[n]-words[n-1] == step {
		n++
	}
	return n
}

// Ramp fills dst with first, first+step, and so on.
func Ramp(dst []uint64, first, step int64) {
	for i := range dst {
		dst[i] = uint64(first)
		first += step
	}
}

// AddTerm sets dst to dst&keep + constant + coef·x, for coordinates x of 32 bits.
// It is fastest if their number is a multiple of four.
func AddTerm(dst, x []int64, keep, constant, coef int64) {
	x = x[:len(dst)]
	if haveVectors && len(dst) > 0 && len(dst)%vectorWords == 0 && coef == int64(int32(coef)) {
		addTermVector(dst, x, keep, constant, coef)
		return
	}
	for i := range dst {
		dst[i] = dst[i]&keep + constant + coef*x[i]
	}
}

// Gather returns len(scratch) words of src, from at on, stride apart. It uses
// scratch only if they are not adjacent.
func Gather(scratch, src []uint64, at, stride int64) []uint64 {
	if stride == 1 || len(scratch) == 1 {
		return src[at:][:len(scratch)]
	}
	for i := range scratch {
		scratch[i] = src[at]
		at += stride
	}
	return scratch
}
