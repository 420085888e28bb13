package sim

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/lanes"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// A scribe makes events of one operand of a routine.
type scribe struct {
	*Routine
	tap    *Tap
	kind   trace.Kind
	rec    *ir.Recurrence
	to     *ir.Tensor
	values Values

	// The routine's forms from first on give the PE and the point, which are placed
	// coordinates, then the element if it has a form, then the destination.
	first, placed int
	steps         []int32 // of those forms along a row
	outlet        *outlet // for an element with a form, once there has been an event

	recordBlock          blockRecorder
	block                trace.Block
	start, rowStep, step [4 * trace.MaxRank]int32
}

// Record makes compute events of the values of rec at the routine's points.
func (r *Routine) Record(rec *ir.Recurrence, values Values) {
	r.record(&scribe{kind: trace.Compute, rec: rec, values: values}, poly.Identity(r.run.Domain.Rank()), nil)
}

// record has a scribe make events at the points at(p), with the destinations to(p).
func (r *Routine) record(s *scribe, at, to poly.Map) {
	forms := append(r.run.Mapping.PE.Compose(at), at...)
	s.Routine, s.tap, s.first, s.placed = r, r.run.Tap, len(r.forms), len(forms)
	s.recordBlock = blockRecorders[s.values.Lanes.Kind]
	write := s.writeByElements
	if s.values.Form != nil {
		forms, write = append(forms, s.values.Form.Index...), s.writeWhole
	}
	for _, f := range append(forms, to...).Lean() {
		r.forms = append(r.forms, f)
		s.steps = append(s.steps, int32(f.Step(&r.step)))
	}
	r.peForms = append(r.peForms, s.first)
	if s.tap.filter.Ticks == nil {
		r.Call(write)
		return
	}
	r.Call(func() {
		if s.tap.WantsTick(r.Tick()) {
			write()
		}
	})
}

// coordinates returns the forms' values at the start of the slice, and what a row adds to them.
func (s *scribe) coordinates() (start, rowStep []int32) {
	coords, n := s.task.coords[s.first:], len(s.steps)
	return coords[:n], coords[2*len(s.forms):][:n]
}

// writeWhole records the part as one block.
func (s *scribe) writeWhole() {
	if s.outlet == nil {
		s.outlet = s.tap.outlet(s.kind, s.rec, uint64(s.values.Form.Origin), s.to)
	}
	start, rowStep := s.coordinates()
	if s.FirstRow > 0 || s.FirstLane > 0 {
		for i := range start {
			s.start[i] = start[i] + int32(s.FirstRow)*rowStep[i] + int32(s.FirstLane)*s.steps[i]
		}
		start = s.start[:len(start)]
	}
	s.send(s.outlet, &s.Part, 0, 0, start, rowStep, s.steps)
}

// An evenPatch is lanes over which elements have one origin and advance evenly.
type evenPatch struct {
	lanes.Shape
	row, lane           int64
	first, step, across uint64 // words of [Elements]
}

// writeByElements records the part as a block for each patch of it.
func (s *scribe) writeByElements() {
	var whole evenPatch // of whole rows, which the next may join
	for row := range s.Part.Rows {
		n := s.Part.Len + row*s.Part.Taper
		words := s.elementRow(row, n)
		for lane := int64(0); lane < n; {
			p := s.leadingPatch(words[lane:])
			p.row, p.lane = row, lane
			lane += p.Len
			if p.Len == n && s.join(&whole, &p) {
				continue
			}
			s.writePatch(&whole)
			whole = p
			if p.Len < n {
				s.writePatch(&whole)
			}
		}
	}
	s.writePatch(&whole)
}

func (s *scribe) elementRow(row, n int64) []uint64 {
	o := s.values.Elements
	if o.Step == 1 {
		return lanes.WordRow(o, row, n)
	}
	s.tap.gathered = slices.Grow(s.tap.gathered[:0], int(n))[:n]
	return eval.Gather(s.tap.gathered, lanes.Slice[uint64](o.Buffer), o.Index(row, 0), o.Step)
}

