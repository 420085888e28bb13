package debug

import (
	"cmp"
	"math"
	"slices"

	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/trace"
)

// findings are the differences so far, which may be met in any order.
type findings struct {
	changed, missing, extra, duplicates uint64
	partial                             bool // an event had no partner, for a good reason
	shifted                             bool // partners may be in different ticks

	scores []score  // by class
	first  *finding // of all but the events that only moved
	// earliest holds changed events: among them all those before the horizon.
	earliest []*finding
	horizon  uint64 // a tick of the lead

	unpartnered []trace.Event // some that only the lead has

	outputs outputs
	surplus map[probeSite]int64 // the samples that an import has more than its model
}

func newFindings(classes int) findings {
	return findings{scores: make([]score, classes), horizon: math.MaxUint64, surplus: map[probeSite]int64{}}
}

// A score is how the events of one class have compared.
type score struct {
	compared uint64
	moved    uint64 // to another tick or PE, whatever their values
	retimed  uint64 // moved, with the same value
	shift    uint64 // the place of the first to move in the other trace, less that in the lead
	uneven   bool   // not all moved alike
	first    *finding
}

// addMoves takes some events that all moved alike.
func (s *score) addMoves(n, shift uint64) {
	if s.moved == 0 {
		s.shift = shift
	}
	s.uneven = s.uneven || n > 0 && shift != s.shift
	s.moved += n
}

func (s *score) add(more *score) {
	s.compared += more.compared
	s.retimed += more.retimed
	s.addMoves(more.moved, more.shift)
	s.uneven = s.uneven || more.uneven
	s.first = earlier(s.first, more.first)
}

// A precedence says which differences are reported before others, whatever their ticks.
type precedence int

const (
	inValues precedence = iota
	inTiming            // an event that moved, or an arrival or a completion
	// unreached events are those that the other run may have stopped short of. They caused nothing.
	unreached
)

// A finding is one event that differs.
type finding struct {
	reason      Reason
	precedence  precedence
	tick, order uint64
	types       [2]trace.Type   // by side
	events      [2]*trace.Event // by side
	// partner describes the other trace's event until [comparison.resolve] has read it.
	partner *partner
}

// A partner is what pairing knows of an event of the other trace.
type partner struct {
	class     int
	key, word uint64
	place     uint64
	tick      uint64 // a guess
}

func (f *finding) compare(g *finding) int {
	return cmp.Or(cmp.Compare(f.precedence, g.precedence), cmp.Compare(f.tick, g.tick), cmp.Compare(f.order, g.order))
}

// earlier returns whichever comes first. Either may be nil.
func earlier(f, g *finding) *finding {
	if f == nil || g != nil && g.compare(f) < 0 {
		return g
	}
	return f
}

// mayFollow reports whether a difference could come before f, which may be nil.
func (f *finding) mayFollow(p precedence, tick, order uint64) bool {
	return f == nil || f.compare(&finding{precedence: p, tick: tick, order: order}) > 0
}

// event returns the event in got, or else that in want.
func (f *finding) event() *trace.Event { return cmp.Or(f.events[gotSide], f.events[wantSide]) }

// partners are the other trace's side of consecutive events of the lead.
type partners struct {
	words   []uint64
	places  []uint64 // nil if they are not known
	typ     trace.Type
	unknown bool
	// row holds them from event from on, if they are at hand as a row.
	row  *keyedRow
	from int
}

func (p *partners) value(k int) trace.Value {
	if p.unknown {
		return trace.Unknown()
	}
	return p.typ.Value(p.words[k])
}

// pair compares the events of a row of the lead, from one on, with their partners.
func (c *comparison) pair(r *keyedRow, from int, p *partners) {
	score := &c.scores[r.class.number]
	isInt := r.class.typ.IsInt()
	alike := sameWords(r.class.typ, p.typ) && !r.unknown && !p.unknown
	exact := alike && c.opts.Tolerance == baseline.Margin{}
	timed := r.class.timed && p.places != nil
	noting := c.notes(r.class, r.tick)
	for k, word := range r.words[from:][:len(p.words)] {
		i := from + k
		moved := timed && p.places[k] != r.placeAt(i)
		if moved {
			score.addMoves(1, p.places[k]-r.placeAt(i))
		}
		agreed := alike && word == p.words[k]
		if !agreed && (!exact || !isInt && isNaN(word)) {
			agreed = c.agree(c.inOrder(r.value(i), p.value(k)), typeOf(r.class.typ, p.typ))
		}
		switch {
		case !agreed:
			c.changed++
			if c.watch != nil {
				c.watch(r, i, p.value(k))
			} else if noting {
				c.addChange(r, i, p, k)
			}
		case moved:
			score.retimed++
			if score.first.mayFollow(inTiming, r.tick, r.number+uint64(i)) {
				score.first = c.pairedFinding(Retimed, r, i, p, k)
			}
		}
	}
}

// notes reports whether a change at a tick of the lead may have to be named, and not only counted.
func (c *comparison) notes(k *class, tick uint64) bool {
	return tick <= c.horizon || k.kind == trace.Eject
}

// inOrder takes a value of the lead and its partner, and returns them by side.
func (c *comparison) inOrder(lead, other trace.Value) (values [2]trace.Value) {
	values[c.lead.index] = lead
	values[c.other.index] = other
	return values
}

func (c *comparison) agree(values [2]trace.Value, typ trace.Type) bool {
	return c.opts.Tolerance.Allows(values[wantSide], values[gotSide], typ)
}

