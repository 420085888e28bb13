package baseline

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/systole/systole/trace"
)

// digestOf records events, and digests them both as they come and from the trace.
func digestOf(t *testing.T, record func(*trace.Writer)) map[string]*Events {
	t.Helper()
	live, read := New(), New()
	var m trace.Memory
	rec, err := trace.NewRecorder(&m, trace.Options{OnRow: live.AddRow})
	if err != nil {
		t.Fatal(err)
	}
	w := rec.Writer()
	record(w)
	if err := errors.Join(w.Close(), rec.Close()); err != nil {
		t.Fatal(err)
	}
	r, err := m.Reader()
	if err == nil {
		err = read.AddTrace(r)
	}
	for group, e := range live.Events {
		if read.Events[group] != nil {
			e.Placement = read.Events[group].Placement // AddRow leaves it out
		}
	}
	if err != nil || !reflect.DeepEqual(live.Events, read.Events) {
		t.Fatalf("the digests of the trace are not those of the run (%v)", err)
	}
	return read.Events
}

func digestOfEvents(t *testing.T, events ...trace.Event) map[string]*Events {
	t.Helper()
	return digestOf(t, func(w *trace.Writer) {
		for i := range events {
			w.Record(&events[i])
		}
	})
}

// The numbers were worked out in another language, from the definition in docs/baselines.md.
func TestDigestsAreAsPromised(t *testing.T) {
	got := digestOfEvents(t,
		trace.Event{Tick: 5, Kind: trace.Compute, Re: "c", PE: trace.At(1, 2), Point: trace.At(1, -2, 3), Value: trace.Float(1.5)},
		trace.Event{Tick: 6, Kind: trace.Compute, Re: "c", PE: trace.At(2, 2), Point: trace.At(2, -2, 3), Value: trace.Float(math.Float64frombits(0xfff0000000000123))},
		trace.Event{Tick: 9, Kind: trace.Eject, Domain: "d", Re: "c", PE: trace.At(7), Point: trace.At(8, 8), To: trace.Element{Name: "C", Index: trace.At(4)}, Value: trace.Int(-3)},
		trace.Event{Tick: 7, Kind: trace.Arrival, Resource: trace.Resource{Kind: "queue", Name: "disk"}},
	)
	for group, want := range map[string]Events{
		"compute c": {2, 0x7c19dd977700beb0, 0x3ab9bf9cafcd3cb5, 0x7dc16960446af2d6},
		"eject d.C": {1, 0xe56c763cec8baf46, 0xdd119f238b7b87b9, 0xb71b0e9f6bfca452},
		"arrival":   {1, 0, 0x1b943badcc9c471e, 0},
	} {
		if got[group] == nil || *got[group] != want {
			t.Errorf("%s: got %x, want %x", group, got[group], want)
		}
	}
	b := New()
	b.SetFloats("C", []float64{4, 11, 13, 23}, 2, 2)
	if b.Outputs["C"].Digest != 0x3b17d5a37a46093d {
		t.Errorf("the output's digest is %x", b.Outputs["C"].Digest)
	}
}

func TestDigestsIgnoreOrderAndRows(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	values, events := make([]float64, 100), make([]trace.Event, 100)
	for i := range int32(100) {
		values[i] = rng.NormFloat64()
		events[i] = trace.Event{Tick: 3, Kind: trace.Compute, Re: "c", PE: trace.At(i - 50), Point: trace.At(7-2*i, i), Value: trace.Float(values[i])}
	}
	rng.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	byRow := digestOf(t, func(w *trace.Writer) {
		w.Stream(trace.Series{Kind: trace.Compute, Re: "c", PERank: 1, PointRank: 2}).Floats(3, values, []int32{-50, 7, 0}, []int32{1, -2, 1})
	})["compute c"]
	if shuffled := digestOfEvents(t, events...)["compute c"]; *shuffled != *byRow {
		t.Errorf("single events give %x, and a row %x", shuffled, byRow)
	}

	events[0].Value, events[1].Value = events[1].Value, events[0].Value
	swapped := digestOfEvents(t, events...)["compute c"]
	if swapped.Values == byRow.Values || swapped.Timing != byRow.Timing {
		t.Errorf("swapping two values took %x to %x", byRow, swapped)
	}
	events[0].PE, events[1].PE = events[1].PE, events[0].PE
	if moved := digestOfEvents(t, events...)["compute c"]; moved.Values != swapped.Values || moved.Timing == swapped.Timing {
		t.Errorf("swapping two PEs took %x to %x", swapped, moved)
	}
}

func BenchmarkAddRow(b *testing.B) {
	var m trace.Memory
	rec, _ := trace.NewRecorder(&m, trace.Options{})
	w := rec.Writer()
	w.Stream(trace.Series{Kind: trace.Compute, Re: "c", PERank: 2, PointRank: 3}).
		Floats(1, make([]float64, 128), []int32{1, 1, 1, 1, 1}, []int32{0, 1, 0, 1, -1})
	if err := errors.Join(w.Close(), rec.Close()); err != nil {
		b.Fatal(err)
	}
	r, _ := m.Reader()
	for row, err := range r.Rows(trace.Filter{}) {
		if err != nil {
			b.Fatal(err)
		}
		into := New()
		for b.Loop() {
			_ = into.AddRow(row)
		}
		b.ReportMetric(float64(into.Events["compute c"].Count)/b.Elapsed().Seconds(), "events/s")
	}
}
