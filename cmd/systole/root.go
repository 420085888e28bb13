package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/internal/version"
)

// A group is a heading in the list of commands.
type group string

const (
	groupSimulate group = "Simulate:"
	groupInspect  group = "Look at a trace:"
	groupDebug    group = "Test and debug:"
	groupExchange group = "Exchange with other tools:"
)

// commands holds the constructors of each group's commands.
var commands = map[group][]func(*app) *cobra.Command{}

// register adds a command. The file that defines one has the line
//
//	func init() { register(groupInspect, newInfoCommand) }
func register(g group, newCommand func(*app) *cobra.Command) {
	commands[g] = append(commands[g], newCommand)
}

func newRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "systole",
		Short: "Simulate systolic arrays, record every event, and replay the record",
		Long: `Systole simulates systolic arrays, records every event, and replays the record.

It exits with 0 when done; with 1 for a difference, a regression, a damaged
trace or data not delivered; and with 2 for bad usage or input.`,
		Example: `  systole run matmul -o run.dft
  systole follow run.dft 'A(1,1)'`,
		Version:           version.String(),
		Args:              noSuchCommand,
		RunE:              func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		PersistentPreRunE: func(*cobra.Command, []string) error { return startLogging() },
		SilenceErrors:     true,
		SilenceUsage:      true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetVersionTemplate("systole {{.Version}}\n")
	root.SetFlagErrorFunc(explainFlagError)
	addLogFlags(root)
	for _, g := range []group{groupSimulate, groupInspect, groupDebug, groupExchange} {
		root.AddGroup(&cobra.Group{ID: string(g), Title: string(g)})
		for _, newCommand := range commands[g] {
			cmd := newCommand(a)
			cmd.GroupID = string(g)
			root.AddCommand(cmd)
		}
	}
	addBuiltinCommands(root)
	return root
}

// addBuiltinCommands adds cobra's help and completion, and makes them refuse what they do not know.
func addBuiltinCommands(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.Example = "  source <(systole completion bash)"
			cmd.Args = noSuchCommand
			cmd.RunE = root.RunE
		case "help":
			cmd.Example = "  systole help run"
			cmd.Args = func(_ *cobra.Command, args []string) error {
				if found, _, _ := root.Find(args); found == root {
					return noSuchCommand(root, args)
				}
				return nil
			}
		}
	}
}

// noSuchCommand refuses any argument of a command that only holds others.
func noSuchCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			names = append(names, sub.Name())
		}
	}
	if name, ok := suggest.Nearest(args[0], names); ok {
		return fmt.Errorf("unknown command %q; did you mean %s?", args[0], name)
	}
	return fmt.Errorf("unknown command %q; see '%s --help'", args[0], cmd.CommandPath())
}

// needs returns a check that a command has one argument for each name. A last
// name such as "BASELINE..." takes one or more, and one such as "[KERNEL]" may be left out.
func needs(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		usage := cmd.Root().Name() + " " + cmd.Use
		switch many := len(names) > 0 && strings.HasSuffix(names[len(names)-1], "..."); {
		case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
			return fmt.Errorf("missing %s; usage: %s", strings.TrimSuffix(names[len(args)], "..."), usage)
		case len(args) > len(names) && !many:
			return fmt.Errorf("unexpected argument %q; usage: %s", args[len(names)], usage)
		}
		return nil
	}
}
