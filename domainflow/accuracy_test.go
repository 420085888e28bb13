package domainflow_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

func accuracyOf(t *testing.T, text string, m domainflow.Mapping) *domainflow.Accuracy {
	t.Helper()
	a, err := mustPlan(t, compileText(t, text), mapped(m)).Accuracy(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func rangeOf(a *domainflow.Accuracy, name string) domainflow.RecurrenceRange {
	return a.Recurrences[slices.IndexFunc(a.Recurrences, func(r domainflow.RecurrenceRange) bool { return r.Name == name })]
}

func TestAccuracyFindsTheAccumulatorsWidth(t *testing.T) {
	const text = `var a, b int8; var c int16; N = 9;
		input ((i,j,k) | 1 <= i,k <= N, j = 0) { a: A(i,k) }
		input ((i,j,k) | 1 <= j,k <= N, i = 0) { b: B(k,j) }
		input ((i,j,k) | 1 <= i,j <= N, k = 0) { c: 0 }
		compute ((i,j,k) | 1 <= i,j,k <= N) { a: a(i,j-1,k); b: b(i-1,j,k); c: c(i,j,k-1) + a(i,j-1,k) * b(i-1,j,k) }
		output ((i,j) | 1 <= i,j <= N) { C(i,j) = c(i,j,N) }
		data A(i,k) = 14 * i - k; data B(k,j) = 25 * j - 100 - k;`
	var least, greatest, wraps int64
	var worst, squares float64
	for i := int64(1); i <= 9; i++ {
		for j := int64(1); j <= 9; j++ {
			var exact int64
			for k := int64(1); k <= 9; k++ {
				product := (14*i - k) * (25*j - 100 - k)
				if sum := int64(int16(exact)) + product; sum != int64(int16(sum)) {
					wraps++
				}
				exact += product
				least, greatest = min(least, exact), max(greatest, exact)
			}
			gap := math.Abs(float64(exact - int64(int16(exact))))
			worst = max(worst, gap)
			squares += gap * gap
		}
	}
	for _, m := range []domainflow.Mapping{{}, {Schedule: domainflow.Free}, {PE: "k,j", Array: []int{4, 2}, Overlap: true}} {
		a := accuracyOf(t, text, m)
		c, out := rangeOf(a, "c"), a.Outputs[0]
		if *c.Needed != (domainflow.Range{Min: trace.Int(least), Max: trace.Int(greatest)}) || c.Bits != 18 || c.Overflows != wraps {
			t.Errorf("%+v: got %v and %+v; want %d to %d and %d wraps", m, c.Needed, c, least, greatest, wraps)
		}
		if out.MaxError.Float() != worst || math.Abs(out.RMSError.Float()/math.Sqrt(squares/81)-1) > 1e-12 {
			t.Errorf("%+v: got %+v; want %v and %v", m, out, worst, math.Sqrt(squares/81))
		}
		if in := rangeOf(a, "a"); fmt.Sprint(*in.Range, in.Bits, in.Overflows) != "{5 125} 8 0" {
			t.Errorf("%+v: got %+v", m, in)
		}
		// The first overflow is the first value in the trace that is not the true sum.
		_, events := recordPlan(t, mustPlan(t, compileText(t, text), mapped(m)), trace.Filter{})
		first := events[slices.IndexFunc(events, func(e trace.Event) bool {
			var exact int64
			for k, p := int64(1), e.Point.Slice(); k <= int64(p[2]); k++ {
				exact += (14*int64(p[0]) - k) * (25*int64(p[1]) - 100 - k)
			}
			return e.Re == "c" && e.Value.Int() != exact
		})]
		if c.FirstOverflow.Tick != int64(first.Tick) {
			t.Errorf("%+v: the first overflow is %+v, want %v", m, c.FirstOverflow, first)
		}
	}
}

func TestAccuracyOfSingleSteps(t *testing.T) {
	for _, c := range []struct{ xType, data, yType, value, of, want string }{
		// Each want is the overflows, the first, the bits needed and the greatest error.
		{"int8", "1, 300, -3.5", "int8", "x(i)", "x", "1 x(1) 10 173"},
		{"int16", "384, 3, 1", "int16", "x(i) * 640 >> 8", "y", "1 y(0) 11 1024"},
		{"int16", "384, 3, 1", "int16", "int32(x(i)) * 640 >> 8", "y", "0 - 11 0.5"},
		{"int8", "100, 3, 1", "int8", "x(i) < 64 ? x(i) * 2 : 127", "y", "0 - 8 0"},
		{"uint8", "5, 0, 200", "uint8", "x(i) - 1", "y", "1 y(1) 9 256"},
		{"int32", "5, 200, 1", "int32", "int8(x(i))", "y", "1 y(1) 9 256"},
		{"int64", "1, 2, 0x7fffffffffffffff", "int64", "x(i) + (i == 1)", "y", "0 - 64 0"},
		{"int64", "1, 2, 0x7fffffffffffffff", "int64", "x(i) + 1", "y", "1 y(2) 0 1.8446744073709552e+19"},
		{"float16", "300, 2, 1", "float16", "x(i) * x(i)", "y", "1 y(0) 18 +Inf"},
		{"float4_e2m1fn", "4, 2, 1", "float4_e2m1fn", "x(i) * 3", "y", "1 y(0) 5 6"},
		{"int8", "4, 2, 1", "int8", "T(x(i) >> 1) / 4", "y", "0 - 4 0.5"},
		{"int8", "4, 2, 1", "int8", "x(i) & 1", "y", "0 - 2 the bit operator & on line 4 means nothing in float64"},
	} {
		a := accuracyOf(t, elementwise(c.xType, c.data, c.yType, c.value), domainflow.Mapping{})
		r := rangeOf(a, c.of)
		first, greatest := "-", a.NotCompared
		if r.FirstOverflow != nil {
			first = r.FirstOverflow.Name.String()
		}
		for _, out := range a.Outputs {
			greatest = out.MaxError.String()
		}
		if got := strings.TrimSpace(fmt.Sprintln(r.Overflows, first, r.Bits, greatest)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
