package export

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/trace"
)

type format struct {
	name   string
	export func(context.Context, io.Writer, *trace.Reader, Options) error
	// count checks that a file is well formed, and returns its values and its caveats.
	count func(t *testing.T, file []byte) (values int, caveats string)
}

var formats = []format{{"vcd", VCD, countVCD}, {"perfetto", Perfetto, countPerfetto}, {"parquet", Parquet, countParquet}}

func record(t testing.TB, opts trace.Options, fill func(*trace.Recorder, *trace.Writer)) []byte {
	t.Helper()
	var memory trace.Memory
	rec, err := trace.NewRecorder(&memory, opts)
	if err != nil {
		t.Fatal(err)
	}
	w := rec.Writer()
	fill(rec, w)
	if err := errors.Join(w.Close(), rec.Close()); err != nil {
		t.Fatal(err)
	}
	return memory.Bytes()
}

func open(t testing.TB, file []byte) *trace.Reader {
	t.Helper()
	r, err := trace.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func traceOf(t testing.TB, events ...trace.Event) *trace.Reader {
	t.Helper()
	return timedTrace(t, 0, events...)
}

func timedTrace(t testing.TB, tickLength trace.Femtoseconds, events ...trace.Event) *trace.Reader {
	t.Helper()
	return open(t, record(t, trace.Options{Run: trace.Run{Name: "top", TickLength: tickLength}}, func(_ *trace.Recorder, w *trace.Writer) {
		for i := range events {
			w.Record(&events[i])
		}
	}))
}

func mustExport(t testing.TB, export func(context.Context, io.Writer, *trace.Reader, Options) error, r *trace.Reader, opts Options) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := export(t.Context(), &out, r, opts); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// randomValues has several values of a recurrence on a PE in one tick, idle
// ticks, two domains, and the numbers that formats tend to spoil.
func randomValues(seed uint64, n int) []trace.Event {
	rnd := rand.New(rand.NewPCG(seed, 0))
	floats := []float64{0, 1, -1.5, 0.1, 1e300, 5e-324, math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)}
	ints := []int64{0, -1, 7, math.MaxInt64, math.MinInt64, 1<<53 + 1}
	events := make([]trace.Event, n)
	var tick uint64
	for i := range events {
		if rnd.IntN(25) == 0 {
			tick += 1 + rnd.Uint64N(3)
		}
		e := trace.Event{
			Tick: tick, Kind: trace.Kind(rnd.IntN(3)), Domain: []string{"one", "two"}[rnd.IntN(2)], Re: "a",
			PE: trace.At(rnd.Int32N(2)-1, rnd.Int32N(2)), Point: trace.At(rnd.Int32N(3), int32(tick), 0),
			Element: trace.Element{Name: "A", Index: trace.At(rnd.Int32N(3))}, Value: trace.Float(floats[rnd.IntN(len(floats))]),
		}
		if rnd.IntN(2) == 0 {
			e.Re, e.Value = "n", trace.Int(ints[rnd.IntN(len(ints))])
		}
		if e.Kind == trace.Eject {
			e.To = trace.Element{Name: "C", Index: trace.At(int32(i), -2)}
		}
		events[i] = e
	}
	return events
}

func selected(events []trace.Event, f trace.Filter) []trace.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e trace.Event) bool { return !f.Match(&e) })
}

var someFilters = []trace.Filter{
	{},
	{Ticks: &trace.TickRange{First: 5, Last: 20}, Res: []string{"n"}},
	{PEs: []trace.CoordRange{{First: -1, Last: -1}}, Domains: []string{"two"}, Kinds: []trace.Kind{trace.Compute, trace.Eject}},
	{Elements: []trace.Element{{Name: "A", Index: trace.At(1)}}},
}

var disk = trace.Resource{Kind: "queue", Name: "disk"}

func marks(kind trace.Kind, r trace.Resource, ticks ...uint64) []trace.Event {
	events := make([]trace.Event, len(ticks))
	for i, tick := range ticks {
		events[i] = trace.Event{Tick: tick, Kind: kind, Domain: r.Domain, PE: r.PE, Resource: r}
	}
	return events
}

// visit returns the arrival and the completion of a job.
func visit(r trace.Resource, job, arrival, completion uint64) []trace.Event {
	return []trace.Event{
		{Tick: arrival, Kind: trace.Arrival, Resource: r, Job: job, HasJob: true},
		{Tick: completion, Kind: trace.Completion, Resource: r, Job: job, HasJob: true},
	}
}

// diskJobs reports all its arrivals and then all its completions, so not in order of tick.
func diskJobs() []trace.Event {
	return slices.Concat(marks(trace.Arrival, disk, 1, 2, 2, 9), marks(trace.Completion, disk, 4, 5, 7, 12))
}

// wavefronts is a trace of several chunks, with a row of 100 values in each tick.
func wavefronts(t testing.TB, ticks int, opts trace.Options) []byte {
	t.Helper()
	rnd := rand.New(rand.NewPCG(1, 1))
	return record(t, opts, func(_ *trace.Recorder, w *trace.Writer) {
		s := w.Stream(trace.Series{Kind: trace.Compute, Re: "x", PERank: 1, PointRank: 2})
		values := make([]float64, 100)
		for tick := range ticks {
			for i := range values {
				values[i] = rnd.Float64()
			}
			s.Floats(uint64(tick), values, []int32{0, 0, int32(tick)}, []int32{1, 1, 0})
			if tick%10 == 9 {
				_ = w.Flush() // Close repeats the error
			}
		}
	})
}

