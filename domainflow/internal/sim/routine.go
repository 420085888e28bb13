package sim

import (
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/lanes"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/trace"
)

// A Routine is what a run does to each slice of some slabs: a program of passes,
// and where each of its operands is, as a function of the point.
type Routine struct {
	lanes.Program
	// A slab's points may only stand for those of the lattice. Then Flatten returns
	// the one that stands for p, and Unflatten the reverse, with rec's equation there.
	Flatten   func(p poly.Point) poly.Point
	Unflatten func(rec *ir.Recurrence, p poly.Point) (poly.Point, *ir.Definition)

	run      *Run
	phase    Phase
	step     poly.Point // of its slabs
	accesses []access
	forms    poly.Affines // the coordinates of its events
	peForms  []int        // where those of each PE start among them

	events     *uint64 // the count that it adds to
	eventsEach uint64  // for each point
	uncounted  uint64

	task      *Task // that is running
	templates map[*poly.Slab][]*template
	scratch   template
}

// An Address says where the value for a point is.
type Address struct {
	Store  int       // a place in [Site.Stores]
	Place  poly.Form // within a plane
	Ring   Ring
	Time   poly.Form // which picks the plane
	Buffer lanes.Buffer
}

// The stores that are not a site's.
const (
	ownBuffer  = -1 - iota // the address's
	bufferByPE             // likewise, with a place for each PE of the grid
	queuedValues
	queuedElements
)

// A Ring is planes that are used in turn, each for 1<<Shift ticks. The zero Ring has one.
type Ring struct {
	Shift       uint
	Mask, Plane int64 // one less than their number, and the lanes of each
}

type access struct {
	Address
	place, time poly.Affine
	operand     *lanes.Operand
}

// Values are operands with some values and, if they are recorded, their elements.
type Values struct {
	Lanes *lanes.Operand
	// Elements holds words of [Elements]. It is nil if Form gives them instead.
	Elements *lanes.Operand
	Form     *ElementForm
}

// NewRoutine returns a routine that does nothing yet, for slabs with a step.
func (r *Run) NewRoutine(phase Phase, step poly.Point) *Routine {
	routine := &Routine{run: r, phase: phase, step: step, templates: map[*poly.Slab][]*template{}}
	routine.events = &routine.uncounted
	routine.OneLane = step == *Still
	return routine
}

// Counts makes each point so many events of a kind.
func (r *Routine) Counts(kind trace.Kind, each int) {
	events := &r.run.Events
	r.events = [...]*uint64{trace.Inject: &events.Inject, trace.Compute: &events.Compute, trace.Eject: &events.Eject}[kind]
	r.eventsEach = uint64(each)
}

// At returns an operand with the values at an address.
func (r *Routine) At(a Address, t trace.Type, k lanes.Kind) *lanes.Operand {
	place, step := a.Place.Lean(), int64(1) // which is as good as any, if each row is one point
	if r.step != *Still && a.Store != queuedValues && a.Store != queuedElements {
		step = place.Step(&r.step)
	}
	operand := r.Operand(t, k, step)
	r.accesses = append(r.accesses, access{a, place, a.Time.Lean(), operand})
	return operand
}

func (r *Routine) inBuffer(b lanes.Buffer, place poly.Form, t trace.Type, k lanes.Kind) *lanes.Operand {
	return r.At(Address{Store: ownBuffer, Buffer: b, Place: place}, t, k)
}

func (r *Routine) inTensor(t *tensor.Tensor, position poly.Form) *lanes.Operand {
	k := lanes.WordKind(t.Type)
	return r.inBuffer(lanes.BufferIn(WordsOf(t), k), position, t.Type, k)
}

// InQueue returns operands with the values of rec in the site's queue.
func (r *Routine) InQueue(rec *ir.Recurrence, withElements bool) Values {
	v := Values{Lanes: r.At(Address{Store: queuedValues}, rec.Type, lanes.KindOf(rec.Type))}
	if withElements {
		v.Elements = r.At(Address{Store: queuedElements}, trace.Int64, lanes.Int64)
	}
	return v
}

// ramp returns an operand with the values of a form.
func (r *Routine) ramp(form poly.Affine) *lanes.Operand {
	operand := r.Ramp(form.Step(&r.step))
	r.accesses = append(r.accesses, access{Address: Address{Store: ownBuffer}, place: form, operand: operand})
	return operand
}

// Copy sets dst to src, with the elements if dst keeps any.
func (r *Routine) Copy(dst, src Values) {
	r.Move(dst.Lanes, src.Lanes)
	r.CopyElements(dst, src)
}

// CopyElements is [Routine.Copy] for the elements alone.
func (r *Routine) CopyElements(dst, src Values) {
	switch {
	case dst.Elements == nil:
	case src.Elements != nil:
		r.Move(dst.Elements, src.Elements)
	default:
		r.Move(dst.Elements, r.ramp(r.run.Elements.pack(*src.Form).Lean()))
	}
}

// Tick returns the tick of the slice that is running.
func (r *Routine) Tick() int64 { return r.task.next }

