package main

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/systole/systole/trace"
)

// What host.dft holds: a made-up run that uses every part of format 1.
var (
	hostStart = time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)
	hostQueue = trace.Resource{Kind: "queue", Name: "disk"}
	hostRun   = trace.Run{
		ID: "host", Parent: "suite", Version: "v0.0.0", Start: hostStart, Name: "größe", Program: "none\n",
		Params: map[string]float64{"N": 0.5}, Funcs: map[string]int{"f": 2}, Tags: map[string]string{"k": "v"},
		Mappings: []trace.Mapping{{Domain: "d", Indices: []string{"i"}, Tau: []int64{1}, PE: []string{"i"}, Array: []int{4}, Overlap: true, Unload: true}},
	}
	hostFilter = trace.Filter{Ticks: &trace.TickRange{First: 0, Last: 1 << 63}}
	hostTally  = trace.Tally{Start: 1, Ticks: 40, Jobs: 9, Counts: []trace.Counts{
		{Resource: trace.Resource{Domain: "d", Kind: "pe", PE: trace.At(-1, 2)}, Arrivals: 1, Completions: 2, Busy: 3, JobTicks: 4, Peak: 5, Anomalies: 6},
		{Resource: trace.Resource{Domain: "d", Kind: "pe", PE: trace.At(-1, 3)}, Arrivals: 1 << 40},
		{Resource: hostQueue, Arrivals: 10, Completions: 10, Busy: 14, JobTicks: 50, Peak: 5},
	}}
	hostOperations = []trace.Operation{
		{ID: 1, Name: "run", Status: trace.Completed, Begin: hostMoment(0), End: hostMoment(40)},
		{ID: 2, Parent: 1, Name: "load", Status: trace.Failed, Begin: hostMoment(1), End: hostMoment(2)},
		{ID: 3, Parent: 1, Name: "note", Instant: true, Status: trace.Completed, Begin: hostMoment(3)},
		{ID: 4, Parent: 1, Name: "never ended", Begin: hostMoment(4)},
	}
	hostLoss = trace.Loss{Cause: trace.Refused, Writer: 1, Ticks: trace.TickRange{First: 7, Last: 7}, Events: 1}
)

func hostMoment(tick uint64) trace.Moment {
	return trace.Moment{Tick: tick, Time: hostStart.Add(time.Duration(tick) * time.Second), Tags: map[string]string{"k": "v"}, Payload: []byte{0, byte(tick)}}
}

const hostTicks, hostWidth = 40, 12

// hostRow returns the values of writer 0 in one tick: a window that slides over
// a tensor X, so that all but one were in the row before.
func hostRow(tick int32) (row []float64) {
	for i := range int32(hostWidth) {
		row = append(row, 1/float64(tick+i+1))
	}
	return row
}

// hostSingles returns the events of writer 1: a run at a steady pace, and then awkward values.
func hostSingles() (events []trace.Event) {
	for i := range int32(6) {
		events = append(events, trace.Event{Tick: uint64(2 * i), Kind: trace.Inject, Re: "s", PE: trace.At(-i), Point: trace.At(i, 3*i), Value: trace.Int(int64(i))})
	}
	for i, v := range []trace.Value{
		trace.Float(math.Float64frombits(0x7ff8000000000123)), trace.Float(math.Inf(-1)), trace.Float(math.Copysign(0, -1)),
		trace.Float(math.SmallestNonzeroFloat64), trace.Int(math.MinInt64), trace.Int(1<<53 + 1),
	} {
		events = append(events, trace.Event{
			Tick: 1 << (10 * (i + 1)), Kind: trace.Eject, Domain: "d", Re: "e", Point: trace.At(math.MinInt32, math.MaxInt32, 3, 4, 5, 6, 7, int32(i)),
			To: trace.Element{Name: "Y", Index: trace.At(int32(i))}, Value: v,
		})
	}
	for i := range events {
		events[i].Element = events[i].Name()
	}
	return events
}

