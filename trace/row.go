package trace

import (
	"iter"
	"unsafe"
)

// A Row is consecutive events of one series and one tick whose coordinates
// advance by constant steps. Reading by rows is the fast way through a trace.
//
// An unknown value has a row to itself.
//
// A Row and its slices belong to whatever yielded it. They must not be changed,
// and are good only until the next row is asked for.
type Row struct {
	Series   int   // its place in [Reader.Series]
	Writer   int   // that recorded it, from 0 in the order they were made
	First    Event // the first event
	Step     Step  // from each event to the next
	bits     []uint64
	unsigned bool // the top bit of a value stands for 2⁶³
}

// A Step is how coordinates change from one event of a [Row] to the next.
type Step struct {
	PE, Point, Element, To Coord
}

// Len returns the number of events, which is at least 1.
func (r *Row) Len() int { return len(r.bits) }

// Value returns the value of event i.
func (r *Row) Value(i int) Value {
	v := r.First.Value
	r.setBits(&v, r.bits[i])
	return v
}

func (r *Row) setBits(v *Value, bits uint64) {
	v.bits = bits
	if r.unsigned {
		v.isLarge = v.isInt && int64(bits) < 0
	}
}

// Bits returns [Value.Bits] of every event.
func (r *Row) Bits() []uint64 { return r.bits }

// Floats returns the values, or nil if they are integers. An unknown one is NaN.
func (r *Row) Floats() []float64 {
	if r.First.Value.isInt {
		return nil
	}
	return reinterpret[float64](r.bits)
}

// Ints returns the values, or nil if they are floats or unknown. Those of a
// series of [Uint64] wrap around.
func (r *Row) Ints() []int64 {
	if !r.First.Value.isInt {
		return nil
	}
	return reinterpret[int64](r.bits)
}

// Event returns event i.
func (r *Row) Event(i int) Event {
	e := r.First
	r.setBits(&e.Value, r.bits[i])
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
		unroll(r, new(Event), func(e *Event, _ error) bool { return yield(e) })
	}
}

// unroll yields the events of a row in e.
func unroll(r *Row, e *Event, yield func(*Event, error) bool) bool {
	*e = r.First
	step := &r.Step
	few := step.isFew()
	for _, bits := range r.bits {
		r.setBits(&e.Value, bits)
		if !yield(e, nil) {
			return false
		}
		if few {
			e.PE.addTwo(&step.PE)
			e.Point.addThree(&step.Point)
			e.Element.Index.addThree(&step.Element)
		} else {
			e.advance(step, 1)
		}
	}
	return true
}

// isFew reports whether there are as few coordinates as most events have, which need no loop.
func (s *Step) isFew() bool {
	return s.PE.rank <= 2 && max(s.Point.rank, s.Element.rank) <= 3 && s.To.rank == 0
}

func (c *Coord) addTwo(step *Coord) {
	c.at[0] += step.at[0]
	c.at[1] += step.at[1]
}

func (c *Coord) addThree(step *Coord) {
	c.addTwo(step)
	c.at[2] += step.at[2]
}

// reinterpret views 64-bit numbers as another 64-bit type.
func reinterpret[To, From uint64 | int64 | float64](s []From) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), len(s))
}
