package mapping

import (
	"fmt"
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/poly"
)

// A handover is values that one fold computes and another reads.
type handover struct {
	cell *SweptCell
	use  *Use
}

// schedule finds the folds that have work, orders them, and gives each its ticks.
func (t *Timetable) schedule() error {
	census, err := t.newCensus()
	if err != nil {
		return err
	}
	var handovers []handover
	for i := range t.Cells {
		c := &t.Cells[i]
		for use := range c.Uses {
			if c.Injection == nil && c.Fetches(use) {
				handovers = append(handovers, handover{c, &c.Uses[use]})
			}
		}
	}
	if err := t.orderFolds(handovers); err != nil {
		return err
	}
	padded := t.paddedSweeps()
	end := int64(0) // of the folds so far, unloading included
	for i := range t.Folds {
		f := &t.Folds[i]
		first, last := t.paddedSpan(padded, f.Index)
		earliest := census.take(f)
		f.Offset = end + t.Preload + 1 - first
		if t.Overlap && i > 0 {
			f.Offset = max(earliest, t.Folds[i-1].Start-first)
			for _, h := range handovers {
				if from := f.Index.Plus(-1, h.use.Hop); h.happens(from) {
					f.Offset = max(f.Offset, t.Folds[t.FoldAt(from)].Offset+1-h.use.Delay)
				}
			}
		}
		f.Start, f.End = first+f.Offset, last+f.Offset
		census.occupy(f)
		end = max(end, f.End+t.Unloading)
	}
	t.Cycles = end
	t.splitPETicks()
	return nil
}

func (h handover) happens(from FoldIndex) bool {
	var c poly.Cursor
	return h.cell.Sweep.Bind(&c, from[:]) && c.Trim()
}

// orderFolds lists the folds with work in row-major order, but each after those it reads from.
func (t *Timetable) orderFolds(handovers []handover) error {
	const unseen, open = -1, -2
	t.place = slices.Repeat([]int32{unseen}, int(t.counts[0]*t.counts[1]*t.counts[2]))
	type frame struct {
		index FoldIndex
		next  int // of the handovers
	}
	var stack []frame
	push := func(f FoldIndex) {
		flat, _ := t.flatten(f)
		t.place[flat], stack = open, append(stack, frame{index: f})
	}
	for flat := range int64(len(t.place)) {
		f := FoldIndex{flat / t.counts[2] / t.counts[1], flat / t.counts[2] % t.counts[1], flat % t.counts[2]}
		if t.place[flat] == unseen && t.hasWork(f) {
			push(f)
		}
		for len(stack) > 0 {
			top := &stack[len(stack)-1]
			if top.next == len(handovers) {
				at, _ := t.flatten(top.index)
				t.place[at], t.Folds, stack = int32(len(t.Folds)), append(t.Folds, Fold{Index: top.index}), stack[:len(stack)-1]
				continue
			}
			h := handovers[top.next]
			top.next++
			switch from := top.index.Plus(-1, h.use.Hop); {
			case !h.happens(from):
			case t.FoldAt(from) == open:
				return t.against(h, from)
			case t.FoldAt(from) == unseen:
				push(from)
			}
		}
	}
	return nil
}

func (t *Timetable) hasWork(f FoldIndex) bool {
	var c poly.Cursor
	return slices.ContainsFunc(t.Jobs, func(z Swept) bool { return z.Sweep.Bind(&c, f[:]) && c.Trim() })
}

// against names a dependence that closes a cycle of folds.
func (t *Timetable) against(h handover, from FoldIndex) error {
	var c poly.Cursor
	h.cell.Sweep.Bind(&c, from[:])
	c.Trim()
	q := c.Rows(nil, c.First)[0].At.Vec()
	edge := Edge{Domain: t.Domain, Rec: h.cell.Rec, At: q.Add(h.use.Offset), From: q}
	for _, eq := range t.Domain.Equations {
		for _, read := range eq.Expr.Reads {
			if read.Rec == edge.Rec && Dependence(read) == h.use.Offset && eq.Region.Contains(edge.At) {
				edge.Reader = eq
			}
		}
	}
	return fmt.Errorf("the folds cannot be put in order, because values cross between them both ways: %v, moving by (%s) on the array, against the other dependences; use a larger array or other PEs",
		&edge, FormatVec(t.PE.Step(h.use.Offset), len(t.PE)))
}

// paddedSweeps returns each zone without the faces of the PE space, so that it
// reaches across the whole of a ragged tile.
func (t *Timetable) paddedSweeps() []*poly.Sweep {
	kernel := poly.Kernel(t.Domain.Rank(), t.PE.Normals()...)
	sweeps := make([]*poly.Sweep, len(t.Zones))
	for i, z := range t.Zones {
		sweeps[i] = t.Jobs[i].Sweep
		if t.Array == nil {
			continue
		}
		padded := t.inFolds(poly.Poly{Ineqs: slices.DeleteFunc(slices.Clone(z.Region.Ineqs), func(f poly.Form) bool {
			return !slices.ContainsFunc(kernel, func(v poly.Vec) bool { return f.Coef.Dot(v) != 0 }) &&
				!slices.ContainsFunc(t.regions, func(p poly.Poly) bool { return !p.And(f.Not()).Empty() })
		})})
		for a := range t.Array {
			fold := poly.Axis(t.Domain.Rank() + a)
			padded = padded.And(fold, fold.Neg().Plus(t.counts[a]-1))
		}
		sweeps[i] = t.SweepBy(padded, t.Tau)
	}
	return sweeps
}

