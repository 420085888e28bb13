package trace

import (
	"encoding/binary"
	"math"
)

// chunkClosed lists, as varints, writers whose chunks all come before it. Only
// a follower needs that, to know that a writer has nothing more for a tick.
const chunkClosed = chunkOptional

// A closeLog holds the closed writers that the file does not list yet.
// Recorder.sinkMu guards it.
type closeLog struct {
	pending []byte
	chunks  uint64 // written so far
}

func (l *closeLog) add(writer int) { l.pending = binary.AppendUvarint(l.pending, uint64(writer)) }

// write lists the pending writers. Unless a timer asks, it lets them gather
// once the lists would take a fiftieth of the file.
func (l *closeLog) write(out *framer, timed bool) {
	const freeChunks, bytesPerChunk = 64, 100 * headerSize
	if len(l.pending) > 0 && (timed || l.chunks < freeChunks+out.offset/bytesPerChunk) {
		out.bytes(chunkClosed, l.pending)
		l.pending = l.pending[:0]
		l.chunks++
	}
}

func (r *Reader) decodeClosed(payload []byte) bool {
	if r.closed == nil {
		r.closed = map[int]bool{}
	}
	for len(payload) > 0 {
		writer, n := binary.Uvarint(payload)
		if n <= 0 || writer > math.MaxUint32 {
			return false
		}
		r.closed[int(writer)] = true
		payload = payload[n:]
	}
	return true
}

// WriterClosed reports whether the trace so far shows that a writer has recorded
// its last event. It does for every writer once it has its end.
func (r *Reader) WriterClosed(writer int) bool {
	return r.closed[writer] || len(r.chunks) > 0 && r.chunks[len(r.chunks)-1].typ == chunkEnd
}
