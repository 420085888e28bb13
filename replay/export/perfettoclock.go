package export

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/systole/systole/trace"
)

// maxNanos keeps every nanosecond distinct in a JSON reader's float64.
const maxNanos = 1000 << 42

// A clock turns ticks into Perfetto's time, which it counts in nanoseconds.
type clock struct {
	origin uint64             // the tick at time 0
	length trace.Femtoseconds // of a tick, as shown
	span   uint64             // how many ticks fit after the origin
}

func newClock(s *selection) (clock, error) {
	c := clock{length: cmp.Or(s.reader.Info().Run.TickLength, trace.Microsecond)}
	for s.values > 0 && c.length < trace.Nanosecond { // or a PE's slices would have no width
		c.length *= 1000
	}
	c.span = math.MaxUint64
	if high, low := bits.Mul64(maxNanos, uint64(trace.Nanosecond)); high < uint64(c.length) {
		c.span, _ = bits.Div64(high, low, uint64(c.length))
	}
	if s.ticks.Last >= c.span {
		c.origin = s.ticks.First
	}
	if s.ticks.Last-c.origin >= c.span {
		return c, fmt.Errorf("ticks %d:%d are more than the %d that Perfetto can tell apart: %s", s.ticks.First, s.ticks.Last, c.span, narrowHint)
	}
	return c, nil
}

// notes says how the times differ from those of a run whose ticks have a length, or 0.
func (c *clock) notes(tickLength trace.Femtoseconds) (notes []string) {
	if c.origin > 0 {
		notes = append(notes, fmt.Sprintf("time 0 is first_tick %d", c.origin))
	}
	if tickLength > 0 && tickLength != c.length {
		notes = append(notes, fmt.Sprintf("a tick of %v is shown as %v", tickLength, c.length))
	}
	return notes
}

// An instant is a time since the origin.
type instant struct {
	nanos int64
	rest  trace.Femtoseconds // less than a nanosecond
}

// at returns when a tick begins. It must be within the span.
func (c *clock) at(tick uint64) instant {
	high, low := bits.Mul64(tick-c.origin, uint64(c.length))
	nanos, rest := bits.Div64(high, low, uint64(trace.Nanosecond))
	return instant{int64(nanos), trace.Femtoseconds(rest)}
}

// between returns the period from the start of one tick to that of another.
// It is in whole nanoseconds, so that slices still nest when Perfetto has rounded them.
func (c *clock) between(begin, end uint64) period { return period{c.at(begin).nanos, c.at(end).nanos} }

// appendMicros appends t in the format's unit.
func (t instant) appendMicros(b []byte) []byte {
	b = strconv.AppendInt(b, t.nanos/1000, 10)
	switch n := t.nanos % 1000; {
	case t.rest > 0:
		return append(b, strings.TrimRight(fmt.Sprintf(".%03d%06d", n, uint64(t.rest)), "0")...)
	case n > 0:
		return append(b, '.', byte('0'+n/100), byte('0'+n/10%10), byte('0'+n%10))
	}
	return b
}

// A period is the nanoseconds from begin up to end.
type period struct{ begin, end int64 }

// clearance is the nanoseconds by which a part of a tick ends early. Readers
// round a fraction of a microsecond in a time and again in a duration, and must
// not find that a slice overlaps the next or outlasts the one around it.
const clearance = 2

// part returns the ith of n equal parts.
func (d period) part(i, n int) period {
	length := d.end - d.begin
	p := period{d.begin + length*int64(i)/int64(n), d.begin + length*int64(i+1)/int64(n)}
	if n > 1 && p.end-p.begin > clearance {
		p.end -= clearance
	}
	return p
}
