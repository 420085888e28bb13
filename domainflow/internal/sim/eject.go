package sim

import (
	"sync"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/lanes"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// An output may read anywhere, so each of its operands is captured when it is
// computed, and held until the ejection.

// A holding is room for the captured values of one read of an output, and in a traced run their elements.
type holding struct {
	values, elements lanes.Buffer
	store            int
	place            poly.Form
}

func (r *Run) newHolding(rec *ir.Recurrence, n int64, store int, place poly.Form) holding {
	h := holding{values: lanes.NewBuffer(lanes.KindOf(rec.Type), n), store: store, place: place}
	if r.Tap.Wants(rec) {
		h.elements = lanes.NewBuffer(lanes.Int64, n)
	}
	return h
}

// inHolding returns operands with what is held of a recurrence.
func (r *Routine) inHolding(h holding, rec *ir.Recurrence) Values {
	v := Values{Lanes: r.At(Address{Store: h.store, Buffer: h.values, Place: h.place}, rec.Type, lanes.KindOf(rec.Type))}
	if h.elements.Len > 0 {
		v.Elements = r.At(Address{Store: h.store, Buffer: h.elements, Place: h.place}, trace.Int64, lanes.Int64)
	}
	return v
}

// holdings keep operands that may wait long at the position of the element to be
// written. Any number of goroutines may use them at once.
type holdings struct {
	mu       sync.Mutex
	byOutput map[*ir.Output][]holding
}

// of returns a holding for each read of an output.
func (h *holdings) of(r *Run, out *ir.Output) []holding {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byOutput == nil {
		h.byOutput = map[*ir.Output][]holding{}
	}
	if h.byOutput[out] == nil {
		first, n := heldRange(out)
		for _, read := range out.Expr.Reads {
			h.byOutput[out] = append(h.byOutput[out], r.newHolding(read.Rec, n, ownBuffer, out.Tensor.Offset(out.Index).Plus(-first)))
		}
	}
	return h.byOutput[out]
}

// holdingsByPE returns a holding for each read of an output whose operands wait for only a tick.
func (r *Run) holdingsByPE(out *ir.Output) (held []holding) {
	number, _ := r.Grid.Numbering(Still)
	for _, read := range out.Expr.Reads {
		held = append(held, r.newHolding(read.Rec, int64(r.Grid.Size), bufferByPE, number.Form().Compose(read.Index)))
	}
	return held
}

// heldRange returns the least position that an output may write, and how many there are from it on.
func heldRange(out *ir.Output) (first, n int64) {
	least, greatest := out.Tensor.Offset(out.Index).RangeIn(out.Region.RoughBox())
	first = max(least, 0)
	return first, min(greatest+1, int64(out.Tensor.Size())) - first
}

// HeldBytes returns the memory in which a traced run holds the operands of a domain's outputs.
func HeldBytes(it *mapping.Itinerary) (bytes float64) {
	waits := make([]bool, len(it.Domain.Outputs))
	for _, s := range it.Ejections {
		waits[s.Output] = true
	}
	if it.Timetable != nil {
		for _, x := range it.Timetable.Exits {
			waits[x.Number] = waits[x.Number] || !x.Prompt
		}
	}
	for i, out := range it.Domain.Outputs {
		n := int64(it.Grid.Size)
		if waits[i] {
			_, n = heldRange(out)
		}
		for _, read := range out.Expr.Reads {
			bytes += float64(n) * float64(lanes.KindOf(read.Rec.Type).Size()+lanes.Int64.Size())
		}
	}
	return bytes
}

// capture returns the routine that holds the computed operands of one read of an output.
func (r *Run) capture(stepper Stepper, read ir.Read, h holding, step poly.Point) *Routine {
	routine := r.NewRoutine(Leaving, step)
	routine.Copy(routine.inHolding(h, read.Rec), stepper.Read(routine, read.Rec, read.Index))
	return routine
}

// ejection returns the routine that writes an output's elements, whose events are those of one of its reads.
func (r *Run) ejection(out *ir.Output, latestRead int, held []holding, step poly.Point) *Routine {
	routine := r.NewRoutine(Ejecting, step)
	routine.Counts(trace.Eject, 1)
	var reads []*lanes.Operand
	var elements *lanes.Operand
	for i, read := range out.Expr.Reads {
		operand := routine.inHolding(held[i], read.Rec)
		reads = append(reads, operand.Lanes)
		if i == latestRead {
			elements = operand.Elements
		}
	}
	t, position := r.memory.Outputs[out.Tensor], out.Tensor.Offset(out.Index)
	result := routine.inTensor(t, position)
	routine.assign(result, out.Expr, reads, poly.Identity(out.Region.Dim), func(p poly.Point, cause string) error {
		return r.File.Errorf(out.Pos, "%s in %v, at tick %d", cause, destination(out, p), r.Start+routine.Tick())
	})

	latest := out.Expr.Reads[latestRead]
	if !t.Type.IsInt() && !out.Expr.IsCopy() { // a copy is finite if what it reads was
		routine.Watch(result, &r.allFinite, out.Tensor.MayBeInfinite, func(row, lane int64) {
			p := routine.point(row, lane)
			q := latest.Index.Apply(p.Vec()).Point()
			r.SawNonFinite(trace.Eject, latest.Rec, routine.Tick(), Spot{&q, &routine.task.shift}, result.Word(row, lane))
			r.NonFinite.To = destination(out, p)
		})
	}
	if elements != nil {
		routine.record(&scribe{kind: trace.Eject, rec: latest.Rec, to: out.Tensor, values: Values{Lanes: result, Elements: elements}}, latest.Index, out.Index)
	}
	return routine
}

func destination(out *ir.Output, p poly.Point) trace.Element {
	return trace.Element{Name: out.Tensor.Name, Index: ir.Coord(out.Index.Apply(p.Vec()), len(out.Index))}
}

// exitRoutines carry out one exit of a timetable.
type exitRoutines struct {
	captures []*Routine // by read
	ejection *Routine
}

// VisitExits gives the run the captures and ejections of a fold, whose site is given.
func (r *Run) VisitExits(stepper Stepper, f *mapping.Fold, site Site) {
	t := r.Timetable
	for i := range t.Exits {
		x := &t.Exits[i]
		if i == len(r.exits) {
			r.exits = append(r.exits, r.compileExit(stepper, x))
		}
		ejected := x.Ejections.Place(f.Index[:])
		if ejected.Cut == nil {
			continue
		}
		for read, routine := range r.exits[i].captures {
			site.Offset = x.CaptureOffset(f, read)
			routine.Visit(x.Captures[read].Place(f.Index[:]), site)
		}
		site.Offset = t.EjectionOffset(f, x)
		r.exits[i].ejection.Visit(ejected, site)
	}
}

func (r *Run) compileExit(stepper Stepper, x *mapping.Exit) (routines exitRoutines) {
	var held []holding
	if x.Prompt {
		held = r.holdingsByPE(x.Output)
	} else {
		held = r.held.of(r, x.Output)
	}
	for i, read := range x.Expr.Reads {
		routines.captures = append(routines.captures, r.capture(stepper, read, held[i], x.Captures[i].Step))
	}
	routines.ejection = r.ejection(x.Output, x.Latest, held, x.Ejections.Step)
	return routines
}
