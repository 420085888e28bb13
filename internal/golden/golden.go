// Package golden reads the environment variables that govern the tests and
// benchmarks held to a stored file.
package golden

import (
	"fmt"
	"os"
	"strconv"
)

// Update reports whether $SYSTOLE_UPDATE asks for the files to be written, and
// whether for their traces too.
func Update() (update, withTrace bool) {
	text := os.Getenv("SYSTOLE_UPDATE")
	if text == "trace" {
		return true, true
	}
	update, _ = strconv.ParseBool(text) // anything else is no request
	return update, false
}

// NewKeepFolder makes a folder for the evidence of one failure, under
// $SYSTOLE_KEEP or else the system's temporary folder.
func NewKeepFolder() (string, error) {
	parent := os.Getenv("SYSTOLE_KEEP")
	if parent != "" {
		if err := os.MkdirAll(parent, 0o777); err != nil {
			return "", fmt.Errorf("SYSTOLE_KEEP: %w", err)
		}
	}
	return os.MkdirTemp(parent, "systole-")
}
