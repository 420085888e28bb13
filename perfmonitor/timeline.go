package perfmonitor

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/systole/systole/internal/words"
	"github.com/systole/systole/trace"
)

const (
	mostAlike = 8  // siblings, beyond which they are folded
	maxDepth  = 64 // of the tree, so that no trace can make a drawing or its JSON huge
)

// A Timeline is a trace's operations as a tree, with children rolled up into
// their parents.
type Timeline struct {
	Start      time.Time     `json:"start,omitzero"` // of the first operation
	Duration   time.Duration `json:"duration_ns"`    // from then to the last wall time recorded
	Unfinished int           `json:"unfinished"`     // the operations that never ended
	Caveats    []string      `json:"caveats,omitempty"`
	Phases     []*Phase      `json:"operations"` // those with no parent in the trace
}

// A Phase is one operation with all that ran inside it, or several like
// operations folded into one. Then its times and sums are added up, and its tags
// are those they agree on.
type Phase struct {
	ID      trace.OpID   `json:"id"` // of the first operation
	Name    string       `json:"name"`
	Count   int          `json:"count"`
	Status  trace.Status `json:"status"`
	Instant bool         `json:"instant,omitempty"`
	// Unfinished counts the operations here and below that never ended. They are
	// taken to last until the end of the timeline.
	Unfinished int `json:"unfinished,omitempty"`

	Ticks trace.TickRange `json:"ticks"`
	Begin time.Duration   `json:"begin_ns"` // since the start of the timeline
	End   time.Duration   `json:"end_ns"`
	Total time.Duration   `json:"total_ns"`
	Self  time.Duration   `json:"self_ns"` // the part of Total when no child was running

	// Tags are those of the beginning and the end, which wins.
	Tags map[string]string `json:"tags,omitempty"`
	// Sums holds each tag that is a number, such as bytes_in: the operation's own
	// if it has one, and otherwise the sum over its children. The tags name, index,
	// id and *_id are labels, and are never summed.
	Sums     map[string]float64 `json:"sums,omitempty"`
	Children []*Phase           `json:"children,omitempty"`
}

// TimelineOptions configure a [Timeline].
type TimelineOptions struct {
	// Unfolded gives each operation a phase of its own. Otherwise more than eight
	// siblings with the same name, "name" tag and status are folded into one.
	Unfolded bool
}

// ReadTimeline returns the timeline of a trace, with the trace's caveats. It is
// never nil: from a cut or damaged trace it holds what is sound. The whole file
// is checked for damage.
func ReadTimeline(r *trace.Reader, opts TimelineOptions) (*Timeline, error) {
	if r == nil {
		return NewTimeline(nil, opts), errNoTrace
	}
	ops, err := r.Operations()
	info, damage := r.Verify()
	t := NewTimeline(ops, opts)
	t.Caveats = slices.Concat(info.Caveats(), t.Caveats)
	return t, cmp.Or(err, damage)
}

// NewTimeline returns the timeline of operations that list parents before their
// children, as [trace.Reader.Operations] does.
func NewTimeline(ops []trace.Operation, opts TimelineOptions) *Timeline {
	t := &Timeline{Phases: []*Phase{}}
	if len(ops) == 0 {
		return t
	}
	t.Start = slices.MinFunc(ops, func(a, b trace.Operation) int { return a.Begin.Time.Compare(b.Begin.Time) }).Begin.Time
	for i := range ops {
		t.Duration = max(t.Duration, ops[i].Begin.Time.Sub(t.Start), ops[i].End.Time.Sub(t.Start))
	}
	t.grow(ops)
	for _, p := range t.Phases {
		p.rollUp()
		t.Unfinished += p.Unfinished
	}
	if !opts.Unfolded {
		t.Phases = fold(t.Phases, mostAlike)
	}
	return t
}

// grow hangs a phase for each operation under that of its parent.
func (t *Timeline) grow(ops []trace.Operation) {
	type branch struct {
		phases *[]*Phase
		depth  int
	}
	branches := map[trace.OpID]branch{}
	orphans, tooDeep := 0, 0
	for i := range ops {
		b, ok := branches[ops[i].Parent]
		if !ok {
			b = (branch{&t.Phases, 1})
			if ops[i].Parent != 0 {
				orphans++
			}
		}
		p := t.newPhase(&ops[i])
		*b.phases = append(*b.phases, p)
		if b.depth > maxDepth {
			tooDeep++
		} else {
			b = branch{&p.Children, b.depth + 1}
		}
		if p.ID != 0 {
			branches[p.ID] = b
		}
	}
	if orphans > 0 {
		t.Caveats = append(t.Caveats, "shown at the top level, with no parent in the trace: "+words.PlainPlural(orphans, "operation"))
	}
	if tooDeep > 0 {
		t.Caveats = append(t.Caveats, fmt.Sprintf("shown side by side, below level %d: %s", maxDepth, words.PlainPlural(tooDeep, "operation")))
	}
}

