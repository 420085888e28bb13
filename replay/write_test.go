package replay

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/systole/systole/trace"
)

func TestOutputDecodesToTheEvents(t *testing.T) {
	for _, id := range []string{"r1", `r 1,x="y"`, "größe"} {
		rapid.Check(t, func(t *rapid.T) {
			h, opts := drawTrace(t, id), drawLayout(t)
			points := decode(t, written(t, h.Reader, opts))
			checkEvents(t, points, opts, h.events)
			if i := slices.IndexFunc(points, func(p point) bool { return p.Columns["run"] != id }); i >= 0 {
				t.Fatalf("%v is not of the run", points[i])
			}
		})
	}
}

func TestAPartHasTheLinesOfTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, opts := drawTrace(t, "r"), drawLayout(t)
		whole := "\n" + string(written(t, h.Reader, opts))
		for range 5 {
			opts.Filter = h.drawFilter(t)
			part := written(t, h.Reader, opts)
			checkEvents(t, decode(t, part), opts, selected(h.events, opts.Filter))
			for line := range strings.Lines(string(part)) {
				if !strings.Contains(whole, "\n"+line) {
					t.Fatalf("under %v there is the new line %s", opts.Filter, line)
				}
			}
		}
	})
}

func TestLines(t *testing.T) {
	out := trace.Event{
		Tick: 4, Kind: trace.Eject, Domain: "mm", Re: "c", PE: trace.At(1, -3), Point: trace.At(1, 2),
		Element: element("A", 1), To: element("C", 1, 1), Value: trace.Int(math.MaxInt64),
	}
	own := trace.Event{Tick: 4, Kind: trace.Inject, Re: "x", Element: element("ev"), Value: trace.Float(math.Inf(-1))}
	job := trace.Event{Tick: 3, Kind: trace.Arrival, Resource: trace.Resource{Kind: "queue", Name: "disk"}}
	opts := runNamed("r")
	opts.Run.Mappings = []trace.Mapping{{Domain: "mm", Indices: []string{"row", "col"}}}
	r := record(t, opts, events(job, out, own, job, own))
	for schema, want := range map[Schema]string{
		Element: `A(1),domain=mm,kind=eject,lp=(1\,2),pe=[1][-3],re=c,run=r,to=C(1\,1) int_value=9223372036854775807i 4
ev(),kind=inject,lp=(),pe=[0],re=x,run=r nonfinite="-Inf" 4
ev(),dup=1,kind=inject,lp=(),pe=[0],re=x,run=r nonfinite="-Inf" 4
systole_job,kind=arrival,resource=disk,resource_kind=queue,run=r,schema=element tick=3i 3
systole_job,kind=arrival,lane=1,resource=disk,resource_kind=queue,run=r,schema=element tick=3i 3
`,
		Compact: `ev,domain=mm,kind=eject,re=c,run=r elem="A(1)",pe="[1][-3]",row=1i,col=2i,to="C(1,1)",tick=4i,int_value=9223372036854775807i 4000000
ev,kind=inject,re=x,run=r elem="ev",pe="[0]",tick=4i,nonfinite="-Inf" 4000001
ev,kind=inject,re=x,run=r elem="ev",pe="[0]",tick=4i,nonfinite="-Inf" 4000002
systole_job,kind=arrival,resource=disk,resource_kind=queue,run=r,schema=compact tick=3i 3000000
systole_job,kind=arrival,resource=disk,resource_kind=queue,run=r,schema=compact tick=3i 3000001
`,
	} {
		if _, got, _ := strings.Cut(string(written(t, r, Options{Schema: schema})), "\n"); got != want {
			t.Errorf("%v schema:\n%s\nwant\n%s", schema, got, want)
		}
	}
}

func TestIndicesThatCannotBeFields(t *testing.T) {
	e := trace.Event{Kind: trace.Compute, Re: "a", PE: trace.At(0), Point: trace.At(7, 8), Element: element("A")}
	for _, indices := range [][]string{{"x", "time"}, {"value", "y"}, {"x", "x"}, {"x y", "z"}, {"x"}} {
		opts := runNamed("r")
		opts.Run.Mappings = []trace.Mapping{{Indices: indices}}
		compact := Options{Schema: Compact}
		checkEvents(t, decode(t, written(t, record(t, opts, events(e)), compact)), compact, []trace.Event{e})
	}
}

