package replay

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/replay/internal/influx"
	"github.com/systole/systole/trace"
)

// literalPattern matches text and nothing else. It has no slash or doubled
// backslash, which InfluxQL's scanners would take for their own.
func literalPattern(text string) string {
	return strings.NewReplacer(`\\`, `\x5c`, "/", `\x2f`).Replace(regexp.QuoteMeta(text))
}

func equals(key, value string) string {
	return influx.QuoteName(key) + " = " + influx.QuoteString(value)
}

func (p *plan) isRun() string { return "run = " + influx.QuoteString(p.run) }

func (p *plan) inSchema() string { return equals(keySchema, p.Schema.String()) }

func (p *plan) isInterval() string { return equals(keyInterval, strconv.FormatUint(p.Interval, 10)) }

// oneOf is the condition that a tag has one of some values, or "" for no values.
func oneOf[T any](key string, values []T) string {
	var each []string
	for _, v := range values {
		// No tag has a control character, and InfluxQL cannot spell them all.
		if text := fmt.Sprint(v); !strings.ContainsFunc(text, isControl) {
			each = append(each, equals(key, text))
		}
	}
	if each == nil {
		return ""
	}
	return "(" + strings.Join(each, " OR ") + ")"
}

// allOf joins conditions, leaving out those that are empty.
func allOf(conditions ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(conditions), func(c string) bool { return c == "" }), " AND ")
}

// where makes a clause of conditions, of which one at least is not empty.
func where(conditions ...string) string { return " WHERE " + allOf(conditions...) }

// resourceTags are the values of resourceKeys in a resource's points.
type resourceTags [4]string

var resourceKeys = resourceTags{keyDomain, keyResourceKind, keyResource, keyPE}

func jobTags(r trace.Resource) resourceTags {
	return resourceTags{r.Domain, r.Kind, r.Name, placeOf(&r)}
}

func intervalTags(r trace.Resource) resourceTags {
	return resourceTags{r.Domain, r.Kind, perfmonitor.Label(r), placeOf(&r)}
}

// isEach returns for each resource the condition that a point is of it. A tag that
// no resource of the trace has goes unmentioned, as the server may not know it.
func (p *plan) isEach(resources []trace.Resource, tagsOf func(trace.Resource) resourceTags) (conditions []string) {
	var used [len(resourceKeys)]bool
	for _, s := range p.reader.Series() {
		for i, value := range jobTags(s.Resource) {
			used[i] = used[i] || value != ""
		}
	}
	for _, r := range resources {
		var parts []string
		for i, value := range tagsOf(r) {
			if value != "" || used[i] {
				parts = append(parts, equals(resourceKeys[i], value))
			}
		}
		conditions = append(conditions, allOf(parts...))
	}
	return conditions
}

// column names pe or elem in the compact schema, where either may be a tag in
// one run and a field in the next.
func (p *plan) column(t Tag) string {
	if p.Tag == t {
		return t.String() + "::tag"
	}
	return t.String() + "::field"
}

// amongTicks is the condition that a field holds a tick in some range, or "" if
// a point's time tells that.
func (p *plan) amongTicks(field string, ticks trace.TickRange) string {
	if !p.sharesNanoseconds() {
		return ""
	}
	return fmt.Sprintf("%s >= %d AND %[1]s <= %[3]d", field, ticks.First, ticks.Last)
}

// onPEs is the condition that a column names a PE in some ranges, as
// [trace.Filter] means them, or "" for no ranges.
func onPEs(column string, ranges []trace.CoordRange) string {
	pattern, mayEnd := "", true
	for i := len(ranges) - 1; i >= 0; i-- {
		r := ranges[i]
		pattern = `\[(` + numberPattern(int64(r.First), int64(r.Last)) + `)\]` + pattern
		// A coordinate that a PE lacks counts as 0.
		mayEnd = mayEnd && r.First <= 0 && r.Last >= 0
		if mayEnd {
			pattern = "($|" + pattern + ")"
		}
	}
	if pattern == "" {
		return ""
	}
	return column + " =~ /^" + pattern + "/"
}

