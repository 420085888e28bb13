package perfmonitor

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/internal/terminal"
)

// A page is a report being laid out. Everything put on it is made printable
// first, since names come from traces and end up on terminals.
type page struct{ text strings.Builder }

func (p *page) linef(format string, args ...any) {
	p.text.WriteString(terminal.Escape(fmt.Sprintf(format, args...)))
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
	if len(rows) == 1 {
		return
	}
	var layout string
	kept := make([][]string, len(rows))
	for i, heading := range rows[0] {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[i] != "" }) {
			continue
		}
		side := "r"
		if strings.HasPrefix(heading, "<") {
			side = "l"
		}
		layout += side
		kept[0] = append(kept[0], strings.TrimPrefix(heading, "<"))
		for n := 1; n < len(rows); n++ {
			kept[n] = append(kept[n], rows[n][i])
		}
	}
	p.gap()
	for _, line := range terminal.Columns(kept, layout) {
		p.text.WriteString(line + "\n")
	}
	p.gap()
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
