package viewer

import (
	"context"
	"errors"

	"github.com/systole/systole/trace"
)

var markKinds = []trace.Kind{trace.Arrival, trace.Completion}

// queues are the resources that have arrivals or completions. Those come in no
// order of tick, so they are summed by bucket, in any order.
type queues struct {
	reader   *trace.Reader
	scale    scale
	all      []queue
	bySeries []int
}

type queue struct {
	resource trace.Resource
	hasIDs   bool
	before   []int64   // the jobs present as each bucket begins; until finish, its change
	mean     []float64 // the jobs present, on average, in each bucket
}

// queuedResources lists the resources that have arrivals or completions.
func queuedResources(series []trace.Series) []trace.Resource {
	var resources []trace.Resource
	seen := map[trace.Resource]bool{}
	for _, s := range series {
		if !s.Kind.HasValue() && !seen[s.Resource] {
			seen[s.Resource], resources = true, append(resources, s.Resource)
		}
	}
	return resources
}

func newQueues(r *trace.Reader, ticks trace.TickRange) *queues {
	resources := queuedResources(r.Series())
	q := &queues{reader: r, scale: newScale(ticks, min(chartBuckets, queueBuckets/max(len(resources), 1)))}
	places := map[trace.Resource]int{}
	for i, resource := range resources {
		places[resource] = i
		q.all = append(q.all, queue{resource: resource, before: make([]int64, q.scale.count()), mean: make([]float64, q.scale.count())})
	}
	for _, s := range r.Series() {
		q.bySeries = append(q.bySeries, places[s.Resource])
	}
	return q
}

// change returns what a row of arrivals or completions adds to the jobs present.
func change(row *trace.Row) int64 {
	if row.First.Kind == trace.Completion {
		return -int64(row.Len())
	}
	return int64(row.Len())
}

func (q *queues) add(row *trace.Row) {
	one, tick := &q.all[q.bySeries[row.Series]], row.First.Tick
	b := q.scale.bucket(tick)
	one.hasIDs = one.hasIDs || row.First.HasJob
	one.before[b] += change(row)
	one.mean[b] += float64(change(row)) * (1 - float64(tick-q.scale.first(b))/q.scale.length(b))
}

func (q *queues) finish() {
	for _, one := range q.all {
		var jobs int64
		for b, more := range one.before {
			one.before[b] = jobs
			one.mean[b] += float64(jobs)
			jobs += more
		}
	}
}

// jobsAt returns the jobs present at each queue in a tick. It reads one bucket at most.
func (q *queues) jobsAt(ctx context.Context, tick uint64) ([]int64, error) {
	if len(q.all) == 0 {
		return nil, nil
	}
	jobs, b := make([]int64, len(q.all)), q.scale.bucket(tick)
	for i := range jobs {
		jobs[i] = q.all[i].before[b]
	}
	for row, err := range q.reader.Rows(trace.Filter{Kinds: markKinds, Ticks: &trace.TickRange{First: q.scale.first(b), Last: tick}}) {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return jobs, err
		}
		jobs[q.bySeries[row.Series]] += change(row)
	}
	return jobs, nil
}
