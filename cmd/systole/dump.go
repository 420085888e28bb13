package main

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/systole/systole/replay/eventfile"
	"github.com/systole/systole/trace"
)

func init() { register(groupInspect, newDumpCommand) }

type dumpCommand struct {
	*app
	formatName string
	follow     bool
	opts       eventfile.DumpOptions
}

func newDumpCommand(a *app) *cobra.Command {
	c := &dumpCommand{app: a, formatName: "text"}
	cmd := &cobra.Command{
		Use:   "dump TRACE",
		Short: "Print a trace's events",
		Long: `Dump prints the inject, compute and eject events of a trace in order of tick,
or the arrivals and completions that --job or --resource selects, or the kinds
that --kind names. With --ticks it reads only that part of the file.
'systole import' reads the JSON Lines and the CSV back.`,
		Example: `  systole dump run.dft --ticks 5:9 --on 1:4,2 --re a
  systole dump run.dft --element 'A(1,1)' --format jsonl
  systole dump run.dft --format csv > events.csv
  systole dump run.dft --follow --re c --hex`,
		Args:              needs("TRACE"),
		ValidArgsFunction: completeTraces,
		RunE:              func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0]) },
	}
	formatFlag(cmd, &c.formatName, "jsonl", "text", "jsonl", "csv")
	cmd.Flags().BoolVar(&c.opts.Hex, "hex", false, "print each value's bits in its own type, in hexadecimal")
	followFlag(cmd, &c.follow)
	filterFlags(cmd, &c.opts.Filter)
	return cmd
}

func (c *dumpCommand) run(ctx context.Context, path string) error {
	if err := c.opts.Format.UnmarshalText([]byte(c.formatName)); err != nil {
		return err
	}
	filter := c.opts.Filter
	r, ended, err := c.followTrace(ctx, path, filter, c.follow)
	if err != nil {
		return err
	}
	defer r.Close()
	out := lineCounter{w: c.stdout}
	err = c.opts.Dump(ctx, &out, r)
	ended()
	if errors.Is(err, trace.ErrReplaced) {
		return failed(err)
	} else if err != nil {
		return err
	}
	if out.lines > 1 || out.lines == 1 && c.opts.Format != eventfile.CSV {
		return nil
	}
	events := r.Info().Events
	wantsValues := len(filter.Kinds)+len(filter.Jobs)+len(filter.Resources) == 0
	if wantsValues && events.Total() > 0 && events.Total() == events.Arrival+events.Completion {
		c.warnf("%s holds only arrivals and completions; add --kind arrival,completion", path)
	}
	if !filter.IsZero() {
		c.warnf("no event passed the filter: %v", filter)
	}
	return nil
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
