package spill

import (
	"encoding/binary"
	"fmt"
)

// linkBytes is the start of a page in the file, which says where the next is
// and how long this one is. So memory does not grow with the number of pages.
const linkBytes = 12

// MaxRecord is the longest record of a [Tape].
const MaxRecord = 255

// A Rack is tapes that share a budget of memory and one file.
type Rack struct {
	pageBytes int
	file      file
	end       int64 // of the pages given out
	err       error
}

// NewRack returns a Rack for about so many tapes, which together hold about
// budget bytes, and as much again while they are read. The caller closes it.
func NewRack(budget, tapes int) *Rack {
	return &Rack{pageBytes: min(max(budget/max(tapes, 1), linkBytes+MaxRecord), 1<<16)}
}

// Close removes the temporary file.
func (r *Rack) Close() { r.file.close() }

// Err returns the first failure of the file. After one, tapes lose records.
func (r *Rack) Err() error { return r.err }

// Tape returns a new, empty tape.
func (r *Rack) Tape() Tape { return Tape{rack: r} }

func (r *Rack) reserve() int64 {
	r.end += int64(r.pageBytes)
	return r.end - int64(r.pageBytes)
}

// A Tape is records that are written once, in order, and then read any number of times.
type Tape struct {
	rack        *Rack
	page        []byte // the last, which is not in the file
	first, next int64  // where the first page is, and where this one will go
	written     int    // pages
	records     uint64
}

// Len returns the number of records.
func (t *Tape) Len() uint64 { return t.records }

// Append copies a record of 1 to MaxRecord bytes, which must show where it ends.
func (t *Tape) Append(record []byte) { t.End(append(t.Begin(len(record)), record...)) }

// Begin is [Tape.Append] without the copy. The caller appends a record of at
// most n bytes to the result, and hands that to [Tape.End].
func (t *Tape) Begin(n int) []byte {
	if t.page == nil {
		t.page = make([]byte, linkBytes, linkBytes+n)
	}
	if len(t.page)+n > t.rack.pageBytes {
		t.writePage()
	}
	return t.page
}

// End ends the record that [Tape.Begin] began.
func (t *Tape) End(page []byte) {
	t.page = page
	t.records++
}

func (t *Tape) writePage() {
	r := t.rack
	if t.written == 0 {
		t.first = r.reserve()
		t.next = t.first
	}
	at := t.next
	t.next = r.reserve()
	binary.LittleEndian.PutUint64(t.page, uint64(t.next))
	binary.LittleEndian.PutUint32(t.page[8:], uint32(len(t.page)))
	if r.err == nil {
		_, r.err = r.file.WriteAt(t.page, at)
	}
	t.page = t.page[:linkBytes]
	t.written++
}

// Play returns a Head at the first record. Nothing may be appended afterwards.
func (t *Tape) Play() Head { return Head{tape: t, next: t.first} }

// A Head reads a tape.
type Head struct {
	tape   *Tape
	unread []byte
	buffer []byte
	next   int64
	loaded int // pages
}

// Unread returns bytes that begin with the next record and hold it whole, or
// none at the end. They are good until the call after the next [Head.Skip].
func (h *Head) Unread() []byte {
	if len(h.unread) == 0 {
		h.load()
	}
	return h.unread
}

// Skip moves past a record of n bytes.
func (h *Head) Skip(n int) { h.unread = h.unread[n:] }

// Uvarint reads a number from a record, or 0 at the end.
func (h *Head) Uvarint() uint64 {
	x, n := binary.Uvarint(h.Unread())
	h.Skip(n)
	return x
}

func (h *Head) load() {
	t := h.tape
	r := t.rack
	if r.err != nil || h.loaded > t.written || t.records == 0 {
		return
	}
	h.loaded++
	if h.loaded > t.written {
		h.unread = t.page[linkBytes:]
		return
	}
	if h.buffer == nil {
		h.buffer = make([]byte, r.pageBytes)
	}
	// The file's last page may be short, so the length decides and not the error.
	n, err := r.file.f.ReadAt(h.buffer, h.next)
	length := int(binary.LittleEndian.Uint32(h.buffer[8:]))
	if n < max(length, linkBytes) {
		r.err = fmt.Errorf("in a temporary file: %w", err)
		return
	}
	h.next = int64(binary.LittleEndian.Uint64(h.buffer))
	h.unread = h.buffer[linkBytes:length]
}
