package trace

import (
	"errors"
	"fmt"
)

// A decoder turns one writer's chunks into rows.
type decoder struct {
	filter *Filter
	lookup func(id uint64) *Series // nil for an unknown series
	near   []*seriesState          // by id, for the first few
	far    map[uint64]*seriesState
	epoch  uint64 // counts the chunks loaded

	group uint64
	memo  []uint64
	clock uint64 // the tick of the last value

	header  *header
	values  []uint64 // not yet used
	records scanner
	counts  [numKinds]int64 // of the events still to come
	err     error

	// The record last read, and the parts of it still to yield.
	current *seriesState
	bits    []uint64
	spans   []span
}

const nearSeries = 1 << 8

// seriesState mirrors the state that a Stream codes its records against.
type seriesState struct {
	epoch           uint64
	tick, tickDelta uint64
	at, delta, step []int32
	address         int64
	job, parent     uint64
	coding          coding

	series   *Series
	wanted   bool
	selector *selector
	row      Row
	newStep  bool // row.Step is out of date
}

// noValue stands in for the value of an arrival or a completion.
var noValue = []uint64{0}

var unknownValue = []uint64{Unknown().bits}

func newDecoder(f *Filter) *decoder { return &decoder{filter: f} }

func (d *decoder) startGroup(group uint64) { d.group, d.memo = group, d.memo[:0] }

// load starts on a chunk whose payload fills the first length bytes of words.
// The earlier chunks of its group that use the memo must have been decoded.
func (d *decoder) load(h *header, words []uint64, length int) {
	d.epoch++
	d.header, d.values, d.err, d.spans = h, words[:h.values], nil, nil
	for kind, n := range h.counts {
		d.counts[kind] = int64(n)
	}
	d.records = scanner{data: bytesOf(words)[8*h.values : length]}
	swapOnBigEndian(d.values)
	if more := int(h.memo) - len(d.memo); more > 0 {
		d.memo = append(d.memo, make([]uint64, more)...)
	}
}

// next returns the next row that the filter selects. It returns nil at the end
// of the chunk, and sets err if the chunk is malformed.
func (d *decoder) next() *Row {
	for len(d.spans) == 0 {
		if !d.record() {
			return nil
		}
		switch s := d.current; {
		case !s.wanted:
		case s.selector == nil:
			return s.fill(d.bits, 0)
		case !s.series.Kind.HasValue():
			if e := &s.row.First; s.selector.selectsMark(s.tick, e.Job, e.HasJob) {
				return s.fill(d.bits, 0)
			}
		default:
			d.spans = s.selector.cut(s.tick, s.at, s.step, len(d.bits))
		}
	}
	part := d.spans[0]
	d.spans = d.spans[1:]
	return d.current.fill(d.bits[part.lo:part.hi], int32(part.lo))
}

// skip decodes the rest of the chunk only for its effect on the memo.
func (d *decoder) skip() error {
	for {
		if !d.record() {
			return d.err
		}
	}
}

// record reads one row record into current and bits.
func (d *decoder) record() bool {
	in := &d.records
	if !in.more() {
		if d.err == nil && (len(d.values) > 0 || d.counts != [numKinds]int64{}) {
			d.err = errors.New("its rows do not add up to its header")
		}
		return false
	}
	head := in.uvarint()
	s := d.state(head >> formBits)
	if s == nil {
		return d.fail(fmt.Errorf("series %d is not defined", head>>formBits))
	}
	if head&(flagMemo|formMask) == formCoding {
		s.setCoding(coding(in.uvarint()))
		return d.record()
	}
	if !s.series.Kind.HasValue() {
		return d.mark(s, head&(flagMemo|formMask))
	}
	form := head & formMask
	if form != formRepeat {
		s.tickDelta = uint64(in.varint())
		in.coords(s.delta)
	}
	s.tick += s.tickDelta
	for i, x := range s.delta {
		s.at[i] += x
	}
	n := uint64(1)
	if form >= formRow {
		n = in.uvarint()
	}
	if form == formNewRow {
		in.coords(s.step)
		s.newStep = true
	}
	ok := n >= 1 && n <= maxRowEvents && d.header.ticks.Contains(s.tick)
	switch {
	case !ok:
	case s.tick < d.clock:
		return d.fail(errors.New("its ticks go back"))
	case s.coding == codingUnknown:
		d.clock = s.tick
		d.bits, ok = unknownValue, n == 1
	case head&flagMemo != 0:
		d.clock, ok = s.tick, form >= formRow && d.recall(s, n)
	default:
		d.clock = s.tick
		d.bits, ok = d.take(n)
	}
	if !ok || in.failed {
		return d.fail(errors.New("a row record is malformed"))
	}
	d.current = s
	d.counts[s.series.Kind] -= int64(n)
	return true
}

