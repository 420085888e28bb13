package mapping

import (
	"cmp"
	"slices"

	"github.com/systole/systole/domainflow/internal/poly"
)

// paddedZones returns each zone, with fold dimensions, and without the faces that
// only bound the PEs. So it reaches across the whole of a ragged tile.
func (t *Timetable) paddedZones() (padded []poly.Poly) {
	if t.Array == nil {
		return t.body
	}
	rank := t.Domain.Rank()
	alongPE := poly.Kernel(rank, t.PE.Normals()...)
	lifts, hasDigits := t.digitLifts()
	outermost := map[poly.Form]bool{}
	for _, part := range t.unpadded(hasDigits) {
		var region poly.Poly
		for _, f := range part.Ineqs {
			lift, isDigit := lifts[f.Coef]
			boundsPEs := !slices.ContainsFunc(alongPE, func(v poly.Vec) bool { return f.Coef.Dot(v) != 0 })
			if _, known := outermost[f]; !known && (boundsPEs || isDigit) {
				outermost[f] = !slices.ContainsFunc(t.body, func(p poly.Poly) bool { return !p.And(f.Not()).Empty() })
			}
			switch {
			case !outermost[f]:
				region = region.And(f)
			case !boundsPEs && lift != unbounded:
				region = region.And(poly.Form{Coef: f.Coef, Const: max(f.Const, lift)})
			}
		}
		region = t.InFolds(region)
		for a := range t.Array {
			fold := poly.Axis(rank + a)
			region = region.And(fold, fold.Neg().Plus(t.counts[a]-1))
		}
		padded = append(padded, region)
	}
	return padded
}

// unpadded returns the regions to pad. Guards that carry one digit into the next
// say nothing of how long a PE works, and leave gaps that are slow to search.
func (t *Timetable) unpadded(hasDigits bool) (regions []poly.Poly) {
	if hasDigits {
		return t.body
	}
	for _, z := range t.Zones {
		regions = append(regions, z.Region)
	}
	return regions
}

// unbounded is the lift of a face that goes altogether.
const unbounded = 1 << 62

// digitLifts finds the PE coordinates that count through some indices like the digits
// of a number, as 3r+s does for s from 0 to 2. To fill a tile, the highest digit runs
// on, and each other up to its radix. It returns the constant of each such face, by its normal,
// and whether some coordinate has several digits.
func (t *Timetable) digitLifts() (lifts map[poly.Vec]int64, several bool) {
	lo, hi := Bounds(t.body, poly.Identity(t.Domain.Rank()))
	lifts = map[poly.Vec]int64{}
	for a, pe := range t.PE {
		digits := t.digitsOf(a, hi.Sub(lo))
		several = several || len(digits) > 1
		for i, axis := range digits {
			face, least := poly.Unit(axis).Neg(), lo[axis]
			if pe.Coef[axis] < 0 {
				face, least = poly.Unit(axis), -hi[axis]
			}
			lifts[face] = unbounded
			if i+1 < len(digits) {
				lifts[face] = least + poly.Abs(pe.Coef[digits[i+1]])/poly.Abs(pe.Coef[axis]) - 1
			}
		}
	}
	return lifts, several
}

// digitsOf returns the indices of one PE coordinate, the lowest digit first, or nil
// if they are not digits. Each index varies by its width.
func (t *Timetable) digitsOf(a int, widths poly.Vec) (digits []int) {
	weight := func(axis int) int64 { return poly.Abs(t.PE[a].Coef[axis]) }
	var axes []int
	for axis := range t.Domain.Rank() {
		if weight(axis) > 0 {
			axes = append(axes, axis)
		}
	}
	slices.SortStableFunc(axes, func(x, y int) int {
		return cmp.Or(cmp.Compare(weight(x), weight(y)), cmp.Compare(widths[y], widths[x]))
	})
	var below int64
	for i, axis := range axes {
		if widths[axis] == 0 && i > 0 {
			continue
		}
		for b, other := range t.PE {
			if b != a && other.Coef[axis] != 0 {
				return nil
			}
		}
		if weight(axis) <= below {
			return nil
		}
		below = poly.Add(below, poly.Mul(weight(axis), widths[axis]))
		digits = append(digits, axis)
	}
	return digits
}
