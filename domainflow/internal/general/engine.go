// Package general runs any domain: affine reads, under the free schedule or a
// linear one. It keeps every value, in dense arrays, and computes one at a time.
package general

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
)

// A node numbers a value that may exist. First come the computed recurrences at
// each point of their bounding box, and then the box of each injection.
type node = uint32

// An Engine is a domain with a tick for each value. It implements [sim.Engine].
type Engine struct {
	Grid *mapping.Grid
	Work int64

	domain  *ir.Domain
	mapping mapping.Mapping
	tau     poly.Affine
	pe      poly.Affines

	box      box
	slots    uint32 // computed recurrences, and so nodes for each point
	computed node   // the first node that is not computed
	sources  []source
	inputs   []*input
	reads    [][]read  // by equation
	occupied []stretch // the points with an equation

	equation []uint16 // by computed node: its place in the domain's, plus one; 0 if there is none
	stamp    []int32  // by node: its tick plus one, or 0 if it has no event
	reader   []node   // by injected node: its first
	order    []node   // of the events
	starts   []uint32 // in order, by tick
	live     []int64
	cycles   int64
}

// A source is where the values of one recurrence are.
type source struct {
	slot   int // -1 if it is never computed
	inputs []*input
}

type input struct {
	*ir.Definition
	holds poly.Affines
	box   box
	first node
}

// A stretch is the points of the box from first up to but not including end.
type stretch struct{ first, end uint32 }

// nodeBytes is what a node takes: its equation, tick, place in the order, value and element.
const nodeBytes = 2 + 4 + 4 + 8 + 8

// New finds the tick of every value of d under a mapping that, if linear, is
// legal. It fails with a [mapping.CycleError] if a value depends on itself.
func New(d *ir.Domain, m mapping.Mapping, b *budget.Budget) (*Engine, error) {
	regions := mapping.Regions(d)
	e := &Engine{
		domain: d, mapping: m, tau: poly.Form{Coef: m.Tau}.Lean(), pe: m.PE.Lean(),
		box: newBox(d.Rank(), regions...), sources: make([]source, len(d.Recurrences)),
	}
	for _, rec := range d.Recurrences {
		if e.sources[rec.Index].slot = -1; slices.ContainsFunc(d.Equations, func(eq *ir.Definition) bool { return eq.Rec == rec }) {
			e.sources[rec.Index].slot = int(e.slots)
			e.slots++
		}
	}
	nodes := e.box.volume * float64(e.slots)
	e.computed = node(min(nodes, math.MaxInt32))
	for _, def := range d.Injections {
		in := &input{def, def.Region.Lean(), newBox(d.Rank(), def.Region), node(min(nodes, math.MaxInt32))}
		from := &e.sources[def.Rec.Index]
		e.inputs, from.inputs, nodes = append(e.inputs, in), append(from.inputs, in), nodes+in.box.volume
	}
	if err := b.Claim("the general engine, which keeps every value", nodes*nodeBytes); err != nil {
		return nil, err
	}
	if nodes > math.MaxInt32 || len(d.Equations) >= math.MaxUint16 {
		return nil, fmt.Errorf("the general engine takes at most %d values and %d equations", math.MaxInt32, math.MaxUint16-1)
	}
	var err error
	if e.Grid, err = mapping.NewGrid(regions, m, b); err != nil {
		return nil, err
	}
	e.equation, e.stamp = dense[uint16](int(e.computed)), dense[int32](int(nodes))
	e.reader = make([]node, len(e.stamp)-int(e.computed))
	for i, eq := range d.Equations {
		e.reads = append(e.reads, e.compileReads(eq))
		e.mark(eq, uint16(i+1))
	}
	e.mergeOccupied()
	return e, e.schedule(regions, b)
}

func (e *Engine) mark(eq *ir.Definition, mark uint16) {
	for first, n := range eq.Region.Lines() {
		p := first.Point()
		at, _ := e.box.number(&p)
		for i := range uint32(n) {
			e.equation[(at+i)*e.slots+uint32(e.sources[eq.Rec.Index].slot)] = mark
		}
		if last := len(e.occupied) - 1; last >= 0 && e.occupied[last].end == at {
			e.occupied[last].end += uint32(n)
		} else {
			e.occupied = append(e.occupied, stretch{at, at + uint32(n)})
		}
		e.Work += n
	}
}

func (e *Engine) mergeOccupied() {
	slices.SortFunc(e.occupied, func(a, b stretch) int { return cmp.Compare(a.first, b.first) })
	merged := e.occupied[:1]
	for _, s := range e.occupied[1:] {
		if last := &merged[len(merged)-1]; s.first <= last.end {
			last.end = max(last.end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	e.occupied = merged
}

// points yields, in order, the first node of each point that has an equation,
// and the point in one Point that it reuses.
func (e *Engine) points(yield func(node, *poly.Point) bool) {
	var p poly.Point
	for _, s := range e.occupied {
		e.box.point(&p, s.first)
		for at := s.first; at < s.end; at++ {
			if !yield(at*e.slots, &p) {
				return
			}
			e.box.next(&p)
		}
	}
}

// find returns the node of a recurrence's value at q.
func (e *Engine) find(s *source, q *poly.Point) (node, bool) {
	if at, inside := e.box.number(q); inside && s.slot >= 0 {
		if n := at*e.slots + uint32(s.slot); e.equation[n] != 0 {
			return n, true
		}
	}
	for _, in := range s.inputs {
		if at, inside := in.box.number(q); inside && in.holds.Hold(q) {
			return in.first + at, true
		}
	}
	return 0, false
}

// input returns the injection of a node that is not computed.
func (e *Engine) input(n node) *input {
	at, found := slices.BinarySearchFunc(e.inputs, n, func(in *input, n node) int { return int(in.first) - int(n) })
	if !found {
		at--
	}
	return e.inputs[at]
}

// shiftToReader sets the shift from the PE of an injected node at q to that of its first reader.
func (e *Engine) shiftToReader(shift, q *poly.Point, n node) {
	var p poly.Point
	e.box.point(&p, e.reader[n-e.computed]/e.slots)
	for a := range e.pe {
		shift[a] = e.pe[a].Eval(&p) - e.pe[a].Eval(q)
	}
}

// Cycles implements [sim.Engine].
func (e *Engine) Cycles() int64 { return e.cycles }

// Locate implements [sim.Engine].
func (e *Engine) Locate(place *sim.Place, rec *ir.Recurrence, q *poly.Point) bool {
	n, ok := e.find(&e.sources[rec.Index], q)
	if !ok {
		return false
	}
	*place = sim.Place{Unread: e.stamp[n] == 0}
	if n >= e.computed {
		place.Injection = e.input(n).Definition
	}
	if !place.Unread {
		if place.Tick = int64(e.stamp[n] - 1); n >= e.computed {
			e.shiftToReader(&place.Shift, q, n)
		}
	}
	place.Release = place.Tick + 1
	return true
}

// Injections implements [sim.Engine].
func (e *Engine) Injections(visit func(in *ir.Definition, q *poly.Point, tick int64)) {
	var q poly.Point
	for _, in := range e.inputs {
		for i, stamp := range e.stamp[in.first:][:int(in.box.volume)] {
			if stamp != 0 {
				in.box.point(&q, uint32(i))
				visit(in.Definition, &q, int64(stamp-1))
			}
		}
	}
}
