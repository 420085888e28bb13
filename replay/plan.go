package replay

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/systole/systole/trace"
)

const (
	defaultStride = 1_000_000
	// maxTime is the latest time that InfluxDB stores, and its negative the earliest.
	maxTime = math.MaxInt64 - 1
)

var (
	valueKinds = []trace.Kind{trace.Inject, trace.Compute, trace.Eject}
	jobKinds   = []trace.Kind{trace.Arrival, trace.Completion}
)

// A plan is a replay that has been checked against every event it selects, so
// that nothing in the trace can stop it halfway.
type plan struct {
	Options // with Stride 1 in the element schema
	reader  *trace.Reader
	info    trace.Info
	run     string
	start   int64  // Start in nanoseconds
	digest  string // of the trace, if a server is to remember it

	valueKinds []trace.Kind // that the filter selects
	wantsJobs  bool
	templates  []*template // by series, as they are needed
	shapes     map[trace.Series]*template

	tally      *trace.Tally
	operations []trace.Operation

	points  Points
	values  int64 // how many of the events are not arrivals or completions
	ticks   trace.TickRange
	maxSeq  int64
	example *trace.Event // a value to ask about
	caveats []string
	fault   error // of a cut or damaged trace
}

func newPlan(ctx context.Context, r *trace.Reader, opts Options) (*plan, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	p := &plan{
		Options: opts, reader: r, info: r.Info(),
		templates: make([]*template, len(r.Series())), shapes: map[trace.Series]*template{},
	}
	p.Stride = 1
	if p.Schema == Compact {
		p.Stride = cmp.Or(opts.Stride, defaultStride)
	}
	selects := func(k trace.Kind) bool { return len(p.Filter.Kinds) == 0 || slices.Contains(p.Filter.Kinds, k) }
	p.valueKinds = slices.DeleteFunc(slices.Clone(valueKinds), func(k trace.Kind) bool { return !selects(k) })
	p.wantsJobs = slices.ContainsFunc(jobKinds, selects) && len(p.Filter.Res)+len(p.Filter.Elements) == 0
	p.run, p.caveats = p.info.Run.ID, p.info.Caveats()
	if p.run == "" {
		digest, err := digestOf(ctx, r)
		if err != nil {
			return nil, err
		}
		p.run = "unknown-" + digest
		p.caveats = append(p.caveats, "the run's identity is lost, so it is called "+p.run)
	}
	if err := p.surveyEvents(ctx); err != nil {
		return nil, err
	}
	if err := p.surveySummary(); err != nil {
		return nil, err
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

// surveyEvents counts the events, and on the way makes every template.
func (p *plan) surveyEvents(ctx context.Context) (err error) {
	p.ticks.First = math.MaxUint64
	var busiest uint64
	p.fault, err = p.walk(ctx, false, func(s *span) error {
		n := int64(len(s.values))
		p.points.Events += n
		p.ticks = trace.TickRange{First: min(p.ticks.First, s.tick), Last: max(p.ticks.Last, s.tick)}
		if p.Schema == Compact && s.seq+n-1 > p.maxSeq {
			p.maxSeq, busiest = s.seq+n-1, s.tick
		}
		if kind := s.template.shape.Kind; kind.HasValue() {
			p.values += n
			if p.example == nil || kind == trace.Compute && p.example.Kind != kind {
				p.example = s.first()
			}
		}
		return nil
	})
	if err == nil && p.maxSeq >= p.Stride {
		stride := int64(10)
		for stride <= p.maxSeq {
			stride *= 10
		}
		return refuse("tick %d needs a stride of at least %d nanoseconds, not %d; use --stride %d", busiest, p.maxSeq+1, p.Stride, stride)
	}
	return err
}

// first returns what the example queries need of the span's first event.
func (s *span) first() *trace.Event {
	t := s.template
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
	cut, err := p.checkSummary()
	if cut > 0 {
		p.caveats = append(p.caveats, fmt.Sprintf("%d texts of the summary were cut to %d bytes", cut, maxTextBytes))
	}
	return err
}

// setStart moves tick 0 to a time, if every point then has a time that can be stored.
func (p *plan) setStart(start time.Time) error {
	if start.IsZero() {
		start = time.Unix(0, 0)
	}
	p.Start, p.start = start.UTC(), start.UnixNano()
	if start.Before(time.Unix(0, -maxTime)) || start.After(time.Unix(0, maxTime-p.points.Summary)) {
		return refuse("the start %s is outside InfluxDB's years, 1678 to 2261", formatTime(start))
	}
	room := maxTime - max(p.start, 0) - p.maxSeq
	if over, last := bits.Mul64(p.ticks.Last, uint64(p.Stride)); room < 0 || over > 0 || last > uint64(room) {
		advice := "select earlier ticks with --ticks"
		if p.Stride > 1 {
			advice = "use a smaller --stride, or " + advice
		}
		return refuse("the time of tick %d overflows int64, at %d ns a tick from %s; %s", p.ticks.Last, p.Stride, formatTime(start), advice)
	}
	return nil
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

func (p *plan) complete() bool { return p.info.Complete && p.fault == nil }

func (p *plan) timeOf(tick uint64) int64 { return p.start + int64(tick)*p.Stride }

func (p *plan) newReport() *Report {
	return &Report{Run: p.run, Schema: p.Schema, Start: p.Start, Caveats: p.caveats, Queries: p.queries()}
}

// progress adds the points of a batch to a report, and tells the caller.
func (p *plan) progress(report *Report, done Points) {
	report.Sent.add(done)
	if p.Progress != nil {
		p.Progress(report.Sent.Total(), p.points.Total())
	}
}
