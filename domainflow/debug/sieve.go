package debug

import (
	"math"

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
	events  uint64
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

// siftBoth returns the sieves of the lead and of the other trace.
func (c *comparison) siftBoth() (lead, other *sieve, err error) {
	var group errgroup.Group
	group.Go(task.Guard(func() error {
		other = c.sift(c.other)
		return nil
	}))
	lead = c.sift(c.lead)
	err = group.Wait()
	return lead, other, err
}

func (c *comparison) sift(s *side) *sieve {
	v := &sieve{classes: make([]census, c.classes)}
	for r := range c.runs(s, nil) {
		key, keyStep, place, placeStep := r.key, r.keyStep, r.place, r.placeStep
		isInt, timing := r.class.typ.IsInt(), c.opts.Timing
		var sum, identities uint64
		for _, value := range r.row.Bits() {
			identity := scramble(key)
			h := scramble(identity + canonical(value, isInt))
			if timing {
				h = scramble(h + place)
			}
			b := &v.buckets[key>>bucketShift]
			b.sum, b.count, sum, identities = b.sum+h, b.count+1, sum+h, identities+identity
			key, place = key+keyStep, place+placeStep
		}
		v.classes[r.class.number].add(r, sum, identities)
		v.events += uint64(r.row.Len())
	}
	return v
}

func (n *census) add(r *run, sum, identities uint64) {
	k := r.class
	if n.count == 0 {
		n.typ = k.typ
	}
	n.irregular = n.irregular || n.typ != k.typ || r.row.First.Kind == trace.Eject || k.byTo || k.byPlace || k.byOrder
	n.ordered = r.row.First.Kind.HasValue() && !k.byOrder
	n.sum, n.count, n.identities = n.sum+sum, n.count+uint64(r.row.Len()), n.identities+identities
	n.box.add(r.row)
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

// canonical gives equal numbers the same bits: all NaNs, and a small integer and its float.
func canonical(bits uint64, isInt bool) uint64 {
	const nan, exact = 0x7ff8 << 48, 1 << 53
	switch x := int64(bits); {
	case !isInt && isNaN(bits):
		return nan
	case !isInt:
		return bits
	case -exact <= x && x <= exact:
		return math.Float64bits(float64(x))
	}
	return bits + weights[orderWeight]
}
