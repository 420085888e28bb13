package domainflow_test

import (
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

func TestAFailureNamesItsCause(t *testing.T) {
	for _, c := range []struct{ typ, data, value, want string }{
		{"int8", "2, -1, 0", "1 << x(i)", "a shift by the negative count -1 in y(1)"},
		{"int8", "2, 3, 0", "T(x(i))", "subscript 3 of table T is out of range (0 to 2) in y(1)"},
		{"uint64", "2, 0xffffffffffffffff, 0", "uint64(float32(x(i) & 1))", "18446744073709551615 where an int64 is needed in y(1)"},
		{"float32", "2, 0.5, 0", "x(i) % 2", "0.5 where a whole number of 64 bits is needed in y(1)"},
	} {
		if got := outcome(t, elementwise(c.typ, c.data, c.typ, c.value)); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
	for text, want := range map[string]string{
		`var x int8; input ((i) | 0 <= i < 3) { x: int8(1 << 1 - i) } compute ((i) | 0 <= i < 3) { y: x(i) }`: "negative count -1 in x(2)",
		`var y int8; compute ((i) | 0 <= i < 3) { y: 1 - i } output ((i) | 0 <= i < 3) { Y(i) = 1 << y(i) }`:  "negative count -1 in Y(2)",
	} {
		if got := outcome(t, text); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestADeliberateInfinityGetsNoWarning(t *testing.T) {
	const maximum = `input ((i) | i = 0) { m: -1/0 }
		compute ((i) | 1 <= i <= 3) { m: i < 2 ? m(i-1) : max(m(i-1), i); y: VALUE }
		output ((i) | 1 <= i <= 3) { M(i) = m(i) }`
	for value, want := range map[string]string{
		"exp(m(i))":        "",
		"1 / (i - 2)":      "y(2) = +Inf",
		"m(i-1) * (i - 1)": "y(1) = NaN",
	} {
		for _, schedule := range bothSchedules {
			program := compileText(t, strings.Replace(maximum, "VALUE", value, 1))
			got := ""
			if e := mustRun(t, program, mapped(domainflow.Mapping{Schedule: schedule})).NonFinite; e != nil {
				got = e.Name().String() + " = " + e.Value.String()
			}
			if got != want {
				t.Errorf("with y = %s, the warning is of %q, want %q", value, got, want)
			}
		}
	}
}

func TestRecordingTakesPatternsOfRecurrences(t *testing.T) {
	program := compileText(t, `compute ((i) | 1 <= i <= 3) { sum1: i; sum2: 2*i; other: 3*i }`)
	for _, schedule := range bothSchedules {
		plan := mustPlan(t, program, mapped(domainflow.Mapping{Schedule: schedule}))
		if _, events := recordPlan(t, plan, trace.Filter{Res: []string{"sum*"}}); len(events) != 6 {
			t.Errorf("%d events passed, want 6", len(events))
		}
	}
}
