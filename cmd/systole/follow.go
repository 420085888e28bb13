package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/replay/eventfile"
	"github.com/systole/systole/trace"
)

func init() { register(groupInspect, newFollowCommand) }

func newFollowCommand(a *app) *cobra.Command {
	var filter trace.Filter
	formatName := "text"
	cmd := &cobra.Command{
		Use:   "follow TRACE [ELEMENT]",
		Short: "Print the hops of one element through the array, or the visits of one job",
		Long: `Follow prints the tick, PE, lattice point and value of each hop of an element,
from its injection on, and through the later domains that it is handed to.

Given an output such as C(2,1), or a value such as c(2,1,2), it follows the
element that was ejected there or that the value belongs to.

With --job in place of an element, it prints the visits of that job and of its
descendants as a tree, and the time that they spent at each resource.`,
		Example: `  systole follow run.dft 'A(1,1)'
  systole follow run.dft 'C(2,1)' --format csv
  systole follow cache.dft --job 42`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(filter.Jobs) == 0 {
				return needs("TRACE", "ELEMENT")(cmd, args)
			}
			if len(args) == 2 {
				return errors.New("follow takes an element or --job, not both")
			}
			return needs("TRACE")(cmd, args)
		},
		ValidArgsFunction: completeTraces,
		RunE: func(cmd *cobra.Command, args []string) error {
			var format eventfile.Format
			if err := format.UnmarshalText([]byte(formatName)); err != nil {
				return err
			}
			if len(filter.Jobs) > 0 {
				return a.readTrace(cmd.Context(), args[0], filter, func(r *trace.Reader) error { return a.followJobs(r, filter, format) })
			}
			element, err := trace.ParseElement(args[1])
			if err != nil {
				return err
			}
			return a.readTrace(cmd.Context(), args[0], filter, func(r *trace.Reader) error {
				return eventfile.Write(a.stdout, func(yield func(*trace.Event, error) bool) {
					for e, err := range debug.Follow(r, element) {
						if (err != nil || filter.Match(&e)) && !yield(&e, err) {
							return
						}
					}
				}, format)
			})
		},
	}
	formatFlag(cmd, &formatName, "jsonl", "text", "jsonl", "csv")
	filterFlags(cmd, &filter)
	return cmd
}
