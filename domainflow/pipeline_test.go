package domainflow_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

// threeShapes has PEs of two coordinates, one and none. Its last domain reads the last element that the second ejects.
const threeShapes = `
domain square {
  input ((i,j) | 1<=i,j<=4) { s(i,j,0) = X(i,j) }
  compute ((i,j,k) | 1<=i,j<=4, 1<=k<=3) { s: s(i,j,k-1) + 1 }
  output ((i,j) | 1<=i,j<=4) { S(i,j) = s(i,j,3) }
  tau = [0,0,1]; pe = [i,j];
}
domain line {
  %s
  input ((i,j) | 1<=i,j<=4) { x(i,j) = S(i,j) }
  input ((i) | 1<=i<=4) { m(i,0) = 0 }
  compute ((i,j) | 1<=i,j<=4) { m: m(i,j-1) + x(i,j) }
  output ((i) | 1<=i<=4) { M(i) = m(i,4) }
  tau = [0,1]; pe = [i];
}
domain point {
  input ((i) | i=0) { p: M(4) }
  compute ((i) | 1<=i<=5) { p: p(i-1) * 2 }
  output ((i) | i=5) { P(i) = p(i) }
}`

func TestSharedArray(t *testing.T) {
	// On 2x4, square is two folds of 2 + 3 ticks, line two of 4, and point takes 5, after a tick's wait for M(4).
	for _, c := range []struct {
		name, statement string
		mapping         domainflow.Mapping
		pes             int64
		starts          []int64
	}{
		{"shared", "", domainflow.Mapping{Array: []int{2, 4}, ShareArray: true}, 8, []int64{1, 11, 20}},
		{"apart", "", domainflow.Mapping{Array: []int{2, 4}}, 8 + 2 + 1, []int64{1, 8, 17}},
		{"line has its own", "array = [4];", domainflow.Mapping{Array: []int{2, 4}, ShareArray: true}, 8 + 4, []int64{1, 12, 17}},
		{"as large as the largest", "", domainflow.Mapping{ShareArray: true}, 16, []int64{1, 5, 10}},
	} {
		program := compileText(t, fmt.Sprintf(threeShapes, c.statement))
		result, reader, err := tracePlan(t, mustPlan(t, program, domainflow.Config{Mapping: c.mapping}), trace.Filter{})
		if err != nil {
			t.Fatal(err)
		}
		var starts []int64
		for _, d := range result.Domains {
			starts = append(starts, d.Start)
		}
		if result.PEs != c.pes || !reflect.DeepEqual(starts, c.starts) || result.Cycles != c.starts[2]+4 {
			t.Errorf("%s: got %d PEs and %d cycles, with domains from %v", c.name, result.PEs, result.Cycles, starts)
		}
		if !reflect.DeepEqual(result.Outputs, mustRun(t, program, domainflow.Config{}).Outputs) {
			t.Errorf("%s has other outputs", c.name)
		}
		for _, ticks := range []*trace.TickRange{nil, {First: 1, Last: uint64(result.Cycles)}} {
			stats, err := perfmonitor.FromTrace(reader, ticks)
			if err != nil || stats.System != perfmonitor.FromTally(result.Tally()).System ||
				int64(stats.System.PEs) != c.pes || stats.System.Utilization != result.Utilization {
				t.Errorf("%s: the trace's ticks %v have %+v, %v; the run's utilization is %v", c.name, ticks, stats.System, err, result.Utilization)
			}
			for _, again := range []*perfmonitor.Snapshot{perfmonitor.Merge(stats, stats), perfmonitor.FromTally(stats.Tally())} {
				if int64(again.System.PEs) != c.pes || again.System.Utilization != result.Utilization {
					t.Errorf("%s: merged or analysed again, the run has %+v", c.name, again.System)
				}
			}
		}
	}
}

func TestCyclesOnASharedArray(t *testing.T) {
	const text = `
domain first {
  input ((i) | 1<=i<=4) { x(i,0) = X(i) }
  compute ((i,j) | 1<=i<=4, 1<=j<=3) { x(i,j) = x(i,j-1) + 1 }
  output ((i) | 1<=i<=4) { Y(i) = x(i,3) }
  tau = [1,1]; pe = [i];
}
domain second {
  input ((i) | 1<=i<=4) { y(i,0) = Y(%s) }
  compute ((i,j) | 1<=i<=4, 1<=j<=3) { y(i,j) = y(i,j-1) + 1 }
  output ((i) | 1<=i<=4) { Z(i) = y(i,3) }
  tau = [1,1]; pe = [i];
}`
	// Each takes 6 cycles. Y(4) is ejected in the 7th, so nothing can compute with it before the 8th.
	for subscript, want := range map[string]int64{"i": 6 + 6, "5-i": 6 + 1 + 6} {
		config := domainflow.Config{Mapping: domainflow.Mapping{ShareArray: true}}
		if got := mustRun(t, compileText(t, fmt.Sprintf(text, subscript)), config).Cycles; got != want {
			t.Errorf("reading Y(%s) takes %d cycles, want %d", subscript, got, want)
		}
	}
}

func TestOneDomainNeedsEveryExtent(t *testing.T) {
	_, err := loadProgram(t, "fir", nil).Plan(domainflow.Config{Mapping: domainflow.Mapping{Array: []int{2, 2}}})
	if err == nil || !strings.Contains(err.Error(), "one extent for each PE coordinate") {
		t.Errorf("got %v", err)
	}
}

func TestDiscardedOutputsTakeTurnsInMemory(t *testing.T) {
	const stages, elements = 20, 1 << 16
	var text strings.Builder
	var between []string
	for n := range stages {
		fmt.Fprintf(&text, `domain d%d {
  input ((i,j) | 1<=i<=%d, 1<=j<=16) { x(i,j,0) = T%[1]d(i,j) }
  compute ((i,j,k) | 1<=i<=%[2]d, 1<=j<=16, k=1) { x: x(i,j,k-1) + 1 }
  output ((i,j) | 1<=i<=%[2]d, 1<=j<=16) { T%d(i,j) = x(i,j,1) }
  tau = [1,1,1]; pe = [j];
}
`, n, elements/16, n+1)
		between = append(between, fmt.Sprint("T", n+1))
	}
	program, last := compileText(t, text.String()), between[stages-1]
	all := mustRun(t, program, domainflow.Config{})
	if len(all.Outputs) != stages {
		t.Errorf("a run that discards nothing has %d outputs", len(all.Outputs))
	}

	config := domainflow.Config{MemoryLimit: stages * elements * 8 / 2}
	if _, err := program.Plan(config); err == nil {
		t.Error("all the tensors fit in half their memory")
	}
	config.Discard = between[:stages-1]
	if got := mustRun(t, program, config).Outputs; len(got) != 1 || !reflect.DeepEqual(got[last], all.Outputs[last]) {
		t.Errorf("got %d outputs, or another %s", len(got), last)
	}

	config.Discard = []string{"T0"}
	config.MemoryLimit = 0
	if _, err := program.Plan(config); err == nil || !strings.Contains(err.Error(), `no output "T0"`) {
		t.Errorf("discarding an input gave %v", err)
	}
}
