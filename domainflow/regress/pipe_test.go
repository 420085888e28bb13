//go:build unix

package regress_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/systole/systole/domainflow/regress"
	"github.com/systole/systole/perfmonitor/baseline"
)

func TestSaveToAPipe(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	received := make(chan []byte, 1)
	go func() {
		data, _ := os.ReadFile(path) // parsing shows a failure
		received <- data
	}()
	if err := regress.Save(t.Context(), path, regress.Recipe{Program: "matmul"}, regress.Options{}); err != nil {
		t.Fatal(err)
	}
	b, err := baseline.Parse(path, <-received)
	if err != nil {
		t.Fatal(err)
	}
	if work := b.Metrics["work"]; work != 3*4*4*4 {
		t.Errorf("work is %v, want 192", work)
	}
}
