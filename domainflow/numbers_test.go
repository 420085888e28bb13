package domainflow_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

// outcome runs a program under both schedules, and returns the values of its output Y or its error.
func outcome(t *testing.T, text string, faults ...string) string {
	t.Helper()
	var outcomes []string
	for _, schedule := range bothSchedules {
		config := mapped(domainflow.Mapping{Schedule: schedule})
		for _, text := range faults {
			fault, err := domainflow.ParseFault(text)
			if err != nil {
				t.Fatal(err)
			}
			config.Faults = append(config.Faults, fault)
		}
		var result *domainflow.Result
		plan, err := compileText(t, text).Plan(config)
		if err == nil {
			result, err = plan.Run(t.Context(), nil)
		}
		if err != nil {
			message, _, _ := strings.Cut(err.Error(), "\n")
			outcomes = append(outcomes, message)
			continue
		}
		var values []string
		for i := range result.Outputs["Y"].Len() {
			v, _ := result.Outputs["Y"].Value(i)
			values = append(values, v.String())
		}
		outcomes = append(outcomes, strings.Join(values, " "))
	}
	if outcomes[0] != outcomes[1] {
		t.Errorf("%s\nthe engines differ: %q", text, outcomes)
	}
	return outcomes[0]
}

// elementwise returns a program that computes y from x on three points.
func elementwise(xType, data, yType, value string) string {
	return fmt.Sprintf(`var x %s; var y %s;
		table T = { 10, 20, 30 }; table Grid = { {1, 2}, {3, 4}, {5, 6} };
		input ((i) | 0 <= i < 3) { x: X(i) }
		compute ((i) | 0 <= i < 3) { y: %s }
		output ((i) | 0 <= i < 3) { Y(i) = y(i) }
		data X = { %s };`, xType, yType, value, data)
}

