package debug

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/systole/systole/trace"
)

// maxTraced is the number of changed events that are searched for origins.
const maxTraced = 1 << 12

// An Origin is a PE on which differences begin: events there changed, though none
// of the compared values that they were computed from did.
type Origin struct {
	Domain string      `json:"domain,omitempty"`
	PE     trace.Coord `json:"pe"`
	Events uint64      `json:"events"`
	First  string      `json:"first"`            // the name of the earliest
	Signal string      `json:"signal,omitempty"` // that it was sampled from
}

// A Miscount is a PE on which a waveform has more or fewer valid samples of a
// recurrence than its model has events.
type Miscount struct {
	Domain  string      `json:"domain,omitempty"`
	Re      string      `json:"re"`
	Kind    trace.Kind  `json:"kind"`
	PE      trace.Coord `json:"pe"`
	Signal  string      `json:"signal,omitempty"`
	Surplus int64       `json:"surplus"` // negative for too few
}

// beginnings returns those of the earliest changed events that no other led to.
// The lead has operands before their readers, so any that did is among them.
func (c *comparison) beginnings() (found []*finding) {
	p, err := c.lead.program()
	if err != nil {
		return nil
	}
	t := taint{comparison: c, program: p, known: map[node]bool{}}
	for i := range c.unpartnered {
		if n, ok := p.nodeOf(&c.unpartnered[i]); ok {
			t.known[n] = true
		}
	}
	for _, f := range c.earliest {
		n, ok := p.nodeOf(f.events[c.lead.index])
		if !ok {
			continue
		}
		if !t.reaches(n, 0) {
			found = append(found, f)
		}
		t.known[n] = true
	}
	return found
}

// A taint follows changes through the program, and through the values that were not compared.
type taint struct {
	*comparison
	program *program
	known   map[node]bool // whether a value differs or is missing, or was computed from such a one
}

// reaches reports whether a change can have come to n through its operands.
func (t *taint) reaches(n node, depth int) bool {
	const deepest, mostKnown = 1 << 10, 1 << 18
	r, ok := t.program.rule(n)
	if !ok {
		return false
	}
	for _, m := range t.program.reads(n, &r) {
		tainted, known := t.known[m]
		if !known && !m.isInput() && depth < deepest && len(t.known) < mostKnown && !t.isCompared(m) {
			tainted = t.reaches(m, depth+1)
			t.known[m] = tainted
		}
		if tainted {
			return true
		}
	}
	return false
}

// A valueSet is the events of one kind that a recurrence has, or the ejections into one tensor.
type valueSet struct {
	kind         trace.Kind
	domain, name string
}

func (t *taint) isCompared(n node) bool {
	if n.isEjection() {
		return t.comparedValues[valueSet{trace.Eject, n.domain.Name, n.tensor.Name}]
	}
	kind := trace.Compute
	if r, _ := t.program.rule(n); r.injects {
		kind = trace.Inject
	}
	return t.comparedValues[valueSet{kind, n.domain.Name, n.rec.Name}]
}

// origins sums up beginnings by their PE in got, the earliest first.
func (c *comparison) origins(beginnings []*finding) []Origin {
	var origins []Origin
	places := map[probeSite]int{}
	for _, f := range beginnings {
		e := f.event()
		if e.PE.Rank() == 0 {
			e = f.events[c.lead.index] // a log may have no PEs
		}
		site := probeSite{domain: e.Domain, pe: e.PE}
		at, ok := places[site]
		if !ok {
			at = len(origins)
			places[site] = at
			origins = append(origins, Origin{Domain: e.Domain, PE: e.PE, First: nameOf(e), Signal: c.signal(e)})
		}
		origins[at].Events++
	}
	return origins
}

// signal returns the name that a waveform on either side has for e.
func (c *comparison) signal(e *trace.Event) string {
	return cmp.Or(c.got.info.Run.Source.Signal(e), c.want.info.Run.Source.Signal(e))
}

// A probeSite is a recurrence's events of one kind on one PE.
type probeSite struct {
	domain, re string
	kind       trace.Kind
	pe         trace.Coord
}

// addSurplus takes an event that only s has, where one of the traces is a waveform.
func (c *comparison) addSurplus(s *side, e *trace.Event) {
	site := probeSite{e.Domain, e.Re, e.Kind, e.PE}
	switch {
	case !e.Kind.HasValue():
	case s.isProbed():
		c.surplus[site]++
	default:
		c.surplus[site]--
	}
}

func (c *comparison) miscounts() []Miscount {
	sites := slices.SortedFunc(maps.Keys(c.surplus), func(a, b probeSite) int {
		return cmp.Or(strings.Compare(a.domain, b.domain), strings.Compare(a.re, b.re), cmp.Compare(a.kind, b.kind), a.pe.Compare(b.pe))
	})
	var miscounts []Miscount
	for _, s := range sites {
		if c.surplus[s] != 0 && len(miscounts) < maxListed {
			signal := c.signal(&trace.Event{Kind: s.kind, Domain: s.domain, Re: s.re, PE: s.pe})
			miscounts = append(miscounts, Miscount{s.domain, s.re, s.kind, s.pe, signal, c.surplus[s]})
		}
	}
	return miscounts
}
