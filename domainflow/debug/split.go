package debug

import (
	"cmp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/systole/systole/internal/task"
	"github.com/systole/systole/trace"
)

// splitEvents is the fewest events that are worth a second goroutine.
var splitEvents uint64 = 1 << 23

// lockstepInParts is [comparison.lockstep] on both halves of the run at once, where that may work.
func (c *comparison) lockstepInParts() (done bool, err error) {
	halves := c.halves()
	if halves == nil {
		return c.lockstep(nil), nil
	}
	parts := make([]*comparison, len(halves))
	inStep := make([]bool, len(halves))
	var group errgroup.Group
	for i, ticks := range halves {
		parts[i] = c.fork()
		parts[i].readOnly(ticks)
		group.Go(task.Guard(func() error {
			inStep[i] = parts[i].lockstep(nil)
			return nil
		}))
	}
	if err := group.Wait(); err != nil || slices.Contains(inStep, false) {
		return false, err
	}
	for _, part := range parts {
		c.absorb(part)
	}
	return true, nil
}

// halves returns nil if the traces are small, or do not look like two runs on one timetable.
// More parts would cost too much memory, as each holds what two readers remember.
func (c *comparison) halves() []trace.TickRange {
	want, got := &c.want.info, &c.got.info
	needsAll := func(k class) bool { return !k.skip && (k.byOrder || !k.kind.HasValue()) }
	if c.watch != nil || want.Ticks != got.Ticks || want.Events != got.Events ||
		c.mayLackAny(c.want) || c.mayLackAny(c.got) || slices.ContainsFunc(c.lead.classes, needsAll) {
		return nil
	}
	ticks := want.Ticks
	if want.Events.Total() < splitEvents || ticks.First == ticks.Last || runtime.GOMAXPROCS(0) == 1 {
		return nil
	}
	middle := ticks.First + (ticks.Last-ticks.First)/2
	return []trace.TickRange{{First: ticks.First, Last: middle}, {First: middle + 1, Last: ticks.Last}}
}

// fork returns a comparison on the same terms that has found nothing, and may run beside c.
func (c *comparison) fork() *comparison {
	f := *c
	f.want, f.got = new(*c.want), new(*c.got)
	f.lead, f.other = f.sides()[c.lead.index], f.sides()[c.other.index]
	f.findings = newFindings(len(c.classes))
	f.regions = make([]*region, len(c.classes))
	f.places = nil
	return &f
}

// readOnly narrows both traces to some ticks.
func (c *comparison) readOnly(ticks trace.TickRange) {
	for _, s := range c.sides() {
		before := cmp.Or(s.read.Ticks, &ticks)
		s.read.Ticks = &trace.TickRange{First: max(before.First, ticks.First), Last: min(before.Last, ticks.Last)}
	}
}

// absorb adds what a fork has found in lockstep, where every event has a partner.
func (c *comparison) absorb(part *comparison) {
	for i, s := range c.sides() {
		s.err = cmp.Or(s.err, part.sides()[i].err)
	}
	c.changed += part.changed
	c.partial = c.partial || part.partial
	c.shifted = c.shifted || part.shifted
	c.first = earlier(c.first, part.first)
	c.earliest = append(c.earliest, part.earliest...)
	c.outputs.count += part.outputs.count
	c.outputs.listed = append(c.outputs.listed, part.outputs.listed...)
	for i := range c.scores {
		c.scores[i].add(&part.scores[i])
	}
}
