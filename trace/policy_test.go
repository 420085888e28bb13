package trace_test

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/systole/systole/trace"
)

func busyWriters(seed int) []script {
	d := newDice(seed)
	return append(d.scripts(6, 150), d.forwarding(6, 60, 8), counting(7, 2000))
}

// checkLosses holds each writer to sent = read + lost, and each missing event to
// the ticks of a loss.
func checkLosses(t *testing.T, data []byte, cause trace.Cause, scripts ...script) {
	t.Helper()
	r := open(t, data)
	for writer, s := range scripts {
		missing := map[uint64]int{} // by tick
		for _, c := range s {
			missing[c.tick] += len(c.bits)
		}
		accounted := uint64(0)
		for row, err := range r.Rows(trace.Filter{Domains: []string{domain(writer)}}) {
			ok(t, err)
			missing[row.First.Tick] -= row.Len()
			accounted += uint64(row.Len())
		}
		losses := slices.DeleteFunc(slices.Clone(r.Info().Losses), func(l trace.Loss) bool { return l.Writer != writer || l.Cause != cause })
		for _, l := range losses {
			accounted += l.Events
		}
		if accounted != countEvents(s) {
			t.Fatalf("writer %d sent %d events, but %d are read or %v", writer, countEvents(s), accounted, cause)
		}
		for tick, n := range missing {
			if n != 0 && !slices.ContainsFunc(losses, func(l trace.Loss) bool { return l.Ticks.Contains(tick) }) {
				t.Fatalf("writer %d lacks %d events of tick %d, which no loss covers", writer, n, tick)
			}
		}
	}
}

func TestEveryPolicyAccountsForEveryEvent(t *testing.T) {
	for name, policy := range map[string]struct {
		opts  trace.Options
		cause trace.Cause
	}{
		"wait":      {},
		"drop":      {trace.Options{DropWhenFull: true}, trace.Dropped},
		"keep-last": {trace.Options{KeepLast: 20 << 10}, trace.Overwritten},
		"keep-one":  {trace.Options{KeepLast: 1}, trace.Overwritten},
	} {
		for seed, ring := range []int{tinyRing, 2 << 10} {
			t.Run(fmt.Sprint(name, "/", ring), func(t *testing.T) {
				var file trace.Memory
				scripts, opts := busyWriters(seed), policy.opts
				opts.RingBytes = ring
				rec := newRecorder(t, sinkFunc(func(p []byte) (int, error) {
					runtime.Gosched()
					return file.Write(p)
				}), opts)
				ok(t, play(rec, scripts...))
				ok(t, rec.Close())
				info := sent{scripts: scripts, gaps: name != "wait"}.check(t, file.Bytes())
				if rec.Events() != info.Events {
					t.Errorf("the recorder counts %+v and the file %+v", rec.Events(), info.Events)
				}
				checkLosses(t, file.Bytes(), policy.cause, scripts...)
			})
		}
	}
}

func TestDroppingNeverWaitsForTheSink(t *testing.T) {
	var file trace.Memory
	var stalled sync.Mutex
	rec := newRecorder(t, sinkFunc(func(p []byte) (int, error) {
		stalled.Lock()
		defer stalled.Unlock()
		return file.Write(p)
	}), trace.Options{RingBytes: 4 << 10, DropWhenFull: true})
	w, s := rec.Writer(), newDice(1).forwarding(0, 600, 16)
	for part := range slices.Chunk(s, 500) { // rows after each gap must not lean on those in it
		stalled.Lock()
		part.send(w)
		stalled.Unlock()
		ok(t, w.Flush())
	}
	ok(t, w.Close())
	ok(t, rec.Close())
	info := sent{scripts: []script{s}, gaps: true}.check(t, file.Bytes())
	checkLosses(t, file.Bytes(), trace.Dropped, s)
	if want := fmt.Sprint(info.Events.Lost, " events were lost (dropped)"); len(info.Losses) != 6 || !strings.HasPrefix(info.Caveats()[0], want) {
		t.Errorf("%d losses and the caveats %q, want 6 and %q", len(info.Losses), info.Caveats(), want)
	}
}

func dump(t *testing.T, rec *trace.Recorder) []byte {
	t.Helper()
	var file bytes.Buffer
	ok(t, rec.Dump(&file))
	return file.Bytes()
}

