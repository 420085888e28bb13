package baseline

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/systole/systole/internal/atomicfile"
	"github.com/systole/systole/internal/golden"
	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

// keepGoodTrace copies a trace beside its baseline if that is wanted, or if an
// older one is there.
func keepGoodTrace(baselinePath, tracePath string, wanted bool) error {
	good, exists := golden.GoodTrace(baselinePath)
	if !wanted && !exists {
		return nil
	}
	f, err := os.Open(tracePath)
	if err != nil {
		return err
	}
	defer f.Close()
	return atomicfile.Write(good, func(w io.Writer) error {
		_, err := io.Copy(w, f)
		return err
	})
}

// Explain says, in a few lines, where the trace of a run that failed want parts from
// the good trace beside the baseline (see [Test]), and which command shows more. Values
// within the margin count as the same. Without a good trace, it says how to get one.
func Explain(baselinePath, tracePath string, want *Baseline, values Margin) string {
	good, exists := golden.GoodTrace(baselinePath)
	if !exists {
		return "to be shown the first difference, run the last good version once with SYSTOLE_UPDATE=trace"
	}
	good, err := filepath.Abs(good) // a test's folder is seldom the user's
	var first parting
	if err == nil {
		first, err = firstDifference(good, tracePath, cmp.Or(want, New()), values)
	}
	if err != nil {
		return fmt.Sprintf("the good trace is of no use: %v", err)
	}
	command := []string{"systole diff --timing"}
	if first.renumbered {
		command = append(command, "--match-jobs order")
	}
	command = append(command, marginFlags(values)...)
	command = append(command, shellWord(good), shellWord(tracePath))
	return first.description + "to see every difference:\n    " + strings.Join(command, " ")
}

// marginFlags returns the flags that give the diff command a margin.
func marginFlags(m Margin) (flags []string) {
	if m.Abs > 0 {
		flags = append(flags, fmt.Sprint("--abs ", m.Abs))
	}
	if m.Rel > 0 {
		flags = append(flags, fmt.Sprint("--rel ", m.Rel))
	}
	if m.ULPs > 0 {
		flags = append(flags, fmt.Sprint("--ulps ", m.ULPs))
	}
	return flags
}

// shellWord quotes a path that a shell would split or expand.
func shellWord(path string) string {
	if !strings.ContainsAny(path, " \t'\"`$&|;<>()[]{}*?!#") {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

// A parting is the first place where two traces differ.
type parting struct {
	description string // empty if there is none
	renumbered  bool   // whether jobs before it differed in their ids alone
}

// firstDifference goes through two traces in the order they were recorded, and
// describes the first place where they part, if any. It matches no events, as the
// diff command does, and ignores ids, as the digests do.
func firstDifference(goodPath, tracePath string, want *Baseline, values Margin) (first parting, err error) {
	good, err := trace.Open(goodPath)
	if err != nil {
		return first, err
	}
	defer good.Close()
	if err := checkGood(good, want); err != nil {
		return first, fmt.Errorf("%s: %w", goodPath, err)
	}
	run, err := trace.Open(tracePath)
	if err != nil {
		return first, err
	}
	defer run.Close()

	nextGood, stopGood := iter.Pull2(good.Rows(trace.Filter{}))
	defer stopGood()
	nextRun, stopRun := iter.Pull2(run.Rows(trace.Filter{}))
	defer stopRun()
	was, now := walker{next: nextGood}, walker{next: nextRun}
	for n := 1; ; n++ {
		hadMore, hasMore := was.step(), now.step()
		if !hadMore && !hasMore {
			return first, nil
		}
		if !hadMore || !hasMore || !alike(was.event, now.event, values, good.Series()[was.row.Series].Type) {
			first.description = fmt.Sprintf("the first difference is in event %d:\n    was  %s\n    now  %s\n", n, was.describe(), now.describe())
			return first, nil
		}
		first.renumbered = first.renumbered || was.event.Job != now.event.Job
	}
}

// checkGood refuses a trace that is damaged, or that the baseline was not made from.
func checkGood(good *trace.Reader, want *Baseline) error {
	digested := New()
	if err := digested.AddTrace(good); err != nil {
		return err
	}
	if Compare(&Baseline{Events: want.Events}, digested).Changed() {
		return errors.New("its events are not those of the baseline; an update renews it")
	}
	return nil
}

func alike(was, now trace.Event, values Margin, typ trace.Type) bool {
	if !values.Allows(was.Value, now.Value, typ) {
		return false
	}
	now.Value = was.Value
	now.Job, now.HasJob = was.Job, was.HasJob
	now.Parent, now.HasParent = was.Parent, was.HasParent
	return was == now
}

// A walker steps through the events of a trace that is known to be whole.
type walker struct {
	next  func() (*trace.Row, error, bool)
	row   *trace.Row // nil at the end
	at    int
	event trace.Event
}

func (w *walker) step() bool {
	w.at++
	if w.row == nil || w.at == w.row.Len() {
		w.row, _, _ = w.next()
		w.at = 0
	}
	if w.row != nil {
		w.event = w.row.Event(w.at)
	}
	return w.row != nil
}

func (w *walker) describe() string {
	e := &w.event
	var text string
	switch {
	case w.row == nil:
		return "the end of the trace"
	case e.Kind.HasValue() && e.PE.Rank() > 0:
		text = fmt.Sprintf("%v = %v on PE %s", e.Name(), e.Value, e.PE.PEString())
	case e.Kind.HasValue():
		text = fmt.Sprintf("%v = %v", e.Name(), e.Value)
	case e.HasJob:
		text = fmt.Sprintf("of job %d at %s", e.Job, perfmonitor.Label(e.Resource))
	default:
		text = "at " + perfmonitor.Label(e.Resource)
	}
	return terminal.Escape(fmt.Sprintf("tick %d: %v %s", e.Tick, e.Kind, text))
}
