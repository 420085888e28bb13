package mapping

import "github.com/systole/systole/domainflow/internal/poly"

// Pattern prepares to cut a region with fold dimensions into slabs, each slice
// of which is in one tick. Placing it takes a fold's index, and a slice's tick is
// its lead plus that fold's offset. Rows run along preferred if they are long that way.
func (t *Timetable) Pattern(region poly.Poly, preferred poly.Vec) *poly.Pattern {
	return poly.NewPattern(region, t.Domain.Rank(), t.Tau, preferred)
}

// InFolds gives a region of the lattice its fold dimensions.
func (t *Timetable) InFolds(region poly.Poly) poly.Poly { return t.inFolds(region) }
