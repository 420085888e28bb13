package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/trace"
)

// The files in a formatFolder were written once, and stand for those that users
// have kept. If a test of them fails, mend the reader and leave them as they are.
func formatFolder(version int) string { return fmt.Sprint("../../testdata/format/v", version) }

const currentFormat = 2

// eachFormat runs a test on the samples of every version.
func eachFormat(t *testing.T, test func(t *testing.T, version int)) {
	for version := 1; version <= currentFormat; version++ {
		t.Run(fmt.Sprint("v", version), func(t *testing.T) { test(t, version) })
	}
}

var writeFormat = flag.Bool("write-format", false, "write the sample files in testdata/format, which must not exist")

func TestFormatWrite(t *testing.T) {
	if !*writeFormat {
		t.Skip("only with -write-format")
	}
	t.Chdir(formatFolder(currentFormat))
	for _, name := range []string{"host.dft", "product.dft", "typed.dft"} {
		if _, err := os.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("%s is there already, and a released sample is never rewritten", name)
		}
	}
	writeHostTrace(t, "host.dft")
	writeTypedTrace(t, "typed.dft")
	requireExit(t, exitDone, "run", "../v1/product.dfa", "-o", "product.dft")
}

// requireExit runs a command and returns all that it printed.
func requireExit(t *testing.T, want int, args ...string) string {
	t.Helper()
	t.Setenv("SYSTOLE_REPORT", "off")
	var out strings.Builder
	if code := execute(t.Context(), args, nil, &out, &out); code != want {
		t.Fatalf("systole %s exits with %d, want %d:\n%s", strings.Join(args, " "), code, want, &out)
	}
	return out.String()
}

