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
	s, err := Analyze(r, AnalyzeOptions{Ticks: ticks})
	if s == nil {
		s = FromTally(trace.Tally{})
	}
	return s, err
}

func (a *analysis) fromStored(tallyErr error) (*Snapshot, error) {
	t := *a.stored
	recounted := a.Interval > 0 || len(a.Servers) > 0
	if recounted {
		if t.Ticks > 0 {
			a.window = &trace.TickRange{First: t.Start, Last: saturatingAdd(t.Start, t.Ticks-1)}
		}
		counted, err := a.recount()
		if counted == nil {
			return nil, err
		}
		t.Counts = a.withOverrides(counted)
	}
	s, err := a.snapshot(t)
	if err != nil {
		return nil, err
	}
	// The events may not be needed, but a damaged trace must not pass for a whole one.
	info, err := a.reader.Verify()
	incomplete := err != nil || info.Events.Lost > 0 || !info.Filter.IsZero()
	switch {
	case tallyErr != nil:
		s.Caveats = append(s.Caveats, "the trace is not whole, so resources may be missing from its stored counts")
	case incomplete && recounted:
		s.Caveats = append(s.Caveats, "intervals, and the figures of resources given other servers, come from incomplete events")
	case incomplete:
		s.Caveats = append(s.Caveats, "these counts were stored apart from the events, and are exact all the same")
	}
	return s, cmp.Or(tallyErr, err)
}

// withOverrides returns the stored counts, with those from the events in their
// place for each resource that was given other servers.
func (a *analysis) withOverrides(counted *trace.Tally) []trace.Counts {
	counts := slices.Clone(a.stored.Counts)
	place := map[trace.Resource]int{}
	for i := range counts {
		place[counts[i].Resource] = i
	}
	for _, c := range counted.Counts {
		if a.serversOf(c.Resource) == 0 {
			continue
		}
		if at, stored := place[c.Resource]; stored {
			counts[at] = c
		} else {
			counts = append(counts, c)
		}
	}
	return counts
}

func (a *analysis) fromEvents(tallyErr error) (*Snapshot, error) {
	t, err := a.recount()
	if t == nil {
		return nil, err
	}
	err = cmp.Or(err, tallyErr)
	s, refusal := a.snapshot(*t)
	if refusal != nil {
		return nil, cmp.Or(err, refusal) // damage may be why the resource is missing
	}
	if info := a.reader.Info(); err != nil || info.Events.Lost > 0 || !info.Filter.IsZero() {
		s.Caveats = append(s.Caveats, "these figures come from incomplete events")
	}
	if missing := countMissing(a.stored, t); missing > 0 {
		s.Caveats = append(s.Caveats, fmt.Sprintf(
			"left out: %s with no events to count over a range of ticks; only the whole run's counts were stored", words.PlainPlural(missing, "resource")))
	}
	return s, err
}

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
