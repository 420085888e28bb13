package debug

import (
	"bytes"
	"iter"
	"unsafe"
)

// lockstep compares traces that have the same events in the same order, in one
// pass and mostly by comparing memory. It gives up as soon as they do not.
func (c *comparison) lockstep() bool {
	next, stop := iter.Pull(c.rows(c.other, nil, nil))
	defer stop()
	var b *keyedRow
	var j int // the events of b that have been compared
	for a := range c.rows(c.lead, nil, nil) {
		for i := 0; i < len(a.words); {
			if b == nil || j == len(b.words) {
				b, _ = next()
				if b == nil {
					return c.cutShort(c.other)
				}
				j = 0
			}
			n := min(len(a.words)-i, len(b.words)-j)
			if a.keyAt(i) != b.keyAt(j) || n > 1 && a.keyStep != b.keyStep {
				return false
			}
			c.compareRows(a, i, b, j, n)
			i += n
			j += n
		}
	}
	if b == nil || j == len(b.words) {
		b, _ = next()
	}
	return b == nil || c.cutShort(c.lead)
}

// cutShort reports whether s, which has ended before the other trace, had reason to.
func (c *comparison) cutShort(s *side) bool {
	c.partial = c.mayLackAny(s)
	return c.partial
}

// compareRows compares n events of the lead from i on with those of the other trace from j on.
func (c *comparison) compareRows(a *keyedRow, i int, b *keyedRow, j, n int) {
	c.scores[a.class.number].compared += uint64(n)
	c.shifted = c.shifted || a.tick != b.tick
	moved := a.class.timed && (a.placeAt(i) != b.placeAt(j) || n > 1 && a.placeStep != b.placeStep)
	alike := sameWords(a.class.typ, b.class.typ) && !a.unknown && !b.unknown
	if alike && !moved && bytes.Equal(memoryOf(a.words[i:i+n]), memoryOf(b.words[j:j+n])) {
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

func memoryOf(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*len(words))
}
