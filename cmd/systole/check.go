package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow/regress"
	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/perfmonitor/report"
)

func init() { register(groupDebug, newCheckCommand) }

func newCheckCommand(a *app) *cobra.Command {
	c := &checker{app: a, opts: regress.Options{Tolerance: baseline.Tolerance{Metrics: map[string]baseline.Margin{}}}}
	cmd := &cobra.Command{
		Use:   "check BASELINE...",
		Short: "Rerun baselines and say what changed",
		Long: `Check repeats the runs that 'systole run --save-baseline' recorded, and says what
changed in their metrics, outputs and events. A folder stands for all the baselines
under it. It exits with 1 on a change, unless --update accepts the new results.

--tolerance applies to metrics, and --abs, --rel and --ulps to the values of
outputs. With --update they are saved in the file for later checks.`,
		Example: `  systole check testdata/baselines
  systole check matmul.json --tolerance cycles=5% --rel 1e-9
  systole check matmul.json --keep failed
  systole check matmul.json --update`,
		Args: needs("BASELINE..."),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return []cobra.Completion{"json"}, cobra.ShellCompDirectiveFilterFileExt
		},
		RunE: c.run,
	}
	cmd.Flags().BoolVar(&c.opts.Update, "update", false, "rewrite the baselines with the new results")
	cmd.Flags().BoolVar(&c.opts.KeepGoodTrace, "good-trace", false, "with --update, keep each trace beside its baseline, for a later failure to be compared with")
	cmd.Flags().StringVar(&c.keep, "keep", "", "keep the traces of the runs that changed in this `folder`")
	funcFlag(cmd, "tolerance", "let metrics move by `[NAME=]AMOUNT[%]`: cycles=5%, pes=2, or 1% for all", c.addTolerances)
	marginFlags(cmd, &c.opts.Tolerance.Values)
	memoryLimitFlag(cmd, &c.opts.MemoryLimit)
	jsonFlag(cmd, &c.asJSON)
	reportFlag(cmd)
	return cmd
}

type checker struct {
	*app
	opts   regress.Options
	keep   string
	asJSON bool

	traces  []string // kept so far
	summary checkSummary
}

type checkSummary struct {
	Passed    int           `json:"passed"`
	Changed   int           `json:"changed"`
	Updated   int           `json:"updated"`
	Errors    int           `json:"errors"`
	Baselines []checkResult `json:"baselines"`
	Skipped   []string      `json:"skipped,omitempty"`
}

type checkResult struct {
	Path   string `json:"path"`
	Status string `json:"status"` // ok, changed, updated or error
	Error  string `json:"error,omitempty"`
	*regress.Outcome
}

func (c *checker) addTolerances(text string) error {
	for _, item := range words.Split(text) {
		name, amount, named := strings.Cut(item, "=")
		name = strings.TrimSpace(name)
		if !named {
			name, amount = "*", item
		}
		number, percent := strings.CutSuffix(amount, "%")
		x, err := parseAmount(number)
		if err != nil || name == "" {
			return errors.New("want an amount or a percentage, 0 or more, such as cycles=5%, pes=2 or 1%")
		}
		c.opts.Tolerance.Metrics[name] = baseline.Margin{Abs: x}
		if percent {
			c.opts.Tolerance.Metrics[name] = baseline.Margin{Rel: x / 100}
		}
	}
	return nil
}

func (c *checker) run(cmd *cobra.Command, args []string) error {
	if c.opts.KeepGoodTrace && !c.opts.Update {
		return errors.New("--good-trace needs --update")
	}
	var files []namedFile
	for _, arg := range args {
		found, others, err := regress.Find(arg)
		if err != nil {
			return plainPath(err)
		}
		for _, path := range found {
			files = append(files, namedFile{"a baseline", path})
		}
		c.summary.Skipped = append(c.summary.Skipped, others...)
	}
	record, err := c.startReport(cmd, files...)
	if err == nil {
		err = c.refuseUnknownMetrics(files)
	}
	if err != nil {
		return err
	}
	for _, f := range files {
		c.check(cmd.Context(), f.path, record.Child("run"))
		if cmd.Context().Err() != nil {
			return cmd.Context().Err()
		}
	}
	return c.finish()
}

