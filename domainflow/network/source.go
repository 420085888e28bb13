package network

import (
	"fmt"
	"slices"
	"strings"

	"github.com/systole/systole/internal/words"
)

// Source returns the layer on a design as a program in the block notation.
// Its inputs are ifmap and filter, its sums the recurrence ofmap, and its output result.
func (l Layer) Source(d Design) (string, error) {
	l = l.withDefaults()
	d = d.withDefaults()
	if err := d.check(); err != nil {
		return "", err
	}
	if err := l.check(); err != nil {
		return "", fmt.Errorf("layer %q: %w", l.Name, err)
	}
	t := newLattice(l)
	here := t.point(nil, nil)

	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	line("// Layer %q: %s", l.Name, l.describe())
	line("//")
	line("// Run it with %s", d.runFlags())
	line("var a, b int8;")
	line("var ofmap int32;")
	line("")
	line("input ifmap%s %s {\n    %s\n}", t.ifmapShape(), t.region(t.filters), t.feed())
	line("input %s {\n    b(%s) = filter(%s)\n}", t.region(t.pixels), t.before(t.pixels), listOf(t.groups, t.taps, t.filters))
	line("input %s {\n    ofmap(%s) = 0\n}", t.region(t.taps), t.before(t.taps))
	line("")
	line("compute %s {", t.region(nil))
	line("    %s", t.passAlong("a", t.filters, ""))
	line("    %s", t.passAlong("b", t.pixels, ""))
	line("    %s", t.passAlong("ofmap", t.taps, fmt.Sprintf(" + a(%s) * b(%[1]s)", here)))
	line("}")
	line("")
	line("output %s {\n    result(%s) = ofmap(%s)\n}", t.region(t.taps), listOf(t.groups, t.pixels, t.filters), t.last(t.taps))
	line("")
	line("tau = [%s];", words.JoinInts(t.tau(), ", "))
	line("pe = [%s];", t.pe(d.Dataflow))
	if t.groups != nil {
		line("array = [%d, %d, 1]; // one group at a time", d.Array[0], d.Array[1])
	}
	return b.String(), nil
}

func listOf(counters ...counter) string { return strings.Join(slices.Concat(counters...).names(), ",") }

func (t lattice) ifmapShape() (shape string) {
	for _, s := range t.ifmap {
		shape += fmt.Sprintf("[%d]", s.extent)
	}
	return shape
}

func (l Layer) describe() string {
	text := fmt.Sprintf("%s of %dx%d over %dx%d pixels of %s", words.PlainPlural(l.Filters, "filter"),
		l.FilterHeight, l.FilterWidth, l.Height, l.Width, words.PlainPlural(l.Channels, "channel"))
	if l.Stride > 1 {
		text += fmt.Sprintf(", stride %d", l.Stride)
	}
	if l.Padding > 0 {
		text += fmt.Sprintf(", padding %d", l.Padding)
	}
	if l.Groups > 1 {
		text += fmt.Sprintf(", %d groups", l.Groups)
	}
	if l.Batch > 1 {
		text += fmt.Sprintf(", batch %d", l.Batch)
	}
	return text
}

// runFlags returns the flags of systole run that stand for the design.
func (d Design) runFlags() string {
	flags := fmt.Sprintf("--array %dx%d --fold-order columns", d.Array[0], d.Array[1])
	var buffers []string
	for _, name := range Operands() {
		if bytes, ok := d.Buffers[name]; ok {
			buffers = append(buffers, fmt.Sprintf("%s=%d", name, bytes))
		}
	}
	if buffers != nil {
		flags += " --buffer " + strings.Join(buffers, ",")
	}
	if d.Bandwidth > 0 {
		flags += fmt.Sprintf(" --bandwidth %v", d.Bandwidth)
	}
	return flags
}
