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
	Caveats []string `json:"caveats,omitempty"`
	// Assumptions are what the analysis took for granted where it may matter.
	Assumptions []string `json:"assumptions,omitempty"`
	// SharedBy names the domains that take turns on one array, whose PEs System counts once.
	SharedBy []string `json:"shared_by,omitempty"`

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

	// Servers is m, as the resource declared it; 0 counts as 1. A Delay has no limit.
	Servers int  `json:"servers,omitempty"`
	Delay   bool `json:"delay,omitempty"`
	// ServerTicks is B*, the jobs in service summed over the ticks. It is set only
	// for several servers: for one B* is B, and for a delay W.
	ServerTicks uint64 `json:"server_ticks,omitempty"`

	Utilization   float64 `json:"utilization"`    // U = B*/(m·T); 0 for a delay
	Throughput    float64 `json:"throughput"`     // X = C/T
	ServiceTime   float64 `json:"service_time"`   // S = B*/C
	MeanQueue     float64 `json:"mean_queue"`     // N = W/T, with the jobs in service
	ResidenceTime float64 `json:"residence_time"` // R = W/C, for one visit
	Visits        float64 `json:"visits"`         // V = C/C₀
	Demand        float64 `json:"demand"`         // D = B*/C₀ = V·S
	Balanced      bool    `json:"balanced"`       // A = C

	// Traffic is set for a resource of kind "link" or "port" whose jobs are words
	// that pass in a tick. No job waits there, so it is never the bottleneck.
	Traffic *Traffic `json:"traffic,omitempty"`

	// Latency and Jobs are set for a resource whose jobs have ids.
	Latency *Latency         `json:"latency,omitempty"`
	Jobs    *trace.JobCounts `json:"jobs,omitempty"`
	// Intervals is set by [Analyze] on request. It is a pointer so that
	// ResourceStats can be compared with ==.
	Intervals *Intervals `json:"intervals,omitempty"`
}

// Latency describes the ticks from arrival to completion of the jobs with ids
// that completed in the window. Count, Mean and Max are exact. The percentiles are
// by nearest rank, and within 1%.
type Latency struct {
	Count uint64  `json:"count"`
	Mean  float64 `json:"mean"`
	P50   uint64  `json:"p50"`
	P90   uint64  `json:"p90"`
	P99   uint64  `json:"p99"`
	Max   uint64  `json:"max"`
}

func latencyOf(h *trace.Histogram) *Latency {
	return &Latency{Count: h.Count(), Mean: h.Mean(), P50: h.Percentile(50), P90: h.Percentile(90), P99: h.Percentile(99), Max: h.Max()}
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

	// Bottleneck is the [Label] of the first resource with the greatest demand for
	// each of its servers, and is never a delay. It is empty if nothing was busy.
	Bottleneck string `json:"bottleneck"`
	// MaxDemand is the bottleneck's demand, and BottleneckServers its Servers.
	MaxDemand         float64 `json:"max_demand"`
	BottleneckServers int     `json:"bottleneck_servers,omitempty"`
	// TotalDemand is ΣD, the least response time of a job that visits one
	// resource at a time.
	TotalDemand float64 `json:"total_demand"`
	// MaxThroughput is m/D of the bottleneck, at which it saturates.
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
	s.Assumptions = assumptions(s.Resources)
	if len(t.SharedBy) > 0 {
		s.SharedBy = slices.Clone(t.SharedBy)
		s.System = analyseSystem(mergeSharedPEs(t), t.Ticks, t.Jobs)
		s.Assumptions = append(s.Assumptions, describeSharing(t.SharedBy))
	}
	return s
}

// assumptions names the resources that declared no servers and held many jobs.
// The jobs of a PE with no name are those of one tick, which never wait.
func assumptions(resources []ResourceStats) []string {
	const manyAtOnce, manyOnAverage = 4, 1.5
	var crowded []string
	for i := range resources {
		r := &resources[i]
		many := r.PeakQueue >= manyAtOnce || ratio(r.JobTicks, r.Busy) >= manyOnAverage
		if many && r.Servers == 0 && !r.Delay && r.serves() && (r.Kind != kindPE || r.resource().Name != "") {
			crowded = append(crowded, Label(r.resource()))
		}
	}
	if len(crowded) == 0 {
		return nil
	}
	return []string{"assumed one server at " + words.Some(crowded, listedInPart) + ", where many jobs were present at once"}
}

