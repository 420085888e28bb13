package baseline

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/systole/systole/trace"
)

// A Resource holds the figures of the resources that share a name. Those with no
// name go by their kind, so an array of PEs is one Resource.
type Resource struct {
	Kind string `json:"kind,omitempty"`
	// Figures are "arrivals", "completions", "busy", "residence", "peak" and
	// "anomalies"; with several servers also "server_ticks"; and with ids "p50",
	// "p90", "p99", "max" and "open".
	Figures map[string]float64 `json:"figures"`
	// Spread covers each resource's own counts, where there are several.
	Spread Digest `json:"spread,omitzero"`
}

// AddTally sets [Baseline.Resources], the metric "cycles" and, summed over each
// kind of resource, metrics such as "pe.arrivals", "pe.completions" and
// "pe.busy". It leaves alone the metrics that are already set.
func (b *Baseline) AddTally(t trace.Tally) {
	b.fillIn()
	sums := map[string]uint64{}
	groups := map[string][]*trace.Counts{}
	for i := range t.Counts {
		c := &t.Counts[i]
		kind := kindOf(c.Resource.Kind)
		sums[kind+".arrivals"] += c.Arrivals
		sums[kind+".completions"] += c.Completions
		sums[kind+".busy"] += c.Busy

		name := cmp.Or(c.Resource.Name, kind)
		if c.Resource.Domain != "" {
			name = c.Resource.Domain + "." + name
		}
		groups[name] = append(groups[name], c)
	}
	if _, set := b.Metrics["cycles"]; !set {
		b.Metrics["cycles"] = float64(t.Ticks)
	}
	for name, sum := range sums {
		if _, set := b.Metrics[name]; !set {
			b.SetSimulated(name, float64(sum))
		}
	}
	b.Resources = map[string]*Resource{}
	for name, group := range groups {
		b.Resources[name] = summarize(group)
	}
}

func kindOf(kind string) string { return cmp.Or(kind, "resource") }

func summarize(group []*trace.Counts) *Resource {
	figures := map[string]float64{}
	r := &Resource{Kind: group[0].Resource.Kind, Figures: figures}
	var jobTicks float64
	var latencies trace.Histogram
	for _, c := range group {
		figures["arrivals"] += float64(c.Arrivals)
		figures["completions"] += float64(c.Completions)
		figures["busy"] += float64(c.Busy)
		figures["anomalies"] += float64(c.Anomalies)
		figures["peak"] = max(figures["peak"], float64(c.Peak))
		jobTicks += float64(c.JobTicks)
		if c.Servers > 1 {
			figures["server_ticks"] += float64(c.ServerTicks)
		}
		if c.Jobs != nil {
			figures["open"] += float64(c.Jobs.Open)
			latencies.Merge(&c.Jobs.Latencies)
		}
		if len(group) > 1 {
			r.Spread += digestCounts(c)
		}
	}
	figures["residence"] = jobTicks / max(figures["completions"], 1)
	if _, hasIDs := figures["open"]; hasIDs {
		figures["p50"] = float64(latencies.Percentile(50))
		figures["p90"] = float64(latencies.Percentile(90))
		figures["p99"] = float64(latencies.Percentile(99))
		figures["max"] = float64(latencies.Max())
	}
	return r
}

// digestCounts is defined in docs/baselines.md, and frozen like the other digests.
func digestCounts(c *trace.Counts) Digest {
	h := fnv.New64a()
	h.Write([]byte(c.Resource.Kind))
	x := h.Sum64() + weigh(&c.Resource.PE, peWeights)
	for _, figure := range []uint64{c.Arrivals, c.Completions, c.Busy, c.JobTicks, c.Peak} {
		x = mix(x) + figure
	}
	return Digest(mix(x))
}

// resources compares the figures of want with those of got. A resource that only
// one of them has counts as idle in the other.
func (c *comparer) resources(want, got *Baseline) (m moved, respread []string) {
	for _, name := range union(want.Resources, got.Resources) {
		w, g := want.Resources[name], got.Resources[name]
		either := cmp.Or(w, g)
		if either == nil {
			continue
		}
		w, g = cmp.Or(w, new(Resource)), cmp.Or(g, new(Resource))
		same := true
		for _, figure := range slices.Sorted(maps.Keys(either.Figures)) {
			from, to := w.Figures[figure], g.Figures[figure]
			same = same && from == to
			metric := name + "." + figure
			if _, compared := want.Metrics[metric]; !compared {
				m.add(metric, from, to, c.tolerance.metric(metric, name+".*", kindOf(either.Kind)+"."+figure))
			}
		}
		if same && w.Spread != g.Spread && w.Spread != 0 && len(g.Figures) > 0 {
			respread = append(respread, name)
		}
	}
	return m, respread
}

func (r *Resource) validate() error {
	if r == nil {
		return errNull
	}
	for _, name := range slices.Sorted(maps.Keys(r.Figures)) {
		if !trace.Float(r.Figures[name]).IsFinite() {
			return fmt.Errorf("%s is %v, and must be finite", name, r.Figures[name])
		}
	}
	return nil
}