// sameWords reports whether a word means the same value in two types.
func sameWords(a, b trace.Type) bool {
	return a.IsInt() == b.IsInt() && (a == trace.Uint64) == (b == trace.Uint64)
}

func isNaN(word uint64) bool { return word&math.MaxInt64 > 0x7ff<<52 }

func (c *comparison) addChange(r *keyedRow, i int, p *partners, k int) {
	if r.class.kind == trace.Eject {
		values := c.inOrder(r.value(i), p.value(k))
		c.outputs.add(outputName(r.event(i)), [2]*trace.Value{&values[wantSide], &values[gotSide]})
	}
	if r.tick > c.horizon {
		return
	}
	f := c.pairedFinding(Changed, r, i, p, k)
	c.first = earlier(c.first, f)
	c.earliest = append(c.earliest, f)
	if len(c.earliest) == maxTraced+maxTraced/4 {
		c.trimEarliest()
	}
}

// trimEarliest keeps the changed events that are searched for origins.
func (c *comparison) trimEarliest() {
	slices.SortFunc(c.earliest, (*finding).compare)
	if len(c.earliest) > maxTraced {
		c.earliest = c.earliest[:maxTraced]
		c.horizon = c.earliest[maxTraced-1].tick
	}
}

func (c *comparison) pairedFinding(reason Reason, r *keyedRow, i int, p *partners, k int) *finding {
	f := &finding{reason: reason, tick: r.tick, order: r.number + uint64(i)}
	if reason == Retimed || !r.class.kind.HasValue() {
		f.precedence = inTiming
	}
	f.types[c.lead.index] = r.class.typ
	f.types[c.other.index] = p.typ
	f.events[c.lead.index] = new(r.event(i))
	if p.row != nil {
		f.events[c.other.index] = new(p.row.event(p.from + k))
		return f
	}
	f.partner = &partner{class: r.class.number, key: r.keyAt(i), word: p.words[k], tick: r.tick}
	if p.places != nil {
		f.partner.place = p.places[k]
		f.partner.tick += p.places[k] - r.placeAt(i) // right unless timing is compared and the PE differs
	}
	return f
}

// lone takes an event of s that has no partner.
func (c *comparison) lone(s *side, r *keyedRow, i int, repeated bool) {
	other := c.opposite(s)
	if c.mayLack(other, r, i) {
		c.partial = true
		return
	}
	reason := Extra
	switch {
	case repeated:
		reason = Duplicate
		c.duplicates++
	case s == c.want:
		reason = Missing
		c.missing++
	default:
		c.extra++
	}
	isSurplusSample := s.isProbed() && r.row.First.Point.Rank()+r.row.First.To.Index.Rank() == 0
	if r.class.kind == trace.Eject && !repeated && !isSurplusSample {
		c.loneOutput(r.event(i), unmatchedOutput{s, r.value(i), r.class.typ})
	}
	if s == c.lead && !repeated && len(c.unpartnered) < maxTraced {
		c.unpartnered = append(c.unpartnered, r.event(i))
	}
	if s.isProbed() != other.isProbed() {
		c.addSurplus(s, new(r.event(i)))
	}

	p := inValues
	switch {
	case !repeated && !c.sameClock && other.stoppedEarly():
		p = unreached
	case !r.class.kind.HasValue(), s != c.lead && s.isProbed():
		p = inTiming // the ticks of a waveform cannot be set against the model's
	}
	// Within a tick, an event that the lead lacks comes after those that it has.
	order := r.number + uint64(i)
	if s != c.lead {
		order |= 1 << 63
	}
	if c.first.mayFollow(p, r.tick, order) {
		c.first = &finding{reason: reason, precedence: p, tick: r.tick, order: order}
		c.first.events[s.index] = new(r.event(i))
	}
}

// resolve reads the partners of findings from the other trace. It looks first in
// the ticks where they should be.
func (c *comparison) resolve(findings []*finding) {
	const sieveShift = 46
	waiting := map[uint64][]*finding{} // by key
	sieve := make([]bool, 1<<(64-sieveShift))
	classes := make([]bool, len(c.classes))
	likely := trace.TickRange{First: math.MaxUint64}
	for _, f := range findings {
		if p := f.partner; p != nil {
			waiting[p.key] = append(waiting[p.key], f)
			sieve[p.key>>sieveShift] = true
			classes[p.class] = true
			likely = including(likely, p.tick)
		}
	}
	for _, ticks := range []*trace.TickRange{&likely, nil} {
		if len(waiting) == 0 {
			return
		}
		for r := range c.rows(c.other, classes, ticks) {
			for i := range r.words {
				if key := r.keyAt(i); sieve[key>>sieveShift] && waiting[key] != nil {
					waiting[key] = slices.DeleteFunc(waiting[key], func(f *finding) bool { return c.claim(f, r, i) })
					if len(waiting[key]) == 0 {
						delete(waiting, key)
					}
				}
			}
			if len(waiting) == 0 {
				return
			}
		}
	}
}

// claim gives f an event of the other trace that has its key, if that is its partner.
func (c *comparison) claim(f *finding, r *keyedRow, i int) bool {
	if p := f.partner; p != nil && (p.word != r.words[i] || r.class.timed && p.place != r.placeAt(i)) {
		return false
	}
	if f.partner != nil {
		f.events[c.other.index] = new(r.event(i))
		f.partner = nil
	}
	return true
}
