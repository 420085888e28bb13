package general

import (
	"fmt"
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/budget"
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/domainflow/internal/sim"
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
	linear      poly.Affine // a point's time under a linear schedule
	number      poly.Affine // of a point in the box
	first, last int32       // times
	lastUse     []uint32    // by computed node: its last reader's time, or 0
	stack       []frame
	operands    []node
	p, q        poly.Point

	lanes    lanes
	resolver resolver
	resolved [][maxLanes]uint64 // by read, of each value of a stretch in turn
	reached  []uint32           // by value of a stretch: its first lane that is not settled
}

type frame struct {
	point uint32
	piece uint16
}

func (e *Engine) schedule(regions []poly.Poly, b *budget.Budget) error {
	s := &scheduler{
		Engine: e, number: e.box.numbering(poly.Identity(e.box.rank)).Lean(),
		first: math.MaxInt32, lastUse: sim.Dense[uint32](len(e.stamp)), lanes: newLanes(e.box.rank),
	}
	if !e.mapping.Free {
		lo, hi := mapping.Bounds(regions, poly.Map{{Coef: e.mapping.Tau}})
		s.linear = (poly.Form{Coef: e.mapping.Tau, Const: zero - lo[0]}).Lean()
		if hi[0]-lo[0] >= mapping.MaxCycles {
			return fmt.Errorf("the run takes %d cycles, and the limit is %d", hi[0]-lo[0]+1, mapping.MaxCycles)
		}
	}
	for _, p := range e.equations() {
		s.operands = slices.Grow(s.operands, len(p.reads))
	}
	for line := range e.stretches {
		if err := s.settleAll(line); err != nil {
			return err
		}
	}
	s.readShadowed()
	e.cycles = max(int64(s.last)-int64(s.first)+1, 0)
	if err := b.Claim("the count of live values", 12*float64(e.cycles)); err != nil {
		return err
	}
	s.count()
	s.sort()
	return nil
}

func (s *scheduler) settleAll(line *stretch) error {
	for done := uint32(0); done < line.length; done += maxLanes {
		settle := s.settleEach
		n := min(line.length-done, maxLanes)
		if n >= minLanes && s.resolveLanes(line, n) {
			settle = s.settleTogether
		}
		if err := settle(line, done, n); err != nil {
			return err
		}
		line.at[s.box.rank-1] += int64(n)
	}
	return nil
}

// settleEach settles the values at n points of a stretch, one by one.
func (s *scheduler) settleEach(line *stretch, done, n uint32) error {
	at := line.at
	for i := done; i < done+n; i++ {
		for _, v := range line.values {
			if s.stamp[v.node+i] == unseen && s.settle(v.piece, v.node+i, &at) != nil {
				if err := s.search(frame{line.point + i, v.piece.number}); err != nil {
					return err
				}
			}
		}
		at[s.box.rank-1]++
	}
	return nil
}

// settleTogether is settleEach for resolved lanes. The equations take turns, each
// going on until it lacks an operand. If none can go on, the hindmost searches.
func (s *scheduler) settleTogether(line *stretch, done, n uint32) error {
	s.reached = append(s.reached[:0], make([]uint32, len(line.values))...)
	for clock := s.clock(&line.at); ; {
		operands := s.resolved
		hindmost := 0
		moved := false
		for i, v := range line.values {
			reads := len(v.piece.reads)
			from := s.reached[i]
			s.reached[i] = s.settleLanes(s.stamp[v.node+done:][:n], from, operands[:reads], clock, line.point+done)
			operands = operands[reads:]
			moved = moved || s.reached[i] > from
			if s.reached[i] < s.reached[hindmost] {
				hindmost = i
			}
		}
		lane := s.reached[hindmost]
		if lane == n {
			return nil
		}
		if !moved {
			if err := s.search(frame{line.point + done + lane, line.values[hindmost].piece.number}); err != nil {
				return err
			}
		}
	}
}

// resolveLanes finds the operands of all the values at the next n points of a stretch, if that is enough to settle them.
func (s *scheduler) resolveLanes(line *stretch, n uint32) bool {
	s.lanes.setLine(&line.at, int(n))
	s.resolved = s.resolved[:0]
	for _, v := range line.values {
		if v.piece.readsHere {
			return false
		}
		for _, r := range v.piece.reads {
			s.resolved = slices.Grow(s.resolved, 1)[:len(s.resolved)+1]
			s.resolver.resolve(s.resolved[len(s.resolved)-1][:n], &s.lanes, r)
		}
	}
	return true
}

