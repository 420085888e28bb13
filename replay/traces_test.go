package replay

import (
	"errors"
	"flag"
	"log"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/systole/systole/trace"
)

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		if err := play(role); err != nil {
			log.Fatal(err)
		}
		return
	}
	// These are defaults, since m.Run parses the command line.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// A tester is a *testing.T or a *rapid.T.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

var started = time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)

func runNamed(id string) trace.Options { return trace.Options{Run: trace.Run{ID: id, Start: started}} }

func recordBytes(t tester, opts trace.Options, fill func(*trace.Recorder)) []byte {
	t.Helper()
	var file trace.Memory
	rec, err := trace.NewRecorder(&file, opts)
	must(t, err)
	fill(rec)
	must(t, rec.Close())
	return file.Bytes()
}

func open(t tester, data []byte) *trace.Reader {
	t.Helper()
	var file trace.Memory
	_, _ = file.Write(data)
	r, err := file.Reader()
	must(t, err)
	return r
}

func record(t tester, opts trace.Options, fill func(*trace.Recorder)) *trace.Reader {
	t.Helper()
	return open(t, recordBytes(t, opts, fill))
}

// events records a list on one writer.
func events(list ...trace.Event) func(*trace.Recorder) {
	return func(rec *trace.Recorder) {
		w := rec.Writer()
		for i := range list {
			w.Record(&list[i])
		}
		_ = w.Close() // the recorder's Close repeats the error
	}
}

func element(name string, index ...int32) trace.Element {
	return trace.Element{Name: name, Index: trace.At(index...)}
}

// product records the 3n³ computations of a matrix product on n×n PEs, a row
// at a time, with a tally and an operation. The value of c(2,1,2) is a NaN.
func product(n int32) func(*trace.Recorder) {
	return func(rec *trace.Recorder) {
		op, w := rec.Begin("evolve", 0, trace.Moment{Tick: 1, Time: started}), rec.Writer()
		stream := func(re, element string) *trace.Stream {
			return w.Stream(trace.Series{Kind: trace.Compute, Re: re, Element: element, PERank: 2, PointRank: 3, ElementRank: 2})
		}
		a, b, c := stream("a", "A"), stream("b", "B"), stream("c", "C")
		for tick := int32(1); tick <= 3*n-2; tick++ {
			for i := int32(1); i <= n; i++ {
				j := max(1, tick+2-i-n)
				k := tick + 2 - i - j
				values := make([]float64, max(0, min(n-j+1, k)))
				for x := range values {
					values[x] = float64(i*100+j) + float64(x) + 0.5
				}
				a.Floats(uint64(tick), values, []int32{i, j, i, j, k, i, k}, []int32{0, 1, 0, 1, -1, 0, -1})
				b.Floats(uint64(tick), values, []int32{i, j, i, j, k, k, j}, []int32{0, 1, 0, 1, -1, -1, 1})
				if i == 2 && j == 1 && k == 2 {
					values[0] = math.NaN()
				}
				c.Floats(uint64(tick), values, []int32{i, j, i, j, k, i, j}, []int32{0, 1, 0, 1, -1, 0, 1})
			}
		}
		_ = w.Close() // the recorder's Close repeats the error
		tally := trace.Tally{Start: 1, Ticks: uint64(3*n - 2)}
		for at := range n * n {
			pe, jobs := trace.Resource{Kind: "pe", PE: trace.At(at/n+1, at%n+1)}, uint64(n)
			tally.Counts = append(tally.Counts, trace.Counts{Resource: pe, Arrivals: jobs, Completions: jobs, Busy: jobs, JobTicks: jobs, Peak: 1})
		}
		rec.SetTally(tally)
		rec.End(op, trace.Completed, trace.Moment{Tick: uint64(3*n - 2), Time: started.Add(time.Second)})
	}
}

// requests records 40 jobs that each stay 10 ticks in a cache, one after
// another, and from the second of those some ticks in dram.
func requests(dramTicks uint64) func(*trace.Recorder) {
	return func(rec *trace.Recorder) {
		w := rec.Writer()
		defer w.Close()
		visit := func(name string, job, arrival, stay uint64) {
			at := trace.Resource{Name: name}
			w.Stream(trace.Series{Kind: trace.Arrival, Resource: at}).MarkJob(arrival, job)
			w.Stream(trace.Series{Kind: trace.Completion, Resource: at}).MarkJob(arrival+stay, job)
		}
		for i := range uint64(40) {
			visit("cache", i+1, 10*i, 10)
			visit("dram", i+1, 10*i+1, dramTicks)
		}
	}
}

