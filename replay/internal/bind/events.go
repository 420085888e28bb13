package bind

import (
	"encoding/binary"
	"slices"

	"github.com/systole/systole/replay/internal/spill"
	"github.com/systole/systole/trace"
)

// maxCoords is how many coordinates an event has besides its PE's: those of its
// point, its element and its destination.
const maxCoords = 3 * trace.MaxRank

// A stride is consecutive events of a tap, of one series, whose ticks and
// coordinates advance by constant steps. A PE has about one for each fold, so
// strides take far less time and room than its events would.
type stride struct {
	series         int
	count          uint64
	tick, tickStep uint64
	coords, step   []int32 // without the PE's
}

// An eventTape holds the model's events of a tap, without their values.
type eventTape struct {
	latest stride // not yet on the tape; its tick and coordinates are those of its last event
	count  uint64
	tape   spill.Tape
}

func (t *eventTape) add(series int, tick uint64, coords []int32) {
	t.count++
	s := &t.latest
	if s.count == 0 || series != s.series || s.count > 1 && !s.leadsTo(tick, coords) {
		t.flush()
		both := slices.Grow(s.coords[:0], 2*len(coords))[:2*len(coords)]
		*s = stride{series: series, coords: both[:len(coords)], step: both[len(coords):]}
	}
	s.count++
	s.tickStep = tick - s.tick
	s.tick = tick
	for axis, x := range coords {
		s.step[axis] = x - s.coords[axis]
		s.coords[axis] = x
	}
}

func (s *stride) leadsTo(tick uint64, coords []int32) bool {
	for axis, x := range coords {
		if x != s.coords[axis]+s.step[axis] {
			return false
		}
	}
	return tick == s.tick+s.tickStep
}

// flush writes the latest stride as two records: where it begins, and its steps.
func (t *eventTape) flush() {
	s := &t.latest
	if s.count == 0 {
		return
	}
	var scratch [spill.MaxRecord]byte
	b := binary.AppendUvarint(scratch[:0], uint64(s.series))
	b = binary.AppendUvarint(b, s.tick-(s.count-1)*s.tickStep)
	for axis, last := range s.coords {
		b = binary.AppendVarint(b, int64(last-int32(s.count-1)*s.step[axis]))
	}
	t.tape.Append(b)
	b = binary.AppendUvarint(scratch[:0], s.count)
	b = binary.AppendUvarint(b, s.tickStep)
	for _, step := range s.step {
		b = binary.AppendVarint(b, int64(step))
	}
	t.tape.Append(b)
	s.count = 0
}

// An eventHead reads the model's events of a tap.
type eventHead struct {
	stride         // at the current event, whose count is of those that follow
	place  []int32 // the PE's coordinates and then the stride's, as a stream takes them
	value  trace.Value
	pe     []int32

	all           []trace.Series
	head, values  spill.Head
	readingValues bool
}

// playEvents returns a head before the first event. It gives values only after [Model.loadValues].
func (m *Model) playEvents(t *Tap) eventHead {
	return eventHead{pe: t.PE.Slice(), all: m.series, head: t.events.tape.Play(), values: t.values.Play(), readingValues: m.hasValues}
}

func (h *eventHead) next() bool {
	if h.count == 0 {
		if len(h.head.Unread()) == 0 {
			return false
		}
		h.readStride()
	} else {
		h.tick += h.tickStep
		for axis, step := range h.step {
			h.coords[axis] += step
		}
	}
	h.count--
	if h.readingValues {
		h.readValue()
	}
	return true
}

func (h *eventHead) readStride() {
	h.series = int(h.head.Uvarint())
	s := &h.all[h.series]
	rank := s.PointRank + s.ElementRank + s.ToRank
	h.tick = h.head.Uvarint()
	h.place = append(slices.Grow(h.place[:0], len(h.pe)+2*rank), h.pe...) // with room for the step
	h.place = h.readCoords(h.place, rank)
	h.coords = h.place[len(h.pe):]
	h.count = max(h.head.Uvarint(), 1) // 0 if the file has failed
	h.tickStep = h.head.Uvarint()
	h.step = h.readCoords(h.place[len(h.place):], rank)
}

func (h *eventHead) readCoords(list []int32, rank int) []int32 {
	for range rank {
		x, n := binary.Varint(h.head.Unread())
		h.head.Skip(n)
		list = append(list, int32(x))
	}
	return list
}

func (h *eventHead) readValue() {
	record := h.values.Unread()
	if len(record) == 0 { // the file has failed
		return
	}
	var rest []byte
	h.value, rest = spill.CutValue(record)
	h.values.Skip(len(record) - len(rest))
}
