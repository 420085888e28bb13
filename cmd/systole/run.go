package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/golang/glog"
	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/domainflow/regress"
	"github.com/systole/systole/domainflow/tensor"
	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/perfmonitor/report"
	"github.com/systole/systole/trace"
)

func init() { register(groupSimulate, newRunCommand) }

type runCommand struct {
	*app
	setup
	outputs      map[string]string // the file for each tensor
	tracePath    string
	baselinePath string
	recording    trace.Options
	asJSON       bool
	withAccuracy bool
	onlyEstimate bool
	energyPath   string
	energyTable  domainflow.EnergyTable
}

func newRunCommand(a *app) *cobra.Command {
	c := &runCommand{app: a, outputs: map[string]string{}}
	cmd := &cobra.Command{
		Use:   "run PROGRAM",
		Short: "Simulate a program, and report its cycles, utilization and results",
		Long: `Run simulates a program: a .dfa or .sure file, or one of 'systole kernels'.
It reports the mapping, cycles, utilization, data movement and results.

With -o it records every event in a trace, or those that the filters select.
Counters cover the whole run either way. Ctrl-C leaves a whole trace, marked as
interrupted, and writes no other file.`,
		Example: `  systole run matmul
  systole run matmul -D N=256 -o run.dft
  systole run matmul -D N=64 --pe k,j --array 16x16 --folds overlap
  systole run matmul_int8 -D N=4096 --array 128x128 --buffer 256K --bandwidth 32 --estimate
  systole run my.dfa --input A=a.csv --output C=c.npy --json
  systole run lu --random --stop-on-nonfinite --keep-last 64M -o crash.dft`,
		Args:              needsProgram,
		ValidArgsFunction: completePrograms,
		RunE: func(cmd *cobra.Command, args []string) error {
			c.setProgram(args[0])
			if err := checkEstimateFlags(cmd); err != nil && c.onlyEstimate {
				return err
			}
			record, err := a.startReport(cmd, slices.Concat(c.sources(), c.destinations())...)
			if err != nil {
				return err
			}
			c.energyTable, err = a.readEnergyTable(c.energyPath)
			if err != nil {
				return err
			}
			if c.onlyEstimate {
				return c.estimate(cmd.Context())
			}
			return c.run(cmd.Context(), record)
		},
	}
	cmd.Flags().SortFlags = false
	c.runFlags(cmd)
	tensorFlag(cmd, c.outputs, "output", "write a tensor as .csv, .tsv, .json, .npy, .npz, .safetensors, hex:FILE or bin:FILE: `NAME=FILE`")
	traceFlag(cmd, &c.tracePath, "record a trace in this `file`")
	filterFlags(cmd, &c.recording.Filter)
	sizeFlag(cmd, &c.recording.KeepLast, "keep-last", "keep only the newest events, up to this `size`, such as 64M")
	cmd.Flags().StringVar(&c.baselinePath, "save-baseline", "", "write a baseline for 'systole check' to this `file`")
	cmd.Flags().BoolVar(&c.withAccuracy, "accuracy", false, "compare with float64, and report the range and overflows of each recurrence")
	cmd.Flags().BoolVar(&c.onlyEstimate, "estimate", false, "give every figure that needs no values, and compute none")
	energyFlag(cmd, &c.energyPath)
	reportFlag(cmd)
	jsonFlag(cmd, &c.asJSON)
	return cmd
}

func (c *runCommand) sources() []namedFile {
	if c.energyPath == "" {
		return c.setup.sources()
	}
	return append(c.setup.sources(), namedFile{"--energy", c.energyPath})
}

func (c *runCommand) destinations() []namedFile {
	return append(tensorFiles("--output", c.outputs), namedFile{"-o", c.tracePath}, namedFile{"--save-baseline", c.baselinePath})
}

func (c *runCommand) run(ctx context.Context, record *report.Run) error {
	program, err := c.load(ctx, &c.setup)
	if err != nil {
		return err
	}
	if err := c.checkFiles(program); err != nil {
		return err
	}
	config, err := c.configure(ctx, &c.setup, program)
	if err != nil {
		return err
	}
	if c.tracePath != "" {
		config.RecorderBytes = c.recording.KeepLast
	}
	config.Discard = c.unseenOutputs(program)
	bar := c.startProgress("simulating")
	defer bar.finish()
	if bar != nil {
		config.Progress = bar.update
	}
	plan, err := makePlan(ctx, program, config)
	if err != nil {
		return err
	}
	c.warnAll(plan.Warnings())
	c.warnOfIdleFilters()
	c.warnOfUnknown(c.recording.Filter, vocabularyOfPlan(program, plan))
	if err := ctx.Err(); err != nil {
		return err
	}

	result, err := c.simulate(ctx, plan, record)
	bar.finish()
	if err != nil {
		return err
	}
	if !c.recording.Filter.IsZero() && result.Events == (trace.EventCounts{}) {
		c.warnf("no event passed the filter: %v", c.recording.Filter)
	}
	c.warnAll(result.Warnings())
	found := &findings{program: program, randomInputs: plan.RandomInputs(), result: result}
	if err := c.countEnergy(found); err != nil {
		return err
	}
	if c.withAccuracy {
		found.accuracy, err = plan.Accuracy(ctx)
		if err != nil {
			return stopped(err)
		}
	}
	if err := c.save(ctx, result); err != nil {
		return err
	}
	return c.printResult(found)
}

