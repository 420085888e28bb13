package eventfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/trace"
)

// maxName is the longest name that a trace takes, in bytes.
const maxName = 1 << 10

// A row is the text of one event, whatever the format. A field that the input
// lacks is an empty cell with no place.
type row struct {
	at      sheet.Pos
	cells   [numColumns]sheet.Cell
	servers trace.Servers // of a mark's resource, which only line protocol gives
}

func (r *row) has(c column) bool { return r.cells[c].Text != "" }

func (r *row) errorf(c column, format string, args ...any) error {
	return cmp.Or(r.cells[c].Pos, r.at).Errorf(format, args...)
}

// invalid returns an error that names a cell and its text, and goes on with why.
func (r *row) invalid(c column, why error) error {
	return r.errorf(c, "%s %s %w", columnNames[c], sheet.Quote(r.cells[c].Text), why)
}

var columnsByName = func() map[string]column {
	byName := map[string]column{"cycle": colTick, "recurrence": colRe, "lp": colPoint, "elem": colElement, "lattice_point": colPoint}
	for c, name := range columnNames {
		byName[name] = column(c)
	}
	return byName
}()

// columnNamed looks a header or a key up, in any letter case.
func columnNamed(name string) column {
	c, ok := columnsByName[name]
	if !ok {
		words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '-' || r == '_' || r == ' ' || !strconv.IsPrint(r) })
		c, ok = columnsByName[strings.Join(words, "_")]
		if !ok {
			return colUnknown
		}
	}
	return c
}

// parse returns the event of a row, and its value apart.
func (im *importer) parse(r *row) (e trace.Event, value reading, err error) {
	e.Tick, err = im.parseTime(r)
	if err != nil {
		return e, value, err
	}
	e.Kind, err = im.parseKind(r)
	if err != nil {
		return e, value, err
	}
	im.parseIDs(r, &e)
	p := fieldParser{im: im, row: r}
	e.Domain = p.name(colDomain)
	e.PE = p.coord(colPE)
	if !e.Kind.HasValue() {
		e.Resource = trace.Resource{Domain: e.Domain, Kind: p.name(colResourceKind), Name: p.name(colResource), PE: e.PE}
		p.forbid(e.Kind, colPoint, colRe, colElement, colTo, colValue)
		return e, value, p.err
	}
	e.Re = p.name(colRe)
	e.Point = p.coord(colPoint)
	e.Element = p.element(colElement)
	e.To = p.element(colTo)
	p.forbid(e.Kind, colResource, colResourceKind)
	if e.Kind != trace.Eject {
		p.forbid(e.Kind, colTo)
	}
	switch {
	case p.err != nil:
		return e, value, p.err
	case e.Re == "":
		return e, value, r.errorf(colRe, "the event has no re, the name of its recurrence")
	case !r.has(colValue):
		return e, value, r.errorf(colValue, "the event has no value; write x if it is unknown")
	}
	value, err = parseValue(r.cells[colValue].Text)
	if err != nil {
		return e, value, r.invalid(colValue, err)
	}
	return e, value, nil
}

// parseTime returns a row's tick, or its time in femtoseconds.
func (im *importer) parseTime(r *row) (uint64, error) {
	c := colTick
	switch {
	case r.cells[colTime].Line == 0:
	case r.cells[colTick].Line == 0 && !r.has(colTick):
		c = colTime
	default:
		im.notes.Addf(r.cells[colTime].Pos, "skipped the times, since the events have ticks")
	}
	if !r.has(c) {
		return 0, r.errorf(c, "the event has no tick")
	}
	m, err := parseMoment(r.cells[c].Text, im.delimiter)
	if err == nil {
		err = im.clock.add(m)
	}
	if err != nil {
		return 0, r.invalid(c, err)
	}
	return m.count, nil
}

// add parses a row and keeps its event.
func (im *importer) add(r *row) error {
	e, value, err := im.parse(r)
	if err != nil {
		return err
	}
	return im.keep(r, &e, value)
}

