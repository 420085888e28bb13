package trace

import (
	"fmt"
	"math"
	"unsafe"
)

// A Stream records events of one [Series] through one [Writer]. Its methods
// take no lock, read no clock and, once the writer's buffers have grown, allocate
// nothing.
//
// Coordinates are passed as one list: those of the PE, then of the point, then
// of the element, then of the destination, as many of each as the series has.
// A call that does not fit the series is a misuse: its events are counted as
// [Refused], and the writer keeps the error.
type Stream struct {
	w *Writer
	// ready is class plus the number of coordinates while the stream is open in
	// the writer's chunk and has no filter, and otherwise matches no call. One
	// comparison thus stands for every check but those of tick and room.
	// It is negated while the cells are narrow, which calls for one check more.
	ready   int
	count   uint32  // events in the chunk
	head    [4]byte // a formRepeat record
	headLen int
	// The cell of a single event has size bytes, and holds the words for which word+bias ≤ most.
	size       int
	bias, most uint64

	// What the next record is coded against. All are zero when a chunk starts.
	nextTick, tickDelta uint64
	axes                []axis // one for each coordinate
	job, parent         uint64
	moving              uint32 // a bit for each axis with a delta

	kind     Kind
	typ      Type
	class    int
	packed   string // the series
	invalid  error
	selector *selector
	blocks   *blockState // nil before the first row or block
}

// An axis is how far a coordinate last moved, and where the same move would take it next.
type axis struct{ next, delta int32 }

// The sorts of call that a series takes. They lie above any count of coordinates.
const (
	floatClass = (iota + 1) << 28
	intClass
	markClass
)

// newStream returns nil if the recorder's filter selects no event of a series.
func newStream(w *Writer, series *Series) *Stream {
	s := &Stream{w: w, kind: series.Kind, typ: series.Type, class: floatClass}
	var id uint64
	s.invalid = series.validate()
	if s.invalid == nil {
		var wanted bool
		s.selector, wanted = w.rec.run.Filter.selector(series)
		if !wanted {
			return nil
		}
		id, s.packed, s.invalid = w.rec.intern(series)
	}
	if s.invalid != nil {
		s.packed = string(packSeries(nil, series))
		w.fail(fmt.Errorf("%s: %w", series.label(), s.invalid))
		return s
	}
	if series.Type.IsInt() {
		s.class = intClass
	} else if !series.Kind.HasValue() {
		s.class = markClass
	}
	s.headLen = putUvarint(s.head[:], 0, id<<formBits+formRepeat)
	s.axes = make([]axis, series.width())
	s.assumeCoding(codingOwn)
	return s
}

func (s *Stream) series() Series { return unpackSeries(s.packed) }

func (s *Stream) label() string { return new(s.series()).label() }

// Float records one event of a series of floats.
func (s *Stream) Float(tick uint64, value float64, coords ...int32) {
	if s != nil {
		s.single(tick, math.Float64bits(value), floatClass+len(coords), unsafe.SliceData(coords))
	}
}

// Int records one event of a series of integers.
func (s *Stream) Int(tick uint64, value int64, coords ...int32) {
	if s != nil {
		s.single(tick, uint64(value), intClass+len(coords), unsafe.SliceData(coords))
	}
}

// Floats records a row: one event for each value, all in one tick. Event i has
// the coordinates start + i·step, in int32 arithmetic. No slice is kept.
func (s *Stream) Floats(tick uint64, values []float64, start, step []int32) {
	if s != nil {
		s.floats(tick, values, start, step)
	}
}

// Ints is [Stream.Floats] for a series of integers.
func (s *Stream) Ints(tick uint64, values []int64, start, step []int32) {
	if s != nil {
		s.ints(tick, values, start, step)
	}
}

// Inlined in another package, a generic call would send the caller's slices to the heap.
//
//go:noinline
func (s *Stream) floats(tick uint64, values []float64, start, step []int32) {
	RecordBlock(s, tick, &Block{Rows: 1, Len: len(values), Start: start, Step: step, Stride: 1}, values)
}

//go:noinline
func (s *Stream) ints(tick uint64, values []int64, start, step []int32) {
	RecordBlock(s, tick, &Block{Rows: 1, Len: len(values), Start: start, Step: step, Stride: 1}, values)
}

// Mark records one arrival or completion. Its tick may be earlier or later than
// those around it.
func (s *Stream) Mark(tick uint64) {
	if s != nil {
		s.mark(tick)
	}
}

// MarkJob is [Stream.Mark] for a job with an id. An arrival and a completion
// pair by their resource and that id.
func (s *Stream) MarkJob(tick, job uint64) {
	if s != nil {
		s.markJob(formJob, tick, job, 0)
	}
}

// MarkChild is [Stream.MarkJob] for a job that serves another.
func (s *Stream) MarkChild(tick, job, parent uint64) {
	if s != nil {
		s.markJob(formChild, tick, job, parent)
	}
}