func (s *scribe) sameOrigin(a, b uint64) bool {
	return s.tap.elements.originOf(a) == s.tap.elements.originOf(b)
}

// leadingPatch returns the longest patch at the start of a row.
func (s *scribe) leadingPatch(words []uint64) evenPatch {
	p := evenPatch{Shape: lanes.Shape{Rows: 1, Len: 1}, first: words[0]}
	if len(words) > 1 && s.sameOrigin(words[0], words[1]) {
		p.Len, p.step = int64(eval.Progression(words)), words[1]-words[0]
	}
	return p
}

// join adds a whole row to a patch of them, if it continues that.
func (s *scribe) join(whole, row *evenPatch) bool {
	if whole.Rows == 0 || whole.step != row.step || !s.sameOrigin(whole.first, row.first) {
		return false
	}
	if whole.Rows == 1 {
		whole.across, whole.Taper = row.first-whole.first, s.Part.Taper
	}
	if row.first != whole.first+uint64(whole.Rows)*whole.across {
		return false
	}
	whole.Rows++
	return true
}

// writePatch records a patch, if it has any row, and empties it.
func (s *scribe) writePatch(p *evenPatch) {
	if p.Rows == 0 {
		return
	}
	o := s.tap.outlet(s.kind, s.rec, s.tap.elements.originOf(p.first), s.to)
	start, rowStep := s.coordinates()
	row, lane := int32(s.FirstRow+p.row), int32(s.FirstLane+p.lane)
	for i := range start {
		at := i
		if i >= s.placed {
			at += len(o.fields)
		}
		s.start[at], s.rowStep[at], s.step[at] = start[i]+row*rowStep[i]+lane*s.steps[i], rowStep[i], s.steps[i]
	}
	for i := range o.fields {
		f, at := &o.fields[i], s.placed+i
		x := f.decode(p.first)
		s.start[at], s.rowStep[at], s.step[at] = x, f.decode(p.first+p.across)-x, f.decode(p.first+p.step)-x
	}
	n := len(start) + len(o.fields)
	s.send(o, &p.Shape, p.row, p.lane, s.start[:n], s.rowStep[:n], s.step[:n])
	p.Rows = 0
}

// send records the values of a shape that starts at a lane of the part.
func (s *scribe) send(o *outlet, shape *lanes.Shape, row, lane int64, start, rowStep, step []int32) {
	tick, v, b := uint64(s.Tick()+s.tap.start), s.values.Lanes, &s.block
	if s.OneLane {
		o.sendOne(tick, v.Word(0, 0), start)
		return
	}
	b.Rows, b.Len, b.Taper = int(shape.Rows), int(shape.Len), int(shape.Taper)
	b.Start, b.RowStep, b.Step = start, rowStep, step
	b.Offset, b.RowStride, b.Stride = int(v.Index(row, lane)), int(v.Across), int(v.Step)
	s.recordBlock(o.stream, tick, b, v.Buffer)
}

// A blockRecorder is [trace.RecordBlock] for one kind of lane.
type blockRecorder func(*trace.Stream, uint64, *trace.Block, lanes.Buffer)

var blockRecorders = [...]blockRecorder{
	lanes.Int8: recordLanes[int8], lanes.Int16: recordLanes[int16], lanes.Int32: recordLanes[int32], lanes.Int64: recordLanes[int64],
	lanes.Uint8: recordLanes[uint8], lanes.Uint16: recordLanes[uint16], lanes.Uint32: recordLanes[uint32], lanes.Uint64: recordLanes[uint64],
	lanes.Float32: recordLanes[float32], lanes.Float64: recordLanes[float64],
}

func recordLanes[T lanes.Lane](s *trace.Stream, tick uint64, b *trace.Block, values lanes.Buffer) {
	trace.RecordBlock(s, tick, b, lanes.Slice[T](values))
}
