package trace

import (
	"math"
	"slices"
)

// A selector is what remains of a filter once the series is known: the
// conditions on ticks and coordinates. It cuts rows by arithmetic, without
// visiting their events.
type selector struct {
	ticks     *TickRange
	jobs      []uint64
	pes       []CoordRange
	elements  []Coord // nil for any
	tested    []int   // the coordinates that pes and elements look at
	elementAt int     // where an event's coordinates hold the element's
	spans     []span  // scratch
}

// A span is the events of a row, or the rows of a block, from lo up to but not including hi.
type span struct{ lo, hi int64 }

// selector returns false if f selects no event of s, and nil if it selects them all.
func (f *Filter) selector(s *Series) (*selector, bool) {
	if !s.Kind.HasValue() {
		always := *f
		always.Ticks, always.Jobs = nil, nil
		if !always.Match(&Event{Kind: s.Kind, Domain: s.Resource.Domain, PE: s.Resource.PE, Resource: s.Resource}) {
			return nil, false
		}
		if f.Ticks == nil && len(f.Jobs) == 0 {
			return nil, true
		}
		return &selector{ticks: f.Ticks, jobs: f.Jobs}, true
	}
	if !passes(f.Kinds, s.Kind) || !passes(f.Domains, s.Domain) || !f.selectsValuesOf(s.Re) {
		return nil, false
	}
	sel := &selector{ticks: f.Ticks, pes: f.PEs[:min(len(f.PEs), s.PERank)], elementAt: s.PERank + s.PointRank}
	for _, r := range f.PEs[len(sel.pes):] {
		if r.First > 0 || r.Last < 0 {
			return nil, false
		}
	}
	name, rank := s.Element, s.ElementRank
	if name == "" {
		name, rank, sel.elementAt = s.Re, s.PointRank, s.PERank
	}
	if len(f.Elements) > 0 && !slices.Contains(f.Elements, Element{Name: name}) {
		for _, e := range f.Elements {
			if e.Name == name && e.Index.Rank() == rank && !slices.Contains(sel.elements, e.Index) {
				sel.elements = append(sel.elements, e.Index)
			}
		}
		if sel.elements == nil {
			return nil, false
		}
	}
	if sel.ticks == nil && len(sel.pes) == 0 && sel.elements == nil {
		return nil, true
	}
	for i := range s.width() {
		if i < len(sel.pes) || sel.elements != nil && sel.elementAt <= i && i < sel.elementAt+rank {
			sel.tested = append(sel.tested, i)
		}
	}
	return sel, true
}

// selectsMark reports whether an arrival or a completion passes. A nil selector selects all.
func (s *selector) selectsMark(tick, job uint64, hasJob bool) bool {
	return s == nil || s.ticks.Contains(tick) && selectsJob(s.jobs, job, hasJob)
}

// rows returns the rows of a block that may hold a selected event, and whether
// it is sure that every event is selected. A nil selector selects all.
func (s *selector) rows(tick uint64, of shape, start, rowStep, step []int32) (rows span, whole bool) {
	all := span{0, int64(of.rows)}
	switch {
	case s == nil:
		return all, true
	case !s.ticks.Contains(tick):
		return span{}, false
	case of.rows == 1:
		return all, len(s.tested) == 0
	}
	rows, whole = all, s.elements == nil
	for i, r := range s.pes {
		e := edgesOf(of, start[i], rowStep[i], step[i])
		rows = e.meeting(rows, r)
		whole = whole && e.least >= int64(r.First) && e.greatest <= int64(r.Last)
	}
	if s.elements == nil {
		return rows, whole
	}
	var edges [MaxRank]edges
	for j := range s.elements[0].Rank() {
		i := s.elementAt + j
		edges[j] = edgesOf(of, start[i], rowStep[i], step[i])
	}
	hull := span{all.hi, 0}
	for i := range s.elements {
		part := rows
		for j, x := range s.elements[i].Slice() {
			part = edges[j].meeting(part, CoordRange{x, x})
		}
		if part.lo < part.hi {
			hull = span{min(hull.lo, part.lo), max(hull.hi, part.hi)}
		}
	}
	return hull, false
}

