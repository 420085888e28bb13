//go:build darwin || dragonfly || freebsd || linux || netbsd || openbsd

package trace

import (
	"errors"
	"os"
	"syscall"
)

// tryLock takes a recorder's lock, and returns false only if it is held already.
func tryLock(f *os.File) bool { return !flockBlocks(f, syscall.LOCK_EX) }

// isLocked reports whether a recorder holds the file.
func isLocked(f *os.File) bool {
	defer flockBlocks(f, syscall.LOCK_UN)
	return flockBlocks(f, syscall.LOCK_SH)
}

func flockBlocks(f *os.File, how int) bool {
	return errors.Is(syscall.Flock(int(f.Fd()), how|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}
