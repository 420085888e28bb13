package viewer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/systole/systole/trace"
)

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

// absence says that the trace lacks the event.
func (key eventKey) absence() string {
	return fmt.Sprintf("This trace has no %v event for %s at tick %d.", key.Kind, key.Name, key.Tick)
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
