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
		unreached   bool
		tick, order uint64
		events      [2]*trace.Event // want and got
	}

	wrongOutputs uint64
	outputs      []wrongOutput
	// unmatched holds ejections with no partner, until the other trace writes their element from another value.
	unmatched map[trace.Element]unmatchedOutput
}

// maxUnmatched bounds the ejections that wait. Past it, one element may count as two wrong outputs.
const maxUnmatched = 1 << 18

type unmatchedOutput struct {
	side  *side
	value trace.Value
	typ   trace.Type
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
		c.changed++
		if r.row.First.Kind == trace.Eject {
			c.addOutput(outputName(r.row.Event(i)), [2]*trace.Value{new(want), new(got)})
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
	*count++
	if r.row.First.Kind == trace.Eject && !repeated {
		c.loneOutput(r.row.Event(i), unmatchedOutput{s, r.row.Value(i), r.class.typ})
	}
	return c.offer(reason, s, r, i)
}

// loneOutput takes an ejection with no partner. If the other trace ejects another
// recurrence or point to the same element, that is one output, and may well be right.
func (c *comparison) loneOutput(e trace.Event, u unmatchedOutput) {
	switch other, waiting := c.unmatched[e.To]; {
	case waiting && other.side != u.side:
		delete(c.unmatched, e.To)
		want, got := u, other
		if u.side == c.got {
			want, got = got, want
		}
		if !c.opts.Tolerance.Allows(want.value, got.value, typeOf(want.typ, got.typ)) {
			c.addOutput(e.To, [2]*trace.Value{new(want.value), new(got.value)})
		}
	case waiting || e.To.IsZero() || len(c.unmatched) == maxUnmatched:
		c.addUnmatched(outputName(e), u)
	case c.unmatched == nil:
		c.unmatched = map[trace.Element]unmatchedOutput{e.To: u}
	default:
		c.unmatched[e.To] = u
	}
}

func (c *comparison) addUnmatched(name trace.Element, u unmatchedOutput) {
	var values [2]*trace.Value
	values[c.index(u.side)] = new(u.value)
	c.addOutput(name, values)
}

// offer keeps a difference if it comes before all others. Within a tick, an
// event that the lead lacks comes after those that it has. Last of all come
// events that the other run may have stopped short of, since they caused nothing.
func (c *comparison) offer(reason Reason, s *side, r *run, i int) bool {
	f, tick, order := &c.first, r.row.First.Tick, r.number+uint64(i)
	if s != c.lead {
		order |= 1 << 63
	}
	unreached := (reason == Missing || reason == Extra) && !c.sameClock && c.opposite(s).stoppedEarly()
	later := tick > f.tick || tick == f.tick && order > f.order
	if unreached != f.unreached {
		later = unreached
	}
	if f.reason != "" && later {
		return false
	}
	f.reason, f.unreached, f.tick, f.order, f.events = reason, unreached, tick, order, [2]*trace.Event{}
	f.events[c.index(s)] = new(r.row.Event(i))
	return true
}

func outputName(e trace.Event) trace.Element { return cmp.Or(e.To, e.Name()) }

func (f *findings) addOutput(name trace.Element, values [2]*trace.Value) {
	f.wrongOutputs++
	f.outputs = append(f.outputs, wrongOutput{name, values})
	if len(f.outputs) == 4*maxListed {
		f.trimOutputs()
	}
}

func (f *findings) trimOutputs() {
	slices.SortFunc(f.outputs, func(a, b wrongOutput) int { return a.name.Compare(b.name) })
	f.outputs = f.outputs[:min(len(f.outputs), maxListed)]
}

func (c *comparison) difference() *Difference {
	for name, u := range c.unmatched {
		c.addUnmatched(name, u)
	}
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
