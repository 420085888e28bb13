package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/suggest"
)

func init() { register(groupSimulate, newKernelsCommand) }

func newKernelsCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "kernels [KERNEL]",
		Short: "List the built-in programs, or print one",
		Long: `Kernels lists the programs that run, trial and explore know by name. Given a
name it prints that program, whose comments explain the notation.`,
		Example: `  systole kernels
  systole kernels matmul > mine.dfa`,
		Args:              needs("[KERNEL]"),
		ValidArgsFunction: completeKernels,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 {
				return a.printKernel(args[0])
			}
			var rows [][]string
			for _, k := range domainflow.Kernels() {
				rows = append(rows, []string{k.Name, k.Summary})
			}
			a.printTable(rows, "ll")
			return nil
		},
	}
}

func completeKernels(_ *cobra.Command, args []string, typed string) (kernels []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, k := range domainflow.Kernels() {
		if len(args) == 0 && strings.HasPrefix(k.Name, typed) {
			kernels = append(kernels, cobra.CompletionWithDesc(k.Name, k.Summary))
		}
	}
	return kernels, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) printKernel(name string) error {
	var names []string
	for _, k := range domainflow.Kernels() {
		if k.Name == name {
			a.printf("%s", k.Source)
			return nil
		}
		names = append(names, k.Name)
	}
	return fmt.Errorf("the list of kernels has no %q%s", name, suggest.Alternatives(name, names))
}
