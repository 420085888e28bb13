package general

import (
	"fmt"
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
)

// What Engine.stamp holds until the ticks are known, besides depths and times.
const (
	unseen  = 0
	waiting = 1 // on the stack, for an operand
	zero    = 3 // depth 0 and time 0, leaving room for an injection just before
)

// A scheduler visits each value after its operands, by depth-first search on a stack of its own.
//
// It stamps each computed value with a depth: its time under the free schedule,
// or under a linear one its place among the values of its point. It stamps each
// injected value with its time.
type scheduler struct {
	*Engine
	origin      int64    // under a linear schedule, Tau·p less the time
	first, last int32    // times
	lastUse     []uint32 // by computed node: its last reader's time, or 0
	stack       []node
	operands    []node
	p           poly.Point
}

func (e *Engine) schedule(regions []poly.Poly, b *budget.Budget) error {
	s := &scheduler{Engine: e, first: math.MaxInt32, lastUse: dense[uint32](len(e.stamp))}
	if !e.mapping.Free {
		lo, hi := mapping.Bounds(regions, poly.Map{{Coef: e.mapping.Tau}})
		if s.origin = lo[0] - zero; hi[0]-lo[0] >= mapping.MaxCycles {
			return fmt.Errorf("the run takes %d cycles, and the limit is %d", hi[0]-lo[0]+1, mapping.MaxCycles)
		}
	}
	for first, p := range e.points {
		for n := first; n < first+e.slots; n++ {
			if e.equation[n] == 0 || e.stamp[n] != unseen {
				continue
			}
			if _, ready := s.settle(n, first, p); !ready {
				if err := s.search(n); err != nil {
					return err
				}
			}
		}
	}
	s.readShadowed()
	e.cycles = int64(s.last-s.first) + 1
	if err := b.Claim("the count of live values", 12*float64(e.cycles)); err != nil {
		return err
	}
	s.count()
	s.sort()
	return nil
}

// search settles root, and first all that it needs.
func (s *scheduler) search(root node) error {
	for s.stack = append(s.stack[:0], root); len(s.stack) > 0; {
		n := s.stack[len(s.stack)-1]
		s.box.point(&s.p, n/s.slots)
		switch next, ready := s.settle(n, n-n%s.slots, &s.p); {
		case ready:
			s.stack = s.stack[:len(s.stack)-1]
		case s.stamp[next] == waiting:
			return s.cycle(next)
		default:
			s.stack = append(s.stack, next)
		}
	}
	return nil
}

// settle gives n its depth, or else returns an operand that needs one before.
// The nodes of its point p begin at first.
func (s *scheduler) settle(n, first node, p *poly.Point) (next node, ready bool) {
	reads, stamp := s.reads[s.equation[n]-1], s.stamp
	if len(s.operands) < len(reads) {
		s.operands = make([]node, len(reads))
	}
	depth, operands := int32(zero), s.operands[:len(reads)]
	for i, r := range reads {
		operand := r.operand(p)
		switch operands[i] = operand; {
		case operand >= s.computed:
			depth = max(depth, zero+1)
		case !s.mapping.Free && operand-first >= s.slots:
		case stamp[operand] <= waiting:
			stamp[n] = waiting
			return operand, false
		default:
			depth = max(depth, stamp[operand]+1)
		}
	}
	stamp[n] = depth
	time := s.time(n, p)
	s.first, s.last = min(s.first, time), max(s.last, time)
	for _, operand := range operands {
		if operand < s.computed {
			s.lastUse[operand] = max(s.lastUse[operand], uint32(time))
		} else if reader, old := &s.reader[operand-s.computed], stamp[operand]; old == unseen || time-1 < old || time-1 == old && n < *reader {
			stamp[operand], *reader = time-1, n
		}
	}
	return 0, true
}

// time returns the time of a node at p that has its depth.
func (s *scheduler) time(n node, p *poly.Point) int32 {
	if s.mapping.Free {
		return s.stamp[n]
	}
	return s.linearTime(p)
}

func (s *scheduler) linearTime(p *poly.Point) int32 { return int32(s.tau.Eval(p) - s.origin) }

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
		for _, r := range eq.Expr.Reads {
			index := r.Index.Lean()
			for p := range eq.Region.LeanPoints() {
				index.Apply(&s.p, p)
				n, _ := s.find(&s.sources[eq.Rec.Index], p)
				if operand, ok := s.find(&s.sources[r.Rec.Index], &s.p); ok && operand < s.computed {
					s.lastUse[operand] = max(s.lastUse[operand], uint32(s.time(n, p)))
				}
			}
		}
	}
}

// count finds the live values of each tick, and where its events start, two places on in starts.
func (s *scheduler) count() {
	live, starts, before := make([]int64, s.cycles+2), make([]uint32, s.cycles+4), s.first-1
	for first, p := range s.points {
		for n := first; n < first+s.slots; n++ {
			if s.stamp[n] == unseen {
				continue
			}
			time := s.time(n, p)
			starts[time-before+2]++
			if last := int32(s.lastUse[n]); last >= time {
				live[time-before]++
				live[last-before+1]--
			}
		}
	}
	for _, time := range s.stamp[s.computed:] {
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
	order, starts, stamp := s.lastUse[:s.starts[len(s.starts)-1]], s.starts, s.stamp
	place := func(n node, time int32) {
		stamp[n] = time - s.first + 2
		order[starts[stamp[n]]] = n
		starts[stamp[n]]++
	}
	group := make([]node, 0, s.slots)
	for first, p := range s.points {
		for n := first; n < first+s.slots; n++ {
			if stamp[n] != unseen && s.mapping.Free {
				place(n, stamp[n])
			} else if stamp[n] != unseen {
				group = append(group, n)
				for i := len(group) - 1; i > 0 && stamp[group[i]] < stamp[group[i-1]]; i-- {
					group[i], group[i-1] = group[i-1], group[i]
				}
			}
		}
		for _, n := range group {
			place(n, s.linearTime(p))
		}
		group = group[:0]
	}
	for n := s.computed; n < node(len(stamp)); n++ {
		if stamp[n] != unseen {
			place(n, stamp[n])
		}
	}
	s.order = order
}
