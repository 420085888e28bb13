package specreader

import (
	"bytes"
	"math"
	"slices"
	"strings"
)

// The flags of a block.
const (
	flagMove = 1 << iota
	flagShape
	flagStep
	flagRowStep
	flagWide
	flagMemo
	flagMargins
)

// state is what a chunk keeps for each series.
type state struct {
	Series
	tick, tickDelta                          uint64
	at, delta, step, rowStep                 []int32
	rows, length, taper                      int
	address, pitch, top, bottom, front, back int
	ids                                      [2]uint64
	coding                                   uint64
}

// A chunk is a chunk of events being read.
type chunk struct {
	*header
	file       *File
	values, in *bytes.Buffer
	memo       []byte
	counts     [5]uint32
}

func (f *File) readEvents(h *header, payload []byte) {
	unit, share := uint64(1), uint64(32)
	if h.Revision == 0 {
		unit, share = 8, 8
	}
	values, memo := unit*uint64(h.Values), unit*uint64(h.Memo)
	w := f.writers[h.Writer]
	if w == nil || w.group != h.Group {
		w = &writer{group: h.Group}
		f.writers[h.Writer] = w
		f.Groups++
	}
	w.stored += values
	need(memo <= 1<<25 && memo <= share*w.stored && h.Group <= h.Number, "the memo")
	w.memo = append(w.memo, make([]byte, max(int(memo)-len(w.memo), 0))...)

	c := chunk{header: h, file: f, memo: w.memo[:memo:memo]}
	c.values, c.in = bytes.NewBuffer(payload[:values]), bytes.NewBuffer(payload[values:])
	states := map[uint64]*state{}
	for c.in.Len() > 0 {
		head := uvarint(c.in)
		f.Forms[head&7]++
		if states[head>>3] == nil {
			states[head>>3] = c.newState(head >> 3)
		}
		c.readRecord(states[head>>3], head&7)
	}
	need(c.values.Len() == 0 && c.counts == h.Counts, "counts")
}

func (c *chunk) newState(id uint64) *state {
	of, defined := c.file.series[id]
	need(defined, "series")
	list := func() []int32 { return make([]int32, of.PERank+of.PointRank+of.ElementRank+of.ToRank) }
	s := &state{Series: of, at: list(), delta: list(), step: list(), rowStep: list()}
	if c.Revision == 0 {
		s.coding = 1
	}
	return s
}

func (s *state) kind() int {
	return slices.Index(strings.Fields("inject compute eject arrival completion"), s.Kind)
}

func (c *chunk) readRecord(s *state, form uint64) {
	switch {
	case s.kind() >= 3:
		need(form <= 1 || form <= 3 && c.Revision == 1, "marks")
		c.move(s, form > 0)
		ids := s.ids[:max(form, 1)-1]
		for i := range ids {
			ids[i] += uint64(varint(c.in))
		}
		c.add(s, 0, 0, Event{IDs: slices.Clone(ids)})
	case form <= 1 && s.coding == 2:
		c.move(s, form == 1)
		c.add(s, 0, 0, Event{Unknown: true})
	case form <= 1:
		c.move(s, form == 1)
		wide := s.coding == 1
		c.add(s, 0, 0, Event{Value: cellValue(s.Type, wide, c.values.Next(cellSize(s.Type, wide)))})
	case c.Revision == 0:
		c.readRow(s, form)
	case form == 4:
		c.readBlock(s)
	default:
		s.coding = uvarint(c.in)
		need(form == 5 && s.coding <= 2, "forms")
	}
}

func (c *chunk) readList(list []int32) {
	for i := range list {
		list[i] = int32(varint(c.in))
	}
}

func (c *chunk) readCounts(counts ...*int) {
	for _, n := range counts {
		*n = int(uvarint(c.in))
	}
}

func (c *chunk) move(s *state, isNew bool) {
	if isNew {
		s.tickDelta = uint64(varint(c.in))
		c.readList(s.delta)
	}
	s.tick += s.tickDelta
	for i := range s.at {
		s.at[i] += s.delta[i]
	}
}

// add completes event i of row r.
func (c *chunk) add(s *state, r, i int, e Event) {
	need(c.First <= s.tick && s.tick <= c.Last, "ticks")
	e.Series, e.Writer, e.Tick = s.Series, c.Writer, s.tick
	for j, x := range s.at {
		e.Coords = append(e.Coords, x+int32(r)*s.rowStep[j]+int32(i)*s.step[j])
	}
	c.counts[s.kind()]++
	c.file.Events = append(c.file.Events, e)
}

// readRow reads a row of version 1.
func (c *chunk) readRow(s *state, form uint64) {
	need(form&2 != 0, "forms")
	c.move(s, true)
	s.rows = 1
	c.readCounts(&s.length)
	if form&1 != 0 {
		c.readList(s.step)
	}
	if form&4 != 0 {
		s.address += int(varint(c.in))
		c.readCounts(&s.front, &s.back)
	}
	c.readValues(s, true, form&4 != 0)
}

