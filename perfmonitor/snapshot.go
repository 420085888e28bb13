package perfmonitor

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

// A Snapshot is the operational analysis of one window of ticks. Times are in
// ticks and rates are per tick. A ratio with nothing to divide by is 0, so no
// figure is ever NaN, infinite or negative.
type Snapshot struct {
	Name      string `json:"name,omitempty"`
	Start     uint64 `json:"start"`  // the window's first tick
	Cycles    uint64 `json:"cycles"` // its length, T
	Anomalies uint64 `json:"anomalies"`
	// Caveats are the reasons why the figures may not show the whole run.
	Caveats   []string        `json:"caveats,omitempty"`
	System    SystemStats     `json:"system"`
	Resources []ResourceStats `json:"resources"`
}

// ResourceStats are the figures of one resource.
type ResourceStats struct {
	Name   string      `json:"name"` // its own, or else its place, as [1][2]
	Kind   string      `json:"kind"`
	Domain string      `json:"domain,omitempty"`
	PE     trace.Coord `json:"pe,omitzero"`

	Arrivals    uint64 `json:"arrivals"`    // A
	Completions uint64 `json:"completions"` // C
	Busy        uint64 `json:"busy"`        // B, the ticks with a job present
	JobTicks    uint64 `json:"job_ticks"`   // W, the jobs present summed over the ticks
	PeakQueue   uint64 `json:"peak_queue"`  // the most jobs present in one tick
	Anomalies   uint64 `json:"anomalies"`

	Utilization   float64 `json:"utilization"`    // U = B/T
	Throughput    float64 `json:"throughput"`     // X = C/T
	ServiceTime   float64 `json:"service_time"`   // S = B/C
	MeanQueue     float64 `json:"mean_queue"`     // N = W/T, with the job in service
	ResidenceTime float64 `json:"residence_time"` // R = W/C, for one visit
	Visits        float64 `json:"visits"`         // V = C/C₀
	Demand        float64 `json:"demand"`         // D = B/C₀ = V·S
	Balanced      bool    `json:"balanced"`       // A = C

	// Traffic is set for a resource of kind "link" or "port" whose jobs are words
	// that pass in a tick. No job waits there, so it is never the bottleneck.
	Traffic *Traffic `json:"traffic,omitempty"`
}

// Traffic is the words that crossed a link or a port.
type Traffic struct {
	Words uint64  `json:"words"`
	Mean  float64 `json:"mean"` // words a cycle
	Peak  uint64  `json:"peak"` // the most in one cycle
}

// SystemStats are the figures of all the resources together.
type SystemStats struct {
	// Jobs is C₀, the jobs that left the system: see [PerfMonitor.System]. If none
	// were counted, visits and demands take the whole window as one job.
	Jobs         uint64  `json:"jobs"`
	Throughput   float64 `json:"throughput"`    // X₀ = C₀/T
	ResponseTime float64 `json:"response_time"` // from entering the system to leaving it

	PEs         int     `json:"pes"`         // the resources of kind "pe"
	Utilization float64 `json:"utilization"` // their mean

	// Bottleneck names the first resource with the greatest demand as the table
	// does, as domain.name if it has a domain. It is empty if nothing was busy.
	Bottleneck string  `json:"bottleneck"`
	MaxDemand  float64 `json:"max_demand"`
	// TotalDemand is ΣD, the least response time of a job that visits one
	// resource at a time.
	TotalDemand float64 `json:"total_demand"`
	// MaxThroughput is 1/max D, at which the bottleneck saturates.
	MaxThroughput float64 `json:"max_throughput"`
}

