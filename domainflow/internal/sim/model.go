package sim

import (
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/source"
)

// A Model is one domain of a program with everything about it planned.
type Model struct {
	File     *source.File
	Domain   *ir.Domain
	PE       poly.Map
	Engine   Engine
	Elements *Elements
	Faults   []Fault
	Start    int64 // the pipeline's tick for the domain's tick 0

	ejections *ejections
}

// A Fault changes one value as soon as it exists.
type Fault struct {
	Rec    *ir.Recurrence
	At     poly.Point
	Change func(word uint64) uint64
}

// Prepare plans the ejections of a model whose engine is set.
func (m *Model) Prepare() {
	m.Elements, m.ejections = NewElements(m.Domain), planEjections(m.Domain, m.Engine)
}

// Writes returns the number of output elements that the domain ejects.
func (m *Model) Writes() int64 { return int64(len(m.ejections.list)) }

// EjectionTraffic returns the words that the outputs move: those they write,
// those they read, and those of the inputs that only they read.
func (m *Model) EjectionTraffic() (words int64) {
	for _, x := range m.ejections.list {
		words += 1 + int64(len(m.ejections.outputs[x.output].Expr.Tensors))
	}
	for _, u := range m.ejections.unread {
		words += int64(len(u.in.Expr.Tensors))
	}
	return words
}

// HasEvent reports whether a run gives rec a value at q.
func (m *Model) HasEvent(rec *ir.Recurrence, q poly.Point) bool {
	var place Place
	if !m.Engine.Locate(&place, rec, &q) {
		return false
	}
	for _, u := range m.ejections.unread {
		if u.in == place.Injection && u.at == q {
			return true
		}
	}
	return !place.Unread
}

// Chain sets the start of each model of a pipeline to the earliest at which it
// takes no element before that was ejected.
func Chain(models []*Model) error {
	ejected := map[*ir.Tensor][]int64{} // the tick of each element, or 0
	for i, m := range models {
		if i > 0 {
			if err := m.waitFor(ejected); err != nil {
				return err
			}
		}
		if i == len(models)-1 {
			break
		}
		for _, out := range m.Domain.Outputs {
			if ejected[out.Tensor] == nil {
				ejected[out.Tensor] = make([]int64, out.Tensor.Size())
			}
		}
		m.ejections.each(func(out *output, p *poly.Point, tick int64) {
			ejected[out.Tensor][out.position.Eval(p)] = m.Start + tick
		})
	}
	return nil
}

func (m *Model) waitFor(ejected map[*ir.Tensor][]int64) (err error) {
	type handover struct {
		ir.TensorRead
		position poly.Affine
	}
	handovers := map[*ir.Expr][]handover{}
	take := func(e *ir.Expr, pos source.Pos, p *poly.Point, tick int64) {
		list, ok := handovers[e]
		if !ok {
			for _, read := range e.Tensors {
				if ejected[read.Tensor] != nil {
					list = append(list, handover{read, read.Tensor.Offset(read.Index).Lean()})
				}
			}
			handovers[e] = list
		}
		for i := range list {
			h := &list[i]
			at := ejected[h.Tensor][h.position.Eval(p)]
			m.Start = max(m.Start, at-tick)
			if at == 0 && err == nil {
				err = m.File.Errorf(pos, "%s%v is read here, but domain %s never ejects it",
					h.Tensor.Name, ir.Coord(h.Index.Apply(p.Vec()), len(h.Index)), h.Tensor.Writer.Name)
			}
		}
	}
	m.Engine.Injections(func(in *ir.Definition, q *poly.Point, tick int64) { take(in.Expr, in.Pos, q, tick) })
	for _, u := range m.ejections.unread {
		take(u.in.Expr, u.in.Pos, &u.at, 0)
	}
	m.ejections.each(func(out *output, p *poly.Point, tick int64) { take(out.Expr, out.Pos, p, tick) })
	return err
}
