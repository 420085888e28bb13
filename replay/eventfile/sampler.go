package eventfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/replay/internal/bind"
	"github.com/systole/systole/replay/internal/vcd"
	"github.com/systole/systole/trace"
)

// maxHeld bounds the periods for which a valid may stay set with nothing
// changing, since a few bytes of a file could otherwise ask for 2⁶⁴ samples.
const maxHeld = 1 << 24

// A condition is a bit, and the value at which it holds.
type condition struct {
	bit    *vcd.Slice
	active uint64
}

// A line is the signals of one tap.
type line struct {
	probe  *bind.Probe
	tap    *bind.Tap
	coords []int64 // for its patterns
	data   *vcd.Slice
	valid  []condition

	held     trace.Value // in a timed probe, the latest sample
	holding  bool
	wasKnown bool // whether the valid has been anything but x or z
}

// An instant is the side of a time step on which signals are read.
type instant bool

const (
	beforeStep instant = true
	afterStep  instant = false
)

func (at instant) read(s *vcd.Slice) (bits uint64, known bool) {
	if at == beforeStep {
		return s.Before()
	}
	return s.Now()
}

// A sampler reads a waveform's lines at each tick.
type sampler struct {
	im           *importer
	file         *vcd.Reader
	clock, reset condition // with no bit if there is none
	period       uint64    // in the file's unit, if ticks are periods
	lines        []*line

	active []*line // those that are valid
	stale  bool    // whether active, or the value of a timed line, may have changed

	next     uint64 // the tick
	cadences []trace.Cadence
	lastEdge uint64 // its time
	interval uint64 // between the last two edges
	paused   bool   // whether dumping has been off since then
	firstGap string // when it first was
}

func newSampler(im *importer, file *vcd.Reader) (s *sampler, err error) {
	s = &sampler{im: im, file: file, stale: true}
	if im.opts.Reset != "" {
		s.reset, err = s.findCondition(im.opts.Reset, nil)
		if err != nil {
			return nil, fmt.Errorf("--reset: %w", err)
		}
		s.reset.bit.Notice()
	}
	if im.opts.Clock == "" {
		return s, s.choosePeriod()
	}
	if im.opts.Period != "" {
		return nil, errors.New("--period is for a file with no clock; give it or --clock")
	}
	s.clock, err = s.findCondition(im.opts.Clock, nil)
	if err != nil {
		return nil, fmt.Errorf("--clock: %w", err)
	}
	return s, nil
}

// isOwnExport reports whether package export wrote the file.
func (s *sampler) isOwnExport() bool { return strings.HasPrefix(s.file.Version+" ", "systole ") }

func (s *sampler) choosePeriod() error {
	period, err := parsePeriod(s.im.opts.Period)
	if err != nil {
		return err
	}
	if period.count == 0 && s.isOwnExport() { // which leaves out the ticks in which nothing changes
		period.count = 1
		if _, length, said := strings.Cut(s.file.Version, "; one tick is "); said {
			period, _ = parseMoment(length, 0) // or else each step is a tick
		}
	}
	scale := uint64(s.file.Timescale)
	switch {
	case period.unit == 0:
		s.period = period.count
	case scale == 0:
		return errors.New("the file has no $timescale, so give the period as a bare number")
	case period.count%scale != 0:
		return fmt.Errorf("the period is not a multiple of the file's unit, %v", s.file.Timescale)
	default:
		s.period = period.count / scale
	}
	return nil
}

func (s *sampler) sampleAll() error {
	f := s.file
	for steps := 1; f.Step(); steps++ {
		if steps%checkEvery == 0 && s.im.ctx.Err() != nil {
			return s.im.ctx.Err()
		}
		if f.Resumed && steps > 1 { // even if it was off only within the step
			s.pause()
		}
		if s.clock.bit != nil {
			s.sampleEdge()
		} else if err := s.sampleStep(); err != nil {
			return err
		}
		if f.Off {
			s.pause()
		}
	}
	if err := cmp.Or(f.Err(), s.im.ctx.Err()); err != nil {
		return err
	}
	if s.next == 0 && s.clock.bit != nil && f.Ending == vcd.Whole {
		return fmt.Errorf("--clock: %s has no edge in the file", s.clock.bit.Name)
	}
	for _, p := range s.im.model.Probes {
		p.Pause(s.next, f.Off || f.Ending == vcd.Cut)
	}
	return nil
}

