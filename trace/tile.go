package trace

import "slices"

// A Tile is a [Block] as a reader sees it: a trapezoid of events of one series
// and one tick. Its values stay as they were stored until a row is asked for, so
// passing over a tile or comparing two costs far less than their rows would.
// A single event, an arrival or a completion is a tile of one.
//
// A Tile and its slices belong to whatever yielded it. They must not be changed,
// and are good only until the next tile is asked for.
type Tile struct {
	Series int // its place in [Reader.Series]
	Writer int // that recorded it
	Tick   uint64
	// Row r, from 0, has Len + r·Taper events, and at least one. Event c of that row
	// has the coordinates Start + r·RowStep + c·Step, listed as a [Stream] takes them.
	// Taper and RowStep mean nothing if there is one row, nor Step if no row is longer than 1.
	Rows, Len, Taper     int
	Start, RowStep, Step []int32

	state   *seriesState
	cells   grid
	cell    cell // zero if no value is stored
	nextRow int  // the one after that in state.row, or 0
}

func (t *Tile) shape() shape { return shape{t.Rows, t.Len, t.Taper} }

// Count returns the number of events.
func (t *Tile) Count() int { return t.shape().count() }

// Row returns row r, which is good until the next call. It panics if there is no such row.
func (t *Tile) Row(r int) *Row {
	if uint(r) >= uint(t.Rows) {
		panic("trace: a tile has no such row")
	}
	s := t.state
	row := &s.row
	if t.Len == 1 && r == 0 && t.cell.size == wideSize {
		s.word[0] = le.Uint64(t.cells.first(wideSize))
		row.bits = s.word[:]
	} else {
		row.bits = t.words(r)
	}
	e, step := &row.First, &row.Step
	e.Tick = t.Tick
	row.setBits(&e.Value, row.bits[0])
	if s.newStep {
		s.newStep = false
		s.spread(t.Step, &step.PE, &step.Point, &step.Element, &step.To)
	}
	if r > 0 && r == t.nextRow {
		t.stepDown(e)
	} else if len(t.Start) > 0 {
		for i, x := range t.startOf(r, 0, s.rowStart) {
			*s.firstAt[i] = x
		}
		if s.series.Element == "" {
			e.Element.Index = e.Point
		}
	}
	t.nextRow = r + 1
	return row
}

// stepDown moves the first event of a row to the next row.
func (t *Tile) stepDown(e *Event) {
	s := t.state
	if s.rowStep == nil {
		s.rowStep = new(s.row.Step) // for its ranks
		s.newRowStep = true
	}
	step := s.rowStep
	if s.newRowStep {
		s.newRowStep = false
		s.spread(t.RowStep, &step.PE, &step.Point, &step.Element, &step.To)
	}
	if step.isFew() {
		e.PE.addTwo(&step.PE)
		e.Point.addThree(&step.Point)
		e.Element.Index.addThree(&step.Element)
	} else {
		e.advance(step, 1)
	}
}

// words returns the Value.Bits of row r.
func (t *Tile) words(r int) []uint64 {
	switch n := t.shape().row(r); {
	case t.cell.size > 0:
		return t.cell.widen(t.cells.row(r, n*t.cell.size), n, t.state.words)
	case t.state.series.Kind.HasValue():
		return unknownValue
	}
	return noValue
}

// noValue stands in for the value of an arrival or a completion.
var noValue = []uint64{0}

var unknownValue = []uint64{Unknown().bits}

// startOf returns the coordinates of event c of row r, in room unless they are Start.
func (t *Tile) startOf(r, c int, room []int32) []int32 {
	if r == 0 && c == 0 {
		return t.Start
	}
	n := len(t.Start)
	room, rowStep, step := room[:n], t.RowStep[:n], t.Step[:n]
	for i, x := range t.Start {
		room[i] = x + int32(r)*rowStep[i] + int32(c)*step[i]
	}
	return room
}

// cut makes t the events of a span of row r of whole, with its Start in room.
func (t *Tile) cut(whole *Tile, r int, part span, room []int32) {
	*t = *whole
	t.Rows, t.Len, t.Taper = 1, int(part.hi-part.lo), 0
	t.Start = whole.startOf(r, int(part.lo), room)
	t.cells = whole.cells.part(r, int(part.lo)*t.cell.size, 0)
}

func (t *Tile) sameShape(u *Tile) bool {
	return t.Rows == u.Rows && t.Len == u.Len && (t.Rows == 1 || t.Taper == u.Taper)
}

// SamePlaces reports whether t and u have the same shape, and each event the
// same list of coordinates in both. It does not look at their series or ticks.
func (t *Tile) SamePlaces(u *Tile) bool {
	return t.sameShape(u) && slices.Equal(t.Start, u.Start) &&
		(t.Rows == 1 || slices.Equal(t.RowStep, u.RowStep)) &&
		(t.shape().longest() == 1 || slices.Equal(t.Step, u.Step))
}

// SameBits reports whether t and u have the same shape, and each event a known
// value with the same [Value.Bits] in both.
func (t *Tile) SameBits(u *Tile) bool {
	if !t.linesUpWith(u) {
		return false
	}
	if t.cell == u.cell && t.sameCells(u) {
		return true
	}
	return !t.sameIntegerCells(u) && t.countWidened(u, 1) == 0
}

// CountDifferentBits returns how many events have other [Value.Bits] in u than in t.
// It fails unless they have the same shape, and known values.
func (t *Tile) CountDifferentBits(u *Tile) (n int, ok bool) {
	switch {
	case !t.linesUpWith(u):
		return 0, false
	case t.sameIntegerCells(u):
		return countUnequalCells(t.cells, u.cells, t.shape(), t.cell.size), true
	}
	return t.countWidened(u, t.Count()), true
}

func (t *Tile) linesUpWith(u *Tile) bool { return t.sameShape(u) && t.cell.size > 0 && u.cell.size > 0 }

// sameIntegerCells reports whether the values of t and u differ just where their cells do.
func (t *Tile) sameIntegerCells(u *Tile) bool { return t.cell == u.cell && t.cell.IsInt() }

// countWidened counts the words that differ, up to the end of the row in which there are enough.
// Cells that differ may still stand for the same value.
func (t *Tile) countWidened(u *Tile, enough int) (count int) {
	var mine, theirs []uint64
	for r := 0; r < t.Rows && count < enough; r++ {
		n := t.shape().row(r)
		a := t.cell.widen(t.cells.row(r, n*t.cell.size), n, &mine)
		b := u.cell.widen(u.cells.row(r, n*u.cell.size), n, &theirs)
		for i, word := range a {
			if word != b[i] {
				count++
			}
		}
	}
	return count
}

func (t *Tile) sameCells(u *Tile) bool {
	bytes := t.shape().times(t.cell.size)
	if t.cells.isPacked(bytes) && u.cells.isPacked(bytes) {
		bytes = shape{1, bytes.count(), 0}
	}
	return equalRows(t.cells, u.cells, bytes) == bytes.rows
}
