package network

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/internal/words"
)

// Read reads a topology in SCALE-Sim's form. A row is a layer's name, and then
// either M, N and K, or the ifmap's height and width, the filter's height and
// width, the channels, the filters and the stride. Columns named batch, padding
// and groups may follow. Errors and warnings begin with name and the line.
func Read(name string, r io.Reader) (*Network, error) {
	t := topologyReader{notes: sheet.Notes{File: name}}
	if err := t.read(r); err != nil {
		return nil, sheet.Locate(name, err)
	}
	return &Network{Name: name, Layers: t.layers, Warnings: t.notes.List}, nil
}

type topologyReader struct {
	header header
	layers []Layer
	notes  sheet.Notes
}

func (t *topologyReader) read(r io.Reader) error {
	rows, err := readRows(r)
	if err != nil {
		return err
	}
	first := findHeader(rows)
	for i, r := range rows {
		switch {
		case i == first, i > first && t.startsTable(r):
			t.header, err = readHeader(r, &t.notes)
		case i < first:
			t.noteTitle(r)
		default:
			err = t.readRow(r)
		}
		if err != nil {
			return err
		}
	}
	if len(t.layers) == 0 {
		return errors.New("there are no layers; a row is a name and M, N, K, " +
			"or a name and height, width, filter height, filter width, channels, filters, stride")
	}
	return nil
}

// findHeader returns the index of the header above the first layer, or -1. If no
// row has the usual headings, it is the first with several cells and no numbers.
func findHeader(rows []row) int {
	firstLayer := slices.IndexFunc(rows, func(r row) bool { return countNumbers(r.cells) >= len(productColumns) })
	if firstLayer >= 0 {
		rows = rows[:firstLayer+1]
	}
	if at := slices.IndexFunc(rows, row.isHeader); at >= 0 {
		return at
	}
	return slices.IndexFunc(rows, func(r row) bool { return len(r.cells) > len(productColumns) && countNumbers(r.cells) == 0 })
}

// startsTable tells a later header from a layer with letters in place of its sizes.
func (t *topologyReader) startsTable(r row) bool {
	name := r.cell(t.header.name)
	return r.isHeader() && (isNameHeading(name) || name.Text == t.header.titles.cell(t.header.name).Text)
}

func (t *topologyReader) noteTitle(r row) {
	first := slices.IndexFunc(r.cells, func(c sheet.Cell) bool { return !isEmpty(c) })
	t.notes.Addf(r.line, "skipped rows that have no sizes, such as %s", sheet.Quote(r.cells[first].Text))
}

// readRow adds the layer of a row, unless the row is a title or has only working to its right.
func (t *topologyReader) readRow(r row) error {
	name := r.cell(t.header.name)
	after := r.cells[min(t.header.name+1, len(r.cells)):]
	columns := t.header.sizes
	if columns == nil {
		columns = sizesOf(after)
	}
	filled := slices.DeleteFunc(slices.Clone(after[:min(len(after), len(columns))]), isEmpty)
	if len(filled) == 0 && isEmpty(name) {
		return nil
	}
	// A title may have a comma in it, or be indented. Letters in place of sizes fill more cells.
	if len(filled) < len(productColumns) && !slices.ContainsFunc(filled, startsWithDigit) {
		t.noteTitle(r)
		return nil
	}
	if strings.EqualFold(strings.TrimSuffix(name.Text, ":"), "total") {
		t.notes.Addf(r.line, "skipped the row %s, which is taken for a spreadsheet's sums", sheet.Quote(name.Text))
		return nil
	}
	if strings.Contains(name.Text, "\n") {
		return name.Errorf("this quote is not closed on its line")
	}

	sizes := make([]int, len(columns))
	for i, column := range columns {
		var err error
		sizes[i], err = wholeNumber(r.cell(t.header.name+1+i), column.what, 1)
		if err != nil {
			return err
		}
	}
	l := layerOf(name.Text, sizes)
	if l.Name == "" {
		l.Name = fmt.Sprintf("line%d", r.line.Line)
	}
	if err := t.readOptions(r, &l); err != nil {
		return err
	}
	if len(columns) == len(convolutionColumns) && l.Groups == 0 && strings.Contains(l.Name, "DP") {
		// To SCALE-Sim this is a layer for each channel, each with all the filters.
		l.Groups = l.Channels
		l.Filters *= l.Channels
		t.notes.Addf(name.Pos, "read layers with DP in their names as depthwise, such as %s in %s", sheet.Quote(l.Name), words.Plural(l.Groups, "group"))
	}
	if err := l.withDefaults().check(); err != nil {
		return r.line.Errorf("layer %s: %w", sheet.Quote(l.Name), err)
	}
	t.header.noteUnused(r, t.header.name+1+len(columns), &t.notes)
	t.layers = append(t.layers, l)
	return nil
}

// sizesOf tells a product from a convolution by the cells after its name.
func sizesOf(cells []sheet.Cell) []column {
	if len(cells) > len(productColumns) && countNumbers(cells[len(productColumns):min(len(cells), len(convolutionColumns))]) > 0 {
		return convolutionColumns
	}
	return productColumns
}

func layerOf(name string, sizes []int) Layer {
	if len(sizes) == len(productColumns) {
		return Product(name, sizes[0], sizes[1], sizes[2])
	}
	return Layer{
		Name: name, Height: sizes[0], Width: sizes[1], FilterHeight: sizes[2], FilterWidth: sizes[3],
		Channels: sizes[4], Filters: sizes[5], Stride: sizes[6], RoundUp: true,
	}
}

// readOptions reads the columns that go by their headings. An empty cell keeps the default.
func (t *topologyReader) readOptions(r row, l *Layer) error {
	if _, ok := t.header.options[paddingOption]; ok {
		l.RoundUp = false
	}
	fields := []struct {
		option option
		what   string
		least  int
		value  *int
	}{
		{batchOption, "the batch", 1, &l.Batch},
		{paddingOption, "the padding", 0, &l.Padding},
		{groupsOption, "the number of groups", 1, &l.Groups},
	}
	for _, f := range fields {
		at, ok := t.header.options[f.option]
		if !ok || isEmpty(r.cell(at)) {
			continue
		}
		var err error
		*f.value, err = wholeNumber(r.cell(at), f.what, f.least)
		if err != nil {
			return err
		}
	}
	sparsityAt, hasSparsity := t.header.options[sparsityOption]
	for i, c := range r.cells {
		given := hasSparsity && i == sparsityAt && !isEmpty(c) || i > t.header.name && isSparsity(c)
		if kept, of, _ := strings.Cut(c.Text, ":"); given && kept != of {
			t.notes.Addf(c.Pos, "sparsity such as %s is not modelled, so every layer runs dense", sheet.Quote(c.Text))
		}
	}
	return nil
}

var sparsityRatio = regexp.MustCompile(`^\d+:\d+$`)

func isSparsity(c sheet.Cell) bool { return sparsityRatio.MatchString(c.Text) }
