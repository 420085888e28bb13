package speed

import "sync/atomic"

// standardResult keeps the compiler from leaving the work out.
var standardResult atomic.Uint64

// Standard is a reference workload of a millisecond or two, with the work of
// a small event simulator: a heap of times, a table of state, and branches that
// cannot be predicted. It calls no library and allocates nothing. Stored baselines
// are in its units, so it never changes.
func Standard() {
	const (
		events  = 1 << 15 // too many for a processor to learn their branches by heart
		pending = 1<<8 - 1
		states  = 1 << 12
	)
	var heap [pending]uint64
	var state [states]uint64
	random := uint64(1)
	for range events {
		random = random*6364136223846793005 + 1442695040888963407
		slot := &state[random>>40%states]
		*slot += heap[0]
		next := heap[0] + (random>>32^*slot)%1024
		at := 0
		for child := 1; child < pending; child = 2*at + 1 {
			if heap[child+1] < heap[child] {
				child++
			}
			if next <= heap[child] {
				break
			}
			heap[at] = heap[child]
			at = child
		}
		heap[at] = next
	}
	standardResult.Store(heap[0])
}
