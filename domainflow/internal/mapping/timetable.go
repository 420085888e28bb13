package mapping

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// A Timetable says in which fold and tick each point of a uniform domain is
// computed under a linear mapping. Without a fixed array there is one fold.
//
// Its regions have a dimension for each of the array's, after the lattice's,
// which is the index of the point's fold. So they are found once for all folds.
type Timetable struct {
	*Shape
	Mapping
	Grid  *Grid
	Jobs  []Swept // one for each zone
	Cells []SweptCell
	Folds []Fold // in the order they start

	Stationary []bool // for each recurrence: it stays on its PE
	Preload    int64  // the ticks that shifting in takes, if any
	Unloading  int64  // likewise for shifting out

	Work, Busy, PEs, Cycles int64
	PETicks                 PETicks

	tiles  []poly.Form // hold where a point is in its fold
	counts FoldIndex   // of folds along each dimension of the array
	place  []int32     // in Folds, by flattened index; -1 for an empty fold
}

// A Swept is a region ready to be scanned tick by tick.
type Swept struct {
	Region poly.Poly
	Sweep  *poly.Sweep
}

// A SweptCell is a cell whose uses are in order of delay and then of their readers' points.
type SweptCell struct {
	Cell
	Sweep *poly.Sweep
}

// A FoldIndex places a fold among the tiles of the PE space.
type FoldIndex [MaxArrayRank]int64

// Plus returns f moved by n times hop.
func (f FoldIndex) Plus(n int64, hop FoldIndex) FoldIndex {
	for i := range f {
		f[i] += n * hop[i]
	}
	return f
}

// A Fold is the points whose PEs make up one tile.
type Fold struct {
	Index  FoldIndex
	Offset int64 // a point's tick is Tau·p + Offset
	// Start and End are the first and last tick of the tile padded to the whole
	// array. Preloading comes before them and unloading after.
	Start, End int64
	PEs        int64 // that have a job
}

// PETicks splits PEs × cycles by what the PEs do.
type PETicks struct {
	Busy, FillDrain, Preload, Unload, Padding int64
}

// NewTimetable lays out a shape under a mapping that is legal and has no collision.
func NewTimetable(s *Shape, m Mapping, b *budget.Budget) (*Timetable, error) {
	t := &Timetable{Shape: s, Mapping: m}
	var err error
	t.Grid, err = NewGrid(s.regions, m, b)
	if err != nil {
		return nil, err
	}
	if err := t.tile(b); err != nil {
		return nil, err
	}
	t.sweep()
	t.findStationary()
	if err := t.schedule(); err != nil {
		return nil, err
	}
	if t.Cycles > MaxCycles {
		return nil, fmt.Errorf("the run takes %d cycles, and the limit is %d", t.Cycles, MaxCycles)
	}
	return t, nil
}

// tile defines the fold dimensions.
func (t *Timetable) tile(b *budget.Budget) error {
	folds := 1.0
	t.counts = FoldIndex{1, 1, 1}
	for a, extent := range t.Array {
		local := t.localPE(a)
		t.tiles = append(t.tiles, local, local.Neg().Plus(int64(extent)-1))
		t.counts[a] = (t.Grid.virtualHi[a]-t.Grid.virtualLo[a])/int64(extent) + 1
		folds *= float64(t.counts[a])
	}
	if folds > maxFolds {
		return fmt.Errorf("the array would need %.0f folds, and the limit is %d", folds, maxFolds)
	}
	const foldBytes = 256
	return b.Claim("folds", folds*foldBytes)
}

// localPE returns one coordinate of the physical PE, from a point and its fold.
func (t *Timetable) localPE(a int) poly.Form {
	return t.PE[a].Plus(-t.Grid.virtualLo[a]).AddScaled(-int64(t.Array[a]), poly.Axis(t.Domain.Rank()+a))
}

func (t *Timetable) inFolds(p poly.Poly) poly.Poly {
	return p.Intersect(poly.Poly{Dim: t.Domain.Rank() + len(t.Array), Ineqs: t.tiles})
}

