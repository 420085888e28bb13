package network

import (
	"cmp"
	"fmt"
	"math"
)

const (
	maxExtent = math.MaxInt32 // of a lattice's coordinates
	maxMACs   = 1 << 60
)

// A Layer is a convolution. A product of an M×K matrix and a K×N one is the
// layer that [Product] returns.
type Layer struct {
	Name string

	Height, Width             int // of the input, without its padding
	Channels                  int // of the input, in all groups
	FilterHeight, FilterWidth int
	Filters                   int // in all groups

	Stride  int // 0 means 1
	Padding int // zeros on each of the four sides
	Batch   int // inputs that share the filters; 0 means 1
	// Groups splits the channels and the filters into independent convolutions.
	// 0 means 1, and Channels makes the layer depthwise.
	Groups int
	// RoundUp gives a side one more output where the stride leaves pixels over,
	// as SCALE-Sim does. Taps past the edge take their cycles, and read zeros.
	RoundUp bool
}

// Product returns the layer that multiplies an m×k ifmap by a k×n filter.
func Product(name string, m, n, k int) Layer {
	return Layer{Name: name, Height: m, Width: 1, Channels: k, FilterHeight: 1, FilterWidth: 1, Filters: n}
}

// withDefaults fills in the fields that may be left zero.
func (l Layer) withDefaults() Layer {
	l.Stride = cmp.Or(l.Stride, 1)
	l.Batch = cmp.Or(l.Batch, 1)
	l.Groups = cmp.Or(l.Groups, 1)
	return l
}

// The methods below need a layer with its defaults.

func (l Layer) outputHeight() int  { return l.outputSide(l.Height, l.FilterHeight) }
func (l Layer) outputWidth() int   { return l.outputSide(l.Width, l.FilterWidth) }
func (l Layer) groupChannels() int { return l.Channels / l.Groups }
func (l Layer) groupFilters() int  { return l.Filters / l.Groups }

func (l Layer) outputSide(input, filter int) int {
	room := input + 2*l.Padding - filter
	if l.RoundUp {
		room += l.Stride - 1
	}
	return room/l.Stride + 1
}

// meetsImage reports whether, along one side, the filter ever covers more than padding.
func (l Layer) meetsImage(input, filter int) bool {
	steps := (max(l.Padding-filter+1, 0) + l.Stride - 1) / l.Stride // until its last tap leaves the padding
	return steps*l.Stride-l.Padding < input
}

// check refuses a layer that has no meaning, or that no program can hold.
func (l Layer) check() error {
	sizes := []struct {
		name         string
		value, least int
	}{
		{"height", l.Height, 1}, {"width", l.Width, 1}, {"number of channels", l.Channels, 1},
		{"filter height", l.FilterHeight, 1}, {"filter width", l.FilterWidth, 1}, {"number of filters", l.Filters, 1},
		{"stride", l.Stride, 1}, {"padding", l.Padding, 0}, {"batch", l.Batch, 1}, {"number of groups", l.Groups, 1},
	}
	for _, size := range sizes {
		if size.value < size.least || size.value > maxExtent {
			return fmt.Errorf("the %s is %d, but must be from %d to %d", size.name, size.value, size.least, maxExtent)
		}
	}
	height := l.Height + 2*l.Padding
	width := l.Width + 2*l.Padding
	if l.FilterHeight > height || l.FilterWidth > width {
		return fmt.Errorf("the %dx%d filter is larger than its %dx%d input", l.FilterHeight, l.FilterWidth, height, width)
	}
	if !l.meetsImage(l.Height, l.FilterHeight) || !l.meetsImage(l.Width, l.FilterWidth) {
		return fmt.Errorf("with a padding of %d and a stride of %d, the filter steps over the whole image", l.Padding, l.Stride)
	}
	if l.Channels%l.Groups != 0 || l.Filters%l.Groups != 0 {
		return fmt.Errorf("%d groups do not divide both %d channels and %d filters", l.Groups, l.Channels, l.Filters)
	}
	pixels := volume(l.Batch, l.outputHeight(), l.outputWidth())
	taps := volume(l.FilterHeight, l.FilterWidth, l.groupChannels())
	switch {
	case pixels > maxExtent:
		return fmt.Errorf("it has %.0f output pixels, and the limit is %d", pixels, maxExtent)
	case taps > maxExtent:
		return fmt.Errorf("a filter has %.0f weights, and the limit is %d", taps, maxExtent)
	case pixels*taps*float64(l.Filters) > maxMACs:
		return fmt.Errorf("it has %.3g products, and the limit is 2^60", pixels*taps*float64(l.Filters))
	}
	return nil
}

// volume multiplies extents without overflow.
func volume(extents ...int) float64 {
	product := 1.0
	for _, extent := range extents {
		product *= float64(extent)
	}
	return product
}
