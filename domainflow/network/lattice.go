package network

import (
	"fmt"
	"slices"
	"strings"
)

// An index is one of a layer's lattice, which runs from 0.
type index struct {
	name   string
	extent int
}

// A counter is indices that the array sees as the digits of one number, the most
// significant first. A layer is a matrix product over three counters.
type counter []index

// newCounter leaves out the indices that have one value, but keeps the last if all do.
func newCounter(digits ...index) counter {
	c := slices.DeleteFunc(slices.Clone(digits), func(i index) bool { return i.extent == 1 })
	if len(c) == 0 {
		return digits[len(digits)-1:]
	}
	return c
}

// weights returns what each digit counts for.
func (c counter) weights() []int {
	weights := make([]int, len(c))
	weight := 1
	for i, digit := range slices.Backward(c) {
		weights[i] = weight
		weight *= digit.extent
	}
	return weights
}

func (c counter) size() int { return c.weights()[0] * c[0].extent }

// value returns the number that the digits spell, as an expression.
func (c counter) value() string {
	var terms []string
	for i, weight := range c.weights() {
		terms = append(terms, times(weight, c[i].name))
	}
	return strings.Join(terms, " + ")
}

func (c counter) names() (names []string) {
	for _, digit := range c {
		names = append(names, digit.name)
	}
	return names
}

func times(factor int, name string) string {
	if factor == 1 {
		return name
	}
	return fmt.Sprintf("%d*%s", factor, name)
}

// A lattice is the points of a layer, one for each product.
type lattice struct {
	groups  counter // empty if there is one group
	pixels  counter // of the output; weights pass along these
	filters counter // the ifmap passes along these
	taps    counter // a filter's weights; sums pass along these

	ifmap []subscript
}

// A subscript of the ifmap is a sum of multiples of indices, less the padding.
type subscript struct {
	text    string
	extent  int
	escapes bool // at some point it falls outside the tensor
}

func newLattice(l Layer) lattice {
	t := lattice{filters: counter{{"n", l.groupFilters()}}}
	if l.Groups > 1 {
		t.groups = counter{{"g", l.Groups}}
		t.ifmap = []subscript{{text: "g", extent: l.Groups}}
	}
	if l.isProduct() {
		t.pixels = counter{{"m", l.Batch * l.outputHeight() * l.outputWidth()}}
		t.taps = counter{{"k", l.FilterHeight * l.FilterWidth * l.groupChannels()}}
		t.ifmap = append(t.ifmap, subscript{text: "m", extent: t.pixels.size()}, subscript{text: "k", extent: t.taps.size()})
		return t
	}
	image, y, x := index{"i", l.Batch}, index{"y", l.outputHeight()}, index{"x", l.outputWidth()}
	r, s, channel := index{"r", l.FilterHeight}, index{"s", l.FilterWidth}, index{"k", l.groupChannels()}
	t.pixels = newCounter(image, y, x)
	t.taps = newCounter(r, s, channel)
	if image.extent > 1 {
		t.ifmap = append(t.ifmap, subscript{text: image.name, extent: image.extent})
	}
	t.ifmap = append(t.ifmap, l.window(y, r, l.Height), l.window(x, s, l.Width))
	if channel.extent > 1 {
		t.ifmap = append(t.ifmap, subscript{text: channel.name, extent: channel.extent})
	}
	return t
}

// isProduct reports whether the ifmap, as it lies in memory, is a matrix with a
// row for each output pixel.
func (l Layer) isProduct() bool {
	pointwise := l.FilterHeight == 1 && l.FilterWidth == 1 && l.Stride == 1
	byRows := l.FilterHeight == 1 && l.FilterWidth == l.Width && l.Stride == 1
	whole := l.FilterHeight == l.Height && l.FilterWidth == l.Width
	return l.Padding == 0 && (pointwise || byRows || whole)
}

// window returns the place, along a side of the image, that a tap sees from an output pixel.
func (l Layer) window(pixel, tap index, side int) subscript {
	var terms []string
	if pixel.extent > 1 {
		terms = append(terms, times(l.Stride, pixel.name))
	}
	if tap.extent > 1 {
		terms = append(terms, tap.name)
	}
	if terms == nil {
		terms = []string{"0"}
	}
	text := strings.Join(terms, " + ")
	if l.Padding > 0 {
		text += fmt.Sprintf(" - %d", l.Padding)
	}
	last := l.Stride*(pixel.extent-1) + tap.extent - 1 - l.Padding
	return subscript{text: text, extent: side, escapes: l.Padding > 0 || last >= side}
}

