package mapping

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// An operand is an [Operand] that is being counted.
type operand struct {
	name     string
	bits     int64 // of an element
	computed bool
	turnover func(place int) turnover
}

// A turnover is what one fold does with the elements of an operand.
type turnover struct {
	used  int64 // those that it takes in
	fresh int64 // those that it is the first to use, or makes for another fold
	done  int64 // those that it is the last to use
}

// moves returns the bits that a fold reads from DRAM, and writes there.
func (o *operand) moves(place int, resident bool) (read, written int64) {
	t := o.turnover(place)
	switch {
	case !o.computed && resident:
		return t.fresh * o.bits, 0
	case !o.computed:
		return t.used * o.bits, 0
	case resident:
		return 0, 0
	}
	return t.used * o.bits, t.fresh * o.bits
}

// An operandFinder works out the operands of a domain.
type operandFinder struct {
	*Timetable
	it         *Itinerary
	ancestries map[*ir.Definition]*ancestry
}

func (t *Timetable) newOperandFinder(it *Itinerary) *operandFinder {
	return &operandFinder{t, it, map[*ir.Definition]*ancestry{}}
}

// findOperands returns the tensors that a domain reads, and then its recurrences that pass between folds.
func (it *Itinerary) findOperands(b *budget.Budget) (operands []operand, err error) {
	f := it.Timetable.newOperandFinder(it)
	for _, t := range tensorsRead(it.Domain) {
		o := operand{name: t.Name, bits: f.elementBits(t)}
		if f.needsSets(t) {
			o.turnover, err = f.drawnTurnover(t, b)
		} else {
			o.turnover = f.passedTurnover(t)
		}
		if err != nil {
			return nil, err
		}
		operands = append(operands, o)
	}
	stored := make([][]*Cell, len(it.Domain.Recurrences))
	for i := range f.Cells {
		if c := &f.Cells[i]; c.Spills() && !f.ancestry(c).forwardsAll() {
			stored[c.Rec.Index] = append(stored[c.Rec.Index], c)
		}
	}
	for i, rec := range it.Domain.Recurrences {
		if stored[i] != nil {
			operands = append(operands, operand{rec.Name, int64(rec.Type.Bits()), true, f.storedTurnover(stored[i])})
		}
	}
	return operands, nil
}

func tensorsRead(d *ir.Domain) (tensors []*ir.Tensor) {
	add := func(e *ir.Expr) {
		for _, read := range e.Tensors {
			if !slices.Contains(tensors, read.Tensor) {
				tensors = append(tensors, read.Tensor)
			}
		}
	}
	for _, in := range d.Injections {
		add(in.Expr)
	}
	for _, out := range d.Outputs {
		add(out.Expr)
	}
	return tensors
}

// ancestry is for a cell of computed values.
func (f *operandFinder) ancestry(c *Cell) *ancestry {
	if f.ancestries[c.equation] == nil {
		f.ancestries[c.equation] = f.ancestryOf(c.equation)
	}
	return f.ancestries[c.equation]
}

// elementBits returns the bits of the widest recurrence that a tensor enters, or else of its own type.
func (f *operandFinder) elementBits(t *ir.Tensor) int64 {
	bits := 0
	for _, in := range f.Domain.Injections {
		if in.Expr.ReadsTensor(t) {
			bits = max(bits, in.Rec.Type.Bits())
		}
	}
	if bits == 0 {
		bits = wordOf(t, f.Domain).Bits()
	}
	return int64(bits)
}

// storedTurnover counts the values of some cells that do more than forward an injection.
func (f *operandFinder) storedTurnover(cells []*Cell) func(int) turnover {
	count := func(fold *Fold) (t turnover) {
		for _, c := range cells {
			t.fresh += f.countStored(c, fold.Index)
			for i, use := range c.Uses {
				if !c.Fetches(i) {
					continue
				}
				tile := fold.Index.Plus(-1, use.Hop)
				n := f.countStored(c, tile)
				t.used += n
				if !slices.ContainsFunc(c.Uses, func(u Use) bool { return f.runsLater(tile, u.Hop, use.Hop) }) {
					t.done += n
				}
			}
		}
		return t
	}
	// Which of several folds reads a value last follows from their order, and not from their kind.
	variesInKind := func(c *Cell) bool {
		fetches := 0
		for i := range c.Uses {
			if c.Fetches(i) {
				fetches++
			}
		}
		return fetches > 1 || f.ancestry(c).isMixed()
	}
	if !f.abridged && slices.ContainsFunc(cells, variesInKind) {
		return func(place int) turnover { return count(&f.Folds[place]) }
	}
	return perKind(f.Timetable, count)
}

