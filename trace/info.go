package trace

import (
	"fmt"
	"maps"
	"time"
)

// A Run is the identity of what a trace records.
type Run struct {
	ID      string             `json:"id"`               // random if left empty
	Parent  string             `json:"parent,omitempty"` // the ID of an enclosing run
	Version string             `json:"version,omitempty"`
	Start   time.Time          `json:"start"`             // now if left zero
	Name    string             `json:"name,omitempty"`    // of the program or the simulator
	Program string             `json:"program,omitempty"` // its source text
	Params  map[string]float64 `json:"params,omitempty"`
	// ExactParams holds each integer parameter that a float64 may round. Params
	// has those too, rounded.
	ExactParams map[string]Value `json:"exact_params,omitempty"`
	// Funcs gives the number of arguments of each function that came from Go,
	// and so is not in Program.
	Funcs    map[string]int    `json:"funcs,omitempty"`
	Mappings []Mapping         `json:"mappings,omitempty"` // one for each domain
	Tags     map[string]string `json:"tags,omitempty"`     // anything else
	// TickLength is how much simulated time a tick is, or 0 if the run does not say.
	TickLength Femtoseconds `json:"tick_fs,omitempty"`
	// Source is set in a trace that was imported.
	Source *Source `json:"source,omitempty"`
}

// ParamValues returns every parameter, as exactly as the run records it.
func (r Run) ParamValues() map[string]Value {
	values := make(map[string]Value, len(r.Params))
	for name, x := range r.Params {
		values[name] = Float(x)
	}
	maps.Copy(values, r.ExactParams)
	return values
}

// A Mapping describes how a domain's lattice points were given ticks and PEs.
type Mapping struct {
	Domain  string   `json:"domain,omitempty"`
	Indices []string `json:"indices"`
	Tau     []int64  `json:"tau,omitempty"` // nil under the free schedule
	PE      []string `json:"pe"`            // affine expressions of the indices
	Array   []int    `json:"array,omitempty"`
	Overlap bool     `json:"overlap,omitempty"`
	Unload  bool     `json:"unload,omitempty"`

	FoldOrder  string           `json:"fold_order,omitempty"`  // "columns", or empty for rows
	ShareArray bool             `json:"share_array,omitempty"` // it takes turns on one array with the others that have this
	Buffers    map[string]int64 `json:"buffers,omitempty"`     // bytes by operand, and under "*" for the rest
	Bandwidth  float64          `json:"bandwidth,omitempty"`   // bytes a cycle
}

// A Status says how a run or an operation ended.
type Status uint8

// The statuses.
const (
	Unfinished  Status = iota // no end was recorded
	Completed                 // it did all its work
	Failed                    // it met an error
	Cancelled                 // its caller gave it up
	Interrupted               // a signal or a context stopped the run
)

var statusNames = names[Status]{"status", []string{"unfinished", "completed", "failed", "cancelled", "interrupted"}}

// String returns the name of s, such as "completed".
func (s Status) String() string { return statusNames.format(s) }

// MarshalText writes the name of s.
func (s Status) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads the name of a status.
func (s *Status) UnmarshalText(text []byte) error { return statusNames.parse(s, text) }

// EventCounts are numbers of events by kind, and of those lost.
type EventCounts struct {
	Inject     uint64 `json:"inject"`
	Compute    uint64 `json:"compute"`
	Eject      uint64 `json:"eject"`
	Arrival    uint64 `json:"arrival,omitempty"`
	Completion uint64 `json:"completion,omitempty"`
	Lost       uint64 `json:"lost"`
}

// Total returns the events of all kinds, without those lost.
func (c EventCounts) Total() uint64 { return c.Inject + c.Compute + c.Eject + c.Arrival + c.Completion }

func (c *EventCounts) add(byKind *[numKinds]uint32) {
	c.Inject += uint64(byKind[Inject])
	c.Compute += uint64(byKind[Compute])
	c.Eject += uint64(byKind[Eject])
	c.Arrival += uint64(byKind[Arrival])
	c.Completion += uint64(byKind[Completion])
}

