package baseline

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/trace"
)

// A Comparison says how a run differs from its baseline, a line for each point.
type Comparison struct {
	// Changes are past the tolerance, such as "cycles 94 → 188, folds 1 → 2".
	Changes []string `json:"changes,omitempty"`
	// Notes say what the tolerance let through.
	Notes []string `json:"notes,omitempty"`
}

// Changed reports whether the run fails its baseline.
func (c Comparison) Changed() bool { return len(c.Changes) > 0 }

// String returns the changes and then the notes, one to a line.
func (c Comparison) String() string {
	lines := slices.Clone(c.Changes)
	for _, note := range c.Notes {
		lines = append(lines, "note: "+note)
	}
	return strings.Join(lines, "\n")
}

// Compare holds got to want, under want's tolerance with any margins of got's in
// their place. It compares only what want has: a metric that only got has is no
// change, nor are its outputs, resources or events if want has none at all. A nil
// baseline is an empty one.
func Compare(want, got *Baseline) Comparison {
	const listed = 12
	return compare(cmp.Or(want, New()), cmp.Or(got, New()), listed)
}

// compare names at most so many items on a line.
func compare(want, got *Baseline, listed int) Comparison {
	c := comparer{tolerance: want.Tolerance.With(got.Tolerance), listed: listed}
	if err := cmp.Or(want.misuse, got.misuse); err != nil {
		c.Changes = append(c.Changes, err.Error())
	}
	c.metrics(want, got)
	if len(want.Outputs) > 0 {
		for _, name := range union(want.Outputs, got.Outputs) {
			c.output(name, want.Outputs[name], got.Outputs[name])
		}
	}
	var figures moved
	var respread []string
	if len(want.Resources) > 0 {
		figures, respread = c.resources(want, got)
		c.drifted = c.drifted || len(figures.within) > 0
	}
	if len(want.Events) > 0 {
		c.events(want.Events, got.Events)
	}
	c.list(&c.Changes, "at resources: ", figures.past)
	c.list(&c.Notes, "within tolerance at resources: ", figures.within)
	c.list(c.timingLines(), "the same work is spread differently among the resources of: ", respread)
	return c.Comparison
}

type comparer struct {
	Comparison
	tolerance Tolerance
	listed    int
	drifted   bool // simulated time has moved within its margin
}

// timingLines returns where a change of timing goes.
func (c *comparer) timingLines() *[]string {
	if c.drifted {
		return &c.Notes
	}
	return &c.Changes
}

func union[V any](a, b map[string]V) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}

// list adds a line of items, if there are any.
func (c *comparer) list(lines *[]string, heading string, items []string) {
	if len(items) > c.listed {
		items = append(items[:c.listed:c.listed], fmt.Sprintf("and %d more", len(items)-c.listed))
	}
	if len(items) > 0 {
		*lines = append(*lines, heading+strings.Join(items, ", "))
	}
}

// moved describes the numbers that have moved past their margins, and within them.
type moved struct{ past, within []string }

// add notes a number if it has moved, and reports whether it did so within its margin.
func (m *moved) add(name string, from, to float64, margin Margin) bool {
	switch {
	case from == to:
	case margin.Allows(trace.Float(from), trace.Float(to), trace.Float64):
		m.within = append(m.within, name+" "+move(from, to))
		return true
	default:
		m.past = append(m.past, name+" "+move(from, to))
	}
	return false
}

func (c *comparer) metrics(want, got *Baseline) {
	var m moved
	for _, name := range slices.Sorted(maps.Keys(want.Metrics)) {
		x, ok := got.Metrics[name]
		if !ok {
			m.past = append(m.past, name+" is no longer measured")
			continue
		}
		tolerated := m.add(name, want.Metrics[name], x, c.tolerance.metric(name))
		c.drifted = c.drifted || tolerated && (want.isSimulated(name) || slices.Contains(got.SimulatedTime, name))
	}
	c.list(&c.Changes, "", m.past)
	c.list(&c.Notes, "within tolerance: ", m.within)
}

// move formats two numbers with enough digits to tell them apart.
func move(from, to float64) string {
	format := func(x float64, digits int) string {
		if x == math.Trunc(x) && math.Abs(x) < 1e18 {
			return strconv.FormatFloat(x, 'f', 0, 64)
		}
		return strconv.FormatFloat(x, 'g', digits, 64)
	}
	digits := 4
	for digits < 17 && format(from, digits) == format(to, digits) {
		digits++
	}
	return format(from, digits) + " → " + format(to, digits)
}

