package perfmonitor

import (
	"cmp"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/trace"
)

// A request is a stay with what a host knows of it.
type request struct {
	stay
	id    uint64
	hasID bool
}

// A workload is the requests at one resource, and a right order to report them in.
type workload struct {
	servers  trace.Servers
	requests []request
	calls    []mark
}

// randomWorkload has jobs with ids that overtake each other, arrive a little out of
// order and are reported early, on time or late, among some with no id.
func randomWorkload(rng *rand.Rand, jobs int) workload {
	w := workload{servers: trace.Servers(rng.IntN(7) - 1)}
	type report struct {
		when uint64
		mark
	}
	var reports []report
	gap, length := 1+rng.Uint64N(5), 1+rng.Uint64N(300)
	anonymousShare := []float64{0, 0, 0.3, 1}[rng.IntN(4)]
	jitter := 1 + rng.Uint64N(8)
	if anonymousShare > 0 {
		jitter = 1 // the first job with an id may not precede those with none
	}
	now, stride := rng.Uint64N(20), rng.Uint64()|1
	var anonymous report // the last completion with no id
	for i := range uint64(jobs) {
		now += rng.Uint64N(gap)
		r := request{id: i * stride, hasID: rng.Float64() >= anonymousShare}
		r.from = now + rng.Uint64N(jitter)
		r.to = r.from + rng.Uint64N(length)
		when := []uint64{now, r.to, r.to + rng.Uint64N(100)}[rng.IntN(3)]
		if !r.hasID {
			r.id = 0
			r.to = max(r.to, anonymous.tick)
			when = max(when, anonymous.when)
			anonymous = report{when, mark{tick: r.to}}
		}
		reports = append(reports, report{now, mark{r.from, r.id, trace.Arrival, r.hasID}})
		if r.hasID && rng.IntN(jobs) < 2 {
			r.to = never
		} else {
			reports = append(reports, report{when, mark{r.to, r.id, trace.Completion, r.hasID}})
		}
		w.requests = append(w.requests, r)
	}
	slices.SortStableFunc(reports, func(a, b report) int { return cmp.Compare(a.when, b.when) })
	for _, r := range reports {
		w.calls = append(w.calls, r.mark)
	}
	return w
}

// plainFigures are what a count of every tick and a sorted list give.
type plainFigures struct {
	arrivals, completions, busy, jobTicks, served, peak, open uint64
	latencies                                                 []uint64
}

func (w *workload) count(start, ticks uint64) (f plainFigures) {
	end := start + ticks
	present := make([]uint64, ticks)
	for _, r := range w.requests {
		for tick := max(r.from, start); tick < min(r.to, end); tick++ {
			present[tick-start]++
		}
		if start <= r.from && r.from < end {
			f.arrivals++
		}
		if r.to == never && r.from < end {
			f.open++
		}
		if last := max(r.to, r.from+1) - 1; start <= last && last < end {
			f.completions++
			if r.hasID {
				f.latencies = append(f.latencies, r.to-r.from)
			}
		}
	}
	for _, n := range present {
		f.busy += min(n, 1)
		f.jobTicks += n
		f.peak = max(f.peak, n)
		if w.servers != trace.Delay {
			n = min(n, uint64(max(w.servers, 1)))
		}
		f.served += n
	}
	slices.Sort(f.latencies)
	return f
}

