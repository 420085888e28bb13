package wavefront

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
	"github.com/systole/systole/trace"
)

// A stepper is one run. It implements [sim.Stepper].
type stepper struct {
	*Engine
	run     *sim.Run
	zones   []zone
	workers []*worker
	rows    []poly.Row
	// elements holds, for each recurrence, its elements as a function of the
	// point, or nil if they must be passed from value to value.
	elements []*poly.Affine

	opened      int // folds
	active      []*fold
	byPlace     []*fold
	spareFolds  []*fold
	queues      map[queueKey]*queue
	spareQueues []*queue

	jobs           jobCounter
	live           []int64
	flows          []*sim.Flow
	flowsOf        [][]*sim.Flow // by cell
	spill, refetch *sim.Port
}

// Start implements [sim.Engine].
func (e *Engine) Start(run *sim.Run) sim.Stepper {
	s := &stepper{
		Engine: e, run: run, byPlace: make([]*fold, len(e.Folds)), queues: map[queueKey]*queue{},
		jobs: newJobCounter(e.Grid, &e.Jobs[e.MainZone()].Sweep.Step), live: make([]int64, e.Cycles()+2),
	}
	for _, rec := range e.Domain.Recurrences {
		s.elements = append(s.elements, e.elementForm(rec, run.Elements))
	}
	s.compileZones()
	if e.Array != nil {
		s.spill, s.refetch = run.Port(sim.SpillPort, trace.Float64, true), run.Port(sim.RefetchPort, trace.Float64, false)
	}
	for _, rec := range e.Domain.Recurrences {
		for _, d := range mapping.Flows(e.Domain, rec, e.Tau) {
			s.flows = append(s.flows, &sim.Flow{Rec: rec, Dependence: d})
		}
	}
	s.flowsOf = make([][]*sim.Flow, len(e.Cells))
	for i, c := range e.Cells {
		for _, use := range c.Uses {
			if f := s.flow(c.Rec, use.Offset); f != nil && use.Hop == (mapping.FoldIndex{}) {
				s.flowsOf[i] = append(s.flowsOf[i], f)
			}
		}
	}
	return s
}

func (s *stepper) flow(rec *ir.Recurrence, d poly.Vec) *sim.Flow {
	if i := slices.IndexFunc(s.flows, func(f *sim.Flow) bool { return f.Rec == rec && f.Dependence == d }); i >= 0 {
		return s.flows[i]
	}
	return nil
}

// Compute implements [sim.Stepper].
func (s *stepper) Compute(tick int64) error {
	for ; s.opened < len(s.Folds) && s.opens(&s.Folds[s.opened]) <= tick; s.opened++ {
		s.open(s.opened)
	}
	for _, f := range s.active {
		for i := range f.jobs {
			if j := &f.jobs[i]; j.due(tick) {
				if err := s.computeZone(f, j, tick); err != nil {
					return err
				}
			}
		}
		for i := range f.products {
			if p := &f.products[i]; p.due(tick) {
				s.account(f, p, tick)
			}
		}
	}
	return nil
}

// account counts a tick's values of a product, and spills them if they leave the fold.
func (s *stepper) account(f *fold, p *product, tick int64) {
	t := p.slice(tick)
	n := p.cursor.Count(t)
	if n == 0 {
		return
	}
	s.live[tick] += n
	s.live[tick+p.life+1] -= n
	for _, flow := range p.flows {
		flow.Add(tick, n)
	}
	if p.queues == nil {
		return
	}
	s.spill.Add(tick, n)
	from, scratch := &f.stores[p.cell.Rec.Index], s.workers[0].result
	stride := from.address.Step(p.step)
	s.rows = p.rows(s.rows, tick)
	for _, q := range p.queues {
		for i := range s.rows {
			at, n := from.at(t, &s.rows[i].At), s.rows[i].N
			q.values = append(q.values, eval.Gather(scratch[:n], from.values, at, stride)...)
			if from.elements != nil {
				q.elements = append(q.elements, eval.Gather(scratch[:n], from.elements, at, stride)...)
			}
		}
	}
}

// Value implements [sim.Stepper].
func (s *stepper) Value(rec *ir.Recurrence, q *poly.Point, place int) (word, element uint64) {
	from := &s.byPlace[place].stores[rec.Index]
	at := from.at(s.tau.Eval(q), q)
	if from.elements != nil {
		element = from.elements[at]
	} else if form := s.elements[rec.Index]; form != nil {
		element = uint64(form.Eval(q))
	}
	return from.values[at], element
}

// Inject implements [sim.Stepper].
func (s *stepper) Inject(tick int64) error {
	ended := false
	for _, f := range s.active {
		for i := range f.fetches {
			if x := &f.fetches[i]; x.due(tick) {
				if err := s.fetch(f, x, tick); err != nil {
					return err
				}
			}
		}
		ended = ended || f.End <= tick
	}
	if ended {
		s.closeEnded(tick)
	}
	return nil
}

func (s *stepper) fetch(f *fold, x *fetch, tick int64) error {
	to := &f.stores[x.cell.Rec.Index]
	stride := to.address.Step(x.step)
	s.rows = x.rows(s.rows, tick)
	for i := range s.rows {
		row := &s.rows[i]
		strip, n := sim.Strip{At: &row.At, Step: x.step, Shift: &x.shift}, int(row.N)
		var values, elements []uint64
		if q := x.queue; q != nil {
			values = q.values[q.taken:][:n]
			if to.elements != nil {
				elements = q.elements[q.taken:][:n]
			}
			q.taken += n
			s.refetch.Add(tick, row.N)
		} else {
			j := x.injector
			if err := j.Make(tick, strip, n); err != nil {
				return err
			}
			values, elements = j.Values, j.Elements
			if x.announces {
				j.Announce(tick, strip)
			} else if x.again && len(j.Expr.Tensors) > 0 {
				s.refetch.Add(tick, row.N)
			}
		}
		if x.stores {
			at := to.at(x.slice(tick), &row.At)
			eval.Scatter(to.values, at, stride, values)
			if to.elements != nil {
				eval.Scatter(to.elements, at, stride, elements)
			}
		}
	}
	return nil
}

// Finish implements [sim.Stepper].
func (s *stepper) Finish() sim.Counters {
	return sim.Counters{Jobs: s.jobs.totals(), Live: s.live, Flows: s.flows}
}

// A jobCounter counts each PE's jobs. For a row along the main direction it only
// marks the two ends, and adds the marks up afterwards.
type jobCounter struct {
	stride int64 // between the PEs of such a row; positive, or 0 for none
	jobs   []int64
	marks  []int64
}

func newJobCounter(g *mapping.Grid, step *poly.Point) jobCounter {
	number, _ := g.Numbering(sim.Still)
	c := jobCounter{jobs: make([]int64, g.Size)}
	if stride := poly.Abs(number.Step(step)); stride < int64(g.Size) {
		c.stride, c.marks = stride, make([]int64, int64(g.Size)+stride)
	}
	return c
}

func (c *jobCounter) add(first, stride, n int64) {
	if stride < 0 {
		first, stride = first+(n-1)*stride, -stride
	}
	if stride == c.stride && n > 1 {
		c.marks[first]++
		c.marks[first+n*stride]--
		return
	}
	for i := range n {
		c.jobs[first+i*stride]++
	}
}

func (c *jobCounter) totals() []int64 {
	for i := 0; c.stride > 0 && i < len(c.jobs); i++ {
		c.marks[i+int(c.stride)] += c.marks[i]
		c.jobs[i] += c.marks[i]
	}
	return c.jobs
}
