package poly

// A Slab is lattice points that a few additions enumerate. It is a stack of
// slices, on each of which a linear form, the lead, is constant. A slice is a
// trapezoid of rows. Point c of row r of slice a is
//
//	At + a·Along + r·Across + c·Step
//
// for a below Slices, r below Rows + a·RowsGrow, and c below Len + a·LenGrow + r·Taper.
// No slice and no row is empty.
type Slab struct {
	At, Along, Across, Step Point

	Lead, Pace          int64 // the lead of slice 0, and what each slice adds, which is positive
	Slices              int64
	Rows, RowsGrow      int64
	Len, LenGrow, Taper int64
}

// LastLead returns the lead of the last slice.
func (s *Slab) LastLead() int64 { return s.Lead + (s.Slices-1)*s.Pace }

// Slice returns the number of rows of slice a, and the length of its first.
func (s *Slab) Slice(a int64) (rows, length int64) {
	return s.Rows + a*s.RowsGrow, s.Len + a*s.LenGrow
}

// SliceCount returns the number of points in slice a.
func (s *Slab) SliceCount(a int64) int64 {
	rows, length := s.Slice(a)
	return rows*length + s.Taper*(rows*(rows-1)/2)
}

// Count returns the number of points.
func (s *Slab) Count() (count int64) {
	// The count of a slice is a quadratic, whose sum follows from its differences.
	n := s.Slices
	first, slope, bend := s.SliceCounts()
	count = Mul(n, first)
	if slope != 0 || bend != 0 {
		pairs := Mul(n, n-1) / 2
		count = Add(count, Add(Mul(slope, pairs), Mul(Mul(bend, pairs), n-2)/3))
	}
	return count
}

// SliceCounts returns the number of points in slice 0, what slice 1 adds to that,
// and how much more each later slice adds than the one before.
func (s *Slab) SliceCounts() (first, slope, bend int64) {
	first = s.SliceCount(0)
	slope = s.SliceCount(1) - first
	return first, slope, s.SliceCount(2) - first - 2*slope
}

// Point returns point c of row r of slice a.
func (s *Slab) Point(a, r, c int64) Point {
	p := s.At
	p.Advance(&s.Along, a)
	p.Advance(&s.Across, r)
	p.Advance(&s.Step, c)
	return p
}

// Reach returns the least and the greatest of a·along + r·across + c·step over the slab.
func (s *Slab) Reach(along, across, step int64) (lo, hi int64) {
	last := s.Slices - 1
	lo, hi = s.SliceReach(0, across, step)
	least, greatest := s.SliceReach(last, across, step)
	return min(lo, last*along+least), max(hi, last*along+greatest)
}

// SliceReach returns the least and the greatest of r·across + c·step over slice a.
func (s *Slab) SliceReach(a, across, step int64) (lo, hi int64) {
	rows, length := s.Slice(a)
	firstEnd, lastStart := (length-1)*step, (rows-1)*across
	lastEnd := lastStart + (length+(rows-1)*s.Taper-1)*step
	return min(0, firstEnd, lastStart, lastEnd), max(0, firstEnd, lastStart, lastEnd)
}

// SliceCountUpTo returns the number of points in slice a at which r·across + c·step is at most limit.
func (s *Slab) SliceCountUpTo(a, across, step, limit int64) (count int64) {
	switch lo, hi := s.SliceReach(a, across, step); {
	case limit < lo:
		return 0
	case limit >= hi:
		return s.SliceCount(a)
	}
	rows, length := s.Slice(a)
	for r := range rows {
		n := length + r*s.Taper
		least := r*across + min(0, (n-1)*step)
		if least > limit {
			continue
		}
		if step != 0 {
			n = min(n, (limit-least)/Abs(step)+1)
		}
		count += n
	}
	return count
}

// A Row is Len points of a slab, from At on.
type Row struct {
	At        Point
	Len, Lead int64
}

// EachRow yields the rows in order, in one Row that it reuses.
func (s *Slab) EachRow(yield func(*Row) bool) {
	var row Row
	for a := range s.Slices {
		rows, length := s.Slice(a)
		for r := range rows {
			row = Row{s.Point(a, r, 0), length + r*s.Taper, s.Lead + a*s.Pace}
			if !yield(&row) {
				return
			}
		}
	}
}

