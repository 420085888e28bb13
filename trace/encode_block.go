package trace

// A blockState is what a stream needs only once it records rows or blocks.
type blockState struct {
	ready    int // as Stream.ready
	cell     cell
	forwards forwarding

	// What the next record is coded against. All are zero when a chunk starts.
	shape         shape
	step, rowStep []int32
	place         memoPlace
	margins       margins
}

func newBlockState(s *Stream) *blockState {
	series, width := s.series(), len(s.axes)
	steps := make([]int32, 2*width)
	return &blockState{
		cell: series.Type.cell(), forwards: newForwarding(&series, s.w.rec.flight == nil),
		step: steps[:width], rowStep: steps[width:],
	}
}

func (t *blockState) rest() {
	t.ready, t.shape, t.place, t.margins = 0, shape{}, memoPlace{}, margins{}
	clear(t.step)
	clear(t.rowStep)
}

// putBlock writes the record of the rows of b from first on that make up a
// shape, whose values are in cells of a size.
func (s *Stream) putBlock(tick uint64, b *Block, first int, of shape, cells grid, size int) {
	w, t := s.w, s.blocks
	start := b.Start
	if first > 0 {
		var room [maxWidth]int32
		start = b.part(first, 0, of, &room).Start
	}
	out := (*[recordWindow]byte)(w.records[w.nbytes:])
	le.PutUint32(out[:], le.Uint32(s.head[:])|formBlock)
	at := s.headLen + 1

	var flags byte
	var moved, turned int32
	axes, step, lastStep := s.axes[:len(start)], b.Step[:len(start)], t.step[:len(start)]
	for i, x := range start {
		a := &axes[i]
		moved |= x ^ a.next
		turned |= step[i] ^ lastStep[i]
	}
	if moved != 0 || tick != s.nextTick {
		flags |= hasMove
		at = s.putMove(out, at, tick, start)
	} else {
		s.repeatMove()
	}
	if of != t.shape {
		flags |= hasShape
		t.shape = of
		at = putLong(out, at, uint64(of.rows))
		at = putLong(out, at, uint64(of.length))
		at = putLong(out, at, zigzag(int64(of.taper)))
	}
	if turned != 0 {
		flags |= hasStep
		at = putSteps(out, at, lastStep, step)
	}
	if of.rows > 1 && string(bytesOf(t.rowStep)) != string(bytesOf(b.RowStep)) {
		flags |= hasRowStep
		at = putSteps(out, at, t.rowStep, b.RowStep)
	}
	if size != t.cell.size {
		flags |= isWide
	}

	events := of.count()
	place, viaMemo := memoPlace{}, t.forwards.tries(events, size)
	if viaMemo {
		place, viaMemo = w.memo.place(s, tick, b, first, events, size)
	}
	switch {
	case viaMemo:
		flags |= usesMemo
		stored := s.storeThroughMemo(place, b, of, cells, size)
		at = putLong(out, at, zigzag(int64(place.address-t.place.address)))
		if stored != t.margins || place.pitch != t.place.pitch {
			flags |= hasMargins
			at = putMargins(out, at, place.pitch, stored)
		}
		t.place, t.margins = place, stored
	case of.rows == 1:
		w.nvalues += copy(w.values[w.nvalues:], cells.first(events*size))
	default:
		w.store(cells, of.times(size))
	}
	out[s.headLen] = flags
	w.nbytes += at
	w.clock = tick
	w.blockEvents += events
	s.count += uint32(events)
}

// putSteps writes steps, and keeps them in last.
func putSteps(out *[recordWindow]byte, at int, last, steps []int32) int {
	for i, d := range steps {
		last[i] = d
		at = putLong(out, at, uint64(uint32(d<<1^d>>31)))
	}
	return at
}

func putMargins(out *[recordWindow]byte, at, pitch int, m margins) int {
	for _, n := range [...]int{pitch, m.top, m.bottom, m.front, m.back} {
		at = putLong(out, at, uint64(n))
	}
	return at
}

// store adds a trapezoid of bytes to the chunk's values.
func (w *Writer) store(cells grid, bytes shape) {
	copyGrid(packed(&w.values, w.nvalues, bytes), cells, bytes)
	w.nvalues += bytes.count()
}

// storeThroughMemo stores the values that the memo lacks at a place, there and
// in the chunk. It returns the margins that they lie in.
func (s *Stream) storeThroughMemo(place memoPlace, b *Block, of shape, cells grid, size int) margins {
	w, t := s.w, s.blocks
	held := grid{&w.memo.cells, place.address * size, place.pitch * size, 0}
	differing := findMargins(held, cells, of, size, t.margins)
	before := w.nvalues
	differing.each(of, size, func(bytes shape, row, skip, slant int) {
		src := cells.part(row, skip, slant)
		copyGrid(held.part(row, skip, slant), src, bytes)
		w.store(src, bytes)
	})
	stored := w.nvalues - before
	t.forwards.earn(of.count()*size-stored, stored, b)
	return differing
}
