package trace_test

import (
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/systole/systole/trace"
)

// eachSeed runs a property on random scripts, through rings of all sizes.
func eachSeed(t *testing.T, seeds int, property func(t *testing.T, d dice, opts trace.Options, scripts []script)) {
	for seed := range seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			d := newDice(seed)
			property(t, d, trace.Options{RingBytes: pick(d, tinyRing, 777, 4<<10, 64<<10, 0)}, d.scripts(1+d.IntN(3), d.IntN(200)))
		})
	}
}

func TestRandomEventsReadBack(t *testing.T) {
	eachSeed(t, 100, func(t *testing.T, _ dice, opts trace.Options, scripts []script) {
		sent{scripts: scripts}.check(t, record(t, opts, scripts...))
	})
}

func TestRecordTakesAnyEvent(t *testing.T) {
	eachSeed(t, 20, func(t *testing.T, _ dice, opts trace.Options, scripts []script) {
		var file trace.Memory
		rec := newRecorder(t, &file, opts)
		w := rec.Writer()
		for _, c := range scripts[0] {
			for i := range c.bits {
				w.Record(new(c.event(i)))
			}
		}
		ok(t, w.Close())
		ok(t, rec.Close())
		sent{scripts: scripts[:1]}.check(t, file.Bytes())
	})
}

// seeRow gives a row's events to a checker, and holds all views of the row to them.
func seeRow(t *testing.T, c *checker, row *trace.Row) {
	i := 0
	for e := range row.Events() {
		c.see(t, e)
		typed := trace.Unknown()
		if floats, ints := row.Floats(), row.Ints(); floats != nil && ints == nil && !e.Value.IsUnknown() {
			typed = trace.Float(floats[i])
		} else if ints != nil && e.Value.Type() == trace.Uint64 {
			typed = trace.Uint(uint64(ints[i]))
		} else if ints != nil {
			typed = trace.Int(ints[i])
		}
		if row.Event(i) != *e || row.Value(i) != e.Value || row.Bits()[i] != e.Value.Bits() || typed != e.Value || i == 0 && row.First != *e {
			t.Fatalf("the views of event %d of a row differ from %s", i, e.AppendJSON(nil))
		}
		i++
	}
	if i != row.Len() {
		t.Fatalf("a row of %d has %d events", row.Len(), i)
	}
}

func TestRowsHoldTheSameEvents(t *testing.T) {
	eachSeed(t, 30, func(t *testing.T, _ dice, opts trace.Options, scripts []script) {
		r, c := open(t, record(t, opts, scripts...)), sent{scripts: scripts}.checker()
		for row, err := range r.Rows(trace.Filter{}) {
			ok(t, err)
			seeRow(t, c, row)
			if s, e := r.Series()[row.Series], row.First; s.Kind != e.Kind || s.Re != e.Re || s.Resource != e.Resource {
				t.Fatalf("%s is not of the series %+v", e.AppendJSON(nil), s)
			}
		}
		c.end(t)
	})
}

func TestOnRowSeesTheSameEvents(t *testing.T) {
	eachSeed(t, 30, func(t *testing.T, d dice, opts trace.Options, scripts []script) {
		scripts = append(scripts, d.forwarding(len(scripts), 20, 10))
		var seen []trace.Event
		opts.OnRow = func(row *trace.Row) error {
			for e := range row.Events() {
				seen = append(seen, *e)
			}
			return nil
		}
		rec := newRecorder(t, nil, opts)
		ok(t, play(rec, scripts...))
		ok(t, rec.Close())
		c := sent{scripts: scripts}.checker()
		for i := range seen {
			c.see(t, &seen[i])
		}
		c.end(t)
	})
}

// manyGroups is a trace long enough for the memo to start afresh several times.
var manyGroups = sync.OnceValue(func() script { return newDice(1).forwarding(0, 1100, 250) })

func TestForwardedValuesAreStoredOnce(t *testing.T) {
	s := manyGroups()
	var live, want uint64
	mix := func(sum *uint64, bits []uint64) {
		for _, b := range bits {
			*sum = *sum*1099511628211 + b
		}
	}
	data := record(t, trace.Options{RingBytes: 256 << 10, OnRow: func(row *trace.Row) error {
		mix(&live, row.Bits())
		return nil
	}}, s)
	sent{scripts: []script{s}}.check(t, data)
	for _, c := range s {
		mix(&want, c.bits)
	}
	if live != want {
		t.Error("OnRow saw other values than were sent")
	}
	// One value in five is new.
	if perEvent := float64(len(data)) / float64(countEvents(s)); perEvent > 2.2 {
		t.Errorf("an event takes %.1f bytes, want little more than 8/5", perEvent)
	}
	groups := map[uint64]bool{}
	for _, p := range split(data) {
		if p.Memo > 0 {
			groups[p.Group] = true
		}
	}
	if len(groups) < 3 {
		t.Errorf("the memo was used in %d groups, want at least 3", len(groups))
	}
}

