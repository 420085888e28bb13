package mapping

import (
	"cmp"
	"slices"

	"github.com/systole/systole/domainflow/internal/poly"
)

const (
	schedulesTried = 4
	maxProjections = 64
	// maxSkew bounds the coefficients of a skewed PE, in all. More would spread the work thinly over very many folds.
	maxSkew = 6
)

// Placements returns the PEs that are worth comparing. If peRank is positive
// they have that many coordinates, for a fixed array, and come in each order.
func (c *Checker) Placements(peRank int) []poly.Map {
	var all []poly.Map
	for _, pe := range projections(c.domain.Rank(), peRank) {
		all = append(all, pe)
		if peRank == 2 { // an array's two sides differ, in length and in how it is loaded
			all = append(all, poly.Map{pe[1], pe[0]})
		}
	}
	return all
}

// Candidates pairs each placement with the few shortest schedules that suit it, and with its best.
func (c *Checker) Candidates(placements []poly.Map) ([]Mapping, error) {
	best, err := c.Search(nil)
	if err != nil {
		return nil, err
	}
	schedules := c.shortSchedules(best)
	var candidates []Mapping
	for _, pe := range placements {
		suited := slices.DeleteFunc(slices.Clone(schedules), func(tau poly.Vec) bool { return c.Collision(tau, pe) != "" })
		if !slices.Contains(suited, best) {
			if tau, err := c.Search(pe); err == nil && !slices.Contains(suited, tau) {
				suited = append(suited, tau)
			}
		}
		for _, tau := range suited {
			candidates = append(candidates, Mapping{Tau: tau, PE: pe})
		}
	}
	return candidates, nil
}

// Skewed returns m with PEs that drift as time passes, just fast enough that no
// value moves backwards. Folds can then be put in order where values would cross
// between them both ways, as a stencil's do. It reports false unless m's PEs
// are plain indices and need a little of that.
func (c *Checker) Skewed(m Mapping) (Mapping, bool) {
	m.PE = slices.Clone(m.PE)
	skewed := false
	for a, coordinate := range m.PE {
		if coordinate.Coef.Size() != 1 {
			return m, false
		}
		var drift int64
		forwards := false
		for _, f := range c.flows {
			if dependence := Dependence(f.read); !dependence.IsZero() {
				move := coordinate.Coef.Dot(dependence)
				forwards = forwards || move > 0
				drift = max(drift, -poly.FloorDiv(move, m.Tau.Dot(dependence)))
			}
		}
		if forwards && drift > 0 {
			m.PE[a].Coef = coordinate.Coef.AddScaled(drift, m.Tau)
			skewed = true
		}
		if m.PE[a].Coef.Size() > maxSkew {
			return m, false
		}
	}
	return m, skewed
}

// shortSchedules returns best and the legal schedules near it with the fewest cycles.
func (c *Checker) shortSchedules(best poly.Vec) []poly.Vec {
	cycles := map[poly.Vec]int64{}
	var near []poly.Vec
	for _, d := range directions(c.domain.Rank()) {
		for _, tau := range []poly.Vec{best.Add(d), best.Sub(d)} {
			if tau.GCD() == 1 && c.Violation(tau) == nil {
				cycles[tau] = c.Cycles(tau)
				near = append(near, tau)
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
