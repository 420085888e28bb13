package tensor

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/internal/words"
)

// A cut leaves out the first row of a table's body, its first column, both or neither.
type cut struct{ header, index int }

// frame returns the cells that hold the data, row by row. What is plainly a
// title, header or index is never data. What may be one, such as a row 0,1,2,
// is left out only if the shape requires it.
func (t *table) frame(shape []int) ([][]sheet.Cell, error) {
	t.trimMargin()
	t.addCorner()
	_, columns := tableShape(shape)
	width := t.width(columns)
	start := slices.IndexFunc(t.rows, func(r row) bool { return !r.isHeading(width) })
	if start < 0 {
		return nil, t.noNumbers(shape)
	}
	headings, body := t.rows[:start], t.rows[start:]
	if err := checkWidths(body, width); err != nil {
		return nil, err
	}
	cuts := possibleCuts(headings, body, width)
	fitting := slices.DeleteFunc(slices.Clone(cuts), func(c cut) bool {
		return !fitsTable(shape, len(body)-c.header, width-c.index)
	})
	chosen := slices.Concat(fitting, cuts)[0]
	data, err := chosen.apply(body, width)
	switch {
	case err != nil:
		return nil, err
	case len(fitting) == 0:
		return nil, misfit(data, shape, headings, chosen)
	case len(fitting) > 1:
		return nil, body[0].cells[0].Errorf("either the first row is a header or the first column is an index; remove the one that is")
	}
	t.noteFrame(headings, body, chosen)
	t.noteLookalikes(data)
	return data, nil
}

func (t *table) noteFrame(headings, body []row, chosen cut) {
	if len(headings) > 0 {
		first := headings[0].firstWord()
		t.notes.Addf(sheet.Pos{Line: first.Line}, "skipped %s above the numbers, starting with %s", words.PlainPlural(len(headings), "line"), sheet.Quote(first.Text))
	}
	if chosen.header > 0 {
		t.notes.Addf(sheet.Pos{Line: body[0].cells[0].Line}, "skipped a row of numbers as a header")
	}
	if chosen.index > 0 {
		t.notes.Addf(body[chosen.header].cells[0].Pos, "skipped the first column as an index")
	}
}

// noteLookalikes warns of a first row or column 0,1,2 among numbers that all
// have a point. If it is a header or an index, the data is one short.
func (t *table) noteLookalikes(data [][]sheet.Cell) {
	const least = 3
	header, index := len(data) > 1 && len(data[0]) >= least && counts(data[0], 0), len(data) >= least && len(data[0]) > 1
	lacksPoint := func(c sheet.Cell) bool { return !strings.Contains(c.Text, ".") }
	for i := 0; i < len(data) && (header || index); i++ {
		header = header && (i == 0 || !slices.ContainsFunc(data[i], lacksPoint))
		index = index && counts(data[i][:1], i) && !slices.ContainsFunc(data[i][1:], lacksPoint)
	}
	if header {
		t.notes.Addf(data[0][0].Pos, "read the first row as data, as the shape requires, though it looks like a header")
	} else if index {
		t.notes.Addf(data[0][0].Pos, "read the first column as data, as the shape requires, though it looks like an index")
	}
}

// trimMargin removes the columns on the left that are empty in every row of numbers.
func (t *table) trimMargin() {
	margin := -1
	for _, r := range t.rows {
		if n := slices.IndexFunc(r.cells, isFilled); r.numbers > 0 && (margin < 0 || n < margin) {
			margin = n
		}
	}
	for i := range t.rows {
		if r := &t.rows[i]; margin > 0 && slices.IndexFunc(r.cells, isFilled) >= margin {
			t.notes.Addf(r.cells[0].Pos, "skipped %s on the left", words.PlainPlural(margin, "empty column"))
			r.cells, r.width = r.cells[margin:], r.width-margin
		}
	}
}

// addCorner gives a printed data frame the empty cell that it lacks above its index.
func (t *table) addCorner() {
	i := slices.IndexFunc(t.rows, func(r row) bool { return r.words == 0 })
	if t.delimiter != sheet.Spaces || i < 0 || i == len(t.rows)-1 {
		return
	}
	if top, rest := &t.rows[i], t.rows[i+1:]; top.width == rest[0].width-1 && counts(top.cells[:top.width], 0) && isIndex(rest, 0) {
		top.cells = slices.Insert(top.cells, 0, sheet.Cell{Pos: top.cells[0].Pos})
		top.width++
	}
}

func isFilled(c sheet.Cell) bool { return c.Text != "" }
func isWord(c sheet.Cell) bool   { return c.Text != "" && !isNumber(c.Text) }

// width returns the commonest width among the rows of numbers; of two, the
// expected one or else the later.
func (t *table) width(expected int) int {
	rows := map[int]int{}
	width := 0
	for _, r := range t.rows {
		if r.numbers > 0 {
			rows[r.width]++
			if rows[r.width] >= rows[width] {
				width = r.width
			}
		}
	}
	if width > 0 && rows[expected] == rows[width] {
		return expected
	}
	return width
}

// isHeading reports whether r, above a table of the given width, is a title or a header in words.
func (r row) isHeading(width int) bool {
	return r.words > r.numbers || r.words > 0 && r.width != width
}

