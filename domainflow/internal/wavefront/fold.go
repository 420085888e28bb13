package wavefront

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
)

// A fold is a tile under way: its storage, and what it has to do in which ticks.
type fold struct {
	*mapping.Fold
	place  int
	shift  poly.Point
	stores []store // by recurrence

	jobs     []job
	products []product
	fetches  []fetch
}

// A store is a fold's values of one recurrence.
type store struct {
	*layout
	origin           int64
	values, elements []uint64 // elements is nil where they are not needed, or have a form
}

// at returns the address of p, for which Tau·p is t.
func (s *store) at(t int64, p *poly.Point) int64 { return s.origin + s.base(t) + s.address.Eval(p) }

// A scan visits one slice of a region in each tick from first through last.
type scan struct {
	cursor      poly.Cursor
	step        *poly.Point
	first, last int64
	origin      int64 // the tick of slice 0
	pace        int64 // slices for each tick: 1, or -1
}

// bind starts a scan on a region's points in one tile, and fails if there are none.
func (t *scan) bind(sweep *poly.Sweep, f mapping.FoldIndex, origin, pace int64) bool {
	if !sweep.Bind(&t.cursor, f[:]) || !t.cursor.Trim() {
		return false
	}
	t.step, t.origin, t.pace = &sweep.Step, origin, pace
	a, b := origin+pace*t.cursor.First, origin+pace*t.cursor.Last
	t.first, t.last = min(a, b), max(a, b)
	return true
}

func (t *scan) due(tick int64) bool { return t.first <= tick && tick <= t.last }

func (t *scan) slice(tick int64) int64 { return (tick - t.origin) * t.pace }

// rows returns a tick's rows in buffer, none longer than sim.Width.
func (t *scan) rows(buffer []poly.Row, tick int64) []poly.Row {
	rows := t.cursor.Rows(buffer[:0], t.slice(tick))
	for i := 0; i < len(rows); i++ { // the loop appends
		if rows[i].N > sim.Width {
			rest := poly.Row{At: rows[i].At, N: rows[i].N - sim.Width}
			rest.At.Advance(t.step, sim.Width)
			rows[i].N = sim.Width
			rows = append(rows, rest)
		}
	}
	return rows
}

// A job computes a zone.
type job struct {
	scan
	zone int
}

// A product is computed values that are read: it counts them, and spills those
// that other folds need.
type product struct {
	scan
	cell   *mapping.SweptCell
	number int   // of the cell
	life   int64 // ticks from a value to its last reader
	flows  []*sim.Flow
	queues []*queue
}

// A fetch brings values into a fold in the tick before it first reads them, or
// announces values that are preloaded.
type fetch struct {
	scan
	cell      *mapping.SweptCell
	from      queueKey
	shift     poly.Point // to the reader's PE
	stores    bool
	announces bool // these are the inject events
	again     bool // another fold has read these inputs before

	queue    *queue
	injector *sim.Injector
}

// planFold lists the scans of a fold, reusing f's memory.
func (e *Engine) planFold(f *fold, place int) {
	f.Fold, f.place = &e.Folds[place], place
	f.shift, f.jobs, f.products, f.fetches = e.Shift(f.Index), f.jobs[:0], f.products[:0], f.fetches[:0]
	for zone, z := range e.Jobs {
		if j := (job{zone: zone}); j.bind(z.Sweep, f.Index, f.Offset, 1) {
			f.jobs = append(f.jobs, j)
		}
	}
	for number := range e.Cells {
		c := &e.Cells[number]
		if p := (product{cell: c, number: number}); c.Injection == nil && p.bind(c.Sweep, f.Index, f.Offset, 1) {
			for _, use := range c.Uses {
				p.life = max(p.life, e.Folds[e.FoldAt(f.Index.Plus(1, use.Hop))].Offset+use.Delay-f.Offset)
			}
			f.products = append(f.products, p)
		}
		for use := range c.Uses {
			if c.Fetches(use) {
				e.planFetch(f, number, use)
			}
		}
	}
}

func (e *Engine) planFetch(f *fold, cell, use int) {
	c := &e.Cells[cell]
	u := &c.Uses[use]
	tile := f.Index.Plus(-1, u.Hop)
	x := fetch{cell: c, from: queueKey{cell, use, f.place}, shift: f.shift, stores: true}
	if !x.bind(c.Sweep, tile, f.Offset+u.Delay-1, 1) {
		return
	}
	offset := u.Offset.Point()
	e.shiftToReader(&x.shift, &offset)
	first := c.Injection != nil && e.FirstUse(&c.Cell, tile) == use
	x.announces, x.again = first && e.preloads[cell] == nil, !first
	f.fetches = append(f.fetches, x)
	if first && !x.announces {
		x.stores, x.announces = false, true
		x.bind(e.preloads[cell], tile, e.PreloadTick(f.Fold, e.PE[0].Const+x.shift[0]), -1)
		f.fetches = append(f.fetches, x)
	}
}

// A queue is values on their way from one fold to another. Both scan the same
// cell in the same order, so the values need no addresses.
type queue struct {
	values, elements []uint64
	taken            int
}

type queueKey struct{ cell, use, to int }

func (s *stepper) queue(key queueKey) *queue {
	q := s.queues[key]
	if q == nil {
		if last := len(s.spareQueues) - 1; last >= 0 {
			q, s.spareQueues = s.spareQueues[last], s.spareQueues[:last]
		} else {
			q = new(queue)
		}
		s.queues[key] = q
	}
	return q
}

// open starts the next fold.
func (s *stepper) open(place int) {
	var f *fold
	if last := len(s.spareFolds) - 1; last >= 0 {
		f, s.spareFolds = s.spareFolds[last], s.spareFolds[:last]
	} else {
		f = s.newFold()
	}
	s.planFold(f, place)
	for i := range f.stores {
		f.stores[i].origin = s.origin(f.stores[i].layout, f.Index)
	}
	for i := range f.products {
		p := &f.products[i]
		p.flows = s.flowsOf[p.number]
		for use := range p.cell.Uses {
			if p.cell.Fetches(use) {
				p.queues = append(p.queues, s.queue(queueKey{p.number, use, s.FoldAt(f.Index.Plus(1, p.cell.Uses[use].Hop))}))
			}
		}
	}
	for i := range f.fetches {
		if x := &f.fetches[i]; x.cell.Injection != nil {
			x.injector = s.run.Injector(x.cell.Injection)
		} else {
			x.queue = s.queue(x.from)
		}
	}
	s.active, s.byPlace[place] = append(s.active, f), f
}

func (s *stepper) newFold() *fold {
	f := &fold{stores: make([]store, len(s.layouts))}
	for i := range f.stores {
		l := &s.layouts[i]
		f.stores[i] = store{layout: l, values: sim.Dense[uint64](int(l.words))}
		if s.run.Tap != nil && s.elements[i] == nil {
			f.stores[i].elements = sim.Dense[uint64](int(l.words))
		}
	}
	return f
}

// closeEnded recycles the folds that have nothing to do after a tick.
func (s *stepper) closeEnded(tick int64) {
	s.active = slices.DeleteFunc(s.active, func(f *fold) bool {
		if f.End > tick {
			return false
		}
		for i := range f.fetches {
			if q := f.fetches[i].queue; q != nil {
				*q = queue{values: q.values[:0], elements: q.elements[:0]}
				s.spareQueues = append(s.spareQueues, q)
				delete(s.queues, f.fetches[i].from)
			}
		}
		s.spareFolds, s.byPlace[f.place] = append(s.spareFolds, f), nil
		return true
	})
}
