// Package golden has the conventions of the tests and benchmarks that are held to
// a stored file: their environment variables, and where their traces are kept.
package golden

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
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

// GoodTrace returns where the trace of a baseline's own run belongs, and whether it is there.
func GoodTrace(baselinePath string) (path string, exists bool) {
	path = strings.TrimSuffix(baselinePath, filepath.Ext(baselinePath)) + ".good.dft"
	_, err := os.Stat(path)
	return path, err == nil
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