// point returns the point of a lane of the part that is running.
func (r *Routine) point(row, lane int64) poly.Point {
	t := r.task
	p := t.slab.Point(t.slab.Slices-1-(t.last-t.next)/t.pace, r.FirstRow+row, r.FirstLane+lane)
	p.Advance(&t.origin, 1)
	return p
}

// Define sets dst to the values of an equation or an injection, from operands with
// its reads. The routine's points are those at which the definition's are at(p).
func (r *Routine) Define(dst *lanes.Operand, def *ir.Definition, reads []*lanes.Operand, at poly.Map) {
	defer r.tamper(dst, def.Rec, at)
	if read := onlyRead(def); read != nil {
		position := read.Tensor.Offset(read.Index).Compose(at)
		r.Move(dst, r.inBuffer(r.run.converted(def).Buffer, position, def.Rec.Type, lanes.KindOf(def.Rec.Type)))
		return
	}
	r.assign(dst, def.Expr, reads, at, func(p poly.Point, cause string) error {
		p = at.Apply(p.Vec()).Point()
		if r.Unflatten != nil {
			p, def = r.Unflatten(def.Rec, p)
		}
		return r.run.Failure(def, r.Tick(), p, cause)
	})
}

func (r *Routine) assign(dst *lanes.Operand, e *ir.Expr, inputs []*lanes.Operand, at poly.Map, failure func(p poly.Point, cause string) error) {
	for _, read := range e.Tensors {
		inputs = append(inputs, r.inTensor(r.run.contents(read.Tensor), read.Tensor.Offset(read.Index).Compose(at)))
	}
	r.Assign(dst, lanes.Formula{
		Expr: e, Inputs: inputs,
		Index: func(form poly.Affine) *lanes.Operand { return r.ramp(form.Form().Compose(at).Lean()) },
		Fail:  func(row, lane int64, cause string) { r.run.Fail(failure(r.point(row, lane), cause)) },
	})
}

// tamper applies the faults that fall on the values of rec just made.
func (r *Routine) tamper(values *lanes.Operand, rec *ir.Recurrence, at poly.Map) {
	step := at.Step(r.step.Vec()).Point()
	index := at.Lean()
	for _, f := range r.run.Faults {
		if f.Rec != rec {
			continue
		}
		if r.Flatten != nil {
			f.At = r.Flatten(f.At)
		}
		r.Call(func() {
			for row := range r.Part.Rows {
				var first poly.Point
				p := r.point(row, 0)
				index.Apply(&first, &p)
				lane, n := stepsTo(&first, &step, &f.At), r.Part.Len+row*r.Part.Taper
				for ; 0 <= lane && lane < n; lane++ {
					values.SetWord(row, lane, f.Change(values.Word(row, lane)))
					if step != *Still {
						break
					}
				}
			}
		})
	}
}

// stepsTo returns the least number of steps from one point to another, or a negative number.
func stepsTo(from, step, to *poly.Point) (n int64) {
	for axis, d := range step {
		if d != 0 {
			n = (to[axis] - from[axis]) / d
			break
		}
	}
	reached := *from
	reached.Advance(step, n)
	if reached != *to {
		return -1
	}
	return n
}

// WatchValues notes the first value of a recurrence, at the points at(p), that is not finite.
func (r *Routine) WatchValues(kind trace.Kind, rec *ir.Recurrence, values *lanes.Operand, at poly.Map) {
	if rec.Type.IsInt() {
		return
	}
	r.Watch(values, &r.run.allFinite, rec.MayBeInfinite, func(row, lane int64) {
		p := r.point(row, lane)
		p = at.Apply(p.Vec()).Point()
		if r.Unflatten != nil {
			p, _ = r.Unflatten(rec, p)
		}
		r.run.SawNonFinite(kind, rec, r.Tick(), Spot{&p, &r.task.shift}, values.Word(row, lane))
	})
}

// Announce makes inject events of the values of an injection at the points at(p).
func (r *Routine) Announce(in *ir.Definition, values *lanes.Operand, at poly.Map) {
	r.Counts(trace.Inject, 1)
	if !r.run.isSurelyFinite(in) {
		r.WatchValues(trace.Inject, in.Rec, values, at)
	}
	if r.run.Tap.Wants(in.Rec) {
		r.record(&scribe{kind: trace.Inject, rec: in.Rec, values: Values{Lanes: values, Form: r.run.OwnElements(in, at).Form}}, at, nil)
	}
}

// Announcement returns a routine that makes the events of an injection at the points at(p), and keeps no values.
func (r *Run) Announcement(in *ir.Definition, at poly.Map, step poly.Point) *Routine {
	routine := r.NewRoutine(Injecting, step)
	values := routine.Temp(in.Rec.Type, lanes.KindOf(in.Rec.Type))
	routine.Define(values, in, nil, at)
	routine.Announce(in, values, at)
	return routine
}

// OwnElements returns the elements that an injection, or an equation that reads nothing, starts at the points at(p).
func (r *Run) OwnElements(def *ir.Definition, at poly.Map) Values {
	form := r.Elements.FormOf(def)
	form.Index = form.Index.Compose(at)
	return Values{Form: &form}
}
