package export

import (
	"cmp"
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

func (t *traffic) count(kind trace.Kind) {
	if kind == trace.Arrival {
		t.arrivals++
	} else {
		t.completions++
	}
}

func (t *traffic) add(more traffic) {
	t.arrivals += more.arrivals
	t.completions += more.completions
}

// jobs is negative if arrivals were lost.
func (t *traffic) jobs() int64 { return t.arrivals - t.completions }

// A mark is an arrival or a completion.
type mark struct {
	queue *queue
	kind  trace.Kind
	spill.IDs
}

// A turn is all that arrives at one queue, and all that it completes, in one tick.
type turn struct {
	tick  uint64
	queue *queue
	traffic
}

// endsTurn reports whether one of a tick's marks is the last of its queue.
func endsTurn(marks []mark, i int) bool {
	return i+1 == len(marks) || marks[i+1].queue != marks[i].queue
}

// queues puts arrivals and completions in order of tick, which a trace does not.
type queues struct {
	selection  *selection
	all        []*queue
	bySeries   []*queue
	byResource map[trace.Resource]*queue
}

// newQueues finds the selected resources.
func newQueues(s *selection) *queues {
	series := s.reader.Series()
	q := &queues{selection: s, bySeries: make([]*queue, len(series)), byResource: map[trace.Resource]*queue{}}
	anyMark := s.opts.Filter
	anyMark.Ticks = nil
	anyMark.Jobs = nil
	for id, one := range series {
		res := one.Resource
		if one.Kind.HasValue() || !anyMark.Match(&trace.Event{Kind: one.Kind, Domain: res.Domain, PE: res.PE, Resource: res}) {
			continue
		}
		if q.byResource[res] == nil {
			q.byResource[res] = &queue{index: len(q.all), resource: res}
			q.all = append(q.all, q.byResource[res])
		}
		q.bySeries[id] = q.byResource[res]
	}
	return q
}

// countEarlier counts what happened at each queue before the selected ticks.
func (q *queues) countEarlier() error {
	window := q.selection.opts.Filter.Ticks
	if len(q.all) == 0 || window == nil || window.First == 0 {
		return nil
	}
	for row, err := range q.rows(trace.TickRange{Last: window.First - 1}) {
		if err != nil {
			return err
		}
		for range row.Len() {
			q.bySeries[row.Series].count(row.First.Kind)
		}
	}
	return nil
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
		err := q.eachTick(q.selection.ticks, func(tick uint64, marks []mark) error {
			q.selection.advance(int64(len(marks)))
			var sum traffic
			for i, m := range marks {
				sum.count(m.kind)
				if !endsTurn(marks, i) {
					continue
				}
				if !yield(turn{tick, m.queue, sum}, nil) {
					return errStopped
				}
				sum = traffic{}
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(turn{}, err)
		}
	}
}

// eachTick sorts the marks of some ticks that the rest of the filter selects.
// It visits those of each tick by queue, with arrivals before completions.
func (q *queues) eachTick(ticks trace.TickRange, visit func(tick uint64, marks []mark) error) error {
	sorter := spill.NewSorter(sortBudget)
	defer sorter.Close()
	var record []byte
	for row, err := range q.rows(ticks) {
		if err != nil {
			return err
		}
		record = binary.AppendUvarint(record[:0], uint64(row.Series))
		record = spill.AppendIDs(record, &row.First)
		for range row.Len() {
			if err := sorter.Add(row.First.Tick, record); err != nil {
				return err
			}
		}
	}
	var now uint64
	var marks []mark
	endTick := func() error {
		if len(marks) == 0 {
			return nil
		}
		slices.SortStableFunc(marks, func(a, b mark) int { return cmp.Or(a.queue.index-b.queue.index, cmp.Compare(a.kind, b.kind)) })
		err := cmp.Or(visit(now, marks), q.selection.ctx.Err())
		marks = marks[:0]
		return err
	}
	series := q.selection.reader.Series()
	err := sorter.Each(func(tick uint64, record []byte) error {
		if tick != now {
			if err := endTick(); err != nil {
				return err
			}
		}
		now = tick
		id, n := binary.Uvarint(record)
		marks = append(marks, mark{q.bySeries[id], series[id].Kind, spill.ReadIDs(record[n:])})
		return nil
	})
	if err != nil {
		return err
	}
	return endTick()
}