func (c *chunk) readBlock(s *state) {
	flags := uvarint(c.in)
	need(flags < 128, "flags")
	for i := range c.file.Flags {
		c.file.Flags[i] += int(flags >> i & 1)
	}
	c.move(s, flags&flagMove != 0)
	if flags&flagShape != 0 {
		c.readCounts(&s.rows, &s.length)
		s.taper = int(varint(c.in))
	}
	if flags&flagStep != 0 {
		c.readList(s.step)
	}
	if flags&flagRowStep != 0 {
		c.readList(s.rowStep)
	}
	if flags&flagMemo != 0 {
		s.address += int(varint(c.in))
	}
	if flags&flagMargins != 0 {
		c.readCounts(&s.pitch, &s.top, &s.bottom, &s.front, &s.back)
	}
	c.readValues(s, flags&flagWide != 0, flags&flagMemo != 0)
}

func (s *state) rowLength(r int) int { return s.length + r*s.taper }

func (c *chunk) readValues(s *state, wide, viaMemo bool) {
	size := cellSize(s.Type, wide)
	if viaMemo {
		c.patchMemo(s, size)
	}
	events := 0
	for r := range s.rows {
		n := s.rowLength(r)
		events += n
		need(n >= 1 && n <= 4096 && events <= 65536 && s.rows <= 4096, "shapes")
		from := c.values
		if viaMemo {
			need(s.rows == 1 || s.pitch >= n, "the pitch")
			from = bytes.NewBuffer(c.memo[(s.address+r*s.pitch)*size:])
		}
		for i := range n {
			c.add(s, r, i, Event{Value: cellValue(s.Type, wide, from.Next(size))})
		}
	}
	need(events > 0, "shapes")
}

func (c *chunk) patchMemo(s *state, size int) {
	patch := func(r, from, n int) {
		need(from >= 0 && from+n <= s.rowLength(r) && n*size <= c.values.Len(), "margins")
		copy(c.memo[(s.address+r*s.pitch+from)*size:][:n*size], c.values.Next(n*size))
	}
	end := s.rows - s.bottom
	need(s.top <= end, "margins")
	for r := range s.top {
		patch(r, 0, s.rowLength(r))
	}
	for r := s.top; r < end; r++ {
		need(s.front+s.back <= s.rowLength(r), "margins")
		patch(r, 0, s.front)
	}
	for r := s.top; r < end; r++ {
		patch(r, s.rowLength(r)-s.back, s.back)
	}
	for r := end; r < s.rows; r++ {
		patch(r, 0, s.rowLength(r))
	}
}

// width returns the first number in a type's name.
func width(typ string) (bits int) {
	for _, digit := range strings.TrimLeft(typ, "abcdefghijklmnopqrstuvwxyz") {
		if digit == '_' {
			break
		}
		bits = 10*bits + int(digit-'0')
	}
	return bits
}

func cellSize(typ string, wide bool) int {
	if wide {
		return 8
	}
	return (width(typ) + 7) / 8
}

func cellValue(typ string, wide bool, cell []byte) uint64 {
	need(len(cell) == cellSize(typ, wide), "values")
	bits := le.Uint64(append(slices.Clone(cell), make([]byte, 8)...))
	switch unused := 64 - 8*len(cell); {
	case unused == 0 || strings.HasPrefix(typ, "uint"):
		return bits
	case strings.HasPrefix(typ, "int"):
		return uint64(int64(bits<<unused) >> unused)
	case strings.HasPrefix(typ, "posit"):
		return positValue(bits, width(typ))
	}
	return floatValue(typ, bits)
}

const quietNaN = 0x7ff8 << 48

var exponentBits = map[string]int{
	"float32": 8, "bfloat16": 8, "float16": 5, "float8_e5m2": 5, "float8_e4m3fn": 4,
	"float6_e3m2fn": 3, "float6_e2m3fn": 2, "float4_e2m1fn": 2,
}

func floatValue(typ string, bits uint64) uint64 {
	e := exponentBits[typ]
	m := width(typ) - 1 - e
	sign := bits >> (e + m) << 63
	exponent, fraction := int(bits>>m)&(1<<e-1), bits&(1<<m-1)
	switch {
	case exponent == 1<<e-1 && !strings.HasSuffix(typ, "fn"):
		return sign | 0x7ff<<52 | fraction<<(52-m)
	case typ == "float8_e4m3fn" && bits&0x7f == 0x7f:
		return sign | quietNaN
	case exponent > 0:
		fraction += 1 << m
	}
	return sign | math.Float64bits(math.Ldexp(float64(fraction), max(exponent, 1)-(1<<(e-1)-1)-m))
}

func positValue(bits uint64, n int) uint64 {
	bits <<= 64 - n
	sign := bits & (1 << 63)
	switch {
	case bits == 0:
		return 0
	case bits == sign:
		return quietNaN
	case sign != 0:
		bits = -bits
	}
	bits <<= 1
	first, run := bits>>63, 0
	for ; bits>>63 == first; bits <<= 1 {
		run++
	}
	regime := -run
	if first == 1 {
		regime = run - 1
	}
	bits <<= 1
	return sign | math.Float64bits(math.Ldexp(1+float64(bits<<2)/(1<<64), 4*regime+int(bits>>62)))
}