func (t *Timeline) newPhase(op *trace.Operation) *Phase {
	p := &Phase{
		ID: op.ID, Name: op.Name, Count: 1, Status: op.Status, Instant: op.Instant,
		Ticks: trace.TickRange{First: op.Begin.Tick, Last: max(op.Begin.Tick, op.End.Tick)},
		Begin: op.Begin.Time.Sub(t.Start), Tags: map[string]string{}, Sums: map[string]float64{},
	}
	p.End = addDurations(p.Begin, op.Duration())
	if op.Status == trace.Unfinished && !op.Instant {
		p.End, p.Unfinished = t.Duration, 1
	}
	p.Total = p.End - p.Begin
	maps.Copy(p.Tags, op.Begin.Tags)
	maps.Copy(p.Tags, op.End.Tags)
	return p
}

func (p *Phase) rollUp() {
	for _, child := range p.Children {
		child.rollUp()
		p.Unfinished += child.Unfinished
		addSums(p.Sums, child.Sums)
	}
	for key, text := range p.Tags {
		if x, ok := quantity(key, text); ok {
			p.Sums[key] = x
		}
	}
	// Children may overlap each other and outlast their parent.
	slices.SortStableFunc(p.Children, func(a, b *Phase) int { return cmp.Compare(a.Begin, b.Begin) })
	p.Self = p.Total
	covered := p.Begin
	for _, child := range p.Children {
		if from, to := max(child.Begin, covered), min(child.End, p.End); from < to {
			p.Self, covered = p.Self-(to-from), to
		}
	}
}

// quantity returns the value of a tag that is to be summed.
func quantity(key, text string) (float64, bool) {
	if key == "name" || key == "index" || key == "id" || strings.HasSuffix(key, "_id") {
		return 0, false
	}
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil && isFinite(x)
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// clampFinite keeps an overflow out of JSON, which cannot spell it.
func clampFinite(x float64) float64 { return max(-math.MaxFloat64, min(x, math.MaxFloat64)) }

func addSums(sums, more map[string]float64) {
	for key, x := range more {
		sums[key] = clampFinite(sums[key] + x)
	}
}

func addDurations(a, b time.Duration) time.Duration { return a + min(b, math.MaxInt64-a) }

// fold replaces each set of more than most like siblings with one phase, at
// every level.
func fold(siblings []*Phase, most int) []*Phase {
	type likeness struct {
		name, label         string
		status              trace.Status
		instant, unfinished bool
	}
	like := func(p *Phase) likeness {
		return likeness{p.Name, p.Tags["name"], p.Status, p.Instant, p.Unfinished > 0}
	}
	alike := map[likeness][]*Phase{}
	for _, p := range siblings {
		alike[like(p)] = append(alike[like(p)], p)
	}
	var kept []*Phase
	for _, p := range siblings {
		switch group := alike[like(p)]; {
		case len(group) <= most:
			p.Children = fold(p.Children, mostAlike)
		case p == group[0]:
			for _, other := range group[1:] {
				p.absorb(other)
			}
			p.Children = fold(p.Children, 1)
		default:
			continue
		}
		kept = append(kept, p)
	}
	return kept
}

func (p *Phase) absorb(q *Phase) {
	p.Count, p.Unfinished = p.Count+q.Count, p.Unfinished+q.Unfinished
	p.Ticks = trace.TickRange{First: min(p.Ticks.First, q.Ticks.First), Last: max(p.Ticks.Last, q.Ticks.Last)}
	p.Begin, p.End = min(p.Begin, q.Begin), max(p.End, q.End)
	p.Total, p.Self = addDurations(p.Total, q.Total), addDurations(p.Self, q.Self)
	maps.DeleteFunc(p.Tags, func(key, text string) bool { return q.Tags[key] != text })
	addSums(p.Sums, q.Sums)
	p.Children = append(p.Children, q.Children...)
}
