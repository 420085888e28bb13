// Package eventfile writes events as text, and makes traces from text.
//
// [Dump] prints a trace as aligned columns, JSON Lines or CSV. [Import] reads
// the last two back, or line protocol, from systole or from any other
// simulator, so that its events can be compared with a run's.
package eventfile

import (
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/systole/systole/trace"
)

// A Format is a way to print events.
type Format uint8

// The formats.
const (
	Text  Format = iota // aligned columns, for people
	JSONL               // one JSON object on each line
	CSV                 // a header, then one row for each event
)

var formatNames = []string{"text", "jsonl", "csv"}

// String returns the name of f, such as "jsonl".
func (f Format) String() string {
	if int(f) >= len(formatNames) {
		return fmt.Sprintf("format %d", uint8(f))
	}
	return formatNames[f]
}

// MarshalText writes the name of f.
func (f Format) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText reads the name of a format.
func (f *Format) UnmarshalText(text []byte) error {
	i := slices.Index(formatNames, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("unknown format %q; use one of %s", text, strings.Join(formatNames, ", "))
	}
	*f = Format(i)
	return nil
}

// Dump prints the events of r that f selects, as [Write] does. If f names no
// kinds, those are inject, compute and eject.
func Dump(w io.Writer, r *trace.Reader, f trace.Filter, format Format) error {
	if len(f.Kinds) == 0 {
		f.Kinds = []trace.Kind{trace.Inject, trace.Compute, trace.Eject}
	}
	return Write(w, r.Events(f), format)
}

// Write prints events in constant memory, and buffers for itself. If events
// ends in an error, Write prints all that came before and then returns it.
func Write(w io.Writer, events iter.Seq2[*trace.Event, error], format Format) error {
	const flushAt = 1 << 16
	b := make([]byte, 0, 2*flushAt)
	var appendEvent func([]byte, *trace.Event) []byte
	switch format {
	case Text:
		var columns textColumns
		events, appendEvent = columns.measureAhead(events), columns.appendEvent
	case JSONL:
		appendEvent = appendJSONLine
	case CSV:
		b, appendEvent = append(b, strings.Join(columnNames[:], ",")+"\n"...), appendCSVRow
	default:
		return fmt.Errorf("unknown %v", format)
	}
	var readErr error
	for e, err := range events {
		readErr = err
		if err != nil {
			break
		}
		b = appendEvent(b, e)
		if len(b) >= flushAt {
			if _, err := w.Write(b); err != nil {
				return err
			}
			b = b[:0]
		}
	}
	if len(b) > 0 {
		if _, err := w.Write(b); err != nil {
			return err
		}
	}
	return readErr
}
