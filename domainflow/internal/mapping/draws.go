package mapping

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// Where an element may enter a fold more than once, as the pixels of a convolution
// do, only sets of elements can count it. Folds that draw the same set are counted once.

// A draw is elements of a tensor that each fold takes in, one for each point of a pattern.
type draw struct {
	pattern  *poly.Pattern
	hop      FoldIndex // from the pattern's tile to the fold
	position poly.Affine
}

// A drawing is all the ways in which folds take in the elements of one tensor.
type drawing struct {
	*operandFinder
	tensor    *ir.Tensor
	draws     []draw
	traced    []*Crossing        // whose values must be traced back one by one
	scattered map[int][]loneDraw // by fold
}

// A loneDraw is the elements that one strand reads.
type loneDraw struct {
	strand   *Strand
	position poly.Form
}

// A drawGroup is the folds that draw one set of elements.
type drawGroup struct {
	first, last int // places
	turnover
}

const drawGroupBytes = 160

func (f *operandFinder) drawnTurnover(t *ir.Tensor, b *budget.Budget) (func(int) turnover, error) {
	d := &drawing{operandFinder: f, tensor: t, scattered: map[int][]loneDraw{}}
	d.addCrossings()
	d.addOutputs()
	spare := *b // the memory is free again afterwards
	if err := spare.Claim("counting the elements of "+t.Name, float64(t.Size())/64*elementWordBytes+drawGroupBytes*float64(len(f.Folds))); err != nil {
		return nil, err
	}
	groups, groupOf := d.group()
	d.count(groups)
	return func(place int) turnover {
		g := &groups[groupOf[place]]
		t := turnover{used: g.used}
		if place == g.first {
			t.fresh = g.fresh
		}
		if place == g.last {
			t.done = g.done
		}
		return t
	}, nil
}

// positions returns where an expression reads the tensor, as functions of p, at the points at(p).
func (d *drawing) positions(e *ir.Expr, at poly.Map) (positions []poly.Form) {
	for _, read := range e.Tensors {
		if read.Tensor == d.tensor {
			positions = append(positions, d.tensor.Offset(read.Index).Compose(at))
		}
	}
	return positions
}

func (d *drawing) addCrossings() {
	here := poly.Identity(d.Domain.Rank())
	for i := range d.Crossings {
		x := &d.Crossings[i]
		switch {
		case !d.carries(x.Cell, d.tensor):
		case x.Injection != nil:
			for _, position := range d.positions(x.Injection.Expr, here) {
				d.add(x.Region, x.Hop, position)
			}
		case !d.addForwarded(x):
			d.traced = append(d.traced, x)
		}
	}
}

// add draws the elements at a position for each point of a region of the lattice, with fold dimensions.
func (d *drawing) add(region poly.Poly, hop FoldIndex, position poly.Form) {
	// Rows are quickest along the axis that moves the least in the tensor.
	var nearest poly.Vec
	for axis, c := range position.Coef {
		if c != 0 && (nearest.IsZero() || poly.Abs(c) <= poly.Abs(position.Coef.Dot(nearest))) {
			nearest = poly.Unit(axis)
		}
	}
	d.draws = append(d.draws, draw{poly.NewPattern(region, d.Domain.Rank(), poly.Vec{}, nearest), hop, position.Lean()})
}

func (d *drawing) addForwarded(x *Crossing) bool {
	a := d.ancestry(x.Cell)
	if !a.forwardsAll() {
		return false
	}
	descents, ok := a.descents(x.equation)
	for _, descent := range descents {
		for i, read := range descent.injection.Expr.Tensors {
			if read.Tensor == d.tensor {
				d.add(x.Region.Intersect(descent.region), x.Hop, d.tensor.Offset(descent.indices[i]))
			}
		}
	}
	return ok
}

// addOutputs draws what an output reads in the fold that ejects it, and the inputs that only outputs read in the first.
func (d *drawing) addOutputs() {
	here := poly.Identity(poly.MaxRank)
	for _, x := range d.Exits {
		for _, position := range d.positions(x.Expr, here) {
			d.draws = append(d.draws, draw{pattern: x.Ejections, position: position.Lean()})
		}
	}
	for i := range d.it.Ejections {
		s := &d.it.Ejections[i]
		for _, position := range d.positions(d.Domain.Outputs[s.Output].Expr, here) {
			fold := d.it.Operand(s).Fold
			d.scattered[fold] = append(d.scattered[fold], loneDraw{s, position})
		}
	}
	for i := range d.it.Unread {
		s := &d.it.Unread[i]
		for _, position := range d.positions(d.it.Operand(s).Injection.Expr, d.Domain.Outputs[s.Output].Expr.Reads[s.Read].Index) {
			d.scattered[0] = append(d.scattered[0], loneDraw{s, position})
		}
	}
}

