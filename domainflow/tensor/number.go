package tensor

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/trace"
)

// exactBelow is the magnitude under which a float64 holds every integer.
const exactBelow = 1 << 53

// appendNumber is [trace.Value.Append], with a short cut for whole floats.
func appendNumber(b []byte, v trace.Value) []byte {
	if x := v.Float(); !v.IsInt() && x != 0 && math.Abs(x) < exactBelow && x == math.Trunc(x) {
		return strconv.AppendInt(b, int64(x), 10) // the same text, sooner
	}
	return v.Append(b)
}

// numbers gathers a tensor's elements from text.
type numbers struct {
	floats []float64
	// slips holds what each integer is more than its float, up to the last that was rounded.
	slips   []int16
	rounded sheet.Cell // the first of those
}

// add appends a cell, given its number as strconv reads it.
func (n *numbers) add(c sheet.Cell, plain string) error {
	x, err := strconv.ParseFloat(plain, 64)
	if err != nil {
		return c.Errorf("%s is too large for a float64", sheet.Quote(c.Text))
	}
	if slip := slipOf(plain, x); slip != 0 {
		n.rounded = cmp.Or(n.rounded, c)
		n.slips = append(n.slips, make([]int16, len(n.floats)-len(n.slips))...)
		n.slips = append(n.slips, slip)
	}
	n.floats = append(n.floats, x)
	return nil
}

// slipOf returns what a 64-bit integer is more than x, its nearest float. It is 0 for other numbers.
func slipOf(plain string, x float64) int16 {
	if math.Abs(x) < exactBelow {
		return 0
	}
	typ := trace.Uint64
	if x < 0 {
		typ = trace.Int64
	}
	v, err := trace.ParseValue(plain, typ)
	if err != nil {
		return 0
	}
	return int16(v.Bits() - lowBits(x))
}

// lowBits returns a whole number from -2⁶³ through 2⁶⁴, modulo 2⁶⁴.
func lowBits(x float64) uint64 {
	if x >= 1<<63 {
		x -= 1 << 64
	}
	return uint64(int64(x))
}

// tensor returns floats, unless one type of integer alone holds every element exactly.
func (n *numbers) tensor(notes *sheet.Notes) *Tensor {
	if n.slips == nil {
		return FromFloats(n.floats)
	}
	t := newTensor(trace.Int64, len(n.floats))
	negative := false
	for i, x := range n.floats {
		var slip int16
		if i < len(n.slips) {
			slip = n.slips[i]
		}
		negative = negative || x < 0
		if x > 1<<63 || x == 1<<63 && slip >= 0 {
			t.Type = trace.Uint64
		}
		if x != math.Trunc(x) || x < -1<<63 || x >= 1<<64 && slip == 0 || negative && t.Type == trace.Uint64 {
			notes.Addf(n.rounded.Pos, "rounded %s to a float64, since not every element is a 64-bit integer", n.rounded.Text)
			return FromFloats(n.floats)
		}
		t.Ints = append(t.Ints, int64(lowBits(x))+int64(slip))
	}
	return t
}

// truth returns the digit that stands for true or false, in any letter case.
func truth(text string) (digit string, ok bool) {
	switch {
	case strings.EqualFold(text, "true"):
		return "1", true
	case strings.EqualFold(text, "false"):
		return "0", true
	}
	return "", false
}