func (im *importer) keep(r *row, e *trace.Event, value reading) error {
	series, err := im.store.add(e, value)
	if err != nil {
		return r.at.Errorf("%w", err)
	}
	series.Servers = cmp.Or(r.servers, series.Servers)
	if e.Kind.HasValue() && !r.has(colPoint) && im.format != fromLineProtocol && im.opts.Model == nil {
		im.notes.Addf(r.at, "an event has no point, so diff cannot tell it from others of its recurrence; --model gives it one")
	}
	if !e.Kind.HasValue() || im.format != fromCSV || value.isBased {
		return nil
	}
	c := r.cells[colValue]
	if x := value.point.Float(); x != math.Trunc(x) {
		series.hasFraction = true
	} else if series.rounded.Text == "" && math.Abs(x) >= 1e11 && isShortened(c.Text) {
		series.rounded = c
	} else if value.point.IsInt() && isZeroFilled(c.Text) {
		im.notes.Addf(c.Pos, "a spreadsheet may have turned the last digits of values such as %s into zeros", c.Text)
	}
	return im.poll.Add(c)
}

func (im *importer) parseKind(r *row) (kind trace.Kind, err error) {
	c := r.cells[colKind]
	switch {
	case c.Text != "":
		if kind.UnmarshalText([]byte(c.Text)) != nil {
			return 0, r.invalid(colKind, errors.New("is not inject, compute, eject, arrival or completion"))
		}
		return kind, nil
	case c.Line > 0:
		return 0, c.Errorf("the kind is empty")
	}
	im.notes.Addf(r.at, `read events with no kind as compute, or as eject if they have a "to"`)
	if r.has(colTo) {
		return trace.Eject, nil
	}
	return trace.Compute, nil
}

// A fieldParser reads the names and coordinates of a row, and keeps the first error.
type fieldParser struct {
	im  *importer
	row *row
	err error
}

func (p *fieldParser) fail(c column, why error) {
	if p.err == nil {
		p.err = p.row.invalid(c, why)
	}
}

func (p *fieldParser) forbid(kind trace.Kind, columns ...column) {
	for _, c := range columns {
		if p.row.has(c) {
			p.fail(c, fmt.Errorf("does not belong in an event of kind %v", kind))
		}
	}
}

func (p *fieldParser) name(c column) string { return p.checkName(c, p.row.cells[c].Text) }

func (p *fieldParser) checkName(c column, name string) string {
	if !utf8.ValidString(name) {
		name, _ = charmap.Windows1252.NewDecoder().String(name) // every byte has a meaning
		p.im.notes.Addf(p.row.cells[c].Pos, "the file is not UTF-8; read names such as %s as Windows-1252", sheet.Quote(name))
	}
	if p.im.format == fromCSV {
		if name == "#NAME?" || name == "#REF!" || name == "#VALUE!" {
			p.fail(c, errors.New("is a spreadsheet's error, not a name"))
		}
		name = sheet.Unguard(name)
	}
	if len(name) > maxName {
		p.fail(c, fmt.Errorf("is longer than %d bytes", maxName))
	}
	return name
}

func (p *fieldParser) coord(c column) trace.Coord {
	text := p.row.cells[c].Text
	if p.im.format == fromCSV && strings.HasPrefix(text, "-") {
		p.fail(c, errors.New("may be what a spreadsheet makes of a number in parentheses; write coordinates as [1] or [-1]"))
	}
	coord, err := trace.ParseCoord(text)
	if err != nil {
		coord, err = trace.ParseCoord(wholeFloat.ReplaceAllString(plainCoords.Replace(text), "$1"))
	}
	if err != nil {
		p.fail(c, fmt.Errorf("is not a list of up to %d 32-bit integers, such as [1,2]", trace.MaxRank))
	}
	return coord
}

// These undo what other programs make of coordinates: (1,), ["1"] and [1.0].
var (
	plainCoords = strings.NewReplacer("\u2212", "-", ",)", ")", "] [", "][", `"`, "")
	wholeFloat  = regexp.MustCompile(`\.0(\D|$)`)
)

func (p *fieldParser) element(c column) trace.Element {
	text := p.row.cells[c].Text
	if text == "" {
		return trace.Element{}
	}
	parse := parseExactElement
	if p.im.format == fromCSV {
		parse = trace.ParseElement
	}
	e, err := parse(text)
	e.Name = p.checkName(c, e.Name)
	if err != nil || e.Name == "" {
		p.fail(c, errors.New("is not a name with subscripts, such as A(1,2)"))
	}
	return e
}

// parseExactElement is [trace.ParseElement] for formats in which the space
// around a name is part of it.
func parseExactElement(text string) (trace.Element, error) {
	if at := strings.LastIndexByte(text, '('); at > 0 && strings.HasSuffix(text, ")") {
		index, err := trace.ParseCoord(text[at:])
		return trace.Element{Name: text[:at], Index: index}, err
	}
	if !strings.ContainsAny(text, "([") {
		return trace.Element{Name: text}, nil
	}
	return trace.ParseElement(text)
}
