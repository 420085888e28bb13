package domainflow_test

import "math"

// nearestE4M3 rounds to four significant bits, in steps of no less than 2⁻⁹.
func nearestE4M3(x float64) float64 {
	_, exponent := math.Frexp(x)
	step := math.Ldexp(1, max(exponent-4, -9))
	return math.RoundToEven(x/step) * step
}

func init() {
	kernelTrials["quantized"] = func(c *kernelTrial) {
		const scale, zeroX, zeroY = 0.013, 120, 7
		c.sizes("N", "M", "K")
		c.params["S"], c.params["ZX"], c.params["ZY"] = scale, zeroX, zeroY
		x := c.integers(c.m, c.k, 0, 255)
		c.in["X"], c.in["W"], c.in["Bias"] = x, c.integers(c.k, c.n, -128, 127), c.integers(c.n, 1, -9000, 9000)
		centred := newGrid(c.m, c.k, func(i, k int) float64 { return x.at(i, k) - zeroX })
		sums := centred.times(c.in["W"], c.in["Bias"].values...)
		c.want["Y"] = newGrid(c.m, c.n, func(i, j int) float64 {
			return min(max(math.RoundToEven(float64(float32(sums.at(i, j))*scale))+zeroY, 0), 255)
		})
	}
	kernelTrials["matmul_fp8"] = func(c *kernelTrial) {
		c.sizes("N", "M", "K")
		a, b := c.reals(c.m, c.k), c.reals(c.k, c.n)
		c.in["A"], c.in["B"] = a, b
		c.want["C"] = newGrid(c.m, c.n, func(i, j int) float64 {
			var sum float32
			for k := range c.k {
				sum += float32(nearestE4M3(a.at(i, k)) * nearestE4M3(b.at(k, j)))
			}
			return float64(sum)
		})
	}
	kernelTrials["align"] = func(c *kernelTrial) {
		c.sizes("N", "M")
		c.in["S"], c.in["T"] = c.integers(c.m, 1, 0, 3), c.integers(c.n, 1, 0, 3)
		byDistance := []float64{3, -3, -1, -3}
		row, best := make([]float64, c.n+1), 0.0
		for _, s := range c.in["S"].values {
			next := []float64{0}
			for j, t := range c.in["T"].values {
				next = append(next, max(0, row[j]+byDistance[int(math.Abs(s-t))], row[j+1]-2, next[j]-2))
				best = max(best, next[j+1])
			}
			row = next
		}
		c.want["Best"] = grid{1, 1, []float64{best}}
	}
}
