package baseline

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/systole/systole/internal/golden"
	"github.com/systole/systole/trace"
)

// TB is the part of [testing.TB] that [Test] uses.
type TB interface {
	Helper()
	Errorf(format string, args ...any)
	Logf(format string, args ...any)
}

// Options configure [Test]. The zero Options allow no change.
type Options struct {
	// Run is the identity of the trace.
	Run trace.Run
	// Tolerance goes over the file's own, and is saved by an update.
	Tolerance Tolerance
	// SkipTally leaves out all that [Baseline.AddTally] would take from the trace.
	SkipTally bool
	// KeepGoodTrace makes an update keep its trace, as SYSTOLE_UPDATE=trace does.
	KeepGoodTrace bool
}

// Test runs a simulation and fails t if it differs from the baseline at path.
//
// The simulation records its events and its tally on rec, and closes its writers
// but not rec. It may add metrics and outputs to b. If it fails, panics or
// differs, its trace is kept and the message says where: in a new folder under
// $SYSTOLE_KEEP, or else under the system's temporary folder.
//
// If $SYSTOLE_UPDATE is true, such as 1, the baseline is written instead. If it is
// "trace", the trace is also kept beside it, as cache.good.dft for cache.json,
// and later updates renew it. With that file, a failure shows the first event that
// differs and the command that compares the two traces.
func Test(t TB, path string, opts Options, simulate func(rec *trace.Recorder, b *Baseline) error) {
	t.Helper()
	tracePath, err := newTracePath(path)
	if err != nil {
		t.Errorf("%s: %v", path, err)
		return
	}
	passed := false
	defer func() { // also after a panic or a Fatal inside the simulation
		t.Helper()
		if passed {
			_ = os.RemoveAll(filepath.Dir(tracePath)) // a leftover harms nothing
		} else {
			t.Logf("the trace is kept in %s", tracePath)
		}
	}()
	got, err := record(tracePath, opts, simulate)
	if err != nil {
		t.Errorf("%s: the simulation failed: %v", path, err)
		return
	}
	passed = judge(t, path, tracePath, got, opts.KeepGoodTrace)
}

func newTracePath(baselinePath string) (string, error) {
	dir, err := golden.NewKeepFolder()
	name := strings.TrimSuffix(filepath.Base(baselinePath), filepath.Ext(baselinePath))
	return filepath.Join(dir, name+".dft"), err
}

func record(tracePath string, opts Options, simulate func(*trace.Recorder, *Baseline) error) (*Baseline, error) {
	if simulate == nil {
		return nil, errors.New("there is no function to run")
	}
	rec, err := trace.Create(tracePath, trace.Options{Run: opts.Run})
	if err != nil {
		return nil, err
	}
	defer rec.Close()
	b := New()
	b.Tolerance = opts.Tolerance
	err = run(rec, b, simulate)
	if err := errors.Join(err, rec.Close()); err != nil {
		return nil, err
	}
	r, err := trace.Open(tracePath)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	tally, err := r.Tally()
	if tally != nil && !opts.SkipTally {
		b.AddTally(*tally)
	}
	return b, errors.Join(err, b.AddTrace(r), b.validate())
}

// run marks the trace as failed unless the simulation returns with no error.
func run(rec *trace.Recorder, b *Baseline, simulate func(*trace.Recorder, *Baseline) error) error {
	succeeded := false
	defer func() { // also after a panic or a Fatal
		if !succeeded {
			rec.SetStatus(trace.Failed)
		}
	}()
	err := simulate(rec, b)
	succeeded = err == nil
	return err
}

// judge compares or updates, and reports whether all is well.
func judge(t TB, path, tracePath string, got *Baseline, keepGood bool) bool {
	t.Helper()
	update, withTrace := golden.Update()
	want, err := Read(path)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && !update:
		t.Errorf("%s does not exist; run the test with SYSTOLE_UPDATE=1 to write it", path)
		return false
	case missing:
		want = New()
	case err != nil:
		t.Errorf("%v", err)
		return false
	}
	const listed = 4 // the traces say more than long lists
	c := compare(want, got, listed)
	report := strings.ReplaceAll("\n"+c.String(), "\n", "\n    ")
	got.Tolerance = want.Tolerance.With(got.Tolerance)
	switch {
	case update:
		err := got.Write(path)
		if err == nil {
			err = keepGoodTrace(path, tracePath, keepGood || withTrace)
		}
		if err != nil {
			t.Errorf("%v", err)
			return false
		}
		t.Logf("wrote %s%s", path, strings.TrimRight(report, "\n "))
	case c.Changed():
		t.Errorf("the run differs from %s:%s\nif that is intended, run the test with SYSTOLE_UPDATE=1\n%s",
			path, report, Explain(path, tracePath, want, got.Tolerance.Values))
		return false
	case len(c.Notes) > 0:
		t.Logf("the run passes %s:%s", path, report)
	}
	return true
}
