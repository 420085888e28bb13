package debug_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/trace"
)

var intProduct = "var a, b int8; var c int16;\n" + product

// waveform is what an import of some recurrences of a run gives: their computed
// values alone, on a clock of 10 ns that starts 7 ticks late.
func waveform(t *testing.T, r *trace.Reader, res string, edit func([]trace.Event) []trace.Event) *trace.Reader {
	t.Helper()
	identity := r.Info().Run
	identity.Source = &trace.Source{TimeUnit: "ns", Clock: []trace.Cadence{{Ticks: trace.TickRange{Last: 99}, Period: 10}}}
	for re := range strings.SplitSeq(res, ",") {
		probe := trace.Probe{Re: re, Kind: trace.Compute}
		for _, pe := range []trace.Coord{trace.At(1, 1), trace.At(1, 2), trace.At(2, 1), trace.At(2, 2)} {
			probe.Signals = append(probe.Signals, trace.Signal{PE: pe, Name: "tb.pe" + pe.PEString() + "." + re})
		}
		identity.Source.Probes = append(identity.Source.Probes, probe)
	}
	events := slices.DeleteFunc(eventsOf(r), func(e trace.Event) bool { return !identity.Source.Holds(&e) })
	for i := range events {
		events[i].Tick += 7
	}
	if edit != nil {
		events = edit(events)
	}
	return open(encode(t, trace.Options{Run: identity}, events))
}

func TestDiffComparesOnlyWhatAWaveformHolds(t *testing.T) {
	p := compile(intProduct)
	if d := must(debug.Diff(run(p), waveform(t, run(p), "c", nil), debug.DiffOptions{})); !d.Equal || d.Compared != 12 || d.OutputsCompared != 0 {
		t.Errorf("with no fault: %+v", d)
	}
	d := must(debug.Diff(run(p), waveform(t, run(p, "c(2,1,2)=29", "c(1,2,3)=0"), "c", nil), debug.DiffOptions{}))
	m := d.First
	if m.Name != "c(2,1,2)" || m.Signal != "tb.pe[2][1].c" || m.Time != "100 ns" || countsOf(d) != (counts{compared: 12, changed: 3}) {
		t.Fatalf("got %+v in %+v", m, d)
	}
	if want := (&debug.Bits{Width: 16, Want: "0000000000001101", Got: "0000000000011101", Differ: []int{4}}); !reflect.DeepEqual(m.Bits, want) {
		t.Errorf("the bits are %+v", m.Bits)
	}
	if c, a := m.Operands[0], m.Operands[1]; !c.Agreed || c.NotCompared || !a.NotCompared {
		t.Errorf("the operands are %+v", m.Operands)
	}
	if want := []debug.Origin{
		{PE: trace.At(2, 1), Events: 1, First: "c(2,1,2)", Signal: "tb.pe[2][1].c"},
		{PE: trace.At(1, 2), Events: 1, First: "c(1,2,3)", Signal: "tb.pe[1][2].c"},
	}; !slices.Equal(d.Origins, want) {
		t.Errorf("the origins are %+v", d.Origins)
	}
}

func TestOriginsSeeThroughWhatWasNotCompared(t *testing.T) {
	p := compile(`input ((i) | i = 0) { x(i) = 1 }
		compute ((i) | 1 <= i <= 4) { y(i) = x(i-1) + 1; x(i) = 2 * y(i) }
		output ((i) | i = 4) { X(i) = x(i) }`)
	d := must(debug.Diff(run(p), run(p, "x(2)=0"), debug.DiffOptions{Filter: trace.Filter{Res: []string{"x"}}}))
	if d.Changed != 4 || len(d.Origins) != 1 || d.Origins[0].Events != 1 || d.Origins[0].First != "x(2)" {
		t.Errorf("got %+v", d)
	}
}

