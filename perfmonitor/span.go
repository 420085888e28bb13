package perfmonitor

import (
	"fmt"
	"math"

	"github.com/systole/systole/trace"
)

// A span is the ticks from start up to but not including end. Unlike a
// [trace.TickRange], it can be empty.
type span struct{ start, end uint64 }

// spanOf converts r. A nil range holds every tick.
func spanOf(r *trace.TickRange) span {
	if r == nil {
		return span{0, math.MaxUint64}
	}
	return span{r.First, saturatingAdd(r.Last, 1)}
}

func (s span) ticks() uint64 { return ticksBetween(s.start, s.end) }

// cover returns the least span that holds both s and t.
func (s span) cover(t span) span {
	switch {
	case t.ticks() == 0:
		return s
	case s.ticks() == 0:
		return t
	}
	return span{min(s.start, t.start), max(s.end, t.end)}
}

func (s span) intersect(t span) span { return span{max(s.start, t.start), min(s.end, t.end)} }

func ticksBetween(from, to uint64) uint64 { return max(from, to) - from }

func checkWindow(window *trace.TickRange) error {
	if window != nil && window.Last < window.First {
		return fmt.Errorf("perfmonitor: the window %d:%d ends before it begins", window.First, window.Last)
	}
	return nil
}
