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
	moved, turned := s.changes(tick, start, b.Step)
	begin := w.nbytes
	s.beginBlock(tick, start, moved)
	out := (*[recordWindow]byte)(w.records[begin:])
	at, flags := w.nbytes-begin, out[s.headLen]
	if of != t.shape {
		flags |= hasShape
		t.shape = of
		at = putLong(out, at, uint64(of.rows))
		at = putLong(out, at, uint64(of.length))
		at = putLong(out, at, zigzag(int64(of.taper)))
	}
	if turned {
		flags |= hasStep
		at = putSteps(out, at, t.step, b.Step)
	}
	if of.rows > 1 && string(bytesOf(t.rowStep)) != string(bytesOf(b.RowStep)) {
		flags |= hasRowStep
		at = putSteps(out, at, t.rowStep, b.RowStep)
	}
	if size != t.cell.size {
		flags |= isWide
	}

	events := of.count()
	var place memoPlace
	var isNew, viaMemo bool
	if !t.forwards.isIdle(events, size) {
		place, isNew, viaMemo = w.memo.place(s, tick, b, first, events, size)
	}
	switch {
	case viaMemo:
		flags |= usesMemo
		stored := s.storeThroughMemo(place, isNew, b, of, cells, size)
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
	w.nbytes = begin + at
	s.countBlock(tick, events)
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
func (s *Stream) storeThroughMemo(place memoPlace, isNew bool, b *Block, of shape, cells grid, size int) margins {
	w, t := s.w, s.blocks
	held := grid{&w.memo.cells, place.address * size, place.pitch * size, 0}
	before := w.nvalues
	var differing margins
	switch {
	case isNew:
		differing.top = of.rows
		copyGrid(held, cells, of.times(size))
		w.store(cells, of.times(size))
	case of.rows == 1:
		differing = w.storeRow(held.first(of.length*size), cells.first(of.length*size), size, t.margins)
	default:
		differing = findMargins(held, cells, of, size, t.margins)
		differing.each(of, size, func(bytes shape, row, skip, slant int) {
			src := cells.part(row, skip, slant)
			copyGrid(held.part(row, skip, slant), src, bytes)
			w.store(src, bytes)
		})
	}
	stored := w.nvalues - before
	t.forwards.earn(of.count()*size-stored, stored, b)
	return differing
}

// storeRow is the work of storeThroughMemo for one row, which needs no grids.
func (w *Writer) storeRow(held, row []byte, size int, guess margins) margins {
	front, back := rowMargins(held, row, size, guess.front, guess.back)
	if front > 0 {
		copy(held, row[:front*size])
		w.nvalues += copy(w.values[w.nvalues:], row[:front*size])
	}
	if back > 0 {
		at := len(row) - back*size
		copy(held[at:], row[at:])
		w.nvalues += copy(w.values[w.nvalues:], row[at:])
	}
	return margins{front: front, back: back}
}

// repeatRow is putBlock for the commonest small block: a row that has the length
// and step of the stream's last, and does not try the memo. It reports whether this is one.
func (s *Stream) repeatRow(tick uint64, b *Block, cells []byte) bool {
	w, t := s.w, s.blocks
	if t.shape != (shape{1, b.Len, 0}) || !t.forwards.isIdle(b.Len, t.cell.size) {
		return false
	}
	moved, turned := s.changes(tick, b.Start, b.Step)
	if turned {
		return false
	}
	s.beginBlock(tick, b.Start, moved)
	s.countBlock(tick, b.Len)
	w.nvalues += copy(w.values[w.nvalues:], cells)
	return true
}

// beginBlock writes a block's head, the flag of its move, and the move if it is new.
func (s *Stream) beginBlock(tick uint64, start []int32, moved bool) {
	w := s.w
	out := w.records[w.nbytes:]
	if moved {
		s.putMove(formBlock, 1, tick, start)
		out[s.headLen] = hasMove
		return
	}
	le.PutUint64(out, uint64(le.Uint32(s.head[:])|formBlock))
	w.nbytes += s.headLen + 1
	s.repeatMove()
}

// changes reports whether a block is not where the last move would take the
// stream, and whether its step is new.
func (s *Stream) changes(tick uint64, start, step []int32) (moved, turned bool) {
	var move, turn int32
	axes, step, last := s.axes[:len(start)], step[:len(start)], s.blocks.step[:len(start)]
	for i, x := range start {
		move |= x ^ axes[i].next
		turn |= step[i] ^ last[i]
	}
	return move != 0 || tick != s.nextTick, turn != 0
}

func (s *Stream) countBlock(tick uint64, events int) {
	s.w.clock = tick
	s.w.blockEvents += events
	s.count += uint32(events)
	if f := &s.blocks.forwards; f.pause > 0 {
		f.pause -= events
	}
}
