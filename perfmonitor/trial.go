package perfmonitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/trace"
)

// A Trial times a function. Each iteration sets up afresh, calls the function in
// warm-up cycles and then in measurement cycles, and tears down.
type Trial struct {
	Name       string
	Iterations int // 1 if zero
	Warmup     int // cycles in each iteration, left out of the summary
	Measure    int // cycles in each iteration; 1 if zero

	// Setup, if set, prepares an iteration. They count from 1.
	Setup func(ctx context.Context, iteration int) error
	// Func is the work of one cycle, and the only thing timed as such.
	Func func(ctx context.Context, c *Cycle) error
	// Teardown, if set, follows every iteration that was set up, however it ends.
	Teardown func() error

	// Recorder, if set, gets an operation "trial" inside Parent. Inside that is
	// each "iteration", with its "setup", "warmup" and "measure" operations.
	Recorder *trace.Recorder
	Parent   trace.OpID
}

// A Cycle is one call of a trial's function, and is good only during the call.
type Cycle struct {
	Iteration int // from 1
	Index     int // from 1, among the iteration's warm-up or measurement cycles
	Warmup    bool
	Op        trace.OpID // the cycle's operation, as a parent for the function's own

	metrics map[string]float64
	err     error
}

// Report records a metric of this cycle, named by its unit as in a Go benchmark:
// "cycles", "events/s". A later value replaces an earlier one, and "ns/op"
// replaces the wall time in summaries. An empty unit, one with a space, or a
// value that is not finite fails the cycle. Only one goroutine may report at a time.
func (c *Cycle) Report(value float64, unit string) {
	switch {
	case unit == "" || strings.ContainsFunc(unit, unicode.IsSpace) || unit != terminal.Escape(unit):
		c.err = cmp.Or(c.err, fmt.Errorf("the unit %q is not one printable word", unit))
	case !isFinite(value):
		c.err = cmp.Or(c.err, fmt.Errorf("the metric %s is %v", unit, value))
	case c.metrics == nil:
		c.metrics = map[string]float64{unit: value}
	default:
		c.metrics[unit] = value
	}
}

// Run runs the trial until it is done, something fails or ctx ends. The result is
// never nil, and after an error it holds all that ran before. Each call starts anew.
func (t Trial) Run(ctx context.Context) (*TrialResult, error) {
	result := &TrialResult{Name: t.Name, Iterations: []IterationResult{}}
	err := t.check()
	if err == nil {
		err = t.operate("trial", t.Parent, map[string]string{"name": t.Name}, func(op trace.OpID) error {
			return t.iterate(ctx, op, result)
		})
	}
	result.Error = errorText(err)
	return result, err
}

func (t *Trial) check() error {
	if t.Func == nil {
		return errors.New("the trial has no function to run")
	}
	if min(t.Iterations, t.Warmup, t.Measure) < 0 {
		return fmt.Errorf("a trial's counts cannot be negative: iterations %d, warm-up %d, measure %d",
			t.Iterations, t.Warmup, t.Measure)
	}
	return nil
}

func (t *Trial) iterate(ctx context.Context, parent trace.OpID, result *TrialResult) error {
	for i := range max(t.Iterations, 1) {
		if err := ctx.Err(); err != nil {
			return err
		}
		it := IterationResult{Index: i + 1, Warmup: []CycleResult{}, Measurement: []CycleResult{}}
		err := t.operate("iteration", parent, indexTag(it.Index), func(op trace.OpID) error {
			return t.runIteration(ctx, op, &it)
		})
		it.Error = errorText(err)
		result.Iterations = append(result.Iterations, it)
		if err != nil {
			return fmt.Errorf("iteration %d: %w", it.Index, err)
		}
	}
	return nil
}

func (t *Trial) runIteration(ctx context.Context, op trace.OpID, it *IterationResult) (err error) {
	if t.Setup != nil {
		err := t.operate("setup", op, nil, func(trace.OpID) (err error) {
			it.Setup, err = timed(func() error { return t.Setup(ctx, it.Index) })
			return err
		})
		if err != nil {
			return fmt.Errorf("setup: %w", err)
		}
	}
	if t.Teardown != nil {
		defer func() {
			if failure := t.Teardown(); failure != nil {
				err = errors.Join(err, fmt.Errorf("teardown: %w", failure))
			}
		}()
	}
	if err := t.runCycles(ctx, op, Cycle{Iteration: it.Index, Warmup: true}, t.Warmup, &it.Warmup); err != nil {
		return err
	}
	return t.runCycles(ctx, op, Cycle{Iteration: it.Index}, max(t.Measure, 1), &it.Measurement)
}

// runCycles runs n cycles like the model, and appends their results.
func (t *Trial) runCycles(ctx context.Context, parent trace.OpID, model Cycle, n int, results *[]CycleResult) error {
	name, phase := "measure", "measurement"
	if model.Warmup {
		name, phase = "warmup", "warm-up"
	}
	for i := range n {
		if err := ctx.Err(); err != nil {
			return err
		}
		c := model
		c.Index = i + 1
		var took time.Duration
		err := t.operate(name, parent, indexTag(c.Index), func(op trace.OpID) (err error) {
			c.Op = op
			took, err = timed(func() error { return t.Func(ctx, &c) })
			return cmp.Or(err, c.err)
		})
		*results = append(*results, CycleResult{Index: c.Index, Duration: took, Metrics: c.metrics, Error: errorText(err)})
		if err != nil {
			return fmt.Errorf("%s cycle %d: %w", phase, c.Index, err)
		}
	}
	return nil
}

// operate runs f as an operation, which ends as its error says.
func (t *Trial) operate(name string, parent trace.OpID, tags map[string]string, f func(trace.OpID) error) error {
	op := t.Recorder.Begin(name, parent, trace.Moment{Tags: tags})
	err := f(op)
	status := trace.Completed
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		status = trace.Cancelled
	} else if err != nil {
		status = trace.Failed
	}
	t.Recorder.End(op, status, trace.Moment{})
	return err
}

func indexTag(index int) map[string]string { return map[string]string{"index": strconv.Itoa(index)} }

func timed(f func() error) (time.Duration, error) {
	start := time.Now()
	err := f()
	return time.Since(start), err
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return cmp.Or(err.Error(), "failed")
}
