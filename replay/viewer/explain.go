package viewer

import (
	"errors"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/trace"
)

// A stepView is an event and what it was computed from.
type stepView struct {
	Event    *eventView    `json:"event"`
	Equation string        `json:"equation,omitempty"`
	Operands []operandView `json:"operands"`
	Absent   []string      `json:"absent"` // operands that the trace lacks
	// Other is its value in the run compared with, if that differs.
	Other     string `json:"other,omitempty"`
	OtherBits string `json:"otherBits,omitempty"`
	// Type is left out for float64, and Bits for a type of 64 bits unless a waveform gave them.
	Type string `json:"type,omitempty"`
	Bits string `json:"bits,omitempty"`
	// Signal and Time say where and when a waveform has the event.
	Signal string `json:"signal,omitempty"`
	Time   string `json:"time,omitempty"`
	Note   string `json:"note,omitempty"`
	Error  string `json:"error,omitempty"`
}

type operandView struct {
	*eventView
	// Want is its value in the run compared with, if that has one.
	Want   string `json:"want,omitempty"`
	Agreed bool   `json:"agreed,omitempty"`
}

func (s *subject) step(key eventKey) (*stepView, error) {
	e, err := find(s.events, key)
	if e == nil {
		return &stepView{Error: key.absence()}, err
	}
	changes, err := s.changesIn(*inTick(e.Tick).Ticks)
	if err != nil {
		return nil, err
	}
	steps, err := s.explain([]trace.Event{*e}, changes)
	if err != nil {
		return nil, err
	}
	return steps[0], nil
}

// explain gives events their equations and operands, and the other run's values.
func (s *subject) explain(events []trace.Event, changes debug.Changes) ([]*stepView, error) {
	views := make([]*stepView, len(events))
	graph, unknown := s.graph()
	types := typesOf(s.whole.Series())
	for i := range events {
		e := &events[i]
		views[i] = &stepView{Event: viewEvent(e), Operands: []operandView{}, Absent: []string{}}
		views[i].describe(e, types[familyOf(e)], s.whole.Info().Run.Source, changes)
		if errors.Is(unknown, debug.ErrNoProgram) {
			views[i].Note = "Operands are unknown, as the trace holds no program."
		} else if unknown != nil {
			views[i].Note = "Operands are unknown: " + unknown.Error() + "."
		}
	}
	if graph == nil {
		return views, nil
	}
	steps, err := graph.Steps(events...)
	if err != nil && !trace.IsDamage(err) {
		return nil, err
	}
	pairs, err := s.compareOperands(events)
	if err != nil {
		return nil, err
	}
	for i := range steps {
		views[i].add(&steps[i], pairs[i])
	}
	return views, nil
}

// compareOperands returns a list for each event, which is empty if there is no other run.
func (s *subject) compareOperands(events []trace.Event) ([][]debug.Pair, error) {
	overlay, err := s.overlay()
	if overlay == nil || len(events) == 0 {
		return make([][]debug.Pair, len(events)), err
	}
	return overlay.Operands(events...)
}

// describe adds how hardware holds the event's value, where a waveform has it, and what the other run has instead.
func (v *stepView) describe(e *trace.Event, t trace.Type, source *trace.Source, changes debug.Changes) {
	v.Signal = source.Signal(e)
	v.Time = source.Time(e.Tick)
	if t != trace.Float64 {
		v.Type = t.String()
	}
	want, changed := changes.Want(e)
	if changed {
		v.Other = want.String()
	}
	if t.Bits() < 64 || v.Signal != "" {
		v.Bits = bitsText(e.Value, t)
		if changed {
			v.OtherBits = bitsText(want, t)
		}
	}
}

func (v *stepView) add(step *debug.Step, pairs []debug.Pair) {
	v.Equation = step.Equation
	if v.Equation == "" {
		v.Note = "Operands are unknown, as the program does not define " + step.Name + "."
	}
	for i, o := range step.Operands {
		switch {
		case o.Event != nil && i < len(pairs):
			pair := viewPair(pairs[i])
			v.Operands = append(v.Operands, operandView{viewEvent(o.Event), pair.Want, pair.Agreed})
		case o.Event != nil:
			v.Operands = append(v.Operands, operandView{eventView: viewEvent(o.Event)})
		case !o.Input:
			v.Absent = append(v.Absent, o.Name)
		}
	}
}
