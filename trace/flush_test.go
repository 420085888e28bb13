package trace_test

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/systole/systole/trace"
)

func TestFlushEveryPublishesABusyWriter(t *testing.T) {
	d := newDice(1)
	for name, c := range map[string]struct {
		calls script
		opts  trace.Options
	}{
		"singles":  {calls: counting(0, 40)},
		"blocks":   {calls: d.array(40, 4, trace.Int8, alongRows)[:40]},
		"marks":    {calls: d.visits(40, "disk")[:40]},
		"dropping": {counting(0, 40), trace.Options{DropWhenFull: true}},
		"filtered": {counting(0, 40), trace.Options{Filter: trace.Filter{Ticks: &trace.TickRange{Last: 3}}}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var file trace.Memory
				c.opts.FlushEvery = time.Second
				rec := newRecorder(t, &file, c.opts)
				w := rec.Writer()
				for i := range c.calls {
					c.calls[i].send(w)
					time.Sleep(101 * time.Millisecond)
					// The timer asks during the sleep after each tenth call, and the next call answers.
					want := sent{scripts: []script{c.calls[:i/10*10]}, keep: selects(c.opts.Filter)}
					_, err := want.compare(t, open(t, file.Bytes()).Events(trace.Filter{}))
					wantIs(t, err, trace.ErrTruncated)
				}
				ok(t, errors.Join(w.Close(), rec.Close()))
				sent{scripts: []script{c.calls}, keep: selects(c.opts.Filter)}.check(t, file.Bytes())
			})
		})
	}
}

func TestFlushEveryLosesNothing(t *testing.T) {
	eachSeed(t, 15, func(t *testing.T, _ dice, opts trace.Options, scripts []script) {
		opts.FlushEvery = time.Microsecond
		sent{scripts: scripts}.check(t, record(t, opts, scripts...))
	})
}

func heapInUse() uint64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return m.HeapAlloc
}

func TestAStreamIsSmall(t *testing.T) {
	const n = 50000
	rec := newRecorder(t, io.Discard, trace.Options{})
	w := rec.Writer()
	before := heapInUse()
	for i := range n {
		w.Stream(trace.Series{Kind: trace.Compute, Re: fmt.Sprint("r", i), PERank: 2, PointRank: 3}).Float(0, 1, 1, 2, 1, 2, 3)
	}
	ok(t, w.Flush())
	if each := (heapInUse() - before) / n; each >= 400 {
		t.Errorf("a stream takes %d bytes, want under 400", each)
	}
	ok(t, errors.Join(w.Close(), rec.Close()))
}
