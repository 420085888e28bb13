package sim

import (
	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// An Injector makes the values of one injection. They depend only on memory, so
// they can be made at any time and more than once.
type Injector struct {
	*ir.Definition
	// Values and Elements are the result of the last Make. Elements is nil in a run with no tap.
	Values, Elements []uint64

	run     *Run
	formula formula
	element poly.Affine
}

func (r *Run) newInjector(in *ir.Definition) *Injector {
	j := &Injector{
		Definition: in, Values: make([]uint64, Width),
		run: r, formula: r.bind(in.Expr, in.Rec.Type, Width), element: r.Elements.Of(in),
	}
	if r.Tap != nil {
		j.Elements = make([]uint64, Width)
	}
	return j
}

// Injector returns the injector of one of the domain's injections.
func (r *Run) Injector(in *ir.Definition) *Injector { return r.injectors[in] }

// Make computes the values of n points of a strip, at most Width.
func (j *Injector) Make(tick int64, s Strip, n int) error {
	j.Values = j.Values[:n]
	if bad := j.formula.run(j.Values, s.At, s.Step); bad >= 0 {
		return j.run.ZeroDivisor(j.Definition, tick, s.Point(bad))
	}
	if j.run.Faults != nil {
		j.run.Tamper(j.Rec, s, j.Values)
	}
	if j.Elements != nil {
		j.Elements = j.Elements[:n]
		eval.Ramp(j.Elements, j.element.Eval(s.At), j.element.Step(s.Step))
	}
	return nil
}

// Announce makes inject events of the values just made.
func (j *Injector) Announce(tick int64, s Strip) {
	r, n := j.run, len(j.Values)
	r.Events.Inject += uint64(n)
	j.formula.count(tick, n)
	if r.Watches(j.Rec.Type) {
		if bad := eval.FirstNonFinite(j.Values); bad >= 0 {
			r.SawNonFinite(trace.Inject, j.Rec, tick, s, bad, j.Values[bad])
		}
	}
	if t := r.Tap; t.Wants(j.Rec) && t.WantsTick(tick) && t.Aim(tick, s, n) {
		t.Row(trace.Inject, j.Rec, j.Values, j.Elements)
	}
}

// injectUnread injects the values that only outputs read.
func (r *Run) injectUnread() error {
	for i := range r.ejections.unread {
		u := &r.ejections.unread[i]
		j, s := r.injectors[u.in], Strip{&u.at, Still, &u.shift}
		if err := j.Make(0, s, 1); err != nil {
			return err
		}
		j.Announce(0, s)
	}
	return nil
}
