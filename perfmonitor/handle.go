package perfmonitor

import (
	"fmt"

	"github.com/systole/systole/trace"
)

// A Handle counts the jobs of one resource. It belongs to one goroutine at a
// time: its methods take no lock, and allocate only when the queue is longer
// than it has ever been. A nil Handle counts nothing.
//
// However many jobs pass through, a handle keeps one stamp for each open job and
// one for each job of its longest queue. With ids or several servers it also
// keeps those of the last few thousand jobs, or tens of thousands if arrivals come
// out of order or a job stays that long.
type Handle struct {
	// Jobs with no id are numbered as they arrive, and the k-th completion ends job
	// k. Which really left changes no figure, since all depend only on how many
	// are present in each tick. Job k's stamp is stamps.at(k):
	//
	//	oldest ≤ k < head   its completion
	//	head ≤ k < tail     its arrival; the job is open
	//
	// head−oldest is the peak queue length. A job raises the peak by one if it
	// arrived before job oldest completed, and otherwise oldest moves on.
	stamps             ring
	oldest, head, tail uint64

	lastArrival, lastCompletion uint64
	busy, jobTicks              uint64 // of the completed jobs, inside the window

	// The short paths reach stamps through direct, which is nil with a writer or a
	// ledger, and take completions before the tick ceiling, which is 0 until the
	// jobs are inside the window. So none of the three costs them anything.
	direct  ring
	ceiling uint64

	firstArrival uint64
	// Among the completed jobs, the arrivals and completions outside the window.
	outsideArrivals, outsideCompletions uint64
	unpaired                            uint64 // completions in the window with no arrival
	anomalies                           uint64

	// The rest rarely changes, and keeps the next handle off the cache lines above.
	window                *trace.TickRange
	ledger                *ledger
	writer                *trace.Writer
	arrivals, completions *trace.Stream
	servers               trace.Servers
	resource              trace.Resource
	report                func(Anomaly)
}

// A ring holds the stamps of consecutive jobs. Its length is a power of two.
type ring []uint64

func (r ring) at(job uint64) *uint64 { return &r[int(job)&(len(r)-1)] }

// minStamps fills a cache line, so that no two handles share one.
const minStamps = 8

// Trace makes the handle also record each later arrival and completion through
// w, which must belong to the handle's goroutine. A nil w stops that.
func (h *Handle) Trace(w *trace.Writer) {
	if h == nil {
		return
	}
	h.writer = w
	h.arrivals = w.Stream(trace.Series{Kind: trace.Arrival, Resource: h.resource, Servers: h.servers})
	h.completions = w.Stream(trace.Series{Kind: trace.Completion, Resource: h.resource, Servers: h.servers})
	h.direct = nil
}

// SetServers says how many jobs the resource can serve at once, or with
// [trace.Delay] that no job ever waits there. Otherwise one server is assumed.
// It is an error to set them once the handle has counted a job.
func (h *Handle) SetServers(servers trace.Servers) error {
	switch {
	case h == nil:
		return nil
	case !servers.Valid():
		return fmt.Errorf("perfmonitor: %s cannot have %d servers", Label(h.resource), servers)
	case h.hasCounted():
		return fmt.Errorf("perfmonitor: the servers of %s must be set before its first arrival or completion", Label(h.resource))
	}
	h.servers = servers
	if servers > 1 {
		h.openLedger()
	}
	h.Trace(h.writer)
	return nil
}

func (h *Handle) hasCounted() bool {
	return h.tail > 0 || h.anomalies > 0 || h.ledger != nil && h.ledger.jobs != nil
}

// Arrival counts a job that reaches the resource at tick.
func (h *Handle) Arrival(tick uint64) { h.arrive(tick, (*Handle).arriveCarefully) }

// arrive takes its slow path as a parameter, which the compiler charges less for
// than a named call. That is what lets Arrival be inlined in the host's loop.
func (h *Handle) arrive(tick uint64, carefully func(*Handle, uint64)) {
	if h == nil || tick < h.lastArrival || h.tail-h.oldest >= uint64(len(h.direct)) {
		carefully(h, tick)
		return
	}
	h.direct[int(h.tail)&(len(h.direct)-1)] = tick
	h.tail++
	h.lastArrival = tick
}

// Completion counts a job that has left the resource by tick.
//
//go:nosplit
func (h *Handle) Completion(tick uint64) {
	if h == nil {
		return
	}
	if stamps, head := h.direct, h.head; len(stamps) > 0 && head != h.tail && tick < h.ceiling {
		stamp := stamps.at(head)
		arrival := *stamp
		from := max(arrival, h.lastCompletion)
		jobTicks := h.jobTicks + (tick - arrival)
		if from <= tick && jobTicks >= h.jobTicks {
			h.busy += tick - from
			h.jobTicks = jobTicks
			*stamp, h.lastCompletion = tick, tick
			h.head = head + 1
			if *stamps.at(h.oldest) <= arrival {
				h.oldest++
			}
			return
		}
	}
	h.completeCarefully(tick)
}

