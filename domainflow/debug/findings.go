package debug

import (
	"cmp"
	"slices"

	"github.com/systole/systole/trace"
)

// findings are the differences so far, which may be met in any order.
type findings struct {
	compared, changed, retimed uint64
	missing, extra, duplicates uint64
	partial                    bool // an event had no partner, for a good reason

	first struct {
		reason      Reason // empty if there is none
		tick, order uint64
		events      [2]*trace.Event // want and got
	}

	wrongOutputs uint64
	outputs      []wrongOutput
}

type wrongOutput struct {
	name   trace.Element
	values [2]*trace.Value
}

// index returns 0 for want and 1 for got.
func (c *comparison) index(s *side) int {
	if s == c.want {
		return 0
	}
	return 1
}

// pair compares event i of a run of the lead with its partner. It reports
// whether that is now the first difference, whose other event the caller adds.
func (c *comparison) pair(r *run, i int, value trace.Value, place uint64, typ trace.Type) bool {
	want, got := r.row.Value(i), value
	if c.lead == c.got {
		want, got = got, want
	}
	reason := Changed
	switch {
	case !c.opts.Tolerance.Allows(want, got, typ):
		if c.changed++; r.row.First.Kind == trace.Eject {
			c.addOutput(r, i, [2]*trace.Value{new(want), new(got)})
		}
	case c.opts.Timing && r.placeAt(i) != place:
		c.retimed, reason = c.retimed+1, Retimed
	default:
		return false
	}
	return c.offer(reason, c.lead, r, i)
}

// lone takes an event of s that has no partner, and reports whether it is now the first difference.
func (c *comparison) lone(s *side, r *run, i int, repeated bool) bool {
	reason, count := Extra, &c.extra
	switch {
	case c.mayLack(c.opposite(s), r.row, i):
		c.partial = true
		return false
	case repeated:
		reason, count = Duplicate, &c.duplicates
	case s == c.want:
		reason, count = Missing, &c.missing
	}
	if *count++; r.row.First.Kind == trace.Eject && !repeated {
		var values [2]*trace.Value
		values[c.index(s)] = new(r.row.Value(i))
		c.addOutput(r, i, values)
	}
	return c.offer(reason, s, r, i)
}

// offer keeps a difference if it comes before all others. Within a tick, an
// event that the lead lacks comes after those that it has.
func (c *comparison) offer(reason Reason, s *side, r *run, i int) bool {
	f, tick, order := &c.first, r.row.First.Tick, r.number+uint64(i)
	if s != c.lead {
		order |= 1 << 63
	}
	if f.reason != "" && (tick > f.tick || tick == f.tick && order > f.order) {
		return false
	}
	f.reason, f.tick, f.order, f.events = reason, tick, order, [2]*trace.Event{}
	f.events[c.index(s)] = new(r.row.Event(i))
	return true
}

func (f *findings) addOutput(r *run, i int, values [2]*trace.Value) {
	e := r.row.Event(i)
	f.wrongOutputs++
	if f.outputs = append(f.outputs, wrongOutput{cmp.Or(e.To, e.Name()), values}); len(f.outputs) == 4*maxListed {
		f.trimOutputs()
	}
}

func (f *findings) trimOutputs() {
	slices.SortFunc(f.outputs, func(a, b wrongOutput) int { return a.name.Compare(b.name) })
	f.outputs = f.outputs[:min(len(f.outputs), maxListed)]
}

func (c *comparison) difference() *Difference {
	d := &Difference{
		Equal: c.first.reason == "", Compared: c.compared, Changed: c.changed, Retimed: c.retimed,
		Missing: c.missing, Extra: c.extra, Duplicates: c.duplicates, WrongOutputs: c.wrongOutputs,
	}
	c.trimOutputs()
	for _, o := range c.outputs {
		d.Outputs = append(d.Outputs, Pair{Name: o.name.String(), Want: o.values[0], Got: o.values[1]})
	}
	if !d.Equal {
		want, got := c.first.events[0], c.first.events[1]
		e := cmp.Or(got, want)
		d.Later = d.Changed + d.Retimed + d.Missing + d.Extra + d.Duplicates - 1
		d.First = &Mismatch{
			Reason: c.first.reason, Name: nameOf(e), Tick: e.Tick, Kind: e.Kind, Domain: e.Domain, Re: e.Re, Point: e.Point,
			Want: valueIn(want), Got: valueIn(got), WantEvent: want, GotEvent: got,
		}
	}
	for _, s := range c.sides() {
		if s.err != nil {
			c.caveatf("%s is cut or damaged", s.name)
		}
		c.partial = c.partial || s.err != nil || s.info.Events.Lost > 0 || !s.info.Filter.IsZero()
	}
	if c.partial {
		c.caveatf("the traces were compared only where both have events")
	}
	if d.Equal && d.Compared == 0 && c.want.info.Events.Total()+c.got.info.Events.Total() > 0 {
		d.Equal = false
		c.caveatf("the traces have no event in common, so nothing was compared")
	}
	d.Caveats = c.caveats
	return d
}
