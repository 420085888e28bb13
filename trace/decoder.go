package trace

import (
	"cmp"
	"errors"
	"fmt"
)

// A decoder turns one writer's chunks into tiles.
type decoder struct {
	filter *Filter
	lookup func(id uint64) *Series // nil for an unknown series
	near   []*seriesState          // by id, for the first few
	far    map[uint64]*seriesState
	epoch  uint64 // counts the chunks loaded

	group uint64
	memo  []byte
	clock uint64   // the tick of the last value
	words []uint64 // room to widen a row in

	header  *header
	values  []byte
	taken   int // of those bytes
	records scanner
	counts  [numKinds]int64 // of the events still to come
	err     error

	// The record last read, and what a filter has still to cut from it.
	tile      *Tile
	rows      span
	spans     []span // of the row before those
	part      Tile
	partStart [maxWidth]int32
}

const nearSeries = 1 << 8

// seriesState mirrors the state that a Stream codes its records against.
type seriesState struct {
	epoch       uint64
	tile        Tile // has the tick, the coordinates and the steps
	tickDelta   uint64
	delta       []int32
	shape       shape
	place       memoPlace
	margins     margins
	job, parent uint64
	single      cell // of a single event; zero if its value is unknown

	series     *Series
	own        cell
	wanted     bool
	selector   *selector
	row        Row
	newStep    bool      // row.Step is out of date
	rowStep    *Step     // tile.RowStep, once a second row needs it
	newRowStep bool      // that is out of date
	rowStart   []int32   // room for the coordinates of row
	words      *[]uint64 // and for its values
	word       [1]uint64 // or for its only value
	firstAt    []*int32  // where row.First has each coordinate
}

var errMalformed = errors.New("a record is malformed")

func newDecoder(f *Filter) *decoder { return &decoder{filter: f} }

func (d *decoder) startGroup(group uint64) { d.group, d.memo = group, d.memo[:0] }

// load starts on a chunk. The earlier chunks of its group that use the memo must have been decoded.
func (d *decoder) load(h *header, payload []byte) {
	d.epoch++
	d.header, d.err = h, nil
	d.rows, d.spans = span{}, nil
	for kind, n := range h.counts {
		d.counts[kind] = int64(n)
	}
	d.values, d.taken = payload[:h.valueBytes()], 0
	d.records = scanner{data: payload[h.valueBytes():]}
	d.memo = extendMemo(d.memo, int(h.memoBytes()))
}

// next returns the next tile that the filter selects. It returns nil at the end
// of the chunk, and sets err if the chunk is malformed.
func (d *decoder) next() *Tile {
	for len(d.spans) == 0 {
		if d.rows.lo < d.rows.hi {
			t, r := d.tile, int(d.rows.lo)
			d.spans = t.state.selector.cut(t.Tick, t.startOf(r, 0, d.partStart[:]), t.Step, t.shape().row(r))
			d.rows.lo++
			continue
		}
		if !d.record() {
			return nil
		}
		if d.selectsWhole(d.tile) {
			return d.tile
		}
	}
	d.part.cut(d.tile, int(d.rows.lo)-1, d.spans[0], d.partStart[:])
	d.spans = d.spans[1:]
	return &d.part
}

// selectsWhole reports whether the filter selects all of a tile. If it may
// select a part, that sets the rows to cut.
func (d *decoder) selectsWhole(t *Tile) bool {
	s := t.state
	switch {
	case !s.wanted || s.selector == nil:
		return s.wanted
	case !s.series.Kind.HasValue():
		return s.selector.selectsMark(t.Tick, s.row.First.Job, s.row.First.HasJob)
	}
	rows, whole := s.selector.rows(t.Tick, t.shape(), t.Start, t.RowStep, t.Step)
	if !whole {
		d.rows = rows
	}
	return whole
}

// skip decodes the rest of the chunk only for its effect on the memo.
func (d *decoder) skip() error {
	for {
		if !d.record() {
			return d.err
		}
	}
}

// record reads the next record of events into tile.
func (d *decoder) record() bool {
	in := &d.records
	for in.more() {
		head := in.uvarint()
		s, form := d.state(head>>formBits), head&formMask
		var err error
		switch {
		case s == nil:
			err = fmt.Errorf("series %d is not defined", head>>formBits)
		case !s.series.Kind.HasValue():
			err = d.mark(s, form)
		case form <= formSingle:
			d.single(s, form)
		case d.header.revision == 0:
			err = d.rowOfFormat1(s, form)
		case form == formBlock:
			err = d.block(s)
		case form == formCoding:
			err = s.setCoding(in.uvarint())
			if err == nil && !in.failed {
				continue
			}
			err = cmp.Or(err, errMalformed)
		default:
			err = unknownError(fmt.Sprintf("a record of form %d", form))
		}
		if err == nil {
			err = d.accept(s)
		}
		if err != nil {
			in.fail()
			d.err = err
		}
		return err == nil
	}
	if d.err == nil && (d.taken != len(d.values) || d.counts != [numKinds]int64{}) {
		d.err = errors.New("its records do not add up to its header")
	}
	return false
}

