package replay

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/replay/internal/influxtest"
	"github.com/systole/systole/trace"
)

// All the values are of one element, so that a field of two types would be refused.
func TestEveryNumberTypeArrivesExactly(t *testing.T) {
	d, server := startDaemon(t, influxtest.Settings{})
	cases := []struct {
		typ         string
		value       trace.Value
		field, want string
	}{
		{"uint64", trace.Uint(math.MaxUint64), "uint_value", "18446744073709551615"},
		{"uint64", trace.Uint(1 << 63), "uint_value", "9223372036854775808"},
		{"uint64", trace.Uint(1<<63 - 1), "int_value", "9223372036854775807"},
		{"uint64", trace.Unknown(), "nonfinite", "x"},
		{"uint1", trace.Uint(1), "int_value", "1"},
		{"uint8", trace.Uint(255), "int_value", "255"},
		{"uint63", trace.Uint(1<<53 + 1), "int_value", "9007199254740993"},
		{"int4", trace.Int(-8), "int_value", "-8"},
		{"int64", trace.Int(-math.MaxInt64), "int_value", "-9223372036854775807"},
		{"int64", trace.Int(math.MinInt64), "int_value", "-9223372036854775808"},
		{"float16", trace.Float(65504), "value", "65504"},
		{"float16", trace.Float(math.Inf(-1)), "nonfinite", "-Inf"},
		{"float16", trace.Unknown(), "nonfinite", "x"},
		{"bfloat16", trace.Float(-4.5), "value", "-4.5"},
		{"float8_e4m3fn", trace.Float(0x1p-9), "value", "0.001953125"},
		{"float8_e5m2", trace.Float(57344), "value", "57344"},
		{"float6_e2m3fn", trace.Float(7.5), "value", "7.5"},
		{"float6_e3m2fn", trace.Float(0.0625), "value", "0.0625"},
		{"float4_e2m1fn", trace.Float(-6), "value", "-6"},
		{"posit8", trace.Float(1 << 24), "value", "16777216"},
		{"posit16", trace.Float(math.NaN()), "nonfinite", "NaN"},
		{"posit32", trace.Float(1 + 0x1p-27), "value", "1.0000000074505806"},
	}
	r := record(t, runNamed("r"), func(rec *trace.Recorder) {
		w := rec.Writer()
		defer w.Close()
		for tick, c := range cases {
			series := trace.Series{Kind: trace.Compute, Re: "a", Element: "A"}
			must(t, series.Type.UnmarshalText([]byte(c.typ)))
			w.Stream(series).Value(uint64(tick), c.value)
		}
	})
	for schema, table := range map[Schema]string{Element: "A", Compact: eventTable} {
		deliver(t, server, r, Options{Schema: schema})
		points := d.Query("d", "SELECT value, int_value, uint_value, nonfinite FROM "+table)
		for i, c := range cases {
			got := points[i].Columns
			if len(got) != 2 || got[c.field] != c.want {
				t.Errorf("%v schema: %s %v arrived as %v, want %s=%s", schema, c.typ, c.value, got, c.field, c.want)
			}
		}
	}
}

func TestServersAndLatencies(t *testing.T) {
	// Two jobs, from tick 0 to 4 and from 2 to 8, keep four servers busy for 10 of their 32 ticks.
	dram := trace.Resource{Name: "dram"}
	r := record(t, runNamed("r"), func(rec *trace.Recorder) {
		monitor := perfmonitor.NewPerfMonitor("")
		w := rec.Writer()
		defer w.Close()
		h := monitor.Handle(dram)
		must(t, h.SetServers(4))
		h.Trace(w)
		h.JobArrival(0, math.MaxUint64)
		h.ChildArrival(2, 0, math.MaxUint64)
		h.JobCompletion(4, math.MaxUint64)
		h.JobCompletion(8, 0)
		rec.SetTally(monitor.Snapshot().Tally())
	})
	var got []string
	for _, p := range decode(t, written(t, r, Options{Interval: 100}))[1:] {
		c := p.Columns
		got = append(got, strings.Join([]string{p.Measurement, c["servers"], c["utilization"], c["latency_mean"], c["latency_max"], c["job"], c["parent"]}, "|"))
	}
	want := []string{
		"systole_resource|4|0.3125|5|6||",
		"systole_interval||0.3125|5|6||",
		"systole_job|4||||18446744073709551615|",
		"systole_job|4||||0|18446744073709551615",
		"systole_job|4||||18446744073709551615|",
		"systole_job|4||||0|",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
