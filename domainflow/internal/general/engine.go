// Package general runs any domain: affine reads, under the free schedule or a
// linear one. It keeps every value, in dense arrays.
package general

import (
	"fmt"
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
)

// A node numbers a value: those of each equation, and then of each injection.
type node = uint32

// nodeBytes is what a node takes: its tick, its event's piece and point, its value and its element.
const nodeBytes = 4 + 2 + 4 + 8 + 8

// An Engine is a domain with a tick for each value. It implements [sim.Engine] and [mapping.Schedule].
type Engine struct {
	Grid *mapping.Grid
	Work int64 // also the first node that is injected

	domain  *ir.Domain
	mapping mapping.Mapping
	pe      poly.Affines
	box     box // around the equations
	pieces  []*piece
	byRec   [][]*piece

	stamp  []int32  // by node: its tick plus one, or 0 if it has no event
	reader []uint32 // by injected node: the point of its first

	// The events in order: each one's piece, and its point in the engine's box or,
	// if it is an injection, in the piece's.
	eventPiece []uint16
	eventPoint []uint32
	starts     []uint32 // the first event of each tick

	live   []int64
	cycles int64
}

// New finds the tick of every value of d under a mapping that, if linear, is
// legal. It fails with a [mapping.CycleError] if a value depends on itself.
func New(d *ir.Domain, m mapping.Mapping, b *budget.Budget) (e *Engine, err error) {
	e = &Engine{domain: d, mapping: m, pe: m.PE.Lean(), byRec: make([][]*piece, len(d.Recurrences))}
	regions := mapping.Regions(d)
	e.box, err = newBox(d.Rank(), regions...)
	if err != nil {
		return nil, err
	}
	e.Grid, err = mapping.NewGrid(regions, m, b)
	if err != nil {
		return nil, err
	}
	nodes, err := e.placePieces(b)
	if err != nil {
		return nil, err
	}
	e.stamp, e.reader = sim.Dense[int32](nodes), sim.Dense[uint32](nodes-int(e.Work))
	for _, p := range e.equations() {
		p.reads = e.compileReads(p.Definition)
		p.readsHere = slices.ContainsFunc(slices.Concat(p.reads...), func(t target) bool { return t.maybeHere })
	}
	return e, e.schedule(regions, b)
}

func (e *Engine) equations() []*piece { return e.pieces[:len(e.domain.Equations)] }

func (e *Engine) placePieces(b *budget.Budget) (int, error) {
	d, nodes := e.domain, 0.0
	for i, def := range slices.Concat(d.Equations, d.Injections) {
		p := &piece{Definition: def, number: uint16(i), injected: i >= len(d.Equations), holds: def.Region.Lean()}
		var count float64
		var err error
		p.box, err = newBox(d.Rank(), def.Region)
		if err == nil {
			count, err = p.place(node(nodes), b.Limit/nodeBytes, b)
		}
		if err == nil {
			err = b.Claim("the general engine, which keeps every value", count*nodeBytes)
		}
		if err != nil {
			return 0, err
		}
		nodes += count
		if nodes > math.MaxInt32 || i > math.MaxUint16 {
			return 0, fmt.Errorf("the general engine takes at most %d values, in %d convex pieces", math.MaxInt32, math.MaxUint16+1)
		}
		if !p.injected {
			e.Work = int64(nodes)
		}
		e.pieces, e.byRec[def.Rec.Index] = append(e.pieces, p), append(e.byRec[def.Rec.Index], p)
	}
	return int(nodes), nil
}

// find returns the node of a recurrence's value at q, or a nil piece.
func (e *Engine) find(rec *ir.Recurrence, q *poly.Point) (*piece, node) {
	for _, p := range e.byRec[rec.Index] {
		if p.holds.Hold(q) {
			return p, p.self.node(q)
		}
	}
	return nil, 0
}

// shiftToReader sets the shift from the PE of an injected node at q to that of its first reader.
func (e *Engine) shiftToReader(shift, q *poly.Point, n node) {
	var p poly.Point
	e.box.point(&p, e.reader[int64(n)-e.Work])
	for a := range e.pe {
		shift[a] = e.pe[a].Eval(&p) - e.pe[a].Eval(q)
	}
}

// Itinerary adds the ejections to the engine's ticks.
func (e *Engine) Itinerary(b *budget.Budget) (*mapping.Itinerary, error) {
	it := &mapping.Itinerary{Schedule: e, Domain: e.domain, Mapping: e.mapping, Grid: e.Grid, Work: e.Work, Cycles: e.cycles}
	return it, it.PlanPointwise(e.live, b)
}

// Locate implements [mapping.Schedule].
func (e *Engine) Locate(place *mapping.Place, rec *ir.Recurrence, q *poly.Point) bool {
	p, n := e.find(rec, q)
	if p == nil {
		return false
	}
	*place = mapping.Place{Tick: int64(max(e.stamp[n]-1, 0)), Unread: e.stamp[n] == 0}
	place.Release = place.Tick + 1
	if p.injected {
		place.Injection = p.Definition
		if !place.Unread {
			e.shiftToReader(&place.Shift, q, n)
		}
	}
	return true
}

// Injections implements [mapping.Schedule].
func (e *Engine) Injections(wanted func(*ir.Definition) bool, visit func(*ir.Definition, *poly.Slab)) {
	one := poly.Slab{Pace: 1, Slices: 1, Rows: 1, Len: 1}
	for _, in := range e.pieces[len(e.domain.Equations):] {
		if !wanted(in.Definition) {
			continue
		}
		n := in.first
		for q := range in.Region.LeanPoints() {
			if stamp := e.stamp[n]; stamp != 0 {
				one.At, one.Lead = *q, int64(stamp-1)
				visit(in.Definition, &one)
			}
			n++
		}
	}
}

// A stretch is points in a line along the last axis at which the same equations apply.
type stretch struct {
	at     poly.Point // the first
	point  uint32     // its number
	length uint32
	values []value // at the first point; the next point's nodes are one higher
}

type value struct {
	piece *piece
	node  node
}

// stretches yields the points that have an equation, in order. The caller may change the stretch.
func (e *Engine) stretches(yield func(*stretch) bool) {
	last, equations := e.box.rank-1, e.equations()
	var s stretch
	lines := make([]line, len(equations))
	for first := int64(0); first < int64(e.box.volume); first += int64(e.box.extent[last]) {
		e.box.point(&s.at, uint32(first))
		for i, p := range equations {
			lines[i] = p.lineAt(&s.at)
		}
		for from, end := e.box.lo[last], e.box.lo[last]+int64(e.box.extent[last]); from < end; {
			to := end
			s.values = s.values[:0]
			for i, l := range lines {
				switch lo, hi := int64(l.lo), int64(l.hi); {
				case lo > hi || hi < from:
				case lo > from:
					to = min(to, lo)
				default:
					to, s.values = min(to, hi+1), append(s.values, value{equations[i], l.base + node(from)})
				}
			}
			s.at[last], s.point, s.length = from, uint32(first+from-e.box.lo[last]), uint32(to-from)
			from = to
			if len(s.values) > 0 && !yield(&s) {
				return
			}
		}
	}
}
