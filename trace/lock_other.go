//go:build !(darwin || dragonfly || freebsd || linux || netbsd || openbsd || windows)

package trace

import "os"

func tryLock(*os.File) bool  { return true }
func isLocked(*os.File) bool { return false }
