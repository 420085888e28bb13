package replay

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/systole/systole/trace"
)

// A segment is consecutive events of a row that are to be replayed.
type segment struct {
	template    *template
	writer      int
	tick        uint64
	start, step []int32 // the coordinates of event i are start + i·step
	values      []uint64
	payload     payload
	// seq keeps events of one tick apart. In the compact schema event i has the
	// position seq + i in its tick. In the element schema seq is a tag.
	seq int64
}

// A payload says what the events of a row carry besides their place.
type payload struct {
	job, parent       uint64 // of an arrival or a completion, which has a row to itself
	hasJob, hasParent bool
	unknown           bool
	valueType         trace.Type // of the row's words
}

// slice returns the events from lo up to hi, keeping their start in scratch.
func (s *segment) slice(lo, hi int, scratch *[maxWidth]int32) segment {
	part := *s
	part.values = s.values[lo:hi]
	part.start = scratch[:len(s.start)]
	for j, x := range s.start {
		part.start[j] = x + int32(lo)*s.step[j]
	}
	return part
}

// A walker makes one pass over the events that a plan selects.
type walker struct {
	*plan
	ctx       context.Context
	visit     func(*segment) error // the segment is good only during the call
	rows      int
	readFault error // the first that the trace gave

	seen repeats
	// Series that differ only in their servers are one in InfluxDB, and share lanes.
	lanes         map[trace.Series]*lanes
	lanesBySeries []*lanes

	whole, part          segment
	start, step, scratch [maxWidth]int32
}

// walk visits the values in order, then the arrivals and completions. Unless
// numbered is set it skips the search for repeated values, and gives them seq 0.
// It returns the fault of a cut or damaged trace apart from what stopped it.
func (p *plan) walk(ctx context.Context, numbered bool, visit func(*segment) error) (fault, err error) {
	w := &walker{plan: p, ctx: ctx, visit: visit}
	err = w.values(p.Filter.Ticks, numbered)
	if err == nil {
		err = w.jobs()
	}
	return w.readFault, err
}

// values visits the selected values in some ticks, which the filter allows.
func (w *walker) values(ticks *trace.TickRange, numbered bool) error {
	switch {
	case len(w.valueKinds) == 0:
		return nil
	case w.Schema == Compact:
		return w.compactValues(ticks)
	}
	return w.elementValues(ticks, numbered)
}

// eachRow reads the sound rows that f selects, in the order of [trace.Reader.Rows].
func (w *walker) eachRow(f trace.Filter, each func(*trace.Row) error) error {
	for row, fault := range w.reader.Rows(f) {
		if fault != nil {
			w.readFault = cmp.Or(w.readFault, fault)
			break
		}
		if err := w.take(row, each); err != nil {
			return err
		}
	}
	return nil
}

// eachNewRow reads the sound rows that a tail has yet to give.
func (w *walker) eachNewRow(tail *trace.Tail, each func(*trace.Row) error) error {
	for row := range tail.Rows() {
		if err := w.take(row, each); err != nil {
			return err
		}
	}
	w.readFault = cmp.Or(w.readFault, tail.Err())
	return nil
}

func (w *walker) take(row *trace.Row, each func(*trace.Row) error) error {
	w.rows++
	if w.rows%256 == 1 && w.ctx.Err() != nil {
		return context.Cause(w.ctx)
	}
	return each(row)
}

// load makes a row the walker's whole segment.
func (w *walker) load(row *trace.Row) error {
	t, err := w.templateOf(row.Series)
	if err != nil {
		return err
	}
	e, d := &row.First, &row.Step
	w.start[0], w.step[0] = 0, 0 // a PE with no coordinates reads [0]
	if e.Kind.HasValue() {
		put := func(at int, start, step *trace.Coord) {
			n := copy(w.start[at:], start.Slice())
			clear(w.step[at : at+n])
			copy(w.step[at:at+n], step.Slice())
		}
		put(0, &e.PE, &d.PE)
		put(t.pointAt(), &e.Point, &d.Point)
		put(t.elementAt(), &e.Element.Index, &d.Element)
		put(t.toAt(), &e.To.Index, &d.To)
	}
	n := t.width()
	w.whole = segment{
		template: t, writer: row.Writer, tick: e.Tick, start: w.start[:n], step: w.step[:n], values: row.Bits(),
		payload: payload{
			job: e.Job, parent: e.Parent, hasJob: e.HasJob, hasParent: e.HasParent,
			unknown: e.Value.IsUnknown(), valueType: w.reader.Series()[row.Series].Type,
		},
	}
	return nil
}

func (w *walker) emit(lo, hi int, seq int64) error {
	w.part = w.whole.slice(lo, hi, &w.scratch)
	w.part.seq = seq
	return w.visit(&w.part)
}

