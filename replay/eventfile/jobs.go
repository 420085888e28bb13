package eventfile

import (
	"errors"
	"strconv"
	"strings"

	"github.com/systole/systole/internal/sheet"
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
func (s *store) mark(e *storedEvent) {
	switch {
	case !e.HasJob || s.skipped[colJob]:
		e.stream.Mark(e.tick)
	case !e.HasParent || s.skipped[colParent]:
		e.stream.MarkJob(e.tick, e.Job)
	default:
		e.stream.MarkChild(e.tick, e.Job, e.Parent)
	}
}
