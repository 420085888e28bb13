package debug_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/trace"
)

// asImported returns a run as an import of all of it would be, so that Why checks its equations.
func asImported(t *testing.T, r *trace.Reader) *trace.Reader {
	identity := r.Info().Run
	identity.Source = new(trace.Source)
	return open(encode(t, trace.Options{Run: identity}, eventsOf(r)))
}

// In every type 2 is an even pattern of bits, so flipping bit 0 moves it by one step, and bit 1 by two.
func TestEveryNumberType(t *testing.T) {
	for _, name := range []string{
		"int3", "int4", "int8", "int24", "int64", "uint2", "uint8", "uint33", "uint64",
		"float64", "float32", "bfloat16", "float16", "float8_e4m3fn", "float8_e5m2",
		"float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn", "posit8", "posit16", "posit32",
	} {
		p := compile(fmt.Sprintf(`var x %[1]s; var n int8;
			table T = { 0, 1, 2 };
			input ((i) | i = 0) { n(i) = 1 }
			compute ((i) | i = 1) { n(i) = n(i-1) << 1; x(i) = %[1]s(T(n(i))) }
			output ((i) | i = 1) { X(i) = x(i) }`, name))
		good := run(p)
		for bit, steps := range []uint64{1, 2} {
			bad := run(p, fmt.Sprintf("x(1)^%d", bit))
			for ulps, equal := range map[uint64]bool{steps - 1: false, steps: true} {
				if d := must(debug.Diff(good, bad, debug.DiffOptions{Tolerance: baseline.Margin{ULPs: ulps}})); d.Equal != equal {
					t.Errorf("%s, bit %d, within %d ulps: got %+v", name, bit, ulps, d.First)
				}
			}
			imported := asImported(t, bad)
			if m := must(debug.Diff(good, imported, debug.DiffOptions{})).First; m.Bits == nil || !slices.Equal(m.Bits.Differ, []int{bit}) {
				t.Errorf("%s, bit %d: got %+v", name, bit, m.Bits)
			}
			x := why(imported, "X(1)", debug.WhyOptions{})
			if output, unit := x.Steps[0].Check, x.Steps[1].Check; !output.Agreed || unit.Agreed || unit.Value.Float() != 2 {
				t.Errorf("%s, bit %d: got %+v, and before it %+v", name, bit, output, unit)
			}
		}
	}
}

// Whole tiles are compared by their words, which must not hide a gap that wraps or crosses zero.
func TestIntegerMarginsInWholeTiles(t *testing.T) {
	for _, c := range []struct {
		typ, want, got string
		margin         baseline.Margin
		equal          bool
	}{
		{"int8", "1", "-2", baseline.Margin{ULPs: 3}, true},
		{"int8", "1", "-2", baseline.Margin{ULPs: 2, Abs: 2.9}, false},
		{"int8", "1", "-2", baseline.Margin{ULPs: 1, Abs: 3}, true},
		{"int8", "100", "90", baseline.Margin{ULPs: 1, Rel: 0.2}, true},
		{"uint64", "0", "18446744073709551615", baseline.Margin{ULPs: 1}, false},
		{"int64", "0", "1000000", baseline.Margin{Abs: 1e300}, true},
	} {
		p := compile("var x " + c.typ + "; compute ((i,j) | 1 <= i,j <= 8) { x: " + c.want + " } tau = [1, 0]; pe = [j];")
		if d := must(debug.Diff(run(p), run(p, "x(4,4)="+c.got), debug.DiffOptions{Tolerance: c.margin})); d.Equal != c.equal {
			t.Errorf("%+v: got %+v", c, d)
		}
	}
}

func TestWhyWorksOutWhatTheEnginesComputed(t *testing.T) {
	for _, k := range domainflow.Kernels() {
		r := asImported(t, run(kernel(k.Name, nil)))
		events := eventsOf(r)
		last := events[len(events)-1]
		name := nameOf(last)
		if last.Kind == trace.Eject {
			name = "output " + name
		}
		worked := 0
		for _, step := range why(r, name, debug.WhyOptions{Steps: 500}).Steps {
			if c := step.Check; c.Value != nil {
				worked++
				if !c.Agreed {
					t.Errorf("%s: %s is %v, but %s gives %v", k.Name, step.Name, step.Event.Value, step.Equation, c.Value)
				}
			}
		}
		if worked < 2 {
			t.Errorf("%s: only %d equations were worked out", k.Name, worked)
		}
	}
}
