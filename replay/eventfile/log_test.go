package eventfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/systole/systole/internal/number"
	"github.com/systole/systole/trace"
)

func TestValuesAsTestBenchesPrintThem(t *testing.T) {
	int16s := ImportOptions{Model: lineModel(t, trace.Int16, []float64{-1})}
	halves := ImportOptions{Model: lineModel(t, trace.Float16, []float64{-1})}
	for text, want := range map[string][3]string{ // alone, as an int16, and as a float16
		"0xfffe": {"65534", "-2", "NaN"}, "0XC040": {"49216", "-16320", "-2.125"}, "16'hC0_40": {"49216", "-16320", "-2.125"},
		"65534": {"65534", "-2", "+Inf"}, "65534.0": {"65534", "-2", "+Inf"}, "70000": {"70000", "70000", "+Inf"}, "0.1": {"0.1", "0.1", "0.0999755859375"},
		"16'shc040": {"-16320", "-16320", "-2.125"}, "-8'd5": {"-5", "-5", "-5"}, "'b0": {"0", "0", "0"}, "0b0": {"0", "0", "0"},
		"32'hfffffffe": {"4294967294", "-2", "4294967294"}, "0x12345": {"74565", "74565", "74565"},
		"x": {"x", "x", "x"}, "Z": {"x", "x", "x"}, "xxxx": {"x", "x", "x"}, "0x00xf": {"x", "x", "x"}, "4'b10z1": {"x", "x", "x"}, "01X": {"x", "x", "x"},
	} {
		for i, opts := range []ImportOptions{{}, int16s, halves} {
			for _, file := range []string{"tick,kind,re,point,value\n1,compute,c,1,%s\n", `{"tick":1,"kind":"compute","re":"c","point":[1],"value":"%s"}`} {
				wantImport(t, text, opts, fmt.Sprintf(file, text), "1:c(1)="+want[i], "")
			}
		}
	}
	for text, want := range map[string]string{"fffe": "print hexadecimal after 0x", "4'h1f": "does not fit", "'b12": "a digit", "0x10000000000000000": "64 bits"} {
		if _, _, err := importText("tick,re,value\n1,c,"+text, memoryBudget); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestASimulatorsOwnLinesAreSkipped(t *testing.T) {
	for _, events := range []string{"tick,kind,re,point,value\n1,compute,c,1,5\n", `{"tick":1,"kind":"compute","re":"c","point":[1],"value":5}` + "\n"} {
		for _, line := range []string{
			"VCD info: dumpfile t.vcd opened for output.\n", "t.sv:21: $finish called at 2200 (100ps)\n", "- ../t.sv:21: Verilog $finish\n",
		} {
			wantImport(t, line, ImportOptions{}, line+events+line, "1:c(1)=5", "skipped the simulator's own messages")
		}
		if _, _, err := importText(events+"FATAL: t.sv:9: overflow\n", memoryBudget); err == nil {
			t.Errorf("a simulator's error after %q was passed over", events)
		}
	}
}

func TestTimesWithUnits(t *testing.T) {
	for _, c := range []struct{ period, times, want string }{
		{"", "20 ns,10ns", "10 20 of 1 ns"},
		{"", "1 us,1500 PS", "1500 1000000 of 1 ps"},
		{"", "0,10.000 ns,2.5ns", "0 2500 10000 of 1 ps"},
		{"10ns", "5 ns,15 ns,1 us", "0 1 100 of 10 ns"},
		{"10", "5,25", "0 2 of 0 s"},
		{"", "5,10 ns", "mixes times"},
		{"10ns", "5", "the times have none"},
		{"10", "5 ns", "the period needs one too"},
		{"", "5 days", "is not a time"},
	} {
		for _, header := range []string{"tick,re,value\n", "Time re value\n"} {
			file := header
			for time := range strings.SplitSeq(c.times, ",") {
				file += strings.ReplaceAll(time+"|c|1\n", "|", header[4:5])
			}
			r, _, err := importWith(ImportOptions{Period: c.period}, file, memoryBudget)
			got := fmt.Sprint(err)
			if err == nil {
				got = ""
				for _, e := range eventsOf(r) {
					got += fmt.Sprint(e.Tick, " ")
				}
				got += fmt.Sprint("of ", r.Info().Run.TickLength)
			}
			if !strings.Contains(got, c.want) && !strings.Contains(got, `"1" is beyond`) {
				t.Errorf("%q: got %s, want %s", file, got, c.want)
			}
		}
	}
	wantImport(t, "padded", ImportOptions{}, "time,kind,re,point,value\n\"   10.00 ns\",compute,c,1,1\n", "10:c(1)=1", "")
	wantImport(t, "both", ImportOptions{}, "time,cycle,kind,re,point,value\nnoon,3,compute,c,1,1\n", "3:c(1)=1", "skipped the times")
}

func TestAModelPlacesALog(t *testing.T) {
	opts := ImportOptions{Model: lineModel(t, trace.Int16, []float64{-2, 5}, []float64{7, 8})}
	const header = "tick,kind,re,pe,value\n"
	const want = "3:c(1,1)=-2 4:c(2,1)=7 6:c(2,2)=8 9:c(1,2)=5"
	wantImport(t, "the model's PEs", opts, header+"9,compute,c,1,5\n3,compute,c,1,65534\n4,compute,c,2,7\n6,compute,c,2,8\n", want, "")
	wantImport(t, "PEs from 0", opts, header+"9,compute,c,0,5\n3,compute,c,0,8'hfe\n4,compute,c,1,7\n6,compute,c,1,8\n", want, "its [0] is the model's [1]")
	wantImport(t, "odd counts", opts, header+"1,compute,c,1,1\n1,compute,c,1,2\n2,compute,c,1,3\n", "1:c(1,1)=1 1:c(1,2)=2 2:c=3", "3 logged values where the model has 2 events, and the count is also off on 1 other PE")
	for file, want := range map[string]string{
		header + "1,compute,c,7,1":                  "no c on PE [7]; its PEs go from [1] to [2]",
		header + "1,compute,c,0,1\n1,compute,c,2,1": "no c on PE [0]",
		header + "1,compute,c,,1":                   "neither a point nor a pe",
		header + "1,compute,cc,1,1":                 "did you mean c?",
		"tick,re,point,value\n1,c,1,1\n2,c,,1":      "some events of c have a point",
	} {
		if _, _, err := importWith(opts, file, memoryBudget); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", file, err, want)
		}
	}
}

func TestEveryTypeSurvivesDumpThenImport(t *testing.T) {
	for _, format := range number.All() {
		model := lineModel(t, trace.Type(format.Code), []float64{0, -1.3, 0.1, 100, -1e30, 1e30, 1e-6})
		for _, opts := range []DumpOptions{{Format: CSV}, {Format: JSONL}, {Format: CSV, Hex: true}, {Format: JSONL, Hex: true}} {
			var text strings.Builder
			if err := opts.Dump(t.Context(), &text, model); err != nil {
				t.Fatal(err)
			}
			r, _, err := importWith(ImportOptions{Model: model}, text.String(), memoryBudget)
			if err != nil || summary(r) != summary(model) || r.Series()[0].Type != model.Series()[0].Type {
				t.Fatalf("%s with a model: %v from\n%s", format.Name, err, &text)
			}
			if r, _, err := importWith(ImportOptions{}, text.String(), memoryBudget); err != nil || !opts.Hex && summary(r) != summary(model) {
				t.Fatalf("%s: %v from\n%s", format.Name, err, &text)
			}
		}
	}
}

func TestDumpInHex(t *testing.T) {
	for typ, want := range map[trace.Type]string{
		trace.Int16: "0xfffe", trace.IntType(5): "0x1e", trace.Float16: "0xc000", trace.Float64: "0xc000000000000000", trace.Posit8: "0xb8",
	} {
		var text strings.Builder
		if err := (DumpOptions{Hex: true}).Dump(t.Context(), &text, lineModel(t, typ, []float64{-2})); err != nil || !strings.HasSuffix(text.String(), " "+want+"\n") {
			t.Errorf("%v: got %q, %v; want %s", typ, &text, err, want)
		}
	}
	if e := inHex(&trace.Event{Value: trace.Int(-2000)}, trace.Int8); string(e.appendValue(nil)) != "-2000" {
		t.Errorf("a value that its type cannot hold is printed as %s", e.appendValue(nil))
	}
}
