package debug_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/trace"
)

// product has the result C = {4, 11, 13, 23}.
const product = `M = 2; N = 2; K = 3;
input ((i,j,k) | 1 <= i <= M, j = 0, 1 <= k <= K) { a(i,j,k) = A(i,k) }
input ((i,j,k) | i = 0, 1 <= j <= N, 1 <= k <= K) { b(i,j,k) = B(k,j) }
input ((i,j,k) | 1 <= i <= M, 1 <= j <= N, k = 0) { c(i,j,k) = 0 }
compute ((i,j,k) | 1 <= i <= M, 1 <= j <= N, 1 <= k <= K) {
    a(i,j,k) = a(i,j-1,k)
    b(i,j,k) = b(i-1,j,k)
    c(i,j,k) = c(i,j,k-1) + a(i,j-1,k) * b(i-1,j,k)
}
output ((i,j,k) | 1 <= i <= M, 1 <= j <= N, k = K) { C(i,j) = c(i,j,k) }
tau = [1, 1, 1];
data A = { 1, 2, 3,  4, 5, 6 };
data B = { 2, 0,  1, 1,  0, 3 };
`

func compile(text string) *domainflow.Program {
	return must(domainflow.Compile("p.dfa", []byte(text), domainflow.LoadOptions{}))
}

func kernel(name string, params map[string]float64) *domainflow.Program {
	return must(domainflow.Load(name, domainflow.LoadOptions{Params: params}))
}

// simulate fails only if the configuration is refused.
func simulate(p *domainflow.Program, config domainflow.Config, faults ...string) (*trace.Reader, error) {
	for _, text := range faults {
		config.Faults = append(config.Faults, must(domainflow.ParseFault(text)))
	}
	plan, err := p.Plan(config)
	if err != nil {
		return nil, err
	}
	var m trace.Memory
	rec := must(trace.NewRecorder(&m, trace.Options{Run: plan.Identity(), RingBytes: 1 << 16}))
	_, err = plan.Run(context.Background(), rec)
	return must(&m, errors.Join(err, rec.Close())).Reader()
}

func run(p *domainflow.Program, faults ...string) *trace.Reader {
	return must(simulate(p, domainflow.Config{}, faults...))
}

func element(text string) trace.Element { return must(trace.ParseElement(text)) }

func nameOf(e trace.Event) string {
	switch {
	case e.Kind == trace.Eject:
		return e.To.String()
	case e.Domain != "":
		return e.Domain + "." + e.Name().String()
	}
	return e.Name().String()
}

// randomMapping returns a mapping that p accepts.
func randomMapping(rng *rand.Rand, p *domainflow.Program) domainflow.Config {
	indices := must(p.Plan(domainflow.Config{})).Identity().Mappings[0].Indices
	for {
		var c domainflow.Config
		switch rng.IntN(4) {
		case 1:
			c.Schedule = domainflow.Free
		case 2:
			c.Array = slices.Repeat([]int{2}, len(indices)-1)
		case 3:
			for range indices {
				c.Tau = append(c.Tau, rng.Int64N(4))
			}
			drop := rng.IntN(len(indices))
			c.PE = strings.Join(slices.Delete(slices.Clone(indices), drop, drop+1), ",")
		}
		if _, err := p.Plan(c); err == nil {
			return c
		}
	}
}

