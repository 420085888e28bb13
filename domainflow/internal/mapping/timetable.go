package mapping

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// A Timetable says in which fold and tick each point of a uniform domain is
// computed under a linear mapping. Without a fixed array there is one fold.
// It implements [Schedule].
//
// Its regions have a dimension for each of the array's, after the lattice's,
// which is the index of the point's fold. So they are found once for all folds.
type Timetable struct {
	*Shape
	Mapping
	Grid      *Grid
	Cells     []Cell
	Crossings []Crossing
	Exits     []Exit
	Folds     []Fold // in the order they start

	Stationary []bool // for each recurrence: it stays on its PE
	Preload    int64  // the ticks that shifting in takes, if any
	Unloading  int64  // likewise for shifting out

	FoldCount               int64 // which may be more than are listed, unless it is for simulating
	Work, Busy, PEs, Cycles int64
	StallCycles             int64 // among the cycles
	Mapped                  int64 // the PEs that have a job in a fold, summed over the folds
	PETicks                 PETicks

	tau       poly.Affine
	counts    FoldIndex // of folds along each dimension of the array
	place     []int32   // in Folds, by flattened index; -1 for an empty fold
	stalls    []int64   // by fold, the stall cycles before it; nil without a Memory
	foldBytes [][2]int64
	purpose   Purpose
	abridged  bool
	patterns  sync.Map // by identity, so that those that are alike share their cuts
	kinds     []*foldKind
	census    census
	scattered []outputPart
	supplies  [][]supply // by recurrence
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
	kind       *foldKind
	// In an abridged timetable, so many more of its kind follow, each pitch ticks after the last.
	repeats, pitch int64
}

// PETicks splits PEs × cycles by what the PEs do.
type PETicks struct {
	Busy, FillDrain, Preload, Unload, Padding, Stall int64
}

// bytesPerFold is what a fold takes in a timetable.
const bytesPerFold = 80

// A Purpose is what a timetable is for.
type Purpose uint8

// The purposes.
const (
	Simulating    Purpose = iota // within the limits of a simulation
	Counting                     // its figures
	CountingAlone                // likewise, with no other domain that waits for it or that it waits for
)

// NewTimetable lays out a shape under a mapping that is legal and has no collision.
func NewTimetable(s *Shape, m Mapping, purpose Purpose, b *budget.Budget) (*Timetable, error) {
	t := &Timetable{Shape: s, Mapping: m, purpose: purpose, tau: poly.Form{Coef: m.Tau}.Lean()}
	var err error
	t.Grid, err = NewGrid(s.regions, m, b)
	if err != nil {
		return nil, err
	}
	tiles := t.countTiles()
	if purpose == Simulating && tiles > maxFolds {
		return nil, fmt.Errorf("the array would need %.0f folds, and the limit is %d", tiles, maxFolds)
	}
	if purpose == Simulating {
		if least := t.leastCycles(tiles); least > MaxCycles {
			return nil, fmt.Errorf("the run takes at least %d cycles, and the limit is %d", least, MaxCycles)
		}
	}
	t.foldCells()
	t.findStationary()
	t.findCrossings()
	t.findExits()
	t.findSupplies()
	t.census = t.newCensus()
	if err := t.listFolds(tiles, b); err != nil {
		return nil, err
	}
	t.timeFolds()
	t.splitPETicks()
	return t, t.checkCycles()
}

// manyTiles take long enough to list that it pays to count their jobs first.
const manyTiles = 1 << 16

// leastCycles returns a lower bound on the cycles that is quick to find, or 0.
// It spares cutting up a lattice that is too large to simulate.
func (t *Timetable) leastCycles(tiles float64) int64 {
	switch {
	case tiles == 1:
		lo, hi := Bounds(t.body, poly.Map{{Coef: t.Tau}})
		return hi[0] - lo[0] + 1
	case tiles >= manyTiles && t.Domain.Rank() <= 3:
		return t.countJobs() / int64(t.Grid.Size)
	}
	return 0
}

// countJobs leaves out any that are too intricate to count without the folds.
func (t *Timetable) countJobs() (jobs int64) {
	defer poly.Recover(new(error))
	for _, part := range t.body {
		jobs = poly.Add(jobs, poly.NewPattern(part, t.Domain.Rank(), poly.Unit(0), poly.Vec{}).Place(nil).Count())
	}
	return jobs
}

func (t *Timetable) checkCycles() error {
	if t.purpose == Simulating && t.Cycles > MaxCycles {
		return fmt.Errorf("the run takes %d cycles, and the limit is %d", t.Cycles, MaxCycles)
	}
	return nil
}

// countTiles sets how many tiles cover the PEs along each dimension, and returns their product.
func (t *Timetable) countTiles() float64 {
	tiles := 1.0
	t.counts = FoldIndex{1, 1, 1}
	for a, extent := range t.Array {
		t.counts[a] = (t.Grid.virtualHi[a]-t.Grid.virtualLo[a])/int64(extent) + 1
		tiles *= float64(t.counts[a])
	}
	return tiles
}

