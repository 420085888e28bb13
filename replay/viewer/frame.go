package viewer

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"iter"
	"slices"

	"github.com/systole/systole/domainflow/debug"
	"github.com/systole/systole/trace"
)

// mostFrameEvents bounds what a browser is sent of one tick.
const mostFrameEvents = 1 << 22

var valueKinds = []trace.Kind{trace.Inject, trace.Compute, trace.Eject}

type frameHead struct {
	Events  int         `json:"events"`
	Omitted int         `json:"omitted"`
	Jobs    []int64     `json:"jobs,omitempty"` // by queue
	Differs []differing `json:"differs,omitempty"`
	Unknown []int       `json:"unknown,omitempty"` // the events whose value has an x or a z
	Gaps    []gap       `json:"gaps,omitempty"`    // for a page that has no survey yet
}

// A differing event has another value in the run compared with.
type differing struct {
	Event int    `json:"event"` // its place in the frame
	Other string `json:"other"`
}

func inTick(tick uint64) trace.Filter {
	return trace.Filter{Ticks: &trace.TickRange{First: tick, Last: tick}, Kinds: valueKinds}
}

type rowSeq = iter.Seq2[*trace.Row, error]

// frame seeks one tick, and encodes it.
func (s *subject) frame(ctx context.Context, tick uint64) ([]byte, error) {
	jobs, err := s.jobsAt(ctx, tick)
	if err != nil && !trace.IsDamage(err) {
		return nil, err
	}
	changes, err := s.changesIn(*inTick(tick).Ticks)
	if err != nil {
		return nil, err
	}
	return s.encodeFrame(ctx, tick, s.events.Rows(inTick(tick)), changes, jobs)
}

// encodeFrame encodes one tick, at little more than eight bytes an event. Numbers are
// little-endian, and 32 bits wide except for values.
//
//	frame = length of head, head as JSON, rows
//	row   = series, count, first coordinates, their steps, values
//
// The coordinates are those of [ranksOf].
func (s *subject) encodeFrame(ctx context.Context, tick uint64, rows rowSeq, changes debug.Changes, jobs []int64) ([]byte, error) {
	head := frameHead{Jobs: jobs}
	var body []byte
	for row, err := range rows {
		if trace.IsDamage(err) {
			head.Gaps = damageGaps(s.events, inTick(tick).Ticks, s.growing)
			break
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		if head.Events+row.Len() > mostFrameEvents {
			head.Omitted += row.Len()
			continue
		}
		head.Differs = appendDiffering(head.Differs, changes, row, head.Events)
		if row.Value(0).IsUnknown() {
			head.Unknown = append(head.Unknown, head.Events)
		}
		head.Events += row.Len()
		body = appendRow(body, row, ranksOf(&s.events.Series()[row.Series]))
	}
	text, err := json.Marshal(head)
	return slices.Concat(binary.LittleEndian.AppendUint32(nil, uint32(len(text))), text, body), err
}

// appendDiffering lists a row's changed events, numbering them from first.
func appendDiffering(list []differing, changes debug.Changes, row *trace.Row, first int) []differing {
	if changes.Len() == 0 {
		return list
	}
	for e := range row.Events() {
		if want, changed := changes.Want(e); changed {
			list = append(list, differing{first, want.String()})
		}
		first++
	}
	return list
}

func (s *subject) jobsAt(ctx context.Context, tick uint64) ([]int64, error) {
	if events := s.events.Info().Events; events.Arrival+events.Completion == 0 {
		return nil, nil // without waiting for the survey
	}
	found, err := s.survey()
	if err != nil {
		return nil, err
	}
	return found.queues.jobsAt(ctx, tick)
}

func appendRow(b []byte, row *trace.Row, ranks [4]int) []byte {
	le := binary.LittleEndian
	b = le.AppendUint32(le.AppendUint32(b, uint32(row.Series)), uint32(row.Len()))
	e, step := &row.First, &row.Step
	for i, c := range [...]*trace.Coord{&e.PE, &e.Point, &e.Element.Index, &e.To.Index, &step.PE, &step.Point, &step.Element, &step.To} {
		var coords [trace.MaxRank]int32
		copy(coords[:], c.Slice())
		for _, x := range coords[:ranks[i%4]] {
			b = le.AppendUint32(b, uint32(x))
		}
	}
	b = slices.Grow(b, 8*row.Len())
	for _, bits := range row.Bits() {
		b = le.AppendUint64(b, bits)
	}
	return b
}
