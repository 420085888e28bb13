package sim

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/systole/systole/internal/task"
)

// A FoldedEngine has folds that can run apart, each once those that it reads from have.
type FoldedEngine interface {
	Engine
	// Share returns steppers that pass values between some runs.
	Share(runs []*Run) []FoldStepper
}

// A FoldStepper does one fold at a time.
type FoldStepper interface {
	Stepper
	// Open gives the run the tasks of a fold, which it must finish before the next.
	Open(fold int)
}

// A crew computes independent folds side by side. Values do not depend on the
// order of the folds, but a trace and the first failure do. So a crew records
// nothing, and gives up at anything but plain success, which leaves the run to
// come upon that in its own order.
type crew struct {
	*Run
	captures [][]int // by fold, in the plan's list

	readers [][]int // by fold
	waits   []int   // by fold, its sources that are not done
	ready   []int   // in order, which keeps few values waiting between folds
}

// A finishedFold is what a worker reports.
type finishedFold struct {
	fold int
	work uint64
}

// computeSideBySide does all of a run but the scattered ejections, and reports whether it could.
func (r *Run) computeSideBySide(ctx context.Context) bool {
	engine, folded := r.Engine.(FoldedEngine)
	if !folded || r.Workers < 2 || r.Tap != nil || len(r.Timetable.Folds) < 2 {
		return false
	}
	c := r.newCrew()
	runs := make([]*Run, min(r.Workers, len(r.Timetable.Folds)))
	for i := range runs {
		runs[i] = r.newRun(r.memory, Options{StopOnNonFinite: true})
		runs[i].held, runs[i].inputs = r.held, r.inputs
	}
	// With a fold in hand for each, no worker waits for the next.
	folds, finished := make(chan int, len(runs)), make(chan finishedFold, 2*len(runs))
	group, ctx := errgroup.WithContext(ctx)
	for i, stepper := range engine.Share(runs) {
		group.Go(task.Guard(func() error { return c.work(ctx, runs[i], stepper, folds, finished) }))
	}
	done := c.direct(ctx, folds, finished)
	close(folds)
	if group.Wait() != nil || !done {
		r.memory.unwrite(r.Domain)
		return false
	}
	for _, run := range runs {
		r.Events.Inject += run.Events.Inject
		r.Events.Compute += run.Events.Compute
		r.Events.Eject += run.Events.Eject
	}
	return true
}

func (r *Run) newCrew() *crew {
	t := r.Timetable
	n := len(t.Folds)
	c := &crew{Run: r, captures: make([][]int, n), readers: make([][]int, n), waits: make([]int, n)}
	for fold := range n {
		for _, source := range t.Sources(&t.Folds[fold]) {
			c.readers[source] = append(c.readers[source], fold)
			c.waits[fold]++
		}
		if c.waits[fold] == 0 {
			c.ready = append(c.ready, fold)
		}
	}
	for i := range r.Captures {
		if x := r.Operand(&r.Captures[i]); x.Injection == nil {
			c.captures[x.Fold] = append(c.captures[x.Fold], i)
		}
	}
	return c
}

// direct hands out folds as they become ready, and reports whether all were done.
func (c *crew) direct(ctx context.Context, folds chan<- int, finished <-chan finishedFold) bool {
	var work uint64
	for left := len(c.waits); left > 0; {
		offer, next := folds, 0
		if len(c.ready) > 0 {
			next = c.ready[0]
		} else {
			offer = nil
		}
		select {
		case <-ctx.Done():
			return false
		case offer <- next:
			c.ready = c.ready[1:]
		case f := <-finished:
			left--
			work += f.work
			c.report(work)
			c.unblock(f.fold)
		}
	}
	return true
}

func (c *crew) unblock(fold int) {
	for _, reader := range c.readers[fold] {
		c.waits[reader]--
		if c.waits[reader] == 0 {
			at, _ := slices.BinarySearch(c.ready, reader)
			c.ready = slices.Insert(c.ready, at, reader)
		}
	}
}

func (c *crew) work(ctx context.Context, run *Run, stepper FoldStepper, folds <-chan int, finished chan<- finishedFold) error {
	capturer := run.newCapturer(stepper)
	for fold := range folds {
		before := run.Events.Compute
		stepper.Open(fold)
		for _, i := range c.captures[fold] {
			operand := c.Operand(&c.Captures[i])
			capturer.start(&c.Captures[i], &operand)
		}
		if err := run.loop(ctx); err != nil {
			return err
		}
		select {
		case finished <- finishedFold{fold, run.Events.Compute - before}:
		case <-ctx.Done():
		}
	}
	return nil
}
