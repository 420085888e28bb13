package mapping

import (
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// Evaluations reports how often a domain with a timetable evaluates each wanted
// expression, in parts that add up.
func (it *Itinerary) Evaluations(wanted func(*ir.Expr) bool, add func(e *ir.Expr, times int64)) {
	t := it.Timetable
	for _, zone := range t.Zones {
		points := t.countInAll(t.Pattern(t.InFolds(zone.Region), poly.Vec{}), FoldIndex{})
		for _, eq := range zone.Equations {
			if wanted(eq.Expr) {
				add(eq.Expr, points)
			}
		}
	}
	for _, x := range t.Crossings {
		if x.Injection != nil && x.use == 0 && wanted(x.Injection.Expr) {
			add(x.Injection.Expr, t.countInAll(x.pattern, x.Hop))
		}
	}
	for _, x := range t.Exits {
		if wanted(x.Expr) {
			add(x.Expr, t.countInAll(x.Ejections, FoldIndex{}))
		}
	}
	for i := range it.Unread {
		if in := it.Operand(&it.Unread[i]).Injection; wanted(in.Expr) {
			add(in.Expr, int64(it.Unread[i].length))
		}
	}
	for _, s := range it.Ejections {
		if out := it.Domain.Outputs[s.Output]; wanted(out.Expr) {
			add(out.Expr, int64(s.length))
		}
	}
}

// PassedBits returns the bits that the folds write to the buffers for one another, and read
// there. As for an [Operand], a value that only forwards an injection is read but not written.
func (t *Timetable) PassedBits() (bits float64) {
	for _, x := range t.Crossings {
		if x.Injection != nil && x.use == 0 {
			continue // it comes through a tensor's port
		}
		words := x.words()
		if x.Injection == nil && t.ancestryOf(x.equation).forwardsAll() {
			words = 1
		}
		bits += float64(t.countInAll(x.pattern, x.Hop)) * float64(words) * float64(x.Rec.Type.Bits())
	}
	return bits
}

// countInAll adds up, over all folds, the points of a pattern in the tile that is one hop before each.
func (t *Timetable) countInAll(p *poly.Pattern, hop FoldIndex) (points int64) {
	for _, kind := range t.kinds {
		tile := kind.example.Plus(-1, hop)
		points += kind.folds * p.Place(tile[:]).Count()
	}
	return points
}
