package debug_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/trace"
)

// visit returns the arrival and the completion of a job, with at most one parent.
func visit(resource string, job, arrival, completion uint64, parent ...uint64) []trace.Event {
	in := trace.Event{Tick: arrival, Kind: trace.Arrival, Resource: trace.Resource{Name: resource}, Job: job, HasJob: true}
	out := in
	out.Tick = completion
	out.Kind = trace.Completion
	for _, in.Parent = range parent {
		in.HasParent = true
	}
	return []trace.Event{in, out}
}

func inTickOrder(visits ...[]trace.Event) []trace.Event {
	return slices.SortedStableFunc(slices.Values(slices.Concat(visits...)), func(a, b trace.Event) int { return int(a.Tick) - int(b.Tick) })
}

func TestDiffPairsJobs(t *testing.T) {
	// The second job overtakes the first.
	want := inTickOrder(visit("l1", 0, 1, 14), visit("l1", 7, 2, 4))
	swapped := inTickOrder(visit("l1", 0, 1, 4), visit("l1", 7, 2, 14))
	afresh := inTickOrder(visit("l1", 9, 1, 14), visit("l1", 8, 2, 4))
	byOrder := debug.DiffOptions{JobsByOrder: true}
	anonymous := slices.Clone(want)
	for i := range anonymous {
		anonymous[i].Job, anonymous[i].HasJob = 0, false
	}
	for _, c := range []struct {
		name   string
		got    []trace.Event
		opts   debug.DiffOptions
		counts counts
		first  string
	}{
		{"reported in another order", slices.Concat(visit("l1", 7, 2, 4), visit("l1", 0, 1, 14)), timing, counts{compared: 4}, ""},
		{"one later", inTickOrder(visit("l1", 0, 1, 15), visit("l1", 7, 2, 4)), timing, counts{compared: 4, retimed: 1}, "completion of job 0 at l1"},
		{"completions swapped", swapped, timing, counts{compared: 4, retimed: 2}, "completion of job 7 at l1"},
		{"completions swapped, by order", swapped, byOrder, counts{compared: 4, retimed: 2}, "completion of job 7 at l1"},
		{"never completed", want[:3], timing, counts{compared: 3, missing: 1}, "completion of job 0 at l1"},
		{"numbered afresh", afresh, timing, counts{missing: 4, extra: 4}, "arrival of job 0 at l1"},
		{"numbered afresh, by order", afresh, byOrder, counts{compared: 4}, ""},
		{"afresh and later, by order", inTickOrder(visit("l1", 9, 1, 14), visit("l1", 8, 2, 20)), byOrder, counts{compared: 4, retimed: 1}, "completion of job 8 at l1"},
		{"with no ids", anonymous, timing, counts{compared: 4}, ""},
		{"one job", swapped, debug.DiffOptions{Filter: trace.Filter{Jobs: []uint64{0}}}, counts{compared: 2, retimed: 1}, "completion of job 0 at l1"},
	} {
		d := must(debug.Diff(traceOf(t, want), traceOf(t, c.got), c.opts))
		if countsOf(d) != c.counts || d.Equal != (c.first == "") || d.First != nil && d.First.Name != c.first {
			t.Errorf("%s: got %+v in %+v", c.name, d.First, d)
		}
	}
}

func TestAFilterOfJobsComparesThemAmongValues(t *testing.T) {
	want := slices.Concat(visit("l1", 1, 0, 5), grid(2))
	got := slices.Concat(visit("l1", 1, 0, 6), grid(2))
	for _, f := range []trace.Filter{{Jobs: []uint64{1}}, {Resources: []string{"l*"}}} {
		if d := must(debug.Diff(traceOf(t, want), traceOf(t, got), debug.DiffOptions{Filter: f})); countsOf(d) != (counts{compared: 2, retimed: 1}) {
			t.Errorf("%v: got %+v", f, d)
		}
	}
}

func TestJobTreeSaysWhenOnlyCountsWereKept(t *testing.T) {
	var file trace.Memory
	rec := must(trace.NewRecorder(&file, trace.Options{}))
	rec.SetTally(trace.Tally{Ticks: 1, Counts: []trace.Counts{{Arrivals: 1, Jobs: &trace.JobCounts{Open: 1}}}})
	if err := rec.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := debug.JobTree(must(file.Reader()), 0); err == nil || !strings.Contains(err.Error(), "Handle.Trace") {
		t.Errorf("got %v", err)
	}
}

func treeText(tree []debug.Job) string {
	var b strings.Builder
	for _, job := range tree {
		fmt.Fprintf(&b, "%*s%d", job.Depth, "", job.ID)
		for _, v := range job.Visits {
			fmt.Fprintf(&b, " %v:%d", v.Resource, v.Latency())
		}
		b.WriteString("\n")
	}
	return b.String()
}

func TestJobTree(t *testing.T) {
	r := traceOf(t, slices.Concat(
		visit("dram", 4, 5, 25, 3), // reported before its parent
		visit("l2", 3, 3, 27, 1),
		visit("tlb", 2, 1, 2, 1),
		visit("l1", 1, 1, 30, 0),
		visit("bus", 1, 30, 33),
		visit("l1", 5, 2, 4),
		visit("dram", 6, 9, 0, 3)[:1],
		visit("loop", 8, 1, 2, 9),
		visit("loop", 9, 1, 3, 8),
	))
	for id, want := range map[uint64]string{
		1: "1 l1:29 bus:3\n 2 tlb:1\n 3 l2:24\n  4 dram:20\n  6 dram:0\n",
		0: "0\n 1 l1:29 bus:3\n  2 tlb:1\n  3 l2:24\n   4 dram:20\n   6 dram:0\n",
		8: "8 loop:1\n 9 loop:2\n",
	} {
		if got := treeText(must(debug.JobTree(r, id))); got != want {
			t.Errorf("job %d: got\n%s", id, got)
		}
	}
	if _, err := debug.JobTree(r, 7); err == nil || err.Error() != "the trace has no job 7" {
		t.Errorf("of an absent job: %v", err)
	}
}

func TestJobTreeFindsDescendantsInAnyOrder(t *testing.T) {
	debug.SetMaxLinks(t, 5)
	rng := rand.New(rand.NewPCG(1, 9))
	for range 20 {
		parents := make([]uint64, 60)
		want := []uint64{3}
		for job := uint64(1); job < 60; job++ {
			parents[job] = rng.Uint64N(job)
			if slices.Contains(want, parents[job]) {
				want = append(want, job)
			}
		}
		var events []trace.Event
		for _, job := range rng.Perm(60) {
			events = append(events, visit("l1", uint64(job), 1, 2, parents[job])...)
		}
		var got []uint64
		for _, job := range must(debug.JobTree(traceOf(t, events), 3)) {
			got = append(got, job.ID)
		}
		if !slices.Equal(slices.Sorted(slices.Values(got)), want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}
