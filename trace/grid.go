package trace

import (
	"math/bits"
	"unsafe"
)

// A shape is the size of a trapezoid: row r has length + r·taper items.
type shape struct{ rows, length, taper int }

func (s shape) row(r int) int { return s.length + r*s.taper }

func (s shape) count() int { return s.rows * (s.length + s.row(s.rows-1)) >> 1 }

func (s shape) longest() int { return max(s.length, s.row(s.rows-1)) }

func (s shape) shortest() int { return min(s.length, s.row(s.rows-1)) }

// fitsRecord reports whether one record can hold a trapezoid of events.
func (s shape) fitsRecord() bool {
	return uint(s.rows-1) < maxRows && uint(s.taper+maxRowEvents) <= 2*maxRowEvents &&
		uint(s.length-1) < maxRowEvents && uint(s.row(s.rows-1)-1) < maxRowEvents && s.count() <= maxBlockEvents
}

// slice returns the shape of the rows from first up to end.
func (s shape) slice(first, end int) shape { return shape{end - first, s.row(first), s.taper} }

// times turns a shape of values into one of bytes.
func (s shape) times(size int) shape { return shape{s.rows, s.length * size, s.taper * size} }

// A grid says where the rows of a trapezoid begin in an array of bytes. The
// first is at at and the second pitch further on. From one row to the next the
// pitch grows by bend, as it does where rows of changing length lie end to end.
//
// It is four words, so that it stays in registers.
type grid struct {
	data            *[]byte
	at, pitch, bend int
}

// packed returns the grid of rows that lie end to end from at.
func packed(data *[]byte, at int, bytes shape) grid { return grid{data, at, bytes.length, bytes.taper} }

// first returns n bytes from the start of the first row.
func (g grid) first(n int) []byte { return (*g.data)[g.at : g.at+n] }

// rest returns the grid without its first row.
func (g grid) rest() grid { return grid{g.data, g.at + g.pitch, g.pitch + g.bend, g.bend} }

func (g grid) row(r, length int) []byte { return g.part(r, 0, 0).first(length) }

// part returns the grid that begins skip bytes into row r, and slant bytes
// further into each row after it.
func (g grid) part(r, skip, slant int) grid {
	return grid{g.data, g.at + r*g.pitch + r*(r-1)>>1*g.bend + skip, g.pitch + r*g.bend + slant, g.bend}
}

// upwards returns the grid that goes from the same first row to those before it.
func (g grid) upwards() grid { return grid{g.data, g.at, g.bend - g.pitch, g.bend} }

func (g grid) isPacked(bytes shape) bool {
	return bytes.rows == 1 || g.pitch == bytes.length && g.bend == bytes.taper
}

// copyGrid copies a trapezoid of bytes.
func copyGrid(dst, src grid, bytes shape) {
	switch {
	case dst.isPacked(bytes) && src.isPacked(bytes):
		copy(dst.first(bytes.count()), src.first(bytes.count()))
	case bytes.taper == 0 && bytes.length == 1:
		copyColumn[[1]byte](dst, src, bytes.rows)
	case bytes.taper == 0 && bytes.length == 2:
		copyColumn[[2]byte](dst, src, bytes.rows)
	case bytes.taper == 0 && bytes.length == 4:
		copyColumn[[4]byte](dst, src, bytes.rows)
	case bytes.taper == 0 && bytes.length == 8:
		copyColumn[[8]byte](dst, src, bytes.rows)
	default:
		for range bytes.rows {
			copy(dst.first(bytes.length), src.first(bytes.length))
			dst, src = dst.rest(), src.rest()
			bytes.length += bytes.taper
		}
	}
}

// copyColumn copies one value from each row, without a call for each.
func copyColumn[V [1]byte | [2]byte | [4]byte | [8]byte](dst, src grid, rows int) {
	var v V
	to, from := *dst.data, *src.data
	for range rows {
		_, _ = to[dst.at+len(v)-1], from[src.at+len(v)-1]
		*(*V)(unsafe.Pointer(&to[dst.at])) = *(*V)(unsafe.Pointer(&from[src.at]))
		dst, src = dst.rest(), src.rest()
	}
}

