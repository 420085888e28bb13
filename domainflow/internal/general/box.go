package general

import (
	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
)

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

// numbering returns the number of index(p) as a form.
func (b *box) numbering(index poly.Map) (number poly.Form) {
	for i, f := range index {
		number = number.Scale(int64(b.extent[i])).Add(f.Plus(-b.lo[i]))
	}
	return number
}

// point sets p to the point with a number.
func (b *box) point(p *poly.Point, n uint32) {
	for i := b.rank - 1; i > 0; i-- {
		n, p[i] = n/b.extent[i], b.lo[i]+int64(n%b.extent[i])
	}
	p[0] = b.lo[0] + int64(n)
}

// next moves p to the point with the next number.
func (b *box) next(p *poly.Point) {
	i := b.rank - 1
	for ; i > 0 && p[i]-b.lo[i] == int64(b.extent[i])-1; i-- {
		p[i] = b.lo[i]
	}
	p[i]++
}
