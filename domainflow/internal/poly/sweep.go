package poly

import "math"

// A Row is N points, from At on, one [Sweep.Step] apart.
type Row struct {
	At Point
	N  int64
}

// A Sweep cuts a polyhedron into the slices on which a linear form, the lead, is
// constant, and each slice into rows. Dimensions past the lattice's are
// parameters, which are fixed first.
type Sweep struct {
	Step Point

	nest    *nest
	vectors []Point // how each loop moves the point
	params  int     // the loops are the parameters, the lead, any others, and the row
	spacing int64   // of the lead's values
}

// NewSweep prepares to scan p, whose first rank dimensions are the lattice's.
// The step is primitive and lead·step is 0; a zero step gives rows of one point.
func NewSweep(p Poly, rank int, lead, step Vec) *Sweep {
	s := &Sweep{Step: step.Point(), params: p.Dim - rank}
	var vectors []Vec
	for i := rank; i < p.Dim; i++ {
		vectors = append(vectors, Unit(i))
	}
	b := StandardBasis(rank)
	rest := 1
	if s.spacing = b.Isolate(lead, 0); s.spacing == 0 {
		s.spacing, rest, vectors = 1, 0, append(vectors, Vec{})
	}
	vectors = append(vectors, b.Vectors[:rest]...)
	if !step.IsZero() {
		b.Dual().Isolate(step, rest)
		rest++
	}
	vectors = append(append(vectors, b.Vectors[rest:]...), step)

	loops := p.inBasis(vectors)
	for i, v := range vectors {
		if v.IsZero() {
			loops = loops.And(Axis(i), Axis(i).Neg())
		}
		clear(v[rank:])
		s.vectors = append(s.vectors, v.Point())
	}
	s.nest = newNest(loops)
	return s
}

// Count returns the number of points, whatever the parameters.
func (s *Sweep) Count() int64 {
	if s.nest.empty {
		return 0
	}
	return (&Cursor{sweep: s}).walk(0, nil, nil)
}

// A Cursor is a sweep with its parameters fixed. Slices outside First through
// Last are empty, and so may some inside be.
type Cursor struct {
	First, Last int64
	sweep       *Sweep
	y           Vec
}

// Bind fixes the parameters. It fails if that plainly leaves no point.
func (s *Sweep) Bind(c *Cursor, params []int64) bool {
	if s.nest.empty {
		return false
	}
	c.sweep = s
	for i, x := range params[:s.params] {
		if lo, hi := s.nest.levels[i].span(&c.y); x < lo || x > hi {
			return false
		}
		c.y[i] = x
	}
	lo, hi := s.nest.levels[s.params].span(&c.y)
	c.First, c.Last = lo*s.spacing, hi*s.spacing
	return lo <= hi
}

// Trim narrows First and Last to slices with points, and fails if there are none.
func (c *Cursor) Trim() bool {
	for c.First <= c.Last && !c.occupied(c.First) {
		c.First += c.sweep.spacing
	}
	for c.First < c.Last && !c.occupied(c.Last) {
		c.Last -= c.sweep.spacing
	}
	return c.First <= c.Last
}

func (c *Cursor) occupied(lead int64) bool {
	steps := 0
	return c.enter(lead) && c.sweep.nest.search(c.sweep.params+1, &c.y, &steps)
}

func (c *Cursor) enter(lead int64) bool {
	if lead < c.First || lead > c.Last {
		return false
	}
	if spacing := c.sweep.spacing; spacing > 1 {
		if lead%spacing != 0 {
			return false
		}
		lead /= spacing
	}
	c.y[c.sweep.params] = lead
	return true
}

// Rows appends the rows of one slice.
func (c *Cursor) Rows(rows []Row, lead int64) []Row {
	if c.enter(lead) {
		var at Point
		at.Advance(&c.sweep.vectors[c.sweep.params], c.y[c.sweep.params])
		c.walk(c.sweep.params+1, &at, &rows)
	}
	return rows
}

// Count returns the number of points in one slice.
func (c *Cursor) Count(lead int64) int64 {
	if !c.enter(lead) {
		return 0
	}
	return c.walk(c.sweep.params+1, nil, nil)
}

