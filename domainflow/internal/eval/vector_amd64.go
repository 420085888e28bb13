//go:build !purego

package eval

import (
	"golang.org/x/sys/cpu"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/internal/number"
)

var haveVectors = cpu.X86.HasAVX2

// vectorOp returns the AVX2 form of an operator, which gives the same bits, or nil.
func vectorOp(code ir.Op, f *number.Format) op {
	switch {
	case !haveVectors:
		return nil
	case !f.IsInt():
		return vectorFloats[code]
	case code == ir.OpMul || code == opMulAdd:
		if f.Bits > 32 { // the low 32 bits of a product need only those of its factors
			return nil
		}
	case isUint64(f) && (code == ir.OpMin || code == ir.OpMax || code == ir.OpLess):
		return nil
	}
	return vectorInts[code]
}

var vectorFloats = map[ir.Op]op{
	ir.OpAdd: addFloats, ir.OpSub: subFloats, ir.OpMul: mulFloats, ir.OpDiv: divFloats,
	ir.OpMin: minFloats, ir.OpMax: maxFloats, opMulAdd: mulAddFloats,
}

var vectorInts = map[ir.Op]op{
	ir.OpAdd: addInts, ir.OpSub: subInts, ir.OpMul: mulNarrowInts, ir.OpMin: minInts, ir.OpMax: maxInts,
	ir.OpEq: equalInts, ir.OpNotEq: notEqualInts, ir.OpLess: lessInts, ir.OpSelect: chooseInts,
	opMulAdd: mulAddNarrowInts, opWrap: wrapInts,
}

func roundFloats32(dst, a, b, c []uint64)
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

// roundVector rounds vectorWords words at a time while the shortcut applies, and returns how many it did.
//
//go:noescape
func roundVector(dst, src []uint64, s *number.Shortcut) int
