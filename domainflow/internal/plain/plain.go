// Package plain is a slow model of a fixed array, for tests. It follows the
// manual's definitions with maps of single points, and holds package mapping to them.
package plain

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// A Design is a legal linear mapping onto a fixed array.
type Design struct {
	Tau   poly.Vec
	PE    poly.Map
	Array []int
	Options
	// Skewed says that each PE runs one tick behind its neighbours before it, from which the padded span follows.
	Skewed bool
}

// Options are the choices of a design beside its geometry.
type Options struct {
	Overlap, Unload, Columns bool

	Buffers   map[string]int64 // by operand; a missing one has no limit
	Bandwidth int64            // in quarters of a byte for each cycle; 0 for no limit
}

// RandomDesign chooses an array with extents up to largest, and options.
func RandomDesign(r *rand.Rand, d *ir.Domain, tau poly.Vec, pe poly.Map, largest int) Design {
	design := Design{Tau: tau, PE: pe, Options: Options{
		Overlap: r.IntN(2) == 0, Unload: r.IntN(2) == 0, Columns: r.IntN(2) == 0,
		Buffers: map[string]int64{}, Bandwidth: []int64{0, 3, 10, 64, 1 + r.Int64N(40)}[r.IntN(5)],
	}}
	for range pe {
		design.Array = append(design.Array, 1+r.IntN(largest))
	}
	size := func() int64 { return []int64{0, 24, 1 << 20}[r.IntN(3)] }
	for _, rec := range d.Recurrences {
		design.Buffers[rec.Name] = size()
	}
	for _, in := range d.Injections {
		for _, read := range in.Expr.Tensors {
			design.Buffers[read.Tensor.Name] = size()
		}
	}
	return design
}

// The designs that the model does not lay out.
var (
	errNoOrder = errors.New("values cross between folds both ways")
	errDigits  = errors.New("a PE coordinate counts through several indices, and the design is not skewed")
)

// A Value is a recurrence at a point.
type Value struct {
	Rec *ir.Recurrence
	At  poly.Vec
}

type fold struct {
	points             []poly.Vec
	sources            []*fold
	place              int
	open, listed       bool
	offset, start, end int64
}

// A Model is a domain on an array.
type Model struct {
	Design
	bytes
	Cycles, StallCycles int64

	domain          *ir.Domain
	values          []Value // computed, in order of point
	equations       map[Value]*ir.Definition
	readers         map[Value][]poly.Vec
	least           poly.Vec // of the PEs
	tiles           map[poly.Vec]*fold
	folds           []*fold
	stationary      map[*ir.Recurrence]bool
	preload, unload int64
}

// layOut lays a uniform domain out.
func layOut(d *ir.Domain, design Design) (*Model, error) {
	m := &Model{Design: design, domain: d, equations: map[Value]*ir.Definition{}, readers: map[Value][]poly.Vec{}, tiles: map[poly.Vec]*fold{}}
	for _, eq := range d.Equations {
		for p := range eq.Region.Points() {
			m.values = append(m.values, Value{eq.Rec, p})
			m.equations[Value{eq.Rec, p}] = eq
		}
	}
	slices.SortStableFunc(m.values, func(a, b Value) int { return a.At.Compare(b.At) })
	m.least = m.PE.Apply(m.values[0].At)
	for _, v := range m.values {
		for a, x := range m.PE.Apply(v.At) {
			m.least[a] = min(m.least[a], x)
		}
		for _, operand := range m.operands(v) {
			if !slices.Contains(m.readers[operand], v.At) {
				m.readers[operand] = append(m.readers[operand], v.At)
			}
		}
	}
	if !m.Skewed && m.hasDigits() {
		return nil, errDigits
	}
	m.findShifts()
	if err := m.order(); err != nil {
		return nil, err
	}
	m.time()
	m.stall()
	return m, nil
}

func (m *Model) operands(v Value) (operands []Value) {
	for _, read := range m.equations[v].Expr.Reads {
		operands = append(operands, Value{read.Rec, read.Index.Apply(v.At)})
	}
	return operands
}

func (m *Model) injection(v Value) *ir.Definition {
	for _, in := range m.domain.Injections {
		if in.Rec == v.Rec && in.Region.Contains(v.At) {
			return in
		}
	}
	return nil
}