// refuseUnknownMetrics catches a tolerance that could apply to nothing.
func (c *checker) refuseUnknownMetrics(files []namedFile) error {
	var known []string
	for _, f := range files {
		if len(c.opts.Tolerance.Metrics) == 0 {
			return nil
		}
		if b, err := baseline.Read(f.path); err == nil {
			known = slices.AppendSeq(append(known, "events"), maps.Keys(b.Metrics))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.opts.Tolerance.Metrics)) {
		if known != nil && name != "*" && !slices.Contains(known, name) {
			return fmt.Errorf("--tolerance: the baseline has no metric %q%s", name, suggest.Alternatives(name, known))
		}
	}
	return nil
}

// tracePath names a baseline's trace apart from all those kept before.
func (c *checker) tracePath(path string) string {
	if c.keep == "" {
		return ""
	}
	stem := filepath.Join(c.keep, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	name := stem + ".dft"
	for n := 2; slices.Contains(c.traces, name); n++ {
		name = fmt.Sprintf("%s-%d.dft", stem, n)
	}
	return name
}

func (c *checker) check(ctx context.Context, path string, record *report.Run) {
	opts := c.opts
	opts.KeepTrace = c.tracePath(path)
	opts.RunID, opts.ParentID = record.ID(), record.ParentID()
	o, err := regress.Check(ctx, path, opts)
	r := checkResult{Path: path, Outcome: o}
	s := &c.summary
	switch {
	case err != nil:
		err = plainPath(err)
		r.Status = "error"
		r.Error = err.Error()
		s.Errors++
	case !o.Changed():
		r.Status = "ok"
		s.Passed++
	case o.Updated:
		r.Status = "updated"
		s.Updated++
	default:
		r.Status = "changed"
		s.Changed++
		err = failed(errors.New(path + ": " + strings.Join(o.Changes, "; ")))
	}
	if o != nil {
		c.traces = append(c.traces, o.Trace)
		c.addJobs(record, o.Result)
	}
	_ = record.Finish(exitCode(err), err) // only the root reports a failure to deliver
	s.Baselines = append(s.Baselines, r)
	if ctx.Err() != nil {
		return
	}
	if !c.asJSON {
		c.print(r)
	}
	if r.Error != "" {
		c.printError(err)
	}
}

func (c *checker) print(r checkResult) {
	c.printf("%-8s %s\n", r.Status, terminal.Escape(r.Path))
	if r.Outcome == nil {
		return
	}
	c.printIndented(r.String())
	if r.Trace != "" {
		c.printf("    the trace is kept in %s\n", terminal.Escape(r.Trace))
	}
	c.printIndented(r.Explanation)
}

func (c *checker) printIndented(text string) {
	for line := range strings.Lines(text) {
		c.printf("    %s\n", terminal.Escape(strings.TrimSuffix(line, "\n")))
	}
}

func (c *checker) finish() (err error) {
	s := &c.summary
	if c.asJSON {
		err = c.printJSON(s)
	} else {
		c.printTotals()
	}
	switch total := words.Plural(len(s.Baselines), "baseline"); {
	case s.Errors > 0:
		return fmt.Errorf("%d of %s could not be checked", s.Errors, total)
	case s.Changed > 0 && c.keep == "":
		return failed(fmt.Errorf("%d of %s changed; keep the traces with --keep FOLDER, or accept the changes with --update", s.Changed, total))
	case s.Changed > 0:
		return failed(fmt.Errorf("%d of %s changed", s.Changed, total))
	}
	return err
}

func (c *checker) printTotals() {
	s := &c.summary
	if len(s.Skipped) > 0 {
		c.printf("skipped  %s: no baseline of a program\n", terminal.Escape(words.Some(s.Skipped, 8)))
	}
	if len(s.Baselines) > 1 {
		c.printf("%d ok, %d changed, %d updated, %s\n", s.Passed, s.Changed, s.Updated, words.Plural(s.Errors, "error"))
	}
}
