package sim

import (
	"fmt"

	"github.com/systole/systole/domainflow/internal/lanes"
	"github.com/systole/systole/domainflow/internal/poly"
)

// MaxShapes bounds the shapes of one region whose geometry a run keeps for reuse.
const MaxShapes = 1 << 12

// A Site is where and when a routine works: in a fold, or on its way to an output.
type Site struct {
	Stores []Store // which [Address.Store] numbers
	Queue  Queue
	Shift  poly.Point // from the mapping's PEs to the true ones
	Offset int64      // from a slice's lead to its tick
}

// A Queue holds the values of a cut, and their elements, in the order that they are visited.
type Queue struct{ Values, Elements lanes.Buffer }

// A Store is a buffer, and what to add to an address in it.
type Store struct {
	lanes.Buffer
	Origin int64
}

// A Task runs a routine on one slab, a slice in each of its ticks.
type Task struct {
	*Routine
	next, last, pace  int64 // ticks
	order             uint64
	sibling           *Task // in a slot of the wheel
	shape             lanes.Shape
	rowsGrow, lenGrow int64
	alike             bool // its slices, of which it has run one, have one shape
	eventsInSlice     uint64
	cursors           []cursor
	// coords has the coordinates of the routine's events at the start of the
	// slice, then what a slice adds to them, then what a row does.
	coords []int32

	slab   *poly.Slab
	origin poly.Point // of the slab
	shift  poly.Point
}

// A cursor follows one operand from slice to slice.
type cursor struct {
	operand           *lanes.Operand
	buffer            lanes.Buffer
	at, along, across int64
	time, pace        int64
	ring              Ring
}

// A template is the geometry of a task, seen from its slab's origin. Every fold of a shape uses the same.
type template struct {
	cursors []cursor
	reach   [][2]int64 // of each cursor's addresses
	coords  []int32
	queued  int64 // the lanes that the slab takes in a queue
}

// run does the slice that is due.
func (t *Task) run() {
	r := t.Routine
	for i := range t.cursors {
		c := &t.cursors[i]
		c.operand.At = c.at + (c.time>>(c.ring.Shift&63)&c.ring.Mask)*c.ring.Plane
		c.at += c.along
		c.time += c.pace
	}
	if r.task == t && t.alike {
		r.Repeat()
	} else {
		t.runAfresh()
	}
	*r.events += t.eventsInSlice
	if n := len(r.forms); n > 0 {
		start, along := t.coords[:n], t.coords[n:][:n]
		for i := range start {
			start[i] += along[i]
		}
	}
	t.next += t.pace
}

// runAfresh runs a slice that is not just like the routine's last.
func (t *Task) runAfresh() {
	for i := range t.cursors {
		c := &t.cursors[i]
		c.operand.Buffer, c.operand.Across = c.buffer, c.across
	}
	t.task = t
	t.Run(t.shape)
	t.alike = t.rowsGrow == 0 && t.lenGrow == 0 && t.Fits(t.shape)
	t.eventsInSlice = uint64(t.shape.Count()) * t.eventsEach
	t.shape.Rows += t.rowsGrow
	t.shape.Len += t.lenGrow
}

// measure sets the template of a slab.
func (r *Routine) measure(m *template, s *poly.Slab) {
	rows, length := s.Extent()
	*m = template{cursors: m.cursors[:0], reach: m.reach[:0], coords: m.coords[:0], queued: s.Slices * rows * length}
	for i := range r.accesses {
		a := &r.accesses[i]
		c := cursor{operand: a.operand, along: rows * length, across: length}
		if a.Store != queuedValues && a.Store != queuedElements {
			c.at, c.along, c.across = a.place.Eval(&s.At), a.place.Step(&s.Along), a.place.Step(&s.Across)
			c.time, c.pace, c.ring = a.time.Eval(&s.At), a.time.Step(&s.Along), a.Ring
		}
		lo, hi := s.Reach(c.along, c.across, a.operand.Step)
		m.cursors = append(m.cursors, c)
		m.reach = append(m.reach, [2]int64{lo, hi + c.ring.Mask*c.ring.Plane})
	}
	for i := range r.forms {
		m.coords = append(m.coords, int32(r.forms[i].Eval(&s.At)))
	}
	for _, step := range [...]*poly.Point{&s.Along, &s.Across} {
		for i := range r.forms {
			m.coords = append(m.coords, int32(r.forms[i].Step(step)))
		}
	}
}

