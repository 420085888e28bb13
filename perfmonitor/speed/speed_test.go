package speed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// recorded reads samples of one simulator, taken on a machine that other work kept
// busy. In those named slow it does half as much again.
func recorded(t *testing.T, pattern string) (records []*record) {
	paths, err := filepath.Glob(filepath.Join("testdata", pattern+".json"))
	if len(paths) == 0 {
		t.Fatalf("no samples match %s: %v", pattern, err)
	}
	for _, path := range paths {
		r, err := read(path)
		must(t, err)
		records = append(records, r)
	}
	return records
}

func defaults(t testing.TB) Options {
	opts, err := Options{}.withDefaults()
	must(t, err)
	return opts
}

// scaled returns r as if the workload took so many times as long, and the reference too.
func scaled(r *record, work, reference float64) *record {
	s := *r
	s.Nanoseconds, s.Reference = slices.Clone(r.Nanoseconds), slices.Clone(r.Reference)
	for i := range s.Nanoseconds {
		s.Nanoseconds[i] *= work
		s.Reference[i] *= reference
	}
	return &s
}

func TestDecisionsOnRecordedSamples(t *testing.T) {
	want, opts := recorded(t, "baseline")[0], defaults(t)
	for i, got := range recorded(t, "same*") {
		if o := judge(want, got, opts); o.Failed {
			t.Errorf("unchanged run %d fails:\n%v", i, o)
		}
		if o := judge(want, scaled(got, 3, 3), opts); o.Failed {
			t.Errorf("run %d fails on a slower machine:\n%v", i, o)
		}
		if o := judge(want, scaled(got, 0.5, 1), opts); o.Failed || !strings.Contains(o.String(), "an update would hold the gain") {
			t.Errorf("run %d at twice the speed gives:\n%v", i, o)
		}
	}
	for i, got := range recorded(t, "slow*") {
		if o := judge(want, got, opts); !o.Failed || !o.Changes[0].Worse {
			t.Errorf("slow run %d passes:\n%v", i, o)
		}
		if o := judge(want, scaled(got, 0.5, 0.5), opts); !o.Failed {
			t.Errorf("slow run %d passes on a faster machine:\n%v", i, o)
		}
		lenient := opts
		lenient.Time = 1
		if o := judge(want, got, lenient); o.Changes[0].Worse {
			t.Errorf("slow run %d fails a tolerance of 100%%:\n%v", i, o)
		}
	}
}

func TestOnlyARunThatIsWorseEveryTimeFails(t *testing.T) {
	want, same, slow := recorded(t, "baseline")[0], recorded(t, "same*")[0], recorded(t, "slow*")[0]
	for _, runs := range [][]*record{{same}, {slow, same}, {slow, slow, same}, {slow, slow, slow}} {
		taken := 0
		o, err := decide(want, defaults(t), func() (*record, error) {
			taken++
			return runs[taken-1], nil
		})
		must(t, err)
		if taken != len(runs) || o.Failed != (runs[len(runs)-1] == slow) {
			t.Errorf("after %d of %d attempts, failed is %v", taken, len(runs), o.Failed)
		}
	}
}

func TestNoiseIsNoRegression(t *testing.T) {
	steady := slices.Repeat([]float64{100}, 20)
	noisy := slices.Repeat([]float64{100, 101, 125, 300, 400}, 4)
	if c := compare(Time, steady, noisy, 0.2, 0); c.Worse || c.Now <= c.Limit {
		t.Errorf("noise gives %v", c)
	}
	none, one := make([]float64, 20), slices.Repeat([]float64{1}, 20)
	if !compare(Allocations, none, one, 0.05, spareAllocations).Worse || compare(Allocations, none, none, 0.05, spareAllocations).Worse {
		t.Error("a first allocation passes, or none fails")
	}
}

func TestQueueingIsLeftOut(t *testing.T) {
	const wall = 10
	for s, want := range map[scheduled]time.Duration{
		{}:                       wall, // nothing is known
		{running: 4, queued: 6}:  4,
		{running: 1, queued: 2}:  8, // mostly asleep
		{running: 4, queued: 15}: 4,
		{running: 19, queued: 1}: wall, // on two processors
	} {
		if got := s.withoutQueueing(wall); got != want {
			t.Errorf("%+v leaves %v, want %v", s, got, want)
		}
	}
}

