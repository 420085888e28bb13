package trace

import "math/bits"

// Most events of a systolic array only forward a value that the trace already
// holds. The memo lets a block say so. It is an array of bytes that writer and
// reader keep alike: a block names where its rows lie in it, and stores only the
// margins in which they differ.
//
// The elements of a block lie in a plane, or on a line if it has one row. The
// writer gives each such plane a sheet of the memo, so that an element stays at
// one address while blocks move over it. That is only a guess at where equal
// values are. They are always compared, so a wrong guess costs bytes and never
// correctness.
//
// The chunks from one clearing of the memo to the next are a group, and a chunk
// that uses the memo needs the earlier ones of its group.
type memo struct {
	cells  []byte
	sheets []sheet
	table  []uint16 // open-addressed by key: a place in sheets, plus one

	group  uint64 // the number of the group's first chunk
	reach  uint32 // the size that the chunk's records need
	stored int    // bytes of values that the group has stored
	seeded int    // of those, the ones that filled new sheets
}

// A sheet lays the lines of a plane one after another, pitch cells apart, round
// a ring of period cells. A plane has no end, but a block covers only a part
// of each line, and by the time it slides onto the cells of the next line that
// line has slid on too. A block that begins near the ring's end runs on into an
// overhang, so its rows never wrap; the price is to store it once in each lap.
type sheet struct {
	key                     uint64
	base                    int // the address of the ring, in cells
	period, overhang, pitch int
	origin                  int    // what is added to a position to give its place on the ring
	shear                   int    // that of the block it was made for
	born                    uint64 // the tick of that block
}

// A memoPlace is where a block's first row is, and how far apart its rows are, in cells.
type memoPlace struct{ address, pitch int }

const (
	// Smaller blocks save less than they cost.
	minMemoEvents, minMemoBytes = 8, 16

	sheetBits = 14
	maxProbes = 8

	// A group ends when seeding it was this small a share of what it stored.
	// That sets the cost of starting afresh against the cost of a seek.
	seedShare     = 20
	minGroupBytes = 1 << 20
	maxGroupBytes = 1 << 26

	firstCredit, maxCredit = 1 << 20, 1 << 25
	firstPause, maxPause   = 1 << 18, 1 << 30
)

// forwarding is a stream's record with the memo. A stream whose values do not
// recur runs out of credit, and pauses for longer each time.
type forwarding struct {
	from, to int // where the element is among the coordinates; equal for never
	credit   int // in bytes
	pause    int // events left
	paused   int // the length of the last pause
}

func newForwarding(s *Series, allowed bool) forwarding {
	if !allowed || s.Kind != Compute {
		return forwarding{}
	}
	from := s.PERank + s.PointRank
	return forwarding{from: from, to: from + s.ElementRank, credit: firstCredit}
}

// isIdle reports whether the memo is not worth trying for so many cells of a size.
func (f *forwarding) isIdle(events, size int) bool {
	return f.from == f.to || f.pause > 0 || events < minMemoEvents || events*size < minMemoBytes
}

// earn accounts for the bytes that the memo spared a part of b, and those it did not.
func (f *forwarding) earn(spared, stored int, b *Block) {
	gain := 2*spared - stored
	// However large a block is, seeding a sheet with it must leave credit to use it.
	if events := b.Rows * b.Len; events > 1<<14 {
		gain /= events >> 13
	}
	f.credit = min(f.credit+gain, maxCredit)
	if f.credit < 0 {
		f.paused = max(4*min(f.paused, maxPause/4), firstPause)
		f.credit, f.pause = firstCredit, f.paused
	}
}

// A bearing locates a block's first element. Its plane is spanned by the step
// along a row and by what the step between rows adds to that.
type bearing struct {
	key        uint64 // identifies the plane
	line, lane int    // the element's coordinates in it
	shear      int    // how many lanes further on each row begins
}

// locate returns the bearing of a block's elements, or false if they are all one.
func locate(key uint64, start, rowStep, step []int32) (bearing, bool) {
	rowStep, step = rowStep[:len(start)], step[:len(start)]
	var line, lane, shear int32
	flat := true
	for i, d := range step {
		if d != 0 {
			lane, shear, flat = steps(start[i], d), steps(rowStep[i], d), false
			break
		}
	}
	const mix = 0x9e3779b97f4a7c15
	key *= mix
	spansPlane := false
	for i, d := range step {
		// These are what the steps along a row leave over.
		x, across := start[i]-lane*d, rowStep[i]-shear*d
		if across != 0 && !spansPlane {
			line, spansPlane = steps(x, across), true
		}
		key = (key ^ key>>29 ^ uint64(uint32(x-line*across)) ^ uint64(d)<<32 ^ uint64(across)<<48) * mix
	}
	if !spansPlane {
		shear = 0 // the rows share a line of elements, but must not share cells
	}
	return bearing{key, int(line), int(lane), int(shear)}, spansPlane || !flat
}

