package main

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"
)

func TestImportStopsWaitingForInput(t *testing.T) {
	t.Chdir(t.TempDir())
	ctx, interrupt := context.WithCancel(t.Context())
	stdin, producer := io.Pipe()
	defer producer.Close()
	go func() {
		_, _ = io.WriteString(producer, "tick,re,point,value\n") // it returns once import is reading
		interrupt()
	}()
	var stderr strings.Builder
	code := execute(ctx, []string{"import", "-", "-o", "rtl.dft"}, stdin, io.Discard, &stderr)
	if left, _ := os.ReadDir("."); code != exitFailed || len(left) > 0 || stderr.String() != "systole: interrupted\n" {
		t.Errorf("exit code %d, files %v, stderr %q", code, left, &stderr)
	}
}
