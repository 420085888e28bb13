package sim

import (
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
)

// A strandKey says which routine a strand needs.
type strandKey struct {
	output    *ir.Output
	read      int
	injection *ir.Definition // of its operands, if they are inputs
	step      poly.Point
}

// A strander starts tasks for the strands of one list.
type strander struct {
	run      *Run
	compile  func(key strandKey) *Routine
	stepper  Stepper // if the routines read its stores
	routines map[strandKey]*Routine
}

func (s *strander) start(strand *mapping.Strand, operand *mapping.Place) {
	slab := s.run.Slab(strand)
	key := strandKey{s.run.Domain.Outputs[strand.Output], int(strand.Read), operand.Injection, slab.Step}
	if s.routines[key] == nil {
		s.routines[key] = s.compile(key)
	}
	site := Site{Shift: operand.Shift}
	if s.stepper != nil && operand.Injection == nil {
		site.Stores = s.stepper.Stores(operand.Fold)
	}
	s.routines[key].VisitSlab(&slab, &site)
}

// feed starts each wanted strand in the tick in which it begins.
func (s *strander) feed(strands []mapping.Strand, wanted func(operand *mapping.Place) bool) {
	s.run.Feed(0, func(tick int64) int64 {
		for ; len(strands) > 0; strands = strands[1:] {
			if begins := strands[0].Begins(); begins > tick {
				return begins
			}
			if operand := s.run.Operand(&strands[0]); wanted(&operand) {
				s.start(&strands[0], &operand)
			}
		}
		return Never
	})
}

func (r *Run) newStrander(stepper Stepper, compile func(strandKey) *Routine) *strander {
	return &strander{r, compile, stepper, map[strandKey]*Routine{}}
}

// feedScattered adds the scattered ejections and all that they need. If stepper
// is nil, the computed operands have been captured already.
func (r *Run) feedScattered(stepper Stepper) {
	all := func(*mapping.Place) bool { return true }
	r.newStrander(nil, r.announceUnread).feed(r.Unread, all)
	r.newStrander(nil, func(key strandKey) *Routine {
		return r.ejection(key.output, key.read, r.held.of(r, key.output), key.step)
	}).feed(r.Ejections, all)
	r.newCapturer(stepper).feed(r.Captures, func(operand *mapping.Place) bool { return stepper != nil || operand.Injection != nil })
}

func (r *Run) newCapturer(stepper Stepper) *strander {
	return r.newStrander(stepper, func(key strandKey) *Routine {
		read, h := key.output.Expr.Reads[key.read], r.held.of(r, key.output)[key.read]
		if key.injection == nil {
			return r.capture(stepper, read, h, key.step)
		}
		// An input depends only on memory, so it is made afresh.
		routine := r.NewRoutine(Leaving, key.step)
		held := routine.inHolding(h, read.Rec)
		routine.Define(held.Lanes, key.injection, nil, read.Index)
		routine.CopyElements(held, r.OwnElements(key.injection, read.Index))
		return routine
	})
}

func (r *Run) announceUnread(key strandKey) *Routine {
	return r.Announcement(key.injection, key.output.Expr.Reads[key.read].Index, key.step)
}
