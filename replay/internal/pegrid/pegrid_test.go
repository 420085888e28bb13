package pegrid

import (
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/systole/systole/trace"
)

func TestATableCountsAsAMapDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, starts := range map[string][]int32{"close": {-2, 0, 1}, "far": {0, 1 << 30}, "wrapping": {math.MaxInt32}} {
		var file trace.Memory
		rec, _ := trace.NewRecorder(&file, trace.Options{})
		w := rec.Writer()
		stream := w.Stream(trace.Series{Kind: trace.Compute, Re: "x", PERank: 2})
		for tick := range uint64(100) {
			start := []int32{starts[random.IntN(len(starts))], random.Int32N(3)}
			stream.Floats(tick, make([]float64, 1+random.IntN(5)), start, []int32{random.Int32N(3) - 1, random.Int32N(3) - 1})
		}
		closing := errors.Join(w.Close(), rec.Close())
		r, err := file.Reader()
		if err := errors.Join(closing, err); err != nil {
			t.Fatal(err)
		}
		var extent Extent
		want := map[trace.Coord]int{}
		for row, err := range r.Rows(trace.Filter{}) {
			if err != nil {
				t.Fatal(err)
			}
			extent.AddRow(row)
			for e := range row.Events() {
				want[e.PE]++
			}
		}
		table := New[int](&extent)
		for row := range r.Rows(trace.Filter{}) { //nolint:errcheck // the first pass had none
			for _, count := range table.Along(row) {
				*count++
			}
		}
		var order []trace.Coord
		got := map[trace.Coord]int{}
		for pe, count := range table.All() {
			order = append(order, pe)
			if *count > 0 {
				got[pe] = *count
			}
		}
		if !maps.Equal(got, want) || !slices.IsSortedFunc(order, trace.Coord.Compare) || (table.sparse == nil) != (name == "close") {
			t.Errorf("%s: got %v in the order %v, want %v", name, got, order, want)
		}
	}
}
