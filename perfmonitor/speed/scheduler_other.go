//go:build !linux

package speed

// readScheduler knows nothing here, so timings are plain wall time.
func readScheduler() scheduled { return scheduled{} }
