package network

import (
	"fmt"
	"html"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/systole/systole/internal/words"
)

// A unit is a multiple in which to show a quantity.
type unit struct {
	name string
	size float64
}

var (
	energyUnits = []unit{{"pJ", 1}, {"nJ", 1e3}, {"µJ", 1e6}, {"mJ", 1e9}, {"J", 1e12}}
	byteUnits   = []unit{{"bytes", 1}, {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}, {"TiB", 1 << 40}}
	countUnits  = []unit{{"", 1}, {"thousands", 1e3}, {"millions", 1e6}, {"billions", 1e9}, {"trillions", 1e12}}
)

// unitFor returns the largest of the units that is no more than x, or else the first.
func unitFor(x float64, units []unit) unit {
	for _, u := range slices.Backward(units) {
		if x >= u.size {
			return u
		}
	}
	return units[0]
}

// A part is one colour of a stacked bar.
type part struct {
	name, colour string
	of           func(entry) float64
}

// A panel has a bar for each entry, all to one scale.
type panel struct {
	title string
	width float64
	units []unit
	parts []part
}

// The colours are Okabe and Ito's, which the colour-blind can tell apart.
var (
	cycleParts = []part{
		{"computing", "#0072b2", entry.usefulCycles},
		{"filling, draining, unmapped", "#b8c4cc", func(e entry) float64 { return float64(e.Cycles-e.StallCycles) - e.usefulCycles() }},
		{"stalled", "#d55e00", func(e entry) float64 { return float64(e.StallCycles) }},
	}
	trafficParts = []part{
		{"read", "#009e73", func(e entry) float64 { return float64(e.DRAM.ReadBytes) }},
		{"written", "#8fd6bf", func(e entry) float64 { return float64(e.DRAM.WriteBytes) }},
	}
	energyParts = []part{
		{"arithmetic", "#0072b2", func(e entry) float64 { return e.Energy.Arithmetic }},
		{"registers and links", "#56b4e9", func(e entry) float64 { return e.Energy.Registers }},
		{"buffers", "#e69f00", func(e entry) float64 { return e.Energy.Buffers }},
		{"DRAM", "#009e73", func(e entry) float64 { return e.Energy.DRAM }},
	}
	panels = []panel{
		{"Cycles", 400, countUnits, cycleParts},
		{"DRAM traffic", 220, byteUnits, trafficParts},
		{"Energy", 350, energyUnits, energyParts},
	}
)

// usefulCycles is how long the products would take with every PE busy.
func (e entry) usefulCycles() float64 { return float64(e.MACs) / e.pes }

func (p panel) total(e entry) (sum float64) {
	for _, part := range p.parts {
		sum += part.of(e)
	}
	return sum
}

// The chart's measures, in pixels.
const (
	margin      = 24.0
	barsTop     = 140.0
	gutter      = 28.0 // between panels
	valueRoom   = 40.0 // for the number at the end of a bar
	percentRoom = 64.0 // for the column of utilizations
	letterWidth = 6.4  // generous, since the viewer chooses the font

	longestLabel = 80 // letters
)

// WriteChart draws what [WriteTable] lists as an SVG picture, with bars for
// where the cycles, the DRAM traffic and the energy go.
func WriteChart(w io.Writer, name string, reports []*Report) error {
	o, err := overviewOf(name, reports)
	if err != nil {
		return err
	}
	c := &chart{overview: o, pitch: min(max(480/float64(len(o.entries)), 16), 30)}
	x := c.drawLabels()
	for _, p := range panels {
		c.drawPanel(p, x+gutter)
		x += gutter + p.width
	}
	c.text(margin, 36, `font-size="18" font-weight="bold"`, o.title)
	c.text(margin, 58, `font-size="13" fill="#555"`, o.subtitle())
	x = max(x, margin+1.8*textWidth(o.title))

	_, err = fmt.Fprintf(w, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" viewBox="0 0 %.0[1]f %.0[2]f"`+
		` font-family="Helvetica, Arial, sans-serif" font-size="11" fill="#222" role="img">
<title>%s</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, x+margin, c.top(len(o.entries))+margin, html.EscapeString(o.title), &c.body)
	return err
}

func (o overview) subtitle() string {
	if o.total == nil {
		return words.Plural(o.entries[0].MACs, "product") + " on each of " + words.Plural(len(o.entries), "design")
	}
	t := o.total
	return fmt.Sprintf("%s, of which %s stalled · %s utilization · %s of DRAM traffic · %s", words.Plural(t.Cycles, "cycle"),
		words.Commas(t.StallCycles), percent(t.Utilization), words.Size(float64(t.DRAM.ReadBytes)+float64(t.DRAM.WriteBytes)), words.Energy(t.EnergyPJ))
}

type chart struct {
	overview
	pitch float64 // from one entry to the next
	body  strings.Builder
}

// top returns where the row of an entry begins, and baseline where its text stands.
func (c *chart) top(row int) float64      { return barsTop + float64(row)*c.pitch }
func (c *chart) baseline(row int) float64 { return c.top(row) + c.pitch/2 + 4 }

func (c *chart) text(x, y float64, attributes, text string) {
	fmt.Fprintf(&c.body, `<text x="%.1f" y="%.1f" %s>%s</text>`+"\n", x, y, attributes, html.EscapeString(text))
}

func (c *chart) box(x, y, width, height float64, colour string) {
	fmt.Fprintf(&c.body, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>`+"\n", x, y, width, height, colour)
}

