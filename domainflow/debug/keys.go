package debug

import "github.com/systole/systole/trace"

// A keyedRow is a row with each event's identity reduced to a number, its key, and
// its tick and PE to another, its place. Both are sums of coordinates times random
// weights, so along a row they advance by a constant. Two identities of one
// comparison are alike with a chance of about their number in 2⁶⁴, as is typical of
// 64-bit hashes. The weight of a tick is 1, so places on one PE differ as their ticks do.
type keyedRow struct {
	row              *trace.Row
	class            *class
	tick             uint64
	words            []uint64 // the values
	unknown          bool     // they all are
	key, keyStep     uint64
	place, placeStep uint64 // without the PE unless timing is compared
	job              uint64 // what its job adds to the key of an arrival or a completion; 0 if it has no id
	number           uint64 // of the first event, among all those compared
	from             int    // its place in row
}

func (r *keyedRow) keyAt(i int) uint64      { return r.key + uint64(i)*r.keyStep }
func (r *keyedRow) placeAt(i int) uint64    { return r.place + uint64(i)*r.placeStep }
func (r *keyedRow) event(i int) trace.Event { return r.row.Event(r.from + i) }
func (r *keyedRow) value(i int) trace.Value { return r.row.Value(r.from + i) }

// part returns the events from one up to another.
func (r *keyedRow) part(from, to int) keyedRow {
	p := *r
	p.words = r.words[from:to]
	p.key = r.keyAt(from)
	p.place = r.placeAt(from)
	p.number += uint64(from)
	p.from += from
	return p
}

// The numbers of the weights.
const (
	pointWeights = 0
	toWeights    = pointWeights + trace.MaxRank
	peWeights    = toWeights + trace.MaxRank
	orderWeight  = peWeights + trace.MaxRank
	jobWeight    = orderWeight + 1
	classWeights = jobWeight + 1
)

// scramble is the finalizer of MurmurHash3, a bijection.
func scramble(x uint64) uint64 {
	x = (x ^ x>>33) * 0xff51afd7ed558ccd
	x = (x ^ x>>33) * 0xc4ceb9fe1a85ec53
	return x ^ x>>33
}

func weight(n int) uint64 { return scramble(scramble(uint64(n)+1)) | 1 }

var weights = func() (w [classWeights]uint64) {
	for n := range w {
		w[n] = weight(n)
	}
	return w
}()

// weigh returns the weighted sums of a row's first coordinates and of their steps.
func weigh(at, step *trace.Coord, first int) (sum, sumStep uint64) {
	return weighted(at.Slice(), first), weighted(step.Slice(), first)
}

// weighted sums coordinates times the weights from one on.
func weighted(coords []int32, first int) (sum uint64) {
	for i, x := range coords {
		sum += weights[first+i] * uint64(x)
	}
	return sum
}

// identify sets the keys and places of a row that has so many of its class before it.
func (c *comparison) identify(r *keyedRow, before uint64) {
	e, step, k := &r.row.First, &r.row.Step, r.class
	add := func(sum, sumStep uint64) {
		r.key += sum
		r.keyStep += sumStep
	}
	if k.byPoint {
		add(weigh(&e.Point, &step.Point, pointWeights))
	}
	if k.byTo {
		add(weigh(&e.To.Index, &step.To, toWeights))
	}
	if k.byOrder {
		add(before*weights[orderWeight], weights[orderWeight])
	}
	if c.comparePE && e.Kind.HasValue() && (k.timed || k.byPlace) {
		r.place, r.placeStep = weigh(&e.PE, &step.PE, peWeights)
		r.place += e.Tick
	}
	if k.byPlace {
		add(r.place*weights[orderWeight], r.placeStep*weights[orderWeight])
	}
}
