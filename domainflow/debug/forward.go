package debug

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/systole/systole/domainflow/internal/ir"
	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

const (
	// maxListed bounds the outputs that a result names. It counts them all.
	maxListed = 1000
	// maxReach bounds the values that a walk forward visits.
	maxReach = 1 << 21
)

// A Reach is all that depends on a value, whether or not a change would show there.
type Reach struct {
	// Values counts the injections and computed values, of which Copies are plain
	// copies and Omitted are others that have no step.
	Values  int `json:"values"`
	Copies  int `json:"copies"`
	Omitted int `json:"omitted"`
	// Ejections counts the elements written, of which Outputs has up to 1000, by name.
	Ejections int     `json:"ejections"`
	Outputs   []Value `json:"outputs"`
	// Partial says that the walk stopped after about two million values, so
	// that the counts are lower bounds.
	Partial bool `json:"partial,omitempty"`
}

// A spread is a walk forward through the program.
type spread struct {
	Reach
	nearest []node // without copies and ejections
	outputs []node
}

// A reader is one read in a statement.
type reader struct {
	*preimage
	domain *ir.Domain
	rec    *ir.Recurrence // what the statement defines, unless it is an output
	output *ir.Output

	injects, copies bool
}

// readers lists the reads of each recurrence, input and ejected tensor.
type readers map[variable][]reader

func (p *program) readers() readers {
	all := readers{}
	add := func(r reader, region poly.Poly, expr *ir.Expr) {
		for _, read := range expr.Reads {
			key := variable{domain: r.domain, rec: read.Rec}
			r.preimage = newPreimage(region, read.Index)
			all[key] = append(all[key], r)
		}
		for _, read := range expr.Tensors {
			key := variable{tensor: read.Tensor}
			if read.Tensor.Writer != r.domain {
				key.domain = read.Tensor.Writer
			}
			r.preimage = newPreimage(region, read.Index)
			all[key] = append(all[key], r)
		}
	}
	for _, d := range p.Domains {
		for i, def := range slices.Concat(d.Injections, d.Equations) {
			add(reader{domain: d, rec: def.Rec, injects: i < len(d.Injections), copies: isPlainCopy(def.Expr, def.Rec)}, def.Region, def.Expr)
		}
		for _, out := range d.Outputs {
			add(reader{domain: d, output: out}, out.Region, out.Expr)
		}
	}
	return all
}

// users yields the nodes that read n, some perhaps twice, each with its read.
func (p *program) users(all readers, n node) iter.Seq2[node, *reader] {
	return func(yield func(node, *reader) bool) {
		at := pointOf(&n.at)
		list := p.readersOf(all, n)
		for i := range list {
			r := &list[i]
			switch {
			case !r.image.Hold(&at):
			case r.oneToOne:
				if m, ok := p.user(r, r.only(&at)); ok && !yield(m, r) {
					return
				}
			default:
				if !p.yieldEach(r, r.fiber(&at), yield) {
					return
				}
			}
		}
	}
}

func (p *program) readersOf(all readers, n node) []reader {
	list := all[n.variable()]
	if n.isInput() && n.tensor.Writer != nil {
		// Later domains see the old contents wherever the writer left them.
		n.domain = n.tensor.Writer
		if !p.defines(n) {
			return slices.Concat(list, all[n.variable()])
		}
	}
	return list
}

func (p *program) yieldEach(r *reader, points poly.Poly, yield func(node, *reader) bool) bool {
	for point := range points.Points() {
		if m, ok := p.user(r, point.Point()); ok && !yield(m, r) {
			return false
		}
	}
	return true
}

// user returns what a statement defines at a point. It fails for an output that a later one overwrites.
func (p *program) user(r *reader, point poly.Point) (node, bool) {
	out := r.output
	if out == nil {
		return node{domain: r.domain, rec: r.rec, at: coordOf(&point, r.domain.Rank())}, true
	}
	m := node{domain: r.domain, tensor: out.Tensor, at: ir.Coord(out.Index.Apply(point.Vec()), len(out.Index))}
	stands, _ := p.rule(m)
	return m, stands.output == out && stands.point == point
}

// spread visits all that depends on start, breadth first, and keeps so many of the nearest.
func (p *program) spread(start node, keep int) *spread {
	s, all, seen := new(spread), p.readers(), nodeSet{}
	isRead := func(n node) bool {
		for range p.users(all, n) {
			return true
		}
		return false
	}
	level := []node{start}
	var next []node
	visit := func(m node, r *reader) bool {
		// A set of scattered points costs a map entry for each.
		s.Partial = s.Values+s.Ejections >= maxReach || len(seen)+len(next) >= maxReach/4
		// An injection that nothing reads is no event.
		if !s.Partial && seen.add(m) && (!r.injects || isRead(m)) {
			s.count(m, r.copies, keep)
			next = append(next, m)
		}
		return !s.Partial
	}
	for len(level) > 0 {
		for _, n := range level {
			p.users(all, n)(visit)
			if s.Partial {
				return s
			}
		}
		level, next = next, level[:0]
	}
	return s
}

func (s *spread) count(n node, isCopy bool, keep int) {
	if n.isEjection() {
		s.Ejections++
		if len(s.outputs) < maxListed {
			s.outputs = append(s.outputs, n)
		}
		return
	}
	s.Values++
	if isCopy {
		s.Copies++
	} else if len(s.nearest) < keep {
		s.nearest = append(s.nearest, n)
	}
}

func (s *spread) reach(events map[node]*trace.Event, shown int) *Reach {
	r := s.Reach
	r.Omitted, r.Outputs = r.Values-r.Copies-shown, []Value{}
	slices.SortFunc(s.outputs, func(a, b node) int {
		return cmp.Or(strings.Compare(a.tensor.Name, b.tensor.Name), a.at.Compare(b.at))
	})
	for _, n := range s.outputs {
		r.Outputs = append(r.Outputs, valueOf(n, events))
	}
	return &r
}

// A nodeSet holds a bit for each node, in words that cover neighbouring points.
type nodeSet map[node]uint64

// add reports whether n is new.
func (s nodeSet) add(n node) bool {
	coords, bit := n.at.Slice(), 0
	for i := 0; i < 6 && len(coords) > 0; i++ {
		x := &coords[i%len(coords)]
		bit, *x = bit<<1|int(*x&1), *x>>1
	}
	word := s[n]
	s[n] = word | 1<<bit
	return word>>bit&1 == 0
}
