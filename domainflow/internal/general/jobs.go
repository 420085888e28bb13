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

// A jobCounter counts the jobs of each PE, given in order of tick. A job is the values of one point in one tick.
type jobCounter struct {
	counts []peCount
	number *poly.Affine // of a point's PE
	pes    [maxLanes]int64
}

func (e *Engine) newJobCounter() *jobCounter {
	number, _ := e.Grid.Numbering(new(poly.Point))
	return &jobCounter{counts: make([]peCount, e.Grid.Size), number: number}
}

// add counts the values of some points that are the first of their jobs.
func (c *jobCounter) add(points *lanes, opens *[maxLanes]bool, tick int64) {
	points.eval(c.pes[:], c.number)
	for lane, opens := range opens[:points.count] {
		if opens {
			c.counts[c.pes[lane]].add(uint32(tick))
		}
	}
}

func (c *jobCounter) jobs() mapping.Jobs {
	n := len(c.counts)
	jobs := mapping.Jobs{Count: make([]int64, n), Busy: make([]int64, n), Peak: make([]int64, n)}
	for i, pe := range c.counts {
		jobs.Count[i], jobs.Busy[i], jobs.Peak[i] = int64(pe.jobs), int64(pe.busy), int64(pe.peak)
	}
	return jobs
}

// Jobs implements [mapping.Schedule]. A run counts its own, since that hides behind its waits for memory.
func (e *Engine) Jobs(through int64) mapping.Jobs {
	counter, batch := e.newJobCounter(), newLanes(e.box.rank)
	var points [maxLanes]uint32
	var opens [maxLanes]bool
	for tick := range min(through, e.cycles) + 1 {
		job := int64(-1)
		for next, end := e.starts[tick], e.starts[tick+1]; next < end; {
			n := copy(points[:], e.eventPoint[next:end])
			for lane, point := range points[:n] {
				computed := int(e.eventPiece[next]) < len(e.domain.Equations)
				opens[lane], job = computed && int64(point) != job, int64(point)
				next++
			}
			batch.setPoints(&e.box, points[:n])
			counter.add(&batch, &opens, tick)
		}
	}
	return counter.jobs()
}
