package eventfile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/replay/export"
	"github.com/systole/systole/trace"
)

// lineModel has c(pe,n) for the nth value on PE 1, 2 and so on, at tick n from 1.
func lineModel(t testing.TB, typ trace.Type, values ...[]float64) *trace.Reader {
	t.Helper()
	var file trace.Memory
	rec := must(trace.NewRecorder(&file, trace.Options{Run: trace.Run{Name: "line", Program: "the text", TickLength: 2500 * trace.Picosecond}}))
	w := rec.Writer()
	s := w.Stream(trace.Series{Kind: trace.Compute, Re: "c", Type: typ, PERank: 1, PointRank: 2})
	for n := range int32(len(values[0])) {
		for pe := range int32(len(values)) {
			s.Value(uint64(n+1), typ.Convert(trace.Float(values[pe][n])), pe+1, pe+1, n+1)
		}
	}
	if err := errors.Join(w.Close(), rec.Close()); err != nil {
		t.Fatal(err)
	}
	return must(file.Reader())
}

const benchHeader = `$timescale 1ns $end $scope module tb $end $var reg 1 ! clk $end $var reg 16 w wide $end $var real 1 r level $end
$scope module pe[0] $end $var reg 8 c c [7:0] $end $var reg 1 v v $end $upscope $end $upscope $end $enddefinitions $end
`

// clocked returns a waveform with the nth changes at time 10n, and rising edges
// from time 10 on. So tick n sees the nth changes, as it would those of registers.
func clocked(changes ...string) string {
	file := benchHeader
	for n, text := range append(changes, "") {
		file += fmt.Sprintf("#%d\n%d!\n%s\n#%d\n0!\n", 10*n, min(n, 1), text, 10*n+5)
	}
	return file
}

// summary returns tick:name=value for each event.
func summary(r *trace.Reader) string {
	var words []string
	for _, e := range eventsOf(r) {
		words = append(words, fmt.Sprintf("%d:%v=%v", e.Tick, e.Name(), e.Value))
	}
	if !r.Info().Complete {
		words = append(words, "incomplete")
	}
	return strings.Join(words, " ")
}

func wantImport(t *testing.T, what string, opts ImportOptions, file, want, wantNote string) {
	t.Helper()
	r, list, err := importWith(opts, file, memoryBudget)
	if err != nil {
		t.Errorf("%s: %v", what, err)
		return
	}
	if got, notes := summary(r), strings.Join(list, "\n"); got != want || !strings.Contains(notes, wantNote) || wantNote == "" && notes != "" {
		t.Errorf("%s:\n got %s, with the notes %q\nwant %s, with %q", what, got, notes, want, wantNote)
	}
}