// awkwardNames can all be carried, in any place.
var awkwardNames = []string{
	"a", "ev", "systole_run", "systole_job", "a b", "a,b", "k=v", `q"x`, "it's", `a\b`, `a\n`, "a/b", "größe 日本", "x(1)", "m[2]", "x)",
	"time", "_x", "a#", ".*", "a,kind=eject value=1 1", `",tick=9i,x="`, "'; DROP DATABASE d; --",
}

var awkwardValues = []float64{
	0, math.Copysign(0, -1), 2, -1.5, 0.1, 1e21, 1e-7, 5e-324, math.MaxFloat64, 1 << 53, math.NaN(), math.Inf(1), math.Inf(-1),
}

// A hostTrace is a random trace, made to collide: it has few names, places and
// ticks, on several writers, and stamps in any order.
type hostTrace struct {
	*trace.Reader
	events []trace.Event // as they went in
	names  []string
}

func drawTrace(t *rapid.T, id string) *hostTrace {
	h := &hostTrace{names: rapid.SliceOfN(rapid.SampledFrom(awkwardNames), 1, 3).Draw(t, "names")}
	pool := rapid.SliceOfN(rapid.Custom(h.drawSeries), 1, 5).Draw(t, "series")
	opts := runNamed(id)
	opts.RingBytes = rapid.SampledFrom([]int{512, 4096}).Draw(t, "ring")
	h.Reader = record(t, opts, func(rec *trace.Recorder) {
		for range rapid.IntRange(1, 3).Draw(t, "writers") {
			w, tick := rec.Writer(), uint64(0)
			defer w.Close()
			for range rapid.IntRange(0, 30).Draw(t, "rows") {
				tick += uint64(rapid.IntRange(0, 4).Draw(t, "delay") / 4)
				h.drawRow(t, w, rapid.SampledFrom(pool).Draw(t, "series"), tick)
			}
		}
		var tally trace.Tally
		for _, s := range slices.Concat(pool, pool) {
			tally.Counts = append(tally.Counts, trace.Counts{Resource: s.Resource})
		}
		rec.SetTally(tally)
	})
	return h
}

func (h *hostTrace) drawSeries(t *rapid.T) trace.Series {
	name, rank := rapid.SampledFrom(h.names), rapid.IntRange(0, 2)
	optional := rapid.OneOf(rapid.Just(""), name)
	s := trace.Series{Kind: trace.Kind(rapid.IntRange(0, 4).Draw(t, "kind"))}
	if !s.Kind.HasValue() {
		s.Resource = trace.Resource{Domain: optional.Draw(t, "domain"), Kind: optional.Draw(t, "sort"), Name: optional.Draw(t, "name")}
		s.Resource.PE = trace.At(rapid.SliceOfN(rapid.Int32Range(-1, 1), 0, 2).Draw(t, "place")...)
		s.Servers = rapid.SampledFrom([]trace.Servers{0, 0, 4, trace.Delay}).Draw(t, "servers")
		return s
	}
	s.Domain, s.Re, s.PERank, s.PointRank = optional.Draw(t, "domain"), name.Draw(t, "re"), rank.Draw(t, "pe"), rank.Draw(t, "point")
	s.Type = rapid.SampledFrom([]trace.Type{trace.Float64, trace.Int64, trace.Uint64}).Draw(t, "type")
	s.Element = optional.Draw(t, "element")
	if s.Element != "" {
		s.ElementRank = rank.Draw(t, "element rank")
	}
	if s.Kind == trace.Eject {
		s.To, s.ToRank = name.Draw(t, "to"), rank.Draw(t, "to rank")
	}
	return s
}

