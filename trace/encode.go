package trace

import (
	"math"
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
	limit := w.limit.Load()
	n, at := w.nvalues, w.nbytes
	end := n + wideSize
	if s.ready != call || tick < w.clock || int64(n+at) >= limit {
		if s.ready != -call || tick < w.clock || int64(n+at) >= limit || word+s.bias > s.most {
			s.checkedSingle(tick, word, call, coords)
			return
		}
		end = n + s.size
	}
	// The limit leaves slack, and the next value overwrites what lies past the cell.
	le.PutUint64((*[8]byte)(unsafe.Pointer(nth(unsafe.SliceData(w.values), n)))[:], word)
	w.nvalues, w.clock = end, tick
	s.count++
	axes := unsafe.SliceData(s.axes)
	switch uint8(call) {
	default:
		for i := range s.axes {
			if *nth(coords, i) != nth(axes, i).next {
				goto moved
			}
		}
	case 8:
		if *nth(coords, 7) != nth(axes, 7).next {
			goto moved
		}
		fallthrough
	case 7:
		if *nth(coords, 6) != nth(axes, 6).next {
			goto moved
		}
		fallthrough
	case 6:
		if *nth(coords, 5) != nth(axes, 5).next {
			goto moved
		}
		fallthrough
	case 5:
		if *nth(coords, 4) != nth(axes, 4).next {
			goto moved
		}
		fallthrough
	case 4:
		if *nth(coords, 3) != nth(axes, 3).next {
			goto moved
		}
		fallthrough
	case 3:
		if *nth(coords, 2) != nth(axes, 2).next {
			goto moved
		}
		fallthrough
	case 2:
		if *nth(coords, 1) != nth(axes, 1).next {
			goto moved
		}
		fallthrough
	case 1:
		if *nth(coords, 0) != nth(axes, 0).next {
			goto moved
		}
	case 0:
	}
	if tick == s.nextTick {
		s.putRepeat(w, at)
		for moving := s.moving; moving != 0; moving &= moving - 1 {
			a := nth(axes, bits.TrailingZeros32(moving))
			a.next += a.delta
		}
		return
	}
moved:
	s.putMove(formSingle, 0, tick, unsafe.Slice(coords, uint8(call)))
}

// nth is &array[i], for an i that is known to be in range.
func nth[T byte | int32 | axis](array *T, i int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(array), uintptr(i)*unsafe.Sizeof(*array)))
}

func (s *Stream) checkedSingle(tick, word uint64, call int, coords *int32) {
	width := call % floatClass
	if !s.beginSingle(tick, call-width, unsafe.Slice(coords, width)) {
		return
	}
	// The event path has no time to convert a float, and stays wide for the rest of the chunk.
	if s.size < wideSize && (s.class == floatClass || word+s.bias > s.most) {
		s.setCoding(codingWide)
	}
	switch {
	case s.selector != nil:
	case s.size == wideSize:
		s.ready = call
	default:
		s.ready = -call
	}
	s.putValue(tick, word, unsafe.Slice(coords, width))
}

// putValue is the event path without its haste. The word is the value's cell.
func (s *Stream) putValue(tick, word uint64, coords []int32) {
	w := s.w
	le.PutUint64(w.values[w.nvalues:], word)
	w.nvalues += s.size
	w.clock = tick
	s.count++
	repeats := tick == s.nextTick
	for i, x := range coords {
		repeats = repeats && x == s.axes[i].next
	}
	if !repeats {
		s.putMove(formSingle, 0, tick, coords)
		return
	}
	copy(w.records[w.nbytes:], s.head[:])
	w.nbytes += s.headLen
	s.repeatMove()
}

// beginSingle reports whether an event is to be recorded, and makes room for it.
func (s *Stream) beginSingle(tick uint64, class int, coords []int32) bool {
	if !s.admit(tick, 1, class, len(coords), len(coords)) || !s.selector.selects(tick, coords) {
		return false
	}
	s.reserve(tick, wideSize)
	return true
}

// putRepeat records that the last move was made again, at the end of the records.
func (s *Stream) putRepeat(w *Writer, at int) {
	*(*[4]byte)(unsafe.Pointer(nth(unsafe.SliceData(w.records), at))) = s.head
	w.nbytes = at + s.headLen
	s.nextTick += s.tickDelta
}

// putMove writes a record's head, leaves a gap of so many bytes, and writes the move to an event.
func (s *Stream) putMove(form uint32, gap int, tick uint64, coords []int32) {
	axes := s.axes[:len(coords)]
	out := (*[recordWindow]byte)(s.w.records[s.w.nbytes:])
	le.PutUint32(out[:], le.Uint32(s.head[:])|form)
	s.tickDelta += tick - s.nextTick
	s.nextTick = tick + s.tickDelta
	at := putUvarint(out[:], s.headLen+gap, zigzag(int64(s.tickDelta)))
	var moving uint32
	for i, x := range coords {
		a := &axes[i]
		delta := a.delta + x - a.next
		a.delta, a.next = delta, x+delta
		moving |= uint32(delta|-delta) >> 31 << (i & 31)
		at = putLong(out, at, uint64(uint32(delta<<1^delta>>31)))
	}
	s.moving = moving
	s.w.nbytes += at
}

// repeatMove makes the last move again.
func (s *Stream) repeatMove() {
	s.nextTick += s.tickDelta
	for moving := s.moving; moving != 0; moving &= moving - 1 {
		a := &s.axes[bits.TrailingZeros32(moving)]
		a.next += a.delta
	}
}

// setCoding says how the next single events are stored.
func (s *Stream) setCoding(c coding) {
	out := (*[recordWindow]byte)(s.w.records[s.w.nbytes:])
	le.PutUint32(out[:], le.Uint32(s.head[:])|formCoding)
	out[s.headLen] = byte(c)
	s.w.nbytes += s.headLen + 1
	s.assumeCoding(c)
}

func (s *Stream) assumeCoding(c coding) {
	s.size, s.bias, s.most = wideSize, 0, math.MaxUint64
	if c != codingOwn {
		return
	}
	s.size = s.typ.format().Bytes()
	if s.class == intClass {
		s.most >>= 64 - 8*s.size
	}
	if s.class == intClass && !s.typ.IsUnsigned() {
		s.bias = s.most/2 + 1
	}
}
