package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/internal/terminal"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/perfmonitor"
	"github.com/systole/systole/trace"
)

// mostRows bounds each list in the text of a difference. The JSON has more.
const mostRows = 10

func (a *app) printDifference(d *debug.Difference, want, got string) {
	switch {
	case d.Equal && d.Compared == 0:
		a.printf("No difference in the tallies of %s.\n", words.Plural(d.Resources, "resource"))
	case d.Equal:
		a.printf("No difference in %s.\n", words.Plural(d.Compared, "event"))
	case d.First != nil || d.WrongFigures > 0:
		a.printf("want %s, got %s\n\n", terminal.Escape(want), terminal.Escape(got))
		a.printEvents(d)
		a.printFigures(d)
	}
	for _, caveat := range d.Caveats {
		a.printf("note: %s\n", terminal.Escape(caveat))
	}
}

func (a *app) printEvents(d *debug.Difference) {
	if d.First == nil {
		if d.Compared > 0 {
			a.printf("No event differs, of %s compared.\n", words.Commas(d.Compared))
		}
		return
	}
	// The events of a lag get its one line, and are not counted again.
	var lagging uint64
	for _, lag := range d.Lags {
		lagging += lag.Events
	}
	if lagging <= d.Later {
		a.printMismatch(d.First)
		a.printf("\n%s.\n", laterWords(d, lagging))
	} else {
		a.printf("Values and PEs agree in all %s compared.\n", words.Plural(d.Compared, "event"))
	}
	for _, lag := range d.Lags {
		a.printf("%s.\n", terminal.Escape(lagWords(lag)))
	}
	if e := d.First.WantEvent; d.Compared == 0 && d.Extra > 0 && d.First.Reason == debug.Missing && e.HasJob {
		a.printf("If each run numbers its jobs afresh, try --match-jobs order.\n")
	}
	a.printOrigins(d)
	a.printMiscounts(d.Miscounts)
	a.printWrongOutputs(d)
}

