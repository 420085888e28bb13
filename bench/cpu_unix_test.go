//go:build unix

package bench

import (
	"syscall"
	"time"
)

// cpuTime returns the user and the system time so far, of this process and of the children that it has waited for.
func cpuTime() (user, system time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		if syscall.Getrusage(who, &usage) == nil {
			user += time.Duration(usage.Utime.Nano())
			system += time.Duration(usage.Stime.Nano())
		}
	}
	return user, system
}
