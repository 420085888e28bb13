package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

// filterFlags adds the flags that select events, spelled alike in every command.
func filterFlags(cmd *cobra.Command, f *trace.Filter) {
	ticksFlag(cmd, &f.Ticks)
	add := func(name, usage string, choices ...string) {
		funcFlag(cmd, name, usage, func(text string) error { return f.Set(name, text) }, choices...)
	}
	add("on", "only these `PEs`, a number or range for each coordinate: 1:4,2")
	add("re", "only these `recurrences`, where * is any text: a,b")
	add("element", "only the journeys of these `elements`: 'A(1,1)', or A for all of A")
	add("domain", "only these `domains` of a pipeline")
	add("kind", "only these `kinds`: inject, compute, eject, arrival, completion", "inject", "compute", "eject", "arrival", "completion")
	add("resource", "only arrivals and completions at these `resources`, where * is any text: 'dram,l2*'")
	add("job", "only arrivals and completions of the jobs with these `ids`: 42,0x2b")
}

// ticksFlag adds --ticks alone.
func ticksFlag(cmd *cobra.Command, ticks **trace.TickRange) {
	funcFlag(cmd, "ticks", "only this `range` of ticks, ends included: 5:9, 5:, :9 or 7", func(text string) error {
		f := trace.Filter{Ticks: *ticks}
		err := f.Set("ticks", text)
		*ticks = f.Ticks
		return err
	})
}

// A vocabulary is the names that a filter can select in a trace or a program.
type vocabulary struct {
	source                 string // what holds them, for messages
	res, elements, domains []string
	outputs                []string // which name no journey, though users try them
	resources              []trace.Resource
}

func vocabularyOf(path string, series []trace.Series) vocabulary {
	v := vocabulary{source: path}
	for _, s := range series {
		v.domains = append(v.domains, s.Domain, s.Resource.Domain)
		if !s.Kind.HasValue() {
			v.resources = append(v.resources, s.Resource)
			continue
		}
		v.res = append(v.res, s.Re)
		v.outputs = append(v.outputs, s.To)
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

func (v vocabulary) resourceNames() []string {
	names := make([]string, len(v.resources))
	for i, r := range v.resources {
		names[i] = perfmonitor.Label(r)
	}
	return names
}

// warnOfUnknown warns of each name in f that can select nothing.
func (a *app) warnOfUnknown(f trace.Filter, v vocabulary) {
	warn := func(what, name string, known []string) {
		a.warnf("%s has no %s %q%s", v.source, what, name, suggest.Alternatives(name, known))
	}
	check := func(what, name string, known []string) {
		if !slices.Contains(known, name) {
			warn(what, name, known)
		}
	}
	for _, pattern := range f.Res {
		if !slices.ContainsFunc(v.res, func(re string) bool { return trace.MatchName(pattern, re) }) {
			warn("recurrence", pattern, v.res)
		}
	}
	for _, pattern := range f.Resources {
		if !slices.ContainsFunc(v.resources, func(r trace.Resource) bool { return r.Matches(pattern) }) {
			warn("resource", pattern, v.resourceNames())
		}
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
