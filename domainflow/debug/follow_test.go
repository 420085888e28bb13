package debug_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/trace"
)

func TestFollow(t *testing.T) {
	const (
		sum     = "c(2,1,0)=0 c(2,1,1)=8 c(2,1,2)=13 c(2,1,3)=13 C(2,1)=13 "
		handed  = "first.x(2,0)=20 first.x(2,1)=21 first.x(2,2)=22 H(2)=22 second.x(1,0)=22 second.x(1,1)=44 Y(1)=44 "
		inPlace = `input ((i,j) | 1 <= i <= 2, j = 0) { x(i,j) = X(i) }
			compute ((i,j) | 1 <= i <= 2, j = 1) { x(i,j) = -x(i,j-1) }
			output ((i) | 1 <= i <= 2) { X(3-i) = x(i,1) }
			data X = { 1, 2 };`
	)
	one, two := run(compile(product)), run(compile(pipeline))
	for _, c := range []struct {
		r          *trace.Reader
		name, want string
	}{
		{one, "A(2,1)", "a(2,0,1)=4 a(2,1,1)=4 a(2,2,1)=4 "},
		{one, "c(2,1,0)", sum},
		{one, "C(2,1)", sum},
		{one, "c(2,1,2)", sum},
		{two, "X(2)", handed},
		{two, "H(2)", handed},
		{two, "Y(1)", handed},
		{two, "second.x(1,1)", handed},
		{run(compile(inPlace)), "X(1)", "x(1,0)=1 x(1,1)=-1 X(2)=-1 "},
		{traceOf(t, grid(2)), "x(2,1)", "x(2,1)=21 "},
		{one, "A(3,1)", "the trace has no event of A(3,1)"},
		{one, "C", "C is not one element; write it as C(1,1)"},
		{one, "Zed(1)", "the trace has nothing named Zed; it has A, B, C, a, b and c"},
	} {
		var got strings.Builder
		for e, err := range debug.Follow(c.r, element(c.name)) {
			if err != nil {
				got.WriteString(err.Error())
			} else {
				fmt.Fprintf(&got, "%s=%v ", nameOf(e), e.Value)
			}
		}
		if got.String() != c.want {
			t.Errorf("%s: got %q, want %q", c.name, &got, c.want)
		}
	}
}

// The bias B1(1) starts four sums, of which one becomes H(1,1).
func TestFollowKeepsToOneInjectionOfAnElement(t *testing.T) {
	const (
		sum    = "hidden.s(1,1,0) hidden.s(1,1,1) hidden.s(1,1,2) hidden.s(1,1,3) hidden.s(1,1,4) H(1,1) "
		onward = "final.x(1,0,1) final.x(1,1,1) final.x(1,2,1) final.x(1,3,1) final.x(1,4,1) "
	)
	r := run(kernel("mlp", nil))
	journey := func(name string) (names string) {
		for e, err := range debug.Follow(r, element(name)) {
			names += nameOf(must(e, err)) + " "
		}
		return names
	}
	for name, want := range map[string]string{
		"H(1,1)":         sum + onward,
		"s(1,1,2)":       sum + onward,
		"final.x(1,3,1)": sum + onward,
		"x(2,2,1)":       "hidden.x(2,0,1) hidden.x(2,1,1) hidden.x(2,2,1) hidden.x(2,3,1) hidden.x(2,4,1) ",
	} {
		if got := journey(name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	if hops := len(strings.Fields(journey("B1(1)"))); hops != 4*11 {
		t.Errorf("the bias itself has %d hops, want those of all four sums", hops)
	}
}
