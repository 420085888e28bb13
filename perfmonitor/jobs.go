package perfmonitor

import (
	"cmp"
	"math"
	"slices"

	"github.com/systole/systole/trace"
)

// countComputes counts the jobs of each PE from the compute events in ticks.
func countComputes(r *trace.Reader, ticks *trace.TickRange, stored *trace.Tally) (trace.Tally, error) {
	c := jobCounter{pes: map[peKey]*peJobs{}, strides: map[trace.Coord]int{}, extra: map[job]struct{}{}}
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

	run := c.seen
	if stored != nil {
		run = run.cover(period{stored.Start, saturatingAdd(stored.Start, stored.Ticks)})
	} else if ticks != nil {
		// Only the other ticks can tell the extent of the array and of the run.
		err = cmp.Or(err, c.survey(r))
		run = c.seen
	}
	window := run.intersect(periodOf(ticks))

	slices.SortFunc(c.order[known:], func(a, b *peJobs) int {
		return cmp.Or(cmp.Compare(a.domain, b.domain), a.place.Compare(b.place))
	})
	t := trace.Tally{Start: window.start, Ticks: window.ticks(), Counts: make([]trace.Counts, len(c.order))}
	for i, pe := range c.order {
		t.Counts[i] = trace.Counts{
			Resource: trace.Resource{Domain: pe.domain, Kind: kindPE, PE: pe.place},
			Arrivals: pe.jobs, Completions: pe.jobs, JobTicks: pe.jobs, Busy: pe.busy, Peak: pe.peak,
		}
	}
	return t, err
}

// A jobCounter turns rows of compute events, in order of tick, into jobs. Its
// memory grows with the PEs and with the jobs of one tick, not with the trace.
type jobCounter struct {
	pes     map[peKey]*peJobs
	order   []*peJobs
	strides map[trace.Coord]int // numbers each step between the PEs of a row, from 1
	extra   map[job]struct{}    // the jobs of this tick besides each PE's first
	last    rowShape
	point   trace.Coord // of the event being visited
	seen    period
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

	tick, inTick     uint64 // the latest tick with a job, and the jobs in it
	jobs, busy, peak uint64
	point            trace.Coord // of the first job in that tick
	peKey
}

type job struct {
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
func (c *jobCounter) survey(r *trace.Reader) error {
	return c.eachRow(r, nil, func(*peJobs, uint64, *trace.Coord) {})
}

func (c *jobCounter) eachRow(r *trace.Reader, ticks *trace.TickRange, visit visitor) error {
	for row, err := range r.Rows(trace.Filter{Ticks: ticks, Kinds: []trace.Kind{trace.Compute}}) {
		if err != nil {
			return err
		}
		e := &row.First
		shape := rowShape{e.Tick, row.Len(), peKey{e.Domain, e.PE}, row.Step.PE, e.Point, row.Step.Point}
		if shape == c.last {
			continue // another recurrence at the same points
		}
		if e.Tick != c.last.tick && len(c.extra) > 0 {
			clear(c.extra)
		}
		c.last = shape
		c.seen = c.seen.cover(period{min(e.Tick, math.MaxUint64-1), saturatingAdd(e.Tick, 1)})
		c.walk(&c.last, visit)
	}
	return nil
}

// walk visits the PE and the point of each event of a row.
func (c *jobCounter) walk(row *rowShape, visit visitor) {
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
			pe.next, pe.stride = c.pe(key), stride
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

func (c *jobCounter) pe(key peKey) *peJobs {
	pe := c.pes[key]
	if pe == nil {
		pe = &peJobs{peKey: key}
		c.pes[key], c.order = pe, append(c.order, pe)
	}
	return pe
}

// count takes in one event, which may belong to a job already counted.
func (c *jobCounter) count(pe *peJobs, tick uint64, point *trace.Coord) {
	switch {
	case pe.tick != tick || pe.jobs == 0:
		pe.tick, pe.inTick, pe.point = tick, 0, *point
		pe.busy++
	case pe.point == *point:
		return
	default:
		before := len(c.extra)
		c.extra[job{pe, *point}] = struct{}{}
		if len(c.extra) == before {
			return
		}
	}
	pe.jobs++
	pe.inTick++
	pe.peak = max(pe.peak, pe.inTick)
}