func TestSampling(t *testing.T) {
	model := lineModel(t, trace.Int32, []float64{-2, 5, 7})
	const timed = "clock tb.clk\nsignal c=tb.pe[{0}].c\n"
	const counted = timed + "valid c=tb.pe[{0}].v\n"
	const off, on = "$dumpoff x! bx c xv $end", "$dumpon 1! 1v "
	plain := clocked("bx c", "1v b11111110 c", "b101 c", "0v", "1v b111 c", "0v")
	for what, c := range map[string]struct{ options, file, want, note string }{
		"a stall":      {counted, plain, "1:c(1,1)=-2 2:c(1,2)=5 4:c(1,3)=7", ""},
		"falling":      {strings.Replace(counted, "tb.clk", "!tb.clk", 1), plain, "0:c(1,1)=-2 1:c(1,2)=5 3:c(1,3)=7", ""},
		"x and z":      {counted, clocked("1v b1x c", "bz c", "b111 c", "0v"), "0:c(1,1)=x 1:c(1,2)=x 2:c(1,3)=7", ""},
		"too few":      {counted, clocked("1v b1 c", "0v"), "0:c(1,1)=1", "PE [1] has 1 valid sample where the model has 3 events"},
		"too many":     {counted, clocked("1v b1 c", "", "", "b10 c", "0v"), "0:c(1,1)=1 1:c(1,2)=1 2:c(1,3)=1 3:c=2", "has 4 valid samples"},
		"a valid of x": {counted, clocked("1v b1 c", "xv", "1v", "", "0v"), "0:c(1,1)=1 2:c(1,2)=1 3:c(1,3)=1", "tb.pe[0].v is x or z at time 20 ns"},
		"a reset":      {counted + "reset ~tb.wide[3]", clocked("1v b1 c b0 w", "b1000 w", "", "", "0v"), "1:c(1,1)=1 2:c(1,2)=1 3:c(1,3)=1", ""},
		"early end":    {counted, clocked("1v b1 c"), "0:c(1,1)=1", "the simulation stopped early, or the file is cut short"},

		"an offset":           {timed + "offset c=-1", clocked("b1 c", "", "b11 c"), "0:c(1,1)=1 1:c(1,2)=1 2:c(1,3)=3", ""},
		"one past the end":    {timed + "offset c=1", clocked("b1 c", "", "b11 c"), "2:c(1,1)=3", "no sample for 2 events"},
		"the best offset":     {timed, clocked("b11111110 c", "b0 c", "", "b11111110 c", "b101 c", "b111 c"), "3:c(1,1)=-2 4:c(1,2)=5 5:c(1,3)=7", "took --offset c=2, which"},
		"no offset that fits": {timed, clocked("", "", "", ""), "1:c(1,1)=x 2:c(1,2)=x 3:c(1,3)=x", "no offset makes a value agree"},

		"samples in a gap": {
			counted, clocked("1v b11111110 c", off, "", on+"b111 c $end", "0v"), "0:c(1,1)=-2 1:c(1,3)=7 incomplete",
			"($dumpoff) at time 10 ns, and there is no sample for 1 event",
		},
		"ticks in a gap": {
			counted, clocked("0v", "1v b11111110 c", off, "", on+"b101 c $end", "b111 c", "0v"), "1:c(1,1)=-2 4:c(1,2)=5 5:c(1,3)=7", "no sample seems to be lost",
		},
		"too few after an idle gap": {counted, clocked(off, on+"b11111110 c $end", "b101 c", "0v"), "0:c(1,1)=-2 1:c(1,2)=5", "has 2 valid samples"},
		"a timed gap":               {timed + "offset c=0", clocked("", "b1 c", off, on+"b11 c $end"), "1:c(1,1)=1 3:c(1,3)=3 incomplete", "$dumpoff"},

		"no clock": {
			"signal c=tb.pe[0].c\nvalid c=tb.pe[0].v", benchHeader + "#0 0v\n#10 1v b1 c\n#20\n#50 b11 c\n#60 0v\n", "1:c(1,1)=1 2:c(1,2)=1 3:c(1,3)=3", "",
		},
		"a period": {
			"period 10ns\nsignal c=tb.pe[0].c\nvalid c=tb.pe[0].v", benchHeader + "#0 0v\n#15 1v b1 c\n#40 b11 c\n#41 0v\n", "2:c(1,1)=1 3:c(1,2)=1 4:c(1,3)=3", "",
		},
	} {
		wantImport(t, what, mapped(t, model, c.options), c.file, c.want, c.note)
	}
}

func TestBitsAreReadInTheModelsType(t *testing.T) {
	file := clocked("b11111110 c b1100000001000000 w r0.1 r")
	for _, c := range []struct {
		typ                trace.Type
		model              float64
		signal, want, note string
	}{
		{trace.Int32, 1, "pe[0].c", "-2", ""},
		{trace.Int32, 200, "pe[0].c", "254", ""},
		{trace.Uint16, 1, "pe[0].c", "254", ""},
		{trace.IntType(4), 1, "pe[0].c", "-2", "takes the low 4"},
		{trace.Uint16, 1, "wide[{0}]", "0", "tb.wide[0] is one bit of a vector"},
		{trace.Float16, 1, "wide", "-2.125", ""},
		{trace.BFloat16, 1, "wide", "-3", ""},
		{trace.Float32, 1, "level", "0.10000000149011612", ""},
		{trace.Float64, 1, "level", "0.1", "16 digits"},
		{trace.Int8, 1, "level", "0.1", ""},
	} {
		opts := mapped(t, lineModel(t, c.typ, []float64{c.model}), "clock tb.clk", "offset c=-1", "signal c=tb."+c.signal)
		wantImport(t, c.typ.String(), opts, file, "0:c(1,1)="+c.want, c.note)
	}
}

func TestAWrongFirstValueDoesNotMisleadTheOffset(t *testing.T) {
	changes := []string{"b1 c", "b0 c", "b1111 c"} // the 1 is a coincidence, and the 15 should be 1
	for n := 2; n <= 8; n++ {
		changes = append(changes, fmt.Sprintf("b%b c", n))
	}
	opts := mapped(t, lineModel(t, trace.Int8, []float64{1, 2, 3, 4, 5, 6, 7, 8}), "clock tb.clk", "signal c=tb.pe[0].c")
	wantVerdict(t, opts, clocked(changes...), "c(1,1) changed from 1 to 15 in tb.pe[0].c", "took --offset c=1")
}

