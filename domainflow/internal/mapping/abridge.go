package mapping

import (
	"slices"

	"github.com/systole/systole/domainflow/internal/budget"
)

// A timetable that is only counted need not list every fold. Where folds of one kind
// follow each other in a band, one entry stands for all but the last. An abridged
// timetable cannot say where a single value is.

// innermost returns the dimension along which one fold follows another.
func (t *Timetable) innermost() int {
	dimensions := [...]int{2, 1, 0}
	if t.Columns {
		dimensions = [...]int{0, 1, 2}
	}
	at := slices.IndexFunc(dimensions[:], func(a int) bool { return t.counts[a] > 1 })
	return dimensions[max(at, 0)]
}

// compareHops orders the folds that two hops lead to from one tile, if all run in the order of their tiles.
func (t *Timetable) compareHops(a, b FoldIndex) int {
	if t.Columns {
		slices.Reverse(a[:])
		slices.Reverse(b[:])
	}
	return slices.Compare(a[:], b[:])
}

// canAbridge reports whether nothing that is counted depends on more of a fold than its kind.
func (t *Timetable) canAbridge(kinds *classifier) bool {
	b := &kinds.bands[t.innermost()]
	if t.purpose != CountingAlone || t.Overlap || t.scattered != nil || b.starts == nil || b.period > 1 {
		return false
	}
	f := t.newOperandFinder(&Itinerary{})
	for _, x := range t.Crossings {
		if x.Injection == nil && (t.compareHops(x.Hop, FoldIndex{}) < 0 || f.ancestry(x.Cell).isMixed()) {
			return false
		}
	}
	return !slices.ContainsFunc(tensorsRead(t.Domain), f.needsSets)
}

// abridgeFolds is [Timetable.orderFolds] for a timetable that can be abridged.
func (t *Timetable) abridgeFolds(kinds *classifier, b *budget.Budget) error {
	inner := t.innermost()
	starts, rows := kinds.bands[inner].starts, t.counts
	rows[inner] = 1
	// With stalls, a band's two entries may become six.
	if err := b.Claim("folds", float64(rows[0])*float64(rows[1])*float64(rows[2])*float64(len(starts))*6*bytesPerFold); err != nil {
		return err
	}
	add := func(f FoldIndex, first, count int64) {
		f[inner] = first
		if s := kinds.classify(f); s.kind != nil && count > 0 {
			s.kind.folds += count
			t.Folds = append(t.Folds, s.fold(f))
			t.Folds[len(t.Folds)-1].repeats = count - 1
		}
	}
	for f := range t.tilesInOrder(rows) {
		for i, start := range starts {
			end := t.counts[inner]
			if i+1 < len(starts) {
				end = starts[i+1]
			}
			add(f, start, end-start-1)
			add(f, end-1, 1)
		}
	}
	t.abridged = true
	return nil
}
