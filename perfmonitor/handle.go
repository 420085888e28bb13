package perfmonitor

import (
	"math/bits"

	"github.com/systole/systole/trace"
)

// A Handle counts the jobs of one resource. It belongs to one goroutine at a
// time: its methods take no lock, and allocate only when the queue is longer
// than it has ever been. A nil Handle counts nothing.
//
// A handle keeps one stamp for each open job and one for each job of its longest
// queue, however many jobs pass through.
type Handle struct {
	// Jobs are numbered as they arrive, and the k-th completion ends job k. Which
	// job really left changes no figure, since all depend only on how many jobs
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

	// The short paths reach stamps through direct, which is nil while tracing, and
	// take completions before the tick ceiling, which is 0 until the jobs are
	// inside the window. So neither tracing nor the window costs them anything.
	direct  ring
	ceiling uint64

	firstArrival uint64
	// Among the completed jobs, the arrivals and completions outside the window.
	outsideArrivals, outsideCompletions uint64
	unpaired                            uint64 // completions in the window with no arrival
	anomalies                           uint64

	// The rest rarely changes, and keeps the next handle off the cache lines above.
	window                *trace.TickRange
	arrivals, completions *trace.Stream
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
	h.arrivals = w.Stream(trace.Series{Kind: trace.Arrival, Resource: h.resource})
	h.completions = w.Stream(trace.Series{Kind: trace.Completion, Resource: h.resource})
	h.direct = nil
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
		from, jobTicks := max(arrival, h.lastCompletion), h.jobTicks+(tick-arrival)
		if from <= tick && jobTicks >= h.jobTicks {
			h.busy += tick - from
			*stamp, h.head, h.lastCompletion, h.jobTicks = tick, head+1, tick, jobTicks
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
	if h.tail == 0 {
		h.firstArrival = tick
	}
	if h.tail-h.oldest == uint64(len(h.stamps)) {
		h.grow()
	}
	if h.arrivals == nil && h.completions == nil {
		h.direct = h.stamps
	}
	h.lastArrival = max(tick, h.lastArrival)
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
		if h.window.Contains(lastTick(0, tick)) {
			h.unpaired++
		}
		h.anomaly(NoArrival, tick, tick)
		return
	}
	arrival := *h.stamps.at(h.head)
	h.complete(arrival, max(tick, arrival, h.lastCompletion))
	if tick < arrival {
		h.anomaly(BeforeArrival, tick, h.lastCompletion)
	} else if tick < h.lastCompletion {
		h.anomaly(CompletionOutOfOrder, tick, h.lastCompletion)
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
	h.anomalies++
	if h.report != nil {
		h.report(Anomaly{Kind: kind, Resource: h.resource, Tick: tick, Earliest: earliest})
	}
}

func (h *Handle) completed() uint64 { return h.head - h.outsideCompletions + h.unpaired }

// activity returns the ticks from the first arrival through the last that a job
// was seen in.
func (h *Handle) activity() period {
	if h.tail == 0 {
		return period{}
	}
	return period{h.firstArrival, max(h.lastCompletion, saturatingAdd(h.lastArrival, 1))}
}

// counts returns the figures so far, with the open jobs staying to the end of
// the window. It changes nothing.
func (h *Handle) counts(window period) trace.Counts {
	c := trace.Counts{
		Resource: h.resource, Arrivals: h.head - h.outsideArrivals, Completions: h.completed(),
		Busy: h.busy, JobTicks: h.jobTicks, Peak: h.head - h.oldest, Anomalies: h.anomalies,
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
	return c
}

func saturatingAdd(a, b uint64) uint64 {
	sum, carry := bits.Add64(a, b, 0)
	return sum | -carry
}
