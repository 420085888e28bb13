package poly

// A Box is the points from Lo through Hi. Two regions whose boxes do not meet do
// not either, which is much quicker to tell.
type Box struct{ Lo, Hi Vec }

// Boxed returns [Poly.RoughBox] as a Box.
func (p Poly) Boxed() *Box {
	lo, hi := p.RoughBox()
	return &Box{lo, hi}
}

// Meets reports whether two boxes of some dimensions share a point.
func (b *Box) Meets(other *Box, dim int) bool {
	for axis := range dim {
		if b.Lo[axis] > other.Hi[axis] || other.Lo[axis] > b.Hi[axis] {
			return false
		}
	}
	return true
}
