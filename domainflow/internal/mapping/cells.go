package mapping

import (
	"cmp"
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// A Cell is values of one recurrence that come from one place and are read in the same ways.
type Cell struct {
	Rec       *ir.Recurrence
	Injection *ir.Definition // nil for computed values
	equation  *ir.Definition // nil for the others
	Region    poly.Poly
	// Uses is never empty. In a timetable it is in order of delay, and then of the readers' points.
	Uses []Use

	// Preload cuts the values by row of the array, if they are shifted in.
	Preload *poly.Pattern
	pattern *poly.Pattern // cuts them by tick
}

// A Use is a read of each value q of a cell, at the point q + Offset.
type Use struct {
	Offset poly.Vec
	Delay  int64     // Tau·Offset
	Hop    FoldIndex // from the fold of q to that of its reader
}

func (c *Cell) part(region poly.Poly, uses []Use) Cell {
	return Cell{Rec: c.Rec, Injection: c.Injection, equation: c.equation, Region: region, Uses: uses}
}

// IsReadAt reports whether the cell has a use with an offset.
func (c *Cell) IsReadAt(offset poly.Vec) bool {
	return slices.ContainsFunc(c.Uses, func(u Use) bool { return u.Offset == offset })
}

// Fetches reports whether use i is the first by the fold that it is in, of a
// value that is not already there. That fold must then bring the value in.
func (c *Cell) Fetches(i int) bool {
	hop := c.Uses[i].Hop
	return (c.Injection != nil || hop != FoldIndex{}) && !slices.ContainsFunc(c.Uses[:i], func(u Use) bool { return u.Hop == hop })
}

// Spills reports whether the values are computed in one fold and read in another.
func (c *Cell) Spills() bool {
	return c.Injection == nil && slices.ContainsFunc(c.Uses, func(u Use) bool { return u.Hop != FoldIndex{} })
}

// Forks reports whether each value is read in more than one fold.
func (c *Cell) Forks() bool {
	return slices.ContainsFunc(c.Uses, func(u Use) bool { return u.Hop != c.Uses[0].Hop })
}

// usesOf returns which uses of a cell's values in one tile come first and last.
func (t *Timetable) usesOf(c *Cell, tile FoldIndex) (first, last int) {
	if !c.Forks() {
		return 0, len(c.Uses) - 1
	}
	if t.abridged {
		for i := range c.Uses {
			if t.compareHops(c.Uses[i].Hop, c.Uses[first].Hop) < 0 {
				first = i
			}
			if t.compareHops(c.Uses[i].Hop, c.Uses[last].Hop) >= 0 {
				last = i
			}
		}
		return first, last
	}
	earliest, latest := int64(math.MaxInt64), int64(math.MinInt64)
	for i := range c.Uses {
		u := &c.Uses[i]
		at := t.FoldAt(tile.Plus(1, u.Hop))
		if at < 0 {
			continue
		}
		tick := t.Folds[at].Offset + u.Delay
		if tick < earliest || tick == earliest && u.Offset.Compare(c.Uses[first].Offset) < 0 {
			earliest, first = tick, i
		}
		if tick >= latest {
			latest, last = tick, i
		}
	}
	return first, last
}

// A reading is a read of a recurrence by one equation.
type reading struct {
	offset poly.Vec  // from a value to its reader
	region poly.Poly // of the values read
}

// cutCells cuts the values of each recurrence by who reads them, and leaves out those that no equation does.
func (s *Shape) cutCells() {
	d := s.Domain
	cells := make([][]Cell, len(d.Recurrences))
	s.readers = make([][]reading, len(d.Recurrences))
	for _, eq := range d.Equations {
		cells[eq.Rec.Index] = append(cells[eq.Rec.Index], Cell{Rec: eq.Rec, equation: eq, Region: eq.Region})
		for _, read := range eq.Expr.Reads {
			offset, of := Dependence(read), read.Rec.Index
			s.readers[of] = append(s.readers[of], reading{offset, eq.Region.Shift(offset.Neg())})
		}
	}
	for _, in := range d.Injections {
		cells[in.Rec.Index] = append(cells[in.Rec.Index], Cell{Rec: in.Rec, Injection: in, Region: in.Region})
	}
	for i, parts := range cells {
		var cut []boxedCell
		for _, c := range parts {
			cut = append(cut, boxedCell{c, c.Region.Boxed()})
		}
		for _, r := range s.readers[i] {
			cut = markUse(cut, r.region, Use{Offset: r.offset})
		}
		for _, c := range cut {
			if c.Uses != nil {
				s.cells = append(s.cells, c.Cell)
			}
		}
	}
}

type boxedCell struct {
	Cell
	box *poly.Box
}

// markUse gives a use to the values in a region.
func markUse(cells []boxedCell, region poly.Poly, use Use) []boxedCell {
	box := region.Boxed()
	for i := 0; i < len(cells); i++ {
		if !cells[i].box.Meets(box, region.Dim) || cells[i].IsReadAt(use.Offset) {
			continue
		}
		c := cells[i]
		inside, meets, outside := c.Region.Split(region)
		if !meets {
			continue
		}
		if outside == nil {
			cells[i].Uses = append(cells[i].Uses, use)
			continue
		}
		parts := []boxedCell{{c.part(inside, append(slices.Clip(c.Uses), use)), inside.Boxed()}}
		for _, part := range outside {
			parts = append(parts, boxedCell{c.part(part, slices.Clip(c.Uses)), part.Boxed()})
		}
		cells = slices.Replace(cells, i, i+1, parts...)
		i += len(outside)
	}
	if len(cells) > poly.MaxParts {
		panic(poly.ErrTooLarge)
	}
	return cells
}

// foldCell cuts a cell so that each use has one hop.
func (t *Timetable) foldCell(c Cell) []Cell {
	c = c.part(t.InFolds(c.Region), slices.Clone(c.Uses))
	for i := range c.Uses {
		c.Uses[i].Delay = t.Tau.Dot(c.Uses[i].Offset)
	}
	slices.SortFunc(c.Uses, func(a, b Use) int { return cmp.Or(cmp.Compare(a.Delay, b.Delay), a.Offset.Compare(b.Offset)) })
	parts := []Cell{c}
	for i, use := range c.Uses {
		for a, extent := range t.Array {
			moves := t.PE[a].Coef.Dot(use.Offset)
			hop := poly.FloorDiv(moves, int64(extent))
			further := t.localPE(a).Plus(moves - (hop+1)*int64(extent))
			var refined []Cell
			for _, part := range parts {
				for extra, side := range []poly.Form{further.Not(), further} {
					if region := part.Region.And(side); !t.empty(region) {
						uses := slices.Clone(part.Uses)
						uses[i].Hop[a] = hop + int64(extra)
						refined = append(refined, c.part(region, uses))
					}
				}
			}
			parts = refined
			if len(t.Cells)+len(parts) > poly.MaxParts {
				panic(poly.ErrTooLarge)
			}
		}
	}
	return parts
}

// empty is Poly.Empty for a region with folds. Choosing the fold first leaves no gaps to search through.
func (t *Timetable) empty(region poly.Poly) bool {
	axes := poly.Identity(region.Dim)
	return region.Preimage(slices.Concat(axes[len(t.Array):], axes[:len(t.Array)]), region.Dim).Empty()
}