// The edges of a block bound one coordinate: in row r it runs from
// low + r·lowSlope to high + r·highSlope.
type edges struct {
	low, lowSlope, high, highSlope int64
	least, greatest                int64 // in any row
}

func edgesOf(of shape, start, rowStep, step int32) edges {
	e := edges{low: int64(start), lowSlope: int64(rowStep)}
	e.high = e.low + int64(of.length-1)*int64(step)
	e.highSlope = e.lowSlope + int64(of.taper)*int64(step)
	if step < 0 {
		e.low, e.lowSlope, e.high, e.highSlope = e.high, e.highSlope, e.low, e.lowSlope
	}
	last := int64(of.rows - 1)
	e.least = min(e.low, e.low+last*e.lowSlope)
	e.greatest = max(e.high, e.high+last*e.highSlope)
	return e
}

// meeting keeps the rows in which the coordinate may be in r.
func (e *edges) meeting(rows span, r CoordRange) span {
	switch {
	case e.least < math.MinInt32 || e.greatest > math.MaxInt32:
		return rows // it wraps around
	case e.least > int64(r.Last) || e.greatest < int64(r.First):
		return span{}
	}
	rows = rows.solve(e.lowSlope, e.least-e.low, int64(r.Last)-e.low)
	return rows.solve(e.highSlope, int64(r.First)-e.high, e.greatest-e.high)
}

// selects reports whether one event passes. A nil selector selects all.
func (s *selector) selects(tick uint64, coords []int32) bool {
	return s == nil || len(s.cut(tick, coords, noStep[:], 1)) > 0
}

var noStep [maxWidth]int32

// cut returns the selected parts of a row of n events, in order. The result is
// good until the next call.
func (s *selector) cut(tick uint64, start, step []int32, n int) []span {
	s.spans = s.spans[:0]
	if !s.ticks.Contains(tick) {
		return nil
	}
	if n > 1 && s.wraps(start, step, n) {
		s.cutEach(start, step, n)
	} else {
		s.cutSpan(span{0, int64(n)}, start, step)
	}
	return s.spans
}

// wraps reports whether a tested coordinate wraps around within a row.
func (s *selector) wraps(start, step []int32, n int) bool {
	for _, i := range s.tested {
		if end := int64(start[i]) + int64(n-1)*int64(step[i]); end != int64(int32(end)) {
			return true
		}
	}
	return false
}

// cutEach tests a row's events one by one, where arithmetic cannot.
func (s *selector) cutEach(start, step []int32, n int) {
	var at [maxWidth]int32
	for k := range int64(n) {
		for _, i := range s.tested {
			at[i] = start[i] + int32(k)*step[i]
		}
		s.cutSpan(span{k, k + 1}, at[:], noStep[:])
	}
}

// cutSpan adds the selected parts of all to the spans.
func (s *selector) cutSpan(all span, start, step []int32) {
	before := len(s.spans)
	for i, r := range s.pes {
		all = all.narrow(start[i], step[i], r)
	}
	if s.elements == nil && all.lo < all.hi {
		s.spans = append(s.spans, all)
	}
	for i := range s.elements {
		part := all
		for j, x := range s.elements[i].Slice() {
			if part.lo < part.hi {
				part = part.narrow(start[s.elementAt+j], step[s.elementAt+j], CoordRange{x, x})
			}
		}
		if part.lo < part.hi {
			s.spans = append(s.spans, part)
		}
	}
	if added := s.spans[before:]; len(added) > 1 {
		slices.SortFunc(added, func(a, b span) int { return int(a.lo - b.lo) })
	}
}

// narrow keeps the i for which start + i·step is in r.
func (s span) narrow(start, step int32, r CoordRange) span {
	return s.solve(int64(step), int64(r.First)-int64(start), int64(r.Last)-int64(start))
}

// solve keeps the i for which i·d is from lo through hi.
func (s span) solve(d, lo, hi int64) span {
	if d < 0 {
		lo, hi, d = -hi, -lo, -d
	}
	switch {
	case hi < 0, d == 0 && lo > 0:
		return span{}
	case d == 0:
		return s
	case d > 1:
		lo, hi = (max(lo, 0)+d-1)/d, hi/d
	}
	return span{max(s.lo, lo), min(s.hi, hi+1)}
}
