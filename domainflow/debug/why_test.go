package debug_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/trace"
)

// outline has a line for each step, such as "c(1,1,1)=2 ← c(1,1,0)=0[] a(1,1,1)=1<1 a(1,0,1)[A(1,1)]".
func outline(x *debug.Explanation) string {
	var b strings.Builder
	value := func(v debug.Value) string {
		if v.Event == nil {
			return v.Name
		}
		return fmt.Sprintf("%s=%v", v.Name, v.Event.Value)
	}
	for _, step := range x.Steps {
		b.WriteString(value(step.Value) + " ←")
		for _, o := range step.Operands {
			b.WriteString(" " + value(o.Value))
			if o.Source != nil {
				fmt.Fprintf(&b, "<%d %s", o.Copies, o.Source.Name)
			}
			if o.Injected {
				b.WriteString("[" + o.From + "]")
			}
		}
		if step.Altered {
			b.WriteString(" altered")
		}
		b.WriteString("\n")
	}
	return b.String()
}

func why(r *trace.Reader, name string, opts debug.WhyOptions) *debug.Explanation {
	return must(debug.Why(r, element(name), opts))
}

func TestWhy(t *testing.T) {
	const want = `C(2,1)=13 ← c(2,1,3)=13
c(2,1,3)=13 ← c(2,1,2)=13 a(2,0,3)=6[A(2,3)] b(1,1,3)=0<1 b(0,1,3)[B(3,1)]
c(2,1,2)=13 ← c(2,1,1)=8 a(2,0,2)=5[A(2,2)] b(1,1,2)=1<1 b(0,1,2)[B(2,1)]
c(2,1,1)=8 ← c(2,1,0)=0[] a(2,0,1)=4[A(2,1)] b(1,1,1)=2<1 b(0,1,1)[B(1,1)]
`
	r := run(compile(product))
	x := why(r, "C(2,1)", debug.WhyOptions{})
	if got := outline(x); got != want || x.Unexplained != nil || x.Steps[1].Line != 8 {
		t.Errorf("got\n%s%v at line %d", got, x.Unexplained, x.Steps[1].Line)
	}
	if x := why(r, "C(2,1)", debug.WhyOptions{Steps: 2}); len(x.Steps) != 2 || !slices.Equal(x.Unexplained, []string{"c(2,1,2)"}) {
		t.Errorf("in two steps:\n%s%v", outline(x), x.Unexplained)
	}
}

func TestWhyStopsAtACopyThatChangedItsValue(t *testing.T) {
	p := compile(`input ((i) | i = 0) { x(i) = X(i) }
		compute ((i) | 1 <= i <= 40000) { x(i) = x(i-1) }
		output ((i) | i = 40000) { Y(i) = x(i) }
		data X = 5;`)
	const want = "Y(40000)=7 ← x(40000)=7<39960 x(40)\nx(40)=7 ← x(39)=5<39 x(0)[X(0)] altered\n"
	if got := outline(why(run(p, "x(40)=7"), "Y(40000)", debug.WhyOptions{})); got != want {
		t.Errorf("got\n%s", got)
	}
}

const pipeline = `domain first {
	input ((i,j) | 1 <= i <= 2, j = 0) { x(i,j) = X(i) }
	compute ((i,j) | 1 <= i,j <= 2) { x(i,j) = x(i,j-1) + 1 }
	output ((i,j) | 1 <= i,j <= 2) { H(i) = x(i,j) }
}
domain second {
	input ((i,j) | 1 <= i <= 2, j = 0) { x(i,j) = H(3-i) }
	compute ((i,j) | 1 <= i <= 2, j = 1) { x(i,j) = 2 * x(i,j-1) }
	output ((i) | 1 <= i <= 2) { Y(i) = x(i,1) }
}
data X = { 10, 20 };`

