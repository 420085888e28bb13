package export

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/systole/systole/trace"
)

// windowTurns is the most turns that are sorted in memory at once.
const windowTurns = 1 << 16

// A queue is a resource that has arrivals or completions, and how many so far.
type queue struct {
	index    int
	resource trace.Resource
	traffic
}

type traffic struct{ arrivals, completions int64 }

func (t *traffic) count(row *trace.Row) {
	if row.First.Kind == trace.Arrival {
		t.arrivals += int64(row.Len())
	} else {
		t.completions += int64(row.Len())
	}
}

func (t *traffic) add(more traffic) {
	t.arrivals += more.arrivals
	t.completions += more.completions
}

// jobs is negative if arrivals were lost.
func (t *traffic) jobs() int64 { return t.arrivals - t.completions }

// A turn is all that arrives at one queue, and all that it completes, in one tick.
type turn struct {
	tick  uint64
	queue *queue
	traffic
}

// queues puts arrivals and completions in order of tick, which a trace does not.
type queues struct {
	selection *selection
	all       []*queue
	bySeries  []*queue
}

// newQueues finds the selected resources, and counts what happened at each
// before the selected ticks.
func newQueues(s *selection) (*queues, error) {
	series := s.reader.Series()
	q := &queues{selection: s, bySeries: make([]*queue, len(series))}
	byResource := map[trace.Resource]*queue{}
	anyTick := s.opts.Filter
	anyTick.Ticks = nil
	for id, one := range series {
		res := one.Resource
		if one.Kind.HasValue() || !anyTick.Match(&trace.Event{Kind: one.Kind, Domain: res.Domain, PE: res.PE}) {
			continue
		}
		if byResource[res] == nil {
			byResource[res] = &queue{index: len(q.all), resource: res}
			q.all = append(q.all, byResource[res])
		}
		q.bySeries[id] = byResource[res]
	}
	if window := s.opts.Filter.Ticks; len(q.all) > 0 && window != nil && window.First > 0 {
		for row, err := range q.rows(trace.TickRange{Last: window.First - 1}) {
			if err != nil {
				return nil, err
			}
			q.bySeries[row.Series].count(row)
		}
	}
	return q, nil
}

func (q *queues) rows(ticks trace.TickRange) iter.Seq2[*trace.Row, error] {
	f := q.selection.only(trace.Arrival, trace.Completion)
	f.Ticks = &ticks
	return q.selection.rows(f)
}

// turns yields the selected turns by tick. It reads a window of ticks at a
// time, whose width follows their density.
func (q *queues) turns() iter.Seq2[turn, error] {
	return func(yield func(turn, error) bool) {
		s := q.selection
		if s.marks == 0 {
			return
		}
		from, last := s.ticks.First, s.ticks.Last
		reach := (last - from) / uint64(2*s.marks/windowTurns+1)
		for {
			reach = min(reach, last-from)
			turns, fits, err := q.window(trace.TickRange{First: from, Last: from + reach})
			if err != nil {
				yield(turn{}, err)
				return
			}
			if !fits {
				reach /= 2
				continue
			}
			for _, t := range turns {
				s.advance(t.arrivals + t.completions)
				if !yield(t, nil) {
					return
				}
			}
			if from+reach == last {
				return
			}
			from += reach + 1
			if len(turns) < windowTurns/4 {
				reach |= reach<<1 | 1
			}
		}
	}
}

// window sorts the turns of some ticks, unless they are too many. A single tick always fits.
func (q *queues) window(ticks trace.TickRange) (turns []turn, fits bool, err error) {
	type key struct {
		tick  uint64
		queue *queue
	}
	found := map[key]turn{}
	for row, err := range q.rows(ticks) {
		if err != nil {
			return nil, false, err
		}
		k := key{row.First.Tick, q.bySeries[row.Series]}
		t := turn{k.tick, k.queue, found[k].traffic}
		t.count(row)
		found[k] = t
		if len(found) > windowTurns && ticks.First < ticks.Last {
			return nil, false, nil
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b turn) int {
		return cmp.Or(cmp.Compare(a.tick, b.tick), a.queue.index-b.queue.index)
	}), true, nil
}
