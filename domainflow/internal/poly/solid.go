package poly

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
	terms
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
		return s.add(slabs, s.slab())
	}
	lower, upper, others := s.sides(v)
	for i, l := range lower {
		for j, u := range upper {
			chamber := *s
			chamber.faces = append(make([]plane, 0, len(s.faces)+1), others...)
			chamber.preferFace(v, lower, i)
			chamber.preferFace(v, upper, j)
			chamber.bound(combine(-u.coef[v], l, l.coef[v], u))
			switch lo, hi := chamber.span(sliceVar); {
			case lo > hi || chamber.empty:
			case v == pointVar && s.byRows && chamber.isAllRows(l, u):
				slabs = chamber.addRows(l, u, slabs)
			default:
				slabs = chamber.peelBetween(v, 0, l, u, slabs)
			}
		}
	}
	return slabs
}

func (s *solid) add(slabs []Slab, slab Slab) []Slab {
	if len(slabs) == s.room {
		panic(ErrTooLarge)
	}
	return append(slabs, slab)
}

// isAllRows reports whether a chamber between two faces would be cut into slabs of hardly more than a row.
func (s *solid) isAllRows(l, u plane) bool {
	if !l.isJagged() && !u.isJagged() {
		return false
	}
	rowsEach := 1.0
	for outer := range pointVar {
		lo, hi := s.span(outer)
		rowsEach *= max(1, float64(hi-lo+1)/float64(max(l.period(pointVar, outer), u.period(pointVar, outer))))
	}
	return rowsEach <= fewRows
}

// addRows appends a slab for each row of a chamber between two faces.
func (s *solid) addRows(l, u plane, slabs []Slab) []Slab {
	firstSlice, lastSlice := s.span(sliceVar)
	for a := firstSlice; a <= lastSlice; a++ {
		slice := s.substitute(sliceVar, plane{constant: a})
		firstRow, lastRow := slice.span(rowVar)
		for r := firstRow; r <= lastRow && !slice.empty; r++ {
			first, last := -l.limit(a, r), u.limit(a, r)
			if first > last {
				continue
			}
			row := Slab{At: slice.origin, Step: s.vectors[pointVar], Slices: 1, Rows: 1, Len: last - first + 1}
			row.At.Advance(&s.vectors[rowVar], r)
			row.At.Advance(&row.Step, first)
			slabs = s.add(slabs, row)
		}
	}
	return slabs
}

// limit returns f's upper bound on the points of row r of slice a, or on their negation.
func (f plane) limit(a, r int64) int64 {
	return FloorDiv(Add(f.constant, Add(Mul(a, f.coef[sliceVar]), Mul(r, f.coef[rowVar]))), Abs(f.coef[pointVar]))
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

// isJagged reports whether the ends of rows on f repeat only after [jaggedPeriod] slices and rows, or more.
func (f plane) isJagged() bool {
	if f.coef[pointVar] == 0 {
		return false
	}
	slices, rows := f.period(pointVar, sliceVar), f.period(pointVar, rowVar)
	return min(slices, jaggedPeriod)*min(rows, jaggedPeriod) >= jaggedPeriod
}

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
