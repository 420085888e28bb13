package trace

import (
	"errors"
	"slices"
)

// A cursor walks the chunks of one writer that a filter needs, reading earlier
// ones only where the memo calls for them.
type cursor struct {
	r       *Reader
	index   int // of the lane
	lane    *lane
	filter  *Filter
	found   *faults
	decoder *decoder
	buffer  []uint64

	next    int    // the first chunk not yet considered
	loaded  *chunk // nil between chunks
	replays int    // the first chunk that the memo has not seen
	stored  int64  // the bytes of values in the group's chunks before that one
	spoilt  bool   // the group's memo cannot be rebuilt

	tile *Tile  // the next to yield; nil before the first
	key  uint64 // its place in the merge
}

func (r *Reader) newCursor(index int, f *Filter, found *faults) *cursor {
	c := &cursor{r: r, index: index, lane: &r.lanes[index], filter: f, found: found, decoder: newDecoder(f)}
	c.decoder.lookup = r.lookup
	return c
}

// seek moves to the next chunk that may hold a selected event, or returns nil.
func (c *cursor) seek() *chunk {
	for ; c.next < len(c.lane.chunks); c.next++ {
		ch := c.lane.chunks[c.next]
		if c.filter.Ticks.Overlaps(ch.ticks) && (len(c.filter.Kinds) == 0 ||
			slices.ContainsFunc(c.filter.Kinds, func(k Kind) bool { return k < numKinds && ch.counts[k] > 0 })) {
			return ch
		}
	}
	return nil
}

// loadNext loads the next sound chunk that the filter needs.
func (c *cursor) loadNext() bool {
	for ch := c.seek(); ch != nil; ch = c.seek() {
		c.next++
		if ch.memo > 0 && !c.catchUp(c.next-1) {
			c.found.add(c.r.fault(ch.offset, ErrDamaged, "a chunk depends on an earlier one that is damaged%s", ch.holding()))
		} else if c.load(ch) {
			return true
		}
	}
	return false
}

// catchUp readies the memo for the chunk at an index.
func (c *cursor) catchUp(index int) bool {
	chunks := c.lane.chunks
	target := chunks[index]
	back := target.number - target.group
	if back > uint64(index) || chunks[index-int(back)].number != target.group {
		return false
	}
	if first := index - int(back); c.replays <= first || c.decoder.group != target.group {
		c.decoder.startGroup(target.group)
		c.replays, c.stored, c.spoilt = first, 0, false
	}
	for ; c.replays <= index && !c.spoilt; c.replays++ {
		ch := chunks[c.replays]
		c.stored += ch.valueBytes()
		c.spoilt = ch.group != target.group || !ch.earned(c.stored)
		if ch != target && ch.memo > 0 && !c.spoilt && c.load(ch) {
			c.replay()
		}
	}
	return !c.spoilt
}

// replay decodes the loaded chunk for the memo alone. It may be older than the
// last one yielded.
func (c *cursor) replay() {
	clock := c.decoder.clock
	c.decoder.clock = 0
	_ = c.decoder.skip() // endChunk reports it
	c.endChunk()
	c.decoder.clock = clock
}

func (c *cursor) load(ch *chunk) bool {
	words, err := c.r.readChunk(ch, &c.buffer)
	if err != nil {
		c.fail(ch, err)
		return false
	}
	c.loaded = ch
	c.decoder.load(&ch.header, bytesOf(words)[:ch.length])
	return true
}

func (c *cursor) endChunk() {
	if unknown, ok := errors.AsType[unknownError](c.decoder.err); ok {
		c.fail(c.loaded, c.r.fault(c.loaded.offset, ErrNewer, "%v", unknown))
	} else if err := c.decoder.err; err != nil {
		c.fail(c.loaded, c.r.fault(c.loaded.offset, ErrDamaged, "a chunk cannot be decoded: %v", err))
	}
	c.loaded = nil
}

func (c *cursor) fail(ch *chunk, err error) {
	c.spoilt = c.spoilt || ch.memo > 0
	c.found.add(err)
}

// begin gives c a key that no tile of its lane precedes, without reading any. It
// returns false if the filter needs no chunk.
func (c *cursor) begin() bool {
	ch := c.seek()
	// The ticks of arrivals and completions say nothing of the values that follow.
	if ch != nil && (!c.lane.valued || ch.marks() == 0) {
		c.key = ch.ticks.First
	}
	return ch != nil
}

// advance moves to the next tile. Among values, an arrival or a completion keeps
// its place in the writer's order whatever its tick.
func (c *cursor) advance() bool {
	for c.loaded != nil || c.loadNext() {
		c.tile = c.decoder.next()
		if c.tile != nil {
			if !c.lane.valued || c.tile.state.series.Kind.HasValue() {
				c.key = c.tile.Tick
			}
			return true
		}
		c.endChunk()
	}
	return false
}
