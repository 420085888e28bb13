package wavefront

import (
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/lanes"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
	"github.com/systole/systole/trace"
)

// The stores of a fold hold each recurrence's values, and then its elements.
func valueStore(rec *ir.Recurrence) int   { return 2 * rec.Index }
func elementStore(rec *ir.Recurrence) int { return 2*rec.Index + 1 }

// keepsElements reports whether a recurrence's elements pass from value to value in storage.
func (s *stepper) keepsElements(rec *ir.Recurrence) bool {
	return s.run.Tap != nil && s.forms[rec.Index] == nil
}

func (s *stepper) address(store int, rec *ir.Recurrence, at poly.Map) sim.Address {
	l := &s.layouts[rec.Index]
	return sim.Address{Store: store, Place: l.address.Compose(at), Ring: l.ring, Time: poly.Form{Coef: s.Tau}.Compose(at)}
}

func (s *stepper) lanesOf(r *sim.Routine, rec *ir.Recurrence, at poly.Map) *lanes.Operand {
	return r.At(s.address(valueStore(rec), rec, at), rec.Type, lanes.KindOf(rec.Type))
}

func (s *stepper) elementsOf(r *sim.Routine, rec *ir.Recurrence, at poly.Map) (v sim.Values) {
	if s.keepsElements(rec) {
		v.Elements = r.At(s.address(elementStore(rec), rec, at), trace.Int64, lanes.Int64)
	} else if s.run.Tap != nil {
		form := s.forms[rec.Index]
		v.Form = &sim.ElementForm{Origin: form.Origin, Index: form.Index.Compose(at)}
	}
	return v
}

// Read implements [sim.Stepper].
func (s *stepper) Read(r *sim.Routine, rec *ir.Recurrence, at poly.Map) sim.Values {
	v := s.elementsOf(r, rec, at)
	v.Lanes = s.lanesOf(r, rec, at)
	return v
}

// computation returns the routine for a block's equations.
func (s *stepper) computation(b *block) *sim.Routine {
	r := s.run.NewRoutine(sim.Computing, b.pattern.Step)
	r.Counts(trace.Compute, len(b.Equations))
	if s.carries != nil {
		r.Flatten = func(p poly.Point) poly.Point { return s.carries.flatten(p.Vec()).Point() }
		r.Unflatten = s.unflatten
	}
	for _, eq := range b.Equations {
		if !s.layouts[eq.Rec.Index].forwarded {
			s.compute(r, eq)
		}
	}
	return r
}

func (s *stepper) compute(r *sim.Routine, eq *ir.Definition) {
	var reads []*lanes.Operand
	for _, read := range eq.Expr.Reads {
		reads = append(reads, s.lanesOf(r, read.Rec, read.Index))
	}
	result := s.lanesOf(r, eq.Rec, s.here)
	r.Define(result, eq, reads, s.here)
	// A copy is finite if what it reads was.
	if !eq.Expr.IsCopy() || eq.Expr.Reads[0].Rec.Type != eq.Rec.Type || s.run.Faults != nil {
		r.WatchValues(trace.Compute, eq.Rec, result, s.here)
	}
	if !s.keepsElements(eq.Rec) {
		return
	}
	switch carrier := eq.Carrier(); {
	case carrier < 0:
		r.CopyElements(s.elementsOf(r, eq.Rec, s.here), s.run.OwnElements(eq, s.here))
	case eq.Expr.Reads[carrier].Rec != eq.Rec || !s.layouts[eq.Rec.Index].inPlace:
		read := eq.Expr.Reads[carrier]
		r.CopyElements(s.elementsOf(r, eq.Rec, s.here), s.elementsOf(r, read.Rec, read.Index))
	}
}

// recording returns the routine that makes events of a block's values, or nil if none is wanted.
func (s *stepper) recording(b *block) *sim.Routine {
	r := s.run.NewRoutine(sim.Recording, b.pattern.Step)
	for _, eq := range b.Equations {
		if s.run.Tap.Wants(eq.Rec) {
			r.Record(eq.Rec, s.Read(r, eq.Rec, s.here))
		}
	}
	if r.IsEmpty() {
		return nil
	}
	return r
}

// A passage is the routines that move the values of a cell into a fold. It has the first
// two for computed values, and the others for inputs.
type passage struct {
	spill, refetch *sim.Routine
	inject         *sim.Routine // for the fold that reads them first, unless they are preloaded
	reload         *sim.Routine // stores them, with no events
	preload        *sim.Routine // makes the events, and stores nothing
}

func (s *stepper) passage(x *mapping.Cell, pattern *poly.Pattern) (p passage) {
	if pattern == nil {
		return p
	}
	rec, step := x.Rec, pattern.Step
	if x.Injection == nil {
		p.spill = s.run.NewRoutine(sim.Leaving, step)
		p.spill.Copy(p.spill.InQueue(rec, s.keepsElements(rec)), s.Read(p.spill, rec, s.here))
		p.refetch = s.run.NewRoutine(sim.Injecting, step)
		p.refetch.Copy(s.Read(p.refetch, rec, s.here), p.refetch.InQueue(rec, s.keepsElements(rec)))
		return p
	}
	if x.Preload != nil || x.Forks() {
		p.reload, _ = s.loading(x.Injection, step)
	}
	if x.Preload != nil {
		p.preload = s.run.Announcement(x.Injection, s.here, x.Preload.Step)
		return p
	}
	var loaded *lanes.Operand
	p.inject, loaded = s.loading(x.Injection, step)
	p.inject.Announce(x.Injection, loaded, s.here)
	return p
}

// loading returns a routine that stores the values of an injection, and where it leaves them.
func (s *stepper) loading(in *ir.Definition, step poly.Point) (*sim.Routine, *lanes.Operand) {
	r := s.run.NewRoutine(sim.Injecting, step)
	stored := s.Read(r, in.Rec, s.here)
	r.Define(stored.Lanes, in, nil, s.here)
	r.CopyElements(stored, s.run.OwnElements(in, s.here))
	return r, stored.Lanes
}
