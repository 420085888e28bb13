package mapping

import (
	"maps"
	"slices"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/source"
)

// A chain is a pipeline whose domains are getting their starts.
type chain struct {
	file    *source.File
	ejected map[*ir.Tensor][]int64 // the tick of each element, or 0
}

// Chain sets the start of each domain of a pipeline to the earliest at which it
// takes no element before that was ejected. Those that share an array also wait
// until the last of them to run has finished.
func Chain(file *source.File, domains []*Itinerary, shares func(*ir.Domain) bool, b *budget.Budget) error {
	var vacant int64 // the last tick in which the shared array is taken
	c := chain{file, map[*ir.Tensor][]int64{}}
	for i, it := range domains {
		if err := c.wait(it); err != nil {
			return err
		}
		if shares(it.Domain) {
			it.Start = max(it.Start, vacant)
			vacant = poly.Add(it.Start, it.Cycles)
		}
		isRead := func(t *ir.Tensor) bool {
			return slices.ContainsFunc(domains[i+1:], func(later *Itinerary) bool { return later.Domain.Reads(t) })
		}
		maps.DeleteFunc(c.ejected, func(t *ir.Tensor, _ []int64) bool { return !isRead(t) })
		for _, out := range it.Domain.Outputs {
			t := out.Tensor
			if c.ejected[t] != nil || !isRead(t) {
				continue
			}
			if err := c.track(t, *b); err != nil {
				return err
			}
		}
		c.note(it)
	}
	return nil
}

// track makes room for the ticks of a tensor. They are let go, so they count against a copy of the budget.
func (c *chain) track(t *ir.Tensor, spare budget.Budget) error {
	elements := t.Size()
	for other := range c.ejected {
		elements += other.Size()
	}
	if err := spare.Claim("the ticks of tensor "+t.Name, 8*float64(elements)); err != nil {
		return err
	}
	c.ejected[t] = make([]int64, t.Size())
	return nil
}

// note records when a domain ejects the elements that later ones read.
func (c *chain) note(it *Itinerary) {
	wanted := func(out *ir.Output) bool { return c.ejected[out.Tensor] != nil }
	it.eachEjection(wanted, func(out *ir.Output, slab *poly.Slab) {
		ticks, position := c.ejected[out.Tensor], out.Tensor.Offset(out.Index).Lean()
		step := position.Step(&slab.Step)
		for row := range slab.EachRow {
			at := position.Eval(&row.At)
			for i := range row.Len {
				ticks[at+i*step] = it.Start + row.Lead
			}
		}
	})
}

// wait delays a domain until each element that it reads is there in time.
func (c *chain) wait(it *Itinerary) (err error) {
	waits := func(e *ir.Expr) bool {
		return slices.ContainsFunc(e.Tensors, func(read ir.TensorRead) bool { return c.ejected[read.Tensor] != nil })
	}
	take := func(e *ir.Expr, pos source.Pos, at poly.Map, slab *poly.Slab) {
		for _, read := range e.Tensors {
			if err == nil && c.ejected[read.Tensor] != nil {
				err = c.take(it, read.Tensor, read.Index.Compose(at), pos, slab)
			}
		}
	}
	here := poly.Identity(poly.MaxRank)
	it.Injections(
		func(in *ir.Definition) bool { return waits(in.Expr) },
		func(in *ir.Definition, slab *poly.Slab) { take(in.Expr, in.Pos, here, slab) })
	for i := range it.Unread {
		s := &it.Unread[i]
		in, slab := it.Operand(s).Injection, it.Slab(s)
		take(in.Expr, in.Pos, it.Domain.Outputs[s.Output].Expr.Reads[s.Read].Index, &slab)
	}
	it.eachEjection(
		func(out *ir.Output) bool { return waits(out.Expr) },
		func(out *ir.Output, slab *poly.Slab) { take(out.Expr, out.Pos, here, slab) })
	return err
}

// take delays a domain for the elements that one slab reads.
func (c *chain) take(it *Itinerary, t *ir.Tensor, index poly.Map, pos source.Pos, slab *poly.Slab) error {
	ticks, position := c.ejected[t], t.Offset(index).Lean()
	step := position.Step(&slab.Step)
	for row := range slab.EachRow {
		at := position.Eval(&row.At)
		for i := range row.Len {
			ejected := ticks[at+i*step]
			if ejected == 0 {
				row.At.Advance(&slab.Step, i)
				return c.file.Errorf(pos, "%s%v is read here, but domain %s never ejects it",
					t.Name, ir.Coord(index.Apply(row.At.Vec()), len(index)), t.Writer.Name)
			}
			it.Start = max(it.Start, ejected-row.Lead)
		}
	}
	return nil
}
