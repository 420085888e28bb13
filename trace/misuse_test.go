package trace_test

import (
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/systole/systole/trace"
)

// A scene is a recorder in the middle of its work: ints has reached tick 4.
type scene struct {
	rec  *trace.Recorder
	w    *trace.Writer
	ints *trace.Stream
}

func TestMisuseLeavesASoundFile(t *testing.T) {
	series := func(s trace.Series) func(scene) { return func(in scene) { in.w.Stream(s).Float(4, 0) } }
	one, none := []int32{1}, trace.Moment{}
	for _, test := range []struct {
		want    string
		refused uint64
		misuse  func(scene)
	}{
		{`compute events of "n" at tick 3: the tick goes back from 4`, 1, func(in scene) { in.ints.Int(3, 0, 0) }},
		{"the tick goes back", 2, func(in scene) { in.ints.Ints(3, []int64{1, 2}, one, one) }},
		{"takes integers, not floats", 1, func(in scene) { in.ints.Float(9, 0, 0) }},
		{"takes integers, not floats", 3, func(in scene) { in.ints.Floats(9, make([]float64, 3), one, one) }},
		{"takes integers, not marks", 1, func(in scene) { in.ints.Mark(9) }},
		{"takes marks, not floats", 1, series(trace.Series{Kind: trace.Arrival})},
		{"2 coordinates, but the series has 1", 1, func(in scene) { in.ints.Int(9, 0, 1, 2) }},
		{"0 steps for 1 coordinates", 1, func(in scene) { in.ints.Ints(9, []int64{1}, one, nil) }},
		{"rank 9 is not between 0 and 8", 1, series(trace.Series{Re: "a", PERank: 9})},
		{"rank -1", 1, series(trace.Series{Re: "a", PointRank: -1})},
		{"unknown event kind 9", 1, func(in scene) { in.w.Record(&trace.Event{Kind: 9}) }},
		{"unknown number type 63", 1, series(trace.Series{Re: "a", Type: 63})},
		{"the recurrence has no name", 1, series(trace.Series{})},
		{"has only a Resource", 1, series(trace.Series{Kind: trace.Arrival, Re: "a"})},
		{"has no Resource", 1, series(trace.Series{Re: "a", Resource: trace.Resource{Name: "r"}})},
		{"subscripts but no name", 1, series(trace.Series{Re: "a", ElementRank: 1})},
		{"only ejections", 1, series(trace.Series{Re: "a", To: "C"})},
		{"is not UTF-8", 1, series(trace.Series{Re: "\xff"})},
		{"longer than 1024 bytes", 1, series(trace.Series{Re: strings.Repeat("a", 1025)})},
		{"cannot end as unfinished", 0, func(in scene) { in.rec.SetStatus(trace.Unfinished) }},
		{"cannot end as status 9", 0, func(in scene) { in.rec.SetStatus(9) }},
		{"SetTally: the name", 0, func(in scene) {
			in.rec.SetTally(trace.Tally{Counts: []trace.Counts{{Resource: trace.Resource{Name: "\xff"}}}})
		}},
		{"it has no name", 0, func(in scene) { in.rec.Begin("", 0, none) }},
		{"there is no parent 7", 0, func(in scene) { in.rec.Instant("now", 7, none) }},
		{`end of operation "7": it is not running`, 0, func(in scene) { in.rec.End(7, trace.Completed, none) }},
		{"it is not running", 0, func(in scene) {
			id := in.rec.Begin("op", 0, none)
			in.rec.End(id, trace.Completed, none)
			in.rec.End(id, trace.Failed, none)
		}},
		{"it cannot end as unfinished", 0, func(in scene) { in.rec.End(in.rec.Begin("op", 0, none), trace.Unfinished, none) }},
		{"more than 1048576", 0, func(in scene) { in.rec.Begin("op", 0, trace.Moment{Payload: make([]byte, 1<<20)}) }},
	} {
		t.Run(test.want, func(t *testing.T) {
			var file trace.Memory
			rec, s := newRecorder(t, &file, trace.Options{}), counting(0, 10)
			w := rec.Writer()
			s[:5].send(w)
			test.misuse(scene{rec, w, w.Stream(*s[0].series)})
			wantError(t, rec.Err(), test.want)
			s[5:].send(w)
			err := w.Close()
			if test.refused > 0 {
				wantError(t, err, test.want)
			}
			wantError(t, rec.Close(), test.want)
			info := sent{scripts: []script{s}}.check(t, file.Bytes())
			if info.Events != rec.Events() || info.Events.Lost != test.refused || test.refused > 0 && info.Losses[0].Cause != trace.Refused {
				t.Errorf("the losses are %+v, want %d refused", info.Losses, test.refused)
			}
		})
	}
}

