package eventfile

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/systole/systole/trace"
)

var formats = []Format{Text, JSONL, CSV}

func wavefronts(n int, re string) []trace.Event {
	r, events := rand.New(rand.NewPCG(1, 2)), make([]trace.Event, n)
	for i := range events {
		tick, j := int32(i/100), int32(i%100)
		events[i] = trace.Event{
			Tick: uint64(tick), Kind: trace.Compute, Re: re, PE: trace.At(tick, j), Point: trace.At(tick, j, 7),
			Element: trace.Element{Name: "A", Index: trace.At(tick, j)}, Value: trace.Float(r.Float64()),
		}
	}
	return events
}

func TestFormats(t *testing.T) {
	a, disk := trace.Element{Name: "A", Index: trace.At(1, 1)}, trace.Resource{Kind: "queue", Name: "=disk"}
	events := []trace.Event{
		{Tick: 0, Kind: trace.Inject, Re: "a", PE: trace.At(1, 1), Point: trace.At(1, 1, 0), Element: a},
		{Tick: 7, Kind: trace.Arrival, Resource: disk, Job: 42, HasJob: true, HasParent: true},
		{Tick: 10, Kind: trace.Eject, Re: "a", PE: trace.At(1, 13), Point: trace.At(1, 1, 13), Element: a, To: trace.Element{Name: "C", Index: trace.At(1)}, Value: trace.Int(-3)},
	}
	for format, want := range map[Format]string{
		Text: `
tick 0  inject  [1][1]  a(1,1,0)  A(1,1) 0
tick 7  arrival queue =disk, job 42, parent 0
tick 10 eject   [1][13] a(1,1,13) A(1,1) -3, to C(1)
`,
		JSONL: `
{"tick":0,"kind":"inject","pe":[1,1],"point":[1,1,0],"re":"a","element":"A(1,1)","value":0}
{"tick":7,"kind":"arrival","resource":"=disk","resource_kind":"queue","job":42,"parent":0}
{"tick":10,"kind":"eject","pe":[1,13],"point":[1,1,13],"re":"a","element":"A(1,1)","to":"C(1)","value":-3}
`,
		CSV: `
tick,kind,domain,pe,point,re,element,to,value,resource,resource_kind,job,parent
0,inject,,"[1,1]","[1,1,0]",a,"A(1,1)",,0,,,,
7,arrival,,,,,,,,'=disk,queue,42,0
10,eject,,"[1,13]","[1,1,13]",a,"A(1,1)",C(1),-3,,,,
`,
	} {
		if got := textOf(t, events, format); got != want[1:] {
			t.Errorf("got\n%swant%s", got, want)
		}
	}
	var text strings.Builder
	if err := Dump(&text, must(record(t, events).Reader()), trace.Filter{Ticks: &trace.TickRange{First: 1, Last: 99}}, Text); err != nil ||
		text.String() != "tick 10 eject [1][13] a(1,1,13) A(1,1) -3, to C(1)\n" {
		t.Errorf("got %q, %v; want the ejection alone", &text, err)
	}
}

func TestNamesStayText(t *testing.T) {
	events := randomEvents(rand.New(rand.NewPCG(1, 2)), 2000, awkwardNames, 0)
	for _, format := range formats {
		lines := strings.Split(strings.TrimSuffix(textOf(t, events, format), "\n"), "\n")
		if format == CSV {
			lines = lines[1:]
		}
		if len(lines) != len(events) {
			t.Fatalf("%v: %d lines for %d events", format, len(lines), len(events))
		}
		for _, line := range lines {
			if strings.ContainsFunc(line, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }) {
				t.Fatalf("%v: a control character in %q", format, line)
			}
			if format == JSONL && !json.Valid([]byte(line)) {
				t.Fatalf("%s is not JSON", line)
			}
		}
	}
	for _, row := range must(csv.NewReader(strings.NewReader(textOf(t, events, CSV))).ReadAll()) {
		for _, c := range []column{colDomain, colRe, colElement, colTo, colResource, colResourceKind} {
			for part := range strings.SplitSeq(row[c], ";") {
				if strings.IndexAny(part, "=+-@＝0123456789") == 0 || part == "TRUE" || part == "dec1" {
					t.Fatalf("a spreadsheet would not keep %q as text", row[c])
				}
			}
		}
	}
}