// numberPattern matches the decimal numbers from first through last.
func numberPattern(first, last int64) string {
	var each []string
	cover := func(sign string, lo, hi int64) {
		for lo <= hi {
			size, digits := int64(1), ""
			for lo > 0 && lo%(10*size) == 0 && lo+10*size-1 <= hi {
				size, digits = 10*size, digits+"[0-9]"
			}
			each = append(each, sign+strconv.FormatInt(lo/size, 10)+digits)
			lo += size
		}
	}
	cover("-", max(-last, 1), -first)
	cover("", max(first, 0), last)
	return strings.Join(each, "|")
}

// queries returns some questions to start from.
func (p *plan) queries() (queries []Query) {
	switch e := p.example; {
	case e == nil:
	case e.Kind.HasValue():
		queries = p.valueQueries(e)
	default:
		queries = p.jobQueries(e)
	}
	if p.intervals.starts != noTicks {
		from := " FROM " + intervalTable + where(p.isRun(), p.inSchema(), p.isInterval()) + " GROUP BY resource"
		queries = append(queries, Query{"each resource over time", "SELECT utilization, throughput, mean_queue, latency_p99" + from})
	}
	return queries
}

// jobQueries ask about the arrivals and completions of a trace that has no values.
func (p *plan) jobQueries(e *trace.Event) []Query {
	run := allOf(p.isRun(), p.inSchema())
	there := p.isEach([]trace.Resource{e.Resource}, jobTags)[0]
	return []Query{
		{"the arrivals and completions at " + perfmonitor.Label(e.Resource), "SELECT * FROM " + jobTable + where(run, there)},
		{"the jobs of each resource", "SELECT count(tick) FROM " + jobTable + where(run) + " GROUP BY resource, pe, kind"},
		{fmt.Sprintf("what happened at tick %d", e.Tick), "SELECT * FROM " + jobTable + where(run, p.atTick(e.Tick))},
	}
}

func (p *plan) atTick(tick uint64) string {
	only := trace.TickRange{First: tick, Last: tick}
	return allOf(p.period(only).String(), p.amongTicks(keyTick, only))
}

// valueQueries ask about the first computed value.
func (p *plan) valueQueries(e *trace.Event) []Query {
	run, pe := p.isRun(), influx.QuoteString(e.PE.PEString())
	var domain string
	if e.Domain != "" {
		domain = equals(keyDomain, e.Domain)
	}
	all := "SELECT * FROM " + eventTable
	journey := all + where(run, p.column(TagElement)+" = "+influx.QuoteString(e.Element.String()))
	activity := all + where(run, domain, p.column(TagPE)+" = "+pe)
	if p.Schema == Element {
		all = "SELECT * FROM " + p.everyElement()
		journey = "SELECT * FROM " + influx.QuoteName(measurementOf(e.Element)) + where(run)
		activity = all + where(run, domain, "pe = "+pe)
	}
	return []Query{
		{"the journey of " + e.Element.String(), journey},
		{"the activity of PE " + e.PE.PEString(), activity},
		{fmt.Sprintf("the wavefront at tick %d", e.Tick), all + where(run, p.atTick(e.Tick))},
	}
}

// everyElement is a short pattern for the measurements of the element schema.
func (p *plan) everyElement() string {
	pattern := `[)]$`
	for _, name := range p.valueNames(func(s *trace.Series) string {
		if name := measurementOf(trace.Element{Name: s.Element}); s.ElementRank == 0 && !strings.HasSuffix(name, ")") {
			return name
		}
		return ""
	}) {
		pattern += "|^" + literalPattern(name) + "$"
	}
	return "/" + pattern + "/"
}

// valueNames returns the distinct texts that name gives the plan's series of
// values, in the trace's order and without the empty one.
func (p *plan) valueNames(name func(*trace.Series) string) []string {
	var names []string
	seen := map[string]bool{"": true}
	for _, t := range p.templates {
		if t != nil && t.shape.Kind.HasValue() {
			if text := name(&t.shape); !seen[text] {
				names = append(names, text)
				seen[text] = true
			}
		}
	}
	return names
}
