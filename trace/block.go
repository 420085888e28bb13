package trace

import (
	"fmt"
	"math"
	"slices"
	"unsafe"
)

// A Block places the events of a trapezoid, all in one tick. Row r, from 0, has
// Len + r·Taper events. Event c of that row has the coordinates
// Start + r·RowStep + c·Step, in int32 arithmetic, and its value is at
// Offset + r·RowStride + c·Stride. A Stride of 1 is the quickest. A block of
// one row needs no RowStep.
type Block struct {
	Rows, Len, Taper          int
	Start, RowStep, Step      []int32
	Offset, RowStride, Stride int
}

// A Number is a type that a host may keep values in.
type Number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// RecordBlock records the events of a block, row by row. No slice is kept.
//
// T must be an integer or a float, as the series' type is, and is quickest if it
// has that type's size and sign. The top bit of a 64-bit integer stands for 2⁶³
// in a series of [Uint64], and for -2⁶³ in any other. A row of negative length
// or an index outside values is a misuse.
func RecordBlock[T Number](s *Stream, tick uint64, b *Block, values []T) {
	if s == nil {
		return
	}
	switch {
	case b == nil || !s.isOpenFor(tick, classOf[T](), b):
	case b.Rows == 1 && b.Stride == 1:
		if uint(b.Len-1) >= maxRowEvents || b.Offset < 0 || b.Offset > len(values)-b.Len || !s.w.hasRoom(wideSize*b.Len) {
			break
		}
		if !isCellOf[T](s.blocks.cell) || !s.repeatRow(tick, b, bytesOf(values[b.Offset:][:b.Len])) {
			recordPart(s, tick, b, values, 0, shape{1, b.Len, 0})
		}
		return
	case b.shape().fitsRecord() && b.liesWithin(len(values)) && s.w.hasRoom(wideSize*b.shape().count()):
		recordPart(s, tick, b, values, 0, b.shape())
		return
	}
	recordChecked(s, tick, b, values)
}

func classOf[T Number]() int {
	if isFloat[T]() {
		return floatClass
	}
	return intClass
}

func (b *Block) shape() shape {
	if b.Rows == 1 {
		return shape{1, b.Len, 0}
	}
	return shape{b.Rows, b.Len, b.Taper}
}

// liesWithin reports whether the corners of a block with no empty row, and so
// all its values, are among n.
func (b *Block) liesWithin(n int) bool {
	// A float64 cannot overflow, and is exact for any index that is in range.
	within := func(from float64, steps, stride int) (float64, bool) {
		at := from + float64(steps)*float64(stride)
		return at, at >= 0 && at < float64(n)
	}
	first := float64(b.Offset)
	last, lastOK := within(first, b.Rows-1, b.RowStride)
	_, firstEndOK := within(first, b.Len-1, b.Stride)
	_, lastEndOK := within(last, b.shape().row(b.Rows-1)-1, b.Stride)
	return uint(b.Offset) < uint(n) && lastOK && firstEndOK && lastEndOK
}

// isOpenFor reports whether the stream takes a block with no more ado.
func (s *Stream) isOpenFor(tick uint64, class int, b *Block) bool {
	return s.blocks != nil && s.blocks.ready == class+len(b.Start) && tick >= s.w.clock &&
		len(b.Step) == len(b.Start) && (b.Rows == 1 || len(b.RowStep) == len(b.Start))
}

// recordChecked is RecordBlock for a block that may be wrong, empty in part,
// filtered or too large for the chunk.
func recordChecked[T Number](s *Stream, tick uint64, given *Block, values []T) {
	if given == nil {
		s.w.fail(fmt.Errorf("%s at tick %d: the block is nil", s.label(), tick))
		return
	}
	if given.Rows == 0 {
		return
	}
	b, of := *given, given.shape()
	if err := of.validate(); err != nil {
		s.w.fail(fmt.Errorf("%s at tick %d: %w", s.label(), tick, err))
		return
	}
	steps := len(b.Step)
	if b.Rows > 1 && steps == len(b.Start) {
		steps = len(b.RowStep)
	}
	if of.count() == 0 || !s.admit(tick, of.count(), classOf[T](), len(b.Start), steps) {
		return
	}
	var start [maxWidth]int32
	if of.length == 0 {
		b = b.part(1, 0, of.slice(1, of.rows), &start)
	} else if of.shortest() == 0 {
		b.Rows--
	}
	if !b.liesWithin(len(values)) {
		s.w.refuse(tick, of.count(), fmt.Errorf("%s at tick %d: the block reaches outside its %d values", s.label(), tick, len(values)))
		return
	}
	if s.blocks == nil {
		s.blocks = newBlockState(s)
	}
	recordSelected(s, tick, &b, values)
}

// validate refuses the shapes whose events cannot be counted.
func (s shape) validate() error {
	rows := float64(s.rows)
	first, last := float64(s.length), float64(s.length)+(rows-1)*float64(s.taper)
	switch {
	case rows < 0 || first < 0 || last < 0:
		return fmt.Errorf("a block cannot have %d rows, of %.0f to %.0f events", s.rows, first, last)
	case rows*(first+last) > math.MaxInt:
		return fmt.Errorf("a block of %d rows, of %.0f to %.0f events, is too large", s.rows, first, last)
	}
	return nil
}

