package trace

import "bytes"

// Most events of a systolic array only forward a value that the trace already
// holds. The memo lets a row say so. It is an array of values that writer and
// reader keep alike: a row names a stretch of it and stores only the values at
// either end that differ.
//
// The writer gives each line of elements that rows run along a stretch of its
// own, so an element stays at one address while its row moves over it. That is
// only a guess at where equal values are. They are always compared, so a wrong
// guess costs bytes and never correctness.
//
// The chunks from one clearing of the memo to the next are a group, and a chunk
// that uses the memo needs the earlier ones of its group.
type memo struct {
	values []uint64
	lines  []line   // in the order that rows come back to them
	table  []uint16 // open-addressed by key: a place in lines, plus one

	group  uint64 // the number of the group's first chunk
	reach  uint32 // the size that the chunk's rows need
	stored int    // values that the group has stored
	seeded int    // of those, the ones that the memo had no place for
}

// A line is the stretch of memo for elements at positions along one direction.
type line struct {
	key         uint64
	base        int64 // the address of position 0
	lo, hi      int64 // the positions with room
	from, to    int64 // those that the room was made for
	first, last int64 // those with values, last excluded
}

const (
	minMemoRow = 8 // shorter rows save less than they cost
	lineBits   = 14
	maxProbes  = 8

	// A group ends when seeding it was this small a share of what it stored.
	// That sets the cost of starting afresh against the cost of a seek.
	seedShare      = 10
	minGroupValues = 1 << 17
	maxGroupValues = 1 << 23

	firstCredit, maxCredit = 1 << 18, 1 << 22
	firstPause, maxPause   = 1 << 12, 1 << 24
)

// forwarding is a stream's record with the memo. A stream whose values do not
// recur runs out of credit, and pauses for longer each time.
type forwarding struct {
	from, to int // where the element is among the coordinates; equal for never
	credit   int // in values
	pause    int // rows left
	paused   int // the length of the last pause
}

func newForwarding(s *Series, allowed bool) forwarding {
	if !allowed || s.Kind != Compute {
		return forwarding{}
	}
	from := s.PERank + s.PointRank
	return forwarding{from: from, to: from + s.ElementRank, credit: firstCredit}
}

func (f *forwarding) earn(values int) {
	f.credit = min(f.credit+values, maxCredit)
	if f.credit < 0 {
		f.paused = min(max(4*f.paused, firstPause), maxPause)
		f.credit, f.pause = firstCredit, f.paused
	}
}

// A recollection places a row in the memo, which already held its values from
// from up to to.
type recollection struct{ address, from, to int }

// recall puts a row in the memo, if that seems worthwhile.
func (m *memo) recall(s *Stream, values []uint64, start, step []int32) (recollection, bool) {
	f := &s.forwards
	if f.from == f.to || len(values) < minMemoRow {
		return recollection{}, false
	}
	if f.pause > 0 {
		f.pause--
		return recollection{}, false
	}
	key, first, ok := locate(s.id, start[f.from:f.to], step[f.from:f.to])
	if !ok {
		return recollection{}, false
	}
	last := first + int64(len(values))
	l := m.find(key)
	if l == nil || (first < l.lo || last > l.hi) && !m.allot(l, first, last, s.w.nvalues) {
		f.earn(-len(values))
		return recollection{}, false
	}
	r := recollection{address: int(l.base + first)}
	held := m.values[r.address:][:len(values)]
	from, to := int(max(l.first, first)-first), int(min(l.last, last)-first)
	switch {
	case from >= to:
		f.earn(-len(values))
		m.seeded += len(values)
	case bytes.Equal(bytesOf(held[from:to]), bytesOf(values[from:to])):
		f.earn(to - from)
		r.from, r.to = from, to
		if from > 0 {
			copy(held, values[:from])
		}
	default:
		f.earn(-16 * len(values))
	}
	if r.to < len(values) {
		copy(held[r.to:], values[r.to:])
	}
	if from > to || l.first == l.last {
		l.first, l.last = first, last
	}
	l.first, l.last = min(l.first, first), max(l.last, last)
	m.reach = uint32(len(m.values))
	return r, true
}

// locate identifies the line through start along step, and start's position on it.
func locate(series uint64, start, step []int32) (key uint64, position int64, ok bool) {
	for i, d := range step {
		if d != 0 {
			position, ok = int64(start[i])*int64(d), true
			if d > 1 || d < -1 {
				position = (int64(start[i]) + 1<<32) / int64(d)
			}
			break
		}
	}
	const mix = 0x9e3779b97f4a7c15
	key = (series + 1) * mix
	for i, d := range step {
		key = (key ^ key>>29 ^ uint64(int64(start[i])-position*int64(d)) ^ uint64(d)<<40) * mix
	}
	return key, position, ok
}

// find returns the line with a key, adding it if it is new, or nil if the table is crowded.
func (m *memo) find(key uint64) *line {
	if m.table == nil {
		m.table = make([]uint16, 1<<lineBits+maxProbes)
	}
	candidates := m.table[key>>(64-lineBits):][:maxProbes]
	for i := range candidates {
		if candidates[i] == 0 {
			m.lines = append(m.lines, line{key: key})
			candidates[i] = uint16(len(m.lines))
		}
		if l := &m.lines[candidates[i]-1]; l.key == key {
			return l
		}
	}
	return nil
}

// allot gives l an empty stretch with room to either side of the given positions,
// and of those it had if they are near. The chunk has stored so many values.
func (m *memo) allot(l *line, first, last int64, stored int) bool {
	from, to := first, last
	if l.lo < l.hi && first <= l.hi && last >= l.lo {
		from, to = min(from, l.from), max(to, l.to)
	}
	margin := (to-from)/2 + 2*minMemoRow
	lo, hi := from-margin, to+margin
	if len(m.values)+int(hi-lo) > min(maxMemo, memoPerValue*(m.stored+stored+int(last-first))) {
		return false
	}
	l.base, l.lo, l.hi, l.first, l.last = int64(len(m.values))-lo, lo, hi, first, first
	l.from, l.to = from, to
	m.values = append(m.values, make([]uint64, hi-lo)...)
	return true
}

// endChunk ends a chunk that stored so many values, and the group if that is
// long enough or has stored the most it may.
func (m *memo) endChunk(stored int, next uint64, most int64) {
	m.reach = 0
	m.stored += stored
	if int64(m.stored) >= min(int64(max(seedShare*m.seeded, minGroupValues)), most, maxGroupValues) {
		m.clear(next)
	}
}

// clear starts a group at the chunk with the given number.
func (m *memo) clear(number uint64) {
	if len(m.lines) > 0 {
		clear(m.table)
	}
	*m = memo{values: m.values[:0], lines: m.lines[:0], table: m.table, group: number}
}
