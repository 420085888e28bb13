package trace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"
)

const (
	// A record is written through a window of recordWindow bytes, which holds the
	// longest. Past its limit a block has room for the records and value of one more call.
	recordWindow = 1 << 10
	recordSlack  = 2 * recordWindow

	// maxChunkEvents ends a chunk before its counts outgrow the header's 32 bits.
	maxChunkEvents = 1 << 30

	// Chunks and groups start small and grow with the trace, to about this share
	// of it at most, so that damage to a short trace also costs only a part.
	damageShare     = 8
	firstChunkBytes = 8 << 10
)

// A Writer records the events of one goroutine on a ring of its own. Only that
// goroutine may use it or its streams. The ticks of its values must never go
// back; arrivals and completions are exempt.
type Writer struct {
	_ [cacheLine]byte

	// The chunk being filled. An event that needs no more than these is the fast path.
	values      []byte
	records     []byte
	nvalues     int          // bytes of values
	nbytes      int          // of records
	limit       atomic.Int64 // on the payload: capacity, or 0 once the chunk is due
	clock       uint64       // the tick of the last value
	blockEvents int          // in the chunk's rows and blocks

	capacity int
	ticks    TickRange // of the chunk, but for clock
	valued   bool      // whether the chunk has a value, and so reaches clock
	used     []*Stream // by the chunk
	number   uint64    // of the chunk
	written  int64     // bytes in the chunks before
	memo     memo

	// Room to convert a block in, and to pack a series in.
	cells, words []uint64
	key          []byte

	rec       *Recorder
	ring      *ring
	id        int
	streams   map[string]*Stream // by packed series
	losses    [Refused + 1]Loss  // not yet published
	published time.Time          // when a block last was
	closed    bool
	err       error

	_ [cacheLine]byte
}

// Stream returns the stream that records events of a series. Call it ahead of
// the events: it takes a lock the first time. It returns nil, which records
// nothing, if the recorder's filter selects none of them.
func (w *Writer) Stream(series Series) *Stream {
	if w == nil {
		return nil
	}
	if series.validateNumbers() != nil {
		return newStream(w, &series) // packed, it might pass for another
	}
	w.key = packSeries(w.key[:0], &series)
	s, ok := w.streams[string(w.key)]
	if ok {
		return s
	}
	s = newStream(w, &series)
	if s == nil {
		w.streams[string(w.key)] = nil
	} else {
		w.streams[s.packed] = s
	}
	return s
}

// Record records any event, looking its series up first. It is the convenient
// call; a [Stream] is the fast one. An event with no Element is its own.
func (w *Writer) Record(e *Event) {
	if w == nil {
		return
	}
	if e == nil {
		w.fail(errors.New("the event to record is nil"))
		return
	}
	if !e.Kind.HasValue() {
		w.recordMark(e)
		return
	}
	series := Series{
		Kind: e.Kind, Domain: e.Domain, Re: e.Re, Element: e.Element.Name, To: e.To.Name,
		PERank: e.PE.Rank(), PointRank: e.Point.Rank(), ElementRank: e.Element.Index.Rank(), ToRank: e.To.Index.Rank(),
	}
	series.Type = e.Value.Type()
	if s := w.Stream(series); s != nil {
		at := make([]int32, 0, 4*MaxRank)
		at = append(append(at, e.PE.Slice()...), e.Point.Slice()...)
		at = append(append(at, e.Element.Index.Slice()...), e.To.Index.Slice()...)
		s.Value(e.Tick, e.Value, at...)
	}
}

func (w *Writer) recordMark(e *Event) {
	switch s := w.Stream(Series{Kind: e.Kind, Resource: e.Resource}); {
	case e.HasParent && !e.HasJob:
		w.refuse(e.Tick, 1, fmt.Errorf("%v at %.40q at tick %d: it has a parent but no job", e.Kind, e.Resource, e.Tick))
	case e.HasParent:
		s.MarkChild(e.Tick, e.Job, e.Parent)
	case e.HasJob:
		s.MarkJob(e.Tick, e.Job)
	default:
		s.Mark(e.Tick)
	}
}

// Flush returns once every event so far has been given to the sink, after which
// it survives the death of the process. It returns [Writer.Err].
func (w *Writer) Flush() error {
	if w == nil {
		return nil
	}
	if w.closed {
		return fmt.Errorf("trace: Flush of writer %d: %w", w.id, ErrClosed)
	}
	w.flush()
	w.open()
	return w.Err()
}

// Close flushes the writer and ends it. It must come before the recorder's
// Close. Closing again only repeats [Writer.Err].
func (w *Writer) Close() error {
	if w == nil {
		return nil
	}
	if !w.closed {
		w.flush()
		w.rec.retire(w.ring)
		w.closed, w.values, w.records, w.memo = true, nil, nil, memo{}
		w.ring, w.cells, w.words = nil, nil, nil
	}
	return w.Err()
}

// Err returns the first misuse of this writer, or else the failure of the sink.
// It is cheap enough to call on every tick.
func (w *Writer) Err() error {
	if w == nil {
		return nil
	}
	return cmp.Or(w.err, w.rec.sinkErr())
}

