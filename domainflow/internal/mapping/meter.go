package mapping

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/poly"
)

// A pulse is words in evenly spaced ticks, whose number is a quadratic of the tick.
type pulse struct {
	first, pace, ticks int64
	words, slope, bend int64   // as [poly.Slab.SliceCounts] gives them
	listed             []int64 // the words of each tick, if they follow no rule
	meter              int
}

func (p *pulse) last() int64 { return p.first + (p.ticks-1)*p.pace }

func (p *pulse) isSteady() bool { return p.slope == 0 && p.bend == 0 && p.listed == nil }

// addTo adds the pulse to the words of the ticks from one on.
func (p *pulse) addTo(words []int64, from int64) {
	n := max(poly.CeilDiv(from-p.first, p.pace), 0)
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
func (p *pulse) next(from int64) int64 {
	return p.first + max(poly.CeilDiv(from-p.first, p.pace), 0)*p.pace
}

// A load is the pulses of one kind of fold, or of the part of a domain that has no folds.
type load struct {
	number int64   // that no other load in a timeline has
	pulses []pulse // in order of first tick
	last   int64
}

// add counts each point of a slab so many times, in the tick that is offset after its lead.
func (l *load) add(meter int, slab *poly.Slab, offset, times int64) {
	words, slope, bend := slab.SliceCounts()
	p := pulse{first: slab.Lead + offset, pace: slab.Pace, ticks: slab.Slices, words: times * words, slope: times * slope, bend: times * bend, meter: meter}
	if n := len(l.pulses); n == 0 || !l.pulses[n-1].absorb(&p) {
		l.pulses = append(l.pulses, p)
	}
}

// absorb adds a pulse of one tick to a steady one, if that comes next.
func (p *pulse) absorb(q *pulse) bool {
	if q.meter != p.meter || q.ticks > 1 || !p.isSteady() {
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

func (l *load) addAll(meter int, slabs poly.Placed, offset, times int64) {
	for slab := range slabs.Slabs {
		l.add(meter, slab, offset, times)
	}
}

func (l *load) finish() {
	slices.SortFunc(l.pulses, func(a, b pulse) int { return cmp.Compare(a.first, b.first) })
	for i := range l.pulses {
		l.last = max(l.last, l.pulses[i].last())
	}
}

// A Meter is the words that pass one place over some ticks.
type Meter struct {
	Words int64
	Busy  int64 // ticks with a word
	Peak  int64 // words in one tick
	crest int64 // the greatest running sum, where words may count less than nothing
}

// repeat extends m by the ticks of next, so many times over.
func (m *Meter) repeat(next Meter, times int64) {
	m.crest = max(m.crest, m.Words+next.crest+max(next.Words, 0)*(times-1))
	m.Words += times * next.Words
	m.Busy += times * next.Busy
	m.Peak = max(m.Peak, next.Peak)
}

const (
	chunkTicks = 256     // that a timeline counts one by one, at a time
	maxWindows = 1 << 14 // that it keeps for reuse
)

// A timeline reads meters over loads that begin at different ticks. The ticks from
// one's beginning to the next one's are a window. Two windows with the same loads
// at the same distances read the same, so a long run of like folds is counted once.
type timeline struct {
	meters []Meter
	now    int64 // the first tick not yet counted
	shifts []*shift
	known  map[string][]Meter

	key, lastKey []byte
	lastRead     []Meter
	active       [][]pulse // by meter
}

// A shift is a load that is under way.
type shift struct {
	*load
	zero  int64 // the tick from which its pulses count
	begun int   // of the pulses
	going []pulse
}

func newTimeline(meters int) *timeline {
	return &timeline{meters: make([]Meter, meters), known: map[string][]Meter{}, active: make([][]pulse, meters)}
}

// begin counts the ticks before zero, and adds a load from there on.
func (t *timeline) begin(l *load, zero int64) {
	t.countUntil(zero)
	t.shifts = append(t.shifts, &shift{load: l, zero: zero})
}

// countUntil counts the window that ends before a tick.
func (t *timeline) countUntil(end int64) {
	if end <= t.now {
		return
	}
	t.shifts = slices.DeleteFunc(t.shifts, func(s *shift) bool { return s.zero+s.last < t.now })
	t.key, t.lastKey = binary.AppendUvarint(t.lastKey[:0], uint64(end-t.now)), t.key
	for _, s := range t.shifts {
		t.key = binary.AppendUvarint(binary.AppendUvarint(t.key, uint64(s.number)), uint64(t.now-s.zero))
	}
	if !slices.Equal(t.key, t.lastKey) {
		t.lastRead = t.known[string(t.key)]
	}
	if t.lastRead == nil {
		t.lastRead = t.readWindow(end)
		if len(t.known) < maxWindows {
			t.known[string(t.key)] = t.lastRead
		}
	}
	for i := range t.meters {
		t.meters[i].repeat(t.lastRead[i], 1)
	}
	t.now = end
}

func (t *timeline) readWindow(end int64) []Meter {
	for _, s := range t.shifts {
		for ; s.begun < len(s.pulses) && s.zero+s.pulses[s.begun].first < end; s.begun++ {
			p := s.pulses[s.begun]
			p.first += s.zero
			s.going = append(s.going, p)
		}
		s.going = slices.DeleteFunc(s.going, func(p pulse) bool { return p.last() < t.now })
		for _, p := range s.going {
			t.active[p.meter] = append(t.active[p.meter], p)
		}
	}
	read := make([]Meter, len(t.meters))
	for i, pulses := range t.active {
		read[i] = readPulses(pulses, t.now, end)
		t.active[i] = pulses[:0]
	}
	return read
}

// readPulses counts the ticks from now until end. It reorders the pulses, and overwrites some.
func readPulses(pulses []pulse, now, end int64) (m Meter) {
	slices.SortFunc(pulses, func(a, b pulse) int { return cmp.Compare(a.first, b.first) })
	going := pulses[:0]
	start := func(before int64) {
		for ; len(pulses) > 0 && pulses[0].first < before; pulses = pulses[1:] {
			going = append(going, pulses[0])
		}
	}
	for now < end {
		start(now + 1)
		going = slices.DeleteFunc(going, func(p pulse) bool { return p.last() < now })
		unchanged := end
		if len(pulses) > 0 {
			unchanged = min(end, pulses[0].first)
		}
		if period, times := repetition(going, now, unchanged); times > 1 || len(going) == 0 {
			m.repeat(readTicks(going, now, now+period), times)
			now += period * times
			continue
		}
		now = min(nextTick(going, now), unchanged)
		until := min(now+chunkTicks, end)
		start(until)
		m.repeat(readTicks(going, now, until), 1)
		now = until
	}
	return m
}

// repetition returns a period with which some pulses repeat from now on, and how often before end.
func repetition(pulses []pulse, now, end int64) (period, times int64) {
	for i := range pulses {
		end = min(end, pulses[i].last()+1)
	}
	period = 1
	for i := range pulses {
		p := &pulses[i]
		more := p.pace / poly.GCD(period, p.pace)
		if !p.isSteady() || more > (end-now)/period {
			return 0, 0
		}
		period *= more
	}
	return period, (end - now) / period
}

func nextTick(pulses []pulse, from int64) int64 {
	next := int64(math.MaxInt64)
	for i := range pulses {
		if tick := pulses[i].next(from); tick <= pulses[i].last() {
			next = min(next, tick)
		}
	}
	return next
}

// readTicks counts ticks one by one, but for long gaps.
func readTicks(pulses []pulse, now, end int64) (m Meter) {
	var buffer [chunkTicks]int64
	for now = nextTick(pulses, now); now < end; now = nextTick(pulses, now+chunkTicks) {
		words := buffer[:min(chunkTicks, end-now)]
		clear(words)
		for i := range pulses {
			pulses[i].addTo(words, now)
		}
		for _, n := range words {
			m.Words += n
			m.Busy += min(n, 1)
			m.Peak = max(m.Peak, n)
			m.crest = max(m.crest, m.Words)
		}
	}
	return m
}
