package export

import (
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/systole/systole/internal/testtool"
	"github.com/systole/systole/trace"
)

// A dump is a VCD file, read by the rules of IEEE 1364.
type dump struct {
	comments []string
	vars     map[string]variable // by dotted path
	changes  map[string][]valueChange
	end      uint64
}

type variable struct {
	kind, code string
	width      int
}

type valueChange struct {
	time  uint64
	value string
}

func parseVCD(t *testing.T, file []byte) *dump {
	t.Helper()
	d := &dump{vars: map[string]variable{}, changes: map[string][]valueChange{}}
	var scopes []string
	timed := false
	for words := strings.Fields(string(file)); len(words) > 0; {
		word := words[0]
		words = words[1:]
		switch {
		case word == "$dumpvars" || word == "$end":
		case word[0] == '$':
			body := words[:slices.Index(words, "$end")]
			words = words[len(body)+1:]
			switch word {
			case "$comment":
				d.comments = append(d.comments, strings.Join(body, " "))
			case "$scope":
				scopes = append(scopes, body[1])
			case "$upscope":
				scopes = scopes[:len(scopes)-1]
			case "$var":
				path := strings.Join(scopes, ".") + "." + body[3]
				if _, twice := d.vars[path]; twice {
					t.Fatalf("%s is declared twice", path)
				}
				width, _ := strconv.Atoi(body[1])
				d.vars[path] = variable{body[0], body[2], width}
			}
		case word[0] == '#':
			time, err := strconv.ParseUint(word[1:], 10, 64)
			if err != nil || timed && time <= d.end {
				t.Fatalf("time %s follows %d", word, d.end)
			}
			d.end, timed = time, true
		case word[0] == 'b' || word[0] == 'r':
			d.changes[words[0]] = append(d.changes[words[0]], valueChange{d.end, word[1:]})
			words = words[1:]
		default:
			d.changes[word[1:]] = append(d.changes[word[1:]], valueChange{d.end, word[:1]})
		}
	}
	if len(scopes) > 0 {
		t.Fatalf("scopes %v are not closed", scopes)
	}
	return d
}

// at returns a variable's value in a tick. Reals get the 16 digits that fst2vcd keeps.
func (d *dump) at(path string, tick uint64) string {
	v, text := d.vars[path], "undeclared"
	for _, c := range d.changes[v.code] {
		if c.time <= tick {
			text = c.value
		}
	}
	if x, err := strconv.ParseFloat(text, 64); err == nil && v.kind == "real" {
		return fmt.Sprintf("%.16g", x)
	}
	if bits, err := strconv.ParseUint(text, 2, 64); err == nil && v.width > 1 {
		return fmt.Sprint(int64(bits) << (64 - v.width) >> (64 - v.width))
	}
	return text
}

// samples returns the value of every signal in each tick that it is valid, by "path@tick".
func (d *dump) samples() map[string]string {
	samples := map[string]string{}
	for path := range d.vars {
		if signal, ok := strings.CutSuffix(path, "_valid"); ok && d.vars[path].width == 1 {
			for tick := range d.end + 1 {
				if d.at(path, tick) == "1" {
					samples[fmt.Sprintf("%s@%d", signal, tick)] = d.at(signal, tick)
				}
			}
		}
	}
	return samples
}

func countVCD(t *testing.T, file []byte) (int, string) {
	d := parseVCD(t, file)
	return len(d.samples()), strings.Join(d.comments, "\n")
}

// throughGTKWave converts to GTKWave's own format and back, since vcd2fst alone accepts anything.
func throughGTKWave(t *testing.T, file []byte) []byte {
	t.Helper()
	there, back := testtool.Find(t, "vcd2fst"), testtool.Find(t, "fst2vcd")
	vcd, fst := filepath.Join(t.TempDir(), "run.vcd"), filepath.Join(t.TempDir(), "run.fst")
	if err := os.WriteFile(vcd, file, 0o666); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command(there, vcd, fst).CombinedOutput(); err != nil {
		t.Fatalf("vcd2fst: %v\n%s", err, out)
	}
	out, err := exec.Command(back, fst).Output()
	if err != nil {
		t.Fatalf("fst2vcd: %v", err)
	}
	return out
}

// bothWays checks a file as it was written, and as GTKWave reads it.
func bothWays(t *testing.T, file []byte, check func(*testing.T, *dump)) {
	t.Run("written", func(t *testing.T) { check(t, parseVCD(t, file)) })
	t.Run("gtkwave", func(t *testing.T) { check(t, parseVCD(t, throughGTKWave(t, file))) })
}

func wantSamples(t *testing.T, d *dump, want map[string]string) {
	t.Helper()
	got := d.samples()
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if got[key] != want[key] {
			t.Fatalf("%s is %q, want %q", key, got[key], want[key])
		}
	}
	if len(got) != len(want) {
		t.Errorf("%d samples, want %d", len(got), len(want))
	}
}