// FromTally analyses the counts that a trace stores.
func FromTally(t trace.Tally) *Snapshot {
	s := &Snapshot{Start: t.Start, Cycles: t.Ticks, Resources: make([]ResourceStats, len(t.Counts))}
	overfull := 0
	for i := range t.Counts {
		if t.Counts[i].Busy > t.Ticks {
			overfull++
		}
		s.Resources[i] = analyseResource(&t.Counts[i], t.Ticks, max(t.Jobs, 1))
		s.Anomalies = saturatingAdd(s.Anomalies, t.Counts[i].Anomalies)
	}
	if overfull > 0 {
		s.Caveats = []string{fmt.Sprintf("the busy time of %s was longer than the window, and is cut to it",
			words.PlainPlural(overfull, "resource"))}
	}
	s.System = analyseSystem(s.Resources, t.Ticks, t.Jobs)
	return s
}

func analyseResource(c *trace.Counts, ticks, jobs uint64) ResourceStats {
	busy := min(c.Busy, ticks)
	r := ResourceStats{
		Name: c.Resource.String(), Kind: c.Resource.Kind, Domain: c.Resource.Domain, PE: c.Resource.PE,
		Arrivals: c.Arrivals, Completions: c.Completions, Busy: busy,
		JobTicks: c.JobTicks, PeakQueue: c.Peak, Anomalies: c.Anomalies,

		Utilization:   ratio(busy, ticks),
		Throughput:    ratio(c.Completions, ticks),
		ServiceTime:   ratio(busy, c.Completions),
		MeanQueue:     ratio(c.JobTicks, ticks),
		ResidenceTime: ratio(c.JobTicks, c.Completions),
		Visits:        ratio(c.Completions, jobs),
		Demand:        ratio(busy, jobs),
		Balanced:      c.Arrivals == c.Completions,
	}
	if (r.Kind == kindLink || r.Kind == kindPort) && c.JobTicks <= c.Completions {
		r.Traffic = &Traffic{Words: c.Completions, Mean: r.Throughput, Peak: c.Peak}
	}
	return r
}

func analyseSystem(resources []ResourceStats, ticks, jobs uint64) SystemStats {
	s := SystemStats{Jobs: jobs, Throughput: ratio(jobs, ticks)}
	var bottleneck *ResourceStats
	var busy, busyPEs, jobTicks float64
	for i := range resources {
		r := &resources[i]
		if r.Kind == kindSystem {
			jobTicks += float64(r.JobTicks)
		}
		if !r.serves() {
			continue
		}
		busy += float64(r.Busy)
		if r.Kind == kindPE {
			s.PEs++
			busyPEs += float64(r.Busy)
		}
		if r.Demand > s.MaxDemand {
			bottleneck, s.MaxDemand = r, r.Demand
		}
	}
	if bottleneck != nil {
		s.Bottleneck = label(bottleneck.resource())
	}
	s.ResponseTime = ratio(jobTicks, float64(jobs))
	s.Utilization = min(ratio(busyPEs, float64(s.PEs)*float64(ticks)), 1)
	s.TotalDemand = busy / float64(max(jobs, 1))
	s.MaxThroughput = ratio(1, s.MaxDemand)
	return s
}

// serves reports whether r is a place where jobs spend their time.
func (r *ResourceStats) serves() bool { return r.Traffic == nil && r.Kind != kindSystem }

func (r *ResourceStats) resource() trace.Resource {
	resource := trace.Resource{Domain: r.Domain, Kind: r.Kind, PE: r.PE}
	var place [32]byte
	if r.Name != string(r.PE.AppendPE(place[:0])) {
		resource.Name = r.Name
	}
	return resource
}

func (r *ResourceStats) counts() trace.Counts {
	return trace.Counts{
		Resource: r.resource(), Arrivals: r.Arrivals, Completions: r.Completions,
		Busy: r.Busy, JobTicks: r.JobTicks, Peak: r.PeakQueue, Anomalies: r.Anomalies,
	}
}

// title tells r from the others of its domain: "disk", "[1][2]", and at a place
// that several may share, "cache [1][2]" by name or else "fifo [1][2]" by kind.
func title(r trace.Resource) string {
	switch {
	case r.Name != "" && r.PE.Rank() > 0:
		return r.Name + " " + r.PE.PEString()
	case r.Name == "" && r.Kind != "" && r.Kind != kindPE:
		return r.Kind + " " + r.PE.PEString()
	}
	return r.String()
}

