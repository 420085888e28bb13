package network

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

var builtins = map[string]func() []Layer{
	"resnet18":    func() []Layer { return resNet([4]int{2, 2, 2, 2}, basicBlock) },
	"resnet50":    func() []Layer { return resNet([4]int{3, 4, 6, 3}, bottleneckBlock) },
	"mobilenet":   mobileNet,
	"transformer": transformerBlock,
}

// Builtins returns the names of the built-in networks, in order.
func Builtins() []string { return slices.Sorted(maps.Keys(builtins)) }

// builtin also knows a name as papers spell it, such as ResNet-50.
func builtin(name string) (*Network, bool) {
	name = strings.ReplaceAll(strings.ToLower(name), "-", "")
	layers, ok := builtins[name]
	if !ok {
		return nil, false
	}
	return &Network{Name: name, Layers: layers()}, true
}

// The image networks take ImageNet's 224×224 pixels, and tell its classes apart.
const (
	imageSide     = 224
	imageChannels = 3
	imageClasses  = 1000
)

// A stack builds a network in which each layer reads the one before.
type stack struct {
	layers         []Layer
	side, channels int // of the last output
}

// convolve adds a layer of square filters, padded so that only its stride shrinks the image.
func (s *stack) convolve(name string, taps, filters, stride int) *Layer {
	s.layers = append(s.layers, Layer{
		Name: name, Height: s.side, Width: s.side, Channels: s.channels,
		FilterHeight: taps, FilterWidth: taps, Filters: filters, Stride: stride, Padding: taps / 2,
	})
	l := &s.layers[len(s.layers)-1]
	s.side = l.outputHeight()
	s.channels = filters
	return l
}

// classify ends a network with a fully connected layer, after pooling to one pixel.
func (s *stack) classify() []Layer {
	return append(s.layers, Product("fc", 1, imageClasses, s.channels))
}

// resNet follows He et al. (2015), with the given number of blocks in each stage.
func resNet(blocks [4]int, block func(s *stack, name string, width, stride int)) []Layer {
	s := &stack{side: imageSide, channels: imageChannels}
	s.convolve("conv1", 7, 64, 2)
	s.side /= 2 // max pooling
	for stage, count := range blocks {
		for i := range count {
			name := fmt.Sprintf("conv%d_%d", stage+2, i+1)
			stride := 1
			if stage > 0 && i == 0 {
				stride = 2
			}
			shortcut := stack{side: s.side, channels: s.channels}
			block(s, name, 64<<stage, stride)
			if s.channels != shortcut.channels {
				s.layers = append(s.layers, *shortcut.convolve(name+"_shortcut", 1, s.channels, stride))
			}
		}
	}
	return s.classify()
}

func basicBlock(s *stack, name string, width, stride int) {
	s.convolve(name+"a", 3, width, stride)
	s.convolve(name+"b", 3, width, 1)
}

// bottleneckBlock strides in its 3×3 layer, as version 1.5 of ResNet does.
func bottleneckBlock(s *stack, name string, width, stride int) {
	s.convolve(name+"a", 1, width, 1)
	s.convolve(name+"b", 3, width, stride)
	s.convolve(name+"c", 1, 4*width, 1)
}

// mobileNet is version 1 at full width, after Howard et al. (2017).
func mobileNet() []Layer {
	s := &stack{side: imageSide, channels: imageChannels}
	s.convolve("conv1", 3, 32, 2)
	blocks := []struct{ stride, filters int }{
		{1, 64}, {2, 128}, {1, 128}, {2, 256}, {1, 256}, {2, 512},
		{1, 512}, {1, 512}, {1, 512}, {1, 512}, {1, 512}, {2, 1024}, {1, 1024},
	}
	for i, block := range blocks {
		depthwise := s.convolve(fmt.Sprintf("conv%d_dw", i+2), 3, s.channels, block.stride)
		depthwise.Groups = s.channels
		s.convolve(fmt.Sprintf("conv%d_pw", i+2), 1, block.filters, 1)
	}
	return s.classify()
}

// transformerBlock is one encoder block of BERT-base, at its longest input.
func transformerBlock() []Layer {
	const (
		tokens = 512
		width  = 768
		heads  = 12
	)
	eachHead := func(name string, n, k int) Layer {
		l := Product(name, tokens, heads*n, heads*k)
		l.Groups = heads
		return l
	}
	return []Layer{
		Product("qkv", tokens, 3*width, width),
		eachHead("scores", tokens, width/heads),
		eachHead("context", width/heads, tokens),
		Product("projection", tokens, width, width),
		Product("mlp_up", tokens, 4*width, width),
		Product("mlp_down", tokens, width, 4*width),
	}
}
