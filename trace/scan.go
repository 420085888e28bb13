package trace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// A chunk is a header and where it is in the file.
type chunk struct {
	header
	offset int64
}

func (c *chunk) end() int64 { return c.offset + headerSize + int64(c.length) }

func (r *Reader) fault(offset int64, kind error, format string, args ...any) error {
	return &FileError{Path: r.path, Offset: offset, Err: kind, Detail: fmt.Sprintf(format, args...)}
}

func (r *Reader) readAt(b []byte, offset int64) error {
	n, err := r.src.ReadAt(b, offset)
	switch {
	case n == len(b):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return r.fault(offset+int64(n), ErrTruncated, "the file has shrunk since it was opened")
	}
	return r.fault(offset+int64(n), err, "reading the trace")
}

// headerAt returns the chunk whose header is at offset, if there is one.
func (r *Reader) headerAt(offset int64) (chunk, bool) {
	var b [headerSize]byte
	if offset < preambleSize || offset > r.size-headerSize || r.readAt(b[:], offset) != nil {
		return chunk{}, false
	}
	h, ok := parseHeader(b[:])
	return chunk{h, offset}, ok
}

// readChunk checks a chunk and returns its payload, aligned, in *buffer.
func (r *Reader) readChunk(c *chunk, buffer *[]uint64) ([]uint64, error) {
	n := headerWords + (int(c.length)+7)/8
	*buffer = slices.Grow((*buffer)[:0], n)[:n]
	b := bytesOf(*buffer)[8*headerWords-headerSize:][:headerSize+c.length]
	if err := r.readAt(b, c.offset); err != nil {
		return nil, err
	}
	if h, ok := parseHeader(b); !ok || h != c.header {
		return nil, r.fault(c.offset, ErrDamaged, "a chunk's header is wrong%s", c.holding())
	}
	if checksum(b[headerSize:]) != c.sum {
		return nil, r.fault(c.offset, ErrDamaged, "a chunk fails its checksum%s", c.holding())
	}
	return (*buffer)[headerWords:], nil
}

func (r *Reader) readPayload(c *chunk, buffer *[]uint64) ([]byte, error) {
	words, err := r.readChunk(c, buffer)
	if err != nil {
		return nil, err
	}
	return bytesOf(words)[:c.length], nil
}

// holding says what is lost with c.
func (c *chunk) holding() string {
	if c.typ != chunkEvents {
		return ""
	}
	return fmt.Sprintf("; it held %d events in ticks %v", c.events(), c.ticks)
}

// checkPreamble refuses a file that is not ours to read. One whose first bytes
// are merely damaged is ours if a chunk follows them.
func (r *Reader) checkPreamble() error {
	got := make([]byte, min(r.size, preambleSize))
	if err := r.readAt(got, 0); err != nil {
		return err
	}
	for version := uint32(1); version <= formatVersion; version++ {
		switch want := preamble(version); {
		case bytes.Equal(got, want):
			r.info.Format = int(version)
			return nil
		case bytes.HasPrefix(want, got):
			return r.fault(r.size, ErrTruncated, "the file ends before its first chunk")
		}
	}
	switch first, chunkFollows := r.headerAt(preambleSize); {
	case len(got) == preambleSize && le.Uint32(got[8:]) > formatVersion && bytes.Equal(got, preamble(le.Uint32(got[8:]))):
		return r.fault(8, ErrNewer, "it has format version %d and this reader knows up to %d", le.Uint32(got[8:]), formatVersion)
	case chunkFollows || bytes.HasPrefix(got, []byte(fileMagic)):
		r.faults.add(r.fault(0, ErrDamaged, "its first %d bytes are wrong", preambleSize))
		r.info.Format = first.version()
		return nil
	}
	return r.fault(0, ErrNotTrace, "it does not begin as one")
}

// endChunk returns the chunk that closes the file, if its last bytes are one.
func (r *Reader) endChunk() (chunk, bool) {
	end, ok := r.headerAt(r.size - headerSize - endSize)
	return end, ok && end.typ == chunkEnd && end.length == endSize
}

// listByIndex finds the chunks from the closing index. It fails if anything
// about that is amiss.
func (r *Reader) listByIndex() ([]chunk, bool) {
	var buffer []uint64
	end, ok := r.endChunk()
	if !ok {
		return nil, false
	}
	payload, err := r.readPayload(&end, &buffer)
	if err != nil {
		return nil, false
	}
	index, ok := r.headerAt(int64(le.Uint64(payload)))
	if !ok || index.typ != chunkIndex || index.end() != end.offset {
		return nil, false
	}
	payload, err = r.readPayload(&index, &buffer)
	if err != nil {
		return nil, false
	}
	chunks := make([]chunk, 0, len(payload)/headerSize+2)
	for b := range slices.Chunk(payload, headerSize) {
		h, ok := parseHeader(b)
		if !ok || h.typ == chunkIndex || h.typ == chunkEnd {
			return nil, false
		}
		chunks = append(chunks, chunk{header: h})
	}
	chunks = append(chunks, index, end)
	offset := int64(preambleSize)
	for i := range chunks {
		c := &chunks[i]
		if c.file != end.file || c.sequence != uint64(i) {
			return nil, false
		}
		c.offset = offset
		offset = c.end()
	}
	// The index may be the remnant of another trace that this one was written over.
	first, ok := r.headerAt(preambleSize)
	return chunks, ok && first == chunks[0] && offset == r.size
}

