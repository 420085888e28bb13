package domainflow_test

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/trace"
)

func describe(events []trace.Event) string {
	var b strings.Builder
	for _, e := range events {
		fmt.Fprintln(&b, strings.Join(strings.Fields(fmt.Sprintln(e.Tick, e.Kind, e.Domain, e.PE.PEString(), e.Name(), e.Value, e.To)), " "))
	}
	return b.String()
}

func TestTheResultsInTheSamplesComments(t *testing.T) {
	plan := mustPlan(t, loadProgram(t, "../testdata/programs/evolve.dfa", nil), domainflow.Config{})
	r, events := recordPlan(t, plan, trace.Filter{Elements: []trace.Element{{Name: "A", Index: trace.At(1, 1)}}})
	const journey = `0 inject [1][1] a(1,1,0) 0
1 compute [1][1] a(1,1,1) 1
2 compute [1][2] a(1,1,2) 2
3 compute [1][3] a(1,1,3) 3
4 eject [1][3] a(1,1,3) 3 Aprime(1,1)
`
	if got := describe(events); got != journey || r.Work != 54 || r.Cycles != 7 || r.PEs != 9 || r.Events.Inject != 18 || r.Events.Eject != 9 {
		t.Errorf("evolve: %+v\n%s", r, got)
	}
	r = mustRun(t, loadProgram(t, "../testdata/programs/matmul.dfa", nil), domainflow.Config{})
	if !slices.Equal(r.Outputs["C"].Floats, []float64{4, 11, 13, 23}) || r.Work != 36 || r.Cycles != 5 || r.PEs != 4 || r.Utilization != 0.6 {
		t.Errorf("matmul: %+v, C = %v", r, r.Outputs["C"].Floats)
	}
}

const twoStages = `
	domain first {
		input ((i,k) | 1 <= i <= 2, k = 0) { x(i,k) = X(i) }
		compute ((i,k) | 1 <= i <= 2, k = 1) { x: x(i,k-1) + 1 }
		output ((i,k) | 1 <= i <= 2, k = 1) { H(i) = x(i,k) }
		tau = [3, 1]; pe = [k];
	}
	domain second {
		input ((i,k) | 1 <= i <= 2, k = 0) { x(i,k) = H(i) }
		compute ((i,k) | 1 <= i <= 2, k = 1) { x: 10 * x(i,k-1) }
		output ((i,k) | 1 <= i <= 2, k = 1) { Y(i) = x(i,k) }
		tau = [1, 1]; pe = [k];
	}
	data X = { 1, 2 };`

func TestAConsumerStartsAsEarlyAsItCan(t *testing.T) {
	r, events := recordPlan(t, mustPlan(t, compileText(t, twoStages), domainflow.Config{}), trace.Filter{})
	const want = `0 inject first [1] x(1,0) 1
1 compute first [1] x(1,1) 2
2 eject first [1] x(1,1) 2 H(1)
3 inject first [1] x(2,0) 2
4 compute first [1] x(2,1) 3
4 inject second [1] x(1,0) 2
5 eject first [1] x(2,1) 3 H(2)
5 compute second [1] x(1,1) 20
5 inject second [1] x(2,0) 3
6 eject second [1] x(1,1) 20 Y(1)
6 compute second [1] x(2,1) 30
7 eject second [1] x(2,1) 30 Y(2)
`
	if got := describe(events); got != want || r.Cycles != 6 || r.PEs != 2 || r.Utilization != 4.0/12 || r.Domains[1].Start != 5 {
		t.Errorf("%+v\n%s", r, got)
	}
}

func TestPhasesAreOperations(t *testing.T) {
	_, r, _ := tracePlan(t, mustPlan(t, loadProgram(t, "matmul_int8", map[string]float64{"N": 4}), domainflow.Config{}), trace.Filter{})
	ops, err := r.Operations()
	var got []string
	for _, op := range ops {
		got = append(got, fmt.Sprint(op.Name, " ", op.Parent, op.Status, op.Begin.Tick, op.End.Tick, op.End.Tags))
	}
	want := []string{
		"run 0 completed 0 11 map[]", "load 1 completed 0 0 map[]", "plan 1 completed 0 0 map[]", "domain 1 completed 0 11 map[]",
		"inject 4 completed 0 6 map[bytes_in:32]", "evolve 4 completed 1 10 map[]", "eject 4 completed 5 11 map[bytes_out:64]",
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%q, %v", got, err)
	}
}

