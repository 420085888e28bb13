// Package bind gives samples of hardware the identity of a model's events.
//
// A probe is one recurrence and kind of the model, and a tap is a probe on one
// PE. A tap gathers samples in order of tick. Then they are paired with the
// model's events there: the nth with the nth, or in a timed probe, each event
// with the value that the tap held a fixed number of ticks later. Events and
// samples wait on tapes, so memory follows the taps and not the length of the run.
package bind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/replay/internal/pegrid"
	"github.com/systole/systole/replay/internal/spill"
	"github.com/systole/systole/trace"
)

// A Key names a probe.
type Key struct {
	Domain, Re string
	Kind       trace.Kind
}

// String returns k as users write it: c, layer1.c or c:eject.
func (k Key) String() string {
	name := k.Re
	if k.Domain != "" {
		name = k.Domain + "." + name
	}
	if k.Kind != trace.Compute {
		name += ":" + k.Kind.String()
	}
	return name
}

func keyOf(s *trace.Series) Key { return Key{s.Domain, s.Re, s.Kind} }

// Find returns the key of the model's events that a name such
// as c, layer1.c or c:eject stands for.
func Find(model *trace.Reader, name string) (Key, error) {
	name = strings.TrimSuffix(name, ":compute")
	var found *trace.Series
	var known []string
	for i := range model.Series() {
		s := &model.Series()[i]
		key := keyOf(s)
		switch {
		case !s.Kind.HasValue() || s.Re == "":
			continue
		case key.String() == name:
			return key, nil
		case Key{Re: s.Re, Kind: s.Kind}.String() != name:
			if s.Kind == trace.Compute || strings.Contains(name, ":") {
				known = append(known, key.String())
			}
		case found != nil && found.Domain != s.Domain:
			return Key{}, fmt.Errorf("the model has %q in several domains; write %v or %v", name, keyOf(found), key)
		default:
			found = s
		}
	}
	if found == nil {
		return Key{}, fmt.Errorf("the model has no events of %q%s", name, suggest.Alternatives(name, known))
	}
	return keyOf(found), nil
}

// A Model is the events of some probes, and the samples gathered for them.
type Model struct {
	Probes    []*Probe // in the order of their keys
	ctx       context.Context
	reader    *trace.Reader
	series    []trace.Series
	hasValues bool
	rack      *spill.Rack
}

// A Probe is one recurrence and kind.
type Probe struct {
	Key
	Type trace.Type
	// Taps are in the order of their PEs. Remove those that cannot be sampled.
	Taps []*Tap
	// Origin is the least of each coordinate over all the PEs of the domain.
	Origin trace.Coord
	// Timed says that the event at a tick is the sample Offset ticks later.
	Timed  bool
	Offset int64

	pes      pegrid.Extent
	byPE     pegrid.Table[*Tap]
	negative bool   // whether the model has a signed integer below zero
	largest  uint64 // its largest, if not
}

// Survey returns probes with no taps, which know only how to read values.
func Survey(ctx context.Context, r *trace.Reader, keys []Key) ([]*Probe, error) {
	probes := make([]*Probe, len(keys))
	for i, key := range keys {
		probes[i] = &Probe{Key: key}
	}
	err := eachRow(ctx, r, probes, func(p *Probe, row *trace.Row) {
		p.Type = r.Series()[row.Series].Type
		p.pes.AddRow(row)
		if ints := row.Ints(); len(ints) > 0 && !p.negative {
			p.negative = slices.Min(ints) < 0
			p.largest = max(p.largest, uint64(slices.Max(ints)))
		}
	})
	return probes, err
}

// eachRow visits the model's rows of some probes.
func eachRow(ctx context.Context, r *trace.Reader, probes []*Probe, visit func(*Probe, *trace.Row)) error {
	if len(probes) == 0 {
		return nil
	}
	var filter trace.Filter
	byKey := map[Key]*Probe{}
	for _, p := range probes {
		byKey[p.Key] = p
		filter.Res = append(filter.Res, p.Re)
	}
	bySeries := make([]*Probe, len(r.Series()))
	for id := range bySeries {
		bySeries[id] = byKey[keyOf(&r.Series()[id])]
	}
	for row, err := range r.Rows(filter) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return fmt.Errorf("the model: %w", err)
		}
		if p := bySeries[row.Series]; p != nil {
			visit(p, row)
		}
	}
	return nil
}

