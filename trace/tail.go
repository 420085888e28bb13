package trace

import (
	"errors"
	"iter"
	"maps"
)

// A Tail reads a trace's rows in the order they were written, and can go on
// after the trace has grown. Each writer's rows come as they were recorded, and
// writers take turns a chunk at a time.
type Tail struct {
	r       *Reader
	filter  Filter
	found   faults
	next    int                // in r.events
	cursors map[uint32]*cursor // by writer; each one's lane ends at the last chunk reached
	current *cursor            // nil between chunks
	row     int                // the next of its tile
}

// Tail starts on the events that f selects, from the first.
func (r *Reader) Tail(f Filter) *Tail {
	return &Tail{r: r, filter: f.clone(), cursors: map[uint32]*cursor{}}
}

// Rows yields the sound rows that the reader has and the tail has not yet yielded.
func (t *Tail) Rows() iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		for t.current != nil || t.reach() {
			for row := t.nextRow(); row != nil; row = t.nextRow() {
				if !yield(row) {
					return
				}
			}
			if c := t.current; t.finished(c.lane.writer, c) {
				delete(t.cursors, c.lane.writer)
			}
			t.current = nil
		}
		maps.DeleteFunc(t.cursors, t.finished)
	}
}

// nextRow returns nil at the end of the current chunk.
func (t *Tail) nextRow() *Row {
	c := t.current
	if c.tile == nil || t.row == c.tile.Rows {
		t.row = 0
		if !c.advance() {
			return nil
		}
	}
	t.row++
	return c.tile.Row(t.row - 1)
}

// reach shows the next chunk to its writer's cursor.
func (t *Tail) reach() bool {
	if t.next == len(t.r.events) {
		return false
	}
	writer := t.r.events[t.next].writer
	t.next++
	at, _ := t.r.laneOf(writer)
	c := t.cursors[writer]
	if c == nil {
		c = t.r.newCursor(at, &t.filter, &t.found)
		c.lane = &lane{writer: writer}
		t.cursors[writer] = c
	}
	c.lane.chunks = t.r.lanes[at].chunks[:len(c.lane.chunks)+1]
	t.current = c
	return true
}

func (t *Tail) finished(writer uint32, c *cursor) bool {
	at, _ := t.r.laneOf(writer)
	return (!t.r.Growing() || t.r.WriterClosed(int(writer))) && len(c.lane.chunks) == len(t.r.lanes[at].chunks)
}

// Err returns the faults found in the trace so far, which wrap [ErrTruncated] or [ErrDamaged].
func (t *Tail) Err() error { return errors.Join(t.r.faults.err(), t.found.err()) }
