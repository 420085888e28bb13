package general

import (
	"math"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
	"github.com/systole/systole/trace"
)

// A stepper is one run. It implements [sim.Stepper].
type stepper struct {
	*Engine
	run       *sim.Run
	equations []equation

	values, elements []uint64 // by node; elements is nil in a run with no tap
	next             uint32   // in order

	counters    sim.Counters
	lastTick    []int32 // by PE
	inTick      []int32 // by PE: its jobs in that tick
	p, q, shift poly.Point
	number      *poly.Affine
}

type equation struct {
	*ir.Definition
	reads   []read
	machine *eval.Machine
	copies  bool
	carrier int
	element poly.Affine
}

// Start implements [sim.Engine].
func (e *Engine) Start(run *sim.Run) sim.Stepper {
	pes := e.Grid.Size
	s := &stepper{
		Engine: e, run: run, values: make([]uint64, len(e.tick)), lastTick: make([]int32, pes), inTick: make([]int32, pes),
		counters: sim.Counters{Jobs: make([]int64, pes), Busy: make([]int64, pes), Peak: make([]int64, pes), Live: e.live},
	}
	if s.number, _ = e.Grid.Numbering(sim.Still); run.Tap != nil {
		s.elements = make([]uint64, len(e.tick))
	}
	for i, eq := range e.domain.Equations {
		s.equations = append(s.equations, equation{
			eq, e.reads[i], eval.Compile(eq.Expr, eq.Rec.Type, nil).Machine(1),
			eq.Expr.IsCopy() && eq.Expr.Reads[0].Rec.Type == eq.Rec.Type, eq.Carrier(), run.Elements.Of(eq),
		})
	}
	return s
}

// Compute implements [sim.Stepper].
func (s *stepper) Compute(tick int64) error {
	record, at := s.run.Tap.WantsTick(tick), uint32(math.MaxUint32)
	strip := sim.Strip{At: &s.p, Step: sim.Still, Shift: sim.Still}
	for end := s.starts[tick+1]; s.next < end && s.order[s.next] < s.computed; s.next++ {
		n := s.order[s.next]
		newJob := n/s.slots != at
		if newJob {
			at = n / s.slots
			s.box.point(&s.p, at)
		}
		e, result := &s.equations[s.equation[n]-1], s.values[n:n+1]
		if !s.compute(e, n) {
			return s.run.ZeroDivisor(e.Definition, tick, s.p)
		}
		if s.run.Faults != nil {
			s.run.Tamper(e.Rec, strip, result)
		}
		if s.run.Watches(e.Rec.Type) && !eval.Value(result[0], trace.Float64).IsFinite() {
			s.run.SawNonFinite(trace.Compute, e.Rec, tick, strip, 0, result[0])
		}
		if record && s.run.Tap.Wants(e.Rec) && s.run.Tap.Aim(tick, strip, 1) {
			s.run.Tap.Row(trace.Compute, e.Rec, result, s.elements[n:n+1])
		}
		if s.run.Events.Compute++; newJob {
			s.countJob(int32(tick))
		}
	}
	return nil
}

// compute gives node n, at s.p, its value and element.
func (s *stepper) compute(e *equation, n node) bool {
	var operand node
	for i := range e.reads {
		operand = s.operand(&e.reads[i], &s.p, &s.q)
		if e.machine.In[i] = s.values[operand : operand+1]; i == e.carrier && s.elements != nil {
			s.elements[n] = s.elements[operand]
		}
	}
	if e.carrier < 0 && s.elements != nil {
		s.elements[n] = uint64(e.element.Eval(&s.p))
	}
	if e.copies {
		s.values[n] = s.values[operand]
		return true
	}
	return e.machine.Run(s.values[n:n+1], &s.p, sim.Still) < 0
}

func (s *stepper) countJob(tick int32) {
	pe, c := s.number.Eval(&s.p), &s.counters
	if c.Jobs[pe]++; s.lastTick[pe] != tick {
		s.lastTick[pe], s.inTick[pe] = tick, 0
		c.Busy[pe]++
	}
	s.inTick[pe]++
	c.Peak[pe] = max(c.Peak[pe], int64(s.inTick[pe]))
}

// Value implements [sim.Stepper].
func (s *stepper) Value(rec *ir.Recurrence, q *poly.Point, _ int) (word, element uint64) {
	n, _ := s.find(&s.sources[rec.Index], q)
	if s.elements != nil {
		element = s.elements[n]
	}
	return s.values[n], element
}

// Inject implements [sim.Stepper].
func (s *stepper) Inject(tick int64) error {
	strip := sim.Strip{At: &s.q, Step: sim.Still, Shift: &s.shift}
	for ; s.next < s.starts[tick+1]; s.next++ {
		n := s.order[s.next]
		in := s.input(n)
		in.box.point(&s.q, n-in.first)
		s.shiftToReader(&s.shift, &s.q, n)
		j := s.run.Injector(in.Definition)
		if err := j.Make(tick, strip, 1); err != nil {
			return err
		}
		j.Announce(tick, strip)
		if s.values[n] = j.Values[0]; s.elements != nil {
			s.elements[n] = j.Elements[0]
		}
	}
	return nil
}

// Finish implements [sim.Stepper].
func (s *stepper) Finish() sim.Counters { return s.counters }
