package debug_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/trace"
)

const side = 24

// blockTrace records x(tick, i, j) for i < side and j < side - i, with its value
// at side·i + j in its tick's slice. Each tick is cut into two blocks, at any row.
func blockTrace(rng *rand.Rand, ticks [][]float32, lag uint64) *trace.Reader {
	var m trace.Memory
	rec := must(trace.NewRecorder(&m, trace.Options{}))
	w := rec.Writer()
	s := w.Stream(trace.Series{Kind: trace.Compute, Re: "x", Type: trace.Float32, PERank: 1, PointRank: 3})
	for tick, values := range ticks {
		cut := []int{side / 2, side / 2, rng.IntN(side)}[rng.IntN(3)]
		for _, rows := range [][2]int{{0, cut}, {cut, side}} {
			top := int32(rows[0])
			trace.RecordBlock(s, uint64(tick)+lag, &trace.Block{
				Rows: rows[1] - rows[0], Len: side - rows[0], Taper: -1,
				Start: []int32{top, int32(tick), top, 0}, RowStep: []int32{1, 0, 1, 0}, Step: []int32{0, 0, 0, 1},
				Offset: side * rows[0], RowStride: side, Stride: 1,
			}, values)
		}
	}
	return must(must(&m, errors.Join(w.Close(), rec.Close())).Reader())
}

func TestComparingInPartsChangesNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	p := kernel("matmul", map[string]float64{"N": 40})
	folded := domainflow.Config{Mapping: domainflow.Mapping{Array: []int{8, 8}}}
	good := must(simulate(p, folded))
	otherData := folded
	otherData.Seed = 2
	moved := grid(9)
	moved[12].PE = trace.At(0)
	moved[70].PE = trace.At(0)
	for name, pair := range map[string][2]*trace.Reader{
		"equal":      {good, good},
		"faults":     {good, must(simulate(p, folded, "c(1,1,1)=7", "a(40,2,40)=7"))},
		"other data": {good, must(simulate(p, otherData))},
		"moved":      {traceOf(t, grid(9)), traceOf(t, moved)},
	} {
		t.Run(name, func(t *testing.T) {
			whole := must(debug.Diff(pair[0], pair[1], timing))
			debug.SetSplitEvents(t, 1)
			if parts := must(debug.Diff(pair[0], pair[1], timing)); !reflect.DeepEqual(parts, whole) {
				t.Errorf("got %+v, want %+v", parts, whole)
			}
		})
	}
}

// Past the first few thousand, changes are only counted, a block at a time.
func TestBlocksCompareAsTheirEventsDo(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 3))
	for round, share := range []float64{0, 0.001, 0.001, 0.9, 0.9} {
		var want, got [][]float32
		for range 30 {
			values := make([]float32, side*side)
			for i := range values {
				values[i] = []float32{0, 1, float32(math.NaN())}[rng.IntN(3)]
			}
			want = append(want, slices.Clone(values))
			for i := range values {
				if rng.Float64() < share {
					values[i] = []float32{2, 3, 4, 5, 6, -float32(math.NaN())}[rng.IntN(6)]
				}
			}
			got = append(got, values)
		}
		a, b := blockTrace(rng, want, 0), blockTrace(rng, got, uint64(round%2))
		for _, timed := range []bool{false, true} {
			d := must(debug.Diff(a, b, debug.DiffOptions{Timing: timed}))
			if plain := plainDiff(eventsOf(a), eventsOf(b), timed); countsOf(d) != plain {
				t.Errorf("round %d, timed %v: got %+v, want %+v", round, timed, countsOf(d), plain)
			}
		}
		lenient := debug.DiffOptions{Tolerance: baseline.Margin{Rel: 2}}
		singly := must(debug.Diff(traceOf(t, eventsOf(a)), b, lenient))
		if d := must(debug.Diff(a, b, lenient)); countsOf(d) != countsOf(singly) {
			t.Errorf("round %d, with a tolerance: got %+v, want %+v", round, countsOf(d), countsOf(singly))
		}
	}
}
