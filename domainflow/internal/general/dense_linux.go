package general

import (
	"os"
	"syscall"
	"unsafe"
)

const hugePage = 2 << 20

// dense allocates an array that is indexed by node. A wavefront touches a few
// words on each of very many pages, so it asks for huge ones.
func dense[T uint16 | int32 | uint32 | uint64](n int) []T {
	s := make([]T, n)
	if size := n * int(unsafe.Sizeof(s[0])); size >= 2*hugePage {
		start := unsafe.Pointer(&s[0])
		toPage := int(-uintptr(start) % uintptr(os.Getpagesize()))
		_ = syscall.Madvise(unsafe.Slice((*byte)(start), size)[toPage:], syscall.MADV_HUGEPAGE) // only advice
	}
	return s
}
