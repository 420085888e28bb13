package domainflow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/systole/systole/domainflow/internal/sim"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/trace"
)

// A NonFiniteError ends a run under [Config.StopOnNonFinite].
type NonFiniteError struct {
	Event trace.Event // the first NaN or infinity, without its Element
}

func (e *NonFiniteError) Error() string {
	name := e.Event.Name()
	if e.Event.Kind == trace.Eject {
		name = e.Event.To
	}
	return fmt.Sprintf("stopped at tick %d: %v is %v, on PE %s", e.Event.Tick, name, e.Event.Value, e.Event.PE.PEString())
}

// Run simulates the plan. If rec is not nil it gets every event, the run's
// phases as operations, its counts and its status; the caller closes it.
//
// A run stops early if ctx ends, if the recorder's sink fails, at an integer
// division by zero, or as [Config.StopOnNonFinite] says. It then returns the
// result so far along with the error.
func (p *Plan) Run(ctx context.Context, rec *trace.Recorder) (*Result, error) {
	root := p.beginOperations(rec)
	memory := sim.NewMemory(p.inputs)
	counts, nonFinite, err := p.runDomains(ctx, memory, sim.Options{
		Recorder: rec, Parent: root, Workers: p.config.Workers, StopOnNonFinite: p.config.StopOnNonFinite,
	})
	result := p.summarize(counts)
	result.NonFinite = nonFinite
	result.Outputs = p.keptOutputs(memory)
	if err == nil {
		result.whole = true
		err = result.checkInvariants()
	} else if errors.Is(err, sim.ErrNonFinite) {
		err = &NonFiniteError{*result.NonFinite}
	}
	if rec != nil {
		rec.SetTally(result.Tally())
		endOperations(rec, root, result.Cycles, err)
	}
	return result, err
}

// keptOutputs includes, with nothing written, those of domains that never began.
func (p *Plan) keptOutputs(memory *sim.Memory) map[string]*tensor.Tensor {
	outputs := map[string]*tensor.Tensor{}
	for _, t := range p.program.ir.Tensors {
		if t.Writer == nil || p.discards(t) {
			continue
		}
		contents := memory.Output(t)
		if !slices.Contains(contents.Unwritten, true) {
			contents.Unwritten = nil
		}
		outputs[t.Name] = contents
	}
	return outputs
}

// runDomains runs one domain after another. Each has its own writer, so a
// reader sees them side by side, as their ticks say. It keeps only the counts of
// each, and the first value of all that is not finite, so that their memory is freed.
func (p *Plan) runDomains(ctx context.Context, memory *sim.Memory, opts sim.Options) (counts []domainCounts, first *trace.Event, err error) {
	var done, total int64
	for _, d := range p.domains {
		total += d.Work
	}
	if p.config.Progress != nil {
		opts.Progress = func(work int64) { p.config.Progress(done+work, total) }
	}
	for _, d := range p.domains {
		memory.Prepare(d.Domain)
		run, err := d.Run(ctx, memory, opts)
		counts = append(counts, domainCounts{run.Demand, run.Events, run.Reached, run.Through})
		if first == nil || run.NonFinite != nil && run.NonFinite.Tick < first.Tick {
			first = run.NonFinite
		}
		if err != nil {
			return counts, first, err
		}
		memory.Release(p.discardedAfter(d.Domain))
		done += d.Work
		if opts.Progress != nil {
			opts.Progress(0)
		}
	}
	return counts, first, nil
}

// beginOperations begins the run's operation, and records the loading and
// planning that came before there was a recorder.
func (p *Plan) beginOperations(rec *trace.Recorder) trace.OpID {
	loaded, planned := p.program.loaded, p.planned
	root := rec.Begin("run", 0, trace.Moment{Time: loaded.begin})
	past := func(name string, begin, end time.Time) {
		rec.End(rec.Begin(name, root, trace.Moment{Time: begin}), trace.Completed, trace.Moment{Time: end})
	}
	past("load", loaded.begin, loaded.end)
	past("plan", planned.begin, planned.end)
	return root
}

func endOperations(rec *trace.Recorder, root trace.OpID, cycles int64, err error) {
	end, status := trace.Moment{Tick: uint64(cycles + 1)}, sim.Status(err)
	if err != nil {
		end.Tags = map[string]string{"error": err.Error()}
	}
	rec.End(root, status, end)
	if status == trace.Cancelled {
		status = trace.Interrupted
	}
	rec.SetStatus(status)
}
