package viewer

import (
	"context"
	"iter"
	"strings"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/trace"
)

// mostHops is how much of a journey the page lists at once.
const mostHops = 2000

// nearFocus asks for the page of a journey that holds its focus.
const nearFocus = -1

// A journeyView is a page of an element's events, or else why there are none.
type journeyView struct {
	Element string       `json:"element"`
	Domain  string       `json:"domain"`
	Before  int          `json:"before"`
	Hops    []*eventView `json:"hops"`
	More    int          `json:"more"`
	Focus   *eventView   `json:"focus"` // if a value or an output was asked for
	Error   string       `json:"error,omitempty"`
}

// journey follows an element, an output or a value, in any domain if none is given.
func (s *subject) journey(ctx context.Context, name, domain string, from int) (*journeyView, error) {
	element, err := trace.ParseElement(name)
	if err != nil {
		return &journeyView{Error: err.Error()}, nil //nolint:nilerr // the user typed it, and the page shows it
	}
	if domain != "" && !strings.Contains(domain, ".") {
		element.Name = domain + "." + element.Name
	}
	n := &naming{name: element}
	v, err := listHops(ctx, debug.Follow(s.events, element), from, n.see)
	if err == nil && n.title != nil {
		v.Element = n.title.Element.String()
		v.Domain = n.title.Domain
	}
	return v, err
}

// journeyThrough returns the journey that one event is part of.
func (s *subject) journeyThrough(ctx context.Context, key eventKey, from int) (*journeyView, error) {
	e, err := find(s.events, key)
	if e == nil {
		return &journeyView{Error: key.absence()}, err
	}
	v, err := listHops(ctx, debug.Journey(s.events, *e), from, func(hop *trace.Event) bool { return *hop == *e })
	if err == nil {
		v.Element = e.Element.String()
		v.Domain = e.Domain
	}
	return v, err
}

// listHops keeps one page of a journey. It shows isFocus every hop, and the last to pass is the focus.
func listHops(ctx context.Context, hops iter.Seq2[trace.Event, error], from int, isFocus func(*trace.Event) bool) (*journeyView, error) {
	var pages [][]*eventView // only the one to keep and the one being read are held
	v := new(journeyView)
	kept, count := max(from, 0)/mostHops, 0
	for e, err := range hops {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			if count == 0 {
				v.Error = err.Error()
			}
			break
		}
		page := count / mostHops
		count++
		if page == len(pages) {
			if page > 0 && page-1 != kept {
				pages[page-1] = nil
			}
			pages = append(pages, nil)
		}
		hop := viewEvent(&e)
		pages[page] = append(pages[page], hop)
		if isFocus(&e) {
			v.Focus = hop
			if from == nearFocus {
				kept = page
			}
		}
	}
	if count > 0 {
		kept = min(kept, len(pages)-1)
		v.Before = kept * mostHops
		v.Hops = pages[kept]
		v.More = count - v.Before - len(v.Hops)
	}
	return v, nil
}

// A naming finds what a name stands for among the hops of its journey.
type naming struct {
	name trace.Element
	// title is the hop whose element the journey is called after.
	title *trace.Event
	// carried says that the name is that element, so that later hops of that name are no focus.
	carried bool
}

// see reports whether the name stands for a hop: the ejection that wrote it, or the first value so called.
func (n *naming) see(e *trace.Event) bool {
	calls := func(part trace.Element) bool {
		return part.Index == n.name.Index && (n.name.Name == part.Name || n.name.Name == e.Domain+"."+part.Name)
	}
	switch {
	case n.carried:
	case calls(e.Element):
		n.title = new(*e)
		n.carried = true
	case calls(e.To), n.title == nil && calls(e.Name()):
		n.title = new(*e)
		return true
	}
	return false
}
