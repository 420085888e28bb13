package perfmonitor

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/systole/systole/internal/words"
)

const (
	listedInFull = 64 // resources, beyond which a table is a summary
	listedInPart = 10 // resources, in such a summary
)

// WriteTable writes s for people to read. Beyond 64 resources it sums them up by
// domain and kind, and lists only ten: those with anomalies, then the busiest.
func (s *Snapshot) WriteTable(w io.Writer) error { return s.writeTable(w, listedInFull) }

// WriteFullTable is [Snapshot.WriteTable] with a line for every resource.
func (s *Snapshot) WriteFullTable(w io.Writer) error { return s.writeTable(w, math.MaxInt) }

func (s *Snapshot) writeTable(w io.Writer, most int) error {
	var servers, carriers []*ResourceStats
	for i := range s.Resources {
		if r := &s.Resources[i]; r.Traffic != nil {
			carriers = append(carriers, r)
		} else {
			servers = append(servers, r)
		}
	}
	p := new(page)
	p.linef("%s", s.heading())
	if len(servers) > most {
		p.table(groupRows(servers, s.Cycles))
	}
	p.table(s.serverRows(shortlist(p, servers, most, "resources")))
	p.table(trafficRows(shortlist(p, carriers, most, "links and ports")))
	s.writeSystem(p, servers)
	p.notes(s.Caveats)
	return p.writeTo(w)
}

func (s *Snapshot) heading() string {
	text := words.PlainPlural(s.Cycles, "cycle")
	if s.Name != "" {
		text = s.Name + ": " + text
	}
	if s.Cycles > 0 {
		text += fmt.Sprintf(" from tick %d", s.Start)
	}
	if s.System.PEs > 0 {
		text += fmt.Sprintf(", %s, utilization %s", words.PlainPlural(s.System.PEs, "PE"), percent(s.System.Utilization))
	}
	return text
}

// shortlist returns the resources to list, and says so on p if it is not all.
func shortlist(p *page, all []*ResourceStats, most int, what string) []*ResourceStats {
	if len(all) <= most {
		return all
	}
	order := func(a, b *ResourceStats) int {
		return cmp.Or(cmp.Compare(b.Anomalies, a.Anomalies), cmp.Compare(b.Busy, a.Busy))
	}
	top := make([]*ResourceStats, 0, listedInPart+1)
	for _, r := range all {
		at := len(top)
		for at > 0 && order(r, top[at-1]) < 0 {
			at--
		}
		top = slices.Insert(top, at, r)
		top = top[:min(len(top), listedInPart)]
	}
	which := "the busiest"
	if top[0].Anomalies > 0 {
		which = "those with anomalies, then the busiest"
	}
	p.linef("%d of %d %s (%s):", len(top), len(all), what, which)
	return top
}

// groupRows sums up the resources of each domain and kind.
func groupRows(resources []*ResourceStats, cycles uint64) [][]string {
	type key struct{ domain, kind string }
	var keys []key
	groups := map[key][]*ResourceStats{}
	for _, r := range resources {
		k := key{r.Domain, r.Kind}
		if groups[k] == nil {
			keys = append(keys, k)
		}
		groups[k] = append(groups[k], r)
	}
	rows := [][]string{{
		"<domain", "<kind", "resources", "arrivals", "completions", "busy",
		"least util", "mean util", "most util", "peak queue", "anomalies",
	}}
	for _, k := range keys {
		sum, least, most := groups[k][0].counts(), groups[k][0].Busy, groups[k][0].Busy
		for _, r := range groups[k][1:] {
			addCounts(&sum, new(r.counts()))
			least, most = min(least, r.Busy), max(most, r.Busy)
		}
		n := uint64(len(groups[k]))
		rows = append(rows, []string{
			k.domain, k.kind, count(n), count(sum.Arrivals), count(sum.Completions), count(sum.Busy),
			percent(ratio(least, cycles)), percent(ratio(sum.Busy, cycles) / float64(n)), percent(ratio(most, cycles)),
			count(sum.Peak), countIfAny(sum.Anomalies),
		})
	}
	return rows
}

func (s *Snapshot) serverRows(resources []*ResourceStats) [][]string {
	rows := [][]string{{
		"<domain", "<resource", "arrivals", "completions", "busy", "util", "throughput",
		"service", "queue", "peak", "residence", "visits", "demand", "anomalies",
	}}
	for _, r := range resources {
		var visits, demand string // without jobs they would repeat completions and busy
		if s.System.Jobs > 0 && r.serves() {
			visits, demand = figure(r.Visits), figure(r.Demand)
		}
		rows = append(rows, []string{
			r.Domain, title(r.resource()), count(r.Arrivals), count(r.Completions), count(r.Busy), percent(r.Utilization),
			figure(r.Throughput), figure(r.ServiceTime), figure(r.MeanQueue), count(r.PeakQueue),
			figure(r.ResidenceTime), visits, demand, countIfAny(r.Anomalies),
		})
	}
	return rows
}

func trafficRows(resources []*ResourceStats) [][]string {
	rows := [][]string{{"<domain", "<traffic", "<kind", "words", "mean/cycle", "peak/cycle", "anomalies"}}
	for _, r := range resources {
		t := r.Traffic
		rows = append(rows, []string{
			r.Domain, title(r.resource()), r.Kind, count(t.Words), figure(t.Mean), count(t.Peak), countIfAny(r.Anomalies),
		})
	}
	return rows
}

func (s *Snapshot) writeSystem(p *page, servers []*ResourceStats) {
	system := &s.System
	if system.Jobs > 0 {
		p.linef("jobs: %d, throughput %s, response time %s", system.Jobs, figure(system.Throughput), figure(system.ResponseTime))
	}
	tied, unbalanced := -1, 0
	for _, r := range servers {
		if r.serves() && r.Demand == system.MaxDemand {
			tied++
		}
		if !r.Balanced {
			unbalanced++
		}
	}
	if name := system.Bottleneck; name != "" {
		if tied > 0 {
			name += fmt.Sprintf(" (tied with %s)", words.PlainPlural(tied, "other"))
		}
		p.linef("bottleneck: %s, demand %s of %s in all", name, figure(system.MaxDemand), figure(system.TotalDemand))
		if system.Jobs > 0 {
			p.linef("bounds: throughput at most %s, response time at least %s", figure(system.MaxThroughput), figure(system.TotalDemand))
		}
	}
	if unbalanced > 0 {
		p.linef("job flow: arrivals and completions differ at %s", words.PlainPlural(unbalanced, "resource"))
	} else if len(servers) > 0 {
		p.linef("job flow: balanced")
	}
	if s.Anomalies > 0 {
		p.linef("anomalies: %d (completions with no arrival, or stamps out of order)", s.Anomalies)
	}
}
