package mapping

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// A Zone is lattice points at which the same equations apply. Each of its points is one job.
type Zone struct {
	Region    poly.Poly
	Equations []*ir.Definition // those read at the same point before their readers
}

// A Cell is values of one recurrence that come from one place and are read in the same ways.
type Cell struct {
	Rec       *ir.Recurrence
	Injection *ir.Definition // nil for computed values
	Region    poly.Poly
	Uses      []Use // never empty
}

// A Use is a read of each value q of a cell, at the point q + Offset.
type Use struct {
	Offset poly.Vec
	Delay  int64     // Tau·Offset
	Hop    FoldIndex // from the fold of q to that of its reader
}

// IsReadAt reports whether the cell has a use with an offset.
func (c *Cell) IsReadAt(offset poly.Vec) bool {
	return slices.ContainsFunc(c.Uses, func(u Use) bool { return u.Offset == offset })
}

// A Shape is what a uniform domain looks like under any mapping.
type Shape struct {
	Domain  *ir.Domain
	Zones   []Zone
	Extents poly.Vec // of the bounding box
	regions []poly.Poly
	cells   []Cell
}

// NewShape cuts a uniform domain into zones and cells.
func NewShape(d *ir.Domain) (*Shape, error) {
	s := &Shape{Domain: d, regions: Regions(d)}
	lo, hi := Bounds(s.regions, poly.Identity(d.Rank()))
	for axis := range d.Rank() {
		s.Extents[axis] = hi[axis] - lo[axis] + 1
	}
	for _, region := range s.regions {
		s.addZones(region)
	}
	for i := range s.Zones {
		if err := s.order(&s.Zones[i]); err != nil {
			return nil, err
		}
	}
	for _, rec := range d.Recurrences {
		s.addCells(rec)
	}
	return s, nil
}

// addZones refines the zones so that each is inside region or outside it.
func (s *Shape) addZones(region poly.Poly) {
	var zones []Zone
	var covered []poly.Poly
	for _, z := range s.Zones {
		inside, meets, outside := z.Region.Split(region)
		if meets {
			outside, covered = append(outside, inside), append(covered, z.Region)
		}
		for _, part := range outside {
			zones = append(zones, Zone{Region: part})
		}
	}
	for _, part := range region.Subtract(covered...) {
		zones = append(zones, Zone{Region: part})
	}
	s.Zones = zones
	if len(zones) > poly.MaxParts {
		panic(poly.ErrTooLarge)
	}
}

// order lists a zone's equations so that a read at the same point follows what it reads.
func (s *Shape) order(z *Zone) error {
	at, _ := z.Region.Point()
	applies := map[*ir.Recurrence]*ir.Definition{}
	for _, eq := range s.Domain.Equations {
		if eq.Region.Contains(at) {
			applies[eq.Rec] = eq
		}
	}
	var path []*ir.Definition
	done := map[*ir.Definition]bool{nil: true}
	var visit func(eq *ir.Definition) error
	visit = func(eq *ir.Definition) error {
		if done[eq] {
			return nil
		}
		if from := slices.Index(path, eq); from >= 0 {
			cycle := &CycleError{Reader: eq}
			for _, e := range path[from:] {
				cycle.Values = append(cycle.Values, s.Domain.ValueName(e.Rec, at))
			}
			return cycle
		}
		path = append(path, eq)
		for _, read := range eq.Expr.Reads {
			if Dependence(read).IsZero() {
				if err := visit(applies[read.Rec]); err != nil {
					return err
				}
			}
		}
		path, done[eq], z.Equations = path[:len(path)-1], true, append(z.Equations, eq)
		return nil
	}
	for _, rec := range s.Domain.Recurrences {
		if err := visit(applies[rec]); err != nil {
			return err
		}
	}
	return nil
}

// Dependence returns the vector from the value that a uniform read reads to its reader.
func Dependence(read ir.Read) poly.Vec {
	offset, _ := read.Index.Offset()
	return offset.Neg()
}

// Flows returns the distinct dependences on rec's values that take time under
// tau. A legal tau leaves out only reads at the same point, and reads of nothing
// but inputs, which go from memory to their reader.
func Flows(d *ir.Domain, rec *ir.Recurrence, tau poly.Vec) []poly.Vec {
	var all []poly.Vec
	for _, eq := range d.Equations {
		for _, read := range eq.Expr.Reads {
			if v := Dependence(read); read.Rec == rec && tau.Dot(v) > 0 && !slices.Contains(all, v) {
				all = append(all, v)
			}
		}
	}
	return all
}

// addCells cuts the values of rec by who reads them, and leaves out those that no equation does.
func (s *Shape) addCells(rec *ir.Recurrence) {
	d := s.Domain
	var cells []Cell
	for _, eq := range d.Equations {
		if eq.Rec == rec {
			cells = append(cells, Cell{Rec: rec, Region: eq.Region})
		}
	}
	for _, in := range d.Injections {
		if in.Rec == rec {
			cells = append(cells, Cell{Rec: rec, Injection: in, Region: in.Region})
		}
	}
	for _, eq := range d.Equations {
		for _, read := range eq.Expr.Reads {
			if read.Rec == rec {
				offset := Dependence(read)
				cells = markUse(cells, eq.Region.Shift(offset.Neg()), Use{Offset: offset})
			}
		}
	}
	s.cells = append(s.cells, slices.DeleteFunc(cells, func(c Cell) bool { return c.Uses == nil })...)
}

// markUse gives a use to the values in a region.
func markUse(cells []Cell, region poly.Poly, use Use) []Cell {
	var refined []Cell
	for _, c := range cells {
		if slices.Contains(c.Uses, use) {
			refined = append(refined, c)
			continue
		}
		inside, meets, outside := c.Region.Split(region)
		if meets {
			refined = append(refined, Cell{c.Rec, c.Injection, inside, append(slices.Clone(c.Uses), use)})
		}
		for _, part := range outside {
			refined = append(refined, Cell{c.Rec, c.Injection, part, c.Uses})
		}
	}
	if len(refined) > poly.MaxParts {
		panic(poly.ErrTooLarge)
	}
	return refined
}
