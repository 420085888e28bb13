package trace

// A comparison looks for the part of a block that the memo already holds.
type comparison struct {
	held, cells grid
	of          shape
	size        int // of a cell
	margins
	shortestTaken int // the length of the shortest row between the top and the bottom
}

// findMargins returns margins outside which two grids are the same. It starts
// from the middle of the middle row and works outwards, trying the front and
// back of a guess first.
func findMargins(held, cells grid, of shape, size int, guess margins) margins {
	middle := of.rows / 2
	var c comparison
	c.held, c.cells = held, cells
	c.of, c.size = of, size
	c.shortestTaken = of.row(middle)
	n := of.row(middle)
	c.front, c.back = rowMargins(held.row(middle, n*size), cells.row(middle, n*size), size, guess.front, guess.back)
	if c.front+c.back == n {
		return margins{top: of.rows}
	}
	end := middle + 1
	for end < of.rows {
		end += c.equalRows(end, of.rows-end, 1)
		if end == of.rows || !c.narrowFor(end) {
			break
		}
		end++
	}
	c.bottom = of.rows - end
	for c.top = middle; c.top > 0; c.top-- {
		c.top -= c.equalRows(c.top-1, c.top, -1)
		if c.top == 0 || !c.narrowFor(c.top-1) {
			break
		}
	}
	return c.margins
}

// rowMargins returns a front and a back between which two rows are the same,
// given a guess at them.
func rowMargins(a, b []byte, size, front, back int) (int, int) {
	lo, hi := front*size, len(a)-back*size
	if lo >= hi || string(a[lo:hi]) != string(b[lo:hi]) {
		lo = len(a) / size / 2 * size
		hi = lo
	}
	return spread(a, b, lo, hi, size)
}

// narrowFor widens the front and back so that row r is the same between them,
// unless that would give up more than a quarter of what lies there.
func (c *comparison) narrowFor(r int) bool {
	inner := c.of.row(r) - c.front - c.back
	if inner <= 0 {
		return false
	}
	a := c.held.row(r, c.of.row(r)*c.size)[c.front*c.size:][:inner*c.size]
	b := c.cells.row(r, c.of.row(r)*c.size)[c.front*c.size:][:inner*c.size]
	front, back := spread(a, b, inner/2*c.size, inner/2*c.size, c.size)
	// The rows already taken must keep a length, and one of them may be the shortest.
	if front+back > inner/4 || c.front+front+c.back+back > c.shortestTaken {
		return false
	}
	c.front += front
	c.back += back
	c.shortestTaken = min(c.shortestTaken, c.of.row(r))
	return true
}

// spread grows a stretch in which a and b are the same, and returns how many
// cells are left before and after it.
func spread(a, b []byte, lo, hi, size int) (front, back int) {
	for lo >= 8 && le.Uint64(a[lo-8:]) == le.Uint64(b[lo-8:]) {
		lo -= 8
	}
	for hi+8 <= len(a) && le.Uint64(a[hi:]) == le.Uint64(b[hi:]) {
		hi += 8
	}
	for lo > 0 && a[lo-1] == b[lo-1] {
		lo--
	}
	for hi < len(a) && a[hi] == b[hi] {
		hi++
	}
	return cellsIn(lo, size), cellsIn(len(a)-hi, size)
}

// cellsIn returns how many cells it takes to cover n bytes.
func cellsIn(n, size int) int {
	if n <= size {
		return min(n, 1)
	}
	return (n + size - 1) / size
}

// equalRows returns how many of n rows, from r on in a direction, are the same
// between the front and the back.
func (c *comparison) equalRows(r, n, direction int) int {
	inner := shape{n, c.of.row(r) - c.front - c.back, direction * c.of.taper}
	if inner.length < 0 {
		return 0
	}
	if inner.row(n-1) < 0 {
		inner.rows = inner.length/-inner.taper + 1
	}
	a, b := c.held.part(r, c.front*c.size, 0), c.cells.part(r, c.front*c.size, 0)
	if direction < 0 {
		a, b = a.upwards(), b.upwards()
	}
	same := equalRows(a, b, inner.times(c.size))
	if same > 0 {
		c.shortestTaken = min(c.shortestTaken, c.of.row(r+direction*(same-1)))
	}
	return same
}
