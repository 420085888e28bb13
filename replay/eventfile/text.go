package eventfile

import (
	"iter"
	"strconv"
	"unicode/utf8"

	"github.com/systole/systole/trace"
)

const (
	// lookAhead is how many events set the widths before any is printed.
	lookAhead = 4096
	// widestColumn keeps one long name from pushing every later line apart.
	widestColumn = 40
)

// textColumns holds the width of each column, which only grows.
type textColumns struct {
	tick, kind, domain, pe, name, element int
}

// measureAhead passes events on, after fitting the columns to the first of them.
func (c *textColumns) measureAhead(events iter.Seq2[*trace.Event, error]) iter.Seq2[*trace.Event, error] {
	return func(yield func(*trace.Event, error) bool) {
		var held []trace.Event
		var scratch []byte
		release := func() bool {
			for i := range held {
				if !yield(&held[i], nil) {
					return false
				}
			}
			held = nil
			return true
		}
		seen := 0
		for e, err := range events {
			seen++
			if err == nil && seen <= lookAhead {
				held, scratch = append(held, *e), c.appendEvent(scratch[:0], e)
			} else if !release() || !yield(e, err) {
				return
			}
		}
		release()
	}
}

// appendEvent appends a line such as
//
//	tick 4 eject   [1][3] a(1,1,3) A(1,1) 3, to Aprime(1,1)
func (c *textColumns) appendEvent(b []byte, e *trace.Event) []byte {
	b = append(b, "tick "...)
	b = pad(strconv.AppendUint(b, e.Tick, 10), len(b), &c.tick)
	b = pad(append(b, e.Kind.String()...), len(b), &c.kind)
	if e.Domain != "" || c.domain > 0 {
		b = pad(appendVisible(b, e.Domain), len(b), &c.domain)
	}
	if !e.Kind.HasValue() {
		return append(appendResource(b, &e.Resource), '\n')
	}
	b = pad(e.PE.AppendPE(b), len(b), &c.pe)
	b = pad(appendElement(b, e.Re, &e.Point, appendVisible), len(b), &c.name)
	b = pad(appendElement(b, e.Element.Name, &e.Element.Index, appendVisible), len(b), &c.element)
	b = e.Value.Append(b)
	if e.To.Name != "" {
		b = appendElement(append(b, ", to "...), e.To.Name, &e.To.Index, appendVisible)
	}
	return append(b, '\n')
}

// pad ends the cell that starts at b[start], widening its column if need be.
func pad(b []byte, start int, width *int) []byte {
	const spaces = "                                         "
	n := len(b) - start
	for _, c := range b[start:] {
		if !utf8.RuneStart(c) {
			n--
		}
	}
	*width = max(*width, min(n, widestColumn))
	return append(b, spaces[:max(*width-n, 0)+1]...)
}

func appendResource(b []byte, r *trace.Resource) []byte {
	if r.Kind != "" {
		b = append(appendVisible(b, r.Kind), ' ')
	}
	b = appendVisible(b, r.Name)
	if r.Name == "" {
		return r.PE.AppendPE(b)
	}
	if r.PE.Rank() > 0 {
		return r.PE.AppendPE(append(b, " at "...))
	}
	return b
}
