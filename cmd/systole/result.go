package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

// findings are what run reports.
type findings struct {
	program      *domainflow.Program
	randomInputs []string
	result       *domainflow.Result
	energy       *domainflow.Energy   // or nil
	accuracy     *domainflow.Accuracy // or nil
}

func (c *runCommand) printResultJSON(f *findings) error {
	var memory *memoryJSON
	if c.HasMemory() {
		memory = memoryJSONOf(f.result.MemoryUse)
	}
	var total *float64
	if f.energy != nil {
		total = new(f.energy.Total())
	}
	var domains []domainJSON
	for _, d := range f.result.Domains {
		domains = append(domains, domainJSONOf(d, c.HasMemory()))
	}
	return c.printJSON(struct {
		Program      string                 `json:"program"`
		Params       map[string]trace.Value `json:"params"`
		RandomInputs []string               `json:"random_inputs,omitempty"`
		Seed         uint64                 `json:"seed"`
		*domainflow.Result
		*memoryJSON
		Total    *float64             `json:"energy_pj,omitempty"`
		Energy   *domainflow.Energy   `json:"energy,omitempty"`
		Domains  []domainJSON         `json:"domains"`
		Accuracy *domainflow.Accuracy `json:"accuracy,omitempty"`
	}{f.program.Name(), f.program.ExactParams(), f.randomInputs, c.Seed, f.result, memory, total, f.energy, domains, f.accuracy})
}

// printResult prints the report of a finished run, or of an estimate.
func (c *runCommand) printResult(f *findings) error {
	if c.asJSON {
		return c.printResultJSON(f)
	}
	program, result := f.program, f.result
	c.printField("program:", "%s", describeProgram(program.Name(), program.ExactParams()))
	if len(f.randomInputs) > 0 {
		c.printField("inputs:", "random values for %s (seed %d)", words.List(f.randomInputs, "and"), c.Seed)
	}
	for _, fault := range c.Faults {
		c.printField("fault:", "%v", fault)
	}
	for i := range result.Domains {
		d := &result.Domains[i]
		if len(result.Domains) > 1 {
			c.printf("\n")
			c.printField("domain:", "%s, from tick %s", d.Name, words.Commas(d.Start))
		}
		c.printDomain(d)
		if c.HasMemory() {
			c.printMemory(d)
		}
	}
	if len(result.Domains) > 1 {
		c.printf("\n")
		c.printField("in all:", "%s, %s, utilization %s", words.Plural(result.Cycles, "cycle"), words.Plural(result.PEs, "PE"), percent(result.Utilization))
	}
	if f.energy != nil {
		c.printEnergy(f.energy)
	}
	if c.onlyEstimate {
		return nil
	}
	c.printField("events:", "%s", describeEvents(result.Events))
	if c.tracePath != "" {
		c.printField("trace:", "%s%s", describeFile(c.tracePath), describeSelection(c.recording.Filter))
	}
	if c.baselinePath != "" {
		c.printField("baseline:", "%s", c.baselinePath)
	}
	for _, info := range program.Outputs() {
		c.printOutput(info, result.Outputs[info.Name], c.outputs[info.Name])
	}
	if f.accuracy != nil {
		c.printAccuracy(f.accuracy)
	}
	return nil
}

func (a *app) printDomain(d *domainflow.DomainResult) {
	found := ""
	if d.Searched {
		found = " (tau found by search)"
	}
	a.printField("mapping:", "%s%s; %s engine", describeMapping(d.Mapping), found, d.Engine)
	a.printField("cycles:", "%s", words.Commas(d.Cycles))
	a.printField("PEs:", "%s", words.Commas(d.PEs))
	a.printField("utilization:", "%s", percent(d.Utilization))
	a.printField("PE-ticks:", "%s", describePETicks(d))
	if d.Mapping.Array != nil {
		a.printField("folds:", "%s, mapping efficiency %s", words.Commas(d.Folds), percent(d.MappingEfficiency))
	}
	a.printField("work:", "%s, at most %s live at once", words.Plural(d.Work, "value"), words.Commas(d.PeakLive))
	a.printFields("flows:", terminal.Columns(flowRows(d.Flows), "ll"))
	a.printFields("memory:", terminal.Columns(portRows(d.Ports), "lrl"))
}

// describePETicks returns "160 = 64 busy + 96 fill and drain".
func describePETicks(d *domainflow.DomainResult) string {
	t := d.PETicks
	terms := []string{words.Commas(t.Busy) + " busy"}
	for _, idle := range []struct {
		ticks int64
		cause string
	}{{t.FillDrain, "fill and drain"}, {t.Preload, "preload"}, {t.Unload, "unload"}, {t.Padding, "padding"}, {t.Stall, "stall"}} {
		if idle.ticks > 0 {
			terms = append(terms, words.Commas(idle.ticks)+" "+idle.cause)
		}
	}
	return words.Commas(d.PEs*d.Cycles) + " = " + strings.Join(terms, " + ")
}

func flowRows(flows []domainflow.Flow) (rows [][]string) {
	for _, f := range flows {
		how := fmt.Sprintf("moves by [%s] through %s", words.JoinInts(f.Direction, ","), words.Plural(f.Registers, "register"))
		if f.Stays() {
			how = "stays, in " + words.Plural(f.Registers, "register")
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
			rows = append(rows, []string{p.Name, words.Plural(p.Words, "word"), fmt.Sprintf("%.2f a cycle, peak %s", p.Mean, words.Commas(p.Peak))})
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

func percent(share float64) string { return strconv.FormatFloat(100*share, 'f', 1, 64) + "%" }
