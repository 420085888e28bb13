package network

import (
	"slices"
	"testing"

	"github.com/systole/systole/domainflow"
)

func TestSharedPlansGiveTheFiguresOfARun(t *testing.T) {
	n := &Network{Name: "net", Layers: []Layer{
		Product("first", 9, 7, 11),
		{Name: "conv", Height: 6, Width: 5, Channels: 2, FilterHeight: 3, FilterWidth: 2, Filters: 5, Padding: 1},
		Product("again", 9, 7, 11),
	}}
	designs, err := Sweep{
		Arrays: [][2]int{{3, 2}, {4, 4}}, Dataflows: []Dataflow{OutputStationary, WeightStationary},
		Buffers: []map[string]int64{{"ifmap": 8, "filter": 8, "ofmap": 8}, {}}, Bandwidths: []float64{0.7, 0},
	}.Designs()
	if err != nil {
		t.Fatal(err)
	}
	reports, err := n.EstimateAll(t.Context(), designs, nil)
	if err != nil {
		t.Fatal(err)
	}
	for i, d := range designs {
		for j, l := range n.Layers {
			program, err := l.Program(d)
			if err != nil {
				t.Fatal(err)
			}
			want, err := program.Estimate(t.Context(), d.Config())
			if err != nil {
				t.Fatal(err)
			}
			energy, err := want.Energy(domainflow.DefaultEnergyTable())
			got := reports[i].Layers[j]
			if err != nil || got.Name != l.Name || got.Cycles != want.Cycles || got.StallCycles != want.StallCycles ||
				got.DRAM != want.DRAM || got.Utilization != want.Utilization || got.Energy != energy {
				t.Errorf("%s on %v: got %+v, want %d cycles, %+v and %+v, %v", l.Name, d, got, want.Cycles, want.MemoryUse, energy, err)
			}
		}
	}
}

func TestSweepOfOneOperandsBuffer(t *testing.T) {
	designs, err := Sweep{
		Buffers:        []map[string]int64{{"ifmap": 1, "filter": 1, "ofmap": 1}, {"ifmap": 2, "filter": 2, "ofmap": 2}},
		OperandBuffers: map[string][]int64{"filter": {5}, "ofmap": {7, 8}},
	}.Designs()
	var got [][3]int64
	for _, d := range designs {
		got = append(got, [3]int64{d.Buffers["ifmap"], d.Buffers["filter"], d.Buffers["ofmap"]})
	}
	if want := [][3]int64{{1, 5, 7}, {1, 5, 8}, {2, 5, 7}, {2, 5, 8}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}
