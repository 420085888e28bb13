package floorplan

import (
	"fmt"
	"io"
	"slices"

	"github.com/systole/systole/trace"
)

// heat returns a colour of the 256-colour palette, from dark blue to yellow, and one that reads on it.
func heat(share float64) (color, ink int) {
	ramp := []int{17, 18, 24, 30, 36, 72, 78, 114, 149, 185, 227}
	step := int(min(max(share, 0), 1)*10 + 0.5)
	if step < 4 {
		return ramp[step], 231
	}
	return ramp[step], 16
}

// WriteHeatMap draws the utilization of the PEs in a tally, a map for each domain:
// in per cent where that fits, and else in shades. The mappings, which may be nil,
// say which arrays are hexagonal. If the tally has no PEs it writes nothing.
func WriteHeatMap(w io.Writer, tally trace.Tally, mappings []trace.Mapping, opts Options) error {
	var f Floor
	for _, counts := range tally.Counts {
		if at, ok := SiteOf(counts.Resource); ok {
			f.Add(at, Share(counts.Busy, tally.Ticks))
		}
	}
	c := NewCanvas(opts)
	for i, a := range f.Arrays(mappings) {
		if i > 0 {
			c.EndLine()
		}
		c.Line(Bold, "%sutilization of each PE, in %%", DomainPrefix(a.Domain))
		c.drawHeat(a)
	}
	return c.Flush(w)
}

func (c *Canvas) drawHeat(a *Array) {
	cell := 4
	for _, label := range a.ColLabels {
		cell = max(cell, (Width(label)+2)/2*2)
	}
	if a.Cols <= tallest/2 && c.DrawCells(a, cell, true, func(pe int) []Text {
		color, ink := heat(a.Busy[pe])
		return []Text{{Style(fmt.Sprintf("48;5;%d;38;5;%d", color, ink)), fmt.Sprintf("%*.0f", cell-1, 100*a.Busy[pe])}}
	}) {
		c.describeOrder(a)
		return
	}
	most := max(slices.Max(a.Busy), 1e-9)
	side := c.DrawMiniature(a, func(pes []int) Text {
		var mean float64
		for _, pe := range pes {
			mean += a.Busy[pe] / most / float64(len(pes))
		}
		color, _ := heat(mean)
		return Text{Style(fmt.Sprintf("38;5;%d", color)), Shade(mean)}
	})
	c.Line(Faint, "· idle  ░ under %.3g  ▒ under %.3g  ▓ under %.3g  █ up to %.3g%s", 25*most, 50*most, 75*most, 100*most, DescribeBlock(side))
	c.describeOrder(a)
}

// describeOrder says which PEs a map holds, where its labels do not.
func (c *Canvas) describeOrder(a *Array) {
	if a.RowLabels == nil || a.Shear != 0 || a.Cols > tallest/2 {
		c.Line(Faint, "PEs %s to %s", a.PEs[0].PEString(), a.PEs[len(a.PEs)-1].PEString())
	}
}