// split returns the tile of a point's PE, and the PE's place in that.
func (m *Model) split(p poly.Vec) (tile, pe poly.Vec) {
	for a, extent := range m.Array {
		x := m.PE[a].Eval(p) - m.least[a]
		tile[a] = int64(math.Floor(float64(x) / float64(extent)))
		pe[a] = x - tile[a]*int64(extent)
	}
	return tile, pe
}

func (m *Model) foldOf(p poly.Vec) *fold {
	tile, _ := m.split(p)
	return m.tiles[tile]
}

// Place returns the tick and the physical PE of a point.
func (m *Model) Place(p poly.Vec) (tick int64, pe poly.Vec) {
	tile, pe := m.split(p)
	if f := m.tiles[tile]; f != nil {
		tick = m.Tau.Dot(p) + f.offset
	}
	return tick, pe
}

func (m *Model) tick(p poly.Vec) int64 { return m.Tau.Dot(p) + m.foldOf(p).offset }

// hasDigits reports whether a PE coordinate is a sum of indices that its value alone would tell apart.
func (m *Model) hasDigits() bool {
	lo, hi := m.box()
	return slices.ContainsFunc(m.PE, func(f poly.Form) bool {
		sums, terms := []int64{0}, 0
		for axis, c := range f.Coef {
			if c == 0 {
				continue
			}
			var longer []int64
			for _, sum := range sums {
				for x := lo[axis]; x <= hi[axis]; x++ {
					longer = append(longer, sum+c*x)
				}
			}
			sums = longer
			terms++
		}
		slices.Sort(sums)
		return terms > 1 && len(slices.Compact(slices.Clone(sums))) == len(sums)
	})
}

func (m *Model) box() (lo, hi poly.Vec) {
	lo, hi = m.values[0].At, m.values[0].At
	for _, v := range m.values {
		for axis, x := range v.At {
			lo[axis], hi[axis] = min(lo[axis], x), max(hi[axis], x)
		}
	}
	return lo, hi
}

func (m *Model) findShifts() {
	m.stationary = map[*ir.Recurrence]bool{}
	moves := map[*ir.Recurrence]bool{}
	for _, v := range m.values {
		for _, operand := range m.operands(v) {
			if operand.Rec == v.Rec {
				moves[v.Rec] = moves[v.Rec] || m.PE.Apply(operand.At) != m.PE.Apply(v.At)
				m.stationary[v.Rec] = !moves[v.Rec]
			}
		}
	}
	for v := range m.readers {
		if m.isPreloaded(v) {
			m.preload = int64(m.Array[0])
		}
	}
	for _, out := range m.domain.Outputs {
		if m.Unload && slices.ContainsFunc(out.Expr.Reads, func(r ir.Read) bool { return m.stationary[r.Rec] }) {
			m.unload = int64(m.Array[0])
		}
	}
}

func (m *Model) isPreloaded(v Value) bool {
	return m.stationary[v.Rec] && m.equations[v] == nil && len(m.injection(v).Expr.Tensors) > 0
}

// order lists the folds by rows or columns, but each after those that it reads from.
func (m *Model) order() error {
	var tiles []poly.Vec
	for _, v := range m.values {
		tile, _ := m.split(v.At)
		if m.tiles[tile] == nil {
			m.tiles[tile] = &fold{}
			tiles = append(tiles, tile)
		}
		if f := m.tiles[tile]; len(f.points) == 0 || f.points[len(f.points)-1] != v.At {
			f.points = append(f.points, v.At)
		}
	}
	for _, v := range m.values {
		for _, operand := range m.operands(v) {
			if f, from := m.foldOf(v.At), m.foldOf(operand.At); m.equations[operand] != nil && from != f && !slices.Contains(f.sources, from) {
				f.sources = append(f.sources, from)
			}
		}
	}
	slices.SortFunc(tiles, func(a, b poly.Vec) int {
		if m.Columns {
			return cmp.Or(cmp.Compare(a[2], b[2]), cmp.Compare(a[1], b[1]), cmp.Compare(a[0], b[0]))
		}
		return a.Compare(b)
	})
	for _, tile := range tiles {
		if err := m.list(m.tiles[tile]); err != nil {
			return err
		}
	}
	return nil
}

