// Package eventfile writes events as text, and makes traces from text.
//
// [Dump] prints a trace as aligned columns, JSON Lines or CSV. [Import] reads
// the last two back, or line protocol, from systole or from any other
// simulator, so that its events can be compared with a run's. With [ImportOptions] it
// also reads what RTL writes: a VCD waveform, or a log with no lattice points.
package eventfile

import (
	"cmp"
	"context"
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

// Dump is [DumpOptions.Dump] with a filter and a format.
func Dump(w io.Writer, r *trace.Reader, f trace.Filter, format Format) error {
	return DumpOptions{Filter: f, Format: format}.Dump(context.Background(), w, r)
}

// DumpOptions say which events to print, and how.
type DumpOptions struct {
	// Filter selects the events. If it names no kinds, those are inject, compute
	// and eject, unless it selects by job or resource.
	Filter trace.Filter
	Format Format
	// Hex prints the bits of each value in its own type, such as 0xfffe for an
	// int16 of -2. A host's value that its type cannot hold stays in decimal.
	Hex bool
}

// Dump prints events of r as [Write] does. If r follows a growing trace, Dump
// prints events as they come, and returns when the trace ends.
func (o DumpOptions) Dump(ctx context.Context, w io.Writer, r *trace.Reader) error {
	p, err := newPrinter(w, o.Format)
	if err != nil {
		return err
	}
	if len(o.Filter.Kinds)+len(o.Filter.Jobs)+len(o.Filter.Resources) == 0 {
		o.Filter.Kinds = []trace.Kind{trace.Inject, trace.Compute, trace.Eject}
	}
	rows := r.Rows(o.Filter)
	if r.Growing() {
		rows = r.FollowRows(ctx, o.Filter, p.flush)
	}
	for row, err := range rows {
		if err := cmp.Or(err, p.err, ctx.Err()); err != nil {
			return cmp.Or(p.flush(), err)
		}
		for e := range row.Events() {
			if o.Hex {
				p.print(inHex(e, r.Series()[row.Series].Type))
			} else {
				p.print(entry{Event: e})
			}
		}
	}
	return p.flush()
}

// Write prints events in constant memory, and buffers for itself. If events
// ends in an error, Write prints all that came before and then returns it.
func Write(w io.Writer, events iter.Seq2[*trace.Event, error], format Format) error {
	p, err := newPrinter(w, format)
	if err != nil {
		return err
	}
	for e, err := range events {
		if err != nil || p.err != nil {
			return cmp.Or(p.flush(), err)
		}
		p.print(entry{Event: e})
	}
	return p.flush()
}

const flushAt = 1 << 16

// A printer buffers the lines of events.
type printer struct {
	w           io.Writer
	b           []byte
	err         error // the writer's first
	appendEvent func([]byte, entry) []byte
	// While measuring, entries are held back, so that columns fit them all from the first line.
	measuring bool
	held      []entry
}

func newPrinter(w io.Writer, format Format) (*printer, error) {
	p := &printer{w: w, b: make([]byte, 0, 2*flushAt)}
	switch format {
	case Text:
		p.appendEvent = new(textColumns).appendEvent
		p.measuring = true
	case JSONL:
		p.appendEvent = appendJSONLine
	case CSV:
		p.appendEvent = appendCSVRow
		p.b = append(p.b, strings.Join(columnNames[:colTime], ",")+"\n"...)
	default:
		return nil, fmt.Errorf("unknown %v", format)
	}
	return p, nil
}

func (p *printer) print(e entry) {
	if p.measuring {
		p.appendEvent(p.b, e)
		e.Event = new(*e.Event)
		p.held = append(p.held, e)
	} else {
		p.b = p.appendEvent(p.b, e)
	}
	if len(p.b) >= flushAt || len(p.held) == lookAhead {
		_ = p.flush() // the error is kept
	}
}

func (p *printer) flush() error {
	held := p.held
	p.held = nil
	p.measuring = p.measuring && len(held) == 0
	for _, e := range held {
		p.print(e)
	}
	if len(p.b) > 0 && p.err == nil {
		_, p.err = p.w.Write(p.b)
	}
	p.b = p.b[:0]
	return p.err
}
