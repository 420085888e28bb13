package bench

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

// BenchmarkNumberTypes is the layer in other types, beside int8. Its data are whole
// numbers so small that every type holds them and their sums, so one loop checks all.
func BenchmarkNumberTypes(b *testing.B) {
	const m, n, k = layerPixels, 64, layerTaps
	draw := func(r *rand.Rand) int8 { return int8(r.IntN(3)) }
	as, bs := random(1, m*k, draw), random(2, k*n, draw)
	want := floats(handWeightStationary(m, n, k, as, bs, nil))
	if slices.Max(want) > 1024 {
		b.Fatal("a sum is past the whole numbers of posit16")
	}
	for _, types := range [][2]string{
		{"int8", "int32"}, {"uint8", "int32"}, {"int4", "int32"},
		{"float16", "float32"}, {"float8_e4m3fn", "float32"}, {"posit16", "posit16"},
	} {
		w := layerProduct(n, "k,j")
		w.kernel, w.want = productIn(b, types[0], types[1]), want
		w.config.Inputs = inputs("A", floats(as), "B", floats(bs)).Inputs
		b.Run(types[0], func(b *testing.B) {
			var result *domainflow.Result
			timed(b, func() { result = w.simulate(b, "", trace.Options{}) })
			w.check(b, result)
			report(b, w.work, "int8")
		})
		b.Run(types[0]+"-traced", w.benchTraced)
	}
}

// productIn writes the int8 product with other types, and returns its path.
func productIn(b *testing.B, operands, sums string) string {
	program, err := domainflow.Load("matmul_int8", domainflow.LoadOptions{})
	must(b, err)
	text := strings.NewReplacer("b int8;", "b "+operands+";", "c int32;", "c "+sums+";").Replace(program.Source())
	if !strings.Contains(text, "var a, b "+operands+";\nvar c "+sums+";") {
		b.Fatal("the kernel's declarations have changed")
	}
	path := filepath.Join(b.TempDir(), "product.dfa")
	must(b, os.WriteFile(path, []byte(text), 0o644))
	return path
}