// SweepBy prepares to scan a region in slices on which lead is constant.
func (t *Timetable) SweepBy(region poly.Poly, lead poly.Vec) *poly.Sweep {
	rank := t.Domain.Rank()
	return poly.NewSweep(region, rank, lead, region.RowStep(rank, t.Extents, lead))
}

func (t *Timetable) sweep() {
	// Storage is laid out for the rows of the largest zone, so the others use
	// the same rows unless they are much thinner that way.
	rank := t.Domain.Rank()
	steps := make([]poly.Vec, len(t.Zones))
	for i, z := range t.Zones {
		t.Jobs = append(t.Jobs, Swept{Region: t.inFolds(z.Region)})
		steps[i] = t.Jobs[i].Region.RowStep(rank, t.Extents, t.Tau)
	}
	main := steps[t.MainZone()]
	for i := range t.Jobs {
		region, step := t.Jobs[i].Region, steps[i]
		if region.RowLength(step, t.Extents) < 4*region.RowLength(main, t.Extents) {
			step = main
		}
		t.Jobs[i].Sweep = poly.NewSweep(region, rank, t.Tau, step)
	}
	for _, c := range t.cells {
		for _, part := range t.foldCell(c) {
			t.Cells = append(t.Cells, SweptCell{part, t.SweepBy(part.Region, t.Tau)})
		}
	}
}

// MainZone returns the zone with the largest bounding box.
func (s *Shape) MainZone() int {
	best, most := 0, 0.0
	for i, z := range s.Zones {
		lo, hi, _ := z.Region.Box(poly.Identity(s.Domain.Rank()))
		if volume := budget.Volume(lo[:], hi[:]); volume > most {
			best, most = i, volume
		}
	}
	return best
}

// foldCell cuts a cell so that each use has one hop.
func (t *Timetable) foldCell(c Cell) []Cell {
	c.Region, c.Uses = t.inFolds(c.Region), slices.Clone(c.Uses)
	for i := range c.Uses {
		c.Uses[i].Delay = t.Tau.Dot(c.Uses[i].Offset)
	}
	slices.SortFunc(c.Uses, func(a, b Use) int { return cmp.Or(cmp.Compare(a.Delay, b.Delay), a.Offset.Compare(b.Offset)) })
	parts := []Cell{c}
	for i, use := range c.Uses {
		for a, extent := range t.Array {
			moves := t.PE[a].Coef.Dot(use.Offset)
			hop := poly.FloorDiv(moves, int64(extent))
			further := t.localPE(a).Plus(moves - (hop+1)*int64(extent))
			var refined []Cell
			for _, part := range parts {
				for extra, side := range []poly.Form{further.Not(), further} {
					if region := part.Region.And(side); !t.empty(region) {
						uses := slices.Clone(part.Uses)
						uses[i].Hop[a] = hop + int64(extra)
						refined = append(refined, Cell{c.Rec, c.Injection, region, uses})
					}
				}
			}
			parts = refined
			if len(t.Cells)+len(parts) > poly.MaxParts {
				panic(poly.ErrTooLarge)
			}
		}
	}
	return parts
}

// empty is Poly.Empty for a region with folds. Choosing the fold first leaves no gaps to search through.
func (t *Timetable) empty(region poly.Poly) bool {
	axes := poly.Identity(region.Dim)
	return region.Preimage(slices.Concat(axes[len(t.Array):], axes[:len(t.Array)]), region.Dim).Empty()
}

// findStationary finds the recurrences that read themselves, and only on their own PE.
func (t *Timetable) findStationary() {
	d := t.Domain
	t.Stationary = make([]bool, len(d.Recurrences))
	moves := make([]bool, len(d.Recurrences))
	for _, eq := range d.Equations {
		for _, read := range eq.Expr.Reads {
			if i := eq.Rec.Index; read.Rec == eq.Rec {
				moves[i] = moves[i] || !t.PE.Step(Dependence(read)).IsZero()
				t.Stationary[i] = !moves[i]
			}
		}
	}
	if t.Array == nil {
		return
	}
	for i := range t.Cells {
		if t.Preloads(t.Cells[i].Injection) {
			t.Preload = int64(t.Array[0])
		}
	}
	for _, out := range d.Outputs {
		if t.Unload && slices.ContainsFunc(out.Expr.Reads, func(r ir.Read) bool { return t.Stationary[r.Rec.Index] }) {
			t.Unloading = int64(t.Array[0])
		}
	}
}

