package general

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// A read is the definitions that one read of an equation can land in.
type read []target

// A target is one of them, in the coordinates of the reader.
type target struct {
	node  poly.Affine
	holds poly.Affines // the faces of its region that the read can cross
}

func (e *Engine) compileReads(eq *ir.Definition) []read {
	reads := make([]read, len(eq.Expr.Reads))
	for i, r := range eq.Expr.Reads {
		add := func(region poly.Poly, node poly.Form) {
			if region = region.Preimage(r.Index, e.box.rank); !region.Intersect(eq.Region).Empty() {
				faces := slices.DeleteFunc(region.Ineqs, func(f poly.Form) bool { return eq.Region.And(f.Not()).Empty() })
				reads[i] = append(reads[i], target{node.Lean(), poly.Map(faces).Lean()})
			}
		}
		from := &e.sources[r.Rec.Index]
		for _, def := range e.domain.Equations {
			if def.Rec == r.Rec {
				add(def.Region, e.box.numbering(r.Index).Scale(int64(e.slots)).Plus(int64(from.slot)))
			}
		}
		for _, in := range from.inputs {
			add(in.Region, in.box.numbering(r.Index).Plus(int64(in.first)))
		}
	}
	return reads
}

// operand returns the node that the reader at p reads. Something supplies it,
// so the last target needs no test.
func (r read) operand(p *poly.Point) node {
	i := 0
	for i < len(r)-1 && !r[i].holds.Hold(p) {
		i++
	}
	return node(r[i].node.Eval(p))
}
