package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/systole/systole/internal/atomicfile"
	"github.com/systole/systole/replay/eventfile"
)

func init() { register(groupExchange, newImportCommand) }

func newImportCommand(a *app) *cobra.Command {
	var tracePath string
	cmd := &cobra.Command{
		Use:   "import FILE -o TRACE",
		Short: "Make a trace from the events of RTL or another simulator",
		Long: `Import reads events as CSV or JSON Lines in the form that dump writes, or as
systole's line protocol, gzipped or not, and writes a trace of them. Columns and
rows may come in any order. A FILE of - is standard input.`,
		Example: `  systole import events.csv -o rtl.dft
  systole dump run.dft --re c --format jsonl | systole import - -o c.dft`,
		Args: needs("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if tracePath == "" {
				return errors.New("missing -o TRACE, the file to write")
			}
			return a.importEvents(cmd.Context(), args[0], tracePath)
		},
	}
	traceFlag(cmd, &tracePath, "write the trace to this `file`")
	return cmd
}

func (a *app) importEvents(ctx context.Context, source, tracePath string) error {
	err := a.checkBesideStdout([]namedFile{{"the file of events", source}}, namedFile{"-o", tracePath})
	if err != nil {
		return err
	}
	var summary eventfile.Summary
	if source == "-" {
		err = atomicfile.Write(tracePath, func(w io.Writer) (err error) {
			summary, err = eventfile.Import(ctx, w, interruptible(ctx, a.stdin), "stdin")
			return err
		})
	} else {
		summary, err = eventfile.ImportFile(ctx, tracePath, source)
	}
	a.warnAll(summary.Notes)
	if isWriteFailure(err) {
		return failed(err)
	} else if err != nil {
		return plainPath(err)
	}
	a.printField("events:", "%s", describeEvents(summary.Events))
	a.printField("trace:", "%s", describeFile(tracePath))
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