// label names a resource among those of all domains.
func label(r trace.Resource) string {
	if r.Domain == "" {
		return title(r)
	}
	return r.Domain + "." + title(r)
}

func ratio[T uint64 | float64](a, b T) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}

// Tally returns the counts behind s, for [trace.Recorder.SetTally].
func (s *Snapshot) Tally() trace.Tally {
	t := trace.Tally{Start: s.Start, Ticks: s.Cycles, Jobs: s.System.Jobs, Counts: make([]trace.Counts, len(s.Resources))}
	for i := range s.Resources {
		t.Counts[i] = s.Resources[i].counts()
	}
	return t
}

// WriteJSON writes s as one line of JSON.
func (s *Snapshot) WriteJSON(w io.Writer) error { return json.NewEncoder(w).Encode(s) }

// Bounds are the limits on a closed system: one with a fixed number of users,
// each of whom thinks for a while, submits a job and waits for it.
type Bounds struct {
	MinThroughput float64 `json:"min_throughput"` // n/(n·ΣD + Z)
	MaxThroughput float64 `json:"max_throughput"` // min(n/(ΣD + Z), 1/max D)
	MinResponse   float64 `json:"min_response"`   // max(ΣD, n·max D − Z)
	MaxResponse   float64 `json:"max_response"`   // n·ΣD
	// Knee is (ΣD + Z)/max D, the number of users beyond which jobs must queue.
	Knee float64 `json:"knee"`
}

// Bounds returns the asymptotic bounds for n users who think for Z ticks between
// jobs. They are zero if there are no users.
func (s SystemStats) Bounds(users int, think uint64) Bounds {
	if users <= 0 {
		return Bounds{}
	}
	n, z := float64(users), float64(think)
	b := Bounds{
		MinThroughput: ratio(n, n*s.TotalDemand+z),
		MaxThroughput: ratio(n, s.TotalDemand+z),
		MinResponse:   max(s.TotalDemand, n*s.MaxDemand-z),
		MaxResponse:   n * s.TotalDemand,
		Knee:          ratio(s.TotalDemand+z, s.MaxDemand),
	}
	if s.MaxDemand > 0 {
		b.MaxThroughput = min(b.MaxThroughput, s.MaxThroughput)
	}
	return b
}

// Merge combines snapshots, under the first one's name.
//
// If no resource is in two of them, they are parts of one system seen side by
// side, and the window is the least that covers them all. Otherwise they are
// successive windows or repeated runs: their cycles and each resource's counts
// add up, and its peak is the greatest. The handle of [PerfMonitor.System] does
// not decide which, and always adds up.
func Merge(snapshots ...*Snapshot) *Snapshot {
	var (
		t        trace.Tally
		covered  period
		repeated bool
		caveats  []string
	)
	place := map[trace.Resource]int{}
	for _, s := range snapshots {
		covered = covered.cover(period{s.Start, saturatingAdd(s.Start, s.Cycles)})
		t.Ticks, t.Jobs = saturatingAdd(t.Ticks, s.Cycles), saturatingAdd(t.Jobs, s.System.Jobs)
		caveats = appendNew(caveats, s.Caveats)
		for i := range s.Resources {
			c := s.Resources[i].counts()
			if at, ok := place[c.Resource]; ok {
				addCounts(&t.Counts[at], &c)
				repeated = repeated || c.Resource.Kind != kindSystem
			} else {
				place[c.Resource], t.Counts = len(t.Counts), append(t.Counts, c)
			}
		}
	}
	t.Start = covered.start
	if !repeated {
		t.Ticks = covered.ticks()
	}
	merged := FromTally(t)
	merged.Caveats = appendNew(caveats, merged.Caveats)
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
	sum.Anomalies = saturatingAdd(sum.Anomalies, c.Anomalies)
	sum.Peak = max(sum.Peak, c.Peak)
}

func appendNew(list, more []string) []string {
	for _, s := range more {
		if !slices.Contains(list, s) {
			list = append(list, s)
		}
	}
	return list
}
