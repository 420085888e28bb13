package debug

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/systole/systole/internal/number"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/perfmonitor/baseline"
	"github.com/systole/systole/trace"
)

// A comparison is two traces, and the terms on which they can be compared.
type comparison struct {
	opts      DiffOptions
	want, got *side
	// The simulator writes operands before their readers. So the lead is a trace
	// with a program, if there is one, and its order is the causal order.
	lead, other *side

	sameClock bool // a tick and a PE mean the same in both
	comparePE bool
	jobKey    jobKey
	classes   []trace.Series // what the series of each class have in common
	regions   []*region      // by class, where its differences lie; nil for anywhere
	// comparedValues are the recurrences and outputs whose values are compared.
	comparedValues map[valueSet]bool
	caveats        []string
	findings
	// watch, if set, is given each changed event of the lead in place of the findings.
	watch func(r *keyedRow, i int, other trace.Value)

	places []uint64 // scratch
}

// The places of the two traces in anything that has one of each.
const (
	wantSide = iota
	gotSide
)

// A side is one of the two traces.
type side struct {
	index   int // wantSide or gotSide
	name    string
	r       *trace.Reader
	info    trace.Info
	program func() (*program, error) // compiled once
	read    trace.Filter
	classes []class // by series
	err     error   // of reading
}

func newSide(index int, name string, r *trace.Reader, read trace.Filter) *side {
	s := &side{index: index, name: name, r: r, info: r.Info(), read: read}
	s.program = sync.OnceValues(func() (*program, error) { return compile(s.info.Run) })
	return s
}

// A class says how the events of a series are identified. Series of either
// trace that can hold the same event have the same number and id.
type class struct {
	number        int
	id            uint64
	kind          trace.Kind
	typ           trace.Type
	ranks         [4]int // of the PE, the point, the element and the destination
	timed         bool   // places are compared
	skip          bool
	byPoint, byTo bool
	byPlace       bool // by tick and PE
	byOrder       bool
}

func newComparison(want, got *trace.Reader, opts DiffOptions) *comparison {
	c := &comparison{
		opts: opts,
		want: newSide(wantSide, "want", want, opts.Filter),
		got:  newSide(gotSide, "got", got, opts.Filter),
	}
	c.lead, c.other = c.want, c.got
	if c.got.authority() > c.want.authority() {
		c.lead, c.other = c.got, c.want
	}
	a, b := &c.want.info.Run, &c.got.info.Run
	c.sameClock = reflect.DeepEqual(a.Mappings, b.Mappings) && maps.Equal(a.ParamValues(), b.ParamValues()) &&
		!c.want.isProbed() && !c.got.isProbed()
	c.opts.Timing = opts.Timing || !c.want.hasValues() && !c.got.hasValues()
	if c.sameClock && a.Program != "" && a.Program == b.Program {
		c.want.narrowTo(c.got)
		c.got.narrowTo(c.want)
	}
	for _, s := range c.sides() {
		for _, caveat := range s.info.Caveats() {
			c.caveatf("%s: %s", s.name, caveat)
		}
	}
	c.comparePE = c.bothHave("PEs", c.opts.Timing, func(s trace.Series) bool { return s.PERank > 0 })
	c.classify()
	c.regions = make([]*region, len(c.classes))
	c.findings = newFindings(len(c.classes))
	return c
}

// pairAll gathers the findings.
func (c *comparison) pairAll() error {
	if err := (baseline.Tolerance{Values: c.opts.Tolerance}).Validate(); err != nil {
		return err
	}
	if done, err := c.lockstepInParts(); done || err != nil {
		return cmp.Or(err, c.failure())
	}
	c.findings = newFindings(len(c.classes))
	if c.lockstepApart() {
		return c.failure()
	}
	c.findings = newFindings(len(c.classes))
	c.shifted = true
	return cmp.Or(c.join(), c.failure())
}

func (c *comparison) sides() [2]*side { return [2]*side{c.want, c.got} }

func (c *comparison) opposite(s *side) *side {
	if s == c.want {
		return c.got
	}
	return c.want
}

func (c *comparison) caveatf(format string, args ...any) {
	c.caveats = append(c.caveats, fmt.Sprintf(format, args...))
}

func (s *side) hasProgram() bool { return s.info.Run.Program != "" }

// isProbed reports whether s holds some signals of a waveform or a log, matched to a model.
func (s *side) isProbed() bool { return s.info.Run.Source != nil && len(s.info.Run.Source.Probes) > 0 }

// authority ranks traces by how well their order is known to be causal.
func (s *side) authority() int {
	switch {
	case !s.hasProgram():
		return 0
	case s.isProbed():
		return 1
	}
	return 2
}

func (s *side) hasValues() bool {
	n := s.info.Events
	return n.Inject+n.Compute+n.Eject > 0
}

