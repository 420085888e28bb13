package perfmonitor

import (
	"cmp"
	"slices"

	"github.com/systole/systole/trace"
)

// Merge combines snapshots, under the first one's name. A nil one adds nothing.
//
// If no resource is in two of them, they are parts of one system seen side by
// side, and the window is the least that covers them all. Otherwise they are
// successive windows or repeated runs: their cycles and each resource's counts
// and latencies add up, and its peak is the greatest. The handle of
// [PerfMonitor.System] does not decide which, and always adds up. Intervals are
// left out.
func Merge(snapshots ...*Snapshot) *Snapshot {
	snapshots = slices.DeleteFunc(slices.Clone(snapshots), func(s *Snapshot) bool { return s == nil })
	var (
		t        trace.Tally
		covered  period
		repeated bool
		caveats  []string
	)
	place := map[trace.Resource]int{}
	for _, s := range snapshots {
		covered = covered.cover(period{s.Start, saturatingAdd(s.Start, s.Cycles)})
		t.Ticks = saturatingAdd(t.Ticks, s.Cycles)
		t.Jobs = saturatingAdd(t.Jobs, s.System.Jobs)
		t.SharedBy = appendNew(t.SharedBy, s.SharedBy...)
		caveats = appendNew(caveats, s.Caveats...)
		for i := range s.Resources {
			c := s.Resources[i].counts()
			at, ok := place[c.Resource]
			if !ok {
				place[c.Resource] = len(t.Counts)
				t.Counts = append(t.Counts, c)
				continue
			}
			repeated = repeated || c.Resource.Kind != kindSystem
			if cmp.Or(t.Counts[at].Servers, 1) != cmp.Or(c.Servers, 1) {
				caveats = appendNew(caveats, "the snapshots disagree on the servers of "+Label(c.Resource)+", so its utilization and demand mean little")
			}
			addCounts(&t.Counts[at], &c)
		}
	}
	t.Start = covered.start
	if !repeated {
		t.Ticks = covered.ticks()
	}
	merged := FromTally(t)
	merged.Caveats = appendNew(caveats, merged.Caveats...)
	if len(snapshots) > 0 {
		merged.Name = snapshots[0].Name
	}
	return merged
}

func addCounts(sum, c *trace.Counts) {
	sum.Arrivals = saturatingAdd(sum.Arrivals, c.Arrivals)
	sum.Completions = saturatingAdd(sum.Completions, c.Completions)
	sum.Busy = saturatingAdd(sum.Busy, c.Busy)
	sum.JobTicks = saturatingAdd(sum.JobTicks, c.JobTicks)
	sum.ServerTicks = saturatingAdd(sum.ServerTicks, c.ServerTicks)
	sum.Anomalies = saturatingAdd(sum.Anomalies, c.Anomalies)
	sum.Peak = max(sum.Peak, c.Peak)
	sum.Jobs = mergeJobs(sum.Jobs, c.Jobs)
}

func appendNew(list []string, more ...string) []string {
	for _, s := range more {
		if !slices.Contains(list, s) {
			list = append(list, s)
		}
	}
	return list
}
