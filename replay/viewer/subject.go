package viewer

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/internal/floorplan"
	"github.com/systole/systole/internal/task"
	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

// Options say what the page shows besides the trace.
type Options struct {
	// Name is what the page calls the trace, such as the name of its file.
	Name string
	// Diff, if set, is a run to compare with. The page opens at the first
	// difference, and marks the values that differ.
	Diff     *trace.Reader
	DiffName string
	// Path and DiffPath, if set, name the files of the two traces. [Serve] then
	// reads those in place of the readers, and the page follows them as they grow
	// or are replaced.
	Path, DiffPath string
}

// A subject is a trace on show. Its methods answer the page's requests, and may
// be called from several goroutines at once.
type subject struct {
	Options
	whole  *trace.Reader // says what run this is
	filter trace.Filter
	events *trace.Reader // holds the events of whole that filter selects
	// growing says that a recorder was still writing the trace when it was opened.
	growing bool

	overview   func() (*overview, error)
	survey     func() (*survey, error)
	histograms func() ([]*histogramView, error)
	operations func() ([]trace.Operation, error)
	ticks      func() trace.TickRange
	graph      func() (*debug.Graph, error)
	overlay    func() (*debug.Overlay, error)
	allChanges func() (debug.Changes, error)
}

// newSubject reads nothing until asked. The context bounds the work that all requests share.
func newSubject(ctx context.Context, whole, events *trace.Reader, filter trace.Filter, opts Options) *subject {
	s := &subject{Options: opts, whole: whole, filter: filter, events: events}
	s.operations = once(whole.Operations)
	s.ticks = sync.OnceValue(s.ticksOnShow)
	s.overview = once(s.takeOverview)
	s.survey = once(func() (*survey, error) { return takeSurvey(ctx, events, s.ticks()) })
	s.histograms = once(func() ([]*histogramView, error) {
		found, err := s.survey()
		if err != nil {
			return nil, err
		}
		return takeHistograms(ctx, events, found.queues)
	})
	s.graph = once(func() (*debug.Graph, error) { return debug.NewGraph(events) })
	s.overlay = once(s.layOver)
	s.allChanges = once(s.findAllChanges)
	return s
}

// once is [sync.OnceValues], but gives each caller a panic of f as an error.
func once[T any](f func() (T, error)) func() (T, error) {
	return sync.OnceValues(func() (result T, err error) {
		err = task.Guard(func() (err error) {
			result, err = f()
			return err
		})()
		return result, err
	})
}

// An overview is what the page needs to open. It takes no pass over the events,
// except to compare two runs.
type overview struct {
	Name       string            `json:"name"`
	Identity   trace.Run         `json:"identity"`
	Status     trace.Status      `json:"status"`
	Events     trace.EventCounts `json:"events"`
	Ticks      ticksView         `json:"ticks"`
	Losses     []gap             `json:"losses"`
	Gaps       []gap             `json:"gaps"` // of an export; the server leaves them to its survey and frames
	BlindSpot  string            `json:"blindSpot"`
	Params     map[string]string `json:"params"` // as text, which JavaScript does not round
	MostHops   int               `json:"mostHops"`
	Growing    bool              `json:"growing"`
	Caveats    []string          `json:"caveats"`
	Damage     string            `json:"damage"`
	Series     []seriesView      `json:"series"`
	Shades     []string          `json:"shades"` // the recurrences that are computed, results first
	Queues     []queueView       `json:"queues"`
	Inventory  *inventory        `json:"inventory"`
	Operations []operationView   `json:"operations"`
	Foldings   []*foldingView    `json:"foldings"`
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
	Type    string     `json:"type"`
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
	Label  string      `json:"label"`
}

func (s *subject) takeOverview() (*overview, error) {
	info, shown := s.whole.Info(), s.events.Info()
	o := &overview{
		Name: s.Name, Identity: info.Run, Status: info.Status, Events: shown.Events, Ticks: ticksView(s.ticks()),
		Losses: lossGaps(info, s.filter.Ticks), BlindSpot: blindSpot(info, s.filter), Growing: s.growing,
		Caveats: append([]string{}, info.Caveats()...), Queues: []queueView{},
	}
	o.MostHops = mostHops
	o.Params = map[string]string{}
	for name, v := range info.Run.ParamValues() {
		o.Params[name] = v.String()
	}
	o.Events.Lost = info.Events.Lost
	if !s.filter.IsZero() {
		o.Caveats = append(o.Caveats, "the export was filtered to "+s.filter.String())
	}
	o.addSeries(s.events.Series())
	for _, resource := range queuedResources(s.events.Series()) {
		_, isPE := floorplan.SiteOf(resource)
		o.Queues = append(o.Queues, queueView{resource.Domain, resource.PE, isPE, perfmonitor.Label(resource)})
	}
	ops, opsErr := s.operations()
	o.Foldings, ops = splitFolds(ops, shown.Ticks.Last)
	o.Operations, o.More = viewOperations(ops, shown.Ticks.Last)
	var tallyErr, diffErr error
	o.tally, tallyErr = s.whole.Tally()
	o.Inventory = s.takeInventory(o.tally).finish()
	o.Inventory.Exact = o.tally != nil
	o.Diff, diffErr = s.compare()
	for _, err := range []error{opsErr, tallyErr, diffErr} {
		if err != nil && !trace.IsDamage(err) {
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
		o.Series = append(o.Series, seriesView{s.Kind, s.Domain, s.Re, order, cmp.Or(s.Element, s.Re), s.To, s.Type.String(), s.Type.IsInt(), ranksOf(&s)})
	}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
