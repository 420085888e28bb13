//go:build !purego

package eval

import (
	"golang.org/x/sys/cpu"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/trace"
)

var haveVectors = cpu.X86.HasAVX2

// vectorize replaces operations of type t with AVX2 ones that give the same bits.
func vectorize(set *opSet, t trace.Type) (wrapOp op) {
	ops := set.ops
	if !t.IsInt() {
		ops[ir.OpAdd], ops[ir.OpSub], ops[ir.OpMul], ops[ir.OpDiv] = addFloats, subFloats, mulFloats, divFloats
		ops[ir.OpMin], ops[ir.OpMax], set.mulAdd = minFloats, maxFloats, mulAddFloats
		return nil
	}
	ops[ir.OpAdd], ops[ir.OpSub], ops[ir.OpMin], ops[ir.OpMax] = addInts, subInts, minInts, maxInts
	ops[ir.OpEq], ops[ir.OpNotEq], ops[ir.OpLess], ops[ir.OpSelect] = equalInts, notEqualInts, lessInts, chooseInts
	if t != trace.Int64 { // the low 32 bits of a product need only those of its factors
		ops[ir.OpMul], set.mulAdd = mulNarrowInts, mulAddNarrowInts
	}
	return wrapInts
}

func addFloats(dst, a, b, c []uint64)
func subFloats(dst, a, b, c []uint64)
func mulFloats(dst, a, b, c []uint64)
func divFloats(dst, a, b, c []uint64)
func minFloats(dst, a, b, c []uint64)
func maxFloats(dst, a, b, c []uint64)
func mulAddFloats(dst, a, b, c []uint64)
func addInts(dst, a, b, c []uint64)
func subInts(dst, a, b, c []uint64)
func minInts(dst, a, b, c []uint64)
func maxInts(dst, a, b, c []uint64)
func equalInts(dst, a, b, c []uint64)
func notEqualInts(dst, a, b, c []uint64)
func lessInts(dst, a, b, c []uint64)
func chooseInts(dst, a, b, c []uint64)
func mulNarrowInts(dst, a, b, c []uint64)
func mulAddNarrowInts(dst, a, b, c []uint64)
func wrapInts(dst, a, b, c []uint64)

// allFiniteVector needs at least vectorWords words.
//
//go:noescape
func allFiniteVector(words []uint64) bool

// progressionVector returns how many leading words surely advance by step. It
// needs more than vectorWords words.
//
//go:noescape
func progressionVector(words []uint64, step uint64) int

// addTermVector needs a positive multiple of vectorWords words, and a coefficient of 32 bits.
//
//go:noescape
func addTermVector(dst, x []int64, keep, constant, coef int64)
