package perfmonitor

import (
	"errors"

	"github.com/systole/systole/trace"
)

// IntervalOptions configure an [IntervalCounter].
type IntervalOptions struct {
	// Length is the ticks in an interval, at least 1.
	Length uint64
	// Window, if set, limits the ticks counted, and the first interval starts with
	// it. Otherwise intervals start at the multiples of Length.
	Window *trace.TickRange
}

// An IntervalCounter turns a stream of rows into figures by interval, in memory
// that does not grow with the stream. It counts arrivals and completions as a
// monitor does, and the compute events of a PE that has none as [FromTrace] does.
//
// It emits a resource's intervals in order, from its first job through its last,
// each once, as soon as no later row can change it. For a resource with ids that
// is a few hundred jobs later, or tens of thousands if their arrivals are out of
// order. The rows of one resource must come in the order they were recorded, and
// the compute rows of one domain in order of tick.
type IntervalCounter struct {
	grid     grid
	monitor  PerfMonitor
	bySeries []*Handle
	computes *computeCounter
}

// NewIntervalCounter returns a counter that gives each interval to emit, which
// may keep it. An error from emit ends the counting.
func NewIntervalCounter(opts IntervalOptions, emit func(trace.Resource, *Interval) error) (*IntervalCounter, error) {
	if opts.Length == 0 {
		return nil, errors.New("perfmonitor: an interval must be at least 1 tick long")
	}
	if emit == nil {
		return nil, errors.New("perfmonitor: there is no function to take the intervals")
	}
	if err := checkWindow(opts.Window); err != nil {
		return nil, err
	}
	c := &IntervalCounter{grid: grid{window: periodOf(opts.Window), length: opts.Length, emit: emit}}
	c.monitor.window = opts.Window
	c.computes = newComputeCounter(&c.grid, nil)
	c.computes.silenced = func(r trace.Resource) bool { return c.monitor.byResource[r] != nil }
	return c, nil
}

// Add counts a row of the given series. It returns the first error from emit.
func (c *IntervalCounter) Add(row *trace.Row, series *trace.Series) error {
	if row == nil || series == nil || c.grid.emit == nil {
		return errors.New("perfmonitor: Add needs a row, its series, and a counter from NewIntervalCounter")
	}
	switch e := &row.First; {
	case !e.Kind.HasValue():
		c.handle(row.Series, series).play(markOf(e))
	case e.Kind == trace.Compute && c.monitor.window.Contains(e.Tick):
		c.computes.addRow(row, c.computes.count)
	}
	return c.grid.err
}

func (c *IntervalCounter) handle(number int, series *trace.Series) *Handle {
	if number >= len(c.bySeries) {
		c.bySeries = append(c.bySeries, make([]*Handle, number+1-len(c.bySeries))...)
	}
	if c.bySeries[number] == nil {
		h := c.monitor.Handle(series.Resource)
		if h.ledger == nil {
			h.servers = series.Servers
			h.logIntervals(&c.grid, 1)
		}
		c.bySeries[number] = h
	}
	return c.bySeries[number]
}

// Anomalies returns the number of arrivals and completions that were an [Anomaly].
// Those of a resource that several writers recorded may be so only because of the
// order they were read in.
func (c *IntervalCounter) Anomalies() (n uint64) {
	for _, h := range c.monitor.handles {
		n += h.anomalies
	}
	return n
}

// Close emits the remaining intervals. The last ends with the last tick that a
// job was seen in, and jobs that are still open stay until then.
func (c *IntervalCounter) Close() error {
	if c.grid.emit == nil {
		return nil
	}
	seen := c.computes.seen
	for _, h := range c.monitor.handles {
		seen = seen.cover(h.activity())
	}
	c.grid.window.end = min(c.grid.window.end, seen.end)
	finishIntervals(c.monitor.handles)
	c.computes.finish()
	return c.grid.err
}

func finishIntervals(handles []*Handle) {
	for _, h := range handles {
		if h.ledger != nil && h.ledger.intervals != nil {
			h.ledger.intervals.finish(h)
		}
	}
}
