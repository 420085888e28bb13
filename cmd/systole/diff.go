package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/trace"
)

func init() { register(groupDebug, newDiffCommand) }

func newDiffCommand(a *app) *cobra.Command {
	var opts debug.DiffOptions
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "diff WANT GOT",
		Short: "Find the first event at which two traces differ",
		Long: `Diff pairs the events of two traces by recurrence and lattice point, so runs under
different mappings are equal if their values are. It shows the first difference
in causal order with its equation and operands, how many later events differ, and
which outputs are wrong. It exits with 1 if there is a difference.

Traces that were filtered, lost events or were cut are compared where both have
events. Two values agree if any one of --abs, --rel and --ulps allows it.`,
		Example: `  systole diff good.dft bad.dft
  systole diff model.dft rtl.dft --ulps 2 --re c
  systole diff before.dft after.dft --timing --json`,
		Args:              needs("WANT", "GOT"),
		ValidArgsFunction: completeTraces,
		RunE: func(cmd *cobra.Command, args []string) error {
			d, err := a.diffFiles(cmd.Context(), args, opts)
			switch {
			case d == nil:
				return err
			case asJSON:
				err = errors.Join(err, a.printJSON(d))
			default:
				a.printDifference(d, args[0], args[1])
			}
			if err == nil && !d.Equal {
				return errFailed
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&opts.Timing, "timing", false, "compare ticks and PEs too")
	marginFlags(cmd, &opts.Tolerance)
	jsonFlag(cmd, &asJSON)
	filterFlags(cmd, &opts.Filter)
	return cmd
}

// marginFlags adds the tolerances for values.
func marginFlags(cmd *cobra.Command, m *baseline.Margin) {
	funcFlag(cmd, "abs", "let values differ by this `amount`", func(text string) (err error) {
		m.Abs, err = parseAmount(text)
		return err
	})
	funcFlag(cmd, "rel", "let values differ by this `share` of the wanted one: 1e-6 or 0.1%", func(text string) (err error) {
		number, percent := strings.CutSuffix(text, "%")
		m.Rel, err = parseAmount(number)
		if percent {
			m.Rel /= 100
		}
		return err
	})
	cmd.Flags().Uint64Var(&m.ULPs, "ulps", 0, "let values be `N` steps apart in their number type")
}

func parseAmount(text string) (float64, error) {
	x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(x >= 0) || math.IsInf(x, 0) {
		return 0, errors.New("want a finite number, 0 or more")
	}
	return x, nil
}

// diffFiles opens the traces without warnings, since the result notes what they lack.
func (a *app) diffFiles(ctx context.Context, paths []string, opts debug.DiffOptions) (*debug.Difference, error) {
	var readers []*trace.Reader
	var series []trace.Series
	for _, path := range paths {
		r, err := trace.Open(path)
		if err != nil {
			return nil, plainPath(err)
		}
		defer r.Close()
		defer context.AfterFunc(ctx, func() { r.Close() })()
		readers, series = append(readers, r), append(series, r.Series()...)
	}
	a.warnOfUnknown(opts.Filter, vocabularyOf("the pair of traces", series))
	d, err := debug.Diff(readers[0], readers[1], opts)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return d, err
}

func (a *app) printDifference(d *debug.Difference, want, got string) {
	if d.Equal {
		a.printf("No difference in %s.\n", words.Plural(d.Compared, "event"))
	}
	if d.First != nil {
		a.printf("want %s, got %s\n\n", terminal.Escape(want), terminal.Escape(got))
		a.printMismatch(d.First)
		a.printf("\n%s.\n", laterWords(d))
		a.printWrongOutputs(d)
	}
	for _, caveat := range d.Caveats {
		a.printf("note: %s\n", terminal.Escape(caveat))
	}
}

func (a *app) printMismatch(m *debug.Mismatch) {
	e := cmp.Or(m.GotEvent, m.WantEvent)
	what := map[debug.Reason]string{
		debug.Changed: "differs", debug.Retimed: "has moved", debug.Missing: "is missing",
		debug.Extra: "is only in got", debug.Duplicate: "is repeated",
	}[m.Reason]
	a.printf("First difference: %s %s%s\n", terminal.Escape(m.Name), what, placeWords(e))
	var rows [][]string
	for i, side := range []*trace.Event{m.WantEvent, m.GotEvent} {
		if side == nil {
			continue
		}
		row := []string{[]string{"want", "got"}[i], "", ""}
		if side.Kind.HasValue() {
			row[1] = side.Value.String()
		}
		if m.WantEvent != nil && m.GotEvent != nil && tickAndPE(m.WantEvent) != tickAndPE(m.GotEvent) {
			row[2] = tickAndPE(side)
		}
		rows = append(rows, row)
	}
	a.printIndented(rows, "lll")
	if m.Equation == nil {
		return
	}
	a.printf("Equation:\n")
	if m.WantEquation != nil {
		a.printStatement("want  ", *m.WantEquation)
		a.printStatement("got   ", *m.Equation)
	} else {
		a.printStatement("", *m.Equation)
	}
	if len(m.Operands) > 0 {
		a.printOperands(m)
	}
}

func (a *app) printOperands(m *debug.Mismatch) {
	var rows [][]string
	agreed := true
	for _, o := range m.Operands {
		text := pairWords(o)
		if o.Input && m.Reason == debug.Changed {
			text += ", so check that both runs had the same data"
		}
		rows, agreed = append(rows, []string{o.Name, text}), agreed && o.Agreed
	}
	if agreed && m.Reason == debug.Changed {
		a.printf("Its operands agree, so the difference begins here:\n")
	} else {
		a.printf("Operands:\n")
	}
	a.printIndented(rows, "ll")
}

func pairWords(p debug.Pair) string {
	switch {
	case p.Input:
		return "is an input"
	case p.Want == nil && p.Got == nil:
		return "is in neither trace"
	case p.Got == nil:
		return fmt.Sprintf("want %v, got nothing", p.Want)
	case p.Want == nil:
		return fmt.Sprintf("want nothing, got %v", p.Got)
	case !p.Agreed:
		return fmt.Sprintf("want %v, got %v", p.Want, p.Got)
	case p.Want.String() != p.Got.String():
		return fmt.Sprintf("want %v, got %v, within tolerance", p.Want, p.Got)
	}
	return fmt.Sprintf("%v in both", p.Want)
}

func laterWords(d *debug.Difference) string {
	if d.Later == 0 {
		return "No later event differs, of " + words.Commas(d.Compared) + " compared"
	}
	var counts []string
	for i, n := range []uint64{d.Changed, d.Retimed, d.Missing, d.Extra, d.Duplicates} {
		if n > 0 {
			counts = append(counts, words.Commas(n)+" "+[]string{"changed", "moved", "missing", "only in got", "repeated"}[i])
		}
	}
	verb := "differ"
	if d.Later == 1 {
		verb = "differs"
	}
	return fmt.Sprintf("%s %s (in all %s; %s compared)", words.Plural(d.Later, "later event"), verb, strings.Join(counts, ", "), words.Commas(d.Compared))
}

func (a *app) printWrongOutputs(d *debug.Difference) {
	if d.WrongOutputs == 0 {
		a.printf("No output that was compared is wrong.\n")
		return
	}
	const shown = 10
	var rows [][]string
	for _, o := range d.Outputs[:min(len(d.Outputs), shown)] {
		rows = append(rows, []string{o.Name, pairWords(o)})
	}
	a.printf("%s:\n", words.Plural(d.WrongOutputs, "wrong output"))
	a.printIndented(rows, "ll")
	if d.WrongOutputs > shown {
		a.printf("    and %s more; --json lists %s\n", words.Commas(d.WrongOutputs-shown), words.Commas(len(d.Outputs)))
	}
}