func near(t testing.TB, what string, got, want, share float64) {
	t.Helper()
	if math.Abs(got-want) > share*want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (w *workload) utilization(f *plainFigures, ticks uint64) float64 {
	if w.servers == trace.Delay || ticks == 0 {
		return 0
	}
	return float64(f.served) / float64(max(w.servers, 1)) / float64(ticks)
}

func checkLatency(t testing.TB, got *Latency, sorted []uint64) {
	t.Helper()
	n := len(sorted)
	if n == 0 {
		equal(t, "latency of no job", *cmp.Or(got, new(Latency)), Latency{})
		return
	}
	var sum uint64
	for _, x := range sorted {
		sum += x
	}
	equal(t, "count and max", [2]uint64{got.Count, got.Max}, [2]uint64{uint64(n), sorted[n-1]})
	equal(t, "mean", got.Mean, float64(sum)/float64(n))
	for percent, value := range map[int]uint64{50: got.P50, 90: got.P90, 99: got.P99} {
		near(t, "percentile", float64(value), float64(sorted[(percent*n+99)/100-1]), 0.01)
	}
}

func (w *workload) check(t testing.TB, s *Snapshot, r *ResourceStats) {
	t.Helper()
	f := w.count(s.Start, s.Cycles)
	equal(t, "counts",
		[]uint64{r.Arrivals, r.Completions, r.Busy, r.JobTicks, r.PeakQueue, r.Anomalies},
		[]uint64{f.arrivals, f.completions, f.busy, f.jobTicks, f.peak, 0})
	near(t, "utilization", r.Utilization, w.utilization(&f, s.Cycles), 1e-12)
	near(t, "demand", r.Demand, float64(f.served), 1e-12)
	checkLatency(t, r.Latency, f.latencies)
	if r.Jobs == nil {
		return
	}
	equal(t, "open", r.Jobs.Open, f.open)
	equal(t, "slowest", len(r.Jobs.Slowest), min(len(f.latencies), listedJobs))
	for i, slow := range r.Jobs.Slowest {
		want := request{stay{slow.Arrival, slow.Arrival + f.latencies[len(f.latencies)-1-i]}, slow.Job, true}
		if slow.Ticks != want.to-want.from || !slices.Contains(w.requests, want) {
			t.Fatalf("the slowest job %d is %+v", i, slow)
		}
	}
	for _, open := range r.Jobs.Oldest {
		if !slices.Contains(w.requests, request{stay{open.Arrival, never}, open.Job, true}) {
			t.Fatalf("%+v is not open", open)
		}
	}
}

func (w *workload) checkInterval(t testing.TB, i *Interval) {
	t.Helper()
	f := w.count(i.Start, i.Ticks)
	equal(t, "interval", []uint64{i.Start, i.Arrivals, i.Completions, i.Busy, i.PeakQueue}, []uint64{i.Start, f.arrivals, f.completions, f.busy, f.peak})
	near(t, "mean queue", i.MeanQueue, float64(f.jobTicks)/float64(i.Ticks), 1e-12)
	near(t, "utilization", i.Utilization, w.utilization(&f, i.Ticks), 1e-12)
	checkLatency(t, i.Latency, f.latencies)
}

// monitor counts some workloads, at resources named a, b and so on.
func monitor(t testing.TB, workloads []workload, window *trace.TickRange, writer *trace.Writer) *Snapshot {
	m := windowed(t, window)
	for i, w := range workloads {
		h := m.Handle(trace.Resource{Name: string(rune('a' + i))})
		h.Trace(writer)
		must(t, h.SetServers(w.servers))
		for n, call := range w.calls {
			h.play(call)
			if n%701 == 20 {
				m.Snapshot() // must disturb nothing
			}
		}
	}
	return m.Snapshot()
}

// eachWorkload tries short workloads, and some long enough to be settled many times.
func eachWorkload(try func(rng *rand.Rand, workloads []workload, window *trace.TickRange)) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 9))
		jobs, window := 1+rng.IntN(60), randomWindow(rng)
		if seed%15 == 0 {
			jobs = 5000
			if window != nil && window.Last != never {
				window = &trace.TickRange{First: 40 * window.First, Last: 40 * window.Last}
			}
		}
		try(rng, []workload{randomWorkload(rng, jobs), randomWorkload(rng, 1+jobs/2)}, window)
	}
}

func TestJobsAgainstTickByTickCount(t *testing.T) {
	eachWorkload(func(rng *rand.Rand, workloads []workload, window *trace.TickRange) {
		live := monitor(t, workloads, window, nil)
		for i := range workloads {
			workloads[i].check(t, live, &live.Resources[i])
		}
		file := record(t, smallRing, func(rec *trace.Recorder, w *trace.Writer) {
			s := monitor(t, workloads, nil, w)
			if rng.IntN(2) == 0 {
				rec.SetTally(s.Tally())
			}
		})
		equal(t, "from the trace", analyse(t, file, window), live)
	})
}

