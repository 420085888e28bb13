package sim

import (
	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// An ejector carries out a domain's ejections in one run.
type ejector struct {
	*ejections
	run   *Run
	sinks []sink // by output

	values, elements []uint64 // by operand
	captured, done   int

	p, q, index poly.Point
	place       Place
}

type sink struct {
	formula   formula
	words     []uint64
	unwritten []bool
	port      *Port
}

func (r *Run) newEjector() *ejector {
	e := &ejector{ejections: r.ejections, run: r, values: make([]uint64, r.ejections.operands)}
	if r.Tap != nil {
		e.elements = make([]uint64, len(e.values))
	}
	for _, o := range e.outputs {
		t := r.memory.Outputs[o.Tensor]
		e.sinks = append(e.sinks, sink{r.bind(o.Expr, t.Type, 1), WordsOf(t), t.Unwritten, r.Port(o.Tensor.Name+" write", t.Type, true)})
	}
	return e
}

// capture takes the operands of a tick that has just been computed.
func (e *ejector) capture(tick int64, engine Stepper) error {
	for ; e.captured < len(e.captures) && int64(e.captures[e.captured].tick) == tick; e.captured++ {
		c := &e.captures[e.captured]
		o := &e.outputs[c.output]
		e.point(&e.p, c.point)
		o.reads[c.read].Apply(&e.q, &e.p)
		rec := o.Expr.Reads[c.read].Rec
		var element uint64
		if c.fold != injected {
			e.values[c.operand], element = engine.Value(rec, &e.q, int(c.fold))
		} else {
			e.run.Engine.Locate(&e.place, rec, &e.q)
			j := e.run.injectors[e.place.Injection]
			if err := j.Make(tick, Strip{&e.q, Still, Still}, 1); err != nil {
				return err
			}
			e.values[c.operand] = j.Values[0]
			if j.Elements != nil {
				element = j.Elements[0]
			}
		}
		if e.elements != nil {
			e.elements[c.operand] = element
		}
	}
	return nil
}

// eject writes the elements that are due in a tick.
func (e *ejector) eject(tick int64) error {
	r := e.run
	for ; e.done < len(e.list) && int64(e.list[e.done].tick) == tick; e.done++ {
		x := &e.list[e.done]
		o, s := &e.outputs[x.output], &e.sinks[x.output]
		e.point(&e.p, x.point)
		for i := range o.reads {
			s.formula.machine.In[i] = e.values[int(x.operand)+i:][:1]
		}
		at := o.position.Eval(&e.p)
		result := s.words[at:][:1]
		if s.formula.run(result, &e.p, Still) >= 0 {
			return r.File.Errorf(o.Pos, "integer division by zero in %v, at tick %d", e.destination(o), r.Start+tick)
		}
		s.unwritten[at] = false
		s.formula.count(tick, 1)
		s.port.Add(tick, 1)
		r.Events.Eject++

		rec := o.Expr.Reads[x.latest].Rec
		nonFinite := r.Watches(o.Tensor.Type) && !eval.Value(result[0], o.Tensor.Type).IsFinite()
		traced := r.Tap.Wants(rec) && r.Tap.WantsTick(tick)
		if !nonFinite && !traced {
			continue
		}
		o.reads[x.latest].Apply(&e.q, &e.p)
		r.Engine.Locate(&e.place, rec, &e.q)
		from := Strip{&e.q, Still, &e.place.Shift}
		if nonFinite {
			r.SawNonFinite(trace.Eject, rec, tick, from, 0, result[0])
			r.NonFinite.To = e.destination(o)
		}
		if traced && r.Tap.Aim(tick, from, 1) {
			o.index.Apply(&e.index, &e.p)
			r.Tap.eject(rec, result, e.elements[x.operand+x.latest], o.Tensor, &e.index)
		}
	}
	return nil
}

func (e *ejector) destination(o *output) trace.Element {
	return trace.Element{Name: o.Tensor.Name, Index: ir.Coord(o.Index.Apply(e.p.Vec()), len(o.Index))}
}
