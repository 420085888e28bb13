package replay

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"time"

	"github.com/systole/systole/replay/internal/influx"
	"github.com/systole/systole/trace"
)

// maxTime is the latest time that InfluxDB stores, and its negative the earliest.
const maxTime = math.MaxInt64 - 1

// chooseStride settles how far apart ticks are. A tick's own length wins over the
// default. Simulated time cannot be stretched to make room for a tick's events,
// so tags then keep apart those that it has no nanosecond for.
func (p *plan) chooseStride() {
	switch length := p.info.Run.TickLength; {
	case length > 0 && p.Stride == 0:
		p.tickLength = length
		p.Stride = int64(max(length/trace.Nanosecond, 1))
	case p.Schema == Compact:
		p.Stride = cmp.Or(p.Stride, defaultStride)
	default:
		p.Stride = 1
	}
}

// recordedStride is the stride as the run's point has it: 0 for simulated time.
func (p *plan) recordedStride() int64 {
	if p.tickLength > 0 {
		return 0
	}
	return p.Stride
}

func (p *plan) sharesNanoseconds() bool { return p.tickLength > 0 && p.tickLength < trace.Nanosecond }

// elapsed returns the nanoseconds from tick 0 to a tick, saturating, and how
// many earlier ticks share that nanosecond.
func (p *plan) elapsed(tick uint64) (nanoseconds uint64, sub int64) {
	length, unit := uint64(p.Stride), uint64(1)
	if p.tickLength > 0 {
		length, unit = uint64(p.tickLength), uint64(trace.Nanosecond)
	}
	high, low := bits.Mul64(tick, length)
	switch {
	case high >= unit:
		return math.MaxUint64, 0
	case unit == 1:
		return low, 0
	}
	nanoseconds, rest := bits.Div64(high, low, unit)
	return nanoseconds, int64(rest / length)
}

// place returns the time of a tick, and its tag sub.
func (p *plan) place(tick uint64) (time, sub int64) {
	nanoseconds, sub := p.elapsed(tick)
	return p.start + int64(nanoseconds), sub
}

// position says how event i of a segment is kept apart from the others of its
// tick: by a tag, and by nanoseconds from the tick's time. So are the events
// after it, fit in all, but for a nanosecond each in the compact schema.
func (p *plan) position(s *segment, i int) (repeat, offset int64, fit int) {
	fit = len(s.values) - i
	seq := s.seq + int64(i)
	switch {
	case p.Schema == Element:
		return s.seq, 0, fit
	case p.tickLength == 0:
		return 0, seq, fit
	}
	offset = seq % p.Stride
	return seq / p.Stride, offset, int(min(int64(fit), p.Stride-offset))
}

// period returns the times of the points in some ticks.
func (p *plan) period(ticks trace.TickRange) influx.Period {
	first, _ := p.place(ticks.First)
	last, _ := p.place(ticks.Last)
	return influx.Period{First: first, Last: last + min(p.Stride-1, maxTime-max(last, 0))}
}

// setStart moves tick 0 to a time, if every point then has a time that can be stored.
func (p *plan) setStart(start time.Time) error {
	if start.IsZero() {
		start = time.Unix(0, 0)
	}
	p.Start = start.UTC()
	p.start = start.UnixNano()
	if start.Before(time.Unix(0, -maxTime)) || start.After(time.Unix(0, maxTime-p.points.Summary)) {
		return refuse("the start %s is outside InfluxDB's years, 1678 to 2261", formatTime(start))
	}
	return p.checkTimes()
}

// checkTimes refuses the points so far if the last has no time that can be stored.
func (p *plan) checkTimes() error {
	tick := max(p.ticks.Last, p.intervals.starts.Last)
	last, _ := p.elapsed(tick)
	room := maxTime - max(p.start, 0) - p.maxSeq
	if p.tickLength > 0 {
		room -= p.Stride - 1
	}
	if room >= 0 && last <= uint64(room) && (tick <= math.MaxInt64 || p.tickLength == 0) {
		return nil
	}
	each := fmt.Sprint(p.Stride, " ns")
	advice := "select earlier ticks with --ticks"
	if p.tickLength > 0 {
		each = p.tickLength.String()
	} else if p.Stride > 1 {
		advice = "use a smaller --stride, or " + advice
	}
	return refuse("the time of tick %d overflows int64, at %s a tick from %s; %s", tick, each, formatTime(p.Start), advice)
}

// checkStride refuses the events so far if a tick has more than the stride has room for.
func (p *plan) checkStride() error {
	if p.maxSeq < p.Stride {
		return nil
	}
	stride := int64(10)
	for stride <= p.maxSeq {
		stride *= 10
	}
	return refuse("tick %d needs a stride of at least %d nanoseconds, not %d; use --stride %d", p.busiest, p.maxSeq+1, p.Stride, stride)
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
