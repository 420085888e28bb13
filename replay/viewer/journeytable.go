package viewer

import (
	"slices"

	"github.com/systole/systole/trace"
)

// A journeyTable has every journey of a bundle. It gives the answers of
// [subject.journey] and [subject.journeyThrough], which would take a pass over the
// events for each. An event is known by its place among the bundle's steps.
type journeyTable struct {
	Routes  [][]int                 `json:"routes"`  // the events of each journey
	ByEvent []int                   `json:"byEvent"` // the route of each event
	ByName  map[string]namedJourney `json:"byName"`
}

type namedJourney struct {
	Route   int    `json:"route"`
	Element string `json:"element"`
	Domain  string `json:"domain"`
	Focus   int    `json:"focus"` // or -1
}

// A leg is the part of a journey in one domain.
type leg struct {
	domain  string
	element trace.Element
	origin  trace.Element // the injection that it starts from; zero for all those of the element
}

// An atlas indexes events by their legs and their names.
type atlas struct {
	*journeyTable
	events []trace.Event
	legOf  []leg // by event, as narrow as is known

	members  map[leg][]int
	carriers map[trace.Element][]leg // an element's whole leg in each domain
	ejectors map[trace.Element][]int
	values   map[trace.Element][]int
	routes   map[leg]int
}

// tabulateJourneys takes the origins that [debug.Graph.Origins] gives, or none.
func tabulateJourneys(events []trace.Event, origins []trace.Element) *journeyTable {
	a := newAtlas(events, origins)
	for i := range events {
		a.ByEvent = append(a.ByEvent, a.route(a.legOf[i]))
	}
	for _, e := range events {
		for _, name := range []trace.Element{e.Element, e.To, e.Name()} {
			a.addName("", name)
			a.addName(e.Domain, name)
		}
	}
	return a.journeyTable
}

func newAtlas(events []trace.Event, origins []trace.Element) *atlas {
	a := &atlas{
		journeyTable: &journeyTable{ByName: map[string]namedJourney{}},
		events:       events,
		members:      map[leg][]int{},
		carriers:     map[trace.Element][]leg{},
		ejectors:     map[trace.Element][]int{},
		values:       map[trace.Element][]int{},
		routes:       map[leg]int{},
	}
	for i, e := range events {
		l := leg{domain: e.Domain, element: e.Element}
		if a.members[l] == nil {
			a.carriers[e.Element] = append(a.carriers[e.Element], l)
		}
		a.members[l] = append(a.members[l], i)
		if origins != nil && !origins[i].IsZero() {
			l.origin = origins[i]
			a.members[l] = append(a.members[l], i)
		}
		a.legOf = append(a.legOf, l)
		if e.Kind == trace.Eject {
			a.ejectors[e.To] = append(a.ejectors[e.To], i)
		} else {
			a.values[e.Name()] = append(a.values[e.Name()], i)
		}
	}
	return a
}

// route returns the place in Routes of the journey through some legs.
func (a *atlas) route(legs ...leg) int {
	if known, ok := a.routes[legs[0]]; ok && len(legs) == 1 {
		return known
	}
	var hops []int
	for _, l := range reach(reach(legs, a.givers), a.takers) {
		hops = append(hops, a.members[l]...)
	}
	slices.Sort(hops)
	if len(legs) == 1 {
		a.routes[legs[0]] = len(a.Routes)
	}
	a.Routes = append(a.Routes, slices.Compact(hops))
	return len(a.Routes) - 1
}

// givers returns the legs in other domains that ejected l's element.
func (a *atlas) givers(l leg) (legs []leg) {
	for _, i := range a.ejectors[l.element] {
		if a.legOf[i].domain != l.domain {
			legs = append(legs, a.legOf[i])
		}
	}
	return legs
}

// takers returns the legs in other domains that carry what l ejects.
func (a *atlas) takers(l leg) (legs []leg) {
	for _, i := range a.members[l] {
		if e := &a.events[i]; e.Kind == trace.Eject {
			legs = append(legs, a.carriers[e.To]...)
		}
	}
	return slices.DeleteFunc(legs, func(taker leg) bool { return taker.domain == l.domain })
}

// reach returns some legs and all that next leads to from them, each once.
func reach(from []leg, next func(leg) []leg) (legs []leg) {
	seen := map[leg]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if l := queue[0]; !seen[l] {
			seen[l] = true
			legs = append(legs, l)
			queue = append(queue, next(l)...)
		}
	}
	return legs
}

func (a *atlas) addName(domain string, name trace.Element) {
	n := naming{name: name}
	if domain != "" {
		n.name.Name = domain + "." + name.Name
	}
	if _, known := a.ByName[n.name.String()]; known || name.IsZero() {
		return
	}
	legs := a.meaning(domain, name)
	if legs == nil {
		return
	}
	found := namedJourney{Route: a.route(legs...), Focus: -1}
	bearers := slices.Concat(a.ejectors[name], a.values[name])
	for _, l := range a.carriers[name] {
		bearers = append(bearers, a.members[l][0])
	}
	slices.Sort(bearers)
	for _, i := range bearers {
		if _, onRoute := slices.BinarySearch(a.Routes[found.Route], i); onRoute && n.see(&a.events[i]) {
			found.Focus = i
		}
	}
	found.Element = n.title.Element.String()
	found.Domain = n.title.Domain
	a.ByName[n.name.String()] = found
}

// meaning returns the legs that a name stands for: as an element, else as an
// output, else as a value of the first domain to have it.
func (a *atlas) meaning(domain string, name trace.Element) (legs []leg) {
	within := func(l leg) bool { return domain == "" || l.domain == domain }
	for _, l := range a.carriers[name] {
		if within(l) {
			legs = append(legs, l)
		}
	}
	if legs != nil {
		if a.values[name] != nil {
			return legs[:1] // a tensor is the same in every domain, but a recurrence is each domain's own
		}
		return legs
	}
	for _, i := range a.ejectors[name] {
		if within(a.legOf[i]) {
			legs = append(legs, a.legOf[i])
		}
	}
	if legs != nil {
		return legs
	}
	for _, i := range a.values[name] {
		if l := a.legOf[i]; within(l) && (legs == nil || l.domain == legs[0].domain) {
			legs = append(legs, l)
		}
	}
	return legs
}
