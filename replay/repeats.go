package replay

import (
	"slices"
	"sort"
)

// repeats finds the events that have the template and the coordinates of an
// earlier one in their tick. It is exact, and holds one tick at a time.
//
// Events are numbered from 1. A slot of the hash table holds 32 bits of an
// event's hash and its number, and is free if that is from an earlier tick.
type repeats struct {
	tick        uint64
	base, count uint32 // the events before this tick, and all so far
	slots       []uint64
	rows        []seenRow
	coords      []int32          // the start and the step of each row
	copies      map[uint32]int64 // by the number of the first
	result      []int64
}

type seenRow struct {
	template *template
	first    uint32 // the number of its first event
	at       int    // in coords
}

// add returns how often each event of s has been seen before. The result is
// good until the next call.
func (r *repeats) add(s *segment) []int64 {
	if s.tick != r.tick {
		r.startTick(s.tick)
	}
	r.reserve(len(s.values))
	r.rows = append(r.rows, seenRow{s.template, r.count + 1, len(r.coords)})
	r.coords = append(append(r.coords, s.start...), s.step...)
	r.result = slices.Grow(r.result[:0], len(s.values))[:len(s.values)]
	mask := uint32(len(r.slots) - 1)
	for i := range r.result {
		r.count++
		hash := uint32(s.hash(s.template.id, i, 0, len(s.start)))
		for at := hash & mask; ; at = (at + 1) & mask {
			slot := r.slots[at]
			if number := uint32(slot); number <= r.base {
				r.slots[at] = uint64(hash)<<32 | uint64(r.count)
				r.result[i] = 0
				break
			} else if uint32(slot>>32) == hash && r.same(number, s, i) {
				r.copies[number]++
				r.result[i] = r.copies[number]
				break
			}
		}
	}
	return r.result
}

func (r *repeats) startTick(tick uint64) {
	if r.count > 1<<31 {
		clear(r.slots)
		r.count = 0
	}
	r.tick = tick
	r.base = r.count
	r.rows, r.coords = r.rows[:0], r.coords[:0]
	clear(r.copies)
}

// reserve keeps the table at most a third full with n more events.
func (r *repeats) reserve(n int) {
	size := max(len(r.slots), 1<<10)
	for size < 3*(int(r.count-r.base)+n) {
		size *= 2
	}
	if size == len(r.slots) {
		return
	}
	if r.copies == nil {
		r.copies = map[uint32]int64{}
	}
	old, mask := r.slots, uint32(size-1)
	r.slots = make([]uint64, size)
	for _, slot := range old {
		if uint32(slot) > r.base {
			at := uint32(slot>>32) & mask
			for r.slots[at] != 0 {
				at = (at + 1) & mask
			}
			r.slots[at] = slot
		}
	}
}

// same compares the event with a number to event i of s.
func (r *repeats) same(number uint32, s *segment, i int) bool {
	row := &r.rows[sort.Search(len(r.rows), func(j int) bool { return r.rows[j].first > number })-1]
	if row.template != s.template {
		return false
	}
	start, step := r.coords[row.at:], r.coords[row.at+len(s.start):]
	for j, x := range s.start {
		if x+int32(i)*s.step[j] != start[j]+int32(number-row.first)*step[j] {
			return false
		}
	}
	return true
}

// hash mixes a seed with the coordinates of event i from lo up to hi.
func (s *segment) hash(seed uint64, i, lo, hi int) uint64 {
	step, weights := s.step[lo:hi], weights[:hi-lo]
	for j, x := range s.start[lo:hi] {
		seed += uint64(uint32(x+int32(i)*step[j])) * weights[j]
	}
	return mix(seed)
}

var weights = func() (w [maxWidth]uint64) {
	for i := range w {
		w[i] = mix(^uint64(i)) | 1
	}
	return w
}()

// mix is the finalizer of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
