package trace

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"
)

// Options configure a [Recorder]. The zero Options record everything and lose nothing.
type Options struct {
	Run Run
	// Filter selects the events to record. The others are neither sent nor lost.
	Filter Filter
	// Disabled makes the constructors return a nil Recorder and touch no file.
	Disabled bool

	// RingBytes is the size of each writer's ring, 2 MiB by default, from 512 B to 64 MiB.
	RingBytes int
	// DropWhenFull makes a writer whose ring is full drop its newest events and
	// count them, where it would otherwise wait for the sink.
	DropWhenFull bool
	// KeepLast, if positive, makes this a flight recorder. It holds about that
	// many bytes of the newest events in memory, for [Recorder.Dump] at any time
	// and for the sink at Close, and counts the older ones as lost.
	KeepLast int64
	// FlushEvery, if positive, hands a busy writer's events to the sink that
	// often, so that a follower sees them. A timer asks, and the writer answers at
	// its next event: one that goes quiet must call [Writer.Flush].
	FlushEvery time.Duration

	// OnRow, if set, is a second sink. It sees each writer's rows in order, a
	// block at a time, on one goroutine at a time. It must not call the
	// recorder. An error from it fails the recorder.
	OnRow func(*Row) error
}

const (
	defaultBlockBytes = 256 << 10
	minBlockBytes     = 64
	maxBlockBytes     = 8 << 20
)

// prepare checks the options and fills in the run's identity. It returns the
// payload of the first chunk.
func (o *Options) prepare() ([]byte, error) {
	switch {
	case o.RingBytes != 0 && (o.RingBytes < ringBlocks*minBlockBytes || o.RingBytes > ringBlocks*maxBlockBytes):
		return nil, fmt.Errorf("trace: RingBytes is %d, not from %d to %d", o.RingBytes, ringBlocks*minBlockBytes, ringBlocks*maxBlockBytes)
	case o.KeepLast < 0:
		return nil, fmt.Errorf("trace: KeepLast is negative: %d", o.KeepLast)
	case o.FlushEvery < 0:
		return nil, fmt.Errorf("trace: FlushEvery is negative: %v", o.FlushEvery)
	}
	if o.Run.ID == "" {
		o.Run.ID = NewRunID()
	}
	if o.Run.Start.IsZero() {
		o.Run.Start = time.Now()
	}
	payload, err := json.Marshal(runRecord{o.Run, o.Filter})
	if err == nil {
		_, err = parseRun(payload) // a reader would take what it refuses for damage
	}
	if err != nil {
		return nil, fmt.Errorf("trace: the Run or the Filter cannot be stored: %w", err)
	}
	return payload, nil
}

// CheckName returns an error if a trace cannot hold the name of a domain, a
// recurrence, a tensor or a resource. A host can ask before it replaces an old trace.
func CheckName(name string) error { return validateNames(name) }

// blockBytes returns the size of each block of a ring.
func (o *Options) blockBytes() int {
	size := cmp.Or(o.RingBytes/ringBlocks, defaultBlockBytes)
	if o.KeepLast > 0 {
		return int(max(min(int64(size), o.KeepLast/ringBlocks), minBlockBytes))
	}
	return size
}
