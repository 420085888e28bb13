package trace

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Filter selects events, when recording or when reading. An event must pass
// every field that is set, and passes a list by matching any entry. The zero
// Filter selects everything.
type Filter struct {
	Ticks *TickRange `json:"ticks,omitempty"`
	// PEs holds one range for each leading coordinate of the PE. A coordinate
	// that a PE lacks counts as 0.
	PEs     []CoordRange `json:"pes,omitempty"`
	Kinds   []Kind       `json:"kinds,omitempty"`
	Domains []string     `json:"domains,omitempty"`
	// Res and Elements select no arrival or completion. An element with no
	// subscripts stands for all the elements of that name. Res holds patterns of [MatchName].
	Res      []string  `json:"res,omitempty"`
	Elements []Element `json:"elements,omitempty"`
	// Resources and Jobs select only arrivals and completions. Resources holds
	// patterns of [Resource.Matches].
	Resources []string `json:"resources,omitempty"`
	Jobs      []uint64 `json:"jobs,omitempty"`
}

// A TickRange is the ticks from First through Last.
type TickRange struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

// A CoordRange is the coordinates from First through Last.
type CoordRange struct {
	First int32 `json:"first"`
	Last  int32 `json:"last"`
}

// Contains reports whether tick is in r. A nil range holds every tick.
func (r *TickRange) Contains(tick uint64) bool { return r == nil || r.First <= tick && tick <= r.Last }

// Overlaps reports whether r and other share a tick. A nil range holds every tick.
func (r *TickRange) Overlaps(other TickRange) bool {
	return r == nil || r.First <= other.Last && other.First <= r.Last
}

// String formats r as 5:9, without the end if it has none.
func (r TickRange) String() string {
	if r.Last == math.MaxUint64 {
		return fmt.Sprintf("%d:", r.First)
	}
	return fmt.Sprintf("%d:%d", r.First, r.Last)
}

// String formats r as 1:4 or 2, without the ends it does not have.
func (r CoordRange) String() string {
	first, last := strconv.Itoa(int(r.First)), strconv.Itoa(int(r.Last))
	if r.First == r.Last {
		return first
	}
	if r.First == math.MinInt32 {
		first = ""
	}
	if r.Last == math.MaxInt32 {
		last = ""
	}
	return first + ":" + last
}

// IsZero reports whether f has no condition.
func (f Filter) IsZero() bool {
	return f.Ticks == nil && len(f.PEs)+len(f.Kinds)+len(f.Domains)+len(f.Res)+len(f.Elements)+len(f.Resources)+len(f.Jobs) == 0
}

// String describes f in a few words, such as "ticks 5:9, PEs 1:4,2".
func (f Filter) String() string {
	var parts []string
	if f.Ticks != nil {
		parts = append(parts, "ticks "+f.Ticks.String())
	}
	parts = describe(parts, "PEs", f.PEs, CoordRange.String)
	parts = describe(parts, "kinds", f.Kinds, Kind.String)
	parts = describe(parts, "domains", f.Domains, strconv.Quote)
	parts = describe(parts, "recurrences", f.Res, strconv.Quote)
	parts = describe(parts, "elements", f.Elements, func(e Element) string { return strconv.Quote(e.String()) })
	parts = describe(parts, "resources", f.Resources, strconv.Quote)
	parts = describe(parts, "jobs", f.Jobs, func(job uint64) string { return strconv.FormatUint(job, 10) })
	if parts == nil {
		return "all events"
	}
	return strings.Join(parts, ", ")
}

func describe[T any](parts []string, what string, list []T, format func(T) string) []string {
	if len(list) == 0 {
		return parts
	}
	texts := make([]string, len(list))
	for i, item := range list {
		texts[i] = format(item)
	}
	return append(parts, what+" "+strings.Join(texts, ","))
}

// Match reports whether f selects e.
func (f *Filter) Match(e *Event) bool {
	for i, r := range f.PEs {
		var x int32
		if i < e.PE.Rank() {
			x = e.PE.at[i]
		}
		if x < r.First || x > r.Last {
			return false
		}
	}
	switch {
	case !f.Ticks.Contains(e.Tick) || !passes(f.Kinds, e.Kind) || !passes(f.Domains, e.Domain):
		return false
	case !e.Kind.HasValue():
		return len(f.Res)+len(f.Elements) == 0 && f.selectsResource(&e.Resource) && selectsJob(f.Jobs, e.Job, e.HasJob)
	}
	return f.selectsValuesOf(e.Re) &&
		(len(f.Elements) == 0 || slices.Contains(f.Elements, e.Element) || slices.Contains(f.Elements, Element{Name: e.Element.Name}))
}

func (f *Filter) selectsValuesOf(re string) bool {
	return len(f.Resources)+len(f.Jobs) == 0 &&
		(len(f.Res) == 0 || slices.ContainsFunc(f.Res, func(pattern string) bool { return MatchName(pattern, re) }))
}

func (f *Filter) selectsResource(r *Resource) bool {
	return len(f.Resources) == 0 || slices.ContainsFunc(f.Resources, r.Matches)
}

func selectsJob(jobs []uint64, job uint64, hasJob bool) bool {
	return len(jobs) == 0 || hasJob && slices.Contains(jobs, job)
}

// MatchName reports whether a name fits a pattern, in which * stands for any
// text and every other character for itself.
func MatchName(pattern, name string) bool {
	head, rest, wild := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, head)
	if !ok || !wild {
		return ok && name == ""
	}
	for {
		var part string
		part, rest, wild = strings.Cut(rest, "*")
		if !wild {
			return strings.HasSuffix(name, part)
		}
		_, name, ok = strings.Cut(name, part)
		if !ok {
			return false
		}
	}
}

func passes[T comparable](list []T, v T) bool { return len(list) == 0 || slices.Contains(list, v) }

func (f Filter) clone() Filter {
	if f.Ticks != nil {
		f.Ticks = new(*f.Ticks)
	}
	f.PEs, f.Kinds, f.Elements = slices.Clone(f.PEs), slices.Clone(f.Kinds), slices.Clone(f.Elements)
	f.Domains, f.Res = slices.Clone(f.Domains), slices.Clone(f.Res)
	f.Resources, f.Jobs = slices.Clone(f.Resources), slices.Clone(f.Jobs)
	return f
}
