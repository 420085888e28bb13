package mapping

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/poly"
)

// minBanded is the fewest tiles along a dimension that are worth putting in bands.
const minBanded = 8

// bands divide the tiles along one dimension of the array. Within a band, a tile
// is the one a period before it, moved across the lattice. The inside of a matrix
// product is one band of period 1. That of an image, taken pixel by pixel, has the
// period after which a tile begins in the same column again.
type bands struct {
	starts []int64 // in order, from 0; nil if there are no bands
	period int64
	pace   int64 // what that move adds to Tau·p
}

// exampleOf returns the first tile of a band that is like another, and how much earlier its Tau·p are.
func (b *bands) exampleOf(index int64) (example, earlier int64) {
	at, found := slices.BinarySearch(b.starts, index)
	if found {
		return index, 0
	}
	periods := (index - b.starts[at-1]) / b.period
	return index - periods*b.period, periods * b.pace
}

// A bandFinder moves each region along the index that weighs the most in one PE
// coordinate. A band ends where a face that this move crosses may cut a tile.
type bandFinder struct {
	*Timetable
	axis  int
	edges [][2]int64 // ranges of the PE coordinate
	move  bandMove   // of the first region that has one
}

// A bandMove is what one step of that index adds to the PE coordinate, and to Tau·p.
type bandMove struct{ pes, ticks int64 }

func (t *Timetable) findBands(axis int, padded []poly.Poly) bands {
	if t.counts[axis] < minBanded {
		return bands{}
	}
	f, here := bandFinder{Timetable: t, axis: axis}, poly.Identity(t.Domain.Rank())
	regions := slices.Concat(t.body, padded)
	for _, z := range t.Zones {
		regions = append(regions, z.Region)
	}
	reach := int64(0) // of a read, in tiles
	for i := range t.Cells {
		regions = append(regions, t.Cells[i].Region)
		for _, use := range t.Cells[i].Uses {
			reach = max(reach, poly.Abs(use.Hop[axis]))
		}
	}
	for _, region := range regions {
		f.add(region, here, len(here))
	}
	for _, x := range t.Exits {
		f.add(x.Region, x.Expr.Reads[x.Latest].Index, x.Region.Dim)
	}
	if f.move.pes == 0 {
		return bands{}
	}
	move, extent := f.move, int64(t.Array[axis])
	common := poly.GCD(move.pes, extent)
	return bands{f.starts(reach), move.pes / common, poly.Mul(extent/common, move.ticks)}
}

// starts makes each tile that is near enough to an edge to see it a band by itself.
// It returns nil if that is most of them.
func (f *bandFinder) starts(reach int64) []int64 {
	tile := func(pe int64) int64 { return poly.FloorDiv(pe-f.Grid.virtualLo[f.axis], int64(f.Array[f.axis])) }
	starts, count := []int64{0}, f.counts[f.axis]
	slices.SortFunc(f.edges, func(a, b [2]int64) int { return slices.Compare(a[:], b[:]) })
	for _, edge := range f.edges {
		first, last := max(tile(edge[0])-reach, starts[len(starts)-1]+1), min(tile(edge[1])+reach+1, count-1)
		if int64(len(starts))+last-first > count*3/4 {
			return nil
		}
		for start := first; start <= last; start++ {
			starts = append(starts, start)
		}
	}
	return starts
}

// add finds the edges of a region of some rank, whose points are at(p) on the lattice.
// If it does not move as the others do, all of it is edge.
func (f *bandFinder) add(region poly.Poly, at poly.Map, rank int) {
	pes := f.PE.Compose(at)
	pe := pes[f.axis]
	lo, hi := region.RoughBox()
	index := 0
	for i, c := range pe.Coef[:rank] {
		if lo[i] < hi[i] && (lo[index] == hi[index] || poly.Abs(c) > poly.Abs(pe.Coef[index])) {
			index = i
		}
	}
	step := poly.Unit(index)
	if pe.Coef[index] < 0 {
		step = step.Neg()
	}
	moved := pes.Step(step)
	move := bandMove{moved[f.axis], f.Tau.Dot(at.Step(step))}
	if moved.Size() != move.pes || move.pes == 0 || lo[index] == hi[index] || f.move.pes != 0 && move != f.move {
		least, greatest := pe.RangeIn(lo, hi)
		f.edges = append(f.edges, [2]int64{least, greatest})
		return
	}
	f.move = move
	for _, face := range region.Ineqs {
		if boundsTile := !poly.V(face.Coef[rank:]...).IsZero(); face.Coef[index] != 0 && !boundsTile {
			f.addEdge(face, index, pe, lo, hi)
		}
	}
}

// addEdge adds the PEs at which a face may hold for some points of a box and fail for others.
func (f *bandFinder) addEdge(face poly.Form, index int, pe poly.Form, lo, hi poly.Vec) {
	weight := face.Coef[index]
	face.Coef[index] = 0
	if weight > 0 {
		face = face.Neg()
	}
	least, greatest := face.RangeIn(lo, hi)
	lo[index], hi[index] = poly.FloorDiv(least, poly.Abs(weight)), poly.CeilDiv(greatest, poly.Abs(weight))
	least, greatest = pe.RangeIn(lo, hi)
	f.edges = append(f.edges, [2]int64{least, greatest})
}
