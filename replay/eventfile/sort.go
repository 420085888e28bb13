package eventfile

import (
	"bufio"
	"cmp"
	"container/heap"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// A sorter orders records by tick, and within a tick as they were added. What
// does not fit its budget goes to one temporary file, in sorted runs.
type sorter struct {
	budget  int    // bytes of records and keys to hold
	records []byte // each after its length, which is one byte
	keys    []sortKey

	spill *os.File
	runs  []int64 // where each ends in spill
}

type sortKey struct {
	tick uint64
	at   int // in records
}

const sortKeyBytes = 16

// add copies a record of at most 255 bytes.
func (s *sorter) add(tick uint64, record []byte) error {
	s.keys = append(s.keys, sortKey{tick, len(s.records)})
	s.records = append(append(s.records, byte(len(record))), record...)
	if len(s.records)+sortKeyBytes*len(s.keys) < s.budget {
		return nil
	}
	return s.spillRun()
}

// drain visits the records in memory in order, and forgets them.
func (s *sorter) drain(visit func(tick uint64, record []byte) error) error {
	slices.SortFunc(s.keys, func(a, b sortKey) int { return cmp.Or(cmp.Compare(a.tick, b.tick), a.at-b.at) })
	for _, key := range s.keys {
		if err := visit(key.tick, s.records[key.at+1:][:s.records[key.at]]); err != nil {
			return err
		}
	}
	s.keys, s.records = s.keys[:0], s.records[:0]
	return nil
}

func (s *sorter) spillRun() (err error) {
	if s.spill == nil {
		s.spill, err = os.CreateTemp("", "systole-import-*")
		if err != nil {
			return fmt.Errorf("sorting needs a temporary file: %w", err)
		}
		// Where an open file can be removed, even a killed process leaves nothing.
		_ = os.Remove(s.spill.Name())
	}
	w := bufio.NewWriterSize(s.spill, 1<<16)
	err = s.drain(func(tick uint64, record []byte) error {
		b := append(binary.AppendUvarint(w.AvailableBuffer(), tick), byte(len(record)))
		_, err := w.Write(append(b, record...))
		return err
	})
	end, seekErr := int64(0), w.Flush()
	if seekErr == nil {
		end, seekErr = s.spill.Seek(0, io.SeekCurrent)
	}
	if err = cmp.Or(err, seekErr); err != nil {
		return fmt.Errorf("sorting in a temporary file: %w", err)
	}
	s.runs = append(s.runs, end)
	return nil
}

// each visits every record in order. A record is good only during its visit.
func (s *sorter) each(visit func(tick uint64, record []byte) error) error {
	if s.spill == nil {
		return s.drain(visit)
	}
	if err := s.spillRun(); err != nil {
		return err
	}
	s.keys, s.records = nil, nil
	var heads runHeap
	start, buffer := int64(0), min(max(s.budget/len(s.runs), 512), 1<<16)
	for i, end := range s.runs {
		if end > start {
			r := &run{index: i, rest: bufio.NewReaderSize(io.NewSectionReader(s.spill, start, end-start), buffer)}
			if err := r.advance(); err != nil {
				return err
			}
			heads = append(heads, r)
		}
		start = end
	}
	for heap.Init(&heads); len(heads) > 0; {
		r := heads[0]
		if err := visit(r.tick, r.record); err != nil {
			return err
		}
		switch err := r.advance(); {
		case errors.Is(err, io.EOF):
			heap.Pop(&heads)
		case err != nil:
			return fmt.Errorf("sorting in a temporary file: %w", err)
		default:
			heap.Fix(&heads, 0)
		}
	}
	return nil
}

func (s *sorter) close() {
	if s.spill != nil {
		_ = s.spill.Close() // all that was needed has been read
		_ = os.Remove(s.spill.Name())
	}
}

// A run is the unread part of one sorted stretch of the temporary file.
type run struct {
	index  int
	tick   uint64
	record []byte
	rest   *bufio.Reader
}

// advance moves to the next record, which stays in the reader's buffer.
func (r *run) advance() (err error) {
	_, _ = r.rest.Discard(len(r.record))
	r.tick, err = binary.ReadUvarint(r.rest)
	if err != nil {
		return err
	}
	n, err := r.rest.ReadByte()
	if err == nil {
		r.record, err = r.rest.Peek(int(n))
	}
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

type runHeap []*run

func (h runHeap) Len() int      { return len(h) }
func (h runHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(r any)   { *h = append(*h, r.(*run)) }

func (h runHeap) Less(i, j int) bool {
	return h[i].tick < h[j].tick || h[i].tick == h[j].tick && h[i].index < h[j].index
}

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
