package main

import (
	"bytes"
	"io"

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
				out := lineCounter{w: a.stdout}
				err := eventfile.Dump(&out, r, filter, format)
				if err == nil && !filter.IsZero() && (out.lines == 0 || out.lines == 1 && format == eventfile.CSV) {
					a.warnf("no event passed the filter: %v", filter)
				}
				return err
			})
		},
	}
	formatFlag(cmd, &formatName, "jsonl", "text", "jsonl", "csv")
	filterFlags(cmd, &filter)
	return cmd
}

// A lineCounter counts the lines that pass through it, until it has seen two.
type lineCounter struct {
	w     io.Writer
	lines int
}

func (c *lineCounter) Write(p []byte) (int, error) {
	if c.lines < 2 {
		c.lines += bytes.Count(p, []byte("\n"))
	}
	return c.w.Write(p)
}
