package eventfile

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/systole/systole/replay"
	"github.com/systole/systole/trace"
)

var (
	// carried names can be written in line protocol; awkward ones need not be.
	carriedNames = []string{"a", "sum", "a b", "a,b", `q"x`, "k=v", "größe", "日本", "x(1)", "m[2]", "ev", "systole_run", `a\b`, "%p", "it's"}
	awkwardNames = append([]string{
		"=1+1", "+x", "-x", "@x", "'", "'=", "a;=b", "\t=x", " a", "a ", "a\nb", "a\r\nb", "\x1b[2J", "\x00", "\x7f", "\u009b", "\u202e",
		"\U000e0001", `\u0041`, `=\u0041`, `a\`, "#x", "#NAME?", "007", "1e5", "TRUE", "dec1", "a(", "b)", "(", "\uFEFF", "＝1", "tick",
	}, carriedNames...)
)

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func randomCoord(r *rand.Rand, leastRank int) trace.Coord {
	coords := make([]int32, max(leastRank, pick(r, []int{0, 1, 2, 3, trace.MaxRank})))
	for i := range coords {
		coords[i] = pick(r, []int32{0, 1, -1, 234, math.MinInt32, math.MaxInt32})
	}
	return trace.At(coords...)
}

func randomValue(r *rand.Rand, sort int) trace.Value {
	switch sort {
	case 0:
		return trace.Int(pick(r, []int64{0, -7, 1<<53 + 1, 1152921504606847000, math.MaxInt64, math.MinInt64, int64(r.Uint64())}))
	case 3:
		return pick(r, []trace.Value{trace.Uint(math.MaxUint64), trace.Uint(1 << 63), trace.Uint(1<<63 + 1), trace.Int(7), trace.Unknown()})
	case 1:
		return trace.Float(float64(r.IntN(9)))
	}
	return trace.Float(pick(r, []float64{
		2, 1.234, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), 1 << 60, 1e20, 5e-324, math.MaxFloat64, r.NormFloat64(),
	}))
}

// randomEvents returns events in order of tick. Each recurrence has one sort of value.
func randomEvents(r *rand.Rand, n int, names []string, leastPERank int) []trace.Event {
	sorts := map[string]int{}
	events := make([]trace.Event, n)
	tick := uint64(0)
	for i := range events {
		tick += uint64(r.IntN(3) / 2)
		e := trace.Event{Tick: tick, Kind: trace.Kind(r.IntN(5)), Domain: pick(r, []string{"", "", pick(r, names)})}
		if e.Kind.HasValue() {
			e.Re, e.PE, e.Point = pick(r, names), randomCoord(r, leastPERank), randomCoord(r, 0)
			e.Element = trace.Element{Name: pick(r, names), Index: randomCoord(r, 0)}
			sorts[e.Re] = cmp.Or(sorts[e.Re], 1+r.IntN(4))
			e.Value = randomValue(r, sorts[e.Re]-1)
		} else {
			e.PE = randomCoord(r, 0)
			e.Resource = trace.Resource{Domain: e.Domain, PE: e.PE, Kind: pick(r, []string{"", "pe", pick(r, names)}), Name: pick(r, []string{"", pick(r, names)})}
			ids := []uint64{0, 42, 1<<53 + 1, math.MaxUint64}
			e.HasJob = r.IntN(3) > 0
			e.HasParent = e.HasJob && e.Kind == trace.Arrival && r.IntN(2) > 0
			if e.HasJob {
				e.Job = pick(r, ids)
			}
			if e.HasParent {
				e.Parent = pick(r, ids)
			}
		}
		if e.Kind == trace.Eject {
			e.To = trace.Element{Name: pick(r, names), Index: randomCoord(r, 0)}
		}
		events[i] = e
	}
	return events
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func record(t testing.TB, events []trace.Event) *trace.Memory {
	t.Helper()
	file := new(trace.Memory)
	rec := must(trace.NewRecorder(file, trace.Options{RingBytes: 1 << 14}))
	w := rec.Writer()
	for i := range events {
		w.Record(&events[i])
	}
	if err := errors.Join(w.Close(), rec.Close()); err != nil {
		t.Fatal(err)
	}
	return file
}

func textOf(t testing.TB, events []trace.Event, format Format) string {
	t.Helper()
	var text strings.Builder
	if err := Write(&text, func(yield func(*trace.Event, error) bool) {
		for i := range events {
			if !yield(&events[i], nil) {
				return
			}
		}
	}, format); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func importText(text string, budget int) (events []trace.Event, notes []string, err error) {
	r, notes, err := importWith(ImportOptions{}, text, budget)
	if err != nil {
		return nil, nil, err
	}
	return eventsOf(r), notes, nil
}

func eventsOf(r *trace.Reader) (events []trace.Event) {
	for e, err := range r.Events(trace.Filter{}) {
		events = append(events, *must(e, err))
	}
	return events
}

func importWith(opts ImportOptions, text string, budget int) (r *trace.Reader, notes []string, err error) {
	var file trace.Memory
	summary, err := newImporter(context.Background(), &opts, "f", budget).convert(&file, strings.NewReader(text))
	if err != nil {
		if len(file.Bytes()) > 0 {
			panic("output was written before " + err.Error())
		}
		return nil, nil, err
	}
	return must(file.Reader()), summary.Notes, nil
}

// valuesFirst orders events as far as a trace promises to: the values, then
// the arrivals and completions, whose order among themselves is not kept.
func valuesFirst(events []trace.Event) []trace.Event {
	key := func(e trace.Event) string {
		if e.Kind.HasValue() {
			return ""
		}
		return string(e.AppendJSON(nil))
	}
	return slices.SortedStableFunc(slices.Values(events), func(a, b trace.Event) int { return strings.Compare(key(a), key(b)) })
}

// checkEvents compares values exactly, but if untyped lets a small whole float be an integer.
func checkEvents(t *testing.T, got, want []trace.Event, untyped bool) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d events, want %d", len(got), len(want))
	}
	got, want = valuesFirst(got), valuesFirst(want)
	for i, e := range got {
		if v := want[i].Value; untyped && e.Value.IsInt() && e.Value.Int() < 1<<53 && v == trace.Float(e.Value.Float()) {
			e.Value = v
		}
		if e != want[i] {
			t.Fatalf("event %d:\n got %s of %v\nwant %s of %v", i, e.AppendJSON(nil), e.Value.Type(), want[i].AppendJSON(nil), want[i].Value.Type())
		}
	}
}

func TestDumpThenImport(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		want := randomEvents(r, 1+r.IntN(80), awkwardNames, 0)
		want[len(want)-1].Tick = math.MaxUint64
		reader := must(record(t, want).Reader())
		for _, format := range []Format{JSONL, CSV} {
			var text strings.Builder
			if err := Write(&text, reader.Events(trace.Filter{}), format); err != nil {
				t.Fatal(err)
			}
			got, _, err := importText(text.String(), memoryBudget)
			if err != nil {
				t.Fatalf("%v\n%s", err, &text)
			}
			checkEvents(t, got, want, true)
		}
	}
}

func TestReplayThenImport(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for range 15 {
		// Line protocol writes a PE with no coordinates as [0].
		want := randomEvents(r, 1+r.IntN(80), carriedNames, 1)
		reader := must(record(t, want).Reader())
		for _, opts := range []replay.Options{
			{}, {Start: start}, {Schema: replay.Compact},
			{Schema: replay.Compact, Tag: replay.TagPE, Start: start}, {Schema: replay.Compact, Tag: replay.TagElement},
		} {
			var file bytes.Buffer
			packed := gzip.NewWriter(&file)
			if _, err := replay.Write(t.Context(), packed, reader, opts); errors.Join(err, packed.Close()) != nil {
				t.Fatal(err)
			}
			got, notes, err := importText(file.String(), memoryBudget)
			if err != nil || notes != nil {
				t.Fatalf("%+v: %q, %v\n%s", opts, notes, err, must(io.ReadAll(must(gzip.NewReader(&file)))))
			}
			checkEvents(t, got, want, false)
		}
	}
}

func TestLineProtocolKeepsServersAndTheTickLength(t *testing.T) {
	var file trace.Memory
	rec := must(trace.NewRecorder(&file, trace.Options{Run: trace.Run{TickLength: 250 * trace.Picosecond}}))
	w := rec.Writer()
	w.Stream(trace.Series{Kind: trace.Arrival, Resource: trace.Resource{Name: "dram"}, Servers: 4}).MarkChild(3, 42, 7)
	w.Stream(trace.Series{Kind: trace.Compute, Re: "c", PERank: 1}).Float(5, 0.5, 1)
	if err := errors.Join(w.Close(), rec.Close()); err != nil {
		t.Fatal(err)
	}
	want := must(file.Reader())
	var text strings.Builder
	must(replay.Write(t.Context(), &text, want, replay.Options{}))
	got, notes, err := importWith(ImportOptions{}, text.String(), memoryBudget)
	if err != nil || notes != nil {
		t.Fatal(notes, err)
	}
	checkEvents(t, eventsOf(got), eventsOf(want), false)
	if length, servers := got.Info().Run.TickLength, got.Series()[0].Servers; length != 250*trace.Picosecond || servers != 4 {
		t.Errorf("a tick is %v, and there are %v servers", length, servers)
	}
}

func TestLineProtocolThatLacksEventsIsIncomplete(t *testing.T) {
	reader := must(record(t, wavefronts(40, "c")).Reader())
	replayed := func(opts replay.Options) string {
		var text strings.Builder
		must(replay.Write(t.Context(), &text, reader, opts))
		return text.String()
	}
	check := func(text string, events int) {
		t.Helper()
		var file trace.Memory
		summary := must(Import(t.Context(), &file, strings.NewReader(text), "f"))
		info := must(must(file.Reader()).Verify())
		said := fmt.Sprintf("has %d of the 40 events", events)
		for _, sentences := range [][]string{summary.Notes, info.Caveats()} {
			if whole := events == 40; info.Complete != whole || strings.Contains(fmt.Sprint(sentences), said) == whole {
				t.Errorf("%d events: complete is %v, and it says %q", events, info.Complete, sentences)
			}
		}
	}
	for _, schema := range []replay.Schema{replay.Element, replay.Compact} {
		lines := slices.Collect(strings.Lines(replayed(replay.Options{Schema: schema})))
		for events := range 41 {
			check(strings.Join(lines[:len(lines)-40+events], ""), events)
		}
		check(replayed(replay.Options{Schema: schema, Filter: trace.Filter{Kinds: []trace.Kind{trace.Eject}}}), 0)
	}
}

func TestSortIsStableAtAnyBudget(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	r := rand.New(rand.NewPCG(5, 6))
	events := randomEvents(r, 1000, carriedNames, 0)
	for i := range events {
		events[i].Tick = r.Uint64N(20)
	}
	text := textOf(t, events, CSV)
	slices.SortStableFunc(events, func(a, b trace.Event) int { return cmp.Compare(a.Tick, b.Tick) })
	for _, budget := range []int{1, 5000, memoryBudget} {
		got, _, err := importText(text, budget)
		if err != nil {
			t.Fatal(err)
		}
		checkEvents(t, got, events, true)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

// fuzzImport checks that whatever is imported survives a dump and another import.
func fuzzImport(f *testing.F, format inputFormat) {
	for _, c := range importCases {
		if c.format == format {
			f.Add(c.file)
		}
	}
	f.Fuzz(func(t *testing.T, file string) {
		events, _, err := importText(file, 256)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f:") || strings.Contains(err.Error(), "\x1b") {
				t.Fatalf("bad message %q", err)
			}
			return
		}
		for _, format := range []Format{CSV, JSONL} {
			text := textOf(t, events, format)
			again, _, err := importText(text, memoryBudget)
			if len(events) > 0 && (err != nil || textOf(t, valuesFirst(again), Text) != textOf(t, valuesFirst(events), Text)) {
				t.Fatalf("%s came back as %s, %v", text, textOf(t, again, format), err)
			}
		}
	})
}

func FuzzCSV(f *testing.F)          { fuzzImport(f, fromCSV) }
func FuzzJSONL(f *testing.F)        { fuzzImport(f, fromJSON) }
func FuzzLineProtocol(f *testing.F) { fuzzImport(f, fromLineProtocol) }
