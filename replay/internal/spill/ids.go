package spill

import (
	"encoding/binary"

	"github.com/systole/systole/trace"
)

// IDs are those of an arrival or a completion, as in [trace.Event].
type IDs struct {
	Job, Parent       uint64
	HasJob, HasParent bool
}

// AppendIDs ends a record with an event's job and parent, as far as it has them.
func AppendIDs(record []byte, e *trace.Event) []byte {
	if e.HasJob {
		record = binary.AppendUvarint(record, e.Job)
	}
	if e.HasJob && e.HasParent {
		record = binary.AppendUvarint(record, e.Parent)
	}
	return record
}

// ReadIDs reads what [AppendIDs] appended.
func ReadIDs(rest []byte) IDs {
	job, jobBytes := binary.Uvarint(rest)
	parent, parentBytes := binary.Uvarint(rest[jobBytes:])
	return IDs{Job: job, Parent: parent, HasJob: jobBytes > 0, HasParent: parentBytes > 0}
}