func faults(t *testing.T, texts ...string) (list []domainflow.Fault) {
	t.Helper()
	for _, text := range texts {
		f, err := domainflow.ParseFault(text)
		if err != nil {
			t.Fatal(err)
		}
		list = append(list, f)
	}
	return list
}

func TestFaults(t *testing.T) {
	p := loadProgram(t, "../testdata/programs/matmul.dfa", nil)
	for fault, want := range map[string][]float64{
		"c(2,1,2)=19": {4, 11, 19, 23},
		"a(1,2,3)=0":  {4, 11, 13, 23}, // nothing reads it
		"a(1,1,3)=0":  {4, 2, 13, 23},
		"b(0,1,1)^63": {0, 11, -3, 23},
	} {
		for _, m := range []domainflow.Mapping{{}, {Schedule: domainflow.Free}, {PE: "k,j", Array: []int{2, 1}}} {
			if got := mustRun(t, p, domainflow.Config{Mapping: m, Faults: faults(t, fault)}).Outputs["C"].Floats; !slices.Equal(got, want) {
				t.Errorf("%s under %+v: %v, want %v", fault, m, got, want)
			}
		}
	}
}

func FuzzParseFault(f *testing.F) {
	for _, seed := range []string{"c(2,1,2)=19", "d.c(-1)^7", "x[1][2]=NaN", "c=-0", "c(1)=1e300"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if fault, err := domainflow.ParseFault(text); err == nil {
			if again, err := domainflow.ParseFault(fault.String()); err != nil || again.String() != fault.String() {
				t.Errorf("%q reads as %v, and that as %v, %v", text, fault, again, err)
			}
		}
	})
}

const line = `
	input ((i) | i = 0) { x(i) = 3 }
	compute ((i) | 1 <= i <= 5) { x: x(i-1) - 1; y: %s }
	output ((i) | 1 <= i <= 5) { Y(i) = y(i) }
`

