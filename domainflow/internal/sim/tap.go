package sim

import (
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// A Tap hands a domain's events to a trace writer.
type Tap struct {
	w        *trace.Writer
	filter   trace.Filter
	domain   *ir.Domain
	elements *Elements
	pe       poly.Affines
	start    int64 // the trace's tick for the domain's tick 0

	wanted   []bool // by recurrence
	outlets  map[outletKey]*outlet
	recent   [][trace.Eject + 1][2]*outlet // by recurrence and kind
	coords   [4 * trace.MaxRank]int32
	gathered []uint64
}

// An outlet is the stream for one sort of event.
type outlet struct {
	outletKey
	stream *trace.Stream
	fields []field
	typ    trace.Type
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
		w: w, filter: rec.Filter(), domain: d, elements: m.Elements, pe: m.Mapping.PE.Lean(), start: m.Start,
		outlets: map[outletKey]*outlet{}, recent: make([][trace.Eject + 1][2]*outlet, len(d.Recurrences)),
	}
	for _, r := range d.Recurrences {
		wanted := len(t.filter.Elements) == 0
		for _, e := range t.filter.Elements {
			for i, o := range m.Elements.origins {
				wanted = wanted || m.Elements.reach[r.Index][i] && o.name == e.Name
			}
		}
		named := slices.ContainsFunc(t.filter.Res, func(pattern string) bool { return trace.MatchName(pattern, r.Name) })
		t.wanted = append(t.wanted, wanted && (named || len(t.filter.Res) == 0))
	}
	return t
}

// WantsTick reports whether the filter lets any event of a tick pass. A nil tap wants nothing.
func (t *Tap) WantsTick(tick int64) bool {
	return t != nil && t.filter.Ticks.Contains(uint64(tick+t.start))
}

// Wants reports whether the filter may let events of a recurrence pass.
func (t *Tap) Wants(rec *ir.Recurrence) bool { return t != nil && t.wanted[rec.Index] }

// Event records one value of rec, whose element is a word of [Elements].
func (t *Tap) Event(kind trace.Kind, rec *ir.Recurrence, tick int64, at Spot, word, element uint64) {
	o, coords := t.outlet(kind, rec, t.elements.originOf(element), nil), t.coords[:0]
	for a := range t.pe {
		coords = append(coords, int32(t.pe[a].Eval(at.Point)+at.Shift[a]))
	}
	for _, x := range at.Point[:t.domain.Rank()] {
		coords = append(coords, int32(x))
	}
	for i := range o.fields {
		coords = append(coords, o.fields[i].decode(element))
	}
	o.sendOne(uint64(tick+t.start), word, coords)
}

func (o *outlet) sendOne(tick, word uint64, coords []int32) {
	switch {
	case o.typ == trace.Float64:
		o.stream.Float(tick, math.Float64frombits(word), coords...)
	case o.isInt:
		o.stream.Int(tick, int64(word), coords...)
	default: // which stores a narrow float in its own width
		o.stream.Value(tick, o.typ.Value(word), coords...)
	}
}

func (t *Tap) outlet(kind trace.Kind, rec *ir.Recurrence, origin uint64, to *ir.Tensor) *outlet {
	for _, o := range &t.recent[rec.Index][kind] {
		if o != nil && o.origin == origin && o.to == to {
			return o
		}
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
		o = &outlet{key, t.w.Stream(series), from.fields, series.Type, series.Type.IsInt()}
		t.outlets[key] = o
	}
	recent := &t.recent[key.rec.Index][key.kind]
	*recent = [...]*outlet{o, recent[0]}
	return o
}
