package main

import (
	"cmp"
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
	// Stalls takes the place of the design's, so that it is there under a memory flag even if it is 0.
	Stalls *int64 `json:"stall_cycles,omitempty"`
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
the flags that make 'systole run' simulate each. With --buffer or --bandwidth
the cycles include stalls, and the bytes to and from DRAM count too.`,
		Example: `  systole explore matmul -D N=256
  systole explore matmul_int8 -D N=4096 --array 128x128 --buffer 1M --bandwidth 64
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
				designs[i] = design{Design: d, Flags: runFlagsOf(s.definitions(), d.Mapping)}
				if s.HasMemory() {
					designs[i].Stalls = &d.StallCycles
				}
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
	if len(m.Buffers) > 0 {
		flags = append(flags, "--buffer", formatBuffers(m.Buffers))
	}
	if m.Bandwidth != 0 {
		flags = append(flags, "--bandwidth", fmt.Sprint(m.Bandwidth))
	}
	return strings.Join(flags, " ")
}

// printDesigns prints the best designs and the whole Pareto front, without their variants, or else all.
func (a *app) printDesigns(designs []design, all bool) {
	const best = 20
	hasMemory := designs[0].Mapping.HasMemory()
	header := []string{"", "cycles", "PEs", "utilization", "registers", "traffic"}
	if hasMemory {
		header = append(header, "stalls", "DRAM bytes")
	}
	layout := "l" + strings.Repeat("r", len(header)-1) + "ll"
	rows := [][]string{append(header, "stationary", "run flags")}
	for _, d := range designs {
		if !all && (d.Variant || !d.Pareto && len(rows) > best) {
			continue
		}
		row := []string{"", words.Commas(d.Cycles), words.Commas(d.PEs), percent(d.Utilization), words.Commas(d.Registers), words.Commas(d.Traffic)}
		if d.Pareto {
			row[0] = "*"
		}
		if hasMemory {
			row = append(row, words.Commas(d.StallCycles), words.Commas(d.DRAM.ReadBytes+d.DRAM.WriteBytes))
		}
		rows = append(rows, append(row, cmp.Or(strings.Join(d.Stationary, ","), "-"), d.Flags))
	}
	a.printTable(rows, layout)
	a.printf("\n* on the Pareto front")
	if hidden := len(designs) - (len(rows) - 1); hidden > 0 {
		a.printf("; --all lists %s more, such as mirror images and slower schedules", words.Commas(hidden))
	}
	a.printf("\n")
}

func (a *app) printDesignsCSV(designs []design) error {
	hasMemory := designs[0].Mapping.HasMemory()
	rows := [][]string{{"cycles", "pes", "utilization", "registers", "traffic", "stationary", "pareto", "tau", "pe", "flags"}}
	if hasMemory {
		rows[0] = append(rows[0], "stall_cycles", "dram_read_bytes", "dram_write_bytes")
	}
	for _, d := range designs {
		// A spreadsheet takes a leading minus for a formula, but not after a bracket or a space.
		row := []string{
			fmt.Sprint(d.Cycles), fmt.Sprint(d.PEs), strconv.FormatFloat(d.Utilization, 'f', -1, 64),
			fmt.Sprint(d.Registers), fmt.Sprint(d.Traffic), strings.Join(d.Stationary, " "), strconv.FormatBool(d.Pareto),
			"[" + words.JoinInts(d.Mapping.Tau, ",") + "]", "[" + d.Mapping.PE + "]", " " + d.Flags,
		}
		if hasMemory {
			row = append(row, fmt.Sprint(d.StallCycles), fmt.Sprint(d.DRAM.ReadBytes), fmt.Sprint(d.DRAM.WriteBytes))
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(a.stdout).WriteAll(rows)
}