func TestDiffNamesAPlantedFault(t *testing.T) {
	debug.SetTableSize(t, 16)
	rng, kernels := rand.New(rand.NewPCG(3, 4)), domainflow.Kernels()
	for range 80 {
		p := kernel(kernels[rng.IntN(len(kernels))].Name, nil)
		a, b := randomMapping(rng, p), randomMapping(rng, p)
		if rng.IntN(3) == 0 {
			b = a
		}
		good := must(simulate(p, a))
		events := slices.DeleteFunc(eventsOf(good), func(e trace.Event) bool { return e.Kind == trace.Eject })
		victim := events[rng.IntN(len(events))]
		series := good.Series()[slices.IndexFunc(good.Series(), func(s trace.Series) bool {
			return s.Domain == victim.Domain && s.Re == victim.Re && s.Kind == victim.Kind
		})]
		fault := fmt.Sprintf("%s^%d", nameOf(victim), rng.IntN(min(series.Type.Bits(), 8)))
		bad := must(simulate(p, b, fault))
		where := fmt.Sprintf("%s under %+v, against %+v with %s", p.Name(), a.Mapping, b.Mapping, fault)

		if d := must(debug.Diff(good, must(simulate(p, b)), debug.DiffOptions{})); !d.Equal {
			t.Fatalf("%s: even without the fault, %+v", where, d.First)
		}
		d := must(debug.Diff(good, bad, debug.DiffOptions{}))
		if d.Equal || *d.First.WantEvent != victim || d.First.Name != nameOf(victim) || d.First.Equation == nil {
			t.Fatalf("%s: got %+v", where, d.First)
		}
		if slices.ContainsFunc(d.First.Operands, func(o debug.Pair) bool { return !o.Agreed && !o.Input }) {
			t.Fatalf("%s: the operands are %+v", where, d.First.Operands)
		}
		if plain := plainDiff(eventsOf(good), eventsOf(bad), false); countsOf(d) != plain || d.Later != plain.changed-1 {
			t.Fatalf("%s: got %+v, want %+v", where, d, plain)
		}
	}
}

// Differences are first narrowed down by their coordinates, modulo 1,024.
func TestDiffAcrossMappingsOfALongLattice(t *testing.T) {
	lattice := func(last int) *domainflow.Program {
		return compile(fmt.Sprintf(`N = %d;
			input ((i,j) | -1100 <= i <= N, j = 0) { x(i,j) = i }
			compute ((i,j) | -1100 <= i <= N, 1 <= j <= 6) { x(i,j) = x(i,j-1) + j }
			output ((i,j) | -1100 <= i <= N, j = 6) { Y(i) = x(i,j) }`, last))
	}
	mappings := []domainflow.Mapping{
		{Tau: []int64{0, 1}, PE: "i"}, {Tau: []int64{1, 1}, PE: "j"}, {Tau: []int64{-1, 3}, PE: "j"},
		{Tau: []int64{0, 1}, PE: "i", Array: []int{50}},
	}
	rng := rand.New(rand.NewPCG(5, 6))
	for round := range 16 {
		var faults []string
		for _, i := range []int{-1024, -1, 1023, rng.IntN(1000)}[round%4:] {
			faults = append(faults, fmt.Sprintf("x(%d,%d)=0.5", i, 1+rng.IntN(6)))
		}
		want := must(simulate(lattice(1200), domainflow.Config{Mapping: mappings[round/4]}))
		got := must(simulate(lattice(1199+rng.IntN(3)), domainflow.Config{Mapping: mappings[(round/4+1+rng.IntN(3))%4]}, faults...))
		d := must(debug.Diff(want, got, debug.DiffOptions{}))
		if plain := plainDiff(eventsOf(want), eventsOf(got), false); countsOf(d) != plain {
			t.Errorf("round %d with %v: got %+v, want %+v", round, faults, countsOf(d), plain)
		}
		if first := d.First; first.Reason == debug.Changed && !slices.Contains(faults, first.Name+"=0.5") {
			t.Errorf("round %d with %v: the first difference is %s", round, faults, first.Name)
		}
	}
}

func TestDiffWithAnImportedTrace(t *testing.T) {
	// It has no program, PEs, elements, injections or ejections, and each tick's events run backwards.
	events := slices.DeleteFunc(eventsOf(run(kernel("lu", nil), "l(3,2,2)=9")), func(e trace.Event) bool { return e.Kind != trace.Compute })
	slices.Reverse(events)
	slices.SortStableFunc(events, func(a, b trace.Event) int { return int(a.Tick) - int(b.Tick) })
	for i := range events {
		events[i].PE, events[i].Element = trace.Coord{}, trace.Element{}
	}
	model, imported := run(kernel("lu", nil)), traceOf(t, events)
	for _, pair := range [][2]*trace.Reader{{model, imported}, {imported, model}} {
		d := must(debug.Diff(pair[0], pair[1], debug.DiffOptions{Timing: true}))
		if d.First.Name != "l(3,2,2)" || len(d.First.Operands) != 2 || d.Missing+d.Extra+d.Retimed > 0 || len(d.Caveats) != 3 {
			t.Errorf("got %+v in %+v", d.First, d)
		}
	}
}