func (c *comparer) output(name string, want, got *Output) {
	var change string
	switch {
	case want == nil && got == nil:
	case want == nil:
		change = "is new"
	case got == nil:
		change = "is gone"
	case !slices.Equal(want.Shape, got.Shape):
		change = fmt.Sprintf("changed shape: %v → %v", want.Shape, got.Shape)
	case want.Type != got.Type:
		change = fmt.Sprintf("changed type: %v → %v", want.Type, got.Type)
	default:
		change = c.values(name, want, got)
	}
	if change != "" {
		c.Changes = append(c.Changes, "output "+name+" "+change)
	}
}

// values compares two outputs of one shape and type.
func (c *comparer) values(name string, want, got *Output) (change string) {
	margin := c.tolerance.Values
	var compared, wrong int
	var first string
	for k, w := range want.Values {
		g, known := got.value(k * want.stride())
		if !known {
			continue
		}
		compared++
		if w == g || w != nil && g != nil && (*w == *g || margin.Allows(*w, *g, want.Type)) {
			continue
		}
		wrong++
		if wrong == 1 {
			first = fmt.Sprintf("%s%s %s → %s", name, want.subscripts(k*want.stride()), text(w), text(g))
		}
	}
	scope := fmt.Sprintf("%d values", compared)
	if n := size(want.Shape); compared < n {
		scope = fmt.Sprintf("%d values sampled from %d", compared, n)
	}
	switch {
	case wrong > 0:
		return fmt.Sprintf("changed in %d of %s, first %s", wrong, scope, first)
	case want.Digest == got.Digest || want.Digest == 0:
		return ""
	}
	if figure := moves(want, got, margin); figure != "" {
		return "changed: " + figure
	}
	if margin == (Margin{}) {
		return "changed: its digest differs, though not the " + scope
	}
	c.Notes = append(c.Notes, fmt.Sprintf("output %s changed within tolerance, judged by %s", name, scope))
	return ""
}

func text(v *trace.Value) string {
	if v == nil {
		return "unwritten"
	}
	return v.String()
}

// moves names a figure of the range that has left the margin, as none can while
// every element keeps to it.
func moves(want, got *Output, m Margin) string {
	w, g := want.Range, got.Range
	if w == nil || g == nil {
		return ""
	}
	// Elements of many magnitudes make up the mean, and adding them up rounds.
	mean := m
	if m != (Margin{}) {
		mean = Margin{Abs: m.Abs + (m.Rel+float64(size(want.Shape)+1)*0x1p-51)*w.MeanMagnitude + m.meanReach(w.MeanMagnitude, want.Type)}
	}
	switch {
	case w.Others != g.Others:
		return fmt.Sprintf("values unwritten or not finite %d → %d", w.Others, g.Others)
	case !m.Allows(trace.Float(w.Min), trace.Float(g.Min), want.Type):
		return "least value " + move(w.Min, g.Min)
	case !m.Allows(trace.Float(w.Max), trace.Float(g.Max), want.Type):
		return "greatest value " + move(w.Max, g.Max)
	case !mean.Allows(trace.Float(w.MeanMagnitude), trace.Float(g.MeanMagnitude), trace.Float64):
		return "mean magnitude " + move(w.MeanMagnitude, g.MeanMagnitude)
	}
	return ""
}

func (c *comparer) events(want, got map[string]*Events) {
	var counts moved
	var values, timing, swapped []string
	for _, group := range union(want, got) {
		var w, g Events
		if want[group] != nil {
			w = *want[group]
		}
		if got[group] != nil {
			g = *got[group]
		}
		if w.Count != g.Count {
			counts.add(group, float64(w.Count), float64(g.Count), c.tolerance.metric("events"))
			continue
		}
		if w.Values != g.Values && w.Values != 0 {
			values = append(values, group)
		}
		if w.Timing != g.Timing && w.Timing != 0 {
			timing = append(timing, group)
		}
		if w.Values == g.Values && w.Timing == g.Timing && w.Placement != g.Placement && w.Placement != 0 && g.Placement != 0 {
			swapped = append(swapped, group)
		}
	}
	c.list(&c.Changes, "the number of events changed: ", counts.past)
	c.list(&c.Notes, "within tolerance, so their digests were not compared: ", counts.within)
	if c.tolerance.Values == (Margin{}) {
		c.list(&c.Changes, "values changed in events: ", values)
	} else {
		c.list(&c.Notes, "values changed by an unknown amount in events: ", values)
	}
	if len(timing) == len(want) && len(timing) > 1 {
		timing = []string{"all groups"}
	}
	c.list(c.timingLines(), "ticks or PEs changed in events: ", timing)
	c.list(c.timingLines(), "values changed places among the ticks or PEs of events: ", swapped)
}