// accept checks and counts the tile that a record has made.
func (d *decoder) accept(s *seriesState) error {
	t, kind := &s.tile, s.series.Kind
	if d.records.failed || d.taken > len(d.values) || !d.header.ticks.Contains(t.Tick) {
		return errMalformed
	}
	if kind.HasValue() {
		if t.Tick < d.clock {
			return errors.New("its ticks go back")
		}
		d.clock = t.Tick
	}
	d.tile = t
	d.counts[kind] -= int64(t.Count())
	return nil
}

// move takes a series to its next event, by a new move or by the last one.
func (d *decoder) move(s *seriesState, isNew bool) {
	if isNew {
		s.tickDelta = uint64(d.records.varint())
		d.records.coords(s.delta)
	}
	s.tile.Tick += s.tickDelta
	start := s.tile.Start[:len(s.delta)]
	for i, x := range s.delta {
		start[i] += x
	}
}

func (d *decoder) single(s *seriesState, form uint64) {
	d.move(s, form == formSingle)
	s.setTile(shape{1, 1, 0}, s.single)
	s.tile.cells.data, s.tile.cells.at = &d.values, d.taken
	d.taken += s.single.size
}

func (d *decoder) block(s *seriesState) error {
	in := &d.records
	flags := in.uvarint()
	if flags > knownFlags {
		return unknownError(fmt.Sprintf("a block with the flags %#x", flags))
	}
	d.move(s, flags&hasMove != 0)
	if flags&hasShape != 0 {
		s.shape = shape{in.upTo(maxRows), in.upTo(maxRowEvents), in.within(maxRowEvents)}
	}
	if flags&hasStep != 0 {
		in.coords(s.tile.Step)
		s.newStep = true
	}
	if flags&hasRowStep != 0 {
		in.coords(s.tile.RowStep)
		s.newRowStep = true
	}
	if flags&usesMemo != 0 {
		s.place.address += in.within(maxMemo)
	}
	if flags&hasMargins != 0 {
		s.place.pitch = in.upTo(maxMemo)
		s.margins = margins{in.upTo(maxRows), in.upTo(maxRows), in.upTo(maxRowEvents), in.upTo(maxRowEvents)}
	}
	if flags&isWide != 0 {
		return d.readValues(s, wideCell, flags&usesMemo != 0)
	}
	return d.readValues(s, s.own, flags&usesMemo != 0)
}

func (d *decoder) rowOfFormat1(s *seriesState, form uint64) error {
	in, viaMemo := &d.records, form&rowViaMemo != 0
	form &^= rowViaMemo
	if form < formRow {
		return errMalformed
	}
	d.move(s, true)
	s.shape = shape{1, in.upTo(maxRowEvents), 0}
	if form == formNewRow {
		in.coords(s.tile.Step)
		s.newStep = true
	}
	if viaMemo {
		s.place.address += in.within(maxMemo)
		s.margins = margins{front: in.upTo(maxRowEvents), back: in.upTo(maxRowEvents)}
	}
	return d.readValues(s, wideCell, viaMemo)
}

// readValues makes a tile of the series' shape, with values from the chunk or the memo.
func (d *decoder) readValues(s *seriesState, c cell, viaMemo bool) error {
	of := s.shape
	if !of.fitsRecord() {
		return errMalformed
	}
	s.setTile(of, c)
	if viaMemo {
		return d.recall(s, c.size)
	}
	s.tile.cells = d.take(of.times(c.size))
	return nil
}

func (s *seriesState) setTile(of shape, c cell) {
	t := &s.tile
	t.Rows, t.Len, t.Taper = of.rows, of.length, of.taper
	t.nextRow = 0
	if t.cell == c {
		return
	}
	t.cell = c
	s.row.First.Value = Value{isInt: s.series.Type.IsInt()}
	if c.size == 0 {
		s.row.First.Value = Unknown()
	}
}

// take returns the next stored values, which the chunk may turn out to lack.
func (d *decoder) take(bytes shape) grid {
	cells := packed(&d.values, d.taken, bytes)
	d.taken += bytes.count()
	return cells
}

// recall patches the margins of a part of the memo, which then holds the tile's values.
func (d *decoder) recall(s *seriesState, size int) error {
	of, place := s.shape, s.place
	end := int64(place.address) + int64(of.rows-1)*int64(place.pitch) + int64(of.row(of.rows-1))
	inner := s.margins.inner(of)
	if place.address < 0 || end*int64(size) > d.header.memoBytes() || of.rows > 1 && place.pitch < of.longest() ||
		inner.rows < 0 || inner.rows > 0 && inner.shortest() < 0 {
		return errMalformed
	}
	held := grid{&d.memo, place.address * size, place.pitch * size, 0}
	s.tile.cells = held
	s.margins.each(of, size, func(bytes shape, row, skip, slant int) {
		src := d.take(bytes)
		if d.taken <= len(d.values) {
			copyGrid(held.part(row, skip, slant), src, bytes)
		}
	})
	return nil
}

