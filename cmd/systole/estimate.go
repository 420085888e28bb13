package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/task"
)

// checkEstimateFlags refuses the flags that ask for what only values give.
func checkEstimateFlags(cmd *cobra.Command) error {
	for _, name := range []string{"output", "trace", "save-baseline", "accuracy", "fault", "stop-on-nonfinite"} {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s needs values, and --estimate computes none", name)
		}
	}
	return nil
}

// estimate reports the figures of a run without making it.
func (c *runCommand) estimate(ctx context.Context) error {
	if err := c.checkBesideStdout(c.sources()); err != nil {
		return err
	}
	program, err := c.load(ctx, &c.setup)
	if err != nil {
		return err
	}
	if len(c.Inputs) > 0 {
		c.warnf("--estimate reads no inputs")
	}
	c.warnOfIdleFilters()
	result, err := task.Await(ctx, func() (*domainflow.Result, error) {
		return program.Estimate(ctx, domainflow.Config{Mapping: c.Mapping, MemoryLimit: c.memoryLimit})
	})
	if err != nil {
		return stopped(err)
	}
	c.warnAll(result.Warnings())
	found := &findings{program: program, result: result}
	if err := c.countEnergy(found); err != nil {
		return err
	}
	return c.printResult(found)
}