func TestIntervalsAndOtherServersAgainstTickByTickCount(t *testing.T) {
	eachWorkload(func(rng *rand.Rand, workloads []workload, window *trace.TickRange) {
		file := record(t, smallRing, func(rec *trace.Recorder, w *trace.Writer) {
			s := monitor(t, workloads, nil, w)
			if rng.IntN(2) == 0 {
				rec.SetTally(s.Tally())
			}
		})
		length := 1 + rng.Uint64N(30) + uint64(len(workloads[0].calls)/100)
		workloads[1].servers = []trace.Servers{trace.Delay, 1, 3}[rng.IntN(3)]
		opts := AnalyzeOptions{Ticks: window, Interval: length, Servers: []ServerOverride{{"b", workloads[1].servers}}}
		s, err := Analyze(open(t, file), opts)
		must(t, err)
		for i, w := range workloads {
			w.check(t, s, &s.Resources[i])
			next := s.Start
			for _, interval := range *s.Resources[i].Intervals {
				equal(t, "ticks", [2]uint64{interval.Start, interval.Ticks}, [2]uint64{next, min(length, s.Start+s.Cycles-next)})
				w.checkInterval(t, &interval)
				next += interval.Ticks
			}
			equal(t, "the end", next, s.Start+s.Cycles)
		}
		opts.Resources = []string{"b*"}
		part, err := Analyze(open(t, file), opts)
		must(t, err)
		equal(t, "the selected resource", part.Resources, s.Resources[1:])
	})
}

// stream gives the rows of a trace to an IntervalCounter, and returns the intervals
// by resource, and how many came before Close.
func stream(t testing.TB, file []byte, opts IntervalOptions) (intervals map[string]Intervals, early int) {
	intervals = map[string]Intervals{}
	emitted := 0
	c, err := NewIntervalCounter(opts, func(r trace.Resource, i *Interval) error {
		intervals[Label(r)] = append(intervals[Label(r)], *i)
		emitted++
		return nil
	})
	must(t, err)
	r := open(t, file)
	for row, err := range r.Rows(trace.Filter{}) {
		must(t, err)
		must(t, c.Add(row, &r.Series()[row.Series]))
	}
	early = emitted
	must(t, c.Close())
	equal(t, "anomalies", c.Anomalies(), 0)
	return intervals, early
}

func TestIntervalCounterAgainstTickByTickCount(t *testing.T) {
	allEarly := 0
	eachWorkload(func(rng *rand.Rand, workloads []workload, window *trace.TickRange) {
		file := record(t, smallRing, func(_ *trace.Recorder, w *trace.Writer) { monitor(t, workloads, nil, w) })
		length := 1 + rng.Uint64N(30) + uint64(len(workloads[0].calls)/100)
		intervals, early := stream(t, file, IntervalOptions{length, window})
		allEarly += early
		for i, whole := range monitor(t, workloads, window, nil).Resources {
			var sum Interval
			for _, interval := range intervals[whole.Name] {
				workloads[i].checkInterval(t, &interval)
				sum.Arrivals += interval.Arrivals
				sum.Completions += interval.Completions
				if window == nil || window.Last == never {
					sum.Busy += interval.Busy
				} else {
					sum.Busy = whole.Busy // open jobs stay past the last interval
				}
			}
			if len(intervals[whole.Name]) > 0 || whole.Arrivals > 0 {
				equal(t, "sums", sum, Interval{Arrivals: whole.Arrivals, Completions: whole.Completions, Busy: whole.Busy})
			}
		}
	})
	if allEarly == 0 {
		t.Error("no interval came before the end")
	}
}

