package replay

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/systole/systole/trace"
)

// maxWidth is the most coordinates an event has: its PE's, point's, element's
// and destination's, always in that order.
const maxWidth = 4 * trace.MaxRank

// A template is the text that the lines of a series share, checked and escaped,
// with holes for the numbers. Series that differ only in ways that a line does
// not show share one template.
type template struct {
	shape     trace.Series // see shapeOf
	id        uint64
	holes     []hole
	rest      string // between the last hole and the value
	repeatKey string // dup or lane, if its lines may need one
	maxBytes  int    // of a line
}

// A hole is a number in a line, and the text before it.
type hole struct {
	before string
	fill   int // the index of a coordinate, or one of the constants below
}

const (
	fillTick   = -1 - iota
	fillRepeat // the tag repeatKey, which is left out when it would be 0
	fillSub    // the tag sub, likewise
)

// shapeOf reduces a series to what its lines show.
func shapeOf(s trace.Series) trace.Series {
	if s.Kind.HasValue() {
		s.Type = trace.Float64
		s.PERank = max(s.PERank, 1)
		if s.Element == "" {
			s.Element, s.ElementRank = s.Re, s.PointRank
		}
	}
	return s
}

func (t *template) pointAt() int   { return t.shape.PERank }
func (t *template) elementAt() int { return t.pointAt() + t.shape.PointRank }
func (t *template) toAt() int      { return t.elementAt() + t.shape.ElementRank }
func (t *template) width() int     { return t.toAt() + t.shape.ToRank }

// A templateBuilder writes a template from left to right, and keeps the first error.
type templateBuilder struct {
	*template
	err error
}

func (p *plan) newTemplate(shape trace.Series, id uint64) (*template, error) {
	b := templateBuilder{template: &template{shape: shape, id: id}}
	switch {
	case !shape.Kind.HasValue():
		b.jobLine(p)
	case p.Schema == Compact:
		b.compactLine(p)
	default:
		b.elementLine(p)
	}
	const maxNumber, maxValueAndTime, maxIDs = 20, 64, 64
	b.maxBytes = len(b.rest) + len(b.repeatKey) + len(keySub) + len(",=,=") + maxValueAndTime
	if !shape.Kind.HasValue() {
		b.maxBytes += maxIDs
	}
	for _, h := range b.holes {
		b.maxBytes += len(h.before) + maxNumber
	}
	return b.template, b.err
}

// Each of the three sorts of line lists its tags in order of key, as line protocol asks.

func (b *templateBuilder) elementLine(p *plan) {
	s := &b.shape
	b.element("element", s.Element, b.elementAt(), s.ElementRank, inMeasurement)
	b.tag(keyDomain, "domain", s.Domain)
	b.repeat(keyDup)
	b.tag(keyKind, "kind", s.Kind.String())
	b.text(",", keyPoint, "=(")
	b.coords(b.pointAt(), s.PointRank, `\,`)
	b.text("),", keyPE, "=")
	b.pe()
	b.tag(keyRe, "recurrence", s.Re)
	b.tag(keyRun, "run id", p.run)
	b.sub(p)
	if s.To != "" {
		b.text(",", keyTo, "=")
		b.element("destination", s.To, b.toAt(), s.ToRank, inTag)
	}
	b.text(" ")
	if p.tickLength > 0 {
		b.integer(keyTick, fillTick)
		b.text(",")
	}
}

