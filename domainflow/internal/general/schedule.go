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
	linear      poly.Affine // a point's time under a linear schedule
	number      poly.Affine // of a point in the box
	first, last int32       // times
	lastUse     []uint32    // by computed node: its last reader's time, or 0
	stack       []frame
	operands    []node
	p, q        poly.Point
}

type frame struct {
	point uint32
	piece uint16
}

func (e *Engine) schedule(regions []poly.Poly, b *budget.Budget) error {
	s := &scheduler{
		Engine: e, number: e.box.numbering(poly.Identity(e.box.rank)).Lean(),
		first: math.MaxInt32, lastUse: dense[uint32](len(e.stamp)),
	}
	if !e.mapping.Free {
		lo, hi := mapping.Bounds(regions, poly.Map{{Coef: e.mapping.Tau}})
		if s.linear = (poly.Form{Coef: e.mapping.Tau, Const: zero - lo[0]}).Lean(); hi[0]-lo[0] >= mapping.MaxCycles {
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
	e.cycles = int64(s.last-s.first) + 1
	if err := b.Claim("the count of live values", 12*float64(e.cycles)); err != nil {
		return err
	}
	s.count()
	s.sort()
	return nil
}

func (s *scheduler) settleAll(line *stretch) error {
	for i := range line.length {
		for _, v := range line.values {
			if s.stamp[v.node+i] == unseen && s.settle(v.piece, v.node+i, &line.at) != nil {
				if err := s.search(frame{line.point + i, v.piece.number}); err != nil {
					return err
				}
			}
		}
		line.at[s.box.rank-1]++
	}
	return nil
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
	stamp, computed := s.stamp, node(s.Work)
	depth, operands := int32(zero), s.operands[:len(reader.reads)]
	for i, r := range reader.reads {
		t, operand := r.resolve(p)
		switch operands[i] = operand; {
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
	stamp[n] = depth
	time := s.time(n, p)
	s.first, s.last = min(s.first, time), max(s.last, time)
	for _, operand := range operands {
		if operand < computed {
			s.lastUse[operand] = max(s.lastUse[operand], uint32(time))
			continue
		}
		point, first := uint32(s.number.Eval(p)), &s.reader[operand-computed]
		if old := stamp[operand]; old == unseen || time-1 < old || time-1 == old && point < *first {
			stamp[operand], *first = time-1, point
		}
	}
	return nil
}

// time returns the time of a node at p that has its depth.
func (s *scheduler) time(n node, p *poly.Point) int32 {
	if s.mapping.Free {
		return s.stamp[n]
	}
	return int32(s.linear.Eval(p))
}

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
					s.lastUse[operand] = max(s.lastUse[operand], uint32(s.time(n, p)))
				}
			}
		}
	}
}

// count finds the live values of each tick, and where its events start, two places on in starts.
func (s *scheduler) count() {
	live, starts, before := make([]int64, s.cycles+2), make([]uint32, s.cycles+4), s.first-1
	for line := range s.stretches {
		for i := range line.length {
			for _, v := range line.values {
				time := s.time(v.node+i, &line.at)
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
	s.eventPoint, s.eventPiece = s.lastUse, dense[uint16](len(s.stamp))
	for line := range s.stretches {
		for i := range line.length {
			values := line.values
			for j := 1; j < len(values) && !s.mapping.Free; j++ {
				for k := j; k > 0 && s.stamp[values[k].node+i] < s.stamp[values[k-1].node+i]; k-- {
					values[k], values[k-1] = values[k-1], values[k]
				}
			}
			for _, v := range values {
				s.place(v.node+i, s.time(v.node+i, &line.at), frame{line.point + i, v.piece.number})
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
