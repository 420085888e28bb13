package wavefront

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/lanes"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
)

// A stepper gives one run the tasks of each fold. It implements [sim.FoldStepper].
type stepper struct {
	*Engine
	run   *sim.Run
	here  poly.Map           // the identity
	forms []*sim.ElementForm // by recurrence, in a run with a tap

	computations []*sim.Routine // by block
	records      []block
	recordings   []*sim.Routine // by record
	passages     []passage      // by cell

	depot       *depot
	gauge       *gauge
	placed      []poly.Placed
	open, spare []*openFold
}

// An openFold is the memory of a fold that is under way.
type openFold struct {
	place  int
	stores []sim.Store
	queues []queueKey // that it reads
}

// Start implements [sim.Engine].
func (e *Engine) Start(run *sim.Run) sim.Stepper {
	s, next := e.newStepper(run, newDepot()), 0
	run.Feed(e.Opens(&e.Folds[0]), func(tick int64) int64 {
		s.closeIf(func(f *mapping.Fold) bool { return f.End < tick })
		for ; next < len(e.Folds); next++ {
			if opens := e.Opens(&e.Folds[next]); opens > tick {
				return opens
			}
			s.openFold(next)
		}
		return sim.Never
	})
	return s
}

// Share implements [sim.FoldedEngine].
func (e *Engine) Share(runs []*sim.Run) (steppers []sim.FoldStepper) {
	shared := newDepot()
	for _, run := range runs {
		steppers = append(steppers, e.newStepper(run, shared))
	}
	return steppers
}

// Open implements [sim.FoldStepper].
func (s *stepper) Open(place int) {
	s.closeIf(func(*mapping.Fold) bool { return true })
	s.openFold(place)
}

func (e *Engine) newStepper(run *sim.Run, d *depot) *stepper {
	s := &stepper{Engine: e, run: run, here: poly.Identity(e.Domain.Rank()), depot: d, gauge: newGauge()}
	if run.Tap != nil {
		s.forms = e.elementForms(run.Elements)
		for _, b := range e.recorded() {
			if r := s.recording(&b); r != nil {
				s.records = append(s.records, b)
				s.recordings = append(s.recordings, r)
			}
		}
	}
	for i := range e.blocks {
		s.computations = append(s.computations, s.computation(&e.blocks[i]))
	}
	for i := range e.Cells {
		s.passages = append(s.passages, s.passage(&e.Cells[i], e.patterns[i]))
	}
	for i := range e.layouts {
		s.gauge.watch(e.layouts[i].axes)
	}
	return s
}

// Stores implements [sim.Stepper].
func (s *stepper) Stores(place int) []sim.Store {
	return s.open[slices.IndexFunc(s.open, func(f *openFold) bool { return f.place == place })].stores
}

func (s *stepper) newFold() *openFold {
	if last := len(s.spare) - 1; last >= 0 {
		f := s.spare[last]
		s.spare = s.spare[:last]
		return f
	}
	f := &openFold{stores: make([]sim.Store, 2*len(s.layouts))}
	dense := func(k lanes.Kind, n float64) lanes.Buffer {
		return lanes.BufferIn(sim.Dense[uint64](k.Words(int64(n))), k)
	}
	for i, rec := range s.Domain.Recurrences {
		f.stores[valueStore(rec)].Buffer = dense(lanes.KindOf(rec.Type), s.layouts[i].lanes)
		if s.keepsElements(rec) {
			f.stores[elementStore(rec)].Buffer = dense(lanes.Int64, s.layouts[i].lanes)
		}
	}
	return f
}

// closeIf recycles the memory of the folds that have ended.
func (s *stepper) closeIf(ended func(*mapping.Fold) bool) {
	s.open = slices.DeleteFunc(s.open, func(f *openFold) bool {
		if !ended(&s.Folds[f.place]) {
			return false
		}
		s.depot.release(f.queues)
		f.queues = f.queues[:0]
		s.spare = append(s.spare, f)
		return true
	})
}

// openFold gives a fold its memory, and the run all of its tasks.
func (s *stepper) openFold(at int) {
	fold, f := &s.Folds[at], s.newFold()
	f.place = at
	s.open = append(s.open, f)

	s.placed = place(s.placed[:0], s.blocks, fold.Index)
	s.gauge.measure(s.placed)
	for i, rec := range s.Domain.Recurrences {
		origin := s.layouts[i].origin(s.gauge)
		f.stores[valueStore(rec)].Origin = origin
		f.stores[elementStore(rec)].Origin = origin
	}

	site := sim.Site{Stores: f.stores, Shift: s.Shift(fold.Index), Offset: fold.Offset}
	for i, placed := range s.placed {
		s.computations[i].Visit(placed, site)
	}
	for i, placed := range place(s.placed[:0], s.records, fold.Index) {
		s.recordings[i].Visit(placed, site)
	}
	for i := range s.Cells {
		if s.Cells[i].Spills() {
			s.spill(f, i, site)
		}
	}
	for i := range s.Crossings {
		s.fetch(f, &s.Crossings[i])
	}
	s.run.VisitExits(s, fold, site)
}

// spill queues the values of a cell that a fold computes.
func (s *stepper) spill(f *openFold, cell int, site sim.Site) {
	c := &s.Cells[cell]
	placed := s.patterns[cell].Place(s.Folds[f.place].Index[:])
	if placed.Cut == nil {
		return
	}
	site.Queue = s.depot.reserve(queueKey{cell, f.place}, placed.Cut, c, s.keepsElements(c.Rec))
	s.passages[cell].spill.Visit(placed, site)
}

// fetch brings in the values of a crossing, each in the tick before the fold first reads it.
func (s *stepper) fetch(f *openFold, x *mapping.Crossing) {
	fetch, p := s.Fetch(&s.Folds[f.place], x), &s.passages[x.CellNumber]
	placed := s.patterns[x.CellNumber].Place(fetch.From[:])
	if placed.Cut == nil {
		return
	}
	site := sim.Site{Stores: f.stores, Shift: fetch.Shift, Offset: fetch.Offset}
	switch {
	case x.Injection == nil:
		key := queueKey{x.CellNumber, s.FoldAt(fetch.From)}
		site.Queue = s.depot.queue(key)
		f.queues = append(f.queues, key)
		p.refetch.Visit(placed, site)
	case !fetch.Injects:
		p.reload.Visit(placed, site)
	case x.Preload == nil:
		p.inject.Visit(placed, site)
	default:
		p.reload.Visit(placed, site)
		site.Offset = fetch.PreloadOffset
		p.preload.Visit(x.Preload.Place(fetch.From[:]), site)
	}
}
