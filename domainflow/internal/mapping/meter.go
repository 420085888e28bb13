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

// maxWindows bounds the windows that a timeline keeps for reuse.
const maxWindows = 1 << 14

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
	words        []int64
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

// repeat begins the last load again so many times, each some ticks after the one before.
func (t *timeline) repeat(times, pitch int64) {
	for ; times > 0; times-- {
		last := t.shifts[len(t.shifts)-1]
		t.begin(last.load, last.zero+pitch)
		if slices.Equal(t.key, t.lastKey) {
			t.skip(times-1, pitch)
			return
		}
	}
}

// skip counts windows that are like the last, and moves on as if their loads had begun.
func (t *timeline) skip(windows, ticks int64) {
	if windows == 0 {
		return
	}
	for i := range t.meters {
		t.meters[i].repeat(t.lastRead[i], windows)
	}
	for i := range t.shifts {
		t.shifts[i].zero += windows * ticks
	}
	t.now += windows * ticks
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
		read[meter] = t.readPulses(t.active, t.now, end)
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
func (t *timeline) readPulses(pulses []pulse, now, end int64) (m Meter) {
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
			m.repeat(t.readTicks(going, now, now+period), times)
			now += period * times
			continue
		}
		now = min(nextTick(going, now), unchanged)
		until := min(now+chunkTicks(going), end)
		start(until)
		m.repeat(t.readTicks(going, now, until), 1)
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

// chunkTicks returns how many ticks to count at a time, so that looking at each pulse costs little beside that.
func chunkTicks(pulses []pulse) int64 { return min(256+64*int64(len(pulses)), 1<<18) }

// readTicks counts ticks one by one, but for long gaps.
func (t *timeline) readTicks(pulses []pulse, now, end int64) (m Meter) {
	chunk := chunkTicks(pulses)
	for now = nextTick(pulses, now); now < end; now = nextTick(pulses, now+chunk) {
		n := int(min(chunk, end-now))
		t.words = slices.Grow(t.words[:0], n)
		words := t.words[:n]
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
