package sim

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// A Tap hands a domain's events to a trace writer. It is aimed at a strip once,
// and then takes the strip's values for each recurrence.
type Tap struct {
	w        *trace.Writer
	filter   trace.Filter
	domain   *ir.Domain
	elements *Elements
	pe       poly.Affines
	start    int64 // the trace's tick for the domain's tick 0

	wanted  []bool // by recurrence
	outlets map[outletKey]*outlet
	recent  [][trace.Eject + 1]*outlet // by recurrence and kind

	tick     uint64
	aimedBy  *poly.Point // the step that steps was made from
	placed   int         // how many coordinates the PE and the point have
	at, step [4 * trace.MaxRank]int32
}

// An outlet is the stream for one sort of event.
type outlet struct {
	outletKey
	stream *trace.Stream
	fields []field
	isInt  bool
}

type outletKey struct {
	kind   trace.Kind
	rec    *ir.Recurrence
	origin uint64
	to     *ir.Tensor
}

func newTap(rec *trace.Recorder, w *trace.Writer, m *Model) *Tap {
	d := m.Domain
	t := &Tap{
		w: w, filter: rec.Filter(), domain: d, elements: m.Elements, pe: m.PE.Lean(), start: m.Start,
		outlets: map[outletKey]*outlet{}, recent: make([][trace.Eject + 1]*outlet, len(d.Recurrences)),
		placed: len(m.PE) + d.Rank(),
	}
	for _, r := range d.Recurrences {
		wanted := len(t.filter.Elements) == 0
		for _, e := range t.filter.Elements {
			for i, o := range m.Elements.origins {
				wanted = wanted || m.Elements.reach[r.Index][i] && o.name == e.Name
			}
		}
		t.wanted = append(t.wanted, wanted && (len(t.filter.Res) == 0 || slices.Contains(t.filter.Res, r.Name)))
	}
	return t
}

// WantsTick reports whether the filter lets any event of a tick pass. A nil tap wants nothing.
func (t *Tap) WantsTick(tick int64) bool {
	return t != nil && t.filter.Ticks.Contains(uint64(tick+t.start))
}

// Wants reports whether the filter may let events of a recurrence pass.
func (t *Tap) Wants(rec *ir.Recurrence) bool { return t != nil && t.wanted[rec.Index] }

// Aim turns to n points of a strip, and reports whether the filter may let any
// of their PEs pass. What s.Step points to must never change.
func (t *Tap) Aim(tick int64, s Strip, n int) bool {
	t.tick = uint64(tick + t.start)
	rank := len(t.pe)
	if t.aimedBy != s.Step {
		t.aimedBy = s.Step
		for i := range t.pe {
			t.step[i] = int32(t.pe[i].Step(s.Step))
		}
		for i, d := range s.Step[:t.placed-rank] {
			t.step[rank+i] = int32(d)
		}
	}
	for i := range t.pe {
		t.at[i] = int32(t.pe[i].Eval(s.At) + s.Shift[i])
	}
	for i, x := range s.At[:t.placed-rank] {
		t.at[rank+i] = int32(x)
	}
	for i, r := range t.filter.PEs[:min(len(t.filter.PEs), rank)] {
		if first, last := t.at[i], t.at[i]+int32(n-1)*t.step[i]; max(first, last) < r.First || min(first, last) > r.Last {
			return false
		}
	}
	return true
}

// Row records a recurrence's values on the strip, as one row for each stretch
// over which their elements advance evenly.
func (t *Tap) Row(kind trace.Kind, rec *ir.Recurrence, values, elements []uint64) {
	for done := int32(0); ; {
		n, next := 1, elements[0]
		if len(elements) > 1 && elements[1]>>t.elements.shift == next>>t.elements.shift {
			n, next = eval.Progression(elements), elements[1]
		}
		t.EvenRow(kind, rec, values[:n], elements[0], next)
		if n == len(values) {
			if done > 0 {
				t.advance(-done)
			}
			return
		}
		values, elements, done = values[n:], elements[n:], done+int32(n)
		t.advance(int32(n))
	}
}

// EvenRow is Row for elements that advance evenly, given the first two.
func (t *Tap) EvenRow(kind trace.Kind, rec *ir.Recurrence, values []uint64, first, next uint64) {
	o := t.outlet(kind, rec, first, nil)
	o.send(t, values, t.setElement(o, first, next))
}

func (t *Tap) advance(n int32) {
	for i := range t.placed {
		t.at[i] += n * t.step[i]
	}
}

// setElement adds the coordinates of an element and its step to the next, and
// returns how many coordinates there now are.
func (t *Tap) setElement(o *outlet, first, next uint64) int {
	at, step := t.at[t.placed:][:len(o.fields)], t.step[t.placed:][:len(o.fields)]
	for i := range o.fields {
		x := o.fields[i].decode(first)
		at[i], step[i] = x, o.fields[i].decode(next)-x
	}
	return t.placed + len(at)
}

// eject records the ejection of the one point aimed at.
func (t *Tap) eject(rec *ir.Recurrence, value []uint64, element uint64, to *ir.Tensor, index *poly.Point) {
	o := t.outlet(trace.Eject, rec, element, to)
	n := t.setElement(o, element, element)
	for i := range to.Shape {
		t.at[n+i] = int32(index[i])
	}
	o.send(t, value, n+len(to.Shape))
}

func (o *outlet) send(t *Tap, values []uint64, coords int) {
	switch s, at := o.stream, t.at[:coords]; {
	case len(values) == 1 && o.isInt:
		s.Int(t.tick, int64(values[0]), at...)
	case len(values) == 1:
		s.Float(t.tick, eval.Floats(values)[0], at...)
	case o.isInt:
		s.Ints(t.tick, eval.Ints(values), at, t.step[:coords])
	default:
		s.Floats(t.tick, eval.Floats(values), at, t.step[:coords])
	}
}

func (t *Tap) outlet(kind trace.Kind, rec *ir.Recurrence, element uint64, to *ir.Tensor) *outlet {
	origin := element >> (t.elements.shift & 63)
	if o := t.recent[rec.Index][kind]; o != nil && o.origin == origin && o.to == to {
		return o
	}
	return t.findOutlet(outletKey{kind, rec, origin, to})
}

func (t *Tap) findOutlet(key outletKey) *outlet {
	o := t.outlets[key]
	if o == nil {
		from := &t.elements.origins[key.origin]
		series := trace.Series{
			Kind: key.kind, Domain: t.domain.Name, Re: key.rec.Name, Type: key.rec.Type, Element: from.name,
			PERank: len(t.pe), PointRank: t.domain.Rank(), ElementRank: len(from.fields),
		}
		if key.to != nil {
			series.To, series.ToRank, series.Type = key.to.Name, len(key.to.Shape), key.to.Type
		}
		o = &outlet{key, t.w.Stream(series), from.fields, series.Type.IsInt()}
		t.outlets[key] = o
	}
	t.recent[key.rec.Index][key.kind] = o
	return o
}
