package main

import (
	"fmt"
	"strconv"

	"github.com/systole/systole/domainflow"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

// printAccuracy prints what run --accuracy found.
func (a *app) printAccuracy(accuracy *domainflow.Accuracy) {
	a.printf("\n")
	if accuracy.NotCompared != "" {
		a.printField("accuracy:", "the outputs are not compared with float64: %s", accuracy.NotCompared)
	} else {
		rows := [][]string{{"output", "type", "greatest error", "RMS error", "worst element"}}
		for _, out := range accuracy.Outputs {
			worst := ""
			if w := out.Worst; w != nil {
				worst = fmt.Sprintf("%v is %s; in float64, %s", w.Element, briefValue(w.Got), briefValue(w.Want))
			}
			rows = append(rows, []string{out.Name, out.Type.String(), briefValue(out.MaxError), briefValue(out.RMSError), worst})
		}
		a.printTable(rows, "llrrl")
	}
	a.printf("\n")
	rows := [][]string{{"recurrence", "type", "range", "bits needed", "wrapped or saturated"}}
	for _, r := range accuracy.Recurrences {
		name, bits := r.Name, "?"
		if r.Domain != "" {
			name = r.Domain + "." + name
		}
		if r.Needed != nil {
			bits = strconv.Itoa(r.Bits)
		}
		rows = append(rows, []string{name, r.Type.String(), describeRange(r.Range), bits, describeOverflows(r)})
	}
	a.printTable(rows, "lllrl")
}

func describeOverflows(r domainflow.RecurrenceRange) string {
	first := r.FirstOverflow
	if first == nil {
		return "never"
	}
	text := fmt.Sprintf("%s, first %v = %s at tick %d", words.Plural(r.Overflows, "time"), first.Name, briefValue(first.Value), first.Tick)
	switch {
	case r.Needed == nil:
		return text
	case r.Type.IsInt() && r.Type.Convert(r.Needed.Min) == r.Needed.Min && r.Type.Convert(r.Needed.Max) == r.Needed.Max:
		return text + "; the results would fit, but a step on the way does not"
	}
	return text + "; it needs " + describeRange(r.Needed)
}

func describeRange(r *domainflow.Range) string {
	if r == nil {
		return "none"
	}
	return briefValue(r.Min) + " to " + briefValue(r.Max)
}

// briefValue spells an integer whole, and a float to six digits.
func briefValue(v trace.Value) string {
	if v.IsInt() {
		return v.String()
	}
	return strconv.FormatFloat(v.Float(), 'g', 6, 64)
}
