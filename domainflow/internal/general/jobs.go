package general

import (
	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/poly"
)

type peCount struct {
	jobs, busy, peak uint32
	tick, inTick     uint32 // the last with a job, and its jobs
}

func (c *peCount) add(tick uint32) {
	c.jobs++
	if c.tick != tick {
		c.tick, c.inTick = tick, 0
		c.busy++
	}
	c.inTick++
	c.peak = max(c.peak, c.inTick)
}

// Jobs implements [mapping.Schedule]. A job is the values of one point in one tick.
func (e *Engine) Jobs(through int64) mapping.Jobs {
	counts := make([]peCount, e.Grid.Size)
	number, _ := e.Grid.Numbering(new(poly.Point))
	batch, equations := newLanes(e.box.rank), uint16(len(e.domain.Equations))
	var points, ticks [maxLanes]uint32
	var pes [maxLanes]int64
	flush := func(n int) {
		batch.setPoints(&e.box, points[:n])
		batch.eval(pes[:], number)
		for lane, pe := range pes[:n] {
			counts[pe].add(ticks[lane])
		}
	}
	n := 0
	for tick := range min(through, e.cycles) + 1 {
		job := int64(-1)
		for i := e.starts[tick]; i < e.starts[tick+1] && e.eventPiece[i] < equations; i++ {
			if int64(e.eventPoint[i]) == job {
				continue
			}
			job, points[n], ticks[n] = int64(e.eventPoint[i]), e.eventPoint[i], uint32(tick)
			n++
			if n == maxLanes {
				flush(n)
				n = 0
			}
		}
	}
	flush(n)
	jobs := mapping.Jobs{Count: make([]int64, len(counts)), Busy: make([]int64, len(counts)), Peak: make([]int64, len(counts))}
	for i, c := range counts {
		jobs.Count[i], jobs.Busy[i], jobs.Peak[i] = int64(c.jobs), int64(c.busy), int64(c.peak)
	}
	return jobs
}
