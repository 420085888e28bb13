package bind

import (
	"cmp"
	"context"
	"fmt"

	"github.com/systole/systole/replay/internal/pegrid"
	"github.com/systole/systole/trace"
)

// An array is the PEs of a domain that have some number of coordinates.
type array struct {
	domain string
	rank   int
}

// findOrigins returns the least of each coordinate over each array. Hardware
// numbers its PEs from there, even for a recurrence that only some of them have.
func findOrigins(ctx context.Context, r *trace.Reader) (map[array]trace.Coord, error) {
	extents := make([]pegrid.Extent, len(r.Series()))
	for row, err := range r.Rows(trace.Filter{Kinds: []trace.Kind{trace.Compute}}) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, fmt.Errorf("the model: %w", err)
		}
		extents[row.Series].AddRow(row)
	}
	origins := map[array]trace.Coord{}
	lower := func(domain string, pe trace.Coord) {
		key := array{domain, pe.Rank()}
		if origin, ok := origins[key]; ok {
			for axis, x := range origin.Slice() {
				pe.Slice()[axis] = min(pe.Slice()[axis], x)
			}
		}
		origins[key] = pe
	}
	for id := range extents {
		lower(r.Series()[id].Domain, extents[id].Least())
	}
	tally, err := r.Tally() // which also has the PEs that a filter left out
	if err != nil {
		return nil, fmt.Errorf("the model: %w", err)
	}
	if tally != nil {
		for _, c := range tally.Counts {
			if c.Resource.Name == "" {
				lower(c.Resource.Domain, c.Resource.PE)
			}
		}
	}
	return origins, nil
}
