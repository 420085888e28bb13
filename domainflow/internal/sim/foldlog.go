package sim

import (
	"maps"
	"slices"
	"strconv"

	"github.com/systole/systole/trace"
)

// maxLoggedFolds bounds the folds of a domain that a trace has operations for.
const maxLoggedFolds = 1 << 12

// A foldLog records the folds of a fixed array and the stalls before them as
// operations. Each runs from its first tick to the one after its last.
type foldLog struct {
	run    *Run
	parent trace.OpID
	open   map[trace.OpID]int64 // the first tick of each
}

// logFolds returns nil if there is only one fold, and it does not stall.
func (r *Run) logFolds(parent trace.OpID) *foldLog {
	t := r.Timetable
	if t == nil || len(t.Folds) == 1 && t.StallCycles == 0 {
		return nil
	}
	l, next := &foldLog{r, parent, map[trace.OpID]int64{}}, 0
	r.Feed(0, func(tick int64) int64 {
		for ; next < min(len(t.Folds), maxLoggedFolds); next++ {
			if due := t.Opens(&t.Folds[next]) - t.StallBefore(next); due > tick {
				return due
			}
			l.begin(next)
		}
		return Never
	})
	return l
}

func (l *foldLog) begin(place int) {
	t := l.run.Timetable
	f := &t.Folds[place]
	first := t.Opens(f) + 1
	if stall := t.StallBefore(place); stall > 0 {
		l.add("stall", first-stall, first, map[string]string{})
	}
	tags := map[string]string{"index": strconv.Itoa(place)}
	if t.Array != nil {
		tags["tile"] = t.FormatTile(f.Index)
	}
	if read, written, known := t.FoldBytes(place); known {
		tags["read_bytes"] = strconv.FormatInt(read, 10)
		tags["write_bytes"] = strconv.FormatInt(written, 10)
	}
	l.add("fold", first, f.End+t.Unloading+1, tags)
}

func (l *foldLog) add(name string, from, until int64, tags map[string]string) {
	if l.run.Domain.Name != "" {
		tags["domain"] = l.run.Domain.Name
	}
	id := l.run.Recorder.Begin(name, l.parent, trace.Moment{Tick: uint64(l.run.Start + from), Tags: tags})
	l.open[id] = from
	l.run.Feed(until, func(int64) int64 {
		l.close(id, until, trace.Completed)
		return Never
	})
}

func (l *foldLog) close(id trace.OpID, tick int64, status trace.Status) {
	l.run.Recorder.End(id, status, trace.Moment{Tick: uint64(l.run.Start + tick)})
	delete(l.open, id)
}

// end closes what a run that stopped in a tick left open. The log may be nil.
func (l *foldLog) end(tick int64, status trace.Status) {
	if l == nil {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(l.open)) {
		l.close(id, max(tick+1, l.open[id]), status)
	}
}
