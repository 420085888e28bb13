package replay

import (
	"context"
	"slices"
	"sort"

	"github.com/systole/systole/trace"
)

// A span is consecutive events of a row that are to be replayed.
type span struct {
	template    *template
	tick        uint64
	start, step []int32 // the coordinates of event i are start + i·step
	values      []uint64
	isInt       bool
	// seq keeps events of one tick apart. In the compact schema event i is
	// seq + i nanoseconds into its tick. In the element schema seq is a tag.
	seq int64
}

// slice returns the events from lo up to hi, keeping their start in scratch.
func (s *span) slice(lo, hi int, scratch *[maxWidth]int32) span {
	part := *s
	part.values, part.start = s.values[lo:hi], scratch[:len(s.start)]
	for j, x := range s.start {
		part.start[j] = x + int32(lo)*s.step[j]
	}
	return part
}

// A walker makes one pass over the events that a plan selects.
type walker struct {
	*plan
	ctx   context.Context
	visit func(*span) error // the span is good only during the call
	rows  int
	fault error // of the trace

	whole, part          span
	start, step, scratch [maxWidth]int32
}

// walk visits the values in order, then the arrivals and completions. Unless
// numbered is set it skips the search for repeated values, and gives them seq 0.
// It returns the fault of a cut or damaged trace apart from what stopped it.
func (p *plan) walk(ctx context.Context, numbered bool, visit func(*span) error) (fault, err error) {
	w := &walker{plan: p, ctx: ctx, visit: visit}
	switch {
	case len(p.valueKinds) == 0:
	case p.Schema == Compact:
		err = w.compactValues()
	default:
		err = w.elementValues(numbered)
	}
	if err == nil && p.wantsJobs {
		err = w.jobs()
	}
	return w.fault, err
}

func (w *walker) eachRow(f trace.Filter, each func(*trace.Row) error) error {
	for row, fault := range w.reader.Rows(f) {
		if fault != nil {
			if w.fault == nil {
				w.fault = fault
			}
			break
		}
		w.rows++
		if w.rows%256 == 1 && w.ctx.Err() != nil {
			return context.Cause(w.ctx)
		}
		if err := each(row); err != nil {
			return err
		}
	}
	return nil
}

// load makes a row the walker's whole span.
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
	w.whole = span{template: t, tick: e.Tick, start: w.start[:n], step: w.step[:n], values: row.Bits(), isInt: e.Value.IsInt()}
	return nil
}

func (w *walker) emit(lo, hi int, seq int64) error {
	w.part = w.whole.slice(lo, hi, &w.scratch)
	w.part.seq = seq
	return w.visit(&w.part)
}

// elementValues numbers the events that repeat an earlier one of their tick. A
// filter selects all the repeats of an event or none, so the reader may apply it.
func (w *walker) elementValues(numbered bool) error {
	f := w.Filter
	f.Kinds = w.valueKinds
	var seen repeats
	return w.eachRow(f, func(row *trace.Row) error {
		if err := w.load(row); err != nil {
			return err
		}
		lo, seq := 0, int64(0)
		if numbered {
			for i, n := range seen.add(&w.whole) {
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
func (w *walker) compactValues() error {
	byCoords := len(w.Filter.PEs) > 0 || slices.ContainsFunc(w.Filter.Elements, func(e trace.Element) bool { return e.Index.Rank() > 0 })
	byNames := w.Filter
	byNames.PEs, byNames.Elements = nil, nil
	for _, e := range w.Filter.Elements {
		byNames.Elements = append(byNames.Elements, trace.Element{Name: e.Name})
	}
	var tick uint64
	var next int64
	return w.eachRow(trace.Filter{Ticks: w.Filter.Ticks, Kinds: valueKinds}, func(row *trace.Row) error {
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

// jobs visits arrivals and completions. Their stamps may repeat and come in any
// order, so each goes in the first of its series' lanes in which it is the
// latest. That takes one number for each lane, where counting would take one
// for each tick. Lanes depend on what came before, so all are always read.
func (w *walker) jobs() error {
	lanes := make([][]uint64, len(w.reader.Series())) // the last tick of each, falling
	return w.eachRow(trace.Filter{Kinds: jobKinds}, func(row *trace.Row) error {
		tick, last := row.First.Tick, &lanes[row.Series]
		for i := range row.Len() {
			lane := sort.Search(len(*last), func(i int) bool { return (*last)[i] < tick })
			if lane == len(*last) {
				*last = append(*last, 0)
			}
			(*last)[lane] = tick
			if w.Filter.Match(&row.First) {
				if err := w.emitPart(row, i, i+1, int64(lane-i)); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
