package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/systole/systole/domainflow/internal/source"
)

// A link is a tensor that a domain takes from another.
type link struct {
	tensor *tensor
	pos    source.Pos
}

// orderDomains puts producers before their consumers, and otherwise keeps the
// order of the text. It fails if there is a cycle.
func (c *checker) orderDomains() bool {
	needs := map[*domain][]link{}
	for _, t := range c.tensors {
		for _, u := range t.reads {
			if t.passedTo(u.domain) {
				needs[u.domain] = append(needs[u.domain], link{t, u.pos})
			}
		}
	}
	done := map[*domain]bool{}
	awaited := func(d *domain) int {
		return slices.IndexFunc(needs[d], func(l link) bool { return !done[l.tensor.writer] })
	}
	waiting := c.domains
	c.domains = nil
	for len(waiting) > 0 {
		next := slices.IndexFunc(waiting, func(d *domain) bool { return awaited(d) < 0 })
		if next < 0 {
			c.reportCycle(waiting[0], func(d *domain) link { return needs[d][awaited(d)] })
			return false
		}
		c.domains = append(c.domains, waiting[next])
		done[waiting[next]] = true
		waiting = slices.Delete(waiting, next, next+1)
	}
	return true
}

// reportCycle follows what d waits for until that comes round.
func (c *checker) reportCycle(d *domain, awaited func(*domain) link) {
	var path []*domain
	for ; !slices.Contains(path, d); d = awaited(d).tensor.writer {
		path = append(path, d)
	}
	var steps []string
	for _, member := range path[slices.Index(path, d):] {
		t := awaited(member).tensor
		steps = append(steps, fmt.Sprintf("%s reads %s from %s", member.Name, t.Name, t.writer.Name))
	}
	c.errs.Addf(awaited(d).pos, "the domains form a cycle: %s", strings.Join(steps, ", "))
}