func TestRepeatsInABusyTick(t *testing.T) {
	const n = 5000
	r := record(t, runNamed("r"), func(rec *trace.Recorder) {
		w := rec.Writer()
		defer w.Close()
		s := w.Stream(trace.Series{Kind: trace.Compute, Re: "a", PointRank: 1})
		for tick := range uint64(2) {
			s.Floats(tick, make([]float64, n), []int32{0}, []int32{1})
			s.Floats(tick, make([]float64, n), []int32{2 * (n - 1)}, []int32{-2}) // half of these again
		}
	})
	text := written(t, r, Options{})
	checkEvents(t, decode(t, text), Options{}, eventsIn(r))
	if got := bytes.Count(text, []byte(",dup=1,")); got != n {
		t.Errorf("%d repeats, want %d", got, n)
	}
}

func TestSummary(t *testing.T) {
	opts := runNamed("r")
	opts.Run.Name, opts.Run.Program, opts.Run.Params = "mm", "a = 1\n\"b\"\\", map[string]float64{"N": 2}
	opts.Run.Tags = map[string]string{"long": strings.Repeat("é", maxTextBytes)}
	var file trace.Memory
	rec, err := trace.NewRecorder(&file, opts)
	must(t, err)
	product(2)(rec)
	rec.Instant("line\nbreak", 1, trace.Moment{Tick: math.MaxUint64, Payload: []byte{0, 1}})
	w := rec.Writer()
	w.Stream(trace.Series{Re: "a"}).Int(9, 1) // a misuse, and so a loss
	wantError(t, errors.Join(w.Close(), rec.Close()), "takes floats")

	var out bytes.Buffer
	report, err := Write(t.Context(), &out, open(t, file.Bytes()), Options{})
	must(t, err)
	if want := (Points{Events: 24, Summary: 8}); report.Sent != want {
		t.Errorf("wrote %+v, want %+v", report.Sent, want)
	}
	if c := report.Caveats; len(c) != 2 || !strings.Contains(c[0], "1 events were lost") || !strings.Contains(c[1], "were cut") {
		t.Errorf("the caveats are %q", c)
	}
	points := decode(t, out.Bytes())
	for i, want := range map[int][]string{
		0: {"systole_run", "label=mm", "program=" + opts.Run.Program, `params={"N":2}`, "events=24", "lost=1", "started=2026-01-31T12:00:00Z"},
		2: {"systole_resource", "resource_kind=pe", "place=[1][2]", "arrivals=2", "completions=2", "busy=2", "ticks=4", "utilization=0.5"},
		5: {"systole_operation", "label=evolve", "status=completed", "begin_tick=1", "end_tick=4", "duration_ns=1000000000"},
		6: {"systole_operation", "label=line\nbreak", "parent_id=1", "instant=true", "begin_tick_text=18446744073709551615", "begin_payload=AAE="},
		7: {"systole_loss", "cause=refused", "events=1", "first_tick=9", "writer=1"},
	} {
		for _, pair := range want[1:] {
			if key, value, _ := strings.Cut(pair, "="); points[i].Measurement != want[0] || points[i].Columns[key] != value {
				t.Errorf("point %d is %s with %s=%q, want %s with %q", i, points[i].Measurement, key, points[i].Columns[key], want[0], value)
			}
		}
	}
}

func checkRefused(t *testing.T, r *trace.Reader, opts Options, parts ...string) {
	t.Helper()
	var out bytes.Buffer
	report, err := Write(t.Context(), &out, r, opts)
	wantError(t, err, parts...)
	if !errors.Is(err, ErrRefused) || report != nil || out.Len() > 0 {
		t.Errorf("%v: the report is %v, after %d bytes", err, report, out.Len())
	}
}