func TestIntervalsOfComputeEventsAreWindows(t *testing.T) {
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 10))
		file := record(t, smallRing, func(_ *trace.Recorder, w *trace.Writer) { randomComputes(rng, w) })
		opts := AnalyzeOptions{Interval: 1 + rng.Uint64N(5), Servers: []ServerOverride{{"*", 1}}}
		s, err := Analyze(open(t, file), opts)
		must(t, err)
		streamed, _ := stream(t, file, IntervalOptions{opts.Interval, &trace.TickRange{First: s.Start, Last: never}})
		for n, first := range *s.Resources[0].Intervals {
			window := analyse(t, file, &trace.TickRange{First: first.Start, Last: first.Start + opts.Interval - 1})
			for i, r := range window.Resources {
				want := Interval{window.Start, window.Cycles, r.Arrivals, r.Completions, r.Busy, r.PeakQueue, r.Utilization, r.Throughput, r.MeanQueue, nil}
				equal(t, "interval", (*s.Resources[i].Intervals)[n], want)
				if r.Busy > 0 && !slices.Contains(streamed[Label(r.resource())], want) {
					t.Fatalf("seed %d: %+v was not streamed", seed, want)
				}
			}
		}
	}
}

func TestVisitsAreTheRequests(t *testing.T) {
	eachWorkload(func(rng *rand.Rand, workloads []workload, _ *trace.TickRange) {
		w := workloads[0]
		split := rng.IntN(2) == 0
		file := record(t, smallRing, func(rec *trace.Recorder, first *trace.Writer) {
			second := rec.Writer()
			h := new(PerfMonitor).Handle(trace.Resource{Name: "a"})
			must(t, h.SetServers(w.servers))
			for _, call := range w.calls {
				h.Trace(second)
				if split && call.hasJob && call.kind == trace.Completion {
					h.Trace(first)
				}
				h.play(call)
			}
			must(t, second.Close())
		})
		unseen := map[request]int{}
		for _, r := range w.requests {
			unseen[r]++
		}
		for v, err := range Visits(open(t, file), trace.Filter{}) {
			must(t, err)
			if !v.Completed {
				v.Completion = never
			}
			unseen[request{stay{v.Arrival, v.Completion}, v.Job, v.HasJob}]--
		}
		for r, n := range unseen {
			if n != 0 {
				t.Fatalf("%+v is missing %d times", r, n)
			}
		}
		s := analyse(t, file, nil)
		w.check(t, s, &s.Resources[0])
	})
}

func TestPairerKeepsWhatItCannotPair(t *testing.T) {
	var p Pairer
	for _, e := range []trace.Event{
		{Tick: 1, Kind: trace.Completion},
		{Tick: 2, Kind: trace.Completion, Job: 7, HasJob: true},
		{Tick: 3, Kind: trace.Arrival, Job: 7, HasJob: true}, // too late to be that job's
		{Tick: 4, Kind: trace.Completion, Job: 8, HasJob: true},
	} {
		if v, whole := p.Add(&e); whole {
			t.Errorf("%+v is paired", v)
		}
	}
	equal(t, "unpaired", p.Unpaired(), []Visit{
		{Completion: 1, Completed: true},
		{Job: 7, HasJob: true, Completion: 2, Completed: true},
		{Job: 7, HasJob: true, Arrival: 3, Arrived: true},
		{Job: 8, HasJob: true, Completion: 4, Completed: true},
	})
}

// TestMM4AgreesWithErlang simulates four servers at 75% with one queue.
func TestMM4AgreesWithErlang(t *testing.T) {
	const servers, service, gap, offered = 4, 3000.0, 1000.0, 3.0
	rng := rand.New(rand.NewPCG(4, 4))
	m := new(PerfMonitor)
	h := m.Handle(trace.Resource{Name: "bank"})
	must(t, h.SetServers(servers))
	var now uint64
	var free [servers]uint64
	for job := range uint64(400_000) {
		now += uint64(math.Round(gap * rng.ExpFloat64()))
		next := &free[slices.Index(free[:], slices.Min(free[:]))]
		*next = max(*next, now) + uint64(math.Round(service*rng.ExpFloat64()))
		for _, at := range []*Handle{h, m.System()} {
			at.JobArrival(now, job)
			at.JobCompletion(*next, job)
		}
	}
	// Erlang's C formula gives the chance of waiting.
	term, below := 1.0, 0.0
	for k := range servers {
		below += term
		term *= offered / float64(k+1)
	}
	queued := term * servers / (servers - offered)
	response := service + queued/(below+queued)*service/(servers-offered)

	s := m.Snapshot()
	r := s.Resources[0]
	near(t, "utilization", r.Utilization, offered/servers, 0.01)
	near(t, "service time", r.ServiceTime, service, 0.01)
	near(t, "latency", r.Latency.Mean, response, 0.02)
	near(t, "jobs present", r.MeanQueue, response/gap, 0.02)
	near(t, "bound", s.System.MaxThroughput, servers/service, 0.01)
	near(t, "knee", s.System.Bounds(1, 0).Knee, servers, 1e-9)
}

