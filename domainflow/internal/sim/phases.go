package sim

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/systole/systole/trace"
)

// phases records a domain and its injection, evolution and ejection as
// operations. The three overlap. Each begins with its first event, and is found
// to have ended with its last once the domain has.
type phases struct {
	run    *Run
	domain trace.OpID
	each   [trace.Eject + 1]phase
	folds  *foldLog
}

type phase struct {
	name   string
	events *uint64
	seen   uint64
	id     trace.OpID
	last   trace.Moment // its Time is zero while every tick brings events
}

// beginPhases returns nil if nothing is recorded.
func (r *Run) beginPhases() *phases {
	if r.Recorder == nil {
		return nil
	}
	at := trace.Moment{Tick: uint64(r.Start)}
	if r.Domain.Name != "" {
		at.Tags = map[string]string{"name": r.Domain.Name}
	}
	domain := r.Recorder.Begin("domain", r.Parent, at)
	return &phases{run: r, domain: domain, folds: r.logFolds(domain), each: [...]phase{
		{name: "inject", events: &r.Events.Inject},
		{name: "evolve", events: &r.Events.Compute},
		{name: "eject", events: &r.Events.Eject},
	}}
}

// observe looks at the events of the tick just done. It reads the clock only when a phase pauses.
func (p *phases) observe(tick int64) {
	for i := range p.each {
		switch h := &p.each[i]; {
		case *h.events > h.seen:
			h.seen, h.last.Tick, h.last.Time = *h.events, uint64(p.run.Start+tick), time.Time{}
			if h.id == 0 {
				h.id = p.run.Recorder.Begin(h.name, p.domain, h.last)
			}
		case h.id != 0 && h.last.Time.IsZero():
			h.last.Time = time.Now()
		}
	}
}

func (p *phases) end(err error) {
	if p == nil {
		return
	}
	var in, out int64
	for _, port := range p.run.Demand.Ports {
		if port.Writes {
			out += port.Bytes()
		} else {
			in += port.Bytes()
		}
	}
	p.each[trace.Inject].last.Tags = map[string]string{"bytes_in": strconv.FormatInt(in, 10)}
	p.each[trace.Eject].last.Tags = map[string]string{"bytes_out": strconv.FormatInt(out, 10)}
	p.folds.end(p.run.Reached, Status(err))
	for _, h := range p.each {
		if h.id != 0 {
			p.run.Recorder.End(h.id, Status(err), h.last)
		}
	}
	p.run.Recorder.End(p.domain, Status(err), trace.Moment{Tick: uint64(p.run.Start + p.run.Reached)})
}

// Status returns how an operation that ended with err ended.
func Status(err error) trace.Status {
	switch {
	case err == nil:
		return trace.Completed
	case errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		return trace.Cancelled
	}
	return trace.Failed
}
