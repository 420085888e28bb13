package replay

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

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

// where joins conditions, leaving out those that are empty.
func where(conditions ...string) string {
	var clause strings.Builder
	for _, c := range conditions {
		switch {
		case c == "":
		case clause.Len() == 0:
			clause.WriteString(" WHERE " + c)
		default:
			clause.WriteString(" AND " + c)
		}
	}
	return clause.String()
}

// column names pe or elem in the compact schema, where either may be a tag in
// one run and a field in the next.
func (p *plan) column(t Tag) string {
	if p.Tag == t {
		return t.String() + "::tag"
	}
	return t.String() + "::field"
}

// during is the condition that a point is in a range of the plan's ticks.
func (p *plan) during(ticks trace.TickRange) string {
	first, last := p.timeOf(ticks.First), p.timeOf(ticks.Last)
	last += min(p.Stride-1, maxTime-max(last, 0))
	if first == last {
		return fmt.Sprintf("time = %d", first)
	}
	return fmt.Sprintf("time >= %d AND time <= %d", first, last)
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

// queries returns three questions to start from, about the first computed value.
func (p *plan) queries() []Query {
	e := p.example
	if e == nil {
		return nil
	}
	run, pe := p.isRun(), influx.QuoteString(e.PE.PEString())
	tick, domain := p.during(trace.TickRange{First: e.Tick, Last: e.Tick}), ""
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
		{fmt.Sprintf("the wavefront at tick %d", e.Tick), all + where(run, tick)},
	}
}

// everyElement is a short pattern for the measurements of the element schema.
func (p *plan) everyElement() string {
	pattern := `[)]$`
	for _, name := range p.elementNames(func(s *trace.Series) string {
		if name := measurementOf(trace.Element{Name: s.Element}); s.ElementRank == 0 && !strings.HasSuffix(name, ")") {
			return name
		}
		return ""
	}) {
		pattern += "|^" + literalPattern(name) + "$"
	}
	return "/" + pattern + "/"
}

// elementNames returns the distinct texts that name gives the plan's series of
// values, in the trace's order and without the empty one.
func (p *plan) elementNames(name func(*trace.Series) string) []string {
	var names []string
	seen := map[string]bool{"": true}
	for _, t := range p.templates {
		if t != nil && t.shape.Kind.HasValue() {
			if text := name(&t.shape); !seen[text] {
				names, seen[text] = append(names, text), true
			}
		}
	}
	return names
}