// sampleEdge samples what flip-flops saw, if the step has an edge of the clock.
func (s *sampler) sampleEdge() {
	f := s.file
	before, wasKnown := s.clock.bit.Before()
	now, isKnown := s.clock.bit.Now()
	if isKnown && now == s.clock.active && (!wasKnown || before != now) && !f.Resumed {
		if s.paused && s.interval > 0 { // the clock went on unseen
			s.next += max((f.Time-s.lastEdge)/s.interval, 1) - 1
		} else if s.next > 0 {
			s.interval = f.Time - s.lastEdge
		}
		s.lastEdge = f.Time
		s.noteTime()
		s.sample(beforeStep)
	}
	s.stale = s.stale || f.Changed
}

// sampleStep samples a file that has no clock.
func (s *sampler) sampleStep() error {
	f := s.file
	if s.period > 0 {
		if err := s.sampleHeld(f.Time/s.period + min(f.Time%s.period, 1)); err != nil {
			return err
		}
	}
	s.stale = s.stale || f.Changed
	if !f.Off && !f.Partial && (s.period == 0 || f.Time%s.period == 0) {
		s.noteTime()
		s.sample(afterStep)
	}
	return nil
}

// sampleHeld samples the periods that began between the last step and this one.
func (s *sampler) sampleHeld(end uint64) error {
	for s.next < end && !s.file.Resumed && !s.paused {
		s.sample(beforeStep)
		if len(s.active) == 0 {
			break
		}
		if end-s.next > maxHeld {
			return s.file.Pos().Errorf("%s is valid and unchanged for more than %s periods; is the period right?", s.active[0].data.Name, words.Commas(maxHeld))
		}
		if err := s.im.ctx.Err(); err != nil {
			return err
		}
	}
	s.next = end
	return nil
}

func (s *sampler) pause() {
	if s.paused {
		return
	}
	s.paused = true
	s.stale = true
	s.firstGap = cmp.Or(s.firstGap, s.timeText())
	for _, l := range s.lines {
		l.holding = false
	}
	for _, p := range s.im.model.Probes {
		p.Pause(s.next, true)
	}
}

// sample takes the samples of the next tick.
func (s *sampler) sample(at instant) {
	if s.stale {
		s.refresh(at)
	}
	for _, l := range s.active {
		l.tap.Add(s.next, l.read(at))
	}
	s.next += min(^s.next, 1)
	s.paused = false
}

// refresh finds the lines that are valid, and samples the timed ones that have changed.
func (s *sampler) refresh(at instant) {
	s.stale = false
	s.active = s.active[:0]
	inReset := false
	if s.reset.bit != nil {
		level, known := at.read(s.reset.bit)
		inReset = !known || level == s.reset.active
	}
	for _, l := range s.lines {
		if l.valid != nil {
			if !inReset && s.isValid(l, at) {
				s.active = append(s.active, l)
			}
		} else if v := l.read(at); !l.holding || v != l.held {
			l.held = v
			l.holding = true
			l.tap.Add(s.next, v)
		}
	}
}

// isValid takes x and z as not valid, as an if in Verilog does.
func (s *sampler) isValid(l *line, at instant) bool {
	var unknown *vcd.Slice
	for _, c := range l.valid {
		level, known := at.read(c.bit)
		if !known {
			unknown = c.bit
		} else if level != c.active {
			l.wasKnown = true
			return false
		}
	}
	if unknown != nil && l.wasKnown { // before that, it has only not been reset
		s.im.notes.Addf(sheet.Pos{}, "%s is x or z at time %s; such samples are taken as not valid", unknown.Name, s.timeText())
	}
	l.wasKnown = unknown == nil
	return unknown == nil
}

func (l *line) read(at instant) trace.Value {
	word, known := at.read(l.data)
	switch {
	case !known:
		return trace.Unknown()
	case l.data.IsReal():
		return l.probe.Adopt(trace.Float(math.Float64frombits(word)))
	}
	return l.probe.Decode(word, l.data.Width)
}
