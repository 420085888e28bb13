package viewer

import (
	"math"
	"reflect"
	"strconv"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/trace"
)

// mostHeldChanges bounds the changes that are found once and kept. More are found a tick at a time.
const mostHeldChanges = 1 << 20

// layOver returns nil if there is no other run. Damage is left for the overview to report.
func (s *subject) layOver() (*debug.Overlay, error) {
	if s.Diff == nil {
		return nil, nil
	}
	f := s.filter
	want, got := s.Diff.Info().Run, s.whole.Info().Run
	if !reflect.DeepEqual(want.Mappings, got.Mappings) || want.Source != nil || got.Source != nil {
		f.Ticks, f.PEs = nil, nil // the other run may have the same events elsewhere
	}
	overlay, err := debug.NewOverlay(s.Diff, s.whole, debug.DiffOptions{Filter: f})
	if overlay == nil {
		return nil, err
	}
	return overlay, nil
}

// changesIn returns at least the changed values of some ticks.
func (s *subject) changesIn(ticks trace.TickRange) (debug.Changes, error) {
	overlay, err := s.overlay()
	if overlay == nil {
		return debug.Changes{}, err
	}
	o, err := s.overview()
	if err != nil {
		return debug.Changes{}, err
	}
	// An export asks once, and its count is only of what its filter selects.
	if s.events == s.whole && o.Diff.Changed <= mostHeldChanges {
		return s.allChanges()
	}
	return overlay.Changes(ticks)
}

func (s *subject) findAllChanges() (debug.Changes, error) {
	overlay, err := s.overlay()
	if overlay == nil {
		return debug.Changes{}, err
	}
	return overlay.Changes(trace.TickRange{Last: math.MaxUint64})
}

// changedTicks returns, in order, the ticks in which a value differs from the other run's.
func (s *subject) changedTicks() ([]trace.TickRange, error) {
	overlay, err := s.overlay()
	if overlay == nil {
		return nil, err
	}
	return overlay.Ticks(), nil
}

// nextChange returns the nearest of those ticks after or before one, or "" if there is none.
func (s *subject) nextChange(from uint64, forward bool) (string, error) {
	changed, err := s.changedTicks()
	nearest := ""
	for _, ticks := range changed {
		if forward && ticks.Last > from {
			return strconv.FormatUint(max(ticks.First, from+1), 10), nil
		}
		if !forward && ticks.First < from {
			nearest = strconv.FormatUint(min(ticks.Last, from-1), 10)
		}
	}
	return nearest, err
}
