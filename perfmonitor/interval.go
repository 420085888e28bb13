package perfmonitor

import (
	"math"

	"github.com/systole/systole/trace"
)

// An Interval is what one resource did in a stretch of ticks, counted as a window
// is. Its fields mean what they do in [ResourceStats].
type Interval struct {
	Start uint64 `json:"start"`
	Ticks uint64 `json:"ticks"` // fewer in the last, which ends with the window

	Arrivals    uint64 `json:"arrivals"`
	Completions uint64 `json:"completions"`
	Busy        uint64 `json:"busy"`
	PeakQueue   uint64 `json:"peak_queue"`

	Utilization float64  `json:"utilization"`
	Throughput  float64  `json:"throughput"`
	MeanQueue   float64  `json:"mean_queue"`
	Latency     *Latency `json:"latency,omitempty"` // nil if no job with an id completed
}

// Intervals are the successive intervals of one resource.
type Intervals []Interval

// A grid cuts a window into intervals, numbered from 0, and passes on the figures
// of each once they are final.
type grid struct {
	window period
	length uint64
	emit   func(trace.Resource, *Interval) error
	err    error // the first from emit, which ends the counting
}

// number returns the interval that a tick is in, or else the first.
func (g *grid) number(tick uint64) uint64 { return ticksBetween(g.window.start, tick) / g.length }

func (g *grid) interval(number uint64) period {
	start := saturatingAdd(g.window.start, saturatingMul(number, g.length))
	return period{start, min(saturatingAdd(start, g.length), g.window.end)}
}

// size returns the number of intervals in the window.
func (g *grid) size() uint64 {
	if g.window.ticks() == 0 {
		return 0
	}
	return g.number(g.window.end-1) + 1
}

func (g *grid) send(number uint64, c *trace.Counts) {
	p := g.interval(number)
	if g.err != nil || p.ticks() == 0 {
		return
	}
	r := analyseResource(c, p.ticks(), 1)
	i := &Interval{
		Start: p.start, Ticks: p.ticks(),
		Arrivals: r.Arrivals, Completions: r.Completions, Busy: r.Busy, PeakQueue: r.PeakQueue,
		Utilization: r.Utilization, Throughput: r.Throughput, MeanQueue: r.MeanQueue, Latency: r.Latency,
	}
	g.err = g.emit(c.Resource, i)
}

// An intervalLog holds the intervals of one handle that are not final yet.
type intervalLog struct {
	grid    *grid
	pending map[uint64]*intervalCounts
	next    uint64 // the first of them
	begun   bool   // some ticks of next have been counted, so no earlier one can follow
	load    load   // of next, so far
}

type intervalCounts struct {
	arrivals, completions uint64
	jobs                  *trace.JobCounts
}

// logIntervals makes a new handle report its intervals, settling after batch stamps.
func (h *Handle) logIntervals(g *grid, batch int) {
	l := h.openLedger()
	l.intervals = &intervalLog{grid: g, pending: map[uint64]*intervalCounts{}, next: math.MaxUint64}
	l.batch = batch
	l.due = batch
}

// at returns the counts that a call at tick adds to, or nil outside the window.
func (log *intervalLog) at(tick uint64) *intervalCounts {
	number := log.grid.number(tick)
	if !log.begun {
		log.next = min(log.next, number)
	}
	if tick < log.grid.window.start || tick >= log.grid.window.end {
		return nil
	}
	number = max(number, log.next)
	c := log.pending[number]
	if c == nil {
		c = new(intervalCounts)
		log.pending[number] = c
	}
	return c
}

func (log *intervalLog) arrive(tick uint64) {
	if c := log.at(tick); c != nil {
		c.arrivals++
	}
}

// complete counts a job in the last tick that it was present.
func (log *intervalLog) complete(last uint64) *intervalCounts {
	c := log.at(last)
	if c != nil {
		c.completions++
	}
	return c
}

func (log *intervalLog) completeJob(last, latency uint64) {
	c := log.complete(last)
	if c == nil {
		return
	}
	if c.jobs == nil {
		c.jobs = new(trace.JobCounts)
	}
	c.jobs.Latencies.Add(latency)
}

// advance moves h's ledger on to a tick, and sends the intervals that end before
// it. One that ends at the tick may yet get a completion.
func (log *intervalLog) advance(h *Handle, to uint64) {
	for log.hasMore() && log.grid.interval(log.next).end < to {
		log.send(h)
	}
	log.count(h, to)
}

// finish sends the intervals through the last that has a job.
func (log *intervalLog) finish(h *Handle) {
	l := h.ledger
	l.sort()
	for log.hasMore() && (len(log.pending) > 0 || log.load.busy > 0 || l.present > 0 || len(l.arrivals) > 0) {
		log.send(h)
	}
}

func (log *intervalLog) hasMore() bool { return log.next < log.grid.size() && log.grid.err == nil }

func (log *intervalLog) count(h *Handle, to uint64) {
	more := h.ledger.advance(to, log.grid.window, h.servers)
	h.ledger.settled.add(more)
	log.load.add(more)
	log.begun = log.begun || to > log.grid.interval(log.next).start
}

func (log *intervalLog) send(h *Handle) {
	log.count(h, log.grid.interval(log.next).end)
	c := trace.Counts{Resource: h.resource, Servers: h.servers}
	log.load.storeIn(&c)
	if calls := log.pending[log.next]; calls != nil {
		c.Arrivals = calls.arrivals
		c.Completions = calls.completions
		c.Jobs = calls.jobs
		delete(log.pending, log.next)
	}
	log.grid.send(log.next, &c)
	log.load = load{}
	log.next++
}
