package eventfile

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strings"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/replay/internal/bind"
	"github.com/systole/systole/replay/internal/spill"
	"github.com/systole/systole/trace"
)

// maxSeries bounds the combinations of names, which stay in memory.
const maxSeries = 1 << 19

// A reading is a value as a file spells it.
type reading struct {
	// point and comma are the value if the file has decimal points, or decimal
	// commas. Which it has is known only at its end.
	point, comma trace.Value
	// isBased says that it is spelled as test benches do. Then it may be a pattern
	// of bits, as in 16'hfffe, whose width is 0 if it does not say.
	isBased, isBits bool
	width           uint8
}

func readingOf(v trace.Value) reading { return reading{point: v, comma: v} }

// The first byte of a stored reading, unless that is the width of a pattern of bits.
const (
	oneValue = 0xfe + iota
	twoValues
)

func (r *reading) append(b []byte) []byte {
	switch {
	case r.isBits:
		return spill.AppendValue(append(b, r.width), r.point)
	case r.point == r.comma:
		return spill.AppendValue(append(b, oneValue), r.point)
	}
	return spill.AppendValue(spill.AppendValue(append(b, twoValues), r.point), r.comma)
}

// A store holds the events read so far, as records in a sorter: the number of
// the series, then the coordinates and the reading, or the ids of a job.
type store struct {
	sorter      *spill.Sorter
	ids         map[trace.Series]int
	series      []storedSeries
	recurrences map[[2]string]*recurrence // by domain and name
	record      []byte

	// These are known once the whole file has been read.
	notation sheet.Notation
	typed    bool             // whether the file said which values are integers
	divisor  uint64           // of the sorter's times, to give ticks
	skipped  [numColumns]bool // the columns of jobs and parents, if they hold something else
}

type storedSeries struct {
	trace.Series
	*recurrence
	probe  *bind.Probe   // if there is a model
	stream *trace.Stream // the latest used, whose type is in Series
}

// A recurrence gathers what its values, taken together, say of their type.
type recurrence struct {
	floatsIn sheet.Notation // under which a value is a float
	unsigned bool           // whether one is too large for an int64
	// rounded is the first value that looks like a long number as a spreadsheet
	// shortens it, and hasFraction tells whether any value is not whole.
	rounded     sheet.Cell
	hasFraction bool
}

func newStore(budget int) *store {
	return &store{sorter: spill.NewSorter(budget), ids: map[trace.Series]int{}, recurrences: map[[2]string]*recurrence{}}
}

func (s *store) close() { s.sorter.Close() }

// add keeps an event, with value in place of its own, and returns its series.
func (s *store) add(e *trace.Event, value reading) (*storedSeries, error) {
	id, err := s.intern(e)
	if err != nil {
		return nil, err
	}
	re := s.series[id].recurrence
	b := binary.AppendUvarint(s.record[:0], uint64(id))
	if e.Kind.HasValue() {
		for _, c := range [...]*trace.Coord{&e.PE, &e.Point, &e.Element.Index, &e.To.Index} {
			for _, x := range c.Slice() {
				b = binary.AppendVarint(b, int64(x))
			}
		}
		b = value.append(b)
		re.add(value.point, sheet.Point)
		re.add(value.comma, sheet.Comma)
	} else {
		b = spill.AppendIDs(b, e)
	}
	s.record = b
	return &s.series[id], s.sorter.Add(e.Tick, b)
}

func (re *recurrence) add(v trace.Value, under sheet.Notation) {
	if !v.IsInt() && !v.IsUnknown() {
		re.floatsIn |= under
	}
	re.unsigned = re.unsigned || v.Type() == trace.Uint64
}

