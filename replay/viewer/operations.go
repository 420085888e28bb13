package viewer

import (
	"maps"
	"slices"
	"time"

	"github.com/systole/systole/trace"
)

// mostOperations bounds the rows of the page's timeline.
const mostOperations = 1000

type operationView struct {
	ticksView
	Name    string            `json:"name"`
	Depth   int               `json:"depth"`
	Instant bool              `json:"instant"`
	Status  trace.Status      `json:"status"`
	Start   float64           `json:"start"` // in seconds from the first
	Seconds float64           `json:"seconds"`
	Tags    map[string]string `json:"tags"`
}

// viewOperations lists operations with children under their parents, and counts
// those left out. One that never ended lasts as long as the trace.
func viewOperations(ops []trace.Operation, lastTick uint64) (views []operationView, more int) {
	views = []operationView{}
	if len(ops) == 0 {
		return views, 0
	}
	children := map[trace.OpID][]*trace.Operation{}
	known := map[trace.OpID]bool{}
	first, last := ops[0].Begin.Time, ops[0].Begin.Time
	for i := range ops {
		o := &ops[i]
		parent := o.Parent
		if !known[parent] {
			parent = 0
		}
		children[parent], known[o.ID] = append(children[parent], o), true
		first = slices.MinFunc([]time.Time{first, o.Begin.Time}, time.Time.Compare)
		last = slices.MaxFunc([]time.Time{last, o.Begin.Time, o.End.Time}, time.Time.Compare)
	}
	var walk func(parent trace.OpID, depth int)
	walk = func(parent trace.OpID, depth int) {
		siblings := children[parent]
		delete(children, parent)
		for _, o := range siblings {
			if len(views) == mostOperations {
				return
			}
			end := o.End
			if o.Status == trace.Unfinished {
				end = trace.Moment{Tick: lastTick, Time: last}
			}
			if o.Instant {
				end = o.Begin
			}
			tags := map[string]string{}
			maps.Copy(tags, o.Begin.Tags)
			maps.Copy(tags, o.End.Tags)
			views = append(views, operationView{
				ticksView{o.Begin.Tick, max(o.Begin.Tick, end.Tick)}, o.Name, depth, o.Instant, o.Status,
				o.Begin.Time.Sub(first).Seconds(), max(end.Time.Sub(o.Begin.Time).Seconds(), 0), tags,
			})
			walk(o.ID, depth+1)
		}
	}
	walk(0, 0)
	return views, len(ops) - len(views)
}
