package export

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/systole/systole/trace"
)

type chromeEvent struct {
	Ph, Name, Cat string
	Pid, Tid, ID  int
	Ts, Dur       float64
	ID2           struct{ Local string }
	Args          map[string]json.RawMessage
}

func (e *chromeEvent) nanos() (begin, end int64) {
	begin = int64(math.Round(1000 * e.Ts))
	return begin, begin + int64(math.Round(1000*e.Dur))
}

type chromeTrace struct {
	TraceEvents []chromeEvent
	Metadata    struct {
		FirstTick string `json:"first_tick"`
		Caveats   []string
	}
	names map[int]string // of processes and tracks
}

// parsePerfetto also requires that the slices of each track nest, which Perfetto assumes and does not check.
func parsePerfetto(t *testing.T, file []byte) *chromeTrace {
	t.Helper()
	c := &chromeTrace{names: map[int]string{}}
	if err := json.Unmarshal(file, c); err != nil {
		t.Fatal(err)
	}
	for _, e := range c.with("M") {
		var name string
		if json.Unmarshal(e.Args["name"], &name) == nil {
			c.names[e.Tid] = name
		}
	}
	open := map[int][]int64{}
	for _, e := range c.with("X") {
		begin, end := e.nanos()
		ends := slices.DeleteFunc(open[e.Tid], func(end int64) bool { return end <= begin })
		if len(ends) > 0 && end > slices.Min(ends) || c.names[e.Tid] == "" {
			t.Fatalf("%+v does not nest on the track %q", e, c.names[e.Tid])
		}
		open[e.Tid] = append(ends, end)
	}
	return c
}

// with returns the events of some phases, by time.
func (c *chromeTrace) with(phases string) []chromeEvent {
	events := slices.DeleteFunc(slices.Clone(c.TraceEvents), func(e chromeEvent) bool { return !strings.Contains(phases, e.Ph) })
	slices.SortStableFunc(events, func(a, b chromeEvent) int { return cmp.Compare(a.Ts, b.Ts) })
	return events
}

// values describes each value in a slice, in sorted order.
func (c *chromeTrace) values(t *testing.T) []string {
	var values []string
	for _, e := range c.with("X") {
		if e.Cat != "compute" && e.Cat != "inject" && e.Cat != "eject" {
			continue
		}
		for re, text := range e.Args {
			var arg struct {
				Value          json.RawMessage
				Element, Point string
			}
			if err := json.Unmarshal(text, &arg); err != nil {
				t.Fatal(err)
			}
			point, _, _ := strings.Cut(cmp.Or(arg.Point, e.Name), " ")
			values = append(values, fmt.Sprintln(int(e.Ts), e.Cat, c.names[e.Pid], c.names[e.Tid], re+point, arg.Element, string(arg.Value)))
		}
	}
	slices.Sort(values)
	return values
}

func (c *chromeTrace) describe(phases string, describe func(e chromeEvent) string) string {
	var words []string
	for _, e := range c.with(phases) {
		if word := describe(e); word != "" {
			words = append(words, word)
		}
	}
	return strings.Join(words, "; ")
}

func countPerfetto(t *testing.T, file []byte) (int, string) {
	c := parsePerfetto(t, file)
	return len(c.values(t)), strings.Join(c.Metadata.Caveats, "\n")
}

