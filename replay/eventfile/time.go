package eventfile

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/systole/systole/trace"
)

// A moment is a tick or a time as a log gives it.
type moment struct {
	count uint64             // in femtoseconds if there is a unit
	unit  trace.Femtoseconds // as written, or as much finer as makes it whole; 0 for a bare number
}

// parseMoment reads a tick, or a time such as 10 ns.
func parseMoment(text string, delimiter byte) (moment, error) {
	text = strings.TrimSpace(text) // %t pads, even in quotes
	if !strings.HasSuffix(text, "s") && !strings.HasSuffix(text, "S") {
		tick, err := parseTick(text, delimiter)
		return moment{count: tick}, err
	}
	text = strings.ToLower(text)
	if delimiter == ';' {
		text = strings.Replace(text, ",", ".", 1)
	}
	time, err := trace.ParseFemtoseconds(text)
	if err != nil {
		return moment{}, errors.New("is not a time such as 10 ns, in whole femtoseconds up to five hours")
	}
	unit := unitNamed(strings.TrimLeft(text, "0123456789."))
	for time%unit != 0 {
		unit /= 1000
	}
	return moment{uint64(time), unit}, nil
}

// unitNamed returns the length of a unit such as ns, or 0.
func unitNamed(name string) trace.Femtoseconds {
	if strings.ContainsAny(name, "0123456789") {
		return 0
	}
	unit, _ := trace.ParseFemtoseconds("1" + name)
	return unit
}

// A logClock turns the moments of a log into ticks, once all have been seen.
type logClock struct {
	finest trace.Femtoseconds
	bare   bool // whether a moment other than 0 has no unit
}

func (c *logClock) add(m moment) error {
	if m.unit == 0 {
		c.bare = c.bare || m.count > 0
	} else if c.finest == 0 || m.unit < c.finest {
		c.finest = m.unit
	}
	if c.bare && c.finest > 0 {
		return errors.New("mixes times that have a unit with times that have none")
	}
	return nil
}

// divisor returns what a moment's count is divided by to give its tick, and
// puts the length and the times of ticks in run.
func (c *logClock) divisor(period moment, run *trace.Run) (uint64, error) {
	switch {
	case period.unit > 0 && c.bare:
		return 0, errors.New("the period has a unit, but the times have none; give it as a bare number, in their unit")
	case period.unit == 0 && period.count > 0 && c.finest > 0:
		return 0, errors.New("the times have a unit, so the period needs one too, as in 10ns")
	}
	divisor := period.count
	if divisor == 0 {
		divisor = max(uint64(c.finest), 1)
	}
	if c.finest > 0 {
		run.TickLength = trace.Femtoseconds(divisor)
	}
	if c.finest > 0 && period.count == 0 { // within a period, a tick does not say when
		run.Source.TimeUnit = splitTimescale(c.finest).unit
		run.Source.Clock = []trace.Cadence{{Ticks: trace.TickRange{Last: math.MaxUint64}, Period: 1}}
	}
	return divisor, nil
}

// A timescale is a length of time such as 100 ps.
type timescale struct {
	count uint64
	unit  string
}

func splitTimescale(d trace.Femtoseconds) timescale {
	if d == 0 {
		return timescale{count: 1}
	}
	number, unit, _ := strings.Cut(d.String(), " ")
	count, _ := strconv.ParseUint(number, 10, 64)
	return timescale{count, unit}
}
