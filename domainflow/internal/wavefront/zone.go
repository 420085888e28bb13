package wavefront

import (
	"cmp"

	"golang.org/x/sync/errgroup"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
	"github.com/systole/systole/internal/task"
	"github.com/systole/systole/trace"
)

// minWorkerValues is the least work for which another goroutine is worth waking.
const minWorkerValues = 1 << 15

// A zone is the equations of a [mapping.Zone], bound to the fold and the tick at hand.
type zone struct {
	step      *poly.Point
	equations []equation
	computed  []*equation // those that are more than a forwarding
	recorded  []*equation
}

type equation struct {
	*ir.Definition
	machine int
	result  access
	reads   []access
	carrier *access // nil if the element is not copied from a read
	// element is the recurrence's form if it has one, and else that of an equation that reads nothing.
	element     poly.Affine
	elementStep int64
	watched     bool // it can be the first to give a value that is not finite
}

// An access is a recurrence at an offset from the point being computed.
type access struct {
	address          poly.Affine
	base, stride     int64
	values, elements []uint64

	rec   int
	delay int64
}

// A worker is what one goroutine needs to compute rows.
type worker struct {
	machines []*eval.Machine
	result   []uint64
	elements []uint64

	nonFinite, zeroDivisor finding // the first of each
}

// A finding is one value in a list of rows.
type finding struct {
	equation  *equation
	row, lane int
	word      uint64
}

func (s *stepper) compileZones() {
	var kernels []*eval.Kernel
	machines := map[*ir.Definition]int{}
	for i, eq := range s.Domain.Equations {
		kernels, machines[eq] = append(kernels, eval.Compile(eq.Expr, eq.Rec.Type, nil)), i
	}
	for range max(s.run.Workers, 1) {
		w := &worker{result: make([]uint64, sim.Width), elements: make([]uint64, sim.Width)}
		for _, k := range kernels {
			w.machines = append(w.machines, k.Machine(sim.Width))
		}
		s.workers = append(s.workers, w)
	}
	s.zones = make([]zone, len(s.Zones))
	for i := range s.zones {
		z := &s.zones[i]
		z.step, z.equations = &s.Jobs[i].Sweep.Step, make([]equation, len(s.Zones[i].Equations))
		for j, eq := range s.Zones[i].Equations {
			e := &z.equations[j]
			s.compileEquation(e, eq, z.step)
			e.machine = machines[eq]
			if !s.layouts[eq.Rec.Index].forwarded {
				z.computed = append(z.computed, e)
			}
			if s.run.Tap.Wants(eq.Rec) {
				z.recorded = append(z.recorded, e)
			}
		}
	}
}

func (s *stepper) compileEquation(e *equation, eq *ir.Definition, step *poly.Point) {
	reach := func(rec *ir.Recurrence, d poly.Vec) access {
		address := s.layouts[rec.Index].address
		return access{address: address.Shifted(d.Neg()), stride: address.Step(step), rec: rec.Index, delay: s.Tau.Dot(d)}
	}
	*e = equation{Definition: eq, result: reach(eq.Rec, poly.Vec{}), element: s.run.Elements.Of(eq)}
	if form := s.elements[eq.Rec.Index]; form != nil {
		e.element = *form
	}
	e.elementStep = e.element.Step(step)
	for _, read := range eq.Expr.Reads {
		e.reads = append(e.reads, reach(read.Rec, mapping.Dependence(read)))
	}
	if c := eq.Carrier(); c >= 0 && (e.reads[c].rec != e.result.rec || !s.layouts[e.result.rec].inPlace) {
		e.carrier = &e.reads[c]
	}
	e.watched = !eq.Rec.Type.IsInt() && (!eq.Expr.IsCopy() || eq.Expr.Reads[0].Rec.Type != eq.Rec.Type || s.run.Faults != nil)
}

func (a *access) bind(f *fold, t int64) {
	s := &f.stores[a.rec]
	a.base, a.values, a.elements = s.origin+s.base(t-a.delay), s.values, s.elements
}

func (a *access) at(p *poly.Point) int64 { return a.base + a.address.Eval(p) }

