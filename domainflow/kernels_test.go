package domainflow_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/tensor"
)

// A grid is a matrix in row-major order; a vector is one column. In an expected
// result, NaN stands for an element that is never written.
type grid struct {
	rows, cols int
	values     []float64
}

func newGrid(rows, cols int, element func(i, j int) float64) grid {
	g := grid{rows, cols, make([]float64, 0, rows*cols)}
	for i := range rows {
		for j := range cols {
			g.values = append(g.values, element(i, j))
		}
	}
	return g
}

func (g grid) at(i, j int) float64 { return g.values[i*g.cols+j] }

func (g grid) transposed() grid {
	return newGrid(g.cols, g.rows, func(i, j int) float64 { return g.at(j, i) })
}

// times sums in order from start[j], or from 0, rounding each product.
func (g grid) times(h grid, start ...float64) grid {
	return newGrid(g.rows, h.cols, func(i, j int) (sum float64) {
		if start != nil {
			sum = start[j]
		}
		for k := range g.cols {
			sum += float64(g.at(i, k) * h.at(k, j))
		}
		return sum
	})
}

// lower returns g with above in place of what lies above the diagonal.
func (g grid) lower(above float64) grid {
	return newGrid(g.rows, g.cols, func(i, j int) float64 {
		if j > i {
			return above
		}
		return g.at(i, j)
	})
}

// A kernelTrial is the random data for one run of a kernel, and what should come out.
type kernelTrial struct {
	*rand.Rand
	m, n, k   int
	params    map[string]float64
	in, want  map[string]grid
	tolerance float64 // 0 for the same bits
}

// sizes sets the parameters that the kernel has, in the order of n, m and k.
func (c *kernelTrial) sizes(names ...string) {
	for i, name := range names {
		c.params[name] = float64([]int{c.n, c.m, c.k}[i])
	}
}

func (c *kernelTrial) reals(rows, cols int) grid {
	return newGrid(rows, cols, func(_, _ int) float64 { return 2*c.Float64() - 1 })
}

func (c *kernelTrial) integers(rows, cols, lo, hi int) grid {
	return newGrid(rows, cols, func(_, _ int) float64 { return float64(lo + c.IntN(hi-lo+1)) })
}

// triangle returns a well-conditioned lower triangular matrix with a positive diagonal.
func (c *kernelTrial) triangle(diagonal float64) grid {
	c.tolerance = 1e-11
	g := c.reals(c.n, c.n).lower(0)
	for i := range c.n {
		g.values[i*c.n+i] = diagonal
	}
	return g
}

