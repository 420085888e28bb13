package accuracy

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/systole/systole/domainflow/internal/eval"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// An Interval is the least and the greatest of some finite values.
type Interval struct {
	Min, Max trace.Value
	Filled   bool
}

func compare(a, b trace.Value) int {
	return cmp.Or(cmp.Compare(a.Float(), b.Float()), cmp.Compare(a.Int(), b.Int()), cmp.Compare(a.Uint(), b.Uint()))
}

// add grows the interval to hold the finite ones among some words.
func (v *Interval) add(words []uint64, t trace.Type) {
	var lo, hi trace.Value
	switch {
	case t == trace.Uint64:
		lo, hi = trace.Uint(slices.Min(words)), trace.Uint(slices.Max(words))
	case t.IsInt():
		lo, hi = trace.Int(slices.Min(eval.Ints(words))), trace.Int(slices.Max(eval.Ints(words)))
	default:
		least, greatest := math.Inf(1), math.Inf(-1)
		for _, x := range eval.Floats(words) {
			if math.Abs(x) <= math.MaxFloat64 {
				least, greatest = min(least, x), max(greatest, x)
			}
		}
		lo, hi = trace.Float(least), trace.Float(greatest)
	}
	if !lo.IsFinite() {
		return
	}
	if !v.Filled || compare(lo, v.Min) < 0 {
		v.Min = lo
	}
	if !v.Filled || compare(hi, v.Max) > 0 {
		v.Max = hi
	}
	v.Filled = true
}

// Bits returns the width of the narrowest integer that holds the whole parts of
// the interval. It has a sign bit unless it may be unsigned and needs none.
func (v Interval) Bits(mayBeUnsigned bool) int {
	length := func(x trace.Value) int {
		whole := math.Trunc(x.Float())
		switch {
		case math.Abs(whole) >= 1<<63 && !x.IsInt():
			_, exponent := math.Frexp(whole)
			return exponent
		case whole < 0:
			return bits.Len64(uint64(^x.Int()))
		}
		return bits.Len64(x.Uint())
	}
	magnitude := max(length(v.Min), length(v.Max))
	if mayBeUnsigned && v.Min.Int() >= 0 {
		return max(magnitude, 1)
	}
	return magnitude + 1
}

// An Overflow is a value on whose way something wrapped, saturated or overflowed.
type Overflow struct {
	Kind  trace.Kind // Compute or Inject
	Point poly.Vec
	Tick  int64
	Value trace.Value // as stored
}

// A Watcher sees the values of one recurrence in a run on one goroutine.
type Watcher struct {
	Stored   Interval
	Computed Interval // before the conversion to the recurrence's type

	// InEquations and InInjections count the values that are an [Overflow].
	InEquations, InInjections int64
	First                     *Overflow // by tick, and then by point

	tickOf   func(*poly.Point) int64
	injected map[poly.Point]bool // the injections counted, which a run may make more than once
}

// Watch returns a watcher for each recurrence of d. The function gives the tick of a value.
func Watch(d *ir.Domain, tickOf func(recurrence int, p *poly.Point) int64) []*Watcher {
	watchers := make([]*Watcher, len(d.Recurrences))
	for i := range watchers {
		watchers[i] = &Watcher{tickOf: func(p *poly.Point) int64 { return tickOf(i, p) }, injected: map[poly.Point]bool{}}
	}
	for _, eq := range d.Equations {
		// A value that is only passed on has been seen already.
		if e := eq.Expr; !e.IsCopy() || e.Reads[0].Rec != eq.Rec {
			watchers[eq.Rec.Index].attach(eq, trace.Compute)
		}
	}
	for _, in := range d.Injections {
		watchers[in.Rec.Index].attach(in, trace.Inject)
	}
	return watchers
}

func (w *Watcher) attach(def *ir.Definition, kind trace.Kind) {
	e := *def.Expr
	e.Nodes = slices.Clone(e.Nodes)
	last := ir.Node{Op: ir.OpWatch, Args: []int{len(e.Nodes) - 1}, Watch: func(b *ir.Batch) { w.see(b, def, kind) }}
	for axis := range def.Region.Dim {
		last.Args = append(last.Args, len(e.Nodes))
		e.Nodes = append(e.Nodes, ir.Node{Op: ir.OpIndex, Form: poly.Axis(axis)})
	}
	e.Nodes = append(e.Nodes, last)
	def.Expr = &e
}

func (w *Watcher) see(b *ir.Batch, def *ir.Definition, kind trace.Kind) {
	if len(b.Stored) == 0 {
		return
	}
	w.Stored.add(b.Stored, def.Rec.Type)
	w.Computed.add(b.Computed, def.Expr.Type)
	var p poly.Point
	for lane, overflowed := range b.Overflowed {
		if !overflowed {
			continue
		}
		for axis, coords := range b.Coords {
			p[axis] = int64(coords[lane])
		}
		switch {
		case kind == trace.Compute:
			w.InEquations++
		case w.injected[p]:
			continue
		default:
			w.injected[p] = true
			w.InInjections++
		}
		tick := w.tickOf(&p)
		if w.First == nil || tick < w.First.Tick || tick == w.First.Tick && p.Vec().Compare(w.First.Point) < 0 {
			w.First = &Overflow{Kind: kind, Point: p.Vec(), Tick: tick, Value: def.Rec.Type.Value(b.Stored[lane])}
		}
	}
}
