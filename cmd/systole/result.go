package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/trace"
)

// printResult prints the report of a finished run.
func (c *runCommand) printResult(program *domainflow.Program, plan *domainflow.Plan, result *domainflow.Result) error {
	if c.asJSON {
		return c.printJSON(struct {
			Program      string             `json:"program"`
			Params       map[string]float64 `json:"params"`
			RandomInputs []string           `json:"random_inputs,omitempty"`
			Seed         uint64             `json:"seed"`
			*domainflow.Result
		}{program.Name(), program.Params(), plan.RandomInputs(), c.Seed, result})
	}

	c.printField("program:", "%s", describeProgram(program.Name(), program.Params()))
	if random := plan.RandomInputs(); len(random) > 0 {
		c.printField("inputs:", "random values for %s (seed %d)", joinWords(random, "and"), c.Seed)
	}
	for _, fault := range c.Faults {
		c.printField("fault:", "%v", fault)
	}
	for i := range result.Domains {
		d := &result.Domains[i]
		if len(result.Domains) > 1 {
			c.printf("\n")
			c.printField("domain:", "%s, from tick %s", d.Name, commas(d.Start))
		}
		c.printDomain(d)
	}
	if len(result.Domains) > 1 {
		c.printf("\n")
		c.printField("in all:", "%s, %s, utilization %s", plural(result.Cycles, "cycle"), plural(result.PEs, "PE"), percent(result.Utilization))
	}
	c.printField("events:", "%s", describeEvents(result.Events))
	if c.tracePath != "" {
		c.printField("trace:", "%s%s", describeFile(c.tracePath), describeSelection(c.recording.Filter))
	}
	if c.baselinePath != "" {
		c.printField("baseline:", "%s", c.baselinePath)
	}
	for _, info := range program.Outputs() {
		c.printOutput(info.Name, result.Outputs[info.Name], info.Origin, c.outputs[info.Name])
	}
	return nil
}

// warningsOf returns what a designer should know of a run that succeeded.
func warningsOf(result *domainflow.Result) (warnings []string) {
	for _, d := range result.Domains {
		for _, f := range d.Flows {
			warning := inDomain(d.Name, fmt.Sprintf("%s moves by [%s], on links between PEs that are not neighbours", f.Re, joinInts(f.Direction, ",")))
			if !f.Neighbours() && !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	if e := result.NonFinite; e != nil {
		warnings = append(warnings, "the first value that is not finite is "+describeEvent(e))
	}
	return warnings
}

func (a *app) printDomain(d *domainflow.DomainResult) {
	found := ""
	if d.Searched {
		found = " (tau found by search)"
	}
	a.printField("mapping:", "%s%s; %s engine", describeMapping(d.Mapping), found, d.Engine)
	a.printField("cycles:", "%s", commas(d.Cycles))
	a.printField("PEs:", "%s", commas(d.PEs))
	a.printField("utilization:", "%s", percent(d.Utilization))
	a.printField("PE-ticks:", "%s", describePETicks(d))
	if d.Mapping.Array != nil {
		a.printField("folds:", "%s, mapping efficiency %s", commas(d.Folds), percent(d.MappingEfficiency))
	}
	a.printField("work:", "%s, at most %s live at once", plural(d.Work, "value"), commas(d.PeakLive))
	a.printFields("flows:", alignColumns(flowRows(d.Flows), "ll"))
	a.printFields("memory:", alignColumns(portRows(d.Ports), "lrl"))
}

// describePETicks returns "160 = 64 busy + 96 fill and drain".
func describePETicks(d *domainflow.DomainResult) string {
	t := d.PETicks
	terms := []string{commas(t.Busy) + " busy"}
	for _, idle := range []struct {
		ticks int64
		cause string
	}{{t.FillDrain, "fill and drain"}, {t.Preload, "preload"}, {t.Unload, "unload"}, {t.Padding, "padding"}} {
		if idle.ticks > 0 {
			terms = append(terms, commas(idle.ticks)+" "+idle.cause)
		}
	}
	return commas(d.PEs*d.Cycles) + " = " + strings.Join(terms, " + ")
}

func flowRows(flows []domainflow.Flow) (rows [][]string) {
	for _, f := range flows {
		how := fmt.Sprintf("moves by [%s] through %s", joinInts(f.Direction, ","), plural(f.Registers, "register"))
		if f.Stays() {
			how = "stays, in " + plural(f.Registers, "register")
		}
		if row := []string{f.Re, how}; !slices.ContainsFunc(rows, func(r []string) bool { return slices.Equal(r, row) }) {
			rows = append(rows, row)
		}
	}
	return rows
}

func portRows(ports []domainflow.Port) (rows [][]string) {
	for _, p := range ports {
		if p.Words > 0 {
			rows = append(rows, []string{p.Name, plural(p.Words, "word"), fmt.Sprintf("%.2f a cycle, peak %s", p.Mean, commas(p.Peak))})
		}
	}
	return rows
}

func describeSelection(f trace.Filter) string {
	if f.IsZero() {
		return ""
	}
	return ", filtered to " + f.String()
}

// describeEvent returns "c(1,1,2) = NaN, at tick 2 on PE [1][1]".
func describeEvent(e *trace.Event) string {
	name := e.Name().String()
	switch {
	case e.Kind == trace.Eject:
		name = e.To.String()
	case e.Domain != "":
		name = e.Domain + "." + name
	}
	return fmt.Sprintf("%s = %v, at tick %d on PE %s", name, e.Value, e.Tick, e.PE.PEString())
}

func percent(share float64) string { return strconv.FormatFloat(100*share, 'f', 1, 64) + "%" }
