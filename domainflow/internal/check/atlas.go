package check

import (
	"iter"

	"github.com/systole/systole/domainflow/internal/poly"
)

// An atlas is convex parts with their bounding boxes. A recurrence may have a
// thousand parts, and boxes rule out most pairs of them without any elimination.
type atlas struct {
	parts  set
	boxes  []box
	owners []*clause
}

func newAtlas(clauses ...[]*clause) *atlas {
	a := &atlas{}
	for _, list := range clauses {
		for _, p := range list {
			a.add(p)
		}
	}
	return a
}

func (a *atlas) add(p *clause) {
	for _, part := range p.points {
		a.parts = append(a.parts, part)
		a.boxes = append(a.boxes, boxOf(set{part}, poly.Identity(part.Dim)))
		a.owners = append(a.owners, p)
	}
}

// addOverlapping adds c, and yields each earlier clause that shares points with
// it, and those points. The loop may take points away from c as it goes.
func (a *atlas) addOverlapping(c *clause) iter.Seq2[*clause, set] {
	_, rivals := a.near(c.box())
	a.add(c)
	return func(yield func(*clause, set) bool) {
		for _, earlier := range rivals {
			both := c.points.common(earlier.points)
			if both != nil && !yield(earlier, both) {
				return
			}
		}
	}
}

// near returns the parts that may meet b, and the clauses that they belong to, in order.
func (a *atlas) near(b box) (parts set, owners []*clause) {
	for i := range a.boxes {
		if !a.boxes[i].meets(&b, a.parts[i].Dim) {
			continue
		}
		parts = append(parts, a.parts[i])
		if last := len(owners) - 1; last < 0 || owners[last] != a.owners[i] {
			owners = append(owners, a.owners[i])
		}
	}
	return parts, owners
}
