package perfmonitor

import (
	"slices"

	"github.com/systole/systole/trace"
)

var marks = trace.Filter{Kinds: []trace.Kind{trace.Arrival, trace.Completion}}

// replayMarks makes each arrival and completion of r a call on the handle of its series.
func replayMarks(r *trace.Reader, handles []*Handle) (err error) {
	const none, several = -1, -2
	writers := slices.Repeat([]int{none}, len(handles)) // by series
	for row, failure := range r.Rows(marks) {
		if err = failure; err != nil {
			break
		}
		if w := &writers[row.Series]; *w == none {
			*w = row.Writer
		} else if *w != row.Writer {
			*w = several
		}
		if h := handles[row.Series]; row.First.Kind == trace.Arrival {
			h.Arrival(row.First.Tick)
		} else {
			h.Completion(row.First.Tick)
		}
	}

	// A trace keeps the order of calls only within a writer, so across writers
	// what looks like an anomaly may be the work of the merge.
	first, shuffled := map[*Handle]int{}, map[*Handle]*stamps{}
	for series, w := range writers {
		if h := handles[series]; w != none && h.anomalies > 0 {
			if other, seen := first[h]; w == several || seen && other != w {
				shuffled[h] = new(stamps)
			}
			first[h] = w
		}
	}
	if len(shuffled) > 0 {
		replaySorted(r, handles, shuffled)
	}
	return err
}

// stamps are the ticks of all the calls on one resource.
type stamps struct{ arrivals, completions []uint64 }

// replaySorted counts the shuffled handles afresh, with their calls in order of tick.
func replaySorted(r *trace.Reader, handles []*Handle, shuffled map[*Handle]*stamps) {
	for row, err := range r.Rows(marks) {
		if err != nil {
			break // the first pass met it too
		}
		switch s := shuffled[handles[row.Series]]; {
		case s == nil:
		case row.First.Kind == trace.Arrival:
			s.arrivals = append(s.arrivals, row.First.Tick)
		default:
			s.completions = append(s.completions, row.First.Tick)
		}
	}
	for h, s := range shuffled {
		*h = Handle{resource: h.resource, window: h.window}
		slices.Sort(s.arrivals)
		slices.Sort(s.completions)
		// Within a tick arrivals come first, since a job may take no time.
		next := 0
		for _, tick := range s.completions {
			for ; next < len(s.arrivals) && s.arrivals[next] <= tick; next++ {
				h.Arrival(s.arrivals[next])
			}
			h.Completion(tick)
		}
		for _, tick := range s.arrivals[next:] {
			h.Arrival(tick)
		}
	}
}
