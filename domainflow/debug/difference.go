package debug

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/systole/systole/trace"
)

// difference turns the findings into the result.
func (c *comparison) difference() *Difference {
	d := &Difference{Changed: c.changed, Missing: c.missing, Extra: c.extra, Duplicates: c.duplicates}
	d.WrongOutputs, d.Outputs = c.outputs.finish()
	d.Miscounts = c.miscounts()
	first := c.addScores(d)
	if c.opts.Timing {
		c.compareTallies(d)
		c.noteTickLengths()
	}

	c.trimEarliest()
	beginnings := c.beginnings()
	if first != nil {
		c.resolve(append([]*finding{first}, beginnings...))
		d.First = c.mismatch(first)
		d.Later = d.Changed + d.Retimed + d.Missing + d.Extra + d.Duplicates - 1
	}
	d.Origins = c.origins(beginnings)
	if len(d.Origins) > 0 {
		d.Traced = min(d.Changed, maxTraced)
	}

	d.Equal = first == nil && d.WrongFigures == 0
	c.noteGaps(d)
	d.Caveats = c.caveats
	return d
}

// addScores sums the classes up, and returns the first difference of all. An event
// that only shares the lag of its recurrence is that only if nothing else differs.
func (c *comparison) addScores(d *Difference) *finding {
	first := c.first
	var lagging *finding
	for i := range c.scores {
		s, name := &c.scores[i], &c.classes[i]
		d.Compared += s.compared
		d.Retimed += s.retimed
		if name.Kind == trace.Eject {
			d.OutputsCompared += s.compared
		}
		ticks, ok := s.lag()
		if !ok || !name.Kind.HasValue() {
			first = earlier(first, s.first)
			continue
		}
		if c.lead == c.got {
			ticks = -ticks
		}
		d.Lags = append(d.Lags, Lag{name.Domain, cmp.Or(name.To, name.Re), name.Kind, ticks, s.retimed})
		lagging = earlier(lagging, s.first)
	}
	return cmp.Or(first, lagging)
}

// lag returns how much later the other trace has every event of the class, on the same PE.
func (s *score) lag() (ticks int64, ok bool) {
	const most = 1 << 40 // a move to another PE shifts the place by a random amount
	ticks = int64(s.shift)
	return ticks, s.compared > 1 && s.moved == s.compared && !s.uneven && -most < ticks && ticks < most
}

func (c *comparison) noteTickLengths() {
	want, got := c.want.info.Run.TickLength, c.got.info.Run.TickLength
	if want != got && want > 0 && got > 0 {
		c.caveatf("a tick is %v in want and %v in got, but ticks were compared as they stand", want, got)
	}
}

// noteGaps says where the traces could not be compared.
func (c *comparison) noteGaps(d *Difference) {
	for _, s := range c.sides() {
		if s.err != nil {
			c.caveatf("%s is cut or damaged", s.name)
		}
		c.partial = c.partial || s.err != nil || s.hasGaps()
	}
	if c.partial {
		c.caveatf("the traces were compared only where both have events")
	}
	if !d.Equal || d.Compared > 0 {
		return
	}
	switch events := c.want.info.Events.Total() + c.got.info.Events.Total(); {
	case events > 0:
		d.Equal = false
		c.caveatf("the traces have no event in common, so nothing was compared")
	case d.Resources == 0:
		d.Equal = false
		c.caveatf("the traces have no events, so nothing was compared")
	}
}

func (c *comparison) mismatch(f *finding) *Mismatch {
	e := f.event()
	want, got := f.events[wantSide], f.events[gotSide]
	m := &Mismatch{
		Reason: f.reason, Name: nameOf(e), Tick: e.Tick, Kind: e.Kind, Domain: e.Domain, Re: e.Re, Point: e.Point,
		Want: valueIn(want), Got: valueIn(got), WantEvent: want, GotEvent: got, Signal: c.signal(e),
	}
	for _, s := range c.sides() {
		if own := f.events[s.index]; own != nil {
			m.Time = cmp.Or(s.info.Run.Source.Time(own.Tick), m.Time)
		}
	}
	if m.Reason == Changed && m.Want != nil && m.Got != nil && (c.other.info.Run.Source != nil || c.isForeign(c.other)) {
		m.Bits = bitsOf(*m.Want, *m.Got, f.types[c.lead.index])
		if !c.other.hasProgram() { // an import with a model has read its bits in the right type
			m.Bits = cmp.Or(equalBits(*m.Want, *m.Got), m.Bits)
		}
	}
	c.explain(m)
	return m
}

// explain adds the equation and the operands of a difference.
func (c *comparison) explain(m *Mismatch) {
	for _, s := range []*side{c.got, c.want} {
		p, err := s.program()
		if err != nil {
			if !errors.Is(err, ErrNoProgram) {
				c.caveats = append(c.caveats, fmt.Sprintf("%s: %v", s.name, err))
			}
			continue
		}
		// Each program is asked about its own trace's event, since an imported one may have fewer names.
		own := m.WantEvent
		if s == c.got {
			own = m.GotEvent
		}
		n, ok := p.nodeOf(cmp.Or(own, m.GotEvent, m.WantEvent))
		if !ok {
			continue
		}
		r, _ := p.rule(n)
		statement := &Statement{p.File.Name, r.pos.Line, r.text}
		if m.Equation == nil {
			m.Equation = statement
			ticks := [2]trace.TickRange{tickOf(cmp.Or(m.WantEvent, m.GotEvent)), tickOf(cmp.Or(m.GotEvent, m.WantEvent))}
			m.Operands = c.lookUp(p.operands(n, &r), ticks)
		} else if !slices.Equal(strings.Fields(r.text), strings.Fields(m.Equation.Text)) {
			m.WantEquation = statement
		}
	}
}

// lookUp finds some values in both traces. Each is likely to have them in or just before its ticks.
func (c *comparison) lookUp(nodes []node, ticks [2]trace.TickRange) []Pair {
	s := searchFor(nodes)
	// The comparison has met any fault already.
	want, _ := s.fetchNear(c.want.r, ticks[wantSide])
	got, _ := s.fetchNear(c.got.r, ticks[gotSide])
	var pairs []Pair
	for _, n := range nodes {
		p := Pair{Name: n.String(), Want: valueIn(want[n]), Got: valueIn(got[n]), Input: n.isInput()}
		switch {
		case p.Want != nil && p.Got != nil:
			p.Agreed = c.opts.Tolerance.Allows(*p.Want, *p.Got, n.typ())
		case p.Want != nil:
			p.NotCompared = !c.looksFor(c.got, want[n])
		case p.Got != nil:
			p.NotCompared = !c.looksFor(c.want, got[n])
		default:
			p.NotCompared = !p.Input && c.want.isProbed() && c.got.isProbed()
		}
		pairs = append(pairs, p)
	}
	return pairs
}

func tickOf(e *trace.Event) trace.TickRange { return trace.TickRange{First: e.Tick, Last: e.Tick} }

func valueIn(e *trace.Event) *trace.Value {
	if e == nil || !e.Kind.HasValue() {
		return nil
	}
	return &e.Value
}