func TestOriginsSeeFromOneDomainIntoTheNext(t *testing.T) {
	p := compile(`domain first {
			compute ((i) | 1 <= i <= 3) { q(i) = i * i }
			output ((i) | 1 <= i <= 3) { Q(i) = q(i) }
		}
		domain second {
			input ((i) | 1 <= i <= 3) { x(i,0) = Q(i) }
			compute ((i,j) | 1 <= i <= 3, 1 <= j <= 2) { x(i,j) = x(i,j-1) + 1 }
			output ((i) | 1 <= i <= 3) { X(i) = x(i,2) }
		}`)
	for _, kinds := range [][]trace.Kind{{trace.Compute}, {trace.Compute, trace.Inject}, {trace.Compute, trace.Eject}, nil} {
		d := must(debug.Diff(run(p), run(p, "q(2)=0"), debug.DiffOptions{Filter: trace.Filter{Kinds: kinds}}))
		if len(d.Origins) != 1 || d.Origins[0].Events != 1 || d.Origins[0].First != "first.q(2)" {
			t.Errorf("comparing %v, the origins are %+v", kinds, d.Origins)
		}
	}
}

func TestTooFewOrTooManySamplesAreADifference(t *testing.T) {
	model := run(compile(intProduct))
	got := waveform(t, model, "c", func(events []trace.Event) []trace.Event {
		surplus := trace.Event{Tick: 20, Kind: trace.Compute, Re: "c", PE: trace.At(1, 1), Value: trace.Int(0)}
		return append(events[:len(events)-1], surplus, surplus)
	})
	want := []debug.Miscount{
		{Re: "c", Kind: trace.Compute, PE: trace.At(1, 1), Signal: "tb.pe[1][1].c", Surplus: 2},
		{Re: "c", Kind: trace.Compute, PE: trace.At(2, 2), Signal: "tb.pe[2][2].c", Surplus: -1},
	}
	for _, pair := range [][2]*trace.Reader{{model, got}, {got, model}} {
		if d := must(debug.Diff(pair[0], pair[1], debug.DiffOptions{})); d.Equal || d.First.Name != "c(2,2,3)" || !slices.Equal(d.Miscounts, want) {
			t.Errorf("got %+v in %+v", d.First, d)
		}
	}
}

func TestSurplusSamplesOfAnOutputAreCountedAndAreNoOutputs(t *testing.T) {
	model := run(compile(intProduct))
	identity := model.Info().Run
	identity.Source = &trace.Source{Probes: []trace.Probe{{Re: "c", Kind: trace.Eject}}}
	events := slices.DeleteFunc(eventsOf(model), func(e trace.Event) bool { return e.Kind != trace.Eject })
	events = append(events, trace.Event{Tick: 20, Kind: trace.Eject, Re: "c", PE: trace.At(1, 1), Value: trace.Int(0)})
	d := must(debug.Diff(model, open(encode(t, trace.Options{Run: identity}, events)), debug.DiffOptions{}))
	want := []debug.Miscount{{Re: "c", Kind: trace.Eject, PE: trace.At(1, 1), Surplus: 1}}
	if d.Equal || d.WrongOutputs != 0 || d.OutputsCompared != 4 || !slices.Equal(d.Miscounts, want) {
		t.Errorf("got %+v", d)
	}
}

func TestNoDifferenceBeginsAfterAMissingOperand(t *testing.T) {
	p := compile(intProduct)
	got := waveform(t, run(p, "c(1,1,2)=0"), "c", func(events []trace.Event) []trace.Event {
		return slices.DeleteFunc(events, func(e trace.Event) bool { return nameOf(e) == "c(1,1,2)" })
	})
	if d := must(debug.Diff(run(p), got, debug.DiffOptions{})); countsOf(d) != (counts{compared: 11, changed: 1, missing: 1}) || d.Origins != nil {
		t.Errorf("got %+v", d)
	}
}

