package sim

import (
	"slices"
	"testing"
)

func TestTasksAreActiveByPhaseAndThenInOrderOfMaking(t *testing.T) {
	for _, each := range []int{3, maxInserted} {
		var a agenda
		var early, late []*Task
		for i := range each {
			for _, phase := range []Phase{Injecting, Computing} {
				task := &Task{Routine: &Routine{phase: phase}, next: int64(min(i, 1)), last: 9, pace: 1}
				a.add(task)
				if phase == Computing {
					early = append(early, task)
				} else {
					late = append(late, task)
				}
			}
		}
		a.begin(a.finish(a.begin(0)))
		if !slices.Equal(a.active, append(early, late...)) {
			t.Errorf("%d tasks of each phase are out of order", each)
		}
	}
}
