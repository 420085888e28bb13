package perfmonitor

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/trace"
)

func record(t testing.TB, opts trace.Options, host func(*trace.Recorder, *trace.Writer)) []byte {
	t.Helper()
	var file trace.Memory
	rec, err := trace.NewRecorder(&file, opts)
	must(t, err)
	w := rec.Writer()
	host(rec, w)
	must(t, errors.Join(w.Close(), rec.Close()))
	return file.Bytes()
}

func open(t testing.TB, file []byte) *trace.Reader {
	t.Helper()
	r, err := trace.NewReader(bytes.NewReader(file), int64(len(file)))
	must(t, err)
	return r
}

func analyse(t testing.TB, file []byte, ticks *trace.TickRange) *Snapshot {
	t.Helper()
	s, err := FromTrace(open(t, file), ticks)
	must(t, err)
	return s
}

var smallRing = trace.Options{RingBytes: 1024}

func TestTraceGivesTheLiveFigures(t *testing.T) {
	resources := []trace.Resource{{Name: "disk"}, peAt("d", -1, 2), {Kind: "system", Name: "system"}}
	for seed := range uint64(400) {
		rng := rand.New(rand.NewPCG(seed, 5))
		_, first := randomJobs(rng)
		_, second := randomJobs(rng)
		calls := [][]call{first, randomCalls(rng, func() uint64 { return rng.Uint64N(100) }), second}
		run := func(window *trace.TickRange, writers ...*trace.Writer) *Snapshot {
			m := windowed(t, window)
			for i, resource := range resources {
				h := m.Handle(resource)
				if len(writers) > 0 {
					h.Trace(writers[i%len(writers)])
				}
				for _, c := range calls[i] {
					c.on(h)
				}
			}
			return m.Snapshot()
		}
		file := record(t, smallRing, func(rec *trace.Recorder, w *trace.Writer) {
			other := rec.Writer()
			traced := run(nil, w, other)
			equal(t, "traced", traced, run(nil))
			must(t, other.Close())
			if seed%2 == 0 {
				rec.SetTally(traced.Tally())
			}
		})
		for range 4 {
			window := randomWindow(rng)
			equal(t, "from the trace", analyse(t, file, window), run(window))
		}
	}
}

func TestAHandleMayMoveBetweenWriters(t *testing.T) {
	for seed := range uint64(400) {
		rng := rand.New(rand.NewPCG(seed, 6))
		jobs, calls := randomJobs(rng)
		file := record(t, smallRing, func(rec *trace.Recorder, w *trace.Writer) {
			writers := []*trace.Writer{w, rec.Writer()}
			h := new(PerfMonitor).Handle(trace.Resource{Name: "disk"})
			h.Trace(w)
			for _, c := range calls {
				switch {
				case seed%2 == 0:
					h.Trace(writers[rng.IntN(2)])
				case c.completes: // a consumer and its producer
					h.Trace(writers[0])
				default:
					h.Trace(writers[1])
				}
				c.on(h)
			}
			must(t, writers[1].Close())
		})
		got := analyse(t, file, randomWindow(rng)).Tally()
		for _, c := range got.Counts {
			want := countTickByTick(jobs, got.Start, got.Ticks)
			want.Resource = c.Resource
			equal(t, "counts", c, want)
		}
	}
}

func TestPEsWithNoEventsAreNotShownAsIdle(t *testing.T) {
	m := NewPerfMonitor("tags")
	m.Arrival(1, 0)
	m.Completion(1, 100)
	file := record(t, smallRing, func(rec *trace.Recorder, _ *trace.Writer) { rec.SetTally(m.Snapshot().Tally()) })
	s := analyse(t, file, &trace.TickRange{First: 10, Last: 19})
	equal(t, "resources", len(s.Resources), 0)
	contains(t, strings.Join(s.Caveats, "\n"), "left out: 1 resource")
}

// randomComputes records rows and single events that overlap at will.
func randomComputes(rng *rand.Rand, w *trace.Writer) (events []trace.Event) {
	small := func() int32 { return rng.Int32N(3) - 1 }
	tick := rng.Uint64N(4)
	for range 1 + rng.IntN(40) {
		tick += rng.Uint64N(5) / 3
		domain, n := []string{"", "b"}[rng.IntN(2)], 1+rng.Int32N(5)
		at, step := []int32{small(), small(), small()}, []int32{small(), small(), small()}
		for _, re := range []string{"x", "y"}[:1+rng.IntN(2)] {
			series := trace.Series{Kind: trace.Compute, Domain: domain, Re: re, PERank: 2, PointRank: 1}
			w.Stream(series).Floats(tick, make([]float64, n), at, step)
			series.Kind = trace.Inject // is no job
			w.Stream(series).Float(tick, 0, 50, 50, 50)
		}
		for i := range n {
			events = append(events, trace.Event{
				Tick: tick, Domain: domain, PE: trace.At(at[0]+i*step[0], at[1]+i*step[1]), Point: trace.At(at[2] + i*step[2]),
			})
		}
	}
	return events
}