func TestDamageGivesWhatIsSoundAndThenTheError(t *testing.T) {
	whole := wavefronts(t, 40, trace.Options{})
	flipped := slices.Clone(whole)
	flipped[len(whole)/3] ^= 0xff
	for name, c := range map[string]struct {
		file []byte
		want error
	}{"cut": {whole[:len(whole)*2/3], trace.ErrTruncated}, "flipped": {flipped, trace.ErrDamaged}} {
		r := open(t, c.file)
		info, _ := r.Verify()
		if sound := info.Events.Compute; sound == 0 || sound == 4000 {
			t.Fatalf("%s: %d events are sound; the test needs some to be", name, sound)
		}
		for _, f := range formats {
			var out bytes.Buffer
			if err := f.export(t.Context(), &out, r, Options{}); !errors.Is(err, c.want) {
				t.Errorf("%s of a %s trace: error %v, want %v", f.name, name, err, c.want)
			}
			if values, caveats := f.count(t, out.Bytes()); uint64(values) != info.Events.Compute || !strings.Contains(caveats, c.want.Error()) {
				t.Errorf("%s of a %s trace: %d values, want %d; caveats %q", f.name, name, values, info.Events.Compute, caveats)
			}
		}
	}
}

func TestCaveatsAreRepeated(t *testing.T) {
	r := open(t, wavefronts(t, 400, trace.Options{KeepLast: 64 << 10, RingBytes: 16 << 10}))
	for _, f := range formats {
		_, caveats := f.count(t, mustExport(t, f.export, r, Options{Filter: trace.Filter{Res: []string{"x"}}}))
		if !strings.Contains(caveats, "events were lost (overwritten)") || !strings.Contains(caveats, "the export was filtered to recurrences") {
			t.Errorf("%s has the caveats %q", f.name, caveats)
		}
	}
}

func TestNothingSelectedIsAnEmptyFile(t *testing.T) {
	for _, r := range []*trace.Reader{traceOf(t), traceOf(t, randomValues(1, 10)...)} {
		for _, f := range formats {
			if values, _ := f.count(t, mustExport(t, f.export, r, Options{Filter: trace.Filter{Res: []string{"none"}}})); values != 0 {
				t.Errorf("%s has %d values", f.name, values)
			}
		}
	}
}

var errFull = errors.New("no space")

// A watcher notes the largest write, and fails once it has taken its fill.
type watcher struct{ room, largest int }

func (w *watcher) Write(p []byte) (int, error) {
	w.largest, w.room = max(w.largest, len(p)), w.room-len(p)
	if w.room < 0 {
		return 0, errFull
	}
	return len(p), nil
}

func TestStreamingProgressAndStopping(t *testing.T) {
	r := open(t, wavefronts(t, 1000, trace.Options{}))
	for _, f := range formats {
		t.Run(f.name, func(t *testing.T) {
			var reports [][2]int64
			w := &watcher{room: math.MaxInt}
			err := f.export(t.Context(), w, r, Options{Progress: func(done, total int64) { reports = append(reports, [2]int64{done, total}) }})
			rising := slices.IsSortedFunc(reports, func(a, b [2]int64) int { return int(a[0] - b[0]) })
			if last := reports[len(reports)-1]; err != nil || len(reports) < 3 || !rising || last[0] != last[1] || reports[0][1] != last[1] {
				t.Errorf("error %v, progress %v", err, reports)
			}
			if w.largest > 1<<17 {
				t.Errorf("it wrote %d bytes at once", w.largest)
			}

			ctx, cancel := context.WithCancel(t.Context())
			if err := f.export(ctx, io.Discard, r, Options{Progress: func(_, _ int64) { cancel() }}); !errors.Is(err, context.Canceled) {
				t.Errorf("when cancelled: %v", err)
			}
			cancel()
			if err := f.export(t.Context(), &watcher{room: 1000}, r, Options{}); !errors.Is(err, errFull) {
				t.Errorf("on a full disk: %v", err)
			}
		})
	}
}

func TestTurnsAreSortedThroughAFile(t *testing.T) {
	t.Parallel()
	const jobs = sortBudget / 32
	arrival := func(i uint64) uint64 { return 2*i + i/(jobs-10)<<60 } // dense, then a leap
	r := open(t, record(t, trace.Options{}, func(_ *trace.Recorder, w *trace.Writer) {
		for delay, kind := range []trace.Kind{trace.Arrival, trace.Completion} {
			s := w.Stream(trace.Series{Kind: kind, Resource: disk})
			for i := range uint64(jobs) {
				s.Mark(arrival(i) + uint64(delay))
			}
		}
	}))
	s, err := survey(t.Context(), r, Options{})
	if err != nil {
		t.Fatal(err)
	}
	var n uint64
	for got, err := range newQueues(s).turns() {
		if want := (traffic{int64(1 - n%2), int64(n % 2)}); err != nil || got.tick != arrival(n/2)+n%2 || got.traffic != want {
			t.Fatalf("turn %d is %+v, error %v", n, got, err)
		}
		n++
	}
	if n != 2*jobs {
		t.Errorf("%d turns, want %d", n, 2*jobs)
	}
}

func BenchmarkExport(b *testing.B) {
	const ticks = 5000
	r := open(b, wavefronts(b, ticks, trace.Options{}))
	for _, f := range formats {
		b.Run(f.name, func(b *testing.B) {
			for b.Loop() {
				if err := f.export(b.Context(), io.Discard, r, Options{}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*ticks*100), "ns/event")
		})
	}
}
