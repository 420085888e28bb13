package perfmonitor

import (
	"cmp"
	"slices"

	"github.com/systole/systole/trace"
)

var marks = trace.Filter{Kinds: []trace.Kind{trace.Arrival, trace.Completion}}

func isMark(s trace.Series) bool { return !s.Kind.HasValue() }

// A mark is an arrival or a completion at a resource that is known otherwise.
type mark struct {
	tick, job uint64
	kind      trace.Kind
	hasJob    bool
}

func markOf(e *trace.Event) mark { return mark{e.Tick, e.Job, e.Kind, e.HasJob} }

// play makes the call that recorded a mark.
func (h *Handle) play(m mark) {
	switch {
	case m.kind == trace.Arrival && m.hasJob:
		h.JobArrival(m.tick, m.job)
	case m.kind == trace.Arrival:
		h.Arrival(m.tick)
	case m.hasJob:
		h.JobCompletion(m.tick, m.job)
	default:
		h.Completion(m.tick)
	}
}

// countMarks plays the arrivals and completions to a new monitor. It reads them
// all, since earlier jobs reach into the window and later calls may be anomalies.
func (a *analysis) countMarks() (trace.Tally, error) {
	m := &PerfMonitor{window: a.window}
	series := a.reader.Series()
	declared := map[trace.Resource]trace.Servers{} // has every resource with marks
	for _, s := range series {
		if isMark(s) {
			declared[s.Resource] = cmp.Or(s.Servers, declared[s.Resource])
		}
	}
	if a.stored != nil {
		// Take the live monitor's order, and its resources that had nothing to record.
		for _, c := range a.stored.Counts {
			if _, recorded := declared[c.Resource]; recorded || c == (trace.Counts{Resource: c.Resource, Servers: c.Servers}) {
				m.Handle(c.Resource)
				declared[c.Resource] = cmp.Or(c.Servers, declared[c.Resource])
			}
		}
	}
	bySeries := make([]*Handle, len(series))
	for i, s := range series {
		if isMark(s) {
			bySeries[i] = m.Handle(s.Resource)
		}
	}
	start := func(h *Handle) {
		*h = Handle{resource: h.resource, window: h.window}
		_ = h.SetServers(cmp.Or(a.serversOf(h.resource), declared[h.resource])) // they are valid, and h is new
		if a.grid != nil && a.selects(h.resource) {
			delete(a.intervals, h.resource)
			h.logIntervals(a.grid, settleBatch)
		}
	}
	for _, h := range m.handles {
		start(h)
	}
	shuffled, err := replayMarks(a.reader, bySeries)
	for h, sorted := range sortedMarks(a.reader, bySeries, shuffled) {
		start(h)
		for _, m := range sorted {
			h.play(m)
		}
	}
	t := m.tally()
	if a.grid != nil {
		a.grid.window.end = saturatingAdd(t.Start, t.Ticks)
		finishIntervals(m.handles)
	}
	return t, err
}

// replayMarks makes each arrival and completion of r a call on the handle of its
// series. A trace keeps the order of calls only within a writer, so it returns
// the handles of several writers whose anomalies may be the work of the merge.
func replayMarks(r *trace.Reader, bySeries []*Handle) (shuffled []*Handle, damage error) {
	const none, several = -1, -2
	writers := slices.Repeat([]int{none}, len(bySeries))
	for row, err := range r.Rows(marks) {
		if err != nil {
			damage = err
			break
		}
		if w := &writers[row.Series]; *w == none {
			*w = row.Writer
		} else if *w != row.Writer {
			*w = several
		}
		bySeries[row.Series].play(markOf(&row.First))
	}
	first := map[*Handle]int{}
	for series, w := range writers {
		if h := bySeries[series]; w != none && h.anomalies > 0 {
			if other, seen := first[h]; w == several || seen && other != w {
				shuffled = append(shuffled, h)
			}
			first[h] = w
		}
	}
	return shuffled, damage
}

// sortedMarks returns all the marks of the wanted handles, in order of tick.
func sortedMarks(r *trace.Reader, bySeries, wanted []*Handle) map[*Handle][]mark {
	if len(wanted) == 0 {
		return nil
	}
	byHandle := map[*Handle][]mark{}
	for _, h := range wanted {
		byHandle[h] = nil
	}
	for row, err := range r.Rows(marks) {
		if err != nil {
			break // the first pass met it too
		}
		h := bySeries[row.Series]
		if earlier, ok := byHandle[h]; ok {
			byHandle[h] = append(earlier, markOf(&row.First))
		}
	}
	for _, list := range byHandle {
		// Within a tick arrivals come first, since a job may take no time.
		slices.SortStableFunc(list, func(a, b mark) int { return cmp.Or(cmp.Compare(a.tick, b.tick), cmp.Compare(a.kind, b.kind)) })
	}
	return byHandle
}
