package general

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
)

// A box numbers its points in lexicographic order.
type box struct {
	rank   int
	lo     poly.Point
	extent [poly.MaxRank]uint32
	// inverse is 2⁶⁴-1 over each extent, since multiplying is faster than dividing.
	inverse [poly.MaxRank]uint64
	volume  float64
}

func newBox(rank int, regions ...poly.Poly) (box, error) {
	lo, hi := mapping.Bounds(regions, poly.Identity(rank))
	b := box{rank: rank, lo: lo.Point(), volume: budget.Volume(lo[:], hi[:])}
	for i := range rank {
		b.extent[i], b.inverse[i] = uint32(hi[i]-lo[i]+1), math.MaxUint64/uint64(hi[i]-lo[i]+1)
	}
	if b.volume > math.MaxUint32 {
		return b, fmt.Errorf("the lattice spans %.3g points, and the general engine takes at most %d", b.volume, uint32(math.MaxUint32))
	}
	return b, nil
}

// numbering returns the number of index(p) as a form. Given one coordinate too
// few, it numbers lines along the last axis.
func (b *box) numbering(index poly.Map) (number poly.Form) {
	for i, f := range index {
		number = number.Scale(int64(b.extent[i])).Add(f.Plus(-b.lo[i]))
	}
	return number
}

// point sets p to the point with a number.
func (b *box) point(p *poly.Point, n uint32) {
	for i := b.rank - 1; i > 0; i-- {
		quotient, remainder := divide(n, b.extent[i], b.inverse[i])
		n = quotient
		p[i] = b.lo[i] + int64(remainder)
	}
	p[0] = b.lo[0] + int64(n)
}

// divide divides n by an extent of a box, given its inverse.
func divide(n, extent uint32, inverse uint64) (quotient, remainder uint32) {
	high, _ := bits.Mul64(inverse, uint64(n)+1)
	return uint32(high), n - uint32(high)*extent
}

// A piece is one equation or injection, with a node for each of its points.
type piece struct {
	*ir.Definition
	number   uint16
	injected bool
	holds    poly.Affines
	box      box
	first    node
	lines    []line  // of the box; nil if the region is all of it
	bases    []node  // of each line again, so that reads take less cache
	self     locator // of its own points
	reads    []read
	// Under a linear schedule, whether it can read a value computed at its own point.
	readsHere bool
}

// A line is the part of a piece on one line along the last axis.
type line struct {
	lo, hi int32 // lo > hi if it is empty
	base   node  // the node of the last coordinate 0, modulo 2³²
}

const lineBytes = 16

// place numbers the piece's nodes from first on, and returns how many it has,
// or any number past most.
func (p *piece) place(first node, most float64, b *budget.Budget) (float64, error) {
	p.first = first
	last := p.box.rank - 1
	isBox := !slices.ContainsFunc(p.Region.Ineqs, func(f poly.Form) bool {
		return len(slices.DeleteFunc(f.Coef[:], func(c int64) bool { return c == 0 })) > 1
	})
	count := p.box.volume
	if !isBox {
		lines := p.box.volume / float64(p.box.extent[last])
		if err := b.Claim("the general engine", lines*lineBytes); err != nil {
			return 0, err
		}
		p.lines = slices.Repeat([]line{{lo: 1}}, int(lines))
		p.bases = make([]node, int(lines))
		count = 0
		number := p.box.numbering(poly.Identity(last)).Lean()
		for start, n := range p.Region.Lines() {
			at := start.Point()
			i := number.Eval(&at)
			l := line{int32(at[last]), int32(at[last] + n - 1), first + node(count) - node(at[last])}
			p.lines[i], p.bases[i] = l, l.base
			count += float64(n)
			if count > most {
				break
			}
		}
	}
	p.self = p.locate(poly.Identity(p.box.rank))
	return count, nil
}

// lineAt returns the piece's part of the line through at.
func (p *piece) lineAt(at *poly.Point) line {
	last := p.box.rank - 1
	for i, x := range at[:last] {
		if uint64(x-p.box.lo[i]) >= uint64(p.box.extent[i]) {
			return line{lo: 1}
		}
	}
	if p.lines != nil {
		return p.lines[p.self.line.Eval(at)]
	}
	lo := p.box.lo[last]
	return line{int32(lo), int32(lo + int64(p.box.extent[last]) - 1), p.self.node(at) - node(at[last])}
}

// A locator finds a piece's node at index(p).
type locator struct {
	offset poly.Affine // the node, or with lines its last coordinate
	line   poly.Affine
	bases  []node
}

func (p *piece) locate(index poly.Map) locator {
	if p.lines != nil {
		last := len(index) - 1
		return locator{index[last].Lean(), p.box.numbering(index[:last]).Lean(), p.bases}
	}
	return locator{offset: p.box.numbering(index).Plus(int64(p.first)).Lean()}
}

func (l *locator) node(p *poly.Point) node {
	n := node(l.offset.Eval(p))
	if l.bases != nil {
		n += l.bases[l.line.Eval(p)]
	}
	return n
}

// A read is the pieces that one read of an equation can land in.
type read []target

// A target is one of them, in the coordinates of the reader.
type target struct {
	locator
	piece *piece
	index poly.Affines
	holds poly.Affines // the faces of its region that the read can cross
	// Under a linear schedule, whether it can be a value computed at the reader's own point.
	maybeHere bool
}

func (e *Engine) compileReads(eq *ir.Definition) []read {
	reads := make([]read, len(eq.Expr.Reads))
	for i, r := range eq.Expr.Reads {
		for _, from := range e.byRec[r.Rec.Index] {
			region := from.Region.Preimage(r.Index, e.box.rank)
			here := region.Intersect(eq.Region)
			if here.Empty() {
				continue
			}
			for axis, f := range r.Index {
				here = here.And(f.Sub(poly.Axis(axis)), poly.Axis(axis).Sub(f))
			}
			faces := slices.DeleteFunc(region.Ineqs, func(f poly.Form) bool { return eq.Region.And(f.Not()).Empty() })
			reads[i] = append(reads[i], target{
				from.locate(r.Index), from, r.Index.Lean(), poly.Map(faces).Lean(), !e.mapping.Free && !from.injected && !here.Empty(),
			})
		}
	}
	return reads
}

// resolve returns what the reader at p reads. Something supplies it, so the last target needs no test.
func (r read) resolve(p *poly.Point) (*target, node) {
	t := &r[0]
	for i := 1; i < len(r) && !t.holds.Hold(p); i++ {
		t = &r[i]
	}
	return t, t.node(p)
}

// needsHere reports whether, under a linear schedule, the value at p reads another computed there.
func (p *piece) needsHere(at *poly.Point) bool {
	return p.readsHere && slices.ContainsFunc(p.reads, func(r read) bool {
		t, _ := r.resolve(at)
		return t.isHere(at)
	})
}

// isHere reports whether, under a linear schedule, the value read is computed at p itself.
func (t *target) isHere(p *poly.Point) bool { return t.maybeHere && t.fixes(p) }

func (t *target) fixes(p *poly.Point) bool {
	for axis := range t.index {
		if t.index[axis].Eval(p) != p[axis] {
			return false
		}
	}
	return true
}
