package general

import (
	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
	"github.com/systole/systole/trace"
)

// A stepper is one run. It implements [sim.PointStepper].
type stepper struct {
	*Engine
	run       *sim.Run
	batches   []batch         // by equation
	pending   []*batch        // those that are not empty
	injectors []*sim.Injector // by injection

	values, elements []uint64 // by node; elements is nil in a run with no tap
	next             uint32   // of the events

	p, q, shift    poly.Point
	counter        *jobCounter
	resolver       resolver
	nodes, results [maxLanes]uint64
}

// A batch is values of one equation. The values of a tick depend on each other
// only within a point, so they can wait to be computed together.
type batch struct {
	*piece
	lanes
	points  [maxLanes]uint32 // numbers, from which flush sets the lanes
	opens   [maxLanes]bool   // whether the value is the first of its job
	machine *eval.Machine
	carrier int
	element poly.Affine
}

// Start implements [sim.Engine].
func (e *Engine) Start(run *sim.Run) sim.Stepper {
	s := &stepper{Engine: e, run: run, counter: e.newJobCounter(), values: sim.Dense[uint64](len(e.stamp))}
	if run.Tap != nil {
		s.elements = sim.Dense[uint64](len(e.stamp))
	}
	for _, p := range e.equations() {
		s.batches = append(s.batches, batch{
			piece: p, lanes: newLanes(e.box.rank), machine: eval.Compile(p.Expr, p.Rec.Type, nil).Machine(maxLanes),
			carrier: p.Carrier(), element: run.Elements.Of(p.Definition),
		})
	}
	for _, in := range e.pieces[len(e.domain.Equations):] {
		s.injectors = append(s.injectors, run.NewInjector(in.Definition))
	}
	run.CountedJobs = s.counter.jobs
	return run.Pointwise(s, e.cycles)
}

// Compute implements [sim.PointStepper].
func (s *stepper) Compute(tick int64) error {
	points := s.eventPoint[s.next:s.starts[tick+1]]
	pieces, batches := s.eventPiece[s.next:][:len(points)], s.batches
	job := int64(-1)
	i := 0
	for ; i < len(points) && int(pieces[i]) < len(batches); i++ {
		point, b := points[i], &batches[pieces[i]]
		if b.count == maxLanes || b.readsHere && s.needsHere(b.piece, point) {
			if err := s.flush(tick); err != nil {
				return err
			}
		}
		lane := uint(b.count) % maxLanes
		b.points[lane], b.opens[lane] = point, int64(point) != job
		job = int64(point)
		b.count++
		if lane == 0 {
			s.pending = append(s.pending, b)
		}
	}
	s.next += uint32(i)
	return s.flush(tick)
}

func (s *stepper) needsHere(p *piece, point uint32) bool {
	s.box.point(&s.p, point)
	return p.needsHere(&s.p)
}

func (s *stepper) flush(tick int64) error {
	for _, b := range s.pending {
		b.setPoints(&s.box, b.points[:b.count])
		s.counter.add(&b.lanes, &b.opens, tick)
		if err := s.computeBatch(b, tick); err != nil {
			return err
		}
		s.run.Events.Compute += uint64(b.count)
		b.count = 0
	}
	s.pending = s.pending[:0]
	return nil
}

// gather finds a batch's nodes, loads its operands and passes on their elements.
// Operands are far apart in memory; in loops this short, many load at once.
func (s *stepper) gather(b *batch) []uint64 {
	nodes, values := s.nodes[:b.count], s.values
	s.resolver.locate(nodes, &b.lanes, &b.self)
	for i, r := range b.reads {
		operands := b.machine.In[i][:b.count]
		s.resolver.resolve(operands, &b.lanes, r)
		for lane := 0; i == b.carrier && s.elements != nil && lane < len(operands); lane++ {
			s.elements[nodes[lane]] = s.elements[operands[lane]]
		}
		for lane, n := range operands {
			operands[lane] = values[n]
		}
	}
	for lane := 0; b.carrier < 0 && s.elements != nil && lane < len(nodes); lane++ {
		s.elements[nodes[lane]] = uint64(b.element.Eval(b.point(&s.q, lane)))
	}
	for lane := 0; len(b.machine.In) > len(b.reads) && lane < len(nodes); lane++ {
		b.machine.Place(lane, b.point(&s.q, lane))
	}
	return nodes
}

func (s *stepper) computeBatch(b *batch, tick int64) error {
	r, nodes, results := s.run, s.gather(b), s.results[:b.count]
	at := func(lane int) sim.Spot { return sim.Spot{Point: b.point(&s.q, lane), Shift: sim.Still} }
	if lane := b.machine.RunGathered(results); lane >= 0 {
		return r.Failure(b.Definition, tick, *at(lane).Point, b.machine.Cause())
	}
	for lane := 0; r.Faults != nil && lane < len(results); lane++ {
		results[lane] = r.Tamper(b.Rec, at(lane).Point, results[lane])
	}
	if lane := r.FirstAlarming(b.Rec, results); lane >= 0 {
		r.SawNonFinite(trace.Compute, b.Rec, tick, at(lane), results[lane])
	}
	for lane, word := range results {
		s.values[nodes[lane]] = word
	}
	if r.Tap.Wants(b.Rec) && r.Tap.WantsTick(tick) {
		for lane, n := range nodes {
			r.Tap.Event(trace.Compute, b.Rec, tick, at(lane), results[lane], s.elements[n])
		}
	}
	return nil
}

// Value implements [sim.PointStepper].
func (s *stepper) Value(rec *ir.Recurrence, q *poly.Point) (word, element uint64) {
	_, n := s.find(rec, q)
	if s.elements != nil {
		element = s.elements[n]
	}
	return s.values[n], element
}

// Inject implements [sim.PointStepper].
func (s *stepper) Inject(tick int64) error {
	for ; s.next < s.starts[tick+1]; s.next++ {
		in := s.pieces[s.eventPiece[s.next]]
		in.box.point(&s.q, s.eventPoint[s.next])
		n, j := in.self.node(&s.q), s.injectors[int(in.number)-len(s.batches)]
		s.shiftToReader(&s.shift, &s.q, n)
		word, element, err := j.Inject(tick, sim.Spot{Point: &s.q, Shift: &s.shift})
		if err != nil {
			return err
		}
		s.values[n] = word
		if s.elements != nil {
			s.elements[n] = element
		}
	}
	return nil
}