// localPE returns one coordinate of the physical PE, from a point and its fold.
func (t *Timetable) localPE(a int) poly.Form { return t.localPEAt(a, t.PE[a], t.Domain.Rank()) }

// localPEAt is localPE for points of any rank, whose coordinate under the mapping is pe.
func (t *Timetable) localPEAt(a int, pe poly.Form, rank int) poly.Form {
	return pe.Plus(-t.Grid.virtualLo[a]).AddScaled(-int64(t.Array[a]), poly.Axis(rank+a))
}

// InFolds gives a region of the lattice its fold dimensions.
func (t *Timetable) InFolds(region poly.Poly) poly.Poly {
	return t.inFoldsAt(region, t.PE, t.Domain.Rank())
}

// inFoldsAt is InFolds for points of any rank, whose PEs are given.
func (t *Timetable) inFoldsAt(region poly.Poly, pe poly.Map, rank int) poly.Poly {
	region.Dim = rank + len(t.Array)
	for a, extent := range t.Array {
		local := t.localPEAt(a, pe[a], rank)
		region = region.And(local, local.Neg().Plus(int64(extent)-1))
	}
	return region
}

// Pattern prepares to cut a region with fold dimensions into slabs, each slice
// of which is in one tick. Placing it takes a fold's index, and a slice's tick is
// its lead plus that fold's offset. Rows run along preferred if they are long that way.
func (t *Timetable) Pattern(region poly.Poly, preferred poly.Vec) *poly.Pattern {
	p := poly.NewPattern(region, t.Domain.Rank(), t.Tau, preferred)
	shared, _ := t.patterns.LoadOrStore(string(p.AppendIdentity(nil)), p)
	return shared.(*poly.Pattern)
}

func (t *Timetable) foldCells() {
	for _, c := range t.cells {
		t.Cells = append(t.Cells, t.foldCell(c)...)
	}
	for i := range t.Cells {
		t.Cells[i].pattern = t.Pattern(t.Cells[i].Region, poly.Vec{})
	}
}

// findStationary finds the recurrences that read themselves, and only on their own PE.
func (t *Timetable) findStationary() {
	d := t.Domain
	t.Stationary = make([]bool, len(d.Recurrences))
	moves := make([]bool, len(d.Recurrences))
	for _, eq := range d.Equations {
		for _, read := range eq.Expr.Reads {
			i := eq.Rec.Index
			if read.Rec == eq.Rec {
				moves[i] = moves[i] || !t.PE.Step(Dependence(read)).IsZero()
				t.Stationary[i] = !moves[i]
			}
		}
	}
	if t.Array == nil {
		return
	}
	for i := range t.Cells {
		if c := &t.Cells[i]; t.preloads(c.Injection) {
			t.Preload = int64(t.Array[0])
			c.Preload = poly.NewPattern(c.Region, d.Rank(), t.PE[0].Coef.Neg(), poly.Vec{})
		}
	}
	for _, out := range d.Outputs {
		if t.Unload && slices.ContainsFunc(out.Expr.Reads, func(r ir.Read) bool { return t.Stationary[r.Rec.Index] }) {
			t.Unloading = int64(t.Array[0])
		}
	}
}

// preloads reports whether an injection, which may be nil, is shifted in before each fold.
func (t *Timetable) preloads(in *ir.Definition) bool {
	return t.Array != nil && in != nil && t.Stationary[in.Rec.Index] && len(in.Expr.Tensors) > 0
}

// preloadTick returns when a value is shifted in for the PEs in one row of the
// array. The farthest row's go first, so that all arrive together.
func (t *Timetable) preloadTick(f *Fold, row int64) int64 { return f.Start - 2 - row }

// unloadTick returns when a result from one row of the array leaves at its far edge.
func (t *Timetable) unloadTick(f *Fold, row int64) int64 { return f.End + t.Unloading - row }

// Opens returns the first tick in which a fold may do something.
func (t *Timetable) Opens(f *Fold) int64 { return f.Start - 1 - t.Preload }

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

// foldOf returns the index of the tile that p's PE is in.
func (t *Timetable) foldOf(p *poly.Point) (f FoldIndex) {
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

// FormatTile writes the mapping's PEs in a tile, as in "k=1:32 j=33:64".
func (t *Timetable) FormatTile(f FoldIndex) string {
	shift, ranges := t.Shift(f), FormatForms(t.PE, t.Domain.Indices)
	for a, extent := range t.Array {
		ranges[a] += fmt.Sprintf("=%d:%d", -shift[a], min(int64(extent)-1-shift[a], t.Grid.virtualHi[a]))
	}
	return strings.Join(ranges, " ")
}
