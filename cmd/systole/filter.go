package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/trace"
)

// filterFlags adds the flags that select events, spelled alike in every command.
func filterFlags(cmd *cobra.Command, f *trace.Filter) {
	ticksFlag(cmd, &f.Ticks)
	funcFlag(cmd, "on", "only these `PEs`, a number or range for each coordinate: 1:4,2", func(text string) (err error) {
		if f.PEs != nil {
			return errors.New("given twice; it takes one range for each coordinate, such as 1:4,2")
		}
		f.PEs, err = parsePEs(text)
		return err
	})
	name := func(text string) (string, error) { return text, nil }
	listFlag(cmd, &f.Res, name, "re", "only these `recurrences`: a,b")
	listFlag(cmd, &f.Elements, trace.ParseElement, "element", "only the journeys of these `elements`: 'A(1,1)', or A for all of A")
	listFlag(cmd, &f.Domains, name, "domain", "only these `domains` of a pipeline")
	listFlag(cmd, &f.Kinds, parseKind, "kind", "only these `kinds`: inject, compute, eject, arrival, completion",
		"inject", "compute", "eject", "arrival", "completion")
}

// ticksFlag adds --ticks alone.
func ticksFlag(cmd *cobra.Command, ticks **trace.TickRange) {
	funcFlag(cmd, "ticks", "only this `range` of ticks, ends included: 5:9, 5:, :9 or 7", func(text string) error {
		if *ticks != nil {
			return errors.New("given twice; it takes one range, such as 5:9")
		}
		r, err := parseTicks(text)
		*ticks = &r
		return err
	})
}

// listFlag adds a flag that takes items between commas, and may be repeated.
func listFlag[T any](cmd *cobra.Command, list *[]T, parse func(string) (T, error), name, usage string, choices ...string) {
	funcFlag(cmd, name, usage, func(text string) error {
		for _, word := range splitList(text) {
			if word == "" {
				return errors.New("an item is empty")
			}
			item, err := parse(word)
			if err != nil {
				return err
			}
			*list = append(*list, item)
		}
		return nil
	}, choices...)
}

// splitList cuts text at the commas outside brackets, and trims the pieces.
func splitList(text string) []string {
	var items []string
	depth, start := 0, 0
	for i, r := range text {
		switch {
		case r == '(' || r == '[':
			depth++
		case r == ')' || r == ']':
			depth--
		case r == ',' && depth == 0:
			items, start = append(items, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return append(items, strings.TrimSpace(text[start:]))
}

func parseKind(text string) (kind trace.Kind, err error) {
	err = kind.UnmarshalText([]byte(strings.ToLower(text)))
	return kind, err
}

func parseTicks(text string) (trace.TickRange, error) {
	first, last, err := parseRange(text, 0, math.MaxUint64, func(word string) (uint64, error) {
		tick, err := strconv.ParseUint(word, 10, 64)
		if err != nil {
			return 0, fmt.Errorf("%q is not a tick; want a range such as 5:9, 5:, :9 or 7", word)
		}
		return tick, nil
	})
	return trace.TickRange{First: first, Last: last}, err
}

// parsePEs reads a range for each coordinate, as 1:4,2, or a PE as it is printed, [1][2].
func parsePEs(text string) ([]trace.CoordRange, error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = strings.ReplaceAll(text[1:len(text)-1], "][", ",")
	}
	var ranges []trace.CoordRange
	for part := range strings.SplitSeq(text, ",") {
		if len(ranges) == trace.MaxRank {
			return nil, fmt.Errorf("a PE has at most %d coordinates", trace.MaxRank)
		}
		first, last, err := parseRange(part, math.MinInt32, math.MaxInt32, func(word string) (int32, error) {
			x, err := strconv.ParseInt(word, 10, 32)
			if err != nil {
				return 0, fmt.Errorf("%q is not a coordinate; want a number or range for each, such as 1:4,2 or :,-3", word)
			}
			return int32(x), nil
		})
		if err != nil {
			return nil, err
		}
		ranges = append(ranges, trace.CoordRange{First: first, Last: last})
	}
	return ranges, nil
}

// parseRange reads first:last or one number. An end that is left out is least or most.
func parseRange[T int32 | uint64](text string, least, most T, parse func(string) (T, error)) (first, last T, err error) {
	from, to, isRange := strings.Cut(text, ":")
	from, to = strings.TrimSpace(from), strings.TrimSpace(to)
	if !isRange {
		first, err = parse(from)
		return first, first, err
	}
	first, last = least, most
	if from != "" {
		first, err = parse(from)
	}
	if to != "" && err == nil {
		last, err = parse(to)
	}
	if err == nil && first > last {
		err = fmt.Errorf("the range runs backwards; did you mean %d:%d?", last, first)
	}
	return first, last, err
}

// A vocabulary is the names that a filter can select in a trace or a program.
type vocabulary struct {
	source                 string // what holds them, for messages
	res, elements, domains []string
	outputs                []string // which name no journey, though users try them
}

func vocabularyOf(path string, series []trace.Series) vocabulary {
	v := vocabulary{source: path}
	for _, s := range series {
		v.domains = append(v.domains, s.Domain, s.Resource.Domain)
		v.res, v.outputs = append(v.res, s.Re), append(v.outputs, s.To)
		if s.Element == "" {
			s.Element = s.Re
		}
		v.elements = append(v.elements, s.Element)
	}
	return v
}

func vocabularyOfPlan(program *domainflow.Program, plan *domainflow.Plan) vocabulary {
	v := vocabulary{source: program.Name(), res: program.Recurrences(), outputs: tensorNames(program.Outputs())}
	v.elements = slices.Concat(v.res, tensorNames(program.Inputs()))
	for _, m := range plan.Identity().Mappings {
		v.domains = append(v.domains, m.Domain)
	}
	if len(v.domains) > 1 { // an output may be injected into a later domain
		v.elements = append(v.elements, v.outputs...)
	}
	return v
}

// warnOfUnknown warns of each name in f that can select nothing.
func (a *app) warnOfUnknown(f trace.Filter, v vocabulary) {
	check := func(what, name string, known []string) {
		if !slices.Contains(known, name) {
			a.warnf("%s has no %s %q%s", v.source, what, name, suggest.Alternatives(name, known))
		}
	}
	for _, name := range f.Res {
		check("recurrence", name, v.res)
	}
	for _, name := range f.Domains {
		check("domain", name, v.domains)
	}
	for _, e := range f.Elements {
		if slices.Contains(v.outputs, e.Name) && !slices.Contains(v.elements, e.Name) {
			a.warnf("%s is an output, and --element selects by what was injected; 'systole why' explains an output", e)
			continue
		}
		check("element named", e.Name, v.elements)
	}
}

// warnIfNonePass reads up to the first event that f selects, and warns if there
// is none. Damage is left for the command's own reading to report.
func (a *app) warnIfNonePass(r *trace.Reader, f trace.Filter) {
	if f.IsZero() || !f.Ticks.Overlaps(r.Info().Ticks) { // opening the trace has warned of that
		return
	}
	for range r.Rows(f) { //nolint:errcheck // the command meets the same error
		return
	}
	a.warnf("no event passed the filter: %v", f)
}

// describeExtent says in which ticks a trace has events.
func describeExtent(path string, info trace.Info) string {
	if info.Events.Total() == 0 {
		return path + " has no events"
	}
	return fmt.Sprintf("%s has events in ticks %d:%d only", path, info.Ticks.First, info.Ticks.Last)
}
