//go:build !linux

package general

// dense allocates an array that is indexed by node.
func dense[T uint16 | int32 | uint32 | uint64](n int) []T { return make([]T, n) }
