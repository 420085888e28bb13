//go:build !linux

package sim

// Dense allocates an engine's storage.
func Dense[T uint16 | int32 | uint32 | int64 | uint64 | float64](n int) []T { return make([]T, n) }
