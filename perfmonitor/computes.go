package perfmonitor

import (
	"cmp"
	"math"
	"slices"

	"github.com/systole/systole/trace"
)

// countComputes counts the jobs of each PE from the compute events in the window.
func (a *analysis) countComputes() (trace.Tally, error) {
	r, ticks, stored := a.reader, a.window, a.stored
	c := newComputeCounter(a.grid, a.serversOf)
	if stored != nil {
		// PEs that are idle in the window still count towards its utilization, but
		// not those whose work was never recorded as events.
		type array struct {
			domain string
			rank   int
		}
		recorded := map[array]bool{}
		for _, s := range r.Series() {
			if s.Kind == trace.Compute {
				recorded[array{s.Domain, s.PERank}] = true
			}
		}
		for i := range stored.Counts {
			resource := &stored.Counts[i].Resource
			if resource.Kind == kindPE && resource.Name == "" && recorded[array{resource.Domain, resource.PE.Rank()}] {
				c.pe(peKey{resource.Domain, resource.PE})
			}
		}
	}
	known := len(c.order)
	err := c.eachRow(r, ticks, c.count)

	extent := c.seen
	if stored != nil {
		extent = extent.cover(period{stored.Start, saturatingAdd(stored.Start, stored.Ticks)})
	} else if ticks != nil {
		// Only the other ticks can tell the extent of the array and of the run.
		err = cmp.Or(err, c.survey(r))
		extent = c.seen
	}
	window := extent.intersect(periodOf(ticks))
	if a.grid != nil {
		a.grid.window.end = window.end
		c.finish()
	}

	slices.SortFunc(c.order[known:], func(a, b *peJobs) int {
		return cmp.Or(cmp.Compare(a.domain, b.domain), a.place.Compare(b.place))
	})
	t := trace.Tally{Start: window.start, Ticks: window.ticks(), Counts: make([]trace.Counts, len(c.order))}
	for i, pe := range c.order {
		pe.earlier.add(pe.load)
		t.Counts[i] = pe.counts(&pe.earlier)
	}
	return t, err
}

// A computeCounter turns rows of compute events, in order of tick, into jobs. Its
// memory grows with the PEs and with the jobs of one tick, not with the trace.
type computeCounter struct {
	pes     map[peKey]*peJobs
	order   []*peJobs
	strides map[trace.Coord]int // numbers each step between the PEs of a row, from 1
	extra   map[peJob]struct{}  // the jobs of this tick besides each PE's first
	last    rowShape
	point   trace.Coord // of the event being visited
	seen    period

	grid      *grid                              // nil unless intervals were asked for
	serversOf func(trace.Resource) trace.Servers // may be nil
	silenced  func(trace.Resource) bool          // whether to send none of a PE's intervals; may be nil
}

func newComputeCounter(g *grid, serversOf func(trace.Resource) trace.Servers) *computeCounter {
	return &computeCounter{
		pes: map[peKey]*peJobs{}, strides: map[trace.Coord]int{}, extra: map[peJob]struct{}{},
		grid: g, serversOf: serversOf,
	}
}

type peKey struct {
	domain string
	place  trace.Coord
}

type peJobs struct {
	// next is the PE one stride away. Rows cross the array along the same lines
	// tick after tick, so following it spares nearly every event a map lookup.
	next   *peJobs
	stride int

	tick, inTick uint64      // the latest tick with a job, and the jobs in it
	point        trace.Coord // of the first job in that tick
	load         load        // in the interval of that tick; each job adds one to jobTicks
	intervalEnd  uint64
	servers      trace.Servers

	earlier load // of the intervals before
	peKey
}

func (key *peKey) resource() trace.Resource {
	return trace.Resource{Domain: key.domain, Kind: kindPE, PE: key.place}
}

func (pe *peJobs) counts(l *load) trace.Counts {
	c := trace.Counts{Resource: pe.resource(), Arrivals: l.jobTicks, Completions: l.jobTicks, Servers: pe.servers}
	l.storeIn(&c)
	return c
}

type peJob struct {
	pe    *peJobs
	point trace.Coord
}

// A rowShape is all that decides which jobs a row belongs to.
type rowShape struct {
	tick                     uint64
	events                   int
	first                    peKey
	peStep, point, pointStep trace.Coord
}

