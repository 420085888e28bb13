package replay

import (
	"maps"
	"slices"
	"strings"

	"github.com/systole/systole/replay/internal/influx"
	"github.com/systole/systole/trace"
)

// A count is a statement that counts points, all of which lie in a period.
type count struct {
	statement string
	period    influx.Period
	narrows   bool // other points of the run may lie outside the period
}

// eventCounts count the events which the filter selects. Other parts of the run
// may be there from other replays, and must not count.
func (p *plan) eventCounts() (counts []count) {
	f := &p.Filter
	shared := []string{p.isRun(), oneOf(keyKind, f.Kinds), oneOf(keyDomain, f.Domains)}
	if f.Ticks != nil {
		shared = append(shared, p.amongTicks(keyTick, p.ticks))
	}
	add := func(what, from string, conditions ...string) {
		statement := "SELECT " + what + " FROM " + from + where(slices.Concat(shared, conditions)...)
		counts = append(counts, count{statement, p.period(p.ticks), f.Ticks != nil})
	}
	switch res := p.selectedRes(); {
	case p.values == 0:
	case p.Schema == Element:
		add("count(value), count(int_value), count(uint_value), count(nonfinite)", p.selectedElements(measurementOf), res, onPEs(keyPE, f.PEs))
	case len(f.Elements) == 0:
		add("count(tick)", eventTable, res, onPEs(p.column(TagPE), f.PEs))
	default:
		add("count(tick)", eventTable, res, onPEs(p.column(TagPE), f.PEs), p.column(TagElement)+" =~ "+p.selectedElements(trace.Element.String))
	}
	if p.points.Events > p.values {
		for _, selected := range p.atResources(p.jobResources(), jobTags) {
			add("count(tick)", jobTable, p.inSchema(), onPEs(keyPE, f.PEs), selected, oneOf(keyJob, f.Jobs))
		}
	}
	return counts
}

// selectedElements is a pattern for exactly the elements that the filter
// selects, as they are spelled.
func (p *plan) selectedElements(spell func(trace.Element) string) string {
	var each []string
	for _, name := range p.valueNames(func(s *trace.Series) string { return s.Element }) {
		all := trace.Element{Name: name}
		if len(p.Filter.Elements) == 0 || slices.Contains(p.Filter.Elements, all) {
			each = append(each, literalPattern(spell(all)), literalPattern(name)+`[(][-0-9,]+[)]`)
			continue
		}
		for _, e := range p.Filter.Elements {
			if e.Name == name {
				each = append(each, literalPattern(spell(e)))
			}
		}
	}
	return "/^(" + strings.Join(each, "|") + ")$/"
}

// selectedRes is the condition that a value is of a recurrence that the filter
// selects, or "" if it selects all.
func (p *plan) selectedRes() string {
	if len(p.Filter.Res) == 0 {
		return ""
	}
	return oneOf(keyRe, p.valueNames(func(s *trace.Series) string { return s.Re }))
}

// jobResources returns the resources that have points in systole_job.
func (p *plan) jobResources() (resources []trace.Resource) {
	for shape := range p.shapes {
		if !shape.Kind.HasValue() {
			resources = append(resources, shape.Resource)
		}
	}
	return resources
}

// atResources returns conditions that between them find each point of some
// resources once. Where the filter names no resources, the one condition is empty.
func (p *plan) atResources(resources []trace.Resource, tagsOf func(trace.Resource) resourceTags) (conditions []string) {
	if len(p.Filter.Resources) == 0 {
		return []string{""}
	}
	each := p.isEach(resources, tagsOf)
	if slices.Contains(each, "") { // the trace's only resource has no tags
		return []string{""}
	}
	slices.Sort(each)
	const perQuery = 100
	for some := range slices.Chunk(slices.Compact(each), perQuery) {
		conditions = append(conditions, "(("+strings.Join(some, ") OR (")+"))")
	}
	return conditions
}

func (p *plan) summaryCounts() (counts []count) {
	add := func(field, from string, points int, conditions ...string) {
		statement := "SELECT count(" + field + ") FROM " + from + where(p.isRun(), allOf(conditions...))
		if points > 0 {
			counts = append(counts, count{statement: statement, period: influx.Period{First: p.start, Last: p.start + int64(points) - 1}})
		}
	}
	add(fieldStride, runTable, 1, p.inSchema())
	add("id", operationTable, len(p.operations))
	add("events", lossTable, len(p.info.Losses))
	return slices.Concat(counts, p.resourceCounts(), p.intervalCounts())
}

// resourceCounts count the selected points of systole_resource. Those that the
// filter names are found by their times, since no tag has their names.
func (p *plan) resourceCounts() (counts []count) {
	if p.tally == nil || !slices.ContainsFunc(p.tally.Counts, func(c trace.Counts) bool { return p.selectsResource(&c.Resource) }) {
		return nil
	}
	f := &p.Filter
	statement := "SELECT count(busy) FROM " + resourceTable + where(p.isRun(), oneOf(keyDomain, f.Domains), onPEs(fieldPlace, f.PEs))
	byName := len(f.Resources) > 0
	for i := range p.tally.Counts {
		time, last := p.start+int64(i), len(counts)-1
		switch {
		case byName && !p.selectsResource(&p.tally.Counts[i].Resource):
		case last >= 0 && counts[last].period.Last == time-1:
			counts[last].period.Last = time
		default:
			counts = append(counts, count{statement, influx.Period{First: time, Last: time}, byName})
		}
	}
	return counts
}

func (p *plan) intervalCounts() (counts []count) {
	f, starts := &p.Filter, p.intervals.starts
	if starts == noTicks {
		return nil
	}
	resources := slices.Collect(maps.Keys(p.intervals.resources))
	for _, selected := range p.atResources(resources, intervalTags) {
		statement := "SELECT count(busy) FROM " + intervalTable + where(p.isRun(), p.inSchema(), p.isInterval(),
			oneOf(keyDomain, f.Domains), onPEs(keyPE, f.PEs), selected, p.amongTicks(fieldFirstTick, starts))
		counts = append(counts, count{statement, p.period(starts), true})
	}
	return counts
}
