package trace

import (
	"cmp"
	"math"
	"slices"
)

// Gaps returns the ticks from which a cut or damage may have taken values, in
// order and apart. After a cut, the last has no end. Only the chunks that overlap
// the given ticks are read, or all if that is nil, so a gap elsewhere may go unseen.
//
// What the recorder itself left out is in [Info.Losses] and [Info.Filter].
func (r *Reader) Gaps(ticks *TickRange) []TickRange {
	var gaps []TickRange
	if len(r.faults.first) > 0 || r.Growing() {
		gaps = r.missingChunks()
	}
	for i := range r.lanes {
		gaps = append(gaps, r.unreadableChunks(i, ticks)...)
	}
	slices.SortFunc(gaps, func(a, b TickRange) int { return cmp.Compare(a.First, b.First) })
	var apart []TickRange
	for _, gap := range gaps {
		if n := len(apart) - 1; n >= 0 && (gap.First <= apart[n].Last || gap.First-1 == apart[n].Last) {
			apart[n].Last = max(apart[n].Last, gap.Last)
		} else {
			apart = append(apart, gap)
		}
	}
	return apart
}

// missingChunks bounds the ticks of the chunks that were not found, by those of their writer's others.
func (r *Reader) missingChunks() (gaps []TickRange) {
	var lastBreak uint64 // the chunk that follows the last missing one
	for i, c := range r.chunks {
		if i > 0 && c.sequence != r.chunks[i-1].sequence+1 {
			lastBreak = c.sequence
		}
	}
	mayGoOn := func(writer int, after uint64) bool { return !r.WriterClosed(writer) || after < lastBreak }
	if len(r.lanes) == 0 && mayGoOn(0, 0) {
		return []TickRange{{0, math.MaxUint64}}
	}
	unseen := 0 // the first writer that may have no lane
	for _, l := range r.lanes {
		for ; unseen < int(l.writer); unseen++ {
			if mayGoOn(unseen, 0) {
				return []TickRange{{0, math.MaxUint64}}
			}
			if !r.closed[unseen] {
				break // the trace has its end, which closes them all
			}
		}
		unseen = int(l.writer) + 1
		var next, reached uint64
		for _, c := range l.chunks {
			if c.number != next {
				gaps = append(gaps, TickRange{min(reached, c.ticks.First), c.valuesBeginBy()})
			}
			next = c.number + 1
			reached = c.valuesEndAfter(reached)
		}
		if mayGoOn(int(l.writer), l.chunks[len(l.chunks)-1].sequence) {
			gaps = append(gaps, TickRange{reached, math.MaxUint64})
		}
	}
	return gaps
}

// valuesBeginBy returns a tick that the writer's earlier values do not pass.
// Arrivals and completions may widen a chunk's ticks either way.
func (c *chunk) valuesBeginBy() uint64 {
	if c.marks() > 0 {
		return c.ticks.Last
	}
	return c.ticks.First
}

// valuesEndAfter returns a tick that the writer's later values do not precede, given one for the chunk before.
func (c *chunk) valuesEndAfter(before uint64) uint64 {
	if c.marks() > 0 && c.marks() < c.events() {
		return max(before, c.ticks.First)
	}
	return c.ticks.Last
}

// unreadableChunks returns the ticks of a lane's chunks that cannot be decoded.
func (r *Reader) unreadableChunks(lane int, ticks *TickRange) (gaps []TickRange) {
	sound := map[*chunk]bool{}
	c := r.newCursor(lane, &Filter{Ticks: ticks}, new(faults))
	for c.loadNext() {
		sound[c.loaded] = c.decoder.skip() == nil
		c.endChunk()
	}
	for _, ch := range r.lanes[lane].chunks {
		if ticks.Overlaps(ch.ticks) && !sound[ch] {
			gaps = append(gaps, ch.ticks)
		}
	}
	return gaps
}
