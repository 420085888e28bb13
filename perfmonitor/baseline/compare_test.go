package baseline

import (
	"math"
	"strings"
	"testing"

	"github.com/systole/systole/trace"
)

func ramp(n int, change func(v []float64)) []float64 {
	v := make([]float64, n)
	for i := range v {
		v[i] = float64(i + 1)
	}
	if change != nil {
		change(v)
	}
	return v
}

func sample() *Baseline {
	b := New()
	b.Metrics = map[string]float64{"cycles": 94, "folds": 1, "utilization": 0.68085106}
	b.SetFloats("C", ramp(4, nil), 2, 2)
	b.Outputs["C"].Origin = []int{1, 1}
	b.SetFloats("Big", ramp(1000, nil))
	b.Events = map[string]*Events{"inject a": {4, 1, 2, 0}, "compute a": {8, 3, 4, 0}, "compute c": {8, 5, 6, 0}}
	return b
}

func reread(t *testing.T, b *Baseline) *Baseline {
	t.Helper()
	data, err := b.Encode()
	if err == nil {
		b, err = Parse("b.json", data)
	}
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestCompare(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Baseline)
		want   string
	}{
		"nothing":      {func(*Baseline) {}, ""},
		"a new metric": {func(b *Baseline) { b.Metrics["energy"] = 3 }, ""},
		"metrics":      {func(b *Baseline) { b.Metrics["cycles"], b.Metrics["folds"] = 188, 2 }, "cycles 94 → 188, folds 1 → 2"},
		"late digits":  {func(b *Baseline) { b.Metrics["utilization"] = 0.680853 }, "utilization 0.680851 → 0.680853"},
		"a lost metric": {
			func(b *Baseline) { delete(b.Metrics, "folds") }, "folds is no longer measured",
		},
		"a value": {
			func(b *Baseline) { b.SetFloats("C", []float64{1, 2, 3.5, math.NaN()}, 2, 2) },
			"output C changed in 2 of 4 values, first C(2,1) 3 → 3.5",
		},
		"a value outside the sample": {
			func(b *Baseline) { b.SetFloats("Big", ramp(1000, func(v []float64) { v[1], v[2] = v[2], v[1] })) },
			"output Big changed: its digest differs, though not the 59 values sampled from 1000",
		},
		"shape": {func(b *Baseline) { b.SetFloats("C", ramp(4, nil)) }, "output C changed shape: [2 2] → [4]"},
		"type":  {func(b *Baseline) { b.SetInts("C", []int64{1, 2, 3, 4}, 2, 2) }, "output C changed type: float64 → int64"},
		"outputs": {
			func(b *Baseline) { b.Outputs["D"] = b.Outputs["C"]; delete(b.Outputs, "C") }, "output C is gone\noutput D is new",
		},
		"events": {
			func(b *Baseline) {
				b.Events = map[string]*Events{"inject a": {4, 1, 9, 0}, "compute c": {8, 9, 6, 0}, "compute d": {2, 1, 1, 0}}
			},
			"the number of events changed: compute a 8 → 0, compute d 0 → 2\n" +
				"values changed in events: compute c\nticks or PEs changed in events: inject a",
		},
		"a metric within tolerance excuses timing": {
			func(b *Baseline) {
				b.Tolerance.Metrics = map[string]Margin{"cycles": {Rel: 0.05}}
				b.Metrics["cycles"], b.Events["compute c"].Timing = 98, 9
			},
			"note: within tolerance: cycles 94 → 98\nnote: ticks or PEs changed in events: compute c",
		},
		"an unused tolerance does not": {
			func(b *Baseline) {
				b.Tolerance.Metrics = map[string]Margin{"*": {Abs: 10}, "folds": {}}
				b.Metrics["folds"], b.Events["compute c"].Timing = 2, 9
			},
			"folds 1 → 2\nticks or PEs changed in events: compute c",
		},
		"values within tolerance": {
			func(b *Baseline) {
				b.Tolerance.Values.Rel = 1e-6
				b.SetFloats("Big", ramp(1000, func(v []float64) {
					for i := range v {
						v[i] *= 1 + 0.999e-6
					}
				}))
				b.Events["compute c"].Values = 9
			},
			"note: output Big changed within tolerance, judged by 59 values sampled from 1000\n" +
				"note: values changed by an unknown amount in events: compute c",
		},
		"the range shows what the sample misses": {
			func(b *Baseline) {
				b.Tolerance.Values.Rel = 1e-6
				b.SetFloats("Big", ramp(1000, func(v []float64) { v[1] = 502 }))
			},
			"output Big changed: mean magnitude 500.5 → 501",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := sample()
			c.change(got)
			for _, got := range []*Baseline{got, reread(t, got)} {
				comparison := Compare(reread(t, sample()), got)
				if text := comparison.String(); text != c.want {
					t.Errorf("got\n%s\nwant\n%s", text, c.want)
				}
				if fails := c.want != "" && !strings.HasPrefix(c.want, "note"); comparison.Changed() != fails {
					t.Errorf("Changed() is %v", !fails)
				}
			}
		})
	}
}

