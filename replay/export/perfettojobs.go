package export

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/systole/systole/replay/internal/pegrid"
	"github.com/systole/systole/trace"
)

// A track is one PE, and its events in the tick being gathered.
type track struct {
	thread
	process                   *process
	computes, injects, ejects []datum
}

// A datum is an event without what its track and its series say.
type datum struct {
	series         *trace.Series
	point, element trace.Coord
	to             trace.Coord
	value          trace.Value
}

func (d *datum) origin() trace.Element {
	return trace.Element{Name: cmp.Or(d.series.Element, d.series.Re), Index: d.element}
}

// A hop is where an arrow of a flow may start or end.
type hop struct {
	thread
	nanos   int64
	kind    trace.Kind
	element trace.Element
}

// A flow is where an element has been. It may be injected twice or fan out, so
// its hops in order of time need not be a path.
type flow struct {
	tick     uint64
	latest   *hop // in that tick, or nil if it was on several PEs
	from     *hop // the same for the tick before
	anywhere bool // whether it has been seen in that tick
}

// add returns the hop that h must have come from, or nil if there is no telling.
func (f *flow) add(tick uint64, h *hop) *hop {
	if tick != f.tick {
		*f = flow{tick: tick, latest: f.latest, from: f.latest}
	}
	switch {
	case h.kind == trace.Eject: // it leaves, and nothing comes from it
	case f.anywhere && (f.latest == nil || f.latest.thread != h.thread):
		f.latest = nil
	default:
		f.latest = h
		f.anywhere = true
	}
	if h.kind == trace.Inject {
		return nil
	}
	return f.from
}

func (p *perfetto) chooseFlows() error {
	p.flows = map[trace.Element]*flow{}
	for _, e := range p.opts.Flows {
		found := false
		f := p.opts.Filter
		f.Elements = []trace.Element{e}
		for row, err := range p.rows(f) {
			if err != nil {
				return err
			}
			found = row.First.Element == e && p.opts.Filter.Match(&row.First)
			break
		}
		if !found {
			return fmt.Errorf("no flow can be drawn for %q: no selected event is of that element", e)
		}
		p.flows[e] = new(flow)
	}
	if len(p.flows) == 0 {
		for _, e := range p.opts.Filter.Elements {
			p.flows[e] = new(flow)
		}
	}
	return nil
}

// A wavefront is the events of one tick, by track.
type wavefront struct {
	tick      uint64
	tracks    []*track
	processes []*process // those that compute
	hops      []hop
	jobs      [][]datum // scratch
}

func (p *perfetto) writeJobs() error {
	if err := p.declareTracks(); err != nil {
		return err
	}
	var front wavefront
	series := p.reader.Series()
	err := p.eachValueRow(func(row *trace.Row) error {
		if row.First.Tick != front.tick {
			p.writeWavefront(&front)
			front.tick = row.First.Tick
		}
		domain := p.domain(row.First.Domain)
		for i, t := range domain.tracks.Along(row) {
			e := row.Event(i)
			front.add(*t, datum{&series[row.Series], e.Point, e.Element.Index, e.To.Index, e.Value})
		}
		return p.out.err
	})
	if err != nil {
		return err
	}
	p.writeWavefront(&front)
	for _, name := range slices.Sorted(maps.Keys(p.byDomain)) {
		if d := p.byDomain[name]; d.shown > 0 {
			p.writeActive(d, d.until, 0)
		}
	}
	return p.out.spill()
}

// declareTracks reads the values once, so that tracks are numbered in the order of their PEs.
func (p *perfetto) declareTracks() error {
	p.total += p.values
	for _, s := range p.series {
		if s.Kind.HasValue() {
			p.domain(s.Domain).pes.Add(s.pes)
		}
	}
	for _, d := range p.byDomain {
		d.tracks = pegrid.New[*track](&d.pes)
	}
	err := p.eachValueRow(func(row *trace.Row) error {
		domain := p.domain(row.First.Domain)
		for _, t := range domain.tracks.Along(row) {
			if *t == nil {
				*t = &track{process: domain}
			}
		}
		return nil
	})
	for _, name := range slices.Sorted(maps.Keys(p.byDomain)) {
		d := p.byDomain[name]
		for pe, t := range d.tracks.All() {
			if *t != nil {
				(*t).thread = p.newThread(d.pid, "PE "+pe.PEString())
				_ = p.out.spill() // the error is kept
			}
		}
	}
	return err
}

func (f *wavefront) add(t *track, d datum) {
	if len(t.computes)+len(t.injects)+len(t.ejects) == 0 {
		f.tracks = append(f.tracks, t)
	}
	switch d.series.Kind {
	case trace.Inject:
		t.injects = append(t.injects, d)
	case trace.Eject:
		t.ejects = append(t.ejects, d)
	default:
		t.computes = append(t.computes, d)
		if len(t.computes) > 1 {
			return
		}
		t.process.active++
		if t.process.active == 1 {
			f.processes = append(f.processes, t.process)
		}
	}
}

