package viewer

import (
	"math"

	"github.com/systole/systole/internal/floorplan"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

// An inventory is the PEs and the other resources, and how busy each was.
type inventory struct {
	Cycles    uint64             `json:"cycles,string"`
	Arrays    []*floorplan.Array `json:"arrays"`
	Resources []resourceView     `json:"resources"`
	PeakJobs  uint64             `json:"peakJobs"` // at any PE
	// PEs and Utilization are the run's figures, as stats has them. The arrays may
	// hold fewer PEs, under a filter, or more, where a value only entered.
	PEs         int     `json:"pes"`
	Utilization float64 `json:"utilization"`
	// Exact says that the figures are the recorder's own, which no missing event affects.
	Exact bool `json:"exact"`

	floor    floorplan.Floor
	mappings []trace.Mapping
}

type resourceView struct {
	Domain      string               `json:"domain"`
	Name        string               `json:"name"`
	Kind        string               `json:"kind"`
	Utilization float64              `json:"utilization"`
	Arrivals    uint64               `json:"arrivals"`
	Completions uint64               `json:"completions"`
	Peak        uint64               `json:"peak"`
	Queue       int                  `json:"queue"`             // or -1
	Servers     string               `json:"servers,omitempty"` // in words, unless there is one
	Latency     *perfmonitor.Latency `json:"latency,omitempty"`
	Traffic     *perfmonitor.Traffic `json:"traffic,omitempty"`
}

func viewResource(r *perfmonitor.ResourceStats, queue int) resourceView {
	v := resourceView{
		Domain: r.Domain, Name: r.Name, Kind: r.Kind, Utilization: r.Utilization, Queue: queue,
		Arrivals: r.Arrivals, Completions: r.Completions, Peak: r.PeakQueue, Latency: r.Latency, Traffic: r.Traffic,
	}
	if r.Delay {
		v.Servers = "a delay"
	} else if r.Servers > 1 {
		v.Servers = words.Plural(r.Servers, "server")
	}
	return v
}

func (s *subject) takeInventory(tally *trace.Tally) *inventory {
	info := s.whole.Info()
	inv := &inventory{Resources: []resourceView{}, mappings: info.Run.Mappings}
	if tally == nil {
		return inv
	}
	queues := map[trace.Resource]int{} // counted from 1
	for i, resource := range queuedResources(s.events.Series()) {
		queues[resource] = i + 1
	}
	stats := perfmonitor.FromTally(*tally)
	inv.PEs = stats.System.PEs
	inv.Utilization = stats.System.Utilization
	inv.Cycles = tally.Ticks
	for i, c := range tally.Counts {
		res := c.Resource
		at, isPE := floorplan.SiteOf(res)
		if isPE && at.SelectedBy(s.filter) && at.SelectedBy(info.Filter) {
			inv.floor.Add(at, stats.Resources[i].Utilization)
			inv.PeakJobs = max(inv.PeakJobs, c.Peak)
		}
		if queues[res] > 0 || !isPE && at.SelectedBy(trace.Filter{Domains: s.filter.Domains}) {
			inv.Resources = append(inv.Resources, viewResource(&stats.Resources[i], queues[res]-1))
		}
	}
	return inv
}

func (inv *inventory) finish() *inventory {
	inv.Arrays = inv.floor.Arrays(inv.mappings)
	return inv
}

// completeInventory adds what the stored tally lacks. It returns nil if that is nothing.
func (s *subject) completeInventory(o *overview, found *survey) (*inventory, error) {
	tally, changed := o.tally, false
	if tally == nil && len(found.queues.all) > 0 {
		snapshot, err := perfmonitor.FromTrace(s.events, nil)
		if err != nil && !trace.IsDamage(err) {
			return nil, err
		}
		tally, changed = new(snapshot.Tally()), true
	}
	inv := s.takeInventory(tally)
	inv.Exact = o.tally != nil
	computes := trace.TickRange{First: math.MaxUint64}
	for _, d := range found.domains {
		computes = trace.TickRange{First: min(computes.First, d.computes.First), Last: max(computes.Last, d.computes.Last)}
	}
	if tally == nil && computes.First <= computes.Last {
		inv.Cycles = computes.Last - computes.First + 1
		inv.countPEs(found)
	}
	for _, d := range found.domains {
		changed = d.addTo(&inv.floor, s.filter, inv.Cycles) || changed
	}
	if !changed {
		return nil, nil
	}
	return inv.finish(), nil
}

// countPEs takes the run's figures from the PEs that computed.
func (inv *inventory) countPEs(found *survey) {
	var busy float64
	for _, d := range found.domains {
		for _, pe := range d.pes {
			if pe.busy > 0 {
				inv.PEs++
				busy += floorplan.Share(pe.busy, inv.Cycles)
			}
		}
	}
	inv.Utilization = busy / float64(inv.PEs)
}