func TestTheTraceSaysWhereItsSamplesCameFrom(t *testing.T) {
	model := lineModel(t, trace.Int8, []float64{1}, []float64{2})
	file := strings.Replace(clocked("1v b1 c", "0v"), "1ns", "100ps", 1) + "#90 1!\n"
	r, notes, err := importWith(mapped(t, model, "clock tb.clk", "signal c=tb.pe[{0}].c", "valid c=tb.pe[{0}].v"), file, memoryBudget)
	if err != nil || !strings.Contains(fmt.Sprint(notes), "1 of 2 PEs have no signal, such as tb.pe[1].c") {
		t.Fatal(notes, err)
	}
	run := r.Info().Run
	e := eventsOf(r)[0]
	got := fmt.Sprintf("%s %v %s, %s, %s, %q", run.Source.Signal(&e), run.Source.Holds(&e), run.Source.Time(0), run.Source.Time(1), run.Source.Time(2), run.Source.Time(3))
	if want := `tb.pe[0].c true 1000 ps, 2000 ps, 9000 ps, ""`; got != want || run.Program != "the text" || run.ID == model.Info().Run.ID {
		t.Errorf("got %s in %+v, want %s", got, run, want)
	}
	for _, other := range []trace.Event{{Kind: trace.Compute, Re: "c", PE: trace.At(2)}, {Kind: trace.Eject, Re: "c", PE: e.PE}, {Kind: trace.Compute, Re: "a", PE: e.PE}} {
		if run.Source.Holds(&other) {
			t.Errorf("it claims to hold %s", other.AppendJSON(nil))
		}
	}
}

func TestPEsAreNumberedFromTheWholeArray(t *testing.T) {
	for want, config := range map[string]struct {
		signal string
		filter trace.Filter
	}{
		"pe[3][0]": {"c:eject", trace.Filter{}},
		"pe[2][0]": {"c", trace.Filter{PEs: []trace.CoordRange{{First: 3, Last: 4}}}},
	} {
		model := simulateOnly(t, config.filter, "matmul_int8", map[string]float64{"M": 2, "N": 4, "K": 4}, domainflow.Config{Mapping: domainflow.Mapping{PE: "k,j"}})
		_, _, err := importWith(mapped(t, model, "signal "+config.signal+"=pe[{0}][{1}]"), clocked(""), memoryBudget)
		if !strings.Contains(fmt.Sprint(err), `no signal "`+want) {
			t.Errorf("%s: got %v, want a search for %s", config.signal, err, want)
		}
	}
}

func TestOwnExportKeepsItsTickLength(t *testing.T) {
	model := lineModel(t, trace.Int8, []float64{4, 4, 4})
	var file strings.Builder
	if err := export.VCD(t.Context(), &file, model, export.Options{}); err != nil {
		t.Fatal(err)
	}
	r, _, err := importWith(mapped(t, model, "signal c=line.pe_{0}.c", "valid c=line.pe_{0}.c_valid"), file.String(), memoryBudget)
	if err != nil || summary(r) != summary(model) || r.Info().Run.TickLength != model.Info().Run.TickLength {
		t.Errorf("%v from\n%s", err, &file)
	}
}

func TestACutWaveformImportsWhatIsWhole(t *testing.T) {
	model := lineModel(t, trace.Int16, []float64{100, 101, 102, 103})
	opts := mapped(t, model, "clock tb.clk", "signal c=tb.wide", "valid c=tb.pe[0].v")
	file := clocked("0v", "1v\nb1100100 w", "b1100101 w", "b1100110 w", "b1100111 w", "0v")
	const whole = "1:c(1,1)=100 2:c(1,2)=101 3:c(1,3)=102 4:c(1,4)=103"
	check := func(cut string, mustSay bool) {
		t.Helper()
		r, notes, err := importWith(opts, cut, memoryBudget)
		if err != nil {
			t.Fatalf("%q: %v", cut, err)
		}
		got := strings.TrimSpace(strings.TrimSuffix(summary(r), "incomplete"))
		if next, isStart := strings.CutPrefix(whole+" ", got); !isStart || got != "" && next[0] != ' ' || got != whole && len(notes) == 0 {
			t.Errorf("%q gives %s, with the notes %q", cut, got, notes)
		}
		if mustSay && (!strings.Contains(fmt.Sprint(notes), "cut short") || got != whole && r.Info().Complete) {
			t.Errorf("%q gives %s, with the notes %q", cut, summary(r), notes)
		}
	}
	first := strings.Index(file, "#15")
	for end := first; end <= len(file); end++ {
		check(file[:end], file[end-1] != '\n')
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write([]byte(file[:first+20])))
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	check(packed.String(), true)
}

