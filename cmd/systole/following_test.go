package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// An interrupter cancels a command at its first note.
type interrupter struct {
	notes  strings.Builder
	cancel context.CancelFunc
}

func (w *interrupter) Write(p []byte) (int, error) {
	w.cancel()
	return w.notes.Write(p)
}

func TestFollowingAFileWithNoWriterSaysWhyItWaits(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cut.dft")
	requireExit(t, 0, "run", "matmul", "-o", path)
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, info.Size()-9); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	stderr := &interrupter{cancel: cancel}
	execute(ctx, []string{"dump", path, "--follow"}, nil, io.Discard, stderr)
	if notes := stderr.notes.String(); !strings.Contains(notes, "no run is writing "+path) {
		t.Errorf("the notes are %q", notes)
	}
}
