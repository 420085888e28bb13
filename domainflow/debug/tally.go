package debug

import (
	"slices"

	"github.com/systole/systole/trace"
)

// A Figure is one count in which the tallies of two traces differ.
type Figure struct {
	// Resource is zero for a figure of the whole run.
	Resource trace.Resource `json:"resource,omitzero"`
	Name     string         `json:"name"` // such as "busy ticks"
	Want     uint64         `json:"want"`
	Got      uint64         `json:"got"`
}

// compareTallies adds the figures in which the stored tallies differ.
func (c *comparison) compareTallies(d *Difference) {
	var tallies [2]*trace.Tally
	for i, s := range c.sides() {
		tally, err := s.r.Tally()
		if s.err == nil {
			s.err = err
		}
		tallies[i] = tally
	}
	want, got := tallies[wantSide], tallies[gotSide]
	switch {
	case want == nil || got == nil:
		for i, s := range c.sides() {
			if tallies[i] == nil && tallies[1-i] != nil && !c.isForeign(s) && !s.isProbed() {
				c.caveatf("%s has no tally, so tallies were not compared", s.name)
			}
		}
		return
	case !c.opts.Filter.IsZero():
		c.caveatf("tallies count all events, so with a filter they were not compared")
		return
	}
	d.addFigure(trace.Resource{}, "first tick", want.Start, got.Start)
	d.addFigure(trace.Resource{}, "ticks", want.Ticks, got.Ticks)
	d.addFigure(trace.Resource{}, "jobs", want.Jobs, got.Jobs)

	// A resource that a tally lacks did nothing there.
	inGot := map[trace.Resource]*trace.Counts{}
	for i := range got.Counts {
		inGot[got.Counts[i].Resource] = &got.Counts[i]
	}
	for i := range want.Counts {
		w := &want.Counts[i]
		g, ok := inGot[w.Resource]
		if !ok {
			g = new(trace.Counts)
		}
		delete(inGot, w.Resource)
		d.addCounts(w.Resource, w, g)
	}
	for g := range slices.Values(got.Counts) {
		if inGot[g.Resource] != nil {
			d.addCounts(g.Resource, new(trace.Counts), &g)
		}
	}
}

func (d *Difference) addCounts(r trace.Resource, want, got *trace.Counts) {
	d.Resources++
	d.addFigure(r, "arrivals", want.Arrivals, got.Arrivals)
	d.addFigure(r, "completions", want.Completions, got.Completions)
	d.addFigure(r, "busy ticks", want.Busy, got.Busy)
	d.addFigure(r, "job-ticks", want.JobTicks, got.JobTicks)
	d.addFigure(r, "peak jobs", want.Peak, got.Peak)
	d.addFigure(r, "anomalies", want.Anomalies, got.Anomalies)
	if want.Servers == got.Servers {
		d.addFigure(r, "server-ticks", want.ServerTicks, got.ServerTicks)
	} else if want.Servers > 0 && got.Servers > 0 {
		d.addFigure(r, "servers", uint64(want.Servers), uint64(got.Servers))
	}
	if want.Jobs == nil || got.Jobs == nil {
		return
	}
	w, g := &want.Jobs.Latencies, &got.Jobs.Latencies
	d.addFigure(r, "p50 latency", w.Percentile(50), g.Percentile(50))
	d.addFigure(r, "p90 latency", w.Percentile(90), g.Percentile(90))
	d.addFigure(r, "p99 latency", w.Percentile(99), g.Percentile(99))
	d.addFigure(r, "greatest latency", w.Max(), g.Max())
}

func (d *Difference) addFigure(r trace.Resource, name string, want, got uint64) {
	if want == got {
		return
	}
	d.WrongFigures++
	if len(d.Figures) < maxListed {
		d.Figures = append(d.Figures, Figure{r, name, want, got})
	}
}
