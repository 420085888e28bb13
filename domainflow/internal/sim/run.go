package sim

import (
	"cmp"
	"context"
	"errors"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// ErrNonFinite stops a run under Options.StopOnNonFinite.
var ErrNonFinite = errors.New("a value is not finite")

// A run looks at its context and its writer after so many ticks or compute
// events, and reports its progress after so many events.
const (
	ticksPerPoll  = 1 << 10
	workPerPoll   = 1 << 16
	workPerReport = 1 << 20
)

// Options are the choices for one run of a domain.
type Options struct {
	Recorder        *trace.Recorder
	Parent          trace.OpID
	Workers         int
	StopOnNonFinite bool
	Progress        func(work int64) // may be nil
}

// A Run is one domain being simulated, and then what came of that.
type Run struct {
	*Model
	Options
	Tap *Tap // nil if nothing is recorded

	Events    trace.EventCounts
	NonFinite *trace.Event // the first
	Reached   int64        // the last tick begun
	Demand    *mapping.Demand
	Through   int64 // the last tick that Demand counts

	// CountedJobs, if the engine sets it, gives the jobs that it has done.
	CountedJobs func() mapping.Jobs

	agenda
	memory    *Memory
	held      *holdings
	inputs    *inputCache
	exits     []exitRoutines
	writer    *trace.Writer
	phases    *phases
	allFinite bool  // so far
	err       error // that ends the run
	failedIn  Phase
	reported  uint64
}

func (m *Model) newRun(memory *Memory, opts Options) *Run {
	r := &Run{Model: m, Options: opts, memory: memory, writer: opts.Recorder.Writer(), allFinite: true}
	if r.writer != nil {
		r.Tap = newTap(opts.Recorder, r.writer, m)
	}
	return r
}

// Run simulates the domain. It returns what was done even if it stops early.
func (m *Model) Run(ctx context.Context, memory *Memory, opts Options) (*Run, error) {
	r := m.newRun(memory, opts)
	r.held, r.inputs = &holdings{}, &inputCache{}
	r.phases = r.beginPhases()
	err := r.simulate(ctx)
	err = cmp.Or(err, r.account(), r.writer.Close())
	r.phases.end(err)
	return r, err
}

// account works out the demand, and which elements were written, from how far the run came.
// If that is too intricate, the demand is none.
func (r *Run) account() (err error) {
	defer func() {
		if r.Demand == nil {
			r.Demand = &mapping.Demand{Jobs: mapping.Jobs{Count: make([]int64, r.Grid.Size)}}
		}
	}()
	defer poly.Recover(&err)
	r.Through = r.doneThrough(Computing)
	if r.CountedJobs != nil {
		r.Demand = r.DemandWith(r.CountedJobs(), r.Through)
	} else {
		r.Demand = r.Itinerary.Demand(r.Through)
	}
	ejected := r.doneThrough(Ejecting)
	if ejected > r.Through {
		r.AddEjections(r.Demand, ejected)
	}
	for t, contents := range r.memory.Outputs {
		if t.Writer == r.Domain {
			r.ClearWritten(t, contents.Unwritten, ejected)
		}
	}
	return nil
}

// doneThrough returns the last tick in which a phase was completed.
func (r *Run) doneThrough(phase Phase) int64 {
	if r.err != nil && r.failedIn <= phase {
		return r.Reached - 1
	}
	return r.Reached
}

func (r *Run) simulate(ctx context.Context) (err error) {
	defer poly.Recover(&err)
	var stepper Stepper
	if !r.computeSideBySide(ctx) {
		stepper = r.Engine.Start(r)
	}
	r.feedScattered(stepper)
	if err := r.loop(ctx); err != nil {
		return err
	}
	r.Reached = r.Cycles + 1
	return nil
}

// loop does all the tasks of the agenda.
func (r *Run) loop(ctx context.Context) error {
	var ticksLeft int
	var pollAt uint64
	defer func() { r.soon = wheel{} }() // a worker's next fold may be an earlier one
	for tick := r.earliest(); tick != Never; tick = r.finish(tick) {
		first, end := tick, r.begin(tick)
		for ; tick < end && len(r.active) > 0; tick++ {
			ticksLeft--
			if ticksLeft < 0 || r.Events.Compute >= pollAt {
				if err := r.poll(ctx); err != nil {
					return err
				}
				ticksLeft, pollAt = ticksPerPoll, r.Events.Compute+workPerPoll
			}
			err := r.step(tick)
			// Every task of a stretch runs near both of its ends, so no phase begins or ends between them.
			if r.phases != nil && (min(tick-first, end-1-tick) < maxBusyPace || r.Timetable == nil || err != nil) {
				r.phases.observe(tick)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Run) poll(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r.report(r.Events.Compute)
	return r.writer.Err()
}

func (r *Run) report(work uint64) {
	if r.Progress != nil && work >= r.reported+workPerReport {
		r.reported = work
		r.Progress(int64(work))
	}
}

// step does what is due in one tick.
func (r *Run) step(tick int64) error {
	r.Reached = tick
	computed := r.Events.Compute
	for _, t := range r.active {
		if t.next != tick {
			continue
		}
		t.run()
		if r.err != nil {
			r.failedIn = t.phase
			if t.phase == Computing {
				r.Events.Compute = computed // the tick's values are not recorded
			}
			return r.err
		}
	}
	if !r.allFinite && r.StopOnNonFinite {
		return ErrNonFinite
	}
	return nil
}

// Fail ends the run after the task at hand, unless err is nil.
func (r *Run) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// FirstAlarming returns the place of the run's first value that is not finite, if that
// is among some of rec, and else -1. An infinity that the program asks for does not count.
func (r *Run) FirstAlarming(rec *ir.Recurrence, words []uint64) int {
	switch {
	case !r.allFinite || rec.Type.IsInt():
		return -1
	case rec.MayBeInfinite:
		return eval.FirstNaN(words)
	}
	return eval.FirstNonFinite(words)
}

// SawNonFinite notes the first value that is not finite.
func (r *Run) SawNonFinite(kind trace.Kind, rec *ir.Recurrence, tick int64, at Spot, word uint64) {
	p := at.Point.Vec()
	r.allFinite = false
	r.NonFinite = &trace.Event{
		Tick: uint64(r.Start + tick), Kind: kind, Domain: r.Domain.Name, Re: rec.Name,
		PE: ir.Coord(r.Mapping.PE.Apply(p).Add(at.Shift.Vec()), len(r.Mapping.PE)), Point: r.Domain.Coord(p),
		Value: trace.Float64.Value(word),
	}
}

// Failure returns the error for a value that cannot be computed, as for a division by zero.
func (r *Run) Failure(def *ir.Definition, tick int64, p poly.Point, cause string) error {
	return r.File.Errorf(def.Pos, "%s in %s, at tick %d", cause, r.Domain.ValueName(def.Rec, p.Vec()), r.Start+tick)
}