func (r row) firstWord() sheet.Cell { return r.cells[slices.IndexFunc(r.cells, isWord)] }

func (t *table) noNumbers(shape []int) error {
	if len(t.rows) == 0 {
		return sheet.Pos{Line: 1, Col: 1}.Errorf("the file has no numbers, but data of shape %s is expected", formatShape(shape))
	}
	word := t.rows[len(t.rows)-1].firstWord()
	return word.Errorf("%s is not a number", sheet.Quote(word.Text))
}

func checkWidths(body []row, width int) error {
	usual := body[max(0, slices.IndexFunc(body, func(r row) bool { return r.width == width }))]
	for _, r := range body {
		switch {
		case r.width == width:
		case r.words > 0 && r.numbers == 0:
			return r.firstWord().Errorf("%s is not a number", sheet.Quote(r.firstWord().Text))
		case r.width < width && len(r.cells) > r.width:
			return emptyCell(r.cells[r.width], r.width)
		case r.width > width && usual.width == width && len(usual.cells) >= r.width:
			return emptyCell(usual.cells[width], width)
		default:
			return r.cells[min(r.width-1, width)].Errorf("this row has %s, but others have %d", words.PlainPlural(r.width, "cell"), width)
		}
	}
	return nil
}

func emptyCell(c sheet.Cell, column int) error {
	return c.Errorf("the cell in column %d is empty; write 0 or NaN if that is meant", column+1)
}

// possibleCuts lists the ways to read a body, the plainest first.
func possibleCuts(headings, body []row, width int) []cut {
	top := body[0].cells[:width]
	if width > 1 && len(body) > 1 && !isNumber(top[0].Text) {
		// An empty or named corner, then 0,1,2. Above other labels, it may be a labelled row of data.
		numbered := counts(top[1:], 0) || top[0].Text == "" && counts(top[1:], 1)
		if numbered && isLabels(body) {
			return []cut{{0, 1}, {1, 1}}
		} else if numbered {
			return []cut{{1, 1}}
		}
		if top[0].Text == "" && len(body) > 2 && isIndex(body[1:], 0) { // the columns may be named by any numbers
			return []cut{{0, 0}, {1, 1}}
		}
	}
	if width > 1 && isLabels(body) {
		return []cut{{0, 1}}
	}
	cuts := []cut{{0, 0}}
	named := false
	if len(headings) > 0 && width > 1 {
		header := headings[len(headings)-1]
		named = header.width == width
		if named && (header.cells[0].Text == "" || header.cells[0].Text == "Unnamed: 0") && header.words >= width-1 {
			return []cut{{0, 1}}
		}
		// R writes no name above its row numbers.
		if (named || header.width == width-1 && width > 2) && isIndex(body, 1) {
			cuts = append(cuts, cut{0, 1})
		}
	}
	if width > 1 && isIndex(body, 0) {
		cuts = append(cuts, cut{0, 1})
	}
	if !named && len(body) > 1 && counts(top, 0) {
		cuts = append(cuts, cut{1, 0})
	}
	return cuts
}

// counts reports whether cells are from, from+1 and so on, as plain integers.
func counts(cells []sheet.Cell, from int) bool {
	for i, c := range cells {
		if c.Text != strconv.Itoa(from+i) {
			return false
		}
	}
	return true
}

func isIndex(rows []row, from int) bool {
	for i, r := range rows {
		if !counts(r.cells[:1], from+i) {
			return false
		}
	}
	return true
}

func isLabels(rows []row) bool {
	return !slices.ContainsFunc(rows, func(r row) bool { return !isWord(r.cells[0]) || strings.HasPrefix(r.cells[0].Text, "#") })
}

// apply returns what the cut leaves, which must all be numbers.
func (c cut) apply(body []row, width int) ([][]sheet.Cell, error) {
	data := make([][]sheet.Cell, 0, len(body))
	for _, r := range body[c.header:] {
		cells := r.cells[c.index:width]
		data = append(data, cells)
		if r.numbers == width {
			continue
		}
		for i, cell := range cells {
			if cell.Text == "" {
				return nil, emptyCell(cell, c.index+i)
			} else if !isNumber(cell.Text) {
				return nil, cell.Errorf("%s is not a number", sheet.Quote(cell.Text))
			}
		}
	}
	return data, nil
}

// misfit explains why data does not have the shape, at the first cell too many if there is one.
func misfit(data [][]sheet.Cell, shape []int, headings []row, c cut) error {
	message := wrongShape([]int{len(data), len(data[0])}, shape)
	rows, columns := tableShape(shape)
	if len(squeeze(shape)) > 2 {
		message += fmt.Sprintf(", as %s of %d", words.PlainPlural(rows, "row"), columns)
	}
	if len(headings) > 0 {
		word := headings[len(headings)-1].firstWord()
		message += fmt.Sprintf(" (line %d is not counted, as %s is not a number)", word.Line, sheet.Quote(word.Text))
	}
	if c.header > 0 {
		message += " (the header row and the index column are not counted)"
	} else if c.index > 0 {
		message += " (the index column is not counted)"
	}
	at := data[0][0]
	if len(data) > rows && len(data[0]) == columns {
		at = data[rows][0]
	} else if len(data) == rows && len(data[0]) > columns {
		at = data[0][columns]
	}
	return at.Errorf("%s", message)
}
