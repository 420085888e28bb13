package trace

import (
	"container/heap"
	"iter"
)

// Rows yields the events that f selects, a row at a time. If the trace is cut or
// damaged, a last pair holds a nil row and the error.
//
// Values come in order of tick, then of writer, then as they were recorded.
// Each writer's arrivals and completions come as they were recorded too. Only
// the chunks that f's ticks and kinds need are read, and memory is bounded for
// each writer.
func (r *Reader) Rows(f Filter) iter.Seq2[*Row, error] {
	f = f.clone()
	return func(yield func(*Row, error) bool) {
		found := r.openingFaults()
		cursors := r.newMerge(&f, found)
		for t := cursors.next(); t != nil; t = cursors.next() {
			for i := range t.Rows {
				if !yield(t.Row(i), nil) {
					return
				}
			}
		}
		if err := found.err(); err != nil {
			yield(nil, err)
		}
	}
}

// Tiles is [Reader.Rows] a tile at a time. A block of which f selects only a
// part comes as tiles of one row.
func (r *Reader) Tiles(f Filter) iter.Seq2[*Tile, error] {
	f = f.clone()
	return func(yield func(*Tile, error) bool) {
		found := r.openingFaults()
		cursors := r.newMerge(&f, found)
		for t := cursors.next(); t != nil; t = cursors.next() {
			if !yield(t, nil) {
				return
			}
		}
		if err := found.err(); err != nil {
			yield(nil, err)
		}
	}
}

// Events is [Reader.Rows] an event at a time. It reuses one Event, which the
// caller must not change, and must copy to keep.
func (r *Reader) Events(f Filter) iter.Seq2[*Event, error] {
	rows := r.Rows(f)
	return func(yield func(*Event, error) bool) {
		e := new(Event)
		for row, err := range rows {
			if err != nil {
				yield(nil, err)
			} else if !unroll(row, e, yield) {
				return
			}
		}
	}
}

// A merge is a heap of cursors, with that of the last tile on top.
type merge []*cursor

func (r *Reader) newMerge(f *Filter, found *faults) *merge {
	m := new(merge)
	for i := range r.lanes {
		// A cursor reads nothing until the merge reaches its first tick.
		if c := r.newCursor(i, f, found); c.begin() {
			*m = append(*m, c)
		}
	}
	heap.Init(m)
	return m
}

// next returns the next tile, or nil after the last.
func (m *merge) next() *Tile {
	for len(*m) > 0 {
		if !(*m)[0].advance() {
			heap.Pop(m)
		} else if len(*m) > 1 {
			heap.Fix(m, 0)
		}
		if len(*m) > 0 && (*m)[0].tile != nil {
			return (*m)[0].tile
		}
	}
	return nil
}

func (m merge) Len() int      { return len(m) }
func (m merge) Swap(i, j int) { m[i], m[j] = m[j], m[i] }
func (m *merge) Push(c any)   { *m = append(*m, c.(*cursor)) }

func (m merge) Less(i, j int) bool {
	a, b := m[i], m[j]
	return a.key < b.key || a.key == b.key && a.index < b.index
}

func (m *merge) Pop() any {
	last := len(*m) - 1
	c := (*m)[last]
	(*m)[last], *m = nil, (*m)[:last]
	return c
}
