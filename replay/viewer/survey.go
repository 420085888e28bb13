package viewer

import (
	"context"
	"errors"
	"math"

	"github.com/systole/systole/internal/floorplan"
	"github.com/systole/systole/trace"
)

const (
	chartBuckets = 1024
	// queueBuckets bounds the buckets of all queues together.
	queueBuckets = 1 << 21
)

// A survey is what one pass over all the events learns.
type survey struct {
	chart     scale
	domains   []*domainSurvey
	ranges    map[string]*valueRange // by recurrence
	nonFinite oddities
	unknown   oddities
	queues    *queues
	example   trace.Element // the least of the first tick
	damage    error
}

type valueRange struct {
	Min float64 `json:"min"`
	Max float64 `json:"max"`
}

// oddities are values of a kind that the page flags.
type oddities struct {
	count  int
	first  trace.Event
	latest uint64
	ticks  []uint64 // one for each bucket of the chart that has any
}

func (n *oddities) add(row *trace.Row, i int, chart scale) {
	n.count++
	if n.count == 1 {
		n.first = row.Event(i)
	}
	if tick := row.First.Tick; n.count == 1 || tick != n.latest && chart.bucket(tick) != chart.bucket(n.latest) {
		n.ticks = append(n.ticks, tick)
	}
	n.latest = row.First.Tick
}

// A domainSurvey counts the ticks in which each PE of a domain computes.
type domainSurvey struct {
	name      string
	numbering numbering
	pes       []peSurvey // by number
	computes  trace.TickRange
	active    []float64 // busy PE-ticks, by bucket
}

type peSurvey struct{ busy, latest uint64 }

// takeSurvey charts the given ticks, which hold all the events.
func takeSurvey(ctx context.Context, r *trace.Reader, ticks trace.TickRange) (*survey, error) {
	s := &survey{
		chart: newScale(ticks, chartBuckets), queues: newQueues(r, ticks),
		ranges: map[string]*valueRange{},
	}
	byName := map[string]*domainSurvey{}
	for row, err := range r.Rows(trace.Filter{}) {
		if trace.IsDamage(err) {
			s.damage = err
			break
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		if !row.First.Kind.HasValue() {
			s.queues.add(row)
			continue
		}
		d := byName[row.First.Domain]
		if d == nil {
			d = &domainSurvey{
				name:     row.First.Domain,
				computes: trace.TickRange{First: math.MaxUint64}, active: make([]float64, s.chart.count()),
			}
			byName[d.name], s.domains = d, append(s.domains, d)
		}
		if e := row.First.Element; s.example.IsZero() || row.First.Tick == r.Info().Ticks.First && e.Compare(s.example) < 0 {
			s.example = e
		}
		d.add(row, s.chart)
		s.addValues(row, r.Series()[row.Series].Type == trace.Uint64)
	}
	s.queues.finish()
	return s, nil
}

func (d *domainSurvey) add(row *trace.Row, chart scale) {
	numbers, tick := d.numbering.ofRow(row), row.First.Tick
	d.pes = append(d.pes, make([]peSurvey, len(d.numbering.pes)-len(d.pes))...)
	if row.First.Kind != trace.Compute {
		return
	}
	active := 0
	for _, n := range numbers {
		if pe := &d.pes[n]; pe.latest != tick || pe.busy == 0 {
			pe.latest = tick
			pe.busy++
			active++
		}
	}
	d.active[chart.bucket(tick)] += float64(active)
	d.computes = trace.TickRange{First: min(d.computes.First, tick), Last: tick}
}

// addTo reports whether any PE that the filter selects was new to the floor.
func (d *domainSurvey) addTo(f *floorplan.Floor, filter trace.Filter, cycles uint64) (added bool) {
	for i, pe := range d.numbering.pes {
		if at := (floorplan.Site{Domain: d.name, PE: pe}); at.SelectedBy(filter) && f.Add(at, floorplan.Share(d.pes[i].busy, cycles)) {
			added = true
		}
	}
	return added
}

func (s *survey) addValues(row *trace.Row, unsigned bool) {
	if row.Value(0).IsUnknown() {
		s.unknown.add(row, 0, s.chart)
		return
	}
	r := s.ranges[row.First.Re]
	if r == nil {
		r = new(valueRange) // every range holds zero, the middle of the colour scale
		s.ranges[row.First.Re] = r
	}
	lo, hi := r.Min, r.Max
	for i, n := range row.Ints() {
		x := float64(n)
		if n < 0 && unsigned {
			x = row.Value(i).Float()
		}
		lo, hi = min(lo, x), max(hi, x)
	}
	for i, x := range row.Floats() {
		switch {
		case lo <= x && x <= hi:
		case x-x == 0:
			lo, hi = min(lo, x), max(hi, x)
		default:
			s.nonFinite.add(row, i, s.chart)
		}
	}
	r.Min, r.Max = lo, hi
}
