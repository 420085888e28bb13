package perfmonitor

import (
	"cmp"
	"iter"
	"slices"

	"github.com/systole/systole/trace"
)

// A Visit is one job's time at one resource: an arrival with its completion.
type Visit struct {
	Resource          trace.Resource
	Job, Parent       uint64
	HasJob, HasParent bool

	Arrival, Completion uint64
	// Arrived and Completed say which of the two ticks are known.
	Arrived, Completed bool
}

// Latency returns the ticks from arrival to completion, or 0 if either is unknown.
func (v Visit) Latency() uint64 {
	if !v.Arrived || !v.Completed {
		return 0
	}
	return ticksBetween(v.Arrival, v.Completion)
}

// start returns the first tick that is known.
func (v *Visit) start() uint64 {
	if v.Arrived {
		return v.Arrival
	}
	return v.Completion
}

// A Pairer matches arrivals with completions as a monitor does: by resource and
// id, and first in, first out among those with the same id or with none. A
// completion with an id may come before its arrival, as it can when two writers
// recorded them. The zero Pairer is ready for use, and holds only unpaired events.
type Pairer struct {
	resources map[trace.Resource]*unpaired
	order     []*unpaired
	orphans   []Visit // completions that no arrival can come for
}

type unpaired struct {
	resource  trace.Resource
	arrivals  openJobs[openVisit]
	early     openJobs[uint64] // the ticks of completions that wait for their arrivals
	anonymous []uint64         // the ticks of arrivals with no id
}

type openVisit struct {
	arrival, parent uint64
	hasParent       bool
}

func (u *unpaired) opened(job uint64, o openVisit) Visit {
	return Visit{Resource: u.resource, Job: job, HasJob: true, Parent: o.parent, HasParent: o.hasParent, Arrival: o.arrival, Arrived: true}
}

func (u *unpaired) orphan(job, completion uint64) Visit {
	return Visit{Resource: u.resource, Job: job, HasJob: true}.completedAt(completion)
}

// completedAt ends v, though not before its arrival.
func (v Visit) completedAt(tick uint64) Visit {
	v.Completion = max(tick, v.Arrival)
	v.Completed = true
	return v
}

// Add takes the next event, and returns the visit that it makes whole, if any.
// Events with values are ignored.
func (p *Pairer) Add(e *trace.Event) (v Visit, whole bool) {
	if e == nil || e.Kind.HasValue() {
		return Visit{}, false
	}
	u := p.at(e.Resource)
	switch {
	case !e.HasJob:
		return p.addAnonymous(u, e)
	case e.Kind == trace.Arrival:
		return p.addArrival(u, e)
	}
	if o, found := u.arrivals.take(e.Job); found {
		return u.opened(e.Job, o).completedAt(e.Tick), true
	}
	u.early.put(e.Job, e.Tick)
	return Visit{}, false
}

func (p *Pairer) at(r trace.Resource) *unpaired {
	u := p.resources[r]
	if u == nil {
		if p.resources == nil {
			p.resources = map[trace.Resource]*unpaired{}
		}
		u = &unpaired{resource: r}
		p.resources[r] = u
		p.order = append(p.order, u)
	}
	return u
}

func (p *Pairer) addArrival(u *unpaired, e *trace.Event) (Visit, bool) {
	o := openVisit{e.Tick, e.Parent, e.HasParent}
	for {
		completion, found := u.early.take(e.Job)
		if !found {
			u.arrivals.put(e.Job, o)
			return Visit{}, false
		}
		if completion >= e.Tick {
			return u.opened(e.Job, o).completedAt(completion), true
		}
		p.orphans = append(p.orphans, u.orphan(e.Job, completion))
	}
}

func (p *Pairer) addAnonymous(u *unpaired, e *trace.Event) (Visit, bool) {
	switch {
	case e.Kind == trace.Arrival:
		u.anonymous = append(u.anonymous, e.Tick)
	case len(u.anonymous) == 0:
		p.orphans = append(p.orphans, Visit{Resource: u.resource}.completedAt(e.Tick))
	default:
		v := Visit{Resource: u.resource, Arrival: u.anonymous[0], Arrived: true}
		u.anonymous = u.anonymous[1:]
		return v.completedAt(e.Tick), true
	}
	return Visit{}, false
}

// Unpaired returns, in order of tick, the jobs that have not completed so far and
// the completions that had no arrival.
func (p *Pairer) Unpaired() []Visit {
	visits := slices.Clone(p.orphans)
	for _, u := range p.order {
		for job, o := range u.arrivals.all() {
			visits = append(visits, u.opened(job, o))
		}
		for job, completion := range u.early.all() {
			visits = append(visits, u.orphan(job, completion))
		}
		for _, arrival := range u.anonymous {
			visits = append(visits, Visit{Resource: u.resource, Arrival: arrival, Arrived: true})
		}
	}
	slices.SortStableFunc(visits, func(a, b Visit) int {
		return cmp.Or(cmp.Compare(a.start(), b.start()), cmp.Compare(a.Job, b.Job))
	})
	return visits
}

// Visits pairs the events of a trace that f selects. It yields each whole visit
// as its second event is read, and then those of [Pairer.Unpaired]. If the trace
// is cut or damaged, a last pair holds the error.
func Visits(r *trace.Reader, f trace.Filter) iter.Seq2[Visit, error] {
	if len(f.Kinds) == 0 {
		f.Kinds = marks.Kinds
	}
	return func(yield func(Visit, error) bool) {
		if r == nil {
			yield(Visit{}, errNoTrace)
			return
		}
		var p Pairer
		var damage error
		for row, err := range r.Rows(f) {
			if err != nil {
				damage = err
			} else if v, whole := p.Add(&row.First); whole && !yield(v, nil) {
				return
			}
		}
		for _, v := range p.Unpaired() {
			if !yield(v, nil) {
				return
			}
		}
		if damage != nil {
			yield(Visit{}, damage)
		}
	}
}