// steps returns x/d, rounded the same way on both sides of 0.
func steps(x, d int32) int32 {
	if d == 1 || d == -1 {
		return x * d
	}
	return int32((int64(x) + max(int64(d), -int64(d))<<31) / int64(d))
}

// place finds the cells for the rows of b from first on, which have so many events.
// If they are new, the rows must be stored whole, since that is what earns them.
func (m *memo) place(s *Stream, tick uint64, b *Block, first, events, size int) (place memoPlace, isNew, ok bool) {
	f, whole := &s.blocks.forwards, b.shape()
	rowStep := noStep[:]
	if whole.rows > 1 {
		rowStep = b.RowStep
	}
	at, ok := locate(uint64(le.Uint32(s.head[:]))<<8|uint64(size), b.Start[f.from:f.to], rowStep[f.from:], b.Step[f.from:])
	var sh *sheet
	if ok {
		sh = m.find(at.key)
	}
	isNew = sh != nil && !sh.holds(whole, at.shear)
	if sh == nil || isNew && !m.allot(sh, at, whole, size, s.w.nvalues+events*size, tick) {
		f.earn(0, events*size, b)
		return memoPlace{}, false, false
	}
	if sh.born == tick {
		m.seeded += events * size
	}
	m.reach = uint32(len(m.cells))
	pitch := sh.pitch + at.shear - sh.shear
	return memoPlace{sh.base + (sh.position(at)+sh.origin)&(sh.period-1) + first*pitch, pitch}, isNew, true
}

func (sh *sheet) position(at bearing) int { return at.line*(sh.pitch-sh.shear) + at.lane }

// holds reports whether the rows of a block would lie apart, and within the overhang.
func (sh *sheet) holds(of shape, shear int) bool {
	pitch := int64(sh.pitch) + int64(shear) - int64(sh.shear)
	return pitch >= int64(of.longest()) && int64(of.rows)*pitch <= int64(sh.overhang)
}

// find returns the sheet with a key, adding it if it is new, or nil if the table is crowded.
func (m *memo) find(key uint64) *sheet {
	if m.table == nil {
		m.table = make([]uint16, 1<<sheetBits+maxProbes)
	}
	candidates := m.table[key>>(64-sheetBits):][:maxProbes]
	for i := range candidates {
		if candidates[i] == 0 {
			m.sheets = append(m.sheets, sheet{key: key})
			candidates[i] = uint16(len(m.sheets))
		}
		if sh := &m.sheets[candidates[i]-1]; sh.key == key {
			return sh
		}
	}
	return nil
}

// allot gives a sheet new cells, for a block, for those it held before, and for
// some growth. The chunk will have stored so many bytes.
func (m *memo) allot(sh *sheet, at bearing, of shape, size, stored int, tick uint64) bool {
	const spareLanes = 4 // for the same rows, cut at another slant
	if of.rows > maxMemo/of.longest() {
		return false
	}
	pitch, rows := sh.pitch, 1
	if pitch > 0 {
		rows = sh.overhang / (pitch + spareLanes)
	}
	if pitch < of.longest()+spareLanes {
		pitch = ceilPowerOfTwo(of.longest()) + 2*spareLanes
	}
	rows = max(rows, ceilPowerOfTwo(of.rows))
	overhang := int64(rows) * int64(pitch+spareLanes)
	// The ring also has room for the other blocks of a tick, unless this one is large.
	period := int64(1) << bits.Len64(uint64(overhang+min(overhang, 1<<15)))
	base := (len(m.cells) + size - 1) / size
	end := (int64(base) + period + overhang) * int64(size)
	if end > min(maxMemo, memoPerByte*int64(m.stored+stored)) {
		return false
	}
	m.cells = extendMemo(m.cells, int(end))
	*sh = sheet{key: sh.key, base: base, period: int(period), overhang: int(overhang), pitch: pitch, shear: at.shear, born: tick}
	sh.origin = sh.period/2 - sh.position(at)
	return true
}

// extendMemo adds zeros to make at least n bytes. Where append would copy a
// large memo many times over, it doubles.
func extendMemo(cells []byte, n int) []byte {
	if n > cap(cells) {
		return append(make([]byte, 0, min(2*n, maxMemo)), cells...)[:n]
	}
	return append(cells, make([]byte, max(n-len(cells), 0))...)
}

func ceilPowerOfTwo(n int) int { return 1 << bits.Len(uint(n-1)) }

// endChunk ends a chunk that stored so many bytes of values, and the group if
// that is long enough or has stored the most it may.
func (m *memo) endChunk(stored int, next uint64, most int64) {
	m.reach = 0
	m.stored += stored
	if int64(m.stored) >= min(max(seedShare*int64(m.seeded), minGroupBytes), most, maxGroupBytes) {
		m.clear(next)
	}
}

// clear starts a group at the chunk with the given number.
func (m *memo) clear(number uint64) {
	if len(m.sheets) > 0 {
		clear(m.table)
	}
	*m = memo{cells: m.cells[:0], sheets: m.sheets[:0], table: m.table, group: number}
}
