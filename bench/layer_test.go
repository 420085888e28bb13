package bench

import (
	"math/rand/v2"
	"testing"

	"github.com/systole/systole/domainflow"
)

// side is the rows and the columns of the fixed array.
const side = 32

// BenchmarkLayer is the headline: a layer of ResNet-18 as a product on a 32×32
// array, which is 322 million events. A traced run of ours has a second goroutine
// that checksums and writes, and the loops have none, so compare cpu-ns/op too.
func BenchmarkLayer(b *testing.B) {
	b.Run("weight-stationary", func(b *testing.B) {
		w := layerProduct(64, "k,j")
		b.Run("hand", w.benchHand)
		b.Run("counters", w.benchCounters)
		b.Run("bare-values-to-null", w.benchBareValuesToNull)
		b.Run("traced-to-null", w.benchTracedToNull)
		b.Run("bare-values", w.benchBareValues)
		b.Run("traced", w.benchTraced)
	})
	b.Run("output-stationary", func(b *testing.B) {
		w := layerProduct(64, "i,j")
		b.Run("hand", w.benchHand)
		b.Run("counters", w.benchCounters)
	})
	b.Run("512-filters", func(b *testing.B) {
		w := layerProduct(512, "k,j")
		b.Run("counters", w.benchCounters)
		b.Run("counters-two-workers", w.withWorkers(2).benchCounters)
	})
}

// BenchmarkConvolution is such a layer with its padding, written on six indices.
func BenchmarkConvolution(b *testing.B) {
	w := convolution(56, 64, 64)
	b.Run("hand", w.benchHand)
	b.Run("conv_layer", w.benchCounters)
	w.kernel = "../testdata/programs/layer.dfa"
	b.Run("layer.dfa", w.benchCounters)
}

func randomBytes(seed uint64, n int) []int8 {
	return random(seed, n, func(r *rand.Rand) int8 { return int8(r.Int()) })
}

// The layer has so many pixels, and so many taps for each of its filters.
const layerPixels, layerTaps = 2916, 576

func layerProduct(n int, pe string) *workload {
	const m, k = layerPixels, layerTaps
	a, b := randomBytes(1, m*k), randomBytes(2, k*n)
	step := map[string]func(m, n, k int, a, b []int8, f *valueFile) []int32{"k,j": handWeightStationary, "i,j": handOutputStationary}[pe]
	w := workload{
		kernel: "matmul_int8", params: map[string]float64{"M": float64(m), "N": float64(n), "K": float64(k)},
		config: inputs("A", floats(a), "B", floats(b)), output: "C", work: 3 * int64(m*n) * int64(k),
		hand: func(f *valueFile) []float64 { return floats(step(m, n, k, a, b, f)) },
	}
	return w.mapped(domainflow.Mapping{PE: pe, Array: []int{side, side}})
}

// convolution has 3×3 filters, a stride of 1 and a padding of 1.
func convolution(size, channels, filters int) *workload {
	x, weights := randomBytes(1, size*size*channels), randomBytes(2, 9*channels*filters)
	m, k := size*size, 9*channels
	w := workload{
		kernel: "conv_layer", params: map[string]float64{"H": float64(size), "C": float64(channels), "F": float64(filters)},
		config: inputs("X", floats(x), "W", floats(weights)), output: "Y", work: 3 * int64(m*filters) * int64(k),
		hand: func(f *valueFile) []float64 {
			patches := make([]int8, m*k)
			for tap := range 9 * m {
				row, column := tap/9/size+tap%9/3-1, tap/9%size+tap%3-1
				if row >= 0 && row < size && column >= 0 && column < size {
					copy(patches[tap*channels:][:channels], x[(row*size+column)*channels:])
				}
			}
			return floats(handWeightStationary(m, filters, k, patches, weights, f))
		},
	}
	return w.mapped(domainflow.Mapping{Array: []int{side, side}})
}

// handWeightStationary steps the array through the folds of an m×k by k×n product.
// A row of PEs holds a row of b; a passes along it, and sums go down the columns.
func handWeightStationary(m, n, k int, a, b []int8, f *valueFile) []int32 {
	c := make([]int32, m*n)
	var across [side][side + 1]int8 // column 0 is where values enter
	var down [side + 1][side]int32  // and row 0
	for k0 := 0; k0 < k; k0 += side {
		for j0 := 0; j0 < n; j0 += side {
			rows, columns := min(side, k-k0), min(side, n-j0)
			for t := range m + rows + columns - 2 {
				for j := max(0, t-(m-1)); j <= min(columns-1, t); j++ {
					down[0][j] = c[(t-j)*n+j0+j]
				}
				for r := min(t, rows-1); r >= max(0, t-(m-1)-(columns-1)); r-- {
					lo, hi := max(0, t-r-(m-1)), min(columns-1, t-r)+1
					if lo == 0 {
						across[r][0] = a[(t-r)*k+k0+r]
					}
					sums := down[r+1][lo:hi]
					left, as := across[r][lo:][:len(sums)], across[r][lo+1:][:len(sums)]
					above, weights := down[r][lo:][:len(sums)], b[(k0+r)*n+j0+lo:][:len(sums)]
					for j := len(sums) - 1; j >= 0; j-- {
						as[j], sums[j] = left[j], above[j]+int32(left[j])*int32(weights[j])
					}
					for j := lo; r == rows-1 && j < hi; j++ {
						c[(t-r-j)*n+j0+j] = down[rows][j]
					}
					put(f, as)
					put(f, weights)
					put(f, sums)
				}
			}
		}
	}
	return c
}

// handOutputStationary is the same product with a sum on each PE.
func handOutputStationary(m, n, k int, a, b []int8, f *valueFile) []int32 {
	c := make([]int32, m*n)
	var across [side][side + 1]int8
	var down [side + 1][side]int8
	for i0 := 0; i0 < m; i0 += side {
		for j0 := 0; j0 < n; j0 += side {
			rows, columns := min(side, m-i0), min(side, n-j0)
			for t := range k + rows + columns - 2 {
				for j := max(0, t-(k-1)); j <= min(columns-1, t); j++ {
					down[0][j] = b[(t-j)*n+j0+j]
				}
				for r := min(t, rows-1); r >= max(0, t-(k-1)-(columns-1)); r-- {
					lo, hi := max(0, t-r-(k-1)), min(columns-1, t-r)+1
					if lo == 0 {
						across[r][0] = a[(i0+r)*k+t-r]
					}
					sums := c[(i0+r)*n+j0:][lo:hi]
					left, as := across[r][lo:][:len(sums)], across[r][lo+1:][:len(sums)]
					above, bs := down[r][lo:][:len(sums)], down[r+1][lo:][:len(sums)]
					for j := len(sums) - 1; j >= 0; j-- {
						as[j], bs[j], sums[j] = left[j], above[j], sums[j]+int32(left[j])*int32(above[j])
					}
					put(f, as)
					put(f, bs)
					put(f, sums)
				}
			}
		}
	}
	return c
}
