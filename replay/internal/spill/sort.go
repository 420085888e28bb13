package spill

import (
	"bufio"
	"cmp"
	"container/heap"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// A Sorter orders records by tick, and within a tick as they were added. What
// does not fit its budget goes to the file in sorted batches, which it merges.
type Sorter struct {
	budget  int    // bytes of records and keys to hold
	records []byte // each after its length, which is one byte
	keys    []sortKey

	file   file
	bounds []int64 // batch i lies from bounds[i] to bounds[i+1]
}

type sortKey struct {
	tick uint64
	at   int // in records
}

const sortKeyBytes = 16

// NewSorter returns a Sorter that holds about budget bytes. The caller closes it.
func NewSorter(budget int) *Sorter { return &Sorter{budget: budget, bounds: []int64{0}} }

// Close removes the temporary file.
func (s *Sorter) Close() { s.file.close() }

// Add copies a record of at most 255 bytes.
func (s *Sorter) Add(tick uint64, record []byte) error {
	s.keys = append(s.keys, sortKey{tick, len(s.records)})
	s.records = append(append(s.records, byte(len(record))), record...)
	if len(s.records)+sortKeyBytes*len(s.keys) < s.budget {
		return nil
	}
	return s.writeBatch()
}

func (s *Sorter) eachInMemory(visit func(tick uint64, record []byte) error) error {
	slices.SortFunc(s.keys, func(a, b sortKey) int { return cmp.Or(cmp.Compare(a.tick, b.tick), a.at-b.at) })
	for _, key := range s.keys {
		if err := visit(key.tick, s.records[key.at+1:][:s.records[key.at]]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sorter) writeBatch() error {
	end := s.bounds[len(s.bounds)-1]
	w := bufio.NewWriterSize(io.NewOffsetWriter(&s.file, end), 1<<16)
	err := s.eachInMemory(func(tick uint64, record []byte) error {
		b := append(binary.AppendUvarint(w.AvailableBuffer(), tick), byte(len(record)))
		n, err := w.Write(append(b, record...))
		end += int64(n)
		return err
	})
	s.keys = s.keys[:0]
	s.records = s.records[:0]
	s.bounds = append(s.bounds, end)
	return cmp.Or(err, w.Flush())
}

// Each visits every record in order. A record is good only during its visit.
func (s *Sorter) Each(visit func(tick uint64, record []byte) error) error {
	if len(s.bounds) == 1 {
		return s.eachInMemory(visit)
	}
	if err := s.writeBatch(); err != nil {
		return err
	}
	s.keys = nil
	s.records = nil
	var heads batchHeap
	buffer := min(max(s.budget/len(s.bounds), 512), 1<<16)
	for i, start := range s.bounds[:len(s.bounds)-1] {
		if size := s.bounds[i+1] - start; size > 0 {
			b := &batch{index: i, rest: bufio.NewReaderSize(io.NewSectionReader(s.file.f, start, size), buffer)}
			if err := b.advance(); err != nil {
				return fmt.Errorf("in a temporary file: %w", err)
			}
			heads = append(heads, b)
		}
	}
	heap.Init(&heads)
	for len(heads) > 0 {
		b := heads[0]
		if err := visit(b.tick, b.record); err != nil {
			return err
		}
		switch err := b.advance(); {
		case errors.Is(err, io.EOF):
			heap.Pop(&heads)
		case err != nil:
			return fmt.Errorf("in a temporary file: %w", err)
		default:
			heap.Fix(&heads, 0)
		}
	}
	return nil
}

// A batch is the unread part of one sorted stretch of the file.
type batch struct {
	index  int
	tick   uint64
	record []byte
	rest   *bufio.Reader
}

// advance moves to the next record, which stays in the reader's buffer.
func (b *batch) advance() (err error) {
	_, _ = b.rest.Discard(len(b.record))
	b.tick, err = binary.ReadUvarint(b.rest)
	if err != nil {
		return err
	}
	n, err := b.rest.ReadByte()
	if err == nil {
		b.record, err = b.rest.Peek(int(n))
	}
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

type batchHeap []*batch

func (h batchHeap) Len() int      { return len(h) }
func (h batchHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *batchHeap) Push(b any)   { *h = append(*h, b.(*batch)) }

func (h batchHeap) Less(i, j int) bool {
	return h[i].tick < h[j].tick || h[i].tick == h[j].tick && h[i].index < h[j].index
}

func (h *batchHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