func TestWaveformRefusals(t *testing.T) {
	model := lineModel(t, trace.Float32, []float64{1})
	const signal = "signal c=tb.level\n"
	file := clocked("1v") + "#99999999999\n"
	for options, want := range map[string]string{
		"clock tb.clk":                            "name the signal of a recurrence",
		"signal d=tb.level":                       `the model has no events of "d"`,
		"signal c=tb.pe[{0}].cc":                  `no signal "tb.pe[0].cc"; the nearest names are tb.pe[0].c,`,
		"signal c=tb.pe[{1}].c":                   "{1} stands for a coordinate that the PEs do not have",
		"signal c=tb.wide[{0}][1]":                "a packed array is dumped as one vector",
		"signal c=tb.wide":                        "tb.wide has 16 bits, but the model's c is a float32",
		signal + "clock tb.clock":                 "the nearest names are tb.clk",
		signal + "clock tb.wide[0]":               "tb.wide[0] has no edge",
		signal + "valid c=tb.wide":                "has 16 bits; choose one",
		signal + "valid c=tb.clk\noffset c=1":     "both --valid and --offset",
		signal + "clock tb.clk\nperiod 1ns":       "--period is for a file with no clock",
		signal + "period 1500ps":                  "not a multiple of the file's unit, 1 ns",
		signal + "period 1ns\nvalid c=tb.pe[0].v": "valid and unchanged for more than",
		signal + "signal c:compute=tb.level":      "given twice",
	} {
		if _, _, err := importWith(mapped(t, model, options), file, memoryBudget); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", options, err, want)
		}
	}
	if _, _, err := importText(file, memoryBudget); !strings.Contains(fmt.Sprint(err), "needs --model") {
		t.Errorf("with no model: %v", err)
	}
	if _, _, err := importWith(mapped(t, model, signal), "tick,re,value\n", memoryBudget); !strings.Contains(fmt.Sprint(err), "a declaration of a VCD file") {
		t.Errorf("a log with signals: %v", err)
	}
}

func TestMapFile(t *testing.T) {
	opts := ImportOptions{Clock: "mine", Signals: map[string]string{"a": "mine"}}
	err := opts.ReadMap(strings.NewReader("\uFEFF# the array\r\nClock: tb.clk\r\n\r\nreset = !tb.n // low\r\n  --signal 'c=tb.c[{0}*8 +: 8]' \\\r\nsignal\ta = x\r\n--offset=c=-2"), "f")
	want := ImportOptions{Clock: "mine", Reset: "!tb.n", Signals: map[string]string{"a": "mine", "c": "tb.c[{0}*8 +: 8]"}, Offsets: map[string]int64{"c": -2}}
	if err != nil || !reflect.DeepEqual(opts, want) {
		t.Errorf("got %+v, %v", opts, err)
	}
	for file, want := range map[string]string{
		"clock":                    `f:1: "clock" is not an option and its value`,
		"\nsingal c=x":             "did you mean signal?",
		"signal tb.c":              "want a recurrence, = and its signal",
		"signal c=x\nsignal c = y": `f:2: "signal": given twice for "c"`,
		"offset c=soon":            "not a whole number",
		"period 0ns":               "not a time above zero",
	} {
		if err := new(ImportOptions).ReadMap(strings.NewReader(file), "f"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", file, err, want)
		}
	}
}

func FuzzWaveform(f *testing.F) {
	model := lineModel(f, trace.Int8, []float64{1, 2, 3})
	file := clocked("1v b1 c", "$dumpoff $end", "$dumpon b10 c $end", "0v")
	f.Add(file, "clock tb.clk\nsignal c=tb.pe[{0}].c\nvalid c=tb.pe[{0}].v")
	f.Add(file, "period 5ns\nsignal c=tb.pe[{0}].c[3:0]")
	f.Fuzz(func(t *testing.T, file, options string) {
		opts := ImportOptions{Model: model}
		if opts.ReadMap(strings.NewReader(options), "map") != nil {
			return
		}
		r, _, err := importWith(opts, file, 1<<12)
		if err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Fatalf("bad message %q", err)
		} else if err == nil {
			must(r.Verify())
		}
	})
}
