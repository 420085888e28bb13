package eventfile

import (
	"math"
	"strconv"
	"strings"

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

// appendValue appends text that reads back as v. A large float takes an
// exponent, since its shortest digits padded with zeros spell another integer.
func appendValue(b []byte, v trace.Value) []byte {
	if !v.IsInt() && math.Abs(v.Float()) >= 1<<53 {
		return strconv.AppendFloat(b, v.Float(), 'e', -1, 64)
	}
	return v.Append(b)
}

// appendJSONLine appends the object of [trace.Event.AppendJSON]. Unlike that,
// it allocates for no name, escapes every character that a terminal would obey
// or hide, and gives a large float its exponent.
func appendJSONLine(b []byte, e *trace.Event) []byte {
	b = strconv.AppendUint(append(b, `{"tick":`...), e.Tick, 10)
	b = append(append(append(b, `,"kind":"`...), e.Kind.String()...), '"')
	b = appendNameMember(b, `,"domain":"`, e.Domain)
	if e.Kind.HasValue() || e.PE.Rank() > 0 {
		b = appendArray(append(b, `,"pe":`...), &e.PE)
	}
	if !e.Kind.HasValue() {
		b = appendNameMember(b, `,"resource":"`, e.Resource.Name)
		return append(appendNameMember(b, `,"resource_kind":"`, e.Resource.Kind), "}\n"...)
	}
	b = appendArray(append(b, `,"point":`...), &e.Point)
	b = appendNameMember(b, `,"re":"`, e.Re)
	b = appendElementMember(b, `,"element":"`, &e.Element)
	b = append(appendElementMember(b, `,"to":"`, &e.To), `,"value":`...)
	if e.Value.IsFinite() {
		return append(appendValue(b, e.Value), "}\n"...)
	}
	return append(e.Value.Append(append(b, '"')), "\"}\n"...)
}

func appendNameMember(b []byte, opening, name string) []byte {
	if name == "" {
		return b
	}
	return append(appendEscaped(append(b, opening...), name), '"')
}

func appendElementMember(b []byte, opening string, e *trace.Element) []byte {
	if e.Name == "" {
		return b
	}
	return append(appendElement(append(b, opening...), e.Name, &e.Index, appendEscaped), '"')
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
	if c.Rank() > 1 {
		return append(appendArray(append(b, '"'), c), '"')
	}
	return appendArray(b, c)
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
