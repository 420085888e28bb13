package mapping

import (
	"encoding/binary"
	"math"

	"github.com/systole/systole/domainflow/internal/poly"
)

// A foldKind is what the folds of one shape have in common. Every zone, cell and
// exit has the same points in each of them, on the same PEs at the same ticks from its start.
type foldKind struct {
	example  FoldIndex
	first    int64       // the least Tau·p in the example's padded tile
	span     int64       // from that to the greatest
	receives []*Crossing // those by which it reads what another fold computes

	work, busy, pes int64 // of one fold
	folds           int64
}

// A classifier finds the kind of each fold.
type classifier struct {
	*Timetable
	zones  []*poly.Pattern
	padded []*poly.Caliper
	bands  [MaxArrayRank]bands

	byKey  map[string]*foldKind
	byBand map[FoldIndex]sighting
	recent struct {
		band FoldIndex
		sighting
	}
	key []byte
}

// A sighting is the kind of one fold, nil if it has no work, and the least Tau·p in its padded tile.
type sighting struct {
	kind  *foldKind
	first int64
}

func (t *Timetable) newClassifier() *classifier {
	c := &classifier{Timetable: t, byKey: map[string]*foldKind{}, byBand: map[FoldIndex]sighting{}}
	c.recent.band[0] = -1
	for _, z := range t.Zones {
		c.zones = append(c.zones, t.Pattern(t.InFolds(z.Region), poly.Vec{}))
	}
	padded := t.paddedZones()
	for _, region := range padded {
		c.padded = append(c.padded, poly.NewCaliper(region, t.Domain.Rank(), t.Tau))
	}
	for a := range t.Array {
		c.bands[a] = t.findBands(a, padded)
	}
	return c
}

// classify looks at one period of each band, and takes the others to be the same, moved.
func (c *classifier) classify(f FoldIndex) sighting {
	band, banded, later := f, false, int64(0)
	for a := range c.bands {
		if b := &c.bands[a]; b.starts != nil {
			example, earlier := b.exampleOf(f[a])
			band[a], banded = example, true
			later += earlier
		}
	}
	if !banded {
		return c.look(f)
	}
	if band != c.recent.band {
		s, seen := c.byBand[band]
		if !seen {
			s = c.look(band)
			c.byBand[band] = s
		}
		c.recent.band, c.recent.sighting = band, s
	}
	return sighting{c.recent.kind, c.recent.first + later}
}

func (c *classifier) look(f FoldIndex) sighting {
	first, last := int64(math.MaxInt64), int64(math.MinInt64)
	for _, caliper := range c.padded {
		if lo, hi, ok := caliper.Range(f[:]); ok {
			first, last = min(first, lo), max(last, hi)
		}
	}
	if first > last {
		return sighting{}
	}
	key := c.describe(f, first, last)
	kind, seen := c.byKey[string(key)]
	if !seen {
		kind = c.newKind(f, first, last)
		c.byKey[string(key)] = kind
	}
	return sighting{kind, first}
}

// describe returns text that only folds of one kind share.
func (c *classifier) describe(f FoldIndex, first, last int64) []byte {
	key := binary.AppendVarint(c.key[:0], last-first)
	add := func(p *poly.Pattern, tile FoldIndex, form *poly.Affine, zero int64) {
		key = appendPlaced(key, p, tile, form, zero)
	}
	shift := c.Shift(f)
	number, base := c.Grid.Numbering(&shift)
	for _, p := range c.census.patterns {
		add(p, f, number, -base)
	}
	for _, p := range c.zones {
		add(p, f, &c.tau, first)
	}
	for i := range c.Cells {
		if cell := &c.Cells[i]; cell.Injection == nil {
			add(cell.pattern, f, &c.tau, first)
		}
	}
	for i := range c.Crossings {
		x := &c.Crossings[i]
		add(x.pattern, f.Plus(-1, x.Hop), &c.tau, first)
		if x.Preload != nil {
			add(x.pattern, f.Plus(-1, x.Hop), number, -base)
		}
	}
	for i := range c.Exits {
		x := &c.Exits[i]
		add(x.Captures[x.Latest], f, &x.ticks[x.Latest], first)
		if x.unloads {
			add(x.Ejections, f, &x.row, -shift[0])
		}
	}
	c.key = key
	return key
}

// appendPlaced appends the shape of a pattern in a tile, and how far a form is from zero at its origin.
func appendPlaced(key []byte, p *poly.Pattern, tile FoldIndex, form *poly.Affine, zero int64) []byte {
	longer, origin, ok := p.AppendShape(key, tile[:])
	if ok {
		longer = binary.AppendVarint(longer, form.Eval(&origin)-zero)
	}
	return binary.AppendUvarint(longer, uint64(len(longer)-len(key)))
}

// newKind returns nil for a fold with no work.
func (c *classifier) newKind(f FoldIndex, first, last int64) *foldKind {
	k := &foldKind{example: f, first: first, span: last - first}
	for i, p := range c.zones {
		jobs := p.Place(f[:]).Count()
		k.busy = poly.Add(k.busy, jobs)
		k.work = poly.Add(k.work, poly.Mul(jobs, int64(len(c.Zones[i].Equations))))
	}
	if k.busy == 0 {
		return nil
	}
	if !c.Survey || c.Array == nil || c.Overlap {
		k.pes = c.census.countPEs(f)
	}
	for i := range c.Crossings {
		x := &c.Crossings[i]
		if from := f.Plus(-1, x.Hop); x.Injection == nil && x.pattern.Place(from[:]).Cut != nil {
			k.receives = append(k.receives, x)
		}
	}
	c.kinds = append(c.kinds, k)
	return k
}
