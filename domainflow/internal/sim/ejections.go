package sim

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// ejections lists the writes that stand, and when to pick up their operands.
// An output may read anywhere, so unlike all else they are planned point by point.
type ejections struct {
	outputs  []output
	rank     int     // the most that an output has
	points   []int32 // rank for each ejection, in the order they were planned
	operands int32   // in all

	list     []ejection // by tick
	captures []capture  // by tick
	unread   []unread

	scratch struct { // for planning
		q     poly.Point
		place Place
	}
}

type output struct {
	*ir.Output
	index    poly.Affines
	position poly.Affine
	reads    []poly.Affines
}

type ejection struct {
	tick    int32
	output  int32
	point   int32 // its number in points
	operand int32 // the number of its first
	latest  int32 // of its reads
}

// A capture is an operand of an ejection. It is taken when it is computed, or
// made afresh in the tick of its injection.
type capture struct {
	tick          int32
	output, point int32
	operand, read int32
	fold          int32 // or injected
}

const injected = -1

// An unread is an input value that only outputs read.
type unread struct {
	in        *ir.Definition
	at, shift poly.Point
}

// mostWrites bounds the writes of d that stand, and their operands.
func mostWrites(d *ir.Domain) (writes, operands float64) {
	for _, out := range d.Outputs {
		lo, hi, _ := out.Region.Box(poly.Identity(out.Region.Dim))
		n := min(budget.Volume(lo[:], hi[:]), float64(out.Tensor.Size()))
		writes, operands = writes+n, operands+n*float64(len(out.Expr.Reads))
	}
	return writes, operands
}

// ClaimEjections sets aside the memory that [Model.Prepare] will take.
func ClaimEjections(d *ir.Domain, b *budget.Budget) error {
	const writeBytes, operandBytes = 64, 64
	writes, operands := mostWrites(d)
	if err := b.Claim("the ejections", writes*writeBytes+operands*operandBytes); err != nil {
		return err
	}
	if operands > math.MaxInt32 {
		return fmt.Errorf("the outputs read %.3g values, and the limit is %d", operands, math.MaxInt32)
	}
	return nil
}

func planEjections(d *ir.Domain, engine Engine) *ejections {
	e := &ejections{}
	for _, out := range d.Outputs {
		o := output{Output: out, index: out.Index.Lean(), position: out.Tensor.Offset(out.Index).Lean()}
		for _, read := range out.Expr.Reads {
			o.reads = append(o.reads, read.Index.Lean())
		}
		e.outputs, e.rank = append(e.outputs, o), max(e.rank, out.Region.Dim)
	}
	writes, operands := mostWrites(d)
	e.points, e.list, e.captures = make([]int32, 0, int(writes)*e.rank), make([]ejection, 0, int(writes)), make([]capture, 0, int(operands))

	overwritten := e.countWrites()
	seen := map[unread]bool{}
	for i := range e.outputs {
		o := &e.outputs[i]
		left := overwritten[o.Tensor]
		for p := range o.Region.LeanPoints() {
			if left != nil {
				at := o.position.Eval(p)
				left[at]--
				if left[at] > 0 {
					continue
				}
			}
			e.add(engine, i, p, seen)
		}
	}
	e.list = sortByTick(e.list, engine.Cycles()+1, func(x *ejection) int32 { return x.tick })
	e.captures = sortByTick(e.captures, engine.Cycles(), func(x *capture) int32 { return x.tick })
	return e
}

// countWrites counts the writes to each element of the tensors that may get more than one.
func (e *ejections) countWrites() map[*ir.Tensor][]int64 {
	counts, written := map[*ir.Tensor][]int64{}, map[*ir.Tensor]bool{}
	for _, o := range e.outputs {
		normals := slices.Concat(o.Index.Normals(), poly.Map(o.Region.Equalities()).Normals())
		if counts[o.Tensor] == nil && (written[o.Tensor] || len(poly.Kernel(o.Region.Dim, normals...)) > 0) {
			counts[o.Tensor] = make([]int64, o.Tensor.Size())
		}
		written[o.Tensor] = true
	}
	for _, o := range e.outputs {
		if count := counts[o.Tensor]; count != nil {
			for p := range o.Region.LeanPoints() {
				count[o.position.Eval(p)]++
			}
		}
	}
	return counts
}

func (e *ejections) add(engine Engine, which int, p *poly.Point, seen map[unread]bool) {
	o := &e.outputs[which]
	x := ejection{output: int32(which), point: int32(len(e.list)), operand: e.operands}
	latest := int64(-1)
	q, place := &e.scratch.q, &e.scratch.place
	for i, index := range o.reads {
		index.Apply(q, p)
		engine.Locate(place, o.Expr.Reads[i].Rec, q)
		x.tick = max(x.tick, int32(place.Release))
		if place.Tick > latest {
			latest, x.latest = place.Tick, int32(i)
		}
		if place.Injection != nil {
			place.Fold = injected
		}
		if place.Unread {
			if u := (unread{place.Injection, *q, place.Shift}); !seen[u] {
				seen[u], e.unread = true, append(e.unread, u)
			}
		}
		e.captures = append(e.captures, capture{int32(place.Tick), x.output, x.point, e.operands, int32(i), int32(place.Fold)})
		e.operands++
	}
	for _, c := range p[:e.rank] {
		e.points = append(e.points, int32(c))
	}
	e.list = append(e.list, x)
}

// point sets p to an ejection's point in its output's region.
func (e *ejections) point(p *poly.Point, number int32) {
	for i, c := range e.points[int(number)*e.rank:][:e.rank] {
		p[i] = int64(c)
	}
}

func (e *ejections) each(visit func(out *output, p *poly.Point, tick int64)) {
	var p poly.Point
	for _, x := range e.list {
		e.point(&p, x.point)
		visit(&e.outputs[x.output], &p, int64(x.tick))
	}
}

// sortByTick sorts stably, in linear time where that is worth its memory.
func sortByTick[T any](list []T, last int64, tick func(*T) int32) []T {
	sorted := true
	for i := 1; i < len(list) && sorted; i++ {
		sorted = tick(&list[i-1]) <= tick(&list[i])
	}
	if sorted {
		return list
	}
	if last > 8*int64(len(list)) {
		slices.SortStableFunc(list, func(a, b T) int { return cmp.Compare(tick(&a), tick(&b)) })
		return list
	}
	next := make([]int32, last+2)
	for i := range list {
		next[tick(&list[i])+1]++
	}
	for t := range last + 1 {
		next[t+1] += next[t]
	}
	result := make([]T, len(list))
	for i := range list {
		at := &next[tick(&list[i])]
		result[*at] = list[i]
		*at++
	}
	return result
}
