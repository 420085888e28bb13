package main

import (
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/perfmonitor/report"
	"github.com/systole/systole/trace"
)

func init() { register(groupDebug, newTrialCommand) }

type trialCommand struct {
	*app
	setup
	trial     perfmonitor.Trial
	warmup    uint16
	format    string
	tracePath string
	record    bool
}

func newTrialCommand(a *app) *cobra.Command {
	c := &trialCommand{app: a, format: "text", trial: perfmonitor.Trial{Iterations: 1, Measure: 5}}
	cmd := &cobra.Command{
		Use:   "trial PROGRAM",
		Short: "Time repeated runs of a program",
		Long: `Trial times the simulation of a program. Each iteration compiles and plans it
afresh, and then runs it in warm-up cycles and in measurement cycles. The
summary covers the measurement cycles alone.`,
		Example: `  systole trial matmul -D N=128 --iterations 3 --warmup 1 --measure 5
  systole trial matmul -D N=128 --measure 10 --format bench > new.txt
  systole trial fir -o trial.dft && systole timeline trial.dft`,
		Args:              needsProgram,
		ValidArgsFunction: completePrograms,
		RunE: func(cmd *cobra.Command, args []string) error {
			c.setProgram(args[0])
			c.trial.Warmup = int(c.warmup)
			record, err := a.startReport(cmd, append(c.sources(), namedFile{"-o", c.tracePath})...)
			if err != nil {
				return err
			}
			return c.run(cmd.Context(), record)
		},
	}
	cmd.Flags().SortFlags = false
	positiveFlag(cmd, &c.trial.Iterations, "iterations", "set up afresh `N` times (default 1)")
	cmd.Flags().Uint16Var(&c.warmup, "warmup", 1, "run `N` times in each iteration before measuring")
	positiveFlag(cmd, &c.trial.Measure, "measure", "measure `N` runs in each iteration (default 5)")
	cmd.Flags().BoolVar(&c.record, "record", false, "also time the recording of every event, to a trace that is thrown away")
	formatFlag(cmd, &c.format, "json", "text", "json", "bench")
	traceFlag(cmd, &c.tracePath, "record iterations and cycles in this `file`, for 'systole timeline'")
	reportFlag(cmd)
	c.runFlags(cmd)
	return cmd
}

func (c *trialCommand) run(ctx context.Context, record *report.Run) error {
	if err := c.checkBesideStdout(c.sources(), namedFile{"-o", c.tracePath}); err != nil {
		return err
	}
	program, err := c.load(ctx, &c.setup)
	if err != nil {
		return err
	}
	config, err := c.configure(ctx, &c.setup, program)
	if err != nil {
		return err
	}
	plan, err := makePlan(ctx, program, config) // so that a refusal comes before any file is made
	if err != nil {
		return err
	}
	c.warnAll(plan.Warnings())
	identity := plan.Identity()
	identity.ID = record.ID()
	rec, err := createTrace(c.tracePath, trace.Options{Run: identity})
	if err != nil {
		return err
	}

	bar := c.startProgress("timing")
	cycles, done := int64(c.trial.Iterations)*int64(c.trial.Warmup+c.trial.Measure), int64(0)
	c.trial.Name, c.trial.Recorder = trialName(program.Name(), c.Params), rec
	c.trial.Setup = func(ctx context.Context, _ int) error {
		fresh, err := domainflow.Compile(program.Name(), []byte(program.Source()), domainflow.LoadOptions{Params: c.Params})
		if err == nil {
			plan, err = makePlan(ctx, fresh, config)
		}
		return err
	}
	c.trial.Func = func(ctx context.Context, cycle *perfmonitor.Cycle) error {
		done++
		defer bar.update(done, cycles)
		return c.runCycle(ctx, plan, cycle, record.Child("run"))
	}
	result, err := c.trial.Run(ctx)
	bar.finish()
	if ctx.Err() != nil {
		rec.SetStatus(trace.Interrupted)
	} else if err != nil {
		rec.SetStatus(trace.Failed)
	}
	return errors.Join(stopped(err), failed(rec.Close()), c.print(result))
}

func (c *trialCommand) runCycle(ctx context.Context, plan *domainflow.Plan, cycle *perfmonitor.Cycle, record *report.Run) error {
	start := time.Now()
	rec, err := trace.NewRecorder(io.Discard, trace.Options{Disabled: !c.record})
	if err != nil {
		return err
	}
	result, err := plan.Run(ctx, rec)
	err = errors.Join(stopped(err), rec.Close())
	took := max(time.Since(start), time.Nanosecond)
	c.addJobs(record, result)
	_ = record.Finish(exitCode(err), err) // only the root has a warning
	if err != nil {
		return err
	}
	cycle.Report(float64(took), "ns/op") // without the time that reporting took
	cycle.Report(math.Round(float64(result.Events.Total())/took.Seconds()), "events/s")
	cycle.Report(float64(result.Cycles), "cycles")
	return nil
}

func (c *trialCommand) print(result *perfmonitor.TrialResult) error {
	switch c.format {
	case "json":
		return c.printJSON(result)
	case "bench":
		return result.WriteBenchmarks(c.stdout)
	}
	return result.WriteTable(c.stdout)
}

// trialName returns "matmul/N=256", which benchstat splits into keys.
func trialName(program string, params map[string]float64) string {
	name := strings.TrimSuffix(filepath.Base(program), filepath.Ext(program))
	for _, param := range slices.Sorted(maps.Keys(params)) {
		name += "/" + param + "=" + trace.Float(params[param]).String()
	}
	return name
}
