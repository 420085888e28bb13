package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/perfmonitor/report"
	"github.com/systole/systole/perfmonitor/speed"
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

	baselinePath string
	gate         speed.Options
	relative     bool
}

func newTrialCommand(a *app) *cobra.Command {
	c := &trialCommand{app: a, format: "text", trial: perfmonitor.Trial{Iterations: 1, Measure: 5}}
	cmd := &cobra.Command{
		Use:   "trial PROGRAM",
		Short: "Time repeated runs of a program",
		Long: `Trial times the simulation of a program. Each iteration compiles and plans it
afresh, and then runs it in warm-up cycles and in measurement cycles. The
summary covers the measurement cycles alone.

With --baseline it also holds the time and the allocations of a run to those
stored by --update. If they are clearly worse it exits with 1, keeps a CPU
profile and names the hottest functions.`,
		Example: `  systole trial matmul -D N=128 --iterations 3 --warmup 1 --measure 5
  systole trial matmul -D N=128 --measure 10 --format bench > new.txt
  systole trial matmul -D N=128 --baseline speed.json --relative --update
  systole trial fir -o trial.dft && systole timeline trial.dft`,
		Args:              needsProgram,
		ValidArgsFunction: completePrograms,
		RunE: func(cmd *cobra.Command, args []string) error {
			c.setProgram(args[0])
			c.trial.Warmup = int(c.warmup)
			record, err := a.startReport(cmd, append(c.sources(), namedFile{"-o", c.tracePath}, namedFile{"--baseline", c.baselinePath})...)
			if err != nil {
				return err
			}
			for _, name := range []string{"update", "relative", "tolerance"} {
				if c.baselinePath == "" && cmd.Flags().Changed(name) {
					return fmt.Errorf("--%s needs --baseline", name)
				}
			}
			return c.run(cmd.Context(), record)
		},
	}
	cmd.Flags().SortFlags = false
	positiveFlag(cmd, &c.trial.Iterations, "iterations", "set up afresh `N` times (default 1)")
	cmd.Flags().Uint16Var(&c.warmup, "warmup", 1, "run `N` times in each iteration before measuring")
	positiveFlag(cmd, &c.trial.Measure, "measure", "measure `N` runs in each iteration (default 5)")
	cmd.Flags().BoolVar(&c.record, "record", false, "also time the recording of every event, to a trace that is thrown away")
	cmd.Flags().StringVar(&c.baselinePath, "baseline", "", "fail if a run is clearly slower, or allocates more, than in this `file`")
	cmd.Flags().BoolVar(&c.gate.Update, "update", false, "write the baseline instead")
	cmd.Flags().BoolVar(&c.relative, "relative", false, "time against a reference workload, so that the baseline suits other machines")
	funcFlag(cmd, "tolerance", "let a run be slower by `PERCENT` (default 20%)", c.setTolerance)
	formatFlag(cmd, &c.format, "json", "text", "json", "bench")
	traceFlag(cmd, &c.tracePath, "record iterations and cycles in this `file`, for 'systole timeline'")
	reportFlag(cmd)
	c.runFlags(cmd)
	return cmd
}

func (c *trialCommand) setTolerance(text string) error {
	number, isPercent := strings.CutSuffix(text, "%")
	percent, err := parseAmount(number)
	if err != nil || percent == 0 || !isPercent {
		return errors.New("want a percentage above 0, such as 10%")
	}
	c.gate.Time = percent / 100
	return nil
}

// checkFiles refuses a destination that would overwrite another of the command's files.
func (c *trialCommand) checkFiles() error {
	output, stored := namedFile{"-o", c.tracePath}, namedFile{"--baseline", c.baselinePath}
	if c.gate.Update {
		return c.checkBesideStdout(c.sources(), output, stored)
	}
	return c.checkBesideStdout(append(c.sources(), stored), output)
}