// markLost moves events that were counted by kind to Lost.
func (c *EventCounts) markLost(byKind *[numKinds]uint32) {
	for kind, count := range []*uint64{&c.Inject, &c.Compute, &c.Eject, &c.Arrival, &c.Completion} {
		*count -= uint64(byKind[kind])
		c.Lost += uint64(byKind[kind])
	}
}

// A Cause says why events were lost.
type Cause uint8

// The causes of loss.
const (
	Dropped     Cause = iota // the ring was full, under [Options.DropWhenFull]
	Overwritten              // newer events took their place, under [Options.KeepLast]
	Refused                  // the call that sent them was a misuse
)

var causeNames = names[Cause]{"cause", []string{"dropped", "overwritten", "refused"}}

// String returns the name of c, such as "dropped".
func (c Cause) String() string { return causeNames.format(c) }

// MarshalText writes the name of c.
func (c Cause) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads the name of a cause.
func (c *Cause) UnmarshalText(text []byte) error { return causeNames.parse(c, text) }

// A Loss accounts for events that one writer sent and the trace does not hold.
// Their ticks are all in Ticks, where other events may have survived.
type Loss struct {
	Cause  Cause     `json:"cause"`
	Writer int       `json:"writer"` // or SeveralWriters
	Ticks  TickRange `json:"ticks"`
	Events uint64    `json:"events"`
	// Operations counts the ended operations that were overwritten. Such a loss
	// has no events.
	Operations uint64 `json:"operations,omitempty"`
}

// SeveralWriters is the Writer of a [Loss] that sums those of many. Losses that
// a recorder holds in memory are kept apart for only the first thousand writers.
const SeveralWriters = -1

func (l *Loss) isZero() bool { return l.Events == 0 && l.Operations == 0 }

// widen makes room for more losses in the given ticks.
func (l *Loss) widen(ticks TickRange) {
	if l.isZero() {
		l.Ticks = ticks
	}
	l.Ticks = TickRange{min(l.Ticks.First, ticks.First), max(l.Ticks.Last, ticks.Last)}
}

// Info summarizes a trace.
type Info struct {
	// Complete says that the recorder closed the file, no damage was found, and
	// an import found nothing missing from its source.
	Complete bool        `json:"complete"`
	Status   Status      `json:"status"`
	Events   EventCounts `json:"events"`
	Ticks    TickRange   `json:"ticks"` // of the events held; zero if there are none
	Losses   []Loss      `json:"losses,omitempty"`
	Filter   Filter      `json:"filter,omitzero"` // applied while recording
	Run      Run         `json:"run"`
	Format   int         `json:"format"`
	Writers  int         `json:"writers"` // that have events here
	Bytes    int64       `json:"bytes"`
}

// settle sets Complete, given the faults found in the file.
func (i *Info) settle(faults error) { i.Complete = faults == nil && len(i.Run.Source.missing()) == 0 }

// Caveats returns a sentence for each reason why the trace may not show the
// whole run, other than damage. Any report on the trace should repeat them.
func (i Info) Caveats() []string {
	var caveats []string
	var byCause [Refused + 1]Loss
	var operations uint64
	for _, l := range i.Losses {
		operations += l.Operations
		if l.Events > 0 {
			byCause[l.Cause].widen(l.Ticks)
			byCause[l.Cause].Events += l.Events
		}
	}
	for cause, l := range byCause {
		if l.Events > 0 {
			caveats = append(caveats, fmt.Sprintf("%d events were lost (%v) in ticks %v", l.Events, Cause(cause), l.Ticks))
		}
	}
	if operations > 0 {
		caveats = append(caveats, fmt.Sprintf("%d operations were lost (overwritten)", operations))
	}
	caveats = append(caveats, i.Run.Source.missing()...)
	if !i.Filter.IsZero() {
		caveats = append(caveats, "recording was filtered to "+i.Filter.String())
	}
	if i.Status == Unfinished && i.Complete {
		caveats = append(caveats, "the trace was dumped before the run ended")
	}
	if i.Status != Completed && i.Status != Unfinished {
		caveats = append(caveats, "the run did not reach its end: "+i.Status.String())
	}
	return caveats
}
