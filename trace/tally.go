package trace

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
)

// A Tally is what a monitor counted at each resource. It is kept apart from the
// events, so it is exact even where they were filtered or lost.
type Tally struct {
	Start uint64 // the first tick of the window counted
	Ticks uint64 // the length of that window
	Jobs  uint64 // that left the system as a whole; 0 if not counted
	// Counts are in the monitor's order.
	Counts []Counts
	// SharedBy names the domains that take turns on one array, though each has its
	// own counts. A trace keeps it not with those, but in [Mapping.ShareArray].
	SharedBy []string
}

// Counts are the figures of one resource from which all others follow. Compare
// them with [Counts.Equal].
type Counts struct {
	Resource    Resource
	Arrivals    uint64
	Completions uint64
	Busy        uint64 // ticks with at least one job present
	JobTicks    uint64 // the jobs present, summed over the ticks
	Peak        uint64 // the most jobs present at once
	Anomalies   uint64 // calls that broke the monitor's rules

	Servers Servers
	// ServerTicks is the jobs in service, summed over the ticks. It is set only
	// for several servers: for one it would repeat Busy, and for a delay JobTicks.
	ServerTicks uint64
	Jobs        *JobCounts // nil unless the resource's jobs have ids
}

// Servers says how many jobs a resource can serve at once. Zero means that it
// has not said.
type Servers int32

// Delay stands for a resource that serves every job at once, so that none waits.
const Delay Servers = -1

// Valid reports whether s is a number of servers, zero or [Delay].
func (s Servers) Valid() bool { return s >= Delay }

// String returns the number, or "delay".
func (s Servers) String() string {
	if s == Delay {
		return "delay"
	}
	return strconv.Itoa(int(s))
}

// JobCounts are what is known of one resource's jobs with ids.
type JobCounts struct {
	// Latencies holds the whole stay of each job that completed in the window.
	Latencies Histogram `json:"histogram"`
	// Slowest are the first few of those, the longest stay first.
	Slowest []Stay `json:"slowest,omitempty"`
	// Open counts the jobs that had not completed when the counts were taken.
	Open uint64 `json:"open"`
	// Oldest are the first few of those, in order of arrival.
	Oldest []Stay `json:"oldest_open,omitempty"`
}

// A Stay is the time that one job spent at a resource. An open job stays until
// the end of the window.
type Stay struct {
	Job     uint64 `json:"job"`
	Arrival uint64 `json:"arrival"`
	Ticks   uint64 `json:"ticks"`
}

// Equal reports whether c and other hold the same figures for the same resource.
func (c Counts) Equal(other Counts) bool {
	if c.Jobs != nil && other.Jobs != nil && bytes.Equal(c.Jobs.appendTo(nil), other.Jobs.appendTo(nil)) {
		other.Jobs = c.Jobs
	}
	return c == other
}

// A chunk of a tally ends at whichever of these it reaches first. The last bounds
// the memory that decoding it takes.
const (
	countsPerChunk  = 1 << 13
	tallyChunkBytes = 1 << 24
	bucketsPerChunk = 1 << 20
)

const maxStays = 1 << 10 // in one list

// The bits of an entry's head. Its rank lies between the first two.
const (
	headNames   = 1
	headServers = 32
	headJobs    = 64
)

func (c *Counts) figures() [6]*uint64 {
	return [...]*uint64{&c.Arrivals, &c.Completions, &c.Busy, &c.JobTicks, &c.Peak, &c.Anomalies}
}

func (r *Resource) names() [3]*string { return [...]*string{&r.Domain, &r.Kind, &r.Name} }

func (t *Tally) validate() error {
	for i := range t.Counts {
		c := &t.Counts[i]
		if err := validateNames(c.Resource.Domain, c.Resource.Kind, c.Resource.Name); err != nil {
			return err
		}
		if !c.Servers.Valid() {
			return fmt.Errorf("%.40q cannot have %d servers", c.Resource, c.Servers)
		}
		if c.Jobs != nil && max(len(c.Jobs.Slowest), len(c.Jobs.Oldest)) > maxStays {
			return fmt.Errorf("%.40q lists more than %d jobs", c.Resource, maxStays)
		}
	}
	return nil
}

