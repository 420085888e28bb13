package trace

import "unsafe"

// A shape is the size of a trapezoid: row r has length + r·taper items.
type shape struct{ rows, length, taper int }

func (s shape) row(r int) int { return s.length + r*s.taper }

func (s shape) count() int { return s.rows * (s.length + s.row(s.rows-1)) / 2 }

func (s shape) longest() int { return max(s.length, s.row(s.rows-1)) }

func (s shape) shortest() int { return min(s.length, s.row(s.rows-1)) }

// slice returns the shape of the rows from first up to end.
func (s shape) slice(first, end int) shape { return shape{end - first, s.row(first), s.taper} }

// times turns a shape of values into one of bytes.
func (s shape) times(size int) shape { return shape{s.rows, s.length * size, s.taper * size} }

// A grid says where the rows of a trapezoid begin in an array of bytes. The
// first is at at and the second pitch further on. From one row to the next the
// pitch grows by bend, as it does where rows of changing length lie end to end.
type grid struct {
	data            []byte
	at, pitch, bend int
}

// packed returns the grid of rows that lie end to end from at.
func packed(data []byte, at int, bytes shape) grid { return grid{data, at, bytes.length, bytes.taper} }

func (g *grid) offset(r int) int { return g.at + r*g.pitch + r*(r-1)/2*g.bend }

func (g *grid) row(r, length int) []byte { return g.data[g.offset(r):][:length] }

// part returns the grid that begins skip bytes into row r, and slant bytes
// further into each row after it.
func (g *grid) part(r, skip, slant int) grid {
	return grid{g.data, g.offset(r) + skip, g.pitch + r*g.bend + slant, g.bend}
}

func (g *grid) isPacked(bytes shape) bool {
	return bytes.rows == 1 || g.pitch == bytes.length && g.bend == bytes.taper
}

// copyGrid copies a trapezoid of bytes.
func copyGrid(dst, src *grid, bytes shape) {
	switch {
	case dst.isPacked(bytes) && src.isPacked(bytes):
		n := bytes.count()
		copy(dst.data[dst.at:][:n], src.data[src.at:][:n])
	case bytes.taper == 0 && bytes.length == 1:
		copyColumn[[1]byte](dst, src, bytes.rows)
	case bytes.taper == 0 && bytes.length == 2:
		copyColumn[[2]byte](dst, src, bytes.rows)
	case bytes.taper == 0 && bytes.length == 4:
		copyColumn[[4]byte](dst, src, bytes.rows)
	case bytes.taper == 0 && bytes.length == 8:
		copyColumn[[8]byte](dst, src, bytes.rows)
	default:
		to, from := *dst, *src
		for range bytes.rows {
			copy(to.data[to.at:to.at+bytes.length], from.data[from.at:from.at+bytes.length])
			to.at += to.pitch
			to.pitch += to.bend
			from.at += from.pitch
			from.pitch += from.bend
			bytes.length += bytes.taper
		}
	}
}

// copyColumn copies one value from each row, without a call for each.
func copyColumn[V [1]byte | [2]byte | [4]byte | [8]byte](dst, src *grid, rows int) {
	to, from := *dst, *src
	var v V
	for range rows {
		_, _ = to.data[to.at+len(v)-1], from.data[from.at+len(v)-1]
		*(*V)(unsafe.Pointer(&to.data[to.at])) = *(*V)(unsafe.Pointer(&from.data[from.at]))
		to.at += to.pitch
		to.pitch += to.bend
		from.at += from.pitch
		from.pitch += from.bend
	}
}

// equalRows returns how many of the first rows of a trapezoid of bytes are the
// same in two grids.
func equalRows(a, b *grid, bytes shape) int {
	x, y := *a, *b
	for r := range bytes.rows {
		if string(x.data[x.at:x.at+bytes.length]) != string(y.data[y.at:y.at+bytes.length]) {
			return r
		}
		x.at += x.pitch
		x.pitch += x.bend
		y.at += y.pitch
		y.pitch += y.bend
		bytes.length += bytes.taper
	}
	return bytes.rows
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

// A margin is one of the four: the arguments of grid.part, and a shape in bytes.
type margin struct {
	row, skip, slant int
	bytes            shape
}

// list returns the margins that are not empty, in the order they are stored.
func (m margins) list(all *[4]margin, of shape, size int) []margin {
	of = of.times(size)
	list := all[:0]
	between := of.rows - m.top - m.bottom
	if m.top > 0 {
		list = append(list, margin{bytes: of.slice(0, m.top)})
	}
	if m.front > 0 && between > 0 {
		list = append(list, margin{row: m.top, bytes: shape{between, m.front * size, 0}})
	}
	if m.back > 0 && between > 0 {
		list = append(list, margin{m.top, of.row(m.top) - m.back*size, of.taper, shape{between, m.back * size, 0}})
	}
	if m.bottom > 0 {
		list = append(list, margin{row: of.rows - m.bottom, bytes: of.slice(of.rows-m.bottom, of.rows)})
	}
	return list
}
