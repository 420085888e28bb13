package domainflow

import (
	"fmt"
	"slices"

	"github.com/systole/systole/domainflow/internal/mapping"
	"github.com/systole/systole/domainflow/internal/sim"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/trace"
)

// summarize turns what the engines counted into a result. If the run is not
// whole, the last of runs stopped early.
func (p *Plan) summarize(runs []*sim.Run, whole bool) *Result {
	r := &Result{Outputs: map[string]*tensor.Tensor{}, plans: p.domains, runs: runs}
	var busy int64
	for i, run := range runs {
		d := p.domains[i].summarize(run, whole || i < len(runs)-1)
		r.Domains = append(r.Domains, d)
		r.Work, r.PEs, busy = r.Work+d.Work, r.PEs+d.PEs, busy+d.PETicks.Busy
		r.Cycles = max(r.Cycles, run.Start+d.Cycles)
		r.Events.Inject += run.Events.Inject
		r.Events.Compute += run.Events.Compute
		r.Events.Eject += run.Events.Eject
		if r.NonFinite == nil || run.NonFinite != nil && run.NonFinite.Tick < r.NonFinite.Tick {
			r.NonFinite = run.NonFinite
		}
	}
	r.Utilization, r.PeakLive = share(busy, r.PEs*r.Cycles), r.Domains[0].PeakLive
	if len(runs) > 1 {
		live := make([]int64, r.Cycles+2)
		for _, run := range runs {
			for tick, change := range run.Counters.Live[:run.Reached+1] {
				live[run.Start+int64(tick)] += change
			}
		}
		r.PeakLive = peak(live)
	}
	return r
}

func share(part, whole int64) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// peak returns the greatest running sum.
func peak(changes []int64) (most int64) {
	var sum int64
	for _, change := range changes {
		sum += change
		most = max(most, sum)
	}
	return most
}

// busyTicks returns the ticks in which each PE had a job.
func busyTicks(c *sim.Counters) []int64 {
	if c.Busy != nil {
		return c.Busy
	}
	return c.Jobs
}

func (d *domainPlan) summarize(run *sim.Run, whole bool) DomainResult {
	r := DomainResult{
		Name: d.Domain.Name, Engine: "general", Mapping: d.describe(), Searched: d.searched, Start: run.Start + 1,
		Work: int64(run.Events.Compute), Cycles: min(run.Reached, d.Engine.Cycles()),
		PeakLive: peak(run.Counters.Live[:run.Reached+1]), Folds: 1, MappingEfficiency: 1,
	}
	var busy int64
	for _, ticks := range busyTicks(&run.Counters) {
		busy, r.PEs = busy+ticks, r.PEs+min(ticks, 1)
	}
	if t := d.timetable; t != nil && t.Array != nil {
		var mapped int64
		for i := range t.Folds {
			mapped += t.Folds[i].PEs
		}
		r.PEs, r.Folds = t.PEs, int64(len(t.Folds))
		r.MappingEfficiency = share(mapped, r.PEs*r.Folds)
	}
	r.Utilization, r.PETicks = share(busy, r.PEs*r.Cycles), PETicks{FillDrain: r.PEs*r.Cycles - busy}
	if d.timetable != nil {
		r.Engine = "wavefront"
		if whole {
			r.PETicks = PETicks(d.timetable.PETicks)
		}
	}
	r.PETicks.Busy = busy // as counted, so that the invariants test it against the timetable
	for _, f := range run.Counters.Flows {
		r.Flows = append(r.Flows, d.flow(f))
	}
	for _, port := range run.Ports {
		if port.Words > 0 {
			r.Ports = append(r.Ports, Port{port.Name, port.Words, share(port.Words, r.Cycles), port.Peak})
		}
	}
	return r
}

func (d *domainPlan) flow(f *sim.Flow) Flow {
	direction := d.PE.Step(f.Dependence)
	return Flow{
		Re: f.Rec.Name, Dependence: slices.Clone(f.Dependence[:d.Domain.Rank()]), Direction: direction[:len(d.PE)],
		Registers: d.mapping.Tau.Dot(f.Dependence), Words: f.Words,
	}
}

// checkInvariants holds what a whole run counted against what was planned.
func (r *Result) checkInvariants() error {
	for i, d := range r.Domains {
		plan, run, t := r.plans[i], r.runs[i], d.PETicks
		var written, live int64
		for _, port := range run.Ports {
			if port.Writes && port.Name != sim.SpillPort {
				written += port.Words
			}
		}
		for _, change := range run.Counters.Live {
			live += change
		}
		var broken string
		switch {
		case d.Work != plan.work:
			broken = fmt.Sprintf("it computed %d values of %d", d.Work, plan.work)
		case written != plan.Writes() || written != int64(run.Events.Eject):
			broken = fmt.Sprintf("it wrote %d words in %d ejections of %d", written, run.Events.Eject, plan.Writes())
		case min(t.Busy, t.FillDrain, t.Preload, t.Unload, t.Padding) < 0 || t.Busy+t.FillDrain+t.Preload+t.Unload+t.Padding != d.PEs*d.Cycles:
			broken = fmt.Sprintf("its PE-ticks %+v do not make up %d PEs for %d cycles", t, d.PEs, d.Cycles)
		case slices.Max(busyTicks(&run.Counters)) > d.Cycles || d.Utilization > 1 || t.Busy > d.Work:
			broken = "a PE was busy for longer than it can have been"
		case live != 0:
			broken = fmt.Sprintf("%d values were left live", live)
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
	for i, run := range r.runs {
		plan, c, domain := r.plans[i], &run.Counters, r.Domains[i].Name
		busy := busyTicks(c)
		for number, pe := range plan.grid.All {
			jobs := c.Jobs[number]
			if jobs == 0 && plan.mapping.Array == nil {
				continue
			}
			m := sim.Meter{Words: jobs, Busy: busy[number], Peak: min(jobs, 1)}
			if c.Peak != nil {
				m.Peak = c.Peak[number]
			}
			counts = append(counts, tallied(trace.Resource{Domain: domain, Kind: "pe", PE: *pe}, &m))
		}
		for _, f := range c.Flows {
			if direction := plan.PE.Step(f.Dependence); !direction.IsZero() {
				counts = append(counts, tallied(trace.Resource{Domain: domain, Kind: "link", Name: plan.linkName(f, c.Flows)}, &f.Meter))
			}
		}
		for _, port := range run.Ports {
			if port.Words > 0 {
				counts = append(counts, tallied(trace.Resource{Domain: domain, Kind: "port", Name: port.Name}, &port.Meter))
			}
		}
	}
	return trace.Tally{Start: 1, Ticks: uint64(r.Cycles), Counts: counts}
}

// linkName is a recurrence and its direction, as in a[0,1], and its dependence too if that is needed.
func (d *domainPlan) linkName(f *sim.Flow, all []*sim.Flow) string {
	direction := d.PE.Step(f.Dependence)
	name := f.Rec.Name + "[" + mapping.FormatVec(direction, len(d.PE)) + "]"
	if slices.ContainsFunc(all, func(g *sim.Flow) bool { return g != f && g.Rec == f.Rec && d.PE.Step(g.Dependence) == direction }) {
		name += " along " + d.Domain.Coord(f.Dependence).String()
	}
	return name
}

func tallied(resource trace.Resource, m *sim.Meter) trace.Counts {
	jobs := uint64(m.Words) // each takes one tick
	return trace.Counts{Resource: resource, Arrivals: jobs, Completions: jobs, JobTicks: jobs, Busy: uint64(m.Busy), Peak: uint64(m.Peak)}
}
