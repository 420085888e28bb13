package perfmonitor

import (
	"cmp"
	"math"
	"slices"

	"github.com/systole/systole/trace"
)

// listedJobs is how many of a resource's slowest jobs, and of its open ones, are named.
const listedJobs = 5

// identified counts the jobs with ids of one resource.
type identified struct {
	open                  openJobs[uint64] // the tick of each one's arrival
	arrivals, completions uint64           // in the window
	seen                  period           // backwards until a job arrives
	latencies             trace.Histogram
	slowest               []trace.Stay
	slowEnough            uint64 // the least latency that can join the slowest
}

// JobArrival counts a job that reaches the resource at tick, and that
// [Handle.JobCompletion] will end. Any number will do as an id, and one id may
// visit many resources. Jobs that are at one resource under the same id complete
// in the order they were reported.
func (h *Handle) JobArrival(tick, job uint64) {
	if h != nil {
		h.arrivals.MarkJob(tick, job)
		h.arriveWithID(tick, job)
	}
}

// ChildArrival is [Handle.JobArrival] for a job that works for another, as a read
// from memory does for a miss. Only the trace keeps the parent.
func (h *Handle) ChildArrival(tick, job, parent uint64) {
	if h != nil {
		h.arrivals.MarkChild(tick, job, parent)
		h.arriveWithID(tick, job)
	}
}

func (h *Handle) arriveWithID(tick, job uint64) {
	l := h.ledger
	if l == nil || l.jobs == nil {
		l = h.openLedger()
		l.jobs = &identified{seen: period{start: math.MaxUint64}}
	}
	jobs, stamp := l.jobs, max(tick, l.now)
	jobs.open.put(job, tick)
	jobs.seen = period{min(jobs.seen.start, stamp), max(jobs.seen.end, saturatingAdd(stamp, 1))}
	if h.window.Contains(stamp) {
		jobs.arrivals++
	}
	l.arrive(stamp)
	if tick < stamp {
		h.jobAnomaly(ArrivalOutOfOrder, job, tick, stamp)
	}
}

// JobCompletion counts a job with an id that has left the resource by tick. Jobs
// may complete in any order, and be reported as soon as their time is known.
func (h *Handle) JobCompletion(tick, job uint64) {
	if h == nil {
		return
	}
	h.completions.MarkJob(tick, job)
	l := h.ledger
	var arrival uint64
	var found bool
	if l != nil && l.jobs != nil {
		arrival, found = l.jobs.open.take(job)
	}
	if !found {
		h.completeUnpaired(tick)
		h.jobAnomaly(NoArrival, job, tick, tick)
		return
	}
	jobs, stamp := l.jobs, max(tick, arrival, l.now)
	latency, last := ticksBetween(arrival, tick), lastTick(arrival, stamp)
	jobs.seen.end = max(jobs.seen.end, stamp)
	if h.window.Contains(last) {
		jobs.completions++
		jobs.latencies.Add(latency)
		if latency >= jobs.slowEnough {
			jobs.rank(trace.Stay{Job: job, Arrival: arrival, Ticks: latency})
		}
	}
	l.completions = append(l.completions, stamp)
	if l.intervals != nil {
		l.intervals.completeJob(last, latency)
	}
	if l.isDue() {
		h.settle()
	}
	if tick < arrival {
		h.jobAnomaly(BeforeArrival, job, tick, stamp)
	} else if tick < stamp {
		h.jobAnomaly(CompletionOutOfOrder, job, tick, stamp)
	}
}

func (h *Handle) jobAnomaly(kind AnomalyKind, job, tick, earliest uint64) {
	h.note(Anomaly{Kind: kind, Tick: tick, Earliest: earliest, Job: job, HasJob: true})
}

// rank adds a job to the slowest. Of equally slow jobs, the first reported stay.
func (j *identified) rank(s trace.Stay) {
	j.slowest = keepFirst(j.slowest, listedJobs, s, slowerFirst)
	if len(j.slowest) == listedJobs {
		j.slowEnough = saturatingAdd(j.slowest[listedJobs-1].Ticks, 1)
	}
}

func slowerFirst(a, b trace.Stay) int { return cmp.Compare(b.Ticks, a.Ticks) }

func olderFirst(a, b trace.Stay) int {
	return cmp.Or(cmp.Compare(a.Arrival, b.Arrival), cmp.Compare(a.Job, b.Job))
}

// keepFirst inserts x in a sorted list, after its equals, and cuts the list to n.
func keepFirst[T any](list []T, n int, x T, order func(a, b T) int) []T {
	at := len(list)
	for at > 0 && order(x, list[at-1]) < 0 {
		at--
	}
	if at == n {
		return list
	}
	return slices.Insert(list[:min(len(list), n-1)], at, x)
}

// room returns the size of the table of open jobs.
func (j *identified) room() int {
	if j == nil {
		return 0
	}
	return len(j.open.slots)
}

// counts returns a copy of the figures so far.
func (j *identified) counts(window period) *trace.JobCounts {
	c := &trace.JobCounts{Slowest: slices.Clone(j.slowest)}
	c.Latencies.Merge(&j.latencies)
	for job, arrival := range j.open.all() {
		if arrival < window.end {
			c.Open++
			c.Oldest = keepFirst(c.Oldest, listedJobs, trace.Stay{Job: job, Arrival: arrival, Ticks: window.end - arrival}, olderFirst)
		}
	}
	return c
}

// mergeJobs returns the sum of a and b, either of which may be nil, and changes neither.
func mergeJobs(a, b *trace.JobCounts) *trace.JobCounts {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	sum := &trace.JobCounts{Open: saturatingAdd(a.Open, b.Open)}
	for _, part := range []*trace.JobCounts{a, b} {
		sum.Latencies.Merge(&part.Latencies)
		for _, s := range part.Slowest {
			sum.Slowest = keepFirst(sum.Slowest, listedJobs, s, slowerFirst)
		}
		for _, s := range part.Oldest {
			sum.Oldest = keepFirst(sum.Oldest, listedJobs, s, olderFirst)
		}
	}
	return sum
}