func textWidth(text string) float64 { return letterWidth * float64(utf8.RuneCountInString(text)) }

// drawLabels writes the name and the utilization of each entry, and returns where they end.
func (c *chart) drawLabels() (right float64) {
	width := textWidth(c.subject)
	for i, e := range c.entries {
		label := e.label
		if utf8.RuneCountInString(label) > longestLabel {
			label = fmt.Sprintf("%.*s…", longestLabel-1, label)
		}
		c.text(margin, c.baseline(i), "", label)
		width = max(width, textWidth(label))
	}
	right = margin + width + percentRoom
	for i, e := range c.entries {
		c.text(right, c.baseline(i), `text-anchor="end"`, percent(e.Utilization))
	}
	c.text(margin, barsTop-8, `fill="#555"`, c.subject)
	c.text(right, barsTop-8, `fill="#555" text-anchor="end"`, "utilization")
	return right
}

func (c *chart) drawPanel(p panel, left float64) {
	longest := 1.0
	for _, e := range c.entries {
		longest = max(longest, p.total(e))
	}
	u := unitFor(longest, p.units)
	scale := (p.width - valueRoom) / longest

	title := p.title
	if u.name != "" {
		title += ", " + u.name
	}
	c.text(left, barsTop-48, `font-size="13" font-weight="bold"`, title)
	c.drawLegend(p, left)
	step := gridStep(longest / u.size)
	for line := 0.0; line*step*u.size <= longest; line++ {
		x := left + line*step*u.size*scale
		c.box(x-0.5, barsTop-3, 1, c.top(len(c.entries))-barsTop+3, "#e2e2e2")
		c.text(x, barsTop-8, `fill="#555" text-anchor="middle"`, strconv.FormatFloat(line*step, 'g', 6, 64))
	}

	for i, e := range c.entries {
		x := left
		for _, part := range p.parts {
			if width := part.of(e) * scale; width > 0 {
				c.box(x, c.top(i)+0.15*c.pitch, width, 0.7*c.pitch, part.colour)
				x += width
			}
		}
		c.text(x+4, c.baseline(i), `font-size="10" fill="#555"`, threeDigits(p.total(e)/u.size))
	}
}

func (c *chart) drawLegend(p panel, x float64) {
	for _, part := range p.parts {
		c.box(x, barsTop-38, 10, 10, part.colour)
		c.text(x+14, barsTop-29, "", part.name)
		x += 22 + textWidth(part.name)
	}
}

// gridStep returns 1, 2 or 5 times a power of ten, so that an axis has up to five steps.
func gridStep(longest float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(longest/5)))
	for _, multiple := range []float64{1, 2, 5} {
		if longest <= 5*multiple*power {
			return multiple * power
		}
	}
	return 10 * power
}

func threeDigits(x float64) string {
	switch {
	case x >= 100:
		return fmt.Sprintf("%.0f", x)
	case x >= 10:
		return fmt.Sprintf("%.1f", x)
	case x >= 0.1:
		return fmt.Sprintf("%.2f", x)
	}
	return fmt.Sprintf("%.3f", x)
}