// mark reads the rest of the record of an arrival or a completion.
func (d *decoder) mark(s *seriesState, form uint64) bool {
	in, e := &d.records, &s.row.First
	if form != formRepeat {
		s.tickDelta = uint64(in.varint())
	}
	s.tick += s.tickDelta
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
	if form > formChild || in.failed || !d.header.ticks.Contains(s.tick) {
		return d.fail(errors.New("a row record is malformed"))
	}
	d.current = s
	d.bits = noValue
	d.counts[s.series.Kind]--
	return true
}

func (s *seriesState) setCoding(c coding) {
	s.coding = c
	s.row.First.Value = Value{isInt: s.series.Type.IsInt()}
	if c == codingUnknown {
		s.row.First.Value = Unknown()
	}
}

func (d *decoder) fail(err error) bool {
	d.records.fail()
	d.err = err
	return false
}

func (d *decoder) take(n uint64) ([]uint64, bool) {
	if n > uint64(len(d.values)) {
		return nil, false
	}
	taken := d.values[:n:n]
	d.values = d.values[n:]
	return taken, true
}

// recall patches the ends of a stretch of the memo, which then is the row.
func (d *decoder) recall(s *seriesState, n uint64) bool {
	s.address += d.records.varint()
	front, back := d.records.uvarint(), d.records.uvarint()
	if s.address < 0 || s.address > int64(d.header.memo)-int64(n) || front > n || back > n-front {
		return false
	}
	fresh, ok := d.take(front + back)
	if ok {
		d.bits = d.memo[s.address:][:n:n]
		copy(d.bits, fresh[:front])
		copy(d.bits[n-back:], fresh[front:])
	}
	return ok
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
		s.epoch, s.tick, s.tickDelta, s.address, s.newStep = d.epoch, 0, 0, 0, true
		s.job, s.parent = 0, 0
		s.setCoding(codingOwn)
		clear(s.at)
		clear(s.delta)
		clear(s.step)
	}
	return s
}

func (d *decoder) add(id uint64) *seriesState {
	series := d.lookup(id)
	if series == nil {
		return nil
	}
	s := newSeriesState(int(id), series)
	s.row.Writer = int(d.header.writer)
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
	coords := make([]int32, 3*n)
	s := &seriesState{series: series, at: coords[:n], delta: coords[n : 2*n], step: coords[2*n:]}
	s.row.Series = id
	s.row.unsigned = series.Type == Uint64
	e, step := &s.row.First, &s.row.Step
	if !series.Kind.HasValue() {
		*e = Event{Kind: series.Kind, Domain: series.Resource.Domain, PE: series.Resource.PE, Resource: series.Resource}
		return s
	}
	step.PE.rank, step.Point.rank = int32(series.PERank), int32(series.PointRank)
	step.Element.rank, step.To.rank = int32(series.ElementRank), int32(series.ToRank)
	*e = Event{
		Kind: series.Kind, Domain: series.Domain, Re: series.Re, PE: step.PE, Point: step.Point,
		Element: Element{series.Element, step.Element}, To: Element{series.To, step.To},
		Value: Value{isInt: series.Type.IsInt()},
	}
	if series.Element == "" {
		e.Element, step.Element = e.Name(), step.Point
	}
	return s
}

// fill sets the series' row to the events from number from on.
func (s *seriesState) fill(bits []uint64, from int32) *Row {
	r := &s.row
	e, step := &r.First, &r.Step
	r.bits = bits
	e.Tick = s.tick
	r.setBits(&e.Value, bits[0])
	if len(s.at) == 0 {
		return r
	}
	if s.newStep {
		s.newStep = false
		s.spread(s.step, &step.PE, &step.Point, &step.Element, &step.To)
	}
	s.spread(s.at, &e.PE, &e.Point, &e.Element.Index, &e.To.Index)
	if from > 0 {
		e.advance(step, from)
	}
	return r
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