// indices returns those of the lattice, but for the digits of one counter if it is not nil.
func (t lattice) indices(without counter) counter {
	return slices.DeleteFunc(slices.Concat(t.groups, t.pixels, t.filters, t.taps), func(i index) bool { return slices.Contains(without, i) })
}

// region spells the points of the lattice, less the digits of a counter.
func (t lattice) region(without counter) string {
	indices := t.indices(without)
	var bounds []string
	for _, i := range indices {
		bounds = append(bounds, fmt.Sprintf("0 <= %s < %d", i.name, i.extent))
	}
	return fmt.Sprintf("((%s) | %s)", strings.Join(indices.names(), ","), strings.Join(bounds, ", "))
}

// point spells a point of the lattice with other coordinates in place of a counter's digits.
func (t lattice) point(c counter, digits []string) string {
	all := t.indices(nil)
	coordinates := all.names()
	if c != nil {
		copy(coordinates[slices.Index(all, c[0]):], digits)
	}
	return strings.Join(coordinates, ",")
}

// before spells the point at which a counter is -1, where values enter.
func (t lattice) before(c counter) string {
	return t.point(c, append(slices.Repeat([]string{"0"}, len(c)-1), "-1"))
}

// last spells the point at which a counter ends.
func (t lattice) last(c counter) string {
	var digits []string
	for _, digit := range c {
		digits = append(digits, fmt.Sprint(digit.extent-1))
	}
	return t.point(c, digits)
}

// previous spells the point at which a counter is one less, if the digits after the one at borrow are 0.
func (t lattice) previous(c counter, borrow int) string {
	digits := c.names()
	digits[borrow] += "-1"
	for i := borrow + 1; i < len(c); i++ {
		digits[i] += fmt.Sprintf("+%d", c[i].extent-1)
	}
	return t.point(c, digits)
}

// passAlong spells the equation of a recurrence that reads itself one step back on
// a counter, and adds a term. Its guards borrow from one digit for the next.
func (t lattice) passAlong(name string, c counter, term string) string {
	equation := func(borrow int) string {
		return fmt.Sprintf("%s: %[1]s(%s)%s", name, t.previous(c, borrow), term)
	}
	lowest := len(c) - 1
	if lowest == 0 {
		return equation(lowest)
	}
	var text, zeros string
	for borrow := lowest - 1; borrow >= 0; borrow-- {
		zeros += c[borrow+1].name + " = 0, "
		text += fmt.Sprintf("if %s%s > 0 {\n        %s\n    } else ", zeros, c[borrow].name, equation(borrow))
	}
	return text + fmt.Sprintf("{\n        %s\n    }", equation(lowest))
}

// feed spells the injection of the ifmap, with zeros outside the image.
func (t lattice) feed() string {
	var subscripts, inside []string
	for _, s := range t.ifmap {
		subscripts = append(subscripts, s.text)
		if s.escapes {
			inside = append(inside, fmt.Sprintf("0 <= %s < %d", s.text, s.extent))
		}
	}
	entry := fmt.Sprintf("a(%s)", t.before(t.filters))
	read := fmt.Sprintf("%s = ifmap(%s)", entry, strings.Join(subscripts, ", "))
	if inside == nil {
		return read
	}
	return fmt.Sprintf("if %s {\n        %s\n    } else {\n        %s = 0\n    }", strings.Join(inside, ", "), read, entry)
}

// tau advances each counter by one a tick. Groups are told apart by their folds.
func (t lattice) tau() []int {
	return slices.Concat(make([]int, len(t.groups)), t.pixels.weights(), t.filters.weights(), t.taps.weights())
}

// pe spells the row and the column of a point's PE, and then its group if there are several.
func (t lattice) pe(dataflow Dataflow) string {
	rows, columns := t.taps, t.filters
	switch dataflow {
	case OutputStationary:
		rows = t.pixels
	case InputStationary:
		columns = t.pixels
	}
	return strings.Join(append([]string{rows.value(), columns.value()}, t.groups.names()...), ", ")
}
