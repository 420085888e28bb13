package mapping

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/poly"
)

// minBanded is the fewest tiles along a dimension that are worth putting in bands.
const minBanded = 8

// bands divide the tiles along one dimension of the array. Within a band, the next
// tile is the last one moved across the lattice, as in the inside of a matrix product.
type bands struct {
	starts []int64 // in order, from 0; nil if there are no bands
	pace   int64   // what that move adds to Tau·p
}

func (b *bands) startOf(index int64) int64 {
	at := len(b.starts) - 1
	for b.starts[at] > index {
		at--
	}
	return b.starts[at]
}

// A bandFinder looks for a move that changes one PE coordinate by the array's
// extent. It must keep every face of every region, but those that only bound that coordinate.
type bandFinder struct {
	*Timetable
	axis  int
	edges []int64 // PE coordinates at such faces
	paces []int64
}

func (t *Timetable) findBands(axis int) bands {
	if t.counts[axis] < minBanded {
		return bands{}
	}
	f, here := bandFinder{Timetable: t, axis: axis}, poly.Identity(t.Domain.Rank())
	ok := true
	for _, z := range t.Zones {
		ok = ok && f.add(z.Region, here, len(here))
	}
	for _, part := range t.body {
		ok = ok && f.add(part, here, len(here))
	}
	reach := int64(0) // of a read, in tiles
	for i := range t.Cells {
		ok = ok && f.add(t.Cells[i].Region, here, len(here))
		for _, use := range t.Cells[i].Uses {
			reach = max(reach, poly.Abs(use.Hop[axis]))
		}
	}
	for _, x := range t.Exits {
		ok = ok && f.add(x.Region, x.Expr.Reads[x.Latest].Index, x.Region.Dim)
	}
	if !ok || reach > minBanded || len(slices.Compact(f.paces)) != 1 {
		return bands{}
	}
	// A tile that is near enough to an edge to see it is a band by itself.
	starts := []int64{0}
	for _, edge := range f.edges {
		tile := poly.FloorDiv(edge-t.Grid.virtualLo[axis], int64(t.Array[axis]))
		for start := max(tile-reach, 0); start <= tile+reach+1; start++ {
			starts = append(starts, start)
		}
	}
	slices.Sort(starts)
	return bands{slices.Compact(starts), f.paces[0]}
}

// add reports whether there is a move for a region of some rank, whose points are at(p) on the lattice.
func (f *bandFinder) add(region poly.Poly, at poly.Map, rank int) bool {
	pe := f.PE.Compose(at)
	moved := pe[f.axis]
	if moved.IsConst() {
		f.edges = append(f.edges, moved.Const)
		return true
	}
	kept := slices.Delete(pe.Normals(), f.axis, f.axis+1)
	across, spacing := moved.Coef.Primitive(), moved.Coef.GCD()
	for _, face := range region.Ineqs {
		switch {
		case !poly.V(face.Coef[rank:]...).IsZero(): // it bounds the physical PE
		case face.Coef == across:
			f.edges = append(f.edges, moved.Const-spacing*face.Const)
		case face.Coef == across.Neg():
			f.edges = append(f.edges, moved.Const+spacing*face.Const)
		default:
			kept = append(kept, face.Coef)
		}
	}
	moves, extent := poly.Kernel(rank, kept...), int64(f.Array[f.axis])
	if len(moves) != 1 {
		return false
	}
	step := moved.Coef.Dot(moves[0])
	if step == 0 || extent%step != 0 {
		return false
	}
	f.paces = append(f.paces, poly.Mul(extent/step, f.Tau.Dot(at.Step(moves[0]))))
	return true
}
