package trace

import (
	"errors"
	"math"
	"os"
	"syscall"
	"unsafe"
)

var (
	kernel32     = syscall.NewLazyDLL("kernel32.dll")
	lockFileEx   = kernel32.NewProc("LockFileEx")
	unlockFileEx = kernel32.NewProc("UnlockFileEx")
)

const (
	lockFailImmediately = 1
	lockExclusive       = 2

	errLockViolation syscall.Errno = 33
)

// lockedByte lies past the end of any trace, because a lock on Windows keeps readers out.
func lockedByte() *syscall.Overlapped { return &syscall.Overlapped{OffsetHigh: math.MaxInt32} }

// tryLock takes a recorder's lock, and returns false only if it is held already.
func tryLock(f *os.File) bool { return !lockBlocks(f, lockExclusive) }

// isLocked reports whether a recorder holds the file.
func isLocked(f *os.File) bool {
	if lockBlocks(f, 0) {
		return true
	}
	_, _, _ = unlockFileEx.Call(f.Fd(), 0, 1, 0, uintptr(unsafe.Pointer(lockedByte())))
	return false
}

func lockBlocks(f *os.File, flags uintptr) bool {
	ok, _, err := lockFileEx.Call(f.Fd(), flags|lockFailImmediately, 0, 1, 0, uintptr(unsafe.Pointer(lockedByte())))
	return ok == 0 && errors.Is(err, errLockViolation)
}
