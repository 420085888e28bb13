package general

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
)

// count finds the live values of each tick, and where its events start, two places on in starts.
func (s *scheduler) count() {
	live := make([]int64, s.cycles+2)
	starts := make([]uint32, s.cycles+4)
	before := s.first - 1
	for line := range s.stretches {
		clock := s.clock(&line.at)
		clock.start -= before
		for _, v := range line.values {
			lastUse := s.lastUse[v.node:][:line.length]
			for i, depth := range s.stamp[v.node:][:line.length] {
				tick := clock.time(depth, uint32(i))
				starts[tick+2]++
				if last := int32(lastUse[i]) - before; last >= tick {
					live[tick]++
					live[last+1]--
				}
			}
		}
	}
	for _, time := range s.stamp[s.Work:] {
		if time != unseen {
			starts[time-before+2]++
		}
	}
	for t := range starts[1:] {
		starts[t+1] += starts[t]
	}
	s.live = live
	s.starts = starts
}

// sort gives the final stamps, and orders the events by tick, then computes
// before injections, then by point, then by depth.
func (s *scheduler) sort() {
	s.eventPoint = s.lastUse
	s.eventPiece = sim.Dense[uint16](len(s.stamp))
	for line := range s.stretches {
		s.placeStretch(line)
	}
	for _, in := range s.pieces[len(s.domain.Equations):] {
		n := in.first
		number := in.box.numbering(poly.Identity(s.box.rank)).Lean()
		for q := range in.Region.LeanPoints() {
			if s.stamp[n] != unseen {
				s.place(n, s.stamp[n], frame{uint32(number.Eval(q)), in.number})
			}
			n++
		}
	}
}

func (s *scheduler) placeStretch(line *stretch) {
	clock := s.clock(&line.at)
	values := line.values
	mayReorder := clock.free == 0 && slices.ContainsFunc(values, func(v value) bool { return v.piece.readsHere })
	for i := range line.length {
		for j := 1; mayReorder && j < len(values); j++ {
			for k := j; k > 0 && s.stamp[values[k].node+i] < s.stamp[values[k-1].node+i]; k-- {
				values[k], values[k-1] = values[k-1], values[k]
			}
		}
		for _, v := range values {
			s.place(v.node+i, clock.time(s.stamp[v.node+i], i), frame{line.point + i, v.piece.number})
		}
	}
}

func (s *scheduler) place(n node, time int32, event frame) {
	e := s.Engine
	stamp := time - s.first + 2
	at := e.starts[stamp]
	e.starts[stamp] = at + 1
	e.stamp[n] = stamp
	e.eventPoint[at], e.eventPiece[at] = event.point, event.piece
}
