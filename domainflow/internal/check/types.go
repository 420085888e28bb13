package check

import (
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/syntax"
	"github.com/systole/systole/internal/number"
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
			c.errs.Addf(v.Type.Pos, "%s is not a number type; there are %s", v.Type.Text, number.Names)
		}
		for _, n := range v.Names {
			if line := lines[n.Text]; line > 0 {
				c.errs.Addf(n.Pos, "%s already has a type, from line %d", n.Text, line)
			}
			lines[n.Text] = n.Pos.Line
			found := false
			for _, d := range domains {
				if rec := d.named[n.Text]; rec != nil {
					rec.Type = t
					found = true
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
		c.attempt(p.pos, func() {
			y := c.newTyper(&p.expr, d)
			c.setType(p, y, y.common(append(y.allReads(), typedRead{typ: p.rec.Type, pos: p.pos})))
		})
	}
	injections := slices.Clone(d.injections)
	for _, r := range d.Recurrences {
		if b := d.named[r.Name].boundary; b != nil {
			injections = append(injections, b)
		}
	}
	for _, p := range injections {
		c.attempt(p.pos, func() {
			y := c.newTyper(&p.expr, d)
			c.setType(p, y, y.injectionType(p))
		})
		if len(p.Nodes) == 1 {
			for _, n := range p.numbers {
				c.warnOfMisfit(n, p.rec.Type)
			}
		}
		for _, a := range p.accesses {
			// Data that suits the narrowest use suits the others.
			if t := a.tensor; !t.injected || number.Of(t.Feeds).Holds(number.Of(p.rec.Type)) {
				t.Feeds = p.rec.Type
				t.injected = true
			}
		}
	}
	written := map[*tensor][]trace.Type{}
	for _, p := range d.outputs {
		c.attempt(p.pos, func() {
			y := c.newTyper(&p.expr, d)
			c.setType(p, y, y.common(y.allReads()))
			written[p.tensor] = append(written[p.tensor], p.Type)
		})
	}
	for t, types := range written {
		var ok bool
		t.Type, ok = number.Common(types...)
		if !ok {
			c.errs.Addf(t.writes[0].pos, "%s is written in several types, and none holds all values of the others; cast each output to %v", t.Name, holder(types))
		}
	}
}

// injectionType is the widest of the recurrence's type and those read. It is an
// integer type only if nothing in p has a fraction to lose, so that scaling what
// another domain wrote works as it does on outside data. What goes straight into
// a wide integer does not pass through float64, which would round it.
func (y *typer) injectionType(p *clause) trace.Type {
	own := p.rec.Type
	reads := y.allReads()
	whole := own.IsInt() && !y.hasFraction(own)
	switch {
	case number.Of(own).IsWide() && (whole && len(reads) == 0 || y.isOutsideData(len(p.Nodes)-1)):
		return own
	case len(reads) == 0 || !whole && !slices.ContainsFunc(reads, func(r typedRead) bool { return !r.typ.IsInt() }):
		return trace.Float64
	}
	return y.common(append(reads, typedRead{typ: own, pos: p.pos}))
}

// typeFormula gives the formula of t's data statement its type: float64, unless
// that would round an integer on its way to a wide recurrence.
func (c *checker) typeFormula(t *tensor) {
	y := c.newTyper(&t.formula, nil)
	typ := trace.Float64
	switch root := t.formula.Nodes[len(t.formula.Nodes)-1]; {
	case !number.Of(t.Feeds).IsWide():
	case root.Op == ir.OpCast && root.From.IsInt():
		typ = root.From
	case root.Op == ir.OpConst && root.Number.Large && t.Feeds.IsUnsigned():
		typ = trace.Uint64
	case root.Op == ir.OpConst && root.Number.IsInt:
		typ = trace.Int64
	}
	y.apply(typ)
}

func (c *checker) setType(p *clause, y *typer, t trace.Type) {
	y.apply(t)
	c.warnOfNarrowIndices(p)
}

// warnOfNarrowIndices warns if p uses an index as a value in a type too narrow
// for it. Such a program is right at small sizes, and then k == 1 holds at k = 257.
func (c *checker) warnOfNarrowIndices(p *clause) {
	for i, t := range p.Types() {
		if p.Nodes[i].Op != ir.OpIndex || holds(t, math.MinInt32+1) {
			continue
		}
		b := boxOf(p.points, poly.Map{p.Nodes[i].Form})
		for _, x := range []int64{b.Hi[0], b.Lo[0]} {
			// Gaps between values only widen away from 0, so two neighbours stand for all the rest.
			if !holds(t, x) || !holds(t, x-min(max(x, -1), 1)) {
				c.warnings.Addf(p.pos, "an index reaches %d, past what %v holds exactly, and is used as a value of that type here", x, t)
				return
			}
		}
	}
}

func holds(t trace.Type, x int64) bool { return t.Convert(trace.Int(x)).Float() == float64(x) }

func (c *checker) warnOfMisfit(n placedNumber, t trace.Type) {
	if !fits(n.Number, t) {
		c.warnings.Addf(n.pos, "%s does not fit in %v, the type it is used in here", format(n.Number), t)
	}
}

// fits reports whether t holds n: exactly for an integer type, or short of overflow and underflow.
func fits(n ir.Number, t trace.Type) bool {
	f := number.Of(t)
	switch {
	case n.Float == 0 || t == trace.Float64:
		return true
	case n.Large && t.IsInt():
		return t == trace.Uint64 || t == trace.Int64 && n.IsInt
	case t.IsInt():
		return n.IsInt && t.Convert(n.Value()) == n.Value()
	case f.Kind == number.Posit || f.Overflow == number.ToLargest:
		return math.Abs(n.Float) <= f.Largest && f.Round(n.Float) != 0
	}
	x := f.Round(n.Float)
	return x != 0 && trace.Float(x).IsFinite() == trace.Float(n.Float).IsFinite()
}