func (h *hostTrace) drawRow(t *rapid.T, w *trace.Writer, s trace.Series, tick uint64) {
	if !s.Kind.HasValue() {
		r := s.Resource
		tick = rapid.Uint64Range(0, 5).Draw(t, "stamp")
		e := trace.Event{Tick: tick, Kind: s.Kind, Domain: r.Domain, PE: r.PE, Resource: r}
		id := rapid.SampledFrom([]uint64{0, 1, 7, math.MaxUint64})
		switch ids := rapid.IntRange(0, 2).Draw(t, "ids"); {
		case ids == 0:
			w.Stream(s).Mark(tick)
		case ids == 1 || s.Kind == trace.Completion:
			e.Job, e.HasJob = id.Draw(t, "job"), true
			w.Stream(s).MarkJob(tick, e.Job)
		default:
			e.Job, e.HasJob = id.Draw(t, "job"), true
			e.Parent, e.HasParent = id.Draw(t, "parent"), true
			w.Stream(s).MarkChild(tick, e.Job, e.Parent)
		}
		h.events = append(h.events, e)
		return
	}
	width := s.PERank + s.PointRank + s.ElementRank + s.ToRank
	start := rapid.SliceOfN(rapid.SampledFrom([]int32{0, 0, 0, 1, -1, 99, 1000, math.MinInt32 + 9}), width, width).Draw(t, "start")
	step := rapid.SliceOfN(rapid.SampledFrom([]int32{0, 0, 1, -1}), width, width).Draw(t, "step")
	if rapid.IntRange(0, 9).Draw(t, "unknown") == 9 {
		h.events = append(h.events, placed(s, tick, start))
		h.events[len(h.events)-1].Value = trace.Unknown()
		w.Stream(s).Value(tick, trace.Unknown(), start...)
		return
	}
	var floats []float64
	var ints []int64
	at := slices.Clone(start)
	for range rapid.IntRange(1, 4).Draw(t, "events") {
		e := placed(s, tick, at)
		for j := range at {
			at[j] += step[j]
		}
		if s.Type.IsInt() {
			e.Value = s.Type.Value(uint64(rapid.Int64().Draw(t, "int")))
		} else {
			e.Value = trace.Float(rapid.OneOf(rapid.SampledFrom(awkwardValues), rapid.Float64()).Draw(t, "float"))
		}
		floats, ints, h.events = append(floats, e.Value.Float()), append(ints, int64(e.Value.Bits())), append(h.events, e)
	}
	if s.Type.IsInt() {
		w.Stream(s).Ints(tick, ints, start, step)
	} else {
		w.Stream(s).Floats(tick, floats, start, step)
	}
}

// placed returns the event of a series at some coordinates, without its value.
func placed(s trace.Series, tick uint64, coords []int32) trace.Event {
	take := func(n int) trace.Coord {
		c := trace.At(coords[:n]...)
		coords = coords[n:]
		return c
	}
	e := trace.Event{Tick: tick, Kind: s.Kind, Domain: s.Domain, Re: s.Re, PE: take(s.PERank), Point: take(s.PointRank)}
	e.Element = trace.Element{Name: s.Element, Index: take(s.ElementRank)}
	e.To = trace.Element{Name: s.To, Index: take(s.ToRank)}
	if s.Element == "" {
		e.Element = e.Name()
	}
	return e
}

func drawLayout(t *rapid.T) Options {
	opts := rapid.SampledFrom([]Options{
		{}, {}, {Schema: Compact}, {Schema: Compact, Tag: TagPE}, {Schema: Compact, Tag: TagElement, Stride: 1000},
	}).Draw(t, "layout")
	opts.Start = rapid.SampledFrom([]time.Time{{}, started, time.Unix(0, -3)}).Draw(t, "start")
	return opts
}

func (h *hostTrace) drawFilter(t *rapid.T) (f trace.Filter) {
	if len(h.events) == 0 {
		return f
	}
	// Built around one event, most filters select something.
	e, other := rapid.SampledFrom(h.events).Draw(t, "event"), rapid.SampledFrom(h.events).Draw(t, "other")
	use := func(what string) bool { return rapid.IntRange(0, 2).Draw(t, what) == 2 }
	if use("ticks") {
		f.Ticks = &trace.TickRange{First: e.Tick, Last: rapid.SampledFrom([]uint64{e.Tick, e.Tick + 1, math.MaxUint64}).Draw(t, "last")}
	}
	for _, x := range append(e.PE.Slice(), 0) {
		if !use("pe") {
			break
		}
		f.PEs = append(f.PEs, trace.CoordRange{First: x, Last: rapid.SampledFrom([]int32{x, x + 1, math.MaxInt32}).Draw(t, "last")})
	}
	if use("kinds") {
		f.Kinds = []trace.Kind{e.Kind, other.Kind}
	}
	if use("domains") {
		f.Domains = []string{e.Domain, "no\rsuch"}
	}
	if e.Kind.HasValue() && use("res") {
		f.Res = []string{e.Re, "a*"}[:rapid.IntRange(1, 2).Draw(t, "patterns")]
	}
	if !e.Kind.HasValue() && use("resources") {
		f.Resources = []string{e.Resource.String(), "*[1]"}
	}
	if e.HasJob && use("jobs") {
		f.Jobs = []uint64{e.Job}
	}
	if e.Kind.HasValue() && use("elements") {
		f.Elements = []trace.Element{e.Element, {Name: rapid.SampledFrom(awkwardNames).Draw(t, "name")}}
	}
	return f
}

func selected(list []trace.Event, f trace.Filter) []trace.Event {
	return slices.DeleteFunc(slices.Clone(list), func(e trace.Event) bool { return !f.Match(&e) })
}

// eventsIn returns the sound events of a trace.
func eventsIn(r *trace.Reader) (list []trace.Event) {
	for e, err := range r.Events(trace.Filter{}) {
		if err == nil {
			list = append(list, *e)
		}
	}
	return list
}