// mark reads the rest of the record of an arrival or a completion.
func (d *decoder) mark(s *seriesState, form uint64) error {
	in, e := &d.records, &s.row.First
	switch {
	case form > formSingle && d.header.revision == 0:
		return errMalformed
	case form > formChild:
		return unknownError(fmt.Sprintf("a mark of form %d", form))
	}
	d.move(s, form != formRepeat)
	e.Job, e.Parent = 0, 0
	e.HasJob, e.HasParent = form >= formJob, form == formChild
	if e.HasJob {
		s.job += uint64(in.varint())
		e.Job = s.job
	}
	if e.HasParent {
		s.parent += uint64(in.varint())
		e.Parent = s.parent
	}
	return nil
}

func (s *seriesState) setCoding(c uint64) error {
	switch c {
	case uint64(codingOwn):
		s.single = s.own
	case uint64(codingWide):
		s.single = wideCell
	case uint64(codingUnknown):
		s.single = cell{}
	default:
		return unknownError(fmt.Sprintf("values in coding %d", c))
	}
	return nil
}

// state returns a series' state in this chunk, or nil if it is not defined.
func (d *decoder) state(id uint64) *seriesState {
	var s *seriesState
	if id < uint64(len(d.near)) {
		s = d.near[id]
	} else {
		s = d.far[id]
	}
	if s == nil {
		s = d.add(id)
		if s == nil {
			return nil
		}
	}
	if s.epoch != d.epoch {
		s.epoch = d.epoch
		s.reset(d.header)
	}
	return s
}

// reset readies s for a chunk.
func (s *seriesState) reset(h *header) {
	s.tile.Tick, s.tickDelta = 0, 0
	s.shape, s.place, s.margins = shape{}, memoPlace{}, margins{}
	s.job, s.parent = 0, 0
	s.single = s.own
	if h.revision == 0 {
		s.single = wideCell
	}
	s.newStep, s.newRowStep = true, true
	clear(s.delta)
	clear(s.tile.Start)
	clear(s.tile.Step)
	clear(s.tile.RowStep)
}

func (d *decoder) add(id uint64) *seriesState {
	series := d.lookup(id)
	if series == nil {
		return nil
	}
	s := newSeriesState(int(id), series)
	s.row.Writer = int(d.header.writer)
	s.tile.Writer = s.row.Writer
	s.words = &d.words
	s.selector, s.wanted = d.filter.selector(series)
	if id < nearSeries {
		d.near = append(d.near, make([]*seriesState, max(int(id)+1-len(d.near), 0))...)
		d.near[id] = s
		return s
	}
	if d.far == nil {
		d.far = map[uint64]*seriesState{}
	}
	d.far[id] = s
	return s
}

func newSeriesState(id int, series *Series) *seriesState {
	n := series.width()
	coords := make([]int32, 5*n)
	list := func(i int) []int32 { return coords[i*n:][:n:n] }
	s := &seriesState{series: series, own: series.Type.cell(), delta: list(0), rowStart: list(1)}
	s.tile = Tile{Series: id, Rows: 1, Len: 1, Start: list(2), RowStep: list(3), Step: list(4), state: s}
	s.row.Series = id
	s.row.unsigned = series.Type == Uint64
	e, step := &s.row.First, &s.row.Step
	if !series.Kind.HasValue() {
		*e = Event{Kind: series.Kind, Domain: series.Resource.Domain, PE: series.Resource.PE, Resource: series.Resource}
		return s
	}
	s.tile.cell = s.own
	step.PE.rank, step.Point.rank = int32(series.PERank), int32(series.PointRank)
	step.Element.rank, step.To.rank = int32(series.ElementRank), int32(series.ToRank)
	*e = Event{
		Kind: series.Kind, Domain: series.Domain, Re: series.Re, PE: step.PE, Point: step.Point,
		Element: Element{series.Element, step.Element}, To: Element{series.To, step.To},
		Value: Value{isInt: series.Type.IsInt()},
	}
	s.firstAt = make([]*int32, 0, n)
	for _, c := range []*Coord{&e.PE, &e.Point, &e.Element.Index, &e.To.Index} {
		for i := range c.Slice() {
			s.firstAt = append(s.firstAt, &c.at[i])
		}
	}
	if series.Element == "" {
		e.Element, step.Element = e.Name(), step.Point
	}
	return s
}

// spread deals a list of coordinates out to the four that an event has.
func (s *seriesState) spread(list []int32, pe, point, element, to *Coord) {
	list = point.take(pe.take(list))
	if s.series.Element == "" {
		*element = *point
	} else {
		list = element.take(list)
	}
	to.take(list)
}

// take fills c from the front of list and returns the rest.
func (c *Coord) take(list []int32) []int32 {
	for i, x := range list[:c.rank] {
		c.at[i&(MaxRank-1)] = x
	}
	return list[c.rank:]
}
