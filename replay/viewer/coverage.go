package viewer

import (
	"fmt"
	"math"
	"slices"

	"github.com/systole/systole/trace"
)

// A gap is ticks from which events may be missing. A PE with no event there is
// not known to be idle.
type gap struct {
	ticksView
	Ticks string `json:"ticks"` // in words
	Cause string `json:"cause"` // a clause that ends in those words
}

func newGap(cause string, ticks trace.TickRange) gap {
	return gap{ticksView(ticks), ticksText(ticks), cause + ticksText(ticks)}
}

// lossGaps returns the gaps that the recorder knew of.
func lossGaps(info trace.Info, within *trace.TickRange) []gap {
	gaps := []gap{}
	for _, l := range info.Losses {
		if l.Events > 0 && within.Overlaps(l.Ticks) {
			gaps = append(gaps, newGap("events were lost in ", l.Ticks))
		}
	}
	return gaps
}

// damageGaps returns the gaps that a cut or damage has left, or that a growing
// trace has yet to fill. It reads the given ticks.
func damageGaps(r *trace.Reader, within *trace.TickRange, growing bool) []gap {
	var gaps []gap
	for _, ticks := range r.Gaps(within) {
		cause := "the trace is damaged in "
		switch {
		case !within.Overlaps(ticks):
			continue
		case ticks.Last == math.MaxUint64 && growing:
			cause = "the run has yet to write all of "
		case ticks.Last == math.MaxUint64:
			cause = "the trace is cut, and may lack events of "
		}
		gaps = append(gaps, newGap(cause, ticks))
	}
	return gaps
}

func ticksText(ticks trace.TickRange) string {
	switch ticks.Last {
	case ticks.First:
		return fmt.Sprintf("tick %d", ticks.First)
	case math.MaxUint64:
		return fmt.Sprintf("tick %d and later", ticks.First)
	}
	return fmt.Sprintf("ticks %d to %d", ticks.First, ticks.Last)
}

// blindSpot returns a clause that says why, in any tick, a PE with no event may
// have been at work. It is empty if there is no such reason. The filter is the reader's own.
func blindSpot(info trace.Info, filter trace.Filter) string {
	source := info.Run.Source
	switch {
	case hidesWork(info.Filter, info.Events):
		return "recording was filtered to " + info.Filter.String()
	case hidesWork(filter, info.Events):
		return "events were filtered to " + filter.String()
	case source == nil:
		return ""
	case len(source.Missing) > 0:
		return source.Missing[0]
	case len(source.Probes) > 0:
		return "only some signals were imported"
	}
	return ""
}

// hidesWork reports whether a filter may leave out the work of a PE that it selects.
func hidesWork(f trace.Filter, held trace.EventCounts) bool {
	if len(f.Res)+len(f.Elements)+len(f.Jobs) > 0 || len(f.Resources) > 0 && held.Compute > 0 {
		return true
	}
	work := []trace.Kind{trace.Compute}
	if held.Arrival+held.Completion > 0 {
		work = markKinds
	}
	return len(f.Kinds) > 0 && slices.ContainsFunc(work, func(k trace.Kind) bool { return !slices.Contains(f.Kinds, k) })
}
