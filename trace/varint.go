package trace

import "encoding/binary"

// putUvarint writes x at b[at:] and returns the place after it.
func putUvarint(b []byte, at int, x uint64) int {
	for ; x >= 0x80; x >>= 7 {
		b[at] = byte(x) | 0x80
		at++
	}
	b[at] = byte(x)
	return at + 1
}

// putLong is putUvarint for a record. Whether a number takes one byte or two is
// hard to predict, so it writes both and does not branch.
func putLong(b *[recordWindow]byte, at int, x uint64) int {
	for ; x >= 1<<14; x >>= 7 {
		b[at&(recordWindow-1)] = byte(x) | 0x80
		at++
	}
	more := (0x7f - x) >> 63
	b[at&(recordWindow-1)], b[(at+1)&(recordWindow-1)] = byte(x|more<<7), byte(x>>7)
	return at + 1 + int(more)
}

func zigzag(x int64) uint64 { return uint64(x<<1) ^ uint64(x>>63) }

// A scanner reads a payload's numbers. Past the end, or at a malformed number,
// it sets failed and returns zeros, so that callers check once for each record.
type scanner struct {
	data   []byte
	at     int
	failed bool
}

func (s *scanner) more() bool { return s.at < len(s.data) }

func (s *scanner) fail() { s.at, s.failed = len(s.data), true }

func (s *scanner) uvarint() uint64 {
	if s.at < len(s.data) && s.data[s.at] < 0x80 {
		s.at++
		return uint64(s.data[s.at-1])
	}
	x, n := binary.Uvarint(s.data[s.at:])
	s.at += n
	if n <= 0 {
		s.fail()
	}
	return x
}

func (s *scanner) varint() int64 {
	x := s.uvarint()
	return int64(x>>1) ^ -int64(x&1)
}

// upTo reads a uvarint that must not be above limit.
func (s *scanner) upTo(limit uint64) int {
	x := s.uvarint()
	if x > limit {
		s.fail()
		return 0
	}
	return int(x)
}

// within reads a varint that must not be further than limit from 0.
func (s *scanner) within(limit uint64) int {
	x := s.upTo(2 * limit)
	return x>>1 ^ -(x & 1)
}

// coords fills dst with signed numbers, most of which take one byte.
func (s *scanner) coords(dst []int32) {
	for i := range dst {
		if s.at < len(s.data) && s.data[s.at] < 0x80 {
			x := int32(s.data[s.at])
			dst[i] = x>>1 ^ -(x & 1)
			s.at++
		} else {
			dst[i] = int32(s.varint())
		}
	}
}

func (s *scanner) bytes(n uint64) []byte {
	if n > uint64(len(s.data)-s.at) {
		s.fail()
		return nil
	}
	s.at += int(n)
	return s.data[s.at-int(n) : s.at]
}
