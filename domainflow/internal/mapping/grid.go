package mapping

import (
	"fmt"
	"math"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// A Grid numbers the PEs in row-major order: those of the fixed array, or else
// those of the box around the mapping's.
type Grid struct {
	Size int

	pe                   poly.Affines
	number               poly.Affine // of a point's PE, before any shift
	lo, extents, strides poly.Point
	virtualLo, virtualHi poly.Vec
}

// peBytes is what counting at one PE takes, its entry in the tally included.
const peBytes = 192

// NewGrid numbers the PEs that m gives the points of some regions.
func NewGrid(regions []poly.Poly, m Mapping, b *budget.Budget) (*Grid, error) {
	g := &Grid{pe: m.PE.Lean(), Size: 1}
	g.virtualLo, g.virtualHi = Bounds(regions, m.PE)
	volume := 1.0
	for a := range m.PE {
		if g.virtualLo[a] < math.MinInt32 || g.virtualHi[a] > math.MaxInt32 {
			return nil, fmt.Errorf("PE coordinates run from %d to %d, which is past 32 bits", g.virtualLo[a], g.virtualHi[a])
		}
		g.lo[a], g.extents[a] = g.virtualLo[a], g.virtualHi[a]-g.virtualLo[a]+1
		if m.Array != nil {
			g.lo[a], g.extents[a] = 0, int64(m.Array[a])
		}
		volume *= float64(g.extents[a])
	}
	bytes := volume * peBytes
	if m.Survey && !m.Overlap {
		bytes = volume / 8 // a peSet
	}
	if err := b.Claim("the counters of the PEs", bytes); err != nil {
		return nil, err
	}
	var number poly.Form
	for a := len(m.PE) - 1; a >= 0; a-- {
		g.strides[a] = int64(g.Size)
		number = number.AddScaled(g.strides[a], m.PE[a].Plus(-g.lo[a]))
		g.Size *= int(g.extents[a])
	}
	g.number = number.Lean()
	return g, nil
}

// Numbering returns the form that numbers a point's PE, and what a shift of the PE adds to that.
func (g *Grid) Numbering(shift *poly.Point) (number *poly.Affine, base int64) {
	for a := range g.pe {
		base += g.strides[a] * shift[a]
	}
	return &g.number, base
}

// All yields the number and the place of each PE, in one Coord that it reuses.
func (g *Grid) All(yield func(int, *trace.Coord) bool) {
	place := ir.Coord(g.lo.Vec(), len(g.pe))
	at := place.Slice()
	for number := 0; number < g.Size && yield(number, &place); number++ {
		for a := len(at) - 1; a >= 0; a-- {
			if int64(at[a]) < g.lo[a]+g.extents[a]-1 {
				at[a]++
				break
			}
			at[a] = int32(g.lo[a])
		}
	}
}
