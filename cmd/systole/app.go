package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/golang/glog"
	"golang.org/x/term"

	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/perfmonitor/report"
)

// An app is what commands share: the streams of the process, and how to speak on them.
type app struct {
	ctx context.Context // of the command line

	stdin  io.Reader
	stdout *output // for results; it is not buffered
	stderr io.Writer

	stdinTaken bool // by a trace

	report    *report.Run // nil until a command starts one
	reporting bool        // it has a destination

	mu  sync.Mutex // orders writes to stderr
	bar *progress  // the bar that is showing, if any

	// What an interrupted command may be busy with.
	noting       atomic.Bool // a write to stderr
	fillingTrace atomic.Bool // a trace in a regular file, which is worth the wait
}

func newApp(stdin io.Reader, stdout, stderr io.Writer) *app {
	return &app{ctx: context.Background(), stdin: stdin, stdout: &output{w: stdout}, stderr: stderr}
}

// printf prints a result. A failed write is reported when the command ends.
// Names from a trace go through [terminal.Escape] first.
func (a *app) printf(format string, args ...any) { fmt.Fprintf(a.stdout, format, args...) }

// printJSON prints v as one line of JSON. A failed write is reported when the command ends.
func (a *app) printJSON(v any) error {
	enc := json.NewEncoder(a.stdout)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); a.stdout.err == nil {
		return err
	}
	return nil
}

// notef prints a line on stderr, with control characters escaped. Any goroutine may call it.
func (a *app) notef(format string, args ...any) {
	text := terminal.EscapeLines(fmt.Sprintf(format, args...))
	a.mu.Lock()
	defer a.mu.Unlock()
	a.noting.Store(true)
	defer a.noting.Store(false)
	a.bar.erase()
	fmt.Fprintln(a.stderr, text)
	if loggingToFiles() {
		glog.InfoDepth(1, text)
	}
}

// warnf is notef for a warning.
func (a *app) warnf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	place := placeOf(text)
	a.notef("%swarning: %s", place, text[len(place):])
}

func (a *app) warnAll(warnings []string) {
	for _, warning := range warnings {
		a.warnf("%s", warning)
	}
}

// color reports whether results may be coloured: on a terminal, and not under NO_COLOR.
func (a *app) color() bool {
	return terminalWidth(a.stdout.w) > 0 && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// width returns the columns of the terminal that shows the results, or 0 if they go elsewhere.
func (a *app) width() int { return terminalWidth(a.stdout.w) }

func terminalWidth(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

// An output is standard output. It keeps the first failure of a write, so that none goes unnoticed.
type output struct {
	w       io.Writer
	err     error
	writing atomic.Bool
}

func (o *output) Write(p []byte) (n int, err error) {
	if o.err == nil {
		o.writing.Store(true)
		n, o.err = o.w.Write(p)
		o.writing.Store(false)
	}
	return n, o.err
}

// is reports whether the output goes to the file or pipe at path. A device, such as /dev/null, may be shared.
func (o *output) is(path string) bool {
	f, ok := o.w.(*os.File)
	if !ok {
		return false
	}
	own, errOwn := f.Stat()
	other, errOther := os.Stat(path)
	return errOwn == nil && errOther == nil && own.Mode()&fs.ModeDevice == 0 && os.SameFile(own, other)
}

// settle adds the fate of the output to the error of a command. A reader that
// has seen enough and closed its pipe is no failure.
func (o *output) settle(err error) error {
	if o.err == nil {
		return err
	}
	if errors.Is(err, o.err) {
		err = nil
	}
	if isClosedPipe(o.err) {
		return err
	}
	if err == errFailed { //nolint:errorlint // a wrapped errFailed has more to say
		err = nil
	}
	return errors.Join(err, failed(fmt.Errorf("the output is incomplete: %w", o.err)))
}

func isClosedPipe(err error) bool {
	const brokenPipe, noData = syscall.Errno(109), syscall.Errno(232) // as Windows numbers them
	return errors.Is(err, syscall.EPIPE) ||
		runtime.GOOS == "windows" && (errors.Is(err, brokenPipe) || errors.Is(err, noData))
}
