package tensor

import (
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
	floats  []float64
	exact   map[int]int64 // the integers that floats rounds, by position
	rounded sheet.Cell    // the first of those
}

// add appends a cell, given its number as strconv reads it.
func (n *numbers) add(c sheet.Cell, plain string) error {
	x, err := strconv.ParseFloat(plain, 64)
	if err != nil {
		return c.Errorf("%s is too large for a float64", sheet.Quote(c.Text))
	}
	if math.Abs(x) >= exactBelow {
		if i, err := strconv.ParseInt(plain, 10, 64); err == nil && (x == 1<<63 || int64(x) != i) {
			if n.exact == nil {
				n.exact, n.rounded = map[int]int64{}, c
			}
			n.exact[len(n.floats)] = i
		}
	}
	n.floats = append(n.floats, x)
	return nil
}

// tensor returns floats, unless integers alone hold every element exactly.
func (n *numbers) tensor(notes *sheet.Notes) *Tensor {
	if n.exact == nil {
		return FromFloats(n.floats)
	}
	ints := make([]int64, len(n.floats))
	for i, x := range n.floats {
		var ok bool
		ints[i], ok = n.exact[i]
		if ok {
			continue
		}
		if x != math.Trunc(x) || x < -1<<63 || x >= 1<<63 {
			notes.Addf(n.rounded.Pos, "rounded %s to a float64, since not every element is a 64-bit integer", n.rounded.Text)
			return FromFloats(n.floats)
		}
		ints[i] = int64(x)
	}
	return FromInts(ints)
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
