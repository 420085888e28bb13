package bench

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/systole/systole/domainflow/network"
)

// starved has buffers and a channel that make many layers stall.
func starved(side int, dataflow network.Dataflow) network.Design {
	return network.Design{
		Array: [2]int{side, side}, Dataflow: dataflow, Bandwidth: 10,
		Buffers: map[string]int64{"ifmap": 64 << 10, "filter": 64 << 10, "ofmap": 64 << 10},
	}
}

// languageModel has layers of up to 2⁴⁴ products, and millions of folds under os and is.
func languageModel() *network.Network {
	const tokens = 512 * 512
	n := &network.Network{Name: "language model"}
	for i, size := range [][2]int{{4096, 3}, {16, 4096}, {16384, 4096}, {4096, 4096}} {
		n.Layers = append(n.Layers, network.Product(fmt.Sprint("layer", i), tokens, size[0], size[1]))
	}
	return n
}

// BenchmarkNetworkFigures is every figure of a network, with the memory model.
func BenchmarkNetworkFigures(b *testing.B) {
	resnet, err := network.Load("resnet50")
	must(b, err)
	for _, c := range []struct {
		name    string
		network *network.Network
		side    int
	}{{"resnet50", resnet, side}, {"language-model", languageModel(), 128}} {
		for _, dataflow := range []network.Dataflow{network.WeightStationary, network.OutputStationary, network.InputStationary} {
			b.Run(c.name+"/"+string(dataflow), func(b *testing.B) {
				timed(b, func() {
					_, err := c.network.Estimate(b.Context(), starved(c.side, dataflow))
					must(b, err)
				})
			})
		}
	}
}

// BenchmarkNetworkValues simulates and checks every value of ResNet-50. The baseline
// steps the array by hand, on one core, through as many products of a layer without padding.
func BenchmarkNetworkValues(b *testing.B) {
	resnet, err := network.Load("resnet50")
	must(b, err)
	design := starved(side, network.WeightStationary)
	figures, err := resnet.Estimate(b.Context(), design)
	must(b, err)

	b.Run("hand", func(b *testing.B) {
		const m, n, k = 2916, 64, 576
		ifmap, filter := randomBytes(1, m*k), randomBytes(2, k*n)
		layers := figures.MACs / (m * n * k)
		timed(b, func() {
			for range layers {
				handWeightStationary(m, n, k, ifmap, filter, nil)
			}
		})
		report(b, 3*layers*m*n*k)
	})
	b.Run("verify", func(b *testing.B) {
		timed(b, func() {
			_, err := resnet.Verify(b.Context(), design, network.VerifyOptions{})
			must(b, err)
		})
		report(b, 3*figures.MACs, "hand")
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.Sys)/(1<<20), "MiB-from-OS")
	})
}
