package sim

import (
	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/lanes"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// A PointStepper is an engine that has no slabs, and deals in single values. For
// each tick in turn it gets a call to Compute, any to Value, and one to Inject.
type PointStepper interface {
	Compute(tick int64) error
	// Value returns a value that was just computed, and its element if the run has a tap.
	Value(rec *ir.Recurrence, q *poly.Point) (word, element uint64)
	Inject(tick int64) error
}

type pointwise struct{ PointStepper }

// Pointwise gives a run the tasks of a point stepper, from tick 0 through last.
func (r *Run) Pointwise(s PointStepper, last int64) Stepper {
	everyTick := &poly.Slab{Pace: 1, Slices: last + 1, Rows: 1, Len: 1}
	each := func(phase Phase, step func(int64) error) {
		routine := r.NewRoutine(phase, *Still)
		routine.Call(func() { r.Fail(step(routine.Tick())) })
		routine.VisitSlab(everyTick, &Site{})
	}
	each(Recording, s.Compute) // it records values as it computes them
	each(Injecting, s.Inject)
	return pointwise{s}
}

// Stores implements [Stepper].
func (pointwise) Stores(int) []Store { return nil }

// Read implements [Stepper].
func (s pointwise) Read(r *Routine, rec *ir.Recurrence, at poly.Map) Values {
	v, index := Values{Lanes: r.Temp(rec.Type, lanes.KindOf(rec.Type)), Elements: r.Temp(trace.Int64, lanes.Int64)}, at.Lean()
	var p, q poly.Point
	r.Call(func() {
		for row := range r.Part.Rows {
			for lane := range r.Part.Len + row*r.Part.Taper {
				p = r.point(row, lane)
				index.Apply(&q, &p)
				word, element := s.Value(rec, &q)
				v.Lanes.SetWord(row, lane, word)
				v.Elements.SetWord(row, lane, element)
			}
		}
	})
	return v
}

// Tamper returns the value of rec at p after any faults that fall on it.
func (r *Run) Tamper(rec *ir.Recurrence, p *poly.Point, word uint64) uint64 {
	for i := range r.Faults {
		if f := &r.Faults[i]; f.Rec == rec && f.At == *p {
			word = f.Change(word)
		}
	}
	return word
}

// An Injector makes the events of one injection, a value at a time.
type Injector struct {
	*ir.Definition
	run       *Run
	machine   *eval.Machine
	tensors   [][]uint64
	positions poly.Affines
	element   poly.Affine
	result    [1]uint64
}

// NewInjector returns an injector for one of the domain's injections.
func (r *Run) NewInjector(in *ir.Definition) *Injector {
	j := &Injector{Definition: in, run: r, element: r.Elements.Of(in)}
	var types []trace.Type
	for _, read := range in.Expr.Tensors {
		t := r.contents(read.Tensor)
		types = append(types, t.Type)
		j.tensors = append(j.tensors, WordsOf(t))
		j.positions = append(j.positions, read.Tensor.Offset(read.Index).Lean())
	}
	j.machine = eval.Compile(in.Expr, in.Rec.Type, types).Machine(1)
	return j
}

// Inject makes the event of one value, and returns that and its element.
func (j *Injector) Inject(tick int64, at Spot) (word, element uint64, err error) {
	r := j.run
	for i, words := range j.tensors {
		j.machine.In[i][0] = words[j.positions[i].Eval(at.Point)]
	}
	if j.machine.Run(j.result[:], at.Point, Still) >= 0 {
		return 0, 0, r.Failure(j.Definition, tick, *at.Point, j.machine.Cause())
	}
	word, element = r.Tamper(j.Rec, at.Point, j.result[0]), uint64(j.element.Eval(at.Point))
	r.Events.Inject++
	j.result[0] = word
	if r.FirstAlarming(j.Rec, j.result[:]) >= 0 {
		r.SawNonFinite(trace.Inject, j.Rec, tick, at, word)
	}
	if r.Tap.Wants(j.Rec) && r.Tap.WantsTick(tick) {
		r.Tap.Event(trace.Inject, j.Rec, tick, at, word, element)
	}
	return word, element, nil
}