func tableOf(t testing.TB, s *Snapshot) string {
	var text strings.Builder
	must(t, s.WriteTable(&text))
	return text.String()
}

func TestUtilizationIsRoundedOnce(t *testing.T) {
	s := FromTally(trace.Tally{Ticks: 7, Counts: []trace.Counts{{Busy: 7, JobTicks: 7, Servers: 5, ServerTicks: 7}}})
	equal(t, "one of five servers", s.Resources[0].Utilization, 0.2)
}

func TestAPipelinedMemoryIsNoBottleneck(t *testing.T) {
	simulate := func(servers trace.Servers) *Snapshot {
		m := new(PerfMonitor)
		bus, dram := m.Handle(trace.Resource{Name: "bus"}), m.Handle(trace.Resource{Name: "dram"})
		must(t, dram.SetServers(servers))
		for tick := uint64(0); tick < 10_000; tick += 50 {
			for h, ticks := range map[*Handle]uint64{bus: 5, dram: 100, m.System(): 105} {
				h.Arrival(tick)
				h.Completion(tick + ticks)
			}
		}
		return m.Snapshot()
	}
	contains(t, tableOf(t, simulate(0)), "bottleneck: dram", "note: assumed one server at dram,")
	for _, servers := range []trace.Servers{100, trace.Delay} {
		s := simulate(servers)
		equal(t, "system", []any{s.System.Bottleneck, s.System.MaxThroughput, s.System.TotalDemand, s.Assumptions}, []any{"bus", 0.2, 105.0, []string(nil)})
	}
}

func TestJobsThatShareAnIDLeaveInOrder(t *testing.T) {
	m := new(PerfMonitor)
	h := m.Handle(trace.Resource{Name: "a"})
	for tick := range uint64(3) {
		h.JobArrival(tick, 0)
	}
	h.JobCompletion(10, 0)
	h.JobCompletion(4, 0)
	jobs := m.Snapshot().Resources[0].Jobs
	equal(t, "slowest", jobs.Slowest, []trace.Stay{{Ticks: 10}, {Arrival: 1, Ticks: 3}})
	equal(t, "open", jobs.Oldest, []trace.Stay{{Arrival: 2, Ticks: 8}})
}

func TestALostJobBoundsMemoryAndLateCallsAreAnomalies(t *testing.T) {
	var anomalies []string
	m := &PerfMonitor{OnAnomaly: func(a Anomaly) { anomalies = append(anomalies, a.String()) }}
	h := m.Handle(trace.Resource{Name: "a"})
	h.JobArrival(0, 0)
	const jobs = 500_000
	for job := uint64(1); job <= jobs; job++ {
		h.JobArrival(job, job)
		h.JobCompletion(job+3, job)
	}
	if kept := cap(h.ledger.arrivals) + cap(h.ledger.completions); kept > 16*lateCalls {
		t.Errorf("room for %d stamps is kept", kept)
	}
	contains(t, tableOf(t, m.Snapshot()), "never completed", "job 0 ")
	h.JobCompletion(9, 0)
	h.JobCompletion(9, 0)
	h.JobArrival(5, 7)
	h.JobCompletion(4, 7)
	contains(t, strings.Join(anomalies, "\n"), "completion out of order at tick 9 for job 0, taken as", "no arrival at tick 9 for job 0",
		"arrival out of order at tick 5 for job 7", "before its arrival at tick 4")
	equal(t, "the exact latency", m.Snapshot().Resources[0].Latency.Max, 9)
	if h.SetServers(2) == nil || m.SetWindow(trace.TickRange{}) == nil || m.Handle(trace.Resource{}).SetServers(-2) == nil {
		t.Error("late or impossible settings are taken")
	}
}