// The factorizations are given the product of known factors, which are unique.
var kernelTrials = map[string]func(c *kernelTrial){
	"matmul": func(c *kernelTrial) {
		c.sizes("N", "M", "K")
		c.in["A"], c.in["B"] = c.reals(c.m, c.k), c.reals(c.k, c.n)
		c.want["C"] = c.in["A"].times(c.in["B"])
	},
	"matmul_int8": func(c *kernelTrial) {
		c.sizes("N", "M", "K")
		c.in["A"], c.in["B"] = c.integers(c.m, c.k, -128, 127), c.integers(c.k, c.n, -128, 127)
		c.want["C"] = c.in["A"].times(c.in["B"])
	},
	"matvec": func(c *kernelTrial) {
		c.sizes("N", "M")
		c.in["A"], c.in["X"] = c.reals(c.m, c.n), c.reals(c.n, 1)
		c.want["Y"] = c.in["A"].times(c.in["X"])
	},
	"fir": func(c *kernelTrial) {
		c.sizes("N", "K")
		x := c.reals(c.n+c.m-1, 1)
		c.in["X"], c.in["W"] = x, c.reals(c.m, 1)
		c.want["Y"] = newGrid(c.n, c.m, func(i, tap int) float64 { return x.at(i+c.m-1-tap, 0) }).times(c.in["W"])
	},
	"conv_layer": func(c *kernelTrial) {
		taps, stride, padding, filters := 1+c.IntN(3), 1+c.IntN(3), c.IntN(3), 1+c.IntN(4)
		height, width, channels := c.n+taps-1, c.m+taps-1, c.k
		for name, size := range map[string]int{"H": height, "WIDTH": width, "C": channels, "F": filters, "R": taps, "S": stride, "P": padding} {
			c.params[name] = float64(size)
		}
		image, weights := c.integers(height, width*channels, -128, 127), c.integers(taps, taps*channels*filters, -128, 127)
		c.in["X"], c.in["W"] = image, weights
		rows, columns := (height+2*padding-taps)/stride+1, (width+2*padding-taps)/stride+1
		c.want["Y"] = newGrid(rows, columns*filters, func(y, rest int) (sum float64) {
			x, filter := rest/filters, rest%filters
			for tap := range taps * taps * channels {
				r, s, k := tap/channels/taps, tap/channels%taps, tap%channels
				if row, column := stride*y+r-padding, stride*x+s-padding; row >= 0 && row < height && column >= 0 && column < width {
					sum += image.at(row, column*channels+k) * weights.at(r, (s*channels+k)*filters+filter)
				}
			}
			return sum
		})
	},
	"conv2d": func(c *kernelTrial) {
		c.sizes("N", "M", "K")
		x, w := c.reals(c.m+c.k-1, c.n+c.k-1), c.reals(c.k, c.k)
		c.in["X"], c.in["W"] = x, w
		c.want["Y"] = newGrid(c.m, c.n, func(i, j int) (sum float64) {
			for r := range c.k {
				for s := range c.k {
					sum += float64(w.at(r, s) * x.at(i+r, j+s))
				}
			}
			return sum
		})
	},
	"lu": func(c *kernelTrial) {
		c.sizes("N")
		l, ut := c.triangle(1), c.triangle(-3)
		c.in["A"] = l.times(ut.transposed())
		c.want["L"], c.want["U"] = l.lower(math.NaN()), ut.lower(math.NaN()).transposed()
	},
	"cholesky": func(c *kernelTrial) {
		c.sizes("N")
		l := c.triangle(3)
		c.in["A"], c.want["L"] = l.times(l.transposed()), l.lower(math.NaN())
	},
	"trisolve": func(c *kernelTrial) {
		c.sizes("N")
		c.in["L"], c.want["X"] = c.triangle(3), c.reals(c.n, 1)
		c.in["B"] = c.in["L"].times(c.want["X"])
	},
	"qr": func(c *kernelTrial) {
		c.m += c.n - 1
		c.sizes("N", "M")
		// The first columns of a reflection are orthonormal.
		v, rt := c.reals(c.m, 1), c.triangle(3)
		square := v.transposed().times(v).at(0, 0)
		q := newGrid(c.m, c.n, func(i, j int) float64 {
			x := -2 * v.at(i, 0) * v.at(j, 0) / square
			if i == j {
				x++
			}
			return x
		})
		c.in["A"], c.want["Q"], c.want["R"] = q.times(rt.transposed()), q, rt.lower(math.NaN()).transposed()
	},
	"sort": func(c *kernelTrial) {
		c.sizes("N")
		c.in["X"] = c.integers(c.n, 1, -9, 9)
		c.want["Y"] = grid{c.n, 1, slices.Sorted(slices.Values(c.in["X"].values))}
	},
	"editdist": func(c *kernelTrial) {
		c.sizes("N", "M")
		c.in["S"], c.in["T"] = c.integers(c.m, 1, 0, 2), c.integers(c.n, 1, 0, 2)
		row := newGrid(1, c.n+1, func(_, j int) float64 { return float64(j) }).values
		for _, s := range c.in["S"].values {
			next := []float64{row[0] + 1}
			for j, t := range c.in["T"].values {
				next = append(next, min(next[j]+1, row[j+1]+1, row[j]+min(math.Abs(s-t), 1)))
			}
			row = next
		}
		c.want["D"] = grid{1, 1, row[c.n:]}
	},
	"paths": func(c *kernelTrial) {
		c.sizes("N")
		w := c.integers(c.n, c.n, 1, 50)
		for i := range c.n {
			w.values[i*c.n+i] = 0
		}
		best := w // over paths of one more edge each round, as Bellman and Ford have it
		for range c.n {
			best = newGrid(c.n, c.n, func(i, j int) float64 {
				return slices.Min(newGrid(1, c.n, func(_, k int) float64 { return best.at(i, k) + w.at(k, j) }).values)
			})
		}
		c.in["W"], c.want["D"] = w, best
	},
	"heat": func(c *kernelTrial) {
		c.sizes("N", "T")
		c.params["R"] = 0.3
		u := c.reals(c.n, 1)
		c.in["U"] = u
		for range c.m {
			rod := slices.Concat([]float64{0}, u.values, []float64{0})
			u = newGrid(c.n, 1, func(x, _ int) float64 { return rod[x+1] + float64(0.3*(rod[x]-2*rod[x+1]+rod[x+2])) })
		}
		c.want["V"] = u
	},
	"mlp": func(c *kernelTrial) {
		const outputs = 3
		c.sizes("N", "M", "K")
		c.params["P"] = outputs
		c.in["X"], c.in["W1"], c.in["B1"] = c.reals(c.m, c.k), c.reals(c.k, c.n), c.reals(c.n, 1)
		c.in["W2"], c.in["B2"] = c.reals(c.n, outputs), c.reals(outputs, 1)
		sums := c.in["X"].times(c.in["W1"], c.in["B1"].values...)
		c.want["H"] = newGrid(c.m, c.n, func(i, j int) float64 { return max(sums.at(i, j), 0) })
		c.want["Y"] = c.want["H"].times(c.in["W2"], c.in["B2"].values...)
	},
}

