package debug

import (
	"errors"
	"fmt"
	"math/bits"
	"runtime"

	"github.com/systole/systole/trace"
)

// tableSize is the number of events that a round of pairing aims for.
var tableSize = 3 << 20

// maxEntries bounds a round that has met a bucket far larger than the rest.
const maxEntries = 1 << 22

// join compares traces whose events come in any order.
//
// Events are alike outside the region of their class, and wherever the sieves agree on
// their class or on their bucket. The rest, usually few, are paired in a table, as many buckets
// at a time as it holds. If they are many, the classes that fill a box are paired in an array first.
func (c *comparison) join() error {
	if err := errors.Join(c.narrow(), c.failure()); err != nil {
		return err
	}
	lead, other, err := onBothSides(c, c.sift)
	if err := errors.Join(err, c.failure()); err != nil {
		return err
	}
	for i := range lead.classes {
		c.scores[i].compared = lead.classes[i].count // less each that turns out to have no partner
		if g := c.regions[i]; g != nil {
			c.scores[i].compared = g.events
		}
	}

	// Two events of one identity can swap their values and leave every digest as it was.
	distinct := func(int) bool { return true }
	if !c.lead.isSimulated() {
		marks := c.distinct(other)
		distinct = func(class int) bool { return marks[class] }
	}
	classes := make([]bool, len(c.classes))
	unsure := false
	for i, n := range other.classes {
		mayRepeat := n.ordered && !distinct(i)
		classes[i] = mayRepeat || n.digest != lead.classes[i].digest
		unsure = unsure || mayRepeat
	}
	var suspects []int
	var inBuckets uint64
	for i, d := range &other.buckets {
		if d != lead.buckets[i] || unsure && d.count > 0 {
			suspects = append(suspects, i)
			inBuckets += d.count
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	if min(other.count(classes), inBuckets) > uint64(tableSize) {
		l := layOut(other.classes, func(i int) bool {
			return classes[i] && distinct(i) && other.classes[i].identities == lead.classes[i].identities
		})
		c.pairDense(l)
		for i := range classes {
			classes[i] = classes[i] && !l.has(i)
		}
		collectBeside(l.size()) // the table takes the array's place
	}
	return c.pairSparse(classes, suspects, min(other.count(classes), inBuckets))
}

// failure returns what went wrong in reading, unless that left a part sound.
func (c *comparison) failure() error {
	if err := errors.Join(c.want.err, c.got.err); fatal(err) {
		return err
	}
	return nil
}

// pairSparse compares the events that are in one of the classes and in one of
// the suspect buckets. The other trace has at most so many.
func (c *comparison) pairSparse(classes []bool, suspects []int, events uint64) error {
	t := table{comparison: c, classes: classes}
	rounds := min(int(events/uint64(tableSize))+1, len(suspects))
	for round := range rounds {
		if err := c.failure(); err != nil {
			return err
		}
		if round == 0 {
			size := min(events/uint64(rounds), maxEntries)
			t.entries = make([]entry, 0, size+size/32)
			t.slots = make([]int32, 2<<bits.Len64(min(events, maxEntries-1)))
		} else {
			collectBeside(events)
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

// collectBeside collects garbage between rounds over many events. It would
// otherwise grow as large as the table or array that holds them.
func collectBeside(events uint64) {
	if events > maxEntries {
		runtime.GC()
	}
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
	key, word, place uint64
	// next links a key's entries in order. From the last it leads to the first unpaired one.
	next                    int32
	typ                     trace.Type
	unknown, paired, repeat bool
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
func (t *table) each(s *side, visit func(r *keyedRow, i int, key uint64) bool) {
	for r := range t.rows(s, t.classes, nil) {
		key, step := r.key, r.keyStep
		for i := range r.words {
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
	t.each(t.other, func(r *keyedRow, i int, key uint64) bool {
		at := int32(len(t.entries))
		if int(at) == len(t.slots)/2 {
			err = fmt.Errorf("millions of events share an identity, and cannot be paired in traces of different order; one is %s", nameOf(new(r.event(i))))
			return false
		}
		e := entry{key: key, word: r.words[i], place: r.placeAt(i), next: at, typ: r.class.typ, unknown: r.unknown}
		slot := t.slot(key)
		e.repeat = *slot != 0
		if e.repeat {
			last := &t.entries[*slot-1]
			e.next, last.next = last.next, at
		}
		t.entries = append(t.entries, e)
		*slot = at + 1
		return true
	})
	return err
}

// probe pairs the lead's events with the entries.
func (t *table) probe() {
	unpaired := len(t.entries)
	p := partners{words: make([]uint64, 1), places: make([]uint64, 1)}
	t.each(t.lead, func(r *keyedRow, i int, key uint64) bool {
		last := *t.slot(key) - 1
		if known := last >= 0; !known || t.entries[last].paired {
			t.scores[r.class.number].compared--
			t.lone(t.lead, r, i, known)
			return true
		}
		e := &t.entries[t.entries[last].next]
		t.entries[last].next = e.next
		e.paired = true
		unpaired--
		p.words[0] = e.word
		p.places[0] = e.place
		p.typ = e.typ
		p.unknown = e.unknown
		t.pair(r, i, &p)
		return true
	})
	switch {
	case unpaired == 0:
	case t.mayLackAny(t.lead):
		t.partial = true
	default:
		t.revisit(unpaired)
	}
}

// revisit reads the entries' events again, for those left unpaired.
func (t *table) revisit(unpaired int) {
	at := 0
	t.each(t.other, func(r *keyedRow, i int, _ uint64) bool {
		if e := &t.entries[at]; !e.paired {
			unpaired--
			t.lone(t.other, r, i, e.repeat)
		}
		at++
		return at < len(t.entries) && unpaired > 0
	})
}