// equalRows returns how many of the first rows of a trapezoid of bytes are the
// same in two grids.
func equalRows(a, b grid, bytes shape) int {
	if bytes.taper|a.bend|b.bend == 0 && bytes.rows > 0 && bytes.length >= 8 && bytes.length <= 32 {
		return equalShortRows(a, b, bytes.rows, bytes.length)
	}
	for r := range bytes.rows {
		if string(a.first(bytes.length)) != string(b.first(bytes.length)) {
			return r
		}
		a, b = a.rest(), b.rest()
		bytes.length += bytes.taper
	}
	return bytes.rows
}

// equalShortRows is equalRows for a rectangle of rows from 8 to 32 bytes long, as
// an array of narrow values has. It compares four words, which may overlap, without a call.
func equalShortRows(a, b grid, rows, length int) int {
	_, _ = a.row(rows-1, length), b.row(rows-1, length) // the rows between are in bounds too
	x, y := unsafe.Pointer(&a.first(length)[0]), unsafe.Pointer(&b.first(length)[0])
	second, third, last := min(8, length-8), min(16, length-8), length-8
	for r := range rows {
		p, q := unsafe.Add(x, r*a.pitch), unsafe.Add(y, r*b.pitch)
		differ := func(at int) uint64 {
			return le.Uint64((*[8]byte)(unsafe.Add(p, at))[:]) ^ le.Uint64((*[8]byte)(unsafe.Add(q, at))[:])
		}
		if differ(0)|differ(second)|differ(third)|differ(last) != 0 {
			return r
		}
	}
	return rows
}

// countUnequalCells returns how many cells of a trapezoid differ in two grids.
// It compares as many at a step as a word holds.
func countUnequalCells(a, b grid, cells shape, size int) (count int) {
	var tops, lows uint64 // the highest bit of each cell in a word, and its other bits
	step := 0
	for ; step+size <= 8; step += size {
		top := uint64(1) << (8*(step+size) - 1)
		tops |= top
		lows |= top - 1<<(8*step)
	}
	for r := range cells.rows {
		length := cells.row(r) * size
		x, y := a.first(length), b.first(length)
		at := 0
		for ; at <= length-8; at += step {
			differing := le.Uint64(x[at:]) ^ le.Uint64(y[at:])
			carried := differing&lows + lows // any low bit reaches the top of its cell
			count += bits.OnesCount64((differing | carried) & tops)
		}
		for ; at < length; at += size {
			if string(x[at:at+size]) != string(y[at:at+size]) {
				count++
			}
		}
		a, b = a.rest(), b.rest()
	}
	return count
}

// The margins of a block are its first top and last bottom rows, and the first
// front and last back values of each row between those.
type margins struct{ top, bottom, front, back int }

// inner returns the shape of what lies within the margins.
func (m margins) inner(of shape) shape {
	inner := of.slice(m.top, of.rows-m.bottom)
	inner.length -= m.front + m.back
	return inner
}

// each visits the margins that are not empty, in the order they are stored. It
// gives each one's bytes, and the arguments of grid.part that lead to it.
func (m margins) each(of shape, size int, visit func(bytes shape, row, skip, slant int)) {
	of = of.times(size)
	end := of.rows - m.bottom
	if m.top > 0 {
		visit(of.slice(0, m.top), 0, 0, 0)
	}
	if m.front > 0 && end > m.top {
		visit(shape{end - m.top, m.front * size, 0}, m.top, 0, 0)
	}
	if m.back > 0 && end > m.top {
		visit(shape{end - m.top, m.back * size, 0}, m.top, of.row(m.top)-m.back*size, of.taper)
	}
	if m.bottom > 0 {
		visit(of.slice(end, of.rows), end, 0, 0)
	}
}
