package tensor

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/internal/words"
)

// A frame is the rectangle of a table's cells that holds its data.
type frame struct {
	top, left     int // the ordinal of its first row, and its first column
	rows, columns int
}

// A cut leaves out the first row of a table's body, its first column, both or neither.
type cut struct{ header, index int }

// frame finds the data. What is plainly a title, header or index is never data.
// What may be one, such as a row 0,1,2, is left out only if the shape requires it.
func (t *table) frame(shape []int) (frame, error) {
	t.trimMargin()
	t.addCorner()
	_, columns := tableShape(shape)
	width := t.width(columns)
	start := slices.IndexFunc(t.rows, func(r row) bool { return !r.isHeading(width) })
	if start < 0 {
		return frame{}, t.noNumbers(shape)
	}
	headings, body := t.rows[:start], t.rows[start:]
	if err := checkWidths(body, width); err != nil {
		return frame{}, err
	}
	frameOf := func(c cut) frame {
		top := body[0].ordinal + c.header
		return frame{top: top, left: c.index, rows: t.total - top, columns: width - c.index}
	}
	cuts := possibleCuts(headings, body, width)
	fitting := slices.DeleteFunc(slices.Clone(cuts), func(c cut) bool {
		f := frameOf(c)
		return !fitsTable(shape, f.rows, f.columns)
	})
	chosen := slices.Concat(fitting, cuts)[0]
	f := frameOf(chosen)
	switch {
	case len(fitting) == 0:
		return f, t.misfit(f, shape, headings, chosen)
	case len(fitting) > 1:
		return f, body[0].cell(0).Errorf("either the first row is a header or the first column is an index; remove the one that is")
	}
	t.noteFrame(headings, body, chosen)
	if chosen == (cut{}) {
		t.noteLookalikes(body)
	}
	return f, nil
}

func (t *table) noteFrame(headings, body []row, chosen cut) {
	if len(headings) > 0 {
		first := headings[0].word
		t.notes.Addf(sheet.Pos{Line: first.Line}, "skipped %s above the numbers, starting with %s", words.PlainPlural(body[0].ordinal, "line"), sheet.Quote(first.Text))
	}
	if chosen.header > 0 {
		t.notes.Addf(sheet.Pos{Line: body[0].start.Line}, "skipped a row of numbers as a header")
	}
	if chosen.index > 0 {
		t.notes.Addf(body[chosen.header].cell(0).Pos, "skipped the first column as an index")
	}
}

// noteLookalikes warns of a first row or column 0,1,2 among numbers that all
// have a point. If it is a header or an index, the data is one short.
func (t *table) noteLookalikes(body []row) {
	const least = 3
	restLacksPoint := func(r row) bool { return r.lacksPoint }
	anyLacksPoint := func(r row) bool { return r.lacksPoint || !strings.Contains(r.cell(0).Text, ".") }
	switch top := &body[0]; {
	case len(body) > 1 && top.width >= least && top.counts(0, 0) && !slices.ContainsFunc(body[1:], anyLacksPoint):
		t.notes.Addf(top.cell(0).Pos, "read the first row as data, as the shape requires, though it looks like a header")
	case len(body) >= least && top.width > 1 && isIndex(body, 0) && !slices.ContainsFunc(body, restLacksPoint):
		t.notes.Addf(top.cell(0).Pos, "read the first column as data, as the shape requires, though it looks like an index")
	}
}

// trimMargin removes the columns on the left that are empty in every row of numbers.
func (t *table) trimMargin() {
	margin := -1
	for _, r := range t.rows {
		if r.numbers > 0 && (margin < 0 || r.margin < margin) {
			margin = r.margin
		}
	}
	t.margin = max(margin, 0)
	for i := range t.rows {
		if r := &t.rows[i]; margin > 0 && r.margin >= margin {
			t.notes.Addf(r.start, "skipped %s on the left", words.PlainPlural(margin, "empty column"))
			r.shift(-margin)
			r.start.Col += margin
		}
	}
}

// addCorner gives a printed data frame the empty cell that it lacks above its index.
func (t *table) addCorner() {
	i := slices.IndexFunc(t.rows, func(r row) bool { return r.words == 0 })
	if t.delimiter != sheet.Spaces || i < 0 || i == len(t.rows)-1 {
		return
	}
	if top, rest := &t.rows[i], t.rows[i+1:]; top.width == rest[0].width-1 && top.counts(0, 0) && isIndex(rest, 0) {
		t.countWidth(top, -1)
		top.shift(1)
		t.countWidth(top, 1)
	}
}

