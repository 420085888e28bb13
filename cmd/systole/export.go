package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/systole/systole/internal/atomicfile"
	"github.com/systole/systole/replay/export"
	"github.com/systole/systole/replay/viewer"
	"github.com/systole/systole/trace"
)

func init() { register(groupExchange, newExportCommand) }

type exportCommand struct {
	*app
	format, path, other string
	opts                export.Options
}

func newExportCommand(a *app) *cobra.Command {
	c := &exportCommand{app: a}
	cmd := &cobra.Command{
		Use:   "export TRACE --to FORMAT -o FILE",
		Short: "Write a trace as VCD, Perfetto JSON, Parquet or HTML",
		Long: `Export writes a trace for another tool:

  vcd       waveforms, for GTKWave or Surfer
  perfetto  a timeline, for Perfetto or chrome://tracing
  parquet   a row for each event, for DuckDB, pandas or Spark
  html      the viewer and up to 20,000 events in one file

Without --to, the name of the file decides: .vcd, .json, .parquet or .html.
From a cut or damaged trace it writes what is sound, and exits with 1.`,
		Example: `  systole export run.dft --to vcd --on 1:4,1:4 -o run.vcd
  systole export run.dft --to perfetto --flow 'A(1,1)' -o run.json
  systole export bad.dft --to html --ticks 0:20 --diff good.dft -o bug.html`,
		Args:              needs("TRACE"),
		ValidArgsFunction: completeTraces,
		RunE:              func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0]) },
	}
	choiceFlag(cmd, &c.format, "to", "the format", "vcd", "perfetto", "parquet", "html")
	cmd.Flags().StringVarP(&c.path, "output", "o", "", "write to this `file`, or to standard output if it is -")
	listFlag(cmd, &c.opts.Flows, trace.ParseElement, "flow", "for perfetto, draw the journeys of these `elements` as arrows")
	cmd.Flags().StringVar(&c.other, "diff", "", "for html, open at the first difference from this `trace`")
	filterFlags(cmd, &c.opts.Filter)
	return cmd
}

func (c *exportCommand) check(source string) error {
	byExtension := map[string]string{".vcd": "vcd", ".json": "perfetto", ".parquet": "parquet", ".html": "html"}
	c.format = cmp.Or(c.format, byExtension[strings.ToLower(filepath.Ext(c.path))])
	switch {
	case c.path == "":
		return errors.New("missing -o FILE; -o - writes to standard output")
	case c.format == "":
		return errors.New("missing --to; want vcd, perfetto, parquet or html")
	case c.opts.Flows != nil && c.format != "perfetto":
		return errors.New("--flow needs --to perfetto")
	case c.other != "" && c.format != "html":
		return errors.New("--diff needs --to html")
	case c.path == "-" && c.format == "parquet" && c.width() > 0:
		return errors.New("a terminal cannot show Parquet; name a file with -o")
	case c.path == "-":
		return nil
	}
	return checkDestinations([]namedFile{{"the trace", source}, {"--diff", c.other}}, namedFile{"-o", c.path})
}

func (c *exportCommand) run(ctx context.Context, source string) error {
	if err := c.check(source); err != nil {
		return err
	}
	return c.readWithOther(source, c.other, c.opts.Filter, func(r *trace.Reader, page viewer.Options) error {
		c.warnIfNonePass(r, c.opts.Filter)
		bar := c.startProgress("exporting")
		defer bar.finish()
		c.opts.Progress = bar.update
		if c.path == "-" {
			return c.write(ctx, c.stdout, r, page)
		}
		var damage, refusal error
		err := atomicfile.Write(c.path, func(w io.Writer) error {
			file := &output{w: w}
			err := c.write(ctx, file, r, page)
			if trace.IsDamage(err) {
				damage = fmt.Errorf("%w; %s holds what is sound", err, c.path)
				err = nil
			}
			if file.err == nil {
				refusal = err
			}
			return err
		})
		if err != nil && refusal == nil {
			return failed(fmt.Errorf("cannot write %s: %w", c.path, withoutPath(err)))
		}
		return cmp.Or(refusal, damage)
	})
}

func (c *exportCommand) write(ctx context.Context, w io.Writer, r *trace.Reader, page viewer.Options) error {
	switch c.format {
	case "vcd":
		return export.VCD(ctx, w, r, c.opts)
	case "perfetto":
		return export.Perfetto(ctx, w, r, c.opts)
	case "parquet":
		return export.Parquet(ctx, w, r, c.opts)
	}
	return viewer.WriteHTML(ctx, w, r, viewer.HTMLOptions{Options: page, Filter: c.opts.Filter, Progress: c.opts.Progress})
}
