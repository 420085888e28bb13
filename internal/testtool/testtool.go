// Package testtool finds the outside programs that tests run against.
package testtool

import (
	"os"
	"os/exec"
	"testing"
)

// Find returns the path of the first of the named programs that is on PATH.
// If none is, it skips the test, or fails it when SYSTOLE_REQUIRE_TOOLS is set.
func Find(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("SYSTOLE_REQUIRE_TOOLS") != "" {
		t.Fatalf("%s is not on PATH, and SYSTOLE_REQUIRE_TOOLS is set", names[0])
	}
	t.Skipf("%s is not on PATH; install it to run this test", names[0])
	return ""
}
