package viewer

import (
	"slices"

	"github.com/systole/systole/trace"
)

// A leg is the part of a journey in one domain.
type leg struct {
	element trace.Element
	domain  string
	events  []int
	// The legs whose ejections it was injected from, and those injected from its own.
	before, after []*leg
}

// allJourneys returns what [subject.journey] would for each element of the events.
func allJourneys(events []trace.Event, steps []*stepView) []*journeyView {
	legs := linkLegs(events)
	journeys := make([]*journeyView, len(legs))
	for i, l := range legs {
		origins := reach([]*leg{l}, func(l *leg) []*leg { return l.before })
		var hops []int
		for _, part := range reach(origins, func(l *leg) []*leg { return l.after }) {
			hops = append(hops, part.events...)
		}
		slices.Sort(hops)
		journeys[i] = &journeyView{Element: l.element.String(), Domain: l.domain, More: max(len(hops)-mostHops, 0)}
		for _, hop := range hops[:min(len(hops), mostHops)] {
			journeys[i].Hops = append(journeys[i].Hops, steps[hop].Event)
		}
	}
	return journeys
}

func linkLegs(events []trace.Event) (legs []*leg) {
	byElement, owners := map[trace.Element][]*leg{}, make([]*leg, len(events))
	for i := range events {
		e := &events[i]
		at := slices.IndexFunc(byElement[e.Element], func(l *leg) bool { return l.domain == e.Domain })
		if at < 0 {
			at, legs = len(byElement[e.Element]), append(legs, &leg{element: e.Element, domain: e.Domain})
			byElement[e.Element] = append(byElement[e.Element], legs[len(legs)-1])
		}
		owners[i] = byElement[e.Element][at]
		owners[i].events = append(owners[i].events, i)
	}
	for i, giver := range owners {
		for _, taker := range byElement[events[i].To] {
			if events[i].Kind == trace.Eject && taker.domain != giver.domain {
				giver.after, taker.before = append(giver.after, taker), append(taker.before, giver)
			}
		}
	}
	return legs
}

// reach returns some legs and all that next leads to from them, each once.
func reach(from []*leg, next func(*leg) []*leg) (legs []*leg) {
	seen := map[*leg]bool{}
	for i := 0; i < len(from); i++ {
		if l := from[i]; !seen[l] {
			seen[l], legs, from = true, append(legs, l), append(from, next(l)...)
		}
	}
	return legs
}
