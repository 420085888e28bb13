package replay

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/influxdata/line-protocol/v2/lineprotocol"

	"github.com/systole/systole/replay/internal/influxtest"
	"github.com/systole/systole/trace"
)

type point = influxtest.Point

func written(t tester, r *trace.Reader, opts Options) []byte {
	t.Helper()
	var out bytes.Buffer
	report, err := Write(context.Background(), &out, r, opts)
	must(t, err)
	if lines := bytes.Count(out.Bytes(), []byte("\n")); int64(lines) != report.Sent.Total() {
		t.Fatalf("%d lines, but the report says %+v", lines, report.Sent)
	}
	return out.Bytes()
}

// decode reads line protocol with the library's decoder. It fails if two points
// share series and time, or a field changes its type.
func decode(t tester, text []byte) (points []point) {
	t.Helper()
	seen, types := map[string]bool{}, map[[2]string]lineprotocol.ValueKind{}
	for in := lineprotocol.NewDecoderWithBytes(text); in.Next(); {
		name, err := in.Measurement()
		must(t, err)
		p := point{Measurement: string(name), Columns: map[string]string{}}
		for key, value, err := in.NextTag(); key != nil || err != nil; key, value, err = in.NextTag() {
			must(t, err)
			p.Columns[string(key)] = string(value)
		}
		series := fmt.Sprintf("%q %q", p.Measurement, p.Columns)
		for key, value, err := in.NextField(); key != nil || err != nil; key, value, err = in.NextField() {
			must(t, err)
			field := [2]string{p.Measurement, string(key)}
			if _, twice := p.Columns[field[1]]; twice || types[field] != 0 && types[field] != value.Kind() {
				t.Fatalf("the field %q is repeated or changes its type", field)
			}
			p.Columns[field[1]], types[field] = fmt.Sprint(value.Interface()), value.Kind()
		}
		at, err := in.TimeBytes()
		must(t, err)
		p.Columns["time"] = string(at)
		series += string(at)
		if seen[series] {
			t.Fatalf("two points share series and time: %s", series)
		}
		seen[series], points = true, append(points, p)
	}
	return points
}

// eventOf reads a point as the manual describes it. A point of the summary gives false.
func eventOf(t tester, p point, opts Options) (e trace.Event, ok bool) {
	t.Helper()
	c := p.Columns
	if c["kind"] == "" {
		return e, false
	}
	coord := func(text string) trace.Coord {
		at, err := trace.ParseCoord(text)
		must(t, err)
		return at
	}
	at, err := strconv.ParseInt(c["time"], 10, 64)
	must(t, err)
	if !opts.Start.IsZero() {
		at -= opts.Start.UnixNano()
	}
	if opts.Schema == Compact && opts.Stride == 0 {
		opts.Stride = 1e6
	}
	e.Tick, e.Domain, e.Re, e.PE = uint64(at/max(opts.Stride, 1)), c["domain"], c["re"], coord(c["pe"])
	must(t, e.Kind.UnmarshalText([]byte(c["kind"])))
	if c["lp"] == "" && c["tick"] != fmt.Sprint(e.Tick) {
		t.Fatalf("%v: the time is not in the tick", p)
	}
	name, lp := p.Measurement, c["lp"]
	switch name {
	case "systole_job":
		e.Resource = trace.Resource{Domain: e.Domain, Kind: c["resource_kind"], Name: c["resource"], PE: e.PE}
		e.Job, err = strconv.ParseUint(c["job"], 10, 64)
		e.HasJob = err == nil
		e.Parent, err = strconv.ParseUint(c["parent"], 10, 64)
		e.HasParent = err == nil
		return e, true
	case "ev":
		name, lp = c["elem"], strings.TrimRight(c["i"]+","+c["j"]+","+c["k"], ",")
	}
	e.Point = coord(lp)
	must(t, e.Element.UnmarshalText([]byte(name)))
	must(t, e.To.UnmarshalText([]byte(c["to"])))
	typ := trace.Float64
	if c["int_value"] != "" {
		typ = trace.Int64
	} else if c["uint_value"] != "" {
		typ = trace.Uint64
	}
	e.Value = trace.Unknown()
	if c["nonfinite"] != "x" {
		e.Value, err = trace.ParseValue(c["value"]+c["int_value"]+c["uint_value"]+c["nonfinite"], typ)
		must(t, err)
	}
	if e.Value.IsFinite() != (c["nonfinite"] == "") {
		t.Fatalf("%v: the value is in the wrong field", p)
	}
	return e, true
}

// checkEvents requires that points hold exactly some events, in any order.
func checkEvents(t tester, points []point, opts Options, want []trace.Event) {
	t.Helper()
	var got []trace.Event
	for _, p := range points {
		if e, ok := eventOf(t, p, opts); ok {
			got = append(got, e)
		}
	}
	g, w := sortedJSON(got), sortedJSON(want)
	for i := range min(len(g), len(w)) {
		if g[i] != w[i] {
			t.Fatalf("of %d and %d events, the first to differ:\ngot  %s\nwant %s", len(g), len(w), g[i], w[i])
		}
	}
	if len(g) != len(w) {
		t.Fatalf("got %d events, want %d", len(g), len(w))
	}
}

func sortedJSON(list []trace.Event) (lines []string) {
	for _, e := range list {
		if e.Kind.HasValue() && e.PE.Rank() == 0 {
			e.PE = trace.At(0) // both read [0]
		}
		lines = append(lines, string(e.AppendJSON(nil)))
	}
	slices.Sort(lines)
	return lines
}

func wantError(t tester, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("the error is %v, want one with %q", err, part)
		}
	}
}
