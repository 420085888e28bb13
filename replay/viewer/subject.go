package viewer

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

// mostStrips bounds the queues whose history is sent to the page.
const mostStrips = 500

// Options say what the page shows besides the trace.
type Options struct {
	// Name is what the page calls the trace, such as the name of its file.
	Name string
	// Diff, if set, is a run to compare with. The page opens at the first
	// difference, and marks the values that differ.
	Diff     *trace.Reader
	DiffName string
}

// A subject is a trace on show. Its methods answer the page's requests, and may
// be called from several goroutines at once.
type subject struct {
	Options
	whole  *trace.Reader // says what run this is
	filter trace.Filter
	events *trace.Reader // holds the events of whole that filter selects

	overview func() (*overview, error)
	survey   func() (*survey, error)
}

// newSubject reads nothing until asked. The context bounds the work that all requests share.
func newSubject(ctx context.Context, whole, events *trace.Reader, filter trace.Filter, opts Options) *subject {
	s := &subject{Options: opts, whole: whole, filter: filter, events: events}
	s.overview = sync.OnceValues(s.takeOverview)
	s.survey = sync.OnceValues(func() (*survey, error) { return takeSurvey(ctx, events) })
	return s
}

// An overview is what the page needs to open. It takes no pass over the events,
// except to compare two runs.
type overview struct {
	Name       string            `json:"name"`
	Identity   trace.Run         `json:"identity"`
	Status     trace.Status      `json:"status"`
	Events     trace.EventCounts `json:"events"`
	Ticks      ticksView         `json:"ticks"`
	Losses     []ticksView       `json:"losses"`
	Caveats    []string          `json:"caveats"`
	Damage     string            `json:"damage"`
	Series     []seriesView      `json:"series"`
	Shades     []string          `json:"shades"` // the recurrences that are computed, results first
	Queues     []queueView       `json:"queues"`
	Inventory  *inventory        `json:"inventory"`
	Operations []operationView   `json:"operations"`
	More       int               `json:"moreOperations"`
	Diff       *diffView         `json:"diff"`

	tally  *trace.Tally
	damage error
}

// Ticks are sent as strings, which JavaScript does not round.
type ticksView struct {
	First uint64 `json:"first,string"`
	Last  uint64 `json:"last,string"`
}

type seriesView struct {
	Kind    trace.Kind `json:"kind"`
	Domain  string     `json:"domain"`
	Re      string     `json:"re"`
	Order   int        `json:"order"` // of Re among the recurrences
	Element string     `json:"element"`
	To      string     `json:"to"`
	IsInt   bool       `json:"isInt"`
	Ranks   [4]int     `json:"ranks"`
}

// ranksOf returns the ranks of a series' PE, point, element and destination.
func ranksOf(s *trace.Series) [4]int {
	if s.Element == "" {
		return [4]int{s.PERank, s.PointRank, s.PointRank, s.ToRank}
	}
	return [4]int{s.PERank, s.PointRank, s.ElementRank, s.ToRank}
}

type queueView struct {
	Domain string      `json:"domain"`
	PE     trace.Coord `json:"pe"`
	IsPE   bool        `json:"isPE"`
}

func (s *subject) takeOverview() (*overview, error) {
	info, shown := s.whole.Info(), s.events.Info()
	o := &overview{
		Name: s.Name, Identity: info.Run, Status: info.Status, Events: shown.Events, Ticks: ticksView(shown.Ticks),
		Losses: []ticksView{}, Caveats: append([]string{}, info.Caveats()...), Queues: []queueView{},
	}
	if o.Events.Lost = info.Events.Lost; !s.filter.IsZero() {
		o.Caveats = append(o.Caveats, "the export was filtered to "+s.filter.String())
	}
	for _, l := range info.Losses {
		if l.Events > 0 && s.filter.Ticks.Overlaps(l.Ticks) {
			o.Losses = append(o.Losses, ticksView(l.Ticks))
		}
	}
	o.addSeries(s.events.Series())
	for _, resource := range queuedResources(s.events.Series()) {
		_, isPE := siteOf(resource)
		o.Queues = append(o.Queues, queueView{resource.Domain, resource.PE, isPE})
	}
	ops, opsErr := s.whole.Operations()
	o.Operations, o.More = viewOperations(ops, shown.Ticks.Last)
	var tallyErr, diffErr error
	o.tally, tallyErr = s.whole.Tally()
	o.Inventory = s.takeInventory(o.tally).finish()
	o.Diff, diffErr = s.compare()
	for _, err := range []error{opsErr, tallyErr, diffErr} {
		if err != nil && !isDamage(err) {
			return nil, err
		}
		o.damage = cmp.Or(o.damage, err)
	}
	o.Damage = errorText(o.damage)
	return o, nil
}

