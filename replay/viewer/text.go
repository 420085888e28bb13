package viewer

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

// TextOptions say what a terminal can show. The zero TextOptions give plain text.
type TextOptions struct {
	Color bool // use ANSI colours
	Width int  // the columns to stay within; 160 if zero
}

// tallest is the most rows of PEs that are drawn one by one.
const tallest = 64

// A style is the parameters of an ANSI escape sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	green  style = "32"
	purple style = "35"
	alarm  style = "1;97;41"
)

// A canvas gathers text for a terminal.
type canvas struct {
	TextOptions
	strings.Builder
	spaces int // owed before the next text, so that no line ends in them
}

func newCanvas(opts TextOptions) *canvas {
	opts.Width = max(cmp.Or(opts.Width, 160), 20)
	return &canvas{TextOptions: opts}
}

func (c *canvas) put(s style, text string) {
	if text == "" {
		return
	}
	c.WriteString(strings.Repeat(" ", c.spaces))
	c.spaces = 0
	if c.Color && s != plain {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	c.WriteString(text)
}

func (c *canvas) endLine() {
	c.spaces = 0
	c.WriteByte('\n')
}

func (c *canvas) line(s style, format string, args ...any) {
	c.put(s, fmt.Sprintf(format, args...))
	c.endLine()
}

func (c *canvas) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, c.String())
	return err
}

func width(text string) int { return utf8.RuneCountInString(text) }

// inert quotes a name that could command the terminal.
func inert(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}

// halves returns each PE's distance from the left edge, in half cells, and the width of the whole.
func (a *array) halves() (lefts []int, total int) {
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

// A piece is some text in one style.
type piece struct {
	style style
	text  string
}

// drawCells draws the lines of each PE in cells of an even width, unless they
// would not fit. Rows of cells with several lines are set apart.
func (c *canvas) drawCells(a *array, cell int, labelled bool, lines func(pe int) []piece) bool {
	lefts, total := a.halves()
	margin := 0
	labelled = labelled && a.RowLabels != nil
	if labelled {
		for _, label := range a.RowLabels {
			margin = max(margin, width(label)+1)
		}
	}
	if margin+total*cell/2 > c.Width || a.Rows > tallest {
		return false
	}
	if labelled && a.Shear == 0 {
		c.spaces = margin
		for _, label := range a.ColLabels {
			c.put(faint, fmt.Sprintf("%*s", cell-1, label))
			c.spaces = 1
		}
		c.endLine()
	}
	for first, end := 0, 0; first < len(a.PEs); first = end {
		row, height := a.Places[first]/a.Cols, 0
		var cells [][]piece
		for ; end < len(a.PEs) && a.Places[end]/a.Cols == row; end++ {
			cells = append(cells, lines(end))
			height = max(height, len(cells[end-first]))
		}
		for y := range height {
			if labelled {
				c.put(faint, fmt.Sprintf("%*s", margin-1, a.RowLabels[row]))
				c.spaces = 1
			}
			x := 0
			for i, pieces := range cells {
				if left := lefts[first+i] * cell / 2; y < len(pieces) {
					c.spaces += left - x
					c.put(pieces[y].style, pieces[y].text)
					x = left + width(pieces[y].text)
				}
			}
			c.endLine()
		}
		if height > 1 && end < len(a.PEs) {
			c.endLine()
		}
	}
	return true
}

// drawMiniature draws two characters for each square block of PEs, as many to a
// block as it takes to fit. It returns the side of a block.
func (c *canvas) drawMiniature(a *array, draw func(pes []int) piece) int {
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
			c.put(p.style, p.text+p.text)
		}
		c.endLine()
	}
	return side
}

var shades = []string{"·", "░", "▒", "▓", "█"}

// shade gives a share of nothing the first shade, and each quarter another.
func shade(share float64) string {
	if share <= 0 {
		return shades[0]
	}
	return shades[1+min(int(share*4), 3)]
}

// heat returns a colour of the 256-colour palette, from dark blue to yellow, and one that reads on it.
func heat(share float64) (color, ink int) {
	ramp := []int{17, 18, 24, 30, 36, 72, 78, 114, 149, 185, 227}
	step := int(min(max(share, 0), 1)*10 + 0.5)
	if step < 4 {
		return ramp[step], 231
	}
	return ramp[step], 16
}

// WriteHeatMap draws the utilization of the PEs in s, a map for each domain: in
// per cent where that fits, and else in shades. The mappings, which may be nil,
// say which arrays are hexagonal. If s has no PEs it writes nothing.
func WriteHeatMap(w io.Writer, s *perfmonitor.Snapshot, mappings []trace.Mapping, opts TextOptions) error {
	var f floor
	for _, counts := range s.Tally().Counts {
		if at, ok := siteOf(counts.Resource); ok {
			f.add(at, share(counts.Busy, s.Cycles))
		}
	}
	c := newCanvas(opts)
	for i, a := range f.arrays(mappings) {
		if i > 0 {
			c.endLine()
		}
		c.line(bold, "%sutilization of each PE, in %%", domainPrefix(a.Domain))
		c.drawHeat(a)
	}
	return c.writeTo(w)
}

func (c *canvas) drawHeat(a *array) {
	cell := 4
	for _, label := range a.ColLabels {
		cell = max(cell, (width(label)+2)/2*2)
	}
	if a.Cols <= tallest/2 && c.drawCells(a, cell, true, func(pe int) []piece {
		color, ink := heat(a.Busy[pe])
		return []piece{{style(fmt.Sprintf("48;5;%d;38;5;%d", color, ink)), fmt.Sprintf("%*.0f", cell-1, 100*a.Busy[pe])}}
	}) {
		c.describeOrder(a)
		return
	}
	most := max(slices.Max(a.Busy), 1e-9)
	side := c.drawMiniature(a, func(pes []int) piece {
		var mean float64
		for _, pe := range pes {
			mean += a.Busy[pe] / most / float64(len(pes))
		}
		color, _ := heat(mean)
		return piece{style(fmt.Sprintf("38;5;%d", color)), shade(mean)}
	})
	c.line(faint, "· idle  ░ under %.3g  ▒ under %.3g  ▓ under %.3g  █ up to %.3g%s", 25*most, 50*most, 75*most, 100*most, describeBlock(side))
	c.describeOrder(a)
}

// describeOrder says which PEs a map holds, where its labels do not.
func (c *canvas) describeOrder(a *array) {
	if a.RowLabels == nil || a.Shear != 0 || a.Cols > tallest/2 {
		c.line(faint, "PEs %s to %s", a.PEs[0].PEString(), a.PEs[len(a.PEs)-1].PEString())
	}
}

func describeBlock(side int) string {
	if side == 1 {
		return ""
	}
	return fmt.Sprintf("; a block is %d×%d PEs", side, side)
}

func domainPrefix(domain string) string {
	if domain == "" {
		return ""
	}
	return inert(domain) + ": "
}

func share(part, whole uint64) float64 {
	if whole == 0 {
		return 0
	}
	return min(float64(part)/float64(whole), 1)
}
