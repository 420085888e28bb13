package speed

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// readScheduler leaves out what the kernel does not tell.
func readScheduler() (s scheduled) {
	var clock unix.Timespec
	if unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &clock) != nil {
		return s
	}
	s.running = time.Duration(clock.Nano())
	threads, _ := filepath.Glob("/proc/self/task/*/schedstat") // the pattern is sound
	for _, path := range threads {
		var running, queued time.Duration
		text, _ := os.ReadFile(path) // the thread may have ended
		if _, err := fmt.Sscan(string(text), &running, &queued); err == nil {
			s.queued += queued
		}
	}
	return s
}