// errManyOrders says that a fold must wait for several later ones, whose order the manual leaves open.
var errManyOrders = errors.New("the folds have more than one order")

func (m *Model) list(f *fold) error {
	if f.listed {
		return nil
	}
	if f.open {
		return errNoOrder
	}
	f.open = true
	waits := slices.DeleteFunc(slices.Clone(f.sources), func(from *fold) bool { return from.listed })
	for _, from := range waits {
		if err := m.list(from); err != nil {
			return err
		}
	}
	if len(waits) > 1 {
		return errManyOrders
	}
	f.listed, f.place = true, len(m.folds)
	m.folds = append(m.folds, f)
	return nil
}

// time starts each fold in the first tick that the rules allow, by trying one after another.
func (m *Model) time() {
	busyUntil := map[poly.Vec]int64{}
	spans := m.paddedSpans()
	for i, f := range m.folds {
		first, last := spans[f][0], spans[f][1]
		f.start = m.Cycles + m.preload + 1
		if m.Overlap && i > 0 {
			f.start = m.folds[i-1].start
		}
		for f.offset = f.start - first; !m.canRun(f, busyUntil); f.offset++ {
			f.start++
		}
		f.end = f.offset + last
		for _, p := range f.points {
			tick, pe := m.Place(p)
			busyUntil[pe] = max(busyUntil[pe], tick)
		}
		m.Cycles = max(m.Cycles, f.end+m.unload)
	}
}

func (m *Model) canRun(f *fold, busyUntil map[poly.Vec]int64) bool {
	for _, p := range f.points {
		tick, pe := m.Place(p)
		if tick <= busyUntil[pe] {
			return false
		}
		for _, rec := range m.domain.Recurrences {
			if m.equations[Value{rec, p}] == nil {
				continue
			}
			for _, o := range m.operands(Value{rec, p}) {
				if m.equations[o] != nil && o.At != p && m.tick(o.At) >= tick {
					return false
				}
			}
		}
	}
	return true
}

// paddedSpans returns the least and the greatest Tau·p of each fold, as if its tile filled the array.
func (m *Model) paddedSpans() map[*fold][2]int64 {
	spans := map[*fold][2]int64{}
	cover := func(f *fold, tick int64) {
		span, seen := spans[f]
		if !seen {
			span = [2]int64{tick, tick}
		}
		spans[f] = [2]int64{min(span[0], tick), max(span[1], tick)}
	}
	if m.Skewed {
		for _, v := range m.values {
			_, pe := m.split(v.At)
			corner := m.Tau.Dot(v.At) - pe[0] - pe[1]
			cover(m.foldOf(v.At), corner)
			cover(m.foldOf(v.At), corner+int64(m.Array[0]+m.Array[1]-2))
		}
		return spans
	}
	regions := m.liftedRegions()
	lo, hi := m.box()
	for axis := range m.domain.Rank() {
		lo[axis] -= int64(slices.Max(m.Array)) * 2
		hi[axis] += int64(slices.Max(m.Array)) * 2
	}
	for _, region := range regions {
		for p := range region.Intersect(poly.NewBox(m.domain.Rank(), lo, hi)).Points() {
			if f := m.foldOf(p); f != nil {
				cover(f, m.Tau.Dot(p))
			}
		}
	}
	return spans
}

// liftedRegions returns the regions of the equations without the bounds that cut across
// PEs: those that hold at every point, and that no move within a PE changes.
func (m *Model) liftedRegions() (regions []poly.Poly) {
	var lo, hi poly.Vec
	for axis := range m.domain.Rank() {
		lo[axis], hi[axis] = -2, 2
	}
	moves := slices.DeleteFunc(slices.Collect(poly.NewBox(m.domain.Rank(), lo, hi).Points()), func(d poly.Vec) bool { return !m.PE.Step(d).IsZero() })
	for _, eq := range m.domain.Equations {
		kept := slices.DeleteFunc(slices.Clone(eq.Region.Ineqs), func(f poly.Form) bool {
			return !slices.ContainsFunc(moves, func(d poly.Vec) bool { return f.Coef.Dot(d) != 0 }) &&
				!slices.ContainsFunc(m.values, func(v Value) bool { return f.Eval(v.At) < 0 })
		})
		regions = append(regions, poly.New(m.domain.Rank(), kept...))
	}
	return regions
}
