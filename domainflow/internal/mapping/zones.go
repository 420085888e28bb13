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

// A Shape is what a uniform domain looks like under any mapping.
type Shape struct {
	Domain  *ir.Domain
	Zones   []Zone
	regions []poly.Poly // of the equations
	body    []poly.Poly // the same points, in disjoint parts
	readers [][]reading // by recurrence
	cells   []Cell
	outputs []outputShape
}

// NewShape cuts a uniform domain into zones and cells.
func NewShape(d *ir.Domain) (*Shape, error) {
	s := &Shape{Domain: d, regions: Regions(d)}
	s.cutZones()
	for i := range s.Zones {
		if err := s.order(&s.Zones[i]); err != nil {
			return nil, err
		}
		s.body = append(s.body, s.Zones[i].Region)
	}
	if whole, ok := poly.Union(s.body); ok {
		s.body = []poly.Poly{whole}
	}
	s.outputs = shapeOutputs(d)
	s.cutCells()
	return s, nil
}

// cutZones cuts the regions into zones, each of which is inside or outside every region.
func (s *Shape) cutZones() {
	var boxes []*poly.Box // of the zones
	for _, region := range s.regions {
		var covered []poly.Poly
		box := region.Boxed()
		for i := 0; i < len(s.Zones); i++ {
			if !boxes[i].Meets(box, region.Dim) {
				continue
			}
			inside, meets, outside := s.Zones[i].Region.Split(region)
			if meets {
				covered = append(covered, s.Zones[i].Region)
				s.Zones, boxes = replaceZones(s.Zones, boxes, i, i+1, append(outside, inside))
				i += len(outside)
			}
		}
		s.Zones, boxes = replaceZones(s.Zones, boxes, len(boxes), len(boxes), region.Subtract(covered...))
		if len(s.Zones) > poly.MaxParts {
			panic(poly.ErrTooLarge)
		}
	}
}

func replaceZones(zones []Zone, boxes []*poly.Box, from, to int, parts []poly.Poly) ([]Zone, []*poly.Box) {
	var newZones []Zone
	var newBoxes []*poly.Box
	for _, part := range parts {
		newZones = append(newZones, Zone{Region: part})
		newBoxes = append(newBoxes, part.Boxed())
	}
	return slices.Replace(zones, from, to, newZones...), slices.Replace(boxes, from, to, newBoxes...)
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