func wantText(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

func TestPerfettoHoldsEveryValue(t *testing.T) {
	for i, filter := range someFilters {
		events := randomValues(uint64(i), 1500)
		var want []string
		for _, e := range selected(events, filter) {
			value := e.Value.String()
			if !e.Value.IsFinite() || e.Value.IsInt() && len(value) > 15 || value == "5e-324" {
				value = `"` + value + `"`
			}
			want = append(want, fmt.Sprintln(e.Tick, e.Kind, e.Domain, "PE "+e.PE.PEString(), e.Name(), e.Element, value))
		}
		slices.Sort(want)
		got := parsePerfetto(t, mustExport(t, Perfetto, traceOf(t, events...), Options{Filter: filter})).values(t)
		if !slices.Equal(got, want) {
			t.Errorf("filter %v: %d values, want %d:\n%q\n%q", filter, len(got), len(want), got[:3], want[:3])
		}
	}
}

func hopOf(tick uint64, kind trace.Kind, pe, k int32, re, element string) trace.Event {
	return trace.Event{Tick: tick, Kind: kind, PE: trace.At(pe), Point: trace.At(pe, k), Re: re, Element: trace.Element{Name: element, Index: trace.At(1)}}
}

func TestPerfettoJobsCountersAndFlows(t *testing.T) {
	r := traceOf(t,
		hopOf(0, trace.Inject, 1, 0, "a", "A"),
		hopOf(1, trace.Compute, 1, 1, "a", "A"), hopOf(1, trace.Compute, 2, 1, "b", "B"), hopOf(1, trace.Compute, 1, 1, "b", "B"),
		hopOf(2, trace.Compute, 2, 2, "b", "B"), hopOf(2, trace.Compute, 2, 3, "a", "A"),
		hopOf(5, trace.Compute, 1, 4, "b", "B"))
	a := []trace.Element{{Name: "A", Index: trace.At(1)}}
	c := parsePerfetto(t, mustExport(t, Perfetto, r, Options{Flows: a}))
	wantText(t, "slices", c.describe("X", func(e chromeEvent) string { return fmt.Sprint(e.Name, " ", e.Ts, "+", e.Dur, " ", len(e.Args)) }),
		"inject A(1) 0.75+0.248 1; (1,1) 1+1 2; (2,1) 1+1 1; (2,2) 2+0.498 1; (2,3) 2.5+0.498 1; (1,4) 5+1 1")
	wantText(t, "active PEs", c.describe("C", func(e chromeEvent) string { return fmt.Sprintf("%v=%s", e.Ts, e.Args["PEs"]) }), "1=2; 2=1; 3=0; 5=1; 6=0")
	wantText(t, "arrows", c.describe("sf", func(e chromeEvent) string { return fmt.Sprint(e.Ph, " ", e.Ts, " ", c.names[e.Tid]) }),
		"s 0.874 PE [1]; f 1.5 PE [1]; s 1.5 PE [1]; f 2.749 PE [2]")
	if ends := c.with("sf"); ends[0].ID != ends[1].ID || ends[2].ID != ends[3].ID || ends[0].ID == ends[2].ID {
		t.Errorf("the arrows' ends do not pair off: %+v", ends)
	}

	if c := parsePerfetto(t, mustExport(t, Perfetto, r, Options{Filter: trace.Filter{Elements: a}})); len(c.with("sf")) != 4 {
		t.Errorf("an element of the filter has %d ends of arrows, want 4", len(c.with("sf")))
	}
	err := Perfetto(t.Context(), io.Discard, r, Options{Flows: []trace.Element{{Name: "A", Index: trace.At(9)}}})
	if err == nil || !strings.Contains(err.Error(), "A(9)") {
		t.Errorf("a flow of no element: %v", err)
	}
}

func TestPerfettoDrawsNoArrowBetweenBranches(t *testing.T) {
	on := func(tick uint64, kind trace.Kind, pe int32) trace.Event {
		return hopOf(tick, kind, pe, int32(tick), "a", "A")
	}
	r := traceOf(t,
		on(0, trace.Inject, 1), on(1, trace.Compute, 1), on(2, trace.Eject, 1), on(2, trace.Compute, 2), // one path
		on(3, trace.Compute, 3), on(3, trace.Compute, 4), on(4, trace.Compute, 5), // a fork, and one of its ends
		on(6, trace.Inject, 6), on(7, trace.Compute, 6)) // from memory again
	c := parsePerfetto(t, mustExport(t, Perfetto, r, Options{Flows: []trace.Element{{Name: "A", Index: trace.At(1)}}}))
	var arrows []string
	for _, e := range c.TraceEvents {
		pe := strings.Trim(c.names[e.Tid], "PE []")
		switch e.Ph {
		case "s":
			arrows = append(arrows, pe)
		case "f":
			arrows[len(arrows)-1] += ">" + pe
		}
	}
	wantText(t, "arrows", strings.Join(arrows, " "), "1>1 1>1 1>2 2>3 2>4 6>6")
}

func TestPerfettoKeepsMoreJobsThanATickHasNanoseconds(t *testing.T) {
	var events []trace.Event
	for k := range int32(2500) {
		events = append(events, hopOf(1, trace.Kind(k%7%3), 1, k, "a", "A"))
	}
	if n, _ := countPerfetto(t, mustExport(t, Perfetto, traceOf(t, events...), Options{})); n != len(events) {
		t.Errorf("%d values, want %d", n, len(events))
	}
}

func TestPerfettoSlicesNestInFloatingPoint(t *testing.T) {
	var events []trace.Event
	for tick := range uint64(200) {
		for _, kind := range []trace.Kind{trace.Inject, trace.Compute, trace.Eject} {
			for k := range int32(1 + tick%7) {
				events = append(events, hopOf(tick, kind, 1, k, "a", "A"))
			}
		}
	}
	var job, inner float64 // where the latest of each ends
	for _, e := range parsePerfetto(t, mustExport(t, Perfetto, traceOf(t, events...), Options{})).with("X") {
		switch end := e.Ts + e.Dur; {
		case e.Cat == "compute" && e.Ts >= job:
			job = end
		case e.Cat != "compute" && e.Ts >= inner && end <= job:
			inner = end
		default:
			t.Fatalf("%+v crosses %v or %v", e, job, inner)
		}
	}
}

func TestPerfettoNestsAnOperationOnlyInItsParent(t *testing.T) {
	r := open(t, record(t, trace.Options{}, func(rec *trace.Recorder, _ *trace.Writer) {
		run := rec.Begin("domain", 0, trace.Moment{Tags: map[string]string{"name": "hidden"}})
		rec.End(rec.Begin("inject", run, trace.Moment{}), trace.Completed, trace.Moment{Tick: 6})
		rec.End(rec.Begin("evolve", run, trace.Moment{Tick: 1}), trace.Completed, trace.Moment{Tick: 5})
		rec.Instant("saved", run, trace.Moment{Tick: 5})
		rec.Instant("done", run, trace.Moment{Tick: 7})
		rec.End(run, trace.Completed, trace.Moment{Tick: 9})
	}))
	c := parsePerfetto(t, mustExport(t, Perfetto, r, Options{}))
	first := c.with("X")[0].Tid
	wantText(t, "tracks", c.describe("Xi", func(e chromeEvent) string { return fmt.Sprint(e.Ph, " ", e.Name, " ", e.Tid-first) }),
		"X domain hidden 0; X inject 0; X evolve 1; i saved 1; i done 0")
}

func TestPerfettoOperations(t *testing.T) {
	const markup = "\"<b>\\\n\x01é"
	start := time.Unix(1e9, 0)
	operations := func(ticksPerMicro uint64) *chromeTrace {
		at := func(n uint64) trace.Moment {
			return trace.Moment{Tick: n * ticksPerMicro, Time: start.Add(time.Duration(n) * time.Microsecond)}
		}
		r := open(t, record(t, trace.Options{}, func(rec *trace.Recorder, _ *trace.Writer) {
			run := rec.Begin(markup, 0, at(0))
			in, out := rec.Begin("in", run, at(1)), rec.Begin("out", run, at(3))
			rec.End(in, trace.Completed, at(5))
			rec.End(out, trace.Failed, at(8))
			rec.End(run, trace.Completed, at(9))
		}))
		return parsePerfetto(t, mustExport(t, Perfetto, r, Options{}))
	}
	for ticksPerMicro, want := range map[uint64]string{
		10: markup + ` 0+90 "completed"; in 10+40 "completed"; out 30+50 "failed"`,
		0:  markup + ` 0+9 "completed"; in 1+4 "completed"; out 3+5 "failed"`,
	} {
		wantText(t, "operations", operations(ticksPerMicro).describe("X", func(e chromeEvent) string {
			return fmt.Sprintf("%s %v+%v %s", e.Name, e.Ts, e.Dur, e.Args["status"])
		}), want)
	}
}

func TestPerfettoPairsAHostsJobs(t *testing.T) {
	r := traceOf(t, diskJobs()...)
	c := parsePerfetto(t, mustExport(t, Perfetto, r, Options{}))
	wantText(t, "jobs", c.jobs(), "1-4; 2-5; 2-7; 9-12")
	wantText(t, "counter", c.describe("C", func(e chromeEvent) string { return string(e.Args["jobs"]) }), "1; 3; 2; 1; 0; 1; 0")

	c = parsePerfetto(t, mustExport(t, Perfetto, r, Options{Filter: trace.Filter{Ticks: &trace.TickRange{First: 5, Last: 8}}}))
	wantText(t, "jobs in a window", c.jobs(), "5-5; 5-7")
}

// jobs describes a host's slices by their ids, if they have any, and their times.
func (c *chromeTrace) jobs() string {
	ends := map[string]string{}
	for _, e := range c.with("e") {
		ends[e.ID2.Local] = fmt.Sprint(e.Ts)
	}
	return c.describe("bn", func(e chromeEvent) string {
		if e.Ph == "n" {
			return strings.TrimSpace(fmt.Sprintf("%s at %v", e.Args["job"], e.Ts))
		}
		return strings.TrimSpace(fmt.Sprintf("%s %v-%s", e.Args["job"], e.Ts, ends[e.ID2.Local]))
	})
}

func TestPerfettoPairsJobsByID(t *testing.T) {
	dram := trace.Resource{Name: "dram"}
	events := slices.Concat(visit(disk, 7, 1, 100), visit(disk, 8, 2, 4), visit(dram, 7, 3, 90), visit(disk, 9, 5, 0)[:1], visit(disk, 6, 0, 6)[1:])
	for want, filter := range map[string]trace.Filter{
		"7 1-100; 8 2-4; 7 3-90; 9 5-; 6 at 6": {},
		"7 1-100; 7 3-90":                      {Jobs: []uint64{7}},
		"7 3-90":                               {Resources: []string{"dr*"}},
		"7 50-90; 7 50-; 9 50-":                {Ticks: &trace.TickRange{First: 50, Last: 95}},
		"8 at 4; 6 at 6; 7 at 90; 7 at 100":    {Kinds: []trace.Kind{trace.Completion}},
		"":                                     {Ticks: &trace.TickRange{First: 1 << 60, Last: 1 << 61}},
	} {
		wantText(t, filter.String(), parsePerfetto(t, mustExport(t, Perfetto, traceOf(t, events...), Options{Filter: filter})).jobs(), want)
	}
}

func TestPerfettoUsesTheTickLength(t *testing.T) {
	jobs := timedTrace(t, trace.Picosecond, visit(disk, 1, 1500, 2_000_001)...)
	wantText(t, "a job", parsePerfetto(t, mustExport(t, Perfetto, jobs, Options{})).jobs(), "1 0.0015-2.000001")
	for length, want := range map[trace.Femtoseconds]string{
		10 * trace.Nanosecond:   "(1,1) 0.03+0.01",
		2500 * trace.Picosecond: "(1,1) 0.007+0.003",
		500 * trace.Picosecond:  "a tick of 500 ps is shown as 500 ns 1.5+0.5; (1,1) 1.5+0.5",
	} {
		c := parsePerfetto(t, mustExport(t, Perfetto, timedTrace(t, length, hopOf(3, trace.Compute, 1, 1, "a", "A")), Options{}))
		wantText(t, length.String(), c.describe("X", func(e chromeEvent) string { return fmt.Sprint(e.Name, " ", e.Ts, "+", e.Dur) }), want)
	}
}

func TestPerfettoCountsLargeTicksFromTheFirst(t *testing.T) {
	const epoch = 1_700_000_000_000_000_001
	c := parsePerfetto(t, mustExport(t, Perfetto, traceOf(t, hopOf(epoch, trace.Compute, 1, 1, "a", "A"), hopOf(epoch+1, trace.Compute, 1, 2, "a", "A")), Options{}))
	wantText(t, "times", c.Metadata.FirstTick+": "+c.describe("X", func(e chromeEvent) string { return fmt.Sprint(e.Ts) }), "1700000000000000001: 0; 0; 1")

	var out bytes.Buffer
	err := Perfetto(t.Context(), &out, traceOf(t, hopOf(0, trace.Compute, 1, 1, "a", "A"), hopOf(epoch, trace.Compute, 1, 2, "a", "A")), Options{})
	if err == nil || !strings.Contains(err.Error(), "--ticks") || out.Len() > 0 {
		t.Errorf("error %v after %d bytes", err, out.Len())
	}
}