func (p *perfetto) writeWavefront(f *wavefront) {
	for _, t := range f.tracks {
		p.writeTrack(f, t)
		t.computes, t.injects, t.ejects = t.computes[:0], t.injects[:0], t.ejects[:0]
		_ = p.out.spill() // the error is kept
	}
	for _, d := range f.processes {
		if d.shown > 0 && d.until < f.tick {
			p.writeActive(d, d.until, 0)
		}
		if d.active != d.shown {
			p.writeActive(d, f.tick, d.active)
		}
		d.active = 0
		d.until = f.tick + 1
	}
	slices.SortStableFunc(f.hops, func(a, b hop) int { return cmp.Compare(a.nanos, b.nanos) })
	for _, h := range f.hops {
		p.writeArrow(f.tick, h)
	}
	f.tracks, f.processes, f.hops = f.tracks[:0], f.processes[:0], f.hops[:0]
}

func (p *perfetto) writeActive(d *process, tick uint64, count int) {
	d.shown = count
	p.open('C', thread{d.pid, d.pid}, p.at(tick), "active")
	p.close(`,"args":{"PEs":%d}`, count)
}

// writeTrack divides the tick among a PE's jobs. Ejections nest in the first
// quarter of the first, and injections in the last quarter of the last.
func (p *perfetto) writeTrack(f *wavefront, t *track) {
	tick := p.between(f.tick, f.tick+1)
	f.jobs = splitJobs(f.jobs[:0], t.computes)
	for i, job := range f.jobs {
		p.writeSlice(f, t, tick.part(i, len(f.jobs)), job)
	}
	n := max(len(f.jobs), 1)
	for i := range t.ejects {
		p.writeSlice(f, t, tick.part(0, n).part(0, 4).part(i, len(t.ejects)), t.ejects[i:i+1])
	}
	for i := range t.injects {
		p.writeSlice(f, t, tick.part(n-1, n).part(3, 4).part(i, len(t.injects)), t.injects[i:i+1])
	}
}

// splitJobs groups a PE's values by lattice point. A recurrence that a host
// recorded twice at one point starts another job, so that neither value is hidden.
func splitJobs(jobs [][]datum, values []datum) [][]datum {
	slices.SortStableFunc(values, func(a, b datum) int { return a.point.Compare(b.point) })
	start := 0
	for i := range values {
		sameRe := func(d datum) bool { return d.series.Re == values[i].series.Re }
		if values[i].point != values[start].point || slices.ContainsFunc(values[start:i], sameRe) {
			jobs = append(jobs, values[start:i])
			start = i
		}
	}
	if start < len(values) {
		jobs = append(jobs, values[start:])
	}
	return jobs
}

// writeSlice writes one job, injection or ejection.
func (p *perfetto) writeSlice(f *wavefront, t *track, during period, values []datum) {
	p.openSlice(t.thread, during, values[0].series.Kind.String(), sliceName(values))
	earlier := len(f.hops)
	b := p.out.b
	b = append(b, '{')
	for i := range values {
		d := &values[i]
		if i > 0 {
			b = append(b, ',')
		}
		b = appendValue(append(appendString(b, d.series.Re), `:{"value":`...), d.value)
		b = appendString(append(b, `,"element":`...), d.origin().String())
		if d.series.Kind != trace.Compute {
			b = append(d.point.AppendPoint(append(b, `,"point":"`...)), '"')
		}
		b = append(b, '}')
		if _, chosen := p.flows[d.origin()]; chosen {
			h := hop{t.thread, (during.begin + during.end) / 2, d.series.Kind, d.origin()}
			if !slices.Contains(f.hops[earlier:], h) { // a job may hold an element in several recurrences
				f.hops = append(f.hops, h)
			}
		}
	}
	b = append(b, "}}"...)
	p.out.b = b
}

// sliceName is a job's point, or the datum that enters or leaves. A value that
// is not finite is added, so that a search for NaN finds it.
func sliceName(values []datum) string {
	var name string
	switch d := &values[0]; d.series.Kind {
	case trace.Inject:
		name = "inject " + d.origin().String()
	case trace.Eject:
		name = "eject " + trace.Element{Name: d.series.To, Index: d.to}.String()
	default:
		name = d.point.String()
	}
	if i := slices.IndexFunc(values, func(d datum) bool { return !d.value.IsFinite() }); i >= 0 {
		name += " " + values[i].value.String()
	}
	return name
}

// appendValue writes a number, or a string where a reader's float64 would not do.
// Perfetto drops a whole slice for a subnormal number.
func appendValue(b []byte, v trace.Value) []byte {
	const exact = 1 << 53
	const leastNormal = 0x1p-1022
	isLong := v.IsInt() && (v.Int() > exact || v.Int() < -exact)
	isSubnormal := v.Float() != 0 && math.Abs(v.Float()) < leastNormal
	if !v.IsFinite() || isLong || isSubnormal {
		return append(v.Append(append(b, '"')), '"')
	}
	return v.Append(b)
}

// writeArrow joins a hop to the one that it came from.
func (p *perfetto) writeArrow(tick uint64, to hop) {
	from := p.flows[to.element].add(tick, &to)
	if from == nil {
		return
	}
	id, name := p.nextID(), to.element.String()
	p.open('s', from.thread, instant{nanos: from.nanos}, name)
	p.close(`,"cat":"flow","id":%d`, id)
	p.open('f', to.thread, instant{nanos: to.nanos}, name)
	p.close(`,"cat":"flow","id":%d,"bp":"e"`, id)
}
