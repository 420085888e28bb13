package replay

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

// maxIntervals bounds those of one resource, most of which may be empty.
const maxIntervals = 10_000_000

// An intervalSurvey describes the points of the intervals that a plan selects.
type intervalSurvey struct {
	starts    trace.TickRange
	series    map[intervalSeries]bool
	resources map[trace.Resource]bool
}

type intervalSeries struct {
	resource trace.Resource
	writer   int
	sub      int64
}

// An intervalWriter turns rows, in the file's order, into the points of intervals.
//
// Counting a PE's work needs its domain's computations in order of tick, which
// only one writer promises. So a domain's second and later writers each get a
// counter of their own, and their points the tag writer.
type intervalWriter struct {
	*summarizer
	ctx      context.Context
	firsts   map[string]int                       // the first writer of each domain
	counters map[int]*perfmonitor.IntervalCounter // by the tag writer
}

// untagged stands for the tag writer where there is none.
const untagged = -1

var intervalKinds = []trace.Kind{trace.Compute, trace.Arrival, trace.Completion}

func newIntervalWriter(ctx context.Context, s *summarizer) *intervalWriter {
	return &intervalWriter{summarizer: s, ctx: ctx, firsts: map[string]int{}, counters: map[int]*perfmonitor.IntervalCounter{}}
}

// eachInterval writes the intervals of a trace that is not growing.
func (p *plan) eachInterval(ctx context.Context, s *summarizer) error {
	if p.Interval == 0 {
		return nil
	}
	if err := p.checkIntervals(); err != nil {
		return err
	}
	intervals := newIntervalWriter(ctx, s)
	w := &walker{plan: p, ctx: ctx}
	if err := w.eachNewRow(p.reader.Tail(trace.Filter{Kinds: intervalKinds}), intervals.add); err != nil {
		return err
	}
	p.fault = cmp.Or(p.fault, w.readFault)
	return intervals.close()
}

func (p *plan) checkIntervals() error {
	ticks := p.info.Ticks
	if n := (ticks.Last - ticks.First) / p.Interval; n > maxIntervals {
		return refuse("ticks %v make %d intervals of %d, more than %d; use a longer --interval", ticks, n, p.Interval, maxIntervals)
	}
	return nil
}

func (w *intervalWriter) add(row *trace.Row) (err error) {
	writer := untagged
	if e := &row.First; e.Kind == trace.Compute {
		first, known := w.firsts[e.Domain]
		if !known {
			w.firsts[e.Domain] = row.Writer
		} else if first != row.Writer {
			writer = row.Writer
		}
	}
	counter := w.counters[writer]
	if counter == nil {
		counter, err = perfmonitor.NewIntervalCounter(perfmonitor.IntervalOptions{Length: w.Interval},
			func(r trace.Resource, i *perfmonitor.Interval) error { return w.write(&r, writer, i) })
		if err != nil {
			return err
		}
		w.counters[writer] = counter
	}
	return counter.Add(row, &w.reader.Series()[row.Series])
}

func (w *intervalWriter) close() error {
	var anomalies uint64
	for _, writer := range slices.Sorted(maps.Keys(w.counters)) {
		if err := w.counters[writer].Close(); err != nil {
			return err
		}
		anomalies += w.counters[writer].Anomalies()
	}
	switch {
	case w.checked == nil: // the survey has said it
	case len(w.counters) == 0:
		w.caveats = append(w.caveats, "there are no intervals, since the trace has no computations, arrivals or completions")
	case anomalies > 0:
		w.caveats = append(w.caveats, fmt.Sprintf("some intervals are inexact; arrivals and completions out of order or unpaired: %d", anomalies))
	}
	return nil
}

// write emits one point, if the filter selects its resource and any of its ticks.
func (w *intervalWriter) write(r *trace.Resource, writer int, i *perfmonitor.Interval) error {
	// A short last interval counts as whole, so that its start alone says whether it is selected.
	ticks := trace.TickRange{First: i.Start, Last: i.Start + min(w.Interval-1, math.MaxUint64-i.Start)}
	if !w.selectsPlace(r) || !w.Filter.Ticks.Overlaps(ticks) {
		return context.Cause(w.ctx)
	}
	time, sub := w.place(i.Start)
	if w.checked != nil {
		w.intervals.note(i.Start, intervalSeries{*r, writer, sub})
		w.err = cmp.Or(w.err, w.checkTimes())
	}
	w.begin(intervalTable)
	w.tag(keyDomain, "domain", r.Domain)
	w.tag(keyInterval, "interval", strconv.FormatUint(w.Interval, 10))
	w.tag(keyPE, "PE", placeOf(r))
	w.tag(keyResource, "resource", perfmonitor.Label(*r))
	w.tag(keyResourceKind, "kind of resource", r.Kind)
	w.tag(keyRun, "run id", w.run)
	w.tag(keySchema, "schema", w.Schema.String())
	if sub > 0 {
		w.enc.AddTag(keySub, strconv.FormatInt(sub, 10))
	}
	if writer != untagged {
		w.enc.AddTag("writer", strconv.Itoa(writer))
	}
	w.count(fieldFirstTick, i.Start)
	w.count("ticks", i.Ticks)
	w.count("arrivals", i.Arrivals)
	w.count("completions", i.Completions)
	w.count("busy", i.Busy)
	w.count("peak", i.PeakQueue)
	w.ratio("utilization", i.Utilization)
	w.ratio("throughput", i.Throughput)
	w.ratio("mean_queue", i.MeanQueue)
	w.latency(i.Latency)
	w.endAt(time)
	return cmp.Or(w.err, context.Cause(w.ctx))
}

func (s *intervalSurvey) note(start uint64, series intervalSeries) {
	if s.series == nil {
		s.series = map[intervalSeries]bool{}
		s.resources = map[trace.Resource]bool{}
	}
	s.starts = including(s.starts, start)
	s.series[series] = true
	s.resources[series.resource] = true
}
