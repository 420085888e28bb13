package domainflow

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/accuracy"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/trace"
)

// Accuracy is what a program's number types do to its values.
type Accuracy struct {
	// Outputs compares each output with the same program and data in float64, where
	// casts vanish and shifts scale. If that cannot be done, NotCompared says why.
	Outputs     []OutputError `json:"outputs"`
	NotCompared string        `json:"not_compared,omitempty"`

	Recurrences []RecurrenceRange `json:"recurrences"`
}

// An OutputError is how far an output is from its value in float64. An
// infinity or a NaN on one side alone is an infinite error.
type OutputError struct {
	Name     string      `json:"name"`
	Type     trace.Type  `json:"type"`
	MaxError trace.Value `json:"max_error"`
	RMSError trace.Value `json:"rms_error"`
	// Worst is the first element with the greatest error, or nil if there is no error.
	Worst *ElementError `json:"worst,omitempty"`
}

// An ElementError is one element of an output, in its own type and in float64.
type ElementError struct {
	Element trace.Element `json:"element"`
	Got     trace.Value   `json:"got"`
	Want    trace.Value   `json:"want"`
}

// A RecurrenceRange is the values that a recurrence took, and those it needed room for.
type RecurrenceRange struct {
	Domain string     `json:"domain,omitempty"`
	Name   string     `json:"name"`
	Type   trace.Type `json:"type"`
	// Range is that of its finite values, or nil if it had none.
	Range *Range `json:"range"`
	// Needed is its range if nothing overflowed. It is nil if 64 bits do not show that.
	Needed *Range `json:"needed"`
	// Bits is the width of an integer that holds Needed, or of a float's whole part.
	// It counts a sign bit, unless the type is unsigned and needs none.
	Bits int `json:"bits,omitempty"`

	// Overflows counts the values on whose way something wrapped, saturated or
	// overflowed: a step, a cast, or the conversion to Type.
	Overflows     int64     `json:"overflows"`
	FirstOverflow *Overflow `json:"first_overflow,omitempty"`
}

// A Range is the least and the greatest of some values.
type Range struct {
	Min trace.Value `json:"min"`
	Max trace.Value `json:"max"`
}

// An Overflow is an event whose value wrapped, saturated or overflowed.
type Overflow struct {
	Tick  int64         `json:"tick"`
	Kind  trace.Kind    `json:"kind"`
	Name  trace.Element `json:"name"`
	Value trace.Value   `json:"value"`
}

// Accuracy runs the plan up to three times, recording nothing: in its own types,
// with the recurrences that overflowed widened to 64 bits, and in float64. Only the
// first has the plan's faults.
func (p *Plan) Accuracy(ctx context.Context) (*Accuracy, error) {
	own, watchers, err := p.runWatched(ctx, p.config.Faults, func(*ir.Program) {})
	if err != nil {
		return nil, err
	}
	wide := p.watchWidened(ctx, watchers)
	a := &Accuracy{Outputs: []OutputError{}}
	for i, d := range p.program.ir.Domains {
		for j, rec := range d.Recurrences {
			needs := watchers[i][j]
			if needs.First != nil {
				needs = nil
				if wide != nil && wide[i][j].InEquations == 0 {
					needs = wide[i][j]
				}
			}
			a.Recurrences = append(a.Recurrences, describeRange(d, rec, watchers[i][j], needs))
		}
	}
	exact, err := p.runRewritten(ctx, nil, accuracy.ToFloat64)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if fault, ok := errors.AsType[*SourceError](err); ok {
		a.NotCompared = "in float64, " + fault.Message
	} else if err != nil {
		a.NotCompared = err.Error()
	}
	for _, t := range p.program.ir.Tensors {
		if t.Writer != nil && a.NotCompared == "" {
			a.Outputs = append(a.Outputs, compareOutput(t, own.Outputs[t.Name], exact.Outputs[t.Name]))
		}
	}
	return a, nil
}

