package poly

import (
	"cmp"
	"math"
	"slices"
)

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
	rank    int
	params  int   // the loops are the parameters, the lead, any others, and the row
	spacing int64 // of the lead's values
	simple  bool  // a row's bounds fit in [ends]
	flat    bool  // and each slice is one row
}

// NewSweep prepares to scan p, whose first rank dimensions are the lattice's.
// The step is primitive and lead·step is 0; a zero step gives rows of one point.
func NewSweep(p Poly, rank int, lead, step Vec) *Sweep {
	s := &Sweep{Step: step.Point(), rank: rank, params: p.Dim - rank}
	var vectors []Vec
	for i := rank; i < p.Dim; i++ {
		vectors = append(vectors, Unit(i))
	}
	b := StandardBasis(rank)
	rest := 1
	s.spacing = b.Isolate(lead, 0)
	if s.spacing == 0 {
		s.spacing, rest, vectors = 1, 0, append(vectors, Vec{})
	}
	vectors = append(vectors, b.Vectors[:rest]...)
	if !step.IsZero() {
		b.Dual().Isolate(step, rest)
		rest++
	}
	// Long vectors go outside. Like the high digits of a number, they leave the
	// loops inside few values that lead to no point.
	slices.SortStableFunc(b.Vectors[rest:], func(u, v Vec) int { return cmp.Compare(v.Size(), u.Size()) })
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
	if !s.nest.empty {
		s.simple = s.nest.levels[len(vectors)-1].simple()
		s.flat = s.simple && len(vectors) == s.params+2 && s.spacing == 1
	}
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
	ends        ends // of a flat sweep's row, by the lead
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
	if s.flat {
		c.ends.set(s.nest.levels, &c.y)
	}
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
	if s := c.sweep; s.flat && c.First <= lead && lead <= c.Last {
		if lo, n := c.ends.at(lead); n > 0 {
			rows = append(rows, Row{N: n})
			rows[len(rows)-1].At.set(s.rank, &origin, &s.vectors[s.params], lead, &s.Step, lo)
		}
	} else if c.enter(lead) {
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
	if c.sweep.flat {
		_, n := c.ends.at(lead)
		return max(n, 0)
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
	case depth == len(levels)-2 && c.sweep.simple:
		return c.walkPlane(depth, lo, hi, at, rows)
	}
	var inner Point
	for x := lo; x <= hi; x++ {
		c.y[depth] = x
		if rows != nil {
			inner = *at
			inner.Advance(&vectors[depth], x)
		}
		count += c.walk(depth+1, &inner, rows)
	}
	return count
}

// walkPlane runs the last two loops.
func (c *Cursor) walkPlane(depth int, from, to int64, at *Point, rows *[]Row) (count int64) {
	var e ends
	e.set(c.sweep.nest.levels, &c.y)
	for x := from; x <= to; x++ {
		if lo, n := e.at(x); n > 0 {
			count += n
			if rows != nil {
				*rows = append(*rows, Row{N: n})
				(*rows)[len(*rows)-1].At.set(c.sweep.rank, at, &c.sweep.vectors[depth], x, &c.sweep.Step, lo)
			}
		}
	}
	return count
}

var origin Point

// set makes p, which is zero, the point at + x·u + y·v.
func (p *Point) set(rank int, at, u *Point, x int64, v *Point, y int64) {
	p[0] = at[0] + x*u[0] + y*v[0]
	p[1] = at[1] + x*u[1] + y*v[1]
	p[2] = at[2] + x*u[2] + y*v[2]
	for i := 3; i < rank; i++ {
		p[i] = at[i] + x*u[i] + y*v[i]
	}
}

// ends are the bounds of a row as linear functions of the loop around it.
type ends struct {
	lower, upper [3]struct{ constant, slope int64 }
}

func (l *level) simple() bool {
	fractional := func(b bound) bool { return b.divisor != 1 }
	return max(len(l.lower), len(l.upper)) <= len(ends{}.lower) && !slices.ContainsFunc(l.lower, fractional) && !slices.ContainsFunc(l.upper, fractional)
}

// set fixes all loops but the last two at y.
func (e *ends) set(levels []level, y *Vec) {
	row, around := &levels[len(levels)-1], len(levels)-2
	y[around] = 0
	for i := range e.lower {
		lower, upper := &row.lower[min(i, len(row.lower)-1)], &row.upper[min(i, len(row.upper)-1)]
		e.lower[i].constant, e.lower[i].slope = lower.numerator(y), lower.coef[around]
		e.upper[i].constant, e.upper[i].slope = upper.numerator(y), upper.coef[around]
	}
}

// at returns where the row starts, and its length if that is positive.
func (e *ends) at(x int64) (lo, n int64) {
	l, u := &e.lower, &e.upper
	lo = -min(l[0].constant+x*l[0].slope, l[1].constant+x*l[1].slope, l[2].constant+x*l[2].slope)
	return lo, min(u[0].constant+x*u[0].slope, u[1].constant+x*u[1].slope, u[2].constant+x*u[2].slope) - lo + 1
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
