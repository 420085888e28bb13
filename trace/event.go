package trace

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// A Kind says what happened in an event.
type Kind uint8

// The kinds of event. The first three carry a value.
const (
	Inject     Kind = iota // a value enters the lattice from memory
	Compute                // a recurrence takes its value at a lattice point
	Eject                  // a value leaves for memory
	Arrival                // a job reaches a resource
	Completion             // a resource finishes a job

	numKinds = iota
)

var kindNames = names[Kind]{"event kind", []string{"inject", "compute", "eject", "arrival", "completion"}}

// HasValue reports whether events of this kind carry a value.
func (k Kind) HasValue() bool { return k <= Eject }

// String returns the name of k, such as "compute".
func (k Kind) String() string { return kindNames.format(k) }

// MarshalText writes the name of k.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads the name of a kind.
func (k *Kind) UnmarshalText(text []byte) error { return kindNames.parse(k, text) }

// A Resource is anything that jobs arrive at: a PE, a link, a memory port, a
// host's queue. A PE has a place and no name.
type Resource struct {
	Domain string `json:"domain,omitempty"`
	Kind   string `json:"kind,omitempty"` // "pe", "link", "port", or a word of the host's
	Name   string `json:"name,omitempty"`
	PE     Coord  `json:"pe,omitzero"`
}

// String returns r's name, or else its place as [1][2]. It leaves out the domain.
func (r Resource) String() string {
	if r.Name != "" {
		return r.Name
	}
	return r.PE.PEString()
}

// Matches reports whether a pattern of [MatchName] names r: by its name, by its
// place if it has none, or as reports do, "cache [1][2]" by name or else "fifo [1][2]"
// by kind; and with or without its domain, as "layer1.[0][3]".
func (r Resource) Matches(pattern string) bool {
	names := []string{r.String()}
	switch {
	case r.Name != "" && r.PE.rank > 0:
		names = append(names, r.Name+" "+r.PE.PEString())
	case r.Name == "" && r.Kind != "" && r.Kind != "pe":
		names = append(names, r.Kind+" "+r.PE.PEString())
	}
	return slices.ContainsFunc(names, func(name string) bool {
		return MatchName(pattern, name) || r.Domain != "" && MatchName(pattern, r.Domain+"."+name)
	})
}

// An Event is one thing that happened. Events can be compared with ==.
//
// An arrival or a completion has only Tick, Kind, its ids and Resource, whose
// domain and place are repeated in Domain and PE. The other kinds have no Resource.
type Event struct {
	Tick     uint64
	Kind     Kind
	Domain   string  // empty outside a pipeline
	Re       string  // the recurrence
	PE       Coord   // where it happened
	Point    Coord   // the lattice point
	Element  Element // the injected datum that the value evolved from
	To       Element // where an ejection went
	Value    Value
	Resource Resource
	// Job identifies what arrived or completed, and Parent the job that it serves.
	// Each counts only if its flag is set, since 0 is an id like any other.
	Job, Parent       uint64
	HasJob, HasParent bool
}

// Name returns the name of the event's value, such as c(1,1,2).
func (e *Event) Name() Element { return Element{e.Re, e.Point} }

// A Series is all that a family of events has in common: their kind, their
// names, and how many coordinates of each sort they have.
type Series struct {
	Kind   Kind   `json:"kind"`
	Domain string `json:"domain,omitempty"`
	Re     string `json:"re,omitempty"`
	Type   Type   `json:"type"`
	// Element names the tensor that the values evolved from. If it is empty each
	// event is its own element, named by its recurrence and point.
	Element string `json:"element,omitempty"`
	// To names the tensor that ejections go to.
	To string `json:"to,omitempty"`

	PERank      int `json:"pe_rank,omitempty"`
	PointRank   int `json:"point_rank,omitempty"`
	ElementRank int `json:"element_rank,omitempty"`
	ToRank      int `json:"to_rank,omitempty"`

	// Resource and Servers are the only fields besides Kind that arrivals and completions have.
	Resource Resource `json:"resource,omitzero"`
	Servers  Servers  `json:"servers,omitempty"`
}

// maxNameBytes bounds each name in a series or a resource.
const maxNameBytes = 1 << 10

// width returns the number of coordinates of one event.
func (s *Series) width() int { return s.PERank + s.PointRank + s.ElementRank + s.ToRank }

func (s *Series) validateNumbers() error {
	for _, rank := range []int{s.PERank, s.PointRank, s.ElementRank, s.ToRank} {
		if rank < 0 || rank > MaxRank {
			return fmt.Errorf("rank %d is not between 0 and %d", rank, MaxRank)
		}
	}
	if !s.Servers.Valid() {
		return fmt.Errorf("a resource cannot have %d servers", s.Servers)
	}
	return nil
}

func (s *Series) validate() error {
	if err := s.validateNumbers(); err != nil {
		return err
	}
	switch {
	case !kindNames.valid(s.Kind):
		return fmt.Errorf("unknown %v", s.Kind)
	case !s.Type.IsValid():
		return fmt.Errorf("unknown %v", s.Type)
	case !s.Kind.HasValue() && *s != Series{Kind: s.Kind, Resource: s.Resource, Servers: s.Servers}:
		return fmt.Errorf("a series of kind %v has only a Resource", s.Kind)
	case s.Kind.HasValue() && (s.Resource != Resource{} || s.Servers != 0):
		return fmt.Errorf("a series of kind %v has no Resource", s.Kind)
	case s.Kind.HasValue() && s.Re == "":
		return errors.New("the recurrence has no name")
	case s.Element == "" && s.ElementRank > 0, s.To == "" && s.ToRank > 0:
		return errors.New("an element has subscripts but no name")
	case s.To != "" && s.Kind != Eject:
		return fmt.Errorf("only ejections go to a tensor, not events of kind %v", s.Kind)
	}
	return validateNames(s.Domain, s.Re, s.Element, s.To, s.Resource.Domain, s.Resource.Kind, s.Resource.Name)
}

func validateNames(names ...string) error {
	for _, name := range names {
		if len(name) > maxNameBytes {
			return fmt.Errorf("the name %.20q… is longer than %d bytes", name, maxNameBytes)
		}
		if !utf8.ValidString(name) {
			return fmt.Errorf("the name %q is not UTF-8", name)
		}
	}
	return nil
}

// label names the series in errors.
func (s *Series) label() string {
	if s.Kind.HasValue() {
		return fmt.Sprintf("%v events of %.40q", s.Kind, s.Re)
	}
	return fmt.Sprintf("%v events of %.40q", s.Kind, s.Resource)
}
