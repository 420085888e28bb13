package trace

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"
)

// minOperationBytes is the least room that a flight recorder has for ended operations.
const minOperationBytes = 64 << 10

// A flight holds the newest chunks in memory. They use no memo, so any of them
// can go without harm to the others. Recorder.sinkMu guards it.
type flight struct {
	limit  int64
	size   int64
	chunks []heldChunk // oldest first
	spare  []byte      // of the last chunk to go
	dumps  int         // in progress; they read chunks, which must not be reused
	losses lossLedger

	running  map[OpID]heldOperation
	ended    []heldOperation // oldest first
	opsBytes int64           // of ended
	opsLoss  Loss
}

type heldChunk struct {
	header header
	bytes  []byte // room for the header, then the payload
}

type heldOperation struct {
	id      OpID
	ticks   TickRange
	records [][]byte
	size    int64
}

func newFlight(limit int64) *flight {
	return &flight{limit: limit, running: map[OpID]heldOperation{}, opsLoss: Loss{Cause: Overwritten}}
}

// share returns the size of chunk at which the rings of so many writers fit in f
// together. With larger ones, the last chunks of some writers would push out
// those of the others.
func (f *flight) share(writers int) int64 {
	const least = 512 // below this, headers would take much of the room
	return max(f.limit/ringBlocks/int64(writers), least)
}

// keep copies a block, and returns the headers of the chunks that made way.
// The newest chunk always stays.
func (f *flight) keep(b *block) (overwritten []header) {
	for _, l := range b.losses {
		f.losses.add(l)
	}
	if b.length == 0 {
		return nil
	}
	chunk := b.chunk()
	f.size += int64(len(chunk))
	for f.size > f.limit && len(f.chunks) > 0 {
		old := f.chunks[0]
		f.chunks[0], f.chunks = heldChunk{}, f.chunks[1:]
		f.size -= int64(len(old.bytes))
		f.losses.add(Loss{Cause: Overwritten, Writer: int(old.header.writer), Ticks: old.header.ticks, Events: old.header.events()})
		overwritten = append(overwritten, old.header)
		if f.dumps == 0 {
			f.spare = old.bytes
		}
	}
	if cap(f.spare) > 2*len(chunk) {
		f.spare = nil
	}
	f.chunks, f.spare = append(f.chunks, heldChunk{b.header, append(f.spare[:0], chunk...)}), nil
	return overwritten
}

// keepOperation holds a record. Operations that are running stay whatever their age.
func (f *flight) keepOperation(rec *operationRecord, encoded []byte) {
	op, ok := f.running[rec.ID]
	if !ok {
		op = heldOperation{id: rec.ID, ticks: TickRange{rec.Tick, rec.Tick}}
	}
	op.ticks = TickRange{min(op.ticks.First, rec.Tick), max(op.ticks.Last, rec.Tick)}
	op.records, op.size = append(op.records, encoded), op.size+int64(headerSize+len(encoded))
	if rec.Event == eventBegin {
		f.running[rec.ID] = op
		return
	}
	delete(f.running, rec.ID)
	f.ended, f.opsBytes = append(f.ended, op), f.opsBytes+op.size
	for f.opsBytes > max(f.limit/4, minOperationBytes) {
		old := f.ended[0]
		f.ended[0], f.ended, f.opsBytes = heldOperation{}, f.ended[1:], f.opsBytes-old.size
		f.opsLoss.widen(old.ticks)
		f.opsLoss.Operations++
	}
}

// A snapshot is what a flight held at one moment.
type snapshot struct {
	chunks     []heldChunk
	operations []heldOperation
	losses     []Loss
}

func (f *flight) snapshot() *snapshot {
	s := &snapshot{chunks: slices.Clone(f.chunks), operations: slices.AppendSeq(slices.Clone(f.ended), maps.Values(f.running))}
	slices.SortFunc(s.operations, func(a, b heldOperation) int { return cmp.Compare(a.id, b.id) })
	s.losses = f.losses.sorted()
	if !f.opsLoss.isZero() {
		s.losses = append(s.losses, f.opsLoss)
	}
	return s
}

func (s *snapshot) write(out *framer, series seriesList) {
	out.define(series)
	out.losses(s.losses)
	for _, op := range s.operations {
		for _, record := range op.records {
			out.bytes(chunkOperation, record)
		}
	}
	for _, c := range s.chunks {
		// Framing fills in the header, and another dump may be reading this chunk.
		out.scratch = append(out.scratch[:0], c.bytes...)
		out.frame(c.header, out.scratch)
	}
}

// Dump writes what a flight recorder holds to w as a complete trace, while
// recording goes on. It covers the events that writers have published: all up to
// their last Flush, and every block filled since. Before Close, its status is [Unfinished].
func (r *Recorder) Dump(w io.Writer) error {
	if r == nil || r.flight == nil {
		return errors.New("trace: Dump needs a recorder with KeepLast")
	}
	closed := r.isClosed()
	if !closed {
		r.drain()
	}
	r.sinkMu.Lock()
	held := r.flight.snapshot()
	r.flight.dumps++
	r.sinkMu.Unlock()
	defer func() {
		r.sinkMu.Lock()
		defer r.sinkMu.Unlock()
		r.flight.dumps--
	}()

	end := r.ending()
	if !closed && end.status == Completed {
		end.status = Unfinished
	}
	out := newFramer(w, r.runPayload)
	held.write(out, end.series)
	out.losses(end.late)
	out.finish(end.series, end.tally, end.status)
	return out.err
}