func TestRefusals(t *testing.T) {
	matmul, lu := loadProgram(t, "matmul", nil), loadProgram(t, "lu", nil)
	bothWays := compileText(t, `
		input ((i) | i = 0) { x(i) = 1 } input ((i) | i = 4) { y(i) = 1 }
		compute ((i) | 1 <= i <= 3) { x: x(i-1); y: y(i+1) }
		output ((i) | i = 3) { X(i) = x(i) }`)
	for want, c := range map[string]struct {
		program *domainflow.Program
		config  domainflow.Config
	}{
		"tau 1,1,0 is illegal: c(1,1,2) reads c(1,1,1), which it computes in the same tick; tau 1,1,1 is legal": {matmul, mapped(domainflow.Mapping{Tau: []int64{1, 1, 0}})},
		"a(1,2,1) reads a(1,1,1), which it computes 2 ticks later":                                              {matmul, mapped(domainflow.Mapping{Tau: []int64{1, -2, 1}})},
		"a(1,2,1) and a(1,1,2) fall on PE [1] in the same tick; tau 1,4,1 is legal":                             {matmul, mapped(domainflow.Mapping{PE: "i"})},
		"conflict: y(1) reads y(2), along (-1); x(2) reads x(1), along (1)":                                     {bothWays, mapped(domainflow.Mapping{Schedule: domainflow.Linear})},

		"values cross between them both ways": {loadProgram(t, "heat", nil), mapped(domainflow.Mapping{PE: "x", Array: []int{2}})},
		"needs reads at constant offsets":     {lu, mapped(domainflow.Mapping{Array: []int{2, 2}})},
		"one extent for each PE coordinate":   {matmul, mapped(domainflow.Mapping{Array: []int{8}})},
		"tau has 2 entries":                   {matmul, mapped(domainflow.Mapping{Tau: []int64{1, 1}})},
		`pe "i*j"`:                            {matmul, mapped(domainflow.Mapping{PE: "i*j"})},
		`pe "i,("`:                            {matmul, mapped(domainflow.Mapping{PE: "i,("})},
		"q is not one of the indices i, j, k": {matmul, mapped(domainflow.Mapping{PE: "i,q"})},
		"need a fixed array":                  {matmul, mapped(domainflow.Mapping{Unload: true})},
		"dependence cycle: y(1) reads y(1)":   {compileText(t, fmt.Sprintf(line, "y(i)")), domainflow.Config{}},
		"cycle: y(1) reads y(5) reads y(1)":   {compileText(t, fmt.Sprintf(line, "y(6-i)")), domainflow.Config{}},
		"input A is 2x8, but the program":     {matmul, domainflow.Config{Inputs: map[string]*tensor.Tensor{"A": tensor.FromFloats(make([]float64, 16), 2, 8)}}},
		"there is no input C":                 {matmul, domainflow.Config{Inputs: map[string]*tensor.Tensor{"C": tensor.FromFloats(nil)}}},
		"has 9 values, but A is 4x4":          {loadProgram(t, "../testdata/programs/evolve.dfa", map[string]float64{"N": 4}), domainflow.Config{}},
		"TiB for tensor A":                    {loadProgram(t, "matmul", map[string]float64{"N": 1e6}), domainflow.Config{}},
		"GiB for the general engine":          {loadProgram(t, "lu", map[string]float64{"N": 1500}), domainflow.Config{}},
		"neither computes nor injects c(9,1":  {matmul, domainflow.Config{Faults: faults(t, "c(9,1,1)=0")}},
		"int8, which cannot hold 300":         {loadProgram(t, "matmul_int8", nil), domainflow.Config{Faults: faults(t, "a(1,1,1)=300")}},
		"write second.x(1,1)=0":               {compileText(t, twoStages), domainflow.Config{Faults: faults(t, "x(1,1)=0")}},
	} {
		if _, err := c.program.Plan(c.config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
	plan := mustPlan(t, bothWays, domainflow.Config{})
	if w := plan.Warnings(); len(w) != 1 || !strings.Contains(w[0], "using the free schedule") {
		t.Errorf("warnings %q, want one about falling back", w)
	}
}

func TestDataThatDoesNotFitItsTypeGetsAWarning(t *testing.T) {
	p := loadProgram(t, "matmul_int8", map[string]float64{"N": 2})
	plan := mustPlan(t, p, domainflow.Config{Inputs: map[string]*tensor.Tensor{"A": tensor.FromInts([]int64{1, -128, 300, 4})}})
	if want := []string{"A(2,1) is 300, which int8 cannot hold; it is injected as 127"}; !slices.Equal(plan.Warnings(), want) {
		t.Errorf("warnings %q, want %q", plan.Warnings(), want)
	}
}

var bothSchedules = []domainflow.Schedule{domainflow.Linear, domainflow.Free}

func TestZeroDivisors(t *testing.T) {
	for _, schedule := range bothSchedules {
		config := mapped(domainflow.Mapping{Schedule: schedule})
		r := mustRun(t, compileText(t, "var x, y int32"+fmt.Sprintf(line, "x(i) != 0 ? 7 / x(i) : 99")), config)
		if got := r.Outputs["Y"].Ints; !slices.Equal(got, []int64{3, 7, 99, -7, -3}) {
			t.Errorf("guarded division gives %v", got)
		}
		_, reader, err := tracePlan(t, mustPlan(t, compileText(t, "var x, y int32"+fmt.Sprintf(line, "7 / x(i)")), config), trace.Filter{})
		if fault, ok := errors.AsType[*domainflow.SourceError](err); !ok || fault.Line != 3 || !strings.Contains(fault.Message, "division by zero in y(3)") || reader.Info().Status != trace.Failed {
			t.Errorf("got %v and status %v", err, reader.Info().Status)
		}

		floats := compileText(t, fmt.Sprintf(line, "7 / x(i)"))
		r = mustRun(t, floats, config)
		if r.NonFinite.Name().String() != "y(3)" || r.Outputs["Y"].Floats[4] != -3.5 {
			t.Errorf("the first value that is not finite is %v, and Y is %v", r.NonFinite, r.Outputs["Y"].Floats)
		}
		config.StopOnNonFinite = true
		_, reader, err = tracePlan(t, mustPlan(t, floats, config), trace.Filter{})
		if stop, ok := errors.AsType[*domainflow.NonFiniteError](err); !ok || !math.IsInf(stop.Event.Value.Float(), 1) || reader.Info().Ticks.Last != stop.Event.Tick {
			t.Errorf("got %v, with ticks %v", err, reader.Info().Ticks)
		}
	}
}

func TestAFailedRunCountsWhatItsTraceHolds(t *testing.T) {
	// In tick 4, Y(2) leaves, then y(3) is computed, and then x(4) is injected.
	const text = `var x, y int32
		input ((i) | 1 <= i <= 5) { x: %s }
		compute ((i) | 0 <= i <= 5) { if i = 0 { y: 0 } else { y: y(i-1) + %s } }
		output ((i) | 1 <= i <= 5) { Y(i) = y(i) }
		pe = []`
	for _, c := range []struct {
		injected, added string
		jobs            uint64
	}{{"i - 3", "6 / x(i)", 3}, {"int32(1 << 3 - i)", "x(i)", 4}} {
		plan := mustPlan(t, compileText(t, fmt.Sprintf(text, c.injected, c.added)), mapped(domainflow.Mapping{Schedule: domainflow.Linear}))
		r, _, err := tracePlan(t, plan, trace.Filter{})
		if err == nil {
			t.Fatalf("%+v: the run did not fail", c)
		}
		if got, want := r.Outputs["Y"].Unwritten, []bool{false, false, true, true, true}; !slices.Equal(got, want) {
			t.Errorf("%+v: the unwritten elements are %v, want %v", c, got, want)
		}
		d := r.Domains[0]
		if want := (trace.EventCounts{Inject: r.Events.Inject, Compute: c.jobs, Eject: 2}); r.Events != want || d.PETicks.Busy != int64(c.jobs) || d.Ports[0].Words != 2 {
			t.Errorf("%+v: %+v, with %d busy ticks and ports %+v", c, r.Events, d.PETicks.Busy, d.Ports)
		}
	}
}

func TestCancellingMarksTheTraceInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	plan := mustPlan(t, loadProgram(t, "matmul", map[string]float64{"N": 100}), domainflow.Config{Progress: func(_, _ int64) { cancel() }})
	var file trace.Memory
	rec, _ := trace.NewRecorder(&file, trace.Options{})
	result, err := plan.Run(ctx, rec)
	if !errors.Is(err, context.Canceled) || rec.Close() != nil {
		t.Fatal(err, rec.Err())
	}
	r, _ := file.Reader()
	if info, err := r.Verify(); err != nil || info.Status != trace.Interrupted || info.Events != result.Events || result.Work >= 3e6 || result.Utilization > 1 {
		t.Errorf("%v: the trace has %+v and status %v; the result %+v", err, info.Events, info.Status, result.Events)
	}
}

func TestWorkersGiveTheSameEventsInTheSameOrder(t *testing.T) {
	p := compileText(t, `
		input ((t,i,j) | t = 0, 1 <= i,j <= 300) { u(t,i,j) = U(i,j) }
		compute ((t,i,j) | 1 <= t <= 3, 1 <= i,j <= 300) { u: u(t-1,i,j) / (i*j - 299*t); v: u(t,i,j) * 2 }
		output ((t,i,j) | t = 3, 1 <= i,j <= 300) { V(i,j) = v(t,i,j) }`)
	config := func(workers int) domainflow.Config {
		return domainflow.Config{Workers: workers, Mapping: domainflow.Mapping{Array: []int{64, 16}}}
	}
	one, four := mustRun(t, p, config(1)), mustRun(t, p, config(4))
	sameOutputs(t, four, one)
	if *four.NonFinite != *one.NonFinite || four.Events != one.Events {
		t.Errorf("four workers find %v in %+v, and one %v in %+v", four.NonFinite, four.Events, one.NonFinite, one.Events)
	}
	seed := maphash.MakeSeed()
	digest := func(workers int) (uint64, trace.Event) {
		result, r, err := tracePlan(t, mustPlan(t, p, config(workers)), trace.Filter{})
		if err != nil {
			t.Fatal(err)
		}
		var h maphash.Hash
		h.SetSeed(seed)
		for row, err := range r.Rows(trace.Filter{}) {
			if err != nil {
				t.Fatal(err)
			}
			maphash.WriteComparable(&h, row.First)
			for _, bits := range row.Bits() {
				maphash.WriteComparable(&h, bits)
			}
		}
		return h.Sum64(), *result.NonFinite
	}
	want, first := digest(1)
	if got, nonFinite := digest(4); got != want || nonFinite != first {
		t.Errorf("four workers differ from one; first non-finite %v and %v", nonFinite, first)
	}
}

func TestAFaceProgramMayComputeNothing(t *testing.T) {
	p := compileText(t, `
		system ((i,j) | 0 <= i,j < 2) { w(i,j | i + j >= 5) = 1; }
		input X[2] ((i,j) | 0 <= i < 2, j = 1) : w(i,j) = X[i];
		output Y[2] ((i,j) | 0 <= i < 2, j = 1) : Y[i] = w(i,j) * 2;
		data X = { 3, 4 };`)
	for _, schedule := range bothSchedules {
		r, events := recordPlan(t, mustPlan(t, p, mapped(domainflow.Mapping{Schedule: schedule})), trace.Filter{})
		if !slices.Equal(r.Outputs["Y"].Floats, []float64{6, 8}) || r.Work != 0 || r.Cycles != 0 || len(events) != 4 {
			t.Errorf("%v: %+v\n%s", schedule, r, describe(events))
		}
	}
}

func TestEquationsThatWaitForEachOtherAlongALine(t *testing.T) {
	const n = 300 // the general engine takes a line in several batches
	p := compileText(t, `
		input ((k) | k = 0) { x(k) = 1  y(k) = 2 }
		input ((k) | k = 301) { z(k) = 3 }
		compute ((k) | 1 <= k <= 300) {
			x(k) = y(k-1) - z(k)
			y(k) = x(k-1) + z(301-k)
			z(k) = z(k+1) + k
		}
		output ((k) | 1 <= k <= 300) { X(k) = x(k) }`)
	x, y, z := [n + 1]float64{1}, [n + 1]float64{2}, [n + 2]float64{n + 1: 3}
	for k := n; k >= 1; k-- {
		z[k] = z[k+1] + float64(k)
	}
	for k := 1; k <= n; k++ {
		x[k], y[k] = y[k-1]-z[k], x[k-1]+z[n+1-k]
	}
	r, _ := recordPlan(t, mustPlan(t, p, mapped(domainflow.Mapping{Schedule: domainflow.Free})), trace.Filter{})
	// The chain of z takes n ticks, and that of x and y as many again.
	if got := r.Outputs["X"].Floats; !slices.Equal(got, x[1:]) || r.Cycles != 2*n {
		t.Errorf("%d cycles, and X = %v", r.Cycles, got)
	}
}

func TestTooManyCyclesAreRefusedBeforeTheLatticeIsCut(t *testing.T) {
	for _, c := range []struct {
		text   string
		array  []int
		cycles int64
	}{
		{`compute ((i,j,k) | 1 <= k <= j <= i <= 3000) { x: i }; tau = [1,1,1]; pe = [i,j]`, []int{1, 1}, 3000 * 3001 * 3002 / 6},
		{`compute ((i,j,k,l,m) | 1 <= i,j,k,l,m <= 2000) { x: i }; tau = [0,0,4000000,2000,1]; pe = [i,j]`, nil, 2000 * 2000 * 2000},
	} {
		_, err := compileText(t, c.text).Plan(mapped(domainflow.Mapping{Array: c.array}))
		if want := fmt.Sprintf("at least %d cycles", c.cycles); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", c.text, err, want)
		}
	}
}