// walk runs the loops from depth on. Unless it only counts, at is the point so far.
func (c *Cursor) walk(depth int, at *Point, rows *[]Row) (count int64) {
	levels, vectors := c.sweep.nest.levels, c.sweep.vectors
	lo, hi := levels[depth].span(&c.y)
	switch {
	case lo > hi:
		return 0
	case depth == len(levels)-1:
		if rows != nil {
			*rows = append(*rows, Row{*at, hi - lo + 1})
			(*rows)[len(*rows)-1].At.Advance(&vectors[depth], lo)
		}
		return hi - lo + 1
	case depth == len(levels)-2 && levels[depth+1].simple():
		return c.walkPlane(depth, lo, hi, at, rows)
	}
	var inner Point
	for x := lo; x <= hi; x++ {
		if c.y[depth] = x; rows != nil {
			inner = *at
			inner.Advance(&vectors[depth], x)
		}
		count += c.walk(depth+1, &inner, rows)
	}
	return count
}

// simpleBounds is the most bounds on a side of a row that walkPlane takes.
const simpleBounds = 3

func (l *level) simple() bool {
	for _, side := range [][]bound{l.lower, l.upper} {
		for i := range side {
			if i == simpleBounds || side[i].divisor != 1 {
				return false
			}
		}
	}
	return true
}

// walkPlane runs the last two loops, moving the row's bounds by addition.
func (c *Cursor) walkPlane(depth int, from, to int64, at *Point, rows *[]Row) (count int64) {
	c.y[depth] = from
	inner := &c.sweep.nest.levels[depth+1]
	line := func(side []bound, i int) (value, slope int64) {
		b := &side[min(i, len(side)-1)]
		return b.numerator(&c.y), b.coef[depth]
	}
	l0, dl0 := line(inner.lower, 0)
	l1, dl1 := line(inner.lower, 1)
	l2, dl2 := line(inner.lower, 2)
	u0, du0 := line(inner.upper, 0)
	u1, du1 := line(inner.upper, 1)
	u2, du2 := line(inner.upper, 2)
	across, along := &c.sweep.vectors[depth], &c.sweep.Step
	for x := from; x <= to; x++ {
		lo := -min(l0, l1, l2)
		if n := min(u0, u1, u2) - lo + 1; n > 0 {
			if count += n; rows != nil {
				*rows = append(*rows, Row{*at, n})
				p := &(*rows)[len(*rows)-1].At
				p.Advance(across, x)
				p.Advance(along, lo)
			}
		}
		l0, l1, l2, u0, u1, u2 = l0+dl0, l1+dl1, l2+dl2, u0+du0, u1+du1, u2+du2
	}
	return count
}

// RowLength estimates how many points a line along step has in p, from the
// width of p between its opposite faces and the extents of a box around it.
func (p Poly) RowLength(step, extents Vec) int64 {
	if step.IsZero() {
		return 1
	}
	longest := int64(math.MaxInt64)
	for i, d := range step[:MaxRank] {
		if d != 0 {
			longest = min(longest, CeilDiv(extents[i], Abs(d)))
		}
	}
	for f, width := range p.slabs {
		if d := f.Coef.Dot(step); d != 0 {
			longest = min(longest, CeilDiv(width+1, Abs(d)))
		}
	}
	return longest
}

// RowStep returns a direction for long rows in p along which the given forms are
// all constant, or the zero vector if there is none.
func (p Poly) RowStep(rank int, extents Vec, constant ...Vec) Vec {
	var candidates []Vec
	for _, pinned := range [][]Form{nil, p.Equalities()} {
		normals := append([]Vec(nil), constant...)
		for _, f := range pinned {
			normals = append(normals, f.Coef)
		}
		kernel := Kernel(rank, normals...)
		candidates = append(candidates, kernel...)
		for i, u := range kernel {
			for _, v := range kernel[:i] {
				candidates = append(candidates, u.Sub(v))
			}
		}
	}
	var best Vec
	var bestLength int64
	for _, step := range candidates {
		if step.Compare(Vec{}) < 0 {
			step = step.Neg()
		}
		// On a tie, later axes are nearer in a tensor's memory.
		if n := p.RowLength(step, extents); n > bestLength || n == bestLength && step.Compare(best) < 0 {
			best, bestLength = step, n
		}
	}
	return best
}
