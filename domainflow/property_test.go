package domainflow_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/plain"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// forModels runs a test on random programs, each from its own seed.
func forModels(t *testing.T, count int, test func(t *testing.T, r *rand.Rand, m *model, p *domainflow.Program)) {
	if os.Getenv("SYSTOLE_LONG") != "" {
		count *= 20
	}
	for seed := range uint64(count) {
		ok := t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 1))
			m := newModel(r)
			t.Log("\n" + m.text())
			test(t, r, m, compileText(t, m.text()))
		})
		if !ok {
			return
		}
	}
}

// randomMapping returns a mapping that may be illegal.
func (m *model) randomMapping(r *rand.Rand) (tau vec, pe []vec, asked domainflow.Mapping) {
	tau = m.legal
	if r.IntN(2) == 0 {
		tau = m.offset(r).plus(r.IntN(4), m.legal)
	}
	dropped := r.IntN(m.rank)
	var forms []string
	for a := range m.rank {
		asked.Tau = append(asked.Tau, int64(tau[a]))
		if a == dropped && r.IntN(8) > 0 {
			continue
		}
		var form vec
		form[dropped] = []int{0, 0, 0, 1, -1}[r.IntN(5)]
		form[a] = []int{1, 1, 1, 1, -1, 2}[r.IntN(6)]
		pe, forms = append(pe, form), append(forms, m.affine(form))
	}
	asked.PE = "[" + strings.Join(forms, ",") + "]"
	return tau, pe, asked
}

// allows decides by looking at every point whether a linear mapping is legal.
func (m *model) allows(tau vec, pe []vec) bool {
	place, jobs := m.place(&tau, pe), map[placement]vec{}
	for _, v := range m.computed() {
		if other, taken := jobs[place(v)]; taken && other != v.at && pe != nil {
			return false
		}
		jobs[place(v)] = v.at
		for _, o := range m.operands(v) {
			if m.contains(o.at) && o.at != v.at && tau.dot(o.at) >= tau.dot(v.at) {
				return false
			}
		}
	}
	return true
}

func sameEvents(t *testing.T, got, want []trace.Event) {
	t.Helper()
	lines := func(events []trace.Event) []string {
		var texts []string
		for _, e := range events {
			texts = append(texts, fmt.Sprint(string(e.AppendJSON(nil)), e.Value.IsInt()))
		}
		slices.Sort(texts)
		return texts
	}
	g, w := lines(got), lines(want)
	for i := range min(len(g), len(w)) {
		if g[i] != w[i] {
			t.Fatalf("of %d and %d events, got\n%s\nwant\n%s", len(g), len(w), g[i], w[i])
		}
	}
	if len(g) != len(w) {
		t.Fatalf("got %d events, want %d", len(g), len(w))
	}
}

// checkRun holds a run's order of events and its figures to the events themselves.
func (m *model) checkRun(t *testing.T, result *domainflow.Result, events []trace.Event, peakLive int) {
	t.Helper()
	type job struct {
		placement
		point trace.Coord
	}
	order, jobs, busy := map[trace.Element]int{}, map[job]bool{}, map[placement]bool{}
	counts := map[trace.Coord]trace.Counts{}
	var kinds [3]uint64
	for i, e := range events {
		kinds[e.Kind]++
		if e.Kind != trace.Eject {
			order[e.Name()] = i
		}
		if at := (placement{int(e.Tick), e.PE}); e.Kind == trace.Compute && !jobs[job{at, e.Point}] {
			c := counts[e.PE]
			c.Arrivals++
			if !busy[at] {
				c.Busy++
			}
			counts[e.PE], jobs[job{at, e.Point}], busy[at] = c, true, true
		}
	}
	for _, v := range m.computed() {
		for _, o := range m.operands(v) {
			if order[m.name(o)] > order[m.name(v)] {
				t.Fatalf("%v comes before its operand %v", m.name(v), m.name(o))
			}
		}
	}
	if want := (trace.EventCounts{Inject: kinds[0], Compute: kinds[1], Eject: kinds[2]}); result.Events != want || result.PeakLive != int64(peakLive) {
		t.Errorf("events %+v and peak live %d, want %+v and %d", result.Events, result.PeakLive, want, peakLive)
	}
	if want := float64(len(busy)) / float64(result.PEs*result.Cycles); result.Utilization != want {
		t.Errorf("utilization %v, want %v", result.Utilization, want)
	}
	if result.Domains[0].Mapping.Tau != nil && len(jobs) != len(busy) {
		t.Error("a PE has two jobs in one tick")
	}
	for _, c := range result.Tally().Counts {
		want := counts[c.Resource.PE]
		if c.Resource.Kind == "pe" {
			delete(counts, c.Resource.PE)
			if c.Arrivals != want.Arrivals || c.Busy != want.Busy {
				t.Errorf("%+v, want %d jobs and %d busy ticks", c, want.Arrivals, want.Busy)
			}
		}
	}
	if len(counts) > 0 {
		t.Errorf("the tally lacks %d PEs", len(counts))
	}
}