func TestVCDHoldsEveryValue(t *testing.T) {
	for i, filter := range someFilters {
		events := randomValues(uint64(i), 600)
		want := map[string]string{}
		for _, e := range selected(events, filter) {
			pe := strings.ReplaceAll(fmt.Sprintf("pe_%d_%d", e.PE.Slice()[0], e.PE.Slice()[1]), "-", "m")
			signal := "top." + e.Domain + "." + pe + "." + e.Re + []string{"_in", "", "_out"}[e.Kind]
			key := fmt.Sprintf("%s@%d", signal, e.Tick)
			for lane := 2; want[key] != ""; lane++ {
				key = fmt.Sprintf("%s_%d@%d", signal, lane, e.Tick)
			}
			want[key] = fmt.Sprintf("%.16g", e.Value.Float())
			if e.Value.IsInt() {
				want[key] = fmt.Sprint(e.Value.Int())
			}
		}
		file := mustExport(t, VCD, traceOf(t, events...), Options{Filter: filter})
		bothWays(t, file, func(t *testing.T, d *dump) { wantSamples(t, d, want) })
	}
}

func TestVCDTypes(t *testing.T) {
	r := open(t, record(t, trace.Options{}, func(_ *trace.Recorder, w *trace.Writer) {
		w.Stream(trace.Series{Kind: trace.Compute, Re: "q", Type: trace.Int8}).Int(1, -128)
		w.Stream(trace.Series{Kind: trace.Compute, Re: "x"}).Float(1, math.Nextafter(1, 2))
	}))
	file := mustExport(t, VCD, r, Options{})
	if !strings.Contains(string(file), "r1.0000000000000002 ") {
		t.Errorf("the float is not exact in\n%s", file)
	}
	bothWays(t, file, func(t *testing.T, d *dump) {
		wantSamples(t, d, map[string]string{"run.pe_0.q@1": "-128", "run.pe_0.x@1": "1"})
		if q, x := d.vars["run.pe_0.q"], d.vars["run.pe_0.x"]; q.width != 8 || x.kind != "real" {
			t.Errorf("q is %+v and x is %+v", q, x)
		}
	})
}

func TestVCDNamesStayDistinct(t *testing.T) {
	names := []string{"a", "a_valid", "a_in", "a b", "a.b", "a_b", "$end", "x $end\n#9", "α", "1st"}
	var events []trace.Event
	for _, domain := range []string{"d 1", "d_1"} {
		for _, name := range names {
			for _, kind := range []trace.Kind{trace.Compute, trace.Inject} {
				events = append(events, trace.Event{Tick: 1, Kind: kind, Domain: domain, Re: name, Value: trace.Float(float64(len(events) + 1))})
			}
		}
	}
	file := mustExport(t, VCD, traceOf(t, events...), Options{})
	bothWays(t, file, func(t *testing.T, d *dump) {
		values := map[string]bool{}
		for path, v := range d.vars {
			if v.kind == "real" {
				values[d.at(path, 1)] = true
			}
		}
		if len(values) != len(events) || len(d.vars) != 2*len(events) || d.end != 2 || d.at("top.d_1.pe_0.a_valid", 1) != "3" {
			t.Errorf("%d distinct values of %d in\n%s", len(values), len(events), file)
		}
	})
	if comments := parseVCD(t, file).comments; !slices.Contains(comments, `u03B1 is "α"`) {
		t.Errorf("no comment explains the name: %q", comments)
	}
}

func TestVCDCountsAHostsJobs(t *testing.T) {
	jobs := []int{0, 1, 3, 3, 2, 1, 1, 0, 0, 1, 1, 1, 0}
	r := traceOf(t, append(diskJobs(), trace.Event{Tick: 6, Kind: trace.Compute, Re: "x", Value: trace.Float(5)})...)
	for _, first := range []uint64{1, 3} {
		file := mustExport(t, VCD, r, Options{Filter: trace.Filter{Ticks: &trace.TickRange{First: first, Last: 12}}})
		bothWays(t, file, func(t *testing.T, d *dump) {
			for tick := first; tick <= 12; tick++ {
				if got := d.at("top.disk.jobs", tick); got != strconv.Itoa(jobs[tick]) {
					t.Errorf("from tick %d: %s jobs at tick %d, want %d", first, got, tick, jobs[tick])
				}
			}
			if a, c := d.at("top.disk.arrivals", 9), d.at("top.disk.completions", 9); a != "4" || c != "3" {
				t.Errorf("%s arrivals and %s completions by tick 9, want 4 and 3", a, c)
			}
			wantSamples(t, d, map[string]string{"top.pe_0.x@6": "5"})
		})
	}
}

func TestVCDAtTheLastTick(t *testing.T) {
	r := traceOf(t, trace.Event{Tick: math.MaxUint64, Kind: trace.Compute, Re: "x", Value: trace.Float(5)})
	if d := parseVCD(t, mustExport(t, VCD, r, Options{})); d.at("top.pe_0.x_valid", math.MaxUint64) != "1" {
		t.Errorf("the value is not valid: %v", d.changes)
	}
}

func TestVCDRefusesTooManySignals(t *testing.T) {
	r := open(t, record(t, trace.Options{}, func(_ *trace.Recorder, w *trace.Writer) {
		w.Stream(trace.Series{Kind: trace.Compute, Re: "x", PointRank: 1}).Floats(1, make([]float64, maxLanes+1), []int32{0}, []int32{1})
	}))
	var out strings.Builder
	if err := VCD(t.Context(), &out, r, Options{}); err == nil || !strings.Contains(err.Error(), "--on") || out.Len() > 0 {
		t.Errorf("error %v after %d bytes", err, out.Len())
	}
}
