package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/golang/glog"
	"github.com/spf13/cobra"

	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/replay"
	"github.com/systole/systole/trace"
)

func init() { register(groupExchange, newReplayCommand) }

// A replayCommand holds the flags of replay.
type replayCommand struct {
	*app
	opts                     replay.Options
	server                   replay.Server
	schema, tag, version     string
	output, credentials, org string
	batchBytes               int64
	fromRunStart, asJSON     bool
	follow                   bool
}

// serverFlags are the flags that mean nothing without --url.
var serverFlags = []string{
	"db", "org", "influx-version", "credentials", "ca-cert", "writers", "batch-lines", "batch-bytes", "timeout", "retry-for",
}

func newReplayCommand(a *app) *cobra.Command {
	c := &replayCommand{app: a, schema: "element", tag: "none", version: "auto"}
	cmd := &cobra.Command{
		Use:   "replay TRACE",
		Short: "Load a trace into InfluxDB, or write it as line protocol",
		Long: `Replay writes a trace as InfluxDB line protocol: to standard output, to a file,
or with --url to InfluxDB 1.x, 2.x or 3. There it creates the database if it may,
counts the points that were stored, and exits with 1 unless all were. A replay
that was interrupted can be run again: no point is ever stored twice.

The element schema has a measurement for each element, and suits small traces.
The compact schema has the one measurement ev, and suits any.

With --follow it sends the events of a run as they are recorded, as the very
points of a later replay, and exits with 1 if the run dies or its file is replaced.
--interval adds each resource's utilization, throughput, queue and latencies to plot.

Credentials come from INFLUX_TOKEN, or INFLUX_USERNAME and INFLUX_PASSWORD, or
from a file that sets those or holds a token alone.`,
		Example: `  systole replay run.dft --url http://localhost:8086 --db traces
  systole replay run.dft --url https://influx.example --db traces --schema compact --start now
  systole replay run.dft --url http://localhost:8086 --db traces --follow --interval 1000 --no-events
  systole replay run.dft --element 'A(1,1)'
  systole replay run.dft -o run.lp.gz`,
		Args:              needs("TRACE"),
		ValidArgsFunction: completeTraces,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := c.settle(cmd, args[0]); err != nil {
				return err
			}
			return c.run(cmd.Context(), args[0])
		},
	}
	flags := cmd.Flags()
	choiceFlag(cmd, &c.schema, "schema", "how events become points", "element", "compact")
	choiceFlag(cmd, &c.tag, "tag", "a field of the compact schema to index as a tag", "none", "pe", "elem")
	positiveFlag(cmd, &c.opts.Stride, "stride", "`nanoseconds` from tick to tick in the compact schema (default 1000000, or as the trace says)")
	funcFlag(cmd, "start", "the `time` of tick 0: now, run (when the run began) or 2026-01-31T12:00:00Z (default 1970)", c.setStart, "now", "run")
	positiveFlag(cmd, &c.opts.Interval, "interval", "add each resource's figures for every so many `ticks`")
	flags.BoolVar(&c.opts.NoEvents, "no-events", false, "leave out the events, and keep the summary and the intervals")
	followFlag(cmd, &c.follow)
	flags.StringVarP(&c.output, "output", "o", "", "write to this `file`, gzipped if it ends in .gz")
	flags.StringVar(&c.server.URL, "url", "", "send to the InfluxDB at this `URL`")
	flags.StringVar(&c.server.Database, "db", "", "the database or bucket, by `name`")
	flags.StringVar(&c.org, "org", "", "the organization in InfluxDB 2, by `name` (default $INFLUX_ORG)")
	choiceFlag(cmd, &c.version, "influx-version", "the server's version", "auto", "1", "2", "3")
	flags.StringVar(&c.credentials, "credentials", "", "read credentials from this `file`, not from INFLUX_* variables")
	flags.StringVar(&c.server.CAFile, "ca-cert", "", "also trust the PEM certificates in this `file`")
	flags.BoolVar(&c.server.Force, "force", false, "go on past the server's default limits")
	positiveFlag(cmd, &c.server.Writers, "writers", "the `number` of requests at once (default 4; 16 for InfluxDB 3)")
	positiveFlag(cmd, &c.server.BatchLines, "batch-lines", "the most `lines` in a request (default 10000; 50000 for InfluxDB 3)")
	sizeFlag(cmd, &c.batchBytes, "batch-bytes", "the largest `size` of a request before gzip (default 4M; 8M for InfluxDB 3)")
	flags.DurationVar(&c.server.Timeout, "timeout", 30*time.Second, "how long one write may take")
	flags.DurationVar(&c.server.RetryFor, "retry-for", 0, "how long to repeat a request that fails (default 30s; 6m under a rate limit)")
	filterFlags(cmd, &c.opts.Filter)
	jsonFlag(cmd, &c.asJSON)
	return cmd
}

// positiveFlag adds a flag that takes a whole number from 1.
func positiveFlag[T int | int64 | uint64](cmd *cobra.Command, value *T, name, usage string) {
	funcFlag(cmd, name, usage, func(text string) error {
		n, err := strconv.ParseInt(text, 10, 64)
		*value = T(n)
		if err == nil && n < 1 {
			return errors.New("want 1 or more")
		}
		return err
	})
}

