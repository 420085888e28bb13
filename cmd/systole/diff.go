package main

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/systole/systole/domainflow/debug"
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
events, and an imported one in the signals that it holds.
Two values agree if any one of --abs, --rel and --ulps allows it.`,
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
	cmd.Flags().BoolVar(&opts.Timing, "timing", false, "compare ticks, PEs, jobs and tallies too")
	funcFlag(cmd, "match-jobs", "pair jobs by this `key`: id (the default), or order of arrival at each resource", func(text string) error {
		if text != "id" && text != "order" {
			return errors.New("want id or order")
		}
		opts.JobsByOrder = text == "order"
		return nil
	})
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
		r, err := a.openWhole(path)
		if err != nil {
			return nil, plainPath(err)
		}
		defer r.Close()
		defer context.AfterFunc(ctx, func() { r.Close() })()
		readers = append(readers, r)
		series = append(series, r.Series()...)
	}
	a.warnOfUnknown(opts.Filter, vocabularyOf("the pair of traces", series))
	d, err := debug.Diff(readers[0], readers[1], opts)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return d, err
}