func TestDumpWhileRecording(t *testing.T) {
	for _, drop := range []bool{false, true} {
		scripts := busyWriters(3)
		rec := newRecorder(t, nil, trace.Options{RingBytes: tinyRing, KeepLast: 8 << 10, DropWhenFull: drop})
		done := make(chan error, 2)
		go func() { done <- play(rec, scripts...) }()
		var dumps [][]byte
		for len(dumps) == 0 || len(done) == 0 && len(dumps) < 20 {
			dumps = append(dumps, dump(t, rec))
			runtime.Gosched()
		}
		ok(t, <-done)
		for _, data := range dumps {
			info := sent{scripts: scripts, gaps: true}.check(t, data)
			if info.Status != trace.Unfinished || !slices.Contains(info.Caveats(), "the trace was dumped before the run ended") {
				t.Errorf("an early dump is %v with the caveats %q", info.Status, info.Caveats())
			}
		}
		ok(t, rec.Close())
		info := sent{scripts: scripts, gaps: true}.check(t, dump(t, rec))
		if e := info.Events; info.Status != trace.Completed || e != rec.Events() || e.Total()+e.Lost != countEvents(scripts...) {
			t.Errorf("the last dump is %v with %+v of %d events", info.Status, e, countEvents(scripts...))
		}
	}
}

func TestSlowDumpKeepsWhatItHeld(t *testing.T) {
	const limit = 16 << 10
	rec := newRecorder(t, nil, trace.Options{KeepLast: limit})
	w, s := rec.Writer(), counting(0, 20000)
	s[:10000].send(w)
	ok(t, w.Flush())
	var file bytes.Buffer
	overwrite := sync.OnceFunc(func() { s[10000:].send(w) })
	ok(t, rec.Dump(sinkFunc(func(p []byte) (int, error) {
		overwrite()
		return file.Write(p)
	})))
	ok(t, w.Close())
	ok(t, rec.Close())

	lost := open(t, file.Bytes()).Info().Events.Lost
	sent{scripts: []script{s[lost:10000]}}.check(t, file.Bytes())
	if file.Len() < limit*3/4 || file.Len() > limit*5/4 {
		t.Errorf("the dump has %d bytes, want about %d", file.Len(), limit)
	}
}

func TestKeepLastHoldsTheLastTickOfEveryWriter(t *testing.T) {
	const writers, ticks = 64, 2600
	var file trace.Memory
	rec := newRecorder(t, &file, trace.Options{KeepLast: writers * 4 << 10})
	var all []*trace.Writer
	var streams []*trace.Stream
	for range writers {
		w := rec.Writer()
		all, streams = append(all, w), append(streams, w.Stream(trace.Series{Kind: trace.Compute, Re: "x"}))
	}
	for tick := range uint64(ticks) {
		for _, s := range streams {
			s.Float(tick, 1)
		}
	}
	for _, w := range all {
		ok(t, w.Close())
	}
	ok(t, rec.Close())
	r, held := open(t, file.Bytes()), 0
	for _, err := range r.Events(trace.Filter{Ticks: &trace.TickRange{First: ticks - 1, Last: ticks - 1}}) {
		ok(t, err)
		held++
	}
	if e := r.Info().Events; held != writers || e.Lost == 0 || e.Total()+e.Lost != writers*ticks {
		t.Errorf("the last tick has the events of %d of %d writers, and the trace %+v", held, writers, e)
	}
}

func TestKeepLastStaysSmallWithShortLivedWriters(t *testing.T) {
	const writers, limit = 20000, 256 << 10
	var file trace.Memory
	rec := newRecorder(t, &file, trace.Options{KeepLast: limit})
	for tick := range uint64(writers) {
		w := rec.Writer()
		w.Stream(trace.Series{Kind: trace.Compute, Re: "x"}).Float(tick, 1)
		ok(t, w.Close())
	}
	ok(t, rec.Close())
	info := open(t, file.Bytes()).Info()
	several := info.Losses[0]
	if info.Events.Total()+info.Events.Lost != writers || several.Writer != trace.SeveralWriters || several.Ticks.Last != info.Ticks.First-1 {
		t.Errorf("the trace has %+v in ticks %v, and first the loss %+v", info.Events, info.Ticks, several)
	}
	if info.Bytes > 3*limit {
		t.Errorf("the file has %d bytes", info.Bytes)
	}
}