func (c *replayCommand) setStart(text string) error {
	c.opts.KeepStart = text == "now"
	c.fromRunStart = text == "run"
	if c.opts.KeepStart || c.fromRunStart {
		c.opts.Start = time.Now().Truncate(time.Second)
		return nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if start, err := time.Parse(layout, text); err == nil {
			c.opts.Start = start
			return nil
		}
	}
	return errors.New("want now, run, or a time such as 2026-01-31T12:00:00Z")
}

// settle checks the flags against each other, and completes the options.
func (c *replayCommand) settle(cmd *cobra.Command, path string) (err error) {
	if c.output == "-" {
		c.output = ""
	}
	if err := errors.Join(c.opts.Schema.UnmarshalText([]byte(c.schema)), c.opts.Tag.UnmarshalText([]byte(c.tag))); err != nil {
		return err
	}
	if !cmd.Flags().Changed("url") {
		for _, name := range serverFlags {
			if cmd.Flags().Changed(name) {
				return fmt.Errorf("--%s needs --url; there is no default server", name)
			}
		}
		if c.asJSON && c.output == "" {
			return errors.New("--json needs --url or -o, since the points would go to standard output too")
		}
		return checkDestinations([]namedFile{{"the trace", path}}, namedFile{"-o", c.output})
	}
	switch s := &c.server; {
	case s.URL == "":
		return errors.New("--url is empty")
	case c.output != "":
		return errors.New("give --url or -o, not both")
	case s.Timeout <= 0 || s.RetryFor < 0:
		return errors.New("--timeout must be positive, and --retry-for 0 or more")
	}
	c.server.Credentials = replay.CredentialsFromEnv()
	org := c.server.Credentials.Org
	if c.credentials != "" {
		c.server.Credentials, err = replay.ReadCredentials(c.credentials)
	}
	c.server.Credentials.Org = cmp.Or(c.org, c.server.Credentials.Org, org)
	c.server.Version, _ = strconv.Atoi(c.version) // 0 for auto
	c.server.BatchBytes = int(min(c.batchBytes, math.MaxInt32))
	if cmd.Flags().Changed("retry-for") && c.server.RetryFor == 0 {
		c.server.RetryFor = -1
	}
	c.server.Log = func(message string) { glog.V(1).Info(message) }
	return plainPath(err)
}

func (c *replayCommand) run(ctx context.Context, path string) error {
	r, ended, err := c.followTrace(ctx, path, c.opts.Filter, c.follow)
	if err != nil {
		return err
	}
	defer r.Close()
	if c.fromRunStart {
		c.opts.Start = r.Info().Run.Start
	}
	report, err := c.replay(ctx, r)
	ended()
	if report != nil {
		own := r.Info().Caveats() // which opening the trace has given
		for _, caveat := range report.Caveats {
			if !slices.Contains(own, caveat) {
				c.warnf("%s: %s", path, caveat)
			}
		}
		if !r.Growing() {
			c.warnIfNonePass(r, c.opts.Filter)
		}
		err = errors.Join(err, c.printReport(report, err))
	}
	if !c.follow && errors.Is(err, trace.ErrTruncated) && trace.IsBusy(path) {
		err = fmt.Errorf("%w; it is still being written, so use --follow", err)
	}
	switch {
	case err == nil, errors.Is(err, replay.ErrRefused):
		return err
	case ctx.Err() != nil && c.server.URL != "":
		return failed(errors.New("interrupted; run the same command again to finish"))
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return failed(err)
}

func (c *replayCommand) replay(ctx context.Context, r *trace.Reader) (*replay.Report, error) {
	// On a terminal, a bar would mix with the points.
	if !r.Growing() && (c.server.URL != "" || c.output != "" || c.width() == 0) {
		bar := c.startProgress("replaying")
		defer bar.finish()
		c.opts.Progress = bar.update
	}
	switch {
	case c.server.URL != "":
		return replay.Send(ctx, c.server, r, c.opts)
	case c.output != "":
		return replay.WriteFile(ctx, c.output, r, c.opts)
	}
	return replay.Write(ctx, c.stdout, r, c.opts)
}

// printReport accounts for a replay that ended in err.
func (c *replayCommand) printReport(report *replay.Report, err error) error {
	start := report.Start.Format(time.RFC3339Nano)
	if c.opts.KeepStart && c.server.URL == "" {
		c.notef("tick 0 is at %s; to write the same points again, give that as --start", start)
	}
	if report.Uncounted != "" {
		c.warnf("the points were sent but not verified, because %s", report.Uncounted)
	}
	switch {
	case c.asJSON:
		return c.printJSON(report)
	case c.server.URL == "" && c.output == "":
		return nil
	}
	c.printField("run:", "%s, in the %v schema from %s", report.Run, report.Schema, start)
	if c.output != "" {
		c.printField("written:", "%s to %s", describePoints(report.Sent), c.output)
		return nil
	}
	c.printField("server:", "%s, database %s", report.Server, c.server.Database)
	c.printField("sent:", "%s", describePoints(report.Sent))
	if report.Stored != nil {
		c.printField("stored:", "%s", describePoints(*report.Stored))
	} else {
		c.printField("stored:", "not counted")
	}
	if err == nil || report.Stored != nil {
		for _, q := range report.Queries {
			c.printf("\n-- %s\n%s\n", terminal.Escape(strings.ToUpper(q.Title[:1])+q.Title[1:]), terminal.Escape(q.Text))
		}
	}
	return nil
}

func describePoints(p replay.Points) string {
	return words.Plural(p.Events, "event") + " and " + words.Plural(p.Summary, "summary point")
}
