package floorplan

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/systole/systole/internal/terminal"
)

// Options say what a terminal can show.
type Options struct {
	Color bool // use ANSI colours
	Width int  // the columns to stay within; 160 if zero
}

// tallest is the most rows of PEs that are drawn one by one.
const tallest = 64

// A Style is the parameters of an ANSI escape sequence.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Green  Style = "32"
	Purple Style = "35"
	Alarm  Style = "1;97;41"
)

// A Canvas gathers text for a terminal.
type Canvas struct {
	Options
	strings.Builder
	spaces int // owed before the next text, so that no line ends in them
}

// NewCanvas returns an empty canvas.
func NewCanvas(opts Options) *Canvas {
	opts.Width = max(cmp.Or(opts.Width, 160), 20)
	return &Canvas{Options: opts}
}

func (c *Canvas) put(s Style, text string) {
	if text == "" {
		return
	}
	c.WriteString(strings.Repeat(" ", c.spaces))
	c.spaces = 0
	if c.Color && s != Plain {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	c.WriteString(text)
}

// EndLine starts a new line.
func (c *Canvas) EndLine() {
	c.spaces = 0
	c.WriteByte('\n')
}

// Line draws a whole line.
func (c *Canvas) Line(s Style, format string, args ...any) {
	c.put(s, fmt.Sprintf(format, args...))
	c.EndLine()
}

// Flush writes all that was drawn.
func (c *Canvas) Flush(w io.Writer) error {
	_, err := io.WriteString(w, c.String())
	return err
}

// Width returns the columns that text takes.
func Width(text string) int { return utf8.RuneCountInString(text) }

// halves returns each PE's distance from the left edge, in half cells, and the width of the whole.
func (a *Array) halves() (lefts []int, total int) {
	lefts = make([]int, len(a.Places))
	for i, place := range a.Places {
		lefts[i] = 2*(place%a.Cols) + a.Shear*(place/a.Cols)
	}
	least := slices.Min(lefts)
	for i := range lefts {
		lefts[i] -= least
	}
	return lefts, slices.Max(lefts) + 2
}

// A Text is some characters in one style.
type Text struct {
	Style Style
	Chars string
}

// DrawCells draws the lines of each PE in cells of an even width, unless they
// would not fit. Rows of cells with several lines are set apart.
func (c *Canvas) DrawCells(a *Array, cell int, labelled bool, lines func(pe int) []Text) bool {
	lefts, total := a.halves()
	margin := 0
	labelled = labelled && a.RowLabels != nil
	if labelled {
		for _, label := range a.RowLabels {
			margin = max(margin, Width(label)+1)
		}
	}
	if margin+total*cell/2 > c.Width || a.Rows > tallest {
		return false
	}
	if labelled && a.Shear == 0 {
		c.spaces = margin
		for _, label := range a.ColLabels {
			c.put(Faint, fmt.Sprintf("%*s", cell-1, label))
			c.spaces = 1
		}
		c.EndLine()
	}
	for first, end := 0, 0; first < len(a.PEs); first = end {
		row, height := a.Places[first]/a.Cols, 0
		var cells [][]Text
		for ; end < len(a.PEs) && a.Places[end]/a.Cols == row; end++ {
			cells = append(cells, lines(end))
			height = max(height, len(cells[end-first]))
		}
		for y := range height {
			if labelled {
				c.put(Faint, fmt.Sprintf("%*s", margin-1, a.RowLabels[row]))
				c.spaces = 1
			}
			x := 0
			for i, texts := range cells {
				if y < len(texts) {
					left := lefts[first+i] * cell / 2
					c.spaces += left - x
					c.put(texts[y].Style, texts[y].Chars)
					x = left + Width(texts[y].Chars)
				}
			}
			c.EndLine()
		}
		if height > 1 && end < len(a.PEs) {
			c.EndLine()
		}
	}
	return true
}

// DrawMiniature draws two characters for each square block of PEs, as many to a
// block as it takes to fit. It returns the side of a block.
func (c *Canvas) DrawMiniature(a *Array, draw func(pes []int) Text) int {
	lefts, total := a.halves()
	side := max((total+min(c.Width, tallest)-1)/min(c.Width, tallest), (2*a.Rows+tallest-1)/tallest)
	columns := (total + 2*side - 1) / (2 * side)
	blocks := make([][]int, columns*((a.Rows+side-1)/side))
	for i, place := range a.Places {
		at := place/a.Cols/side*columns + lefts[i]/(2*side)
		blocks[at] = append(blocks[at], i)
	}
	for row := range slices.Chunk(blocks, columns) {
		for _, pes := range row {
			if len(pes) == 0 {
				c.spaces += 2
				continue
			}
			p := draw(pes)
			c.put(p.Style, p.Chars+p.Chars)
		}
		c.EndLine()
	}
	return side
}

var shades = []string{"·", "░", "▒", "▓", "█"}

// Shade gives a share of nothing the first shade, and each quarter another.
func Shade(share float64) string {
	if share <= 0 {
		return shades[0]
	}
	return shades[1+min(int(share*4), 3)]
}

// DescribeBlock ends the legend of a miniature whose blocks have that side.
func DescribeBlock(side int) string {
	if side == 1 {
		return ""
	}
	return fmt.Sprintf("; a block is %d×%d PEs", side, side)
}

// DomainPrefix begins a line about a domain, which may have no name.
func DomainPrefix(domain string) string {
	if domain == "" {
		return ""
	}
	return terminal.Escape(domain) + ": "
}

// Share returns part as a share of whole, from 0 to 1.
func Share(part, whole uint64) float64 {
	if whole == 0 {
		return 0
	}
	return min(float64(part)/float64(whole), 1)
}

// WrapAt narrows a list of PEs to some columns, if it then is not too tall.
func (a *Array) WrapAt(columns int) {
	if rows := (len(a.PEs) + columns - 1) / columns; columns < a.Cols && rows <= tallest {
		a.Rows, a.Cols = rows, columns
	}
}