func analyseResource(c *trace.Counts, ticks, jobs uint64) ResourceStats {
	busy := min(c.Busy, ticks)
	r := ResourceStats{
		Name: c.Resource.String(), Kind: c.Resource.Kind, Domain: c.Resource.Domain, PE: c.Resource.PE,
		Arrivals: c.Arrivals, Completions: c.Completions, Busy: busy,
		JobTicks: c.JobTicks, PeakQueue: c.Peak, Anomalies: c.Anomalies,

		Servers: int(max(c.Servers, 0)), Delay: c.Servers == trace.Delay, ServerTicks: c.ServerTicks, Jobs: c.Jobs,

		Throughput:    ratio(c.Completions, ticks),
		MeanQueue:     ratio(c.JobTicks, ticks),
		ResidenceTime: ratio(c.JobTicks, c.Completions),
		Visits:        ratio(c.Completions, jobs),
		Balanced:      c.Arrivals == c.Completions,
	}
	if !r.Delay {
		r.Utilization = min(ratio(float64(r.served()), float64(max(r.Servers, 1))*float64(ticks)), 1)
	}
	r.ServiceTime = ratio(r.served(), c.Completions)
	r.Demand = ratio(r.served(), jobs)
	if c.Jobs != nil {
		r.Latency = latencyOf(&c.Jobs.Latencies)
	}
	if (r.Kind == kindLink || r.Kind == kindPort) && c.JobTicks <= c.Completions && c.Servers == 0 && c.Jobs == nil {
		r.Traffic = &Traffic{Words: c.Completions, Mean: r.Throughput, Peak: c.Peak}
	}
	return r
}

// served returns B*.
func (r *ResourceStats) served() uint64 {
	switch {
	case r.Delay:
		return r.JobTicks
	case r.Servers > 1:
		return r.ServerTicks
	}
	return r.Busy
}

// perServer returns each server's share of some work.
func (r *ResourceStats) perServer(work float64) float64 {
	if r.Delay {
		return 0
	}
	return work / float64(max(r.Servers, 1))
}

func analyseSystem(resources []ResourceStats, ticks, jobs uint64) SystemStats {
	s := SystemStats{Jobs: jobs, Throughput: ratio(jobs, ticks)}
	var bottleneck *ResourceStats
	var served, busyPEs, jobTicks, greatest float64
	for i := range resources {
		r := &resources[i]
		if r.Kind == kindSystem {
			jobTicks += float64(r.JobTicks)
		}
		if !r.serves() {
			continue
		}
		served += float64(r.served())
		if r.Kind == kindPE {
			s.PEs++
			busyPEs += r.perServer(float64(r.served()))
		}
		if demand := r.perServer(r.Demand); demand > greatest {
			bottleneck = r
			greatest = demand
		}
	}
	if bottleneck != nil {
		s.Bottleneck = Label(bottleneck.resource())
		s.MaxDemand = bottleneck.Demand
		s.BottleneckServers = bottleneck.Servers
	}
	s.ResponseTime = ratio(jobTicks, float64(jobs))
	s.Utilization = min(ratio(busyPEs, float64(s.PEs)*float64(ticks)), 1)
	s.TotalDemand = served / float64(max(jobs, 1))
	s.MaxThroughput = ratio(1, greatest)
	return s
}

// serverDemand returns the demand on each server of the bottleneck.
func (s SystemStats) serverDemand() float64 {
	return s.MaxDemand / float64(max(s.BottleneckServers, 1))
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
	servers := trace.Servers(r.Servers)
	if r.Delay {
		servers = trace.Delay
	}
	return trace.Counts{
		Resource: r.resource(), Arrivals: r.Arrivals, Completions: r.Completions,
		Busy: r.Busy, JobTicks: r.JobTicks, Peak: r.PeakQueue, Anomalies: r.Anomalies,
		Servers: servers, ServerTicks: r.ServerTicks, Jobs: r.Jobs,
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

// Label names a resource among those of all domains, as reports do: "disk",
// "cache [1][2]", "layer1.[0][3]".
func Label(r trace.Resource) string {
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
	t.SharedBy = slices.Clone(s.SharedBy)
	return t
}

// WriteJSON writes s as one line of JSON.
func (s *Snapshot) WriteJSON(w io.Writer) error { return json.NewEncoder(w).Encode(s) }

// Bounds are the limits on a closed system: one with a fixed number of users,
// each of whom thinks for a while, submits a job and waits for it. Here
// max D is the demand on each server of the bottleneck.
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
		MinResponse:   max(s.TotalDemand, n*s.serverDemand()-z),
		MaxResponse:   n * s.TotalDemand,
		Knee:          ratio(s.TotalDemand+z, s.serverDemand()),
	}
	if s.MaxDemand > 0 {
		b.MaxThroughput = min(b.MaxThroughput, s.MaxThroughput)
	}
	return b
}
