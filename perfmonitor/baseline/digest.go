package baseline

import (
	"fmt"
	"hash/fnv"
	"math"
	"strconv"

	"github.com/systole/systole/trace"
)

// The digests in this file are defined in docs/baselines.md, and users' files
// hold them: nothing here may change without a new file version.

// A Digest is a sum over events or values, so their order does not matter. A
// change to any one value always changes it. It guards against accidents and is
// no cryptographic hash. A zero Digest in a file is not compared.
type Digest uint64

// MarshalText writes 16 hexadecimal digits.
func (d Digest) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%016x", uint64(d)), nil }

// UnmarshalText reads 16 hexadecimal digits.
func (d *Digest) UnmarshalText(text []byte) error {
	x, err := strconv.ParseUint(string(text), 16, 64)
	if err != nil || len(text) != 16 {
		return fmt.Errorf("digest %q is not 16 hexadecimal digits", text)
	}
	*d = Digest(x)
	return nil
}

// Events sums up the events of one group.
type Events struct {
	Count uint64 `json:"count"`
	// Values covers each event's identity and value, and is the same under every mapping.
	Values Digest `json:"values,omitzero"`
	// Timing covers each event's identity, tick and PE.
	Timing Digest `json:"timing,omitzero"`
	// Placement covers which value came at which tick and PE. The other two leave
	// that open where identities repeat, as those of a host's register do. Only
	// [Baseline.AddTrace] sets it.
	Placement Digest `json:"placement,omitzero"`
}

// mix is the finalizer of SplitMix64, a bijection.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// The numbers of the weights.
const (
	indexWeights = 1
	peWeights    = indexWeights + trace.MaxRank
	tickWeight   = peWeights + trace.MaxRank
	intWeight    = tickWeight + 1
)

func weight(n int) uint64 { return mix(uint64(n)) | 1 }

// weigh is linear in c, so along a row it advances by a constant.
func weigh(c *trace.Coord, first int) (sum uint64) {
	for i, x := range c.Slice() {
		sum += weight(first+i) * uint64(x)
	}
	return sum
}

// sumValues returns the digest of values whose identities are id, id+step and so on.
func sumValues(id, step uint64, bits []uint64, isInt bool) Digest {
	const infinity, nan = 0x7ff0000000000000, 0x7ff8000000000000
	var sum uint64
	greatest := uint64(infinity)
	if isInt {
		id += weight(intWeight)
		greatest = math.MaxUint64
	}
	for _, x := range bits {
		if x&math.MaxInt64 > greatest {
			x = nan
		}
		sum += mix(id + x)
		id += step
	}
	return Digest(sum)
}

// A source is a series as the digests see it.
type source struct {
	names  names
	id     uint64
	events *Events
}

type names struct {
	kind         trace.Kind
	domain, name string
	resourceKind string
}

func (b *Baseline) source(series int, n names) *source {
	if series >= len(b.recent) {
		b.recent = append(b.recent, make([]source, series+1-len(b.recent))...)
	}
	s := &b.recent[series]
	if s.events != nil && s.names == n {
		return s
	}
	group := n.kind.String()
	if n.kind.HasValue() && n.domain != "" {
		group += " " + n.domain + "." + n.name
	} else if n.kind.HasValue() {
		group += " " + n.name
	}
	b.fillIn()
	if b.Events[group] == nil {
		b.Events[group] = new(Events)
	}
	h := fnv.New64a()
	fmt.Fprintf(h, "%v\x00%s\x00%s\x00%s", n.kind, n.domain, n.name, n.resourceKind)
	*s = source{n, h.Sum64(), b.Events[group]}
	return s
}

// AddRow adds a row of events to the digests. It never fails, and returns an
// error only to fit [trace.Options.OnRow], where it digests a run with no file.
// It leaves out [Events.Placement].
func (b *Baseline) AddRow(row *trace.Row) error {
	if row != nil {
		b.addRow(row, false)
	}
	return nil
}

func (b *Baseline) addRow(row *trace.Row, placement bool) {
	e := &row.First
	n := names{kind: e.Kind, domain: e.Domain, name: e.Re}
	index, indexStep := &e.Point, &row.Step.Point
	switch {
	case !e.Kind.HasValue():
		n.name, n.resourceKind = e.Resource.Name, e.Resource.Kind
	case e.To.Name != "":
		// An ejection's recurrence and point are those of its latest operand, which the mapping picks.
		n.name = e.To.Name
		index, indexStep = &e.To.Index, &row.Step.To
	}
	s := b.source(row.Series, n)
	id, step := s.id+weigh(index, indexWeights), weigh(indexStep, indexWeights)
	s.events.Count += uint64(row.Len())
	if e.Kind.HasValue() {
		s.events.Values += sumValues(id, step, row.Bits(), e.Value.IsInt())
	}
	id += weigh(&e.PE, peWeights) + weight(tickWeight)*e.Tick
	step += weigh(&row.Step.PE, peWeights)
	if placement && e.Kind.HasValue() {
		s.events.Placement += sumValues(id, step, row.Bits(), e.Value.IsInt())
	}
	var timing uint64
	for range row.Len() {
		timing += mix(id)
		id += step
	}
	s.events.Timing += Digest(timing)
}