// appendTallyChunk encodes t's window and as many of counts as a chunk takes,
// and returns the others.
func appendTallyChunk(b []byte, t *Tally, counts []Counts) (payload []byte, rest []Counts) {
	b = appendUvarints(b, t.Start, t.Ticks, t.Jobs)
	previous := new(Resource)
	buckets := 0
	for i := range counts {
		c := &counts[i]
		if c.Jobs != nil {
			buckets += len(c.Jobs.Latencies.buckets)
		}
		if i == countsPerChunk || len(b) > tallyChunkBytes || buckets > bucketsPerChunk {
			return b, counts[i:]
		}
		b = c.appendTo(b, previous)
		previous = &c.Resource
	}
	return b, nil
}

func (c *Counts) appendTo(b []byte, previous *Resource) []byte {
	r := &c.Resource
	head := len(b)
	b = append(b, byte(r.PE.rank)<<1)
	if r.Domain != previous.Domain || r.Kind != previous.Kind || r.Name != previous.Name {
		b[head] |= headNames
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
	if c.Servers != 0 || c.ServerTicks != 0 {
		b[head] |= headServers
		b = binary.AppendVarint(b, int64(c.Servers))
		b = binary.AppendUvarint(b, c.ServerTicks)
	}
	if c.Jobs != nil {
		b[head] |= headJobs
		b = c.Jobs.appendTo(b)
	}
	return b
}

func (j *JobCounts) appendTo(b []byte) []byte {
	b = j.Latencies.appendTo(b)
	b = appendStays(b, j.Slowest)
	b = binary.AppendUvarint(b, j.Open)
	return appendStays(b, j.Oldest)
}

func appendStays(b []byte, stays []Stay) []byte {
	b = binary.AppendUvarint(b, uint64(len(stays)))
	for _, s := range stays {
		b = appendUvarints(b, s.Job, s.Arrival, s.Ticks)
	}
	return b
}

// decodeTally adds one chunk's counts to t, or none if it is malformed.
func decodeTally(t *Tally, payload []byte) bool {
	in := scanner{data: payload}
	part := Tally{Start: in.uvarint(), Ticks: in.uvarint(), Jobs: in.uvarint()}
	part.Counts = slices.Grow(t.Counts, min(len(payload)/7, countsPerChunk))
	var previous Resource
	buckets := 0
	for in.more() {
		c := decodeCounts(&in, previous)
		if c.Jobs != nil {
			buckets += len(c.Jobs.Latencies.buckets)
		}
		if buckets > bucketsPerChunk {
			return false
		}
		part.Counts = append(part.Counts, c)
		previous = c.Resource
	}
	if !in.failed {
		*t = part
	}
	return !in.failed
}

// decodeCounts makes in fail if the entry is malformed.
func decodeCounts(in *scanner, previous Resource) Counts {
	c := Counts{Resource: previous}
	head := in.uvarint()
	rank := head &^ (headServers | headJobs) >> 1
	if rank > MaxRank {
		in.fail()
		return c
	}
	if head&headNames != 0 {
		for _, name := range c.Resource.names() {
			*name = string(in.bytes(in.uvarint()))
			if validateNames(*name) != nil {
				in.fail()
			}
		}
	}
	pe := &c.Resource.PE
	pe.rank = int32(rank)
	clear(pe.at[pe.rank:])
	for j := range pe.Slice() {
		pe.at[j] += int32(in.varint())
	}
	for _, figure := range c.figures() {
		*figure = in.uvarint()
	}
	if head&headServers != 0 {
		servers := in.varint()
		c.Servers = Servers(servers)
		c.ServerTicks = in.uvarint()
		if int64(c.Servers) != servers || !c.Servers.Valid() {
			in.fail()
		}
	}
	if head&headJobs != 0 {
		c.Jobs = &JobCounts{Latencies: decodeHistogram(in), Slowest: decodeStays(in), Open: in.uvarint(), Oldest: decodeStays(in)}
	}
	return c
}

func decodeStays(in *scanner) (stays []Stay) {
	n := in.uvarint()
	if n > maxStays {
		in.fail()
	}
	for ; n > 0 && !in.failed; n-- {
		stays = append(stays, Stay{Job: in.uvarint(), Arrival: in.uvarint(), Ticks: in.uvarint()})
	}
	return stays
}
