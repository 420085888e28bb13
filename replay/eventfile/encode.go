package eventfile

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/systole/systole/internal/sheet"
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
	colJob
	colParent
	colTime // only read, in place of a tick

	numColumns
	colUnknown column = -1
)

// isLenient reports whether a file may use the column's name for something else,
// which is then skipped. Files with such columns have always been read.
func (c column) isLenient() bool { return c == colJob || c == colParent || c == colTime }

// columnNames are the keys of [trace.Event.AppendJSON].
var columnNames = [numColumns]string{
	"tick", "kind", "domain", "pe", "point", "re", "element", "to", "value", "resource", "resource_kind", "job", "parent", "time",
}

// An entry is an event to print, and how to print its value.
type entry struct {
	*trace.Event
	// hexDigits, unless it is 0, asks for so many digits of bits in place of the value.
	hexDigits int
	bits      uint64
}

// inHex returns an entry with the bits of a value, unless its type has none for it.
func inHex(e *trace.Event, t trace.Type) entry {
	bits := t.Encode(e.Value)
	isNaN := !t.IsInt() && math.IsNaN(e.Value.Float()) && math.IsNaN(t.Decode(bits).Float())
	if !e.Kind.HasValue() || e.Value.IsUnknown() || t.Decode(bits) != e.Value && !isNaN {
		return entry{Event: e}
	}
	return entry{e, (t.Bits() + 3) / 4, bits}
}

func (e entry) appendValue(b []byte) []byte {
	if e.hexDigits == 0 {
		return e.Value.Append(b)
	}
	b = append(b, "0x"...)
	for shift := 4 * (e.hexDigits - 1); shift >= 0; shift -= 4 {
		b = append(b, "0123456789abcdef"[e.bits>>shift&15])
	}
	return b
}

func appendJSONLine(b []byte, e entry) []byte {
	b = e.AppendJSON(b)
	if e.hexDigits > 0 { // the value comes last
		b = append(b[:bytes.LastIndexByte(b, ':')], `:"`...)
		b = append(e.appendValue(b), `"}`...)
	}
	return append(b, '\n')
}

func appendArray(b []byte, c *trace.Coord) []byte {
	b = append(b, '[')
	for i, x := range c.Slice() {
		if i > 0 {
			b = append(b, ',')
		}
		b = strconv.AppendInt(b, int64(x), 10)
	}
	return append(b, ']')
}

func appendCSVRow(b []byte, e entry) []byte {
	b = append(strconv.AppendUint(b, e.Tick, 10), ',')
	b = append(append(b, e.Kind.String()...), ',')
	b = append(appendNameCell(b, e.Domain), ',')
	if !e.Kind.HasValue() {
		if e.PE.Rank() > 0 {
			b = appendCoordCell(b, &e.PE)
		}
		b = appendNameCell(append(b, ",,,,,,"...), e.Resource.Name)
		b = appendNameCell(append(b, ','), e.Resource.Kind)
		b = appendIDCell(append(b, ','), e.Job, e.HasJob)
		b = appendIDCell(append(b, ','), e.Parent, e.HasParent)
		return append(b, '\n')
	}
	b = append(appendCoordCell(b, &e.PE), ',')
	b = append(appendCoordCell(b, &e.Point), ',')
	b = append(appendNameCell(b, e.Re), ',')
	b = append(appendElementCell(b, &e.Element), ',')
	b = append(appendElementCell(b, &e.To), ',')
	return append(e.appendValue(b), ",,,,\n"...)
}

func appendIDCell(b []byte, id uint64, present bool) []byte {
	if !present {
		return b
	}
	return strconv.AppendUint(b, id, 10)
}

// appendCoordCell appends c as JSON has it, since a spreadsheet reads (1) as -1.
func appendCoordCell(b []byte, c *trace.Coord) []byte {
	if c.Rank() > 1 {
		return append(appendArray(append(b, '"'), c), '"')
	}
	return appendArray(b, c)
}

func appendNameCell(b []byte, name string) []byte {
	if sheet.NeedsQuotes(name) {
		return append(sheet.AppendGuarded(append(b, '"'), name), '"')
	}
	return sheet.AppendGuarded(b, name)
}

func appendElementCell(b []byte, e *trace.Element) []byte {
	if e.Index.Rank() > 1 || sheet.NeedsQuotes(e.Name) {
		return append(appendElement(append(b, '"'), e.Name, &e.Index, sheet.AppendGuarded), '"')
	}
	return appendElement(b, e.Name, &e.Index, sheet.AppendGuarded)
}

// appendElement appends the text of [trace.Element.String], with the name as appendName spells it.
func appendElement(b []byte, name string, index *trace.Coord, appendName func([]byte, string) []byte) []byte {
	b = appendName(b, name)
	if index.Rank() == 0 && !strings.ContainsAny(name, "([") {
		return b
	}
	return index.AppendPoint(b)
}