func TestBothEnginesFollowTheDefinition(t *testing.T) {
	forModels(t, 250, func(t *testing.T, r *rand.Rand, m *model, p *domainflow.Program) {
		tau, pe, asked := m.randomMapping(r)
		t.Logf("%+v", asked)
		plan, err := p.Plan(domainflow.Config{Mapping: asked})
		legal := m.allows(tau, append([]vec{}, pe...))
		if legal != (err == nil) {
			t.Fatalf("legal is %v, but the error is %v", legal, err)
		}
		if !legal {
			return
		}
		want, peakLive := m.events(m.place(&tau, pe), noShifts)
		for _, engine := range []string{"wavefront", "general"} {
			result, events := recordPlan(t, plan, trace.Filter{})
			if got := result.Domains[0].Engine; got != engine {
				t.Fatalf("the %s engine ran, want %s", got, engine)
			}
			sameEvents(t, events, want)
			m.checkRun(t, result, events, peakLive)
			if err := plan.UseGeneralEngine(); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestFreeScheduleFollowsTheDefinition(t *testing.T) {
	forModels(t, 80, func(t *testing.T, r *rand.Rand, m *model, p *domainflow.Program) {
		_, pe, asked := m.randomMapping(r)
		asked.Tau, asked.Schedule = nil, domainflow.Free
		want, peakLive := m.events(m.place(nil, pe), noShifts)
		result, events := recordPlan(t, mustPlan(t, p, domainflow.Config{Mapping: asked}), trace.Filter{})
		sameEvents(t, events, want)
		m.checkRun(t, result, events, peakLive)
	})
}

func (v vec) exact() poly.Vec { return poly.V(int64(v[0]), int64(v[1]), int64(v[2]), int64(v[3])) }

// TestFoldsFollowThePlainModel takes every tick from the model, with and without stalls.
func TestFoldsFollowThePlainModel(t *testing.T) {
	folded := 0
	forModels(t, 450, func(t *testing.T, r *rand.Rand, m *model, p *domainflow.Program) {
		tau, pe, asked := m.randomMapping(r)
		if len(pe) == 0 || len(pe) > 3 || !m.allows(tau, pe) {
			return
		}
		var forms poly.Map
		for _, form := range pe {
			forms = append(forms, poly.Form{Coef: form.exact()})
		}
		d := p.FirstDomain()
		design := plain.RandomDesign(r, d, tau.exact(), forms, 5)
		config := domainflow.Config{Mapping: withDesign(asked, design), Workers: 3}
		t.Logf("%+v", config.Mapping)
		laidOut := plain.Check(t, d, design)
		plan, err := p.Plan(config)
		if err != nil && laidOut == nil && strings.Contains(err.Error(), "cannot be put in order") {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		result, events := recordPlan(t, plan, trace.Filter{})
		checkUntraced(t, p, config, result)
		if laidOut == nil {
			sameOutputs(t, result, mustRun(t, p, domainflow.Config{Mapping: domainflow.Mapping{Schedule: domainflow.Free}}))
			return
		}
		if result.Domains[0].Folds > 1 {
			folded++
		}
		want, peakLive := m.events(func(v modelValue) placement {
			tick, at := laidOut.Place(v.at.exact())
			return placement{int(tick), coord(vec{int(at[0]), int(at[1]), int(at[2])}, len(pe))}
		}, func(v modelValue, _ int) (int, int) {
			rec := slices.IndexFunc(d.Recurrences, func(rec *ir.Recurrence) bool { return rec.Name == m.recs[v.rec].name })
			event, release := laidOut.Ticks(plain.Value{Rec: d.Recurrences[rec], At: v.at.exact()})
			return int(event), int(release)
		})
		sameEvents(t, events, want)
		m.checkRun(t, result, events, peakLive)
	})
	if folded < 100 {
		t.Errorf("only %d programs were folded", folded)
	}
}

func withDesign(m domainflow.Mapping, d plain.Design) domainflow.Mapping {
	m.Array, m.Overlap, m.Unload = d.Array, d.Overlap, d.Unload
	if d.Columns {
		m.FoldOrder = domainflow.ByColumns
	}
	m.Buffers, m.Bandwidth = d.Buffers, float64(d.Bandwidth)/4
	return m
}

// checkUntraced holds a run that records nothing, whose folds may go side by side, and an estimate to a traced run.
func checkUntraced(t *testing.T, p *domainflow.Program, config domainflow.Config, want *domainflow.Result) {
	t.Helper()
	untraced := mustRun(t, p, config)
	sameOutputs(t, untraced, want)
	estimate, err := p.Estimate(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	for _, got := range []*domainflow.Result{untraced, estimate} {
		if got.Events != want.Events || !reflect.DeepEqual(got.Domains, want.Domains) || !reflect.DeepEqual(got.Tally(), want.Tally()) {
			t.Errorf("got %+v and %+v, want %+v and %+v", got.Events, got.Domains, want.Events, want.Domains)
		}
	}
}

func sameOutputs(t *testing.T, got, want *domainflow.Result) {
	t.Helper()
	for name, w := range want.Outputs {
		if g := got.Outputs[name]; fmt.Sprint(*g) != fmt.Sprint(*w) {
			t.Errorf("%s is %v, want %v", name, *g, *w)
		}
	}
}

func TestSearchFindsTheFewestCycles(t *testing.T) {
	forModels(t, 60, func(t *testing.T, r *rand.Rand, m *model, p *domainflow.Program) {
		if m.rank > 3 {
			return
		}
		_, pe, asked := m.randomMapping(r)
		asked.Tau, asked.Schedule = nil, domainflow.Linear
		if r.IntN(2) == 0 || len(pe) == 0 {
			pe, asked.PE = nil, ""
		}
		result, _ := recordPlan(t, mustPlan(t, p, domainflow.Config{Mapping: asked}), trace.Filter{})
		points := m.points()
		for n := range int(math.Pow(7, float64(m.rank))) {
			var tau vec
			for a := range m.rank {
				tau[a], n = n%7-3, n/7
			}
			byTime := func(a, b vec) int { return tau.dot(a) - tau.dot(b) }
			cycles := tau.dot(slices.MaxFunc(points, byTime)) - tau.dot(slices.MinFunc(points, byTime)) + 1
			if int64(cycles) < result.Cycles && m.allows(tau, pe) {
				t.Fatalf("the search found %v with %d cycles, but %v has %d", result.Domains[0].Mapping.Tau, result.Cycles, tau, cycles)
			}
		}
	})
}

func TestExploreAgreesWithRun(t *testing.T) {
	forModels(t, 16, func(t *testing.T, r *rand.Rand, m *model, p *domainflow.Program) {
		var opts domainflow.ExploreOptions
		if m.rank == 4 {
			return
		} else if m.rank > 1 && r.IntN(3) > 0 {
			opts = domainflow.ExploreOptions{Array: []int{3, 2}[:1+r.IntN(m.rank-1)], Overlap: r.IntN(2) == 0, Unload: r.IntN(2) == 0}
		}
		designs, err := p.Explore(t.Context(), opts)
		if err != nil && !strings.Contains(err.Error(), "cannot be put in order") {
			t.Fatal(err)
		}
		for i := 0; i < len(designs); i += 1 + len(designs)/6 {
			d := designs[i]
			result, _ := recordPlan(t, mustPlan(t, p, domainflow.Config{Mapping: d.Mapping}), trace.Filter{})
			var registers, traffic int64
			for _, f := range result.Domains[0].Flows {
				registers += f.Registers
			}
			for _, port := range result.Domains[0].Ports {
				traffic += port.Words
			}
			if d.Cycles != result.Cycles || d.PEs != result.PEs || d.Utilization != result.Utilization || d.Registers != registers || d.Traffic != traffic {
				t.Errorf("explore gave %+v, but the run %+v", d, result.Domains[0])
			}
		}
	})
}

func TestFiltersAtTheSourceKeepExactlyTheirEvents(t *testing.T) {
	forModels(t, 60, func(t *testing.T, r *rand.Rand, _ *model, p *domainflow.Program) {
		plan := mustPlan(t, p, domainflow.Config{})
		whole, all := recordPlan(t, plan, trace.Filter{})
		e := all[r.IntN(len(all))]
		for _, f := range []trace.Filter{
			{Ticks: &trace.TickRange{First: e.Tick, Last: e.Tick + 2}},
			{Res: []string{e.Re}},
			{Elements: []trace.Element{e.Element}},
			{PEs: []trace.CoordRange{{First: 2, Last: 4}}},
		} {
			result, got := recordPlan(t, plan, f)
			sameEvents(t, got, slices.DeleteFunc(slices.Clone(all), func(e trace.Event) bool { return !f.Match(&e) }))
			if !slices.Equal(result.Tally().Counts, whole.Tally().Counts) {
				t.Errorf("the filter %v changes the counts", f)
			}
		}
	})
}
