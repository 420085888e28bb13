package debug

import (
	"math"
	"math/bits"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/systole/systole/internal/task"
	"github.com/systole/systole/trace"
)

const (
	bucketShift = 48
	buckets     = 1 << (64 - bucketShift)
)

// A digest sums a hash of some events, so it ignores their order.
type digest struct{ sum, count uint64 }

// A sieve deals a trace's events into buckets by identity, and digests each
// bucket and each class.
type sieve struct {
	buckets [buckets]digest
	classes []census
}

// A census describes the events of one class in one trace.
type census struct {
	digest
	identities uint64 // a digest without the values
	box        box    // around their points
	typ        trace.Type
	// irregular says that they differ in type, or that their points do not identify them.
	irregular bool
	// ordered says that it matters which of two with one identity comes first.
	ordered bool
}

// onBothSides reads the lead and the other trace at once.
func onBothSides[T any](c *comparison, read func(*side) T) (lead, other T, err error) {
	var group errgroup.Group
	group.Go(task.Guard(func() error {
		other = read(c.other)
		return nil
	}))
	lead = read(c.lead)
	err = group.Wait()
	return lead, other, err
}

func (c *comparison) sift(s *side) *sieve {
	v := &sieve{classes: make([]census, len(c.classes))}
	mixed := c.mixedClasses()
	var scratch []uint64
	for r := range c.rows(s, nil, nil) {
		numbers := r.words
		if mixed[r.class.number] || r.unknown || r.class.timed {
			scratch = canonical(scratch[:0], s, r)
			numbers = scratch
		}
		sum, identities := v.deal(numbers, r.key, r.keyStep)
		v.classes[r.class.number].add(r, sum, identities)
	}
	return v
}

// deal adds the events of a row to their buckets, and returns their part in the digests of their class.
func (v *sieve) deal(numbers []uint64, key, step uint64) (sum, identities uint64) {
	for _, number := range numbers {
		h := mix(key, number)
		b := &v.buckets[key>>bucketShift]
		b.sum += h
		b.count++
		sum += h
		identities += mix(key, key)
		key += step
	}
	return sum, identities
}

// mixedClasses marks the classes in which one word may stand for different values.
func (c *comparison) mixedClasses() []bool {
	all := slices.Concat(c.want.classes, c.got.classes)
	types := make([]trace.Type, len(c.classes))
	for _, k := range all {
		types[k.number] = k.typ
	}
	mixed := make([]bool, len(c.classes))
	for _, k := range all {
		mixed[k.number] = mixed[k.number] || !sameWords(k.typ, types[k.number])
	}
	return mixed
}

// mix hashes two words with one multiplication, by folding the halves of their product together.
// A factor of 0 or -1 folds to a constant, so the first word is added to tell such events apart.
func mix(a, b uint64) uint64 {
	a ^= 0xa0761d6478bd642f
	hi, lo := bits.Mul64(a, b^0xe7037ed1a0b428db)
	return (hi ^ lo) + a
}

func (n *census) add(r *keyedRow, sum, identities uint64) {
	k := r.class
	if n.count == 0 {
		n.typ = k.typ
	}
	n.irregular = n.irregular || n.typ != k.typ || r.unknown || k.kind == trace.Eject || !k.kind.HasValue() || k.byPlace || k.byOrder
	n.ordered = k.kind.HasValue() && !k.byOrder
	n.sum += sum
	n.count += uint64(len(r.words))
	n.identities += identities
	n.box.add(r)
}

// count returns the events of the marked classes.
func (v *sieve) count(classes []bool) (events uint64) {
	for i, marked := range classes {
		if marked {
			events += v.classes[i].count
		}
	}
	return events
}

// canonical appends a word for each event of r that stands for all that is compared
// of it. Equal numbers get the same: all NaNs, and a whole float and its integer.
func canonical(numbers []uint64, s *side, r *keyedRow) []uint64 {
	numbers = append(numbers, r.words...)
	switch typ := r.class.typ; {
	case r.unknown:
		for i := range numbers {
			numbers[i] = s.unknownWord()
		}
	case typ == trace.Uint64:
		for i, word := range numbers {
			numbers[i] += word >> 63 * weights[orderWeight] // apart from the negative integers
		}
	case !typ.IsInt():
		for i, word := range numbers {
			numbers[i] = canonicalFloat(word)
		}
	}
	if r.class.timed {
		for i, number := range numbers {
			numbers[i] = number + scramble(r.placeAt(i))
		}
	}
	return numbers
}

// unknownWord stands for an unknown value, which equals nothing on the other side.
func (s *side) unknownWord() uint64 { return weight(-2 - s.index) }

func canonicalFloat(word uint64) uint64 {
	const negativeZero = 1 << 63
	x := math.Float64frombits(word)
	switch {
	case math.Abs(x) < 1<<63 && float64(int64(x)) == x && word != negativeZero:
		return uint64(int64(x))
	case isNaN(word):
		word = math.Float64bits(math.NaN())
	}
	return word*weights[orderWeight] + weights[peWeights] // apart from the integers
}
