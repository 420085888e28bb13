package plain

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
)

// Check holds all that package mapping says of a design to the model, which it
// returns. That is nil for a design that the model does not lay out.
func Check(t *testing.T, d *ir.Domain, design Design) *Model {
	t.Helper()
	m, refusal := layOut(d, design)
	it, err := design.plan(d, mapping.Simulating)
	_, unordered := errors.AsType[*mapping.OrderError](err)
	switch {
	case err != nil && !unordered:
		t.Fatal(err)
	case unordered && refusal == nil || !unordered && errors.Is(refusal, errNoOrder):
		t.Fatalf("the plan's error is %v, and the model's %v", err, refusal)
	case refusal != nil:
		return nil
	}
	if table := it.Timetable; it.Cycles != m.Cycles || table.StallCycles != m.StallCycles || len(table.Folds) != len(m.folds) {
		t.Fatalf("%d cycles, %d of them stalls, in %d folds; want %d, %d and %d", it.Cycles, table.StallCycles, len(table.Folds), m.Cycles, m.StallCycles, len(m.folds))
	}
	m.checkTicks(t, it)
	m.checkDemand(t, it, m.Cycles+1)
	m.checkDemand(t, it, m.Cycles*2/5)
	m.checkTransfers(t, it)
	counted, err := design.plan(d, mapping.CountingAlone)
	if err != nil {
		t.Fatal(err)
	}
	m.checkDemand(t, counted, m.Cycles+1)
	got, _ := counted.Transfers()
	want, _ := it.Transfers()
	if counted.Cycles != m.Cycles || counted.Timetable.PETicks != it.Timetable.PETicks || !reflect.DeepEqual(got, want) {
		t.Errorf("counted alone it takes %d cycles and %+v, and moves %+v; want %d, %+v and %+v",
			counted.Cycles, counted.Timetable.PETicks, got, m.Cycles, it.Timetable.PETicks, want)
	}
	return m
}

func (design Design) plan(d *ir.Domain, purpose mapping.Purpose) (*mapping.Itinerary, error) {
	shape, err := mapping.NewShape(d)
	if err != nil {
		return nil, err
	}
	b := &budget.Budget{Limit: 1 << 30}
	table, err := mapping.NewTimetable(shape, mapping.Mapping{
		Tau: design.Tau, PE: design.PE, Array: design.Array, Overlap: design.Overlap, Unload: design.Unload, Columns: design.Columns,
		Memory: &mapping.Memory{Buffers: design.Buffers, Bandwidth: float64(design.Bandwidth) / 4},
	}, purpose, b)
	if err != nil {
		return nil, err
	}
	return table.Itinerary(b)
}

func (m *Model) checkTicks(t *testing.T, it *mapping.Itinerary) {
	t.Helper()
	inputs := m.inputs()
	for _, v := range slices.Concat(m.values, inputs) {
		var got mapping.Place
		at := v.At.Point()
		it.Locate(&got, v.Rec, &at)
		if event, release := m.Ticks(v); got.Tick != event || got.Release != release {
			t.Fatalf("%s is at tick %d and can leave at %d, want %d and %d", m.domain.ValueName(v.Rec, v.At), got.Tick, got.Release, event, release)
		}
	}
	if injected, ejected := int64(len(inputs)), int64(len(m.ejections())); it.Injected() != injected || it.Writes != ejected {
		t.Errorf("%d injections and %d ejections, want %d and %d", it.Injected(), it.Writes, injected, ejected)
	}
}

func (m *Model) checkDemand(t *testing.T, it *mapping.Itinerary, through int64) {
	t.Helper()
	demand, got := it.Demand(through), map[string]meter{}
	for number, pe := range it.Grid.All {
		var at poly.Vec
		for a, x := range pe.Slice() {
			at[a] = int64(x)
		}
		got[peName(at)] = meter{demand.Count[number], demand.Count[number], 1}
	}
	for _, f := range demand.Flows {
		got[flowName(f.Rec, f.Dependence)] = meter{f.Words, f.Busy, f.Peak}
	}
	var traffic int64
	for _, p := range demand.Ports {
		got[p.Name] = meter{p.Words, p.Busy, p.Peak}
		traffic += p.Words
	}
	maps.DeleteFunc(got, func(_ string, m meter) bool { return m.words == 0 })
	want, peakLive := m.meters(through)
	if !maps.Equal(got, want) || demand.PeakLive != peakLive {
		t.Errorf("through tick %d, %d values are live at most, and the meters read\n%v\nwant %d and\n%v", through, demand.PeakLive, got, peakLive, want)
	}
	if through > m.Cycles && it.Traffic() != traffic {
		t.Errorf("the traffic is %d words, but the ports have %d", it.Traffic(), traffic)
	}
}

func (m *Model) checkTransfers(t *testing.T, it *mapping.Itinerary) {
	t.Helper()
	transfers, err := it.Transfers()
	if err != nil {
		t.Fatal(err)
	}
	needs := map[string]int64{}
	for _, o := range transfers.Operands {
		if o.Need > 0 {
			needs[o.Name] = o.Need
		}
	}
	if !maps.Equal(needs, m.needs) {
		t.Errorf("the operands need %v, want %v", needs, m.needs)
	}
	for place := range m.folds {
		if read, written, _ := it.Timetable.FoldBytes(place); read != m.read[place] || written != m.written[place] {
			t.Fatalf("fold %d reads %d bytes and writes %d, want %d and %d", place, read, written, m.read[place], m.written[place])
		}
	}
}
