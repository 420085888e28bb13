package domainflow_test

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
)

func everyBuffer(bytes int64) map[string]int64 {
	return map[string]int64{domainflow.EveryOperand: bytes}
}

// workedProduct has four folds of 16 ticks under workedMapping.
func workedProduct(t *testing.T) *domainflow.Program {
	t.Helper()
	return loadProgram(t, "matmul_int8", map[string]float64{"M": 6, "N": 6, "K": 8})
}

func workedMapping(buffers map[string]int64, bandwidth float64) domainflow.Config {
	return domainflow.Config{Mapping: domainflow.Mapping{PE: "k,j", Array: []int{4, 4}, Buffers: buffers, Bandwidth: bandwidth}}
}

func TestMemoryWorkedByHand(t *testing.T) {
	program := workedProduct(t)
	unstalled := mustRun(t, program, workedMapping(nil, 0))
	if !reflect.DeepEqual(unstalled.MemoryUse, domainflow.MemoryUse{}) {
		t.Errorf("with no buffer or bandwidth the result has %+v", unstalled.MemoryUse)
	}
	for _, c := range []struct {
		buffers                      map[string]int64
		bandwidth                    float64
		read, written, stall, cycles int64
		resident                     string
	}{
		{everyBuffer(1 << 20), 1000, 96, 144, 0, 64, "ABc"},
		{everyBuffer(1 << 20), 2, 96, 144, 56, 120, "ABc"},
		{everyBuffer(64), 2, 240, 288, 200, 264, "AB"},
		{everyBuffer(16), 2, 288, 288, 224, 288, "B"},

		{nil, 2, 96, 144, 56, 120, "ABc"},
		{everyBuffer(0), 0, 288, 288, 0, 64, "B"},
		{map[string]int64{"c": 143}, 2, 240, 288, 200, 264, "AB"},
		{map[string]int64{domainflow.EveryOperand: 0, "A": 24, "c": 144, "b": 1}, 2, 96, 144, 56, 120, "ABc"},
	} {
		r := mustRun(t, program, workedMapping(c.buffers, c.bandwidth))
		needs, resident := map[string]int64{}, ""
		for _, o := range r.Operands {
			needs[o.Name] = o.NeedBytes
			if o.Resident {
				resident += o.Name
			}
		}
		if r.DRAM != (domainflow.DRAM{ReadBytes: c.read, WriteBytes: c.written}) || r.StallCycles != c.stall || r.Cycles != c.cycles || resident != c.resident {
			t.Errorf("%+v: got %d cycles and %+v", c, r.Cycles, r.MemoryUse)
		}
		if !reflect.DeepEqual(needs, map[string]int64{"A": 24, "B": 0, "c": 144}) {
			t.Errorf("%+v: the operands need %v", c, needs)
		}
		if d := r.Domains[0]; d.PETicks.Stall != 16*c.stall || d.MemoryBound() != (c.stall > 0) {
			t.Errorf("%+v: the PE-ticks are %+v, and memory bound is %v", c, d.PETicks, d.MemoryBound())
		}
		if !reflect.DeepEqual(r.Outputs, unstalled.Outputs) {
			t.Errorf("%+v changed the outputs", c)
		}
	}
}

func TestMemoryRefusals(t *testing.T) {
	for _, c := range []struct {
		kernel  string
		mapping domainflow.Mapping
		want    string
	}{
		{"matmul", domainflow.Mapping{Buffers: map[string]int64{"ifmap": 1}}, `no tensor or recurrence "ifmap"`},
		{"matmul", domainflow.Mapping{Buffers: map[string]int64{"": 1}}, `no tensor or recurrence ""`},
		{"matmul", domainflow.Mapping{Buffers: map[string]int64{"A": -1}}, "negative size"},
		{"matmul", domainflow.Mapping{Bandwidth: -1}, "must be a positive number"},
		{"matmul", domainflow.Mapping{Bandwidth: math.NaN()}, "must be a positive number"},
		{"matmul", domainflow.Mapping{Bandwidth: math.Inf(1)}, "must be a positive number"},
		{"matmul", domainflow.Mapping{Bandwidth: 1e-300}, "too many cycles"},
		{"matmul", domainflow.Mapping{Bandwidth: 1, Schedule: domainflow.Free}, "need a linear schedule"},
		{"lu", domainflow.Mapping{Bandwidth: 1}, "needs reads at constant offsets"},
	} {
		program, config := loadProgram(t, c.kernel, nil), domainflow.Config{Mapping: c.mapping}
		_, planErr := program.Plan(config)
		_, estimateErr := program.Estimate(t.Context(), config)
		for _, err := range []error{planErr, estimateErr} {
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s under %+v: got %v, want %q", c.kernel, c.mapping, err, c.want)
			}
		}
	}
}

// figuresOf returns all that an estimate has in common with a run.
func figuresOf(t *testing.T, r *domainflow.Result) string {
	t.Helper()
	figures := *r
	figures.Outputs = nil
	figures.NonFinite = nil
	energy, _ := r.Energy(domainflow.DefaultEnergyTable()) // zero for a program that is not uniform
	text, err := json.Marshal([]any{figures, energy, r.Tally()})
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEstimatesEqualRunsAndStallsChangeNoOutput(t *testing.T) {
	mappings := []domainflow.Mapping{{}, {Schedule: domainflow.Free}, {Bandwidth: 0.7}}
	for _, array := range [][]int{{3}, {3, 2}} {
		mappings = append(mappings,
			domainflow.Mapping{Array: array, Unload: true, ShareArray: true},
			domainflow.Mapping{Array: array, Buffers: everyBuffer(16), Bandwidth: 1.5, FoldOrder: domainflow.ByColumns},
			domainflow.Mapping{Array: array, Buffers: everyBuffer(0), Bandwidth: 3, Overlap: true})
	}
	stalled := 0
	for _, k := range domainflow.Kernels() {
		program := loadProgram(t, k.Name, nil)
		plain := mustRun(t, program, domainflow.Config{})
		for _, m := range mappings {
			config := domainflow.Config{Mapping: m}
			estimate, err := program.Estimate(t.Context(), config)
			if _, planErr := program.Plan(config); err != nil || planErr != nil {
				if err == nil || planErr == nil || err.Error() != planErr.Error() {
					t.Errorf("%s under %+v: the estimate fails with %v, and the plan with %v", k.Name, m, err, planErr)
				}
				continue
			}
			ran := mustRun(t, program, config)
			if got, want := figuresOf(t, estimate), figuresOf(t, ran); got != want {
				t.Errorf("%s under %+v: the estimate is\n%s\nand the run\n%s", k.Name, m, got, want)
			}
			if !reflect.DeepEqual(ran.Outputs, plain.Outputs) {
				t.Errorf("%s under %+v has other outputs", k.Name, m)
			}
			if ran.StallCycles > 0 {
				stalled++
			}
		}
	}
	if stalled < len(domainflow.Kernels()) {
		t.Errorf("only %d runs stalled", stalled)
	}
}
