package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

func init() { register(groupInspect, newInfoCommand) }

func newInfoCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "info TRACE",
		Short: "Check a trace and say what it holds",
		Long: `Info checks every byte of a trace, and says what run it records, how many
events it holds and how many were lost. For a cut or damaged trace it counts
what can still be read, gives the offset of each fault, and exits with 1.`,
		Example: `  systole info run.dft
  systole info run.dft --json`,
		Args:              needs("TRACE"),
		ValidArgsFunction: completeTraces,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.readTrace(cmd.Context(), args[0], trace.Filter{}, func(r *trace.Reader) error {
				info, damage := r.Verify()
				switch {
				case cmd.Context().Err() != nil: // the counts are short, and the file is not at fault
				case asJSON:
					return errors.Join(a.printJSON(info), damage)
				default:
					a.printInfo(&info)
				}
				return damage
			})
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (a *app) printInfo(info *trace.Info) {
	run := &info.Run
	if run.Name != "" {
		a.printField("program:", "%s", describeProgram(run.Name, run.ParamValues()))
	}
	var mappings, losses, tags []string
	for _, m := range run.Mappings {
		mappings = append(mappings, inDomain(m.Domain, describeMapping(m)))
	}
	a.printFields("mapping:", mappings)
	a.printField("complete:", "%t", info.Complete)
	a.printField("status:", "%v", info.Status)
	a.printField("events:", "%s", describeEvents(info.Events))
	if info.Events.Total() > 0 {
		a.printField("ticks:", "%d to %d", info.Ticks.First, info.Ticks.Last)
	}
	if run.TickLength > 0 {
		a.printField("tick:", "%v", run.TickLength)
	}
	if !info.Filter.IsZero() {
		a.printField("filter:", "%v", info.Filter)
	}
	const shown = 10
	for _, loss := range info.Losses[:min(shown, len(info.Losses))] {
		losses = append(losses, describeLoss(loss))
	}
	if more := len(info.Losses) - shown; more > 0 {
		losses = append(losses, fmt.Sprintf("and %s more; --json lists them", words.Commas(more)))
	}
	a.printFields("losses:", losses)
	for _, key := range slices.Sorted(maps.Keys(run.Tags)) {
		if key != "overrides" || run.Program == "" { // the simulator's note for why and diff
			tags = append(tags, key+": "+run.Tags[key])
		}
	}
	a.printFields("tags:", tags)
	if run.ID != "" {
		a.printField("run:", "%s, started %s", run.ID, run.Start.Local().Format(time.DateTime+" MST"))
	}
	if run.Parent != "" {
		a.printField("parent:", "%s", run.Parent)
	}
	if run.Version != "" {
		a.printField("version:", "%s", run.Version)
	}
	a.printField("file:", "%s, format %d, %s", words.Size(info.Bytes), info.Format, words.Plural(info.Writers, "writer"))
}

// describeMapping returns "tau [1,1,1], pe [i,j], on a 32x32 array".
func describeMapping(m trace.Mapping) string {
	text := "free schedule"
	if m.Tau != nil {
		text = "tau [" + words.JoinInts(m.Tau, ",") + "]"
	}
	text += ", pe [" + strings.Join(m.PE, ",") + "]"
	if m.Array != nil {
		text += ", array " + words.JoinInts(m.Array, "x")
	}
	if m.Overlap {
		text += ", folds overlap"
	}
	if m.Unload {
		text += ", results unloaded"
	}
	if m.FoldOrder != "" {
		text += ", folds by " + m.FoldOrder
	}
	if m.ShareArray {
		text += ", array shared"
	}
	if len(m.Buffers) > 0 {
		text += ", buffer " + formatBuffers(m.Buffers)
	}
	if m.Bandwidth != 0 {
		text += fmt.Sprint(", bandwidth ", m.Bandwidth)
	}
	return text
}

// describeEvents returns "256 (48 inject, 192 compute, 16 eject), none lost".
func describeEvents(c trace.EventCounts) string {
	var kinds []string
	for kind, n := range []uint64{c.Inject, c.Compute, c.Eject, c.Arrival, c.Completion} {
		if n > 0 {
			kinds = append(kinds, words.Commas(n)+" "+trace.Kind(kind).String())
		}
	}
	text := words.Commas(c.Total())
	if kinds != nil {
		text += " (" + strings.Join(kinds, ", ") + ")"
	}
	if c.Lost == 0 {
		return text + ", none lost"
	}
	return text + ", " + words.Commas(c.Lost) + " lost"
}

func describeLoss(l trace.Loss) string {
	if l.Events == 0 {
		return fmt.Sprintf("%s %v", words.Plural(l.Operations, "operation"), l.Cause)
	}
	writer := "writer " + strconv.Itoa(l.Writer)
	if l.Writer == trace.SeveralWriters {
		writer = "several writers"
	}
	return fmt.Sprintf("%s %v in ticks %v, %s", words.Plural(l.Events, "event"), l.Cause, l.Ticks, writer)
}

func inDomain(domain, text string) string {
	if domain == "" {
		return text
	}
	return domain + ": " + text
}