// Some hosts learn of a job only when it ends, long after later ones have come and gone.
func TestJobsReportedWhenTheyEnd(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 12))
	w := workload{servers: 8}
	for job := range uint64(100_000) {
		latency := 1 + rng.Uint64N(4)
		if rng.IntN(2000) == 0 {
			latency = 10_000
		}
		w.requests = append(w.requests, request{stay{job, job + latency}, job, true})
	}
	slices.SortFunc(w.requests, func(a, b request) int { return cmp.Compare(a.to, b.to) })
	m := new(PerfMonitor)
	h := m.Handle(trace.Resource{Name: "l1"})
	must(t, h.SetServers(w.servers))
	for _, r := range w.requests {
		h.JobArrival(r.from, r.id)
		h.JobCompletion(r.to, r.id)
	}
	s := m.Snapshot()
	w.check(t, s, &s.Resources[0])
}

func TestLatenciesMergeThroughJSON(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 11))
	var parts []*Snapshot
	var latencies []uint64
	for range 8 {
		w := randomWorkload(rng, 500)
		s := monitor(t, []workload{w}, nil, nil)
		latencies = append(latencies, w.count(s.Start, s.Cycles).latencies...)
		text, err := json.Marshal(s)
		must(t, err)
		read := new(Snapshot)
		must(t, json.Unmarshal(text, read))
		parts = append(parts, read, nil)
	}
	slices.Sort(latencies)
	merged := Merge(parts...)
	checkLatency(t, merged.Resources[0].Latency, latencies)
	contains(t, merged.Caveats[0], "disagree on the servers of a")
	equal(t, "nothing", Merge(nil, nil), Merge())
}

func TestAnalyzeRefusesWhatDoesNotFit(t *testing.T) {
	file := record(t, smallRing, func(rec *trace.Recorder, w *trace.Writer) {
		m := new(PerfMonitor)
		dram := m.Handle(trace.Resource{Name: "dram"})
		dram.Trace(w)
		for _, h := range []*Handle{dram, m.Handle(trace.Resource{Name: "quiet"})} {
			h.Arrival(0)
			h.Completion(1e12)
		}
		rec.SetTally(m.Snapshot().Tally())
	})
	for want, opts := range map[string]AnalyzeOptions{
		"no resource drem":            {Servers: []ServerOverride{{"drem", 2}}},
		"no resource q*z":             {Resources: []string{"dram", "q*z"}},
		"only its counts":             {Servers: []ServerOverride{{"quiet", 2}}},
		"cannot have 0 servers":       {Servers: []ServerOverride{{"dram", 0}}},
		"interval of at least 476838": {Interval: 10},
	} {
		s, err := Analyze(open(t, file), opts)
		if s != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	s, err := Analyze(open(t, file), AnalyzeOptions{Interval: 1e11})
	must(t, err)
	contains(t, tableOf(t, s), "no intervals for 1 resource", "██████████", "10 intervals of")
	if s, err := FromTrace(nil, nil); s == nil || err == nil {
		t.Errorf("no trace gives %v, %v", s, err)
	}
	if timeline, err := ReadTimeline(nil, TimelineOptions{}); timeline == nil || err == nil {
		t.Errorf("no trace gives %v, %v", timeline, err)
	}
}

func FuzzServerOverride(f *testing.F) {
	f.Add("dram=8")
	f.Add("a=b = delay")
	f.Fuzz(func(t *testing.T, text string) {
		if o, err := ParseServerOverride(text); err == nil && (o.Servers == 0 || !o.Servers.Valid()) {
			t.Errorf("%q gives %+v", text, o)
		}
	})
}