func TestUseAfterClose(t *testing.T) {
	s := counting(0, 10)
	for name, use := range map[string]func(scene) error{
		"single":    func(in scene) error { in.ints.Int(99, 0, 0); return in.w.Err() },
		"row":       func(in scene) error { in.ints.Ints(99, []int64{1}, []int32{0}, []int32{0}); return in.w.Err() },
		"mark":      func(in scene) error { in.w.Stream(trace.Series{Kind: trace.Arrival}).Mark(0); return in.rec.Err() },
		"Flush":     func(in scene) error { return in.w.Flush() },
		"Writer":    func(in scene) error { return play(in.rec, s) },
		"Begin":     func(in scene) error { in.rec.Begin("op", 0, trace.Moment{}); return in.rec.Err() },
		"SetTally":  func(in scene) error { in.rec.SetTally(trace.Tally{}); return in.rec.Err() },
		"SetStatus": func(in scene) error { in.rec.SetStatus(trace.Failed); return in.rec.Err() },
	} {
		t.Run(name, func(t *testing.T) {
			var file trace.Memory
			rec := newRecorder(t, &file, trace.Options{})
			w := rec.Writer()
			s.send(w)
			ok(t, errors.Join(w.Close(), rec.Close()))
			wantIs(t, use(scene{rec, w, w.Stream(*s[0].series)}), trace.ErrClosed)
			sent{scripts: []script{s}}.check(t, file.Bytes())
		})
	}
}

func TestEventsAfterAWritersCloseAreLost(t *testing.T) {
	for _, keep := range []int64{0, 1 << 20} {
		var file trace.Memory
		rec, s := newRecorder(t, &file, trace.Options{KeepLast: keep}), counting(0, 10)
		w := rec.Writer()
		s.send(w)
		ok(t, w.Close())
		ints := w.Stream(*s[0].series)
		ints.Int(30, 0, 0)
		ints.Ints(20, []int64{1, 2}, []int32{0}, []int32{1})
		wantIs(t, rec.Close(), trace.ErrClosed)
		files := [][]byte{file.Bytes()}
		if keep > 0 {
			files = append(files, dump(t, rec))
		}
		want := trace.Loss{Cause: trace.Refused, Ticks: trace.TickRange{First: 20, Last: 30}, Events: 3}
		for _, data := range files {
			if info := (sent{scripts: []script{s}}).check(t, data); len(info.Losses) != 1 || info.Losses[0] != want || info.Events != rec.Events() {
				t.Errorf("the trace has the losses %+v and the recorder %+v, want %+v", info.Losses, rec.Events(), want)
			}
		}
	}
}

func TestClosingTheRecorderBeforeItsWriter(t *testing.T) {
	var file trace.Memory
	rec := newRecorder(t, &file, trace.Options{RingBytes: tinyRing})
	w, s := rec.Writer(), counting(0, 2000)
	s[:100].send(w)
	wantError(t, rec.Close(), "1 of its writers open")
	s[100:].send(w)
	wantIs(t, w.Close(), trace.ErrClosed)
	checkFailed(t, rec, []script{s}, file.Bytes())
	if e := rec.Events(); e.Total()+e.Lost != 2000 {
		t.Errorf("the recorder counts %+v of 2000 events", e)
	}

	rec = newRecorder(t, nil, trace.Options{KeepLast: 1 << 20})
	s.send(rec.Writer())
	wantError(t, rec.Close(), "1 of its writers open")
	if status := open(t, dump(t, rec)).Info().Status; status != trace.Unfinished {
		t.Errorf("a dump that lacks a writer's last events is %v", status)
	}
}

func TestBadOptionsTouchNoFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.dft")
	ok(t, os.WriteFile(path, []byte("precious"), 0o600))
	for want, opts := range map[string]trace.Options{
		"RingBytes is 511":       {RingBytes: 511},
		"RingBytes is 67108865":  {RingBytes: 64<<20 + 1},
		"KeepLast is negative":   {KeepLast: -1},
		"unsupported value: NaN": {Run: trace.Run{Params: map[string]float64{"N": math.NaN()}}},
		"unknown event kind":     {Filter: trace.Filter{Kinds: []trace.Kind{9}}},
		"has no name":            {Filter: trace.Filter{Elements: []trace.Element{{Index: trace.At(1)}}}},
		"65536 entries":          {Filter: trace.Filter{Res: make([]string, 70000)}},
	} {
		_, err := trace.Create(path, opts)
		wantError(t, err, want)
		_, err = trace.NewRecorder(io.Discard, opts)
		wantError(t, err, want)
		if data, _ := os.ReadFile(path); string(data) != "precious" {
			t.Fatalf("%s: the file was changed", want)
		}
	}
	_, err := trace.NewRecorder(nil, trace.Options{})
	wantError(t, err, "needs a writer")
}