func TestCutTraceIsPrintedUpToTheCut(t *testing.T) {
	for _, n := range []int{lookAhead / 2, 3 * lookAhead} {
		events := wavefronts(n, "c")
		file := record(t, events).Bytes()
		r := must(trace.NewReader(bytes.NewReader(file), int64(len(file)/2)))
		info, _ := r.Verify()
		for _, format := range formats {
			var got strings.Builder
			err := Dump(&got, r, trace.Filter{}, format)
			if sound := events[:info.Events.Compute]; !errors.Is(err, trace.ErrTruncated) || len(sound) == 0 || got.String() != textOf(t, sound, format) {
				t.Errorf("%v: got %d lines and %v, want %d events", format, strings.Count(got.String(), "\n"), err, len(sound))
			}
		}
	}
}

type failingWriter struct{}

func (failingWriter) Write([]byte) (int, error) { return 0, os.ErrClosed }

func TestWriteErrorIsReturned(t *testing.T) {
	for _, n := range []int{1, 2 * lookAhead} {
		r := must(record(t, wavefronts(n, "c")).Reader())
		for _, format := range formats {
			if err := Dump(failingWriter{}, r, trace.Filter{}, format); !errors.Is(err, os.ErrClosed) {
				t.Errorf("%v of %d events: got %v", format, n, err)
			}
		}
	}
}

func TestAnEventAllocatesNothing(t *testing.T) {
	b := make([]byte, 0, 1<<10)
	for _, name := range []string{"c", "top.u[1]", "=a,b"} {
		e := &wavefronts(1, name)[0]
		for _, e.Element.Index = range []trace.Coord{trace.At(1), {}} {
			for format, appendEvent := range []func([]byte, entry) []byte{new(textColumns).appendEvent, appendJSONLine, appendCSVRow} {
				if n := testing.AllocsPerRun(10, func() { appendEvent(b, entry{Event: e}) }); n > 0 {
					t.Errorf("%v of %q: %v allocations", Format(format), name, n)
				}
			}
		}
	}
}

func BenchmarkDump(b *testing.B) {
	const n = 100_000
	r := must(record(b, wavefronts(n, "c")).Reader())
	for _, format := range formats {
		b.Run(format.String(), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := Dump(io.Discard, r, trace.Filter{}, format); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N*n)/b.Elapsed().Seconds(), "events/s")
		})
	}
}

// A lineSink passes on what is written to it.
type lineSink chan string

func (s lineSink) Write(p []byte) (int, error) {
	s <- string(p)
	return len(p), nil
}

func TestAGrowingTraceIsPrintedAsItComes(t *testing.T) {
	for _, format := range []Format{Text, JSONL} {
		path := filepath.Join(t.TempDir(), "run.dft")
		rec := must(trace.Create(path, trace.Options{}))
		w := rec.Writer()
		r := must(trace.Follow(t.Context(), path))
		printed := make(lineSink, 8)
		done := make(chan error)
		go func() { done <- DumpOptions{Format: format}.Dump(t.Context(), printed, r) }()
		for tick := range uint64(3) {
			e := trace.Event{Tick: tick, Kind: trace.Compute, Re: "c", Element: trace.Element{Name: "A"}}
			w.Record(&e)
			if err := w.Flush(); err != nil {
				t.Fatal(err)
			}
			if got, want := <-printed, textOf(t, []trace.Event{e}, format); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		if err := errors.Join(w.Close(), rec.Close(), <-done, r.Close()); err != nil {
			t.Error(err)
		}
	}
}
