package mapping

import (
	"errors"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// An Exit is ejections of one output that are planned by slabs. Each writes an
// element that nothing else does, from values that one fold computes.
// All other ejections are scattered, and are planned point by point.
type Exit struct {
	*ir.Output
	Number int       // of the output
	Region poly.Poly // the part of the output's
	Latest int       // of its reads

	Captures  []*poly.Pattern // by read: cuts the region by the tick that computes its operand
	Ejections *poly.Pattern
	// Prompt says that each operand is on a PE of its own, and leaves in the next tick.
	Prompt bool

	ticks   poly.Affines // by read: the Tau·q of its operand
	unloads bool
	row     poly.Affine // the first PE coordinate of its operands
}

// An outputPart is some of an output's points.
type outputPart struct {
	number int
	region poly.Poly
}

// An outputShape is an output's region, cut by whether all that it reads is computed.
type outputShape struct {
	computed, others []poly.Poly
}

func shapeOutputs(d *ir.Domain) (shapes []outputShape) {
	for _, out := range d.Outputs {
		shape, err := shapeOutput(d, out)
		if err != nil {
			shape = outputShape{others: []poly.Poly{out.Region}}
		}
		shapes = append(shapes, shape)
	}
	return shapes
}

var errIrregular = errors.New("the output cannot be planned by slabs")

func shapeOutput(d *ir.Domain, out *ir.Output) (shape outputShape, err error) {
	defer poly.Recover(&err)
	if out.Region.Dim == 0 || isOverwritten(d, out.Tensor) {
		return shape, errIrregular
	}
	shape.computed = []poly.Poly{out.Region}
	for _, read := range out.Expr.Reads {
		for _, in := range d.Injections {
			if in.Rec != read.Rec {
				continue
			}
			var rest []poly.Poly
			for _, part := range shape.computed {
				injected, meets, outside := part.Split(in.Region.Preimage(read.Index, part.Dim))
				if meets {
					shape.others = append(shape.others, injected)
				}
				rest = append(rest, outside...)
			}
			shape.computed = rest
		}
	}
	return shape, nil
}

// isOverwritten reports whether a domain may write some element of a tensor more than once.
func isOverwritten(d *ir.Domain, t *ir.Tensor) bool {
	var writes []poly.Access
	for _, out := range d.Outputs {
		if out.Tensor == t {
			writes = append(writes, poly.Access{Region: out.Region, Index: out.Index})
		}
	}
	return poly.MayRepeat(writes)
}

func (t *Timetable) findExits() {
	for number, out := range t.Domain.Outputs {
		shape := t.outputs[number]
		scattered := shape.others
		exits, err := t.exitsOf(number, out, shape.computed)
		if err != nil {
			exits, scattered = nil, []poly.Poly{out.Region}
		}
		t.Exits = append(t.Exits, exits...)
		for _, region := range scattered {
			t.scattered = append(t.scattered, outputPart{number, region})
		}
	}
}

// exitsOf cuts parts of an output by which of its reads is the latest.
func (t *Timetable) exitsOf(number int, out *ir.Output, parts []poly.Poly) (exits []Exit, err error) {
	defer poly.Recover(&err)
	reads, rank := out.Expr.Reads, out.Region.Dim
	pe := t.PE.Compose(reads[0].Index)
	x := Exit{Output: out, Number: number, Prompt: true}
	var ticks poly.Map
	for i, read := range reads {
		if t.Array != nil && !slices.Equal(t.PE.Compose(read.Index), pe) {
			return nil, errIrregular
		}
		ticks = append(ticks, poly.Form{Coef: t.Tau}.Compose(read.Index))
		x.unloads = x.unloads || t.Unloading > 0 && t.Stationary[read.Rec.Index]
		x.Prompt = x.Prompt && !x.unloads && ticks[i] == ticks[0] && out.Region.IsOneToOne(read.Index)
	}
	x.ticks = ticks.Lean()
	for _, part := range parts {
		for x.Latest = range reads {
			x.Region = part.And(isLatest(ticks, x.Latest)...)
			if x.Region.Empty() {
				continue
			}
			region := t.inFoldsAt(x.Region, pe, rank)
			x.Captures = nil
			for _, tick := range ticks {
				x.Captures = append(x.Captures, poly.NewPattern(region, rank, tick.Coef, poly.Vec{}))
			}
			x.Ejections = x.Captures[x.Latest]
			if x.unloads {
				x.Ejections, x.row = poly.NewPattern(region, rank, pe[0].Coef.Neg(), poly.Vec{}), pe[0].Lean()
			}
			exits = append(exits, x)
		}
	}
	return exits, nil
}

// isLatest returns the conditions under which one of some ticks is the first of the greatest.
func isLatest(ticks poly.Map, which int) (conditions []poly.Form) {
	for i, other := range ticks {
		later := ticks[which].Sub(other)
		if i < which {
			later = later.Plus(-1)
		}
		conditions = append(conditions, later)
	}
	return conditions
}

// CaptureOffset leads from a slice of an exit's captures for one read to the tick that computes it in a fold.
func (x *Exit) CaptureOffset(f *Fold, read int) int64 {
	_, constant := x.ticks[read].Terms()
	return f.Offset + constant
}

// EjectionOffset leads from a slice of an exit's ejections to its tick in a fold.
func (t *Timetable) EjectionOffset(f *Fold, x *Exit) int64 {
	if x.unloads {
		_, row := x.row.Terms()
		return t.unloadTick(f, row+t.Shift(f.Index)[0])
	}
	return x.CaptureOffset(f, x.Latest) + 1
}
