package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/systole/systole/trace"
)

// roundEvery is the least time between looks at a growing trace, each of which
// ends a batch and reads some chunks again. A test shortens it.
var roundEvery = 100 * time.Millisecond

// A watch is told how following goes.
type watch interface {
	sawEvents(*segment)
	// sawEnd comes before the summary, and may refuse it.
	sawEnd(context.Context) error
}

// A follower replays a growing trace in rounds, as the points that a replay of
// the finished trace will have.
//
// A value's point depends on the values before it in its tick: those of its own
// writer, and of every writer made earlier. So it is due once those writers have
// closed or gone on to a later tick, and until then it waits in the file. Each
// round numbers the ticks that have values due just as a whole replay does,
// reading all writers, and passes on only what is new.
type follower struct {
	walker
	out         *batcher
	tail        *trace.Tail
	intervalOut *intervalWriter // nil if there are none
	writers     map[int]*writerProgress
	open        int // no earlier writer is open
}

// writerProgress is how far one writer's values have been read and replayed.
type writerProgress struct {
	last    uint64 // the tick of the last value read
	waiting bool   // some have not been replayed
	next    uint64 // the first tick that may have such
	done    int    // the segments of that tick that have been

	// In this round:
	due     bool
	through uint64 // the last tick that is due
	skip    int    // the segments of next still to pass over
	passed  int    // the segments of through so far
}

// follow passes on all the points of a plan whose trace is growing.
func follow(out *batcher, p *plan) error {
	f := &follower{walker: walker{plan: p, ctx: out.ctx}, out: out, tail: p.reader.Tail(trace.Filter{}), writers: map[int]*writerProgress{}}
	f.visit = f.pass
	if p.Interval > 0 {
		f.intervalOut = newIntervalWriter(f.ctx, p.surveyor(out.addLine))
	}
	err := f.rounds()
	if errors.Is(err, trace.ErrDamaged) && f.reader.Growing() {
		// A file that is written over while it is read looks damaged at first.
		err = cmp.Or(f.replacement(), err)
	}
	if errors.Is(err, trace.ErrDamaged) || errors.Is(err, trace.ErrReplaced) {
		p.abandoned = true
		p.fault = err
		err = nil
	}
	if errors.Is(err, ErrRefused) { // which promises that nothing was sent
		return fmt.Errorf("following stopped: %v", err) //nolint:errorlint // see above
	}
	return err
}

// replacement looks at the file once, and returns the error if it has been replaced.
func (f *follower) replacement() error {
	impatient, cancel := context.WithCancel(f.ctx)
	cancel()
	if err := f.reader.Wait(impatient); errors.Is(err, trace.ErrReplaced) {
		return err
	}
	return nil
}

func (f *follower) rounds() error {
	for f.reader.Growing() {
		rested := time.After(roundEvery)
		if err := f.round(); err != nil {
			return err
		}
		if err := f.out.flush(); err != nil {
			return err
		}
		select {
		case <-rested:
		case <-f.ctx.Done():
		}
		if err := f.reader.Wait(f.ctx); err != nil {
			return err
		}
	}
	if err := f.round(); err != nil {
		return err
	}
	return f.finish()
}

func (f *follower) round() error {
	f.info = f.reader.Info()
	if f.intervalOut != nil {
		if err := f.checkIntervals(); err != nil {
			return err
		}
	}
	if err := f.checkDamage(); err != nil {
		return err
	}
	if err := f.eachNewRow(f.tail, f.read); err != nil {
		return err
	}
	if err := f.checkDamage(); err != nil {
		return err
	}
	for _, ticks := range f.schedule() {
		if err := f.values(&ticks, true); err != nil {
			return err
		}
	}
	for id, w := range f.writers {
		w.endRound()
		if !w.waiting && f.reader.WriterClosed(id) {
			delete(f.writers, id)
		}
	}
	return nil
}

// checkDamage stops at damage, past which the finished trace may hold events
// that would number the others differently.
func (f *follower) checkDamage() error {
	if err := f.tail.Err(); errors.Is(err, trace.ErrDamaged) {
		return fmt.Errorf("%w; a replay of the finished trace takes all that is sound", err)
	}
	return nil
}

