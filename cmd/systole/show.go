package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/replay/viewer"
	"github.com/systole/systole/trace"
)

func init() { register(groupInspect, newShowCommand) }

// mostShown bounds the ticks that show draws, since a host's may number billions.
const mostShown = 1000

func newShowCommand(a *app) *cobra.Command {
	var (
		tick   uint64
		filter trace.Filter
	)
	cmd := &cobra.Command{
		Use:   "show TRACE --tick N",
		Short: "Draw the array and its values at one tick",
		Long: `Show draws each PE with what it computes, takes in and puts out at a tick. An
array too large for the terminal is drawn in miniature; --on chooses a part of
it. Long floats are rounded to six digits; 'systole dump' gives them exactly.`,
		Example: `  systole show run.dft --tick 5
  systole show run.dft --ticks 300:302 --on 100:103,100:103 --re c`,
		Args:              needs("TRACE"),
		ValidArgsFunction: completeTraces,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch one := cmd.Flags().Changed("tick"); {
			case one && filter.Ticks != nil:
				return errors.New("give --tick or --ticks, not both")
			case one:
				filter.Ticks = &trace.TickRange{First: tick, Last: tick}
			case filter.Ticks == nil:
				return errors.New("missing --tick; usage: systole show TRACE --tick N")
			}
			everyTick := filter
			everyTick.Ticks = nil
			return a.readTrace(cmd.Context(), args[0], everyTick, func(r *trace.Reader) error {
				a.warnIfNonePass(r, everyTick)
				return a.show(cmd, args[0], r, filter)
			})
		},
	}
	cmd.Flags().Uint64Var(&tick, "tick", 0, "the `tick` to draw")
	filterFlags(cmd, &filter)
	return cmd
}

func (a *app) show(cmd *cobra.Command, path string, r *trace.Reader, filter trace.Filter) error {
	info := r.Info()
	if !filter.Ticks.Overlaps(info.Ticks) {
		_, damage := r.Operations()
		return errors.Join(errors.New(describeExtent(path, info)), damage)
	}
	first, last := max(filter.Ticks.First, info.Ticks.First), min(filter.Ticks.Last, info.Ticks.Last)
	if last-first >= mostShown {
		return fmt.Errorf("--ticks: show draws up to %s at once; 'systole view' plays them all", words.Plural(mostShown, "tick"))
	}
	var damage error
	for i := range last - first + 1 {
		if i > 0 {
			a.printf("\n")
		}
		err := viewer.WriteGrid(cmd.Context(), a.stdout, r, first+i, filter, viewer.TextOptions{Color: a.color(), Width: a.width()})
		if trace.IsDamage(err) {
			damage = err
		} else if err != nil {
			return err
		}
	}
	return damage
}