func TestNamesThatCannotBeCarried(t *testing.T) {
	good := trace.Event{Kind: trace.Eject, Re: "a", Element: element("A"), To: element("C")}
	for _, name := range []string{"a\nb value=1 1", "a\rb", "a\tb", "a\x00", `a\`, `a\,b`, `a\\b`} {
		quoted := fmt.Sprintf("%q", name)
		for what, spoil := range map[string]func(*trace.Event){
			"recurrence":  func(e *trace.Event) { e.Re = name },
			"domain":      func(e *trace.Event) { e.Domain = name },
			"element":     func(e *trace.Event) { e.Element.Name = name },
			"destination": func(e *trace.Event) { e.To.Name = name },
			"resource":    func(e *trace.Event) { e.Kind, e.Resource.Name = trace.Arrival, name },
		} {
			bad := good
			bad.Tick = 1
			spoil(&bad)
			r := record(t, runNamed("r"), events(good, bad))
			checkRefused(t, r, Options{}, what+" "+quoted)
			written(t, r, Options{Filter: trace.Filter{Ticks: &trace.TickRange{}}})
		}
		checkRefused(t, record(t, runNamed(name), events()), Options{}, "run id "+quoted)
		checkRefused(t, record(t, runNamed("r"), func(rec *trace.Recorder) {
			rec.SetTally(trace.Tally{Counts: []trace.Counts{{Resource: trace.Resource{Kind: name}}}})
		}), Options{}, "kind of resource "+quoted)
	}
	good.Element = element("#x", 1)
	r, compact := record(t, runNamed("r"), events(good)), Options{Schema: Compact}
	checkRefused(t, r, Options{}, `"#x(`, "--schema compact")
	checkEvents(t, decode(t, written(t, r, compact)), compact, []trace.Event{good})
}

// FuzzName holds that any name is refused or comes back, and adds nothing to a line.
func FuzzName(f *testing.F) {
	for _, name := range append(awkwardNames, "#", `\`, `a\(`, "a\n", `\"`) {
		f.Add(name, true)
		f.Add(name, false)
	}
	f.Fuzz(func(t *testing.T, name string, compact bool) {
		if name == "" || len(name) > 1000 || strings.ToValidUTF8(name, "") != name || strings.TrimSpace(name) != name {
			t.Skip("a trace cannot hold the name, or ParseElement would trim it")
		}
		e := trace.Event{Kind: trace.Eject, Domain: name, Re: name, Element: element(name, 1, 2), To: element(name)}
		var opts Options
		if compact {
			opts.Schema = Compact
		}
		var out bytes.Buffer
		if _, err := Write(t.Context(), &out, record(t, runNamed(name), events(e)), opts); !errors.Is(err, ErrRefused) {
			must(t, err)
			checkEvents(t, decode(t, out.Bytes()), opts, []trace.Event{e})
		} else if slices.Contains(awkwardNames, name) {
			t.Fatal(err)
		}
	})
}

func TestTimesThatDoNotFit(t *testing.T) {
	at := func(tick uint64) *trace.Reader {
		e := trace.Event{Tick: tick, Re: "a"}
		return record(t, runNamed("r"), events(e, e, e))
	}
	written(t, at(7), Options{Schema: Compact, Stride: 3})
	checkRefused(t, at(7), Options{Schema: Compact, Stride: 2}, "tick 7", "at least 3", "--stride 10")
	written(t, at(math.MaxInt64-1), Options{})
	checkRefused(t, at(math.MaxInt64), Options{}, "tick 9223372036854775807", "int64")
	checkRefused(t, at(math.MaxUint64), Options{Start: time.Unix(-9e9, 0)}, "int64")
	checkRefused(t, at(1e13), Options{Schema: Compact}, "int64", "--stride")
	checkRefused(t, at(1<<63/1_000_000), Options{Schema: Compact, Start: started}, "int64")
	checkRefused(t, at(1), Options{Start: started.AddDate(300, 0, 0)}, "2326", "outside")
	checkRefused(t, at(1), Options{Tag: TagPE}, "--schema compact")
	checkRefused(t, at(1), Options{Schema: 9}, "unknown schema 9")
}

func TestCutAndDamagedTraces(t *testing.T) {
	opts := runNamed("r")
	opts.RingBytes = 4096
	data := recordBytes(t, opts, product(8))
	flipped := func(at int) []byte {
		spoilt := slices.Clone(data)
		spoilt[at] ^= 0xff
		return spoilt
	}
	for _, c := range []struct {
		data []byte
		want error
		run  string
	}{
		{data[:len(data)/2], trace.ErrTruncated, "^r$"},
		{flipped(len(data) / 2), trace.ErrDamaged, "^r$"},
		{flipped(bytes.Index(data, []byte(`"id"`))), trace.ErrDamaged, "^unknown-[0-9a-f]{16}$"},
	} {
		for _, opts := range []Options{{}, {Schema: Compact}} {
			var out bytes.Buffer
			r := open(t, c.data)
			report, err := Write(t.Context(), &out, r, opts)
			if !errors.Is(err, c.want) || report == nil || report.Sent.Events == 0 || !regexp.MustCompile(c.run).MatchString(report.Run) {
				t.Fatalf("got %+v and %v, want some events and %v", report, err, c.want)
			}
			checkEvents(t, decode(t, out.Bytes()), opts, eventsIn(r))
		}
	}
}

func TestWriteFile(t *testing.T) {
	r, dir := record(t, runNamed("r"), product(16)), t.TempDir()
	want := written(t, r, Options{})
	for _, name := range []string{"run.lp", "run.lp.gz"} {
		path := filepath.Join(dir, name)
		_, err := WriteFile(t.Context(), path, r, Options{})
		must(t, err)

		ctx, cancel := context.WithCancel(t.Context())
		_, err = WriteFile(ctx, path, record(t, runNamed("other"), product(64)), Options{Progress: func(_, _ int64) { cancel() }})
		cancel()
		if !errors.Is(err, context.Canceled) {
			t.Errorf("an interrupted write gives %v", err)
		}

		got, err := os.ReadFile(path)
		must(t, err)
		if name == "run.lp.gz" {
			zip, err := gzip.NewReader(bytes.NewReader(got))
			must(t, err)
			got, err = io.ReadAll(zip)
			must(t, err)
		}
		if !bytes.Equal(got, want) {
			t.Errorf("%s differs from what Write gives", name)
		}
	}
	if _, err := WriteFile(t.Context(), filepath.Join(dir, "no", "run.lp"), r, Options{}); !errors.Is(err, ErrRefused) || !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing folder gives %v", err)
	}
}

func TestOrderAndProgress(t *testing.T) {
	r := record(t, runNamed("r"), product(20))
	var done, total int64
	opts := Options{Schema: Compact, Progress: func(d, all int64) { done, total = d, all }}
	points := decode(t, written(t, r, opts))
	if want := int64(3*20*20*20 + 20*20 + 2); done != want || total != want {
		t.Errorf("progress ended at %d of %d, want %d", done, total, want)
	}
	want := eventsIn(r)
	for i, p := range points[len(points)-len(want):] {
		if got, _ := eventOf(t, p, opts); got.Name() != want[i].Name() {
			t.Fatalf("event %d is %v, want %v", i, got.Name(), want[i].Name())
		}
	}
}

func TestFailedWriter(t *testing.T) {
	closed, w := io.Pipe()
	must(t, closed.Close())
	if _, err := Write(t.Context(), w, record(t, runNamed("r"), product(32)), Options{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestAPanicOnAWorkerIsAnError(t *testing.T) {
	opts := Options{Progress: func(_, _ int64) { panic("oops") }}
	r := record(t, runNamed("r"), product(32))
	if _, err := Write(t.Context(), io.Discard, r, opts); err == nil || !strings.Contains(err.Error(), "internal error: oops") {
		t.Errorf("got %v", err)
	}
}

func TestMemoryDoesNotGrowWithTheTrace(t *testing.T) {
	allocated := func(ticks uint64, opts Options) (count, size int64) {
		// Chunks grow with a trace up to a share of the ring, and a reader's buffers with them.
		r := record(t, trace.Options{RingBytes: 64 << 10}, func(rec *trace.Recorder) {
			w, values := rec.Writer(), make([]float64, 100)
			defer w.Close()
			for tick := range ticks {
				w.Stream(trace.Series{Re: "a", PointRank: 1}).Floats(tick, values, []int32{int32(tick)}, []int32{1})
				for i := range uint64(6) { // enough for every batch to grow to the size that marks need
					w.Stream(trace.Series{Kind: trace.Arrival}).Mark((6*tick + i) ^ 3)
				}
			}
		})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Write(t.Context(), io.Discard, r, opts)
		runtime.ReadMemStats(&after)
		must(t, err)
		return int64(after.Mallocs - before.Mallocs), int64(after.TotalAlloc - before.TotalAlloc)
	}
	for _, opts := range []Options{{}, {Schema: Compact}} {
		count, size := allocated(12000, opts)
		if moreCount, moreSize := allocated(22000, opts); moreCount-count > 200 || moreSize-size > 1<<20 {
			t.Errorf("%v schema: a million more events took %d more allocations and %d bytes", opts.Schema, moreCount-count, moreSize-size)
		}
	}
}

func TestNumberPattern(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := int64(rapid.Int32().Draw(t, "first"))
		last := rapid.Int64Range(first, math.MaxInt32).Draw(t, "last")
		pattern := regexp.MustCompile("^(" + numberPattern(first, last) + ")$")
		for _, near := range []int64{first, last, 0, first / 10, last / 10, last * 10, (first + last) / 2} {
			for x := near - 12; x <= near+12; x++ {
				if pattern.MatchString(fmt.Sprint(x)) != (first <= x && x <= last) {
					t.Fatalf("%v is wrong about %d", pattern, x)
				}
			}
		}
	})
}
