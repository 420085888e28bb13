package mapping

import (
	"math/rand/v2"
	"testing"

	"github.com/systole/systole/domainflow/internal/poly"
)

func TestATimelineReadsAsATickByTickCountWould(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		loads, words := make([]*load, 1+r.IntN(3)), make([]map[int64]int64, 3)
		var builder loadBuilder
		for i := range loads {
			words[i] = map[int64]int64{}
			for range 1 + r.IntN(4) {
				slab, times := randomSlab(r), []int64{1, 1, -1}[r.IntN(3)]
				builder.add(0, &slab, 0, times)
				for a := range slab.Slices {
					words[i][slab.Lead+a*slab.Pace] += times * slab.SliceCount(a)
				}
			}
			loads[i] = builder.finish()
		}
		line, all := newTimeline(1), map[int64]int64{}
		var zero int64
		for range 1 + r.IntN(12) {
			which := r.IntN(len(loads))
			line.begin(loads[which], zero)
			for tick, n := range words[which] {
				all[zero+tick] += n
			}
			zero += []int64{0, 7, 700}[r.IntN(3)]
		}
		end := zero + r.Int64N(6000)
		line.countUntil(end)
		var want Meter
		for tick := range end {
			want.Words += all[tick]
			want.Busy += min(all[tick], 1)
			want.Peak = max(want.Peak, all[tick])
			want.crest = max(want.crest, want.Words)
		}
		if line.meters[0] != want {
			t.Fatalf("seed %d: the meter reads %+v, want %+v", seed, line.meters[0], want)
		}
	}
}

func randomSlab(r *rand.Rand) poly.Slab {
	s := poly.Slab{
		Lead: r.Int64N(50), Pace: []int64{1, 1, 2, 3, 300}[r.IntN(5)], Slices: []int64{1, 1, 9, 2000}[r.IntN(4)],
		Rows: 1 + r.Int64N(3), Len: 1 + r.Int64N(3),
	}
	if r.IntN(3) == 0 {
		s.RowsGrow, s.LenGrow, s.Taper = r.Int64N(2), r.Int64N(2), r.Int64N(2)
	}
	return s
}
