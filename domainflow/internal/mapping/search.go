package mapping

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/systole/systole/domainflow/internal/poly"
)

const (
	maxTau            = 1 << 24 // on each entry of a schedule that is searched for
	maxCuts           = 256
	maxSearchedDigits = 2 // with more, only one schedule is tried
)

// A search is an integer program in the entries of tau. Its constraints, one for
// each dependence and each pair of points, are too many to write down. So it
// solves with those it has, checks the answer exactly, and adds the one that failed.
type search struct {
	*Checker
	edges []*Edge
	spans []poly.Vec // differences of two points
	signs []poly.Vec // whose product with tau is at most its size
}

// limits narrow a search. Negative ones do not apply.
type limits struct {
	extra              []poly.Form
	entry, width, size int64 // on each entry, on the cycles less one, and on Vec.Size
}

// Search returns the legal linear schedule with the fewest cycles, and of those
// the one with the smallest entries. If pe is not nil, it also gives no PE two
// jobs in a tick; where a PE's points span a plane or more, only schedules that
// take them line by line are considered, and past a plane only one of those.
func (c *Checker) Search(pe poly.Map) (tau poly.Vec, err error) {
	defer poly.Recover(&err)
	s := &search{Checker: c}
	tau, ok := s.best(nil)
	if !ok {
		return tau, s.conflict()
	}
	if pe == nil || c.Collision(tau, pe) == "" {
		return tau, nil
	}
	shortest, found := tau, false
	consider := func(candidate poly.Vec, ok bool) {
		if ok && (!found || s.better(candidate, tau)) && c.Collision(candidate, pe) == "" {
			tau, found = candidate, true
		}
	}
	digits := c.digits(pe)
	consider(c.countThrough(digits, shortest))
	if len(digits) <= maxSearchedDigits {
		for _, ordering := range s.orderings(digits) {
			consider(s.best(ordering))
		}
	}
	if !found {
		return tau, errors.New("no legal linear schedule was found that gives each PE one job at a time")
	}
	return tau, nil
}

func (s *search) better(a, b poly.Vec) bool {
	if ca, cb := s.Cycles(a), s.Cycles(b); ca != cb {
		return ca < cb
	}
	return a.Size() < b.Size() || a.Size() == b.Size() && a.Compare(b) > 0
}

// best minimizes the width, and then the size, by bisection.
func (s *search) best(extra []poly.Form) (poly.Vec, bool) {
	l := limits{extra: extra, entry: 1, width: -1, size: -1}
	tau, ok := s.solve(l)
	for ; !ok && l.entry < maxTau; tau, ok = s.solve(l) {
		l.entry *= 4
	}
	if !ok {
		return tau, false
	}
	// A larger entry along a short axis can make up for a smaller along a long one.
	l.entry = min(64*l.entry, maxTau)
	minimize := func(limit *int64, measure func(poly.Vec) int64) {
		for lo, hi := int64(0), measure(tau); ; {
			*limit = (lo + hi) / 2
			if lo >= hi {
				*limit = hi
				return
			}
			if t, ok := s.solve(l); ok {
				tau, hi = t, measure(t)
			} else {
				lo = *limit + 1
			}
		}
	}
	minimize(&l.width, func(t poly.Vec) int64 { return s.Cycles(t) - 1 })
	minimize(&l.size, poly.Vec.Size)
	return s.solve(l)
}

// solve returns the lexicographically greatest legal schedule within the limits.
func (s *search) solve(l limits) (poly.Vec, bool) {
	for range maxCuts {
		tau, ok := s.relaxation(s.edges, l)
		if !ok {
			return tau, false
		}
		if l.size >= 0 && tau.Size() > l.size {
			var signs poly.Vec
			for i, c := range &tau {
				signs[i] = min(max(c, -1), 1)
			}
			s.signs = append(s.signs, signs)
			continue
		}
		if edge := s.Violation(tau); edge != nil {
			s.edges = append(s.edges, edge)
			continue
		}
		if l.width < 0 {
			return tau, true
		}
		span := s.span(tau)
		if tau.Dot(span) <= l.width {
			return tau, true
		}
		s.spans = append(s.spans, span)
	}
	panic(poly.ErrTooLarge)
}

// relaxation solves with the constraints known so far.
func (s *search) relaxation(edges []*Edge, l limits) (poly.Vec, bool) {
	rank := s.domain.Rank()
	forms := slices.Clone(l.extra)
	within := func(v poly.Vec, limit int64) {
		if limit >= 0 {
			forms = append(forms, poly.Form{Coef: v, Const: limit}, poly.Form{Coef: v.Neg(), Const: limit})
		}
	}
	for axis := range rank {
		within(poly.Unit(axis), l.entry)
		within(poly.Unit(axis), l.size)
	}
	for _, span := range s.spans {
		within(span, l.width)
	}
	for _, signs := range s.signs {
		within(signs, l.size)
	}
	for _, e := range edges {
		forms = append(forms, poly.Form{Coef: e.dependence(), Const: -1})
	}
	for i := range forms {
		forms[i].Coef = forms[i].Coef.Neg()
	}
	least, ok := poly.New(rank, forms...).Point()
	return least.Neg(), ok
}

// conflict names dependences that no schedule can satisfy together, none of them needless.
func (s *search) conflict() error {
	edges := s.edges
	for i := len(edges) - 1; i >= 0; i-- {
		without := slices.Delete(slices.Clone(edges), i, i+1)
		if _, ok := s.relaxation(without, limits{entry: maxTau, width: -1, size: -1}); !ok {
			edges = without
		}
	}
	var texts []string
	for _, e := range edges {
		texts = append(texts, fmt.Sprintf("%v, along (%s)", e, FormatVec(e.dependence(), s.domain.Rank())))
	}
	return errors.New("no linear schedule is legal, since these dependences conflict: " + strings.Join(texts, "; "))
}
