package viewer

import "github.com/systole/systole/trace"

// largestBox bounds the places of a numbering's box.
const largestBox = 1 << 23

// A numbering numbers PEs in the order they are met. In front of its map stands
// a dense box of coordinates, through which a row of events is a constant stride.
type numbering struct {
	pes     []trace.Coord
	numbers map[trace.Coord]int32

	rank     int
	lo, size [trace.MaxRank]int64
	box      []int32 // number + 1, or 0 if not yet looked up
	row      []int32 // scratch
}

// ofRow returns the number of each event's PE. The result is good until the next call.
func (n *numbering) ofRow(row *trace.Row) []int32 {
	n.row = n.row[:0]
	at, stride, ok := n.locate(row)
	if !ok && n.grow(row) {
		at, stride, ok = n.locate(row)
	}
	if !ok {
		for e := range row.Events() {
			n.row = append(n.row, n.of(e.PE))
		}
		return n.row
	}
	for i := range row.Len() {
		if n.box[at] == 0 {
			n.box[at] = n.of(row.Event(i).PE) + 1
		}
		n.row = append(n.row, n.box[at]-1)
		at += stride
	}
	return n.row
}

func (n *numbering) of(pe trace.Coord) int32 {
	number, ok := n.numbers[pe]
	if !ok {
		number = int32(len(n.pes))
		if n.numbers == nil {
			n.numbers = map[trace.Coord]int32{}
		}
		n.numbers[pe], n.pes = number, append(n.pes, pe)
	}
	return number
}

// extent returns the least and the greatest of one coordinate of a row's PEs, and its step.
func extent(row *trace.Row, axis int) (lo, hi, step int64) {
	first := int64(row.First.PE.Slice()[axis])
	if axis < row.Step.PE.Rank() {
		step = int64(row.Step.PE.Slice()[axis])
	}
	last := first + step*int64(row.Len()-1)
	return min(first, last), max(first, last), step
}

// locate finds a row in the box, if all of it is there.
func (n *numbering) locate(row *trace.Row) (at, stride int64, ok bool) {
	if n.box == nil || row.First.PE.Rank() != n.rank {
		return 0, 0, false
	}
	for axis, x := range row.First.PE.Slice() {
		lo, hi, step := extent(row, axis)
		if lo < n.lo[axis] || hi >= n.lo[axis]+n.size[axis] {
			return 0, 0, false
		}
		at, stride = at*n.size[axis]+int64(x)-n.lo[axis], stride*n.size[axis]+step
	}
	return at, stride, true
}

// grow makes an empty box that also holds a row, unless it would be too large.
// Each side that must grow at least doubles, so that this is seldom done.
func (n *numbering) grow(row *trace.Row) bool {
	rank := row.First.PE.Rank()
	if n.box != nil && rank != n.rank {
		return false
	}
	corner, size, volume := n.lo, n.size, int64(1)
	for axis := range rank {
		lo, hi, _ := extent(row, axis)
		if n.box == nil {
			corner[axis] = lo
		}
		end := corner[axis] + size[axis]
		if hi >= end {
			end = max(hi+1, end+size[axis])
		}
		if lo < corner[axis] {
			corner[axis] = min(lo, corner[axis]-size[axis])
		}
		size[axis] = end - corner[axis]
		if size[axis] > largestBox/volume {
			return false
		}
		volume *= size[axis]
	}
	n.rank, n.lo, n.size, n.box = rank, corner, size, make([]int32, volume)
	return true
}
