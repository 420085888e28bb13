package check

import (
	"fmt"
	"maps"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/source"
	"github.com/systole/systole/domainflow/internal/syntax"
	"github.com/systole/systole/internal/words"
)

type tensor struct {
	*ir.Tensor
	rank         int
	extent       box  // filled from the start if it is declared
	declared     bool // its extent is stated, not inferred
	injected     bool // Feeds is set
	formula      expr // of its data statement, if that has one
	hidesBuiltin bool // it is read where a call of the built-in function might have been meant

	writer        *domain
	reads, writes []use
}

// A use is the subscripts that one statement takes, on the region as it was written.
type use struct {
	domain *domain
	points set
	index  poly.Map
	pos    source.Pos
}

// passedTo reports whether what d reads of t was written by another domain.
func (t *tensor) passedTo(d *domain) bool { return t.writer != nil && t.writer != d }

func (c *checker) newTensor(name string, pos source.Pos, rank int) *tensor {
	if rank > poly.MaxRank {
		c.failf(pos, "a tensor may have at most %d subscripts", poly.MaxRank)
	}
	c.checkName(name, pos)
	t := &tensor{Tensor: &ir.Tensor{Name: name, Pos: pos}, rank: rank}
	c.tensors = append(c.tensors, t)
	return t
}

// tensor returns the tensor that e names, which its first mention creates.
func (c *checker) tensor(e *syntax.Apply, rank int) *tensor {
	t := c.tensorNamed[e.Name]
	if t == nil {
		if c.file.Face {
			c.warnings.Addf(e.Pos, "tensor %s is not declared%s", e.Name, c.suggest(e.Name, c.tensorNames()))
		}
		t = c.newTensor(e.Name, e.Pos, rank)
		c.tensorNamed[e.Name] = t
	}
	if t.rank != rank {
		c.failf(e.Pos, "%s has %s on line %d, but %d here", e.Name, words.PlainPlural(t.rank, "subscript"), t.Pos.Line, rank)
	}
	return t
}

func (c *checker) tensorNames() []string { return slices.Collect(maps.Keys(c.tensorNamed)) }

func (c *checker) declareTensors() {
	for _, decl := range c.file.Listed {
		// Form 1 lets a later list replace an earlier one.
		if earlier := c.tensorNamed[decl.Name]; earlier != nil {
			c.tensors = slices.DeleteFunc(c.tensors, func(t *tensor) bool { return t == earlier })
			delete(c.tensorNamed, decl.Name)
		}
		c.attempt(decl.Pos, func() { c.declareTensor(decl).Input = true })
	}
	for _, d := range c.domains {
		for _, b := range d.decl.Blocks {
			if b.Decl != nil {
				c.attempt(b.Decl.Pos, func() { c.declareTensor(b.Decl) })
			}
		}
	}
}

func (c *checker) declareTensor(decl *syntax.Apply) *tensor {
	if earlier := c.tensorNamed[decl.Name]; earlier != nil {
		c.failf(decl.Pos, "tensor %s is already declared on line %d", decl.Name, earlier.Pos.Line)
	}
	t := c.newTensor(decl.Name, decl.Pos, len(decl.Args))
	c.tensorNamed[decl.Name] = t
	t.declared = true
	t.extent.filled = true
	for i, f := range c.affineMap(decl.Args, nil) {
		if f.Const < 1 {
			c.failf(decl.Args[i].Start(), "an extent must be positive, not %d", f.Const)
		}
		t.extent.Hi[i] = f.Const - 1
	}
	return t
}

func (c *checker) noteReads(d *domain, p *clause) {
	for i, a := range p.accesses {
		a.tensor.reads = append(a.tensor.reads, use{d, p.points, p.Tensors[i].Index, a.pos})
	}
}

func (c *checker) resolveOutput(d *domain, p *clause, b *syntax.Block, a *syntax.Assign, compiled bool) {
	name := a.Target.Name
	if d.named[name] != nil && !c.file.Face {
		c.failf(p.pos, "%s is a recurrence, but an output writes a tensor", name)
	}
	if b.Face && b.Decl != nil && b.Decl.Name != name {
		c.failf(p.pos, "this output declares %s but writes %s", b.Decl.Name, name)
	}
	p.tensor = c.tensor(a.Target, len(p.index))
	if !compiled {
		return
	}
	if len(p.Reads) == 0 {
		hint := ""
		if len(p.Tensors) > 0 {
			hint = c.suggest(p.Tensors[0].Tensor.Name, d.names())
		}
		c.failf(a.Value.Start(), "an output must read a recurrence%s", hint)
	}
	c.addOutput(d, p)
}

// resolveProjection makes a form-1 output: a tensor named after the variable
// that it reads, with one element for each point of the region's box.
func (c *checker) resolveProjection(d *domain, p *clause, r region, read *syntax.Apply) {
	rec := d.named[read.Name]
	if rec == nil {
		c.failf(read.Pos, "%s has no equation%s", read.Name, c.suggest(read.Name, d.names()))
	}
	b := c.newBuilder(read)
	b.read(rec, read, &scope{indices: r.indices, domain: d})
	name := read.Name
	rec.projections++
	if rec.projections > 1 {
		name = fmt.Sprintf("%s#%d", name, rec.projections)
	}
	p.expr = b.expr
	p.tensor = c.newTensor(name, p.pos, len(p.index))
	p.tensor.extent = r.statedBox()
	p.tensor.declared = true
	p.tensor.extent.filled = true
	for axis := range r.indices {
		if p.tensor.extent.Lo[axis] > p.tensor.extent.Hi[axis] {
			c.failf(p.pos, "index %s of this output has no values", r.indices[axis])
		}
	}
	c.addOutput(d, p)
}

func (c *checker) addOutput(d *domain, p *clause) {
	t := p.tensor
	if t.passedTo(d) {
		c.failf(p.pos, "%s is already written by domain %s, on line %d", t.Name, t.writer.Name, t.writes[0].pos.Line)
	}
	t.writer = d
	t.Writer = d.Domain
	t.writes = append(t.writes, use{d, p.points, p.index, p.pos})
	d.outputs = append(d.outputs, p)
	c.noteReads(d, p)
}

func (c *checker) resolveData() {
	sound := c.errs.Count == 0 // or else a tensor's only mention may have been passed over
	for _, data := range c.file.Data {
		name, pos := data.Name.Text, data.Name.Pos
		t := c.tensorNamed[name]
		if t == nil {
			if sound {
				c.errs.Addf(pos, "the program reads no tensor %s%s", name, c.suggest(name, c.tensorNames()))
			}
			continue
		}
		if t.Data != nil && !c.file.Face {
			c.warnings.Addf(pos, "this replaces the data of line %d", t.Data.Pos.Line)
		}
		t.Data = &ir.Data{Pos: pos, Shape: data.Shape}
		t.formula = expr{}
		c.attempt(pos, func() {
			if data.Indices != nil && len(data.Indices) != t.rank {
				c.failf(pos, "%s has %s, not %d", name, words.PlainPlural(t.rank, "subscript"), len(data.Indices))
			}
			if data.Formula != nil {
				t.formula = c.compile(data.Formula, scope{what: "data", indices: syntax.Texts(data.Indices)})
				t.Data.Formula = t.formula.Expr
				return
			}
			t.Data.Values = c.constants(data.Values)
		})
	}
}

// shapeTensor settles t's extent and role, and adds it to the program.
func (c *checker) shapeTensor(t *tensor) {
	t.Input = t.Input || slices.ContainsFunc(t.reads, func(u use) bool { return !t.passedTo(u.domain) })
	if !t.declared {
		for _, u := range t.writes {
			t.extent.add(u.points, u.index)
		}
		// What only passes between domains is no larger than what is written.
		for _, u := range t.reads {
			if t.Input || !t.extent.filled {
				t.extent.add(u.points, u.index)
			}
		}
	}
	if !t.extent.filled {
		if t.writer != nil {
			c.warnings.Addf(t.writes[0].pos, "%s is never written: its region has no points", t.Name)
		}
		return
	}
	c.require32(t.extent, t.Pos, "the subscripts of "+t.Name)
	t.Origin = t.extent.Lo
	t.Shape = make([]int, t.rank)
	size := int64(1)
	for i := range t.Shape {
		n := t.extent.Hi[i] - t.extent.Lo[i] + 1
		if n > maxElements/size {
			c.failf(t.Pos, "%s has more than 2^48 elements", t.Name)
		}
		t.Shape[i] = int(n)
		size *= n
	}
	if t.hidesBuiltin && t.Data == nil && t.writer == nil && !t.declared {
		c.warnings.Addf(t.Pos, "with these subscripts %s is an input tensor; for the built-in function, call it from a func or a data statement", t.Name)
	}
	switch {
	case t.Data == nil:
	case !t.Input:
		c.warnings.Addf(t.Data.Pos, "this data is never read: %s is an output", t.Name)
		t.Data = nil
	case t.formula.Expr != nil:
		c.typeFormula(t)
	}
	c.program.Tensors = append(c.program.Tensors, t.Tensor)
}
