package check

import (
	"maps"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/source"
	"github.com/systole/systole/domainflow/internal/syntax"
	"github.com/systole/systole/internal/words"
)

type domain struct {
	*ir.Domain
	decl   *syntax.Domain
	named  map[string]*recurrence
	system set // face notation: the system's points

	equations, injections, shadowed, outputs []*clause
}

func (d *domain) names() []string { return slices.Collect(maps.Keys(d.named)) }

type recurrence struct {
	*ir.Recurrence
	projections           int // its form-1 outputs so far
	equations, injections []*clause
	readers               []reader // in equations, shadowed ones and outputs, once those are separated
	boundary              *clause  // answers the reads that nothing else does
}

// A clause is one assignment and the points where it applies: points of the
// lattice for an equation or an injection, of its own region for an output.
type clause struct {
	expr
	pos    source.Pos
	text   string
	points set

	rec    *recurrence // what an equation or an injection defines
	tensor *tensor     // what an output writes
	index  poly.Map    // the subscripts of either, at a point
}

// box returns the bounding box of a definition's points.
func (p *clause) box() box { return boxOf(p.points, p.index) }

// name returns what the clause defines or writes at p.
func (p *clause) name(at poly.Vec) string {
	if p.rec != nil {
		return element(p.rec.Name, at, len(p.index))
	}
	return element(p.tensor.Name, p.index.Apply(at), len(p.index))
}

func (c *checker) declareDomains() {
	top := c.file.Top
	decls := c.file.Domains
	if decls == nil {
		decls = []*syntax.Domain{top}
	} else {
		for _, b := range top.Blocks {
			c.errs.Addf(b.Pos, "the program has domains, so this block belongs in one of them")
		}
		for _, list := range []*syntax.List{top.Tau, top.PE, top.Array} {
			if list != nil {
				c.errs.Addf(list.Pos, "the program has domains, so this mapping belongs in one of them")
			}
		}
	}
	declared := map[string]source.Pos{}
	for _, decl := range decls {
		d := &domain{Domain: &ir.Domain{}, decl: decl, named: map[string]*recurrence{}}
		if decl.Name != nil {
			d.Name, d.Pos = decl.Name.Text, decl.Name.Pos
			if earlier, ok := declared[d.Name]; ok {
				c.errs.Addf(d.Pos, "domain %s is already declared on line %d", d.Name, earlier.Line)
			}
			declared[d.Name] = d.Pos
			c.checkName(d.Name, d.Pos)
		}
		c.declareLattice(d)
		c.declareRecurrences(d, syntax.Compute)
		c.declareRecurrences(d, syntax.Input)
		c.domains = append(c.domains, d)
	}
	c.declareTypes()
}

// declareLattice takes d's indices from the first of its compute blocks that has the most.
func (c *checker) declareLattice(d *domain) {
	var system *syntax.Block
	for _, b := range d.decl.Blocks {
		if len(b.Indices) > poly.MaxRank {
			c.failf(b.Indices[poly.MaxRank].Pos, "a region may have at most %d indices", poly.MaxRank)
		}
		if b.Kind == syntax.Compute && len(b.Indices) > d.Rank() {
			d.Indices = axisNames(b)
			if d.Name == "" {
				d.Pos = b.Pos
			}
		}
		if b.System {
			if system != nil {
				c.failf(b.Pos, "there is already a system on line %d", system.Pos.Line)
			}
			system = b
		}
	}
	switch {
	case d.Rank() > 0:
	case d.Name != "":
		c.failf(d.Pos, "domain %s has no compute block", d.Name)
	default:
		c.failf(source.Pos{Line: 1, Column: 1}, "the program has no compute block and no system")
	}
}

// axisNames returns a compute block's indices, in the order of the subscripts
// of its first equation if those are a permutation of them.
func axisNames(b *syntax.Block) []string {
	indices := syntax.Texts(b.Indices)
	if len(b.Body) == 0 {
		return indices
	}
	var order []string
	for _, arg := range b.Body[0].Target.Args {
		if n, ok := arg.(*syntax.Name); ok && slices.Contains(indices, n.Text) && !slices.Contains(order, n.Text) {
			order = append(order, n.Text)
		}
	}
	if len(order) < len(indices) {
		return indices
	}
	return order
}

