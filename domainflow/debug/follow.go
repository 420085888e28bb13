package debug

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/trace"
)

// Follow yields the journey of an element such as A(1,1), in order of tick. Where
// it is ejected from one domain and injected into another, the journey goes on
// under its new name.
//
// Given an output such as C(2,1), or a value such as c(2,1,2), it yields the
// [Journey] of that event. A name may begin with its domain, as in layer1.c(1,1,0);
// without one, a value is that of the first domain to have it. Follow needs no
// program. If the trace has nothing of that name, it yields an error.
func Follow(r *trace.Reader, element trace.Element) iter.Seq2[trace.Event, error] {
	return func(yield func(trace.Event, error) bool) {
		f := newFollower(r)
		start := element
		var domain string
		if before, after, ok := strings.Cut(element.Name, "."); ok && !slices.Contains(f.names(), element.Name) {
			domain, start.Name = before, after
		}
		for legs := range f.meanings(domain, start) {
			if len(legs) > 0 && f.emit(legs, yield) {
				return
			}
		}
		if _, err := r.Operations(); f.err == nil {
			f.err = err
		}
		yield(trace.Event{}, errors.Join(f.absent(element, start), f.err))
	}
}

// Journey yields the journey that one of r's events is part of, from the first
// domain on. If its element was injected at several points, as a bias is, that is
// the journey from the one injection that led to it. Telling those apart takes the
// program; without one, Journey yields all the events of the element.
func Journey(r *trace.Reader, e trace.Event) iter.Seq2[trace.Event, error] {
	return func(yield func(trace.Event, error) bool) {
		f := newFollower(r)
		if !f.emit(f.upTo(f.legOf(&e)), yield) && f.err != nil {
			yield(trace.Event{}, f.err)
		}
	}
}

// A leg is the part of a journey in one domain.
type leg struct {
	domain  string
	element trace.Element
	origin  node // the injection that it starts from; zero for all those of the element
}

type follower struct {
	r       *trace.Reader
	lineage func() *lineage // nil without a program
	legs    map[leg]bool
	givers  map[leg]bool // the legs whose own past has been looked for
	err     error
}

func newFollower(r *trace.Reader) *follower {
	f := &follower{r: r, legs: map[leg]bool{}, givers: map[leg]bool{}}
	f.lineage = sync.OnceValue(func() *lineage {
		p, err := compile(r.Info().Run)
		if err != nil {
			return nil
		}
		return newLineage(p)
	})
	return f
}

// legOf returns the narrowest leg that e is known to be part of.
func (f *follower) legOf(e *trace.Event) leg {
	l := leg{domain: e.Domain, element: e.Element}
	if lineage := f.lineage(); lineage != nil {
		l.origin = lineage.origin(e)
	}
	return l
}

// includes reports whether e is part of the journey.
func (f *follower) includes(e *trace.Event) bool {
	return f.legs[leg{domain: e.Domain, element: e.Element}] || f.legs[f.legOf(e)]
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

// meanings yields the legs that a name may stand for, the likeliest first. Most
// often it is an element of an input, and one pass over the trace does it all.
func (f *follower) meanings(domain string, e trace.Element) iter.Seq[[]leg] {
	return func(yield func([]leg) bool) {
		values := f.domains(func(s *trace.Series) bool { return within(domain, s) && s.Re == e.Name })
		var legs []leg
		for _, d := range f.domains(func(s *trace.Series) bool { return within(domain, s) && carried(s) == e.Name }) {
			legs = append(legs, f.upTo(leg{domain: d, element: e})...)
			// A tensor is the same in every domain, but a recurrence is each domain's own.
			if slices.Contains(values, d) {
				if !yield(legs) {
					return
				}
				legs = nil
			}
		}
		if !yield(legs) || !yield(f.carriers(e, true, func(s *trace.Series) bool { return within(domain, s) && s.To == e.Name })) {
			return
		}
		for _, d := range values {
			if !yield(f.carriers(e, false, func(s *trace.Series) bool { return s.Domain == d })) {
				return
			}
		}
	}
}

// carriers finds the events called e in the series that pass a test, and returns
// the legs up to theirs.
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
		if l := f.legOf(new(row.Event(i))); !f.givers[l] {
			found = append(found, l)
			f.givers[l] = true
		}
	})
	for _, l := range found {
		legs = append(legs, f.upTo(l)...)
	}
	return legs
}

// upTo returns l, and the legs that led to it through hand-overs.
func (f *follower) upTo(l leg) []leg {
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
			if err != nil || !f.includes(e) {
				continue // the last pass reports any fault
			}
			for _, d := range takers[e.To.Name] {
				if l := (leg{domain: d, element: e.To}); d != e.Domain && !f.legs[l] {
					legs = append(legs, l)
				}
			}
		}
	}
}

// emit yields the events of some legs and of those that follow, and reports whether there were any.
func (f *follower) emit(legs []leg, yield func(trace.Event, error) bool) (found bool) {
	f.extend(legs)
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
		case f.includes(e):
			found = true
			if !yield(*e, nil) {
				return true
			}
		}
	}
	clear(f.legs)
	clear(f.givers)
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
