package replay

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/systole/systole/trace"
)

// Options say which events to replay, and as what points. The zero Options
// replay everything in the element schema, with tick 0 at the start of 1970.
type Options struct {
	Schema Schema
	// Tag makes one field of the compact schema a tag, and so quick to search by.
	Tag Tag
	// Stride is the nanoseconds from one tick to the next in the compact schema,
	// and so the most events that a tick may have. The default is a million,
	// or the simulated time if the trace says how long a tick is.
	Stride int64
	// Start is the time of tick 0. A database with finite retention needs a recent one.
	Start time.Time
	// KeepStart makes [Send] use the start that the server has for this run, if
	// any, in place of Start. A replay from time.Now can then be repeated.
	KeepStart bool
	Filter    trace.Filter
	// Interval, if positive, adds a point for each resource and each so many
	// ticks, with its utilization, throughput, queue and latencies.
	Interval uint64
	// NoEvents leaves only the summary and the intervals.
	NoEvents bool
	// Progress, if set, is told how many points are done, by one goroutine at a
	// time. The total is 0 while a trace is followed.
	Progress func(done, total int64)
}

// A Schema is a way to lay events out as points.
type Schema uint8

// The schemas.
const (
	Element Schema = iota // a measurement for each element, and nearly a series for each event
	Compact               // the one measurement ev, with a series for each kind and recurrence
)

var schemaNames = []string{"element", "compact"}

// String returns the name of s, such as "compact".
func (s Schema) String() string { return nameOf(schemaNames, s) }

// MarshalText writes the name of s.
func (s Schema) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads the name of a schema.
func (s *Schema) UnmarshalText(text []byte) error { return parseName("schema", schemaNames, s, text) }

// A Tag is the optional tag of the compact schema.
type Tag uint8

// The optional tags. Both at once would make a series of every event again.
const (
	NoTag      Tag = iota
	TagPE          // pe
	TagElement     // elem
)

var tagNames = []string{"none", keyPE, keyElement}

// String returns the name of t: "none", "pe" or "elem".
func (t Tag) String() string { return nameOf(tagNames, t) }

// MarshalText writes the name of t.
func (t Tag) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads the name of a tag.
func (t *Tag) UnmarshalText(text []byte) error { return parseName("tag", tagNames, t, text) }

func nameOf[T ~uint8](names []string, v T) string {
	if int(v) >= len(names) {
		return fmt.Sprint(uint8(v))
	}
	return names[v]
}

func parseName[T ~uint8](what string, names []string, v *T, text []byte) error {
	i := slices.Index(names, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("unknown %s %q; use one of %s", what, text, strings.Join(names, ", "))
	}
	*v = T(i)
	return nil
}

// A Report accounts for a replay.
type Report struct {
	Run    string    `json:"run"` // the value of the tag run
	Schema Schema    `json:"schema"`
	Start  time.Time `json:"start"` // the time of tick 0
	// Server describes the server, such as "InfluxDB 1.6.7".
	Server string `json:"server,omitempty"`
	// Sent counts the points written, or those that the server acknowledged.
	Sent Points `json:"sent"`
	// Stored counts the points of this run and filter that the server holds. It
	// is nil if they were not counted, and Uncounted may then say why.
	Stored    *Points `json:"stored,omitempty"`
	Uncounted string  `json:"uncounted,omitempty"`
	// Caveats say why the points may not show the whole run.
	Caveats []string `json:"caveats,omitempty"`
	// Queries are examples that find points of this replay.
	Queries []Query `json:"queries,omitempty"`
}

// Points are numbers of points.
type Points struct {
	Events  int64 `json:"events"`
	Summary int64 `json:"summary"` // the run's identity, resource counts, intervals, operations and losses
}

// Total returns the points of both sorts.
func (p Points) Total() int64 { return p.Events + p.Summary }

func (p *Points) add(q Points) {
	p.Events += q.Events
	p.Summary += q.Summary
}

// A Query is a question about a run, in InfluxQL.
type Query struct {
	Title string `json:"title"`
	Text  string `json:"text"`
}

// ErrRefused marks, for [errors.Is], a replay that cannot be done as asked.
// Nothing has then been written or sent.
var ErrRefused = errors.New("the replay was refused")

type refusal struct{ error }

func (r refusal) Is(target error) bool { return target == ErrRefused }
func (r refusal) Unwrap() error        { return r.error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }
