package baseline

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/systole/systole/trace"
)

// A spy is a test that only takes notes.
type spy struct {
	failed bool
	log    strings.Builder
}

func (*spy) Helper()                           {}
func (s *spy) Logf(format string, args ...any) { fmt.Fprintf(&s.log, format+"\n", args...) }

func (s *spy) Errorf(format string, args ...any) {
	s.failed = true
	s.Logf(format, args...)
}

// accumulator simulates one PE that adds up 1, 2 and 3, taking so many ticks for each.
func accumulator(latency uint64) func(*trace.Recorder, *Baseline) error {
	return func(rec *trace.Recorder, b *Baseline) error {
		w := rec.Writer()
		sums, sum := w.Stream(trace.Series{Kind: trace.Compute, Re: "sum", Type: trace.Int32, PointRank: 1}), int64(0)
		for i := range int32(3) {
			sum += int64(i) + 1
			sums.Int(uint64(i)*latency, sum, i)
		}
		rec.SetTally(trace.Tally{Ticks: 3 * latency, Counts: []trace.Counts{{Resource: trace.Resource{Kind: "pe"}, Arrivals: 3, Completions: 3, Busy: 3 * latency}}})
		b.SetInts("total", []int64{sum})
		return w.Close()
	}
}

func TestTest(t *testing.T) {
	keep, path := t.TempDir(), filepath.Join(t.TempDir(), "testdata", "sum.json")
	t.Setenv("SYSTOLE_KEEP", keep)
	try := func(update string, opts Options, simulate func(*trace.Recorder, *Baseline) error, fails bool, words string) {
		t.Helper()
		t.Setenv("SYSTOLE_UPDATE", update)
		var s spy
		Test(&s, path, opts, simulate)
		if s.failed != fails || !strings.Contains(s.log.String(), words) {
			t.Fatalf("failed is %v, with\n%s\nwant %v, with %q", s.failed, &s.log, fails, words)
		}
		kept, _ := filepath.Glob(filepath.Join(keep, "*", "sum.dft"))
		if fails != (len(kept) == 1) {
			t.Fatalf("kept %v", kept)
		}
		for _, file := range kept {
			r, err := trace.Open(file)
			if err != nil || !r.Info().Complete || !strings.Contains(s.log.String(), "kept in "+file) {
				t.Fatalf("%s: %v, with\n%s", file, err, &s.log)
			}
			if err := errors.Join(r.Close(), os.Remove(file)); err != nil {
				t.Fatal(err)
			}
		}
	}
	broken := func(*trace.Recorder, *Baseline) error { return errors.New("deadlock") }
	loose := Options{Tolerance: Tolerance{Metrics: map[string]Margin{"*": {Abs: 3}}}}

	try("", Options{}, accumulator(1), true, "run the test with SYSTOLE_UPDATE=1 to write it")
	try("1", Options{}, accumulator(1), false, "wrote "+path)
	try("", Options{}, accumulator(1), false, "")
	try("0", Options{}, accumulator(2), true, "cycles 3 → 6, pe.busy 3 → 6\n    ticks or PEs changed in events: compute sum")
	try("1", Options{}, broken, true, "the simulation failed: deadlock")
	try("", loose, accumulator(2), false, "note: within tolerance: cycles 3 → 6")
	try("true", loose, accumulator(2), false, "wrote ")
	try("", Options{}, accumulator(3), false, "note: within tolerance: cycles 6 → 9")
}

// queue records values that leave a queue, one in each tick and all under one name.
func queue(values ...int64) func(*trace.Recorder, *Baseline) error {
	return func(rec *trace.Recorder, _ *Baseline) error {
		w := rec.Writer()
		out := w.Stream(trace.Series{Kind: trace.Compute, Re: "out", Type: trace.Int64})
		for tick, v := range values {
			out.Int(uint64(tick), v)
		}
		return w.Close()
	}
}

func TestValuesThatChangePlacesFail(t *testing.T) {
	path := filepath.Join(t.TempDir(), "queue.json")
	t.Setenv("SYSTOLE_KEEP", t.TempDir())
	t.Setenv("SYSTOLE_UPDATE", "1")
	Test(t, path, Options{}, queue(1, 2, 3))
	t.Setenv("SYSTOLE_UPDATE", "")
	Test(t, path, Options{}, queue(1, 2, 3))
	var s spy
	Test(&s, path, Options{}, queue(3, 2, 1))
	if !s.failed || !strings.Contains(s.log.String(), "values changed places") {
		t.Errorf("for a stack in place of a queue, failed is %v, with\n%s", s.failed, &s.log)
	}
}

func TestAPanicLeavesAFailedTrace(t *testing.T) {
	t.Setenv("SYSTOLE_KEEP", t.TempDir())
	var s spy
	defer func() {
		if cause := recover(); cause != "deadlock" {
			t.Errorf("the panic is %v", cause)
		}
		r, err := trace.Open(strings.TrimSpace(strings.TrimPrefix(s.log.String(), "the trace is kept in ")))
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		if status := r.Info().Status; status != trace.Failed {
			t.Errorf("the trace is %v", status)
		}
	}()
	Test(&s, "queue.json", Options{}, func(*trace.Recorder, *Baseline) error { panic("deadlock") })
}
