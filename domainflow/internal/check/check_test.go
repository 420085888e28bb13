package check_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow/internal/check"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/source"
	"github.com/systole/systole/trace"
)

func load(t *testing.T, text string, opts check.Options) *ir.Program {
	t.Helper()
	p, err := check.Program("test", []byte(text), opts)
	if err != nil {
		t.Fatal(err)
	}
	checkPromises(t, p)
	return p
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestChains(t *testing.T) {
	for _, tc := range []struct {
		guard       string
		block, face func(i, j int64) bool
	}{
		{"1 <= i,j < 3", func(i, j int64) bool { return 1 <= i && i < 3 && 1 <= j && j < 3 }, nil},
		{"3 > i,j >= 1", func(i, j int64) bool { return 1 <= i && i < 3 && 1 <= j && j < 3 }, nil},
		{"1 <= j <= i <= 3", func(i, j int64) bool { return 1 <= j && j <= i && i <= 3 }, nil},
		{"2 <= i, j <= i", func(i, j int64) bool { return 2 <= i && j <= i }, func(i, j int64) bool { return 2 <= j && j <= i }},
		{"j <= i, j < 2", func(i, j int64) bool { return j <= i && j < 2 }, func(i, j int64) bool { return j <= i && i < 2 }},
		{"1 = i, j < 3", func(i, j int64) bool { return i == 1 && j < 3 }, func(i, j int64) bool { return i == 1 && j == 1 }},
		{"1 <= i, j >= 3", func(i, j int64) bool { return i >= 1 && j >= 3 }, func(i, j int64) bool { return i >= 3 && j >= 3 }},
		{"1 <= i, j + 0 < 2", func(i, j int64) bool { return i >= 1 && j < 2 }, nil},
		{"i != j, 2*(i - 1) <= 3", func(i, j int64) bool { return i != j && i <= 2 }, nil},
	} {
		if tc.face == nil {
			tc.face = tc.block
		}
		for word, want := range map[string]func(i, j int64) bool{"compute": tc.block, "system": tc.face} {
			d := load(t, word+" ((i,j) | 0 <= i,j < 5) { a(i,j | "+tc.guard+") = 1; }", check.Options{}).Domains[0]
			for p := range poly.NewBox(2, poly.V(0, 0), poly.V(4, 4)).Points() {
				got := slices.ContainsFunc(d.Equations, func(eq *ir.Definition) bool { return eq.Region.Contains(p) })
				equal(t, fmt.Sprint(word, " ", tc.guard, " at ", p[:2]), got, want(p[0], p[1]))
			}
		}
	}
}

func TestConstants(t *testing.T) {
	for text, want := range map[string]float64{
		"1 + 2 * 3 - 4 / 8":                             6.5,
		"8 / 4 / 2 - 1 - 1":                             -1,
		"1 < 2 == 2 > 1":                                1,
		"0 && 0 || 1":                                   1,
		"1 || 0 && 0":                                   1,
		"!0 + 1":                                        2,
		"0 ? 1 : 0 ? 2 : 3":                             3,
		"-(2 >= 3) + (2 <= 2) + (1 != 2)":               2,
		"min(3, 1, 2) + max(3, 5)":                      6,
		"clamp(7, 0, 5) + gt(2, 1)":                     6,
		"select(0, 1, floor(-1.5))":                     -2,
		"sqrt(abs(-9)) + log(exp(0))":                   3,
		"9007199254740993 - 9007199254740992":           1,
		"1 | 2 ^ 3 & 6 == 6":                            3,
		"1 << 2 + 1 < 9":                                1,
		"-7 % 3 + 10 * mod(-7, 3)":                      19,
		"(1 << 62 | 1) & 0b11":                          1,
		"0xffffffffffffffff - 0xffff_ffff_ffff_fff0":    15,
		"max(9007199254740993, 0) - 9007199254740992":   1,
		"uint8(~0) + int4(uint8(9)) + float16(2049)":    255 - 7 + 2048,
		"pow(2, 10) + log2(8) + rint(2.5) + round(2.5)": 1032,
		"1 / -0": math.Inf(-1),
	} {
		p := load(t, "P = "+text+"\ncompute ((i) | i = 0) { a: P }", check.Options{})
		equal(t, text, p.Params["P"].Float(), want)
	}
}

func TestOverrides(t *testing.T) {
	const text = "Size = 2; M = 2 * Size; compute ((i) | 1 <= i <= M) { a: Open }"
	params := map[string]trace.Value{"Size": trace.Float(5), "Open": trace.Int(6364136223846793005)}
	equal(t, "parameters", load(t, text, check.Options{ExactParams: params}).Params, map[string]trace.Value{"Size": trace.Int(5), "M": trace.Int(10), "Open": trace.Int(6364136223846793005)})

	_, err := check.Program("test", []byte(text), check.Options{ExactParams: map[string]trace.Value{"Open": {}, "size": {}, "i": {}}})
	equal(t, "error", fmt.Sprint(err), "test: -D i: the program has no such parameter\n"+
		"test: -D size: the program has no such parameter; did you mean Size?")
}

func TestReassignedParameters(t *testing.T) {
	const text = "i = 2; system ((i) | 0 <= i < 1) { a(i) = i; } i = 3; output A[i] ((i) | i = 0) : A[i] = a(i) + i; i = 4;"
	for _, tc := range []struct {
		params           map[string]trace.Value
		inSystem, inFace int64
	}{{nil, 2, 3}, {map[string]trace.Value{"i": trace.Int(7)}, 7, 7}} {
		d := load(t, text, check.Options{ExactParams: tc.params}).Domains[0]
		equal(t, "in the system", d.Equations[0].Expr.Nodes[0].Number.Int, tc.inSystem)
		equal(t, "in the face", d.Outputs[0].Expr.Nodes[1].Number.Int, tc.inFace)
		equal(t, "shape", d.Outputs[0].Tensor.Shape, []int{int(tc.inFace)})
	}
}

func TestGoFuncs(t *testing.T) {
	const text = "func f(x) = Open; N = g(1, 2, 3); compute ((i) | 1 <= i <= N) { a: f(i, i) }"
	funcs := map[string]check.Func{
		"f": {Arity: 2, Call: func(x ...float64) float64 { return x[0] }},
		"g": {Arity: -1, Call: func(x ...float64) float64 { return float64(len(x)) }},
	}
	eq := load(t, text, check.Options{Funcs: funcs}).Domains[0].Equations[0]
	equal(t, "callee", eq.Expr.Nodes[1].Func.Name, "f")
	equal(t, "points", eq.Region.Count(), 3)

	funcs["f"] = check.Func{}
	if _, err := check.Program("test", []byte(text), check.Options{Funcs: funcs}); err == nil {
		t.Error("a nil function was accepted")
	}
}

func TestInliningSharesNodes(t *testing.T) {
	text := "func f0(x, unused) = x + 1;\n"
	for n := 1; n <= 60; n++ {
		text += fmt.Sprintf("func f%d(x, y) = f%d(x, y) * f%[2]d(x, y);\n", n, n-1)
	}
	e := load(t, text+"compute ((i) | i = 1) { a: 1; b: 2; c: f60(b(i), a(i) / 0) }", check.Options{}).Domains[0].Equations[2].Expr
	equal(t, "nodes", len(e.Nodes), 63)
	equal(t, "reads", []string{e.Reads[0].Rec.Name, e.Reads[1].Rec.Name}, []string{"b", "a"})
}

func TestPermutedInjection(t *testing.T) {
	p := load(t, `input ((i,j,k) | 1 <= i <= 2, 5 <= j <= 7, k = 0) { b(k,j-4,i) = B(i,j) }
		compute ((i,j,k) | i = 1, 1 <= j <= 3, 1 <= k <= 2) { b: b(i-1,j,k) }`, check.Options{})
	in := p.Domains[0].Injections[0]
	equal(t, "points", in.Region.Count(), 6)
	equal(t, "element at (0,3,1)", in.Expr.Tensors[0].Index.Apply(poly.V(0, 3, 1)), poly.V(1, 7))
	equal(t, "origin", p.Tensors[0].Origin, poly.V(1, 5))
	equal(t, "shape", p.Tensors[0].Shape, []int{2, 3})
	equal(t, "text", in.Text, "b(k,j-4,i) = B(i,j)")
}

func TestAxesFollowTheSubscripts(t *testing.T) {
	d := load(t, "compute ((j,i) | 1 <= i <= 2, j = 7) { a(i,j) = 1 } pe = [i]", check.Options{}).Domains[0]
	point, _ := d.Equations[0].Region.Point()
	equal(t, "first point", point, poly.V(1, 7))
	equal(t, "its PE", d.PE.Apply(point), poly.V(1))
}

func TestTypesAndOrderOfDomains(t *testing.T) {
	p := load(t, `var narrow int8; var wide, big, exact, scaled int64;
		domain second {
			var narrow int16;
			input ((i) | i = 0) { narrow: H(1) }
			compute ((i) | i = 1) { narrow: narrow(i-1) }
		}
		domain first {
			var half bfloat16;
			input ((i) | i = 0) { narrow: A(i); big: B(i); exact: 9007199254740993 + i; scaled: 2 * B(i) }
			compute ((i) | i = 1) { narrow: narrow(i-1); wide: narrow(i); half: wide(i); other: half(i) }
			output ((i) | i = 1) { H(1) = narrow(i); H(2) = wide(i); G(1) = half(i) + A(0) }
		}
		data B = 9007199254740993;`, check.Options{})
	var got []string
	for _, d := range p.Domains {
		for _, def := range slices.Concat(d.Injections, d.Equations) {
			got = append(got, fmt.Sprint(def.Rec.Name, " ", def.Expr.Type))
		}
		for _, out := range d.Outputs {
			got = append(got, fmt.Sprint(out.Tensor.Name, " ", out.Expr.Type, " ", out.Tensor.Type))
		}
	}
	equal(t, "types", got, []string{
		"narrow float64", "big int64", "exact int64", "scaled float64",
		"narrow int8", "wide int64", "half bfloat16", "other float64",
		"H int8 int64", "H int64 int64", "G float64 float64",
		"narrow int64", "narrow int16",
	})
	h, a, b := p.Tensors[0], p.Tensors[1], p.Tensors[2]
	equal(t, "inputs", []bool{h.Input, a.Input, b.Input}, []bool{false, true, true})
	equal(t, "feeds and formula", []trace.Type{a.Feeds, b.Data.Formula.Type}, []trace.Type{trace.Int8, trace.Int64})
}

func TestFaceNormals(t *testing.T) {
	d := load(t, `system ((i,j) | 0 <= i,j < 3) { a(i,j) = a(i,j-1); }
		input ((i,j) | 0 <= i < 3, j = -1) : a(i,j) = 0;
		input ((i,j) | -9 <= i,j < 9, -8 == 2*i + 4*j) : a(i,j) = 0;
		output A[3] ((i,j) | 0 <= i < 3, 2 = j) : A[i] = a(i,j);`, check.Options{}).Domains[0]
	var got []poly.Vec
	for _, f := range d.Faces {
		got = append(got, f.Normal)
	}
	equal(t, "normals", got, []poly.Vec{poly.V(0, -1), poly.V(-2, -4), poly.V(0, 1)})
}

func TestLimits(t *testing.T) {
	equation := func(value string) string { return "compute ((i) | i = 0) { a(i) = " + value + " }" }
	numbered := func(n int, format string) string {
		var text strings.Builder
		for i := 1; i <= n; i++ {
			fmt.Fprintf(&text, format, i, i-1)
		}
		return text.String()
	}
	for want, text := range map[string]string{
		"the limit is 16 MiB":        strings.Repeat(" ", source.MaxSize+1),
		"nested more than 1000 deep": equation(strings.Repeat("(", 1e5)),
		"more than 65536 operands":   equation(strings.Repeat("1+", 1e5) + "1"),
		"more than 16384 statements": strings.Repeat("N = 1\n", 2e4),
		"more than 65536 operations": "func f0(x) = x + 1;" + numbered(17, "func f%d(x) = f%d(f%[2]d(x));") + equation("f17(i)"),
		"more than 4096 different":   equation(numbered(5000, "a(%d-2*%d)+") + "1"),
		"more than 256 conditions":   "compute ((i) | " + strings.Repeat("i = 0, ", 300) + "i = 0) { a: 1 }",
		"more than 1024 pieces":      "compute ((i) | 0 <= i < 2000) {" + numbered(1100, "a(i | i = %d) = %d;") + "}",
		"program is too large":       "P = Q0" + numbered(3000, "\nQ%[2]d = Q%[1]d"+strings.Repeat("+1", 50)) + "\nQ3000 = 1 " + equation("1"),
		"longer than 1024 bytes":     "compute ((i) | i = 0) { " + strings.Repeat("a", 1025) + ": 1 }",
		"first 20 messages":          numbered(50, "P%d = Open%d;") + equation("1"),
	} {
		_, err := check.Program("test", []byte(text), check.Options{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %.500v", want, err)
		}
	}
}
