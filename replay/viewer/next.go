package viewer

import (
	"context"
	"errors"
	"strconv"

	"github.com/systole/systole/internal/floorplan"
	"github.com/systole/systole/trace"
)

// nextTick returns the nearest tick after or before one that has an event, on one PE if the
// filter selects one, or "" if there is none. It looks in windows that double, since a trace
// cannot be read backwards, and arrivals come in no order of tick.
func (s *subject) nextTick(ctx context.Context, from uint64, forward bool, f trace.Filter) (string, error) {
	all := s.events.Info().Ticks
	for width := uint64(1); forward && from < all.Last || !forward && from > all.First; width = max(width, 2*width) {
		if forward {
			f.Ticks = &trace.TickRange{First: from + 1, Last: from + min(width, all.Last-from)}
			from = f.Ticks.Last
		} else {
			f.Ticks = &trace.TickRange{First: from - min(width, from-all.First), Last: from - 1}
			from = f.Ticks.First
		}
		nearest, found := from, false
		for row, err := range s.events.Rows(f) {
			if trace.IsDamage(err) {
				break
			}
			if err := errors.Join(err, ctx.Err()); err != nil {
				return "", err
			}
			if _, onPE := floorplan.SiteOf(row.First.Resource); !onPE && f.Domains != nil {
				continue // a filter takes a resource with no place to be on PE [0]
			}
			found = true
			if forward == (row.First.Tick < nearest) {
				nearest = row.First.Tick
			}
		}
		if found {
			return strconv.FormatUint(nearest, 10), nil
		}
	}
	return "", nil
}