// unseenOutputs returns those that the command neither prints nor writes.
func (c *runCommand) unseenOutputs(program *domainflow.Program) (names []string) {
	for _, t := range program.Outputs() {
		if !c.asJSON && c.outputs[t.Name] == "" && !isSmall(t.Shape) {
			names = append(names, t.Name)
		}
	}
	return names
}

func (c *runCommand) warnOfIdleFilters() {
	if c.tracePath == "" && (!c.recording.Filter.IsZero() || c.recording.KeepLast > 0) {
		c.warnf("filters and --keep-last apply to a trace, and none is kept without -o")
	}
}

// checkFiles refuses whatever would keep a finished run from writing its files.
func (c *runCommand) checkFiles(program *domainflow.Program) error {
	if err := c.checkBesideStdout(c.sources(), c.destinations()...); err != nil {
		return err
	}
	if slices.Contains([]string{".csv", ".tsv", ".npy", ".npz", ".safetensors"}, strings.ToLower(filepath.Ext(c.tracePath))) {
		return fmt.Errorf("-o records a trace, such as run.dft; to write a tensor, use --output NAME=%s", c.tracePath)
	}
	for _, name := range slices.Sorted(maps.Keys(c.outputs)) {
		if known := tensorNames(program.Outputs()); !slices.Contains(known, name) {
			return fmt.Errorf("%s has no output %q%s", program.Name(), name, suggest.Alternatives(name, known))
		}
		if err := tensor.CheckPath(c.outputs[name]); err != nil {
			return fmt.Errorf("--output %s: %w", name, err)
		}
	}
	for _, source := range c.setup.sources() {
		if info, err := os.Stat(source.path); c.baselinePath != "" && err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("--save-baseline: %s is not a regular file, so 'systole check' could not read it again", source.path)
		}
	}
	return nil
}

// simulate runs the plan, and closes its trace however the run ends.
func (c *runCommand) simulate(ctx context.Context, plan *domainflow.Plan, record *report.Run) (*domainflow.Result, error) {
	c.recording.Run = plan.Identity()
	c.recording.Run.ID = record.ID()
	rec, err := createTrace(c.tracePath, c.recording)
	if err != nil {
		return nil, err
	}
	c.fillingTrace.Store(isFile(c.tracePath))
	start := time.Now()
	result, err := plan.Run(ctx, rec)
	closeErr := rec.Close()
	c.fillingTrace.Store(false)
	glog.V(1).Infof("run %s took %v", record.ID(), time.Since(start))
	c.addJobs(record, result)
	switch {
	case closeErr != nil:
		return nil, failed(fmt.Errorf("%s is incomplete: %w", c.tracePath, withoutPath(closeErr)))
	case err != nil && rec != nil:
		return nil, fmt.Errorf("%w\n%s has the events up to there: %s", stopped(err), c.tracePath, describeEvents(rec.Events()))
	case err != nil:
		return nil, stopped(err)
	case rec != nil:
		result.Events = rec.Events()
	}
	return result, nil
}

// stopped gives the error that ended a run early its words and its exit code.
func stopped(err error) error {
	if _, ok := errors.AsType[*domainflow.NonFiniteError](err); ok {
		return failed(err)
	}
	if errors.Is(err, context.Canceled) {
		return failed(errors.New("interrupted"))
	}
	return err
}

func (c *runCommand) save(ctx context.Context, result *domainflow.Result) error {
	// The baseline takes a run of its own, so it goes first: an interruption then leaves no output.
	if c.baselinePath != "" {
		if err := regress.Save(ctx, c.baselinePath, c.Recipe, regress.Options{MemoryLimit: c.memoryLimit}); err != nil {
			return failed(err)
		}
	}
	err := tensor.WriteFiles(c.outputs, result.Outputs)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		for _, f := range tensorFiles("--output", c.outputs) {
			if f.path == pathErr.Path {
				return failed(fmt.Errorf("%s: cannot write %s: %w", f.role, f.path, pathErr.Err))
			}
		}
	}
	return failed(err)
}
