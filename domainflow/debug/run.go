package debug

import (
	"iter"

	"github.com/systole/systole/trace"
)

// A run is a row with each event's identity and place reduced to a number. Both
// are sums of coordinates times random weights, so along a row they advance by
// a constant. Two identities of one comparison are alike with a chance of about
// their number in 2⁶⁴, as is typical of 64-bit hashes.
type run struct {
	row              *trace.Row
	class            *class
	key, keyStep     uint64
	place, placeStep uint64 // 0 unless timing is compared
	number           uint64 // of the first event, among all those compared
}

func (r *run) keyAt(i int) uint64   { return r.key + uint64(i)*r.keyStep }
func (r *run) placeAt(i int) uint64 { return r.place + uint64(i)*r.placeStep }

// The numbers of the weights.
const (
	pointWeights = 0
	toWeights    = pointWeights + trace.MaxRank
	peWeights    = toWeights + trace.MaxRank
	tickWeight   = peWeights + trace.MaxRank
	orderWeight  = tickWeight + 1
	classWeights = orderWeight + 1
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
	steps := step.Slice()
	for i, x := range at.Slice() {
		sum, sumStep = sum+weights[first+i]*uint64(x), sumStep+weights[first+i]*uint64(steps[i])
	}
	return sum, sumStep
}

// runs makes a pass over the classes of s that are wanted, or over all if that is nil.
func (c *comparison) runs(s *side, wanted []bool) iter.Seq[*run] {
	return func(yield func(*run) bool) {
		var r run
		counts := make([]uint64, c.classes)
		for row, err := range s.r.Rows(s.read) {
			if err != nil {
				s.err = err
				return
			}
			k := &s.classes[row.Series]
			if k.skip {
				continue
			}
			if wanted == nil || wanted[k.number] {
				r = run{row: row, class: k, key: k.id, number: r.number}
				c.identify(&r, counts[k.number])
				if !yield(&r) {
					return
				}
			}
			r.number += uint64(row.Len())
			counts[k.number] += uint64(row.Len())
		}
	}
}

// identify sets the keys and places of a run that has so many of its class before it.
func (c *comparison) identify(r *run, before uint64) {
	e, step, k := &r.row.First, &r.row.Step, r.class
	add := func(sum, sumStep uint64) { r.key, r.keyStep = r.key+sum, r.keyStep+sumStep }
	if k.byPoint {
		add(weigh(&e.Point, &step.Point, pointWeights))
	}
	if k.byTo {
		add(weigh(&e.To.Index, &step.To, toWeights))
	}
	if k.byOrder {
		add(before*weights[orderWeight], weights[orderWeight])
	}
	if !c.opts.Timing && !k.byPlace {
		return
	}
	if c.comparePE && e.Kind.HasValue() {
		r.place, r.placeStep = weigh(&e.PE, &step.PE, peWeights)
	}
	r.place += weights[tickWeight] * e.Tick
	if k.byPlace {
		add(r.place, r.placeStep)
	}
}
