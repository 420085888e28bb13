package tensor

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/internal/words"
)

// A table is text split at one delimiter. It is read twice, first for its
// layout and then for its values, so that nothing is held but those.
type table struct {
	text      *textFile
	tried     byte
	delimiter byte // the one tried, unless a line such as sep=; declares another
	declared  bool
	notes     sheet.Notes

	rows   []row              // those at the top, and then the first of each kind
	total  int                // rows, kept or not
	widths map[int]widthCount // of the rows that have numbers
	pure   int                // rows of numbers alone
	margin int                // the empty columns that were taken off the left of rows
	err    error              // what stopped the survey
}

// A widthCount is how many rows have one width, and the ordinal of the last.
type widthCount struct{ rows, last int }

// topRows is how many rows are kept whatever their kind.
const topRows = 256

// readTable reads rows of numbers. Only a comma can both split cells and stand
// within them, so only there may two readings fit; the shape must choose.
func readTable(text *textFile, shape []int, notes *sheet.Notes) (*Tensor, error) {
	tables := likeliest(text, shape, notes.File)
	chosen, last := tables[0], tables[len(tables)-1]
	ambiguous := chosen.delimiter == ',' && last.delimiter == sheet.Spaces && !chosen.hasHeader()
	t, err := chosen.read(shape)
	if ambiguous {
		switch other, otherErr := last.read(shape); {
		case otherErr != nil:
		case err != nil:
			notes.List = last.notes.List
			return other, nil //nolint:nilerr // the other reading fits
		case !sameValues(t, other):
			return nil, chosen.rows[len(chosen.rows)-1].start.Errorf("the commas may separate cells or be decimal commas; " +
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

// likeliest surveys text at each delimiter in it, and returns the tables that
// have the most rows of numbers.
func likeliest(text *textFile, shape []int, name string) []*table {
	var best []*table
	most := -1
	for _, delimiter := range []byte{'\t', ';', ',', '|', sheet.Spaces} {
		if delimiter != sheet.Spaces && !text.has[delimiter] {
			continue
		}
		t := &table{text: text, tried: delimiter, notes: sheet.Notes{File: name}, widths: map[int]widthCount{}}
		t.err = t.survey(shape)
		switch score := t.score(); {
		case t.declared:
			return []*table{t}
		case delimiter != sheet.Spaces && score > 0 && !t.hasColumns():
			// The delimiter stood only in a title or a comment.
		case score > most:
			best = []*table{t}
			most = score
		case score == most:
			best = append(best, t)
		}
	}
	return best
}

// scan calls cell for each cell of the text, and endRow after the last of each line.
func (t *table) scan(cell func(sheet.Cell, cellClass) error, endRow func() error) error {
	lines, err := t.text.lines()
	if err != nil {
		return err
	}
	t.delimiter = t.tried
	var started, hasNumber bool
	var cellErr error
	visit := func(c sheet.Cell) bool {
		class := classOf(c.Text)
		commented := false
		if class == wordClass { // a comment may follow the numbers of a row
			if before, ok := cutComment(c.Text); ok && (classOf(before) == numberClass || before == "" && hasNumber) {
				t.notes.Addf(sheet.Pos{Line: c.Line}, "skipped comments, from this line on")
				c.Text, class = before, classOf(before)
				commented = true
			}
		}
		started = started || class != emptyClass
		hasNumber = hasNumber || class == numberClass
		cellErr = cell(c, class)
		return cellErr == nil && !commented
	}
	for lines.Scan() {
		if !started {
			if delimiter, ok := sheet.DeclaredDelimiter(lines.Text()); ok {
				t.delimiter = delimiter
				t.declared = true
				continue
			}
		}
		if sheet.IsComment(lines.Text()) {
			t.notes.Addf(lines.Pos(), "skipped comments, from this line on")
			continue
		}
		hasNumber = false
		err := lines.EachCell(t.delimiter, visit)
		if err := cmp.Or(err, cellErr); err != nil {
			return err
		}
		if err := endRow(); err != nil {
			return err
		}
	}
	return lines.Err()
}

func cutComment(text string) (before string, found bool) {
	before, _, found = strings.Cut(" "+text, " #")
	return strings.TrimSpace(before), found && sheet.IsComment(text[len(before):])
}

// survey sums up the rows, and stops once there are more than the shape could take.
func (t *table) survey(shape []int) error {
	most := mostNumbers(shape)
	kinds := map[rowKind]bool{}
	var r row
	var numbers int
	next := -1 // what the first cell of a counting row holds
	return t.scan(func(c sheet.Cell, class cellClass) error {
		r.add(c, class)
		return nil
	}, func() error {
		defer func() { r = row{cells: r.cells[:0]} }()
		if r.width == 0 {
			if r.length > 1 {
				t.notes.Addf(sheet.Pos{Line: r.start.Line}, "skipped rows of empty cells, from this line on")
			}
			return nil
		}
		first, isCount := parseCount(r.cells[0].Text)
		r.counting = isCount && first == next
		next = -1
		if isCount {
			next = first + 1
		}
		r.ordinal = t.total
		t.count(&r)
		if r.ordinal < topRows || !kinds[r.rowKind] {
			kinds[r.rowKind] = r.ordinal >= topRows
			t.rows = append(t.rows, r.detached())
		}
		numbers += r.numbers
		switch {
		case numbers > most || t.total > most:
			return r.start.Errorf("the data has far more than the %s of shape %s", words.Plural(elementsIn(shape), "element"), formatShape(shape))
		case len(t.rows) > 64*topRows:
			return r.start.Errorf("the rows up to here differ too much to be a table")
		}
		return nil
	})
}

// mostNumbers is more than a table of the shape has with its titles, header and index.
func mostNumbers(shape []int) int { return 3*elementsIn(shape) + 1<<16 }

// parseCount reads a number that could be in an index column.
func parseCount(text string) (n int, ok bool) {
	if len(text) > 18 || len(text) > 1 && text[0] == '0' {
		return 0, false
	}
	for _, c := range []byte(text) {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = 10*n + int(c-'0')
	}
	return n, true
}

func (t *table) count(r *row) {
	t.total++
	if r.words == 0 {
		t.pure++
	}
	if r.numbers > 0 {
		t.countWidth(r, 1)
	}
}

func (t *table) countWidth(r *row, change int) {
	old := t.widths[r.width]
	t.widths[r.width] = widthCount{rows: old.rows + change, last: max(old.last, r.ordinal)}
}

// score counts the rows of numbers alone or, failing those, says whether a row
// has a label and then numbers.
func (t *table) score() int {
	switch {
	case t.pure > 0:
		return 1 + t.pure
	case slices.ContainsFunc(t.rows, func(r row) bool { return r.words == 1 && r.numbers > 0 }):
		return 1
	}
	return 0
}

func (t *table) hasColumns() bool {
	return slices.ContainsFunc(t.rows, func(r row) bool { return r.numbers > 0 && r.length > 1 })
}

// hasHeader reports whether words head each column, which shows the delimiter
// to be one. In a title, a space would follow a comma.
func (t *table) hasHeader() bool {
	i := slices.IndexFunc(t.rows, func(r row) bool { return r.words == 0 })
	if i < 1 || t.rows[i].width < 2 || t.rows[i-1].width != t.rows[i].width {
		return false
	}
	first, second := t.rows[i-1].cell(0), t.rows[i-1].cell(1)
	return first.Text == "" || second.Col == first.Col+len(first.Text)+1
}

func (t *table) read(shape []int) (*Tensor, error) {
	if t.err != nil {
		return nil, t.err
	}
	f, err := t.frame(shape)
	if err != nil {
		return nil, err
	}
	values, poll, err := t.convert(f, sheet.Point)
	if err != nil {
		return nil, err
	}
	notation, err := poll.Result(t.delimiter, &t.notes)
	if err == nil && notation != sheet.Point {
		values, _, err = t.convert(f, notation)
	}
	if err != nil {
		return nil, err
	}
	return values.tensor(&t.notes), nil
}

// convert reads the cells of a frame in one notation. The poll says whether that was the right one.
func (t *table) convert(f frame, notation sheet.Notation) (*numbers, *sheet.Poll, error) {
	values := &numbers{floats: make([]float64, 0, f.rows*f.columns)}
	poll := new(sheet.Poll)
	err := t.eachCell(f, func(c sheet.Cell) error {
		if digit, ok := truth(c.Text); ok {
			t.notes.Addf(c.Pos, "read true as 1 and false as 0")
			c.Text = digit
		}
		if err := poll.Add(c); err != nil {
			return err
		}
		if c.Text[0] == '(' || c.Text[len(c.Text)-1] == '-' {
			t.notes.Addf(c.Pos, "read numbers such as %s as negative", sheet.Quote(c.Text))
		}
		if plain, ok := notation.Plain(c.Text); ok {
			return values.add(c, plain)
		}
		return nil
	})
	return values, poll, err
}

// eachCell visits the cells of a frame, which must all be numbers.
func (t *table) eachCell(f frame, visit func(sheet.Cell) error) error {
	var ordinal, column, visited int
	var filled bool
	var blank error // for the row's first empty cell, once the row proves to have a filled one
	err := t.scan(func(c sheet.Cell, class cellClass) error {
		at := column - t.margin
		column++
		filled = filled || class != emptyClass
		switch {
		case ordinal >= f.top && at < 0 && class == wordClass: // in the margin of the numbers
			return notANumber(c)
		case ordinal < f.top, at < f.left, at >= f.left+f.columns, blank != nil:
			return nil //nolint:nilerr // an empty cell is reported at the end of its row
		case class == emptyClass:
			blank = emptyCell(c, at)
			return nil
		case class == wordClass:
			return notANumber(c)
		}
		visited++
		return visit(c)
	}, func() error {
		if filled && blank != nil {
			return blank
		}
		if filled {
			ordinal++
		}
		column = 0
		filled = false
		blank = nil
		return nil
	})
	if err == nil && visited != f.rows*f.columns {
		return errors.New("the file changed while it was being read")
	}
	return err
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
