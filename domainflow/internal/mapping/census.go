package mapping

import (
	"math"
	"math/bits"

	"github.com/systole/systole/domainflow/internal/poly"
)

// A census finds how much and when each PE works in a fold.
type census struct {
	*Timetable
	patterns []*poly.Pattern // each of whose slices is on one PE
}

// A stint is some jobs of one PE, and the least and the greatest Tau·p among them.
type stint struct {
	pe                int
	jobs, first, last int64
}

func (t *Timetable) newCensus() census {
	c := census{Timetable: t}
	for _, part := range t.body {
		c.patterns = append(c.patterns, poly.NewPattern(t.InFolds(part), t.Domain.Rank(), t.Grid.number.Form().Coef, poly.Vec{}))
	}
	return c
}

// each visits the stints of a fold, of which a PE may have several.
func (c *census) each(f FoldIndex, visit func(stint)) {
	shift := c.Shift(f)
	number, base := c.Grid.Numbering(&shift)
	for _, p := range c.patterns {
		for s := range p.Slabs(f[:]) {
			pe, at := base+number.Eval(&s.At), c.tau.Eval(&s.At)
			along, across, step := c.tau.Step(&s.Along), c.tau.Step(&s.Across), c.tau.Step(&s.Step)
			for a := range s.Slices {
				lo, hi := s.SliceReach(a, across, step)
				visit(stint{int(pe + a*s.Pace), s.SliceCount(a), at + a*along + lo, at + a*along + hi})
			}
		}
	}
}

// addJobs adds each PE's jobs in a fold, up to a tick.
func (c *census) addJobs(jobs []int64, f *Fold, through int64) {
	shift := c.Shift(f.Index)
	number, base := c.Grid.Numbering(&shift)
	for _, p := range c.patterns {
		for s := range p.Slabs(f.Index[:]) {
			pe, at := base+number.Eval(&s.At), f.Offset+c.tau.Eval(&s.At)
			along, across, step := c.tau.Step(&s.Along), c.tau.Step(&s.Across), c.tau.Step(&s.Step)
			for a := range s.Slices {
				jobs[pe+a*s.Pace] += s.SliceCountUpTo(a, across, step, through-at-a*along)
			}
		}
	}
}

// countPEs returns how many PEs have a job in a fold.
func (c *census) countPEs(f FoldIndex) (pes int64) {
	shift := c.Shift(f)
	number, base := c.Grid.Numbering(&shift)
	working := make(peSet, c.Grid.Size/64+1)
	for _, p := range c.patterns {
		for s := range p.Slabs(f[:]) {
			pes += working.add(base+number.Eval(&s.At), s.Pace, s.Slices)
		}
	}
	return pes
}

// A peSet has a bit for each PE of a grid.
type peSet []uint64

// add puts in n evenly spaced PEs, and returns how many were new.
func (s peSet) add(pe, pace, n int64) (added int64) {
	for n > 0 {
		together := int64(1)
		if pace == 1 {
			together = min(n, 64-pe%64)
		}
		mask := ^uint64(0) >> (64 - together) << (pe % 64)
		added += int64(bits.OnesCount64(mask &^ s[pe/64]))
		s[pe/64] |= mask
		pe += together * pace
		n -= together
	}
	return added
}

// Jobs implements [Schedule].
func (t *Timetable) Jobs(through int64) Jobs {
	jobs := make([]int64, t.Grid.Size)
	unfinished := map[*foldKind]int64{}
	for i := 0; i < len(t.Folds) && through < t.Cycles; i++ {
		f := &t.Folds[i]
		if f.End > through {
			unfinished[f.kind]++
		}
		if f.Start <= through && through < f.End {
			t.census.addJobs(jobs, f, through)
		}
	}
	for _, kind := range t.kinds {
		finished := kind.folds - unfinished[kind]
		t.census.each(kind.example, func(s stint) { jobs[s.pe] += finished * s.jobs })
	}
	return Jobs{Count: jobs}
}

// maxSpacedPEs bounds the working hours that a spacer keeps for reuse.
const maxSpacedPEs = 1 << 20

// A spacer finds how soon one fold can follow another on the same PEs.
type spacer struct {
	*census
	hours map[*foldKind][]hours // by PE
	gaps  map[[2]*foldKind]int64
}

// hours are a PE's first and last tick in a fold, from its start. If it has none, first is after last.
type hours struct{ first, last int64 }

// gap returns the fewest ticks from the start of one fold to that of a later one, so
// that each PE has finished with the first before it begins the second.
func (s *spacer) gap(before, after *foldKind) int64 {
	pair := [2]*foldKind{before, after}
	gap, known := s.gaps[pair]
	if known {
		return gap
	}
	earlier, later := s.hoursOf(before), s.hoursOf(after)
	gap = math.MinInt64 / 2
	for pe, h := range earlier {
		if h.first <= h.last && later[pe].first <= later[pe].last {
			gap = max(gap, h.last+1-later[pe].first)
		}
	}
	s.gaps[pair] = gap
	return gap
}

func (s *spacer) hoursOf(k *foldKind) []hours {
	if known := s.hours[k]; known != nil {
		return known
	}
	if len(s.hours)*s.Grid.Size > maxSpacedPEs {
		clear(s.hours)
	}
	all := make([]hours, s.Grid.Size)
	for pe := range all {
		all[pe] = hours{math.MaxInt64, -1}
	}
	s.each(k.example, func(x stint) {
		h := &all[x.pe]
		*h = hours{min(h.first, x.first-k.first), max(h.last, x.last-k.first)}
	})
	s.hours[k] = all
	return all
}
