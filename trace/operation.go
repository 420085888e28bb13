package trace

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// An OpID identifies an operation within a trace. The zero OpID is none.
type OpID uint64

// A Moment is the beginning or the end of an operation, or an instant.
type Moment struct {
	Tick    uint64            `json:"tick"`
	Time    time.Time         `json:"time"` // when recording, now if left zero
	Tags    map[string]string `json:"tags,omitempty"`
	Payload []byte            `json:"payload,omitempty"`
}

// An Operation is a named stretch of the host's work, or an instant in it.
type Operation struct {
	ID      OpID   `json:"id"`
	Parent  OpID   `json:"parent,omitempty"`
	Name    string `json:"name"`
	Instant bool   `json:"instant,omitempty"` // it has only Begin
	Status  Status `json:"status"`            // Unfinished if it never ended
	Begin   Moment `json:"begin"`
	End     Moment `json:"end,omitzero"`
}

// Duration returns the wall time from beginning to end, or 0 if there is no end.
func (o *Operation) Duration() time.Duration {
	if o.End.Time.IsZero() {
		return 0
	}
	return max(o.End.Time.Sub(o.Begin.Time), 0)
}

const (
	eventBegin   = "begin"
	eventEnd     = "end"
	eventInstant = "instant"

	maxOperationBytes = 1 << 20
)

// operationRecord is the payload of an operation chunk.
type operationRecord struct {
	Event  string `json:"event"`
	ID     OpID   `json:"id"`
	Parent OpID   `json:"parent,omitempty"`
	Name   string `json:"name,omitempty"`
	Status Status `json:"status,omitempty"`
	Moment
}

// Begin starts an operation inside parent, which may be 0. It returns once the
// sink has the record, so a trace shows what was running when its process died.
// That makes operations fit for phases of work and not for the event path.
func (r *Recorder) Begin(name string, parent OpID, at Moment) OpID {
	return r.operate(&operationRecord{Event: eventBegin, Parent: parent, Name: name, Moment: at})
}

// End ends an operation, as [Completed], [Failed] or [Cancelled].
func (r *Recorder) End(id OpID, status Status, at Moment) {
	r.operate(&operationRecord{Event: eventEnd, ID: id, Status: status, Moment: at})
}

// Instant records a named moment inside parent, which may be 0.
func (r *Recorder) Instant(name string, parent OpID, at Moment) {
	r.operate(&operationRecord{Event: eventInstant, Parent: parent, Name: name, Moment: at})
}

func (r *Recorder) operate(rec *operationRecord) OpID {
	if r == nil {
		return 0
	}
	if rec.Time.IsZero() {
		rec.Time = time.Now()
	}
	r.sinkMu.Lock()
	defer r.sinkMu.Unlock()
	if rec.Event != eventEnd {
		rec.ID = r.lastOp + 1
	}
	encoded, err := r.encodeOperation(rec)
	if err != nil {
		r.misuse(fmt.Errorf("trace: %s of operation %.40q: %w", rec.Event, cmp.Or(rec.Name, fmt.Sprint(rec.ID)), err))
		return 0
	}
	r.lastOp = max(r.lastOp, rec.ID)
	delete(r.open, rec.ID)
	if rec.Event == eventBegin {
		r.open[rec.ID] = true
	}
	if r.flight != nil {
		r.flight.keepOperation(rec, encoded)
	} else if r.sink != nil && r.sinkErr() == nil {
		r.sink.bytes(chunkOperation, encoded)
		r.failSink(r.sink.err)
	}
	return rec.ID
}

func (r *Recorder) encodeOperation(rec *operationRecord) ([]byte, error) {
	switch ends := rec.Event == eventEnd; {
	case r.isClosed():
		return nil, fmt.Errorf("recorder %w", ErrClosed)
	case ends && !r.open[rec.ID]:
		return nil, errors.New("it is not running")
	case ends && (rec.Status == Unfinished || !statusNames.valid(rec.Status)):
		return nil, fmt.Errorf("it cannot end as %v", rec.Status)
	case !ends && rec.Name == "":
		return nil, errors.New("it has no name")
	case rec.Parent > r.lastOp:
		return nil, fmt.Errorf("there is no parent %d", rec.Parent)
	}
	encoded, err := json.Marshal(rec)
	if len(encoded) > maxOperationBytes {
		return nil, fmt.Errorf("its record takes %d bytes, more than %d", len(encoded), maxOperationBytes)
	}
	return encoded, err
}

// Operations returns the trace's operations in the order they began. From a cut
// or damaged trace it returns those that are sound, and an error. A parent comes
// before its children, but may have been lost.
func (r *Reader) Operations() ([]Operation, error) {
	var log operationLog
	err := r.eachPayload(chunkOperation, log.decode)
	slices.SortFunc(log.ops, func(a, b Operation) int { return cmp.Compare(a.ID, b.ID) })
	return log.ops, err
}

// An operationLog pairs the records of operations.
type operationLog struct {
	ops   []Operation
	place map[OpID]int
}

func (l *operationLog) decode(payload []byte) bool {
	var rec operationRecord
	if len(payload) > maxOperationBytes || json.Unmarshal(payload, &rec) != nil || rec.Parent >= rec.ID {
		return false
	}
	at, begun := l.place[rec.ID]
	switch {
	case rec.Event == eventEnd && !begun: // its beginning was in a damaged chunk
	case rec.Event == eventEnd && l.ops[at].Status == Unfinished && rec.Status != Unfinished:
		l.ops[at].Status, l.ops[at].End = rec.Status, rec.Moment
	case !begun && (rec.Event == eventBegin || rec.Event == eventInstant):
		op := Operation{ID: rec.ID, Parent: rec.Parent, Name: rec.Name, Begin: rec.Moment}
		if rec.Event == eventInstant {
			op.Instant, op.Status = true, Completed
		}
		if l.place == nil {
			l.place = map[OpID]int{}
		}
		l.place[rec.ID], l.ops = len(l.ops), append(l.ops, op)
	default:
		return false
	}
	return true
}
