package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

func init() { register(groupInspect, newTimelineCommand) }

func newTimelineCommand(a *app) *cobra.Command {
	var opts perfmonitor.TimelineOptions
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "timeline TRACE",
		Short: "Draw where a run's wall time went",
		Long: `Timeline draws the operations of a trace, such as a run's loading, planning,
injection, evolution and ejection, with children rolled up into their parents.
It flags those that never ended, which shows what a process was doing when it died.`,
		Example: `  systole timeline run.dft
  systole timeline trial.dft --all --json`,
		Args:              needs("TRACE"),
		ValidArgsFunction: completeTraces,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.readTrace(cmd.Context(), args[0], trace.Filter{}, func(r *trace.Reader) error {
				return a.timeline(cmd.Context(), r, opts, asJSON)
			})
		},
	}
	cmd.Flags().BoolVar(&opts.Unfolded, "all", false, "give every operation a line, and do not fold repeated ones")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (a *app) timeline(ctx context.Context, r *trace.Reader, opts perfmonitor.TimelineOptions, asJSON bool) error {
	timeline, damage := perfmonitor.ReadTimeline(r, opts)
	if err := ctx.Err(); err != nil {
		return err
	}
	if asJSON {
		return errors.Join(a.printJSON(timeline), damage)
	}
	timeline.Caveats = withoutWarnings(timeline.Caveats, r)
	var text strings.Builder
	err := timeline.WriteText(&text)
	a.printf("%s", &text)
	return errors.Join(err, damage)
}
