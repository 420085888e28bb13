package kernels_test

import (
	"strings"
	"testing"

	"github.com/systole/systole/domainflow/internal/check"
	"github.com/systole/systole/domainflow/internal/kernels"
)

func TestKernelsCheckAtAnySize(t *testing.T) {
	for _, k := range kernels.List() {
		if k.Summary == "" || !strings.HasPrefix(k.Source, "// "+k.Summary+"\n") {
			t.Errorf("%s: summary %q is not its first comment line", k.Name, k.Summary)
		}
		for _, params := range []map[string]float64{nil, {"N": 1}, {"N": 2}, {"N": 1e6}} {
			p, err := check.Program(k.Name, []byte(k.Source), check.Options{Params: params})
			if err != nil {
				t.Errorf("with %v: %v", params, err)
				continue
			}
			for _, w := range p.Warnings {
				t.Errorf("with %v: %v", params, w)
			}
			for _, d := range p.Domains {
				if want := k.Name != "lu"; d.Tau == nil || params == nil && d.Uniform() != want {
					t.Errorf("%s: tau %v, uniform %v; want a tau, and uniform %v", k.Name, d.Tau, d.Uniform(), want)
				}
			}
		}
	}
}

func TestLookup(t *testing.T) {
	for name, want := range map[string]bool{"matmul": true, "matmul.dfa": false, "../programs/matmul": false, "": false} {
		if k, ok := kernels.Lookup(name); ok != want || ok && k.Name != name {
			t.Errorf("Lookup(%q) = %q, %v", name, k.Name, ok)
		}
	}
}