func (s *store) intern(e *trace.Event) (int, error) {
	series := trace.Series{Kind: e.Kind, Resource: e.Resource}
	if e.Kind.HasValue() {
		series = trace.Series{
			Kind: e.Kind, Domain: e.Domain, Re: e.Re, Element: e.Element.Name, To: e.To.Name,
			PERank: e.PE.Rank(), PointRank: e.Point.Rank(), ElementRank: e.Element.Index.Rank(), ToRank: e.To.Index.Rank(),
		}
	}
	if id, ok := s.ids[series]; ok {
		return id, nil
	}
	if len(s.series) == maxSeries {
		return 0, fmt.Errorf("more than %d combinations of kind and names; put running numbers in subscripts, as in txn(17)", maxSeries)
	}
	r := &series.Resource
	for _, name := range [...]*string{&series.Domain, &series.Re, &series.Element, &series.To, &r.Domain, &r.Kind, &r.Name} {
		*name = strings.Clone(*name) // or it would keep its whole line alive
	}
	key := [2]string{series.Domain, series.Re}
	if s.recurrences[key] == nil {
		s.recurrences[key] = new(recurrence)
	}
	s.ids[series] = len(s.series)
	s.series = append(s.series, storedSeries{Series: series, recurrence: s.recurrences[key]})
	return len(s.series) - 1, nil
}

// A storedEvent is a record, read back.
type storedEvent struct {
	*storedSeries
	spill.IDs
	tick   uint64
	coords []int32
	value  trace.Value
	typ    trace.Type
	record []byte // whole
}

// each visits the events in order of tick.
func (s *store) each(ctx context.Context, visit func(*storedEvent) error) error {
	var e storedEvent
	count := 0
	return s.sorter.Each(func(time uint64, record []byte) error {
		count++
		if count%checkEvery == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		id, n := binary.Uvarint(record)
		e = storedEvent{storedSeries: &s.series[id], tick: time / s.divisor, coords: e.coords[:0], record: record}
		record = record[n:]
		if e.Kind.HasValue() {
			for range e.PERank + e.PointRank + e.ElementRank + e.ToRank {
				x, n := binary.Varint(record)
				e.coords = append(e.coords, int32(x))
				record = record[n:]
			}
			s.readValue(&e, record)
		} else {
			e.IDs = spill.ReadIDs(record)
		}
		return visit(&e)
	})
}

// readValue gives e its value and type. The model decides, if there is one. Or
// else, unless the file stated their types, a recurrence with one float has only
// floats, but for integers that a float would round.
func (s *store) readValue(e *storedEvent, stored []byte) {
	form := stored[0]
	v, rest := spill.CutValue(stored[1:])
	if form == twoValues && s.notation == sheet.Comma {
		v, _ = spill.CutValue(rest)
	}
	declared := trace.Int64
	switch {
	case e.probe != nil:
		declared = e.probe.Type
		if form < oneValue {
			v = e.probe.AdoptBits(v, int(form))
		} else {
			v = e.probe.Adopt(v)
		}
	case e.floatsIn&s.notation != 0:
		declared = trace.Float64
		if !s.typed && v.IsInt() && isExactFloat(v) {
			v = trace.Float(v.Float())
		}
	case e.unsigned:
		declared = trace.Uint64
	}
	e.value = v
	e.typ = bind.TypeFor(declared, v)
}

// isExactFloat reports whether a float64 holds an integer.
func isExactFloat(v trace.Value) bool {
	magnitude := v.Bits()
	if v.Int() < 0 {
		magnitude = -magnitude
	}
	return bits.Len64(magnitude)-bits.TrailingZeros64(magnitude) <= 53
}

// replay records the events in order of tick.
func (s *store) replay(ctx context.Context, w *trace.Writer) error {
	marks := markOrder{open: map[trace.Resource]map[uint64]int{}}
	defer marks.release()
	return s.each(ctx, func(e *storedEvent) error {
		marks.reach(e.tick)
		if e.stream == nil || e.Type != e.typ {
			e.Type = e.typ
			e.stream = w.Stream(e.Series)
		}
		if e.Kind.HasValue() {
			e.stream.Value(e.tick, e.value, e.coords...)
		} else {
			s.mark(e, &marks)
		}
		return w.Err()
	})
}
