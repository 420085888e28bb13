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
	"encoding/binary"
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
	Probes []*Probe // in the order of their keys
	ctx    context.Context
	series []trace.Series
	rack   *spill.Rack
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
	negative bool   // whether the model has an integer below zero
	largest  uint64 // and the largest of the others
}

// Survey returns probes with no taps, which know only how to read values.
func Survey(ctx context.Context, r *trace.Reader, keys []Key) ([]*Probe, error) {
	probes := make([]*Probe, len(keys))
	for i, key := range keys {
		probes[i] = &Probe{Key: key}
	}
	err := eachRow(ctx, r, keys, func(i int, row *trace.Row) {
		p := probes[i]
		p.Type = r.Series()[row.Series].Type
		p.pes.AddRow(row)
		for n := range row.Len() {
			if v := row.Value(n); v.IsInt() && v.Int() < 0 {
				p.negative = true
			} else {
				p.largest = max(p.largest, v.Bits())
			}
		}
	})
	return probes, err
}

// eachRow visits the model's rows of some keys, each with the place of its key.
func eachRow(ctx context.Context, r *trace.Reader, keys []Key, visit func(int, *trace.Row)) error {
	if len(keys) == 0 {
		return nil
	}
	var filter trace.Filter
	places := map[Key]int{} // from 1
	for i, key := range keys {
		places[key] = i + 1
		filter.Res = append(filter.Res, key.Re)
	}
	bySeries := make([]int, len(r.Series()))
	for id := range bySeries {
		bySeries[id] = places[keyOf(&r.Series()[id])] - 1
	}
	for row, err := range r.Rows(filter) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return fmt.Errorf("the model: %w", err)
		}
		if i := bySeries[row.Series]; i >= 0 {
			visit(i, row)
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
	tables := make([]pegrid.Table[*Tap], len(keys))
	taps := 0
	for i, p := range probes {
		tables[i] = pegrid.New[*Tap](&p.pes)
		taps += p.pes.MostPEs()
	}
	m := &Model{Probes: probes, ctx: ctx, series: r.Series(), rack: spill.NewRack(budget, 2*taps)}
	err = eachRow(ctx, r, keys, func(i int, row *trace.Row) { m.addRow(&tables[i], row) })
	if err := cmp.Or(err, m.rack.Err()); err != nil {
		m.Close()
		return nil, err
	}
	for i, p := range m.Probes {
		p.listTaps(&tables[i])
		p.Origin = p.pes.Least()
		if origin, ok := origins[array{p.Domain, p.Origin.Rank()}]; ok {
			p.Origin = origin
		}
	}
	return m, nil
}

// Close removes the temporary file.
func (m *Model) Close() { m.rack.Close() }

// addRow writes each event on the tape of its PE: the ticks since the one
// before, its series, its coordinates but for the PE's, and its value.
func (m *Model) addRow(table *pegrid.Table[*Tap], row *trace.Row) {
	e := &row.First
	s := &m.series[row.Series]
	var first, step [3 * trace.MaxRank]int32
	n := 0
	for _, part := range [...]struct {
		first, step *trace.Coord
		rank        int
	}{{&e.Point, &row.Step.Point, s.PointRank}, {&e.Element.Index, &row.Step.Element, s.ElementRank}, {&e.To.Index, &row.Step.To, s.ToRank}} {
		copy(first[n:n+part.rank], part.first.Slice())
		copy(step[n:n+part.rank], part.step.Slice())
		n += part.rank
	}
	var scratch [spill.MaxRecord]byte
	for i, entry := range table.Along(row) {
		if *entry == nil {
			*entry = &Tap{events: m.rack.Tape(), samples: m.rack.Tape()}
		}
		t := *entry
		b := binary.AppendUvarint(scratch[:0], e.Tick-t.lastEvent)
		b = binary.AppendUvarint(b, uint64(row.Series))
		for axis := range n {
			b = binary.AppendVarint(b, int64(first[axis]+int32(i)*step[axis]))
		}
		t.events.Append(spill.AppendValue(b, row.Value(i)))
		t.lastEvent = e.Tick
	}
}

func (p *Probe) listTaps(table *pegrid.Table[*Tap]) {
	for pe, entry := range table.All() {
		if *entry == nil {
			continue
		}
		(*entry).PE = pe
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
