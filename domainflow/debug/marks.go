package debug

import (
	"slices"

	"github.com/systole/systole/trace"
)

func markKinds() []trace.Kind { return []trace.Kind{trace.Arrival, trace.Completion} }

// hasJobIDs reports whether any arrival or completion has an id.
func hasJobIDs(r *trace.Reader) bool {
	for row, err := range r.Rows(trace.Filter{Kinds: markKinds()}) {
		if err == nil && row.First.HasJob {
			return true
		}
	}
	return false
}

// A jobKey says what pairs the arrivals and completions that have ids.
type jobKey int

const (
	byID      jobKey = iota
	byArrival        // the job's place among the arrivals at its resource
	ignoringIDs
)

// chooseJobKey settles how jobs are paired.
func (c *comparison) chooseJobKey() jobKey {
	want, got := hasJobIDs(c.want.r), hasJobIDs(c.got.r)
	switch {
	case want != got:
		c.caveatf("only one trace has job ids, so arrivals and completions were paired by their order")
		return ignoringIDs
	case !c.opts.JobsByOrder:
		return byID
	case want && (c.want.hasGaps() || c.got.hasGaps()):
		c.caveatf("jobs cannot be counted where events are left out, so they were paired by their ticks")
		return ignoringIDs
	}
	return byArrival
}

// A turnstile numbers jobs as they arrive at each resource, and holds those that are open.
type turnstile struct {
	arrivals map[trace.Resource]*uint64
	open     map[openJob][]uint64
}

type openJob struct {
	resource *uint64 // its count of arrivals
	id       uint64
}

// number returns the number of an event's job. A completion with no arrival has none.
func (t *turnstile) number(e *trace.Event) (n uint64, ok bool) {
	if t.open == nil {
		*t = turnstile{map[trace.Resource]*uint64{}, map[openJob][]uint64{}}
	}
	arrivals := t.arrivals[e.Resource]
	if arrivals == nil {
		arrivals = new(uint64)
		t.arrivals[e.Resource] = arrivals
	}
	job := openJob{arrivals, e.Job}
	numbers := t.open[job]
	switch {
	case e.Kind == trace.Arrival:
		*arrivals++
		t.open[job] = append(numbers, *arrivals)
		return *arrivals, true
	case len(numbers) == 0:
		return 0, false
	case len(numbers) == 1:
		delete(t.open, job)
	default:
		t.open[job] = numbers[1:]
	}
	return numbers[0], true
}

// jobOf returns what stands for the job of an arrival or a completion, if anything does.
func (c *comparison) jobOf(e *trace.Event, t *turnstile) (job uint64, ok bool) {
	switch {
	case !e.HasJob || c.jobKey == ignoringIDs:
		return 0, false
	case c.jobKey == byArrival:
		return t.number(e)
	}
	return e.Job, true
}

// forgiveReordering clears the moves of arrivals and completions that were paired
// by their order, where both traces have the same ticks after all. A host may
// report them in any order.
func (c *comparison) forgiveReordering() {
	suspects := make([]bool, len(c.classes))
	for _, k := range c.lead.classes {
		if !k.kind.HasValue() && c.scores[k.number].moved > 0 {
			suspects[k.number] = true
		}
	}
	if !slices.Contains(suspects, true) {
		return
	}
	var sums [2][]uint64
	for i, s := range c.sides() {
		sums[i] = make([]uint64, len(c.classes))
		for r := range c.rows(s, suspects, nil) {
			sums[i][r.class.number] += mix(scramble(r.tick), r.job)
		}
	}
	for i, suspect := range suspects {
		if suspect && sums[wantSide][i] == sums[gotSide][i] {
			c.scores[i] = score{compared: c.scores[i].compared}
		}
	}
}
