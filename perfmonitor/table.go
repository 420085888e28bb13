package perfmonitor

import (
	"cmp"
	"fmt"
	"io"
	"math"

	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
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
		p.table(groupRows(servers))
	}
	listed := shortlist(p, servers, most, "resources")
	p.table(s.serverRows(listed))
	p.table(trafficRows(shortlist(p, carriers, most, "links and ports")))
	p.table(latencyRows(listed))
	writeJobs(p, servers)
	s.writeSystem(p, servers)
	p.notes(s.Assumptions)
	p.notes(s.Caveats)
	writeCharts(p, listed)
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
		return cmp.Or(cmp.Compare(b.Anomalies, a.Anomalies), cmp.Compare(b.Utilization, a.Utilization))
	}
	var top []*ResourceStats
	for _, r := range all {
		top = keepFirst(top, listedInPart, r, order)
	}
	which := "the busiest"
	if top[0].Anomalies > 0 {
		which = "those with anomalies, then the busiest"
	}
	p.linef("%d of %d %s (%s):", len(top), len(all), what, which)
	return top
}

// groupRows sums up the resources of each domain and kind.
func groupRows(resources []*ResourceStats) [][]string {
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
		var sum trace.Counts
		var least, total, most float64 = 1, 0, 0
		for _, r := range groups[k] {
			c := r.counts()
			c.Jobs = nil // this table has no latencies
			addCounts(&sum, &c)
			least, most = min(least, r.Utilization), max(most, r.Utilization)
			total += r.Utilization
		}
		n := uint64(len(groups[k]))
		rows = append(rows, []string{
			k.domain, k.kind, count(n), count(sum.Arrivals), count(sum.Completions), count(sum.Busy),
			percent(least), percent(total / float64(n)), percent(most),
			count(sum.Peak), countIfAny(sum.Anomalies),
		})
	}
	return rows
}

func (s *Snapshot) serverRows(resources []*ResourceStats) [][]string {
	rows := [][]string{{
		"<domain", "<resource", "servers", "arrivals", "completions", "busy", "util", "throughput",
		"service", "queue", "peak", "residence", "visits", "demand", "anomalies",
	}}
	for _, r := range resources {
		var visits, demand string // without jobs they would repeat completions and busy
		if s.System.Jobs > 0 && r.serves() {
			visits, demand = figure(r.Visits), figure(r.Demand)
		}
		servers := countIfAny(uint64(r.Servers))
		if r.Delay {
			servers = trace.Delay.String()
		}
		rows = append(rows, []string{
			r.Domain, title(r.resource()), servers, count(r.Arrivals), count(r.Completions), count(r.Busy),
			percent(r.Utilization), figure(r.Throughput), figure(r.ServiceTime), figure(r.MeanQueue), count(r.PeakQueue),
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

func latencyRows(resources []*ResourceStats) [][]string {
	rows := [][]string{{"<domain", "<latency", "jobs", "mean", "p50", "p90", "p99", "max"}}
	for _, r := range resources {
		if l := r.Latency; l != nil && l.Count > 0 {
			rows = append(rows, []string{
				r.Domain, title(r.resource()), count(l.Count), figure(l.Mean), count(l.P50), count(l.P90), count(l.P99), count(l.Max),
			})
		}
	}
	return rows
}

// A placedStay is a job's stay with the resource it was at.
type placedStay struct {
	trace.Stay
	at *ResourceStats
}

// writeJobs names the slowest jobs of all resources, and those that never completed.
func writeJobs(p *page, resources []*ResourceStats) {
	var slowest, oldest []placedStay
	var open uint64
	for _, r := range resources {
		if r.Jobs == nil {
			continue
		}
		open = saturatingAdd(open, r.Jobs.Open)
		for _, s := range r.Jobs.Slowest {
			slowest = keepFirst(slowest, listedJobs, placedStay{s, r}, func(a, b placedStay) int { return slowerFirst(a.Stay, b.Stay) })
		}
		for _, s := range r.Jobs.Oldest {
			oldest = keepFirst(oldest, listedJobs, placedStay{s, r}, func(a, b placedStay) int { return olderFirst(a.Stay, b.Stay) })
		}
	}
	p.table(stayRows("<slowest", "latency", slowest))
	p.table(stayRows("<never completed", "open for", oldest))
	if open > uint64(len(oldest)) {
		p.linef("never completed: %s in all", words.PlainPlural(open, "job"))
	}
}

func stayRows(heading, ticksHeading string, stays []placedStay) [][]string {
	rows := [][]string{{heading, "<at", "arrival", ticksHeading}}
	for _, s := range stays {
		rows = append(rows, []string{"job " + count(s.Job), Label(s.at.resource()), count(s.Arrival), count(s.Ticks)})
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
		if r.serves() && r.perServer(r.Demand) == system.serverDemand() {
			tied++
		}
		if !r.Balanced {
			unbalanced++
		}
	}
	if name := system.Bottleneck; name != "" {
		if system.BottleneckServers > 1 {
			name += fmt.Sprintf(" with %d servers", system.BottleneckServers)
		}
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