// paddedSpan returns the least and the greatest Tau·p in a padded tile.
func (t *Timetable) paddedSpan(padded []*poly.Sweep, f FoldIndex) (first, last int64) {
	first, last = math.MaxInt64, math.MinInt64
	var c poly.Cursor
	for _, sweep := range padded {
		if sweep.Bind(&c, f[:]) && c.Trim() {
			first, last = min(first, c.First), max(last, c.Last)
		}
	}
	return first, last
}

func (t *Timetable) splitPETicks() {
	t.PEs = t.Folds[0].PEs
	if t.Array != nil {
		t.PEs = int64(t.Grid.Size)
	}
	shifts := int64(len(t.Folds))
	if t.Overlap {
		shifts = 1 // the others hide behind a neighbouring fold
	}
	s := PETicks{Busy: t.Busy, Preload: t.PEs * t.Preload * shifts, Unload: t.PEs * t.Unloading * shifts}
	for i, f := range t.Folds {
		ticks := f.End - f.Start + 1
		if t.Overlap && i+1 < len(t.Folds) {
			ticks = t.Folds[i+1].Start - f.Start
		}
		s.Padding += (t.PEs - f.PEs) * ticks
	}
	// Under overlap a PE that one fold leaves out may be working for another.
	idle := t.PEs*t.Cycles - s.Busy - s.Preload - s.Unload
	s.Padding = min(s.Padding, idle)
	s.FillDrain = idle - s.Padding
	t.PETicks = s
}

// A census finds when each PE works in each fold, from rows that stay on one PE.
type census struct {
	*Timetable
	sweeps []*poly.Sweep
	tau    poly.Affine
	rows   []poly.Row

	used []int   // the PEs of the fold last taken
	last []int64 // for each of those, the greatest Tau·p; else noTick
	busy []int64 // each PE's last tick in earlier folds, under Overlap
}

const noTick = math.MinInt64 / 2

func (t *Timetable) newCensus() (*census, error) {
	c := &census{Timetable: t, tau: poly.Form{Coef: t.Tau}.Lean()}
	rank, rows := t.Domain.Rank(), 0.0
	for i, z := range t.Jobs {
		step := z.Region.RowStep(rank, t.Extents, t.PE.Normals()...)
		lo, hi, _ := t.Zones[i].Region.Box(poly.Identity(rank))
		rows += budget.Volume(lo[:], hi[:]) / float64(z.Region.RowLength(step, t.Extents))
		if rows > maxRows {
			return nil, fmt.Errorf("the lattice has about %.3g rows, and the limit is %d", rows, int64(maxRows))
		}
		// Slicing across the rows keeps each slice's list of them short.
		var lead poly.Vec
		if across := poly.Kernel(rank, step); len(across) > 0 {
			lead = across[0]
		}
		c.sweeps = append(c.sweeps, poly.NewSweep(z.Region, rank, lead, step))
	}
	c.last = slices.Repeat([]int64{noTick}, t.Grid.Size)
	if t.Overlap {
		c.busy = slices.Clone(c.last)
	}
	return c, nil
}

// take counts the work and the PEs of a fold, and returns the least offset at
// which each of its PEs has finished with earlier folds.
func (c *census) take(f *Fold) (earliest int64) {
	earliest = noTick
	shift := c.Shift(f.Index)
	number, base := c.Grid.Numbering(&shift)
	var cursor poly.Cursor
	for zone, sweep := range c.sweeps {
		if !sweep.Bind(&cursor, f.Index[:]) {
			continue
		}
		pace := c.tau.Step(&sweep.Step)
		for slice := cursor.First; slice <= cursor.Last; slice++ {
			c.rows = cursor.Rows(c.rows[:0], slice)
			for i := range c.rows {
				row := &c.rows[i]
				pe, from := int(base+number.Eval(&row.At)), c.tau.Eval(&row.At)
				to := from + (row.N-1)*pace
				if c.last[pe] == noTick {
					f.PEs++
					if c.Array != nil {
						c.used = append(c.used, pe)
					}
				}
				c.last[pe] = max(c.last[pe], from, to)
				if c.busy != nil && c.busy[pe] != noTick {
					earliest = max(earliest, c.busy[pe]+1-min(from, to))
				}
				c.Busy += row.N
				c.Work += row.N * int64(len(c.Zones[zone].Equations))
			}
		}
	}
	return earliest
}

// occupy notes when the fold last taken, now that it has its ticks, frees each PE.
func (c *census) occupy(f *Fold) {
	for _, pe := range c.used {
		if c.busy != nil {
			c.busy[pe] = c.last[pe] + f.Offset
		}
		c.last[pe] = noTick
	}
	c.used = c.used[:0]
}
