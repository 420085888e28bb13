package debug

import (
	"iter"

	"github.com/systole/systole/domainflow/internal/poly"
)

// A preimage runs a subscript backwards: it finds the points of a region at
// which the subscript has a given value.
type preimage struct {
	region poly.Poly
	index  poly.Map
	// image holds every value of the subscript, and only those if it is one to one.
	image    poly.Poly
	oneToOne bool
	inverse  poly.Map
}

func newPreimage(region poly.Poly, index poly.Map) *preimage {
	p := &preimage{region: region, index: index}
	p.image, p.inverse, p.oneToOne = region.Image(index)
	if p.oneToOne {
		return p
	}
	// The bounding box and the planes that hold the image spare most points a search.
	lo, hi, _ := region.Box(index)
	p.image = poly.NewBox(len(index), lo, hi)
	columns := make([]poly.Vec, region.Dim)
	for axis := range columns {
		columns[axis] = index.Step(poly.Unit(axis))
	}
	for _, normal := range poly.Kernel(len(index), columns...) {
		plane := poly.Form{Coef: normal, Const: -normal.Dot(index.Apply(poly.Vec{}))}
		p.image = p.image.And(plane, plane.Neg())
	}
	return p
}

func (p *preimage) fiber(value poly.Vec) poly.Poly {
	fiber := p.region
	for i, f := range p.index {
		f = f.Plus(-value[i])
		fiber = fiber.And(f, f.Neg())
	}
	return fiber
}

// all yields the points in lexicographic order.
func (p *preimage) all(value poly.Vec) iter.Seq[poly.Vec] {
	return func(yield func(poly.Vec) bool) {
		switch {
		case !p.image.Contains(value):
		case p.oneToOne:
			yield(p.inverse.Apply(value))
		default:
			p.fiber(value).Points()(yield)
		}
	}
}

// last returns the lexicographically greatest point.
func (p *preimage) last(value poly.Vec) (poly.Vec, bool) {
	switch {
	case !p.image.Contains(value):
		return poly.Vec{}, false
	case p.oneToOne:
		return p.inverse.Apply(value), true
	}
	mirror := poly.Identity(p.region.Dim)
	for i, f := range mirror {
		mirror[i] = f.Neg()
	}
	point, ok := p.fiber(value).Preimage(mirror, p.region.Dim).Point()
	return point.Neg(), ok
}