// elementValues numbers the events that repeat an earlier one of their tick. A
// filter selects all the repeats of an event or none, so the reader may apply it.
func (w *walker) elementValues(ticks *trace.TickRange, numbered bool) error {
	f := w.Filter
	f.Kinds = w.valueKinds
	f.Ticks = ticks
	w.seen.startTick(0) // a follower may come to one tick again
	return w.eachRow(f, func(row *trace.Row) error {
		if err := w.load(row); err != nil {
			return err
		}
		lo, seq := 0, int64(0)
		if numbered {
			for i, n := range w.seen.add(&w.whole) {
				if n != seq && i > 0 {
					if err := w.emit(lo, i, seq); err != nil {
						return err
					}
					lo = i
				}
				seq = n
			}
		}
		return w.emit(lo, row.Len(), seq)
	})
}

// compactValues numbers all the values of a tick, selected or not.
func (w *walker) compactValues(ticks *trace.TickRange) error {
	byCoords := len(w.Filter.PEs) > 0 || slices.ContainsFunc(w.Filter.Elements, func(e trace.Element) bool { return e.Index.Rank() > 0 })
	byNames := w.Filter
	byNames.PEs, byNames.Elements = nil, nil
	for _, e := range w.Filter.Elements {
		byNames.Elements = append(byNames.Elements, trace.Element{Name: e.Name})
	}
	var tick uint64
	var next int64
	return w.eachRow(trace.Filter{Ticks: ticks, Kinds: valueKinds}, func(row *trace.Row) error {
		if row.First.Tick != tick {
			tick, next = row.First.Tick, 0
		}
		seq := next
		next += int64(row.Len())
		switch {
		case !byNames.Match(&row.First):
			return nil
		case byCoords:
			return w.emitMatches(row, seq)
		}
		return w.emitPart(row, 0, row.Len(), seq)
	})
}

// emitMatches emits each stretch of a row that the filter selects.
func (w *walker) emitMatches(row *trace.Row, seq int64) error {
	e, lo := row.First, 0
	for i := range row.Len() {
		if !w.Filter.Match(&e) {
			if err := w.emitPart(row, lo, i, seq); err != nil {
				return err
			}
			lo = i + 1
		}
		advance(e.PE.Slice(), row.Step.PE.Slice())
		advance(e.Element.Index.Slice(), row.Step.Element.Slice())
	}
	return w.emitPart(row, lo, row.Len(), seq)
}

// emitPart loads a row only if some of it is wanted, so that a name which the
// filter leaves out is never refused.
func (w *walker) emitPart(row *trace.Row, lo, hi int, seq int64) error {
	if lo == hi {
		return nil
	}
	if err := w.load(row); err != nil {
		return err
	}
	return w.emit(lo, hi, seq+int64(lo))
}

func advance(coords, step []int32) {
	for i, d := range step {
		coords[i] += d
	}
}

// jobs visits arrivals and completions. A lane depends on what came before, so
// all are always read.
func (w *walker) jobs() error {
	all := trace.Filter{Kinds: jobKinds}
	switch {
	case !w.wantsJobs:
		return nil
	case w.jobsAsWritten():
		return w.eachNewRow(w.reader.Tail(all), w.job)
	}
	return w.eachRow(all, w.job)
}

// jobsAsWritten reports whether lanes are given out in the file's order, which
// later chunks cannot change. Databases already hold replays of format 1 that
// took the order of the merge, which differs where writers share a resource.
func (p *plan) jobsAsWritten() bool { return p.info.Format > 1 }

// job visits an arrival or a completion.
func (w *walker) job(row *trace.Row) error {
	lane := w.lanesOf(row.Series).take(row.First.Tick)
	if !w.Filter.Match(&row.First) {
		return nil
	}
	return w.emitPart(row, 0, 1, int64(lane))
}

func (w *walker) lanesOf(number int) *lanes {
	w.lanesBySeries = extend(w.lanesBySeries, number)
	if w.lanesBySeries[number] == nil {
		series := w.reader.Series()[number]
		series.Servers = 0
		if w.lanes == nil {
			w.lanes = map[trace.Series]*lanes{}
		}
		w.lanes[series] = cmp.Or(w.lanes[series], new(lanes))
		w.lanesBySeries[number] = w.lanes[series]
	}
	return w.lanesBySeries[number]
}

// lanes keep apart the marks of a series, whose stamps may repeat and come in any
// order. They hold the last tick of each lane, falling: one number for each lane,
// where counting would take one for each tick.
type lanes []uint64

// take puts a mark in the first lane in which it is the latest.
func (l *lanes) take(tick uint64) int {
	lane := sort.Search(len(*l), func(i int) bool { return (*l)[i] < tick })
	*l = extend(*l, lane)
	(*l)[lane] = tick
	return lane
}

// extend lengthens a list with zeros until it has an index.
func extend[T any](list []T, index int) []T {
	if index < len(list) {
		return list
	}
	return append(list, make([]T, index+1-len(list))...)
}
