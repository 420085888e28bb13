package debug

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"sync"

	"github.com/systole/systole/domainflow/internal/ir"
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
	classes   int
	caveats   []string
	findings
}

// A side is one of the two traces.
type side struct {
	name    string
	r       *trace.Reader
	info    trace.Info
	program func() (*program, error) // compiled once
	read    trace.Filter
	classes []class // by series
	err     error   // of reading
}

func newSide(name string, r *trace.Reader, read trace.Filter) *side {
	s := &side{name: name, r: r, info: r.Info(), read: read}
	s.program = sync.OnceValues(func() (*program, error) { return compile(s.info.Run) })
	return s
}

// A class says how the events of a series are identified. Series of either
// trace that can hold the same event have the same number and id.
type class struct {
	number        int
	id            uint64
	typ           trace.Type
	skip          bool
	byPoint, byTo bool
	byPlace       bool // by tick and PE
	byOrder       bool
}

func newComparison(want, got *trace.Reader, opts DiffOptions) *comparison {
	c := &comparison{
		opts: opts,
		want: newSide("want", want, opts.Filter),
		got:  newSide("got", got, opts.Filter),
	}
	c.lead, c.other = c.want, c.got
	if !c.want.hasProgram() && c.got.hasProgram() {
		c.lead, c.other = c.got, c.want
	}
	a, b := &c.want.info.Run, &c.got.info.Run
	c.sameClock = reflect.DeepEqual(a.Mappings, b.Mappings) && maps.Equal(a.Params, b.Params)
	if c.sameClock && a.Program != "" && a.Program == b.Program {
		c.want.narrowTo(c.got)
		c.got.narrowTo(c.want)
	}
	for _, s := range c.sides() {
		for _, caveat := range s.info.Caveats() {
			c.caveatf("%s: %s", s.name, caveat)
		}
	}
	c.comparePE = c.bothHave("PEs", opts.Timing, func(s trace.Series) bool { return s.PERank > 0 })
	c.classify()
	return c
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

func (s *side) stoppedEarly() bool {
	return s.info.Status == trace.Interrupted || s.info.Status == trace.Failed
}

// isSimulated reports whether s is a run of a program, which gives each identity one event.
func (s *side) isSimulated() bool {
	_, err := s.program()
	return err == nil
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
		// Of two runs of one host, the one that lacks something has lost it.
		foreign := !s.hasProgram() && (other.hasProgram() || s.info.Run.Name != other.info.Run.Name)
		if foreign && !slices.ContainsFunc(s.r.Series(), has) && slices.ContainsFunc(other.r.Series(), has) {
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
	var values, marks uint64
	for _, s := range c.sides() {
		n := s.info.Events
		values, marks = values+n.Inject+n.Compute+n.Eject, marks+n.Arrival+n.Completion
	}
	kinds := c.opts.Filter.Kinds
	if len(kinds) == 0 {
		kinds = valueKinds()
		if c.opts.Timing || values == 0 {
			kinds = append(kinds, trace.Arrival, trace.Completion)
		} else if marks > 0 {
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
	kinds, computed := c.kinds(), c.computedOutputs()
	hasTo := !slices.Contains(kinds, trace.Eject) ||
		c.bothHave("destinations of ejections", true, func(s trace.Series) bool { return s.To != "" })
	gaps := slices.ContainsFunc([]*side{c.want, c.got}, func(s *side) bool {
		return s.info.Events.Lost > 0 || !s.info.Filter.IsZero()
	})
	numbers := map[trace.Series]int{}
	for _, s := range c.sides() {
		for _, series := range s.r.Series() {
			k := class{typ: series.Type, byTo: hasTo && series.To != "", byPlace: !series.Kind.HasValue()}
			k.byPoint = !k.byTo || !computed[series.To]
			k.skip = !slices.Contains(kinds, series.Kind) || !c.want.records(&series) || !c.got.records(&series)
			name := trace.Series{Kind: series.Kind, Domain: series.Domain, Resource: series.Resource}
			if k.byPoint {
				name.Re, name.PointRank = series.Re, series.PointRank
			}
			if k.byTo {
				name.To, name.ToRank = series.To, series.ToRank
			}
			if series.Kind.HasValue() && name.PointRank+name.ToRank == 0 {
				// Only their order tells such events apart, or their place if some are left out.
				k.byOrder, k.byPlace = !gaps, gaps
			}
			if _, ok := numbers[name]; !ok {
				numbers[name] = len(numbers)
			}
			k.number, k.id = numbers[name], weight(classWeights+numbers[name])
			s.classes = append(s.classes, k)
		}
	}
	c.classes = len(numbers)
}

// records reports whether the filter that s was recorded with lets any of a series through.
func (s *side) records(series *trace.Series) bool {
	f := s.info.Filter
	f.Ticks, f.PEs, f.Elements = nil, nil, nil
	return f.Match(&trace.Event{Kind: series.Kind, Domain: cmp.Or(series.Domain, series.Resource.Domain), Re: series.Re})
}

// mayLackAny reports whether there is no telling which events s should hold.
func (c *comparison) mayLackAny(s *side) bool {
	byPlace := func(f *trace.Filter) bool { return f.Ticks != nil || len(f.PEs) > 0 }
	return s.err != nil || s.info.Status == trace.Unfinished ||
		!c.sameClock && (s.info.Events.Lost > 0 || byPlace(&s.info.Filter) || byPlace(&c.opts.Filter))
}

// mayLack reports whether s has a reason not to hold event i of a row of the other trace.
func (c *comparison) mayLack(s *side, row *trace.Row, i int) bool {
	if c.mayLackAny(s) {
		return true
	}
	for _, l := range s.info.Losses {
		if l.Events > 0 && l.Ticks.Contains(row.First.Tick) {
			return true
		}
	}
	return !s.info.Filter.IsZero() && !s.info.Filter.Match(new(row.Event(i)))
}

// typeOf returns the type to count ulps in: the narrower float, or the lead's.
func typeOf(lead, other trace.Type) trace.Type {
	if !lead.IsInt() && !other.IsInt() && ir.Wider(lead, other) == lead {
		return other
	}
	return lead
}
