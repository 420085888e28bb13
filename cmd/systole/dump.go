package main

import (
	"github.com/spf13/cobra"

	"github.com/systole/systole/replay/eventfile"
	"github.com/systole/systole/trace"
)

func init() { register(groupInspect, newDumpCommand) }

func newDumpCommand(a *app) *cobra.Command {
	var filter trace.Filter
	formatName := "text"
	cmd := &cobra.Command{
		Use:   "dump TRACE",
		Short: "Print a trace's events",
		Long: `Dump prints the inject, compute and eject events of a trace in order of tick,
or the kinds that --kind names. With --ticks it reads only that part of the file.
'systole import' reads the JSON Lines and the CSV back.`,
		Example: `  systole dump run.dft --ticks 5:9 --on 1:4,2 --re a
  systole dump run.dft --element 'A(1,1)' --format jsonl
  systole dump run.dft --format csv > events.csv`,
		Args:              needs("TRACE"),
		ValidArgsFunction: completeTraces,
		RunE: func(cmd *cobra.Command, args []string) error {
			var format eventfile.Format
			if err := format.UnmarshalText([]byte(formatName)); err != nil {
				return err
			}
			return a.readTrace(cmd.Context(), args[0], filter, func(r *trace.Reader) error {
				if c := r.Info().Events; len(filter.Kinds) == 0 && c.Total() > 0 && c.Total() == c.Arrival+c.Completion {
					a.warnf("%s holds only arrivals and completions; add --kind arrival,completion", args[0])
				}
				return eventfile.Dump(a.stdout, r, filter, format)
			})
		},
	}
	formatFlag(cmd, &formatName, "jsonl", "text", "jsonl", "csv")
	filterFlags(cmd, &filter)
	return cmd
}
