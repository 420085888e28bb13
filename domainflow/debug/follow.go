package debug

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/trace"
)

// Follow yields the journey of an element such as A(1,1), in order of tick. Where
// it is ejected from one domain and injected into another, the journey goes on
// under its new name.
//
// Given an output such as C(2,1), or a value such as c(2,1,2), it follows the
// element that was ejected there or that the value belongs to, from the first
// domain on. A name may begin with its domain, as in layer1.c(1,1,0). Follow
// needs no program. If the trace has nothing of that name, it yields an error.
func Follow(r *trace.Reader, element trace.Element) iter.Seq2[trace.Event, error] {
	return func(yield func(trace.Event, error) bool) {
		f := follower{r: r, legs: map[leg]bool{}}
		start, domain := element, ""
		if before, after, ok := strings.Cut(element.Name, "."); ok && !slices.Contains(f.names(), element.Name) {
			domain, start.Name = before, after
		}
		// Most often the name is an element's own, and one pass over the trace does it all.
		for _, find := range []func(string, trace.Element) []leg{f.asElement, f.asOutput, f.asValue} {
			if legs := find(domain, start); len(legs) > 0 {
				f.extend(legs)
				if f.emit(yield) {
					return
				}
			}
		}
		if _, err := r.Operations(); f.err == nil {
			f.err = err
		}
		yield(trace.Event{}, errors.Join(f.absent(element, start), f.err))
	}
}

// A leg is the part of a journey in one domain.
type leg struct {
	domain  string
	element trace.Element
}

type follower struct {
	r    *trace.Reader
	legs map[leg]bool
	err  error
}

func carried(s *trace.Series) string { return cmp.Or(s.Element, s.Re) }

func (f *follower) names() []string {
	var names []string
	for _, s := range f.r.Series() {
		names = append(names, s.Element, s.To, s.Re)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// domains lists the domains of the series that pass a test.
func (f *follower) domains(test func(*trace.Series) bool) []string {
	var domains []string
	for _, s := range f.r.Series() {
		if s.Kind.HasValue() && test(&s) && !slices.Contains(domains, s.Domain) {
			domains = append(domains, s.Domain)
		}
	}
	return domains
}

func within(domain string, s *trace.Series) bool { return domain == "" || domain == s.Domain }

func (f *follower) asElement(domain string, e trace.Element) []leg {
	var legs []leg
	for _, d := range f.domains(func(s *trace.Series) bool { return within(domain, s) && carried(s) == e.Name }) {
		legs = append(legs, f.origins(leg{d, e})...)
	}
	return legs
}

func (f *follower) asOutput(domain string, e trace.Element) []leg {
	return f.carriers(e, true, func(s *trace.Series) bool { return within(domain, s) && s.To == e.Name })
}

func (f *follower) asValue(domain string, e trace.Element) []leg {
	return f.carriers(e, false, func(s *trace.Series) bool { return within(domain, s) && s.Re == e.Name })
}

// carriers finds the events called e in the series that pass a test, and returns
// their elements' legs up to there.
func (f *follower) carriers(e trace.Element, ejected bool, test func(*trace.Series) bool) []leg {
	s := search{}
	for _, d := range f.domains(test) {
		s.want(family{d, e.Name, ejected}, node{at: e.Index})
	}
	if len(s) == 0 {
		return nil
	}
	var found, legs []leg
	f.err = s.scan(f.r, nil, func(_ node, row *trace.Row, i int) {
		if l := (leg{row.First.Domain, row.Event(i).Element}); !f.legs[l] {
			found, f.legs[l] = append(found, l), true
		}
	})
	for _, l := range found {
		legs = append(legs, f.origins(l)...)
	}
	return legs
}

// origins returns l, and the legs that led to it through hand-overs.
func (f *follower) origins(l leg) []leg {
	handsOver := func(s *trace.Series) bool { return s.To == l.element.Name && s.Domain != l.domain }
	return append(f.carriers(l.element, true, handsOver), l)
}

// extend adds legs and those that they are handed over to, with a pass for each stage.
func (f *follower) extend(legs []leg) {
	takers := map[string][]string{} // by tensor
	for _, s := range f.r.Series() {
		if s.Element != "" && !slices.Contains(takers[s.Element], s.Domain) {
			takers[s.Element] = append(takers[s.Element], s.Domain)
		}
	}
	givers := f.domains(func(s *trace.Series) bool {
		return slices.ContainsFunc(takers[s.To], func(d string) bool { return d != s.Domain })
	})
	for len(legs) > 0 {
		ejections := trace.Filter{Kinds: []trace.Kind{trace.Eject}}
		for _, l := range legs {
			f.legs[l] = true
			if slices.Contains(givers, l.domain) {
				ejections.Domains = append(ejections.Domains, l.domain)
				ejections.Elements = append(ejections.Elements, l.element)
			}
		}
		legs = nil
		if ejections.Elements == nil {
			return
		}
		for e, err := range f.r.Events(ejections) {
			if err != nil || !f.legs[leg{e.Domain, e.Element}] {
				continue // the last pass reports any fault
			}
			for _, d := range takers[e.To.Name] {
				if l := (leg{d, e.To}); d != e.Domain && !f.legs[l] {
					legs = append(legs, l)
				}
			}
		}
	}
}

// emit yields the events of all the legs, and reports whether there were any.
func (f *follower) emit(yield func(trace.Event, error) bool) (found bool) {
	filter := trace.Filter{Kinds: valueKinds()}
	for l := range f.legs {
		filter.Elements = append(filter.Elements, l.element)
	}
	for e, err := range f.r.Events(filter) {
		switch {
		case err != nil && found:
			yield(trace.Event{}, err)
		case err != nil:
			f.err = err
		case f.legs[leg{e.Domain, e.Element}]:
			found = true
			if !yield(*e, nil) {
				return true
			}
		}
	}
	clear(f.legs)
	return found
}

// absent explains why nothing goes by a name, given with and without its domain.
func (f *follower) absent(given, e trace.Element) error {
	rank := -1
	for _, s := range f.r.Series() {
		for name, n := range map[string]int{s.Element: s.ElementRank, s.To: s.ToRank, s.Re: s.PointRank} {
			if name == e.Name && rank != e.Index.Rank() {
				rank = n
			}
		}
	}
	switch {
	case rank < 0:
		return fmt.Errorf("the trace has nothing named %s%s", given.Name, suggest.Alternatives(given.Name, f.names()))
	case rank != e.Index.Rank():
		return fmt.Errorf("%v is not one element; write it as %v", given, trace.Element{Name: given.Name, Index: trace.At(slices.Repeat([]int32{1}, rank)...)})
	}
	return fmt.Errorf("the trace has no event of %v", given)
}
