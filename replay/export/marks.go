package export

import (
	"encoding/binary"
	"errors"
	"iter"
	"slices"

	"github.com/systole/systole/replay/internal/spill"
	"github.com/systole/systole/trace"
)

// sortBudget is the bytes of arrivals and completions that are sorted in memory.
const sortBudget = 8 << 20

// A queue is a resource that has arrivals or completions, and how many so far.
type queue struct {
	index    int
	resource trace.Resource
	traffic
}

type traffic struct{ arrivals, completions int64 }

func trafficOf(kind trace.Kind, events int) traffic {
	if kind == trace.Arrival {
		return traffic{arrivals: int64(events)}
	}
	return traffic{completions: int64(events)}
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
			q.bySeries[row.Series].add(trafficOf(row.First.Kind, row.Len()))
		}
	}
	return q, nil
}

func (q *queues) rows(ticks trace.TickRange) iter.Seq2[*trace.Row, error] {
	f := q.selection.only(trace.Arrival, trace.Completion)
	f.Ticks = &ticks
	return q.selection.rows(f)
}

// errStopped ends a visit that its consumer has left.
var errStopped = errors.New("stopped")

// turns yields the selected turns by tick, and then by queue.
func (q *queues) turns() iter.Seq2[turn, error] {
	return func(yield func(turn, error) bool) {
		if q.selection.marks == 0 {
			return
		}
		err := q.eachTick(func(turns []turn) error {
			for _, t := range turns {
				q.selection.advance(t.arrivals + t.completions)
				if !yield(t, nil) {
					return errStopped
				}
			}
			return q.selection.ctx.Err()
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(turn{}, err)
		}
	}
}

// eachTick sorts the selected arrivals and completions, and visits the turns of each tick.
func (q *queues) eachTick(visit func([]turn) error) error {
	sorter := spill.NewSorter(sortBudget)
	defer sorter.Close()
	var record []byte
	for row, err := range q.rows(q.selection.ticks) {
		if err != nil {
			return err
		}
		record = append(record[:0], byte(row.First.Kind))
		record = binary.AppendUvarint(record, uint64(q.bySeries[row.Series].index))
		record = binary.AppendUvarint(record, uint64(row.Len()))
		if err := sorter.Add(row.First.Tick, record); err != nil {
			return err
		}
	}
	var turns []turn
	places := make([]int, len(q.all)) // of each queue in turns, if it is there
	endTick := func() error {
		slices.SortFunc(turns, func(a, b turn) int { return a.queue.index - b.queue.index })
		err := visit(turns)
		turns = turns[:0]
		return err
	}
	err := sorter.Each(func(tick uint64, record []byte) error {
		if len(turns) > 0 && turns[0].tick != tick {
			if err := endTick(); err != nil {
				return err
			}
		}
		index, n := binary.Uvarint(record[1:])
		events, _ := binary.Uvarint(record[1+n:])
		if at := places[index]; at >= len(turns) || turns[at].queue != q.all[index] {
			places[index] = len(turns)
			turns = append(turns, turn{tick: tick, queue: q.all[index]})
		}
		turns[places[index]].add(trafficOf(trace.Kind(record[0]), int(events)))
		return nil
	})
	if err != nil {
		return err
	}
	return endTick()
}
