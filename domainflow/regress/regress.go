// Package regress holds domain-flow programs to their baselines.
//
// A baseline from this package also says how to repeat its run, so [Check] needs
// only the file. In a Go test, one call does it all:
//
//	func TestMatmul(t *testing.T) {
//		regress.Test(t, "testdata/matmul.json", regress.Recipe{Program: "matmul"}, regress.Options{})
//	}
//
// Package [baseline] describes the file, and serves other simulators.
package regress

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/golden"
	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/trace"
)

// Options are what a baseline's file does not say. The zero Options suit most programs.
type Options struct {
	// Funcs are the program's functions from Go, if it has any.
	Funcs map[string]domainflow.Func
	// Tolerance goes over the file's own, and is saved whenever the file is written.
	Tolerance baseline.Tolerance
	// MemoryLimit is that of [domainflow.Config].
	MemoryLimit int64
	// KeepGoodTrace makes an update by Check or Test keep the run's trace beside the
	// baseline, as [baseline.Test] describes.
	KeepGoodTrace bool

	// The rest are for Check alone.

	// Update writes the new results to the file.
	Update bool
	// KeepTrace names a file for the trace of a run that differs or fails. Its
	// folder is made if need be.
	KeepTrace string
	// RunID and ParentID identify that trace's run.
	RunID, ParentID string
}

// Save runs a recipe and writes its baseline to path, whole or not at all. If a
// baseline is there already, its tolerance stays.
func Save(ctx context.Context, path string, r Recipe, opts Options) error {
	j, err := r.prepare(ctx, path, opts)
	if err != nil {
		return err
	}
	b, _, err := j.measure(ctx)
	if err != nil {
		return err
	}
	// Reading a pipe or a terminal would wait for good.
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if old, err := baseline.Read(path); err == nil {
			b.Tolerance = old.Tolerance
		}
	}
	b.Tolerance = b.Tolerance.With(opts.Tolerance)
	return b.Write(path)
}

func (r Recipe) prepare(ctx context.Context, path string, opts Options) (*job, error) {
	s, err := r.rerunAt(path)
	if err != nil {
		return nil, err
	}
	return s.prepare(ctx, opts)
}

// An Outcome is the result of checking one baseline.
type Outcome struct {
	baseline.Comparison
	// Updated says that the file was written, so that the changes are no longer a failure.
	Updated bool `json:"updated,omitempty"`
	// Trace is where the run's trace was kept, if it was.
	Trace string `json:"trace,omitempty"`
	// Explanation is that of [baseline.Explain], if there is a good trace to compare Trace with.
	Explanation string `json:"explanation,omitempty"`
	// Result is the run's own, as far as it got.
	Result *domainflow.Result `json:"-"`
}

// Check repeats the run of the baseline at path and compares the results. A run
// that stops with an error counts as a change, and updates nothing. Check itself
// fails if the run cannot begin, or if ctx ends.
func Check(ctx context.Context, path string, opts Options) (*Outcome, error) {
	want, s, err := read(path)
	if err != nil {
		return nil, err
	}
	if err := opts.Tolerance.Validate(); err != nil {
		return nil, err
	}
	j, err := s.prepare(ctx, opts)
	if err != nil {
		return nil, err
	}
	got, result, err := j.measure(ctx)
	o := &Outcome{Result: result}
	good, hasGood := golden.GoodTrace(path)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		o.Changes = []string{"the run failed: " + err.Error()}
	default:
		got.Tolerance = want.Tolerance.With(opts.Tolerance)
		o.Comparison = baseline.Compare(want, got)
		if opts.Update {
			err = got.Write(path)
			o.Updated = err == nil
			if o.Updated && (hasGood || opts.KeepGoodTrace) {
				err = j.record(ctx, good, opts)
			}
			return o, err
		}
	}
	if !o.Changed() || opts.KeepTrace == "" {
		return o, nil
	}
	err = os.MkdirAll(filepath.Dir(opts.KeepTrace), 0o777)
	if err == nil {
		err = j.record(ctx, opts.KeepTrace, opts)
	}
	if err != nil {
		return o, err
	}
	o.Trace = opts.KeepTrace
	if hasGood {
		o.Explanation = baseline.Explain(path, o.Trace, want, want.Tolerance.With(opts.Tolerance).Values)
	}
	return o, nil
}

func read(path string) (*baseline.Baseline, *rerun, error) {
	b, err := baseline.Read(path)
	if err != nil {
		return nil, nil, err
	}
	s, err := parseRerun(path, b.Rerun)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return b, s, nil
}

// Find returns the baselines at a path: the file itself, or in order of name the
// .json files under a folder, outside hidden ones. Of those, it sets apart as
// others what is no baseline or another simulator's. One that is damaged counts
// as a baseline, for [Check] to refuse. A folder with no baseline is an error.
func Find(path string) (baselines, others []string, err error) {
	if info, err := os.Stat(path); err != nil {
		return nil, nil, err
	} else if !info.IsDir() {
		return []string{path}, nil, nil
	}
	root := path + string(filepath.Separator) // so that a link to a folder is followed
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && file != root && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.IsDir() || !strings.EqualFold(filepath.Ext(file), ".json"):
		case isOther(file):
			others = append(others, file)
		default:
			baselines = append(baselines, file)
		}
		return nil
	})
	if err == nil && len(baselines) == 0 {
		err = fmt.Errorf("%s holds no baseline of a program", path)
	}
	return baselines, others, err
}

func isOther(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return err == nil && !info.Mode().IsRegular()
	}
	_, _, err := read(path)
	return errors.Is(err, baseline.ErrNotBaseline) || errors.Is(err, errNoRecipe)
}

// TB is the part of [testing.TB] that [Test] uses.
type TB interface {
	baseline.TB
	Context() context.Context
}

// Test runs a recipe and fails t if it differs from the baseline at path. It is
// [baseline.Test] for a program: with SYSTOLE_UPDATE=1 it writes the file, and on
// failure it keeps the trace and says where. [Check] can rerun the same file.
func Test(t TB, path string, r Recipe, opts Options) {
	t.Helper()
	j, err := r.prepare(t.Context(), path, opts)
	if err != nil {
		t.Errorf("%s: %v", path, err)
		return
	}
	held := baseline.Options{Run: j.plan.Identity(), Tolerance: opts.Tolerance, SkipTally: true, KeepGoodTrace: opts.KeepGoodTrace}
	baseline.Test(t, path, held, func(rec *trace.Recorder, b *baseline.Baseline) error {
		result, err := j.plan.Run(t.Context(), rec)
		if err != nil {
			return err
		}
		return j.describe(b, result)
	})
}