func (c *checker) declareRecurrences(d *domain, kind syntax.Kind) {
	for _, b := range d.decl.Blocks {
		for _, a := range b.Body {
			name := a.Target.Name
			if b.Kind != kind || d.named[name] != nil {
				continue
			}
			if f := c.funcs[name]; f != nil && f.kind() != "" {
				c.errs.Addf(a.Target.Pos, "%s is already a %s, declared on line %d", name, f.kind(), f.pos.Line)
			}
			c.checkName(name, a.Target.Pos)
			rec := &ir.Recurrence{Name: name, Index: len(d.Recurrences)}
			d.named[name] = &recurrence{Recurrence: rec}
			d.Recurrences = append(d.Recurrences, rec)
		}
	}
}

func (c *checker) requireRank(d *domain, e *syntax.Apply, subscripts int) {
	if subscripts != d.Rank() {
		c.failf(e.Pos, "%s needs %s, not %d", e.Name, words.PlainPlural(d.Rank(), "subscript"), subscripts)
	}
}

func (c *checker) resolveDomain(d *domain) {
	regions := make([]region, len(d.decl.Blocks))
	sound := make([]bool, len(regions))
	for i, b := range d.decl.Blocks {
		// The assignments of a faulty region are still checked, on no points.
		regions[i].indices = syntax.Texts(b.Indices)
		sound[i] = b.Kind != syntax.Boundary && c.attempt(b.Pos, func() { regions[i] = c.region(b) })
		if b.System {
			d.system = regions[i].points
		}
	}
	for i, b := range d.decl.Blocks {
		for _, a := range b.Body {
			c.attempt(a.Target.Pos, func() { c.resolveAssign(d, b, regions[i], a) })
		}
		if sound[i] && b.Face && d.system != nil {
			c.attempt(b.Pos, func() { c.addFace(d, b, regions[i]) })
		}
	}
	if tau := d.decl.Tau; tau != nil && tau.Items != nil {
		c.attempt(tau.Pos, func() { c.resolveTau(d, tau) })
	}
	if pe := d.decl.PE; pe != nil {
		c.attempt(pe.Pos, func() { c.resolvePE(d, pe) })
	}
	if array := d.decl.Array; array != nil {
		c.attempt(array.Pos, func() { c.resolveArray(d, array) })
	}
}

func (c *checker) resolveAssign(d *domain, b *syntax.Block, r region, a *syntax.Assign) {
	p := &clause{pos: a.Target.Pos, text: a.Text, index: poly.Identity(len(r.indices))}
	c.attempt(p.pos, func() { p.points = c.where(r, a.Tests) })
	if b.Kind == syntax.Projection {
		c.resolveProjection(d, p, r, a.Target)
		return
	}
	s := scope{what: "an input", indices: r.indices, domain: d, tensors: true}
	switch b.Kind {
	case syntax.Compute:
		s.what = "an equation"
		s.recurrences = true
		s.tensors = false
	case syntax.Output:
		s.what = "an output"
		s.recurrences = true
	}
	compiled := c.attempt(p.pos, func() { p.expr = c.compile(a.Value, s) })
	if !a.Short {
		p.index = c.affineMap(a.Target.Args, r.indices)
	}
	if b.Kind == syntax.Output {
		c.resolveOutput(d, p, b, a, compiled)
		return
	}
	p.rec = d.named[a.Target.Name]
	if p.rec == nil {
		c.failf(p.pos, "%s has no equation%s", a.Target.Name, c.suggest(a.Target.Name, d.names()))
	}
	c.requireRank(d, a.Target, len(p.index))
	if !compiled {
		return
	}
	if b.Face && b.Decl != nil && !slices.ContainsFunc(p.accesses, func(a access) bool { return a.tensor.Name == b.Decl.Name }) {
		c.failf(a.Value.Start(), "this input declares %s but does not read it", b.Decl.Name)
	}
	for _, placed := range c.place(p, len(r.indices)) {
		switch b.Kind {
		case syntax.Compute:
			d.equations = append(d.equations, placed)
			p.rec.equations = append(p.rec.equations, placed)
		case syntax.Input:
			d.injections = append(d.injections, placed)
			p.rec.injections = append(p.rec.injections, placed)
		default:
			p.rec.boundary = placed
		}
		c.noteReads(d, placed)
	}
	if len(p.rec.equations)+len(p.rec.injections) > maxPieces {
		c.failf(p.pos, "%s has more than %d pieces", p.rec.Name, maxPieces)
	}
}