// Load reads the model's events of some keys, which [Find] gave. It holds about
// budget bytes of them and their samples. The caller closes the Model.
func Load(ctx context.Context, r *trace.Reader, keys []Key, budget int) (*Model, error) {
	if info := r.Info(); info.Events.Lost > 0 || info.Filter.Ticks != nil || len(info.Filter.Elements) > 0 || info.Status != trace.Completed {
		reason := cmp.Or(strings.Join(info.Caveats(), "; "), "it is cut short")
		return nil, errors.New("samples cannot be paired with a model that lacks events: " + reason)
	}
	probes, err := Survey(ctx, r, keys)
	if err != nil {
		return nil, err
	}
	origins, err := findOrigins(ctx, r)
	if err != nil {
		return nil, err
	}
	taps := 0
	for _, p := range probes {
		p.byPE = pegrid.New[*Tap](&p.pes)
		taps += p.pes.MostPEs()
	}
	m := &Model{Probes: probes, ctx: ctx, reader: r, series: r.Series(), rack: spill.NewRack(budget, 2*taps)}
	if err := eachRow(ctx, r, probes, m.addRow); err != nil {
		m.Close()
		return nil, err
	}
	for _, p := range probes {
		p.listTaps()
		p.Origin = p.pes.Least()
		if origin, ok := origins[array{p.Domain, p.Origin.Rank()}]; ok {
			p.Origin = origin
		}
	}
	return m, nil
}

// Close removes the temporary file.
func (m *Model) Close() { m.rack.Close() }

// addRow puts each event on the tape of its PE.
func (m *Model) addRow(p *Probe, row *trace.Row) {
	e := &row.First
	s := &m.series[row.Series]
	var coords, step [maxCoords]int32
	n := 0
	for _, part := range [...]struct {
		first, step *trace.Coord
		rank        int
	}{{&e.Point, &row.Step.Point, s.PointRank}, {&e.Element.Index, &row.Step.Element, s.ElementRank}, {&e.To.Index, &row.Step.To, s.ToRank}} {
		copy(coords[n:n+part.rank], part.first.Slice())
		copy(step[n:n+part.rank], part.step.Slice())
		n += part.rank
	}
	for _, entry := range p.byPE.Along(row) {
		if *entry == nil {
			*entry = &Tap{events: eventTape{tape: m.rack.Tape()}, values: m.rack.Tape(), samples: m.rack.Tape()}
		}
		(*entry).events.add(row.Series, e.Tick, coords[:n])
		for axis := range n {
			coords[axis] += step[axis]
		}
	}
}

// loadValues reads the model again, for the values that samples are lined up by.
// Samples that are only counted off need none.
func (m *Model) loadValues() error {
	if m.hasValues {
		return nil
	}
	m.hasValues = true
	err := eachRow(m.ctx, m.reader, m.Probes, func(p *Probe, row *trace.Row) {
		for i, entry := range p.byPE.Along(row) {
			values := &(*entry).values
			values.End(spill.AppendValue(values.Begin(spill.MaxValue), row.Value(i)))
		}
	})
	return cmp.Or(err, m.rack.Err())
}

func (p *Probe) listTaps() {
	for pe, entry := range p.byPE.All() {
		if *entry == nil {
			continue
		}
		(*entry).PE = pe
		(*entry).events.flush()
		p.Taps = append(p.Taps, *entry)
	}
}

// Tap returns the tap on a PE, or nil.
func (p *Probe) Tap(pe trace.Coord) *Tap {
	i, found := slices.BinarySearchFunc(p.Taps, pe, func(t *Tap, pe trace.Coord) int { return t.PE.Compare(pe) })
	if !found {
		return nil
	}
	return p.Taps[i]
}

// Decode reads bits in the probe's type. A waveform does not say whether a
// signal is signed. So one that is narrower than a signed type has its sign
// extended, unless the model has no negative value and needs the top bit.
func (p *Probe) Decode(bits uint64, width int) trace.Value {
	isSigned := p.Type.IsInt() && !p.Type.IsUnsigned()
	if isSigned && width > 0 && width < 64 && (p.negative || p.largest>>(width-1) == 0) {
		bits = uint64(int64(bits) << (64 - width) >> (64 - width))
	}
	return p.Type.Decode(bits)
}

// AdoptBits is [Probe.Decode] for an integer that a log printed as bits, of a
// width or else 0. One that the type cannot hold stays as it is.
func (p *Probe) AdoptBits(v trace.Value, width int) trace.Value {
	decoded := p.Decode(v.Bits(), width)
	mask := uint64(math.MaxUint64) >> (64 - cmp.Or(width, 64))
	isExtended := p.Type.IsInt() && decoded.Bits()&mask == v.Bits()&mask
	if v.Bits()&mask>>(p.Type.Bits()-1) <= 1 || isExtended {
		return decoded
	}
	return v
}

// Adopt returns a number in the probe's type where it may be meant as one: a
// decimal fraction is rounded to a float type, and an integer that was printed
// unsigned gets its sign back. Any other stays as it is.
func (p *Probe) Adopt(v trace.Value) trace.Value {
	if !p.Type.IsInt() {
		return p.Type.Convert(v)
	}
	if whole := trace.Int(v.Int()); !v.IsInt() && whole.Float() == v.Float() {
		v = whole
	}
	if v.IsInt() && v.Int() >= 0 && v.Bits()>>(p.Type.Bits()-1) <= 1 {
		return p.Type.Convert(v)
	}
	return v
}
