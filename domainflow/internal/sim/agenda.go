package sim

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// A Phase orders what is done within a tick.
type Phase uint8

// The phases, in order.
const (
	Ejecting Phase = iota
	Computing
	Recording // the values just computed
	Leaving   // for another fold or an output
	Injecting // the values that the next tick reads
)

// maxBusyPace is the most ticks between the slices of a task that stays active between them.
const maxBusyPace = 16

// An agenda holds the tasks of a run until they are due. Between one task's start
// or end and the next lies a stretch of like ticks, which needs no decision.
// Ticks with no task are skipped.
type agenda struct {
	soon    wheel        // tasks
	waiting appointments // feeders, and tasks that are further off
	active  []*Task      // in order of phase, and then of making
	spare   []*Task
	made    uint64
}

// An appointment is a task, or else a feeder, that waits for a tick.
type appointment struct {
	tick   int64
	number uint64 // of a feeder, in order of making
	task   *Task
	feed   Feeder
}

// A Feeder adds the tasks that start in a tick, or later, and returns when to
// call it again, or [Never]. So a run holds only the tasks of the near future.
type Feeder func(tick int64) (again int64)

// Never is after every tick.
const Never = math.MaxInt64

// appointments is a heap with the earliest first. Its push and pop spare the
// allocations that container/heap's would make.
type appointments []appointment

func (h appointments) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h appointments) Less(i, j int) bool {
	return h[i].tick < h[j].tick || h[i].tick == h[j].tick && h[i].number < h[j].number
}

func (h *appointments) push(x appointment) {
	*h = append(*h, x)
	for i := len(*h) - 1; i > 0 && h.Less(i, (i-1)/2); i = (i - 1) / 2 {
		h.Swap(i, (i-1)/2)
	}
}

func (h *appointments) pop() appointment {
	first, last := (*h)[0], len(*h)-1
	h.Swap(0, last)
	*h = (*h)[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && h.Less(child+1, child) {
			child++
		}
		if !h.Less(child, i) {
			break
		}
		h.Swap(i, child)
	}
	return first
}

func (h appointments) earliest() int64 {
	if len(h) == 0 {
		return Never
	}
	return h[0].tick
}

const wheelTicks = 256

// A wheel holds the tasks of the next few ticks, by tick. That is much quicker than a heap.
type wheel struct {
	from, until int64 // the ticks that it takes
	slots       [wheelTicks]*Task
	filled      [wheelTicks / 64]uint64
}

// turnTo makes a tick the first. The wheel must hold no task of an earlier one.
func (w *wheel) turnTo(tick int64) { w.from, w.until = tick, tick+wheelTicks }

func (w *wheel) add(t *Task) bool {
	if t.next < w.from || t.next >= w.until {
		return false
	}
	slot := uint64(t.next) % wheelTicks
	t.sibling, w.slots[slot] = w.slots[slot], t
	w.filled[slot/64] |= 1 << (slot % 64)
	return true
}

// take removes the tasks of the first tick, and returns one of them.
func (w *wheel) take() *Task {
	slot := uint64(w.from) % wheelTicks
	t := w.slots[slot]
	w.slots[slot] = nil
	w.filled[slot/64] &^= 1 << (slot % 64)
	return t
}

func (w *wheel) earliest() int64 {
	for tick := w.from; tick < w.until; tick += 64 - tick%64 {
		slot := uint64(tick) % wheelTicks
		if later := w.filled[slot/64] >> (slot % 64); later != 0 {
			return tick + int64(bits.TrailingZeros64(later))
		}
	}
	return Never
}

// Feed has f called in a tick, before anything is done in it.
func (a *agenda) Feed(tick int64, f Feeder) {
	a.made++
	a.waiting.push(appointment{tick: tick, number: a.made, feed: f})
}

func (a *agenda) newTask() *Task {
	last := len(a.spare) - 1
	if last < 0 {
		return new(Task)
	}
	t := a.spare[last]
	a.spare = a.spare[:last]
	return t
}

func (a *agenda) add(t *Task) {
	a.made++
	t.order = uint64(t.phase)<<56 | a.made
	a.wait(t)
}

func (a *agenda) wait(t *Task) {
	if !a.soon.add(t) {
		a.waiting.push(appointment{tick: t.next, task: t})
	}
}

func (a *agenda) earliest() int64 { return min(a.soon.earliest(), a.waiting.earliest()) }

// begin makes active all that is due in a tick, and returns the end of the stretch that starts there.
func (a *agenda) begin(tick int64) (end int64) {
	a.soon.turnTo(tick)
	sorted := len(a.active)
	for a.waiting.earliest() <= tick {
		x := a.waiting.pop()
		if x.task != nil {
			a.active = append(a.active, x.task)
		} else if again := x.feed(tick); again != Never {
			x.tick = again
			a.waiting.push(x)
		}
	}
	for t := a.soon.take(); t != nil; t = t.sibling {
		a.active = append(a.active, t)
	}
	a.sortActive(sorted)
	end = a.earliest()
	for _, t := range a.active {
		if t.pace > maxBusyPace {
			return tick + 1
		}
		end = min(end, t.last+1)
	}
	return end
}

// maxInserted is the most new tasks that are quicker to insert one by one than to sort.
const maxInserted = 64

// sortActive puts the active tasks in order, given that so many at the front are.
func (a *agenda) sortActive(sorted int) {
	if len(a.active)-sorted > maxInserted {
		slices.SortFunc(a.active, func(s, t *Task) int { return cmp.Compare(s.order, t.order) })
		return
	}
	for i := sorted; i < len(a.active); i++ {
		t, at := a.active[i], i
		for ; at > 0 && a.active[at-1].order > t.order; at-- {
			a.active[at] = a.active[at-1]
		}
		a.active[at] = t
	}
}

// finish ends a stretch, and returns the tick in which the next one begins.
func (a *agenda) finish(end int64) int64 {
	kept := a.active[:0]
	for _, t := range a.active {
		switch {
		case t.last < end:
			a.spare = append(a.spare, t)
		case t.pace > maxBusyPace:
			a.wait(t)
		default:
			kept = append(kept, t)
		}
	}
	a.active = kept
	if len(kept) > 0 {
		return end
	}
	return a.earliest()
}
