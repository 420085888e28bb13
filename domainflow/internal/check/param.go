package check

import (
	"maps"
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/source"
	"github.com/systole/systole/domainflow/internal/syntax"
	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/trace"
)

// A param is one assignment to a parameter, evaluated when first needed.
type param struct {
	*syntax.Param
	value ir.Number
	once
}

func (c *checker) declareParams() {
	for _, p := range c.file.Params {
		name := p.Name.Text
		if earlier := c.params[name]; earlier != nil && !c.file.Face {
			c.errs.Addf(p.Name.Pos, "parameter %s is already set on line %d", name, earlier[0].Name.Pos.Line)
			continue
		}
		c.params[name] = append(c.params[name], &param{Param: p})
	}
	for _, p := range c.file.Params {
		c.attempt(p.Name.Pos, func() { c.program.Params[p.Name.Text] = c.param(p.Name, p.End).Value() })
	}
	for name, v := range c.overrides {
		c.program.Params[name] = ir.NumberOf(v).Value()
	}
}

// param returns the value that a parameter has at a place in the text.
func (c *checker) param(n *syntax.Name, at source.Pos) ir.Number {
	c.file.Free[n.Text] = true
	if x, ok := c.overrides[n.Text]; ok {
		return ir.NumberOf(x)
	}
	assignments := c.params[n.Text]
	if assignments == nil {
		c.openParam(n)
	}
	p := assignments[0]
	for _, later := range assignments[1:] {
		if later.End.Compare(at) <= 0 {
			p = later
		}
	}
	c.evaluate(&p.once, "parameter", n, p.Name.Pos, func() {
		p.value = c.constant(p.Value, nil)
		if c.file.Face {
			p.value = c.truncate(p.value, p.Value.Start())
		}
	})
	return p.value
}

func (c *checker) openParam(n *syntax.Name) {
	if c.open[n.Text] {
		panic(abandon{})
	}
	c.open[n.Text] = true
	for _, d := range c.domains {
		if d.named[n.Text] != nil {
			c.failf(n.Pos, "recurrence %s needs subscripts", n.Text)
		}
	}
	known := slices.AppendSeq(slices.Collect(maps.Keys(c.params)), maps.Keys(c.overrides))
	c.failf(n.Pos, "parameter %s has no value; set it in the program or add -D %[1]s=VALUE%s", n.Text, c.suggest(n.Text, known))
}

// suggest is [suggest.Hint], while messages still have a chance to be shown.
func (c *checker) suggest(name string, candidates []string) string {
	if c.errs.Count > 10*source.MaxMessages {
		return ""
	}
	return suggest.Hint(name, candidates)
}

func (c *checker) checkOverrides() {
	for _, name := range slices.Sorted(maps.Keys(c.overrides)) {
		if !c.file.Free[name] {
			c.errs.Addf(source.Pos{}, "-D %s: the program has no such parameter%s", name, c.suggest(name, slices.Collect(maps.Keys(c.file.Free))))
		}
	}
}

// truncate drops a fraction, as the face notation does wherever it needs an integer.
func (c *checker) truncate(n ir.Number, pos source.Pos) ir.Number {
	if n.IsInt || n.Large {
		return n
	}
	whole := math.Trunc(n.Float)
	if whole == 0 {
		whole = 0 // an integer has no negative zero
	}
	if whole != n.Float {
		c.warnings.Addf(pos, "%s is truncated to %s", format(n), format(float(whole)))
	}
	return float(whole)
}

func literal(n *syntax.Number) ir.Number {
	if n.IsInt || n.Large {
		return ir.Number{Float: n.Float, Int: n.Int, IsInt: n.IsInt, Large: n.Large}
	}
	return float(n.Float)
}

func float(x float64) ir.Number { return ir.NumberOf(trace.Float(x)) }

func format(n ir.Number) string { return n.Value().String() }
