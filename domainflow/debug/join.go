package debug

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"runtime"
	"sync"

	"github.com/systole/systole/trace"
)

// Traces in different orders are compared in two stages. A sieve deals each
// trace's events into buckets by identity, and sums a hash of each bucket and of
// each class. Events are alike wherever either sum is. The rest, usually few, are
// paired in a table, as many buckets at a time as it holds.
const (
	bucketShift = 48
	buckets     = 1 << (64 - bucketShift)
)

// tableSize is the number of events that a round of pairing aims for.
var tableSize = 3 << 20

// maxEntries bounds a round that has met a bucket far larger than the rest.
const maxEntries = 1 << 22

type digest struct{ sum, count uint64 }

type sieve struct {
	buckets [buckets]digest
	classes []digest
	events  uint64
}

func (c *comparison) sift(s *side) *sieve {
	v := &sieve{classes: make([]digest, c.classes)}
	for r := range c.runs(s, nil) {
		key, keyStep, place, placeStep := r.key, r.keyStep, r.place, r.placeStep
		isInt, timing, sum := r.class.typ.IsInt(), c.opts.Timing, uint64(0)
		for _, value := range r.row.Bits() {
			h := scramble(key + canonical(value, isInt))
			if timing {
				h = scramble(h + place)
			}
			b := &v.buckets[key>>bucketShift]
			b.sum, b.count, sum = b.sum+h, b.count+1, sum+h
			key, place = key+keyStep, place+placeStep
		}
		n, class := uint64(r.row.Len()), &v.classes[r.class.number]
		class.sum, class.count, v.events = class.sum+sum, class.count+n, v.events+n
	}
	return v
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

// join compares traces whose events come in any order.
func (c *comparison) join() error {
	var lead, other *sieve
	var wg sync.WaitGroup
	wg.Go(func() { other = c.sift(c.other) })
	lead = c.sift(c.lead)
	wg.Wait()

	t := table{comparison: c, classes: make([]bool, c.classes)}
	var inClasses, inBuckets uint64
	for i, d := range other.classes {
		if t.classes[i] = d != lead.classes[i]; t.classes[i] {
			inClasses += d.count
		}
	}
	var suspects []int
	for i, d := range &other.buckets {
		if d != lead.buckets[i] {
			suspects, inBuckets = append(suspects, i), inBuckets+d.count
		}
	}
	c.compared = lead.events // less each that turns out to have no partner
	events := min(inClasses, inBuckets)
	rounds := min(int(events/uint64(tableSize))+1, len(suspects))
	for round := range rounds {
		if err := errors.Join(c.lead.err, c.other.err); fatal(err) {
			return err
		}
		if round == 0 {
			size := min(events/uint64(rounds), maxEntries)
			t.entries = make([]entry, 0, size+size/32)
			t.slots = make([]int32, 2<<bits.Len64(min(events, maxEntries-1)))
		} else if events > maxEntries {
			runtime.GC() // or the readers' garbage would grow as large as the table
		}
		clear(t.buckets[:])
		for i := round; i < len(suspects); i += rounds {
			t.buckets[suspects[i]] = true
		}
		if err := t.load(); err != nil {
			return err
		}
		t.probe()
	}
	return nil
}

// A table holds the other trace's events of some buckets and classes, in order.
type table struct {
	*comparison
	buckets [buckets]bool
	classes []bool
	entries []entry
	// slots is an open-addressed index, at most half full. It holds 1 more than the
	// place of each key's last entry. A map would take twice the memory and time.
	slots []int32
}

type entry struct {
	key, bits, place uint64
	// next links a key's entries in order. From the last it leads to the first unpaired one.
	next           int32
	typ            trace.Type
	paired, repeat bool
}

// slot returns the slot of a key, which holds 0 if the key is new.
func (t *table) slot(key uint64) *int32 {
	for i := scramble(key); ; i++ {
		if s := &t.slots[i&uint64(len(t.slots)-1)]; *s == 0 || t.entries[*s-1].key == key {
			return s
		}
	}
}

// each visits the events of s that belong in the table, until visit returns false.
func (t *table) each(s *side, visit func(r *run, i int, key uint64) bool) {
	for r := range t.runs(s, t.classes) {
		key, step := r.key, r.keyStep
		for i := range r.row.Len() {
			if t.buckets[key>>bucketShift] && !visit(r, i, key) {
				return
			}
			key += step
		}
	}
}

func (t *table) load() (err error) {
	clear(t.slots)
	t.entries = t.entries[:0]
	t.each(t.other, func(r *run, i int, key uint64) bool {
		at := int32(len(t.entries))
		if int(at) == len(t.slots)/2 {
			err = fmt.Errorf("millions of events share an identity, and cannot be paired in traces of different order; one is %s", nameOf(new(r.row.Event(i))))
			return false
		}
		e := entry{key: key, bits: r.row.Bits()[i], place: r.placeAt(i), next: at, typ: r.class.typ}
		slot := t.slot(key)
		if e.repeat = *slot != 0; e.repeat {
			last := &t.entries[*slot-1]
			e.next, last.next = last.next, at
		}
		t.entries, *slot = append(t.entries, e), at+1
		return true
	})
	return err
}

// probe pairs the lead's events with the entries.
func (t *table) probe() {
	unpaired, first := len(t.entries), -1
	t.each(t.lead, func(r *run, i int, key uint64) bool {
		last := *t.slot(key) - 1
		if known := last >= 0; !known || t.entries[last].paired {
			t.compared--
			if t.lone(t.lead, r, i, known) {
				first = -1
			}
			return true
		}
		at := t.entries[last].next
		e := &t.entries[at]
		e.paired, t.entries[last].next, unpaired = true, e.next, unpaired-1
		value := trace.Float(math.Float64frombits(e.bits))
		if e.typ.IsInt() {
			value = trace.Int(int64(e.bits))
		}
		if t.pair(r, i, value, e.place, typeOf(r.class.typ, e.typ)) {
			first = int(at)
		}
		return true
	})
	if unpaired > 0 && t.mayLackAny(t.lead) {
		unpaired, t.partial = 0, true
	}
	if unpaired > 0 || first >= 0 {
		t.revisit(unpaired, first)
	}
}

// revisit reads the entries' events again, for those left unpaired and for the
// partner of the first difference, if that is not -1.
func (t *table) revisit(unpaired, first int) {
	at := 0
	t.each(t.other, func(r *run, i int, _ uint64) bool {
		if at == first {
			t.first.events[t.index(t.other)], first = new(r.row.Event(i)), -1
		} else if e := &t.entries[at]; !e.paired && unpaired > 0 {
			if unpaired--; t.lone(t.other, r, i, e.repeat) {
				first = -1
			}
		}
		at++
		return at < len(t.entries) && (unpaired > 0 || first >= 0)
	})
}
