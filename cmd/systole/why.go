package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

func init() { register(groupDebug, newWhyCommand) }

func newWhyCommand(a *app) *cobra.Command {
	var opts debug.WhyOptions
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "why TRACE VALUE",
		Short: "Explain a value by its equations and operands",
		Long: `Why walks back from an output such as C(2,1), or a value such as c(2,1,2), through
equations and operand values to the injected elements. A chain of plain copies is
one line, unless the value changed along it. It needs only the trace.

With --forward it lists what a value, or an input such as A(1,1), went on to affect.
On a waveform that was imported with --model, it also works each equation out from
the waveform's own operands, which tells a wrong unit from a wrong input.
In a pipeline, a recurrence may need its domain: layer1.c(2,1,2).`,
		Example: `  systole why run.dft 'C(2,1)'
  systole why run.dft 'c(2,1,2)' --steps 100 --json
  systole why run.dft 'A(1,1)' --forward`,
		Args:              needs("TRACE", "VALUE"),
		ValidArgsFunction: completeTraces,
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := trace.ParseElement(args[1])
			if err != nil {
				return err
			}
			if opts.Steps < 1 || opts.Steps > debug.MaxSteps {
				return fmt.Errorf("--steps %d: want a number from 1 to %d", opts.Steps, debug.MaxSteps)
			}
			return a.readTrace(cmd.Context(), args[0], trace.Filter{}, func(r *trace.Reader) error {
				x, err := debug.Why(r, name, opts)
				switch {
				case errors.Is(err, debug.ErrNoProgram):
					return fmt.Errorf("%s: %w, so it has no equations to walk; use 'systole follow', or 'systole diff' against a run of the program", args[0], err)
				case x == nil:
				case asJSON:
					err = errors.Join(err, a.printJSON(x))
				default:
					a.printExplanation(x)
				}
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&opts.Forward, "forward", false, "list what the value went on to affect")
	cmd.Flags().IntVar(&opts.Steps, "steps", debug.DefaultSteps, "explain at most `N` values, the nearest first")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (a *app) printExplanation(x *debug.Explanation) {
	for i, step := range x.Steps {
		if i > 0 {
			a.printf("\n")
		}
		a.printStep(x.Program, step)
	}
	switch first := x.Steps[0]; {
	case x.Reach != nil:
		a.printReach(first.Name, x.Reach)
	case first.Input:
		a.printf("See what it affects with --forward.\n")
	case len(x.Unexplained) > 0:
		a.printf("\nStopped after %s, before explaining %s.\nAsk why of one of those, or raise --steps.\n",
			words.Plural(len(x.Steps), "step"), terminal.Escape(words.Some(x.Unexplained, 8)))
	}
}

func (a *app) printStep(program string, step debug.Step) {
	a.printf("%s\n", terminal.Escape(step.Name+" "+valueWords(step.Value)+placeWords(step.Event)))
	if step.Input {
		return
	}
	a.printSignal(step.Signal, step.Time)
	a.printStatement("", debug.Statement{Program: program, Line: step.Line, Text: step.Equation})
	var rows [][]string
	for _, o := range step.Operands {
		rows = append(rows, operandRow(o, step.Check))
	}
	a.printIndented(rows, "lll")
	switch {
	case step.Altered:
		a.printf("    ! this plain copy changed the value\n")
	case step.Check != nil:
		a.printf("    %s\n", terminal.Escape(checkWords(step.Check)))
	}
}

func operandRow(o debug.Operand, c *debug.Check) []string {
	if c != nil {
		if i := slices.IndexFunc(c.Inferred, func(i debug.Inference) bool { return i.Name == o.Name }); i >= 0 {
			how := "a constant of the program"
			if from := c.Inferred[i].From; from != "" {
				how = "as its copy " + from + " has it"
			}
			return []string{o.Name, "= " + c.Inferred[i].Value.String(), how}
		}
	}
	return []string{o.Name, valueWords(o.Value), originWords(o)}
}

func checkWords(c *debug.Check) string {
	switch {
	case c.Value == nil:
		return "the equation cannot be worked out: " + c.Reason
	case c.Value.IsUnknown():
		return "an operand is unknown, so any fault is in an input"
	case c.Agreed:
		return "these operands give this value, so the unit is right and any fault is in an input"
	}
	return fmt.Sprintf("! these operands give %v, so the unit itself is wrong", c.Value)
}

func (a *app) printStatement(label string, s debug.Statement) {
	a.printf("    %s\n", terminal.Escape(fmt.Sprintf("%s%s:%d: %s", label, s.Program, s.Line, s.Text)))
}

func (a *app) printIndented(rows [][]string, layout string) {
	for _, line := range terminal.Columns(rows, layout) {
		a.printf("    %s\n", line)
	}
}

func valueWords(v debug.Value) string {
	switch {
	case v.Input:
		return "is an input"
	case v.Event == nil:
		return "is not in the trace"
	}
	return "= " + v.Event.Value.String()
}

var kindVerbs = map[trace.Kind]string{trace.Inject: "injected ", trace.Compute: "computed ", trace.Eject: "ejected "}

func placeWords(e *trace.Event) string {
	if e == nil {
		return ""
	}
	return ", " + kindVerbs[e.Kind] + tickAndPE(e)
}

func tickAndPE(e *trace.Event) string {
	if !e.Kind.HasValue() {
		return fmt.Sprintf("at tick %d", e.Tick)
	}
	return fmt.Sprintf("at tick %d on PE %s", e.Tick, e.PE.PEString())
}

func originWords(o debug.Operand) string {
	var parts []string
	if o.Source != nil {
		source := "a copy of " + o.Source.Name
		if o.Event == nil && o.Source.Event != nil || o.Event != nil && valueWords(*o.Source) != valueWords(o.Value) {
			source += " (" + strings.TrimPrefix(valueWords(*o.Source), "is ") + ")"
		}
		if o.Copies > 1 {
			source += " in " + words.Plural(o.Copies, "hop")
		}
		parts = append(parts, source)
	}
	if o.Injected {
		parts = append(parts, "injected from "+cmp.Or(o.From, "a constant"))
	}
	return strings.Join(parts, ", ")
}

func (a *app) printReach(name string, r *debug.Reach) {
	about := ""
	if r.Partial {
		about = "at least "
	}
	a.printf("\n%s affects %s%s (%s by plain copying) and %s%s.\n", terminal.Escape(name),
		about, words.Plural(r.Values, "value"), words.Commas(r.Copies), about, words.Plural(r.Ejections, "output"))
	const shown = 16
	var rows [][]string
	for _, v := range r.Outputs[:min(len(r.Outputs), shown)] {
		rows = append(rows, []string{v.Name, valueWords(v) + placeWords(v.Event)})
	}
	a.printIndented(rows, "ll")
	if r.Ejections > shown {
		a.printf("    and %s more; --json lists %s\n", words.Commas(r.Ejections-shown), words.Commas(len(r.Outputs)))
	}
	if r.Omitted > 0 {
		a.printf("Left out the steps of %s; raise --steps to see more.\n", words.Plural(r.Omitted, "farther value"))
	}
	if r.Partial {
		a.printf("The walk stopped at its limit, so there may be more.\n")
	}
}