// group returns the groups in order of their first folds, and the group of each fold.
func (d *drawing) group() (groups []drawGroup, groupOf []int32) {
	known := map[string]int32{}
	var key []byte
	for place := range d.Folds {
		key = key[:0]
		if d.traced != nil || d.scattered[place] != nil {
			key = binary.AppendUvarint(key, uint64(place+1))
		} else {
			key = d.describe(append(key, 0), &d.Folds[place])
		}
		number, seen := known[string(key)]
		if !seen {
			number = int32(len(groups))
			known[string(key)] = number
			groups = append(groups, drawGroup{first: place})
		}
		groups[number].last = place
		groupOf = append(groupOf, number)
	}
	return groups, groupOf
}

// describe appends text that two folds share only if they draw the same elements.
func (d *drawing) describe(key []byte, f *Fold) []byte {
	for i := range d.draws {
		draw := &d.draws[i]
		key = appendPlaced(key, draw.pattern, f.Index.Plus(-1, draw.hop), &draw.position, 0)
	}
	return key
}

// An elementWord has a bit for each of 64 elements in two sets.
type elementWord struct {
	drawn, inGroup uint64
	group          int // that inGroup is for, from 1
}

const elementWordBytes = 24

func (d *drawing) count(groups []drawGroup) {
	words := make([]elementWord, d.tensor.Size()/64+1)
	var left int64 // elements whose last fold is not yet known
	byLast := make([]*drawGroup, len(groups))
	for i := range groups {
		g := &groups[i]
		d.eachRow(g.first, byWords(func(at int64, mask uint64) {
			w := &words[at]
			if w.group != i+1 {
				w.group, w.inGroup = i+1, 0
			}
			g.used += int64(bits.OnesCount64(mask &^ w.inGroup))
			g.fresh += int64(bits.OnesCount64(mask &^ w.drawn))
			w.inGroup |= mask
			w.drawn |= mask
		}))
		left += g.fresh
		byLast[i] = g
	}
	slices.SortFunc(byLast, func(a, b *drawGroup) int { return cmp.Compare(b.last, a.last) })
	for i := 0; left > 0; i++ {
		g := byLast[i]
		d.eachRow(g.last, byWords(func(at int64, mask uint64) {
			g.done += int64(bits.OnesCount64(mask & words[at].drawn))
			words[at].drawn &^= mask
		}))
		left -= g.done
	}
}

// byWords returns a visitor of rows that passes their positions on as bits of words.
func byWords(visit func(word int64, mask uint64)) func(at, step, n int64) {
	return func(at, step, n int64) {
		if step < 0 {
			at, step = at+(n-1)*step, -step
		}
		for last := at + (n-1)*step; at <= last; {
			word, end := at>>6, min(last, at|63)
			mask := ^uint64(0) >> (63 - end&63) &^ (1<<(at&63) - 1)
			if step <= 1 {
				at = end + 1
			} else {
				for mask = 0; at <= end; at += step {
					mask |= 1 << (at & 63)
				}
			}
			visit(word, mask)
		}
	}
}

// eachRow visits the positions that a fold draws: n of them, from at on.
func (d *drawing) eachRow(place int, visit func(at, step, n int64)) {
	index := d.Folds[place].Index
	for i := range d.draws {
		tile := index.Plus(-1, d.draws[i].hop)
		for slab := range d.draws[i].pattern.Place(tile[:]).Slabs {
			slab.EachRun(&d.draws[i].position, visit)
		}
	}
	for _, lone := range d.scattered[place] {
		slab, position := d.it.Slab(lone.strand), lone.position.Lean()
		slab.EachRun(&position, visit)
	}
	positions := map[*ir.Definition]poly.Affines{nil: nil}
	for _, x := range d.traced {
		d.eachTraced(x.Cell, index.Plus(-1, x.Hop), func(in *ir.Definition, q *poly.Point) {
			if _, known := positions[in]; !known {
				positions[in] = poly.Map(d.positions(in.Expr, poly.Identity(d.Domain.Rank()))).Lean()
			}
			for _, position := range positions[in] {
				visit(position.Eval(q), 0, 1)
			}
		})
	}
}
