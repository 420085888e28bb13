package debug_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/trace"
)

// record runs the matmul kernel into a trace in memory.
func record(config domainflow.Config) *trace.Reader {
	program, err := domainflow.Load("matmul", domainflow.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := program.Plan(config)
	if err != nil {
		log.Fatal(err)
	}
	var memory trace.Memory
	rec, err := trace.NewRecorder(&memory, trace.Options{Run: plan.Identity()})
	if err != nil {
		log.Fatal(err)
	}
	_, err = plan.Run(context.Background(), rec)
	if err := errors.Join(err, rec.Close()); err != nil {
		log.Fatal(err)
	}
	r, err := memory.Reader()
	if err != nil {
		log.Fatal(err)
	}
	return r
}

func ExampleDiff() {
	fault, err := domainflow.ParseFault("c(2,1,2)=19")
	if err != nil {
		log.Fatal(err)
	}
	good := record(domainflow.Config{})
	bad := record(domainflow.Config{Mapping: domainflow.Mapping{PE: "k,j"}, Faults: []domainflow.Fault{fault}})

	d, err := debug.Diff(good, bad, debug.DiffOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(d.First.Name, "is", d.First.Got, "in", d.First.Equation.Text)
	fmt.Println(d.Later, "later events differ, up to", d.Outputs[0].Name)
	// Output:
	// c(2,1,2) is 19 in c(i,j,k) = c(i,j,k-1) + a(i,j-1,k) * b(i-1,j,k)
	// 3 later events differ, up to C(2,1)
}

func ExampleGraph_Steps() {
	r := record(domainflow.Config{})
	graph, err := debug.NewGraph(r)
	if err != nil {
		log.Fatal(err)
	}
	steps, err := graph.Steps(trace.Event{Tick: 3, Kind: trace.Compute, Re: "c", Point: trace.At(2, 1, 2)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(steps[0].Equation)
	for _, o := range steps[0].Operands {
		fmt.Println(o.Name, "from tick", o.Event.Tick)
	}
	// Output:
	// c(i,j,k) = c(i,j,k-1) + a(i,j-1,k) * b(i-1,j,k)
	// c(2,1,1) from tick 2
	// a(2,0,2) from tick 2
	// b(1,1,2) from tick 2
}