// read takes a row that is new in the file.
func (f *follower) read(row *trace.Row) error {
	e := &row.First
	if f.intervalOut != nil && slices.Contains(intervalKinds, e.Kind) {
		if err := f.intervalOut.add(row); err != nil {
			return err
		}
	}
	switch {
	case e.Kind.HasValue():
		w := f.writers[row.Writer]
		if w == nil {
			w = &writerProgress{next: e.Tick}
			f.writers[row.Writer] = w
		}
		w.last = e.Tick
		w.waiting = true
	case f.wantsJobs && f.jobsAsWritten():
		return f.job(row)
	}
	return nil
}

// schedule decides what is due of each writer, and returns the ticks to read for it.
func (f *follower) schedule() []trace.TickRange {
	var ranges []trace.TickRange
	limit := uint64(math.MaxUint64) // the last tick that earlier writers are done with
	checked := f.open               // the writers before it are accounted for in limit
	growing := f.reader.Growing()
	for _, id := range slices.Sorted(maps.Keys(f.writers)) {
		if growing {
			f.open = firstOpenWriter(f.reader, f.open, id)
		}
		if growing && firstOpenWriter(f.reader, max(checked, f.open), id) < id {
			break // a writer with no values yet may start at any tick
		}
		w := f.writers[id]
		if through := min(w.last, limit); w.waiting && w.next <= through {
			w.startRound(through)
			ranges = append(ranges, trace.TickRange{First: w.next, Last: through})
		}
		checked = id + 1
		if !growing || f.reader.WriterClosed(id) {
			continue
		}
		if w.last == 0 {
			break
		}
		limit = min(limit, w.last-1)
	}
	return unite(ranges, f.Filter.Ticks)
}

// firstOpenWriter returns the first writer from one up to another that may
// record more, or else the latter.
func firstOpenWriter(r *trace.Reader, from, to int) int {
	for from < to && r.WriterClosed(from) {
		from++
	}
	return from
}

// unite returns the ticks that are in any of some ranges and in a window, in ranges that do not overlap.
func unite(ranges []trace.TickRange, window *trace.TickRange) (united []trace.TickRange) {
	slices.SortFunc(ranges, func(a, b trace.TickRange) int { return cmp.Compare(a.First, b.First) })
	for _, r := range ranges {
		if !window.Overlaps(r) {
			continue
		}
		if window != nil {
			r = trace.TickRange{First: max(r.First, window.First), Last: min(r.Last, window.Last)}
		}
		if n := len(united) - 1; n >= 0 && r.First <= united[n].Last {
			united[n] = including(united[n], r.Last)
		} else {
			united = append(united, r)
		}
	}
	return united
}

func (w *writerProgress) startRound(through uint64) {
	w.due = true
	w.through = through
	w.skip = w.done
	w.passed = 0
}

// admit reports whether the writer's next segment, of some tick, is due and new.
func (w *writerProgress) admit(tick uint64) bool {
	if w == nil || !w.due || tick < w.next || tick > w.through {
		return false
	}
	if tick == w.through {
		w.passed++
	}
	if tick == w.next && w.skip > 0 {
		w.skip--
		return false
	}
	return true
}

func (w *writerProgress) endRound() {
	switch {
	case !w.due:
	case w.through < w.last:
		w.next = w.through + 1
		w.done = 0
	default: // its last tick may get more
		w.next = w.last
		w.done = w.passed
		w.waiting = false
	}
	w.due = false
}

// pass checks and sends a segment, unless it is of values that are not due or not new.
func (f *follower) pass(s *segment) error {
	if s.template.shape.Kind.HasValue() && !f.writers[s.writer].admit(s.tick) {
		return nil
	}
	f.note(s)
	if err := cmp.Or(f.checkStride(), f.checkTimes()); err != nil {
		return err
	}
	if f.watch != nil {
		f.watch.sawEvents(s)
	}
	return f.out.addEvents(f.plan, s)
}

// finish sends what needs the whole trace.
func (f *follower) finish() error {
	if !f.jobsAsWritten() {
		if err := f.jobs(); err != nil {
			return err
		}
	}
	if f.intervalOut != nil {
		if err := f.intervalOut.close(); err != nil {
			return err
		}
	}
	if err := f.out.flush(); err != nil {
		return err
	}
	f.fault = f.readFault
	if err := f.surveySummary(); err != nil {
		return err
	}
	if f.watch != nil {
		if err := f.watch.sawEnd(f.ctx); err != nil {
			return err
		}
	}
	if err := f.summarize(f.out.addLine); err != nil {
		return err
	}
	return f.out.flush()
}
