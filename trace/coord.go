package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MaxRank is the most coordinates a lattice point, a PE or an element may have.
const MaxRank = 8

// A Coord is a lattice point, the place of a PE, or the subscripts of an
// element. Coords can be compared with == and used as map keys. The zero Coord
// has no coordinates.
type Coord struct {
	at   [MaxRank]int32
	rank int32
}

// At returns the Coord with the given coordinates. It panics if there are more than [MaxRank].
func At(coords ...int32) Coord {
	if len(coords) > MaxRank {
		panic(fmt.Sprintf("trace: %d coordinates, more than MaxRank", len(coords)))
	}
	c := Coord{rank: int32(len(coords))}
	copy(c.at[:], coords)
	return c
}

// Rank returns the number of coordinates.
func (c Coord) Rank() int { return int(c.rank) }

// Slice returns the coordinates. The slice shares c's memory.
func (c *Coord) Slice() []int32 { return c.at[:c.rank:c.rank] }

// Compare orders Coords lexicographically.
func (c Coord) Compare(d Coord) int { return slices.Compare(c.Slice(), d.Slice()) }

// String formats c as a lattice point: (1,1,2).
func (c Coord) String() string { return string(c.AppendPoint(nil)) }

// PEString formats c as a PE: [1][2], or [0] if it has no coordinates.
func (c Coord) PEString() string { return string(c.AppendPE(nil)) }

// AppendPoint appends the text of [Coord.String].
func (c Coord) AppendPoint(b []byte) []byte { return c.appendList(b, '(', ",", ')') }

// AppendPE appends the text of [Coord.PEString].
func (c Coord) AppendPE(b []byte) []byte {
	if c.rank == 0 {
		return append(b, "[0]"...)
	}
	return c.appendList(b, '[', "][", ']')
}

func (c *Coord) appendList(b []byte, open byte, separator string, closing byte) []byte {
	b = append(b, open)
	for i, x := range c.Slice() {
		if i > 0 {
			b = append(b, separator...)
		}
		b = strconv.AppendInt(b, int64(x), 10)
	}
	return append(b, closing)
}

// MarshalJSON writes an array of numbers.
func (c Coord) MarshalJSON() ([]byte, error) { return c.appendList(nil, '[', ",", ']'), nil }

// UnmarshalJSON reads an array of numbers.
func (c *Coord) UnmarshalJSON(text []byte) (err error) {
	if string(text) != "null" {
		*c, err = ParseCoord(string(text))
	}
	return err
}

// ParseCoord reads coordinates written as (1,2), [1][2], [1,2] or 1,2.
func ParseCoord(text string) (Coord, error) {
	list := strings.TrimSpace(text)
	if n := len(list); n >= 2 && (list[0] == '(' && list[n-1] == ')' || list[0] == '[' && list[n-1] == ']') {
		list = strings.ReplaceAll(list[1:n-1], "][", ",")
	}
	var c Coord
	if strings.TrimSpace(list) == "" {
		return c, nil
	}
	for field := range strings.SplitSeq(list, ",") {
		x, err := strconv.ParseInt(strings.TrimSpace(field), 10, 32)
		if err != nil {
			return Coord{}, fmt.Errorf("coordinates %q: %q is not a 32-bit integer", text, strings.TrimSpace(field))
		}
		if c.rank == MaxRank {
			return Coord{}, fmt.Errorf("coordinates %q: more than %d", text, MaxRank)
		}
		c.at[c.rank] = int32(x)
		c.rank++
	}
	return c, nil
}

// advance adds n times step.
func (c *Coord) advance(step *Coord, n int32) {
	for i := range c.Slice() {
		c.at[i] += n * step.at[i]
	}
}

// An Element names one datum: an entry of a tensor, such as A(1,1), or the
// value of a recurrence at a lattice point, such as c(1,1,0). The zero Element
// names nothing.
type Element struct {
	Name  string
	Index Coord
}

// ParseElement reads A(1,1), A[1,1], A[1][1], or a name alone.
func ParseElement(text string) (Element, error) {
	name, index := strings.TrimSpace(text), ""
	switch {
	case strings.HasSuffix(name, ")") && strings.Contains(name, "("):
		at := strings.LastIndexByte(name, '(')
		name, index = name[:at], name[at:]
	case strings.HasSuffix(name, "]") && strings.Contains(name, "["):
		at := strings.LastIndexByte(name, '[')
		for first := strings.IndexByte(name, '['); at > first && name[at-1] == ']'; {
			at = strings.LastIndexByte(name[:at], '[')
		}
		name, index = name[:at], name[at:]
	case strings.ContainsAny(name, "(["):
		return Element{}, fmt.Errorf("element %q: the subscripts are not closed", text)
	}
	c, err := ParseCoord(index)
	if err != nil {
		return Element{}, fmt.Errorf("element %q: %w", text, err)
	}
	name = strings.TrimSpace(name)
	if name == "" {
		return Element{}, fmt.Errorf("element %q has no name; write it as A(1,1)", text)
	}
	return Element{name, c}, nil
}

// IsZero reports whether e names nothing.
func (e Element) IsZero() bool { return e == Element{} }

// Compare orders elements by name, then by index.
func (e Element) Compare(f Element) int {
	return cmp.Or(strings.Compare(e.Name, f.Name), e.Index.Compare(f.Index))
}

// String formats e as A(1,1). An element with no subscripts is its name alone,
// unless that would read back as something else: then () follows.
func (e Element) String() string { return string(e.Append(nil)) }

// Append appends the text of [Element.String].
func (e Element) Append(b []byte) []byte { return e.appendIndex(append(b, e.Name...)) }

func (e *Element) appendIndex(b []byte) []byte {
	if e.Index.rank == 0 && !strings.ContainsAny(e.Name, "([") {
		return b
	}
	return e.Index.AppendPoint(b)
}

// MarshalText writes the text of [Element.String].
func (e Element) MarshalText() ([]byte, error) { return e.Append(nil), nil }

// UnmarshalText reads what [ParseElement] reads, and no text as the zero Element.
func (e *Element) UnmarshalText(text []byte) (err error) {
	*e = (Element{})
	if len(text) > 0 {
		*e, err = ParseElement(string(text))
	}
	return err
}