func (s *side) hasMarks() bool { return s.info.Events.Arrival+s.info.Events.Completion > 0 }

// hasGaps reports whether s was filtered, lost events, or came from a file with parts missing.
func (s *side) hasGaps() bool {
	return s.info.Events.Lost > 0 || !s.info.Filter.IsZero() || s.sourceHasGaps()
}

func (s *side) sourceHasGaps() bool {
	return s.info.Run.Source != nil && len(s.info.Run.Source.Missing) > 0
}

// isForeign reports whether s came from another simulator than the other trace,
// and so may never have held all that does. Of two runs of one host, the one that
// lacks something has lost it.
func (c *comparison) isForeign(s *side) bool {
	other := c.opposite(s)
	return !s.hasProgram() && (other.hasProgram() || s.info.Run.Name != other.info.Run.Name)
}

// looksFor reports whether s was made to hold events like e, which is the other trace's.
func (c *comparison) looksFor(s *side, e *trace.Event) bool {
	return s.info.Run.Source.Holds(e) && c.covers(s, &trace.Series{Kind: e.Kind, Domain: e.Domain, Re: e.Re})
}

// covers reports whether s was made to hold any events of a series of the other
// trace. A waveform or a log has only the signals that were dumped.
func (c *comparison) covers(s *side, series *trace.Series) bool {
	alike := func(kind trace.Kind, domain, re string) bool {
		return kind == series.Kind && domain == series.Domain && re == series.Re
	}
	switch {
	case s.isProbed():
		return slices.ContainsFunc(s.info.Run.Source.Probes, func(p trace.Probe) bool { return alike(p.Kind, p.Domain, p.Re) })
	case !s.hasProgram() && c.opposite(s).hasProgram() && series.Kind != trace.Eject:
		return slices.ContainsFunc(s.r.Series(), func(t trace.Series) bool { return alike(t.Kind, t.Domain, t.Re) })
	}
	return true
}

// noteUncovered names the recurrences that are left out because one trace never held them.
func (c *comparison) noteUncovered(kinds []trace.Kind) {
	for _, s := range c.sides() {
		var names []string
		for _, k := range kinds {
			var res []string
			for _, series := range c.opposite(s).r.Series() {
				if series.Kind == k && k.HasValue() && selects(c.opts.Filter, &series) && !c.covers(s, &series) {
					res = append(res, qualify(series.Domain, trace.Element{Name: series.Re}))
				}
			}
			if res != nil {
				names = append(names, fmt.Sprintf("%v events of %s", k, words.Some(slices.Compact(slices.Sorted(slices.Values(res))), 8)))
			}
		}
		if names != nil {
			c.caveatf("%s never held these, so they were not compared: %s", s.name, strings.Join(names, "; "))
		}
	}
}

func (s *side) stoppedEarly() bool {
	return s.info.Status == trace.Interrupted || s.info.Status == trace.Failed
}

// isSimulated reports whether s is a run of a program, which gives each identity one event.
func (s *side) isSimulated() bool {
	_, err := s.program()
	return err == nil && !s.isProbed()
}

// narrowTo spares s reading what a twin run is known not to hold.
func (s *side) narrowTo(twin *side) {
	f := &twin.info.Filter
	s.read.Ticks = cmp.Or(s.read.Ticks, f.Ticks)
	if s.read.PEs == nil {
		s.read.PEs = f.PEs
	}
	if s.read.Elements == nil {
		s.read.Elements = f.Elements
	}
	for _, l := range twin.info.Losses {
		if first := twin.info.Ticks.First; s.read.Ticks == nil && l.Ticks.First <= s.info.Ticks.First && l.Ticks.Last+1 >= first {
			s.read.Ticks = &trace.TickRange{First: first, Last: math.MaxUint64}
		}
	}
}

// bothHave is false if one trace has some detail that the other, being foreign,
// leaves out altogether. If that matters, it is noted.
func (c *comparison) bothHave(what string, matters bool, has func(trace.Series) bool) bool {
	for _, s := range c.sides() {
		other := c.opposite(s)
		if c.isForeign(s) && !slices.ContainsFunc(s.r.Series(), has) && slices.ContainsFunc(other.r.Series(), has) {
			if matters {
				c.caveatf("%s has no %s, so they were not compared", s.name, what)
			}
			return false
		}
	}
	return true
}

// kinds returns the kinds of event to compare.
func (c *comparison) kinds() []trace.Kind {
	kinds := c.opts.Filter.Kinds
	if len(kinds) == 0 {
		kinds = valueKinds()
		if f := &c.opts.Filter; c.opts.Timing || len(f.Jobs)+len(f.Resources) > 0 {
			kinds = append(kinds, markKinds()...)
		} else if c.want.hasMarks() || c.got.hasMarks() {
			c.caveatf("arrivals and completions are compared only with timing")
		}
	}
	return slices.DeleteFunc(slices.Clone(kinds), func(k trace.Kind) bool {
		return !c.bothHave(k.String()+" events", true, func(s trace.Series) bool { return s.Kind == k && s != trace.Series{} })
	})
}

