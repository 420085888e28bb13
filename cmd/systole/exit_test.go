package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/cobra"

	"github.com/systole/systole/trace"
)

func TestExitCodes(t *testing.T) {
	tests := []struct {
		err    error
		code   int
		stderr string
	}{
		{nil, 0, ""},
		{errFailed, 1, ""},
		{failed(errors.New("disk full")), 1, "systole: disk full\n"},
		{context.Canceled, 1, "systole: interrupted\n"},
		{fmt.Errorf("a.dft: %w", trace.ErrTruncated), 1, "systole: a.dft: the trace is incomplete\n"},
		{trace.ErrDamaged, 1, "systole: the trace is damaged\n"},
		{trace.ErrNewer, 2, "systole: written by a newer version of systole\n"},
		{errors.New("a.dfa:1:2: no \x1b[1m"), 2, "a.dfa:1:2: no \\x1b[1m\n"},
	}
	for _, test := range tests {
		var stderr strings.Builder
		newApp(nil, nil, &stderr).printError(test.err)
		if code := exitCode(test.err); code != test.code || stderr.String() != test.stderr {
			t.Errorf("%v: got %d, %q; want %d, %q", test.err, code, &stderr, test.code, test.stderr)
		}
	}
}

type brokenWriter struct{ err error }

func (w brokenWriter) Write([]byte) (int, error) { return 0, w.err }

func TestFailedOutput(t *testing.T) {
	var stderr strings.Builder
	if code := execute(t.Context(), []string{"--version"}, nil, brokenWriter{syscall.EPIPE}, &stderr); code != 0 || stderr.Len() > 0 {
		t.Errorf("closed pipe: exit code %d, stderr %q", code, &stderr)
	}
	code := execute(t.Context(), []string{"--version"}, nil, brokenWriter{syscall.ENOSPC}, &stderr)
	if want := "systole: the output is incomplete: " + syscall.ENOSPC.Error() + "\n"; code != 1 || stderr.String() != want {
		t.Errorf("full disk: exit code %d, stderr %q", code, &stderr)
	}
	closed := output{err: syscall.EPIPE}
	if err := closed.settle(errFailed); exitCode(err) != 1 {
		t.Errorf("a closed pipe hid a difference: %v", err)
	}
}

func TestPanicBecomesOneLine(t *testing.T) {
	cmd := &cobra.Command{Run: func(*cobra.Command, []string) { panic("index out of range") }}
	cmd.SetArgs([]string{})
	err := guarded(t.Context(), cmd)
	if err == nil || !strings.HasPrefix(err.Error(), "internal error: index out of range") || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v", err)
	}
}