func TestValuesThatNeverRecurReadBack(t *testing.T) {
	d := newDice(2)
	s := d.forwarding(0, 1500, 8) // long enough for the memo to pause and resume
	for i := range s {
		s[i].bits = d.values(16)
	}
	sent{scripts: []script{s}}.check(t, record(t, trace.Options{}, s))
}

func TestLongRowsAreSplit(t *testing.T) {
	c := counting(0, 1)[0]
	c.bits, c.step = newDice(3).values(3*4096+1), []int32{-7}
	for _, ring := range []int{tinyRing, 0} {
		sent{scripts: []script{{c, c}}}.check(t, record(t, trace.Options{RingBytes: ring}, script{c, c}))
	}
}

func TestThousandsOfSeries(t *testing.T) {
	s := counting(0, 2500)
	for i := range s {
		s[i].series = &trace.Series{Kind: trace.Inject, Domain: domain(0), Re: fmt.Sprint("r", i), PointRank: 1}
		s[i].tick = 0
	}
	s = slices.Concat(s, s, s)
	sent{scripts: []script{s}}.check(t, record(t, trace.Options{}, s))
}

func TestWritersMergeByTickThenByAge(t *testing.T) {
	series := &trace.Series{Kind: trace.Compute, Re: "x", Type: trace.Int64}
	at := func(tick, value uint64) call { return call{series: series, tick: tick, bits: []uint64{value}} }
	data := record(t, trace.Options{}, script{at(2, 3), at(2, 4), at(9, 8)}, nil, script{at(1, 1), at(2, 5)}, script{at(1, 2), at(2, 6), at(3, 7)})
	var got []int64
	for e, err := range open(t, data).Events(trace.Filter{}) {
		ok(t, err)
		got = append(got, e.Value.Int())
	}
	if want := []int64{1, 2, 3, 4, 5, 6, 7, 8}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLateMarksDoNotHoldBackValues(t *testing.T) {
	late := call{series: &trace.Series{Kind: trace.Completion, Resource: trace.Resource{Domain: domain(0)}}, tick: 1000, bits: []uint64{0}}
	scripts := []script{append(slices.Repeat(script{late}, 100), counting(0, 5)...), counting(1, 5)}
	sent{scripts: scripts}.check(t, record(t, trace.Options{RingBytes: tinyRing}, scripts...))
}

func TestPassesAreIndependent(t *testing.T) {
	scripts := newDice(4).scripts(3, 200)
	r := open(t, record(t, trace.Options{RingBytes: 4 << 10}, scripts...))
	events := r.Events(trace.Filter{})
	for _, err := range events {
		ok(t, err)
		break
	}
	for i := range 3 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			_, err := sent{scripts: scripts}.compare(t, events)
			ok(t, err)
		})
	}
}

func TestFileKeepsTheRun(t *testing.T) {
	run := trace.Run{
		ID: "id", Parent: "p", Version: "v1", Start: time.Unix(1e9, 5).UTC(), Name: "n", Program: "a = <b>,\n\"c\"\\",
		Params: map[string]float64{"N": math.Pi}, Funcs: map[string]int{"f": 2}, Tags: map[string]string{"k": "v"},
		Mappings: []trace.Mapping{{Domain: "d", Indices: []string{"i"}, Tau: []int64{1}, PE: []string{"i"}, Array: []int{4}, Unload: true}},
	}
	path := filepath.Join(t.TempDir(), "run.dft")
	rec, err := trace.Create(path, trace.Options{Run: run})
	ok(t, err)
	rec.SetStatus(trace.Interrupted)
	ok(t, rec.Close())
	r, err := trace.Open(path)
	ok(t, err)
	defer r.Close()
	info, err := r.Verify()
	ok(t, err)
	if !reflect.DeepEqual(info.Run, run) || info.Status != trace.Interrupted || info.Format != 2 || info.Writers != 0 {
		t.Errorf("info is %+v", info)
	}
	if got, want := info.Caveats(), []string{"the run did not reach its end: interrupted"}; !slices.Equal(got, want) {
		t.Errorf("the caveats are %q, want %q", got, want)
	}
}

func TestRunIsFilledIn(t *testing.T) {
	a, b := open(t, record(t, trace.Options{})).Info(), open(t, record(t, trace.Options{})).Info()
	if a.Run.ID == "" || a.Run.ID == b.Run.ID || a.Run.Start.IsZero() || a.Status != trace.Completed || a.Caveats() != nil {
		t.Errorf("two runs are %+v and %+v", a, b)
	}
}
