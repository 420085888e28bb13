package viewer

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/trace"
)

// A stepView is an event and what it was computed from.
type stepView struct {
	Event    *eventView   `json:"event"`
	Equation string       `json:"equation,omitempty"`
	Operands []*eventView `json:"operands"`
	Absent   []string     `json:"absent"`          // operands that the trace lacks
	Other    string       `json:"other,omitempty"` // its value in the run compared with, if that differs
	// Type is left out for float64, and Bits for a type of 64 bits unless a waveform gave them.
	Type string `json:"type,omitempty"`
	Bits string `json:"bits,omitempty"`
	// Signal and Time say where and when a waveform has the event.
	Signal string `json:"signal,omitempty"`
	Time   string `json:"time,omitempty"`
	Note   string `json:"note,omitempty"`
	Error  string `json:"error,omitempty"`
}

func (s *subject) step(ctx context.Context, key eventKey) (*stepView, error) {
	e, err := find(s.events, key)
	if err != nil {
		return nil, err
	}
	if e == nil {
		return &stepView{Error: key.absence()}, nil
	}
	steps, err := s.explain([]trace.Event{*e})
	if err != nil {
		return nil, err
	}
	if s.Diff == nil {
		return steps[0], nil
	}
	f := inTick(e.Tick)
	f.Kinds, f.Res = []trace.Kind{e.Kind}, []string{e.Re}
	others, err := readOtherValues(ctx, s.Diff.Rows(f))
	steps[0].Other = others.instead(e)
	return steps[0], err
}

// explain gives events their equations and operands.
func (s *subject) explain(events []trace.Event) ([]*stepView, error) {
	views := make([]*stepView, len(events))
	graph, unknown := s.graph()
	types := typesOf(s.whole.Series())
	for i := range events {
		e := &events[i]
		views[i] = &stepView{Event: viewEvent(e), Operands: []*eventView{}, Absent: []string{}}
		views[i].describe(e, types[familyOf(e)], s.whole.Info().Run.Source)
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
	for i := range steps {
		views[i].add(&steps[i])
	}
	return views, nil
}

// A family is the events of one recurrence and kind, which have one type.
type family struct {
	kind           trace.Kind
	domain, re, to string
}

func familyOf(e *trace.Event) family { return family{e.Kind, e.Domain, e.Re, e.To.Name} }

func typesOf(series []trace.Series) map[family]trace.Type {
	types := map[family]trace.Type{}
	for _, s := range series {
		types[family{s.Kind, s.Domain, s.Re, s.To}] = s.Type
	}
	return types
}

// describe adds how hardware holds the event's value, and where a waveform has it.
func (v *stepView) describe(e *trace.Event, t trace.Type, source *trace.Source) {
	v.Signal = source.Signal(e)
	v.Time = source.Time(e.Tick)
	if t != trace.Float64 {
		v.Type = t.String()
	}
	// A host's value need not fit the type that it declared.
	fits := !e.Value.IsUnknown() && t.Convert(e.Value).String() == e.Value.String()
	if fits && (t.Bits() < 64 || v.Signal != "") {
		v.Bits = bitsText(t.Encode(e.Value), t.Bits())
	}
}

// bitsText writes a word in binary, with a space between its nibbles.
func bitsText(word uint64, width int) string {
	var text strings.Builder
	for place := width - 1; place >= 0; place-- {
		fmt.Fprint(&text, word>>place&1)
		if place > 0 && place%4 == 0 {
			text.WriteByte(' ')
		}
	}
	return text.String()
}

func (v *stepView) add(step *debug.Step) {
	v.Equation = step.Equation
	if v.Equation == "" {
		v.Note = "Operands are unknown, as the program does not define " + step.Name + "."
	}
	for _, o := range step.Operands {
		if o.Event != nil {
			v.Operands = append(v.Operands, viewEvent(o.Event))
		} else if !o.Input {
			v.Absent = append(v.Absent, o.Name)
		}
	}
}