func TestKernelResults(t *testing.T) {
	for _, kernel := range domainflow.Kernels() {
		for seed, size := range [][3]int{{1, 1, 1}, {2, 1, 3}, {1, 3, 2}, {4, 4, 4}, {5, 7, 2}, {11, 6, 3}} {
			t.Run(fmt.Sprint(kernel.Name, size), func(t *testing.T) {
				c := &kernelTrial{
					Rand: rand.New(rand.NewPCG(uint64(seed), 1)), n: size[0], m: size[1], k: size[2],
					params: map[string]float64{}, in: map[string]grid{}, want: map[string]grid{},
				}
				if kernelTrials[kernel.Name] == nil {
					t.Fatal("the kernel has no reference")
				}
				kernelTrials[kernel.Name](c)
				c.run(t, kernel.Name)
			})
		}
	}
}

func (c *kernelTrial) run(t *testing.T, name string) {
	program := loadProgram(t, name, c.params)
	inputs := map[string]*tensor.Tensor{}
	for _, in := range program.Inputs() {
		g := c.in[in.Name]
		shape := in.Shape // a grid holds the later subscripts of a larger tensor in its columns
		if len(shape) <= 2 {
			shape = []int{g.rows, g.cols}[:len(shape)]
		}
		inputs[in.Name] = tensor.FromFloats(g.values, shape...)
	}
	mappings := []domainflow.Mapping{{}, {Schedule: domainflow.Free}}
	if name != "lu" {
		onLine := slices.Contains([]string{"matvec", "fir", "trisolve", "sort", "editdist", "align", "heat"}, name)
		folded := domainflow.Mapping{Array: []int{3, 2}}
		if onLine {
			folded.Array = []int{2}
		}
		mappings = append(mappings, folded)
	}
	for _, mapping := range mappings {
		result := mustRun(t, program, domainflow.Config{Mapping: mapping, Inputs: inputs})
		for output, want := range c.want {
			got := result.Outputs[output]
			if got == nil || got.Len() != len(want.values) || got.Shape[0] != want.rows {
				t.Fatalf("%s is %v, want %d by %d", output, got, want.rows, want.cols)
			}
			for i, x := range want.values {
				if v, written := got.Value(i); written == math.IsNaN(x) || written && !(math.Abs(v.Float()-x) <= c.tolerance) {
					t.Fatalf("%+v: element %d of %s is %v (written: %v), want %v", mapping, i, output, v, written, x)
				}
			}
		}
	}
}

func TestKernelDefaults(t *testing.T) {
	// What the kernels' comments say of their data, worked by hand.
	stated := map[string]string{
		"trisolve": "X 1 2 3 4",
		"cholesky": "L 1 0 0 0 1 2 0 0 1 2 3 0 1 2 3 4",
		"heat":     "V 1 8 28 56 70 56 28 8 1",
		"fir":      "Y 0 1 2 3 3 2 1 0",
	}
	for _, kernel := range domainflow.Kernels() {
		for _, params := range []map[string]float64{nil, {"N": 1}, {"N": 23}} {
			t.Run(fmt.Sprint(kernel.Name, params), func(t *testing.T) {
				program := loadProgram(t, kernel.Name, params)
				result := mustRun(t, program, domainflow.Config{StopOnNonFinite: true})
				if params != nil {
					return
				}
				for _, d := range result.Domains {
					if (d.Engine == "general") != (kernel.Name == "lu") {
						t.Errorf("it ran on the %s engine", d.Engine)
					}
				}
				if name, want, ok := strings.Cut(stated[kernel.Name], " "); ok {
					if got := fmt.Sprint(result.Outputs[name].Floats); got != "["+want+"]" {
						t.Errorf("%s = %s, want %s", name, got, want)
					}
				}
			})
		}
	}
}
