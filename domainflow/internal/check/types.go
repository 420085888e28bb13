package check

import (
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/syntax"
	"github.com/systole/systole/trace"
)

// declareTypes applies var statements. One outside any domain holds for all,
// except where a domain has its own.
func (c *checker) declareTypes() {
	c.applyVars(c.file.Top.Vars, c.domains)
	for _, d := range c.domains {
		if d.decl != c.file.Top {
			c.applyVars(d.decl.Vars, []*domain{d})
		}
	}
}

func (c *checker) applyVars(vars []*syntax.Var, domains []*domain) {
	var known []string
	for _, d := range domains {
		known = append(known, d.names()...)
	}
	lines := map[string]int{}
	for _, v := range vars {
		var t trace.Type
		if t.UnmarshalText([]byte(v.Type.Text)) != nil {
			c.errs.Addf(v.Type.Pos, "%s is not a number type; there are float64, float32, bfloat16, int8, int16, int32 and int64", v.Type.Text)
		}
		for _, n := range v.Names {
			if line := lines[n.Text]; line > 0 {
				c.errs.Addf(n.Pos, "%s already has a type, from line %d", n.Text, line)
			}
			lines[n.Text] = n.Pos.Line
			found := false
			for _, d := range domains {
				if rec := d.named[n.Text]; rec != nil {
					rec.Type, found = t, true
				}
			}
			if !found {
				c.errs.Addf(n.Pos, "%s is not a recurrence%s", n.Text, c.suggest(n.Text, known))
			}
		}
	}
}

// assignTypes gives each expression of d its type. Its producers must have theirs.
func (c *checker) assignTypes(d *domain) {
	for _, p := range d.equations {
		c.setType(p, widest(append(p.readTypes(d), p.rec.Type)))
	}
	injections := slices.Clone(d.injections)
	for _, r := range d.Recurrences {
		if b := d.named[r.Name].boundary; b != nil {
			injections = append(injections, b)
		}
	}
	for _, p := range injections {
		c.setType(p, p.injectionType(d))
		if len(p.Nodes) == 1 {
			c.warnMisfits(p.numbers, p.rec.Type)
		}
		for _, a := range p.accesses {
			// Data that suits the narrowest use suits the others.
			if t := a.tensor; !t.injected || ir.Wider(t.Feeds, p.rec.Type) == t.Feeds {
				t.Feeds, t.injected = p.rec.Type, true
			}
		}
	}
	written := map[*tensor][]trace.Type{}
	for _, p := range d.outputs {
		c.setType(p, widest(p.readTypes(d)))
		written[p.tensor] = append(written[p.tensor], p.Type)
	}
	for t, types := range written {
		t.Type = widest(types)
	}
}

// readTypes returns the types of all that p reads, in which outside data is float64.
func (p *piece) readTypes(d *domain) []trace.Type {
	var types []trace.Type
	for _, r := range p.Reads {
		types = append(types, r.Rec.Type)
	}
	for _, a := range p.accesses {
		if a.tensor.passedTo(d) {
			types = append(types, a.tensor.Type)
		} else {
			types = append(types, trace.Float64)
		}
	}
	return types
}

// injectionType is the widest of the recurrence's type and those read. It is an
// integer type only if nothing in p has a fraction to lose, so that scaling what
// another domain wrote works as it does on outside data. What goes straight into
// an int64 does not pass through float64, which would round it.
func (p *piece) injectionType(d *domain) trace.Type {
	whole := p.rec.Type.IsInt() && !slices.ContainsFunc(p.numbers, func(n placedNumber) bool { return !n.IsInt })
	if len(p.accesses) == 0 {
		if p.rec.Type == trace.Int64 && whole {
			return trace.Int64
		}
		return trace.Float64
	}
	if n := p.Nodes[len(p.Nodes)-1]; p.rec.Type == trace.Int64 && n.Op == ir.OpTensor && !p.accesses[n.Ref].tensor.passedTo(d) {
		return trace.Int64
	}
	read := widest(p.readTypes(d))
	if read.IsInt() && !whole {
		return trace.Float64
	}
	return ir.Wider(read, p.rec.Type)
}

func widest(types []trace.Type) trace.Type {
	t := types[0]
	for _, u := range types {
		t = ir.Wider(t, u)
	}
	return t
}

func (c *checker) setType(p *piece, t trace.Type) {
	p.Type = t
	c.warnMisfits(p.numbers, t)
	c.warnOfNarrowIndices(p)
}

// warnOfNarrowIndices warns if p uses an index as a value in a type too narrow
// for it. Such a program is right at small sizes, and then k == 1 holds at k = 257.
func (c *checker) warnOfNarrowIndices(p *piece) {
	most := map[trace.Type]int64{trace.Int8: math.MaxInt8, trace.Int16: math.MaxInt16, trace.BFloat16: 1 << 8, trace.Float32: 1 << 24}[p.Type]
	least := -most
	if p.Type.IsInt() {
		least--
	}
	for _, n := range p.Nodes {
		if n.Op != ir.OpIndex || most == 0 {
			continue
		}
		var b box
		b.add(p.points, poly.Map{n.Form})
		for _, x := range []int64{b.hi[0], b.lo[0]} {
			if x > most || x < least {
				c.warnings.Addf(p.pos, "an index reaches %d, past what %v holds exactly, and is used as a value of that type here", x, p.Type)
				return
			}
		}
	}
}

func (c *checker) warnMisfits(numbers []placedNumber, t trace.Type) {
	for _, n := range numbers {
		if !fits(n.Number, t) {
			c.warnings.Addf(n.pos, "%s does not fit in %v, the type it is used in here", format(n.Number), t)
		}
	}
}

// fits reports whether t holds n: exactly for an integer type, or short of overflow and underflow.
func fits(n ir.Number, t trace.Type) bool {
	switch {
	case n.Float == 0 || t == trace.Float64:
		return true
	case t.IsInt():
		spare := 64 - t.Bits()
		return n.IsInt && n.Int<<spare>>spare == n.Int
	}
	x := float64(float32(n.Float))
	return x != 0 && math.IsInf(x, 0) == math.IsInf(n.Float, 0)
}
