package trace_test

import (
	"math"
	"slices"

	"github.com/systole/systole/trace"
)

// A blockCall is what a block adds to a row, and how its host lays the values out.
type blockCall struct {
	rows, length, taper int
	rowStep             []int32
	stride, gap         int  // between values, and between rows
	upsideDown          bool // the last row comes first
	lane                int  // the first type to try keeping the values in
}

func (b *blockCall) rowLen(r int) int { return b.length + r*b.taper }

func (b *blockCall) count() (n int) {
	for r := range b.rows {
		n += b.rowLen(r)
	}
	return n
}

// block returns a trapezoid that has an event, though its first or last row may be empty.
func (d dice) block(width int) *blockCall {
	b := &blockCall{
		rows: pick(d, 1, 2, 3, 7), length: pick(d, 1, 2, 5, 12), taper: pick(d, 0, 0, 0, 1, -1, 2, -2), rowStep: d.coords(width),
		stride: pick(d, 1, 1, 1, 3, -1), gap: pick(d, 0, 0, 5), upsideDown: d.IntN(5) == 0, lane: d.IntN(12),
	}
	if b.taper != 0 && b.rows > 1 {
		b.length += max(-b.taper*(b.rows-1), 0) - 1
	}
	return b
}

// slideBlock moves a block in its own plane, keeping most of the values that stay in it.
func (d dice) slideBlock(c *call) {
	type place struct{ row, column int }
	var places []place
	for r := range c.block.rows {
		for column := range c.block.rowLen(r) {
			places = append(places, place{r, column})
		}
	}
	down, along := pick(d, 0, 0, 1, -1), pick(d, 0, 0, 1, -1, 2)
	bits, start := d.valuesOf(c.series.Type, len(c.bits)), slices.Clone(c.start)
	for i, p := range places {
		if j := slices.Index(places, place{p.row + down, p.column + along}); j >= 0 && d.IntN(100) > 0 {
			bits[i] = c.bits[j]
		}
	}
	for i := range start {
		start[i] += int32(down)*c.block.rowStep[i] + int32(along)*c.step[i]
	}
	c.bits, c.start = bits, start
}

// sendBlock keeps the values in the first type that holds them. The last ones hold any.
func (c *call) sendBlock(s *trace.Stream) {
	lanes := []func(*call, *trace.Stream) bool{sendIn[float32], sendIn[float64]}
	if c.series.Type.IsInt() {
		lanes = []func(*call, *trace.Stream) bool{
			sendIn[int8], sendIn[uint8], sendIn[int16], sendIn[uint16], sendIn[int32], sendIn[uint32], sendIn[int64], sendIn[uint64],
		}
	}
	first := c.block.lane
	if first >= len(lanes) {
		first = 0
	}
	for _, send := range lanes[first:] {
		if send(c, s) {
			return
		}
	}
}

func sendIn[T trace.Number](c *call, s *trace.Stream) bool {
	of := c.block
	longest := max(of.length, of.rowLen(of.rows-1))
	pitch := longest*max(of.stride, 1) + of.gap
	b := &trace.Block{
		Rows: of.rows, Len: of.length, Taper: of.taper, Start: c.start, RowStep: of.rowStep, Step: c.step,
		RowStride: pitch, Stride: of.stride,
	}
	if of.upsideDown {
		b.Offset, b.RowStride = (of.rows-1)*pitch, -pitch
	}
	if of.stride < 0 {
		b.Offset += longest - 1
	}
	values, rest := make([]T, of.rows*pitch), c.bits
	for r := range of.rows {
		for column := range of.rowLen(r) {
			x := T(rest[0])
			kept := uint64(x)
			if !c.series.Type.IsInt() {
				x = T(math.Float64frombits(rest[0]))
				kept = math.Float64bits(float64(x))
			}
			if kept != rest[0] {
				return false
			}
			values[b.Offset+r*b.RowStride+column*b.Stride], rest = x, rest[1:]
		}
	}
	trace.RecordBlock(s, c.tick, b, values)
	return true
}
