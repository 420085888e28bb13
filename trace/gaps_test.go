package trace_test

import (
	"bytes"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/systole/systole/trace"
)

func TestGapsHoldEveryTickThatLacksValues(t *testing.T) {
	const ticks, perTick = 12, 6
	var memory trace.Memory
	rec := newRecorder(t, &memory, trace.Options{})
	writers := []*trace.Writer{rec.Writer(), rec.Writer()}
	for n := range ticks * perTick {
		w := writers[n%2]
		w.Record(&trace.Event{Tick: uint64(n / perTick), Kind: trace.Compute, Re: "x", Value: trace.Int(int64(n))})
		if n < 2 || n%16 > 13 { // chunks end in the middle of ticks
			ok(t, w.Flush())
		}
	}
	ok(t, writers[0].Close())
	ok(t, writers[1].Close())
	ok(t, rec.Close())
	whole := memory.Bytes()
	if gaps := open(t, whole).Gaps(nil); gaps != nil {
		t.Fatalf("a whole trace has the gaps %v", gaps)
	}

	narrow := 0
	check := func(what string, at int, data []byte) {
		r, err := newReader(data)
		if err != nil || r.Info().Writers < len(writers) {
			return // nothing shows that the second writer ever was
		}
		var held [ticks]int
		for e, err := range r.Events(trace.Filter{}) {
			if err == nil {
				held[e.Tick]++
			}
		}
		all := r.Gaps(nil)
		for tick := range uint64(ticks) {
			holds := func(gap trace.TickRange) bool { return gap.Contains(tick) }
			near := r.Gaps(&trace.TickRange{First: tick, Last: tick})
			if held[tick] < perTick && (!slices.ContainsFunc(all, holds) || !slices.ContainsFunc(near, holds)) {
				t.Fatalf("%s at byte %d: tick %d has %d values, and the gaps are %v and %v", what, at, tick, held[tick], all, near)
			}
		}
		if len(all) == 1 && all[0].First > 0 && all[0].Last < math.MaxUint64 {
			narrow++
		}
	}
	for at := 0; at < len(whole); at += 3 {
		flipped := bytes.Clone(whole)
		flipped[at] ^= 0x10
		check("cut", at, whole[:at])
		check("flipped", at, flipped)
		check("flipped and without its end", at, flipped[:len(whole)-1])
	}
	if narrow == 0 {
		t.Error("no damage was narrowed to some ticks")
	}
}

func TestAFileIsBusyUntilItsRecorderCloses(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.dft")
	rec, err := trace.Create(path, trace.Options{})
	ok(t, err)
	during := trace.IsBusy(path)
	ok(t, rec.Close())
	if after := trace.IsBusy(path); !during || after {
		t.Errorf("busy while recording: %v, and afterwards: %v", during, after)
	}
}