// runRewritten runs a changed copy of the program, with p's mapping and data.
func (p *Plan) runRewritten(ctx context.Context, faults []Fault, rewrite func(*ir.Program) error) (*Result, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	program, err := Compile(p.program.Name(), []byte(p.program.Source()), p.program.opts)
	if err != nil {
		return nil, err
	}
	if err := rewrite(program.ir); err != nil {
		return nil, err
	}
	config := p.config
	config.Faults = faults
	config.Discard = nil
	config.Workers = 1
	config.Progress = nil
	config.StopOnNonFinite = false
	config.Inputs = map[string]*tensor.Tensor{}
	for t, contents := range p.inputs {
		config.Inputs[t.Name] = contents
	}
	plan, err := program.Plan(config)
	if err != nil {
		return nil, err
	}
	return plan.Run(ctx, nil)
}

// runWatched is runRewritten with a watcher on each recurrence of each domain.
func (p *Plan) runWatched(ctx context.Context, faults []Fault, rewrite func(*ir.Program)) (*Result, [][]*accuracy.Watcher, error) {
	var watchers [][]*accuracy.Watcher
	result, err := p.runRewritten(ctx, faults, func(program *ir.Program) error {
		rewrite(program)
		for i, d := range program.Domains {
			watchers = append(watchers, accuracy.Watch(d, p.domains[i].tickOf))
		}
		return nil
	})
	return result, watchers, err
}

// tickOf returns the tick of a value, whose recurrence is given by its place in the domain.
func (d *domainPlan) tickOf(recurrence int, at *poly.Point) int64 {
	var place mapping.Place
	d.Locate(&place, d.Domain.Recurrences[recurrence], at)
	return d.Start + place.Tick
}

// watchWidened watches a run in which what overflowed is 64 bits wide. It returns
// nil if nothing did, or if the program fails without its wrapping.
func (p *Plan) watchWidened(ctx context.Context, own [][]*accuracy.Watcher) [][]*accuracy.Watcher {
	overflowed := func(w *accuracy.Watcher) bool { return w.First != nil }
	if !slices.ContainsFunc(slices.Concat(own...), overflowed) {
		return nil
	}
	_, wide, err := p.runWatched(ctx, nil, func(program *ir.Program) {
		for i, d := range program.Domains {
			for j, w := range own[i] {
				if overflowed(w) {
					accuracy.Widen(d, d.Recurrences[j], w.InEquations > 0)
				}
			}
		}
	})
	if err != nil {
		return nil
	}
	return wide
}

// describeRange sums up a recurrence. What it needed comes from needs, which may be nil.
func describeRange(d *ir.Domain, rec *ir.Recurrence, own, needs *accuracy.Watcher) RecurrenceRange {
	r := RecurrenceRange{Domain: d.Name, Name: rec.Name, Type: rec.Type, Overflows: own.InEquations + own.InInjections}
	if own.Stored.Filled {
		r.Range = &Range{own.Stored.Min, own.Stored.Max}
	}
	if needs != nil && needs.Computed.Filled {
		needed := needs.Computed
		if needs == own {
			needed = own.Stored
		}
		r.Needed = &Range{needed.Min, needed.Max}
		r.Bits = needed.Bits(rec.Type.IsUnsigned())
	}
	if first := own.First; first != nil {
		name := trace.Element{Name: rec.Name, Index: d.Coord(first.Point)}
		r.FirstOverflow = &Overflow{Tick: first.Tick, Kind: first.Kind, Name: name, Value: first.Value}
	}
	return r
}

func compareOutput(t *ir.Tensor, own, exact *tensor.Tensor) OutputError {
	out := OutputError{Name: t.Name, Type: t.Type}
	var greatest, norm, count float64
	for i := range own.Len() {
		got, written := own.Value(i)
		want, _ := exact.Value(i)
		if !written {
			continue
		}
		gap := distance(got.Float(), want.Float())
		if gap > greatest {
			greatest = gap
			out.Worst = &ElementError{trace.Element{Name: t.Name, Index: subscriptsAt(t, i)}, got, want}
		}
		norm = math.Hypot(norm, gap)
		count++
	}
	out.MaxError = trace.Float(greatest)
	out.RMSError = trace.Float(norm / math.Sqrt(max(count, 1)))
	return out
}

func distance(x, y float64) float64 {
	switch {
	case x == y || math.IsNaN(x) && math.IsNaN(y):
		return 0
	case math.IsNaN(x) || math.IsNaN(y):
		return math.Inf(1)
	}
	return math.Abs(x - y)
}
