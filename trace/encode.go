package trace

import (
	"math/bits"
	"unsafe"
)

// single is the event path, where every instruction counts. The call is a class
// plus the number of coordinates. Each call made here is the function's last
// act, so that nothing has to be saved on the stack, and the loop over the
// coordinates is written out.
//
//go:nosplit
func (s *Stream) single(tick, word uint64, call int, coords *int32) {
	w := s.w
	n, at := w.nvalues, w.nbytes
	if s.ready != call || tick < w.clock || 8*n+at >= w.limit {
		s.checkedSingle(tick, word, call, coords)
		return
	}
	*nth(unsafe.SliceData(w.values), n) = word // the limit leaves slack
	w.nvalues, w.clock = n+1, tick
	s.count++
	switch a := &s.axes; uint8(call) {
	default:
		for i := range s.step {
			if *nth(coords, i) != a[i%len(a)].next {
				goto moved
			}
		}
	case 8:
		if *nth(coords, 7) != a[7].next {
			goto moved
		}
		fallthrough
	case 7:
		if *nth(coords, 6) != a[6].next {
			goto moved
		}
		fallthrough
	case 6:
		if *nth(coords, 5) != a[5].next {
			goto moved
		}
		fallthrough
	case 5:
		if *nth(coords, 4) != a[4].next {
			goto moved
		}
		fallthrough
	case 4:
		if *nth(coords, 3) != a[3].next {
			goto moved
		}
		fallthrough
	case 3:
		if *nth(coords, 2) != a[2].next {
			goto moved
		}
		fallthrough
	case 2:
		if *nth(coords, 1) != a[1].next {
			goto moved
		}
		fallthrough
	case 1:
		if *nth(coords, 0) != a[0].next {
			goto moved
		}
	case 0:
	}
	if tick == s.nextTick {
		s.putRepeat(w, at)
		for moving := s.moving; moving != 0; moving &= moving - 1 {
			a := nth(&s.axes[0], bits.TrailingZeros32(moving))
			a.next += a.delta
		}
		return
	}
moved:
	s.putPlace(formSingle, tick, unsafe.Slice(coords, uint8(call)))
}

// nth is &array[i], for an i that is known to be in range.
func nth[T byte | int32 | uint64 | axis](array *T, i int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(array), uintptr(i)*unsafe.Sizeof(*array)))
}

func (s *Stream) checkedSingle(tick, word uint64, call int, coords *int32) {
	width := call % floatClass
	if !s.admit(tick, 1, call-width, width, width) ||
		s.selector != nil && len(s.selector.cut(tick, unsafe.Slice(coords, width), s.step, 1)) == 0 {
		return
	}
	s.reserve(tick, 1)
	ready := s.ready
	s.ready = call
	s.single(tick, word, call, coords)
	s.ready = ready
}

// putRepeat records that the last move was made again, at the end of the records.
func (s *Stream) putRepeat(w *Writer, at int) {
	*(*[4]byte)(unsafe.Pointer(nth(unsafe.SliceData(w.records), at))) = s.head
	w.nbytes = at + s.headLen
	s.nextTick += s.tickDelta
}

// putPlace starts a record with the move to an event.
func (s *Stream) putPlace(form, tick uint64, coords []int32) {
	w, axes := s.w, s.axes[:len(coords)]
	s.tickDelta += tick - s.nextTick
	s.nextTick = tick + s.tickDelta
	b := (*[recordSlack]byte)(w.records[w.nbytes:])
	le.PutUint32(b[:], le.Uint32(s.head[:])|uint32(form))
	at := putUvarint(b[:], s.headLen, zigzag(int64(s.tickDelta)))
	var moving uint32
	for i, x := range coords {
		a := &axes[i]
		delta := a.delta + x - a.next
		a.delta, a.next = delta, x+delta
		moving |= uint32(delta|-delta) >> 31 << (i & 31)
		at = putLong(b, at, uint64(uint32(delta<<1^delta>>31)))
	}
	s.moving = moving
	w.nbytes += at
}

func (s *Stream) putRow(tick uint64, values []uint64, start, step []int32) {
	w, form := s.w, uint64(formRow)
	last := s.step[:len(step)]
	for i, d := range step {
		if last[i] != d {
			last[i], form = d, formNewRow
		}
	}
	known, viaMemo := w.memo.recall(s, values, start, step)
	if viaMemo {
		form |= flagMemo
	}
	b, begin := (*[recordSlack]byte)(w.records[w.nbytes:]), w.nbytes
	s.putPlace(form, tick, start)
	at := putLong(b, w.nbytes-begin, uint64(uint32(len(values))))
	if form&formMask == formNewRow {
		for _, d := range step {
			at = putLong(b, at, uint64(uint32(d<<1^d>>31)))
		}
	}
	if viaMemo {
		at = putLong(b, at, uint64(uint32(zigzag(int64(known.address-s.address)))))
		at = putLong(b, at, uint64(uint32(known.from)))
		at = putLong(b, at, uint64(uint32(len(values)-known.to)))
		s.address = known.address
	}
	if known.from > 0 {
		w.nvalues += copy(w.values[w.nvalues:], values[:known.from])
	}
	if known.to < len(values) {
		w.nvalues += copy(w.values[w.nvalues:], values[known.to:])
	}
	w.nbytes, w.clock = begin+at, tick
	s.count += uint32(len(values))
}
