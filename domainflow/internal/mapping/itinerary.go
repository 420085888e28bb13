package mapping

import (
	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// A Schedule gives each value of a domain its tick and its PE. Ticks are the
// domain's own: its first cycle is tick 1, so injections start at 0.
type Schedule interface {
	// Locate finds the value of rec at q, and reports whether the domain defines one.
	Locate(place *Place, rec *ir.Recurrence, q *poly.Point) bool
	// Injections visits the values of the wanted injections that an equation reads.
	// Each visit is for the injection last asked about. The slab's leads are ticks,
	// and it is good only during the call.
	Injections(wanted func(*ir.Definition) bool, visit func(*ir.Definition, *poly.Slab))
	// Jobs counts the jobs of the ticks up to one.
	Jobs(through int64) Jobs
}

// Jobs are counts for each PE of a [Grid].
type Jobs struct {
	Count []int64
	// Busy is the ticks with a job, and Peak the most jobs in one. They are nil if that cannot be more than 1.
	Busy, Peak []int64
}

// BusyTicks returns the ticks in which each PE has a job.
func (j *Jobs) BusyTicks() []int64 {
	if j.Busy != nil {
		return j.Busy
	}
	return j.Count
}

// An Itinerary is when and where everything happens in one domain. It never changes once [Chain] has set its start.
type Itinerary struct {
	Schedule
	Scattered
	Domain    *ir.Domain
	Mapping   Mapping
	Timetable *Timetable // the schedule, or nil if that is of single values
	Grid      *Grid

	Work   int64
	Cycles int64 // the last tick in which something may be computed
	Start  int64 // the pipeline's tick for the domain's tick 0
	Writes int64 // of output elements

	live       []int64          // without a timetable, the change in the number of live values in each tick
	strandAxes []int            // by output
	transfers  *Transfers       // under a Memory
	spare      budget.Budget    // for counting them otherwise
	reads      [][]poly.Affines // by output: the index of each
}

// Itinerary adds the ejections to a timetable, and then makes it wait for memory. It may be called only once.
func (t *Timetable) Itinerary(b *budget.Budget) (*Itinerary, error) {
	it := &Itinerary{Schedule: t, Domain: t.Domain, Mapping: t.Mapping, Timetable: t, Grid: t.Grid, Work: t.Work, Cycles: t.Cycles}
	if err := it.planEjections(t.scattered, b); err != nil {
		return nil, err
	}
	it.spare = *b
	if t.Memory == nil {
		return it, nil
	}
	if err := it.stall(b); err != nil {
		return nil, err
	}
	it.Scattered = Scattered{}
	it.planScattered(t.scattered)
	return it, t.checkCycles()
}

// PlanPointwise completes an itinerary that has no timetable. Live is, for each
// tick through the one after the last, the change in the number of live values.
func (it *Itinerary) PlanPointwise(live []int64, b *budget.Budget) error {
	it.live = live
	var parts []outputPart
	for number, out := range it.Domain.Outputs {
		parts = append(parts, outputPart{number, out.Region})
	}
	return it.planEjections(parts, b)
}

func (it *Itinerary) planEjections(scattered []outputPart, b *budget.Budget) error {
	for _, out := range it.Domain.Outputs {
		var reads []poly.Affines
		for _, read := range out.Expr.Reads {
			reads = append(reads, read.Index.Lean())
		}
		it.reads = append(it.reads, reads)
		it.strandAxes = append(it.strandAxes, lastFreeAxis(out.Region))
	}
	if err := it.claimScattered(scattered, b); err != nil {
		return err
	}
	it.planScattered(scattered)
	for _, s := range it.Ejections {
		it.Writes += int64(s.length)
	}
	if t := it.Timetable; t != nil {
		for _, kind := range t.kinds {
			for _, x := range t.Exits {
				it.Writes += kind.folds * x.Ejections.Place(kind.example[:]).Count()
			}
		}
	}
	return nil
}

// HasEvent reports whether a run gives rec a value at q.
func (it *Itinerary) HasEvent(rec *ir.Recurrence, q poly.Point) bool {
	var place Place
	if !it.Locate(&place, rec, &q) {
		return false
	}
	found := !place.Unread
	for i := 0; i < len(it.Unread) && !found; i++ {
		s := &it.Unread[i]
		read, slab := it.Domain.Outputs[s.Output].Expr.Reads[s.Read], it.Slab(s)
		for c := range slab.Len {
			p := slab.Point(0, 0, c)
			found = found || read.Rec == rec && read.Index.Apply(p.Vec()).Point() == q
		}
	}
	return found
}

// ClearWritten clears the flag of each element of a tensor that is ejected up to a tick.
func (it *Itinerary) ClearWritten(t *ir.Tensor, unwritten []bool, through int64) {
	writes := func(out *ir.Output) bool { return out.Tensor == t }
	var count int64
	it.eachEjection(writes, func(_ *ir.Output, slab *poly.Slab) { count += slab.Count() })
	if through > it.Cycles && count == int64(len(unwritten)) {
		clear(unwritten)
		return
	}
	it.eachEjection(writes, func(out *ir.Output, slab *poly.Slab) {
		position := t.Offset(out.Index).Lean()
		slab.Slices = min(slab.Slices, poly.FloorDiv(through-slab.Lead, slab.Pace)+1)
		slab.EachRun(&position, func(at, step, n int64) {
			for i := range n {
				unwritten[at+i*step] = false
			}
		})
	})
}

// eachEjection visits the points of the wanted outputs whose writes stand, with ticks for leads.
// The caller may change the slab.
func (it *Itinerary) eachEjection(wanted func(*ir.Output) bool, visit func(*ir.Output, *poly.Slab)) {
	for i := range it.Ejections {
		if out := it.Domain.Outputs[it.Ejections[i].Output]; wanted(out) {
			slab := it.Slab(&it.Ejections[i])
			visit(out, &slab)
		}
	}
	t := it.Timetable
	if t == nil {
		return
	}
	for i := range t.Exits {
		x := &t.Exits[i]
		for j := 0; j < len(t.Folds) && wanted(x.Output); j++ {
			f := &t.Folds[j]
			for slab := range x.Ejections.Place(f.Index[:]).Slabs {
				slab.Lead += t.EjectionOffset(f, x)
				visit(x.Output, slab)
			}
		}
	}
}

// Injected returns the number of inject events.
func (it *Itinerary) Injected() (events int64) {
	for _, s := range it.Unread {
		events += int64(s.length)
	}
	t := it.Timetable
	if t == nil {
		it.Injections(func(*ir.Definition) bool { return true }, func(_ *ir.Definition, slab *poly.Slab) { events += slab.Count() })
		return events
	}
	for _, kind := range t.kinds {
		for _, x := range t.Crossings {
			from := kind.example.Plus(-1, x.Hop)
			if x.Injection != nil && x.use == 0 {
				events += kind.folds * x.pattern.Place(from[:]).Count()
			}
		}
	}
	return events
}
