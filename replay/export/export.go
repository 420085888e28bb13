// Package export writes a trace in the formats of other tools: [VCD] for
// waveform viewers, [Perfetto] for timelines, and [Parquet] for data frames.
//
// Every export streams. Its memory grows with the size of the array, one tick's
// events and the open jobs, and not with the length of the trace: many arrivals
// and completions are sorted through a temporary file. Each repeats
// [trace.Info.Caveats] in its metadata.
//
// From a cut or damaged trace an export writes a well-formed file of all that is
// sound, and then returns an error that wraps [trace.ErrTruncated] or
// [trace.ErrDamaged]. After any other error its output should be thrown away.
package export

import (
	"context"
	"iter"
	"math"
	"slices"

	"github.com/systole/systole/replay/internal/pegrid"
	"github.com/systole/systole/trace"
)

// Options configure an export. The zero Options export every event.
type Options struct {
	Filter trace.Filter
	// Flows are the elements whose journeys [Perfetto] draws as arrows. If there
	// are none, it draws those that Filter names with subscripts.
	Flows []trace.Element
	// Progress, if set, is told now and then how much of the work is done.
	Progress func(done, total int64)
}

// narrowHint ends every refusal that a filter would lift.
const narrowHint = "select less with --ticks, --on, --re, --element, --domain or --resource"

// progressEvery is the number of events between reports of progress.
const progressEvery = 1 << 14

// A selection is the events that an export covers, and what a quick first pass
// has learnt about them.
type selection struct {
	ctx    context.Context
	reader *trace.Reader
	opts   Options

	series []selectedSeries // those with a selected event, by ascending id
	ticks  trace.TickRange
	values int64 // events that carry a value
	marks  int64 // arrivals and completions
	damage error

	done, total, reported int64
}

// A selectedSeries is a series, its place among the reader's, and where its selected events are.
type selectedSeries struct {
	*trace.Series
	id  int
	pes *pegrid.Extent
}

func survey(ctx context.Context, r *trace.Reader, opts Options) (*selection, error) {
	s := &selection{ctx: ctx, reader: r, opts: opts}
	extents := make([]*pegrid.Extent, len(r.Series()))
	ticks := trace.TickRange{First: math.MaxUint64}
	for row, err := range s.rows(opts.Filter) {
		if err != nil {
			return nil, err
		}
		if extents[row.Series] == nil {
			extents[row.Series] = new(pegrid.Extent)
		}
		extents[row.Series].AddRow(row)
		ticks = trace.TickRange{First: min(ticks.First, row.First.Tick), Last: max(ticks.Last, row.First.Tick)}
		if row.First.Kind.HasValue() {
			s.values += int64(row.Len())
		} else {
			s.marks += int64(row.Len())
		}
	}
	for id, pes := range extents {
		if pes != nil {
			s.series = append(s.series, selectedSeries{&r.Series()[id], id, pes})
			s.ticks = ticks
		}
	}
	s.total = s.values + s.marks
	return s, ctx.Err()
}

// rows is [trace.Reader.Rows], except that it heeds the context, and notes
// damage in s where it would yield it.
func (s *selection) rows(f trace.Filter) iter.Seq2[*trace.Row, error] {
	return func(yield func(*trace.Row, error) bool) {
		for row, err := range s.reader.Rows(f) {
			if s.noteDamage(err) {
				return
			}
			if err == nil {
				err = s.ctx.Err()
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}

// noteDamage reports whether err is a fault of the trace, and keeps the first.
func (s *selection) noteDamage(err error) bool {
	damaged := trace.IsDamage(err)
	if damaged && s.damage == nil {
		s.damage = err
	}
	return damaged
}

// selects reports whether the filter lets events of a kind through.
func (s *selection) selects(k trace.Kind) bool {
	return len(s.opts.Filter.Kinds) == 0 || slices.Contains(s.opts.Filter.Kinds, k)
}

// only narrows the filter to some kinds, of which it must select at least one.
func (s *selection) only(kinds ...trace.Kind) trace.Filter {
	f := s.opts.Filter
	f.Kinds = slices.DeleteFunc(kinds, func(k trace.Kind) bool { return !s.selects(k) })
	return f
}

// eachValueRow visits the selected rows that carry values, in order of tick.
func (s *selection) eachValueRow(visit func(*trace.Row) error) error {
	if s.values == 0 {
		return nil
	}
	for row, err := range s.rows(s.only(trace.Inject, trace.Compute, trace.Eject)) {
		if err == nil {
			err = visit(row)
		}
		if err != nil {
			return err
		}
		s.advance(int64(row.Len()))
	}
	return nil
}

func (s *selection) advance(events int64) {
	s.done += events
	if s.opts.Progress != nil && s.done-s.reported >= progressEvery {
		s.reported = s.done
		s.opts.Progress(s.done, s.total)
	}
}

// finish gives the result of an export whose output is complete.
func (s *selection) finish() error {
	if s.opts.Progress != nil {
		s.opts.Progress(s.total, s.total)
	}
	return s.damage
}

// caveats lists every reason why the export may not show the whole run.
func (s *selection) caveats() []string {
	info := s.reader.Info()
	caveats := info.Caveats()
	if !s.opts.Filter.IsZero() {
		caveats = append(caveats, "the export was filtered to "+s.opts.Filter.String())
	}
	if s.damage != nil {
		caveats = append(caveats, s.damage.Error())
	}
	return caveats
}