// width returns the commonest width among the rows of numbers; of two, the
// expected one or else the later.
func (t *table) width(expected int) int {
	var width int
	var best widthCount
	for w, count := range t.widths {
		if count.rows > best.rows || count.rows == best.rows && count.last > best.last {
			width, best = w-t.margin, count
		}
	}
	if width > 0 && t.widths[expected+t.margin].rows == best.rows {
		return expected
	}
	return width
}

func (t *table) noNumbers(shape []int) error {
	if len(t.rows) == 0 {
		return sheet.Pos{Line: 1, Col: 1}.Errorf("the file has no numbers, but data of shape %s is expected", formatShape(shape))
	}
	return notANumber(t.rows[len(t.rows)-1].word)
}

func checkWidths(body []row, width int) error {
	usual := body[max(0, slices.IndexFunc(body, func(r row) bool { return r.width == width }))]
	for _, r := range body {
		switch {
		case r.width == width:
		case r.words > 0 && r.numbers == 0:
			return notANumber(r.word)
		case r.width < width && r.length > r.width:
			return emptyCell(r.cell(r.width), r.width)
		case r.width > width && usual.width == width && usual.length >= r.width:
			return emptyCell(usual.cell(width), width)
		default:
			return r.cell(min(r.width-1, width)).Errorf("this row has %s, but others have %d", words.PlainPlural(r.width, "cell"), width)
		}
	}
	return nil
}

func notANumber(c sheet.Cell) error { return c.Errorf("%s is not a number", sheet.Quote(c.Text)) }

func emptyCell(c sheet.Cell, column int) error {
	return c.Errorf("the cell in column %d is empty; write 0 or NaN if that is meant", column+1)
}

// possibleCuts lists the ways to read a body, the plainest first.
func possibleCuts(headings, body []row, width int) []cut {
	top := &body[0]
	if corner := top.cell(0).Text; width > 1 && len(body) > 1 && classOf(corner) != numberClass {
		// An empty or named corner, then 0,1,2. Above other labels, it may be a labelled row of data.
		numbered := top.counts(1, 0) || corner == "" && top.counts(1, 1)
		if numbered && isLabels(body) {
			return []cut{{0, 1}, {1, 1}}
		} else if numbered {
			return []cut{{1, 1}}
		}
		if corner == "" && len(body) > 2 && isIndex(body[1:], 0) { // the columns may be named by any numbers
			return []cut{{0, 0}, {1, 1}}
		}
	}
	if width > 1 && isLabels(body) {
		return []cut{{0, 1}}
	}
	cuts := []cut{{0, 0}}
	named := false
	if len(headings) > 0 && width > 1 {
		header := &headings[len(headings)-1]
		named = header.width == width
		if corner := header.cell(0).Text; named && (corner == "" || corner == "Unnamed: 0") && header.words >= width-1 {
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
	if !named && len(body) > 1 && top.counts(0, 0) {
		cuts = append(cuts, cut{1, 0})
	}
	return cuts
}

// isIndex reports whether the first cells of rows are from, from+1 and so on.
func isIndex(rows []row, from int) bool {
	return rows[0].cell(0).Text == strconv.Itoa(from) &&
		!slices.ContainsFunc(rows[1:], func(r row) bool { return r.margin > 0 || !r.counting })
}

func isLabels(rows []row) bool {
	return !slices.ContainsFunc(rows, func(r row) bool { return r.margin > 0 || !r.labelled })
}

// misfit explains why a frame does not have the shape, at the first cell too
// many if there is one. A cell that is no number is explained instead.
func (t *table) misfit(f frame, shape []int, headings []row, c cut) error {
	rows, columns := tableShape(shape)
	blamed := 0
	if f.rows > rows && f.columns == columns {
		blamed = rows * columns
	} else if f.rows == rows && f.columns > columns {
		blamed = columns
	}
	var at sheet.Pos
	err := t.eachCell(f, func(c sheet.Cell) error {
		if blamed == 0 {
			at = c.Pos
		}
		blamed--
		return nil
	})
	if err != nil {
		return err
	}
	message := wrongShape([]int{f.rows, f.columns}, shape)
	if len(squeeze(shape)) > 2 {
		message += fmt.Sprintf(", as %s of %d", words.PlainPlural(rows, "row"), columns)
	}
	if len(headings) > 0 {
		word := headings[len(headings)-1].word
		message += fmt.Sprintf(" (line %d is not counted, as %s is not a number)", word.Line, sheet.Quote(word.Text))
	}
	if c.header > 0 {
		message += " (the header row and the index column are not counted)"
	} else if c.index > 0 {
		message += " (the index column is not counted)"
	}
	return at.Errorf("%s", message)
}