// A chunkScanner finds the chunks of a file, finished or growing, by walking
// from header to header, and past damage by searching for the next header of
// this file. No two of them overlap, so reading them all reads no more than the file.
type chunkScanner struct {
	r        *Reader
	found    []chunk // and not yet handed over
	last     chunk   // the last header found; it has offset 0 before the first
	offset   int64   // where the next should be
	due      uint64  // and its sequence number
	searched int64   // a search that found nothing need not look before this again
	window   []byte
}

func newChunkScanner(r *Reader) *chunkScanner { return &chunkScanner{r: r, offset: preambleSize} }

func (s *chunkScanner) belongs(h header) bool {
	return s.last.offset == 0 || h.file == s.last.file && h.sequence > s.last.sequence
}

// ended reports whether the file holds its end chunk whole.
func (s *chunkScanner) ended() bool { return s.last.typ == chunkEnd && s.offset <= s.r.size }

// more returns the chunks that have become whole in a file that may still grow.
func (s *chunkScanner) more() []chunk {
	for s.last.typ != chunkEnd && s.offset <= s.r.size-headerSize {
		if !s.step() {
			break
		}
	}
	whole := len(s.found)
	if s.offset > s.r.size && whole > 0 {
		whole--
	}
	chunks := s.found[:whole:whole]
	s.found = s.found[whole:]
	return chunks
}

// rest returns the remaining chunks of a file that will grow no more.
func (s *chunkScanner) rest() []chunk {
	for s.last.typ != chunkEnd {
		if !s.step() {
			break
		}
	}
	r := s.r
	switch {
	case s.offset > r.size && len(s.found) > 0:
		s.found = s.found[:len(s.found)-1]
		s.offset = s.last.offset
	case s.last.typ == chunkEnd:
		if s.offset < r.size {
			r.faults.add(r.fault(s.offset, ErrDamaged, "%d bytes follow its end", r.size-s.offset))
		}
		return s.found
	case s.offset <= r.size-headerSize:
		r.faults.add(r.fault(s.offset, ErrDamaged, "a chunk should begin here"))
	}
	r.faults.add(r.fault(min(s.offset, r.size), ErrTruncated, "it was cut short, or its recorder was never closed"))
	return s.found
}

// step finds the next header, if the file has one.
func (s *chunkScanner) step() bool {
	r := s.r
	c, ok := r.headerAt(s.offset)
	if !ok || !s.belongs(c.header) {
		// If bytes went missing, the next header lies inside the last chunk's claimed length.
		c, ok = r.search(max(s.last.offset+1, s.searched), &s.window, s.belongs)
	}
	switch {
	case !ok:
		s.searched = r.size - headerSize
		return false
	case c.offset < s.offset && s.last.offset > 0:
		s.found = s.found[:max(len(s.found)-1, 0)]
		r.faults.add(r.fault(s.last.offset, ErrDamaged, "a chunk has bytes missing%s", s.last.holding()))
	case c.offset != s.offset:
		r.faults.add(r.fault(s.offset, ErrDamaged, "a chunk should begin here"))
	case c.sequence != s.due:
		r.faults.add(r.fault(s.offset, ErrDamaged, "%d chunks are missing", c.sequence-s.due))
	}
	s.found = append(s.found, c)
	s.last = c
	s.offset = c.end()
	s.due = c.sequence + 1
	s.searched = 0
	return true
}

// search returns the first chunk from offset on that belongs. It reads in
// growing steps, so that its cost is in proportion to the distance.
func (r *Reader) search(offset int64, window *[]byte, belongs func(header) bool) (chunk, bool) {
	const firstStride, maxStride = 256, 64 << 10
	for stride := firstStride; offset <= r.size-headerSize; offset, stride = offset+int64(stride), min(2*stride, maxStride) {
		n := int(min(int64(stride+headerSize-1), r.size-offset))
		*window = slices.Grow((*window)[:0], n)[:n]
		b := *window
		if r.readAt(b, offset) != nil {
			continue // an unreadable stretch is damage like any other
		}
		for at := 0; ; at++ {
			found := bytes.Index(b[at:], []byte(chunkMagic))
			at += found
			if found < 0 {
				break
			}
			if h, ok := parseHeader(b[at:]); ok && belongs(h) {
				return chunk{h, offset + int64(at)}, true
			}
		}
	}
	return chunk{}, false
}
