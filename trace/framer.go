package trace

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
)

const (
	// maxIndexed bounds the memory that the index takes. A longer file gets
	// none, and its readers scan.
	maxIndexed     = 1 << 18
	seriesPerChunk = 1 << 10
)

// A framer writes the chunks of one file, each with a single Write. After a
// failure it writes nothing more, so the file ends at that chunk.
type framer struct {
	w        io.Writer
	err      error
	file     uint64
	sequence uint64
	offset   uint64
	index    []byte // the headers so far
	defined  int    // the series written so far
	scratch  []byte
}

func newFramer(w io.Writer, run []byte) *framer {
	f := &framer{w: w, file: rand.Uint64()}
	f.write(preamble(formatVersion))
	f.bytes(chunkRun, run)
	return f
}

func (f *framer) write(b []byte) {
	if f.err != nil {
		return
	}
	n, err := f.w.Write(b)
	if err == nil && n < len(b) {
		err = io.ErrShortWrite
	}
	f.offset += uint64(n)
	if err != nil {
		f.err = fmt.Errorf("writing the trace at byte %d: %w", f.offset, err)
	}
}

// frame writes a chunk: room for the header, then the payload.
func (f *framer) frame(h header, chunk []byte) {
	payload := chunk[headerSize:]
	if len(payload) > maxPayload && f.err == nil {
		f.err = fmt.Errorf("a record of %d bytes is past the trace format's limit of %d", len(payload), maxPayload)
	}
	h.revision = formatVersion - 1
	h.file, h.sequence = f.file, f.sequence
	h.length, h.sum = uint32(len(payload)), checksum(payload)
	h.put(chunk)
	f.sequence++
	if f.sequence <= maxIndexed {
		f.index = append(f.index, chunk[:headerSize]...)
	}
	f.write(chunk)
}

// room returns a buffer to append a payload to.
func (f *framer) room() []byte { return slices.Grow(f.scratch[:0], headerSize)[:headerSize] }

func (f *framer) bytes(typ chunkType, payload []byte) {
	f.scratch = append(f.room(), payload...)
	f.frame(header{typ: typ}, f.scratch)
}

// record writes v as JSON.
func (f *framer) record(typ chunkType, v any) {
	payload, err := json.Marshal(v)
	if err != nil && f.err == nil {
		f.err = fmt.Errorf("encoding a trace record: %w", err)
	}
	f.bytes(typ, payload)
}

// define writes the series that the file does not have yet.
func (f *framer) define(all seriesList) {
	var part []Series
	for f.defined < len(all) {
		part = part[:0]
		for id := f.defined; id < min(f.defined+seriesPerChunk, len(all)); id++ {
			part = append(part, all.at(id))
		}
		f.record(chunkSeries, seriesRecord{f.defined, part})
		f.defined += len(part)
	}
}

func (f *framer) losses(all []Loss) {
	for _, l := range all {
		f.record(chunkLoss, l)
	}
}

// block writes a block's losses and events, after any series that are new.
func (f *framer) block(b *block, series seriesList) {
	f.losses(b.losses)
	if b.length > 0 {
		f.define(series)
		f.frame(b.header, b.chunk())
	}
}

// finish writes what ends a complete trace. The series are written a second
// time, so that one damaged chunk cannot make every event unreadable.
func (f *framer) finish(series seriesList, tally *Tally, status Status) {
	if tally != nil {
		f.tally(tally)
	}
	f.defined = 0
	f.define(series)
	var end [endSize]byte
	if f.sequence <= maxIndexed {
		le.PutUint64(end[:], f.offset)
		f.bytes(chunkIndex, f.index)
	}
	end[8] = byte(status)
	f.bytes(chunkEnd, end[:])
}

// tally writes at least one chunk, since a tally with no counts still has a window.
func (f *framer) tally(t *Tally) {
	for rest := t.Counts; ; {
		f.scratch, rest = appendTallyChunk(f.room(), t, rest)
		f.frame(header{typ: chunkTally}, f.scratch)
		if len(rest) == 0 {
			return
		}
	}
}
