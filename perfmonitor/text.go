package perfmonitor

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A page is a report being laid out. Everything put on it is made printable
// first, since names come from traces and end up on terminals.
type page struct{ text strings.Builder }

func (p *page) linef(format string, args ...any) {
	p.text.WriteString(printable(fmt.Sprintf(format, args...)))
	p.text.WriteByte('\n')
}

// gap ends a paragraph, if there is one.
func (p *page) gap() {
	if text := p.text.String(); text != "" && !strings.HasSuffix(text, "\n\n") {
		p.text.WriteByte('\n')
	}
}

// table adds a paragraph of columns. The first row holds the headings; a column
// is aligned left if its heading starts with '<', and left out if it has no
// other text. A table of headings alone is left out too.
func (p *page) table(rows [][]string) {
	headings := rows[0]
	widths, left := make([]int, len(headings)), make([]bool, len(headings))
	for _, row := range rows[1:] {
		for i := range row {
			row[i] = printable(row[i])
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	for i, heading := range headings {
		heading, left[i] = strings.CutPrefix(heading, "<")
		headings[i] = printable(heading)
		if widths[i] > 0 {
			widths[i] = max(widths[i], utf8.RuneCountInString(headings[i]))
		}
	}
	if len(rows) > 1 {
		p.gap()
		for _, row := range rows {
			p.row(row, widths, left)
		}
		p.gap()
	}
}

func (p *page) row(cells []string, widths []int, left []bool) {
	spaces := 0 // owed before the next text, so that no line ends in any
	for i, cell := range cells {
		if widths[i] == 0 {
			continue
		}
		padding := widths[i] - utf8.RuneCountInString(cell)
		if !left[i] {
			spaces, padding = spaces+padding, 0
		}
		if cell != "" {
			p.text.WriteString(strings.Repeat(" ", spaces))
			p.text.WriteString(cell)
			spaces = 0
		}
		spaces += padding + 2
	}
	p.text.WriteByte('\n')
}

func (p *page) notes(notes []string) {
	for _, note := range notes {
		p.linef("note: %s", note)
	}
}

func (p *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, strings.TrimRight(p.text.String(), "\n")+"\n")
	return err
}

// printable spells control characters and invalid UTF-8 as Go escapes.
func printable(s string) string {
	unsafe := func(r rune) bool { return r == utf8.RuneError || !unicode.IsGraphic(r) }
	if !strings.ContainsFunc(s, unsafe) {
		return s
	}
	quoted := strconv.QuoteToGraphic(s)
	return quoted[1 : len(quoted)-1]
}

func count(n uint64) string { return strconv.FormatUint(n, 10) }

// countIfAny leaves a zero blank.
func countIfAny(n uint64) string {
	if n == 0 {
		return ""
	}
	return count(n)
}

// figure rounds x to four digits, but never in its whole part.
func figure(x float64) string {
	if size := math.Abs(x); size >= 1000 && size < 1e15 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 4, 64)
}

func percent(x float64) string { return strconv.FormatFloat(100*x, 'f', 1, 64) + "%" }

func plural[T int | uint64](n T, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