func (h *Handle) arriveCarefully(tick uint64) {
	if h == nil {
		return
	}
	h.arrivals.Mark(tick)
	h.lastArrival = max(tick, h.lastArrival, h.ledger.earliest())
	if h.tail == 0 {
		h.firstArrival = h.lastArrival
	}
	if h.tail-h.oldest == uint64(len(h.stamps)) {
		h.grow()
	}
	if h.ledger != nil {
		h.ledger.arrive(h.lastArrival)
	} else if h.arrivals == nil && h.completions == nil {
		h.direct = h.stamps
	}
	*h.stamps.at(h.tail) = h.lastArrival
	h.tail++
	if tick < h.lastArrival {
		h.anomaly(ArrivalOutOfOrder, tick, h.lastArrival)
	}
}

func (h *Handle) grow() {
	stamps := make(ring, max(2*len(h.stamps), minStamps))
	for job := h.oldest; job != h.tail; job++ {
		*stamps.at(job) = *h.stamps.at(job)
	}
	h.stamps = stamps
}

func (h *Handle) completeCarefully(tick uint64) {
	h.completions.Mark(tick)
	if h.head == h.tail {
		h.completeUnpaired(tick)
		h.anomaly(NoArrival, tick, tick)
		return
	}
	arrival := *h.stamps.at(h.head)
	h.complete(arrival, max(tick, arrival, h.lastCompletion, h.ledger.earliest()))
	if tick < arrival {
		h.anomaly(BeforeArrival, tick, h.lastCompletion)
	} else if tick < h.lastCompletion {
		h.anomaly(CompletionOutOfOrder, tick, h.lastCompletion)
	}
}

// completeUnpaired counts a completion with no arrival, which takes no time.
func (h *Handle) completeUnpaired(tick uint64) {
	if h.window.Contains(lastTick(0, tick)) {
		h.unpaired++
	}
	if h.ledger != nil && h.ledger.intervals != nil {
		h.ledger.intervals.complete(lastTick(0, tick))
	}
}

// complete ends the first open job, and counts the part of it in the window.
func (h *Handle) complete(arrival, completion uint64) {
	if !h.window.Contains(arrival) {
		h.outsideArrivals++
	}
	if !h.window.Contains(lastTick(arrival, completion)) {
		h.outsideCompletions++
	}
	window := periodOf(h.window)
	from, to := max(arrival, window.start), min(completion, window.end)
	h.busy += ticksBetween(max(from, h.lastCompletion), to)
	h.jobTicks = saturatingAdd(h.jobTicks, ticksBetween(from, to))
	*h.stamps.at(h.head), h.lastCompletion = completion, completion
	h.head++
	if from >= window.end || *h.stamps.at(h.oldest) <= from {
		h.oldest++
	}
	if arrival >= window.start {
		h.ceiling = window.end
	}
	if l := h.ledger; l != nil {
		l.completions = append(l.completions, completion)
		if l.intervals != nil {
			l.intervals.complete(lastTick(arrival, completion))
		}
		if l.isDue() {
			h.settle()
		}
	}
}

// lastTick returns the tick that a completion is counted in: the last one its
// job was present in, or the tick of arrival if the job took no time.
func lastTick(arrival, completion uint64) uint64 {
	if completion > arrival {
		return completion - 1
	}
	return arrival
}

func (h *Handle) anomaly(kind AnomalyKind, tick, earliest uint64) {
	h.note(Anomaly{Kind: kind, Tick: tick, Earliest: earliest})
}

func (h *Handle) note(a Anomaly) {
	h.anomalies++
	if h.report != nil {
		a.Resource = h.resource
		h.report(a)
	}
}

func (h *Handle) completed() uint64 { return h.head - h.outsideCompletions + h.unpaired }

// activity returns the ticks from the first arrival through the last that a job
// was seen in.
func (h *Handle) activity() (seen period) {
	if h.tail > 0 {
		seen = period{h.firstArrival, max(h.lastCompletion, saturatingAdd(h.lastArrival, 1))}
	}
	if h.ledger != nil && h.ledger.jobs != nil {
		seen = seen.cover(h.ledger.jobs.seen)
	}
	return seen
}

// counts returns the figures so far, with the open jobs staying to the end of
// the window. It changes nothing.
func (h *Handle) counts(window period) trace.Counts {
	c := trace.Counts{
		Resource: h.resource, Arrivals: h.head - h.outsideArrivals, Completions: h.completed(),
		Busy: h.busy, JobTicks: h.jobTicks, Peak: h.head - h.oldest, Anomalies: h.anomalies, Servers: h.servers,
	}
	for job := h.head; job != h.tail; job++ {
		arrival := *h.stamps.at(job)
		if h.window.Contains(arrival) {
			c.Arrivals++
		}
		from := max(arrival, window.start)
		if from >= window.end {
			continue
		}
		if job == h.head {
			c.Busy += ticksBetween(max(from, h.lastCompletion), window.end)
		}
		c.JobTicks = saturatingAdd(c.JobTicks, window.end-from)
		if oldest := job - c.Peak; oldest >= h.head || *h.stamps.at(oldest) > from {
			c.Peak++
		}
	}
	if h.ledger != nil {
		h.ledger.storeIn(&c, window)
	}
	return c
}
