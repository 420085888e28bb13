package mapping

import (
	"cmp"
	"slices"

	"github.com/systole/systole/domainflow/internal/poly"
)

const (
	schedulesTried = 4
	maxProjections = 64
)

// Candidates returns legal mappings that are worth comparing: each projection
// with the few shortest schedules that suit it, and with its best. If peRank is
// positive the PEs have that many coordinates, and come in each order.
func (c *Checker) Candidates(peRank int) ([]Mapping, error) {
	best, err := c.Search(nil)
	if err != nil {
		return nil, err
	}
	schedules := c.shortSchedules(best)
	var candidates []Mapping
	for _, pe := range projections(c.domain.Rank(), peRank) {
		suited := slices.DeleteFunc(slices.Clone(schedules), func(tau poly.Vec) bool { return c.Collision(tau, pe) != "" })
		if !slices.Contains(suited, best) {
			if tau, err := c.Search(pe); err == nil && !slices.Contains(suited, tau) {
				suited = append(suited, tau)
			}
		}
		for _, tau := range suited {
			candidates = append(candidates, Mapping{Tau: tau, PE: pe})
			if peRank == 2 { // an array's two sides differ, in length and in how it is loaded
				candidates = append(candidates, Mapping{Tau: tau, PE: poly.Map{pe[1], pe[0]}})
			}
		}
	}
	return candidates, nil
}

// shortSchedules returns best and the legal schedules near it with the fewest cycles.
func (c *Checker) shortSchedules(best poly.Vec) []poly.Vec {
	cycles := map[poly.Vec]int64{}
	var near []poly.Vec
	for _, d := range directions(c.domain.Rank()) {
		for _, tau := range []poly.Vec{best.Add(d), best.Sub(d)} {
			if tau.GCD() == 1 && c.Violation(tau) == nil {
				cycles[tau], near = c.Cycles(tau), append(near, tau)
			}
		}
	}
	slices.SortStableFunc(near, func(a, b poly.Vec) int { return cmp.Compare(cycles[a], cycles[b]) })
	return append([]poly.Vec{best}, near[:min(len(near), schedulesTried-1)]...)
}

// directions returns vectors of -1, 0 and 1 whose last entry that is not 0 is 1, the shortest first.
func directions(rank int) []poly.Vec {
	var all []poly.Vec
	for last := rank - 1; last >= 0; last-- {
		lo, hi := poly.Unit(last), poly.Unit(last)
		for axis := range last {
			lo[axis], hi[axis] = -1, 1
		}
		all = append(all, slices.Collect(poly.NewBox(rank, lo, hi).Points())...)
	}
	slices.SortStableFunc(all, func(a, b poly.Vec) int { return cmp.Compare(a.Size(), b.Size()) })
	return all[:min(len(all), maxProjections)]
}

// projections returns the PEs that come of projecting along one short direction
// or, where peRank asks for another number of coordinates, of choosing indices.
func projections(rank, peRank int) []poly.Map {
	var all []poly.Map
	if peRank != 0 && peRank != rank-1 {
		for chosen := range 1 << rank {
			pe := slices.DeleteFunc(poly.Identity(rank), func(f poly.Form) bool { return chosen>>slices.Index(f.Coef[:], 1)&1 == 0 })
			if len(pe) == peRank {
				all = append(all, pe)
			}
		}
		return all
	}
	for _, along := range directions(rank) {
		dropped := rank - 1
		for along[dropped] == 0 {
			dropped--
		}
		pe := poly.Identity(rank)
		for axis := range pe {
			pe[axis].Coef[dropped] -= along[axis]
		}
		all = append(all, slices.Delete(pe, dropped, dropped+1))
	}
	return all
}
