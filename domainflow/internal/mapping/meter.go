package mapping

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/systole/systole/domainflow/internal/poly"
)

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
	shifts []shift
	known  map[string][]Meter

	key, lastKey []byte
	lastRead     []Meter
	active       []pulse
}

// A shift is a load that is under way.
type shift struct {
	*load
	zero     int64      // the tick from which its pulses count
	progress []progress // by meter, once a window has been read
}

// progress is how many of a meter's pulses have begun, and those that may not have ended.
type progress struct {
	begun int
	going []*pulse
}

func newTimeline(meters int) *timeline {
	return &timeline{meters: make([]Meter, meters), known: map[string][]Meter{}}
}

// begin counts the ticks before zero, and adds a load from there on.
func (t *timeline) begin(l *load, zero int64) {
	t.countUntil(zero)
	t.shifts = append(t.shifts, shift{load: l, zero: zero})
}

// countUntil counts the window that ends before a tick.
func (t *timeline) countUntil(end int64) {
	if end <= t.now {
		return
	}
	t.shifts = slices.DeleteFunc(t.shifts, func(s shift) bool { return s.zero+s.last < t.now })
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
	read := make([]Meter, len(t.meters))
	for meter := range read {
		t.active = t.active[:0]
		for i := range t.shifts {
			t.active = t.shifts[i].appendPulses(t.active, meter, t.now, end)
		}
		read[meter] = readPulses(t.active, t.now, end)
	}
	return read
}

// appendPulses appends those of a meter that reach into a window, with the timeline's ticks.
func (s *shift) appendPulses(active []pulse, meter int, from, end int64) []pulse {
	if s.pulsesOf(meter) == nil {
		return active
	}
	if s.progress == nil {
		s.progress = make([]progress, len(s.pulses))
	}
	at, pulses := &s.progress[meter], s.pulses[meter]
	for ; at.begun < len(pulses) && s.zero+pulses[at.begun].first < end; at.begun++ {
		at.going = append(at.going, &pulses[at.begun])
	}
	at.going = slices.DeleteFunc(at.going, func(p *pulse) bool { return s.zero+p.last() < from })
	for _, p := range at.going {
		active = append(active, *p)
		active[len(active)-1].first += s.zero
	}
	return active
}

// readPulses counts the ticks from now until end. It reorders the pulses, and overwrites some.
func readPulses(pulses []pulse, now, end int64) (m Meter) {
	slices.SortFunc(pulses, byFirstTick)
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
