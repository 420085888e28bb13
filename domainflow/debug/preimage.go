package debug

import "github.com/systole/systole/domainflow/internal/poly"

// A preimage runs a subscript backwards: it finds the points of a region at
// which the subscript has a given value.
type preimage struct {
	region poly.Poly
	index  poly.Map
	// image holds every value of the subscript, and only those if it is one to one.
	image    poly.Affines
	oneToOne bool
	inverse  poly.Affines
}

func newPreimage(region poly.Poly, index poly.Map) *preimage {
	p := &preimage{region: region, index: index}
	image, inverse, oneToOne := region.Image(index)
	if oneToOne {
		p.image, p.inverse, p.oneToOne = image.Lean(), inverse.Lean(), true
		return p
	}
	// The bounding box and the planes that hold the image spare most points a search.
	lo, hi, _ := region.Box(index)
	image = poly.NewBox(len(index), lo, hi)
	columns := make([]poly.Vec, region.Dim)
	for axis := range columns {
		columns[axis] = index.Step(poly.Unit(axis))
	}
	for _, normal := range poly.Kernel(len(index), columns...) {
		plane := poly.Form{Coef: normal, Const: -normal.Dot(index.Apply(poly.Vec{}))}
		image = image.And(plane, plane.Neg())
	}
	p.image = image.Lean()
	return p
}

func (p *preimage) fiber(value *poly.Point) poly.Poly {
	fiber := p.region
	for i, f := range p.index {
		f = f.Plus(-value[i])
		fiber = fiber.And(f, f.Neg())
	}
	return fiber
}

// only returns the point of a subscript that is one to one.
func (p *preimage) only(value *poly.Point) (point poly.Point) {
	p.inverse.Apply(&point, value)
	return point
}

// last returns the lexicographically greatest point.
func (p *preimage) last(value *poly.Point) (poly.Point, bool) {
	switch {
	case !p.image.Hold(value):
		return poly.Point{}, false
	case p.oneToOne:
		return p.only(value), true
	}
	mirror := poly.Identity(p.region.Dim)
	for i, f := range mirror {
		mirror[i] = f.Neg()
	}
	point, ok := p.fiber(value).Preimage(mirror, p.region.Dim).Point()
	return point.Neg().Point(), ok
}
