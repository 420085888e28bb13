// Package spill holds records in bounded memory, and in a temporary file beyond that.
package spill

import (
	"fmt"
	"os"
)

// A file is a temporary file that is made when it is first written.
type file struct {
	f *os.File
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	if f.f == nil {
		made, err := os.CreateTemp("", "systole-*")
		if err != nil {
			return 0, fmt.Errorf("a temporary file is needed: %w", err)
		}
		// Where an open file can be removed, even a killed process leaves nothing.
		_ = os.Remove(made.Name())
		f.f = made
	}
	n, err := f.f.WriteAt(p, offset)
	if err != nil {
		return n, fmt.Errorf("in a temporary file: %w", err)
	}
	return n, nil
}

func (f *file) close() {
	if f.f != nil {
		_ = f.f.Close() // all that was needed has been read
		_ = os.Remove(f.f.Name())
	}
}