func readSample(t *testing.T, version int, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(formatFolder(version), name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// openSample requires a trace to be whole and of its version, and returns its events.
func openSample(t *testing.T, version int, name string) (r *trace.Reader, events []trace.Event) {
	t.Helper()
	data := readSample(t, version, name)
	r, err := trace.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	if info, err := r.Verify(); err != nil || !info.Complete || info.Format != version || info.Status != trace.Completed {
		t.Fatalf("%s: %+v, %v", name, info, err)
	}
	for e, err := range r.Events(trace.Filter{}) {
		if err != nil {
			t.Fatal(err)
		}
		events = append(events, *e)
	}
	return r, events
}

// productEvents follows the definition of events for product.dfa, whose sums are all exact.
func productEvents() map[trace.Event]bool {
	const n = 9
	events := map[trace.Event]bool{}
	for p := range int32(n * n) {
		i, j := p/n+1, p%n+1
		add := func(kind trace.Kind, tick int32, re string, point trace.Coord, element trace.Element, value float64) {
			e := trace.Event{Tick: uint64(tick), Kind: kind, Re: re, PE: trace.At(i, j), Point: point, Element: element, Value: trace.Float(value)}
			if kind == trace.Eject {
				e.To = trace.Element{Name: "C", Index: trace.At(i, j)}
			}
			events[e] = true
		}
		c, fromC := 0.0, trace.Element{Name: "c", Index: trace.At(i, j, 0)}
		add(trace.Inject, i+j-2, "c", trace.At(i, j, 0), fromC, c)
		for k := int32(1); k <= n; k++ {
			a, fromA := float64(10*i+k), trace.Element{Name: "A", Index: trace.At(i, k)}
			b, fromB := float64(k)-float64(j)/16, trace.Element{Name: "B", Index: trace.At(k, j)}
			tick := i + j + k - 2
			if j == 1 {
				add(trace.Inject, tick-1, "a", trace.At(i, 0, k), fromA, a)
			}
			if i == 1 {
				add(trace.Inject, tick-1, "b", trace.At(0, j, k), fromB, b)
			}
			c += a * b
			add(trace.Compute, tick, "a", trace.At(i, j, k), fromA, a)
			add(trace.Compute, tick, "b", trace.At(i, j, k), fromB, b)
			add(trace.Compute, tick, "c", trace.At(i, j, k), fromC, c)
		}
		add(trace.Eject, i+j+n-1, "c", trace.At(i, j, n), fromC, c)
	}
	return events
}

func TestFormatOfASimulatorsTrace(t *testing.T) { eachFormat(t, checkProductSample) }

func checkProductSample(t *testing.T, version int) {
	r, events := openSample(t, version, "product.dft")
	want := productEvents()
	for _, e := range events {
		if !want[e] {
			t.Fatalf("unexpected event %s", e.AppendJSON(nil))
		}
		delete(want, e)
	}
	if len(want) > 0 {
		t.Errorf("%d events are missing", len(want))
	}
	if tally, err := r.Tally(); err != nil || tally.Ticks != 3*9-2 {
		t.Errorf("the tally is %+v, %v", tally, err)
	}
	// The program and the mapping in the trace must still make sense too.
	if out := requireExit(t, exitDone, "why", formatFolder(version)+"/product.dft", "c(2,1,1)"); !strings.Contains(out, "injected from A(2,1)") {
		t.Errorf("why prints\n%s", out)
	}
}

func TestFormatOfABaseline(t *testing.T) {
	kept, err := baseline.Parse("product.json", readSample(t, 1, "product.json"))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]float64{"cycles": 3*9 - 2, "pes": 9 * 9, "work": 3 * 9 * 9 * 9} {
		if got := kept.Metrics[name]; got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
	r, _ := openSample(t, 1, "product.dft")
	traced := baseline.New()
	if err := traced.AddTrace(r); err != nil {
		t.Fatal(err)
	}
	if !maps.EqualFunc(kept.Events, traced.Events, func(a, b *baseline.Events) bool { return *a == *b }) {
		t.Error("the digests of the kept trace are not those of the kept baseline")
	}
	requireExit(t, exitDone, "check", formatFolder(1)+"/product.json")
}

func TestFormatOfANewerVersionIsRefused(t *testing.T) {
	// refused also fails once this release writes that version, which then needs samples of its own.
	refused := func(command, name string, data []byte, version string) {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, data, 0o666); err != nil {
			t.Fatal(err)
		}
		out := requireExit(t, exitUsage, command, path)
		for _, want := range []string{name, "written by a newer version of systole", version} {
			if !strings.Contains(out, want) {
				t.Errorf("%s does not say %q:\n%s", command, want, out)
			}
		}
	}
	for _, name := range []string{"host.dft", "product.dft"} {
		data := readSample(t, currentFormat, name)
		binary.LittleEndian.PutUint32(data[8:], 3)
		binary.LittleEndian.PutUint32(data[12:], crc32.Checksum(data[:12], crc32.MakeTable(crc32.Castagnoli)))
		refused("info", name, data, "version 3")
		refused("dump", name, data, "version 3")
	}
	version := func(n int) []byte { return fmt.Appendf(nil, `"systole_baseline": %d`, n) }
	refused("check", "product.json", bytes.Replace(readSample(t, 1, "product.json"), version(1), version(2), 1), "version 2")
}

// TestFormatSampleHasEveryChunk walks the headers by the offsets in docs/format.md.
func TestFormatSampleHasEveryChunk(t *testing.T) { eachFormat(t, checkSampleChunks) }

func checkSampleChunks(t *testing.T, version int) {
	le, kinds, chained := binary.LittleEndian, map[byte]bool{}, false
	for rest := readSample(t, version, "host.dft")[16:]; len(rest) > 0; rest = rest[100+le.Uint32(rest[24:]):] {
		kinds[rest[4]] = true
		memo, number, group := le.Uint32(rest[36:]), le.Uint64(rest[40:]), le.Uint64(rest[48:])
		chained = chained || memo > 0 && number > group
	}
	want := []byte{1, 2, 3, 4, 5, 6, 7, 8}
	if version > 1 {
		want = append(want, 128)
	}
	if got := slices.Sorted(maps.Keys(kinds)); !slices.Equal(got, want) {
		t.Errorf("the chunks have the types %v", got)
	}
	if !chained {
		t.Error("no chunk uses the memo of an earlier one")
	}
}