// settleLanes is settle for the stamps of one equation along a line that starts
// at a point. Its operands are found, and under a linear schedule none is at its
// reader's point. It goes from a lane to the first that lacks an operand, and returns that.
func (s *scheduler) settleLanes(own []int32, lane uint32, operands [][maxLanes]uint64, c clock, point uint32) uint32 {
	stamp := s.stamp
	lastUse := s.lastUse[:s.Work]
	for ; int(lane) < len(own); lane++ {
		if own[lane] != unseen {
			continue
		}
		depth := int32(zero)
		for i := 0; c.free != 0 && i < len(operands); i++ {
			before := int32(zero)
			if operand := operands[i][lane%maxLanes]; operand < uint64(len(lastUse)) {
				before = stamp[operand]
				if before <= waiting {
					return lane
				}
			}
			depth = max(depth, before+1)
		}
		time := c.time(depth, lane)
		own[lane] = depth
		s.cover(time)
		for i := range operands {
			if operand := operands[i][lane%maxLanes]; operand < uint64(len(lastUse)) {
				lastUse[operand] = max(lastUse[operand], uint32(time))
			} else {
				s.readInput(node(operand), time, point+lane)
			}
		}
	}
	return lane
}

// search settles root, and before it all that it needs.
func (s *scheduler) search(root frame) error {
	for s.stack = append(s.stack[:0], root); len(s.stack) > 0; {
		top := s.stack[len(s.stack)-1]
		s.box.point(&s.p, top.point)
		reader := s.pieces[top.piece]
		needed := s.settle(reader, reader.self.node(&s.p), &s.p)
		if needed == nil {
			s.stack = s.stack[:len(s.stack)-1]
			continue
		}
		needed.index.Apply(&s.q, &s.p)
		next := frame{uint32(s.number.Eval(&s.q)), needed.piece.number}
		if s.stamp[needed.node(&s.p)] == waiting {
			return s.cycle(next)
		}
		s.stack = append(s.stack, next)
	}
	return nil
}

// settle gives the node n at p its depth, or else returns an operand that needs one before.
func (s *scheduler) settle(reader *piece, n node, p *poly.Point) *target {
	stamp := s.stamp
	computed := node(s.Work)
	depth := int32(zero)
	operands := s.operands[:len(reader.reads)]
	for i, r := range reader.reads {
		t, operand := r.resolve(p)
		operands[i] = operand
		switch {
		case operand >= computed:
			depth = max(depth, zero+1)
		case !s.mapping.Free && !t.isHere(p):
		case stamp[operand] <= waiting:
			stamp[n] = waiting
			return t
		default:
			depth = max(depth, stamp[operand]+1)
		}
	}
	time := s.clock(p).time(depth, 0)
	stamp[n] = depth
	s.cover(time)
	for _, operand := range operands {
		if operand < computed {
			s.lastUse[operand] = max(s.lastUse[operand], uint32(time))
		} else {
			s.readInput(operand, time, uint32(s.number.Eval(p)))
		}
	}
	return nil
}

// cover widens the run to a time.
func (s *scheduler) cover(time int32) {
	if time < s.first || time > s.last {
		s.first, s.last = min(s.first, time), max(s.last, time)
	}
}

// readInput notes that an injected node is read at a time and a point.
func (s *scheduler) readInput(n node, time int32, point uint32) {
	first := &s.reader[int64(n)-s.Work]
	if old := s.stamp[n]; old == unseen || time-1 < old || time-1 == old && point < *first {
		s.stamp[n] = time - 1
		*first = point
	}
}

// A clock gives the times of values along a line.
type clock struct {
	free        int32 // all ones under the free schedule, else 0
	start, step int32 // of a linear one, else 0
}

// clock returns the clock of the line from p on.
func (s *scheduler) clock(p *poly.Point) clock {
	if s.mapping.Free {
		return clock{free: -1}
	}
	return clock{start: int32(s.linear.Eval(p)), step: int32(s.mapping.Tau[s.box.rank-1])}
}

// time returns the time of a value with a depth, i points along the line.
func (c clock) time(depth int32, i uint32) int32 { return depth&c.free + c.start + c.step*int32(i) }

func (s *scheduler) cycle(start frame) error {
	err := &mapping.CycleError{Reader: s.pieces[start.piece].Definition}
	for _, f := range s.stack[slices.Index(s.stack, start):] {
		s.box.point(&s.p, f.point)
		err.Values = append(err.Values, s.domain.ValueName(s.pieces[f.piece].Rec, s.p.Vec()))
	}
	return err
}

// readShadowed keeps values live for the hidden branches that read them.
func (s *scheduler) readShadowed() {
	for _, eq := range s.domain.Shadowed {
		for _, r := range eq.Expr.Reads {
			index := r.Index.Lean()
			for p := range eq.Region.LeanPoints() {
				index.Apply(&s.q, p)
				_, n := s.find(eq.Rec, p)
				if from, operand := s.find(r.Rec, &s.q); from != nil && !from.injected {
					s.lastUse[operand] = max(s.lastUse[operand], uint32(s.clock(p).time(s.stamp[n], 0)))
				}
			}
		}
	}
}
