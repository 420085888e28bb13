// Package typetest makes a trace with the edge values of every number type, for tests.
package typetest

import (
	"errors"
	"math"
	"testing"

	"github.com/systole/systole/trace"
)

// Trace returns a trace named run, and its events. On PE [1] it has a recurrence
// named after each type, with a value in each tick: the least and the greatest
// patterns of bits of each sign, and if asked, an unknown among them.
func Trace(t testing.TB, withUnknown bool) (*trace.Reader, []trace.Event) {
	t.Helper()
	var file trace.Memory
	rec, err := trace.NewRecorder(&file, trace.Options{Run: trace.Run{Name: "run"}})
	if err != nil {
		t.Fatal(err)
	}
	w := rec.Writer()
	var events []trace.Event
	for tick := range int32(7) {
		for id := range math.MaxUint8 + 1 {
			typ := trace.Type(id)
			if !typ.IsValid() {
				continue
			}
			top := uint64(1) << (typ.Bits() - 1)
			e := trace.Event{Tick: uint64(tick), Kind: trace.Compute, Re: typ.String(), PE: trace.At(1), Point: trace.At(tick)}
			e.Element = e.Name()
			e.Value = typ.Decode([...]uint64{1, top - 1, top, 0, top | 1, top | (top - 1), top / 2}[tick])
			if tick == 3 && withUnknown {
				e.Value = trace.Unknown()
			} else if math.IsNaN(e.Value.Float()) {
				e.Value = typ.Convert(trace.Float(math.NaN()))
			}
			w.Stream(trace.Series{Kind: e.Kind, Re: e.Re, Type: typ, PERank: 1, PointRank: 1}).Value(e.Tick, e.Value, 1, tick)
			events = append(events, e)
		}
	}
	if err := errors.Join(w.Close(), rec.Close()); err != nil {
		t.Fatal(err)
	}
	r, err := file.Reader()
	if err != nil {
		t.Fatal(err)
	}
	return r, events
}
