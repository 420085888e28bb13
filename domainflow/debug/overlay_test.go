package debug_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/trace"
)

func TestOverlayHasWhatAPlainComparisonHas(t *testing.T) {
	debug.SetTableSize(t, 16)
	rng := rand.New(rand.NewPCG(5, 6))
	p := kernel("matmul", nil)
	for round := range 8 {
		a, b := randomMapping(rng, p), randomMapping(rng, p)
		if round%2 == 0 {
			b = a
		}
		want := must(simulate(p, a))
		got := must(simulate(p, b, "a(1,2,1)=7.5", "c(3,3,3)=9"))
		wanted := map[string]trace.Value{}
		for _, e := range eventsOf(want) {
			wanted[nameOf(e)] = e.Value
		}
		o := must(debug.NewOverlay(want, got, debug.DiffOptions{}))
		all := must(o.Changes(trace.TickRange{Last: math.MaxUint64}))
		var ticks, listed []uint64
		byTick := map[uint64]debug.Changes{}
		for _, e := range eventsOf(got) {
			if _, known := byTick[e.Tick]; !known {
				byTick[e.Tick] = must(o.Changes(trace.TickRange{First: e.Tick, Last: e.Tick}))
			}
			for _, changes := range []debug.Changes{all, byTick[e.Tick]} {
				if v, changed := changes.Want(&e); changed != (wanted[nameOf(e)] != e.Value) || changed && v != wanted[nameOf(e)] {
					t.Fatalf("round %d: %v, which was %v: got %v, %v", round, e, wanted[nameOf(e)], v, changed)
				}
			}
			if wanted[nameOf(e)] != e.Value {
				ticks = append(ticks, e.Tick)
			}
		}
		for _, r := range o.Ticks() {
			for tick := r.First; tick <= r.Last; tick++ {
				listed = append(listed, tick)
			}
		}
		if all.Len() != len(ticks) || !slices.Equal(listed, slices.Compact(ticks)) {
			t.Fatalf("round %d: %d changes in ticks %v, want %v", round, all.Len(), o.Ticks(), ticks)
		}
	}
}

func TestOverlaySaysWhichOperandsAgree(t *testing.T) {
	p := compile(product)
	got := must(simulate(p, domainflow.Config{Mapping: domainflow.Mapping{PE: "k,j"}}, "c(2,1,1)=9"))
	events := slices.DeleteFunc(eventsOf(got), func(e trace.Event) bool { return nameOf(e) != "c(2,1,1)" && nameOf(e) != "c(2,1,2)" })
	operands := must(must(debug.NewOverlay(run(p), got, debug.DiffOptions{})).Operands(events...))
	if slices.ContainsFunc(operands[0], func(p debug.Pair) bool { return !p.Agreed }) {
		t.Errorf("where the fault is: %+v", operands[0])
	}
	if c, a := operands[1][0], operands[1][1]; c.Agreed || c.Want.Float() != 8 || c.Got.Float() != 9 || !a.Agreed {
		t.Errorf("after it: %+v", operands[1])
	}
}

// Under the race detector, this shows that calls share nothing that they write.
func TestOverlayAcrossMappingsServesSeveralGoroutines(t *testing.T) {
	p := compile(product)
	got := must(simulate(p, domainflow.Config{Mapping: domainflow.Mapping{Tau: []int64{3, 1, 2}, PE: "k,j"}}, "c(2,1,2)=19"))
	o := must(debug.NewOverlay(run(p), got, debug.DiffOptions{}))
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			const want = 3 // c(2,1,2), c(2,1,3) and its ejection
			if changes, err := o.Changes(trace.TickRange{Last: math.MaxUint64}); changes.Len() != want || err != nil {
				t.Errorf("got %d changes and error %v, want %d", changes.Len(), err, want)
			}
		})
	}
	group.Wait()
}
