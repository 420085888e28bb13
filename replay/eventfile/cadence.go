package eventfile

import (
	"fmt"
	"math/bits"

	"github.com/systole/systole/trace"
)

// maxCadences bounds the changes of period whose times a trace keeps.
const maxCadences = 1 << 12

// noteTime keeps the time of the next tick, which is that of the step.
func (s *sampler) noteTime() {
	time := s.file.Time
	if n := len(s.cadences); n > 0 && s.cadences[n-1].Ticks.Last+1 == s.next {
		c := &s.cadences[n-1]
		if c.Ticks.First == c.Ticks.Last {
			c.Period = time - c.Start
		}
		if c.Start+(s.next-c.Ticks.First)*c.Period == time {
			c.Ticks.Last = s.next
			return
		}
	}
	if len(s.cadences) < maxCadences {
		s.cadences = append(s.cadences, trace.Cadence{Ticks: trace.TickRange{First: s.next, Last: s.next}, Start: time})
	}
}

func (s *sampler) timeText() string {
	if s.file.Timescale == 0 {
		return fmt.Sprint(s.file.Time)
	}
	return s.file.Timescale.Times(s.file.Time)
}

// describeClock gives the run the times of its ticks.
func (s *sampler) describeClock(run *trace.Run) {
	if s.period > 0 {
		s.cadences = []trace.Cadence{{Ticks: trace.TickRange{Last: s.file.Time / s.period}, Period: s.period}}
	}
	if len(s.cadences) == 1 {
		if over, length := bits.Mul64(s.cadences[0].Period, uint64(s.file.Timescale)); over == 0 {
			run.TickLength = trace.Femtoseconds(length)
		}
	}
	scale := splitTimescale(s.file.Timescale)
	if over, _ := bits.Mul64(s.file.Time, scale.count); over > 0 {
		return
	}
	for i := range s.cadences {
		s.cadences[i].Start *= scale.count
		s.cadences[i].Period *= scale.count
	}
	run.Source.TimeUnit = scale.unit
	run.Source.Clock = s.cadences
}
