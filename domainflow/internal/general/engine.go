// Package general runs any domain: affine reads, under the free schedule or a
// linear one. It keeps every value, in dense arrays, and computes one at a time.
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
	reads    [][]read // by equation

	equation []uint16 // by computed node: its place in the domain's, plus one; 0 if there is none
	tick     []int32  // by node; noTick for a value with no event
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

type read struct {
	source *source
	index  poly.Affines
}

// A box numbers its points in lexicographic order.
type box struct {
	rank   int
	lo     poly.Point
	extent [poly.MaxRank]uint32
	volume float64
}

func newBox(rank int, regions ...poly.Poly) box {
	lo, hi := mapping.Bounds(regions, poly.Identity(rank))
	b := box{rank: rank, lo: lo.Point(), volume: budget.Volume(lo[:], hi[:])}
	for i := range rank {
		b.extent[i] = uint32(hi[i] - lo[i] + 1)
	}
	return b
}

func (b *box) number(p *poly.Point) (n uint32, inside bool) {
	for i, extent := range b.extent[:b.rank] {
		x := uint64(p[i] - b.lo[i])
		if x >= uint64(extent) {
			return 0, false
		}
		n = n*extent + uint32(x)
	}
	return n, true
}

func (b *box) point(p *poly.Point, n uint32) {
	for i := b.rank - 1; i > 0; i-- {
		n, p[i] = n/b.extent[i], b.lo[i]+int64(n%b.extent[i])
	}
	p[0] = b.lo[0] + int64(n)
}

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
	e.equation, e.tick = make([]uint16, e.computed), slices.Repeat([]int32{noTick}, int(nodes))
	e.reader = make([]node, len(e.tick)-int(e.computed))
	for i, eq := range d.Equations {
		e.reads = append(e.reads, e.compileReads(eq))
		e.mark(eq, uint16(i+1))
	}
	return e, e.schedule(regions, b)
}

func (e *Engine) compileReads(eq *ir.Definition) []read {
	var reads []read
	for _, r := range eq.Expr.Reads {
		reads = append(reads, read{&e.sources[r.Rec.Index], r.Index.Lean()})
	}
	return reads
}

func (e *Engine) mark(eq *ir.Definition, mark uint16) {
	for first, n := range eq.Region.Lines() {
		p := first.Point()
		at, _ := e.box.number(&p)
		for i := range uint32(n) {
			e.equation[(at+i)*e.slots+uint32(e.sources[eq.Rec.Index].slot)] = mark
		}
		e.Work += n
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

// operand returns the node that a read at p reads, using q as scratch.
func (e *Engine) operand(r *read, p, q *poly.Point) node {
	r.index.Apply(q, p)
	n, _ := e.find(r.source, q)
	return n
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
	*place = sim.Place{Unread: e.tick[n] == noTick}
	if n >= e.computed {
		place.Injection = e.input(n).Definition
	}
	if !place.Unread {
		if place.Tick = int64(e.tick[n]); n >= e.computed {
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
		for i, tick := range e.tick[in.first:][:int(in.box.volume)] {
			if tick != noTick {
				in.box.point(&q, uint32(i))
				visit(in.Definition, &q, int64(tick))
			}
		}
	}
}
