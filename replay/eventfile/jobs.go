package eventfile

import (
	"errors"
	"strconv"
	"strings"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/replay/internal/spill"
	"github.com/systole/systole/trace"
)

// parseIDs gives a row's event its job and parent. Logs use those two names for
// other things too, so a column with anything but ids is skipped, and not refused.
func (im *importer) parseIDs(r *row, e *trace.Event) {
	e.Job, e.HasJob = im.parseID(r, colJob, e.Kind)
	e.Parent, e.HasParent = im.parseID(r, colParent, e.Kind)
	if e.HasParent && !e.HasJob {
		e.HasParent = false
		im.notes.Addf(r.cells[colParent].Pos, "skipped the parents of events that have no job")
	}
}

func (im *importer) parseID(r *row, c column, kind trace.Kind) (id uint64, ok bool) {
	cell := r.cells[c]
	if cell.Text == "" || im.store.skipped[c] {
		return 0, false
	}
	if kind.HasValue() {
		im.notes.Addf(cell.Pos, "skipped the jobs and parents of values; only arrivals and completions have them")
		return 0, false
	}
	id, err := parseJobID(cell.Text, im.delimiter)
	if err != nil {
		im.store.skipped[c] = true
		im.notes.Addf(cell.Pos, "skipped every "+columnNames[c]+", since %s %v", sheet.Quote(cell.Text), err)
	}
	return id, err == nil
}

func parseJobID(text string, delimiter byte) (id uint64, err error) {
	if digits, isHex := strings.CutPrefix(strings.ToLower(text), "0x"); isHex {
		id, err = strconv.ParseUint(digits, 16, 64)
	} else {
		id, err = parseTick(text, delimiter)
	}
	if err != nil && !errors.Is(err, errRounded) {
		err = errors.New("is not an id: a whole number below 2^64, in decimal or after 0x")
	}
	return id, err
}

// mark records an arrival or a completion, with the ids that were not skipped.
func (s *store) mark(e *storedEvent, order *markOrder) {
	if !e.HasJob || s.skipped[colJob] {
		e.stream.Mark(e.tick)
		return
	}
	m := jobMark{e.stream, e.IDs}
	m.HasParent = m.HasParent && !s.skipped[colParent]
	order.add(&e.Series, m)
}

// A jobMark is an arrival or a completion with an id.
type jobMark struct {
	stream *trace.Stream
	spill.IDs
}

func (m jobMark) record(tick uint64) {
	if m.HasParent {
		m.stream.MarkChild(tick, m.Job, m.Parent)
	} else {
		m.stream.MarkJob(tick, m.Job)
	}
}

// A markOrder records a job's arrival before its completion, as a monitor needs
// them. A log may have them the other way round if the job took no time, so the
// completion of a job that is not open waits for the end of its tick.
type markOrder struct {
	tick    uint64
	open    map[trace.Resource]map[uint64]int // how many jobs have each id
	waiting []waitingMark
}

type waitingMark struct {
	jobMark
	open map[uint64]int // the jobs at its resource
}

// reach moves on to the tick of the next event.
func (o *markOrder) reach(tick uint64) {
	if tick != o.tick {
		o.release()
		o.tick = tick
	}
}

func (o *markOrder) add(series *trace.Series, m jobMark) {
	open := o.open[series.Resource]
	if open == nil {
		open = map[uint64]int{}
		o.open[series.Resource] = open
	}
	switch {
	case series.Kind == trace.Arrival:
		open[m.Job]++
	case open[m.Job] == 0:
		o.waiting = append(o.waiting, waitingMark{m, open})
		return
	default:
		closeJob(open, m.Job)
	}
	m.record(o.tick)
}

// release records the completions that wait.
func (o *markOrder) release() {
	for _, m := range o.waiting {
		closeJob(m.open, m.Job)
		m.record(o.tick)
	}
	o.waiting = o.waiting[:0]
}

func closeJob(open map[uint64]int, job uint64) {
	if open[job] > 1 {
		open[job]--
	} else {
		delete(open, job)
	}
}