// runsLater reports whether one hop leads from a tile to a later fold than another does.
func (t *Timetable) runsLater(tile, hop, other FoldIndex) bool {
	if t.abridged {
		return t.compareHops(hop, other) > 0
	}
	return t.FoldAt(tile.Plus(1, hop)) > t.FoldAt(tile.Plus(1, other))
}

func (f *operandFinder) countStored(c *Cell, tile FoldIndex) (n int64) {
	if !f.ancestry(c).isMixed() {
		return c.pattern.Place(tile[:]).Count()
	}
	f.eachTraced(c, tile, func(in *ir.Definition, _ *poly.Point) {
		if in == nil {
			n++
		}
	})
	return n
}

// carries reports whether some value of a cell may be an injection from a tensor, or forward one.
func (f *operandFinder) carries(c *Cell, t *ir.Tensor) bool {
	reads := func(in *ir.Definition) bool { return in.Expr.ReadsTensor(t) }
	if c.Injection != nil {
		return reads(c.Injection)
	}
	return slices.ContainsFunc(f.ancestry(c).injections, reads)
}

func (f *operandFinder) needsSets(t *ir.Tensor) bool { return !f.isPassedAlong(t) }

// isPassedAlong reports whether each element of a tensor is injected once, and then
// follows one path. It enters each fold on that path once, so counting values counts elements.
func (f *operandFinder) isPassedAlong(t *ir.Tensor) bool {
	d := f.Domain
	if len(f.it.Unread) > 0 || slices.ContainsFunc(d.Outputs, func(out *ir.Output) bool { return out.Expr.ReadsTensor(t) }) {
		return false
	}
	for i := range f.Cells {
		if c := &f.Cells[i]; f.carries(c, t) && !f.hasOnePath(c, t) {
			return false
		}
	}
	var reads []poly.Access
	for _, in := range d.Injections {
		before := len(reads)
		for _, read := range in.Expr.Tensors {
			if read.Tensor == t {
				reads = append(reads, poly.Access{Region: in.Region, Index: read.Index})
			}
		}
		if len(reads) > before+1 {
			return false // one value stands for two elements
		}
	}
	return !poly.MayRepeat(reads)
}

// hasOnePath reports whether all values of a cell come from a tensor, and go on in only one way.
func (f *operandFinder) hasOnePath(c *Cell, t *ir.Tensor) bool {
	moving := slices.DeleteFunc(slices.Clone(c.Uses), func(u Use) bool { return u.Offset.IsZero() })
	if len(moving) > 1 {
		return false
	}
	if c.Injection != nil {
		return !c.Forks()
	}
	a := f.ancestry(c)
	fromElsewhere := func(in *ir.Definition) bool { return !in.Expr.ReadsTensor(t) }
	return a.forwardsAll() && c.equation.Expr.Reads[0].Rec == c.Rec && !slices.ContainsFunc(a.injections, fromElsewhere)
}

func (f *operandFinder) passedTurnover(tensor *ir.Tensor) func(int) turnover {
	return perKind(f.Timetable, func(fold *Fold) (t turnover) {
		for _, x := range f.Crossings {
			if !f.carries(x.Cell, tensor) {
				continue
			}
			from := fold.Index.Plus(-1, x.Hop)
			n := x.pattern.Place(from[:]).Count()
			t.used += n
			t.done += n
			if x.Injection != nil {
				t.fresh += n
			} else {
				t.done -= x.pattern.Place(fold.Index[:]).Count()
			}
		}
		return t
	})
}
