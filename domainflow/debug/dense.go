package debug

import (
	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/trace"
)

// A box is the bounding box of some points of one rank.
type box struct {
	lo, hi [trace.MaxRank]int64
	filled bool
}

func (b *box) add(row *trace.Row) {
	steps, last := row.Step.Point.Slice(), int64(row.Len()-1)
	for i, x := range row.First.Point.Slice() {
		from, to := int64(x), int64(x)+last*int64(steps[i])
		if !b.filled {
			b.lo[i], b.hi[i] = from, from
		}
		b.lo[i], b.hi[i] = min(b.lo[i], from, to), max(b.hi[i], from, to)
	}
	b.filled = true
}

func (b *box) volume() float64 {
	v := 1.0
	for i, lo := range b.lo {
		v *= float64(b.hi[i] - lo + 1)
	}
	return v
}

// A layout numbers the points in the boxes of some classes, one box after
// another, so that an array can stand in for a hash table.
type layout struct {
	classes []census
	starts  []uint64 // of each class, and then the end of the last
}

// layOut takes those of the candidate classes that fill a fair part of their boxes.
func layOut(classes []census, candidate func(class int) bool) *layout {
	const sparsest = 8
	l := &layout{classes, make([]uint64, len(classes)+1)}
	for i := range classes {
		n := &classes[i]
		l.starts[i+1] = l.starts[i]
		if v := n.box.volume(); !n.irregular && v <= sparsest*float64(n.count) && candidate(i) {
			l.starts[i+1] += uint64(v)
		}
	}
	return l
}

func (l *layout) size() uint64 { return l.starts[len(l.classes)] }

func (l *layout) has(class int) bool { return l.starts[class] < l.starts[class+1] }

// within marks the classes that have a number among the n from first on.
func (l *layout) within(first, n uint64) []bool {
	marks := make([]bool, len(l.classes))
	for i := range marks {
		marks[i] = l.has(i) && l.starts[i] < first+n && first < l.starts[i+1]
	}
	return marks
}

// locate returns the number of a run's first point less first, and the step to the next.
func (l *layout) locate(r *run, first uint64) (at, step uint64) {
	b, steps := &l.classes[r.class.number].box, r.row.Step.Point.Slice()
	for i, x := range r.row.First.Point.Slice() {
		extent := uint64(b.hi[i] - b.lo[i] + 1)
		at, step = at*extent+uint64(int64(x)-b.lo[i]), step*extent+uint64(steps[i])
	}
	return l.starts[r.class.number] + at - first, step
}

// denseWords is the memory, in words, of one round over a layout. The table takes as much.
func denseWords() uint64 { return 4 * uint64(tableSize) }

// distinct marks the classes in which it can show that no two events of the other trace share an identity.
func (c *comparison) distinct(other *sieve) []bool {
	l := layOut(other.classes, func(int) bool { return true })
	marks := l.within(0, l.size())
	seen := make([]uint64, min(l.size()/64+1, denseWords()))
	for first, n := uint64(0), 64*uint64(len(seen)); first < l.size(); first += n {
		clear(seen)
		for r := range c.runs(c.other, l.within(first, n)) {
			at, step := l.locate(r, first)
			for range r.row.Len() {
				if bit := uint64(1) << (at % 64); at < n {
					marks[r.class.number] = marks[r.class.number] && seen[at/64]&bit == 0
					seen[at/64] |= bit
				}
				at += step
			}
		}
	}
	return marks
}

// A slab holds the other trace's events for a stretch of a layout.
type slab struct {
	*comparison
	*layout
	start        uint64
	bits, places []uint64 // places only if timing is compared
}

// pairDense compares the classes of a layout. Each of their identities must be
// in both traces, and once only.
func (c *comparison) pairDense(l *layout) {
	s := slab{comparison: c, layout: l}
	n := min(l.size(), denseWords())
	if c.opts.Timing {
		n = min(n, denseWords()/2)
		s.places = make([]uint64, n)
	}
	s.bits = make([]uint64, n)
	for ; s.start < l.size(); s.start += n {
		wanted := l.within(s.start, n)
		for r := range c.runs(c.other, wanted) {
			s.load(r)
		}
		var first uint64
		var found bool
		for r := range c.runs(c.lead, wanted) {
			if i := s.probe(r); i >= 0 {
				first, found = r.keyAt(i), true
			}
		}
		if found {
			c.addPartner(first, wanted)
		}
		collectBeside(n)
	}
}

func (s *slab) load(r *run) {
	at, step := s.locate(r, s.start)
	for i, value := range r.row.Bits() {
		if at < uint64(len(s.bits)) {
			s.bits[at] = value
			if s.places != nil {
				s.places[at] = r.placeAt(i)
			}
		}
		at += step
	}
}

// probe compares a run of the lead. It returns which of its events is now the first difference, or -1.
func (s *slab) probe(r *run) (first int) {
	own, other := r.class.typ, s.layout.classes[r.class.number].typ
	// Past the first difference, most others need only be counted.
	counting := s.first.reason != "" && r.row.First.Tick > s.first.tick &&
		own.IsInt() == other.IsInt() && s.opts.Tolerance == baseline.Margin{}
	at, step := s.locate(r, s.start)
	first = -1
	for i, value := range r.row.Bits() {
		if at < uint64(len(s.bits)) {
			partner, place := s.bits[at], uint64(0)
			if s.places != nil {
				place = s.places[at]
			}
			switch same := value == partner && own.IsInt() == other.IsInt(); {
			case same && place == r.placeAt(i):
			case counting && same:
				s.retimed++
			case counting && (own.IsInt() || !isNaN(value)):
				s.changed++
			case s.pair(r, i, valueFrom(partner, other), place, typeOf(own, other)):
				first = i
			}
		}
		at += step
	}
	return first
}

// addPartner gives the first difference the other trace's event of that key.
func (c *comparison) addPartner(key uint64, wanted []bool) {
	for r := range c.runs(c.other, wanted) {
		for i := range r.row.Len() {
			if r.keyAt(i) == key {
				c.first.events[c.index(c.other)] = new(r.row.Event(i))
				return
			}
		}
	}
}
