package viewer_test

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/systole/systole/replay/viewer"
	"github.com/systole/systole/trace"
)

func ExampleWriteGrid() {
	var memory trace.Memory
	rec, err := trace.NewRecorder(&memory, trace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	w := rec.Writer()
	sums := w.Stream(trace.Series{Kind: trace.Compute, Re: "sum", PERank: 1})
	sums.Floats(1, []float64{1.5, 4}, []int32{0}, []int32{1})
	sums.Floats(2, []float64{5.5, 9}, []int32{1}, []int32{1})
	if err := errors.Join(w.Close(), rec.Close()); err != nil {
		log.Fatal(err)
	}
	r, err := memory.Reader()
	if err != nil {
		log.Fatal(err)
	}

	if err := viewer.WriteGrid(context.Background(), os.Stdout, r, 2, trace.Filter{}, viewer.TextOptions{}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// tick 2 of 1:2
	//
	// 2 of 3 PEs active
	//
	// [0]         [1]         [2]
	// ·           sum = 5.5   sum = 9
}