func TestABatchIsTheSizeOfTheBaselines(t *testing.T) {
	for _, c := range []struct{ suited, baseline, want int }{
		{2, 1, 1}, {1, 3, 3}, {5, 0, 5}, {5, -1, 5}, {1, 1000, 1}, {1000, 1, 1000},
	} {
		if got := likeRuns(c.suited, c.baseline); got != c.want {
			t.Errorf("%+v gives %d", c, got)
		}
	}
}

// A spy is a benchmark that only takes notes.
type spy struct {
	loops   int
	failed  bool
	log     strings.Builder
	metrics map[string]float64
}

func (*spy) Helper()                               {}
func (*spy) ReportAllocs()                         {}
func (*spy) Context() context.Context              { return context.Background() }
func (s *spy) ReportMetric(x float64, unit string) { s.metrics[unit] = x }
func (s *spy) Logf(format string, args ...any)     { fmt.Fprintf(&s.log, format+"\n", args...) }

func (s *spy) Errorf(format string, args ...any) {
	s.failed = true
	s.Logf(format, args...)
}

func (s *spy) Loop() bool {
	s.loops++
	return s.loops < 3
}

var garbage []byte

func allocating(times int) Workload {
	return func() (Figures, error) {
		Standard()
		for range times {
			garbage = make([]byte, 100)
		}
		return Figures{"cycles": float64(times)}, nil
	}
}

// TestGate fails by allocations, which no load on the machine can change.
func TestGate(t *testing.T) {
	keep, path := t.TempDir(), filepath.Join(t.TempDir(), "testdata", "speed.json")
	t.Setenv("SYSTOLE_KEEP", keep)
	opts := Options{Reference: Standard, Time: 1000, Samples: 8, Name: "sim"}
	try := func(update string, opts Options, work Workload, fails bool, parts ...string) *spy {
		t.Helper()
		t.Setenv("SYSTOLE_UPDATE", update)
		s := &spy{metrics: map[string]float64{}}
		Gate(s, path, opts, work)
		for _, part := range parts {
			if s.failed != fails || !strings.Contains(s.log.String(), part) {
				t.Fatalf("failed is %v, with\n%s\nwant %v, with %q", s.failed, &s.log, fails, part)
			}
		}
		return s
	}
	try("", opts, allocating(10), true, "SYSTOLE_UPDATE=1 to write")
	try("1", opts, allocating(10), false, "wrote "+path)
	if s := try("", opts, allocating(5), false, "cycles 10 → 5"); s.metrics["cycles"] != 5 || s.metrics["x-baseline"] <= 0 {
		t.Errorf("the metrics are %v", s.metrics)
	}
	try("", opts, allocating(50), true, "allocations 12 → 52", "hottest functions", "speed.Standard", "go tool pprof "+keep)
	if kept, _ := filepath.Glob(filepath.Join(keep, "*", "cpu.pprof")); len(kept) != 1 {
		t.Errorf("kept %v", kept)
	}
	try("", Options{}, allocating(10), true, "the baseline is relative to a reference")
	try("", Options{Name: "other"}, allocating(10), true, "the baseline is of sim, and this is other")
	try("", Options{Samples: 3}, allocating(10), true, "too few")
	try("", Options{Time: -1}, allocating(10), true, "not negative")
	try("", opts, nil, true, "no workload")
	try("1", opts, func() (Figures, error) { return nil, errors.New("deadlock") }, true, "the simulation failed: deadlock")
	try("1", opts, func() (Figures, error) { return Figures{"two words": 1}, nil }, true, "not one word")
	must(t, os.WriteFile(path, []byte(`{"systole_baseline": 1}`), 0o666))
	try("1", opts, allocating(10), true, "not a systole speed baseline")
}

func TestStandardNeverChanges(t *testing.T) {
	Standard()
	if got := standardResult.Load(); got != 65427 {
		t.Errorf("the reference ends at time %d, so stored baselines are in other units", got)
	}
}

func FuzzParse(f *testing.F) {
	data, err := os.ReadFile("testdata/same1.json")
	must(f, err)
	f.Add(data)
	f.Add([]byte(`{"systole_speed": 1, "ns": [1]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := parse("speed.json", data)
		if err == nil && judge(r, r, defaults(t)).Failed {
			t.Error("a run is worse than itself")
		}
	})
}