func TestJobsFromComputeEvents(t *testing.T) {
	for seed := range uint64(400) {
		rng := rand.New(rand.NewPCG(seed, 6))
		var events []trace.Event
		file := record(t, smallRing, func(_ *trace.Recorder, w *trace.Writer) { events = randomComputes(rng, w) })
		var ticks *trace.TickRange
		first, last := events[0].Tick, events[len(events)-1].Tick
		if seed%3 > 0 {
			ticks = &trace.TickRange{First: rng.Uint64N(last + 1)}
			ticks.Last = max(first, ticks.First) + rng.Uint64N(8)
			first, last = max(first, ticks.First), min(last, ticks.Last)
		}
		jobs, seen := map[trace.Resource][]stay{}, map[trace.Event]bool{}
		for _, e := range events {
			if !seen[e] {
				seen[e] = true
				pe := trace.Resource{Domain: e.Domain, Kind: "pe", PE: e.PE}
				jobs[pe] = append(jobs[pe], stay{e.Tick, e.Tick + 1})
			}
		}
		got := analyse(t, file, ticks).Tally()
		equal(t, "start, cycles and PEs", []uint64{got.Start, got.Ticks, uint64(len(got.Counts))},
			[]uint64{first, last - first + 1, uint64(len(jobs))})
		for _, c := range got.Counts {
			want := countTickByTick(jobs[c.Resource], got.Start, got.Ticks)
			want.Resource = c.Resource
			equal(t, "counts", c, want)
		}
	}
}

// recordProduct records the compute events of an n×n×n matrix product on a
// square array, with point (i,j,k) in tick i+j+k−2, and a tally with one link.
func recordProduct(t testing.TB, n int32, opts trace.Options) []byte {
	return record(t, opts, func(rec *trace.Recorder, w *trace.Writer) {
		var streams []*trace.Stream
		for _, re := range []string{"a", "b", "c"} {
			streams = append(streams, w.Stream(trace.Series{Kind: trace.Compute, Re: re, PERank: 2, PointRank: 3}))
		}
		values := make([]float64, n)
		for sum := int32(3); sum <= 3*n; sum++ {
			for i := max(1, sum-2*n); i <= min(n, sum-2); i++ {
				lo, hi := max(1, sum-i-n), min(n, sum-i-1)
				for _, s := range streams {
					s.Floats(uint64(sum-2), values[:hi-lo+1], []int32{i, lo, i, lo, sum - i - lo}, []int32{0, 1, 0, 1, -1})
				}
			}
		}
		tally, jobs := trace.Tally{Start: 1, Ticks: uint64(3*n - 2)}, uint64(n)
		for i := range n * n {
			tally.Counts = append(tally.Counts, trace.Counts{
				Resource: peAt("", i/n+1, i%n+1), Arrivals: jobs, Completions: jobs, Busy: jobs, JobTicks: jobs, Peak: 1,
			})
		}
		tally.Counts = append(tally.Counts, pipelineTally().Counts[2])
		rec.SetTally(tally)
	})
}

func TestMatrixProduct(t *testing.T) {
	file := recordProduct(t, 4, smallRing)
	stored, counted := analyse(t, file, nil), analyse(t, file, &trace.TickRange{Last: 1000})
	equal(t, "caveats", stored.Caveats, nil)
	equal(t, "utilization", counted.System.Utilization, 0.4)
	equal(t, "PEs", counted.Resources, stored.Resources[:16])
	contains(t, strings.Join(counted.Caveats, "\n"), "left out: 1 resource")

	// Ticks 1 and 2 hold one point and three.
	early := analyse(t, file, &trace.TickRange{First: 1, Last: 2})
	equal(t, "utilization of ticks 1:2", early.System.Utilization, 4.0/(16*2))
	equal(t, "cycles past the end", analyse(t, file, &trace.TickRange{First: 50, Last: 60}).Cycles, 0)
	if s, err := FromTrace(open(t, file), &trace.TickRange{First: 2, Last: 1}); err == nil || s == nil {
		t.Errorf("a backward range gave %v, %v", s, err)
	}
}

func TestFilteredAndLostEvents(t *testing.T) {
	for caveat, opts := range map[string]trace.Options{
		"filtered":    {Filter: trace.Filter{Ticks: &trace.TickRange{First: 3, Last: 4}}},
		"overwritten": {RingBytes: 1024, KeepLast: 4096},
	} {
		file := recordProduct(t, 12, opts)
		stored := analyse(t, file, nil)
		equal(t, "busy", stored.Resources[0].Busy, 12)
		contains(t, written(t, stored.WriteTable), caveat, "exact")
		contains(t, written(t, analyse(t, file, &trace.TickRange{Last: 9}).WriteTable), caveat, "incomplete events")
	}
}

func TestCutAndDamagedTraces(t *testing.T) {
	file := recordProduct(t, 12, smallRing)
	s, err := FromTrace(open(t, file[:len(file)/2]), nil)
	if !errors.Is(err, trace.ErrTruncated) || s.Cycles == 0 || s.Cycles >= 34 {
		t.Errorf("half a trace gave %d cycles and %v", s.Cycles, err)
	}
	equal(t, "busy of the first PE", s.Resources[0].Busy, 12)
	contains(t, written(t, s.WriteTable), "incomplete events")

	damaged := slices.Clone(file)
	damaged[len(file)/2] ^= 1
	s, err = FromTrace(open(t, damaged), nil)
	if !errors.Is(err, trace.ErrDamaged) || s.Cycles != 34 {
		t.Errorf("a damaged trace gave %d cycles and %v", s.Cycles, err)
	}
	if _, err := ReadTimeline(open(t, damaged), TimelineOptions{}); !errors.Is(err, trace.ErrDamaged) {
		t.Errorf("its timeline gave %v", err)
	}
}

// BenchmarkFromComputeEvents counts the jobs in 50 million events.
func BenchmarkFromComputeEvents(b *testing.B) {
	const n = 256
	r := open(b, recordProduct(b, n, trace.Options{}))
	b.ReportAllocs()
	for b.Loop() {
		s, err := FromTrace(r, &trace.TickRange{Last: 3 * n})
		must(b, err)
		equal(b, "busy ticks", s.System.TotalDemand, n*n*n)
	}
	b.ReportMetric(3*n*n*n*float64(b.N)/b.Elapsed().Seconds(), "events/s")
}
