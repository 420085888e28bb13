package trace_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/systole/systole/trace"
)

func TestFlushPublishesWhileAnotherWriterIsQuiet(t *testing.T) {
	var file trace.Memory
	rec := newRecorder(t, &file, trace.Options{RingBytes: tinyRing})
	quiet, busy := rec.Writer(), rec.Writer()
	scripts := []script{counting(0, 1), counting(1, 1000)}
	holds := func(scripts ...script) {
		t.Helper()
		r, err := file.Reader()
		ok(t, err)
		n, err := sent{scripts: scripts}.compare(t, r.Events(trace.Filter{}))
		wantIs(t, err, trace.ErrTruncated)
		if r.Info().Complete || rec.Events().Total() != n {
			t.Errorf("with %d events read, info is %+v and the recorder counts %+v", n, r.Info(), rec.Events())
		}
	}
	scripts[0].send(quiet)
	scripts[1].send(busy)
	ok(t, busy.Flush())
	holds(nil, scripts[1])
	ok(t, quiet.Flush())
	holds(scripts...)

	size := len(file.Bytes())
	ok(t, quiet.Flush())
	if len(file.Bytes()) != size {
		t.Error("flushing nothing wrote something")
	}
	ok(t, errors.Join(quiet.Close(), busy.Close(), rec.Close(), quiet.Close(), rec.Close()))
	sent{scripts: scripts}.check(t, file.Bytes())
}

// awaitConsumers waits until the recorders' goroutines are in the given states.
func awaitConsumers(t *testing.T, want string) {
	t.Helper()
	var got string
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		stacks := make([]byte, 1<<20)
		got = ""
		for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
			if strings.Contains(stack, "created by github.com/systole/systole/trace.") {
				got += stack[strings.Index(stack, "[") : strings.Index(stack, "]")+1]
			}
		}
		if got == want {
			return
		}
	}
	t.Fatalf("the recorders' goroutines are %q, want %q", got, want)
}

func TestIdleRecorderIsParkedAndEndsAtClose(t *testing.T) {
	rec := newRecorder(t, io.Discard, trace.Options{RingBytes: tinyRing})
	w := rec.Writer()
	counting(0, 1000).send(w)
	awaitConsumers(t, "[select]")
	ok(t, errors.Join(w.Close(), rec.Close()))
	awaitConsumers(t, "")
}

func TestEveryCloseWaitsForTheTrace(t *testing.T) {
	var file trace.Memory
	rec := newRecorder(t, sinkFunc(func(p []byte) (int, error) {
		time.Sleep(time.Millisecond)
		return file.Write(p)
	}), trace.Options{})
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() {
			closeErr := rec.Close()
			if r, err := file.Reader(); closeErr != nil || err != nil || !r.Info().Complete {
				t.Errorf("Close returned %v before the trace was complete", closeErr)
			}
		})
	}
	wg.Wait()
}

func TestDisabledRecorderDoesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.dft")
	rec, err := trace.Create(path, trace.Options{Disabled: true})
	ok(t, err)
	if _, err := os.Stat(path); err == nil || rec != nil || newRecorder(t, nil, trace.Options{Disabled: true}) != nil {
		t.Fatal("a disabled recorder is not nil, or made a file")
	}
	ok(t, play(rec, newDice(1).scripts(3, 200)...))
	w := rec.Writer()
	w.Record(&trace.Event{})
	rec.End(rec.Begin("op", 0, trace.Moment{}), trace.Completed, trace.Moment{})
	rec.Instant("now", 0, trace.Moment{})
	rec.SetTally(trace.Tally{})
	rec.SetStatus(trace.Failed)
	ok(t, errors.Join(w.Flush(), w.Err(), rec.Err(), rec.Close()))
	if rec.Events() != (trace.EventCounts{}) || rec.Run().ID != "" || !rec.Filter().IsZero() {
		t.Error("a nil recorder has something to report")
	}
	wantError(t, rec.Dump(io.Discard), "KeepLast")
}

