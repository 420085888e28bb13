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
