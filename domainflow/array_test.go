package domainflow_test

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/trace"
)

// runProduct multiplies random matrices and holds the result to a plain loop, bit for bit.
func runProduct(t *testing.T, m, n, k int, config domainflow.Config) *domainflow.Result {
	t.Helper()
	r := rand.New(rand.NewPCG(uint64(m*n), uint64(k)))
	a, b := make([]float64, m*k), make([]float64, k*n)
	for _, matrix := range [][]float64{a, b} {
		for i := range matrix {
			matrix[i] = r.NormFloat64()
		}
	}
	config.Inputs = map[string]*tensor.Tensor{"A": tensor.FromFloats(a, m, k), "B": tensor.FromFloats(b, k, n)}
	result := mustRun(t, loadProgram(t, "matmul", map[string]float64{"M": float64(m), "N": float64(n), "K": float64(k)}), config)
	for i := range m {
		for j := range n {
			var want float64
			for l := range k {
				want += float64(a[i*k+l] * b[l*n+j])
			}
			if got := result.Outputs["C"].Floats[i*n+j]; math.Float64bits(got) != math.Float64bits(want) {
				t.Fatalf("C(%d,%d) = %v, want %v", i+1, j+1, got, want)
			}
		}
	}
	return result
}

func mapped(m domainflow.Mapping) domainflow.Config { return domainflow.Config{Mapping: m} }

func TestProductsOfRandomShapes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		runProduct(t, 1+r.IntN(40), 1+r.IntN(40), 1+r.IntN(40), domainflow.Config{})
	}
	runProduct(t, 2, 600, 700, domainflow.Config{}) // rows longer than the engine takes at once
}

var dataflows = map[string]string{"os": "i,j", "ws": "k,j", "is": "k,i"}

// The figures are SCALE-Sim's, which prints the index of the last cycle.
func TestCyclesAreScaleSimsPlusOne(t *testing.T) {
	f, err := os.Open("../testdata/scalesim.csv")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	records, err := csv.NewReader(f).ReadAll()
	if err != nil || len(records) < 2 {
		t.Fatal(len(records), err)
	}
	for _, record := range records[1:] {
		var v [9]float64
		for i, field := range record[1:] {
			v[i], err = strconv.ParseFloat(field, 64)
			if err != nil {
				t.Fatal(err)
			}
		}
		result := runProduct(t, int(v[2]), int(v[3]), int(v[4]), mapped(domainflow.Mapping{PE: dataflows[record[0]], Array: []int{int(v[0]), int(v[1])}}))
		if efficiency := 100 * result.Domains[0].MappingEfficiency; result.Cycles != int64(v[5])+1 || efficiency != v[7] {
			t.Errorf("%v: %d cycles, mapping efficiency %v%%", record, result.Cycles, efficiency)
		}
	}
}

func TestRaggedFoldsPayForTheWholeArray(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 40 {
		m, n, k, rows, columns := 1+r.IntN(20), 1+r.IntN(20), 1+r.IntN(20), 1+r.IntN(9), 1+r.IntN(9)
		for name, v := range map[string][4]int{"os": {m, n, k, 0}, "ws": {k, n, m, rows}, "is": {k, m, n, rows}} {
			folds := (v[0] + rows - 1) / rows * ((v[1] + columns - 1) / columns)
			span, pes := rows+columns+v[2]-2, rows*columns
			d := runProduct(t, m, n, k, mapped(domainflow.Mapping{PE: dataflows[name], Array: []int{rows, columns}})).Domains[0]
			want := domainflow.PETicks{
				Busy: int64(m * n * k), FillDrain: int64(v[0]*v[1]*span - m*n*k),
				Preload: int64(folds * pes * v[3]), Padding: int64((folds*pes - v[0]*v[1]) * span),
			}
			if d.Folds != int64(folds) || d.Cycles != int64(folds*(span+v[3])) || d.PETicks != want {
				t.Errorf("%s %dx%dx%d on %dx%d: %+v, want %d folds and %+v", name, m, n, k, rows, columns, d, folds, want)
			}
		}
	}
}

