package trace

import (
	"encoding/binary"
	"slices"
)

// A Tally is what a monitor counted at each resource. It is kept apart from the
// events, so it is exact even where they were filtered or lost.
type Tally struct {
	Start uint64 // the first tick of the window counted
	Ticks uint64 // the length of that window
	Jobs  uint64 // that left the system as a whole; 0 if not counted
	// Counts are in the monitor's order.
	Counts []Counts
}

// Counts are the figures of one resource from which all others follow.
type Counts struct {
	Resource    Resource
	Arrivals    uint64
	Completions uint64
	Busy        uint64 // ticks with at least one job present
	JobTicks    uint64 // the jobs present, summed over the ticks
	Peak        uint64 // the most jobs present at once
	Anomalies   uint64 // calls that broke the monitor's rules
}

const countsPerChunk = 1 << 13

func (c *Counts) figures() [6]*uint64 {
	return [...]*uint64{&c.Arrivals, &c.Completions, &c.Busy, &c.JobTicks, &c.Peak, &c.Anomalies}
}

func (r *Resource) names() [3]*string { return [...]*string{&r.Domain, &r.Kind, &r.Name} }

// appendTally encodes t's window and the given part of its counts.
func appendTally(b []byte, t *Tally, counts []Counts) []byte {
	for _, x := range []uint64{t.Start, t.Ticks, t.Jobs} {
		b = binary.AppendUvarint(b, x)
	}
	previous := new(Resource)
	for i := range counts {
		c := &counts[i]
		r := &c.Resource
		renamed := r.Domain != previous.Domain || r.Kind != previous.Kind || r.Name != previous.Name
		b = append(b, byte(r.PE.rank)<<1)
		if renamed {
			b[len(b)-1] |= 1
			for _, name := range r.names() {
				b = append(binary.AppendUvarint(b, uint64(len(*name))), *name...)
			}
		}
		for j, x := range r.PE.Slice() {
			b = binary.AppendVarint(b, int64(x-previous.PE.at[j]))
		}
		for _, figure := range c.figures() {
			b = binary.AppendUvarint(b, *figure)
		}
		previous = r
	}
	return b
}

// decodeTally adds one chunk's counts to t, or none if it is malformed.
func decodeTally(t *Tally, payload []byte) bool {
	in := scanner{data: payload}
	part := Tally{Start: in.uvarint(), Ticks: in.uvarint(), Jobs: in.uvarint()}
	part.Counts = slices.Grow(t.Counts, min(len(payload)/7, countsPerChunk))
	var c Counts
	for in.more() {
		head := in.uvarint()
		if head>>1 > MaxRank {
			return false
		}
		if head&1 != 0 {
			for _, name := range c.Resource.names() {
				*name = string(in.bytes(in.uvarint()))
				if validateNames(*name) != nil {
					return false
				}
			}
		}
		pe := &c.Resource.PE
		pe.rank = int32(head >> 1)
		clear(pe.at[pe.rank:])
		for j := range pe.Slice() {
			pe.at[j] += int32(in.varint())
		}
		for _, figure := range c.figures() {
			*figure = in.uvarint()
		}
		part.Counts = append(part.Counts, c)
	}
	if !in.failed {
		*t = part
	}
	return !in.failed
}
