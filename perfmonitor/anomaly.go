package perfmonitor

import (
	"fmt"

	"github.com/systole/systole/trace"
)

// An AnomalyKind says which rule a call broke.
type AnomalyKind uint8

// The kinds of anomaly.
const (
	NoArrival            AnomalyKind = iota + 1 // a completion while no job, or none with its id, was open
	BeforeArrival                               // a completion stamped before its job's arrival
	ArrivalOutOfOrder                           // an arrival stamped before the previous one
	CompletionOutOfOrder                        // a completion stamped before the previous one
)

// String describes k in a few words.
func (k AnomalyKind) String() string {
	switch k {
	case NoArrival:
		return "completion with no arrival"
	case BeforeArrival:
		return "completion before its arrival"
	case ArrivalOutOfOrder:
		return "arrival out of order"
	case CompletionOutOfOrder:
		return "completion out of order"
	}
	return fmt.Sprintf("anomaly %d", uint8(k))
}

// An Anomaly is a call that broke the monitor's rules. It still counts as an
// arrival or a completion. A stamp that is too early is moved up to the earliest
// that would have been right, and a completion with no arrival takes no time.
//
// Calls with ids are out of order only when the ticks they name have long been
// counted, and their latencies stay exact even then.
type Anomaly struct {
	Kind     AnomalyKind
	Resource trace.Resource
	Tick     uint64 // the stamp given
	Earliest uint64 // the stamp used in its place
	Job      uint64 // the id given, if HasJob
	HasJob   bool
}

// String describes a, as in "disk: arrival out of order at tick 3, taken as 5".
func (a Anomaly) String() string {
	text := fmt.Sprintf("%s: %v at tick %d", Label(a.Resource), a.Kind, a.Tick)
	if a.HasJob {
		text += fmt.Sprintf(" for job %d", a.Job)
	}
	if a.Earliest != a.Tick {
		text += fmt.Sprintf(", taken as %d", a.Earliest)
	}
	return text
}