func (b *templateBuilder) compactLine(p *plan) {
	s := &b.shape
	b.text(eventTable)
	b.tag(keyDomain, "domain", s.Domain)
	if p.Tag == TagElement {
		b.text(",", keyElement, "=")
		b.element("element", s.Element, b.elementAt(), s.ElementRank, inTag)
	}
	b.tag(keyKind, "kind", s.Kind.String())
	if p.tickLength > 0 {
		b.repeat(keyLane)
	}
	if p.Tag == TagPE {
		b.text(",", keyPE, "=")
		b.pe()
	}
	b.tag(keyRe, "recurrence", s.Re)
	b.tag(keyRun, "run id", p.run)
	b.sub(p)
	b.text(" ")
	if p.Tag != TagElement {
		b.text(keyElement, `="`)
		b.element("element", s.Element, b.elementAt(), s.ElementRank, inString)
		b.text(`",`)
	}
	if p.Tag != TagPE {
		b.text(keyPE, `="`)
		b.pe()
		b.text(`",`)
	}
	for i, key := range indexKeys(&p.info.Run, s.Domain, s.PointRank) {
		b.integer(key, b.pointAt()+i)
		b.text(",")
	}
	if s.To != "" {
		b.text(keyTo, `="`)
		b.element("destination", s.To, b.toAt(), s.ToRank, inString)
		b.text(`",`)
	}
	b.integer(keyTick, fillTick)
	b.text(",")
}

func (b *templateBuilder) jobLine(p *plan) {
	r := &b.shape.Resource
	b.text(jobTable)
	b.tag(keyDomain, "domain", r.Domain)
	b.tag(keyKind, "kind", b.shape.Kind.String())
	if p.Schema == Element || p.tickLength > 0 {
		b.repeat(keyLane)
	}
	b.tag(keyPE, "PE", placeOf(r))
	b.tag(keyResource, "resource", r.Name)
	b.tag(keyResourceKind, "kind of resource", r.Kind)
	b.tag(keyRun, "run id", p.run)
	b.tag(keySchema, "schema", p.Schema.String())
	b.sub(p)
	b.text(" ")
	b.integer(keyTick, fillTick)
	if servers := b.shape.Servers; servers != 0 {
		b.text(",", keyServers, "=", strconv.Itoa(int(servers)), "i")
	}
}

// placeOf returns the PE of a resource, or "" if it has none.
func placeOf(r *trace.Resource) string {
	if r.PE.Rank() == 0 {
		return ""
	}
	return r.PE.PEString()
}

func (b *templateBuilder) text(parts ...string) { b.rest += strings.Join(parts, "") }

func (b *templateBuilder) hole(fill int) {
	b.holes = append(b.holes, hole{b.rest, fill})
	b.rest = ""
}

func (b *templateBuilder) escaped(what, name string, at place) string {
	text, err := escapeName(what, name, at)
	b.err = cmp.Or(b.err, err)
	return text
}

// tag adds a tag, unless it has no value.
func (b *templateBuilder) tag(key, what, value string) {
	if value != "" {
		b.text(",", key, "=", b.escaped(what, value, inTag))
	}
}

// repeat adds the tag that tells apart points that are otherwise the same.
func (b *templateBuilder) repeat(key string) {
	b.repeatKey = key
	b.hole(fillRepeat)
}

// sub adds the tag that tells apart the ticks of one nanosecond, if there are several.
func (b *templateBuilder) sub(p *plan) {
	if p.sharesNanoseconds() {
		b.hole(fillSub)
	}
}

func (b *templateBuilder) integer(key string, fill int) {
	b.text(key, "=")
	b.hole(fill)
	b.text("i")
}

func (b *templateBuilder) coords(at, rank int, separator string) {
	for i := range rank {
		if i > 0 {
			b.text(separator)
		}
		b.hole(at + i)
	}
}

func (b *templateBuilder) pe() {
	b.text("[")
	b.coords(0, b.shape.PERank, "][")
	b.text("]")
}

func (b *templateBuilder) element(what, name string, at, rank int, in place) {
	if rank == 0 {
		e := trace.Element{Name: name}
		name = e.String()
		if in == inMeasurement {
			name = measurementOf(e)
		}
		b.text(b.escaped(what, name, in))
		return
	}
	// With its parenthesis, a name may end in a backslash.
	text, err := escape(name+"(", in)
	if err != nil {
		b.escaped(what, name+"(…)", in)
	}
	b.text(text)
	if in == inString {
		b.coords(at, rank, ",")
	} else {
		b.coords(at, rank, `\,`)
	}
	b.text(")")
}
