package sim

import (
	"context"
	"errors"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// ErrNonFinite stops a run under Options.StopOnNonFinite.
var ErrNonFinite = errors.New("a value is not finite")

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
	Ports     []*Port
	NonFinite *trace.Event // the first
	Counters  Counters
	Reached   int64 // the last tick begun

	memory    *Memory
	injectors map[*ir.Definition]*Injector
}

// Run simulates the domain. It returns what was done even if it stops early.
func (m *Model) Run(ctx context.Context, memory *Memory, opts Options) (*Run, error) {
	r := &Run{Model: m, Options: opts, memory: memory, injectors: map[*ir.Definition]*Injector{}}
	w := opts.Recorder.Writer()
	if w != nil {
		r.Tap = newTap(opts.Recorder, w, m)
	}
	for _, in := range m.Domain.Injections {
		r.injectors[in] = r.newInjector(in)
	}
	ejector := r.newEjector()
	engine := m.Engine.Start(r)
	phases := r.beginPhases()
	err := r.loop(ctx, w, engine, ejector, phases)
	r.Counters = engine.Finish()
	if closeErr := w.Close(); err == nil {
		err = closeErr
	}
	phases.end(err)
	return r, err
}

func (r *Run) loop(ctx context.Context, w *trace.Writer, engine Stepper, ejector *ejector, phases *phases) error {
	const workPerReport = 1 << 20
	var reported uint64
	if err := r.injectUnread(); err != nil {
		return err
	}
	for tick := range r.Engine.Cycles() + 2 {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err := w.Err(); err != nil {
			return err
		}
		r.Reached = tick
		if err := r.step(tick, engine, ejector); err != nil {
			return err
		}
		if phases != nil {
			phases.observe(tick)
		}
		if r.NonFinite != nil && r.StopOnNonFinite {
			return ErrNonFinite
		}
		if r.Progress != nil && r.Events.Compute-reported >= workPerReport {
			reported = r.Events.Compute
			r.Progress(int64(reported))
		}
	}
	return nil
}

func (r *Run) step(tick int64, engine Stepper, ejector *ejector) error {
	if err := ejector.eject(tick); err != nil {
		return err
	}
	if err := engine.Compute(tick); err != nil {
		return err
	}
	if err := ejector.capture(tick, engine); err != nil {
		return err
	}
	return engine.Inject(tick)
}

// Tamper applies the faults that fall on a strip of rec's values.
func (r *Run) Tamper(rec *ir.Recurrence, s Strip, values []uint64) {
	for i := range r.Faults {
		f := &r.Faults[i]
		if f.Rec != rec {
			continue
		}
		at := 0
		for axis, d := range s.Step {
			if d != 0 {
				at = int((f.At[axis] - s.At[axis]) / d)
				break
			}
		}
		if at >= 0 && at < len(values) && s.Point(at) == f.At {
			values[at] = f.Change(values[at])
		}
	}
}

// Watches reports whether values of a type must still be checked for being finite.
func (r *Run) Watches(t trace.Type) bool { return r.NonFinite == nil && !t.IsInt() }

// SawNonFinite notes the first value that is not finite, which is at point i of a strip.
func (r *Run) SawNonFinite(kind trace.Kind, rec *ir.Recurrence, tick int64, s Strip, i int, word uint64) {
	p := s.Point(i)
	r.NonFinite = &trace.Event{
		Tick: uint64(r.Start + tick), Kind: kind, Domain: r.Domain.Name, Re: rec.Name,
		PE: ir.Coord(r.PE.Apply(p.Vec()).Add(s.Shift.Vec()), len(r.PE)), Point: r.Domain.Coord(p.Vec()),
		Value: eval.Value(word, trace.Float64),
	}
}

// ZeroDivisor returns the error for an integer division by zero.
func (r *Run) ZeroDivisor(def *ir.Definition, tick int64, p poly.Point) error {
	return r.File.Errorf(def.Pos, "integer division by zero in %s, at tick %d", r.Domain.ValueName(def.Rec, p.Vec()), r.Start+tick)
}
