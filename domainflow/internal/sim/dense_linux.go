package sim

import (
	"os"
	"syscall"
	"unsafe"
)

const hugePage = 2 << 20

// Dense allocates a tensor or an engine's storage. A wavefront touches a little of each of
// very many pages, so it asks for huge ones.
func Dense[T uint16 | int32 | uint32 | int64 | uint64 | float64](n int) []T {
	s := make([]T, n)
	if size := n * int(unsafe.Sizeof(s[0])); size >= hugePage {
		start := unsafe.Pointer(&s[0])
		toPage := int(-uintptr(start) % uintptr(os.Getpagesize()))
		_ = syscall.Madvise(unsafe.Slice((*byte)(start), size)[toPage:], syscall.MADV_HUGEPAGE) // only advice
	}
	return s
}