// place moves a definition from its region's coordinates to those of the points
// that its left side names.
func (c *checker) place(p *clause, dim int) []*clause {
	var placed []*clause
	add := func(points set, inverse poly.Map) {
		q := *p
		q.points = points
		q.expr = p.compose(inverse)
		q.index = poly.Identity(len(p.index))
		c.require32(q.box(), p.pos, "the coordinates of "+p.rec.Name)
		placed = append(placed, &q)
	}
	// An inverse that holds everywhere keeps uniform reads uniform.
	if plane, inverse, ok := poly.New(dim).Image(p.index); ok {
		add(set(p.points.preimage(inverse, len(p.index))).within(constraints{ineqs: plane.Ineqs}), inverse)
		return placed
	}
	for _, part := range p.points {
		patches, ok := part.Patches(p.index, maxPieces)
		switch {
		case !ok:
			c.failf(p.pos, "the subscripts of %s must name each point once and skip none: they may permute, shift, skew or flatten the indices", p.rec.Name)
		case len(patches) > maxPieces:
			c.failf(p.pos, "flattening these indices cuts %s into more than %d pieces, one for each value of the outer ones; give them axes of their own", p.rec.Name, maxPieces)
		}
		for _, patch := range patches {
			add(set{patch.Image}, patch.Inverse)
		}
	}
	if placed == nil {
		add(nil, make(poly.Map, dim))
	}
	return placed
}

// addFace records the normal of a face, for the flux rule.
func (c *checker) addFace(d *domain, b *syntax.Block, r region) {
	if !slices.Equal(r.indices, d.Indices) || len(r.planes) != 1 || r.planes[0].IsConst() {
		c.warnings.Addf(b.Pos, "dfactl would refuse this face, which needs the system's indices and exactly one equality")
		return
	}
	g := r.planes[0]
	values := boxOf(d.system, poly.Map{g})
	below, above := values.Lo[0] < 0, values.Hi[0] > 0
	if below == above {
		c.warnings.Addf(b.Pos, "dfactl would refuse this face, since the system does not lie on one side of it")
		return
	}
	if above {
		g = g.Neg()
	}
	d.Faces = append(d.Faces, ir.Face{Normal: g.Coef, Output: b.Kind == syntax.Output, Pos: b.Pos})
}

func (c *checker) resolveTau(d *domain, list *syntax.List) {
	if len(list.Items) != d.Rank() {
		c.failf(list.Pos, "tau has %s, but the lattice has %s", words.PlainPlural(len(list.Items), "entry"), words.PlainPlural(d.Rank(), "index"))
	}
	d.TauPos = list.Pos
	for i, f := range c.affineMap(list.Items, d.Indices) {
		if !f.IsConst() || !fits32(f.Const) {
			c.failf(list.Items[i].Start(), "an entry of tau must be a constant that fits in 32 bits")
		}
		d.Tau = append(d.Tau, f.Const)
	}
}

func (c *checker) resolvePE(d *domain, list *syntax.List) {
	if len(list.Items) > poly.MaxRank {
		c.failf(list.Pos, "pe may have at most %d entries", poly.MaxRank)
	}
	d.PE, d.PEPos = c.affineMap(list.Items, d.Indices), list.Pos
}

func (c *checker) resolveArray(d *domain, list *syntax.List) {
	if len(list.Items) == 0 || len(list.Items) > poly.MaxRank {
		c.failf(list.Pos, "an array has from 1 to %d extents", poly.MaxRank)
	}
	d.ArrayPos = list.Pos
	for i, f := range c.affineMap(list.Items, nil) {
		if f.Const < 1 || !fits32(f.Const) {
			c.failf(list.Items[i].Start(), "an extent of an array must be positive and fit in 32 bits, but this is %d", f.Const)
		}
		d.Array = append(d.Array, int(f.Const))
	}
}

// emit adds d to the program, with one definition for each convex part.
func (c *checker) emit(d *domain) {
	definitions := func(clauses []*clause) (all []*ir.Definition) {
		for _, p := range clauses {
			for _, part := range p.points {
				all = append(all, &ir.Definition{Rec: p.rec.Recurrence, Region: part, Expr: p.Expr, Pos: p.pos, Text: p.text})
			}
		}
		return all
	}
	d.Equations = definitions(d.equations)
	d.Injections = definitions(d.injections)
	d.Shadowed = definitions(d.shadowed)
	for _, p := range d.outputs {
		for _, part := range p.points {
			d.Outputs = append(d.Outputs, &ir.Output{Tensor: p.tensor.Tensor, Index: p.index, Region: part, Expr: p.Expr, Pos: p.pos, Text: p.text})
		}
	}
	c.program.Domains = append(c.program.Domains, d.Domain)
}
