package eventfile

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/replay/internal/spill"
	"github.com/systole/systole/trace"
)

const (
	sortBudget = 24 << 20
	// maxSeries bounds the combinations of names, which stay in memory.
	maxSeries = 1 << 19
)

// A reading is a value under each notation: with a decimal point, then with a
// decimal comma. Which one holds is known only at the end of the file.
type reading [2]trace.Value

// A store holds the events read so far, as records in a sorter: the number of
// the series, the coordinates, and the value under one or both notations.
type store struct {
	sorter      *spill.Sorter
	ids         map[trace.Series]int
	series      []storedSeries
	recurrences map[[2]string]*recurrence // by domain and name
	record      []byte
}

type storedSeries struct {
	trace.Series
	*recurrence
	floats, ints *trace.Stream // made when first needed
}

// A recurrence gathers what its values, taken together, say of their type.
type recurrence struct {
	hasFloat [len(reading{})]bool
	// rounded is the first value that looks like a long number as a spreadsheet
	// shortens it, and hasFraction tells whether any value is not whole.
	rounded     sheet.Cell
	hasFraction bool
}

func newStore(budget int) *store {
	return &store{sorter: spill.NewSorter(budget), ids: map[trace.Series]int{}, recurrences: map[[2]string]*recurrence{}}
}

// add keeps an event, with value in place of its own, and returns its recurrence.
func (s *store) add(e *trace.Event, value reading) (*recurrence, error) {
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
		for i, v := range value {
			re.hasFloat[i] = re.hasFloat[i] || !v.IsInt()
			if i == 0 || v != value[0] {
				b = appendStoredValue(b, v)
			}
		}
	}
	s.record = b
	return re, s.sorter.Add(e.Tick, b)
}

const storedValueBytes = 9

func appendStoredValue(b []byte, v trace.Value) []byte {
	b = binary.LittleEndian.AppendUint64(b, v.Bits())
	if v.IsInt() {
		return append(b, 1)
	}
	return append(b, 0)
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

// replay records the events in order of tick. Unless the file stated their
// types, a recurrence with one float has only floats, but for integers that a
// float would round.
func (s *store) replay(ctx context.Context, rec *trace.Recorder, notation sheet.Notation, typed bool) error {
	w := rec.Writer()
	which, count := 0, 0
	if notation == sheet.Comma {
		which = 1
	}
	var coords []int32
	err := s.sorter.Each(func(tick uint64, record []byte) error {
		count++
		if count%checkEvery == 0 {
			if err := cmp.Or(ctx.Err(), w.Err()); err != nil {
				return err
			}
		}
		id, n := binary.Uvarint(record)
		series := &s.series[id]
		if !series.Kind.HasValue() {
			series.stream(w, trace.Float64).Mark(tick)
			return nil
		}
		coords, record = coords[:0], record[n:]
		for range series.PERank + series.PointRank + series.ElementRank + series.ToRank {
			x, n := binary.Varint(record)
			coords, record = append(coords, int32(x)), record[n:]
		}
		record = record[which*(len(record)-storedValueBytes):]
		bits := binary.LittleEndian.Uint64(record)
		switch i := int64(bits); {
		case record[storedValueBytes-1] == 0:
			series.stream(w, trace.Float64).Float(tick, math.Float64frombits(bits), coords...)
		case !typed && series.hasFloat[which] && float64(i) < 1<<63 && int64(float64(i)) == i:
			series.stream(w, trace.Float64).Float(tick, float64(i), coords...)
		default:
			series.stream(w, trace.Int64).Int(tick, i, coords...)
		}
		return nil
	})
	return cmp.Or(err, w.Close())
}

func (s *storedSeries) stream(w *trace.Writer, t trace.Type) *trace.Stream {
	kept := &s.floats
	if t.IsInt() {
		kept = &s.ints
	}
	if *kept == nil {
		s.Type = t
		*kept = w.Stream(s.Series)
	}
	return *kept
}