// Value records one event whose value may be unsigned or [Unknown]. Any other
// must be an integer or a float, as the series' type is. It is slower than
// [Stream.Float], but stores a narrow float in its own width, as rows and blocks do.
func (s *Stream) Value(tick uint64, v Value, coords ...int32) {
	switch {
	case s == nil:
	case v.isUnknown:
		s.unknown(tick, coords)
	case v.isInt && s.class == intClass && v != s.typ.Value(v.bits):
		s.w.refuse(tick, 1, fmt.Errorf("%s at tick %d: a series of %v cannot hold %v", s.label(), tick, s.typ, v))
	case v.isInt:
		s.single(tick, v.bits, intClass+len(coords), unsafe.SliceData(coords))
	case s.class == floatClass && s.size < wideSize && s.typ.format().Fits(v.bits):
		s.narrowFloat(tick, v.bits, coords)
	default:
		s.single(tick, v.bits, floatClass+len(coords), unsafe.SliceData(coords))
	}
}

func (s *Stream) unknown(tick uint64, coords []int32) {
	class := s.class
	if class == markClass {
		class = floatClass
	}
	if !s.beginSingle(tick, class, coords) {
		return
	}
	s.setCoding(codingUnknown)
	s.putMove(formSingle, 0, tick, coords)
	s.setCoding(codingOwn)
	s.ready = 0 // the event path may need another coding
	s.w.clock = tick
	s.count++
}

func (s *Stream) narrowFloat(tick, word uint64, coords []int32) {
	if s.beginSingle(tick, floatClass, coords) {
		s.putValue(tick, s.typ.format().Encode(word), coords)
	}
}

func (s *Stream) markJob(form uint32, tick, job, parent uint64) {
	w := s.w
	if s.ready != markClass || !w.hasRoom(0) {
		if !s.admit(tick, 1, markClass, 0, 0) || !s.selector.selectsMark(tick, job, true) {
			return
		}
		s.reserve(tick, 0)
	}
	w.ticks = TickRange{min(w.ticks.First, tick), max(w.ticks.Last, tick)}
	s.count++
	s.tickDelta += tick - s.nextTick
	s.nextTick = tick + s.tickDelta
	b := (*[recordWindow]byte)(w.records[w.nbytes:])
	le.PutUint32(b[:], le.Uint32(s.head[:])|form)
	at := putLong(b, s.headLen, zigzag(int64(s.tickDelta)))
	at = putLong(b, at, zigzag(int64(job-s.job)))
	s.job = job
	if form == formChild {
		at = putLong(b, at, zigzag(int64(parent-s.parent)))
		s.parent = parent
	}
	w.nbytes += at
}

func (s *Stream) mark(tick uint64) {
	w := s.w
	if s.ready != markClass || !w.hasRoom(0) {
		if !s.admit(tick, 1, markClass, 0, 0) || !s.selector.selectsMark(tick, 0, false) {
			return
		}
		s.reserve(tick, 0)
	}
	w.ticks = TickRange{min(w.ticks.First, tick), max(w.ticks.Last, tick)}
	s.count++
	if tick == s.nextTick {
		s.putRepeat(w, w.nbytes)
	} else {
		s.putMove(formSingle, 0, tick, nil)
	}
}

// admit checks a call that sends n events, and refuses them if it is a misuse.
func (s *Stream) admit(tick uint64, n, class, starts, steps int) bool {
	w, err := s.w, s.invalid
	switch {
	case err != nil:
	case w.closed:
		err = ErrClosed
	case class != s.class:
		err = fmt.Errorf("the series takes %s, not %s", callsOf(s.class), callsOf(class))
	case starts != len(s.axes):
		err = fmt.Errorf("%d coordinates, but the series has %d", starts, len(s.axes))
	case steps != starts:
		err = fmt.Errorf("%d steps for %d coordinates", steps, starts)
	case class != markClass && tick < w.clock:
		err = fmt.Errorf("the tick goes back from %d", w.clock)
	default:
		w.sealIfDue()
		return true
	}
	w.refuse(tick, n, fmt.Errorf("%s at tick %d: %w", s.label(), tick, err))
	return false
}

func callsOf(class int) string {
	return map[int]string{floatClass: "floats", intClass: "integers", markClass: "marks"}[class]
}

// reserve makes room for a record and n bytes of values, and opens the stream in the chunk.
func (s *Stream) reserve(tick uint64, n int) {
	w := s.w
	if w.size()+n > w.capacity && w.size() > 0 || w.blockEvents >= maxChunkEvents {
		w.seal()
	}
	if s.count == 0 {
		w.used = append(w.used, s)
	}
	if s.selector == nil && s.class == markClass {
		s.ready = markClass
	}
	if s.selector == nil && s.blocks != nil {
		s.blocks.ready = s.class + len(s.axes)
	}
	w.ticks.First = min(w.ticks.First, tick)
	w.valued = w.valued || n > 0
}

// rest closes the stream in the chunk.
func (s *Stream) rest() {
	s.ready, s.count = 0, 0
	s.nextTick, s.tickDelta, s.moving = 0, 0, 0
	s.job, s.parent = 0, 0
	clear(s.axes)
	s.assumeCoding(codingOwn)
	if s.blocks != nil {
		s.blocks.rest()
	}
}