func TestCountsThatUsersOfOtherToolsAskFor(t *testing.T) {
	for _, c := range []struct {
		n       int
		mapping domainflow.Mapping
		cycles  int64
	}{
		{4, domainflow.Mapping{Array: []int{4, 4}}, 10},
		{4, domainflow.Mapping{Array: []int{4, 4}, Unload: true}, 14},
		{2, domainflow.Mapping{Array: []int{1, 1}}, 8},
		{256, domainflow.Mapping{Array: []int{32, 32}}, 20352},
		{256, domainflow.Mapping{Array: []int{32, 32}, Overlap: true}, 16446},
	} {
		result := runProduct(t, c.n, c.n, c.n, mapped(c.mapping))
		ports := result.Domains[0].Ports
		writes := ports[slices.IndexFunc(ports, func(p domainflow.Port) bool { return p.Name == "C write" })].Words
		if result.Cycles != c.cycles || writes != int64(c.n*c.n) || result.Utilization > 1 {
			t.Errorf("N=%d %+v: %d cycles, %d writes, utilization %v; want %d cycles", c.n, c.mapping, result.Cycles, writes, result.Utilization, c.cycles)
		}
	}
}

func TestTrafficOfAFoldedProduct(t *testing.T) {
	// Worked by hand for 4x4x3 on 2x2: each of a and b crosses one border between
	// folds, and one link inside each of its two folds.
	d := runProduct(t, 4, 4, 3, mapped(domainflow.Mapping{Array: []int{2, 2}})).Domains[0]
	got := map[string]int64{}
	for _, p := range d.Ports {
		got[p.Name] = p.Words
	}
	for _, f := range d.Flows {
		got[fmt.Sprint(f.Re, f.Direction, f.Registers, f.Stays())] = f.Words
	}
	want := map[string]int64{
		"A read": 12, "B read": 12, "C write": 16, "spill": 24, "refetch": 24,
		"a[0 1] 1 false": 24, "b[1 0] 1 false": 24, "c[0 0] 1 true": 32,
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestInputsReadAgainstTheScheduleNeedNoRegisters(t *testing.T) {
	p := compileText(t, `
		input ((i) | 1 <= i <= 7) { x: X(i) }
		input ((i) | i = 0) { s: 0 }
		compute ((i) | 1 <= i <= 4) { s: s(i-1) + x(i+3) }
		output ((i) | i = 4) { S(0) = s(i) }`)
	flows := mustRun(t, p, mapped(domainflow.Mapping{PE: "i"})).Domains[0].Flows
	if got := fmt.Sprint(flows); got != "[{s [1] [1] 1 3}]" {
		t.Errorf("the flows are %s, want only that of s", got)
	}
	designs, err := p.Explore(t.Context(), domainflow.ExploreOptions{})
	if err != nil || designs[0].Registers != 1 {
		t.Errorf("explore gave %+v and %v, want 1 register", designs, err)
	}
}

func TestPreloadingAndUnloadingHaveTheirOwnTicks(t *testing.T) {
	p := loadProgram(t, "matmul", map[string]float64{"N": 4})
	_, events := recordPlan(t, mustPlan(t, p, mapped(domainflow.Mapping{PE: "k,j", Array: []int{4, 4}})), trace.Filter{})
	for _, e := range events {
		if row := uint64(e.PE.Slice()[0]); e.Kind == trace.Inject && e.Re == "b" && e.Tick != 3-row || e.Kind == trace.Compute && e.Tick < 5 {
			t.Errorf("while weights shift in: %s", e.AppendJSON(nil))
		}
	}
	_, events = recordPlan(t, mustPlan(t, p, mapped(domainflow.Mapping{Array: []int{4, 4}, Unload: true})), trace.Filter{Kinds: []trace.Kind{trace.Eject}})
	for _, e := range events {
		if e.Tick != 14-uint64(e.PE.Slice()[0]) {
			t.Errorf("while results shift out: %s", e.AppendJSON(nil))
		}
	}
}

func TestPublishedSystolicDesigns(t *testing.T) {
	for n := 1; n <= 9; n++ {
		square, hexagon := runProduct(t, n, n, n, domainflow.Config{}), runProduct(t, n, n, n, mapped(domainflow.Mapping{PE: "i-k,j-k"}))
		if square.Cycles != int64(3*n-2) || square.PEs != int64(n*n) || hexagon.Cycles != square.Cycles || hexagon.PEs != int64(3*n*n-3*n+1) {
			t.Errorf("n=%d: the square has %d cycles and %d PEs, the hexagon %d and %d", n, square.Cycles, square.PEs, hexagon.Cycles, hexagon.PEs)
		}
		if n == 4 && (square.Utilization != 0.4 || math.Abs(hexagon.Utilization-0.1730) > 5e-5) {
			t.Errorf("utilizations %v and %v, want 0.4 and 0.1730", square.Utilization, hexagon.Utilization)
		}
		// Cappello (1992): the busiest tick has ⌈3n²/4⌉ points.
		_, events := recordPlan(t, mustPlan(t, loadProgram(t, "matmul", map[string]float64{"N": float64(n)}), domainflow.Config{}),
			trace.Filter{Res: []string{"c"}, Kinds: []trace.Kind{trace.Compute}})
		points := make([]int, 3*n)
		for _, e := range events {
			points[e.Tick]++
		}
		if got := slices.Max(points); got != (3*n*n+3)/4 {
			t.Errorf("n=%d: %d points in the busiest tick", n, got)
		}
	}

	const convolution = `
		input ((i,k) | i = 0, 1 <= k <= 4) { w(i,k) = W(k) }
		input ((i,k) | 1 <= i <= 100, k = %d) { y(i,k) = 0 }
		input ((i,k) | 1 <= i <= 100, 1 <= k <= 4) { x(i,k) = X(i+k) }
		compute ((i,k) | 1 <= i <= 100, 1 <= k <= 4) { w: w(i-1,k); y: y(i,k%+d) + w(i,k) * x(i,k) }
		output ((i,k) | 1 <= i <= 100, k = %d) { Y(i) = y(i,k) }`
	for cycles, c := range map[int64]struct {
		text string
		tau  []int64
	}{103: {fmt.Sprintf(convolution, 0, -1, 4), []int64{1, 1}}, 202: {fmt.Sprintf(convolution, 5, 1, 1), []int64{2, -1}}} {
		if r := mustRun(t, compileText(t, c.text), mapped(domainflow.Mapping{Tau: c.tau, PE: "k"})); r.Cycles != cycles || r.PEs != 4 {
			t.Errorf("convolution under %v: %d cycles on %d PEs, want %d on 4", c.tau, r.Cycles, r.PEs, cycles)
		}
	}
	if r := mustRun(t, loadProgram(t, "editdist", map[string]float64{"M": 13, "N": 7}), domainflow.Config{Random: true}); r.Cycles != 13+7-1 {
		t.Errorf("edit distance takes %d cycles, want 19", r.Cycles)
	}
}

func TestExploreFindsTheClassicDesigns(t *testing.T) {
	designs, err := loadProgram(t, "matmul", map[string]float64{"N": 8}).Explore(t.Context(), domainflow.ExploreOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, d := range designs {
		if d.Cycles == 22 {
			got = append(got, fmt.Sprint(d.Mapping.PE, " ", d.PEs, d.Stationary, d.Pareto))
		}
	}
	for _, want := range []string{"i,j 64 [c] true", "j,k 64 [b] true", "i,k 64 [a] true", "i-k,j-k 169 [] false"} {
		if !slices.Contains(got, want) {
			t.Errorf("%q is not among %q", want, got)
		}
	}
}

func TestAConvolutionLayerFoldsOntoAPlane(t *testing.T) {
	const size, channels, filters = 5, 4, 6
	p := compileText(t, `
		input ((o,y,x,c,r,s) | o = -1, 0 <= y,x < 5, 0 <= c < 4, 0 <= r,s < 3) { a(o,y,x,c,r,s) = In(c,y+r,x+s) }
		input ((o,y,c,r,s) | 0 <= o < 6, 0 <= y < 5, 0 <= c < 4, 0 <= r,s < 3) { w(o,y,-1,c,r,s) = W(o,c,r,s) }
		input ((o,y,x) | 0 <= o < 6, 0 <= y,x < 5) { sum(o,y,x,0,0,-1) = 0 }
		compute ((o,y,x,c,r,s) | 0 <= o < 6, 0 <= y,x < 5, 0 <= c < 4, 0 <= r,s < 3) {
			a: a(o-1,y,x,c,r,s); w: w(o,y,x-1,c,r,s); p: a(o,y,x,c,r,s) * w(o,y,x,c,r,s)
			if s = 0, r > 0 { sum: sum(o,y,x,c,r-1,s+2) + p(o,y,x,c,r,s) }
			else if s = 0, c > 0 { sum: sum(o,y,x,c-1,r+2,s+2) + p(o,y,x,c,r,s) }
			else { sum: sum(o,y,x,c,r,s-1) + p(o,y,x,c,r,s) }
		}
		output ((o,y,x) | 0 <= o < 6, 0 <= y,x < 5) { Out(o,y,x) = sum(o,y,x,3,2,2) }
		data In(c,y,x) = 3*c - y*x + 1;
		data W(o,c,r,s) = o - c + r*s - s;`)
	want := make([]float64, filters*size*size)
	for at := range want {
		o, y, x := at/(size*size), at/size%size, at%size
		for tap := range channels * 9 {
			c, r, s := tap/9, tap/3%3, tap%3
			want[at] += float64((3*c - (y+r)*(x+s) + 1) * (o - c + r*s - s))
		}
	}
	got := mustRun(t, p, mapped(domainflow.Mapping{Tau: []int64{1, size, 1, 9, 3, 1}, PE: "9*c+3*r+s,o", Array: []int{8, 4}}))
	// The 36 by 6 PEs make 5 by 2 folds, each of 2R + C + M - 2 ticks.
	if !slices.Equal(got.Outputs["Out"].Floats, want) || got.Cycles != 10*(2*8+4+size*size-2) {
		t.Errorf("%+v gives %v", got.Domains[0], got.Outputs["Out"].Floats)
	}
}

func TestSearchServesALineOfPEs(t *testing.T) {
	p := compileText(t, `
		input ((i,j,k) | 1 <= i,k <= 6, j = 0) { a(i,j,k) = A(i,k) }
		input ((i,j,k) | 1 <= i,j <= 6, k = 0) { c(i,j,k) = 0 }
		compute ((i,j,k) | 1 <= i,j,k <= 6) { a: a(i,j-1,k); c: c(i,j,k-1) + a(i,j,k) }
		output ((i,j,k) | 1 <= i,j <= 6, k = 6) { C(i,j) = c(i,j,k) }`)
	// No PE waits for another, so each fold is 3 ticks to preload and 36 jobs.
	if r := mustRun(t, p, mapped(domainflow.Mapping{PE: "i", Array: []int{3}})); r.Cycles != 2*(3+36) {
		t.Errorf("%+v, want 78 cycles", r.Domains[0])
	}
}

// A billion folds are counted without a list of them.
func TestAnEstimateOfAHugeProduct(t *testing.T) {
	const n, side = 1 << 19, 16
	program, err := domainflow.Load("matmul_int8", domainflow.LoadOptions{Params: map[string]float64{"N": n}})
	if err != nil {
		t.Fatal(err)
	}
	result, err := program.Estimate(t.Context(), mapped(domainflow.Mapping{PE: "k,j", Array: []int{side, side}}))
	if err != nil {
		t.Fatal(err)
	}
	const folds = (n / side) * (n / side)
	if d := result.Domains[0]; d.Folds != folds || d.Cycles != folds*(3*side+n-2) || d.Work != 3*n*n*n {
		t.Errorf("%+v", d)
	}
}

// With a channel that is only a little too slow, the first stall comes far into a row of like folds.
func TestEstimatesStallAsRunsDo(t *testing.T) {
	program, err := domainflow.Load("matmul_int8", domainflow.LoadOptions{Params: map[string]float64{"M": 9, "N": 120, "K": 7}})
	if err != nil {
		t.Fatal(err)
	}
	for tenths := range 150 {
		config := mapped(domainflow.Mapping{
			PE: "k,j", Array: []int{3, 2}, Buffers: map[string]int64{domainflow.EveryOperand: 0}, Bandwidth: float64(tenths+1) / 10,
		})
		checkUntraced(t, program, config, mustRun(t, program, config))
	}
}