// part returns the block of a shape that begins at event c of row r. Its Start is kept in room.
func (b *Block) part(r, c int, of shape, room *[maxWidth]int32) Block {
	start := room[:len(b.Start)]
	for i, x := range b.Start {
		start[i] = x + int32(c)*b.Step[i]
		if r > 0 {
			start[i] += int32(r) * b.RowStep[i]
		}
	}
	return Block{
		Rows: of.rows, Len: of.length, Taper: of.taper, Start: start, RowStep: b.RowStep, Step: b.Step,
		Offset: b.Offset + r*b.RowStride + c*b.Stride, RowStride: b.RowStride, Stride: b.Stride,
	}
}

// recordSelected records what the filter selects of a sound block.
func recordSelected[T Number](s *Stream, tick uint64, b *Block, values []T) {
	rows, whole := s.selector.rows(tick, b.shape(), b.Start, b.RowStep, b.Step)
	if whole {
		recordInParts(s, tick, b, values)
		return
	}
	var rowStart, start [maxWidth]int32
	for r := int(rows.lo); r < int(rows.hi); r++ {
		row := b.part(r, 0, shape{1, b.shape().row(r), 0}, &rowStart)
		for _, cut := range s.selector.cut(tick, row.Start, row.Step, row.Len) {
			part := row.part(0, int(cut.lo), shape{1, int(cut.hi - cut.lo), 0}, &start)
			recordInParts(s, tick, &part, values)
		}
	}
}

// recordInParts records a block in as many records as the chunks and the format call for.
func recordInParts[T Number](s *Stream, tick uint64, b *Block, values []T) {
	of := b.shape()
	most := min(s.w.capacity/wideSize, maxBlockEvents)
	if longest := min(most, maxRowEvents); of.longest() > longest {
		recordLongRows(s, tick, b, values, longest)
		return
	}
	rows := maxRows
	if of.count() > most {
		// Parts of a quarter fill their chunks well.
		rows = min(max(most/4/of.longest(), 1), maxRows)
	}
	for r := 0; r < of.rows; r += rows {
		part := of.slice(r, min(r+rows, of.rows))
		s.reserve(tick, wideSize*part.count())
		recordPart(s, tick, b, values, r, part)
	}
}

// recordLongRows records a block in records of one row and at most so many events.
func recordLongRows[T Number](s *Stream, tick uint64, b *Block, values []T, most int) {
	var start [maxWidth]int32
	of := b.shape()
	for r := range of.rows {
		for c := 0; c < of.row(r); c += most {
			part := b.part(r, c, shape{1, min(most, of.row(r)-c), 0}, &start)
			s.reserve(tick, wideSize*part.Len)
			recordPart(s, tick, &part, values, 0, part.shape())
		}
	}
}

// recordPart writes one record, for the rows of b from first on that make up a
// shape. The chunk must have room for them in wide cells.
func recordPart[T Number](s *Stream, tick uint64, b *Block, values []T, first int, of shape) {
	w, c := s.w, s.blocks.cell
	offset := b.Offset + first*b.RowStride
	if isCellOf[T](c) && (b.Stride == 1 || of.longest() == 1) {
		data := bytesOf(values)
		s.putBlock(tick, b, first, of, grid{&data, offset * c.size, b.RowStride * c.size, 0}, c.size)
		return
	}
	if isCellOf[T](c) {
		gather(w, values, offset, b, of)
	} else if !convert(w, c, values, offset, b, of) {
		c = wideCell
		convert(w, c, values, offset, b, of)
	}
	data := bytesOf(w.cells)
	s.putBlock(tick, b, first, of, packed(&data, 0, of.times(c.size)), c.size)
}

// roomForCells returns w.cells with room for n bytes, and for what pack writes past them.
func (w *Writer) roomForCells(n int) []byte {
	if words := n/wideSize + 2; words > len(w.cells) {
		w.cells = make([]uint64, 2*words)
	}
	return bytesOf(w.cells)
}

// gather copies a block's values into w.cells, end to end.
func gather[T Number](w *Writer, values []T, offset int, b *Block, of shape) {
	room := w.roomForCells(of.count() * int(unsafe.Sizeof(values[0])))
	dst := unsafe.Slice((*T)(unsafe.Pointer(&room[0])), of.count())
	for r := range of.rows {
		row := dst[:of.row(r)]
		at, stride := offset+r*b.RowStride, b.Stride
		for i := range row {
			row[i] = values[at]
			at += stride
		}
		dst = dst[len(row):]
	}
}

// convert stores a block's values in w.cells, end to end, and reports whether
// cells like c hold them.
func convert[T Number](w *Writer, c cell, values []T, offset int, b *Block, of shape) bool {
	dst := w.roomForCells(of.count() * c.size)
	for r := range of.rows {
		n := of.row(r)
		if !c.pack(dst, wordsOf(w, values, offset+r*b.RowStride, b.Stride, n)) {
			return false
		}
		dst = dst[n*c.size:]
	}
	return true
}

// wordsOf returns the Value.Bits of a row's n values.
func wordsOf[T Number](w *Writer, values []T, at, stride, n int) []uint64 {
	if unsafe.Sizeof(values[0]) == wideSize && stride == 1 {
		return unsafe.Slice((*uint64)(unsafe.Pointer(&values[at])), n)
	}
	w.words = slices.Grow(w.words[:0], n)
	words := w.words[:n]
	for i := range words {
		if isFloat[T]() {
			words[i] = math.Float64bits(float64(values[at]))
		} else {
			words[i] = uint64(values[at])
		}
		at += stride
	}
	return words
}
