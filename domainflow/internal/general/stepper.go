package general

import (
	"slices"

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
	only      []*equation // by slot: the recurrence's equation if it has just one, which saves a trip to memory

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
		Engine: e, run: run, values: dense[uint64](len(e.stamp)), lastTick: make([]int32, pes), inTick: make([]int32, pes),
		counters: sim.Counters{Jobs: make([]int64, pes), Busy: make([]int64, pes), Peak: make([]int64, pes), Live: e.live},
	}
	if s.number, _ = e.Grid.Numbering(sim.Still); run.Tap != nil {
		s.elements = dense[uint64](len(e.stamp))
	}
	for i, eq := range e.domain.Equations {
		s.equations = append(s.equations, equation{
			eq, e.reads[i], eval.Compile(eq.Expr, eq.Rec.Type, nil).Machine(1),
			eq.Expr.IsCopy() && eq.Expr.Reads[0].Rec.Type == eq.Rec.Type, eq.Carrier(), run.Elements.Of(eq),
		})
	}
	s.only = make([]*equation, e.slots)
	for i, eq := range e.domain.Equations {
		if !slices.ContainsFunc(e.domain.Equations, func(other *ir.Definition) bool { return other != eq && other.Rec == eq.Rec }) {
			s.only[e.sources[eq.Rec.Index].slot] = &s.equations[i]
		}
	}
	return s
}

// Compute implements [sim.Stepper].
func (s *stepper) Compute(tick int64) error {
	record, first := s.run.Tap.WantsTick(tick), s.computed // the first node of the point s.p
	strip := sim.Strip{At: &s.p, Step: sim.Still, Shift: sim.Still}
	for end := s.starts[tick+1]; s.next < end && s.order[s.next] < s.computed; s.next++ {
		n := s.order[s.next]
		newJob := n-first >= s.slots
		if newJob {
			at := n / s.slots
			first = at * s.slots
			s.box.point(&s.p, at)
		}
		e, result := s.only[n-first], s.values[n:n+1]
		if e == nil {
			e = &s.equations[s.equation[n]-1]
		}
		if !s.compute(e, n) {
			return s.run.ZeroDivisor(e.Definition, tick, s.p)
		}
		if s.run.Faults != nil {
			s.run.Tamper(e.Rec, strip, result)
		}
		if (!e.copies || s.run.Faults != nil) && s.run.Watches(e.Rec.Type) && !eval.Value(result[0], trace.Float64).IsFinite() {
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
	if e.copies && s.elements == nil {
		s.values[n] = s.values[e.reads[0].operand(&s.p)]
		return true
	}
	for i := range e.reads {
		operand := e.reads[i].operand(&s.p)
		if e.machine.In[i] = s.values[operand : operand+1]; i == e.carrier && s.elements != nil {
			s.elements[n] = s.elements[operand]
		}
	}
	if e.carrier < 0 && s.elements != nil {
		s.elements[n] = uint64(e.element.Eval(&s.p))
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