// EachRun visits the values of a form on each row, in order: n of them, from first on.
func (s *Slab) EachRun(form *Affine, visit func(first, step, n int64)) {
	at, along, across, step := form.Eval(&s.At), form.Step(&s.Along), form.Step(&s.Across), form.Step(&s.Step)
	for a := range s.Slices {
		rows, length := s.Slice(a)
		for r := range rows {
			visit(at+a*along+r*across, step, length+r*s.Taper)
		}
	}
}

// Extent returns the most rows of a slice, and the most points of a row.
func (s *Slab) Extent() (rows, length int64) {
	_, lastRow := s.Reach(0, 1, 0)
	_, lastPoint := s.Reach(0, 0, 1)
	return lastRow + 1, lastPoint + 1
}

// The variables of a solid, from the outermost: slices, rows, and the points of a row.
const (
	sliceVar = iota
	rowVar
	pointVar
	solidVars
)

// A plane is an affine function of the variables of a solid.
type plane struct {
	coef     [solidVars]int64
	constant int64
}

// combine returns j·f + k·g.
func combine(j int64, f plane, k int64, g plane) plane {
	for i := range f.coef {
		f.coef[i] = Add(Mul(j, f.coef[i]), Mul(k, g.coef[i]))
	}
	f.constant = Add(Mul(j, f.constant), Mul(k, g.constant))
	return f
}

// substitute returns f with variable v replaced by g.
func (f plane) substitute(v int, g plane) plane {
	k := f.coef[v]
	f.coef[v] = 0
	return combine(1, f, k, g)
}

// A solid is a polyhedron of three variables on its way to becoming slabs. The
// variables are peeled off from the innermost: each is made to count from 0, and
// its bounds leave the faces for an entry in counts.
type solid struct {
	origin  Point
	vectors [solidVars]Point
	counts  [solidVars]plane
	faces   []plane // each is at least 0
	empty   bool
	room    int // the most slabs that it may become
}

// bound adds a face, in lowest terms, unless a parallel one is as tight.
func (s *solid) bound(f plane) {
	g := GCD(GCD(f.coef[0], f.coef[1]), f.coef[2])
	if g == 0 {
		s.empty = s.empty || f.constant < 0
		return
	}
	if g > 1 {
		f = plane{[...]int64{f.coef[0] / g, f.coef[1] / g, f.coef[2] / g}, FloorDiv(f.constant, g)}
	}
	for i := range s.faces {
		if s.faces[i].coef == f.coef {
			s.faces[i].constant = min(s.faces[i].constant, f.constant)
			return
		}
	}
	s.faces = append(s.faces, f)
}

// substitute returns s with variable v replaced by g.
func (s *solid) substitute(v int, g plane) solid {
	t := *s
	t.faces = make([]plane, 0, len(s.faces)+1)
	for _, f := range s.faces {
		t.bound(f.substitute(v, g))
	}
	for i := range t.counts {
		t.counts[i] = t.counts[i].substitute(v, g)
	}
	t.origin.Advance(&s.vectors[v], g.constant)
	t.vectors[v] = Point{}
	for i, k := range g.coef {
		t.vectors[i].Advance(&s.vectors[v], k)
	}
	return t
}

// sides returns the faces that bound a variable from below and from above, and the others.
func (s *solid) sides(v int) (lower, upper, others []plane) {
	for _, f := range s.faces {
		switch {
		case f.coef[v] > 0:
			lower = append(lower, f)
		case f.coef[v] < 0:
			upper = append(upper, f)
		default:
			others = append(others, f)
		}
	}
	return lower, upper, others
}

// span bounds variable v, once the points of a row are peeled off.
func (s *solid) span(v int) (lo, hi int64) {
	lo, hi = -maxMagnitude, maxMagnitude
	limit := func(f plane) {
		switch k := f.coef[v]; {
		case k > 0:
			lo = max(lo, CeilDiv(-f.constant, k))
		case k < 0:
			hi = min(hi, FloorDiv(f.constant, -k))
		case f.constant < 0:
			hi = -maxMagnitude - 1
		}
	}
	other := sliceVar + rowVar - v
	for _, f := range s.faces {
		if f.coef[other] == 0 {
			limit(f)
		}
		for i := 0; f.coef[other] > 0 && i < len(s.faces); i++ {
			if g := s.faces[i]; g.coef[other] < 0 {
				limit(combine(-g.coef[other], f, f.coef[other], g))
			}
		}
	}
	return lo, hi
}

