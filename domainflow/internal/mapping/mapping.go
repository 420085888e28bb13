// Package mapping gives lattice points their ticks and PEs. It checks a mapping,
// searches for the best linear schedule, and lays a uniform program out in a
// [Timetable], folded onto a fixed array if need be. An [Itinerary] adds the
// ejections, and gives the demand on every PE, link and port. It computes no values.
package mapping

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
)

// MaxArrayRank is the most dimensions that a fixed array may have.
const MaxArrayRank = 3

// The limits of a simulation. They do not bind a plan that is only counted.
const (
	MaxCycles = 1 << 30
	maxFolds  = 1 << 24
)

// A Mapping says when and where each lattice point is computed.
type Mapping struct {
	Free    bool     // each value as early as its operands allow; Tau is unused
	Tau     poly.Vec // a point's tick is Tau·p plus a constant
	PE      poly.Map
	Array   []int   // the extents of a fixed array, or nil
	Overlap bool    // a fold starts as early as is legal
	Unload  bool    // stationary results take time to shift out
	Columns bool    // folds run with the last PE coordinate outermost
	Memory  *Memory // or nil, if nothing stalls

	// Survey says that nothing will be counted at each PE: not its jobs, and on a
	// fixed array not whether it has any, which Mapped, the padding and DeepestPreload need.
	Survey bool
}

// DefaultPE projects along the last index that the schedule advances along.
func DefaultPE(rank int, tau poly.Vec, free bool) poly.Map {
	pe := poly.Identity(rank)
	for axis := rank - 1; axis >= 0; axis-- {
		if free || tau[axis] != 0 {
			return append(pe[:axis], pe[axis+1:]...)
		}
	}
	return pe
}

// FormatVec writes the first rank components of v as 1,1,1.
func FormatVec(v poly.Vec, rank int) string {
	parts := make([]string, rank)
	for i := range parts {
		parts[i] = strconv.FormatInt(v[i], 10)
	}
	return strings.Join(parts, ",")
}

// FormatForms writes each form as an expression of the indices, such as i-k.
func FormatForms(m poly.Map, indices []string) []string {
	texts := make([]string, len(m))
	for i, f := range m {
		var b strings.Builder
		for _, positive := range []bool{true, false} {
			for axis, name := range indices {
				switch c := f.Coef[axis]; {
				case c == 0 || c > 0 != positive:
				case poly.Abs(c) == 1:
					fmt.Fprintf(&b, "%.1s%s", fmt.Sprintf("%+d", c), name)
				default:
					fmt.Fprintf(&b, "%+d*%s", c, name)
				}
			}
		}
		if f.Const != 0 || b.Len() == 0 {
			fmt.Fprintf(&b, "%+d", f.Const)
		}
		texts[i] = strings.TrimPrefix(b.String(), "+")
	}
	return texts
}

// Regions returns the distinct regions that d computes in.
func Regions(d *ir.Domain) []poly.Poly {
	var regions []poly.Poly
	seen := map[string]bool{}
	for _, eq := range d.Equations {
		if k := string(eq.Region.AppendKey(nil)); !seen[k] {
			seen[k], regions = true, append(regions, eq.Region)
		}
	}
	return regions
}

// Bounds returns the bounding box of m over regions, none of them empty.
func Bounds(regions []poly.Poly, m poly.Map) (lo, hi poly.Vec) {
	for i, region := range regions {
		l, h, _ := region.Box(m)
		if i == 0 {
			lo, hi = l, h
		}
		for axis := range m {
			lo[axis], hi[axis] = min(lo[axis], l[axis]), max(hi[axis], h[axis])
		}
	}
	return lo, hi
}
