package tensor

import (
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/internal/sheet"
)

// keptCells is how many cells of a row are kept, from the first that is filled.
const keptCells = 256

// A row sums up a line of a table that has something in it.
type row struct {
	rowKind
	ordinal int          // among the rows, from 0
	cells   []sheet.Cell // the first few, from the end of its margin
	start   sheet.Pos    // of its first cell
	word    sheet.Cell   // its first
}

// A rowKind is all that a table's layout depends on in a row far from its top.
type rowKind struct {
	length  int // in cells
	margin  int // empty cells on the left
	width   int // cells up to the last that is not empty
	numbers int
	words   int // cells that are neither numbers nor empty

	labelled   bool // its first filled cell is a word that could name it
	counting   bool // that cell is one more than in the row before
	lacksPoint bool // a later cell has no decimal point
}

// cell returns the cell in a column. One that was not kept has no text, and only the line as its place.
func (r *row) cell(column int) sheet.Cell {
	at := column - r.margin
	switch {
	case at >= 0 && at < len(r.cells):
		return r.cells[at]
	case at < 0:
		return sheet.Cell{Pos: sheet.Pos{Line: r.start.Line, Col: r.start.Col + column}}
	}
	return sheet.Cell{Pos: sheet.Pos{Line: r.start.Line}}
}

// add takes in the row's next cell.
func (r *row) add(c sheet.Cell, class cellClass) {
	column := r.length
	r.length++
	if column == 0 {
		r.start = c.Pos
	}
	if class == emptyClass && column == r.margin {
		r.margin++
		return
	}
	if len(r.cells) < keptCells {
		r.cells = append(r.cells, c)
	}
	switch class {
	case emptyClass:
		return
	case numberClass:
		r.numbers++
	case wordClass:
		if r.words == 0 {
			r.word = c
		}
		r.words++
	}
	r.width = r.length
	if column == r.margin {
		r.labelled = class == wordClass && c.Text[0] != '#'
	} else if !r.lacksPoint {
		r.lacksPoint = !strings.Contains(c.Text, ".")
	}
}

// detached returns a copy of r that does not keep the whole of its line in memory.
func (r row) detached() row {
	r.word.Text = detach(r.word.Text)
	r.cells = slices.Clone(r.cells)
	for i := range r.cells {
		r.cells[i].Text = detach(r.cells[i].Text)
	}
	return r
}

// detach copies as much of a cell as a layout or a message could need.
func detach(text string) string { return strings.Clone(text[:min(len(text), 256)]) }

// shift moves the row to the right by some columns, or to the left if they are negative.
func (r *row) shift(columns int) {
	r.length += columns
	r.margin += columns
	r.width += columns
}

// isHeading reports whether r, above a table of the given width, is a title or a header in words.
func (r *row) isHeading(width int) bool {
	return r.words > r.numbers || r.words > 0 && r.width != width
}

// counts reports whether the cells from a column on are from, from+1 and so on.
func (r *row) counts(column, from int) bool {
	for i := column; i < min(r.width, r.margin+len(r.cells)); i++ {
		if r.cell(i).Text != strconv.Itoa(from+i-column) {
			return false
		}
	}
	return true
}

// A cellClass says what a cell holds.
type cellClass uint8

const (
	emptyClass cellClass = iota
	numberClass
	wordClass
)

func classOf(text string) cellClass {
	if text == "" {
		return emptyClass
	}
	if _, ok := sheet.Point.Plain(text); ok {
		return numberClass
	}
	if _, ok := truth(text); ok || sheet.Notations(text) != 0 {
		return numberClass
	}
	return wordClass
}