func TestNumbers(t *testing.T) {
	for _, c := range []struct{ xType, data, yType, value, want string }{
		{"int32", "-10, -1, 10", "int32", "x(i) >> 2", "-3 -1 2"},
		{"int32", "-10, -1, 10", "int32", "floordiv(x(i), 4) * 100 + mod(x(i), 4) * 10 + x(i) % 4", "-282 -71 222"},
		{"int4", "-8, 7, 1", "int4", "(x(i) >> 8) + (x(i) << 16)", "-1 0 0"},
		{"uint8", "200, 1, 255", "int8", "int8(x(i))", "-56 1 -1"},
		{"uint8", "200, 1, 255", "int32", "x(i) * 2 + uint8(x(i) * 2)", "544 4 764"},
		{"int16", "384, -384, 1", "int16", "int32(x(i)) * 640 >> 8", "960 -960 2"},
		{"uint64", "0xffffffffffffffff, 18446744073709551614, 1", "uint64", "x(i) / 2 + (x(i) > 5)", "9223372036854775808 9223372036854775808 0"},
		{"int64", "-1, 1, 0", "int64", "x(i) & 0xffffffff00000000", "-4294967296 0 0"},
		{"int64", "1, 2, 3", "int64", "min(x(i), 10000000000000000000)", "1 2 3"},
		{"uint64", "0x10000000005, 0x7fffffffffffffff, 2", "float32", "0.5 * (x(i) & 7)", "2.5 3.5 1"},
		{"uint64", "0x10000000005, 0x7fffffffffffffff, 2", "float32", "uint64(x(i) + 0) % 10", "1 7 2"},
		{"int32", "16777217, 3, -1", "float32", "0.5 * (x(i) & 1)", "0.5 0.5 0.5"},
		{"float64", "2.5, -2.5, 3.5", "float64", "round(x(i)) * 10 + rint(x(i))", "32 -32 44"},
		{"float16", "2048, 0.1, 65504", "float16", "x(i) + 1", "2048 1.099609375 65504"},
		{"float8_e4m3fn", "448, 0.3, -1", "float32", "x(i) * x(i)", "200704 0.09765625 1"},
		{"posit8", "1e9, 0, 3.3", "posit8", "-x(i)", "-16777216 0 -3.25"},
		{"int8", "2, 0, 1", "int8", "T(x(i)) + Grid[x(i)][i & 1]", "35 12 23"},
		{"float64", "2, -1, 0.5", "float64", "x(i) == 2 ? T(x(i)) : 0", "30 0 0"},
		{"int8", "2, -1, 0", "int8", "x(i) >= 0 && 1 << x(i)", "1 0 1"},

		{"uint8", "2, 0, 1", "uint8", "mod(5, x(i))", "integer division by zero in y(1)"},
	} {
		got := outcome(t, elementwise(c.xType, c.data, c.yType, c.value))
		if got != c.want && (!strings.Contains(c.want, " in y") || !strings.Contains(got, c.want)) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestFaultsInNewTypes(t *testing.T) {
	for _, c := range []struct{ typ, fault, want string }{
		{"int4", "x(1)^3", "1 -7 1"},
		{"uint64", "x(1)^63", "1 9223372036854775809 1"},
		{"uint64", "x(1)=18446744073709551615", "1 18446744073709551615 1"},
		{"uint8", "x(1)=0xfe", "1 254 1"},
		{"float16", "x(1)^0", "1 1.0009765625 1"},
		{"float8_e4m3fn", "x(1)^6", "1 256 1"},
		{"posit8", "x(1)^5", "1 16 1"},
		{"uint8", "x(1)=-1", "x is uint8, which cannot hold -1"},
		{"uint64", "x(1)=-1", "x is uint64, which cannot hold -1"},
		{"uint4", "x(1)=0b101", "1 5 1"},
		{"float4_e2m1fn", "x(1)=NaN", "x is float4_e2m1fn, which cannot hold NaN"},
		{"float4_e2m1fn", "x(1)^4", "whose bits run from 0 to 3"},
	} {
		if got := outcome(t, elementwise(c.typ, "1, 1, 1", c.typ, "x(i)"), c.fault); !strings.HasSuffix(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestRandomDataFillsItsType(t *testing.T) {
	for typ, want := range map[string][2]int64{"int4": {-8, 7}, "uint1": {0, 1}, "uint8": {0, 255}, "uint32": {0, 255}, "int12": {-128, 127}} {
		p := compileText(t, "var x, y "+typ+`; input ((i) | 0 <= i < 4000) { x: X(i) }
			compute ((i) | 0 <= i < 4000) { y: x(i) } output ((i) | 0 <= i < 4000) { Y(i) = y(i) }`)
		values := mustRun(t, p, domainflow.Config{}).Outputs["Y"].Ints
		if got := [2]int64{slices.Min(values), slices.Max(values)}; got != want || mustPlan(t, p, domainflow.Config{}).Warnings() != nil {
			t.Errorf("%s: values run over %v, want %v", typ, got, want)
		}
	}
}

// The results are those of the version that had none of these words built in.
func TestOwnNamesWin(t *testing.T) {
	for text, want := range map[string]string{
		`table = 3; array = 2; func round(x) = x + 100; func int8(x) = x * array;
		input ((i) | 0 <= i < table) { sin: pow(i, 1) }
		compute ((i) | 0 <= i < table) { mod: round(sin(i)) + int8(0.5) }
		output ((i) | 0 <= i < table) { Y(i) = mod(i) + uint8(i) }
		data pow = { 1, 2, 3 }; data uint8 = 1000;`: "1102 1103 1104",
		`domain one { compute ((i) | 1 <= i <= 2) { a: i } output ((i) | 1 <= i <= 2) { tanh(i) = a(i) } }
		domain two { input ((i) | 1 <= i <= 2) { b: tanh(i) } compute ((i) | 1 <= i <= 2) { c: b(i) } output ((i) | 1 <= i <= 2) { Y(i) = c(i) } }`: "1 2",
		`system ((w,xa) | 0 <= w < 1, 0 <= xa < 2) { fma(w,xa) = xa; cos(w,xa) = fma(0xa) + 5; }
		output Y[2] ((w,xa) | w = 0, 0 <= xa < 2) : Y[xa] = cos(w,xa);`: "5 6",
	} {
		if got := outcome(t, text); got != want {
			t.Errorf("%s\ngot %s, want %s", text, got, want)
		}
	}
}

func TestBarIsTheGuardOnALeftSide(t *testing.T) {
	got := outcome(t, `compute ((i) | 0 <= i < 1 << 2) { y(i | i < (1 | 2)) = i | 4; y(i + (0 | 0) | i = 3) = 0 }
		output ((i) | 0 <= i < 4) { Y(i) = y(i) }`)
	if got != "4 5 6 0" {
		t.Errorf("got %s", got)
	}
}

func TestWideParametersStayExact(t *testing.T) {
	const multiplier = 6364136223846793005
	p, err := domainflow.Compile("lcg", []byte(`var y int64; input ((i) | i = 0) { y: 1 }
		compute ((i) | i = 1) { y: y(i-1) * P + 1 } output ((i) | i = 1) { Y(i) = y(i) }`),
		domainflow.LoadOptions{ExactParams: map[string]trace.Value{"P": trace.Int(multiplier)}})
	if err != nil {
		t.Fatal(err)
	}
	if got := mustRun(t, p, domainflow.Config{}).Outputs["Y"].Ints[0]; got != multiplier+1 || p.ExactParams()["P"] != trace.Int(multiplier) {
		t.Errorf("got %d from %v", got, p.ExactParams())
	}
}
