// Package pegrid keeps something for each PE, and finds it quickly for the events of a row.
package pegrid

import (
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/systole/systole/trace"
)

// An Extent is the box around the PEs of some events. The zero Extent has none.
type Extent struct {
	events    int64
	rank      int
	low, high [trace.MaxRank]int32
	irregular bool // the ranks differ, or a row's coordinates wrap round
}

// AddRow widens x to the PEs of a row.
func (x *Extent) AddRow(row *trace.Row) {
	more := Extent{events: int64(row.Len()), rank: row.First.PE.Rank()}
	for axis, first := range row.First.PE.Slice() {
		last := int64(first) + (more.events-1)*int64(StepAlong(&row.Step.PE, axis))
		more.irregular = more.irregular || last < math.MinInt32 || last > math.MaxInt32
		more.low[axis] = min(first, int32(last))
		more.high[axis] = max(first, int32(last))
	}
	x.Add(&more)
}

// Add widens x to another extent.
func (x *Extent) Add(more *Extent) {
	if x.events == 0 {
		*x = *more
		return
	}
	x.events += more.events
	x.irregular = x.irregular || more.irregular || more.rank != x.rank
	for axis := range x.rank {
		x.low[axis] = min(x.low[axis], more.low[axis])
		x.high[axis] = max(x.high[axis], more.high[axis])
	}
}

// Least returns the least of each coordinate.
func (x *Extent) Least() trace.Coord { return trace.At(x.low[:x.rank]...) }

// MostPEs returns a bound on the number of different PEs.
func (x *Extent) MostPEs() int {
	if x.irregular {
		return int(x.events)
	}
	return int(min(x.cells(), float64(x.events)))
}

func (x *Extent) cells() float64 {
	cells := 1.0
	for axis := range x.rank {
		cells *= float64(x.side(axis))
	}
	return cells
}

func (x *Extent) side(axis int) int { return int(x.high[axis]) - int(x.low[axis]) + 1 }

// StepAlong returns one coordinate of a step, which is 0 if the step lacks it.
func StepAlong(step *trace.Coord, axis int) int32 {
	if axis < step.Rank() {
		return step.Slice()[axis]
	}
	return 0
}

// A Table has a T for each PE of an extent. It is an array where that wastes
// little, since in a large map every lookup misses the cache several times.
type Table[T any] struct {
	Extent
	dense  []T
	sparse map[trace.Coord]*T
}

// New returns a table of zero entries.
func New[T any](x *Extent) Table[T] {
	const mostCells = 1 << 21
	cells := x.cells()
	if x.irregular || cells > min(mostCells, 2*float64(x.events)) {
		return Table[T]{sparse: map[trace.Coord]*T{}}
	}
	return Table[T]{Extent: *x, dense: make([]T, int(cells))}
}

// Along yields the entry of each event of a row, which the extent must cover.
func (t *Table[T]) Along(row *trace.Row) iter.Seq2[int, *T] {
	return func(yield func(int, *T) bool) {
		cell := 0
		stride := 0
		for axis := range t.rank {
			cell = cell*t.side(axis) + int(row.First.PE.Slice()[axis]) - int(t.low[axis])
			stride = stride*t.side(axis) + int(StepAlong(&row.Step.PE, axis))
		}
		for i := range row.Len() {
			var entry *T
			if t.sparse == nil {
				entry = &t.dense[cell+i*stride]
			} else {
				entry = t.lookUp(row, i)
			}
			if !yield(i, entry) {
				return
			}
		}
	}
}

func (t *Table[T]) lookUp(row *trace.Row, i int) *T {
	pe := row.Event(i).PE
	entry := t.sparse[pe]
	if entry == nil {
		entry = new(T)
		t.sparse[pe] = entry
	}
	return entry
}

// All yields the entries in the order of their PEs. Those of PEs that had no event are zero.
func (t *Table[T]) All() iter.Seq2[trace.Coord, *T] {
	return func(yield func(trace.Coord, *T) bool) {
		for _, pe := range slices.SortedFunc(maps.Keys(t.sparse), trace.Coord.Compare) {
			if !yield(pe, t.sparse[pe]) {
				return
			}
		}
		for cell := range t.dense {
			var at [trace.MaxRank]int32
			rest := cell
			for axis := t.rank - 1; axis >= 0; axis-- {
				at[axis] = t.low[axis] + int32(rest%t.side(axis))
				rest /= t.side(axis)
			}
			if !yield(trace.At(at[:t.rank]...), &t.dense[cell]) {
				return
			}
		}
	}
}