func (c *trialCommand) run(ctx context.Context, record *report.Run) error {
	if err := c.checkFiles(); err != nil {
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
	config.Discard = tensorNames(program.Outputs())
	plan, err := makePlan(ctx, program, config) // so that a refusal comes before any file is made
	if err != nil {
		return err
	}
	c.warnAll(plan.Warnings())
	c.trial.Name = trialName(program.Name(), c.definitions())
	outcome, err := c.runGate(ctx, plan)
	if err != nil {
		return err
	}
	identity := plan.Identity()
	identity.ID = record.ID()
	rec, err := createTrace(c.tracePath, trace.Options{Run: identity})
	if err != nil {
		return err
	}

	bar := c.startProgress("timing")
	cycles := int64(c.trial.Iterations) * int64(c.trial.Warmup+c.trial.Measure)
	var done int64
	c.trial.Recorder = rec
	c.trial.Setup = func(ctx context.Context, _ int) error {
		fresh, err := domainflow.Compile(program.Name(), []byte(program.Source()), c.LoadOptions())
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
	return errors.Join(stopped(err), failed(rec.Close()), c.print(result, outcome))
}

// runGate returns no outcome without --baseline.
func (c *trialCommand) runGate(ctx context.Context, plan *domainflow.Plan) (*speed.Outcome, error) {
	if c.baselinePath == "" {
		return nil, nil
	}
	c.gate.Name = c.trial.Name
	if c.record {
		c.gate.Name += " with --record"
	}
	if c.relative {
		c.gate.Reference = speed.Standard
	}
	outcome, err := speed.Check(ctx, c.baselinePath, c.gate, func() (speed.Figures, error) {
		result, err := c.simulate(ctx, plan)
		if err != nil {
			return nil, err
		}
		return speed.Figures{"cycles": float64(result.Cycles)}, nil
	})
	if errors.Is(err, fs.ErrNotExist) && !c.gate.Update {
		err = fmt.Errorf("%w; --update writes the baseline", plainPath(err))
	}
	return outcome, err
}

func (c *trialCommand) simulate(ctx context.Context, plan *domainflow.Plan) (*domainflow.Result, error) {
	rec, err := trace.NewRecorder(io.Discard, trace.Options{Disabled: !c.record})
	if err != nil {
		return nil, err
	}
	result, err := plan.Run(ctx, rec)
	return result, errors.Join(stopped(err), rec.Close())
}

func (c *trialCommand) runCycle(ctx context.Context, plan *domainflow.Plan, cycle *perfmonitor.Cycle, record *report.Run) error {
	start := time.Now()
	result, err := c.simulate(ctx, plan)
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

// print writes the results, and fails if the gate did.
func (c *trialCommand) print(result *perfmonitor.TrialResult, outcome *speed.Outcome) (err error) {
	printOutcome := c.printf
	switch c.format {
	case "json":
		err = c.printTrialJSON(result, outcome)
		printOutcome = func(string, ...any) {}
	case "bench":
		err = result.WriteBenchmarks(c.stdout)
		printOutcome = func(format string, args ...any) { c.notef(strings.TrimSpace(format), args...) }
	default:
		err = result.WriteTable(c.stdout)
	}
	switch path := terminal.Escape(c.baselinePath); {
	case outcome == nil:
	case outcome.Updated:
		printOutcome("\nwrote %s\n", path)
	case outcome.Failed:
		printOutcome("\n%v\n", outcome)
		err = cmp.Or(err, failed(fmt.Errorf("the run is worse than %s; if that is intended, run it with --update", c.baselinePath)))
	default:
		printOutcome("\nthe run passes %s:\n%v\n", path, outcome)
	}
	return err
}

// printTrialJSON adds the gate's outcome, if any, as the key "gate".
func (c *trialCommand) printTrialJSON(result *perfmonitor.TrialResult, outcome *speed.Outcome) error {
	type fields perfmonitor.TrialResult // without its MarshalJSON
	return c.printJSON(struct {
		fields
		Summary []perfmonitor.Summary `json:"summary"`
		Gate    *speed.Outcome        `json:"gate,omitempty"`
	}{fields(*result), result.Summary(), outcome})
}

// trialName returns "matmul/N=256", which benchstat splits into keys.
func trialName(program string, params map[string]trace.Value) string {
	name := strings.TrimSuffix(filepath.Base(program), filepath.Ext(program))
	for _, param := range slices.Sorted(maps.Keys(params)) {
		name += "/" + param + "=" + params[param].String()
	}
	return name
}
