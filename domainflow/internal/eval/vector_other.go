//go:build !amd64 || purego

package eval

import "github.com/systole/systole/trace"

const haveVectors = false

func vectorize(*opSet, trace.Type) op           { return wrap }
func allFiniteVector([]uint64) bool             { return false }
func progressionVector([]uint64, uint64) int    { return 0 }
func addTermVector(_, _ []int64, _, _, _ int64) {}
