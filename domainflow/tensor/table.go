package tensor

import (
	"io"
	"math"
	"slices"
	"strings"

	"github.com/systole/systole/internal/sheet"
)

// A row is a line of a table with something in it.
type row struct {
	cells   []sheet.Cell
	width   int // cells up to the last that is not empty
	numbers int
	words   int // cells that are neither numbers nor empty
}

// A table is a file split at one delimiter.
type table struct {
	delimiter byte
	rows      []row
	notes     sheet.Notes
	err       error // what stopped the split
}

// readTable reads rows of numbers. Only a comma can both split cells and stand
// within them, so only there may two readings fit; the shape must choose.
func readTable(text string, shape []int, notes *sheet.Notes) (*Tensor, error) {
	tables := likeliest(text, notes.File)
	chosen := tables[0]
	t, err := chosen.read(shape)
	if last := tables[len(tables)-1]; chosen.delimiter == ',' && last.delimiter == sheet.Spaces && !chosen.hasHeader() {
		switch other, otherErr := last.read(shape); {
		case otherErr != nil:
		case err != nil:
			chosen, t, err = last, other, nil
		case !sameValues(t, other):
			return nil, chosen.rows[len(chosen.rows)-1].cells[0].Errorf("the commas may separate cells or be decimal commas; " +
				"add a first line sep=, for cells or sep=; for decimal commas")
		}
	}
	notes.List = chosen.notes.List
	return t, err
}

func sameValues(a, b *Tensor) bool {
	return slices.Equal(a.Ints, b.Ints) &&
		slices.EqualFunc(a.Floats, b.Floats, func(x, y float64) bool { return math.Float64bits(x) == math.Float64bits(y) })
}

// likeliest splits text at each delimiter in it, and returns the tables that
// have the most rows of numbers.
func likeliest(text, name string) []*table {
	var best []*table
	most := -1
	for _, delimiter := range []byte{'\t', ';', ',', '|', sheet.Spaces} {
		if delimiter != sheet.Spaces && strings.IndexByte(text, delimiter) < 0 {
			continue
		}
		t := &table{delimiter: delimiter, notes: sheet.Notes{File: name}}
		declared := t.split(text)
		switch score := t.score(); {
		case declared:
			return []*table{t}
		case delimiter != sheet.Spaces && score > 0 && !t.hasColumns():
			// The delimiter stood only in a title or a comment.
		case score > most:
			best, most = []*table{t}, score
		case score == most:
			best = append(best, t)
		}
	}
	return best
}

// split fills the table, and reports whether the text declared its delimiter.
func (t *table) split(text string) (declared bool) {
	lines := sheet.NewScanner(strings.NewReader(text), len(text)+2)
	var cells []sheet.Cell
	for lines.Scan() {
		if delimiter, ok := sheet.DeclaredDelimiter(lines.Text()); ok && len(t.rows) == 0 {
			t.delimiter, declared = delimiter, true
			continue
		}
		if sheet.IsComment(lines.Text()) {
			t.notes.Addf(lines.Pos(), "skipped comments, from this line on")
			continue
		}
		cells, t.err = lines.AppendCells(cells[:0], t.delimiter)
		if t.err != nil {
			return declared
		}
		if r := t.newRow(cells); r.width > 0 {
			t.rows = append(t.rows, r)
		} else if len(cells) > 1 {
			t.notes.Addf(lines.Pos(), "skipped rows of empty cells, from this line on")
		}
	}
	t.err = lines.Err()
	return declared
}

func (t *table) newRow(cells []sheet.Cell) row {
	var r row
	for i := 0; i < len(cells); i++ {
		c := &cells[i]
		if c.Text == "" {
			continue
		}
		if isNumber(c.Text) {
			r.numbers++
			continue
		}
		// A comment may follow the numbers of a row.
		if before, _, ok := strings.Cut(" "+c.Text, " #"); ok && sheet.IsComment(c.Text[len(before):]) {
			before = strings.TrimSpace(before)
			if isNumber(before) || before == "" && r.numbers > 0 {
				t.notes.Addf(sheet.Pos{Line: c.Line}, "skipped comments, from this line on")
				c.Text, cells = before, cells[:i+1]
				i--
				continue
			}
		}
		r.words++
	}
	r.cells, r.width = slices.Clone(cells), len(sheet.TrimEmpty(cells))
	return r
}

func isNumber(text string) bool {
	if _, ok := sheet.Point.Plain(text); ok {
		return true
	}
	_, ok := truth(text)
	return ok || sheet.Notations(text) != 0
}

// score counts the rows of numbers alone or, failing those, the rows that have
// a label and then numbers.
func (t *table) score() int {
	var pure, labelled int
	for _, r := range t.rows {
		if r.words == 0 {
			pure++
		} else if r.words == 1 && r.numbers > 0 {
			labelled = 1
		}
	}
	if pure > 0 {
		return 1 + pure
	}
	return labelled
}

func (t *table) hasColumns() bool {
	return slices.ContainsFunc(t.rows, func(r row) bool { return r.numbers > 0 && len(r.cells) > 1 })
}

// hasHeader reports whether words head each column, which shows the delimiter
// to be one. In a title, a space would follow a comma.
func (t *table) hasHeader() bool {
	i := slices.IndexFunc(t.rows, func(r row) bool { return r.words == 0 })
	if i < 1 || t.rows[i].width < 2 || t.rows[i-1].width != t.rows[i].width {
		return false
	}
	first, second := t.rows[i-1].cells[0], t.rows[i-1].cells[1]
	return first.Text == "" || second.Col == first.Col+len(first.Text)+1
}

func (t *table) read(shape []int) (*Tensor, error) {
	if t.err != nil {
		return nil, t.err
	}
	data, err := t.frame(shape)
	if err != nil {
		return nil, err
	}
	var poll sheet.Poll
	for _, cells := range data {
		for i, c := range cells {
			if digit, ok := truth(c.Text); ok {
				t.notes.Addf(c.Pos, "read true as 1 and false as 0")
				cells[i].Text = digit
			} else if err := poll.Add(c); err != nil {
				return nil, err
			}
		}
	}
	notation, err := poll.Result(t.delimiter, &t.notes)
	if err != nil {
		return nil, err
	}
	all := numbers{floats: make([]float64, 0, len(data)*len(data[0]))}
	for _, cells := range data {
		for _, c := range cells {
			plain, ok := notation.Plain(c.Text)
			if !ok {
				return nil, c.Errorf("%s is not a number", sheet.Quote(c.Text))
			}
			if c.Text[0] == '(' || c.Text[len(c.Text)-1] == '-' {
				t.notes.Addf(c.Pos, "read numbers such as %s as negative", sheet.Quote(c.Text))
			}
			if err := all.add(c, plain); err != nil {
				return nil, err
			}
		}
	}
	return all.tensor(&t.notes), nil
}

func (t *Tensor) writeTable(w io.Writer, delimiter byte) error {
	_, columns := tableShape(t.Shape)
	var b []byte
	for i := range t.Len() {
		v, _ := t.Value(i)
		end := delimiter
		if (i+1)%columns == 0 {
			end = '\n'
		}
		b = append(appendNumber(b[:0], v), end)
		if _, err := w.Write(b); err != nil {
			return err
		}
	}
	return nil
}