func (a *app) printMismatch(m *debug.Mismatch) {
	e := cmp.Or(m.GotEvent, m.WantEvent)
	what := map[debug.Reason]string{
		debug.Changed: "differs", debug.Retimed: "has moved", debug.Missing: "is missing",
		debug.Extra: "is only in got", debug.Duplicate: "is repeated",
	}[m.Reason]
	if m.Signal != "" && m.Point.Rank() == 0 {
		what = "has a sample too many"
	}
	a.printf("First difference: %s %s%s\n", terminal.Escape(m.Name), what, placeWords(e))
	a.printSignal(m.Signal, m.Time)
	a.printSides(m)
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

// printSignal says where and when a waveform has an event, as far as that is known.
func (a *app) printSignal(signal, time string) {
	switch {
	case signal != "" && time != "":
		a.printf("    signal %s at %s\n", terminal.Escape(signal), terminal.Escape(time))
	case signal != "":
		a.printf("    signal %s\n", terminal.Escape(signal))
	case time != "":
		a.printf("    at time %s\n", terminal.Escape(time))
	}
}

// printSides sets the two traces' events one above the other.
func (a *app) printSides(m *debug.Mismatch) {
	moved := m.WantEvent != nil && m.GotEvent != nil && tickAndPE(m.WantEvent) != tickAndPE(m.GotEvent)
	var rows [][]string
	for i, e := range []*trace.Event{m.WantEvent, m.GotEvent} {
		if e == nil || !e.Kind.HasValue() && !moved {
			continue
		}
		row := []string{[]string{"want", "got"}[i]}
		if e.Kind.HasValue() {
			row = append(row, e.Value.String())
		}
		if e.HasJob && m.WantEvent.Job != m.GotEvent.Job {
			row = append(row, fmt.Sprintf("job %d", e.Job))
		}
		if m.Bits != nil {
			row = append(row, nibbles([]string{m.Bits.Want, m.Bits.Got}[i]))
		}
		if moved {
			row = append(row, tickAndPE(e))
		}
		rows = append(rows, row)
	}
	a.printIndented(rows, "llll")
	switch {
	case m.Reason == debug.Changed && m.Want.IsUnknown() && m.Got.IsUnknown():
		a.printf("    An unknown value equals nothing, not even another.\n")
	case m.Bits == nil:
	case len(m.Bits.Differ) == 0:
		a.printf("    The %d bits are equal, and only one side reads them as signed; import with --model to use the model's type.\n", m.Bits.Width)
	case len(m.Bits.Differ) == 1:
		a.printf("    bit %d differs\n", m.Bits.Differ[0])
	default:
		a.printf("    bits %s differ\n", bitRanges(m.Bits.Differ))
	}
}

// nibbles groups binary digits in fours, as Verilog allows.
func nibbles(digits string) string {
	for i := len(digits) - 4; i > 0; i -= 4 {
		digits = digits[:i] + "_" + digits[i:]
	}
	return digits
}

// bitRanges lists rising bit numbers from the top down, as in "31:16 and 3".
func bitRanges(places []int) string {
	var ranges []string
	for high := len(places) - 1; high >= 0; {
		low := high
		for low > 0 && places[low-1] == places[low]-1 {
			low--
		}
		text := strconv.Itoa(places[high])
		if low < high {
			text += ":" + strconv.Itoa(places[low])
		}
		ranges = append(ranges, text)
		high = low - 1
	}
	return words.List(ranges, "and")
}

func (a *app) printOperands(m *debug.Mismatch) {
	var rows [][]string
	var agreed, notCompared int
	for _, o := range m.Operands {
		text := pairWords(o)
		switch {
		case o.Input && m.Reason == debug.Changed:
			text += ", so check that both runs had the same data"
		case o.Agreed:
			agreed++
		case o.NotCompared:
			notCompared++
		}
		rows = append(rows, []string{o.Name, text})
	}
	switch changed := m.Reason == debug.Changed; {
	case changed && agreed == len(rows):
		a.printf("Its operands agree, so the difference begins here:\n")
	case changed && agreed > 0 && agreed+notCompared == len(rows):
		a.printf("Those of its operands that were compared agree:\n")
	default:
		a.printf("Operands:\n")
	}
	a.printIndented(rows, "ll")
}

func pairWords(p debug.Pair) string {
	switch {
	case p.Input:
		return "is an input"
	case p.NotCompared && p.Want == nil && p.Got == nil:
		return "not compared"
	case p.NotCompared && p.Want != nil:
		return fmt.Sprintf("%v in want; not compared", p.Want)
	case p.NotCompared:
		return fmt.Sprintf("%v in got; not compared", p.Got)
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

// laterWords counts the differences after the first, less some that are reported apart.
func laterWords(d *debug.Difference, lagging uint64) string {
	later := d.Later - lagging
	if later == 0 {
		return "No later event differs, of " + words.Commas(d.Compared) + " compared"
	}
	var counts []string
	for i, n := range []uint64{d.Changed, d.Retimed - lagging, d.Missing, d.Extra, d.Duplicates} {
		if n > 0 {
			counts = append(counts, words.Commas(n)+" "+[]string{"changed", "moved", "missing", "only in got", "repeated"}[i])
		}
	}
	verb := "differ"
	if later == 1 {
		verb = "differs"
	}
	return fmt.Sprintf("%s %s (in all %s; %s compared)", words.Plural(later, "later event"), verb, strings.Join(counts, ", "), words.Commas(d.Compared))
}

func lagWords(lag debug.Lag) string {
	direction := "later"
	if lag.Ticks < 0 {
		direction = "earlier"
	}
	return fmt.Sprintf("%s has a constant lag: each is %s%s %s in got",
		qualified(lag.Domain, lag.Name), kindVerbs[lag.Kind], words.Plural(max(lag.Ticks, -lag.Ticks), "tick"), direction)
}

func qualified(domain, name string) string {
	if domain == "" {
		return name
	}
	return domain + "." + name
}

func (a *app) printOrigins(d *debug.Difference) {
	// One origin is the first difference over again, but of hardware it says that no other PE is at fault.
	if len(d.Origins) == 0 || len(d.Origins) == 1 && d.Origins[0].Events == 1 && d.First.Bits == nil && d.First.Signal == "" {
		return
	}
	which := "Differences"
	if d.Traced < d.Changed {
		which = "The first " + words.Commas(d.Traced) + " differences"
	}
	a.printf("%s begin on %s:\n", which, words.Plural(len(d.Origins), "PE"))
	printSome(a, d.Origins, len(d.Origins), func(o debug.Origin) []string {
		return []string{strings.TrimSpace(o.Domain + " " + o.PE.PEString()), words.Plural(o.Events, "event"), "first " + o.First, o.Signal}
	})
}

func (a *app) printMiscounts(miscounts []debug.Miscount) {
	if len(miscounts) == 0 {
		return
	}
	a.printf("Valid samples that do not match the model's events in number:\n")
	printSome(a, miscounts, len(miscounts), func(m debug.Miscount) []string {
		count := words.Commas(m.Surplus) + " too many"
		if m.Surplus < 0 {
			count = words.Commas(-m.Surplus) + " too few"
		}
		name := qualified(m.Domain, m.Re)
		if m.Kind != trace.Compute {
			name += ":" + m.Kind.String()
		}
		return []string{name + " on PE " + m.PE.PEString(), count, m.Signal}
	})
}

func (a *app) printWrongOutputs(d *debug.Difference) {
	switch {
	case d.WrongOutputs > 0:
		a.printf("%s:\n", words.Plural(d.WrongOutputs, "wrong output"))
		printSome(a, d.Outputs, int(d.WrongOutputs), func(o debug.Pair) []string { return []string{o.Name, pairWords(o)} })
	case d.OutputsCompared > 0:
		a.printf("No output that was compared is wrong.\n")
	case d.First.Kind.HasValue():
		a.printf("Outputs were not compared.\n")
	}
}

func (a *app) printFigures(d *debug.Difference) {
	if d.WrongFigures == 0 {
		return
	}
	a.printf("The tallies differ in %s:\n", words.Plural(d.WrongFigures, "figure"))
	printSome(a, d.Figures, int(d.WrongFigures), func(f debug.Figure) []string {
		owner := "the run"
		if f.Resource != (trace.Resource{}) {
			owner = perfmonitor.Label(f.Resource)
		}
		return []string{owner, f.Name, fmt.Sprintf("want %d, got %d", f.Want, f.Got)}
	})
}

// printSome prints a row for each of the first few items, which are some of a total.
func printSome[T any](a *app, items []T, total int, row func(T) []string) {
	var rows [][]string
	for _, item := range items[:min(len(items), mostRows)] {
		rows = append(rows, row(item))
	}
	a.printIndented(rows, "llll")
	if total > len(rows) {
		a.printf("    and %s more; --json lists %s\n", words.Commas(total-len(rows)), words.Commas(len(items)))
	}
}