func TestWhyCrossesDomains(t *testing.T) {
	const want = `Y(1)=44 ← second.x(1,1)=44
second.x(1,1)=44 ← second.x(1,0)=22
second.x(1,0)=22 ← H(2)=22
H(2)=22 ← first.x(2,2)=22
first.x(2,2)=22 ← first.x(2,1)=21
first.x(2,1)=21 ← first.x(2,0)=20[X(2)]
`
	if got := outline(why(run(compile(pipeline)), "Y(1)", debug.WhyOptions{})); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestWhyRecompilesAsTheRunDid(t *testing.T) {
	p := must(domainflow.Compile("p.dfa", []byte(`N = 1; M = N + 1;
		input ((i) | i = 0) { x(i) = 3 }
		compute ((i) | 1 <= i <= M) { x(i) = f(x(i-1), N) }
		output ((i) | i = M) { Y(i) = x(i) }`), domainflow.LoadOptions{
		Params: map[string]float64{"N": 2},
		Funcs:  map[string]domainflow.Func{"f": {Arity: 2, Call: func(x ...float64) float64 { return x[0] * x[1] }}},
	}))
	if got := outline(why(run(p), "x(3)", debug.WhyOptions{Steps: 1})); got != "x(3)=24 ← x(2)=12\n" {
		t.Errorf("got %s", got)
	}
}

func TestWhyOfAnOutputNamedLikeARecurrence(t *testing.T) {
	r := run(compile(`system ((i) | 0 <= i < 2) { w(i) = i + 5; }
		output ((i) | 0 <= i < 2) w(1-i);`))
	for name, want := range map[string]string{"w(0)": "w(0)=5 ←\n", "output w(0)": "w(0)=6 ← w(1)=6\nw(1)=6 ←\n"} {
		if got := outline(why(r, name, debug.WhyOptions{})); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestWhyRefusals(t *testing.T) {
	one, two := run(compile(product)), run(compile(pipeline))
	for _, c := range []struct {
		r             *trace.Reader
		name, message string
	}{
		{one, "cc(1,1,1)", "no recurrence or tensor cc; did you mean"},
		{one, "c(9,1,1)", "no c(9,1,1); its values lie between c(1,1,0) and c(2,2,3)"},
		{one, "C", "no C; its values lie between C(1,1) and C(2,2)"},
		{two, "x(1,1)", "write first.x(1,1) or second.x(1,1)"},
		{run(kernel("lu", nil)), "L(1,2)", "never writes L(1,2)"},
	} {
		if _, err := debug.Why(c.r, element(c.name), debug.WhyOptions{}); err == nil || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
	if _, err := debug.Why(traceOf(t, grid(2)), element("x(1,1)"), debug.WhyOptions{}); !errors.Is(err, debug.ErrNoProgram) {
		t.Errorf("with no program: %v", err)
	}
}

// surePrograms returns some of the generated programs, which have affine reads
// and outputs that overwrite each other.
func surePrograms(t *testing.T) (programs []*domainflow.Program) {
	const every = 16
	for i, path := range must(filepath.Glob("../../testdata/sure/*.sure")) {
		if i%every != 0 {
			continue
		}
		if p, err := domainflow.Load(path, domainflow.LoadOptions{}); err == nil {
			if _, err := p.Plan(domainflow.Config{}); err == nil {
				programs = append(programs, p)
			}
		}
	}
	if len(programs) == 0 {
		t.Fatal("no program runs")
	}
	return programs
}

// Walking forward inverts subscripts, so it is held to the operands of every
// event. Those in turn are held to the simulator: a fault spreads only along them.
func TestForwardIsTheInverseOfOperands(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	programs := []*domainflow.Program{compile(pipeline)}
	for _, k := range domainflow.Kernels() {
		programs = append(programs, kernel(k.Name, map[string]float64{"N": 3}))
	}
	for _, p := range append(programs, surePrograms(t)...) {
		r := run(p)
		events, operands := eventsOf(r), map[trace.Event][]debug.Operand{}
		for _, step := range must(must(debug.NewGraph(r)).Steps(events...)) {
			e := *step.Event
			operands[e] = step.Operands
			if step.Equation == "" || step.Name != nameOf(e) {
				t.Fatalf("%s: the step of %s is %+v", p.Name(), nameOf(e), step)
			}
			for _, o := range operands[e] {
				if !o.Input && (o.Event == nil || nameOf(*o.Event) != o.Name || o.Event.Tick > e.Tick) {
					t.Fatalf("%s: an operand of %s is %+v", p.Name(), nameOf(e), o)
				}
			}
		}
		for range 5 {
			start := events[rng.IntN(len(events))]
			if start.Kind == trace.Eject {
				continue
			}
			reached, outputs := map[trace.Event]bool{start: true}, map[string]bool{}
			for _, e := range events {
				if slices.ContainsFunc(operands[e], func(o debug.Operand) bool { return !o.Input && reached[*o.Event] }) {
					reached[e] = true
					if e.Kind == trace.Eject {
						outputs[nameOf(e)] = true
					}
				}
			}
			reach, listed := why(r, nameOf(start), debug.WhyOptions{Forward: true}).Reach, map[string]bool{}
			for _, v := range reach.Outputs {
				listed[v.Name] = v.Event != nil
			}
			if reach.Values+reach.Ejections != len(reached)-1 || !maps.Equal(listed, outputs) {
				t.Fatalf("%s: from %s got %+v, want %v", p.Name(), nameOf(start), reach, reached)
			}
			for i, e := range eventsOf(run(p, nameOf(start)+"^0")) {
				if e.Value != events[i].Value && !reached[events[i]] {
					t.Fatalf("%s: a fault in %s changed %s", p.Name(), nameOf(start), nameOf(e))
				}
			}
		}
	}
}

func TestForwardFromAnInput(t *testing.T) {
	x := why(run(kernel("matmul", map[string]float64{"N": 20})), "A(2,5)", debug.WhyOptions{Forward: true, Steps: 3})
	// One injection, its 20 copies, and the sums of row 2 from k = 5 on.
	if r := x.Reach; r.Values != 1+20+20*16 || r.Copies != 20 || r.Ejections != 20 || r.Omitted != 20*16-1 || x.Steps[2].Name != "c(2,1,5)" {
		t.Errorf("got %+v after\n%s", r, outline(x))
	}
}

func TestWhyFindsValuesInRowsOfAnyDirection(t *testing.T) {
	rng, p := rand.New(rand.NewPCG(8, 9)), kernel("matmul", map[string]float64{"N": 9})
	for range 12 {
		r := must(simulate(p, randomMapping(rng, p)))
		held := map[string]trace.Event{}
		for _, e := range eventsOf(r) {
			held[nameOf(e)] = e
		}
		for _, step := range why(r, "C(7,4)", debug.WhyOptions{}).Steps {
			for _, o := range append(step.Operands, debug.Operand{Value: step.Value}) {
				if o.Event == nil || *o.Event != held[o.Name] {
					t.Fatalf("%s is %v, want %v", o.Name, o.Event, held[o.Name])
				}
			}
		}
	}
}
