package debug

import (
	"iter"
	"math"
	"slices"

	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/trace"
)

// lockstep compares traces that have the same events in the same order, in one
// pass and mostly by comparing memory. It gives up as soon as they do not.
// It takes the classes that are wanted, or all if that is nil.
func (c *comparison) lockstep(wanted []bool) bool {
	lead := c.newPass(c.lead, wanted)
	other := escort{pass: c.newPass(c.other, wanted)}
	next, stop := iter.Pull(other.tiles(nil))
	defer stop()
	other.next = next
	for t := range lead.tiles(nil) {
		if u := other.wholeTile(); u != nil && c.compareTiles(t, u) {
			lead.passOver(t)
			other.passOver(u)
			other.rows = 0
			continue
		}
		for r := range t.Rows {
			a := lead.keyed(t, r)
			for i := 0; i < len(a.words); {
				b, j := other.place()
				if b == nil {
					return c.cutShort(c.other)
				}
				n := min(len(a.words)-i, other.events)
				if a.keyAt(i) != b.keyAt(j) || n > 1 && a.keyStep != b.keyStep {
					return false
				}
				c.compareRows(a, i, b, j, n)
				i += n
				other.events -= n
			}
		}
	}
	b, _ := other.place()
	return b == nil || c.cutShort(c.lead)
}

// lockstepApart is lockstep with the ejections in a pass of their own. The last of
// one fold share a tick with the next fold's first events, unless the array stalls.
func (c *comparison) lockstepApart() bool {
	ejections := make([]bool, len(c.classes))
	others := make([]bool, len(c.classes))
	for i := range c.classes {
		ejections[i] = c.classes[i].Kind == trace.Eject
		others[i] = !ejections[i]
	}
	return slices.Contains(ejections, true) && c.lockstep(others) && c.lockstep(ejections)
}

// An escort is a pass over the other trace that keeps beside the lead.
type escort struct {
	*pass
	next   func() (*trace.Tile, bool)
	tile   *trace.Tile
	rows   int // of the tile, that have not been begun
	events int // of the last row that was, that have not been compared
}

// wholeTile returns the next tile, or nil if one has been begun or none is left.
func (e *escort) wholeTile() *trace.Tile {
	if e.rows > 0 || e.events > 0 {
		return nil
	}
	e.tile, _ = e.next()
	if e.tile != nil {
		e.rows = e.tile.Rows
	}
	return e.tile
}

// place returns the next event to compare as a row and a place in it, or nil at the end.
func (e *escort) place() (*keyedRow, int) {
	if e.events == 0 {
		if e.rows == 0 && e.wholeTile() == nil {
			return nil, 0
		}
		e.events = len(e.keyed(e.tile, e.tile.Rows-e.rows).words)
		e.rows--
	}
	return &e.row, len(e.row.words) - e.events
}

// compareTiles compares a tile of the lead with one of the other trace, if they
// have the same events and there is nothing to do but count them.
func (c *comparison) compareTiles(t, u *trace.Tile) (done bool) {
	a, b := &c.lead.classes[t.Series], &c.other.classes[u.Series]
	switch {
	case a.number != b.number || !a.kind.HasValue() || a.ranks != b.ranks || !sameWords(a.typ, b.typ):
		return false
	case t.Tick != u.Tick && (a.timed || a.byPlace), !t.SamePlaces(u):
		return false
	case t.SameBits(u):
	case t.Count() == 1: // which may be unknown
		return false
	default:
		changed := c.countChanges(t, u)
		if changed > 0 && (c.watch != nil || c.notes(a, t.Tick)) {
			return false
		}
		c.changed += changed
	}
	c.scores[a.number].compared += uint64(t.Count())
	c.shifted = c.shifted || t.Tick != u.Tick
	return true
}

// countChanges counts the known values that differ between two tiles of one shape.
func (c *comparison) countChanges(t, u *trace.Tile) (n uint64) {
	typ := c.lead.classes[t.Series].typ
	if typ.IsInt() && c.opts.Tolerance == (baseline.Margin{}) {
		if changed, ok := t.CountDifferentBits(u); ok {
			return uint64(changed)
		}
	}
	ulpsIn := typeOf(typ, c.other.classes[u.Series].typ)
	reach := wordReach(c.opts.Tolerance, typ)
	isInt := typ.IsInt()
	if c.lead == c.got {
		t, u = u, t
	}
	for r := range t.Rows {
		want := t.Row(r).Bits()
		got := u.Row(r).Bits()[:len(want)]
		for i, word := range want {
			switch gap := min(word-got[i], got[i]-word); {
			case gap == 0:
			case gap > reach && (isInt || !isNaN(word)), !c.opts.Tolerance.Allows(typ.Value(word), typ.Value(got[i]), ulpsIn):
				n++
			}
		}
	}
	return n
}

// wordReach bounds how far apart the words of two numbers can be that a margin
// allows. Those further apart need no closer look.
func wordReach(m baseline.Margin, typ trace.Type) uint64 {
	const exactInFloat = 1 << 52
	switch steps := max(m.Abs, float64(m.ULPs)); {
	case m == baseline.Margin{}:
		return 0
	case typ.IsInt() && m.Rel == 0 && steps < exactInFloat:
		return uint64(steps)
	}
	return math.MaxUint64
}

// cutShort reports whether s, which has ended before the other trace, had reason to.
func (c *comparison) cutShort(s *side) bool {
	excused := c.mayLackAny(s)
	c.partial = c.partial || excused
	return excused
}

// compareRows compares n events of the lead from i on with those of the other trace from j on.
func (c *comparison) compareRows(a *keyedRow, i int, b *keyedRow, j, n int) {
	c.scores[a.class.number].compared += uint64(n)
	c.shifted = c.shifted || a.tick != b.tick
	moved := a.class.timed && (a.placeAt(i) != b.placeAt(j) || n > 1 && a.placeStep != b.placeStep)
	alike := sameWords(a.class.typ, b.class.typ) && !a.unknown && !b.unknown
	if alike && !moved && slices.Equal(a.words[i:i+n], b.words[j:j+n]) {
		return
	}
	p := partners{words: b.words[j : j+n], typ: b.class.typ, unknown: b.unknown, row: b, from: j}
	if moved {
		c.places = c.places[:0]
		for k := range n {
			c.places = append(c.places, b.placeAt(j+k))
		}
		p.places = c.places
	}
	c.pair(a, i, &p)
}
