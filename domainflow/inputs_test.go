package domainflow_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

func TestDataLists(t *testing.T) {
	const (
		block = `
			input ((i,j,k) | 0 <= i,j < 2, 0 <= k < 3) { a: A(i,j,k) }
			compute ((i,j,k) | 0 <= i,j < 2, 0 <= k < 3) { b: a(i,j,k) }
			output ((k) | 0 <= k < 3) { B(k) = b(0,0,k) }
			data A = `
		face = `
			system ((i,j) | 0 <= i < 3, 0 <= j < 1) { a(i,j) = a(i,j-1); }
			input A[3] ((i,j) | 0 <= i < 3, j = -1) : a(i,j) = A[i];
			output B[3] ((i,j) | 0 <= i < 3, j = 0) : B[i] = a(i,j);
			data A = `
	)
	for text, want := range map[string]string{
		block + "{{{1,2,3},{4,5,6}}, {{7,8,9},{0,0,0}}}":     "[1 2 3]",
		block + "{{1,2,3},{4,5,6},{7,8,9},{0,0,0}}":          "[1 2 3]",
		block + "{{1,2,3,4,5,6},{7,8,9,0,0,0}}":              "[1 2 3]",
		block + "{{1,2,3,4},{5,6,7,8},{9,0,0,0}}":            "has 3x4 values, but A is 2x2x3 and needs 12",
		block + "{{1,2,3},{4,5},{6,7,8,9},{0,0,0}}":          "5:22: the rows of the data for A differ in size",
		block + "{1-0.25, 5 - 2*2 -1, 3, 0 0 0 0 0 0 0 0 0}": "[0.75 0 3]",
		block + "{1 -2 -3 0 0 0 0 0 0 0 0 0}":                "[1 -2 -3]",
		face + "{1-2 - 3};":                                  "[1 -2 -3]",
		face + "{1};":                                        "has 1 value, but A needs 3",
	} {
		var plan *domainflow.Plan
		p, err := domainflow.Compile("test", []byte(text), domainflow.LoadOptions{})
		if err == nil {
			plan, err = p.Plan(domainflow.Config{})
		}
		got := fmt.Sprint(err)
		if err == nil {
			result, _ := recordPlan(t, plan, trace.Filter{})
			got = fmt.Sprint(result.Outputs["B"].Floats)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestInjectionsScaleAnotherDomainsIntegers(t *testing.T) {
	p := compileText(t, `
		domain first {
			var a int8; var b int32
			compute ((i) | i = 1) { a: 100; b: 300 }
			output ((i) | i = 1) { Small(i) = a(i); Large(i) = b(i) }
		}
		domain second {
			var wide int32; var scaled, wrapped int8; var single float32
			input ((i) | i = 1) {
				wide: Small(i) * 2; scaled: Large(i) * 0.25; wrapped: Large(i)
				single: Small(i) / 8; double: Small(i) * 0.5
			}
			compute ((i) | i = 1) { one: 1 }
			output ((i) | i = 1) {
				Y(1) = one(i) * wide(i); Y(2) = one(i) * scaled(i); Y(3) = one(i) * wrapped(i)
				Y(4) = one(i) * single(i); Y(5) = double(i)
			}
		}`)
	for _, schedule := range bothSchedules {
		got := mustRun(t, p, mapped(domainflow.Mapping{Schedule: schedule})).Outputs["Y"].Floats
		if want := []float64{200, 75, 300 - 256, 12.5, 50}; !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", schedule, got, want)
		}
	}
}

func TestFlattenedInjections(t *testing.T) {
	for text, want := range map[string]string{
		"((r,s) | 0 <= r < 2, 0 <= s < 3) { x(3*r+s) = X(r,s) }":                                     "0 1 2 10 11 12",
		"((r,s) | 0 <= r < 2, 0 <= s < 3) { x(r+2*s) = X(r,s) }":                                     "0 10 1 11 2 12",
		"((r,s) | 0 <= r < 2, 0 <= s < 3) { x(5-3*r-s) = X(r,s) }":                                   "12 11 10 2 1 0",
		"((c,r,s) | 0 <= c,r,s < 2) { x(4*c+2*r+s) = X(c+r,s) }":                                     "0 1 10 11 10 11",
		"((r,s) | 0 <= r < 2, 0 <= s < 3) { if s > 0 { x(3*r+s) = X(r,s) } else { x(3*r+s) = -1 } }": "-1 1 2 -1 11 12",
	} {
		got := outcome(t, "input "+text+`
			compute ((k) | 0 <= k < 6) { y: x(k) } output ((k) | 0 <= k < 6) { Y(k) = y(k) }
			data X(r,s) = 10*r + s`)
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
