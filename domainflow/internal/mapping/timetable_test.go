package mapping_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/systole/systole/domainflow/internal/check"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/kernels"
	"github.com/systole/systole/domainflow/internal/plain"
	"github.com/systole/systole/domainflow/internal/poly"
)

type params = map[string]float64

// grouped has one PE for each filter of each group, with room left between the groups.
const grouped = `
input ((g,m,k) | 0 <= g < 3, 0 <= m < 4, 0 <= k < 5) { a(g,m,-1,k) = X(g, m+k) }
input ((g,n,k) | 0 <= g < 3, 0 <= n < 2, 0 <= k < 5) { b(g,-1,n,k) = W(g,n,k) }
input ((g,m,n) | 0 <= g < 3, 0 <= m < 4, 0 <= n < 2) { c(g,m,n,-1) = 0 }
compute ((g,m,n,k) | 0 <= g < 3, 0 <= m < 4, 0 <= n < 2, 0 <= k < 5) {
    a: a(g,m,n-1,k); b: b(g,m-1,n,k); c: c(g,m,n,k-1) + a(g,m,n,k) * b(g,m,n,k)
}
output ((g,m,n) | 0 <= g < 3, 0 <= m < 4, 0 <= n < 2) { Y(g,m,n) = c(g,m,n,4) + Bias(n) }
tau = [4,1,1,1]; pe = [k, 4*g+n];`

// jagged has a face on which no two rows end alike.
const jagged = `
input ((j,k) | 1 <= j <= 20, 1 <= k <= 20) { a(0,j,k) = A(j,k) }
input ((i,j) | 1 <= i <= 20, 1 <= j <= 20) { c(i,j,0) = 0 }
compute ((i,j,k) | 1 <= i, 1 <= j, 1 <= k, 1009*i + 2003*j + 517*k <= 12000) {
    a: a(i-1,j,k); c: c(i,j,k-1) + a(i,j,k)
}
output ((i) | 1 <= i <= 3) { Y(i) = c(i,1,2) }
tau = [1,1,1]; pe = [i,j];`

// TestKernelsFollowThePlainModel has long rows of folds, which are planned in bands.
// The random programs of package domainflow meet the same model.
func TestKernelsFollowThePlainModel(t *testing.T) {
	for number, c := range []struct {
		kernel, pe string
		params     params
		skewed     bool
		largest    int // extent of the array
	}{
		{"matmul_int8", "k,j", params{"M": 3, "N": 19, "K": 17}, true, 3},
		{"matmul_int8", "i,j", params{"M": 17, "N": 19, "K": 3}, true, 3},
		{"matmul", "k,i", params{"M": 9, "N": 2, "K": 25}, true, 3},
		{"quantized", "", params{"N": 5}, false, 3},
		{"conv_layer", "", params{"H": 4, "C": 2, "F": 3}, true, 7},
		{"conv_layer", "", params{"H": 6, "C": 1, "F": 2, "R": 2, "S": 3, "P": 0}, true, 5},
		{"conv_layer", "", params{"H": 3, "C": 19, "F": 2, "R": 1, "P": 0}, true, 2},
		{"conv_layer", "3*y+x,n", params{"H": 30, "WIDTH": 3, "C": 1, "F": 1}, true, 4},
		{"conv_layer", "3*r+s+k,4*y+x", params{"H": 21, "WIDTH": 6, "C": 1, "F": 1, "P": 0}, true, 2},
		{grouped, "", nil, true, 4},
		{"conv2d", "", params{"N": 9, "K": 2}, false, 4},
		{"fir", "", params{"N": 12, "K": 26}, false, 3},
		{"editdist", "", params{"M": 30, "N": 5}, false, 3},
		{"heat", "", params{"N": 6, "T": 28}, false, 3},
		{"cholesky", "", params{"N": 10}, false, 4},
		{"trisolve", "", params{"N": 18}, false, 2},
		{"sort", "", params{"N": 11}, false, 4},
		{jagged, "", nil, false, 4},
	} {
		t.Run(fmt.Sprint(number), func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(number), 1))
			d := load(t, c.kernel, c.pe, c.params)
			rounds, checked := 4, 0
			if os.Getenv("SYSTOLE_LONG") != "" {
				rounds = 100
			}
			for range rounds {
				design := plain.RandomDesign(r, d, poly.V(d.Tau...), d.PE, c.largest)
				design.Skewed = c.skewed
				if c.kernel == "cholesky" { // the manual leaves open how long a PE beyond the diagonal would work
					design.Array[1] = design.Array[0]
				}
				t.Logf("%.20s %v %v", c.kernel, design.Array, design.Options)
				if plain.Check(t, d, design) != nil {
					checked++
				}
			}
			if checked == 0 {
				t.Error("the model laid out no design")
			}
		})
	}
}

func load(t *testing.T, kernel, pe string, params params) *ir.Domain {
	t.Helper()
	if k, ok := kernels.Lookup(kernel); ok {
		kernel = k.Source
	}
	p, err := check.Program("test.dfa", []byte(kernel), check.Options{Params: params})
	if err != nil {
		t.Fatal(err)
	}
	d := p.Domains[0]
	if pe != "" {
		d.PE, err = check.PE(pe, d.Indices, p.Params)
	}
	if err != nil {
		t.Fatal(err)
	}
	return d
}
