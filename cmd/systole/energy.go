package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/words"
)

// energyFlag adds --energy.
func energyFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().Func("energy", "price energy by the table in this `file`, with lines such as 'int8 multiply,0.2'", func(text string) error {
		if text == "" {
			return errors.New("want the name of a file, such as energy.csv")
		}
		*path = text
		return nil
	})
}

// readEnergyTable returns the default table if path is empty.
func (a *app) readEnergyTable(path string) (domainflow.EnergyTable, error) {
	if path == "" {
		return domainflow.DefaultEnergyTable(), nil
	}
	table, notes, err := domainflow.ReadEnergyTable(path)
	a.warnAll(notes)
	return table, plainPath(err)
}

// countEnergy adds the energy to the findings of a run that asks about its cost.
// Only under --energy is it an error that there is none to count.
func (c *runCommand) countEnergy(f *findings) error {
	if !c.onlyEstimate && !c.HasMemory() && c.energyPath == "" {
		return nil
	}
	energy, err := f.result.Energy(c.energyTable)
	if err == nil {
		f.energy = &energy
	} else if c.energyPath != "" {
		return fmt.Errorf("--energy: %w", err)
	}
	return nil
}

func (c *runCommand) printEnergy(e *domainflow.Energy) {
	source := "rough, by the default table for 45 nm; --energy takes your own"
	if c.energyPath != "" {
		source = "by " + c.energyPath
	}
	c.printFields("energy:", []string{
		fmt.Sprintf("%s = %s arithmetic + %s registers and links + %s buffers + %s DRAM",
			words.Energy(e.Total()), words.Energy(e.Arithmetic), words.Energy(e.Registers), words.Energy(e.Buffers), words.Energy(e.DRAM)),
		source,
	})
}
