package debug

import (
	"iter"
	"slices"

	"github.com/systole/systole/trace"
)

// A pass reads one trace of a comparison, and gives its rows their keys. Each tile
// must be either passed over or keyed row by row, since some keys count the events before.
type pass struct {
	c      *comparison
	side   *side
	wanted []bool // by class; nil for all

	row    keyedRow // the last to be keyed
	number uint64   // the events so far
	counts []uint64 // the same by class, without those of jobs with ids
	jobs   turnstile
}

func (c *comparison) newPass(s *side, wanted []bool) *pass {
	return &pass{c: c, side: s, wanted: wanted, counts: make([]uint64, len(c.classes))}
}

func (p *pass) wants(k *class) bool { return p.wanted == nil || p.wanted[k.number] }

// tiles yields those of the wanted classes. If ticks are given, it may leave out the others.
func (p *pass) tiles(ticks *trace.TickRange) iter.Seq[*trace.Tile] {
	s := p.side
	filter := s.read
	countsAll := slices.ContainsFunc(s.classes, func(k class) bool { return k.byOrder && p.wants(&k) })
	if filter.Ticks == nil && !countsAll {
		filter.Ticks = ticks
	}
	return func(yield func(*trace.Tile) bool) {
		for t, err := range s.r.Tiles(filter) {
			if err != nil {
				s.err = err
				return
			}
			switch k := &s.classes[t.Series]; {
			case k.skip:
			case !p.wants(k):
				p.passOver(t)
			case !yield(t):
				return
			}
		}
	}
}

func (p *pass) passOver(t *trace.Tile) {
	k := &p.side.classes[t.Series]
	if !k.kind.HasValue() {
		p.keyed(t, 0) // a completion is numbered by its arrival
		return
	}
	n := uint64(t.Count())
	p.number += n
	p.counts[k.number] += n
}

// keyed returns a row of a tile, which is good until the next.
func (p *pass) keyed(t *trace.Tile, i int) *keyedRow {
	row := t.Row(i)
	k := &p.side.classes[t.Series]
	r := &p.row
	*r = keyedRow{
		row: row, class: k, tick: t.Tick, words: row.Bits(), unknown: row.First.Value.IsUnknown(),
		key: k.id, place: t.Tick, number: p.number,
	}
	p.number += uint64(row.Len())
	if job, ok := p.c.jobOf(&row.First, &p.jobs); ok {
		r.job = scramble(job) + weights[jobWeight]
		r.key += r.job
		return r
	}
	p.c.identify(r, p.counts[k.number])
	p.counts[k.number] += uint64(row.Len())
	return r
}

// rows makes a pass over the classes of s that are wanted, or over all if that is
// nil, each within its region. If ticks are given, it may leave out the others.
func (c *comparison) rows(s *side, wanted []bool, ticks *trace.TickRange) iter.Seq[*keyedRow] {
	return func(yield func(*keyedRow) bool) {
		p := c.newPass(s, wanted)
		for t := range p.tiles(ticks) {
			k := &s.classes[t.Series]
			region := c.regions[k.number]
			if !region.mayMeet(t, k) {
				p.passOver(t)
				continue
			}
			for i := range t.Rows {
				if !region.eachPart(p.keyed(t, i), yield) {
					return
				}
			}
		}
	}
}
