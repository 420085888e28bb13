package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow/network"
	"github.com/systole/systole/internal/atomicfile"
	"github.com/systole/systole/internal/task"
	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/perfmonitor/report"
)

func init() { register(groupSimulate, newNetworkCommand) }

type networkCommand struct {
	*app
	settings  sweepFlags
	values    bool
	verify    network.VerifyOptions
	layer     string
	program   bool
	traced    runCommand // records the layer as run would
	chartPath string
	format    string
}

func newNetworkCommand(a *app) *cobra.Command {
	c := &networkCommand{app: a, traced: runCommand{app: a}, format: "text"}
	cmd := &cobra.Command{
		Use:   "network NETWORK",
		Short: "Run a neural network's layers on one array, with memory, stalls and energy",
		Long: `Network gives the cycles, utilization, stalls, DRAM traffic and energy of each
layer of a neural network, with int8 operands and int32 sums. NETWORK is one of
SCALE-Sim's topology files, or ` + words.List(network.Builtins(), "or") + `.

Each combination of the listed settings is a design. The figures need no
simulation; --values also computes every value, and checks the outputs.`,
		Example: `  systole network resnet50 --buffer 512K --bandwidth 16 --plot resnet50.svg
  systole network mobilenet --array 16x16,32x32 --dataflow os,ws,is
  systole network topology.csv --config scale.cfg --values --format csv
  systole network resnet18 --layer fc -o fc.dft`,
		Args:              needs("NETWORK"),
		ValidArgsFunction: completeNetworks,
		RunE: func(cmd *cobra.Command, args []string) error {
			sources := append(c.settings.sources(), namedFile{"the network", args[0]})
			destinations := []namedFile{{"-o", c.traced.tracePath}, {"--plot", c.chartPath}}
			record, err := a.startReport(cmd, slices.Concat(sources, destinations)...)
			if err != nil {
				return err
			}
			if err := c.checkBesideStdout(sources, destinations...); err != nil {
				return err
			}
			return c.run(cmd.Context(), args[0], record)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	c.settings.add(cmd)
	flags.BoolVar(&c.values, "values", false, "simulate every value, and check the outputs against a direct computation")
	flags.Uint64Var(&c.verify.Seed, "seed", 0, "the `number` that the data comes from")
	memoryLimitFlag(cmd, &c.verify.MemoryLimit)
	flags.StringVar(&c.layer, "layer", "", "take only the layer of this `name`")
	flags.BoolVar(&c.program, "program", false, "print the layer's program")
	traceFlag(cmd, &c.traced.tracePath, "record the layer's trace in this `file`")
	filterFlags(cmd, &c.traced.recording.Filter)
	flags.StringVar(&c.chartPath, "plot", "", "draw a chart in this SVG `file`")
	reportFlag(cmd)
	formatFlag(cmd, &c.format, "json", "text", "json", "csv")
	return cmd
}

// completeNetworks makes the shell offer the built-in networks that begin with what was typed, or else any file.
func completeNetworks(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	names := slices.DeleteFunc(network.Builtins(), func(name string) bool { return !strings.HasPrefix(name, typed) })
	return names, cobra.ShellCompDirectiveDefault
}

func (c *networkCommand) run(ctx context.Context, fileOrName string, record *report.Run) error {
	n, err := task.Await(ctx, func() (*network.Network, error) { return network.Load(fileOrName) })
	if err != nil {
		return plainPath(err)
	}
	c.warnAll(n.Warnings)
	designs, err := c.settings.designs(c.app)
	if err != nil {
		return err
	}
	if err := c.checkFlags(len(designs)); err != nil {
		return err
	}
	if c.layer != "" {
		l, err := n.Layer(c.layer)
		if err != nil {
			return err
		}
		n.Layers = []network.Layer{l}
	}
	if c.program {
		source, err := n.Layers[0].Source(designs[0])
		c.printf("%s", source)
		return err
	}

	reports, err := c.measure(ctx, n, designs)
	if err != nil {
		return err
	}
	if c.traced.tracePath != "" {
		if err := c.trace(ctx, n.Layers[0], designs[0], record); err != nil {
			return err
		}
	}
	if c.chartPath != "" {
		err := atomicfile.Write(c.chartPath, func(w io.Writer) error { return network.WriteChart(w, n.Name, reports) })
		if err != nil {
			return failed(fmt.Errorf("--plot: cannot write %s: %w", c.chartPath, withoutPath(err)))
		}
	}
	return c.print(n, reports)
}

// checkFlags refuses flags that do not go together.
func (c *networkCommand) checkFlags(designs int) error {
	tracing := c.traced.tracePath != ""
	switch extension := strings.ToLower(filepath.Ext(c.chartPath)); {
	case extension != "" && extension != ".svg":
		return fmt.Errorf("--plot draws SVG, so name a file such as chart.svg, not %s", c.chartPath)
	case (tracing || c.program) && c.layer == "":
		return errors.New("-o and --program are for one layer; name it with --layer")
	case (tracing || c.program) && designs > 1:
		return fmt.Errorf("-o and --program are for one design, and the flags give %d", designs)
	case c.program && (tracing || c.values || c.chartPath != "" || c.format != "text"):
		return errors.New("--program only prints the program; leave out -o, --values, --plot and --format")
	case !tracing && !c.traced.recording.Filter.IsZero():
		return errors.New("filters apply to a trace; record one with --layer and -o")
	}
	return nil
}

// measure returns the report of each design.
func (c *networkCommand) measure(ctx context.Context, n *network.Network, designs []network.Design) ([]*network.Report, error) {
	if c.values {
		return c.simulate(ctx, n, designs)
	}
	bar := c.startProgress("estimating")
	defer bar.finish()
	return task.Await(ctx, func() ([]*network.Report, error) { return n.EstimateAll(ctx, designs, bar.update) })
}

func (c *networkCommand) simulate(ctx context.Context, n *network.Network, designs []network.Design) ([]*network.Report, error) {
	bar := c.startProgress("simulating")
	defer bar.finish()
	var reports []*network.Report
	for i, d := range designs {
		c.verify.Progress = func(done, total int64) {
			const steps = 1000 // for each design
			bar.update(int64(i)*steps+int64(steps*float64(done)/float64(total)), int64(len(designs))*steps)
		}
		r, err := task.Await(ctx, func() (*network.Report, error) { return n.Verify(ctx, d, c.verify) })
		if _, wrong := errors.AsType[*network.MismatchError](err); wrong {
			return nil, failed(fmt.Errorf("on %v: %w", d, err))
		}
		if err != nil {
			return nil, err
		}
		reports = append(reports, r)
	}
	return reports, nil
}

func (c *networkCommand) trace(ctx context.Context, l network.Layer, d network.Design, record *report.Run) error {
	program, err := l.Program(d)
	if err != nil {
		return err
	}
	bar := c.startProgress("tracing")
	defer bar.finish()
	config := d.Config()
	config.Seed = c.verify.Seed
	config.MemoryLimit = c.verify.MemoryLimit
	config.Progress = bar.update
	plan, err := makePlan(ctx, program, config)
	if err != nil {
		return err
	}
	c.warnOfUnknown(c.traced.recording.Filter, vocabularyOfPlan(program, plan))
	_, err = c.traced.simulate(ctx, plan, record)
	return err
}

func (c *networkCommand) print(n *network.Network, reports []*network.Report) error {
	switch c.format {
	case "json":
		return c.printJSON(struct {
			Network  string            `json:"network"`
			Verified bool              `json:"verified"`
			Designs  []*network.Report `json:"designs"`
		}{n.Name, c.values, reports})
	case "csv":
		return network.WriteCSV(c.stdout, reports)
	}
	err := network.WriteTable(c.stdout, n.Name, reports)
	if c.values {
		c.printf("\nEvery value was simulated, and all outputs match a direct computation.\n")
	}
	if c.traced.tracePath != "" {
		c.printf("\ntrace: %s\n", terminal.Escape(describeFile(c.traced.tracePath)))
	}
	return err
}
