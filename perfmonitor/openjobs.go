package perfmonitor

import (
	"iter"
	"math/bits"
)

// openJobs holds something for each job that is at one resource, by id. Jobs
// with the same id come out in the order they went in.
//
// It is an open-addressed hash table. With a Go map, the insertion and the
// deletion would cost more than all else that is done for a job.
type openJobs[T any] struct {
	slots   []jobSlot[T] // a power of two, at most a quarter of them used
	used    int
	repeats map[uint64][]T // the later jobs of an id that is in slots
}

type jobSlot[T any] struct {
	id    uint64
	value T
	used  bool
}

// scatter returns where a key belongs in a hash table of the given size.
func scatter(key uint64, size int) int {
	const goldenRatio = 0x9e3779b97f4a7c15
	i, _ := bits.Mul64(key*goldenRatio, uint64(size))
	return int(i)
}

// find returns where id is, or where it would go.
func (t *openJobs[T]) find(id uint64) int {
	i := scatter(id, len(t.slots))
	for t.slots[i].used && t.slots[i].id != id {
		i = (i + 1) & (len(t.slots) - 1)
	}
	return i
}

func (t *openJobs[T]) put(id uint64, value T) {
	if 4*t.used >= len(t.slots) {
		t.grow()
	}
	slot := &t.slots[t.find(id)]
	if !slot.used {
		*slot = jobSlot[T]{id, value, true}
		t.used++
		return
	}
	if t.repeats == nil {
		t.repeats = map[uint64][]T{}
	}
	t.repeats[id] = append(t.repeats[id], value)
}

func (t *openJobs[T]) grow() {
	old := t.slots
	t.slots = make([]jobSlot[T], max(2*len(old), 4))
	for _, slot := range old {
		if slot.used {
			t.slots[t.find(slot.id)] = slot
		}
	}
}

// take removes the first job with an id.
func (t *openJobs[T]) take(id uint64) (value T, found bool) {
	if t.used == 0 {
		return value, false
	}
	slots, mask := t.slots, len(t.slots)-1
	hole := t.find(id)
	if !slots[hole].used {
		return value, false
	}
	value = slots[hole].value
	if len(t.repeats) > 0 && t.promote(&slots[hole]) {
		return value, true
	}
	// Move up each later entry whose search would otherwise end at the hole.
	for i := (hole + 1) & mask; slots[i].used; i = (i + 1) & mask {
		if (i-scatter(slots[i].id, len(slots)))&mask >= (i-hole)&mask {
			slots[hole] = slots[i]
			hole = i
		}
	}
	slots[hole].used = false
	t.used--
	return value, true
}

// promote gives a slot to the next job with its id, if there is one.
func (t *openJobs[T]) promote(slot *jobSlot[T]) bool {
	later := t.repeats[slot.id]
	if len(later) == 0 {
		return false
	}
	slot.value = later[0]
	t.repeats[slot.id] = later[1:]
	if len(later) == 1 {
		delete(t.repeats, slot.id)
	}
	return true
}

// all yields every job, in no useful order.
func (t *openJobs[T]) all() iter.Seq2[uint64, T] {
	return func(yield func(uint64, T) bool) {
		for i := range t.slots {
			if slot := &t.slots[i]; slot.used && !yield(slot.id, slot.value) {
				return
			}
		}
		for id, values := range t.repeats {
			for _, value := range values {
				if !yield(id, value) {
					return
				}
			}
		}
	}
}
