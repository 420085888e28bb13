package network

import (
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/systole/systole/internal/sheet"
)

const (
	maxLineBytes = 1 << 16
	maxRows      = 1 << 16
)

// A row is the cells of a line of a topology, without a comment or empty cells at its end.
type row struct {
	cells []sheet.Cell
	line  sheet.Pos
}

// cell returns a cell, which is empty past the end of the row.
func (r row) cell(column int) sheet.Cell {
	if column >= len(r.cells) {
		return sheet.Cell{Pos: r.line}
	}
	return r.cells[column]
}

// readRows returns the rows that have something in them.
func readRows(r io.Reader) ([]row, error) {
	text, err := sheet.Decode(r)
	if err != nil {
		return nil, err
	}
	var rows []row
	lines := sheet.NewScanner(text, maxLineBytes)
	for lines.Scan() {
		if _, declares := sheet.DeclaredDelimiter(lines.Text()); declares || sheet.IsComment(lines.Text()) {
			continue
		}
		line := lines.Pos()
		cells, err := lines.AppendCells(nil, delimiterOf(lines.Text()))
		if err != nil {
			return nil, err
		}
		cells = sheet.TrimEmpty(withoutComment(cells))
		if len(cells) == 0 {
			continue
		}
		if len(rows) == maxRows {
			return nil, line.Errorf("there are more than %d rows", maxRows)
		}
		rows = append(rows, row{cells, line})
	}
	return rows, lines.Err()
}

// delimiterOf returns the delimiter that finds the most numbers in a line, and
// then the most cells. Files edited by hand mix delimiters, so each line has its own.
func delimiterOf(line string) byte {
	line, _, _ = strings.Cut(line, " #")
	best := byte(',')
	var most []int
	for _, delimiter := range []byte{',', ';', '\t', '|'} {
		cells := sheet.Split(line, delimiter)
		if cells == nil { // a quoted cell goes on to the next line
			cells = sheet.Split(line+`"`, delimiter)
		}
		score := []int{countNumbers(cells), len(cells)}
		if slices.Compare(score, most) > 0 {
			best = delimiter
			most = score
		}
	}
	// Names and titles have spaces too, so those count only between a row's sizes.
	if most[0] == 0 && countNumbers(sheet.Split(line, sheet.Spaces)) >= len(productColumns) {
		return sheet.Spaces
	}
	return best
}

// withoutComment cuts a row at a # that starts a cell, or that follows a number.
func withoutComment(cells []sheet.Cell) []sheet.Cell {
	for i, c := range cells {
		before, after, found := strings.Cut(c.Text, "#")
		if !found || !sheet.IsComment("#"+after) {
			continue
		}
		c.Text = strings.TrimSpace(before)
		if isNumber(c) && i > 0 || isEmpty(c) && !namesColumn(after) {
			return append(cells[:i], c)
		}
	}
	return cells
}

func isEmpty(c sheet.Cell) bool  { return c.Text == "" }
func isNumber(c sheet.Cell) bool { return sheet.Notations(c.Text) != 0 }

func startsWithDigit(c sheet.Cell) bool { return strings.IndexFunc(c.Text, unicode.IsDigit) == 0 }

func countNumbers(cells []sheet.Cell) (n int) {
	for _, c := range cells {
		if isNumber(c) {
			n++
		}
	}
	return n
}

// wholeNumber reads a size, also as a spreadsheet may write it: 64.0 or 1,024.
func wholeNumber(c sheet.Cell, what string, least int) (int, error) {
	if isEmpty(c) {
		return 0, c.Errorf("%s is missing", what)
	}
	var readings []float64
	for _, notation := range []sheet.Notation{sheet.Point, sheet.Comma} {
		plain, ok := notation.Plain(c.Text)
		value, err := strconv.ParseFloat(plain, 64)
		if ok && err == nil && value == math.Trunc(value) {
			readings = append(readings, value)
		}
	}
	switch {
	case len(readings) == 0:
		return 0, c.Errorf("%s is %s, which is not a whole number", what, sheet.Quote(c.Text))
	case slices.Min(readings) != slices.Max(readings) && !strings.ContainsAny(c.Text, "eE"): // nobody groups digits before an exponent
		return 0, c.Errorf("%s is %s, which may be %.0f or %.0f; write only digits", what, sheet.Quote(c.Text), slices.Min(readings), slices.Max(readings))
	case readings[0] < float64(least) || readings[0] > maxExtent:
		return 0, c.Errorf("%s is %s, but must be from %d to %d", what, sheet.Quote(c.Text), least, maxExtent)
	}
	return int(readings[0]), nil
}
