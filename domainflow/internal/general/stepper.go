package general

import (
	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
	"github.com/systole/systole/trace"
)

const batchSize = 128

// A stepper is one run. It implements [sim.Stepper].
type stepper struct {
	*Engine
	run     *sim.Run
	batches []batch  // by equation
	pending []*batch // those that are not empty

	values, elements []uint64 // by node; elements is nil in a run with no tap
	next             uint32   // of the events

	pes         []peCount
	number      *poly.Affine // of a point's PE
	p, q, shift poly.Point
	results     [batchSize]uint64
}

type peCount struct {
	jobs, busy, peak uint32
	tick, inTick     uint32 // the last with a job, and its jobs
}

// A batch is values of one equation whose operands have been found. The values
// of a tick depend on each other only within a point, so they can wait to be
// computed together.
type batch struct {
	*piece
	machine *eval.Machine
	carrier int
	element poly.Affine

	count         int
	nodes, points [batchSize]uint32
}

// Start implements [sim.Engine].
func (e *Engine) Start(run *sim.Run) sim.Stepper {
	s := &stepper{Engine: e, run: run, values: dense[uint64](len(e.stamp)), pes: make([]peCount, e.Grid.Size)}
	if s.number, _ = e.Grid.Numbering(sim.Still); run.Tap != nil {
		s.elements = dense[uint64](len(e.stamp))
	}
	for _, p := range e.equations() {
		s.batches = append(s.batches, batch{
			piece: p, machine: eval.Compile(p.Expr, p.Rec.Type, nil).Machine(batchSize), carrier: p.Carrier(), element: run.Elements.Of(p.Definition),
		})
	}
	return s
}

// Compute implements [sim.Stepper].
func (s *stepper) Compute(tick int64) error {
	job := int64(-1) // the number of s.p
	for end := s.starts[tick+1]; s.next < end && int(s.eventPiece[s.next]) < len(s.batches); s.next++ {
		point, b := s.eventPoint[s.next], &s.batches[s.eventPiece[s.next]]
		if int64(point) != job {
			job = int64(point)
			s.box.point(&s.p, point)
			s.pes[s.number.Eval(&s.p)].add(uint32(tick))
		}
		if !s.gather(b, point, false) {
			if err := s.flush(tick); err != nil {
				return err
			}
			s.gather(b, point, true)
		}
	}
	return s.flush(tick)
}

func (c *peCount) add(tick uint32) {
	if c.jobs++; c.tick != tick {
		c.tick, c.inTick = tick, 0
		c.busy++
	}
	c.inTick++
	c.peak = max(c.peak, c.inTick)
}

// gather adds the value at s.p to its batch. Unless the batches were just
// flushed, it fails if that one is full or an operand may still be in one.
func (s *stepper) gather(b *batch, point uint32, flushed bool) bool {
	lane := b.count
	if lane == batchSize {
		return false
	}
	n := b.self.node(&s.p)
	for i, r := range b.reads {
		t, operand := r.resolve(&s.p)
		if !flushed && t.isHere(&s.p) {
			return false
		}
		b.machine.In[i][lane] = uint64(operand)
	}
	if s.elements != nil && b.carrier < 0 {
		s.elements[n] = uint64(b.element.Eval(&s.p))
	}
	if len(b.machine.In) > len(b.reads) {
		b.machine.Place(lane, &s.p)
	}
	if b.nodes[lane], b.points[lane], b.count = n, point, lane+1; lane == 0 {
		s.pending = append(s.pending, b)
	}
	return true
}

func (s *stepper) flush(tick int64) error {
	for _, b := range s.pending {
		if err := s.computeBatch(b, tick); err != nil {
			return err
		}
		s.run.Events.Compute += uint64(b.count)
		b.count = 0
	}
	s.pending = s.pending[:0]
	return nil
}

func (s *stepper) computeBatch(b *batch, tick int64) error {
	r, results := s.run, s.results[:b.count]
	at := func(lane int) sim.Strip {
		s.box.point(&s.q, b.points[lane])
		return sim.Strip{At: &s.q, Step: sim.Still, Shift: sim.Still}
	}
	// Operands are far apart in memory. In loops this short, many load at once.
	for i := range b.reads {
		operands := b.machine.In[i][:b.count]
		for lane := 0; i == b.carrier && s.elements != nil && lane < len(operands); lane++ {
			s.elements[b.nodes[lane]] = s.elements[operands[lane]]
		}
		for lane, n := range operands {
			operands[lane] = s.values[n]
		}
	}
	if lane := b.machine.RunGathered(results); lane >= 0 {
		return r.ZeroDivisor(b.Definition, tick, *at(lane).At)
	}
	for lane := 0; r.Faults != nil && lane < len(results); lane++ {
		r.Tamper(b.Rec, at(lane), results[lane:lane+1])
	}
	if r.Watches(b.Rec.Type) {
		if lane := eval.FirstNonFinite(results); lane >= 0 {
			r.SawNonFinite(trace.Compute, b.Rec, tick, at(lane), 0, results[lane])
		}
	}
	for lane, word := range results {
		s.values[b.nodes[lane]] = word
	}
	if r.Tap.Wants(b.Rec) && r.Tap.WantsTick(tick) {
		for lane, n := range b.nodes[:b.count] {
			if r.Tap.Aim(tick, at(lane), 1) {
				r.Tap.EvenRow(trace.Compute, b.Rec, results[lane:lane+1], s.elements[n], s.elements[n])
			}
		}
	}
	return nil
}

// Value implements [sim.Stepper].
func (s *stepper) Value(rec *ir.Recurrence, q *poly.Point, _ int) (word, element uint64) {
	_, n := s.find(rec, q)
	if s.elements != nil {
		element = s.elements[n]
	}
	return s.values[n], element
}

// Inject implements [sim.Stepper].
func (s *stepper) Inject(tick int64) error {
	strip := sim.Strip{At: &s.q, Step: sim.Still, Shift: &s.shift}
	for ; s.next < s.starts[tick+1]; s.next++ {
		in := s.pieces[s.eventPiece[s.next]]
		in.box.point(&s.q, s.eventPoint[s.next])
		n, j := in.self.node(&s.q), s.run.Injector(in.Definition)
		s.shiftToReader(&s.shift, &s.q, n)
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
func (s *stepper) Finish() sim.Counters {
	c := sim.Counters{Live: s.live, Jobs: make([]int64, len(s.pes)), Busy: make([]int64, len(s.pes)), Peak: make([]int64, len(s.pes))}
	for i, pe := range s.pes {
		c.Jobs[i], c.Busy[i], c.Peak[i] = int64(pe.jobs), int64(pe.busy), int64(pe.peak)
	}
	return c
}
