package trace_test

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/systole/systole/trace"
)

const tinyRing = 512

// sent is what a trace should hold.
type sent struct {
	scripts []script
	keep    func(*trace.Event) bool // nil for all
	gaps    bool                    // events may be missing
}

// A checker holds a stream of events to what was sent.
type checker struct {
	sent
	places []struct{ call, event int } // how far each script has got
	read   uint64
}

func (s sent) checker() *checker {
	return &checker{sent: s, places: make([]struct{ call, event int }, len(s.scripts))}
}

// next returns the writer's next event that passes keep.
func (c *checker) next(writer int) (trace.Event, bool) {
	for p := &c.places[writer]; p.call < len(c.scripts[writer]); {
		from := &c.scripts[writer][p.call]
		e := from.event(p.event)
		p.event++
		if p.event == len(from.bits) {
			p.call, p.event = p.call+1, 0
		}
		if c.keep == nil || c.keep(new(e)) {
			return e, true
		}
	}
	return trace.Event{}, false
}

// see fails unless got is the next event of its writer, which it returns.
func (c *checker) see(t testing.TB, got *trace.Event) int {
	writer, err := strconv.Atoi(strings.TrimPrefix(got.Domain, "w"))
	for err == nil {
		want, ok := c.next(writer)
		if ok && *got == want {
			c.read++
			return writer
		}
		if !ok {
			break
		}
		if !c.gaps {
			t.Fatalf("event %d:\n got %s\nwant %s", c.read, got.AppendJSON(nil), want.AppendJSON(nil))
		}
	}
	t.Fatalf("event %d was not sent, or not then: %s", c.read, got.AppendJSON(nil))
	return 0
}

func (c *checker) end(t testing.TB) {
	t.Helper()
	for writer := range c.scripts {
		if c.gaps {
			return
		}
		if e, ok := c.next(writer); ok {
			t.Fatalf("after %d events, missing %s", c.read, e.AppendJSON(nil))
		}
	}
}

// compare checks each writer's events and the order of the merge. It returns how
// many there were and the error that they ended in.
func (s sent) compare(t testing.TB, events iter.Seq2[*trace.Event, error]) (n uint64, last error) {
	t.Helper()
	c, tick, writer := s.checker(), uint64(0), 0
	for e, err := range events {
		if last != nil {
			t.Fatalf("more after the error %v", last)
		}
		last = err
		if err != nil {
			continue
		}
		from := c.see(t, e)
		if e.Kind.HasValue() {
			if e.Tick < tick || e.Tick == tick && from < writer {
				t.Fatalf("tick %d of writer %d comes after tick %d of writer %d", e.Tick, from, tick, writer)
			}
			tick, writer = e.Tick, from
		}
	}
	c.end(t)
	return c.read, last
}

// check is the test of a whole trace: it verifies, holds what was sent, and its
// summary tells the truth.
func (s sent) check(t testing.TB, data []byte) trace.Info {
	t.Helper()
	r := open(t, data)
	var byKind [5]uint64
	var ticks trace.TickRange
	n, err := s.compare(t, func(yield func(*trace.Event, error) bool) {
		for e, err := range r.Events(trace.Filter{}) {
			if err == nil {
				if byKind == [5]uint64{} {
					ticks.First = e.Tick
				}
				byKind[e.Kind]++
				ticks = trace.TickRange{First: min(ticks.First, e.Tick), Last: max(ticks.Last, e.Tick)}
			}
			if !yield(e, err) {
				return
			}
		}
	})
	ok(t, err)
	verified, err := r.Verify()
	ok(t, err)
	want := trace.EventCounts{Inject: byKind[0], Compute: byKind[1], Eject: byKind[2], Arrival: byKind[3], Completion: byKind[4]}
	for _, l := range verified.Losses {
		want.Lost += l.Events
	}
	for _, info := range []trace.Info{r.Info(), verified} {
		if !info.Complete || info.Events != want || info.Events.Total() != n || info.Ticks != ticks || info.Bytes != int64(len(data)) {
			t.Fatalf("info is %+v, want a complete trace of %+v in ticks %v", info, want, ticks)
		}
	}
	return verified
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("the error is %v, want one with %q", err, text)
	}
}

func wantIs(t testing.TB, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("the error is %v, want %v", err, target)
	}
}

func newRecorder(t testing.TB, w io.Writer, opts trace.Options) *trace.Recorder {
	t.Helper()
	rec, err := trace.NewRecorder(w, opts)
	ok(t, err)
	return rec
}

// play runs each script on its own goroutine and writer, and closes the writers.
func play(rec *trace.Recorder, scripts ...script) error {
	var wg sync.WaitGroup
	errs := make([]error, len(scripts))
	for i, s := range scripts {
		w := rec.Writer()
		wg.Go(func() {
			s.send(w)
			errs[i] = w.Close()
		})
	}
	wg.Wait()
	return errors.Join(errs...)
}

func record(t testing.TB, opts trace.Options, scripts ...script) []byte {
	t.Helper()
	var file trace.Memory
	rec := newRecorder(t, &file, opts)
	ok(t, play(rec, scripts...))
	ok(t, rec.Close())
	return file.Bytes()
}

func newReader(data []byte) (*trace.Reader, error) {
	return trace.NewReader(bytes.NewReader(data), int64(len(data)))
}

func open(t testing.TB, data []byte) *trace.Reader {
	t.Helper()
	r, err := newReader(data)
	ok(t, err)
	return r
}

// sinkFunc makes a sink of a function.
type sinkFunc func([]byte) (int, error)

func (f sinkFunc) Write(p []byte) (int, error) { return f(p) }
