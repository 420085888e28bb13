package perfmonitor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/internal/suggest"
	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

// maxIntervals bounds the intervals of all the resources of one snapshot.
const maxIntervals = 1 << 21

var errNoTrace = errors.New("perfmonitor: there is no trace to read")

// AnalyzeOptions configure [Analyze].
type AnalyzeOptions struct {
	// Ticks is the window, as for [FromTrace].
	Ticks *trace.TickRange
	// Resources, if there are any, are the only ones reported and weighed for the
	// bottleneck, besides [PerfMonitor.System]. Each is a name or a [Label], in which *
	// matches any text. The window stays that of them all.
	Resources []string
	// Interval, if not 0, also cuts the window into intervals of so many ticks, and
	// sets [ResourceStats.Intervals] for each resource that has events.
	Interval uint64
	// Servers go over what the resources declared. Of two for one resource, the
	// later holds.
	Servers []ServerOverride
}

// A ServerOverride gives some resources a number of servers.
type ServerOverride struct {
	// Resource is a pattern, as in [AnalyzeOptions.Resources].
	Resource string
	Servers  trace.Servers
}

// ParseServerOverride reads "dram=8" or "wire=delay".
func ParseServerOverride(text string) (ServerOverride, error) {
	at := strings.LastIndexByte(text, '=')
	if at <= 0 {
		return ServerOverride{}, fmt.Errorf("%q is not like dram=8 or wire=delay", text)
	}
	o := ServerOverride{Resource: strings.TrimSpace(text[:at]), Servers: trace.Delay}
	if number := strings.TrimSpace(text[at+1:]); number != trace.Delay.String() {
		n, err := strconv.ParseInt(number, 10, 32)
		if err != nil || n < 1 {
			return ServerOverride{}, fmt.Errorf("the servers of %s must be a whole number from 1 to 2147483647, or delay, and not %q", o.Resource, number)
		}
		o.Servers = trace.Servers(n)
	}
	return o, nil
}

func coversAny(pattern string, counts []trace.Counts) bool {
	return slices.ContainsFunc(counts, func(c trace.Counts) bool { return c.Resource.Matches(pattern) })
}

func noSuchResource(pattern string, counts []trace.Counts) error {
	labels := make([]string, len(counts))
	for i := range labels {
		labels[i] = Label(counts[i].Resource)
	}
	return fmt.Errorf("the trace has no resource %s%s", pattern, suggest.Alternatives(pattern, labels))
}

// Analyze is [FromTrace] with options. Intervals and other servers are counted from
// the events, in one pass. The snapshot is nil only if the options do not fit the trace.
func Analyze(r *trace.Reader, opts AnalyzeOptions) (*Snapshot, error) {
	if r == nil {
		return nil, errNoTrace
	}
	if err := checkWindow(opts.Ticks); err != nil {
		return nil, err
	}
	for _, o := range opts.Servers {
		if o.Servers == 0 || !o.Servers.Valid() {
			return nil, fmt.Errorf("%s cannot have %d servers", o.Resource, o.Servers)
		}
	}
	stored, tallyErr := r.Tally()
	a := &analysis{AnalyzeOptions: opts, reader: r, stored: stored, window: opts.Ticks}
	analyze := a.fromEvents
	if stored != nil && opts.Ticks == nil {
		analyze = a.fromStored
	}
	s, err := analyze(tallyErr)
	if s != nil {
		info := r.Info()
		s.Name = info.Run.Name
		s.Caveats = slices.Concat(info.Caveats(), s.Caveats)
		a.attachIntervals(s)
	}
	return s, err
}

// An analysis is the making of one snapshot from a trace.
type analysis struct {
	AnalyzeOptions
	reader *trace.Reader
	stored *trace.Tally     // may be nil
	window *trace.TickRange // to count events in

	grid      *grid // nil without intervals
	intervals map[trace.Resource]Intervals
}

func (a *analysis) selects(r trace.Resource) bool {
	return len(a.Resources) == 0 || r.Kind == kindSystem ||
		slices.ContainsFunc(a.Resources, r.Matches)
}

// selected returns the counts of the resources that were asked for.
func (a *analysis) selected(counts []trace.Counts) []trace.Counts {
	if len(a.Resources) == 0 {
		return counts
	}
	return slices.DeleteFunc(slices.Clone(counts), func(c trace.Counts) bool { return !a.selects(c.Resource) })
}

// snapshot analyses the selected resources of t, and refuses a pattern that the
// trace has none for.
func (a *analysis) snapshot(t trace.Tally) (*Snapshot, error) {
	for _, pattern := range a.Resources {
		if !coversAny(pattern, t.Counts) && (a.stored == nil || !coversAny(pattern, a.stored.Counts)) {
			return nil, noSuchResource(pattern, t.Counts)
		}
	}
	all := len(t.Counts)
	t.Counts = a.selected(t.Counts)
	if a.stored != nil {
		t.SharedBy = a.stored.SharedBy
	}
	s := FromTally(t)
	if len(t.Counts) < all {
		s.Caveats = append(s.Caveats, fmt.Sprintf("only %d of %d resources were selected", len(t.Counts), all))
	}
	return s, nil
}

