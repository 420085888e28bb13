package trace

import (
	"iter"
	"unsafe"
)

// A Row is consecutive events of one series and one tick whose coordinates
// advance by constant steps. Reading by rows is the fast way through a trace.
//
// A Row and its slices belong to whatever yielded it. They must not be changed,
// and are good only until the next row is asked for.
type Row struct {
	Series int   // its place in [Reader.Series]
	First  Event // the first event
	Step   Step  // from each event to the next
	bits   []uint64
}

// A Step is how coordinates change from one event of a [Row] to the next.
type Step struct {
	PE, Point, Element, To Coord
}

// Len returns the number of events, which is at least 1.
func (r *Row) Len() int { return len(r.bits) }

// Value returns the value of event i.
func (r *Row) Value(i int) Value { return Value{r.bits[i], r.First.Value.isInt} }

// Bits returns [Value.Bits] of every event.
func (r *Row) Bits() []uint64 { return r.bits }

// Floats returns the values, or nil if they are integers.
func (r *Row) Floats() []float64 {
	if r.First.Value.isInt {
		return nil
	}
	return reinterpret[float64](r.bits)
}

// Ints returns the values, or nil if they are floats.
func (r *Row) Ints() []int64 {
	if !r.First.Value.isInt {
		return nil
	}
	return reinterpret[int64](r.bits)
}

// Event returns event i.
func (r *Row) Event(i int) Event {
	e := r.First
	e.Value.bits = r.bits[i]
	e.advance(&r.Step, int32(i))
	return e
}

func (e *Event) advance(step *Step, n int32) {
	e.PE.advance(&step.PE, n)
	e.Point.advance(&step.Point, n)
	e.Element.Index.advance(&step.Element, n)
	e.To.Index.advance(&step.To, n)
}

// Events yields each event in turn, in one Event that it reuses.
func (r *Row) Events() iter.Seq[*Event] {
	return func(yield func(*Event) bool) {
		new(unroller).unroll(r, func(e *Event, _ error) bool { return yield(e) })
	}
}

// An unroller turns rows into events, touching only the coordinates that move.
type unroller struct {
	event  Event
	moving [4 * MaxRank]struct {
		coord *int32
		step  int32
	}
	count int
	dummy [4]int32
}

func (u *unroller) track(c, step *Coord) {
	for i, d := range step.Slice() {
		if d != 0 {
			u.moving[u.count].coord, u.moving[u.count].step = &c.at[i], d
			u.count++
		}
	}
}

func (u *unroller) unroll(r *Row, yield func(*Event, error) bool) bool {
	e := &u.event
	*e = r.First
	if len(r.bits) == 1 {
		return yield(e, nil)
	}
	u.count = 0
	u.track(&e.PE, &r.Step.PE)
	u.track(&e.Point, &r.Step.Point)
	u.track(&e.Element.Index, &r.Step.Element)
	u.track(&e.To.Index, &r.Step.To)
	// Few coordinates move in most rows. Moving four, with dummies if need be, is
	// cheaper than a loop.
	for ; u.count < 4; u.count++ {
		u.moving[u.count].coord = &u.dummy[u.count]
	}
	m, more := &u.moving, u.moving[4:u.count]
	for _, bits := range r.bits {
		e.Value.bits = bits
		if !yield(e, nil) {
			return false
		}
		*m[0].coord += m[0].step
		*m[1].coord += m[1].step
		*m[2].coord += m[2].step
		*m[3].coord += m[3].step
		for _, m := range more {
			*m.coord += m.step
		}
	}
	return true
}

// reinterpret views 64-bit numbers as another 64-bit type.
func reinterpret[To, From uint64 | int64 | float64](s []From) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), len(s))
}

// bytesOf views words as their bytes in memory.
func bytesOf(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*len(words))
}
