package mapping

import (
	"fmt"
	"iter"
	"slices"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/poly"
)

// What [Timetable.place] holds for a tile that is not yet in the list.
const (
	unseenTile = -1
	openTile   = -2 // it waits for those that it reads from
)

// listFolds lists the folds that have work, of so many tiles.
func (t *Timetable) listFolds(tiles float64, b *budget.Budget) error {
	kinds := t.newClassifier()
	if t.canAbridge(kinds) {
		return t.abridgeFolds(kinds, b)
	}
	if err := b.Claim("folds", tiles*bytesPerFold); err != nil {
		return err
	}
	return t.orderFolds(kinds)
}

// fold returns the fold with an index as if it started in tick 0.
func (s sighting) fold(index FoldIndex) Fold {
	return Fold{Index: index, Offset: -s.first, End: s.kind.span, kind: s.kind}
}

// orderFolds lists the folds with work by rows or by columns, but each after those
// it reads from.
func (t *Timetable) orderFolds(kinds *classifier) error {
	tiles := t.counts[0] * t.counts[1] * t.counts[2]
	t.place = slices.Repeat([]int32{unseenTile}, int(tiles))
	t.Folds = make([]Fold, 0, tiles)
	type frame struct {
		Fold
		next int // of the crossings that it receives by
	}
	var stack []frame
	push := func(f FoldIndex) {
		if s := kinds.classify(f); s.kind != nil {
			s.kind.folds++
			t.setPlace(f, openTile)
			stack = append(stack, frame{Fold: s.fold(f)})
		}
	}
	for f := range t.tilesInOrder(t.counts) {
		if t.FoldAt(f) == unseenTile {
			push(f)
		}
		for len(stack) > 0 {
			top := &stack[len(stack)-1]
			if top.next == len(top.kind.receives) {
				t.setPlace(top.Index, int32(len(t.Folds)))
				t.Folds = append(t.Folds, top.Fold)
				stack = stack[:len(stack)-1]
				continue
			}
			x := top.kind.receives[top.next]
			top.next++
			switch from := top.Index.Plus(-1, x.Hop); t.FoldAt(from) {
			case openTile:
				return t.against(x, from)
			case unseenTile:
				push(from)
			}
		}
	}
	return nil
}

func (t *Timetable) setPlace(f FoldIndex, place int32) {
	flat, _ := t.flatten(f)
	t.place[flat] = place
}

// tilesInOrder yields the indices below some counts, by rows or by columns.
func (t *Timetable) tilesInOrder(counts FoldIndex) iter.Seq[FoldIndex] {
	outer, inner := 0, MaxArrayRank-1
	if t.Columns {
		outer, inner = inner, outer
	}
	return func(yield func(FoldIndex) bool) {
		var f FoldIndex
		for f[outer] = range counts[outer] {
			for f[1] = range counts[1] {
				for f[inner] = range counts[inner] {
					if !yield(f) {
						return
					}
				}
			}
		}
	}
}

// against names a dependence that closes a cycle of folds.
func (t *Timetable) against(x *Crossing, from FoldIndex) error {
	var q poly.Vec
	for slab := range x.pattern.Place(from[:]).Slabs {
		q = slab.At.Vec()
		break
	}
	edge := Edge{Domain: t.Domain, Rec: x.Rec, At: q.Add(x.Offset), From: q}
	for _, eq := range t.Domain.Equations {
		for _, read := range eq.Expr.Reads {
			if read.Rec == edge.Rec && Dependence(read) == x.Offset && eq.Region.Contains(edge.At) {
				edge.Reader = eq
			}
		}
	}
	return &OrderError{edge, FormatVec(t.PE.Step(x.Offset), len(t.PE))}
}

// An OrderError reports a dependence that closes a cycle of folds.
type OrderError struct {
	Edge
	move string // on the array
}

func (e *OrderError) Error() string {
	return fmt.Sprintf("the folds cannot be put in order, because values cross between them both ways: %v, moving by (%s) on the array, against the other dependences; use a larger array or other PEs",
		&e.Edge, e.move)
}

func (f *Fold) delay(ticks int64) {
	f.Offset += ticks
	f.Start += ticks
	f.End += ticks
}

// timeFolds gives each fold its ticks.
func (t *Timetable) timeFolds() {
	spacer := &spacer{&t.census, map[*foldKind][]hours{}, map[[2]*foldKind]int64{}}
	oldest := 0 // of the folds that may still be under way
	for i := range t.Folds {
		f := &t.Folds[i]
		if t.Overlap && i > 0 {
			for t.Folds[oldest].End < t.Folds[i-1].Start {
				oldest++
			}
			f.delay(t.earliestStart(f, t.Folds[oldest:i], spacer))
		} else {
			f.delay(t.Cycles + t.Preload + 1)
		}
		f.pitch = t.Preload + f.kind.span + 1 + t.Unloading
		t.Cycles = max(t.Cycles, poly.Add(f.End+t.Unloading, poly.Mul(f.repeats, f.pitch)))
	}
	for _, k := range t.kinds {
		t.FoldCount += k.folds
		t.Work = poly.Add(t.Work, poly.Mul(k.folds, k.work))
		t.Busy += k.folds * k.busy
		t.Mapped += k.folds * k.pes
	}
}

// earliestStart returns when a fold has its PEs and its values, given those before it that may be under way.
func (t *Timetable) earliestStart(f *Fold, before []Fold, s *spacer) int64 {
	start := before[len(before)-1].Start
	for i := len(before) - 1; i >= 0; i-- {
		other := &before[i]
		start = max(start, other.Start+s.gap(other.kind, f.kind))
		if other.kind == f.kind || other.kind.pes == int64(t.Grid.Size) {
			break // it has all of f's PEs, and waited for them itself
		}
	}
	for _, x := range f.kind.receives {
		from := &t.Folds[t.FoldAt(f.Index.Plus(-1, x.Hop))]
		start = max(start, from.Offset+1-x.Delay-f.Offset)
	}
	return start
}

func (t *Timetable) splitPETicks() {
	t.PEs = t.Folds[0].kind.pes
	if t.Array != nil {
		t.PEs = int64(t.Grid.Size)
	}
	shifts := t.FoldCount
	if t.Overlap {
		shifts = 1 // the others hide behind a neighbouring fold
	}
	all := poly.Mul(t.PEs, t.Cycles)
	s := PETicks{Busy: t.Busy, Preload: t.PEs * t.Preload * shifts, Unload: t.PEs * t.Unloading * shifts}
	for i := range t.Folds {
		f := &t.Folds[i]
		ticks := (f.End - f.Start + 1) * (1 + f.repeats)
		if t.Overlap && i+1 < len(t.Folds) {
			ticks = t.Folds[i+1].Start - f.Start
		}
		s.Padding += (t.PEs - f.kind.pes) * ticks
	}
	// Under overlap a PE that one fold leaves out may be working for another.
	idle := all - s.Busy - s.Preload - s.Unload
	s.Padding = min(s.Padding, idle)
	s.FillDrain = idle - s.Padding
	t.PETicks = s
}
