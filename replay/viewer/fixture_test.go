package viewer

import (
	"bytes"
	"context"
	"net"
	"sync"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

// These programs state their data and their results in comments.
const (
	evolve = "../../testdata/programs/evolve.dfa"
	matmul = "../../testdata/programs/matmul.dfa"
)

// markup would run, load or end the page's script if it were ever taken for HTML.
const markup = `</script><img src=x onerror="window.injected=1">{{script}}&amp;`

func record(t testing.TB, opts trace.Options, fill func(*trace.Recorder)) []byte {
	t.Helper()
	var memory trace.Memory
	rec, err := trace.NewRecorder(&memory, opts)
	if err != nil {
		t.Fatal(err)
	}
	fill(rec)
	if err := rec.Close(); err != nil {
		t.Fatal(err)
	}
	return memory.Bytes()
}

func open(t testing.TB, file []byte) *trace.Reader {
	t.Helper()
	r, err := trace.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// simulate runs a program, with the parameter N set if n is not 0.
func simulate(t testing.TB, program string, n int, mapping domainflow.Mapping, faults ...string) *trace.Reader {
	t.Helper()
	return open(t, simulation{program: program, n: n, config: domainflow.Config{Mapping: mapping}, faults: faults}.record(t))
}

type simulation struct {
	program string
	n       int
	params  map[string]float64
	config  domainflow.Config
	faults  []string
	filter  trace.Filter
}

func (s simulation) record(t testing.TB) []byte {
	t.Helper()
	opts := domainflow.LoadOptions{Params: s.params}
	if s.n > 0 {
		opts.Params = map[string]float64{"N": float64(s.n)}
	}
	p, err := domainflow.Load(s.program, opts)
	if err != nil {
		t.Fatal(err)
	}
	config := s.config
	config.Random = opts.Params != nil
	for _, text := range s.faults {
		fault, err := domainflow.ParseFault(text)
		if err != nil {
			t.Fatal(err)
		}
		config.Faults = append(config.Faults, fault)
	}
	plan, err := p.Plan(config)
	if err != nil {
		t.Fatal(err)
	}
	return record(t, trace.Options{Run: plan.Identity(), Filter: s.filter}, func(rec *trace.Recorder) {
		if _, err := plan.Run(t.Context(), rec); err != nil && !config.StopOnNonFinite {
			t.Fatal(err)
		}
	})
}

func run(t testing.TB, program string, faults ...string) *trace.Reader {
	t.Helper()
	return simulate(t, program, 0, domainflow.Mapping{}, faults...)
}

func recordEvents(t testing.TB, events ...trace.Event) []byte {
	t.Helper()
	return record(t, trace.Options{}, func(rec *trace.Recorder) {
		w := rec.Writer()
		for i := range events {
			w.Record(&events[i])
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
	})
}

// hostTrace has a disk with jobs over ticks 1–4, 2–5, 2–7 and 9–12, and a cpu
// with one over 0–3. The completions are reported last.
func hostTrace(t testing.TB) *trace.Reader {
	t.Helper()
	var events []trace.Event
	add := func(kind trace.Kind, name string, ticks ...uint64) {
		for _, tick := range ticks {
			events = append(events, trace.Event{Tick: tick, Kind: kind, Resource: trace.Resource{Kind: "queue", Name: name}})
		}
	}
	add(trace.Arrival, "disk", 1, 2, 2, 9)
	add(trace.Arrival, "cpu", 0)
	add(trace.Completion, "disk", 4, 5, 7, 12)
	add(trace.Completion, "cpu", 3)
	return open(t, recordEvents(t, events...))
}

// namesakes has values with no lattice point: x is 7 on PE [0], as given on [1], and both 1 and 2 on [2].
func namesakes(t testing.TB, second int64) *trace.Reader {
	t.Helper()
	x := func(pe int32, value int64) trace.Event {
		return trace.Event{Tick: 1, Kind: trace.Compute, Re: "x", PE: trace.At(pe), Value: trace.Int(value)}
	}
	return open(t, recordEvents(t, x(0, 7), x(1, second), x(2, 1), x(2, 2)))
}

// lineTrace has a line of 100 PEs, whose value at each tick is 1000·tick + PE + 0.5.
func lineTrace(t testing.TB, ticks int, opts trace.Options) []byte {
	t.Helper()
	return record(t, opts, func(rec *trace.Recorder) {
		w := rec.Writer()
		s := w.Stream(trace.Series{Kind: trace.Compute, Re: "x", PERank: 1, PointRank: 2, Element: "X", ElementRank: 1})
		values := make([]float64, 100)
		for tick := range ticks {
			for pe := range values {
				values[pe] = float64(1000*tick+pe) + 0.5
			}
			s.Floats(uint64(tick), values, []int32{0, 0, int32(tick), 0}, []int32{1, 1, 0, 1})
			_ = w.Flush() // Close repeats the error
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
	})
}

// serve returns the address of a viewer that runs until the test ends.
func serve(t testing.TB, r *trace.Reader, opts Options) string {
	t.Helper()
	return startServer(t, "127.0.0.1:0", r, opts).address()
}

type server struct {
	host string
	stop func()
}

func (s server) address() string { return "http://" + s.host + "/" }

func startServer(t testing.TB, host string, r *trace.Reader, opts Options) server {
	t.Helper()
	l, err := net.Listen("tcp", host)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	done := make(chan error)
	go func() { done <- Serve(ctx, l, r, opts) }()
	stop := sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil && !trace.IsDamage(err) {
			t.Errorf("Serve: %v", err)
		}
	})
	t.Cleanup(stop)
	return server{l.Addr().String(), stop}
}
