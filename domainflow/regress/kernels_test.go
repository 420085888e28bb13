package regress_test

import (
	"path/filepath"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/regress"
)

// TestKernels is the regression suite of the built-in kernels. Their results are
// tested elsewhere against plain loops; this holds every event, tick and PE still.
// No kernel uses exp or log, so the digests are the same on every processor.
func TestKernels(t *testing.T) {
	const dir = "../../testdata/baselines"
	size := func(n float64) map[string]float64 { return map[string]float64{"N": n} }
	recipes := map[string]regress.Recipe{
		"matmul_hexagonal": {Program: "matmul", Params: size(6), Mapping: domainflow.Mapping{PE: "i-k,j-k"}},
		"matmul_folded":    {Program: "matmul", Params: size(20), Mapping: domainflow.Mapping{PE: "k,j", Array: []int{8, 8}}},
		"matmul_overlapped": {
			Program: "matmul", Params: size(20), Mapping: domainflow.Mapping{Array: []int{8, 8}, Overlap: true, Unload: true},
		},
		"lu_free": {Program: "lu", Params: size(8), Mapping: domainflow.Mapping{Schedule: domainflow.Free}},
	}
	for _, k := range domainflow.Kernels() {
		recipes[k.Name] = regress.Recipe{Program: k.Name}
	}
	for name, recipe := range recipes {
		t.Run(name, func(t *testing.T) {
			regress.Test(t, filepath.Join(dir, name+".json"), recipe, regress.Options{})
		})
	}
	if files, _, err := regress.Find(dir); len(files) != len(recipes) {
		t.Errorf("%d baselines for %d recipes (%v)", len(files), len(recipes), err)
	}
}
