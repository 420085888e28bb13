package eventfile

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/systole/systole/trace"
)

// A column is one of an event's fields, in the order that CSV has them.
type column int

const (
	colTick column = iota
	colKind
	colDomain
	colPE
	colPoint
	colRe
	colElement
	colTo
	colValue
	colResource
	colResourceKind

	numColumns
	colUnknown column = -1
)

// columnNames are the keys of [trace.Event.AppendJSON].
var columnNames = [numColumns]string{
	"tick", "kind", "domain", "pe", "point", "re", "element", "to", "value", "resource", "resource_kind",
}

// isLargeFloat reports whether v needs an exponent to read back: its shortest
// digits, padded with zeros, would spell a different integer.
func isLargeFloat(v trace.Value) bool {
	return !v.IsInt() && v.IsFinite() && math.Abs(v.Float()) >= 1<<53
}

func appendValue(b []byte, v trace.Value) []byte {
	if isLargeFloat(v) {
		return strconv.AppendFloat(b, v.Float(), 'e', -1, 64)
	}
	return v.Append(b)
}

func appendJSONLine(b []byte, e *trace.Event) []byte {
	start := len(b)
	b = e.AppendJSON(b)
	if e.Kind.HasValue() && isLargeFloat(e.Value) {
		b = append(appendValue(b[:bytes.LastIndexByte(b, ':')+1], e.Value), '}')
	}
	for _, name := range [...]string{e.Domain, e.Re, e.Element.Name, e.To.Name, e.Resource.Name, e.Resource.Kind} {
		if !isIdentifier(name) {
			return append(escapeInvisible(b, start), '\n')
		}
	}
	return append(b, '\n')
}

// escapeInvisible escapes, in b[start:], the control characters that JSON allows raw.
func escapeInvisible(b []byte, start int) []byte {
	end := len(b)
	for at := start; at < end; {
		r, size := utf8.DecodeRune(b[at:end])
		if isInvisible(r) {
			b = appendEscape(b, r)
		} else {
			b = append(b, b[at:at+size]...)
		}
		at += size
	}
	return append(b[:start], b[end:]...)
}

func appendCSVRow(b []byte, e *trace.Event) []byte {
	b = append(strconv.AppendUint(b, e.Tick, 10), ',')
	b = append(append(b, e.Kind.String()...), ',')
	b = append(appendNameCell(b, e.Domain), ',')
	if !e.Kind.HasValue() {
		if e.PE.Rank() > 0 {
			b = appendCoordCell(b, &e.PE)
		}
		b = appendNameCell(append(b, ",,,,,,"...), e.Resource.Name)
		return append(appendNameCell(append(b, ','), e.Resource.Kind), '\n')
	}
	b = append(appendCoordCell(b, &e.PE), ',')
	b = append(appendCoordCell(b, &e.Point), ',')
	b = append(appendNameCell(b, e.Re), ',')
	b = append(appendElementCell(b, &e.Element), ',')
	b = append(appendElementCell(b, &e.To), ',')
	return append(appendValue(b, e.Value), ",,\n"...)
}

// appendCoordCell appends c as JSON has it, since a spreadsheet reads (1) as -1.
func appendCoordCell(b []byte, c *trace.Coord) []byte {
	open, closing := "[", "]"
	if c.Rank() > 1 {
		open, closing = `"[`, `]"`
	}
	b = append(b, open...)
	for i, x := range c.Slice() {
		if i > 0 {
			b = append(b, ',')
		}
		b = strconv.AppendInt(b, int64(x), 10)
	}
	return append(b, closing...)
}

func needsQuotes(name string) bool { return !isIdentifier(name) && strings.ContainsAny(name, `,;"`) }

func appendNameCell(b []byte, name string) []byte {
	if needsQuotes(name) {
		return append(appendGuarded(append(b, '"'), name), '"')
	}
	return appendGuarded(b, name)
}

func appendElementCell(b []byte, e *trace.Element) []byte {
	if e.Index.Rank() > 1 || needsQuotes(e.Name) {
		return append(appendElement(append(b, '"'), e.Name, &e.Index, appendGuarded), '"')
	}
	return appendElement(b, e.Name, &e.Index, appendGuarded)
}
