package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/systole/systole/internal/atomicfile"
	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/replay/eventfile"
	"github.com/systole/systole/trace"
)

func init() { register(groupExchange, newImportCommand) }

type importCommand struct {
	*app
	tracePath, modelPath, mapPath string
	list                          bool
	opts                          eventfile.ImportOptions
}

func newImportCommand(a *app) *cobra.Command {
	c := &importCommand{app: a}
	cmd := &cobra.Command{
		Use:   "import FILE -o TRACE",
		Short: "Make a trace from a waveform, or the events of RTL or another simulator",
		Long: `Import reads a VCD waveform, events as CSV or JSON Lines in the form that dump
writes, or systole's line protocol, gzipped or not, and writes a trace of them.
Columns and rows may come in any order. A FILE of - is standard input.

A waveform is sampled just before each rising edge of --clock. The nth valid
sample on a PE becomes the nth event of --model there, so that diff and why can
read it. In a signal's name, {0} and {1} are the PE's coordinates, from 0.`,
		Example: `  systole import events.csv -o rtl.dft
  systole import rtl.vcd --list
  systole import rtl.vcd --model model.dft --clock tb.clk -o rtl.dft \
      --signal 'c=tb.row[{0}].col[{1}].u.c' --valid 'c=tb.row[{0}].col[{1}].u.cv'
  fst2vcd rtl.fst | systole import - --model model.dft --map tb.map -o rtl.dft`,
		Args: needs("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if c.list {
				return c.listSignals(cmd.Context(), args[0])
			}
			return c.run(cmd.Context(), args[0])
		},
	}
	traceFlag(cmd, &c.tracePath, "write the trace to this `file`")
	cmd.Flags().StringVar(&c.modelPath, "model", "", "take lattice points, number types and the program from this `trace`")
	cmd.Flags().StringVar(&c.mapPath, "map", "", "read the flags that name signals from this `file`, one on each line")
	cmd.Flags().BoolVar(&c.list, "list", false, "print the signals of a waveform, and import nothing")
	c.settingFlag(cmd, "clock", "sample before each rising edge of this `signal`, or falling after !")
	c.settingFlag(cmd, "reset", "no sample is valid while this `signal` is 1, or 0 after !")
	c.settingFlag(cmd, "signal", "the signal of a recurrence on each PE, as `re=pattern`")
	c.settingFlag(cmd, "valid", "when that signal has its next value, as `re=pattern`; ! negates and & joins")
	c.settingFlag(cmd, "offset", "with no valid, the edges by which a recurrence lags the model, as `re=N`")
	c.settingFlag(cmd, "period", "with no clock, the `time` of a tick, such as 10ns")
	return cmd
}

func (c *importCommand) settingFlag(cmd *cobra.Command, name, usage string) {
	funcFlag(cmd, name, usage, func(text string) error { return c.opts.Set(name, text) })
}

func (c *importCommand) readMap() error {
	if c.mapPath == "" {
		return nil
	}
	f, err := os.Open(c.mapPath)
	if err != nil {
		return plainPath(err)
	}
	defer f.Close()
	return c.opts.ReadMap(f, c.mapPath)
}

func (c *importCommand) run(ctx context.Context, source string) error {
	if c.tracePath == "" {
		return errors.New("missing -o TRACE, the file to write")
	}
	sources := []namedFile{{"the file of events", source}, {"--model", c.modelPath}, {"--map", c.mapPath}}
	if err := c.checkBesideStdout(sources, namedFile{"-o", c.tracePath}); err != nil {
		return err
	}
	if err := c.readMap(); err != nil {
		return err
	}
	if c.modelPath == "" {
		return c.convert(ctx, source)
	}
	return c.readTrace(ctx, c.modelPath, trace.Filter{}, func(model *trace.Reader) error {
		c.opts.Model = model
		return c.convert(ctx, source)
	})
}

func (c *importCommand) convert(ctx context.Context, source string) (err error) {
	var summary eventfile.Summary
	if source == "-" {
		err = atomicfile.Write(c.tracePath, func(w io.Writer) (err error) {
			summary, err = c.opts.Import(ctx, w, interruptible(ctx, c.stdin), "stdin")
			return err
		})
	} else {
		summary, err = c.opts.ImportFile(ctx, c.tracePath, source)
	}
	c.warnAll(summary.Notes)
	if isWriteFailure(err) {
		return failed(err)
	} else if err != nil {
		return plainPath(err)
	}
	c.printField("events:", "%s", describeEvents(summary.Events))
	c.printField("trace:", "%s", describeFile(c.tracePath))
	return nil
}

func (c *importCommand) listSignals(ctx context.Context, source string) error {
	var waveform io.Reader
	if source == "-" {
		source = "stdin"
		waveform = interruptible(ctx, c.stdin)
	} else {
		f, err := os.Open(source)
		if err != nil {
			return plainPath(err)
		}
		defer f.Close()
		waveform = f
	}
	variables, err := eventfile.Variables(waveform, source)
	if err != nil {
		return err
	}
	if c.tracePath != "" {
		c.warnf("--list imports nothing, so %s is not written", c.tracePath)
	}
	rows := make([][]string, len(variables))
	for i, v := range variables {
		rows[i] = []string{v.Type, strconv.Itoa(v.Width), v.Name}
	}
	for _, line := range terminal.Columns(rows, "lrl") {
		fmt.Fprintln(c.stdout, line)
	}
	return nil
}

// interruptible returns a reader of r that stops waiting for it when ctx ends.
func interruptible(ctx context.Context, r io.Reader) io.Reader {
	out, in := io.Pipe()
	context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(in, r)
		in.CloseWithError(err)
	}()
	return out
}
