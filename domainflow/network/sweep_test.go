package network

import (
	"slices"
	"testing"
)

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
