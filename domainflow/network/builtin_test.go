package network

import (
	"strings"
	"testing"
)

func TestBuiltinsHaveTheirPublishedSizes(t *testing.T) {
	const classifier = 1000
	for name, want := range map[string]struct{ layers, macs, weights int }{
		// torchvision gives 11,689,512 parameters, of which 9,600 normalize and 1,000 are biases.
		"resnet18": {21, 1_814_073_344, 11_689_512 - 9_600 - classifier},
		// The products of the convolutions are those of ONNX's model.
		"ResNet-50": {54, 4_087_136_256 + 2048*classifier, 25_557_032 - 53_120 - classifier},
		// The paper gives 569 million products. Keras gives 4,253,864 parameters, of which 43,776 normalize.
		"mobilenet": {28, 568_740_352, 4_253_864 - 43_776 - classifier},
		// A block has 12d² weights, and the keys and the values stand in for 2nd more.
		"transformer": {6, 512 * (12*768*768 + 2*512*768), 12*768*768 + 2*512*768},
	} {
		network, err := Load(name)
		if err != nil {
			t.Fatal(err)
		}
		var macs, weights int
		for _, l := range network.Layers {
			m, _, k := productOf(l)
			macs += m * k * l.Filters
			weights += k * l.Filters
		}
		if len(network.Layers) != want.layers || macs != want.macs || weights != want.weights {
			t.Errorf("%s has %d layers, %d products and %d weights, want %+v", name, len(network.Layers), macs, weights, want)
		}
	}
}

func TestUnknownNetwork(t *testing.T) {
	if _, err := Load("resnet5"); err == nil || !strings.Contains(err.Error(), "did you mean resnet50?") {
		t.Errorf("got %v", err)
	}
}