// peel appends the slabs of a solid whose variables after v are peeled off. It
// cuts the solid into chambers, in each of which one pair of faces bounds v.
func (s *solid) peel(v int, slabs []Slab) []Slab {
	if s.empty {
		return slabs
	}
	if v < 0 {
		if len(slabs) == s.room {
			panic(ErrTooLarge)
		}
		return append(slabs, s.slab())
	}
	lower, upper, others := s.sides(v)
	for i, l := range lower {
		for j, u := range upper {
			chamber := *s
			chamber.faces = append(make([]plane, 0, len(s.faces)+1), others...)
			chamber.preferFace(v, lower, i)
			chamber.preferFace(v, upper, j)
			chamber.bound(combine(-u.coef[v], l, l.coef[v], u))
			if lo, hi := chamber.span(sliceVar); lo <= hi && !chamber.empty {
				slabs = chamber.peelBetween(v, 0, l, u, slabs)
			}
		}
	}
	return slabs
}

// preferFace keeps the part of s where face i is the first of the tightest on one side of v.
func (s *solid) preferFace(v int, side []plane, i int) {
	for k, f := range side {
		slack := combine(Abs(side[i].coef[v]), f, -Abs(f.coef[v]), side[i])
		if k < i {
			slack.constant--
		}
		s.bound(slack)
	}
}

// peelBetween peels v off a chamber. A bound with a divisor is affine only on
// every so many slices or rows, so the variables from outer on are first split
// by their remainders.
func (s *solid) peelBetween(v, outer int, l, u plane, slabs []Slab) []Slab {
	if outer == v {
		first := combine(-1, l.divided(v), 0, plane{})
		count := combine(1, u.divided(v), -1, first)
		first.coef[v] = 1
		inner := s.substitute(v, first)
		inner.bound(count)
		count.constant++
		inner.counts[v] = count
		return inner.peel(v-1, slabs)
	}
	a, b := l.period(v, outer), u.period(v, outer)
	period := Mul(a/GCD(a, b), b)
	if period == 1 {
		return s.peelBetween(v, outer+1, l, u, slabs)
	}
	lo, hi := s.span(outer)
	for remainder := lo; remainder <= min(hi, lo+period-1); remainder++ {
		every := plane{constant: remainder}
		every.coef[outer] = period
		if part := s.substitute(outer, every); !part.empty {
			slabs = part.peelBetween(v, outer+1, l.substitute(outer, every), u.substitute(outer, every), slabs)
		}
	}
	return slabs
}

// period returns the least step of an outer variable that moves f's bound on v by a whole number.
func (f plane) period(v, outer int) int64 { return Abs(f.coef[v]) / GCD(f.coef[v], f.coef[outer]) }

// divided returns f's upper bound on v, or on its negation.
func (f plane) divided(v int) plane {
	divisor := Abs(f.coef[v])
	f.coef[v] = 0
	for i := range f.coef {
		f.coef[i] /= divisor
	}
	f.constant = FloorDiv(f.constant, divisor)
	return f
}

// slab returns a solid with every variable peeled off, but for its lead.
func (s *solid) slab() Slab {
	rows, points := s.counts[rowVar], s.counts[pointVar]
	slab := Slab{
		At: s.origin, Along: s.vectors[sliceVar], Across: s.vectors[rowVar], Step: s.vectors[pointVar],
		Slices: s.counts[sliceVar].constant, Rows: rows.constant, RowsGrow: rows.coef[sliceVar],
		Len: points.constant, LenGrow: points.coef[sliceVar], Taper: points.coef[rowVar],
	}
	if slab.Slices == 1 {
		slab.Along, slab.RowsGrow, slab.LenGrow = Point{}, 0, 0
	}
	if slab.Rows == 1 && slab.RowsGrow == 0 {
		slab.Across, slab.Taper = Point{}, 0
	}
	return slab
}
