package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/replay/eventfile"
	"github.com/systole/systole/trace"
)

// followJobs prints the tree of each job in a filter, whose other fields select among the visits.
func (a *app) followJobs(r *trace.Reader, filter trace.Filter, format eventfile.Format) error {
	roots := filter.Jobs
	filter.Jobs = nil
	var damage error
	ids := map[uint64]bool{}
	for i, root := range roots {
		tree, err := debug.JobTree(r, root)
		if tree == nil {
			return err
		}
		damage = err
		for _, job := range tree {
			ids[job.ID] = true
		}
		if format == eventfile.Text {
			if i > 0 {
				a.printf("\n")
			}
			a.printJobTree(tree, &filter)
			a.printTimeAtResources(tree, &filter, r.Info().Run.TickLength)
		}
	}
	if format == eventfile.Text {
		return damage
	}
	return eventfile.Write(a.stdout, func(yield func(*trace.Event, error) bool) {
		for e, err := range r.Events(filter) {
			if (err != nil || e.HasJob && ids[e.Job]) && !yield(e, err) {
				return
			}
		}
	}, format)
}

// selectedVisits returns those of a job's visits whose arrival or completion passes a filter.
func selectedVisits(job debug.Job, f *trace.Filter) []perfmonitor.Visit {
	return slices.DeleteFunc(slices.Clone(job.Visits), func(v perfmonitor.Visit) bool {
		passes := func(kind trace.Kind, tick uint64) bool {
			return f.Match(&trace.Event{Tick: tick, Kind: kind, Domain: v.Resource.Domain, PE: v.Resource.PE, Resource: v.Resource})
		}
		selected := v.Arrived && passes(trace.Arrival, v.Arrival) || v.Completed && passes(trace.Completion, v.Completion)
		return !selected
	})
}

func (a *app) printJobTree(tree []debug.Job, f *trace.Filter) {
	const deepest = 32 // indentation
	rows := [][]string{{"job", "resource", "arrival", "completion", "ticks"}}
	for _, job := range tree {
		name := strings.Repeat("  ", min(job.Depth, deepest)) + strconv.FormatUint(job.ID, 10)
		visits := selectedVisits(job, f)
		if len(visits) == 0 {
			rows = append(rows, []string{name})
		}
		for _, v := range visits {
			rows = append(rows, append([]string{name, perfmonitor.Label(v.Resource)}, visitCells(v)...))
		}
	}
	a.printTable(rows, "llrrr")
	if i := slices.IndexFunc(tree[0].Visits, func(v perfmonitor.Visit) bool { return v.HasParent }); i >= 0 {
		a.printf("Job %d serves job %d.\n", tree[0].ID, tree[0].Visits[i].Parent)
	}
}

func visitCells(v perfmonitor.Visit) []string {
	switch {
	case !v.Completed:
		return []string{fmt.Sprint(v.Arrival), "never"}
	case !v.Arrived:
		return []string{"unknown", fmt.Sprint(v.Completion)}
	}
	return []string{fmt.Sprint(v.Arrival), fmt.Sprint(v.Completion), words.Commas(v.Latency())}
}

// printTimeAtResources sums the whole visits up, the longest time first.
func (a *app) printTimeAtResources(tree []debug.Job, f *trace.Filter, tickLength trace.Femtoseconds) {
	type total struct {
		resource      trace.Resource
		visits, ticks uint64
	}
	var totals []total
	places := map[trace.Resource]int{}
	for _, job := range tree {
		for _, v := range selectedVisits(job, f) {
			if !v.Arrived || !v.Completed {
				continue
			}
			at, known := places[v.Resource]
			if !known {
				at = len(totals)
				places[v.Resource] = at
				totals = append(totals, total{resource: v.Resource})
			}
			totals[at].visits++
			totals[at].ticks += min(v.Latency(), math.MaxUint64-totals[at].ticks)
		}
	}
	if totals == nil {
		return
	}
	slices.SortStableFunc(totals, func(x, y total) int { return cmp.Compare(y.ticks, x.ticks) })
	var rows [][]string
	for _, t := range totals {
		row := []string{perfmonitor.Label(t.resource), words.Plural(t.ticks, "tick"), "in " + words.Plural(t.visits, "visit")}
		if tickLength > 0 {
			row = append(row, tickLength.Times(t.ticks))
		}
		rows = append(rows, row)
	}
	a.printf("\nTime at each resource:\n")
	a.printIndented(rows, "lrlr")
}
