package mapping

import (
	"cmp"
	"slices"

	"github.com/systole/systole/domainflow/internal/poly"
)

// A pulse is words in evenly spaced ticks, whose number is a quadratic of the tick.
type pulse struct {
	first, pace, ticks int64
	words, slope, bend int64   // as [poly.Slab.SliceCounts] gives them
	listed             []int64 // the words of each tick, if they follow no rule
}

func (p *pulse) last() int64 { return p.first + (p.ticks-1)*p.pace }

func (p *pulse) isSteady() bool { return p.slope == 0 && p.bend == 0 && p.listed == nil }

// addTo adds the pulse to the words of the ticks from one on.
func (p *pulse) addTo(words []int64, from int64) {
	n := p.ticksBefore(from)
	at, end := p.first+n*p.pace-from, min(int64(len(words)), p.last()+1-from)
	if p.listed != nil {
		for ; at < end; at++ {
			words[at] += p.listed[at+from-p.first]
		}
		return
	}
	count, slope := p.words+n*p.slope+n*(n-1)/2*p.bend, p.slope+n*p.bend
	for ; at < end; at += p.pace {
		words[at] += count
		count += slope
		slope += p.bend
	}
}

// next returns the first of the pulse's ticks from one on, as if it never ended.
func (p *pulse) next(from int64) int64 { return p.first + p.ticksBefore(from)*p.pace }

func (p *pulse) ticksBefore(tick int64) int64 {
	if tick <= p.first {
		return 0
	}
	return poly.CeilDiv(tick-p.first, p.pace)
}

// absorb adds a pulse of one tick to a steady one, if that comes next.
func (p *pulse) absorb(q *pulse) bool {
	if q.ticks > 1 || !p.isSteady() {
		return false
	}
	switch {
	case p.ticks == 1 && q.first == p.first:
		p.words += q.words
		return true
	case q.words != p.words || q.first <= p.first:
		return false
	case p.ticks == 1:
		p.pace = q.first - p.first
	case q.first != p.last()+p.pace:
		return false
	}
	p.ticks++
	return true
}

// A load is the pulses of one kind of fold, or of the part of a domain that has no folds.
type load struct {
	number int64     // that no other load in a timeline has
	pulses [][]pulse // by meter, in order of first tick
	last   int64
}

func (l *load) pulsesOf(meter int) []pulse {
	if meter >= len(l.pulses) {
		return nil
	}
	return l.pulses[meter]
}

// A loadBuilder collects pulses, in memory that it reuses.
type loadBuilder struct {
	pulses [][]pulse // by meter
	loads  int64
}

func (b *loadBuilder) addPulse(meter int, p *pulse) {
	for meter >= len(b.pulses) {
		b.pulses = append(b.pulses, nil)
	}
	list := b.pulses[meter]
	if len(list) == 0 || p.listed != nil || !list[len(list)-1].absorb(p) {
		b.pulses[meter] = append(list, *p)
	}
}

// add counts each point of a slab so many times, in the tick that is offset after its lead.
func (b *loadBuilder) add(meter int, slab *poly.Slab, offset, times int64) {
	words, slope, bend := slab.SliceCounts()
	b.addPulse(meter, &pulse{first: slab.Lead + offset, pace: slab.Pace, ticks: slab.Slices, words: times * words, slope: times * slope, bend: times * bend})
}

func (b *loadBuilder) addAll(meter int, slabs poly.Placed, offset, times int64) {
	if slabs.Cut == nil {
		return
	}
	for i := range slabs.Bodies {
		body := &slabs.Bodies[i]
		for j := range body.Slabs {
			b.add(meter, &body.Slabs[j], offset+slabs.Lead+body.Lead, times)
		}
	}
}

// finish returns the load so far, and begins another.
func (b *loadBuilder) finish() *load {
	b.loads++
	l := &load{number: b.loads, pulses: make([][]pulse, len(b.pulses))}
	for meter, pulses := range b.pulses {
		if len(pulses) == 0 {
			continue
		}
		first, last := pulses[0].first, pulses[0].last()
		for i := range pulses {
			first, last = min(first, pulses[i].first), max(last, pulses[i].last())
		}
		l.last = max(l.last, last)
		l.pulses[meter] = condense(pulses, first, last)
		b.pulses[meter] = pulses[:0]
	}
	return l
}

// pulseWords is the memory of a pulse, in the words of a listed one.
const pulseWords = 9

// condense returns pulses in order or, if that is no larger, one that lists each tick from first through last.
func condense(pulses []pulse, first, last int64) []pulse {
	if ticks := last - first + 1; ticks <= pulseWords*int64(len(pulses)) {
		sum := pulse{first: first, pace: 1, ticks: ticks, listed: make([]int64, ticks)}
		for i := range pulses {
			pulses[i].addTo(sum.listed, first)
		}
		return []pulse{sum}
	}
	slices.SortFunc(pulses, byFirstTick)
	return slices.Clone(pulses)
}

func byFirstTick(a, b pulse) int { return cmp.Compare(a.first, b.first) }
