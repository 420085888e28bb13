package eventfile

import (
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

func appendJSONLine(b []byte, e *trace.Event) []byte { return append(e.AppendJSON(b), '\n') }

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
	return append(e.Value.Append(b), ",,\n"...)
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