// Preloads reports whether an injection, which may be nil, is shifted in before each fold.
func (t *Timetable) Preloads(in *ir.Definition) bool {
	return t.Array != nil && in != nil && t.Stationary[in.Rec.Index] && len(in.Expr.Tensors) > 0
}

// PreloadTick returns when a value is shifted in for the PEs in one row of the
// array. The farthest row's go first, so that all arrive together.
func (t *Timetable) PreloadTick(f *Fold, row int64) int64 { return f.Start - 2 - row }

// UnloadTick returns when a result from one row of the array leaves at its far edge.
func (t *Timetable) UnloadTick(f *Fold, row int64) int64 { return f.End + t.Unloading - row }

func (t *Timetable) flatten(f FoldIndex) (int64, bool) {
	var flat int64
	for a, count := range t.counts {
		if f[a] < 0 || f[a] >= count {
			return 0, false
		}
		flat = flat*count + f[a]
	}
	return flat, true
}

// FoldAt returns the place in Folds of the fold with an index, or -1.
func (t *Timetable) FoldAt(f FoldIndex) int {
	if flat, ok := t.flatten(f); ok {
		return int(t.place[flat])
	}
	return -1
}

// FoldOf returns the index of the tile that p's PE is in.
func (t *Timetable) FoldOf(p *poly.Point) (f FoldIndex) {
	for a, extent := range t.Array {
		f[a] = poly.FloorDiv(t.Grid.pe[a].Eval(p)-t.Grid.virtualLo[a], int64(extent))
	}
	return f
}

// Shift returns what to add to the mapping's PE to get the physical PE in a fold.
func (t *Timetable) Shift(f FoldIndex) (shift poly.Point) {
	for a, extent := range t.Array {
		shift[a] = -t.Grid.virtualLo[a] - f[a]*int64(extent)
	}
	return shift
}

// FirstUse returns which use of a cell's values in one tile comes first.
func (t *Timetable) FirstUse(c *Cell, f FoldIndex) (use int) {
	earliest := int64(math.MaxInt64)
	for i := range c.Uses {
		u := &c.Uses[i]
		if at := t.FoldAt(f.Plus(1, u.Hop)); at >= 0 {
			if tick := t.Folds[at].Offset + u.Delay; tick < earliest || tick == earliest && u.Offset.Compare(c.Uses[use].Offset) < 0 {
				earliest, use = tick, i
			}
		}
	}
	return use
}

// Fetches reports whether use i is the first by the fold that it is in, of a
// value that is not already there. That fold must then bring the value in.
func (c *Cell) Fetches(i int) bool {
	hop := c.Uses[i].Hop
	return (c.Injection != nil || hop != FoldIndex{}) && !slices.ContainsFunc(c.Uses[:i], func(u Use) bool { return u.Hop == hop })
}

// Traffic returns the words that the domain's equations make memory read, spill
// and refetch, without running them.
func (t *Timetable) Traffic() (words int64) {
	for i := range t.Cells {
		c, fetches := &t.Cells[i], int64(0)
		for use := range c.Uses {
			if c.Fetches(use) {
				fetches++
			}
		}
		switch {
		case c.Injection != nil && len(c.Injection.Expr.Tensors) > 0:
			words += t.SweepBy(c.Region, poly.Vec{}).Count() * (int64(len(c.Injection.Expr.Tensors)) + fetches - 1)
		case c.Injection == nil && fetches > 0:
			words += t.SweepBy(c.Region, poly.Vec{}).Count() * (1 + fetches)
		}
	}
	return words
}
