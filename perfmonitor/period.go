package perfmonitor

import (
	"fmt"
	"math"

	"github.com/systole/systole/trace"
)

// A period is the ticks from start up to but not including end. Unlike a
// [trace.TickRange], it can be empty.
type period struct{ start, end uint64 }

// periodOf converts r. A nil range holds every tick.
func periodOf(r *trace.TickRange) period {
	if r == nil {
		return period{0, math.MaxUint64}
	}
	return period{r.First, saturatingAdd(r.Last, 1)}
}

func (s period) ticks() uint64 { return ticksBetween(s.start, s.end) }

// cover returns the least period that holds both s and t.
func (s period) cover(t period) period {
	switch {
	case t.ticks() == 0:
		return s
	case s.ticks() == 0:
		return t
	}
	return period{min(s.start, t.start), max(s.end, t.end)}
}

func (s period) intersect(t period) period { return period{max(s.start, t.start), min(s.end, t.end)} }

func ticksBetween(from, to uint64) uint64 { return max(from, to) - from }

func checkWindow(window *trace.TickRange) error {
	if window != nil && window.Last < window.First {
		return fmt.Errorf("perfmonitor: the window %d:%d ends before it begins", window.First, window.Last)
	}
	return nil
}
