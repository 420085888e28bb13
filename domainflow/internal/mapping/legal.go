package mapping

import (
	"fmt"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// An Edge is one value reading another.
type Edge struct {
	Domain   *ir.Domain
	Reader   *ir.Definition
	Rec      *ir.Recurrence // that it reads
	At, From poly.Vec
}

func (e *Edge) String() string {
	return e.Domain.ValueName(e.Reader.Rec, e.At) + " reads " + e.Domain.ValueName(e.Rec, e.From)
}

func (e *Edge) dependence() poly.Vec { return e.At.Sub(e.From) }

// A flow is the points at which one equation reads the values of another.
type flow struct {
	reader *ir.Definition
	read   ir.Read
	region poly.Poly
	least  poly.Vec // of its points
}

// A Checker answers questions about the mappings of one domain.
type Checker struct {
	domain  *ir.Domain
	regions []poly.Poly
	flows   []flow
}

// NewChecker finds the dependences of d.
func NewChecker(d *ir.Domain) *Checker {
	c := &Checker{domain: d, regions: Regions(d)}
	sources := make([][]*ir.Definition, len(d.Recurrences))
	boxes := map[*ir.Definition]*poly.Box{}
	for _, eq := range d.Equations {
		sources[eq.Rec.Index] = append(sources[eq.Rec.Index], eq)
		boxes[eq] = eq.Region.Boxed()
	}
	for _, eq := range slices.Concat(d.Equations, d.Shadowed) {
		lo, hi := eq.Region.RoughBox()
		for _, read := range eq.Expr.Reads {
			var reach poly.Box
			for axis, subscript := range read.Index {
				reach.Lo[axis], reach.Hi[axis] = subscript.RangeIn(lo, hi)
			}
			for _, source := range sources[read.Rec.Index] {
				if !boxes[source].Meets(&reach, d.Rank()) {
					continue
				}
				region := eq.Region.Intersect(source.Region.Preimage(read.Index, d.Rank()))
				if least, ok := region.Point(); ok {
					c.flows = append(c.flows, flow{eq, read, region, least})
				}
			}
		}
	}
	return c
}

// Violation returns a read from another point that tau does not put in an
// earlier tick, or nil if tau is legal.
func (c *Checker) Violation(tau poly.Vec) *Edge {
	for i := range c.flows {
		if at, ok := c.flows[i].violation(tau); ok {
			f := &c.flows[i]
			return &Edge{c.domain, f.reader, f.read.Rec, at, f.read.Index.Apply(at)}
		}
	}
	return nil
}

func (f *flow) violation(tau poly.Vec) (poly.Vec, bool) {
	if offset, uniform := f.read.Index.Offset(); uniform {
		return f.least, !offset.IsZero() && tau.Dot(offset) >= 0
	}
	tick := poly.Form{Coef: tau}
	notEarlier := f.region.And(tick.Compose(f.read.Index).Sub(tick))
	for axis, index := range f.read.Index {
		moved := index.Sub(poly.Axis(axis))
		for _, side := range []poly.Form{moved, moved.Neg()} {
			if at, ok := notEarlier.And(side.Plus(-1)).Point(); ok {
				return at, true
			}
		}
	}
	return poly.Vec{}, false
}

// Explain says why tau may not order the edge as it does.
func (e *Edge) Explain(tau poly.Vec) string {
	when := "in the same tick"
	if late := -tau.Dot(e.dependence()); late == 1 {
		when = "1 tick later"
	} else if late > 1 {
		when = fmt.Sprintf("%d ticks later", late)
	}
	return fmt.Sprintf("tau %s is illegal: %v, which it computes %s", FormatVec(tau, e.Domain.Rank()), e, when)
}

// Collision describes two lattice points that a mapping gives one PE in one
// tick, or returns "" if there are none.
func (c *Checker) Collision(tau poly.Vec, pe poly.Map) string {
	d := c.domain
	kernel := poly.Kernel(d.Rank(), append(pe.Normals(), tau)...)
	if len(kernel) == 0 || counts(tau, c.digits(pe)) {
		return ""
	}
	// The unknowns are a multiple of each kernel vector, then the first point.
	first, second := make(poly.Map, d.Rank()), make(poly.Map, d.Rank())
	for axis := range first {
		first[axis] = poly.Axis(len(kernel) + axis)
		second[axis] = first[axis]
		for i, v := range kernel {
			second[axis].Coef[i] = v[axis]
		}
	}
	dim := len(kernel) + d.Rank()
	for _, a := range c.regions {
		for _, b := range c.regions {
			pair := a.Preimage(first, dim).Intersect(b.Preimage(second, dim))
			for i := range kernel {
				if x, ok := pair.And(poly.Axis(i).Plus(-1)).Point(); ok {
					p, q := first.Apply(x), second.Apply(x)
					return fmt.Sprintf("%s and %s fall on PE %s in the same tick",
						c.valueAt(p), c.valueAt(q), ir.Coord(pe.Apply(p), len(pe)).PEString())
				}
				pair = pair.And(poly.Axis(i), poly.Axis(i).Neg())
			}
		}
	}
	return ""
}

// valueAt names a value that is computed at p.
func (c *Checker) valueAt(p poly.Vec) string {
	at := slices.IndexFunc(c.domain.Equations, func(eq *ir.Definition) bool { return eq.Region.Contains(p) })
	return c.domain.ValueName(c.domain.Equations[at].Rec, p)
}

// span returns the vector from a first point of a schedule to a last.
func (c *Checker) span(tau poly.Vec) poly.Vec {
	var first, last poly.Vec
	for i, region := range c.regions {
		if p, _ := region.Min(poly.Form{Coef: tau}); i == 0 || tau.Dot(p) < tau.Dot(first) {
			first = p
		}
		if p, _ := region.Max(poly.Form{Coef: tau}); i == 0 || tau.Dot(p) > tau.Dot(last) {
			last = p
		}
	}
	return last.Sub(first)
}

// Cycles returns the length of a linear schedule on an unbounded array.
func (c *Checker) Cycles(tau poly.Vec) int64 { return tau.Dot(c.span(tau)) + 1 }

// A CycleError reports values that depend on themselves.
type CycleError struct {
	Reader *ir.Definition
	Values []string // each reads the next, and the last the first
}

func (e *CycleError) Error() string {
	const shown = 6
	text := "dependence cycle: " + e.Values[0]
	for i, name := range e.Values[1:] {
		if i == shown {
			text += fmt.Sprintf(" reads … (%d more)", len(e.Values)-1-shown)
			break
		}
		text += " reads " + name
	}
	return text + " reads " + e.Values[0]
}
