//go:build !amd64 || purego

package eval

import (
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/internal/number"
)

const haveVectors = false

func vectorOp(ir.Op, *number.Format) op                 { return nil }
func roundFloats32(_, _, _, _ []uint64)                 {}
func allFiniteVector([]uint64) bool                     { return false }
func progressionVector([]uint64, uint64) int            { return 0 }
func addTermVector(_, _ []int64, _, _, _ int64)         {}
func roundVector(_, _ []uint64, _ *number.Shortcut) int { return 0 }
