package debug

import (
	"cmp"
	"errors"
	"hash/maphash"
	"slices"
	"sync"

	"github.com/systole/systole/domainflow/internal/poly"
	"github.com/systole/systole/trace"
)

// An Overlay lays one trace over another, to show which values of the second have
// changed. It pairs events and compares values as [Diff] does, whatever their
// mappings. Its methods may be called from several goroutines at once.
type Overlay struct {
	terms   *comparison // which each call forks
	graph   func() (*Graph, error)
	ticks   []trace.TickRange
	shifted bool
}

// NewOverlay reads both traces, and is good until either is closed. Of the options
// it takes only the tolerance and the filter.
func NewOverlay(want, got *trace.Reader, opts DiffOptions) (o *Overlay, err error) {
	defer poly.Recover(&err)
	o = &Overlay{terms: newComparison(want, got, DiffOptions{Tolerance: opts.Tolerance, Filter: opts.Filter})}
	o.graph = sync.OnceValues(func() (*Graph, error) {
		if o.terms.got.hasProgram() {
			return NewGraph(got)
		}
		return NewGraph(want)
	})
	c := o.watch(func(r *keyedRow, _ int, _ trace.Value) { o.addTick(r.tick) })
	if err := c.pairAll(); err != nil {
		return nil, err
	}
	o.shifted = c.shifted
	o.sortTicks()
	return o, errors.Join(c.want.err, c.got.err)
}

// watch returns a fresh comparison that gives visit each changed value of got.
func (o *Overlay) watch(visit func(r *keyedRow, i int, want trace.Value)) *comparison {
	c := o.terms.fork()
	c.lead, c.other = c.got, c.want
	c.watch = visit
	return c
}

func (o *Overlay) addTick(tick uint64) {
	last := len(o.ticks) - 1
	if last >= 0 && tick-o.ticks[last].Last <= 1 {
		o.ticks[last].Last = tick
		return
	}
	o.ticks = append(o.ticks, trace.TickRange{First: tick, Last: tick})
}

// sortTicks merges the ranges that several passes have added.
func (o *Overlay) sortTicks() {
	added := o.ticks
	slices.SortFunc(added, func(a, b trace.TickRange) int { return cmp.Compare(a.First, b.First) })
	o.ticks = nil
	for _, ticks := range added {
		if last := len(o.ticks) - 1; last >= 0 && ticks.First <= o.ticks[last].Last+1 {
			o.ticks[last] = including(o.ticks[last], ticks.Last)
		} else {
			o.ticks = append(o.ticks, ticks)
		}
	}
}

// Ticks returns, in order, the ticks of got in which a value has changed. The
// caller must not change them.
func (o *Overlay) Ticks() []trace.TickRange { return o.ticks }

// Changes are the changed values of got in some ticks. The zero value has none.
type Changes struct {
	seed maphash.Seed
	want map[uint64]trace.Value // by a hash of got's event, which is large
}

// Len returns the number of changes.
func (c Changes) Len() int { return len(c.want) }

// Want returns the value that the first trace has instead, if an event of got has changed.
func (c Changes) Want(e *trace.Event) (want trace.Value, changed bool) {
	if len(c.want) > 0 {
		want, changed = c.want[maphash.Comparable(c.seed, *e)]
	}
	return want, changed
}

// Changes finds the changes in some ticks of got. If both traces have their events
// in the same ticks and order it reads only those ticks, and otherwise all.
// Cuts and damage are left for [NewOverlay] to report.
func (o *Overlay) Changes(ticks trace.TickRange) (changes Changes, err error) {
	defer poly.Recover(&err)
	at, _ := slices.BinarySearchFunc(o.ticks, ticks.First, func(r trace.TickRange, tick uint64) int { return cmp.Compare(r.Last, tick) })
	if at == len(o.ticks) || !ticks.Overlaps(o.ticks[at]) {
		return Changes{}, nil
	}
	changes = Changes{maphash.MakeSeed(), map[uint64]trace.Value{}}
	c := o.watch(func(r *keyedRow, i int, want trace.Value) {
		if ticks.Contains(r.tick) {
			changes.want[maphash.Comparable(changes.seed, r.event(i))] = want
		}
	})
	if !o.shifted {
		c.readOnly(ticks)
	}
	return changes, c.pairAll()
}

// Operands returns, for each of some events of got, what it read as both traces
// have it, in the order of [Graph.Steps]. If neither trace has a program, the error is [ErrNoProgram].
func (o *Overlay) Operands(events ...trace.Event) (operands [][]Pair, err error) {
	defer poly.Recover(&err)
	g, err := o.graph()
	if err != nil {
		return nil, err
	}
	_, nodes := g.plan(events)
	ticks := ticksOf(events)
	pairs := o.terms.lookUp(slices.Concat(nodes...), [2]trace.TickRange{ticks, ticks})
	for _, reads := range nodes {
		operands = append(operands, pairs[:len(reads):len(reads)])
		pairs = pairs[len(reads):]
	}
	return operands, nil
}
