package debug_test

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/trace"
)

var (
	timing = debug.DiffOptions{Timing: true}
	disk   = trace.Resource{Name: "disk"}
)

func marks(kind trace.Kind, ticks ...uint64) (events []trace.Event) {
	for _, tick := range ticks {
		events = append(events, trace.Event{Tick: tick, Kind: kind, Resource: disk})
	}
	return events
}

func TestDiffOfArrivalsAndCompletions(t *testing.T) {
	diff := func(want, got []uint64) *debug.Difference {
		return must(debug.Diff(traceOf(t, marks(trace.Completion, want...)), traceOf(t, marks(trace.Completion, got...)), debug.DiffOptions{}))
	}
	if d := diff([]uint64{3, 9, 14}, []uint64{14, 3, 9}); !d.Equal || d.Compared != 3 {
		t.Errorf("the same ticks, reported in another order: %+v", d)
	}
	d := diff([]uint64{3, 14, 20}, []uint64{3, 15, 20})
	if m := d.First; countsOf(d) != (counts{compared: 3, retimed: 1}) || m.Name != "completion at disk" || m.WantEvent.Tick != 14 || m.GotEvent.Tick != 15 {
		t.Errorf("one moved: %+v in %+v", m, d)
	}
	if d := diff([]uint64{3, 14}, []uint64{3}); countsOf(d) != (counts{compared: 1, missing: 1}) || d.First.Tick != 14 {
		t.Errorf("one missing: %+v", d)
	}
}

func TestDifferencesInValuesComeFirst(t *testing.T) {
	want, got := grid(3), grid(3)
	got[0].PE = trace.At(7)
	got[8].Value = trace.Float(0)
	want = append(marks(trace.Arrival, 0, 0), want...)
	got = append(marks(trace.Arrival, 1), got...)
	d := must(debug.Diff(traceOf(t, want), traceOf(t, got), timing))
	if d.First.Name != "x(3,3)" || d.Later != 3 {
		t.Errorf("got %+v and %d more", d.First, d.Later)
	}
}

func TestAConstantLag(t *testing.T) {
	want, late := grid(4), grid(4)
	for i := range late {
		late[i].Tick += 2
	}
	reordered := slices.Clone(late)
	slices.Reverse(reordered[:4])
	for _, got := range [][]trace.Event{late, reordered} {
		d := must(debug.Diff(traceOf(t, want), traceOf(t, got), timing))
		if d.Equal || !reflect.DeepEqual(d.Lags, []debug.Lag{{Name: "x", Kind: trace.Compute, Ticks: 2, Events: 16}}) {
			t.Errorf("got %+v", d)
		}
	}
	if d := must(debug.Diff(traceOf(t, late), traceOf(t, want), timing)); d.Lags[0].Ticks != -2 {
		t.Errorf("the other way round: %+v", d.Lags)
	}
	for name, spoil := range map[string]func(*trace.Event){
		"later still": func(e *trace.Event) { e.Tick++ },
		"elsewhere":   func(e *trace.Event) { e.PE = trace.At(9) },
	} {
		got := slices.Clone(late)
		spoil(&got[15])
		if d := must(debug.Diff(traceOf(t, want), traceOf(t, got), timing)); d.Lags != nil || d.Retimed != 16 {
			t.Errorf("with one event %s: %+v", name, d)
		}
	}
}

func TestTimingNotesAnotherTickLength(t *testing.T) {
	at := func(tick trace.Femtoseconds) *trace.Reader {
		return open(encode(t, trace.Options{Run: trace.Run{TickLength: tick}}, grid(2)))
	}
	if d := must(debug.Diff(at(trace.Nanosecond), at(trace.Picosecond), timing)); len(d.Caveats) != 1 {
		t.Errorf("got %+v", d)
	}
}

func TestTalliesArePartOfTiming(t *testing.T) {
	tallied := func(busy uint64, events ...trace.Event) *trace.Reader {
		var m trace.Memory
		rec := must(trace.NewRecorder(&m, trace.Options{}))
		w := rec.Writer()
		for i := range events {
			w.Record(&events[i])
		}
		rec.SetTally(trace.Tally{Ticks: 500, Counts: []trace.Counts{{Resource: disk, Arrivals: 9, Busy: busy}}})
		return must(must(&m, errors.Join(w.Close(), rec.Close())).Reader())
	}
	wrong := []debug.Figure{{Resource: disk, Name: "busy ticks", Want: 100, Got: 400}}
	for _, events := range [][]trace.Event{nil, grid(2)} {
		if d := must(debug.Diff(tallied(100, events...), tallied(400, events...), timing)); d.Equal || !slices.Equal(d.Figures, wrong) {
			t.Errorf("with %d events: %+v", len(events), d)
		}
		if d := must(debug.Diff(tallied(100, events...), tallied(100, events...), timing)); !d.Equal || d.Resources != 1 {
			t.Errorf("with %d events and equal tallies: %+v", len(events), d)
		}
	}
	if d := must(debug.Diff(tallied(100, grid(2)...), tallied(400, grid(2)...), debug.DiffOptions{})); !d.Equal {
		t.Errorf("without timing: %+v", d)
	}
	if d := must(debug.Diff(traceOf(t, nil), traceOf(t, nil), timing)); d.Equal || len(d.Caveats) != 1 {
		t.Errorf("with neither events nor tallies: %+v", d)
	}
}
