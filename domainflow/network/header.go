package network

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/internal/suggest"
)

// A column is one of the sizes that follow a layer's name. They go by position,
// because SCALE-Sim's files spell their headings in many ways, some of them wrong.
type column struct {
	what     string   // for messages
	headings []string // the usual ones, as heading returns them
}

var (
	sideHeadings   = []string{"ifmapheight", "ifmapwidth", "inputheight", "inputwidth", "height", "width", "h", "w"}
	filterHeadings = []string{"filterheight", "filterwidth", "fh", "fw"}

	convolutionColumns = []column{
		{"the ifmap's height", sideHeadings}, {"the ifmap's width", sideHeadings},
		{"the filter's height", filterHeadings}, {"the filter's width", filterHeadings},
		{"the number of channels", []string{"channels", "channel", "numchannels"}},
		{"the number of filters", []string{"numfilter", "numfilters", "filters"}},
		{"the stride", []string{"strides", "stride"}},
	}
	productColumns = []column{{"M", []string{"m"}}, {"N", []string{"n"}}, {"K", []string{"k"}}}

	nameHeadings = []string{"layername", "layer", "name", "layers"}
)

// An option is a column after the sizes, which goes by its heading.
type option string

const (
	batchOption    option = "batch"
	paddingOption  option = "padding"
	groupsOption   option = "groups"
	sparsityOption option = "sparsity"
)

var optionHeadings = map[string]option{
	"batch": batchOption, "batchsize": batchOption, "batches": batchOption,
	"padding": paddingOption, "pad": paddingOption,
	"groups": groupsOption, "group": groupsOption,
	"sparsity": sparsityOption,
}

// heading reduces the text of a header's cell to its letters, in lower case.
func heading(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
}

// namesColumn reports whether text is the usual heading of a size.
func namesColumn(text string) bool {
	return slices.ContainsFunc(slices.Concat(convolutionColumns, productColumns), func(c column) bool {
		return slices.Contains(c.headings, heading(text))
	})
}

func namesOption(text string) bool { return optionHeadings[heading(text)] != "" }

func isNameHeading(c sheet.Cell) bool { return slices.Contains(nameHeadings, heading(c.Text)) }

// isHeader reports whether a row has no numbers, and the usual headings of some sizes.
func (r row) isHeader() bool {
	known := 0
	for _, c := range r.cells {
		if namesColumn(c.Text) {
			known++
		}
	}
	return known >= 2 && countNumbers(r.cells[:min(len(r.cells), 1+len(productColumns))]) == 0
}

// A header says where the cells of the rows below it are. The zero header suits a file with none.
type header struct {
	name    int      // the column of the names, which the sizes follow
	sizes   []column // nil if each row's length must tell
	options map[option]int
	titles  row
}

func readHeader(r row, notes *sheet.Notes) (header, error) {
	h := header{options: map[option]int{}, titles: r}
	firstSize := slices.IndexFunc(r.cells, func(c sheet.Cell) bool { return namesColumn(c.Text) })
	if firstSize > 0 && isNameHeading(r.cells[firstSize-1]) {
		h.name = firstSize - 1
	}
	for i, c := range r.cells {
		o, ok := optionHeadings[heading(c.Text)]
		if _, twice := h.options[o]; twice {
			return h, c.Errorf("there are two columns of %s", o)
		}
		if ok {
			h.options[o] = i
		}
	}

	if c := r.cell(h.name); namesColumn(c.Text) || namesOption(c.Text) {
		return h, c.Errorf("the column %s stands where the layers' names must", sheet.Quote(c.Text))
	}
	h.sizes = sizesUnder(r.cells[h.name+1:])
	for i, size := range h.sizes {
		c := r.cell(h.name + 1 + i)
		if namesOption(c.Text) || isNameHeading(c) {
			return h, c.Errorf("the column %s stands where %s must; sizes go by their position", sheet.Quote(c.Text), size.what)
		}
		if namesColumn(c.Text) && !slices.Contains(size.headings, heading(c.Text)) {
			notes.Addf(c.Pos, "read the column %s as %s; sizes go by their position", sheet.Quote(c.Text), size.what)
		}
	}
	return h, nil
}

// sizesUnder tells from the headings after the name whether rows are products or
// convolutions. It returns nil if they do not say.
func sizesUnder(cells []sheet.Cell) []column {
	var headings []string
	for _, c := range cells {
		if isEmpty(c) {
			break
		}
		headings = append(headings, heading(c.Text))
	}
	leading := slices.Sorted(slices.Values(headings[:min(len(headings), len(productColumns))]))
	switch {
	case slices.Equal(leading, []string{"k", "m", "n"}):
		return productColumns
	case len(headings) >= len(convolutionColumns), slices.ContainsFunc(leading, func(h string) bool { return slices.Contains(filterHeadings, h) }):
		return convolutionColumns
	}
	return nil
}

// noteUnused tells of the cells after a row's sizes that nothing reads. Those
// beyond a gap are taken for someone's working, unless they look like an option.
func (h header) noteUnused(r row, from int, notes *sheet.Notes) {
	working := false
	for i := from; i < len(r.cells); i++ {
		c := r.cells[i]
		title := h.titles.cell(i).Text
		working = working || isEmpty(c) && title == ""
		if namesOption(title) || isEmpty(c) || isSparsity(c) {
			continue
		}
		hint := suggest.Hint(heading(title), slices.Sorted(maps.Keys(optionHeadings)))
		switch {
		case hint != "":
			notes.Addf(h.titles.cell(i).Pos, "skipped the column %s%s", sheet.Quote(title), hint)
		case working:
		case title != "":
			notes.Addf(h.titles.cell(i).Pos, "skipped the column %s", sheet.Quote(title))
		default:
			notes.Addf(c.Pos, "skipped %s, in a column with no heading", sheet.Quote(c.Text))
		}
	}
}
