package viewer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/trace"
)

// mostHops bounds the journey that the page lists.
const mostHops = 2000

// An eventKey is how the page names an event.
type eventKey struct {
	Tick   uint64      `json:"tick,string"`
	Domain string      `json:"domain"`
	Kind   trace.Kind  `json:"kind"`
	Name   string      `json:"name"` // such as c(1,1,2)
	To     string      `json:"to"`
	PE     trace.Coord `json:"pe"` // a host may use one name on several
}

type eventView struct {
	eventKey
	Re      string `json:"re"`
	Element string `json:"element"`
	Value   string `json:"value"`
	Finite  bool   `json:"finite"`
}

func viewEvent(e *trace.Event) *eventView {
	key := eventKey{e.Tick, e.Domain, e.Kind, e.Name().String(), e.To.String(), e.PE}
	return &eventView{key, e.Re, e.Element.String(), e.Value.String(), e.Value.IsFinite()}
}

// A journeyView is the events of an element, or else why there are none.
type journeyView struct {
	Element string       `json:"element"`
	Domain  string       `json:"domain"`
	Hops    []*eventView `json:"hops"`
	More    int          `json:"more"`
	Focus   *eventView   `json:"focus"` // if a value or an output was asked for
	Error   string       `json:"error,omitempty"`
}

// journey follows an element, an output or a value, in any domain if none is given.
func (s *subject) journey(ctx context.Context, name, domain string) (*journeyView, error) {
	element, err := trace.ParseElement(name)
	if err != nil {
		return &journeyView{Error: err.Error()}, nil
	}
	if domain != "" && !strings.Contains(domain, ".") {
		element.Name = domain + "." + element.Name
	}
	names := func(e *trace.Event, part trace.Element) bool {
		return part.Index == element.Index && (element.Name == part.Name || element.Name == e.Domain+"."+part.Name)
	}
	v := new(journeyView)
	var own *eventView
	for e, err := range debug.Follow(s.events, element) {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			if v.Hops == nil {
				v.Error = err.Error()
			}
			break
		}
		if len(v.Hops) < mostHops {
			v.Hops = append(v.Hops, viewEvent(&e))
		} else {
			v.More++
		}
		switch {
		case own == nil && names(&e, e.Element):
			own = viewEvent(&e)
		case names(&e, e.To), v.Focus == nil && names(&e, e.Name()):
			v.Focus = viewEvent(&e)
		}
	}
	switch {
	case own != nil:
		v.Element, v.Domain, v.Focus = own.Element, own.Domain, nil
	case v.Focus != nil:
		v.Element, v.Domain = v.Focus.Element, v.Focus.Domain
	}
	return v, nil
}

// A stepView is an event and what it was computed from.
type stepView struct {
	Event    *eventView   `json:"event"`
	Equation string       `json:"equation,omitempty"`
	Operands []*eventView `json:"operands"`
	Absent   []string     `json:"absent"`          // operands that the trace lacks
	Other    string       `json:"other,omitempty"` // its value in the run compared with, if that differs
	Note     string       `json:"note,omitempty"`
	Error    string       `json:"error,omitempty"`
}

func (s *subject) step(ctx context.Context, key eventKey) (*stepView, error) {
	e, err := find(s.events, key)
	if err != nil {
		return nil, err
	}
	if e == nil {
		return &stepView{Error: fmt.Sprintf("This trace has no %v event for %s at tick %d.", key.Kind, key.Name, key.Tick)}, nil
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
	for i := range events {
		views[i] = &stepView{Event: viewEvent(&events[i]), Operands: []*eventView{}, Absent: []string{}}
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

// find returns the event that a key names, or nil. If the key's PE has none, any PE will do.
func find(r *trace.Reader, key eventKey) (found *trace.Event, err error) {
	if !slices.Contains(valueKinds, key.Kind) {
		return nil, nil
	}
	f := inTick(key.Tick)
	f.Kinds, f.Domains = []trace.Kind{key.Kind}, []string{key.Domain}
	var buffer []byte
	spells := func(e trace.Element, text string) bool {
		buffer = e.Append(buffer[:0])
		return string(buffer) == text
	}
	for e, err := range r.Events(f) {
		if err != nil && !trace.IsDamage(err) {
			return nil, err
		}
		if err == nil && strings.HasPrefix(key.Name, e.Re) && spells(e.Name(), key.Name) && spells(e.To, key.To) {
			if e.PE == key.PE {
				return new(*e), nil
			}
			if found == nil {
				found = new(*e)
			}
		}
	}
	return found, nil
}
