//go:build !unix

package bench

import "time"

// cpuTime is known only on Unix.
func cpuTime() (user, system time.Duration) { return 0, 0 }
