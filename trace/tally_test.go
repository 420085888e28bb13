package trace_test

import (
	"slices"
	"testing"

	"github.com/systole/systole/trace"
)

func (d dice) tally(resources int) trace.Tally {
	window := d.values(3)
	t := trace.Tally{Start: window[0], Ticks: window[1], Jobs: window[2]}
	for range resources {
		r := trace.Resource{Domain: pick(d, "", "d"), Kind: pick(d, "", "pe"), Name: pick(d, "", "", "é"), PE: trace.At(d.coords(d.rank())...)}
		n := d.values(6)
		t.Counts = append(t.Counts, trace.Counts{Resource: r, Arrivals: n[0], Completions: n[1], Busy: n[2], JobTicks: n[3], Peak: n[4], Anomalies: n[5]})
	}
	return t
}

func sameTally(a, b *trace.Tally) bool {
	return a != nil && a.Start == b.Start && a.Ticks == b.Ticks && a.Jobs == b.Jobs && slices.Equal(a.Counts, b.Counts)
}

func TestTallyReadsBack(t *testing.T) {
	for _, resources := range []int{0, 1, 50, 8192, 8193} {
		var file trace.Memory
		rec, want := newRecorder(t, &file, trace.Options{}), newDice(resources).tally(resources)
		rec.SetTally(newDice(0).tally(3))
		rec.SetTally(want)
		ok(t, rec.Close())
		sent{}.check(t, file.Bytes())
		got, err := open(t, file.Bytes()).Tally()
		ok(t, err)
		if !sameTally(got, &want) {
			t.Errorf("a tally of %d resources reads back changed", resources)
		}
	}
	if got, err := open(t, record(t, trace.Options{})).Tally(); got != nil || err != nil {
		t.Errorf("a trace with no tally gives %v, %v", got, err)
	}
}