func TestAChainAMillionLong(t *testing.T) {
	p := compileText(t, `
		input ((i) | i = 1000001) { x(i) = 0 }
		compute ((i) | 1 <= i <= 1000000) { x: x(i+1) + 1 }
		output ((i) | i = 1) { X(i) = x(i) }`)
	for _, schedule := range bothSchedules {
		if r := mustRun(t, p, mapped(domainflow.Mapping{Schedule: schedule})); r.Outputs["X"].Floats[0] != 1e6 || r.Cycles != 1e6 {
			t.Errorf("%v: X = %v after %d cycles", schedule, r.Outputs["X"].Floats, r.Cycles)
		}
	}
}

func TestAnEquationWithHundredsOfReadsRunsOnEitherEngine(t *testing.T) {
	const reads = 520
	var terms []string
	for back := range reads {
		terms = append(terms, fmt.Sprintf("a(i-%d)", back+1))
	}
	p := compileText(t, fmt.Sprintf(`input ((i) | -%d < i <= 0) { a: 1 }
		compute ((i) | 1 <= i <= 3) { a: %s }
		output ((i) | i = 3) { Y(0) = a(i) }`, reads, strings.Join(terms, " + ")))
	// Each value is the last one twice, less the 1 that has dropped out.
	want := []float64{2*(2*reads-1) - 1}
	for engine, m := range map[string]domainflow.Mapping{"general": {}, "wavefront": {PE: "0", Array: []int{1}}} {
		if got := mustRun(t, p, mapped(m)); got.Domains[0].Engine != engine || !slices.Equal(got.Outputs["Y"].Floats, want) {
			t.Errorf("the %s engine gives %v, want %v from the %s one", got.Domains[0].Engine, got.Outputs["Y"].Floats, want, engine)
		}
	}
}
