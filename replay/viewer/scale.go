package viewer

import "github.com/systole/systole/trace"

// A scale cuts a trace's ticks into buckets of equal width.
type scale struct {
	ticks trace.TickRange
	width uint64
}

func newScale(ticks trace.TickRange, most int) scale {
	return scale{ticks, (ticks.Last-ticks.First)/uint64(max(most, 2)) + 1}
}

func (s scale) count() int { return s.bucket(s.ticks.Last) + 1 }

func (s scale) bucket(tick uint64) int {
	return int((min(max(tick, s.ticks.First), s.ticks.Last) - s.ticks.First) / s.width)
}

// bucketsOf returns the buckets that overlap some ranges, which are in order.
func (s scale) bucketsOf(ranges []trace.TickRange) (buckets []int) {
	for _, ticks := range ranges {
		for b := s.bucket(ticks.First); s.ticks.Overlaps(ticks) && b <= s.bucket(ticks.Last); b++ {
			if len(buckets) == 0 || b > buckets[len(buckets)-1] {
				buckets = append(buckets, b)
			}
		}
	}
	return buckets
}

func (s scale) first(bucket int) uint64 { return s.ticks.First + uint64(bucket)*s.width }

// length returns the ticks of a bucket. The last may be short.
func (s scale) length(bucket int) float64 {
	return float64(min(s.width-1, s.ticks.Last-s.first(bucket))) + 1
}