// refuse counts n events as lost through a misuse.
func (w *Writer) refuse(tick uint64, n int, err error) {
	if w.closed {
		w.rec.loseLate(w.id, tick, uint64(n))
	} else {
		w.lose(Refused, TickRange{tick, tick}, uint64(n))
	}
	w.fail(err)
}

func (w *Writer) fail(err error) {
	if w.err == nil {
		w.err = fmt.Errorf("trace: writer %d: %w", w.id, err)
		w.rec.misuse(w.err)
	}
}

func (w *Writer) lose(cause Cause, ticks TickRange, events uint64) {
	l := &w.losses[cause]
	l.widen(ticks)
	l.Cause, l.Writer = cause, w.id
	l.Events += events
}

// size returns the bytes in the chunk so far.
func (w *Writer) size() int { return w.nvalues + w.nbytes }

// hasRoom reports whether the chunk takes a record with n bytes of values.
func (w *Writer) hasRoom(n int) bool {
	limit := w.limit.Load()
	return int64(w.size()+n) <= limit && w.blockEvents < maxChunkEvents
}

// flush ends the chunk and delivers it on this goroutine, which
// is far quicker than to wake the consumer and wait for it.
func (w *Writer) flush() {
	w.publish(w.endChunk())
	w.rec.drain()
	w.await(0) // for a recorder that has been closed
}

// sealIfDue answers the recorder's timer, unless that would mean to wait or to drop.
func (w *Writer) sealIfDue() {
	if w.limit.Load() != 0 {
		return
	}
	w.limit.Store(int64(w.capacity))
	if w.ring.backlog() < ringBlocks-1 {
		w.seal()
		signal(w.rec.wake)
	}
}

// seal ends the chunk and starts the next. If the ring is full, it waits or drops the chunk.
func (w *Writer) seal() {
	h := w.endChunk()
	if w.rec.dropWhenFull && w.ring.backlog() == ringBlocks-1 {
		w.lose(Dropped, h.ticks, h.events())
		w.memo.clear(w.number) // later rows must not lean on this chunk
	} else if w.publish(h) {
		if w.shouldWake() {
			signal(w.rec.wake)
		}
		w.await(ringBlocks - 1)
	}
	w.open()
}

// endChunk closes the streams in the chunk, and returns its header.
func (w *Writer) endChunk() header {
	h := header{
		typ: chunkEvents, revision: formatVersion - 1, writer: uint32(w.id), number: w.number,
		memo: w.memo.reach, group: w.memo.group, ticks: w.ticks, values: uint32(w.nvalues),
	}
	if w.valued {
		h.ticks.Last = max(h.ticks.Last, w.clock)
	}
	for _, s := range w.used {
		h.counts[s.kind] += s.count
		s.rest()
	}
	w.used = w.used[:0]
	return h
}

// publish passes the chunk and the losses so far to the consumer, and reports whether there were any.
func (w *Writer) publish(h header) bool {
	b := w.ring.current()
	b.header, b.length, b.losses = h, w.size(), b.losses[:0]
	for i := range w.losses {
		if l := &w.losses[i]; !l.isZero() {
			b.losses, *l = append(b.losses, *l), Loss{}
		}
	}
	if b.length > 0 {
		copy(w.values[w.nvalues:], w.records[:w.nbytes])
		w.number++
		w.written += int64(b.length)
		w.memo.endChunk(w.nvalues, w.number, max(w.written/damageShare, 2*firstChunkBytes))
	} else if len(b.losses) == 0 {
		return false
	}
	w.ring.published.Add(1)
	return true
}

// shouldWake reports whether to wake the consumer for a block just published.
// That can cost a tenth of what filling the block did, so a writer at full speed
// that may wait lets half the ring fill first.
func (w *Writer) shouldWake() bool {
	const fullSpeed = time.Millisecond // for a block
	before := w.published
	w.published = time.Now()
	return w.rec.dropWhenFull || w.ring.backlog() >= ringBlocks/2 || w.capacity < defaultBlockBytes || w.published.Sub(before) > fullSpeed
}

// await waits until the consumer holds at most backlog blocks.
func (w *Writer) await(backlog uint64) {
	for w.ring.backlog() > backlog {
		signal(w.rec.wake)
		select {
		case <-w.ring.freed:
		case <-w.rec.stopped:
			w.rec.discard(w.ring)
			w.fail(fmt.Errorf("the recorder was closed before its writer: %w", ErrClosed))
		}
	}
}

// open starts an empty chunk in the ring's current block.
func (w *Writer) open() {
	b := w.ring.current()
	w.capacity = int(min(max(w.written/damageShare, firstChunkBytes), w.rec.chunkBytes.Load()))
	if len(w.records) < w.capacity+recordSlack {
		w.records = make([]byte, min(ceilPowerOfTwo(w.capacity), w.rec.blockBytes)+recordSlack)
	}
	if words := headerWords + len(w.records)/8 + 1; len(b.words) < words {
		b.words = make([]uint64, words)
	}
	w.values = bytesOf(b.words[headerWords:])
	w.nvalues, w.nbytes, w.blockEvents = 0, 0, 0
	w.limit.Store(int64(w.capacity))
	w.ticks, w.valued = TickRange{math.MaxUint64, 0}, false
}