// The operand that comes last, and so names the ejection, depends on the schedule.
func TestDiffOfAComputedOutputAcrossMappings(t *testing.T) {
	p := compile(`input ((i,j) | 1 <= i <= 2, j = 0) { x(i,j) = X(i) }
		compute ((i,j) | 1 <= i,j <= 2) { x(i,j) = 2 * x(i,j-1) }
		output ((i) | i = 1) { Y(i) = x(1,2) + x(2,2) }`)
	under := func(tau ...int64) *trace.Reader {
		return must(simulate(p, domainflow.Config{Mapping: domainflow.Mapping{Tau: tau}}))
	}
	if d := must(debug.Diff(under(1, 1), under(-1, 1), debug.DiffOptions{})); !d.Equal {
		t.Errorf("got %+v", d.First)
	}
}

func TestDiffOfARunThatStalls(t *testing.T) {
	p := kernel("matmul_int8", map[string]float64{"M": 6, "N": 6, "K": 8})
	plain := domainflow.Config{Mapping: domainflow.Mapping{PE: "k,j", Array: []int{4, 4}}}
	stalled := plain
	stalled.Bandwidth = 2
	want, got := must(simulate(p, plain)), must(simulate(p, stalled, "c(6,4,7)^0"))
	for _, timed := range []bool{false, true} {
		d := must(debug.Diff(want, got, debug.DiffOptions{Timing: timed}))
		if countsOf(d) != plainDiff(eventsOf(want), eventsOf(got), timed) || d.First.Name != "c(6,4,7)" || d.WrongOutputs != 1 {
			t.Errorf("timed %v: got %+v in %+v", timed, d.First, d)
		}
	}
}

// Under another timetable, a range of ticks holds other events.
func TestAFilteredRunWithStallsLacksNothing(t *testing.T) {
	p := kernel("matmul_int8", map[string]float64{"M": 6, "N": 6, "K": 8})
	plain := domainflow.Config{Mapping: domainflow.Mapping{PE: "k,j", Array: []int{4, 4}}}
	stalled := plain
	stalled.Bandwidth = 2
	whole := must(simulate(p, stalled))
	ticks := trace.Filter{Ticks: &trace.TickRange{First: 20, Last: 90}}
	part := open(encode(t, trace.Options{Run: whole.Info().Run, Filter: ticks}, eventsOf(whole)))
	if d := must(debug.Diff(must(simulate(p, plain)), part, debug.DiffOptions{})); !d.Equal || d.Compared != part.Info().Events.Total() {
		t.Errorf("got %+v in %+v", d.First, d)
	}
}

// The digests multiply by a value xor a constant. These values make that factor 0, 1 and -1.
func TestDiffSeesEventsWhateverTheirValue(t *testing.T) {
	for _, value := range []uint64{0xe7037ed1a0b428db, 0xe7037ed1a0b428da, 0x18fc812e5f4bd724} {
		rows := func(first, last int, m domainflow.Mapping) *trace.Reader {
			p := compile(fmt.Sprintf(`var x uint64
				compute ((i,j) | %d <= i <= %d, 1 <= j <= 4) { x: %#x }
				output ((i) | i = 3) { Y(i) = x(i,1) }`, first, last, value))
			return must(simulate(p, domainflow.Config{Mapping: m}))
		}
		want := rows(1, 8, domainflow.Mapping{Tau: []int64{1, 0}, PE: "j"})
		for _, span := range [][2]int{{1, 9}, {2, 8}, {2, 9}} {
			got := rows(span[0], span[1], domainflow.Mapping{Tau: []int64{0, 1}, PE: "i"})
			d := must(debug.Diff(want, got, debug.DiffOptions{}))
			if plain := plainDiff(eventsOf(want), eventsOf(got), false); countsOf(d) != plain || d.Equal {
				t.Errorf("%#x in rows %v: got %+v, want %+v", value, span, countsOf(d), plain)
			}
		}
	}
}
