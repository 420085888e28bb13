package baseline_test

import (
	"fmt"

	"github.com/systole/systole/perfmonitor/baseline"
)

func ExampleCompare() {
	before := baseline.New()
	before.Metrics["cycles"], before.Metrics["folds"] = 94, 1
	before.SetFloats("y", []float64{1, 2, 3})

	after := baseline.New()
	after.Metrics["cycles"], after.Metrics["folds"] = 188, 2
	after.SetFloats("y", []float64{1, 2, 3.5})

	fmt.Println(baseline.Compare(before, after))
	// Output:
	// cycles 94 → 188, folds 1 → 2
	// output y changed in 1 of 3 values, first y(2) 3 → 3.5
}
