package eventfile

import (
	"strconv"
	"unicode/utf8"

	"github.com/systole/systole/internal/terminal"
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

// appendEvent appends a line such as
//
//	tick 4 eject   [1][3] a(1,1,3) A(1,1) 3, to Aprime(1,1)
func (c *textColumns) appendEvent(b []byte, e entry) []byte {
	b = append(b, "tick "...)
	b = pad(strconv.AppendUint(b, e.Tick, 10), len(b), &c.tick)
	b = pad(append(b, e.Kind.String()...), len(b), &c.kind)
	if e.Domain != "" || c.domain > 0 {
		b = pad(appendVisible(b, e.Domain), len(b), &c.domain)
	}
	if !e.Kind.HasValue() {
		b = appendResource(b, &e.Resource)
		if e.HasJob {
			b = strconv.AppendUint(append(b, ", job "...), e.Job, 10)
		}
		if e.HasParent {
			b = strconv.AppendUint(append(b, ", parent "...), e.Parent, 10)
		}
		return append(b, '\n')
	}
	b = pad(e.PE.AppendPE(b), len(b), &c.pe)
	b = pad(appendElement(b, e.Re, &e.Point, appendVisible), len(b), &c.name)
	b = pad(appendElement(b, e.Element.Name, &e.Element.Index, appendVisible), len(b), &c.element)
	b = e.appendValue(b)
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

func appendVisible(b []byte, name string) []byte { return append(b, terminal.Escape(name)...) }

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
