package wavefront

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
)

// elementForms returns, for each recurrence, its elements as a function of the
// point, or nil if they must be passed from value to value.
func (e *Engine) elementForms(elements *sim.Elements) []*sim.ElementForm {
	passes := make([][]poly.Vec, len(e.Domain.Recurrences)) // the offsets at which each hands its elements on
	mixed := make([]bool, len(passes))
	for _, eq := range e.Domain.Equations {
		carrier := eq.Carrier()
		if carrier < 0 {
			mixed[eq.Rec.Index] = true
		} else if read := eq.Expr.Reads[carrier]; read.Rec != eq.Rec {
			mixed[eq.Rec.Index], mixed[read.Rec.Index] = true, true
		} else {
			passes[eq.Rec.Index] = append(passes[eq.Rec.Index], mapping.Dependence(read))
		}
	}
	forms := make([]*sim.ElementForm, len(passes))
	for i, offsets := range passes {
		var starts []*ir.Definition
		for _, c := range e.inputCells[i] {
			if slices.ContainsFunc(offsets, c.IsReadAt) && !slices.Contains(starts, c.Injection) {
				starts = append(starts, c.Injection)
			}
		}
		if !mixed[i] && starts != nil {
			forms[i] = commonForm(elements, starts, offsets)
		}
	}
	return forms
}

// commonForm returns a form that gives the elements of some injections, and
// does not change along any of the offsets, or nil if it finds none.
func commonForm(elements *sim.Elements, starts []*ir.Definition, offsets []poly.Vec) *sim.ElementForm {
	for _, start := range starts {
		form := elements.FormOf(start)
		form.Index = form.Index.Steadied(start.Region.Equalities(), offsets)
		changes := slices.ContainsFunc(offsets, func(d poly.Vec) bool { return !form.Index.Step(d).IsZero() })
		if !changes && !slices.ContainsFunc(starts, func(in *ir.Definition) bool { return !agree(form, elements.FormOf(in), in.Region) }) {
			return &form
		}
	}
	return nil
}

// agree reports whether two forms give the same elements throughout a region.
func agree(a, b sim.ElementForm, region poly.Poly) bool {
	return a.Origin == b.Origin && slices.EqualFunc(a.Index, b.Index, func(f, g poly.Form) bool {
		gap := f.Sub(g)
		return region.And(gap.Not()).Empty() && region.And(gap.Plus(-1)).Empty()
	})
}
