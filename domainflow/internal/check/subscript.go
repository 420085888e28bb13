package check

import (
	"fmt"
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

func (t *tensor) bounds() set { return set{poly.NewBox(t.rank, t.extent.Lo, t.extent.Hi)} }

func (t *tensor) describeBounds() string {
	return fmt.Sprintf("%s runs from %s to %s", t.Name, element("", t.extent.Lo, t.rank), element("", t.extent.Hi, t.rank))
}

// written returns the elements that t's outputs write. Where those have gaps or
// repeats, and so may be no polyhedron, it returns their bounding box.
func (t *tensor) written() set {
	var all set
	for _, u := range t.writes {
		for _, part := range u.points {
			image, _, ok := part.Pinned().Image(u.index)
			if !ok {
				lo, hi, _ := part.Box(u.index)
				image = poly.NewBox(t.rank, lo, hi)
			}
			all = append(all, image)
		}
	}
	return all
}

// outside returns the points of s at which index is in no part of valid.
func (s set) outside(index poly.Map, valid set) set {
	if s == nil {
		return nil
	}
	return s.minus(valid.preimage(index, s[0].Dim)...)
}

// checkSubscripts finds the subscripts that are out of range where a run would evaluate them.
func (c *checker) checkSubscripts(d *domain) {
	for _, p := range d.outputs {
		c.attempt(p.pos, func() {
			if bad := p.points.outside(p.index, p.tensor.bounds()); bad != nil {
				c.failf(p.pos, "%s is out of range: %s", p.name(bad.witness()), p.tensor.describeBounds())
			}
		})
	}
	d.outputs = c.checkTensorReads(d, d.outputs)
	d.injections = c.checkTensorReads(d, d.injections)
}

// checkTensorReads returns the clauses, some perhaps cut in two by [clause.without].
func (c *checker) checkTensorReads(d *domain, clauses []*clause) []*clause {
	var checked []*clause
	for _, whole := range clauses {
		parts := []*clause{whole}
		c.attempt(whole.pos, func() {
			// Backward, so that dropping a read leaves the places of those still to check.
			for ref := range slices.Backward(whole.Tensors) {
				for _, p := range parts {
					if rest := c.checkTensorRead(d, p, ref); rest != nil {
						parts = append(parts, rest)
					}
				}
				if len(parts) > maxPieces {
					panic(poly.ErrTooLarge)
				}
			}
			if whole.tensor != nil && len(parts) > 1 {
				c.checkWriteOrder(whole, union(parts))
			}
		})
		checked = append(checked, parts...)
	}
	return checked
}

// checkTensorRead checks one read. If dfactl would look at its range only in
// the arm of a select, it cuts off and returns the part of p where it is outside.
func (c *checker) checkTensorRead(d *domain, p *clause, ref int) *clause {
	t := p.accesses[ref].tensor
	pos := p.accesses[ref].pos
	index := p.Tensors[ref].Index
	valid := t.bounds()
	why := "which is out of range: " + t.describeBounds()
	if t.passedTo(d) && !t.Input {
		valid = t.written()
		why = "which domain " + t.writer.Name + " never writes"
	}
	bad := p.points.outside(index, valid)
	if bad == nil {
		return nil
	}
	at, evaluated := p.firstEvaluated(bad)
	if !evaluated {
		return nil
	}
	fault := fmt.Sprintf("%s reads %s, %s", p.name(at), element(t.Name, index.Apply(at), t.rank), why)
	if !c.file.Face || !p.lazy(ref) {
		c.failf(pos, "%s", fault)
	}
	c.warnings.Addf(pos, "%s; select gives NaN if it chooses that", fault)
	rest := p.without(ref)
	rest.points = bad
	p.points = p.points.minus(bad...)
	return rest
}

// firstEvaluated returns one of the points at which a run evaluates p, which
// for an injection are only those that something reads.
func (p *clause) firstEvaluated(points set) (poly.Vec, bool) {
	if p.rec == nil {
		return points.witness(), true
	}
	for _, r := range p.rec.readers {
		if hit := r.reaching(points); hit != nil && !r.shadowed {
			return r.Index.Apply(hit.witness()), true
		}
	}
	return poly.Vec{}, false
}

// lazy reports whether a tensor read is needed only by the last operands of selects.
func (e expr) lazy(ref int) bool {
	always := needed(e.Nodes, func(n ir.Node) []int {
		if n.Op == ir.OpSelect {
			return n.Args[:2]
		}
		return n.Args
	})
	for i, n := range e.Nodes {
		if n.Op == ir.OpTensor && n.Ref == ref {
			return !always[i]
		}
	}
	return true
}

// without returns a copy of p that has NaN in place of one tensor read.
func (p *clause) without(ref int) *clause {
	q := *p
	q.accesses = slices.Delete(slices.Clone(p.accesses), ref, ref+1)
	q.Expr = &ir.Expr{Type: p.Type, Nodes: slices.Clone(p.Nodes), Reads: p.Reads, Tensors: slices.Delete(slices.Clone(p.Tensors), ref, ref+1)}
	for i, n := range q.Nodes {
		switch {
		case n.Op != ir.OpTensor:
		case n.Ref == ref:
			q.Nodes[i] = ir.Node{Op: ir.OpConst, Number: float(math.NaN())}
		case n.Ref > ref:
			q.Nodes[i].Ref--
		}
	}
	return &q
}

// checkWriteOrder makes sure that cutting an output into parts, which run one
// after another, does not change which write to an element is the last.
func (c *checker) checkWriteOrder(p *clause, parts set) {
	for i, first := range parts {
		dim := first.Dim
		other := poly.Identity(2 * dim)[dim:]
		var same []poly.Form
		for _, f := range p.index {
			gap := f.Sub(f.Compose(other))
			same = append(same, gap, gap.Neg())
		}
		for _, second := range parts[i+1:] {
			// Look for a point of the second part that precedes its rival in the first.
			pairs := first.Intersect(second.Preimage(other, 2*dim)).And(same...)
			for axis := range dim {
				lead := poly.Axis(axis).Sub(other[axis])
				if at, ok := pairs.And(lead.Plus(-1)).Point(); ok {
					c.failf(p.pos, "%s is written several times from a region that is not convex; write one output for each convex part", p.name(at))
				}
				pairs = pairs.And(lead, lead.Neg())
			}
		}
	}
}
