package perfmonitor

import (
	"math"
	"slices"

	"github.com/systole/systole/trace"
)

const (
	// settleBatch is the fewest stamps that are worth sorting at once.
	settleBatch = 1 << 11
	// lateCalls is how many later arrivals may be reported before an arrival with an
	// id, and later completions before a completion. It bounds what a ledger keeps.
	lateCalls = 1 << 14
	// firstLateArrival takes its place while all arrivals have come in order, which
	// spares most hosts the memory.
	firstLateArrival = 256
)

// A ledger finds the load of a handle that needs more than first-in first-out
// pairing can give: one with ids, several servers or intervals.
//
// It collects stamps in any order. Now and then it settles: it sorts them, counts
// the ticks that no later call can change, and forgets those ticks' stamps.
type ledger struct {
	occupancy
	settled load
	due     int // the number of stamps at which to settle next
	batch   int // the fewest new stamps between two settlements

	unordered bool // an arrival has come after a later one

	jobs      *identified  // nil until a job has an id
	intervals *intervalLog // nil unless they were asked for

	// The arrays that the stamps lie in, so that each settlement can reuse them.
	arrivalRoom, completionRoom, scratch []uint64
}

// openLedger makes a ledger take over the load that h has counted by itself.
func (h *Handle) openLedger() *ledger {
	if h.ledger != nil {
		return h.ledger
	}
	l := &ledger{due: settleBatch, batch: settleBatch}
	l.now = h.lastArrival
	if h.head != h.tail {
		l.now = *h.stamps.at(h.head)
	}
	for job := h.head; job != h.tail; job++ {
		l.arrivals = append(l.arrivals, *h.stamps.at(job))
	}
	// Completions that were reported ahead of now become stamps again.
	l.settled = load{busy: h.busy, jobTicks: h.jobTicks, peak: h.head - h.oldest}
	ahead := func(tick uint64) uint64 { return period{l.now, tick}.intersect(periodOf(h.window)).ticks() }
	l.settled.busy -= ahead(h.lastCompletion)
	for job := h.oldest; job != h.head; job++ {
		if completion := *h.stamps.at(job); completion > l.now {
			l.completions = append(l.completions, completion)
			l.settled.jobTicks -= ahead(completion)
			l.present++
		}
	}
	h.ledger = l
	h.direct = nil
	return l
}

// earliest returns the least stamp that the ledger can still take.
func (l *ledger) earliest() uint64 {
	if l == nil {
		return 0
	}
	return l.now
}

func (l *ledger) arrive(tick uint64) {
	l.arrivals = append(l.arrivals, tick)
	if l.intervals != nil {
		l.intervals.arrive(tick)
	}
}

func (l *ledger) isDue() bool { return len(l.arrivals)+len(l.completions) >= l.due }

func (l *ledger) sort() {
	if !slices.IsSorted(l.arrivals) {
		l.unordered = true
		l.scratch = sortStamps(l.arrivals, l.scratch)
	}
	if !slices.IsSorted(l.completions) {
		l.scratch = sortStamps(l.completions, l.scratch)
	}
}

// settle counts the ticks that no later call can change.
func (h *Handle) settle() {
	l := h.ledger
	l.sort()
	h.advance(h.horizon())

	// The next settlement goes over these stamps and the open jobs again, so it
	// waits for at least as many new ones.
	kept := len(l.arrivals) + len(l.completions)
	l.due = kept + max(l.batch, kept, l.jobs.room())
	l.arrivalRoom = append(slices.Grow(l.arrivalRoom[:0], l.due), l.arrivals...)
	l.completionRoom = append(slices.Grow(l.completionRoom[:0], l.due), l.completions...)
	l.arrivals, l.completions = l.arrivalRoom, l.completionRoom
}

func (h *Handle) advance(to uint64) {
	l := h.ledger
	if l.intervals != nil {
		l.intervals.advance(h, to)
	} else {
		l.settled.add(l.advance(to, periodOf(h.window), h.servers))
	}
}

// horizon returns the least stamp that a later call can rightly have. The
// ledger's stamps must be sorted.
func (h *Handle) horizon() uint64 {
	l := h.ledger
	completion := uint64(math.MaxUint64)
	if h.head != h.tail {
		completion = max(*h.stamps.at(h.head), h.lastCompletion)
	}
	arrival := h.lastArrival
	if l.jobs != nil {
		arrival = fromEnd(l.arrivals, firstLateArrival)
		if l.unordered {
			arrival = fromEnd(l.arrivals, lateCalls)
		}
		for _, opened := range l.jobs.open.all() {
			completion = min(completion, opened)
		}
		completion = max(completion, fromEnd(l.completions, lateCalls+l.jobs.room()))
	}
	return max(min(arrival, completion), l.now)
}

// fromEnd returns the stamp that has n others after it, or 0 if there is none.
func fromEnd(stamps []uint64, n int) uint64 {
	if len(stamps) <= n {
		return 0
	}
	return stamps[len(stamps)-1-n]
}

// storeIn completes the counts of a handle, with its open jobs staying to the end
// of the window. It changes no figure.
func (l *ledger) storeIn(c *trace.Counts, window period) {
	l.sort()
	sum, rest := l.settled, l.occupancy
	sum.add(rest.advance(window.end, window, c.Servers))
	sum.storeIn(c)
	if l.jobs != nil {
		c.Arrivals += l.jobs.arrivals
		c.Completions += l.jobs.completions
		c.Jobs = l.jobs.counts(window)
	}
}
