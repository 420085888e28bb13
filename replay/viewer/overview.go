package viewer

import (
	"cmp"
	"maps"
	"slices"

	"github.com/systole/systole/internal/floorplan"
	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

// An overview is what the page needs to open. It takes no pass over the events,
// except to compare two runs.
type overview struct {
	Name     string            `json:"name"`
	Identity trace.Run         `json:"identity"`
	Params   map[string]string `json:"params"` // as text, which JavaScript does not round
	Status   trace.Status      `json:"status"`
	Growing  bool              `json:"growing"`
	Events   trace.EventCounts `json:"events"`
	Ticks    ticksView         `json:"ticks"`

	Losses    []gap    `json:"losses"`
	Gaps      []gap    `json:"gaps"` // of an export; the server leaves them to its survey and frames
	BlindSpot string   `json:"blindSpot"`
	Caveats   []string `json:"caveats"`
	Damage    string   `json:"damage"`

	Series     []seriesView    `json:"series"`
	Shades     []string        `json:"shades"` // the recurrences that are computed, results first
	Queues     []queueView     `json:"queues"`
	Inventory  *inventory      `json:"inventory"`
	Foldings   []*foldingView  `json:"foldings"`
	Operations []operationView `json:"operations"`
	More       int             `json:"moreOperations"`
	Diff       *diffView       `json:"diff"`
	MostHops   int             `json:"mostHops"`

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