// computedOutputs returns the tensors whose ejections have several operands. Such
// an ejection takes its recurrence and point from the latest, which the mapping picks.
func (c *comparison) computedOutputs() map[string]bool {
	names := map[string]bool{}
	for _, s := range c.sides() {
		if p, err := s.program(); err == nil {
			for _, d := range p.Domains {
				for _, out := range d.Outputs {
					names[out.Tensor.Name] = names[out.Tensor.Name] || len(out.Expr.Reads) > 1
				}
			}
		}
	}
	return names
}

func (c *comparison) classify() {
	kinds := c.kinds()
	c.noteUncovered(kinds)
	if slices.ContainsFunc(kinds, func(k trace.Kind) bool { return !k.HasValue() }) && c.want.hasMarks() && c.got.hasMarks() {
		c.jobKey = c.chooseJobKey()
	}
	computed := c.computedOutputs()
	hasTo := !slices.Contains(kinds, trace.Eject) ||
		c.bothHave("destinations of ejections", true, func(s trace.Series) bool { return s.To != "" })
	gaps := c.want.hasGaps() || c.got.hasGaps()
	numbers := map[trace.Series]int{}
	c.comparedValues = map[valueSet]bool{}
	for _, s := range c.sides() {
		for _, series := range s.r.Series() {
			k := class{kind: series.Kind, typ: series.Type, timed: c.opts.Timing || !series.Kind.HasValue()}
			k.ranks = [...]int{series.PERank, series.PointRank, series.ElementRank, series.ToRank}
			k.byTo = hasTo && series.To != ""
			k.byPoint = !k.byTo || !computed[series.To]
			k.skip = !slices.Contains(kinds, series.Kind) || !c.covers(c.opposite(s), &series) ||
				!selects(c.want.info.Filter, &series) || !selects(c.got.info.Filter, &series)
			name := trace.Series{Kind: series.Kind, Domain: series.Domain, Resource: series.Resource}
			if k.byPoint {
				name.Re, name.PointRank = series.Re, series.PointRank
			}
			if k.byTo {
				name.To, name.ToRank = series.To, series.ToRank
			}
			if name.PointRank+name.ToRank == 0 {
				// Only their order tells such events apart, or their place if some are left out.
				k.byOrder = !gaps
				k.byPlace = gaps
			}
			if _, ok := numbers[name]; !ok {
				numbers[name] = len(c.classes)
				c.classes = append(c.classes, name)
			}
			k.number = numbers[name]
			k.id = weight(classWeights + k.number)
			s.classes = append(s.classes, k)
			if !k.skip && selects(c.opts.Filter, &series) {
				c.comparedValues[valueSet{series.Kind, series.Domain, cmp.Or(series.To, series.Re)}] = true
			}
		}
	}
}

// selects reports whether a filter lets any of a series through.
func selects(f trace.Filter, series *trace.Series) bool {
	f.Ticks, f.PEs, f.Elements = nil, nil, nil
	if !series.Kind.HasValue() {
		f.Jobs = nil
	}
	return f.Match(&trace.Event{Kind: series.Kind, Domain: cmp.Or(series.Domain, series.Resource.Domain), Re: series.Re, Resource: series.Resource})
}

// mayLackAny reports whether there is no telling which events s should hold.
func (c *comparison) mayLackAny(s *side) bool {
	byPlace := func(f *trace.Filter) bool { return f.Ticks != nil || len(f.PEs) > 0 }
	return s.err != nil || s.info.Status == trace.Unfinished || s.sourceHasGaps() ||
		!c.sameClock && (s.info.Events.Lost > 0 || byPlace(&s.info.Filter) || byPlace(&c.opts.Filter))
}

// mayLack reports whether s has a reason not to hold event i of a row of the other trace.
func (c *comparison) mayLack(s *side, r *keyedRow, i int) bool {
	if c.mayLackAny(s) {
		return true
	}
	for _, l := range s.info.Losses {
		if l.Events > 0 && l.Ticks.Contains(r.tick) {
			return true
		}
	}
	if s.info.Filter.IsZero() && !s.isProbed() {
		return false
	}
	e := r.event(i)
	return !s.info.Filter.Match(&e) || !s.info.Run.Source.Holds(&e)
}

// typeOf returns the type to count ulps in: the narrower float, or the lead's.
func typeOf(lead, other trace.Type) trace.Type {
	if !lead.IsInt() && !other.IsInt() && number.Of(lead).Holds(number.Of(other)) {
		return other
	}
	return lead
}