func TestEventPathDoesNotAllocate(t *testing.T) {
	for name, opts := range map[string]trace.Options{
		"plain":    {},
		"filtered": {Filter: trace.Filter{PEs: []trace.CoordRange{{First: 0, Last: 20}}}},
		"disabled": {Disabled: true},
	} {
		t.Run(name, func(t *testing.T) {
			opts.RingBytes = 64 << 10
			rec := newRecorder(t, io.Discard, opts)
			w := rec.Writer()
			floats := w.Stream(trace.Series{Kind: trace.Compute, Re: "f", Element: "A", PERank: 1, ElementRank: 1})
			ints := w.Stream(trace.Series{Kind: trace.Inject, Re: "i", Type: trace.Int32, PERank: 2})
			marks := w.Stream(trace.Series{Kind: trace.Arrival})
			var tick uint64
			// Each run fills several blocks, so even one allocation a block would show.
			allocs := testing.AllocsPerRun(100, func() {
				for i := range int32(100) {
					tick++
					floats.Float(tick, 1, i, i)
					floats.Floats(tick, make([]float64, 64), []int32{0, 0}, []int32{1, 1})
					ints.Int(tick, 1, i, i)
					ints.Ints(tick, make([]int64, 64), []int32{0, i}, []int32{1, 1})
					trace.RecordBlock(ints, tick, &trace.Block{
						Rows: 8, Len: 8, Start: []int32{i, 0}, RowStep: []int32{1, 0}, Step: []int32{0, 1}, RowStride: 1, Stride: 8,
					}, make([]int32, 64))
					marks.Mark(tick)
					marks.MarkChild(tick, tick, 7)
					w.Record(&trace.Event{Tick: tick, Re: "r", Point: trace.At(i)})
				}
			})
			ok(t, errors.Join(w.Close(), rec.Close()))
			if allocs != 0 {
				t.Errorf("%v allocations", allocs)
			}
		})
	}
}

// outlast records far more than the rings hold into a sink that fails, and
// returns the error, which the writers and the recorder must all have.
func outlast(t *testing.T, rec *trace.Recorder) ([]script, error) {
	t.Helper()
	scripts := []script{counting(0, 3000), counting(1, 3000), counting(2, 3000)}
	playErr := play(rec, scripts...)
	rec.Instant("late", 0, trace.Moment{})
	err := rec.Close()
	if e := rec.Events(); err == nil || playErr == nil || e.Lost == 0 || e.Total()+e.Lost != countEvents(scripts...) {
		t.Fatalf("the writers report %v and the recorder %v, with %+v", playErr, err, e)
	}
	return scripts, err
}

// checkFailed holds the file of a failed recorder to its counts.
func checkFailed(t *testing.T, rec *trace.Recorder, scripts []script, data []byte) {
	t.Helper()
	n, err := sent{scripts: scripts, gaps: true}.compare(t, open(t, data).Events(trace.Filter{}))
	wantIs(t, err, trace.ErrTruncated)
	if n != rec.Events().Total() {
		t.Errorf("the file has %d events and the recorder counts %+v", n, rec.Events())
	}
}

func TestShortWriteFailsTheRecorder(t *testing.T) {
	const room = 5000
	var file bytes.Buffer
	rec := newRecorder(t, sinkFunc(func(p []byte) (int, error) {
		return file.Write(p[:min(len(p), room-file.Len())])
	}), trace.Options{RingBytes: tinyRing})
	scripts, err := outlast(t, rec)
	wantIs(t, err, io.ErrShortWrite)
	wantError(t, err, "at byte 5000")
	checkFailed(t, rec, scripts, file.Bytes())
}

func TestClosedPipeFailsTheRecorder(t *testing.T) {
	out, in, err := os.Pipe()
	ok(t, err)
	defer in.Close()
	go func() {
		defer out.Close()
		_, _ = io.CopyN(io.Discard, out, 2000) // closing is all that matters
	}()
	_, err = outlast(t, newRecorder(t, in, trace.Options{RingBytes: tinyRing}))
	wantError(t, err, "writing the trace")
}

func TestFullDiskFailsTheRecorder(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip("this system has no /dev/full")
	}
	defer full.Close()
	_, err = trace.Create(full.Name(), trace.Options{})
	wantError(t, err, "no space left")

	sink := io.Discard
	rec := newRecorder(t, sinkFunc(func(p []byte) (int, error) { return sink.Write(p) }), trace.Options{RingBytes: tinyRing})
	sink = full
	_, err = outlast(t, rec)
	wantError(t, err, "no space left")
}

func TestOnRowErrorFailsTheRecorder(t *testing.T) {
	enough, rows := errors.New("enough"), 0
	var file trace.Memory
	rec := newRecorder(t, &file, trace.Options{RingBytes: tinyRing, OnRow: func(*trace.Row) error {
		rows++
		if rows == 100 {
			return enough
		}
		return nil
	}})
	scripts, err := outlast(t, rec)
	wantIs(t, err, enough)
	checkFailed(t, rec, scripts, file.Bytes())
	if rows != 100 {
		t.Errorf("OnRow was called %d times after its error", rows-100)
	}
}

func TestDumpIsWholeAfterAnOnRowError(t *testing.T) {
	rec := newRecorder(t, nil, trace.Options{KeepLast: 4 << 10, OnRow: func(*trace.Row) error { return io.EOF }})
	scripts, _ := outlast(t, rec)
	checkLosses(t, dump(t, rec), trace.Overwritten, scripts...)
	wantIs(t, rec.Dump(sinkFunc(func([]byte) (int, error) { return 0, os.ErrClosed })), os.ErrClosed)
}
