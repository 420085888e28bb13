package replay

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/systole/systole/trace"
)

const defaultStride = 1_000_000

var (
	valueKinds = []trace.Kind{trace.Inject, trace.Compute, trace.Eject}
	jobKinds   = []trace.Kind{trace.Arrival, trace.Completion}
)

// A plan is a replay that has been checked against every event it selects, so
// that nothing in the trace can stop it halfway. That of a growing trace is
// checked as the events come.
type plan struct {
	Options // with Stride the nanoseconds that a tick has to itself
	reader  *trace.Reader
	info    trace.Info
	run     string
	start   int64 // Start in nanoseconds
	// tickLength is 0 unless the points' times are simulated time.
	tickLength trace.Femtoseconds
	identity   fingerprint // of the trace, if a server is to remember it
	announced  bool        // the run's own point has been sent

	following bool  // the trace was growing when the replay began
	abandoned bool  // and turned out damaged or replaced
	watch     watch // nil unless a server is following

	valueKinds []trace.Kind // that the filter selects
	wantsJobs  bool
	templates  []*template // by series, as they are needed
	shapes     map[trace.Series]*template

	tally      *trace.Tally
	operations []trace.Operation

	points    Points
	total     int64 // of the points, if that is known ahead
	values    int64 // how many of the events are not arrivals or completions
	ticks     trace.TickRange
	maxSeq    int64
	busiest   uint64 // the tick that has maxSeq
	intervals intervalSurvey
	example   *trace.Event // to ask about
	caveats   []string     // besides the trace's own
	fault     error        // of a cut or damaged trace
}

var noTicks = trace.TickRange{First: math.MaxUint64}

func including(r trace.TickRange, tick uint64) trace.TickRange {
	return trace.TickRange{First: min(r.First, tick), Last: max(r.Last, tick)}
}

func newPlan(ctx context.Context, r *trace.Reader, opts Options) (*plan, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	p := &plan{
		Options: opts, reader: r, info: r.Info(), run: r.Info().Run.ID, following: r.Growing(),
		shapes: map[trace.Series]*template{}, ticks: noTicks, intervals: intervalSurvey{starts: noTicks},
	}
	p.chooseStride()
	selects := func(k trace.Kind) bool {
		return !p.NoEvents && (len(p.Filter.Kinds) == 0 || slices.Contains(p.Filter.Kinds, k))
	}
	if len(p.Filter.Resources)+len(p.Filter.Jobs) == 0 {
		p.valueKinds = slices.DeleteFunc(slices.Clone(valueKinds), func(k trace.Kind) bool { return !selects(k) })
	}
	p.wantsJobs = slices.ContainsFunc(jobKinds, selects) && len(p.Filter.Res)+len(p.Filter.Elements) == 0
	if p.run == "" {
		identity, err := fingerprintOf(ctx, r)
		if err != nil {
			return nil, err
		}
		p.run = "unknown-" + identity.digest
		p.caveats = append(p.caveats, "the run's identity is lost, so it is called "+p.run)
	}
	if !p.following {
		if err := p.survey(ctx); err != nil {
			return nil, err
		}
	}
	return p, p.setStart(opts.Start)
}

func (o *Options) check() error {
	switch {
	case o.Schema > Compact:
		return refuse("unknown schema %v", o.Schema)
	case o.Tag > TagElement:
		return refuse("unknown tag %v", o.Tag)
	case o.Stride < 0:
		return refuse("the stride is %d, but must be positive", o.Stride)
	case o.Schema != Compact && (o.Tag != NoTag || o.Stride != 0):
		return refuse("--tag and --stride need --schema compact")
	}
	return nil
}

func (p *plan) templateOf(series int) (*template, error) {
	p.templates = extend(p.templates, series)
	if t := p.templates[series]; t != nil {
		return t, nil
	}
	shape := shapeOf(p.reader.Series()[series])
	t := p.shapes[shape]
	if t == nil {
		var err error
		t, err = p.newTemplate(shape, mix(uint64(len(p.shapes)+1)))
		if err != nil {
			return nil, err
		}
		p.shapes[shape] = t
	}
	p.templates[series] = t
	return t, nil
}

// survey counts the points, and on the way makes every template.
func (p *plan) survey(ctx context.Context) (err error) {
	p.fault, err = p.walk(ctx, false, func(s *segment) error {
		p.note(s)
		return nil
	})
	if err != nil {
		return err
	}
	if err := p.checkStride(); err != nil {
		return err
	}
	if err := p.eachInterval(ctx, p.surveyor(nil)); err != nil {
		return err
	}
	err = p.surveySummary()
	p.total = p.points.Total()
	return err
}

// note counts the events of a segment.
func (p *plan) note(s *segment) {
	n := int64(len(s.values))
	p.points.Events += n
	p.ticks = including(p.ticks, s.tick)
	if p.Schema == Compact && p.tickLength == 0 && s.seq+n-1 > p.maxSeq {
		p.maxSeq = s.seq + n - 1
		p.busiest = s.tick
	}
	kind := s.template.shape.Kind
	if kind.HasValue() {
		p.values += n
	}
	if p.example == nil || interest[kind] > interest[p.example.Kind] {
		p.example = s.first()
	}
}

// interest ranks the kinds of event as subjects of the example queries.
var interest = [...]int{trace.Compute: 3, trace.Inject: 2, trace.Eject: 2, trace.Completion: 1, trace.Arrival: 0}

// first returns what the example queries need of the segment's first event.
func (s *segment) first() *trace.Event {
	t := s.template
	if !t.shape.Kind.HasValue() {
		return &trace.Event{Tick: s.tick, Kind: t.shape.Kind, Resource: t.shape.Resource}
	}
	return &trace.Event{
		Tick: s.tick, Kind: t.shape.Kind, Domain: t.shape.Domain, PE: trace.At(s.start[:t.pointAt()]...),
		Element: trace.Element{Name: t.shape.Element, Index: trace.At(s.start[t.elementAt():t.toAt()]...)},
	}
}

func (p *plan) surveySummary() error {
	var tallyFault, operationsFault error
	p.tally, tallyFault = p.reader.Tally()
	p.operations, operationsFault = p.reader.Operations()
	p.fault = cmp.Or(p.fault, tallyFault, operationsFault)
	s := p.surveyor(nil)
	s.all()
	if s.cut > 0 {
		p.caveats = append(p.caveats, fmt.Sprintf("%d texts of the summary were cut to %d bytes", s.cut, maxTextBytes))
	}
	return s.err
}

func (p *plan) complete() bool { return p.info.Complete && p.fault == nil }

// report accounts for the points sent so far.
func (p *plan) report(sent Points) *Report {
	return &Report{
		Run: p.run, Schema: p.Schema, Start: p.Start, Sent: sent,
		Caveats: append(p.info.Caveats(), p.caveats...), Queries: p.queries(),
	}
}

// progress adds the points of a batch to those sent, and tells the caller.
func (p *plan) progress(sent *Points, done Points) {
	sent.add(done)
	if p.Progress != nil {
		p.Progress(sent.Total(), p.total)
	}
}
