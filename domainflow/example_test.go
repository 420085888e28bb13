package domainflow_test

import (
	"context"
	"fmt"
	"log"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/trace"
)

func Example() {
	program, err := domainflow.Load("matmul", domainflow.LoadOptions{Params: map[string]float64{"N": 2}})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := program.Plan(domainflow.Config{Inputs: map[string]*tensor.Tensor{
		"A": tensor.FromFloats([]float64{1, 2, 3, 4}, 2, 2),
		"B": tensor.FromFloats([]float64{5, 6, 7, 8}, 2, 2),
	}})
	if err != nil {
		log.Fatal(err)
	}
	result, err := plan.Run(context.Background(), nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outputs["C"].Floats, "in", result.Cycles, "cycles on", result.PEs, "PEs")
	// Output: [19 22 43 50] in 4 cycles on 4 PEs
}

// A function written in Go stands in for a stage, and a recorder shows one element's journey.
func ExamplePlan_Run() {
	program, err := domainflow.Compile("stages.dfa", []byte(`
		input ((i,k) | 1 <= i <= 2, k = 0) { x(i,k) = X(i) }
		compute ((i,k) | 1 <= i <= 2, 1 <= k <= 2) { x(i,k) = f(x(i,k-1)) }
		output ((i,k) | 1 <= i <= 2, k = 2) { Y(i) = x(i,k) }
		tau = [1, 1]; pe = [k];
		data X = { 3, 5 };
	`), domainflow.LoadOptions{Funcs: map[string]domainflow.Func{
		"f": {Arity: 1, Call: func(x ...float64) float64 { return x[0] * x[0] }},
	}})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := program.Plan(domainflow.Config{})
	if err != nil {
		log.Fatal(err)
	}
	var file trace.Memory
	rec, err := trace.NewRecorder(&file, trace.Options{Run: plan.Identity()})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := plan.Run(context.Background(), rec); err != nil {
		log.Fatal(err)
	}
	if err := rec.Close(); err != nil {
		log.Fatal(err)
	}

	r, err := file.Reader()
	if err != nil {
		log.Fatal(err)
	}
	for e, err := range r.Events(trace.Filter{Elements: []trace.Element{{Name: "X", Index: trace.At(1)}}}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(e.Tick, e.Kind, e.PE.PEString(), e.Name(), e.Value)
	}
	// Output:
	// 0 inject [1] x(1,0) 3
	// 1 compute [1] x(1,1) 9
	// 2 compute [2] x(1,2) 81
	// 3 eject [2] x(1,2) 81
}

func ExampleProgram_Explore() {
	program, err := domainflow.Load("matmul", domainflow.LoadOptions{Params: map[string]float64{"N": 8, "K": 64}})
	if err != nil {
		log.Fatal(err)
	}
	designs, err := program.Explore(context.Background(), domainflow.ExploreOptions{Array: []int{8, 8}})
	if err != nil {
		log.Fatal(err)
	}
	best := designs[0]
	fmt.Println("PEs", best.Mapping.PE, "tau", best.Mapping.Tau, "stationary", best.Stationary, "cycles", best.Cycles)
	// Output: PEs i,j tau [1 1 1] stationary [c] cycles 78
}

// Four folds wait for a slow channel, since the partial sums do not fit their buffer.
func ExampleProgram_Estimate() {
	program, err := domainflow.Load("matmul_int8", domainflow.LoadOptions{Params: map[string]float64{"M": 6, "N": 6, "K": 8}})
	if err != nil {
		log.Fatal(err)
	}
	result, err := program.Estimate(context.Background(), domainflow.Config{Mapping: domainflow.Mapping{
		PE: "k,j", Array: []int{4, 4}, Buffers: map[string]int64{domainflow.EveryOperand: 64}, Bandwidth: 2,
	}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Cycles, "cycles,", result.StallCycles, "of them stalls")
	for _, o := range result.Operands {
		fmt.Println(o.Name, "needs", o.NeedBytes, "bytes; resident:", o.Resident)
	}
	// Output:
	// 264 cycles, 200 of them stalls
	// A needs 24 bytes; resident: true
	// B needs 0 bytes; resident: true
	// c needs 144 bytes; resident: false
}
