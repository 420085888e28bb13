package eventfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/systole/systole/internal/sheet"
)

// A tableReader reads CSV under its latest header.
type tableReader struct {
	im      *importer
	columns []column
	cells   []sheet.Cell
}

// findHeader returns a reader if the current line is a header. If the line
// names some columns but not enough, incomplete says what it lacks.
func (im *importer) findHeader(delimiters []byte) (t *tableReader, incomplete error) {
	for _, delimiter := range delimiters {
		columns := headerColumns(im.headerCells(delimiter))
		if delimiter == sheet.Spaces && slices.Contains(columns, colUnknown) && len(delimiters) > 1 {
			continue // more likely a sentence
		}
		missing, known := missingColumn(columns)
		if missing == colUnknown {
			im.delimiter = delimiter
			return &tableReader{im: im}, nil
		}
		if known >= 2 && incomplete == nil {
			incomplete = im.lines.Pos().Errorf("the header has no column %q; events need tick, re and value", columnNames[missing])
		}
	}
	return nil, incomplete
}

// headerCells splits the current line as a header, which NumPy marks as a comment.
func (im *importer) headerCells(delimiter byte) []sheet.Cell {
	line := im.lines.Text()
	if rest := strings.TrimLeft(line, "#%"); rest != line {
		line = strings.Repeat(" ", len(line)-len(rest)) + rest
	}
	cells := sheet.TrimEmpty(sheet.Split(line, delimiter))
	for i := range cells {
		cells[i].Line = im.lines.Pos().Line
	}
	return cells
}

// headerColumns names each cell. A column under its own name displaces one under an alias.
func headerColumns(cells []sheet.Cell) []column {
	columns := make([]column, len(cells))
	var own [numColumns]bool
	for i, c := range cells {
		columns[i] = columnNamed(c.Text)
		if columns[i] != colUnknown && strings.EqualFold(c.Text, columnNames[columns[i]]) {
			own[columns[i]] = true
		}
	}
	for i, c := range columns {
		if c != colUnknown && own[c] && !strings.EqualFold(cells[i].Text, columnNames[c]) {
			columns[i] = colUnknown
		}
	}
	return columns
}

// missingColumn returns a column that events need and columns lack, or
// colUnknown, and counts the columns that are known.
func missingColumn(columns []column) (missing column, known int) {
	var has [numColumns]bool
	for _, c := range columns {
		if c != colUnknown {
			has[c] = true
			known++
		}
	}
	has[colTick] = has[colTick] || has[colTime]
	needed := []column{colTick, colRe, colValue}
	if has[colKind] && !has[colRe] && !has[colValue] && (has[colResource] || has[colPE]) {
		needed = needed[:1] // arrivals and completions alone
	}
	for _, c := range needed {
		if !has[c] {
			return c, known
		}
	}
	return colUnknown, known
}

func (t *tableReader) readLine() (err error) {
	im := t.im
	if t.columns == nil {
		return t.setHeader()
	}
	r := row{at: im.lines.Pos()}
	comment := sheet.IsComment(im.lines.Text())
	if comment {
		t.cells = sheet.Split(im.lines.Text(), im.delimiter)
	} else {
		t.cells, err = im.lines.AppendCells(t.cells[:0], im.delimiter)
		if err != nil {
			return err
		}
	}
	if !comment && len(sheet.TrimEmpty(t.cells)) == 0 {
		return nil
	}
	shapeErr := t.fill(&r)
	e, value, err := im.parse(&r)
	err = cmp.Or(shapeErr, err)
	if err == nil {
		return im.keep(&r, &e, value) // even if its first name starts as a comment does
	}
	if missing, _ := missingColumn(headerColumns(im.headerCells(im.delimiter))); missing == colUnknown {
		return t.setHeader() // of the next of several files joined together
	}
	if comment {
		im.noteComment()
		return nil
	}
	return err
}

func (t *tableReader) setHeader() error {
	cells := t.im.headerCells(t.im.delimiter)
	t.columns = headerColumns(cells)
	var unknown []string
	for i, c := range t.columns {
		switch repeated := slices.Index(t.columns, c) < i; {
		case c == colUnknown, repeated && c.isLenient():
			t.columns[i] = colUnknown
			unknown = append(unknown, sheet.Quote(cells[i].Text))
		case repeated:
			return cells[i].Errorf("the header has two columns for %q", columnNames[c])
		}
	}
	if len(unknown) > 0 {
		t.im.notes.Addf(t.im.lines.Pos(), "skipped unknown columns: %s", strings.Join(unknown[:min(len(unknown), 20)], ", "))
	}
	return nil
}

// fill deals the cells out to their columns.
func (t *tableReader) fill(r *row) error {
	cells := t.cells
	for _, c := range t.columns {
		if len(cells) == 0 {
			if mayBeLeftOff(c, r) {
				continue
			}
			return r.at.Errorf("the row ends before its %s: it has %d of the header's %d cells", columnNames[c], len(t.cells), len(t.columns))
		}
		cell := cells[0]
		cells = cells[1:]
		if t.im.delimiter == ',' && (c == colPE || c == colPoint || c == colElement || c == colTo) {
			cell, cells = rejoin(cell, cells)
		}
		if t.im.delimiter == sheet.Spaces && (c == colTick || c == colTime) && len(cells) > 0 && len(t.cells) > len(t.columns) && unitNamed(cells[0].Text) > 0 {
			cell.Text += " " + cells[0].Text
			cells = cells[1:]
		}
		if c != colUnknown {
			r.cells[c] = cell
		}
	}
	if i := slices.IndexFunc(cells, func(c sheet.Cell) bool { return c.Text != "" }); i >= 0 {
		return cells[i].Errorf("%s is beyond the header's %d columns", sheet.Quote(cells[i].Text), len(t.columns))
	}
	return nil
}

// mayBeLeftOff reports whether a row may end before c, as Excel ends rows
// whose last cells are empty.
func mayBeLeftOff(c column, r *row) bool {
	kind := r.cells[colKind].Text
	if strings.EqualFold(kind, "arrival") || strings.EqualFold(kind, "completion") {
		return true
	}
	return c == colUnknown || c.isLenient() || c == colDomain || c == colResource || c == colResourceKind || c == colTo && !strings.EqualFold(kind, "eject")
}

// rejoin mends coordinates that were written without quotes, such as (1,1,2).
func rejoin(cell sheet.Cell, rest []sheet.Cell) (sheet.Cell, []sheet.Cell) {
	isClosed := func(text string) bool { return strings.HasSuffix(text, ")") || strings.HasSuffix(text, "]") }
	if isClosed(cell.Text) || !strings.ContainsAny(cell.Text, "([") {
		return cell, rest
	}
	joined := cell
	for i, next := range rest[:min(len(rest), 8)] {
		joined.Text += "," + next.Text
		if isClosed(next.Text) {
			return joined, rest[i+1:]
		}
	}
	return cell, rest
}
