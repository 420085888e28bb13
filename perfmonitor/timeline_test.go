package perfmonitor

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/systole/systole/trace"
)

// operation makes one that ran between two nanoseconds, or never ended if to is negative.
func operation(id, parent trace.OpID, name string, from, to int64, tags ...string) trace.Operation {
	op := trace.Operation{ID: id, Parent: parent, Name: name}
	op.Begin = trace.Moment{Time: time.Unix(1e9, from), Tags: map[string]string{}}
	for _, tag := range tags {
		key, value, _ := strings.Cut(tag, "=")
		op.Begin.Tags[key] = value
	}
	if to >= 0 {
		op.Status, op.End.Time = trace.Completed, time.Unix(1e9, to)
	}
	return op
}

func timeline(ops ...trace.Operation) *Timeline { return NewTimeline(ops, TimelineOptions{}) }

func TestRollUp(t *testing.T) {
	run := timeline(
		operation(1, 0, "run", 0, 100),
		operation(2, 1, "late", 90, 130, "bytes_in=1", "rate=NaN"),
		operation(3, 1, "domain", 10, 60, "name=7", "bytes_out=50"),
		operation(4, 3, "inject", 10, 40, "bytes_in=20"),
		operation(5, 3, "evolve", 15, 30),
		operation(6, 3, "eject", 35, 55, "bytes_in=300", "bytes_out=50"),
	).Phases[0]
	equal(t, "run", []time.Duration{run.Total, run.Self}, []time.Duration{100, 40})
	equal(t, "sums", run.Sums, map[string]float64{"bytes_in": 321, "bytes_out": 50})
	domain := run.Children[0]
	equal(t, "domain", []time.Duration{domain.Begin, domain.Total, domain.Self}, []time.Duration{10, 50, 5})
}

func TestFolding(t *testing.T) {
	ops := []trace.Operation{operation(1, 0, "run", 0, -1)}
	for i := range int64(1000) {
		id := trace.OpID(2 + 2*i)
		ops = append(ops,
			operation(id, 1, "step", 10*i, 10*i+8, fmt.Sprint("index=", i), "mode=fast"),
			operation(id+1, id, "read", 10*i, 10*i+3, "bytes_in=2"))
	}
	ops[501].Status = trace.Failed
	ops = append(ops, operation(5000, 1, "step", 10_000, -1))

	folded := timeline(ops...)
	equal(t, "unfinished", folded.Unfinished, 2)
	steps := folded.Phases[0].Children
	equal(t, "phases", len(steps), 3)
	equal(t, "times", []time.Duration{steps[0].Total, steps[0].Self, steps[0].End}, []time.Duration{999 * 8, 999 * 5, 9998})
	equal(t, "tags", steps[0].Tags, map[string]string{"mode": "fast"})
	text := written(t, folded.WriteText)
	contains(t, text, "  step ×999", "    read ×999", "bytes_in=1998", "step 250", "FAILED", "NEVER ENDED bytes_in=2000")
	equal(t, "unfolded", len(NewTimeline(ops, TimelineOptions{Unfolded: true}).Phases[0].Children), 1001)
}

func TestOddOperations(t *testing.T) {
	contains(t, written(t, timeline().WriteText), "no operations")
	checkPrintable(t, written(t, timeline(operation(1, 0, unruly, 0, 0, "name="+unruly, unruly+"=1", "k="+unruly)).WriteText))

	ops := []trace.Operation{operation(2, 1, "orphan", 50, 20), {ID: 3, Parent: 3, Name: "no time"}}
	for id := trace.OpID(4); id < 20_000; id++ {
		ops = append(ops, operation(id, id-1, "deep", 0, 1, "x=1e308"))
	}
	odd := timeline(ops...)
	equal(t, "total when the clock went back", odd.Phases[0].Total, 0)
	contains(t, written(t, odd.WriteText), "no parent in the trace: 2 operations", "below level 64")
	text, err := json.Marshal(odd)
	must(t, err)
	contains(t, string(text), `"name":"orphan"`, `"status":"unfinished"`)
}
