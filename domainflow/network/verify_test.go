package network

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
)

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// productOf returns the sizes of the matrix product that one group of a layer is.
func productOf(l Layer) (m, n, k int) {
	l = l.withDefaults()
	side := func(input, filter int) int {
		if l.RoundUp {
			return ceilDiv(input+2*l.Padding-filter, l.Stride) + 1
		}
		return (input+2*l.Padding-filter)/l.Stride + 1
	}
	return l.Batch * side(l.Height, l.FilterHeight) * side(l.Width, l.FilterWidth),
		l.Filters / l.Groups, l.FilterHeight * l.FilterWidth * l.Channels / l.Groups
}

func TestDirectComputationByHand(t *testing.T) {
	c := convolution{
		Layer:  Layer{Height: 2, Width: 3, Channels: 1, FilterHeight: 3, FilterWidth: 3, Filters: 1, Stride: 2, Padding: 1}.withDefaults(),
		ifmap:  []int8{1, 2, 3, 4, 5, -128},
		filter: []int8{9, 9, 9, 1, 10, 100, 2, -128, 3},
	}
	want := []int64{1*10 + 2*100 + 4*-128 + 5*3, 2*1 + 3*10 + 5*2 + -128*-128}
	if err := c.compare(want, t.Context().Err); err != nil {
		t.Error(err)
	}
	err := c.compare([]int64{want[0], 7}, t.Context().Err)
	if got, ok := errors.AsType[*MismatchError](err); !ok || *got != (MismatchError{X: 1, Got: 7, Want: want[1]}) {
		t.Errorf("a wrong output gives %v", err)
	}
}

func TestAFaultInTheSimulationIsFound(t *testing.T) {
	l := Product("heads", 3, 4, 6)
	l.Groups = 2
	program, err := l.Program(Design{})
	if err != nil {
		t.Fatal(err)
	}
	fault, err := domainflow.ParseFault("ofmap(1,2,0,1)^4")
	if err != nil {
		t.Fatal(err)
	}
	config := Design{}.Config()
	config.Faults = []domainflow.Fault{fault}
	plan, err := program.Plan(config)
	if err != nil {
		t.Fatal(err)
	}
	result, err := plan.Run(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	err = l.compare(t.Context(), plan, result)
	if got, ok := errors.AsType[*MismatchError](err); !ok || got.Y != 2 || got.Filter != 2 || max(got.Got-got.Want, got.Want-got.Got) != 16 {
		t.Errorf("got %v", err)
	}
}

func TestProgressCoversAllLayers(t *testing.T) {
	n := &Network{Layers: []Layer{Product("a", 5, 6, 7), Product("b", 2, 3, 4), Product("c", 2, 3, 4)}}
	var last, all int64
	_, err := n.Verify(t.Context(), Design{}, VerifyOptions{Progress: func(done, total int64) {
		if done < last {
			t.Errorf("progress went from %d back to %d", last, done)
		}
		last, all = done, total
	}})
	if want := int64(5*6*7 + 2*2*3*4); err != nil || last != want || all != want {
		t.Errorf("ended at %d of %d, want %d: %v", last, all, want, err)
	}
}

func TestVerifyStops(t *testing.T) {
	n := &Network{Name: "net", Layers: []Layer{Product("small", 2, 2, 2), Product("large", 400, 400, 2)}}
	_, err := n.Verify(t.Context(), Design{}, VerifyOptions{MemoryLimit: 1 << 20, Progress: func(_, _ int64) {
		t.Error("a layer ran before the refusal")
	}})
	if err == nil || !strings.Contains(err.Error(), `net: layer "large": its values take 2.6 MiB`) {
		t.Errorf("past the memory limit: %v", err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = n.Verify(ctx, Design{}, VerifyOptions{Progress: func(_, _ int64) { cancel() }})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("when cancelled: %v", err)
	}
}