func TestUnknownValues(t *testing.T) {
	model := run(compile(intProduct))
	spoil := func(events []trace.Event) []trace.Event {
		for i, e := range events {
			if name := nameOf(e); name == "c(2,1,2)" || name == "c(2,1,3)" {
				events[i].Value = trace.Unknown()
			}
		}
		return events
	}
	got := waveform(t, model, "a,b,c", spoil)
	lenient := debug.DiffOptions{Tolerance: baseline.Margin{Abs: 1e300}}
	for _, want := range []*trace.Reader{model, got} {
		d := must(debug.Diff(want, got, lenient))
		if d.Changed != 2 || d.First.Name != "c(2,1,2)" || !d.First.Got.IsUnknown() || len(d.Origins) != 1 {
			t.Errorf("got %+v in %+v", d.First, d)
		}
	}
	x := must(debug.Why(got, element("c(2,1,3)"), debug.WhyOptions{}))
	if input, unit := x.Steps[0].Check, x.Steps[1].Check; !input.Value.IsUnknown() || *unit.Value != trace.Int(13) || unit.Agreed {
		t.Errorf("got %+v, and before it %+v", input, unit)
	}
	x = must(debug.Why(waveform(t, model, "c", spoil), element("c(2,1,3)"), debug.WhyOptions{}))
	if c := x.Steps[0].Check; c.Value == nil || !c.Value.IsUnknown() {
		t.Errorf("one unknown operand is enough, but got %+v", c)
	}
}

func TestDiffRemarksOnEqualBits(t *testing.T) {
	model := run(compile(intProduct), "c(1,1,1)=-2")
	for value, width := range map[trace.Value]int{trace.Int(65534): 16, trace.Float(254): 8, trace.Int(65533): 0} {
		log := traceOf(t, []trace.Event{{Kind: trace.Compute, Re: "c", Point: trace.At(1, 1, 1), Value: value}})
		bits := must(debug.Diff(model, log, debug.DiffOptions{})).First.Bits
		if width == 0 && bits != nil || width > 0 && (bits.Width != width || len(bits.Differ) > 0) {
			t.Errorf("-2 and %v: %+v", value, bits)
		}
	}
}

func TestAModelsTypeLeavesNoDoubtOfTheSign(t *testing.T) {
	p := compile(intProduct)
	got := waveform(t, run(p, "c(1,1,1)=-2"), "c", nil)
	bits := must(debug.Diff(run(p, "c(1,1,1)=254"), got, debug.DiffOptions{})).First.Bits
	if bits.Width != 16 || !slices.Equal(bits.Differ, []int{8, 9, 10, 11, 12, 13, 14, 15}) {
		t.Errorf("got %+v", bits)
	}
}

// c(2,1,2) = 8 + 5·1, and c(2,1,3) adds 6·0 to that.
func TestWhyTellsAWrongUnitFromAWrongInput(t *testing.T) {
	bad := run(compile(intProduct), "c(2,1,2)=29")
	x := must(debug.Why(waveform(t, bad, "a,b,c", nil), element("c(2,1,3)"), debug.WhyOptions{}))
	for i, want := range []struct {
		value    int64
		agreed   bool
		inferred int
	}{{29, true, 1}, {13, false, 1}, {8, true, 2}} {
		if c := x.Steps[i].Check; c.Value == nil || *c.Value != trace.Int(want.value) || c.Agreed != want.agreed || len(c.Inferred) != want.inferred {
			t.Errorf("%s: got %+v", x.Steps[i].Name, c)
		}
	}
	if s := x.Steps[1]; s.Signal != "tb.pe[2][1].c" || s.Time != "100 ns" {
		t.Errorf("got %+v", s.Value)
	}
	x = must(debug.Why(waveform(t, bad, "c", nil), element("c(2,1,2)"), debug.WhyOptions{}))
	if c := x.Steps[0].Check; c.Value != nil || c.Reason != "the trace lacks a(2,0,2) and b(1,1,2)" {
		t.Errorf("with only c: %+v", c)
	}
}
