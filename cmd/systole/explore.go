package main

import (
	"encoding/csv"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

func init() { register(groupSimulate, newExploreCommand) }

// A design is a row of explore's results.
type design struct {
	domainflow.Design
	Flags string `json:"flags"` // of run
}

func newExploreCommand(a *app) *cobra.Command {
	var s setup
	var all bool
	format := "text"
	cmd := &cobra.Command{
		Use:   "explore PROGRAM",
		Short: "Rank a program's schedules and projections",
		Long: `Explore ranks the legal linear schedules and projections of a uniform program
by cycles, PEs, utilization, registers and words of memory traffic. It marks the
Pareto front, the designs that no other beats in every one of those, and gives
the flags that make 'systole run' simulate each.`,
		Example: `  systole explore matmul -D N=256
  systole explore matmul -D N=256 --array 32x32 --format csv > designs.csv`,
		Args:              needsProgram,
		ValidArgsFunction: completePrograms,
		RunE: func(cmd *cobra.Command, args []string) error {
			s.setProgram(args[0])
			program, err := a.load(cmd.Context(), &s)
			if err != nil {
				return err
			}
			found, err := program.ExploreWith(cmd.Context(), s.Mapping)
			if err != nil {
				return err
			}
			designs := make([]design, len(found))
			for i, d := range found {
				designs[i] = design{d, runFlagsOf(s.definitions(), d.Mapping)}
			}
			switch format {
			case "json":
				return a.printJSON(struct {
					Program string                 `json:"program"`
					Params  map[string]trace.Value `json:"params"`
					Designs []design               `json:"designs"`
				}{program.Name(), program.ExactParams(), designs})
			case "csv":
				return a.printDesignsCSV(designs)
			}
			a.printf("%s: %s\n\n", terminal.Escape(describeProgram(program.Name(), program.ExactParams())), words.Plural(len(designs), "design"))
			a.printDesigns(designs, all)
			return nil
		},
	}
	s.designFlags(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "list every design in the table, as JSON and CSV do")
	formatFlag(cmd, &format, "json", "text", "json", "csv")
	return cmd
}

// runFlagsOf returns the flags of run that choose a design, as words that need no quotes.
func runFlagsOf(params map[string]trace.Value, m domainflow.Mapping) string {
	var flags []string
	for _, name := range slices.Sorted(maps.Keys(params)) {
		flags = append(flags, "-D", name+"="+params[name].String())
	}
	if m.Tau != nil {
		flags = append(flags, "--tau", words.JoinInts(m.Tau, ","))
	}
	if m.PE != "" {
		flags = append(flags, "--pe", strings.ReplaceAll(m.PE, " ", ""))
	}
	if m.Array != nil {
		flags = append(flags, "--array", words.JoinInts(m.Array, "x"))
	}
	if m.Overlap {
		flags = append(flags, "--folds", "overlap")
	}
	if m.Unload {
		flags = append(flags, "--unload")
	}
	if m.ShareArray {
		flags = append(flags, "--share-array")
	}
	if m.FoldOrder != domainflow.ByRows {
		flags = append(flags, "--fold-order", m.FoldOrder.String())
	}
	return strings.Join(append(flags, memoryFlagsOf(m)...), " ")
}

// printDesigns prints the best designs and the whole Pareto front, or all.
func (a *app) printDesigns(designs []design, all bool) {
	const best = 20
	rows := [][]string{{"", "cycles", "PEs", "utilization", "registers", "traffic", "stationary", "run flags"}}
	for i, d := range designs {
		mark := ""
		if d.Pareto {
			mark = "*"
		} else if i >= best && !all {
			continue
		}
		stationary := "-"
		if len(d.Stationary) > 0 {
			stationary = strings.Join(d.Stationary, ",")
		}
		rows = append(rows, []string{
			mark, words.Commas(d.Cycles), words.Commas(d.PEs), percent(d.Utilization), words.Commas(d.Registers), words.Commas(d.Traffic), stationary, d.Flags,
		})
	}
	a.printTable(rows, "lrrrrrll")
	a.printf("\n* on the Pareto front")
	if hidden := len(designs) - (len(rows) - 1); hidden > 0 {
		a.printf("; --all lists %s more that are not", words.Commas(hidden))
	}
	a.printf("\n")
}

func (a *app) printDesignsCSV(designs []design) error {
	rows := [][]string{{"cycles", "pes", "utilization", "registers", "traffic", "stationary", "pareto", "tau", "pe", "flags"}}
	for _, d := range designs {
		// A spreadsheet takes a leading minus for a formula, but not after a bracket or a space.
		rows = append(rows, []string{
			fmt.Sprint(d.Cycles), fmt.Sprint(d.PEs), strconv.FormatFloat(d.Utilization, 'f', -1, 64),
			fmt.Sprint(d.Registers), fmt.Sprint(d.Traffic), strings.Join(d.Stationary, " "), strconv.FormatBool(d.Pareto),
			"[" + words.JoinInts(d.Mapping.Tau, ",") + "]", "[" + d.Mapping.PE + "]", " " + d.Flags,
		})
	}
	return csv.NewWriter(a.stdout).WriteAll(rows)
}
