package general

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
)

// Marks in Engine.tick.
const (
	noTick  = math.MaxInt32
	waiting = noTick - 1 // on the stack, for an operand
)

// A scheduler visits each value after its operands, by depth-first search on a stack of its own.
//
// It gives each a depth: the free schedule's time, or under a linear schedule
// its place among the values of its point.
type scheduler struct {
	*Engine
	origin   int64    // under a linear schedule, Tau·p less the time
	lastUse  []uint32 // by computed node: its last reader's time, plus one
	stack    []node
	operands []node
	p, q     poly.Point
}

func (e *Engine) schedule(regions []poly.Poly, b *budget.Budget) error {
	s := &scheduler{Engine: e, lastUse: make([]uint32, len(e.tick))}
	if !e.mapping.Free {
		lo, hi := mapping.Bounds(regions, poly.Map{{Coef: e.mapping.Tau}})
		if s.origin = lo[0]; hi[0]-lo[0] >= mapping.MaxCycles {
			return fmt.Errorf("the run takes %d cycles, and the limit is %d", hi[0]-lo[0]+1, mapping.MaxCycles)
		}
	}
	for n, mark := range e.equation {
		if mark != 0 && e.tick[n] == noTick {
			if err := s.visit(node(n)); err != nil {
				return err
			}
		}
	}
	s.readShadowed()
	depths := s.settleTimes()
	first, last := int32(noTick), int32(0)
	for _, time := range e.tick[:e.computed] {
		if time != noTick {
			first, last = min(first, time), max(last, time)
		}
	}
	e.cycles = int64(last-first) + 1
	if err := b.Claim("the count of live values", 12*float64(e.cycles)); err != nil {
		return err
	}
	s.sort(first, depths)
	return nil
}

func (s *scheduler) visit(root node) error {
	for s.stack = append(s.stack[:0], root); len(s.stack) > 0; {
		n := s.stack[len(s.stack)-1]
		next, ready := s.settle(n)
		switch {
		case ready:
			s.stack = s.stack[:len(s.stack)-1]
		case s.tick[next] == waiting:
			return s.cycle(next)
		default:
			s.stack = append(s.stack, next)
		}
	}
	return nil
}

// settle gives n its depth, or else returns an operand that needs one first.
func (s *scheduler) settle(n node) (next node, ready bool) {
	s.tick[n] = waiting
	point, reads := n/s.slots, s.reads[s.equation[n]-1]
	s.box.point(&s.p, point)
	var depth int32
	s.operands = s.operands[:0]
	for i := range reads {
		operand := s.operand(&reads[i], &s.p, &s.q)
		switch s.operands = append(s.operands, operand); {
		case operand >= s.computed:
			depth = max(depth, 1)
		case !s.mapping.Free && operand-point*s.slots >= s.slots:
		case s.tick[operand] >= waiting:
			return operand, false
		default:
			depth = max(depth, s.tick[operand]+1)
		}
	}
	s.tick[n] = depth
	time := s.time(n, &s.p)
	for _, operand := range s.operands {
		if operand < s.computed {
			s.lastUse[operand] = max(s.lastUse[operand], uint32(time)+1)
		} else if first := &s.reader[operand-s.computed]; time-1 < s.tick[operand] || time-1 == s.tick[operand] && n < *first {
			s.tick[operand], *first = time-1, n
		}
	}
	return 0, true
}

// time returns the time of a node at p that has its depth.
func (s *scheduler) time(n node, p *poly.Point) int32 {
	if s.mapping.Free {
		return s.tick[n]
	}
	return int32(s.tau.Eval(p) - s.origin)
}

func (s *scheduler) cycle(start node) error {
	err := &mapping.CycleError{Reader: s.domain.Equations[s.equation[start]-1]}
	for _, n := range s.stack[slices.Index(s.stack, start):] {
		s.box.point(&s.p, n/s.slots)
		err.Values = append(err.Values, s.domain.ValueName(s.domain.Equations[s.equation[n]-1].Rec, s.p.Vec()))
	}
	return err
}

// readShadowed keeps values live for the hidden branches that read them.
func (s *scheduler) readShadowed() {
	for _, eq := range s.domain.Shadowed {
		reads := s.compileReads(eq)
		for p := range eq.Region.LeanPoints() {
			n, _ := s.find(&s.sources[eq.Rec.Index], p)
			for i := range reads {
				reads[i].index.Apply(&s.q, p)
				if operand, ok := s.find(reads[i].source, &s.q); ok && operand < s.computed {
					s.lastUse[operand] = max(s.lastUse[operand], uint32(s.time(n, p))+1)
				}
			}
		}
	}
}

// settleTimes replaces depths by times. Under a linear schedule it returns the depths.
func (s *scheduler) settleTimes() []uint16 {
	if s.mapping.Free {
		return nil
	}
	depths := make([]uint16, s.computed)
	for point := range s.computed / s.slots {
		s.box.point(&s.p, point)
		for n := point * s.slots; n < (point+1)*s.slots; n++ {
			if s.tick[n] != noTick {
				depths[n], s.tick[n] = uint16(s.tick[n]), s.time(n, &s.p)
			}
		}
	}
	return depths
}

// sort turns times into ticks, counts the live values, and orders the events by
// tick, then computes before injections, then by point, then by depth.
func (s *scheduler) sort(first int32, depths []uint16) {
	s.live, s.starts = make([]int64, s.cycles+2), make([]uint32, s.cycles+4)
	for n, time := range s.tick {
		if time == noTick {
			continue
		}
		s.tick[n] = time - first + 1
		s.starts[s.tick[n]+2]++
		if last := int32(s.lastUse[n]) - 1; last >= max(time, 0) {
			s.live[s.tick[n]]++
			s.live[last-first+2]--
		}
	}
	for t := range s.starts[1:] {
		s.starts[t+1] += s.starts[t]
	}
	s.order = s.lastUse[:s.starts[len(s.starts)-1]]
	place := func(n node) {
		if tick := s.tick[n]; tick != noTick {
			s.order[s.starts[tick+1]] = n
			s.starts[tick+1]++
		}
	}
	placed := node(0)
	for group := make([]node, s.slots); depths != nil && placed < s.computed; placed += s.slots {
		for i := range group {
			group[i] = placed + node(i)
		}
		slices.SortStableFunc(group, func(a, b node) int { return cmp.Compare(depths[a], depths[b]) })
		for _, n := range group {
			place(n)
		}
	}
	for n := placed; n < node(len(s.tick)); n++ {
		place(n)
	}
}
