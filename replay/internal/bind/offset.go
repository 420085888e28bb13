package bind

import (
	"cmp"
	"math"
	"slices"
)

const (
	// maxOffsets is how many offsets are tried, from the one that puts the
	// probe's first event at tick 0.
	maxOffsets = 1 << 21
	// Each tap's first events vote, and as many again from the rest of the run.
	votersAtStart = 32
	maxFinalists  = 8
)

// A Fit is how well an offset lines a timed probe up with the model.
type Fit struct {
	Offset         int64
	Agreed, Events uint64
	// Tied says that another offset fits as well.
	Tied bool
}

// FindOffset returns the offset under which the samples agree with the model for
// longest. Only offsets under which about half as many values agree as under
// any other are considered, so that a fault in the very first value does not
// hand the choice to a coincidence. Of equals it takes the nearest to zero.
func (m *Model) FindOffset(p *Probe) (Fit, error) {
	if err := m.loadValues(); err != nil {
		return Fit{}, err
	}
	var best Fit
	var bestUntil uint64
	for _, t := range p.Taps {
		best.Events += t.Events()
	}
	for _, offset := range m.finalists(p) {
		total := score{until: math.MaxUint64}
		for _, t := range p.Taps {
			s := m.score(p, t, offset)
			total.agreed += s.agreed
			total.until = min(total.until, s.until)
		}
		switch order := cmp.Or(cmp.Compare(total.until, bestUntil), cmp.Compare(total.agreed, best.Agreed)); {
		case order > 0:
			best = Fit{Offset: offset, Agreed: total.agreed, Events: best.Events}
			bestUntil = total.until
		case order == 0:
			best.Tied = true
		}
	}
	return best, cmp.Or(m.ctx.Err(), m.rack.Err())
}

// finalists lets some events vote for each offset that they agree with, and
// returns those with the most votes.
func (m *Model) finalists(p *Probe) []int64 {
	origin := uint64(math.MaxInt64)
	end := uint64(0)
	for _, t := range p.Taps {
		first := m.playEvents(t)
		first.next()
		origin = min(origin, first.tick)
		end = max(end, t.lastSample)
	}
	// Place i stands for the offset i - origin, and holds its votes less those of the one before.
	steps := make([]int32, min(end, maxOffsets)+1)
	for _, t := range p.Taps {
		m.vote(t, origin, steps)
	}
	type candidate struct {
		offset int64
		votes  int32
	}
	rank := func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.votes, a.votes), cmp.Compare(max(a.offset, -a.offset), max(b.offset, -b.offset)), cmp.Compare(b.offset, a.offset))
	}
	var leaders []candidate
	var votes int32
	for i, step := range steps {
		votes += step
		c := candidate{int64(i) - int64(origin), votes}
		if at, _ := slices.BinarySearchFunc(leaders, c, rank); votes > 0 && at < maxFinalists {
			leaders = slices.Insert(leaders, at, c)
			leaders = leaders[:min(len(leaders), maxFinalists)]
		}
	}
	var offsets []int64
	for _, c := range leaders {
		if c.votes >= leaders[0].votes/2 {
			offsets = append(offsets, c.offset)
		}
	}
	return offsets
}

func (m *Model) vote(t *Tap, origin uint64, steps []int32) {
	voters := map[uint64][]uint64{} // their ticks from the origin, by the gist of their values
	stride := t.Events()/votersAtStart + 1
	event := m.playEvents(t)
	for n := uint64(0); event.next(); n++ {
		if n < votersAtStart || n%stride == 0 {
			voters[gist(event.value)] = append(voters[gist(event.value)], event.tick-origin)
		}
	}
	place := func(tick, voter uint64) uint64 { return min(tick-min(tick, voter), uint64(len(steps)-1)) }
	var held sampleHead
	for sample := (sampleHead{head: t.samples.Play()}); sample.next(); held = sample {
		if !held.present || held.value.IsUnknown() {
			continue
		}
		for _, voter := range voters[gist(held.value)] {
			steps[place(held.tick, voter)]++
			steps[place(sample.tick, voter)]--
		}
	}
}
