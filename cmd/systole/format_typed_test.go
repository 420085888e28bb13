package main

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/systole/systole/trace"
)

// What typed.dft holds: a made-up run that uses what format 2 adds.
var (
	typedRun = trace.Run{
		ID: "typed", Start: hostStart, TickLength: 2500 * trace.Picosecond,
		Params: map[string]float64{"P": 1 << 60}, ExactParams: map[string]trace.Value{"P": trace.Int(1<<60 + 1)},
		Source: &trace.Source{
			File: "rtl.vcd", TimeUnit: "ns", Clock: []trace.Cadence{{Ticks: trace.TickRange{Last: 9}, Start: 5, Period: 10}},
			Probes: []trace.Probe{{Re: "a", Kind: trace.Compute, Signals: trace.Signals{{PE: trace.At(0, 1), Name: "tb.a"}}}},
		},
	}
	// Each type holds the first of its values, and not the second.
	typedValues = []struct {
		typ    trace.Type
		values []trace.Value
	}{
		{trace.IntType(4), []trace.Value{trace.Int(-8), trace.Int(-2000)}},
		{trace.IntType(24), []trace.Value{trace.Int(-1 << 23), trace.Int(1 << 23)}},
		{trace.Uint8, []trace.Value{trace.Int(255), trace.Int(-1)}},
		{trace.Uint64, []trace.Value{trace.Uint(1<<64 - 1), trace.Unknown()}},
		{trace.Float32, []trace.Value{trace.Float(0x1p-149), trace.Float(0.1)}},
		{trace.Float16, []trace.Value{trace.Float(65504), trace.Unknown()}},
		{trace.Float8E4M3FN, []trace.Value{trace.Float(-448), trace.Float(449)}},
		{trace.Float4E2M1FN, []trace.Value{trace.Float(1.5), trace.Float(5)}},
		{trace.Posit16, []trace.Value{trace.Float(-0.375), trace.Float(1e30)}},
	}
)

func typedTally() *trace.Tally {
	jobs := &trace.JobCounts{Slowest: []trace.Stay{{Job: 7, Arrival: 1, Ticks: 900}}, Open: 1, Oldest: []trace.Stay{{Job: 0, Arrival: 2, Ticks: 38}}}
	jobs.Latencies.Add(900)
	return &trace.Tally{Ticks: 40, Counts: []trace.Counts{{Resource: hostQueue, Arrivals: 2, Completions: 1, Servers: 4, ServerTicks: 77, Jobs: jobs}}}
}

const typedTicks, typedRows, typedLen = 8, 4, 12

// typedElement returns X(i,j), over which a trapezoid slides along its rows, and then down.
func typedElement(i, j int32) int8 { return int8(37*i + 11*j*j + 1) }

func typedCorner(tick int32) (i, j int32) { return max(tick-4, 0), min(tick, 4) }

func typedMarks() []trace.Event {
	return []trace.Event{
		{Tick: 1, Kind: trace.Arrival, Resource: hostQueue, Job: 7, HasJob: true},
		{Tick: 2, Kind: trace.Arrival, Resource: hostQueue, Job: 0, HasJob: true, Parent: 1 << 63, HasParent: true},
		{Tick: 901, Kind: trace.Completion, Resource: hostQueue, Job: 7, HasJob: true},
	}
}

func writeTypedTrace(t *testing.T, path string) {
	rec, err := trace.Create(path, trace.Options{Run: typedRun})
	if err != nil {
		t.Fatal(err)
	}
	w := rec.Writer()
	var x [16 * 16]int8
	for n := range int32(len(x)) {
		x[n] = typedElement(n/16, n%16)
	}
	s := w.Stream(trace.Series{Kind: trace.Compute, Re: "a", Type: trace.Int8, Element: "X", PERank: 2, ElementRank: 2})
	for tick := range int32(typedTicks) {
		i, j := typedCorner(tick)
		trace.RecordBlock(s, uint64(tick), &trace.Block{
			Rows: typedRows, Len: typedLen, Taper: -1, Start: []int32{0, 0, i, j}, RowStep: []int32{1, 0, 1, 0}, Step: []int32{0, 1, 0, 1},
			Offset: int(16*i + j), RowStride: 16, Stride: 1,
		}, x[:])
	}
	s.Ints(typedTicks, []int64{1000}, make([]int32, 4), make([]int32, 4))
	for _, c := range typedValues {
		for _, v := range c.values {
			w.Stream(trace.Series{Kind: trace.Inject, Re: c.typ.String(), Type: c.typ}).Value(typedTicks, v)
		}
	}
	for _, e := range typedMarks() {
		w.Record(&e)
	}
	rec.SetTally(*typedTally())
	if err := errors.Join(w.Close(), rec.Close()); err != nil {
		t.Fatal(err)
	}
}

func typedEvents() (events []trace.Event) {
	add := func(tick int32, pe, element trace.Coord, value int64) {
		events = append(events, trace.Event{
			Tick: uint64(tick), Kind: trace.Compute, Re: "a", PE: pe, Element: trace.Element{Name: "X", Index: element}, Value: trace.Int(value),
		})
	}
	for tick := range int32(typedTicks) {
		i, j := typedCorner(tick)
		for r := range int32(typedRows) {
			for c := range typedLen - r {
				add(tick, trace.At(r, c), trace.At(i+r, j+c), int64(typedElement(i+r, j+c)))
			}
		}
	}
	add(typedTicks, trace.At(0, 0), trace.At(0, 0), 1000)
	for _, c := range typedValues {
		for _, v := range c.values {
			name := c.typ.String()
			events = append(events, trace.Event{Tick: typedTicks, Kind: trace.Inject, Re: name, Element: trace.Element{Name: name}, Value: v})
		}
	}
	return append(events, typedMarks()...)
}

func TestFormatOfATypedTrace(t *testing.T) {
	r, events := openSample(t, 2, "typed.dft")
	if want := typedEvents(); !slices.Equal(events, want) {
		t.Errorf("the events:\n got %+v\nwant %+v", events, want)
	}
	if run := r.Info().Run; !reflect.DeepEqual(run, typedRun) {
		t.Errorf("the run is %+v", run)
	}
	tally, err := r.Tally()
	if err != nil || !slices.EqualFunc(tally.Counts, typedTally().Counts, trace.Counts.Equal) {
		t.Errorf("the tally is %+v, %v", tally, err)
	}
}
