package trace_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/systole/systole/trace"
)

// visits returns the marks of n jobs at a resource, of which 64 are open at a
// time and complete in any order.
func (d dice) visits(n int, resource string) script {
	at := trace.Resource{Domain: domain(0), Name: resource}
	arrivals, completions := &trace.Series{Kind: trace.Arrival, Resource: at}, &trace.Series{Kind: trace.Completion, Resource: at}
	var s script
	var open [64]uint64
	var tick uint64
	for i := range uint64(n) {
		tick += d.Uint64N(20)
		slot := &open[d.IntN(len(open))]
		if *slot != 0 {
			s = append(s, call{series: completions, tick: tick, bits: []uint64{0}, ids: []uint64{*slot}})
		}
		*slot = 1<<40 + i
		s = append(s, call{series: arrivals, tick: tick, bits: []uint64{0}, ids: []uint64{*slot, *slot - d.Uint64N(100)}})
	}
	return s
}

func TestAVisitTakesFewBytes(t *testing.T) {
	const n = 5000
	s := newDice(1).visits(n, "dram")
	data := record(t, trace.Options{}, s)
	sent{scripts: []script{s}}.check(t, data)
	if len(data) > 12*n {
		t.Errorf("an arrival and a completion take %.1f bytes, want at most 12", float64(len(data))/n)
	}
}

func TestFiltersByJobAndResource(t *testing.T) {
	d := newDice(1)
	plain := call{series: &trace.Series{Kind: trace.Arrival, Resource: trace.Resource{Domain: domain(0), Name: "l2"}}, bits: []uint64{0}}
	first := plain
	first.ids = []uint64{0}
	s := slices.Concat(d.visits(100, "l1"), d.visits(100, "l2"), d.visits(100, "dram"), counting(0, 10), script{plain, first})
	const job = 1<<40 + 7
	r := open(t, record(t, trace.Options{}, s))
	for _, c := range []struct {
		filter trace.Filter
		keep   func(e *trace.Event) bool
	}{
		{trace.Filter{Jobs: []uint64{job, 5}}, func(e *trace.Event) bool { return e.Job == job }},
		{trace.Filter{Jobs: []uint64{0}}, func(e *trace.Event) bool { return e.HasJob && e.Job == 0 }},
		{trace.Filter{Resources: []string{"l*"}}, func(e *trace.Event) bool { return e.Resource.Name == "l1" || e.Resource.Name == "l2" }},
		{trace.Filter{Resources: []string{"w0.dram"}}, func(e *trace.Event) bool { return e.Resource.Name == "dram" }},
		{trace.Filter{Resources: []string{"l2"}, Jobs: []uint64{job}}, func(e *trace.Event) bool { return e.Resource.Name == "l2" && e.Job == job }},
		{trace.Filter{Res: []string{"*"}}, func(e *trace.Event) bool { return e.Re == "n" }},
	} {
		want := sent{scripts: []script{s}, keep: c.keep}
		n, err := want.compare(t, r.Events(c.filter))
		if n == 0 || err != nil {
			t.Errorf("%v: %d events, %v", c.filter, n, err)
		}
		want.check(t, record(t, trace.Options{Filter: c.filter}, s))
		for e, err := range r.Events(trace.Filter{}) {
			ok(t, err)
			if c.filter.Match(e) != c.keep(e) {
				t.Fatalf("%v: Match is wrong about %s", c.filter, e.AppendJSON(nil))
			}
		}
	}
}

func TestEventsThatCannotBeHeldAreRefused(t *testing.T) {
	for want, send := range map[string]func(w *trace.Writer){
		"the event to record is nil": func(w *trace.Writer) { w.Record(nil) },
		"a parent but no job":        func(w *trace.Writer) { w.Record(&trace.Event{Kind: trace.Arrival, HasParent: true}) },
		"int64 cannot hold 18446744073709551615": func(w *trace.Writer) {
			w.Stream(trace.Series{Re: "x", Type: trace.Int64}).Value(0, trace.Uint(math.MaxUint64))
		},
		"uint64 cannot hold -1":   func(w *trace.Writer) { w.Stream(trace.Series{Re: "x", Type: trace.Uint64}).Value(0, trace.Int(-1)) },
		"takes marks, not floats": func(w *trace.Writer) { w.Stream(trace.Series{Kind: trace.Arrival}).Value(0, trace.Unknown()) },
		"takes floats, not marks": func(w *trace.Writer) { w.Stream(trace.Series{Re: "x"}).MarkJob(0, 1) },
	} {
		rec := newRecorder(t, new(trace.Memory), trace.Options{})
		w := rec.Writer()
		send(w)
		wantError(t, errors.Join(w.Close(), rec.Close()), want)
		if n := rec.Events().Total(); n != 0 {
			t.Errorf("%s: %d events were recorded", want, n)
		}
	}
}
