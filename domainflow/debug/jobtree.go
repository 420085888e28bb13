package debug

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

// A Job is one request in a [JobTree].
type Job struct {
	ID uint64
	// Depth is 0 for the root, and 1 more than its parent's for any other.
	Depth int
	// Visits are in order of arrival, and name the job's parent. A job that the
	// trace has only as a parent has none.
	Visits []perfmonitor.Visit
}

// maxLinks bounds the links to parents that one pass holds.
var maxLinks = 1 << 21

// JobTree returns a job and its descendants. Each comes before its children, and
// they in order of arrival. A job with several parents is listed once.
func JobTree(r *trace.Reader, id uint64) ([]Job, error) {
	visits, err := visitsOf(r, descendants(r, id))
	if fatal(err) {
		return nil, err
	}
	if len(visits) == 0 {
		return nil, errors.Join(absentJob(r, id), err)
	}
	slices.SortStableFunc(visits, func(a, b perfmonitor.Visit) int { return cmp.Compare(firstTick(a), firstTick(b)) })
	byJob := map[uint64][]perfmonitor.Visit{}
	children := map[uint64][]uint64{}
	for _, v := range visits {
		byJob[v.Job] = append(byJob[v.Job], v)
		if v.HasParent {
			children[v.Parent] = append(children[v.Parent], v.Job)
		}
	}

	var tree []Job
	listed := map[uint64]bool{}
	for stack := []Job{{ID: id}}; len(stack) > 0; {
		job := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if listed[job.ID] {
			continue
		}
		listed[job.ID] = true
		job.Visits = byJob[job.ID]
		tree = append(tree, job)
		for _, child := range slices.Backward(children[job.ID]) {
			stack = append(stack, Job{ID: child, Depth: job.Depth + 1})
		}
	}
	return tree, err
}

func firstTick(v perfmonitor.Visit) uint64 {
	if v.Arrived {
		return v.Arrival
	}
	return v.Completion
}

// A link leads from a job to its parent.
type link struct{ parent, job uint64 }

// descendants returns a job and all that descend from it. A child may be recorded
// before its parent, so a pass holds the links that it has not reached. If they
// are too many, it reads again for as long as that finds more.
func descendants(r *trace.Reader, id uint64) map[uint64]bool {
	found := map[uint64]bool{id: true}
	for {
		before := len(found)
		var links []link
		overflowed := false
		for row, err := range r.Rows(trace.Filter{Kinds: []trace.Kind{trace.Arrival}}) {
			switch {
			case err != nil || !row.First.HasParent: // the next pass reports any fault
			case found[row.First.Parent]:
				found[row.First.Job] = true
			case len(links) == maxLinks:
				descend(found, links)
				links = links[:0]
				overflowed = true
				fallthrough
			default:
				links = append(links, link{row.First.Parent, row.First.Job})
			}
		}
		descend(found, links)
		if !overflowed || len(found) == before {
			return found
		}
	}
}

// descend adds to some jobs all that the links lead down to.
func descend(jobs map[uint64]bool, links []link) {
	if !slices.ContainsFunc(links, func(l link) bool { return jobs[l.parent] }) {
		return
	}
	byParent := func(l link, parent uint64) int { return cmp.Compare(l.parent, parent) }
	slices.SortFunc(links, func(a, b link) int { return byParent(a, b.parent) })
	for queue := slices.Collect(maps.Keys(jobs)); len(queue) > 0; queue = queue[1:] {
		at, _ := slices.BinarySearchFunc(links, queue[0], byParent)
		for ; at < len(links) && links[at].parent == queue[0]; at++ {
			if job := links[at].job; !jobs[job] {
				jobs[job] = true
				queue = append(queue, job)
			}
		}
	}
}

// visitsOf pairs the events of some jobs, which may be too many for a filter's list.
func visitsOf(r *trace.Reader, jobs map[uint64]bool) (visits []perfmonitor.Visit, err error) {
	var p perfmonitor.Pairer
	for row, fault := range r.Rows(trace.Filter{Kinds: markKinds()}) {
		err = fault
		if fault != nil || !row.First.HasJob || !jobs[row.First.Job] {
			continue
		}
		if v, whole := p.Add(&row.First); whole {
			visits = append(visits, v)
		}
	}
	return append(visits, p.Unpaired()...), err
}

func absentJob(r *trace.Reader, id uint64) error {
	if hasJobIDs(r) {
		return fmt.Errorf("the trace has no job %d", id)
	}
	tally, _ := r.Tally() // without one, the plainer message will do
	if tally != nil && slices.ContainsFunc(tally.Counts, func(c trace.Counts) bool { return c.Jobs != nil }) {
		return errors.New("the trace has only the counts of its jobs; to follow one, record their events with Handle.Trace")
	}
	return errors.New("the trace has no jobs with ids")
}
