package general

import (
	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/poly"
)

const (
	maxLanes = 128
	minLanes = 4 // that are worth setting up
)

// lanes are points held a coordinate at a time, so that a form costs one short
// loop for each of its terms, and nothing for the coordinates it ignores.
type lanes struct {
	count  int
	coords [][maxLanes]int64 // by axis
}

func newLanes(rank int) lanes { return lanes{coords: make([][maxLanes]int64, rank)} }

// setPoints makes them the points of a box with the given numbers, which it overwrites.
func (l *lanes) setPoints(b *box, numbers []uint32) {
	for axis := b.rank - 1; axis > 0; axis-- {
		coords := l.coords[axis][:len(numbers)]
		lo := b.lo[axis]
		extent := b.extent[axis]
		inverse := b.inverse[axis]
		for lane, n := range numbers {
			numbers[lane], n = divide(n, extent, inverse)
			coords[lane] = lo + int64(n)
		}
	}
	coords := l.coords[0][:len(numbers)]
	lo := b.lo[0]
	for lane, n := range numbers {
		coords[lane] = lo + int64(n)
	}
	l.count = len(numbers)
}

var laneNumbers = func() (numbers [maxLanes]int64) {
	eval.Ramp(eval.Words(numbers[:]), 0, 1)
	return numbers
}()

// setLine makes them n points along the last axis, from p on.
func (l *lanes) setLine(p *poly.Point, n int) {
	for axis := range l.coords {
		eval.AddTerm(l.coords[axis][:(n+3)&^3], laneNumbers[:], 0, p[axis], int64((axis+1)/len(l.coords)))
	}
	l.count = n
}

func (l *lanes) point(p *poly.Point, lane int) *poly.Point {
	for axis := range l.coords {
		p[axis] = l.coords[axis][lane]
	}
	return p
}

// eval sets dst to a form's values. It needs room for maxLanes, and may set a few too many.
func (l *lanes) eval(dst []int64, form *poly.Affine) {
	coef, constant := form.Terms()
	dst = dst[:(l.count+3)&^3]
	var keep int64
	for axis, c := range coef {
		if c != 0 {
			eval.AddTerm(dst, l.coords[axis][:], keep, constant, c)
			keep, constant = -1, 0
		}
	}
	if keep == 0 {
		eval.AddTerm(dst, dst, 0, constant, 0)
	}
}

// A resolver finds the nodes for lanes.
type resolver struct {
	scratch [maxLanes]int64
	p       poly.Point
}

// locate sets each of dst to a node, or to nonsense where the locator does not apply.
func (r *resolver) locate(dst []uint64, l *lanes, loc *locator) {
	l.eval(eval.Ints(dst[:maxLanes]), &loc.offset)
	if loc.bases == nil {
		return
	}
	l.eval(r.scratch[:], &loc.line)
	bases := loc.bases
	lines := r.scratch[:len(dst)]
	for i, line := range lines {
		if uint64(line) < uint64(len(bases)) {
			dst[i] = uint64(node(dst[i]) + bases[line])
		}
	}
}

// resolve sets each of dst to the node that a read lands on. Most land in its
// first target, and the others are looked up one by one.
func (r *resolver) resolve(dst []uint64, l *lanes, read read) {
	r.locate(dst, l, &read[0].locator)
	for face := 0; len(read) > 1 && face < len(read[0].holds); face++ {
		l.eval(r.scratch[:], &read[0].holds[face])
		for i, margin := range r.scratch[:l.count] {
			if margin < 0 {
				_, n := read.resolve(l.point(&r.p, i))
				dst[i] = uint64(n)
			}
		}
	}
}
