package main

import (
	"context"
	"errors"
	"fmt"
	"os"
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
	full := output{err: syscall.ENOSPC}
	if err := full.settle(errFailed); !strings.HasPrefix(err.Error(), "the output is incomplete") {
		t.Errorf("a difference on a full disk: %v", err)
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

func TestDestinationThatIsStdoutIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	stdout, err := os.Create("out.json")
	if err != nil {
		t.Fatal(err)
	}
	defer stdout.Close()
	for _, args := range []string{
		"run matmul -o out.json", "run matmul --output C=out.json", "run matmul --save-baseline out.json",
		"trial matmul -o out.json", "import - -o out.json",
	} {
		var stderr strings.Builder
		code := execute(t.Context(), strings.Fields(args), strings.NewReader("tick,re,value\n1,a,2\n"), stdout, &stderr)
		if data, _ := os.ReadFile("out.json"); code != 2 || len(data) > 0 || !strings.Contains(stderr.String(), "also standard output") {
			t.Errorf("%s: exit code %d, %d bytes written, stderr %q", args, code, len(data), &stderr)
		}
	}
}

func TestPlaceOf(t *testing.T) {
	for text, want := range map[string]string{
		"my dir/a.dfa:3:14: unknown name": "my dir/a.dfa:3:14: ",
		`C:\a.csv:2: empty cell`:          `C:\a.csv:2: `,
		`--ticks "1:2: ": wrong`:          "",
	} {
		if got := placeOf(text); got != want {
			t.Errorf("placeOf(%q) = %q, want %q", text, got, want)
		}
	}
}
