package perfmonitor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

// FromTrace analyses a trace over the given ticks, or all of it if ticks is nil.
//
// Without ticks it uses the tally stored in the trace, which is exact even where
// events were filtered or lost, and checks the rest of the file for damage.
//
// With ticks, or if there is no tally, it counts events. Arrivals and
// completions give the figures of a live monitor with that window; those of a
// resource that several writers recorded are taken in order of tick.
// A trace without those is counted by its compute events: all that a PE
// computes for one lattice point in one tick is a job, which completes at the
// next tick, and the window is cut to the cycles of the run.
//
// The snapshot is never nil. If the trace is cut or damaged it holds what is
// sound, and its Caveats say when it was made from incomplete events.
func FromTrace(r *trace.Reader, ticks *trace.TickRange) (*Snapshot, error) {
	if err := checkWindow(ticks); err != nil {
		return FromTally(trace.Tally{}), err
	}
	info := r.Info()
	stored, err := r.Tally()
	var s *Snapshot
	if stored != nil && ticks == nil {
		s, err = fromStored(r, stored, err)
	} else {
		s, err = fromEvents(r, ticks, stored, err)
	}
	s.Name, s.Caveats = info.Run.Name, slices.Concat(info.Caveats(), s.Caveats)
	return s, err
}

func fromStored(r *trace.Reader, stored *trace.Tally, tallyErr error) (*Snapshot, error) {
	s := FromTally(*stored)
	// The events are not needed, but a damaged trace must not pass for a whole one.
	info, err := r.Verify()
	if tallyErr != nil {
		s.Caveats = append(s.Caveats, "the trace is not whole, so resources may be missing from its stored counts")
	} else if err != nil || info.Events.Lost > 0 || !info.Filter.IsZero() {
		s.Caveats = append(s.Caveats, "these counts were stored apart from the events, and are exact all the same")
	}
	return s, cmp.Or(tallyErr, err)
}

func fromEvents(r *trace.Reader, ticks *trace.TickRange, stored *trace.Tally, tallyErr error) (*Snapshot, error) {
	count := countComputes
	if slices.ContainsFunc(r.Series(), isMark) {
		count = countMarks
	}
	t, err := count(r, ticks, stored)
	err = cmp.Or(err, tallyErr)
	s := FromTally(t)
	if info := r.Info(); err != nil || info.Events.Lost > 0 || !info.Filter.IsZero() {
		s.Caveats = append(s.Caveats, "these figures come from incomplete events")
	}
	if missing := countMissing(stored, &t); missing > 0 {
		s.Caveats = append(s.Caveats, fmt.Sprintf(
			"left out: %s with no events to count over a range of ticks; only the whole run's counts were stored", words.PlainPlural(missing, "resource")))
	}
	return s, err
}

func isMark(s trace.Series) bool { return !s.Kind.HasValue() }

// countMissing returns how many resources of the stored tally t lacks. Those it
// has come first, in the stored order.
func countMissing(stored, t *trace.Tally) int {
	if stored == nil {
		return 0
	}
	found := 0
	for i := range stored.Counts {
		if found < len(t.Counts) && t.Counts[found].Resource == stored.Counts[i].Resource {
			found++
		}
	}
	return len(stored.Counts) - found
}

// countMarks plays the arrivals and completions to a new monitor. It reads them
// all, since earlier jobs reach into the window and later calls may be anomalies.
func countMarks(r *trace.Reader, ticks *trace.TickRange, stored *trace.Tally) (trace.Tally, error) {
	m := &PerfMonitor{window: ticks}
	series := r.Series()
	if stored != nil {
		// Take the live monitor's order, and its resources that had nothing to record.
		recorded := map[trace.Resource]bool{}
		for _, s := range series {
			recorded[s.Resource] = recorded[s.Resource] || isMark(s)
		}
		for _, c := range stored.Counts {
			if recorded[c.Resource] || c == (trace.Counts{Resource: c.Resource}) {
				m.Handle(c.Resource)
			}
		}
	}
	handles := make([]*Handle, len(series))
	for i, s := range series {
		if isMark(s) {
			handles[i] = m.Handle(s.Resource)
		}
	}
	err := replayMarks(r, handles)
	return m.tally(), err
}