// hostMarks returns the events of writer 2, whose ticks go back.
func hostMarks() (events []trace.Event) {
	for tick := range uint64(10) {
		events = append(events, trace.Event{Tick: tick, Kind: trace.Arrival, Resource: hostQueue}, trace.Event{Tick: tick + 5, Kind: trace.Completion, Resource: hostQueue})
	}
	return events
}

func writeHostTrace(t *testing.T, path string) {
	rec, err := trace.Create(path, trace.Options{Run: hostRun, Filter: hostFilter})
	if err != nil {
		t.Fatal(err)
	}
	rows, singles, marks := rec.Writer(), rec.Writer(), rec.Writer()
	run := rec.Begin("run", 0, hostMoment(0))
	rec.End(rec.Begin("load", run, hostMoment(1)), trace.Failed, hostMoment(2))
	rec.Instant("note", run, hostMoment(3))
	rec.Begin("never ended", run, hostMoment(4))

	xs := rows.Stream(trace.Series{Kind: trace.Compute, Re: "x", Element: "X", PERank: 1, PointRank: 2, ElementRank: 1})
	ns := rows.Stream(trace.Series{Kind: trace.Compute, Re: "n", Type: trace.Int8, PointRank: 2})
	for tick := range int32(hostTicks) {
		xs.Floats(uint64(tick), hostRow(tick), []int32{0, tick, 0, tick}, []int32{1, 0, 1, 1})
		ns.Ints(uint64(tick), []int64{-128, int64(tick), 127}, []int32{tick, 0}, []int32{0, -2})
		if tick%16 == 15 {
			_ = rows.Flush() // ends a chunk; Close repeats any error
		}
	}
	for _, e := range hostSingles() {
		singles.Record(&e)
	}
	singles.Stream(trace.Series{Kind: trace.Compute, Re: "late"}).Float(hostLoss.Ticks.First, 1) // its tick goes back
	for _, e := range hostMarks() {
		marks.Record(&e)
	}
	rec.End(run, trace.Completed, hostMoment(40))
	rec.SetTally(hostTally)
	if rows.Close() != nil || marks.Close() != nil || singles.Close() == nil || rec.Close() == nil {
		t.Fatalf("want only the error of the refused event, got %v", rec.Err())
	}
}

// hostValues returns the events that have values, by tick and then by writer.
func hostValues() (events []trace.Event) {
	for tick := range int32(hostTicks) {
		for n, x := range hostRow(tick) {
			i := int32(n)
			events = append(events, trace.Event{
				Tick: uint64(tick), Kind: trace.Compute, Re: "x", PE: trace.At(i), Point: trace.At(tick, i),
				Element: trace.Element{Name: "X", Index: trace.At(tick + i)}, Value: trace.Float(x),
			})
		}
		for i, n := range []int64{-128, int64(tick), 127} {
			e := trace.Event{Tick: uint64(tick), Kind: trace.Compute, Re: "n", Point: trace.At(tick, int32(-2*i)), Value: trace.Int(n)}
			e.Element = e.Name()
			events = append(events, e)
		}
	}
	events = append(events, hostSingles()...)
	slices.SortStableFunc(events, func(a, b trace.Event) int { return cmp.Compare(a.Tick, b.Tick) })
	return events
}

func TestFormatOfAHostsTrace(t *testing.T) { eachFormat(t, checkHostSample) }

func checkHostSample(t *testing.T, version int) {
	r, events := openSample(t, version, "host.dft")
	var values, marks []trace.Event
	for _, e := range events {
		if e.Kind.HasValue() {
			values = append(values, e)
		} else {
			marks = append(marks, e)
		}
	}
	operations, err := r.Operations()
	if err != nil {
		t.Fatal(err)
	}
	tally, err := r.Tally()
	if err != nil {
		t.Fatal(err)
	}
	info := r.Info()
	for name, pair := range map[string][2]any{
		"values":     {values, hostValues()},
		"marks":      {marks, hostMarks()},
		"operations": {operations, hostOperations},
		"tally":      {tally, &hostTally},
		"run":        {info.Run, hostRun},
		"filter":     {info.Filter, hostFilter},
		"losses":     {info.Losses, []trace.Loss{hostLoss}},
		"writers":    {info.Writers, 3},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, pair[0], pair[1])
		}
	}
}