// serversOf returns the servers that the options give a resource, or 0.
func (a *analysis) serversOf(r trace.Resource) trace.Servers {
	for _, o := range slices.Backward(a.Servers) {
		if r.Matches(o.Resource) {
			return o.Servers
		}
	}
	return 0
}

// recount counts the events. It returns no tally if it refuses the options, and
// otherwise an error is damage.
func (a *analysis) recount() (*trace.Tally, error) {
	count := a.countComputes
	if slices.ContainsFunc(a.reader.Series(), isMark) {
		count = a.countMarks
	}
	expected := a.expectedWindow()
	if err := a.layGrid(expected, a.expectedResources()); err != nil {
		return nil, err
	}
	t, damage := count()
	resources := len(a.selected(t.Counts))
	if a.grid != nil && t.Start != expected.start {
		// Only the counting could tell where the window starts.
		if err := a.layGrid(period{t.Start, saturatingAdd(t.Start, t.Ticks)}, resources); err != nil {
			return nil, err
		}
		t, damage = count()
	}
	if err := cmp.Or(a.checkIntervals(t.Ticks, resources), a.checkServers(&t)); err != nil {
		return nil, err
	}
	return &t, damage
}

// expectedWindow returns the window as far as the trace's index can tell it.
func (a *analysis) expectedWindow() period {
	recorded := periodOf(new(a.reader.Info().Ticks))
	if a.window == nil {
		return recorded
	}
	return period{a.window.First, min(periodOf(a.window).end, recorded.end)}
}

// expectedResources returns the number of resources as far as it is known beforehand.
func (a *analysis) expectedResources() int {
	recorded := map[trace.Resource]bool{}
	for _, s := range a.reader.Series() {
		if isMark(s) && a.selects(s.Resource) {
			recorded[s.Resource] = true
		}
	}
	if len(recorded) == 0 && a.stored != nil {
		return len(a.selected(a.stored.Counts))
	}
	return len(recorded)
}

// layGrid prepares to collect intervals from the start of the expected window.
func (a *analysis) layGrid(expected period, resources int) error {
	if a.Interval == 0 {
		return nil
	}
	a.intervals = map[trace.Resource]Intervals{}
	collected := 0
	collect := func(r trace.Resource, i *Interval) error {
		if !a.selects(r) {
			return nil
		}
		a.intervals[r] = append(a.intervals[r], *i)
		collected++
		if collected > 2*maxIntervals { // a resource may be counted twice
			return errors.ErrUnsupported // stops the grid; checkIntervals will say why
		}
		return nil
	}
	a.grid = &grid{window: period{expected.start, periodOf(a.window).end}, length: a.Interval, emit: collect}
	return a.checkIntervals(expected.ticks(), resources)
}

func (a *analysis) checkIntervals(ticks uint64, resources int) error {
	each := uint64(max(maxIntervals/max(resources, 1), 1))
	if a.Interval == 0 || ticks <= saturatingMul(each, a.Interval) {
		return nil
	}
	return fmt.Errorf("intervals of %s over %s and %s would be more than %s in all; choose fewer ticks, or an interval of at least %d",
		words.Plural(a.Interval, "tick"), words.Plural(ticks, "tick"), words.Plural(max(resources, 1), "resource"),
		words.Commas(maxIntervals), (ticks-1)/each+1)
}

// checkServers refuses an override that covers none of the resources counted.
func (a *analysis) checkServers(counted *trace.Tally) error {
	for _, o := range a.Servers {
		if coversAny(o.Resource, counted.Counts) {
			continue
		}
		if a.stored != nil && coversAny(o.Resource, a.stored.Counts) {
			return fmt.Errorf("other servers for %s need its arrivals and completions, and the trace has only its counts", o.Resource)
		}
		return noSuchResource(o.Resource, counted.Counts)
	}
	return nil
}

// attachIntervals gives each resource that was counted every interval of the
// window, the idle ones too.
func (a *analysis) attachIntervals(s *Snapshot) {
	if a.grid == nil {
		return
	}
	g := grid{window: period{s.Start, saturatingAdd(s.Start, s.Cycles)}, length: a.Interval}
	missing := 0
	for i := range s.Resources {
		r := &s.Resources[i]
		counted := a.intervals[r.resource()]
		if len(counted) == 0 && (r.Busy > 0 || r.Arrivals > 0) {
			missing++
			continue
		}
		all := make(Intervals, g.size())
		for n := range all {
			p := g.interval(uint64(n))
			all[n] = Interval{Start: p.start, Ticks: p.ticks()}
		}
		for _, interval := range counted {
			if n := g.number(interval.Start); n < g.size() {
				all[n] = interval
			}
		}
		r.Intervals = &all
	}
	if missing > 0 {
		s.Caveats = append(s.Caveats, "no intervals for "+words.PlainPlural(missing, "resource")+" with no events; only the whole run's counts were stored")
	}
}
