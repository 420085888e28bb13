package trace_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/systole/systole/trace"
)

func Example() {
	var file trace.Memory // or trace.Create("run.dft", …)
	rec, err := trace.NewRecorder(&file, trace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	w := rec.Writer()
	sums := w.Stream(trace.Series{Kind: trace.Compute, Re: "sum", PERank: 1, PointRank: 2})
	sums.Float(1, 0.5, 0, 0, 0)                                            // on PE [0], at point (0,0)
	sums.Floats(2, []float64{1.5, 2}, []int32{0, 0, 1}, []int32{1, 1, -1}) // a row of two
	if err := errors.Join(w.Close(), rec.Close()); err != nil {
		log.Fatal(err)
	}

	r, err := file.Reader() // or trace.Open("run.dft")
	if err != nil {
		log.Fatal(err)
	}
	for e, err := range r.Events(trace.Filter{}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(e.Tick, e.PE.PEString(), e.Name(), e.Value)
	}
	// Output:
	// 1 [0] sum(0,0) 0.5
	// 2 [0] sum(0,1) 1.5
	// 2 [1] sum(1,0) 2
}
