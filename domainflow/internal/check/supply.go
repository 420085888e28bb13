package check

import (
	"slices"
	"sync"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/source"
)

// A reader is one read of a recurrence, made at every point of a clause.
type reader struct {
	*clause
	ir.Read
	at       source.Pos
	shadowed bool
}

// listReaders gives each recurrence of d its readers.
func (d *domain) listReaders() {
	list := func(clauses []*clause, shadowed bool) {
		for _, p := range clauses {
			for i := 0; i < len(p.Reads) && p.points != nil; i++ {
				rec := d.named[p.Reads[i].Rec.Name]
				rec.readers = append(rec.readers, reader{p, p.Reads[i], p.readPos[i], shadowed})
			}
		}
	}
	list(d.equations, false)
	list(d.shadowed, true)
	list(d.outputs, false)
}

// reaching returns the points at which r reads one of targets.
func (r reader) reaching(targets set) set {
	if r.points == nil {
		return nil
	}
	return r.points.common(targets.preimage(r.Index, r.points[0].Dim))
}

// describe returns "c(1,1,1) reads c(1,1,0)" for the least of points.
func (r reader) describe(points set) string {
	p := points.witness()
	return r.name(p) + " reads " + element(r.Rec.Name, r.Index.Apply(p), len(r.Index))
}

func union(clauses []*clause) set {
	var all set
	for _, p := range clauses {
		all = append(all, p.points...)
	}
	return all
}

// separatePieces leaves each value of d with at most one definition.
func (c *checker) separatePieces(d *domain) {
	before := c.errs.Count
	for _, r := range d.Recurrences {
		rec := d.named[r.Name]
		c.separateEquations(d, rec)
		winners, losers := rec.injections, rec.equations
		if c.file.Face {
			winners, losers = losers, winners
		}
		taken := sync.OnceValue(func() *atlas { return newAtlas(winners) })
		for i := 0; i < len(losers) && winners != nil; i++ {
			p := losers[i]
			c.attempt(p.pos, func() {
				parts, _ := taken().near(p.box())
				p.points = p.points.minus(parts...)
			})
		}
	}
	// Only now is it known which points read anything.
	d.listReaders()
	for _, r := range d.Recurrences {
		rec := d.named[r.Name]
		c.separateInjections(rec)
		c.attempt(d.Pos, func() { c.addBoundary(d, rec) })
	}
	if union(d.equations) == nil && c.errs.Count == before && !c.file.Face {
		c.errs.Addf(d.Pos, "nothing is computed: no equation applies at any point")
	}
	for _, p := range d.outputs {
		c.attempt(p.pos, func() { c.checkWriteOrder(p, p.points) })
	}
}

func (c *checker) separateEquations(d *domain, rec *recurrence) {
	if len(rec.equations) < 2 {
		return
	}
	before := newAtlas()
	for _, p := range rec.equations {
		c.attempt(p.pos, func() {
			hidden := *p
			hidden.points = nil
			for earlier, both := range before.addOverlapping(p) {
				value := p.name(both.witness())
				if !c.file.Face {
					c.failf(p.pos, "%s is defined twice: here and on line %d", value, earlier.pos.Line)
				}
				c.warnings.Addf(p.pos, "%s is also defined on line %d, which wins", value, earlier.pos.Line)
				hidden.points = append(hidden.points, both...)
				p.points = p.points.minus(earlier.points...)
			}
			if hidden.points != nil {
				d.shadowed = append(d.shadowed, &hidden)
			}
		})
	}
}

// separateInjections lets injections overlap only where nothing reads.
func (c *checker) separateInjections(rec *recurrence) {
	before := newAtlas()
	for _, p := range rec.injections {
		c.attempt(p.pos, func() {
			for earlier, both := range before.addOverlapping(p) {
				for _, r := range rec.readers {
					if hit := r.reaching(both); hit != nil {
						c.failf(p.pos, "%s, which is injected twice: here and on line %d", r.describe(hit), earlier.pos.Line)
					}
				}
				p.points = p.points.minus(earlier.points...)
			}
		})
	}
}

// addBoundary turns rec's boundary, which in form 1 is 0 unless stated, into
// an injection around everything else that defines it.
func (c *checker) addBoundary(d *domain, rec *recurrence) {
	p := rec.boundary
	if p == nil {
		if !c.file.Form1 {
			return
		}
		zero := &ir.Expr{Nodes: []ir.Node{{Op: ir.OpConst, Number: float(0)}}}
		p = &clause{expr: expr{Expr: zero}, rec: rec, index: poly.Identity(d.Rank()), pos: d.Pos, text: rec.Name + " is 0 outside the system"}
	}
	var reach box
	for _, r := range rec.readers {
		reach.add(r.points, r.Index)
		c.require32(reach, r.at, "the subscripts of "+rec.Name)
	}
	if !reach.filled {
		return
	}
	outside := set{poly.NewBox(d.Rank(), reach.Lo, reach.Hi)}.minus(union(slices.Concat(rec.equations, rec.injections))...)
	for _, part := range outside {
		for _, r := range rec.readers {
			if r.reaching(set{part}) != nil {
				p.points = append(p.points, part)
				break
			}
		}
	}
	d.injections = append(d.injections, p)
	rec.injections = append(rec.injections, p)
	c.noteReads(d, p)
}

// checkSupply finds the reads of values that nothing defines.
func (c *checker) checkSupply(d *domain) {
	for _, r := range d.Recurrences {
		rec := d.named[r.Name]
		supply := sync.OnceValue(func() *atlas { return newAtlas(rec.equations, rec.injections) })
		for _, r := range rec.readers {
			c.attempt(r.at, func() {
				supplied, _ := supply().near(boxOf(r.points, r.Index))
				if missing := r.points.minus(supplied.preimage(r.Index, r.points[0].Dim)...); missing != nil {
					c.failf(r.at, "%s, which no equation or input supplies", r.describe(missing))
				}
			})
		}
	}
}
