package poly

import "encoding/binary"

const (
	// farthest bounds the coordinates of a pattern's points.
	farthest = 1 << 32
	// maxFenceCoef keeps a fence's arithmetic on such coordinates from overflowing.
	maxFenceCoef = 1 << 24
)

// A fence is an inequality with only the terms that it has, for drawing boxes
// round a polyhedron much faster than elimination would.
type fence struct {
	terms    []term // of the lattice's dimensions
	params   []term
	constant int64
	small    bool // no coefficient is past maxFenceCoef
}

type term struct {
	axis int
	coef int64
}

func newFences(p Poly, rank int) []fence {
	fences := make([]fence, len(p.Ineqs))
	for i, f := range p.Ineqs {
		fences[i] = fence{constant: f.Const, small: f.Coef.Size() <= maxFenceCoef}
		for axis, c := range f.Coef[:p.Dim] {
			if c != 0 && axis < rank {
				fences[i].terms = append(fences[i].terms, term{axis, c})
			} else if c != 0 {
				fences[i].params = append(fences[i].params, term{axis - rank, c})
			}
		}
	}
	return fences
}

func (f *fence) constantAt(params []int64) int64 {
	constant := f.constant
	for _, t := range f.params {
		constant += t.coef * params[t.axis]
	}
	return constant
}

// A pen is a box that fences close in on.
type pen struct{ lo, hi Vec }

// enclose returns a box around the points that the fences allow. It fails if there plainly are none.
func (b *pen) enclose(fences []fence, dim int, params []int64) bool {
	for axis := range dim {
		b.lo[axis], b.hi[axis] = -farthest, farthest
	}
	for round, changed := 0, true; changed && round <= dim; round++ {
		changed = false
		for i := range fences {
			f := &fences[i]
			if !f.small {
				continue
			}
			least, most := b.reach(f, params)
			if most < 0 {
				return false
			}
			if least < 0 && b.tighten(f, most) {
				changed = true
			}
		}
	}
	return true
}

// reach returns the range of a fence's form over the box.
func (b *pen) reach(f *fence, params []int64) (least, most int64) {
	least = f.constantAt(params)
	most = least
	for _, t := range f.terms {
		x, y := t.coef*b.lo[t.axis], t.coef*b.hi[t.axis]
		least += min(x, y)
		most += max(x, y)
	}
	return least, most
}

// tighten moves in the sides of the box on which a fence fails throughout, given
// its greatest value, and reports whether there were any.
func (b *pen) tighten(f *fence, most int64) (moved bool) {
	for _, t := range f.terms {
		if size := Abs(t.coef); most < size*(b.hi[t.axis]-b.lo[t.axis]) {
			moved = true
			if t.coef > 0 {
				b.lo[t.axis] = b.hi[t.axis] - most/size
			} else {
				b.hi[t.axis] = b.lo[t.axis] + most/size
			}
		}
	}
	return moved
}

// shapeKey is [Pattern.AppendShape]. The text is the size of a box around the
// points, and the fences that cut that box.
func shapeKey(key []byte, fences []fence, rank int, params []int64) (_ []byte, origin Point, ok bool) {
	var b pen
	if !b.enclose(fences, rank, params) {
		return key, Point{}, false
	}
	for axis := range rank {
		if b.lo[axis] > -farthest {
			origin[axis] = b.lo[axis]
		}
		key = binary.AppendVarint(key, b.lo[axis]-origin[axis])
		key = binary.AppendVarint(key, b.hi[axis]-origin[axis])
	}
	for i := range fences {
		f := &fences[i]
		if least, _ := b.reach(f, params); f.small && least >= 0 {
			continue
		}
		value := f.constantAt(params)
		for _, t := range f.terms {
			value += t.coef * origin[t.axis]
		}
		key = binary.AppendVarint(binary.AppendUvarint(key, uint64(i)), value)
	}
	return key, origin, true
}

// RoughBox returns a box around p, which is cheap to find and usually tight.
func (p Poly) RoughBox() (lo, hi Vec) {
	var b pen
	if !b.enclose(newFences(p, p.Dim), p.Dim, nil) {
		return Vec{}, Vec{}
	}
	for axis := range p.Dim {
		if b.hi[axis]-b.lo[axis] > farthest/2 { // no chain of fences reaches this axis
			b.lo[axis], b.hi[axis], _ = p.Range(Axis(axis))
		}
	}
	return b.lo, b.hi
}
