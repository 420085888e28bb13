package domainflow

import (
	"fmt"
	"slices"

	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/trace"
)

// domainCounts are what one domain did.
type domainCounts struct {
	*mapping.Demand
	events  trace.EventCounts
	reached int64 // the last tick begun
	through int64 // and the last that the demand counts
}

// summarize returns the figures of the first domains, as many as have counts.
func (p *Plan) summarize(counts []domainCounts) *Result {
	r := &Result{program: p.program.ir, plans: p.domains, counts: counts}
	var busy int64
	var through, pes []int64
	for i, c := range counts {
		d := p.domains[i].summarize(c)
		r.Domains = append(r.Domains, d)
		r.Work += d.Work
		pes = append(pes, d.PEs)
		r.Cycles = max(r.Cycles, p.domains[i].Start+d.Cycles)
		r.Events.Inject += c.events.Inject
		r.Events.Compute += c.events.Compute
		r.Events.Eject += c.events.Eject
		r.add(d.MemoryUse)
		busy += d.PETicks.Busy
		through = append(through, c.through)
	}
	r.PEs = p.countPEs(pes)
	r.Utilization = share(busy, r.PEs*r.Cycles)
	r.PeakLive = r.Domains[0].PeakLive
	if len(counts) > 1 {
		r.PeakLive = mapping.PeakLive(p.itineraries()[:len(counts)], through)
	}
	return r
}

func share(part, whole int64) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

func (d *domainPlan) summarize(c domainCounts) DomainResult {
	r := DomainResult{
		Name: d.Domain.Name, Engine: "general", Mapping: d.describe(), Searched: d.searched, Start: d.Start + 1,
		Work: int64(c.events.Compute), Cycles: min(c.reached, d.Cycles), PeakLive: c.PeakLive, Folds: 1, MappingEfficiency: 1,
	}
	var busy int64
	for _, ticks := range c.BusyTicks() {
		busy += ticks
		r.PEs += min(ticks, 1)
	}
	t := d.Timetable
	if t != nil && t.Array != nil {
		r.PEs, r.Folds = t.PEs, t.FoldCount
		r.MappingEfficiency = share(t.Mapped, r.PEs*r.Folds)
	}
	r.Utilization = share(busy, r.PEs*r.Cycles)
	r.PETicks = PETicks{FillDrain: r.PEs*r.Cycles - busy}
	if t != nil {
		r.Engine = "wavefront"
		if c.through > d.Cycles {
			r.PETicks = PETicks(t.PETicks)
			r.MemoryUse = d.memoryUse()
		}
	}
	r.PETicks.Busy = busy // as counted at each PE, so that the invariants test it against the timetable
	for _, f := range c.Flows {
		r.Flows = append(r.Flows, d.flow(f))
	}
	for _, port := range c.Ports {
		if port.Words > 0 {
			r.Ports = append(r.Ports, Port{port.Name, port.Words, share(port.Words, r.Cycles), port.Peak})
		}
	}
	return r
}

func (d *domainPlan) flow(f mapping.Flow) Flow {
	direction := d.Mapping.PE.Step(f.Dependence)
	return Flow{
		Re: f.Rec.Name, Dependence: slices.Clone(f.Dependence[:d.Domain.Rank()]), Direction: direction[:len(d.Mapping.PE)],
		Registers: d.Mapping.Tau.Dot(f.Dependence), Words: f.Words,
	}
}

// checkInvariants holds what the engine did in a whole run against what was planned.
func (r *Result) checkInvariants() error {
	for i, d := range r.Domains {
		plan, c, t := r.plans[i], r.counts[i], d.PETicks
		var written int64
		for _, port := range c.Ports {
			if port.Writes && port.Name != mapping.SpillPort {
				written += port.Words
			}
		}
		var broken string
		switch {
		case d.Work != plan.Work:
			broken = fmt.Sprintf("it computed %d values of %d", d.Work, plan.Work)
		case written != plan.Writes || written != int64(c.events.Eject):
			broken = fmt.Sprintf("it wrote %d words in %d ejections of %d", written, c.events.Eject, plan.Writes)
		case min(t.Busy, t.FillDrain, t.Preload, t.Unload, t.Padding) < 0 || t.Busy+t.FillDrain+t.Preload+t.Unload+t.Padding+t.Stall != d.PEs*d.Cycles:
			broken = fmt.Sprintf("its PE-ticks %+v do not make up %d PEs for %d cycles", t, d.PEs, d.Cycles)
		case slices.Max(c.BusyTicks()) > d.Cycles || d.Utilization > 1 || t.Busy > d.Work:
			broken = "a PE was busy for longer than it can have been"
		case c.Live != 0:
			broken = fmt.Sprintf("%d values were left live", c.Live)
		default:
			continue
		}
		return fmt.Errorf("a bug in systole: the run broke an invariant: %s", broken)
	}
	return nil
}

// Tally returns the counts of every resource, for package perfmonitor: each PE,
// of kind "pe"; the links between PEs that each flow takes, as one resource of
// kind "link"; and each port, of kind "port". A link's or a port's jobs are words.
func (r *Result) Tally() trace.Tally {
	counts := make([]trace.Counts, 0, r.PEs+16)
	var sharers []string
	for i, c := range r.counts {
		plan, domain, busy := r.plans[i], r.Domains[i].Name, c.BusyTicks()
		if plan.shared {
			sharers = append(sharers, domain)
		}
		for number, pe := range plan.Grid.All {
			jobs := c.Count[number]
			if jobs == 0 && plan.Mapping.Array == nil {
				continue
			}
			m := mapping.Meter{Words: jobs, Busy: busy[number], Peak: min(jobs, 1)}
			if c.Peak != nil {
				m.Peak = c.Peak[number]
			}
			counts = append(counts, tallied(trace.Resource{Domain: domain, Kind: "pe", PE: *pe}, m))
		}
		for j, name := range plan.linkNames(c.Flows) {
			if name != "" {
				counts = append(counts, tallied(trace.Resource{Domain: domain, Kind: "link", Name: name}, c.Flows[j].Meter))
			}
		}
		for _, port := range c.Ports {
			if port.Words > 0 {
				counts = append(counts, tallied(trace.Resource{Domain: domain, Kind: "port", Name: port.Name}, port.Meter))
			}
		}
	}
	return trace.Tally{Start: 1, Ticks: uint64(r.Cycles), Counts: counts, SharedBy: sharers}
}

// linkNames names each flow by its recurrence and direction, as in a[0,1], and by its
// dependence too if that is needed. One that stays on its PE has no name.
func (d *domainPlan) linkNames(flows []mapping.Flow) []string {
	names, uses := make([]string, len(flows)), map[string]int{}
	for i, f := range flows {
		if direction := d.Mapping.PE.Step(f.Dependence); !direction.IsZero() {
			names[i] = f.Rec.Name + "[" + mapping.FormatVec(direction, len(d.Mapping.PE)) + "]"
			uses[names[i]]++
		}
	}
	for i, name := range names {
		if uses[name] > 1 {
			names[i] += " along " + d.Domain.Coord(flows[i].Dependence).String()
		}
	}
	return names
}

func tallied(resource trace.Resource, m mapping.Meter) trace.Counts {
	jobs := uint64(m.Words) // each takes one tick
	return trace.Counts{Resource: resource, Arrivals: jobs, Completions: jobs, JobTicks: jobs, Busy: uint64(m.Busy), Peak: uint64(m.Peak)}
}