// A visitor takes the PE, the tick and the lattice point of an event.
type visitor func(pe *peJobs, tick uint64, point *trace.Coord)

// survey finds every PE and tick of the trace, and counts nothing.
func (c *computeCounter) survey(r *trace.Reader) error {
	return c.eachRow(r, nil, func(*peJobs, uint64, *trace.Coord) {})
}

func (c *computeCounter) eachRow(r *trace.Reader, ticks *trace.TickRange, visit visitor) error {
	for row, err := range r.Rows(trace.Filter{Ticks: ticks, Kinds: []trace.Kind{trace.Compute}}) {
		if err != nil {
			return err
		}
		c.addRow(row, visit)
	}
	return nil
}

func (c *computeCounter) addRow(row *trace.Row, visit visitor) {
	e := &row.First
	shape := rowShape{e.Tick, row.Len(), peKey{e.Domain, e.PE}, row.Step.PE, e.Point, row.Step.Point}
	if shape == c.last {
		return // another recurrence at the same points
	}
	if e.Tick != c.last.tick && len(c.extra) > 0 {
		clear(c.extra)
	}
	c.last = shape
	c.seen = c.seen.cover(period{min(e.Tick, math.MaxUint64-1), saturatingAdd(e.Tick, 1)})
	c.walk(&c.last, visit)
}

// walk visits the PE and the point of each event of a row.
func (c *computeCounter) walk(row *rowShape, visit visitor) {
	c.point = row.point
	pe, point := c.pe(row.first), &c.point
	visit(pe, row.tick, point)
	if row.events == 1 {
		return
	}
	stride := c.strides[row.peStep]
	if stride == 0 {
		stride = len(c.strides) + 1
		c.strides[row.peStep] = stride
	}
	for range row.events - 1 {
		if pe.stride != stride {
			key := pe.peKey
			advance(&key.place, &row.peStep)
			pe.next = c.pe(key)
			pe.stride = stride
		}
		pe = pe.next
		advance(point, &row.pointStep)
		visit(pe, row.tick, point)
	}
}

func advance(c, step *trace.Coord) {
	at := c.Slice()
	for i, d := range step.Slice() {
		at[i] += d
	}
}

func (c *computeCounter) pe(key peKey) *peJobs {
	pe := c.pes[key]
	if pe == nil {
		pe = &peJobs{peKey: key}
		if c.serversOf != nil {
			pe.servers = c.serversOf(key.resource())
		}
		c.pes[key] = pe
		c.order = append(c.order, pe)
	}
	return pe
}

// count takes in one event, which may belong to a job already counted.
func (c *computeCounter) count(pe *peJobs, tick uint64, point *trace.Coord) {
	switch {
	case pe.tick != tick || pe.inTick == 0:
		if c.grid != nil && tick >= pe.intervalEnd {
			c.sendBefore(pe, c.grid.number(tick))
		}
		pe.tick, pe.point = tick, *point
		pe.inTick = 0
		pe.load.busy++
	case pe.point == *point:
		return
	default:
		before := len(c.extra)
		c.extra[peJob{pe, *point}] = struct{}{}
		if len(c.extra) == before {
			return
		}
	}
	pe.inTick++
	pe.load.jobTicks++
	pe.load.peak = max(pe.load.peak, pe.inTick)
	if int64(pe.inTick) <= int64(pe.servers) {
		pe.load.serverTicks++
	}
}

// sendBefore sends a PE's intervals from that of its latest job until the given one.
func (c *computeCounter) sendBefore(pe *peJobs, until uint64) {
	pe.intervalEnd = c.grid.interval(until).end
	if pe.inTick == 0 || c.silenced != nil && c.silenced(pe.resource()) {
		return
	}
	for number := c.grid.number(pe.tick); number < until && c.grid.err == nil; number++ {
		c.grid.send(number, new(pe.counts(&pe.load)))
		pe.earlier.add(pe.load)
		pe.load = load{}
	}
}

// finish sends each PE's last interval.
func (c *computeCounter) finish() {
	for _, pe := range c.order {
		c.sendBefore(pe, c.grid.number(pe.tick)+1)
	}
}