func TestAToleranceInTheFileKeepsEveryValue(t *testing.T) {
	want, got := sample(), sample()
	want.Tolerance.Values.Abs = 0.5
	got.SetFloats("Big", ramp(1000, func(v []float64) { v[1], v[2], v[5] = v[2], v[1], 6.25 }))
	const words = "output Big changed in 2 of 1000 values, first Big(1) 2 → 3"
	if text := Compare(reread(t, want), got).String(); text != words {
		t.Errorf("got %q, want %q", text, words)
	}
}

func TestWhatTheFileOmitsIsNotCompared(t *testing.T) {
	want, err := Parse("b.json", []byte(`{"systole_baseline": 1, "metrics": {"cycles": 94}, "later": true}`))
	if err != nil {
		t.Fatal(err)
	}
	if c := Compare(want, sample()); c.Changed() {
		t.Error(c)
	}
}

func TestMargin(t *testing.T) {
	f, i := trace.Float, trace.Int
	minusZero, tiny := f(math.Copysign(0, -1)), math.SmallestNonzeroFloat64
	for _, c := range []struct {
		m         Margin
		want, got trace.Value
		typ       trace.Type
		allowed   bool
	}{
		{Margin{}, f(0), minusZero, trace.Float64, false},
		{Margin{ULPs: 1}, f(0), minusZero, trace.Float64, true},
		{Margin{}, i(0), minusZero, trace.Int32, true},
		{Margin{}, f(math.NaN()), f(math.Float64frombits(0xfff8000000000005)), trace.Float64, true},
		{Margin{Abs: 1e300}, f(math.NaN()), f(1), trace.Float64, false},
		{Margin{Rel: 1, ULPs: 9}, f(math.Inf(1)), f(math.MaxFloat64), trace.Float64, false},
		{Margin{}, i(7), f(7), trace.Int8, true},
		{Margin{}, i(7), f(7.5), trace.Int8, false},
		{Margin{}, i(1<<53 + 1), f(1 << 53), trace.Int64, false},
		{Margin{}, i(1<<62 + 1), i(1 << 62), trace.Int64, false},
		{Margin{}, i(math.MaxInt64), f(1 << 63), trace.Int64, false},
		{Margin{Abs: 1}, i(1<<62 + 1), i(1 << 62), trace.Int64, true},
		{Margin{Abs: 1}, i(math.MaxInt64), i(math.MinInt64), trace.Int64, false},
		{Margin{ULPs: 2}, i(5), i(3), trace.Int8, true},
		{Margin{Abs: 0.5}, f(1), f(1.5), trace.Float64, true},
		{Margin{Rel: 0.5}, f(4), f(2), trace.Float64, true},
		{Margin{Rel: 0.5}, f(2), f(4), trace.Float64, false},
		{Margin{ULPs: 2}, f(1), f(1 + 0x1p-51), trace.Float64, true},
		{Margin{ULPs: 1}, f(1), f(1 + 0x1p-51), trace.Float64, false},
		{Margin{ULPs: 2}, f(-tiny), f(tiny), trace.Float64, true},
		{Margin{ULPs: 1}, f(1), f(1 + 0x1p-23), trace.Float32, true},
		{Margin{ULPs: 1}, f(1), f(1 + 0x1p-22), trace.Float32, false},
		{Margin{ULPs: 1}, f(-1), f(-1 - 0x1p-7), trace.BFloat16, true},
		{Margin{ULPs: 1}, f(-1), f(-1 - 0x1p-6), trace.BFloat16, false},
	} {
		if c.m.Allows(c.want, c.got, c.typ) != c.allowed {
			t.Errorf("%+v allows %v for the %v %v: want %v", c.m, c.got, c.typ, c.want, c.allowed)
		}
	}
}