// Visit has the routine run on each slab of a region.
func (r *Routine) Visit(placed poly.Placed, site Site) {
	if placed.Cut == nil {
		return
	}
	if len(placed.Bodies) == 1 {
		r.startBody(&placed.Bodies[0], &placed, &site, 0)
	} else {
		r.feedBodies(placed, site)
	}
}

// feedBodies starts each body only when it is due, since there may be very many.
func (r *Routine) feedBodies(placed poly.Placed, site Site) {
	bodies, queued := placed.Bodies, int64(0)
	starts := func() int64 { return site.Offset + placed.Lead + bodies[0].Lead + bodies[0].Slabs[0].Lead }
	r.run.Feed(starts(), func(tick int64) int64 {
		for ; len(bodies) > 0; bodies = bodies[1:] {
			if starts() > tick {
				return starts()
			}
			queued = r.startBody(&bodies[0], &placed, &site, queued)
		}
		return Never
	})
}

// startBody takes the lanes of the site's queue from one on, and returns the first that it leaves.
func (r *Routine) startBody(body *poly.Body, placed *poly.Placed, site *Site, queued int64) int64 {
	origin := placed.Origin
	origin.Advance(&body.Origin, 1)
	for i, m := range r.templatesOf(body.Slabs) {
		r.start(&body.Slabs[i], m, &origin, site.Offset+placed.Lead+body.Lead, site, queued)
		queued += m.queued
	}
	return queued
}

// QueueLen returns the lanes that a [Site.Queue] needs for a cut.
func QueueLen(cut *poly.Cut) (n int64) {
	for i := range cut.Bodies {
		for j := range cut.Bodies[i].Slabs {
			s := &cut.Bodies[i].Slabs[j]
			rows, length := s.Extent()
			n += s.Slices * rows * length
		}
	}
	return n
}

func (r *Routine) templatesOf(slabs []poly.Slab) []*template {
	templates := r.templates[&slabs[0]]
	if templates != nil {
		return templates
	}
	for i := range slabs {
		templates = append(templates, new(template))
		r.measure(templates[i], &slabs[i])
	}
	if len(r.templates) < MaxShapes {
		r.templates[&slabs[0]] = templates
	}
	return templates
}

// VisitSlab has the routine run on one slab, which must not change until it has.
func (r *Routine) VisitSlab(s *poly.Slab, site *Site) {
	r.measure(&r.scratch, s)
	r.start(s, &r.scratch, Still, site.Offset, site, 0)
}

// start adds the task for a slab that is moved by origin, and whose lead is offset less than its tick.
func (r *Routine) start(s *poly.Slab, m *template, origin *poly.Point, offset int64, site *Site, queued int64) {
	t := r.run.newTask()
	t.Routine, t.slab, t.origin, t.shift = r, s, *origin, site.Shift
	t.next, t.last, t.pace = offset+s.Lead, offset+s.LastLead(), s.Pace
	t.shape, t.rowsGrow, t.lenGrow = lanes.Shape{Rows: s.Rows, Len: s.Len, Taper: s.Taper}, s.RowsGrow, s.LenGrow
	t.alike = false
	t.cursors = append(t.cursors[:0], m.cursors...)
	for i := range t.cursors {
		c, a := &t.cursors[i], &r.accesses[i]
		c.at += a.place.Step(origin)
		c.time += a.time.Step(origin)
		switch a.Store {
		case ownBuffer:
			c.buffer = a.Buffer
		case bufferByPE:
			_, base := r.run.Grid.Numbering(&site.Shift)
			c.buffer, c.at = a.Buffer, c.at+base
		case queuedValues:
			c.buffer, c.at = site.Queue.Values, queued
		case queuedElements:
			c.buffer, c.at = site.Queue.Elements, queued
		default:
			c.buffer = site.Stores[a.Store].Buffer
			c.at += site.Stores[a.Store].Origin
		}
		// The passes do not check their addresses, so this does, for the whole slab.
		if lo, hi := c.at+m.reach[i][0], c.at+m.reach[i][1]; (lo < 0 || hi >= c.buffer.Len) && !a.operand.Ramp {
			panic(fmt.Sprintf("a bug in systole: a slab reaches lanes %d to %d of %d", lo, hi, c.buffer.Len))
		}
	}
	t.coords = append(t.coords[:0], m.coords...)
	for i := range r.forms {
		t.coords[i] += int32(r.forms[i].Step(origin))
	}
	for _, first := range r.peForms {
		for a := range r.run.Mapping.PE {
			t.coords[first+a] += int32(site.Shift[a])
		}
	}
	r.run.add(t)
}