func (o *overview) addSeries(all []trace.Series) {
	computed, ejected := map[string]bool{}, map[string]bool{}
	for _, s := range all {
		computed[s.Re] = computed[s.Re] || s.Kind == trace.Compute
		ejected[s.Re] = ejected[s.Re] || s.Kind == trace.Eject
	}
	res := slices.Sorted(maps.Keys(computed))
	o.Shades = []string{}
	for _, results := range []bool{true, false} {
		for _, re := range res {
			if computed[re] && ejected[re] == results {
				o.Shades = append(o.Shades, re)
			}
		}
	}
	for _, s := range all {
		order, _ := slices.BinarySearch(res, s.Re)
		o.Series = append(o.Series, seriesView{s.Kind, s.Domain, s.Re, order, cmp.Or(s.Element, s.Re), s.To, s.Type.IsInt(), ranksOf(&s)})
	}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// An inventory is the PEs and the other resources, and how busy each was.
type inventory struct {
	Cycles    uint64         `json:"cycles,string"`
	Arrays    []*array       `json:"arrays"`
	Resources []resourceView `json:"resources"`
	PeakJobs  uint64         `json:"peakJobs"` // at any PE

	floor    floor
	mappings []trace.Mapping
}

type resourceView struct {
	Domain      string  `json:"domain"`
	Name        string  `json:"name"`
	Kind        string  `json:"kind"`
	Utilization float64 `json:"utilization"`
	Arrivals    uint64  `json:"arrivals"`
	Completions uint64  `json:"completions"`
	Peak        uint64  `json:"peak"`
	Queue       int     `json:"queue"` // or -1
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
	inv.Cycles = tally.Ticks
	for _, c := range tally.Counts {
		res, busy := c.Resource, share(c.Busy, tally.Ticks)
		at, isPE := siteOf(res)
		if isPE && at.selectedBy(s.filter) && at.selectedBy(info.Filter) {
			inv.floor.add(at, busy)
			inv.PeakJobs = max(inv.PeakJobs, c.Peak)
		}
		if queues[res] > 0 || !isPE && at.selectedBy(trace.Filter{Domains: s.filter.Domains}) {
			inv.Resources = append(inv.Resources, resourceView{
				res.Domain, res.String(), res.Kind, busy, c.Arrivals, c.Completions, c.Peak, queues[res] - 1,
			})
		}
	}
	return inv
}

func (inv *inventory) finish() *inventory {
	inv.Arrays = inv.floor.arrays(inv.mappings)
	return inv
}

// A surveyView is what the page adds once the events have all been read.
type surveyView struct {
	BucketWidth uint64                 `json:"bucketWidth,string"`
	Unit        string                 `json:"unit"`
	Activity    []activityView         `json:"activity"`
	Ranges      map[string]*valueRange `json:"ranges"`
	NonFinite   nonFiniteView          `json:"nonFinite"`
	Strips      [][]float32            `json:"strips"`    // the mean jobs over time, by queue
	Inventory   *inventory             `json:"inventory"` // nil if the overview's stands
	Example     string                 `json:"example"`   // an element to search for
	Damage      string                 `json:"damage"`
}

type activityView struct {
	Domain string    `json:"domain"`
	Means  []float32 `json:"means"` // by bucket
}

type nonFiniteView struct {
	Count   int        `json:"count"`
	First   *eventView `json:"first"`
	Buckets []int      `json:"buckets"`
}

func (s *subject) viewSurvey() (*surveyView, error) {
	found, err := s.survey()
	o, overviewErr := s.overview()
	if err := errors.Join(err, overviewErr); err != nil {
		return nil, err
	}
	v := &surveyView{
		Activity: []activityView{}, Strips: [][]float32{}, Ranges: found.ranges, Damage: errorText(found.damage),
		Example: found.example.String(),
	}
	if v.addActivity(found); found.nonFinite.count > 0 {
		v.NonFinite = nonFiniteView{Count: found.nonFinite.count, First: viewEvent(&found.nonFinite.first)}
		for _, tick := range found.nonFinite.ticks {
			v.NonFinite.Buckets = append(v.NonFinite.Buckets, scale{found.chart.ticks, v.BucketWidth}.bucket(tick))
		}
	}
	for _, q := range found.queues.all[:min(len(found.queues.all), mostStrips)] {
		strip := make([]float32, len(q.mean))
		for b, mean := range q.mean {
			strip[b] = float32(mean)
		}
		v.Strips = append(v.Strips, strip)
	}
	v.Inventory, err = s.completeInventory(o, found)
	return v, err
}

// addActivity charts the PEs that compute or, if none do, the jobs present.
func (v *surveyView) addActivity(found *survey) {
	v.BucketWidth, v.Unit = found.chart.width, "active PEs"
	for _, d := range found.domains {
		if d.computes.First > d.computes.Last {
			continue
		}
		means := make([]float32, len(d.active))
		for b, busy := range d.active {
			means[b] = float32(busy / found.chart.length(b))
		}
		v.Activity = append(v.Activity, activityView{d.name, means})
	}
	if q := found.queues; len(v.Activity) == 0 && len(q.all) > 0 {
		means := make([]float32, q.scale.count())
		for _, one := range q.all {
			if one.resource.Kind == "system" && len(q.all) > 1 {
				continue // its jobs are those of the others
			}
			for b, mean := range one.mean {
				means[b] += float32(mean)
			}
		}
		v.BucketWidth, v.Unit, v.Activity = q.scale.width, "jobs present", []activityView{{Means: means}}
	}
}

// completeInventory adds what the stored tally lacks. It returns nil if that is nothing.
func (s *subject) completeInventory(o *overview, found *survey) (*inventory, error) {
	tally, changed := o.tally, false
	if tally == nil && len(found.queues.all) > 0 {
		snapshot, err := perfmonitor.FromTrace(s.events, nil)
		if err != nil && !isDamage(err) {
			return nil, err
		}
		tally, changed = new(snapshot.Tally()), true
	}
	inv := s.takeInventory(tally)
	computes := trace.TickRange{First: math.MaxUint64}
	for _, d := range found.domains {
		computes = trace.TickRange{First: min(computes.First, d.computes.First), Last: max(computes.Last, d.computes.Last)}
	}
	if tally == nil && computes.First <= computes.Last {
		inv.Cycles = computes.Last - computes.First + 1
	}
	for _, d := range found.domains {
		changed = d.addTo(&inv.floor, s.filter, inv.Cycles) || changed
	}
	if !changed {
		return nil, nil
	}
	return inv.finish(), nil
}
