package general

import (
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
)

// count finds the live values of each tick, and where its events start, two places on in starts.
func (s *scheduler) count() {
	live, starts, before := make([]int64, s.cycles+2), make([]uint32, s.cycles+4), s.first-1
	for line := range s.stretches {
		for i := range line.length {
			for _, v := range line.values {
				time := s.time(s.stamp[v.node+i], &line.at)
				starts[time-before+2]++
				if last := int32(s.lastUse[v.node+i]); last >= time {
					live[time-before]++
					live[last-before+1]--
				}
			}
			line.at[s.box.rank-1]++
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
	s.live, s.starts = live, starts
}

// sort gives the final stamps, and orders the events by tick, then computes
// before injections, then by point, then by depth.
func (s *scheduler) sort() {
	s.eventPoint, s.eventPiece = s.lastUse, sim.Dense[uint16](len(s.stamp))
	for line := range s.stretches {
		for i := range line.length {
			values := line.values
			for j := 1; j < len(values) && !s.mapping.Free; j++ {
				for k := j; k > 0 && s.stamp[values[k].node+i] < s.stamp[values[k-1].node+i]; k-- {
					values[k], values[k-1] = values[k-1], values[k]
				}
			}
			for _, v := range values {
				s.place(v.node+i, s.time(s.stamp[v.node+i], &line.at), frame{line.point + i, v.piece.number})
			}
			line.at[s.box.rank-1]++
		}
	}
	for _, in := range s.pieces[len(s.domain.Equations):] {
		n, number := in.first, in.box.numbering(poly.Identity(s.box.rank)).Lean()
		for q := range in.Region.LeanPoints() {
			if s.stamp[n] != unseen {
				s.place(n, s.stamp[n], frame{uint32(number.Eval(q)), in.number})
			}
			n++
		}
	}
}

func (s *scheduler) place(n node, time int32, event frame) {
	s.stamp[n] = time - s.first + 2
	at := &s.starts[time-s.first+2]
	s.eventPoint[*at], s.eventPiece[*at] = event.point, event.piece
	*at++
}
