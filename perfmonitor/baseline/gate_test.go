package baseline

import (
	"cmp"
	"errors"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/internal/number"
	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

func tallied(counts ...trace.Counts) *Baseline {
	b := New()
	b.AddTally(trace.Tally{Ticks: 100, Counts: counts})
	return b
}

func at(r trace.Resource, jobs, residence uint64) trace.Counts {
	return trace.Counts{Resource: r, Arrivals: jobs, Completions: jobs, Busy: 2 * jobs, JobTicks: residence * jobs, Peak: min(jobs, 1)}
}

// asReleased returns b as the first release would have stored it.
func asReleased(t *testing.T, b *Baseline) *Baseline {
	old := *b
	old.Resources = nil
	data, err := old.Encode()
	if err == nil {
		b, err = Parse("old.json", regexp.MustCompile(`,\s*"simulated_time": \[[^]]*\]`).ReplaceAll(data, nil))
	}
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestEachResourceIsHeld(t *testing.T) {
	l1, dram := trace.Resource{Name: "l1"}, trace.Resource{Name: "dram"}
	pe := func(i int32) trace.Resource { return trace.Resource{Kind: "pe", PE: trace.At(i)} }
	timed := func(latencies ...uint64) trace.Counts {
		c := at(l1, 2, 5)
		c.Jobs = new(trace.JobCounts)
		for _, x := range latencies {
			c.Jobs.Latencies.Add(x)
		}
		return c
	}
	for words, pair := range map[string][2]*Baseline{
		"l1.residence 2 → 20":  {tallied(at(l1, 10, 2)), tallied(at(l1, 10, 20))},
		"dram.arrivals 0 → 10": {tallied(at(l1, 10, 2), at(dram, 0, 0)), tallied(at(l1, 0, 0), at(dram, 10, 2))},
		"l1.arrivals 10 → 0":   {tallied(at(l1, 10, 2)), tallied(at(dram, 10, 2))},
		"l1.p99 5 → 9":         {tallied(timed(5, 5)), tallied(timed(1, 9))},
		"spread differently":   {tallied(at(pe(0), 3, 2), at(pe(1), 7, 2)), tallied(at(pe(0), 7, 2), at(pe(1), 3, 2))},
	} {
		if c := Compare(reread(t, pair[0]), pair[1]); !c.Changed() || !strings.Contains(c.String(), words) {
			t.Errorf("got %q, want %q", c, words)
		}
		if c := Compare(asReleased(t, pair[0]), pair[1]); c.Changed() {
			t.Errorf("an old baseline now gives %q", c)
		}
		if c := Compare(reread(t, pair[0]), pair[0]); c.String() != "" {
			t.Errorf("the same run gives %q", c)
		}
	}
	for _, name := range []string{"l1.residence", "l1.*", "resource.residence", "*"} {
		got := tallied(at(l1, 10, 3))
		got.Tolerance.Metrics = map[string]Margin{name: {Abs: 1}}
		if c := Compare(tallied(at(l1, 10, 2)), got); c.Changed() || len(c.Notes) != 1 {
			t.Errorf("a margin for %s gives %q", name, c)
		}
	}

	var array []trace.Counts
	for i := range int32(10_000) {
		array = append(array, at(pe(i), 5, 2), at(trace.Resource{Name: "fifo", PE: trace.At(i)}, 5, 2))
	}
	if data, err := tallied(array...).Encode(); err != nil || len(data) > 1500 {
		t.Errorf("an array takes %d bytes: %v", len(data), err)
	}
}

func TestOnlySimulatedTimeExcusesTiming(t *testing.T) {
	run := func(moved string) *Baseline {
		b := tallied(at(trace.Resource{Name: "l1"}, 10, 2))
		b.Metrics["ns/op"] = 1000
		b.SetSimulated("stalls", 1000)
		b.Tolerance.Metrics = map[string]Margin{"*": {Rel: 0.01}}
		b.Events["arrival"] = &Events{Count: 10, Timing: 1}
		if moved != "" {
			b.Metrics[moved] *= 1.001
			b.Events["arrival"].Timing = 2
		}
		return b
	}
	for metric, excuses := range map[string]bool{"ns/op": false, "cycles": true, "stalls": true, "resource.busy": true} {
		if c := Compare(reread(t, run("")), run(metric)); c.Changed() == excuses {
			t.Errorf("a move of %s gives %q", metric, c)
		}
		if c := Compare(reread(t, asReleased(t, run(""))), run(metric)); c.Changed() {
			t.Errorf("in an old baseline, a move of %s gives %q", metric, c)
		}
	}
}

// cache serves ten jobs from the first id on, the eighth in so many ticks.
func cache(first, slow uint64) func(*trace.Recorder, *Baseline) error {
	return func(rec *trace.Recorder, _ *Baseline) error {
		m, w := new(perfmonitor.PerfMonitor), rec.Writer()
		l1 := m.Handle(trace.Resource{Name: "l1"})
		l1.Trace(w)
		for i := range uint64(10) {
			l1.JobArrival(10*i, first+i)
			l1.JobCompletion(10*i+map[bool]uint64{false: 2, true: slow}[i == 7], first+i)
		}
		rec.SetTally(m.Snapshot().Tally())
		return w.Close()
	}
}

func TestAFailureShowsTheFirstDifference(t *testing.T) {
	path := filepath.Join(t.TempDir(), "test data", "cache.json")
	good := strings.TrimSuffix(path, ".json") + ".good.dft"
	t.Setenv("SYSTOLE_KEEP", t.TempDir())
	try := func(update string, simulate func(*trace.Recorder, *Baseline) error, parts ...string) {
		t.Helper()
		t.Setenv("SYSTOLE_UPDATE", update)
		var s spy
		Test(&s, path, Options{}, simulate)
		for _, part := range parts {
			if !strings.Contains(s.log.String(), part) {
				t.Fatalf("no %q in\n%s", part, &s.log)
			}
		}
		if s.failed != (len(parts) > 0) {
			t.Fatalf("failed is %v, with\n%s", s.failed, &s.log)
		}
	}
	try("1", cache(0, 4))
	try("", cache(0, 5), "SYSTOLE_UPDATE=trace")
	try("trace", cache(0, 4))
	try("", cache(100, 4))
	try("", cache(100, 5), "event 16:", "was  tick 74: completion of job 7 at l1", "now  tick 75: completion of job 107 at l1",
		"systole diff --timing --match-jobs order '"+good+"' ")
	try("", cache(0, 5), "systole diff --timing '"+good+"' ")
	if got := Explain(path, good, nil, Margin{Abs: 0.5, Rel: 1e-9, ULPs: 2}); !strings.Contains(got, "--timing --abs 0.5 --rel 1e-09 --ulps 2 '") {
		t.Errorf("the command lacks the margin: %s", got)
	}

	stale, err := os.ReadFile(good)
	try("1", cache(0, 6))
	try("", cache(0, 5), "was  tick 76")
	if err := errors.Join(err, os.WriteFile(good, stale, 0o666)); err != nil {
		t.Fatal(err)
	}
	try("", cache(0, 5), "its events are not those of the baseline")
	try("1", queue(1, 2, 3))
	try("", queue(1, 5, 3), "was  tick 1: compute out", "= 2\n", "= 5\n")
	try("", queue(1, 2), "now  the end of the trace")
	try("", nil, "no function to run")
}

func TestZeroAndNilAreUsable(t *testing.T) {
	for _, fill := range []func(*Baseline){
		func(b *Baseline) { b.SetInts("x", []int64{1}) },
		func(b *Baseline) { b.SetUints("x", []uint64{math.MaxUint64, 1}) },
		func(b *Baseline) { b.SetSimulated("stalls", 1) },
		func(b *Baseline) { b.AddTally(trace.Tally{}) },
	} {
		var b Baseline
		fill(&b)
		if c := Compare(reread(t, &b), &b); c.Changed() || !Compare(&b, nil).Changed() {
			t.Errorf("%+v gives %q", b, c)
		}
	}
	var b Baseline
	if b.AddRow(nil) != nil || b.AddTrace(nil) == nil || Compare(nil, nil).Changed() {
		t.Error("nil is not nothing")
	}
	b.SetInts("x", []int64{1, 2, 3}, 2, 2)
	if _, err := b.Encode(); err == nil || !strings.Contains(Compare(New(), &b).String(), "3 values and the shape [2 2]") {
		t.Errorf("a wrong shape gives %v", err)
	}
}

// TestULPsInEveryNarrowFormat counts steps by the places in a sorted list of the values.
func TestULPsInEveryNarrowFormat(t *testing.T) {
	for _, f := range number.All() {
		if f.Bits > 8 {
			continue
		}
		typ := trace.Type(f.Code)
		var values []trace.Value
		for bits := range uint64(1) << f.Bits {
			if v := typ.Decode(bits); v.IsFinite() && v != trace.Float(math.Copysign(0, -1)) {
				values = append(values, v)
			}
		}
		slices.SortFunc(values, func(a, b trace.Value) int { return cmp.Compare(a.Float(), b.Float()) })
		const steps = 3
		for i, a := range values {
			for j, b := range values {
				if got, want := (Margin{ULPs: steps}).Allows(a, b, typ), max(i-j, j-i) <= steps; got != want {
					t.Fatalf("%v: %v and %v are close: %v", typ, a, b, got)
				}
			}
			// An output too large to be stored whole moves as far as the margin lets it.
			output := func(v trace.Value) *Baseline {
				b := &Baseline{Tolerance: Tolerance{Values: Margin{ULPs: steps}}}
				b.SetOutput("x", typ, []int{100}, func(int) (trace.Value, bool) { return v, true })
				return b
			}
			if c := Compare(output(a), output(values[min(i+steps, len(values)-1)])); c.Changed() {
				t.Fatalf("%v from %v: %v", typ, a, c)
			}
		}
	}
}

func TestWideAndUnknownValues(t *testing.T) {
	one := Margin{Abs: 1}
	top := trace.Uint(math.MaxUint64)
	for i, c := range []struct {
		margin    Margin
		want, got trace.Value
		close     bool
	}{
		{Margin{}, top, trace.Uint(math.MaxUint64 - 1), false},
		{one, top, trace.Uint(math.MaxUint64 - 1), true},
		{one, top, trace.Uint(math.MaxUint64 - 2), false},
		{one, top, trace.Int(-1), false},
		{one, trace.Uint(1 << 63), trace.Int(math.MaxInt64), true},
		{Margin{}, trace.Uint(1 << 63), trace.Float(1 << 63), true},
		{Margin{}, top, trace.Float(1 << 64), false},
		{one, trace.Unknown(), trace.Unknown(), false},
		{one, trace.Float(math.NaN()), trace.Unknown(), false},
	} {
		if got := c.margin.Allows(c.want, c.got, trace.Uint64); got != c.close {
			t.Errorf("case %d: %v and %v are close: %v", i, c.want, c.got, got)
		}
	}
}