// computeZone computes and records a zone's points in one tick.
func (s *stepper) computeZone(f *fold, j *job, tick int64) error {
	z, t := &s.zones[j.zone], j.slice(tick)
	for i := range z.equations {
		e := &z.equations[i]
		e.result.bind(f, t)
		for r := range e.reads {
			e.reads[r].bind(f, t)
		}
	}
	s.rows = j.rows(s.rows, tick)
	rows, w := s.rows, s.workers[0]
	strip := sim.Strip{Step: z.step, Shift: &f.shift}
	record := len(z.recorded) > 0 && s.run.Tap.WantsTick(tick)
	number, base := s.Grid.Numbering(&f.shift)
	stride, points := number.Step(z.step), int64(0)

	shared, err := s.share(z, rows)
	if err != nil {
		return err
	}
	for i := range rows {
		row := &rows[i]
		if !shared {
			s.computeRow(w, z, row, i)
		}
		if w.zeroDivisor.equation != nil && w.zeroDivisor.row == i {
			break
		}
		strip.At = &row.At
		if record && s.run.Tap.Aim(tick, strip, int(row.N)) {
			s.recordRow(w, z, row)
		}
		s.jobs.add(base+number.Eval(&row.At), stride, row.N)
		points += row.N
	}
	s.run.Events.Compute += uint64(points) * uint64(len(z.equations))

	if bad := &w.zeroDivisor; bad.equation != nil {
		strip.At = &rows[bad.row].At
		return s.run.ZeroDivisor(bad.equation.Definition, tick, strip.Point(bad.lane))
	}
	if bad := &w.nonFinite; bad.equation != nil && s.run.NonFinite == nil {
		strip.At = &rows[bad.row].At
		s.run.SawNonFinite(trace.Compute, bad.equation.Rec, tick, strip, bad.lane, bad.word)
	}
	return nil
}

// share computes rows on several workers, if they are work enough, and leaves
// the earliest findings with the first.
func (s *stepper) share(z *zone, rows []poly.Row) (bool, error) {
	var points int64
	for i := 0; i < len(rows) && len(s.workers) > 1; i++ {
		points += rows[i].N
	}
	workers := s.workers[:min(len(s.workers), int(points)*len(z.computed)/minWorkerValues)]
	if len(workers) < 2 {
		return false, nil
	}
	var group errgroup.Group
	var err error
	from, taken := 0, int64(0)
	for i, w := range workers {
		first := from
		for ; from < len(rows) && taken < points*int64(i+1)/int64(len(workers)); from++ {
			taken += rows[from].N
		}
		part := rows[:from]
		work := task.Guard(func() error {
			for row := first; row < len(part) && w.zeroDivisor.equation == nil; row++ {
				s.computeRow(w, z, &part[row], row)
			}
			return nil
		})
		if i < len(workers)-1 {
			group.Go(work)
		} else {
			err = work()
		}
	}
	err = cmp.Or(group.Wait(), err)
	for _, w := range workers[1:] {
		if workers[0].zeroDivisor.equation == nil {
			workers[0].zeroDivisor = w.zeroDivisor
		}
		if workers[0].nonFinite.equation == nil {
			workers[0].nonFinite = w.nonFinite
		}
	}
	return true, err
}

func (s *stepper) computeRow(w *worker, z *zone, row *poly.Row, number int) {
	p, n := &row.At, row.N
	for _, e := range z.computed {
		m := w.machines[e.machine]
		for i := range e.reads {
			if a := &e.reads[i]; a.stride == 1 {
				m.In[i] = a.values[a.at(p):][:n]
			} else {
				m.In[i] = eval.Gather(m.Scratch[i][:n], a.values, a.at(p), a.stride)
			}
		}
		to, result := e.result.at(p), w.result[:n]
		if e.result.stride == 1 {
			result = e.result.values[to:][:n]
		}
		if lane := m.Run(result, p, z.step); lane >= 0 {
			w.zeroDivisor = finding{e, number, lane, 0}
			return
		}
		if s.run.Faults != nil {
			s.run.Tamper(e.Rec, sim.Strip{At: p, Step: z.step}, result)
		}
		if e.watched && w.nonFinite.equation == nil {
			if lane := eval.FirstNonFinite(result); lane >= 0 {
				w.nonFinite = finding{e, number, lane, result[lane]}
			}
		}
		if e.result.stride != 1 {
			eval.Scatter(e.result.values, to, e.result.stride, result)
		}
		switch a := e.carrier; {
		case e.result.elements == nil:
		case a != nil:
			eval.Scatter(e.result.elements, to, e.result.stride, eval.Gather(w.elements[:n], a.elements, a.at(p), a.stride))
		case len(e.reads) == 0:
			eval.Ramp(w.elements[:n], e.element.Eval(p), e.elementStep)
			eval.Scatter(e.result.elements, to, e.result.stride, w.elements[:n])
		}
	}
}

func (s *stepper) recordRow(w *worker, z *zone, row *poly.Row) {
	for _, e := range z.recorded {
		a := &e.result
		at := a.at(&row.At)
		values := eval.Gather(w.result[:row.N], a.values, at, a.stride)
		if a.elements != nil {
			s.run.Tap.Row(trace.Compute, e.Rec, values, eval.Gather(w.elements[:row.N], a.elements, at, a.stride))
		} else {
			first := e.element.Eval(&row.At)
			s.run.Tap.EvenRow(trace.Compute, e.Rec, values, uint64(first), uint64(first+e.elementStep))
		}
	}
}
