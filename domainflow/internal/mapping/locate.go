package mapping

import (
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// A Place is when and where a value's event is.
type Place struct {
	Tick      int64
	Release   int64 // the first tick in which it can be ejected
	Fold      int
	Shift     poly.Point     // its PE, less the mapping's PE for its point
	Injection *ir.Definition // nil if it is computed
	Unread    bool           // it is an input that no equation reads
}

// A supply is where one definition of a recurrence holds.
type supply struct {
	holds               poly.Affines
	equation, injection *ir.Definition // one is nil
	readers             []reader       // of an injected value
}

type reader struct {
	offset poly.Point
	holds  poly.Affines // of the value read
}

func (t *Timetable) findSupplies() {
	d := t.Domain
	t.supplies = make([][]supply, len(d.Recurrences))
	for _, eq := range d.Equations {
		t.supplies[eq.Rec.Index] = append(t.supplies[eq.Rec.Index], supply{holds: eq.Region.Lean(), equation: eq})
	}
	readers := make([][]reader, len(d.Recurrences))
	for i, all := range t.readers {
		for _, r := range all {
			readers[i] = append(readers[i], reader{r.offset.Point(), r.region.Lean()})
		}
	}
	for _, in := range d.Injections {
		t.supplies[in.Rec.Index] = append(t.supplies[in.Rec.Index], supply{in.Region.Lean(), nil, in, readers[in.Rec.Index]})
	}
}

// Locate implements [Schedule].
func (t *Timetable) Locate(place *Place, rec *ir.Recurrence, q *poly.Point) bool {
	s := t.supplyOf(rec, q)
	switch {
	case s == nil:
		return false
	case s.injection != nil:
		t.locateInput(place, s, q)
		return true
	}
	t.locateJob(place, q)
	if t.Unloading > 0 && t.Stationary[rec.Index] {
		place.Release = t.unloadTick(&t.Folds[place.Fold], t.Grid.pe[0].Eval(q)+place.Shift[0])
	}
	return true
}

// supplyOf returns nil if the domain gives rec no value at q.
func (t *Timetable) supplyOf(rec *ir.Recurrence, q *poly.Point) *supply {
	for i := range t.supplies[rec.Index] {
		if s := &t.supplies[rec.Index][i]; s.holds.Hold(q) {
			return s
		}
	}
	return nil
}

func (t *Timetable) locateJob(place *Place, p *poly.Point) {
	*place = Place{}
	if t.Array != nil {
		index := t.foldOf(p)
		place.Fold, place.Shift = t.FoldAt(index), t.Shift(index)
	}
	place.Tick = t.tau.Eval(p) + t.Folds[place.Fold].Offset
	place.Release = place.Tick + 1
}

func (t *Timetable) locateInput(place *Place, s *supply, q *poly.Point) {
	*place = Place{Unread: true, Shift: t.Shift(t.foldOf(q))}
	var first *poly.Point // the offset of the first reader
	for i := range s.readers {
		r := &s.readers[i]
		if !r.holds.Hold(q) {
			continue
		}
		var job Place
		p := *q
		p.Advance(&r.offset, 1)
		t.locateJob(&job, &p)
		if first == nil || job.Tick < place.Tick || job.Tick == place.Tick && r.offset.Vec().Compare(first.Vec()) < 0 {
			*place, first = job, &r.offset
		}
	}
	if first != nil {
		t.shiftToReader(&place.Shift, *first)
		place.Tick--
		if t.preloads(s.injection) {
			place.Tick = t.preloadTick(&t.Folds[place.Fold], t.Grid.pe[0].Eval(q)+place.Shift[0])
		}
	}
	place.Injection, place.Release = s.injection, place.Tick+1
}
