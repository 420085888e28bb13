package main

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/systole/systole/internal/floorplan"
	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

func init() { register(groupInspect, newStatsCommand) }

type statsOptions struct {
	perfmonitor.AnalyzeOptions
	interval    int64
	all, asJSON bool
}

func (o *statsOptions) addResources(text string) error {
	f := trace.Filter{Resources: o.Resources}
	err := f.Set("resource", text)
	o.Resources = f.Resources
	return err
}

func newStatsCommand(a *app) *cobra.Command {
	var opts statsOptions
	cmd := &cobra.Command{
		Use:   "stats TRACE",
		Short: "Show what each PE, link and port did, with a heat map",
		Long: `Stats prints the arrivals, completions, busy time and utilization of each
resource, the words that crossed each link and memory port, and the bottleneck.
For jobs with ids it adds latencies, the slowest jobs and those that never completed.

It uses the counts stored in the trace, which are exact even where events were
filtered or lost. With --ticks it counts the events of that window, and
--interval and --servers also need events.`,
		Example: `  systole stats run.dft
  systole stats run.dft --ticks 100: --all
  systole stats cache.dft --interval 1000 --servers dram=8,wire=delay
  systole stats run.dft --json`,
		Args:              needs("TRACE"),
		ValidArgsFunction: completeTraces,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.readTrace(cmd.Context(), args[0], trace.Filter{Ticks: opts.Ticks}, func(r *trace.Reader) error {
				return a.stats(cmd.Context(), r, opts)
			})
		},
	}
	ticksFlag(cmd, &opts.Ticks)
	funcFlag(cmd, "resource", "only these `resources`, where * is any text: 'dram,l2*'", opts.addResources)
	positiveFlag(cmd, &opts.interval, "interval", "also count every `N` ticks apart, and chart them")
	listFlag(cmd, &opts.Servers, perfmonitor.ParseServerOverride, "servers", "give resources `NAME=N` servers, or make them a pure delay with NAME=delay; * matches any text")
	cmd.Flags().BoolVar(&opts.all, "all", false, "list every resource, however many there are")
	jsonFlag(cmd, &opts.asJSON)
	return cmd
}

func (a *app) stats(ctx context.Context, r *trace.Reader, opts statsOptions) error {
	opts.Interval = uint64(opts.interval)
	snapshot, damage := perfmonitor.Analyze(r, opts.AnalyzeOptions)
	if snapshot == nil {
		return damage
	}
	if damage == nil && opts.Ticks == nil {
		// With a tally the whole file has been checked, but without one only the events that were counted.
		if tally, _ := r.Tally(); tally == nil {
			_, damage = r.Verify()
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if opts.asJSON {
		return errors.Join(a.printJSON(snapshot), damage)
	}
	snapshot.Caveats = withoutWarnings(snapshot.Caveats, r)
	if length := r.Info().Run.TickLength; length > 0 {
		snapshot.Caveats = append(snapshot.Caveats, "times are in ticks of "+length.String())
	}
	writeTable := snapshot.WriteTable
	if opts.all {
		writeTable = snapshot.WriteFullTable
	}
	var text, heatMap bytes.Buffer
	err := errors.Join(writeTable(&text),
		floorplan.WriteHeatMap(&heatMap, snapshot.Tally(), r.Info().Run.Mappings, floorplan.Options{Color: a.color(), Width: a.width()}))
	if heatMap.Len() > 0 {
		text.WriteString("\n")
	}
	a.printf("%s%s", &text, &heatMap)
	return errors.Join(err, damage)
}

// withoutWarnings drops the caveats that were printed when the trace was opened.
func withoutWarnings(caveats []string, r *trace.Reader) []string {
	info := r.Info()
	warned := info.Caveats()
	return slices.DeleteFunc(caveats, func(caveat string) bool { return slices.Contains(warned, caveat) })
}
