package debug

import (
	"github.com/systole/systole/trace"
)

// A box is the bounding box of some points of one rank.
type box struct {
	lo, hi [trace.MaxRank]int64
	filled bool
}

func (b *box) add(r *keyedRow) {
	steps := r.row.Step.Point.Slice()
	last := int64(len(r.words) - 1)
	for i, x := range r.row.First.Point.Slice() {
		from := int64(x) + int64(r.from)*int64(steps[i])
		to := from + last*int64(steps[i])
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

// locate returns the number of a row's first point less first, and the step to the next.
func (l *layout) locate(r *keyedRow, first uint64) (at, step uint64) {
	b, steps := &l.classes[r.class.number].box, r.row.Step.Point.Slice()
	for i, x := range r.row.First.Point.Slice() {
		extent := uint64(b.hi[i] - b.lo[i] + 1)
		at = at*extent + uint64(int64(x)-b.lo[i])
		step = step*extent + uint64(steps[i])
	}
	return l.starts[r.class.number] + at + uint64(r.from)*step - first, step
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
		for r := range c.rows(c.other, l.within(first, n), nil) {
			at, step := l.locate(r, first)
			for range r.words {
				if at < n {
					bit := uint64(1) << (at % 64)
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
	start         uint64
	words, places []uint64 // places only if timing is compared
	gathered      partners // scratch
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
	s.words = make([]uint64, n)
	for ; s.start < l.size(); s.start += n {
		wanted := l.within(s.start, n)
		for r := range c.rows(c.other, wanted, nil) {
			s.load(r)
		}
		for r := range c.rows(c.lead, wanted, nil) {
			s.probe(r)
		}
		collectBeside(n)
	}
}

func (s *slab) load(r *keyedRow) {
	at, step := s.locate(r, s.start)
	for i, value := range r.words {
		if at < uint64(len(s.words)) {
			s.words[at] = value
			if s.places != nil {
				s.places[at] = r.placeAt(i)
			}
		}
		at += step
	}
}

// probe compares the events of a row of the lead that lie in the slab. They are consecutive.
func (s *slab) probe(r *keyedRow) {
	p := &s.gathered
	p.typ = s.layout.classes[r.class.number].typ
	p.words = p.words[:0]
	p.places = p.places[:0]
	at, step := s.locate(r, s.start)
	end := 0
	for i := range r.words {
		if at < uint64(len(s.words)) {
			p.words = append(p.words, s.words[at])
			if s.places != nil {
				p.places = append(p.places, s.places[at])
			}
			end = i + 1
		}
		at += step
	}
	s.pair(r, end-len(p.words), p)
}
