package perfmonitor

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/systole/systole/trace"
)

// A call is an arrival or a completion.
type call struct {
	completes bool
	tick      uint64
}

func arrive(tick uint64) call   { return call{false, tick} }
func complete(tick uint64) call { return call{true, tick} }

func (c call) on(h *Handle) {
	if c.completes {
		h.Completion(c.tick)
	} else {
		h.Arrival(c.tick)
	}
}

func (c call) onTag(m *PerfMonitor, tag ResourceTag) {
	if c.completes {
		m.Completion(tag, c.tick)
	} else {
		m.Arrival(tag, c.tick)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func windowed(t testing.TB, window *trace.TickRange) *PerfMonitor {
	m := new(PerfMonitor)
	if window != nil {
		must(t, m.SetWindow(*window))
	}
	return m
}

// A stay is one job's arrival and completion.
type stay struct{ from, to uint64 }

const never = math.MaxUint64

// randomJobs returns jobs, of which the last few may stay open, and a random
// order of calls that is right for them.
func randomJobs(rng *rand.Rand) (jobs []stay, calls []call) {
	gap, length := 1+rng.Uint64N(6), 1+rng.Uint64N(40)
	last := stay{from: rng.Uint64N(20)}
	for range rng.IntN(50) {
		last.from += rng.Uint64N(gap)
		last.to = max(last.to, last.from+rng.Uint64N(length))
		jobs = append(jobs, last)
	}
	closed := max(0, len(jobs)-rng.IntN(2)*rng.IntN(12))
	for i := closed; i < len(jobs); i++ {
		jobs[i].to = never
	}
	eagerness := rng.Float64()
	for in, out := 0, 0; in < len(jobs) || out < closed; {
		if out < min(in, closed) && (in == len(jobs) || rng.Float64() < eagerness) {
			calls, out = append(calls, complete(jobs[out].to)), out+1
		} else {
			calls, in = append(calls, arrive(jobs[in].from)), in+1
		}
	}
	return jobs, calls
}

// randomCalls follows no rule.
func randomCalls(rng *rand.Rand, stamp func() uint64) []call {
	calls := make([]call, rng.IntN(60))
	for i := range calls {
		calls[i] = call{rng.IntN(2) == 0, stamp()}
	}
	return calls
}

func randomWindow(rng *rand.Rand) *trace.TickRange {
	switch first := rng.Uint64N(80); rng.IntN(4) {
	case 0:
		return nil
	case 1:
		return &trace.TickRange{First: first, Last: math.MaxUint64}
	default:
		return &trace.TickRange{First: first, Last: first + rng.Uint64N(90)}
	}
}

// countTickByTick is the definition that the handles are held to.
func countTickByTick(jobs []stay, start, ticks uint64) (c trace.Counts) {
	for tick := start; tick < start+ticks; tick++ {
		var present uint64
		for _, j := range jobs {
			if j.from == tick {
				c.Arrivals++
			}
			if j.from <= tick && tick < j.to {
				present++
			}
			if j.from <= tick && j.to == tick+1 || j.from == tick && j.to == tick {
				c.Completions++
			}
		}
		c.Busy, c.JobTicks, c.Peak = c.Busy+min(present, 1), c.JobTicks+present, max(c.Peak, present)
	}
	return c
}

func TestAgainstTickByTickCount(t *testing.T) {
	for seed := range uint64(3000) {
		rng := rand.New(rand.NewPCG(seed, 1))
		window := randomWindow(rng)
		m := windowed(t, window)
		var jobs [2][]stay
		var calls []call
		jobs[0], calls = randomJobs(rng)
		h := m.Handle(trace.Resource{Name: "handle"})
		for i, c := range calls {
			c.on(h)
			if i%16 == 0 {
				m.Snapshot() // must disturb nothing
			}
		}
		jobs[1], calls = randomJobs(rng)
		for _, c := range calls {
			c.onTag(m, 7)
		}

		start, end := uint64(never), uint64(0)
		for _, j := range slices.Concat(jobs[:]...) {
			start, end = min(start, j.from), max(end, j.from+1)
			if j.to != never {
				end = max(end, j.to)
			}
		}
		start = min(start, end)
		if window != nil {
			start, end = window.First, max(end, window.First)
			if window.Last != never {
				end = window.Last + 1
			}
		}
		s := m.Snapshot()
		equal(t, "window", [2]uint64{s.Start, s.Cycles}, [2]uint64{start, end - start})
		for i, got := range s.Tally().Counts {
			got.Resource = trace.Resource{}
			if want := countTickByTick(jobs[i], start, end-start); got != want {
				t.Fatalf("seed %d, window %v, jobs %v:\n got %+v\nwant %+v", seed, window, jobs[i], got, want)
			}
		}
		if flow := m.Observations[7]; flow != nil {
			all := countTickByTick(jobs[1], start, end-start)
			closed := countTickByTick(slices.DeleteFunc(jobs[1], func(j stay) bool { return j.to == never }), start, end-start)
			equal(t, "observations", *flow, JobFlow{all.Arrivals, closed.Busy, all.Completions})
		}
	}
}

// The laws are checked against times measured job by job, at a server that takes
// jobs in random order: first-in first-out pairing must not need that of the host.
func TestUtilizationAndLittlesLaw(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	m := new(PerfMonitor)
	h := m.Handle(trace.Resource{Name: "server"})
	var waiting []uint64
	var tick, free, service, residence, done uint64
	for ; tick < 5000 || len(waiting) > 0; tick++ {
		if tick == 0 || tick < 5000 && rng.IntN(5) == 0 {
			h.Arrival(tick)
			waiting = append(waiting, tick)
		}
		if tick >= free && len(waiting) > 0 {
			i, length := rng.IntN(len(waiting)), 1+rng.Uint64N(7)
			free = tick + length
			h.Completion(free)
			service, residence, done = service+length, residence+free-waiting[i], done+1
			waiting = slices.Delete(waiting, i, i+1)
		}
	}
	r := m.Snapshot().Resources[0]
	x, s, w := float64(done)/float64(free), float64(service)/float64(done), float64(residence)/float64(done)
	for name, pair := range map[string][2]float64{
		"X": {r.Throughput, x}, "S": {r.ServiceTime, s}, "R": {r.ResidenceTime, w},
		"U = X·S": {r.Utilization, x * s}, "N = X·R": {r.MeanQueue, x * w},
	} {
		if math.Abs(pair[0]-pair[1]) > 1e-12 {
			t.Errorf("%s: got %v, want %v", name, pair[0], pair[1])
		}
	}
}

func TestHandWorkedCases(t *testing.T) {
	type counts = trace.Counts
	for _, test := range []struct {
		name      string
		window    *trace.TickRange
		calls     []call
		ticks     uint64
		want      counts
		anomalies []Anomaly
	}{
		{name: "nothing"},
		{name: "a gap", calls: []call{arrive(2), complete(5), arrive(8), complete(12)},
			ticks: 10, want: counts{Arrivals: 2, Completions: 2, Busy: 7, JobTicks: 7, Peak: 1}},
		{name: "back to back", calls: []call{arrive(0), arrive(3), complete(3), complete(6)},
			ticks: 6, want: counts{Arrivals: 2, Completions: 2, Busy: 6, JobTicks: 6, Peak: 1}},
		{name: "no time", calls: []call{arrive(4), complete(4)},
			ticks: 1, want: counts{Arrivals: 1, Completions: 1}},
		{name: "left open", calls: []call{arrive(0), arrive(1), complete(10)},
			ticks: 10, want: counts{Arrivals: 2, Completions: 1, Busy: 10, JobTicks: 19, Peak: 2}},
		{name: "across both edges", window: &trace.TickRange{First: 10, Last: 19}, calls: []call{arrive(0), complete(30)},
			ticks: 10, want: counts{Busy: 10, JobTicks: 10, Peak: 1}},
		{name: "no arrival", calls: []call{complete(3), arrive(4), complete(6)},
			ticks: 2, want: counts{Arrivals: 1, Completions: 2, Busy: 2, JobTicks: 2, Peak: 1, Anomalies: 1},
			anomalies: []Anomaly{{Kind: NoArrival, Tick: 3, Earliest: 3}}},
		{name: "before its arrival", calls: []call{arrive(9), complete(2)},
			ticks: 1, want: counts{Arrivals: 1, Completions: 1, Anomalies: 1},
			anomalies: []Anomaly{{Kind: BeforeArrival, Tick: 2, Earliest: 9}}},
		{name: "out of order", calls: []call{arrive(5), arrive(1), complete(9), complete(7)},
			ticks: 4, want: counts{Arrivals: 2, Completions: 2, Busy: 4, JobTicks: 8, Peak: 2, Anomalies: 2},
			anomalies: []Anomaly{{Kind: ArrivalOutOfOrder, Tick: 1, Earliest: 5}, {Kind: CompletionOutOfOrder, Tick: 7, Earliest: 9}}},
		{name: "job-time saturates", calls: []call{arrive(0), arrive(0), complete(never - 1), complete(never - 1)},
			ticks: never - 1, want: counts{Arrivals: 2, Completions: 2, Busy: never - 1, JobTicks: never, Peak: 2}},
	} {
		t.Run(test.name, func(t *testing.T) {
			m := windowed(t, test.window)
			var anomalies []Anomaly
			m.OnAnomaly = func(a Anomaly) { anomalies = append(anomalies, a) }
			h := m.Handle(trace.Resource{})
			for _, c := range test.calls {
				c.on(h)
			}
			got := m.Snapshot().Tally()
			equal(t, "ticks", got.Ticks, test.ticks)
			equal(t, "counts", got.Counts[0], test.want)
			equal(t, "anomalies", anomalies, test.anomalies)
		})
	}
}

func TestAnyCallsGiveSoundFigures(t *testing.T) {
	for seed := range uint64(2000) {
		rng := rand.New(rand.NewPCG(seed, 3))
		m, reported := windowed(t, randomWindow(rng)), uint64(0)
		m.OnAnomaly = func(Anomaly) { reported++ }
		h := m.Handle(trace.Resource{Name: "r"})
		calls := randomCalls(rng, func() uint64 { return rng.Uint64N(100) - 3*(seed%2) })
		for _, c := range calls {
			c.on(h)
		}
		tally := m.tally() // before a snapshot could cut the busy time
		c := tally.Counts[0]
		if c.Busy > tally.Ticks || c.JobTicks < c.Busy || c.Anomalies != reported ||
			c.Peak > uint64(len(calls)) || c.Arrivals+c.Completions > uint64(len(calls)) ||
			float64(c.JobTicks) > float64(c.Peak)*float64(c.Busy)*(1+1e-9) {
			t.Fatalf("seed %d: %+v in %d ticks, from %v", seed, c, tally.Ticks, calls)
		}
		must(t, m.Snapshot().WriteJSON(new(strings.Builder)))
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	m := NewPerfMonitor("m")
	h, tick := m.Handle(trace.Resource{}), uint64(0)
	allocations := testing.AllocsPerRun(10, func() { // rounding down hides a stray one of the runtime's
		for range 20_000 {
			h.Arrival(tick)
			h.Completion(tick + 50)
			m.Arrival(ResourceTag(tick%100), tick)
			m.Completion(ResourceTag(tick%100), tick+500)
			tick++
		}
	})
	equal(t, "allocations", allocations, 0)
	equal(t, "stamps kept for a queue of 50", len(h.stamps), 64)
}

func TestSetWindowRefusals(t *testing.T) {
	m := new(PerfMonitor)
	h := m.Handle(trace.Resource{})
	if m.SetWindow(trace.TickRange{First: 5, Last: 4}) == nil {
		t.Error("a backward window was accepted")
	}
	must(t, m.SetWindow(trace.TickRange{First: 5, Last: 9}))
	h.Arrival(0)
	if m.SetWindow(trace.TickRange{}) == nil {
		t.Error("a late window was accepted")
	}
	equal(t, "busy, by a handle older than the window", m.Snapshot().Resources[0].Busy, 5)
}

func TestNilMonitorCountsNothing(t *testing.T) {
	var m *PerfMonitor
	m.Arrival(1, 1)
	m.Completion(1, 2)
	h := m.System()
	h.Trace(nil)
	h.Arrival(1)
	h.Completion(2)
	must(t, m.SetWindow(trace.TickRange{}))
	equal(t, "resources", len(m.Snapshot().Resources), 0)
}

func TestTags(t *testing.T) {
	var tag ResourceTag
	equal(t, "returned", tag.GenerateUniqueIdentifier(ResourceAddress{1, 2, 3}), 1|2<<16|3<<32)
	equal(t, "stored", tag, 1|2<<16|3<<32)

	m := new(PerfMonitor)
	narrow := []int{math.MinInt16, -2, -1, 0, 1, math.MaxInt16}
	var names []string
	for _, x := range narrow {
		for _, y := range narrow {
			for _, z := range []int{math.MinInt32, -1, 0, 1 << 16, math.MaxInt32} {
				m.Arrival(tag.GenerateUniqueIdentifier(ResourceAddress{x, y, z}), 0)
				names = append(names, trace.At(int32(x), int32(y), int32(z)).PEString())
			}
		}
	}
	equal(t, "distinct tags", len(m.Observations), len(names))
	for i, r := range m.Snapshot().Resources {
		equal(t, "name", r.Name, names[i])
	}
}

func TestObservationsBelongToTheHostToo(t *testing.T) {
	mine := &JobFlow{10, 20, 10}
	m := &PerfMonitor{Name: "literal", Observations: map[ResourceTag]*JobFlow{1: mine}, Mutex: new(sync.Mutex)}
	m.Arrival(1, 0)
	m.Completion(1, 3)
	equal(t, "an entry of the host's", *mine, JobFlow{11, 23, 11})

	m.Arrival(1, 100)
	delete(m.Observations, 1)
	equal(t, "resources after a deletion", len(m.Snapshot().Resources), 0)
	m.Observations = nil
	m.Arrival(1, 1)
	m.Completion(1, 2)
	equal(t, "after a reset", *m.Observations[1], JobFlow{1, 1, 1})
	equal(t, "anomalies", m.Snapshot().Anomalies, 0)
}

func TestTagsFromManyGoroutines(t *testing.T) {
	const goroutines, jobs, shared = 8, 500, ResourceTag(99)
	var m PerfMonitor
	m.OnAnomaly = func(Anomaly) { m.Snapshot() } // would deadlock under the lock
	var wg sync.WaitGroup
	for g := range ResourceTag(goroutines) {
		wg.Go(func() {
			for i := range uint64(jobs) {
				m.Arrival(g, 3*i)
				m.Arrival(shared, i)
				m.Completion(g, 3*i+2)
				m.Completion(shared, i+1)
				m.Mutex.Lock()
				flow := *m.Observations[g]
				m.Mutex.Unlock()
				if want := (JobFlow{i + 1, 2 * (i + 1), i + 1}); flow != want {
					t.Errorf("tag %v is at %v, want %v", g, flow, want)
					return
				}
			}
		})
	}
	wg.Wait()
	equal(t, "shared", *m.Observations[shared], JobFlow{goroutines * jobs, jobs, goroutines * jobs})
}

func TestPrintListsEveryResource(t *testing.T) {
	m := NewPerfMonitor("array")
	for tag := range ResourceTag(100) {
		m.Arrival(tag, 1)
	}
	out, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	must(t, err)
	stdout := os.Stdout
	os.Stdout = out
	m.Print()
	os.Stdout = stdout
	must(t, out.Close())
	text, err := os.ReadFile(out.Name())
	must(t, err)
	contains(t, string(text), "array: 1 cycle", "[0][0][0]", "[99][0][0]", "differ at 100 resources")
}
