package tensor

import (
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/trace"
)

var negativeZero = trace.Float(math.Copysign(0, -1))

// MarshalJSON writes {"shape":[2,2],"values":[1,2,null,"NaN"]}. The values are
// in row-major order, with null where an element was never written, and
// "NaN", "+Inf" and "-Inf" as strings.
func (t Tensor) MarshalJSON() ([]byte, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	b := append(make([]byte, 0, 64+8*t.Len()), `{"shape":[`...)
	for i, extent := range t.Shape {
		if i > 0 {
			b = append(b, ',')
		}
		b = strconv.AppendInt(b, int64(extent), 10)
	}
	b = append(b, `],"values":[`...)
	for i := range t.Len() {
		if i > 0 {
			b = append(b, ',')
		}
		switch v, written := t.Value(i); {
		case !written:
			b = append(b, "null"...)
		case v.IsFinite() && v != negativeZero:
			b = appendNumber(b, v)
		default: // JSON has a spelling of its own for these
			text, _ := v.MarshalJSON() // it never fails
			b = append(b, text...)
		}
	}
	return append(b, "]}"...), nil
}

// UnmarshalJSON reads what MarshalJSON writes, or nested arrays. The Type is
// as [ReadFile] gives it for text.
func (t *Tensor) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	p := jsonParser{text: string(text), line: 1, notes: &sheet.Notes{}}
	parsed, err := p.tensor()
	if err != nil {
		return sheet.Locate("tensor", err)
	}
	*t = *parsed
	return nil
}

func (t *Tensor) writeJSON(w io.Writer) error {
	b, err := t.MarshalJSON()
	if err == nil {
		_, err = w.Write(append(b, '\n'))
	}
	return err
}

func readJSON(text string, shape []int, notes *sheet.Notes) (*Tensor, error) {
	p := jsonParser{text: text, line: 1, notes: notes}
	t, err := p.tensor()
	if err != nil {
		return nil, err
	}
	switch n, _ := elements(shape); {
	case sameShape(t.Shape, shape):
	case p.declared == nil && len(t.Shape) == 1 && t.Len() == n:
		notes.Addf(p.start, "read a flat array as %s in row-major order", formatShape(shape))
	default:
		return nil, p.start.Errorf("%s", wrongShape(t.Shape, shape))
	}
	return t, nil
}

const maxNesting = 32

// A jsonParser reads a tensor. Package json would lose the places of values,
// and refuse the bare NaN and Infinity that Python writes.
type jsonParser struct {
	text                string
	at, line, lineStart int
	notes               *sheet.Notes

	start    sheet.Pos // of the values
	values   numbers
	nulls    []int // positions among the values
	null     sheet.Pos
	extents  []int // of the arrays at each depth; -1 until one has closed
	rank     int   // the depth of the values, once there are any
	declared []int // the "shape" of an object
}

func (p *jsonParser) tensor() (*Tensor, error) {
	var err error
	if first := p.next(); first.Text == "{" {
		err = p.object(first)
	} else {
		p.start, err = first.Pos, p.value(first, 0)
	}
	if err != nil {
		return nil, err
	}
	if extra := p.next(); extra.Text != "" {
		return nil, unexpected(extra, "the end of the file")
	}
	t := p.values.tensor(p.notes)
	t.Shape = p.extents
	if p.declared != nil {
		if n, err := elements(p.declared); err != nil || n != t.Len() || len(t.Shape) > 1 && !sameShape(t.Shape, p.declared) {
			return nil, p.start.Errorf(`the values have shape %s, but "shape" says %s`, formatShape(t.Shape), formatShape(p.declared))
		}
		t.Shape = p.declared
	}
	if len(p.nulls) > 0 {
		if p.declared == nil {
			return nil, p.null.Errorf(`the element is null; write 0 or "NaN" if that is meant`)
		}
		p.notes.Addf(p.null, "read %s as 0", plural(len(p.nulls), "null"))
		t.Unwritten = make([]bool, t.Len())
		for _, i := range p.nulls {
			t.Unwritten[i] = true
		}
	}
	return t, nil
}

// object reads our own form, or what pandas writes with orient="split".
func (p *jsonParser) object(open sheet.Cell) error {
	_, err := p.list("}", func(key sheet.Cell) error {
		if colon := p.next(); colon.Text != ":" {
			return unexpected(colon, "a colon")
		}
		first := p.next()
		switch name := strings.ToLower(strings.Trim(key.Text, `"'`)); {
		case name == "shape" && p.declared == nil:
			return p.shape(first)
		case (name == "values" || name == "data") && p.start.Line == 0:
			p.start = first.Pos
			return p.value(first, 0)
		case name == "shape", name == "values", name == "data":
			return key.Errorf("%s repeats what an earlier key gave", key.Text)
		default:
			p.notes.Addf(key.Pos, `skipped keys other than "shape" and "values", such as %s`, sheet.Quote(name))
			return p.skip(first)
		}
	})
	if err == nil && p.start.Line == 0 {
		return open.Errorf(`the object has no "values"; give nested arrays, as pandas does with to_json(orient="values")`)
	}
	return err
}

func (p *jsonParser) shape(open sheet.Cell) error {
	if open.Text != "[" {
		return unexpected(open, "an array of extents")
	}
	p.declared = []int{}
	_, err := p.list("]", func(c sheet.Cell) error {
		extent, err := strconv.Atoi(strings.TrimSuffix(strings.Trim(c.Text, `"`), ".0"))
		if err != nil || extent < 0 || len(p.declared) == maxNesting {
			return unexpected(c, "an extent")
		}
		p.declared = append(p.declared, extent)
		return nil
	})
	return err
}

// value reads the number or array that starts with first.
func (p *jsonParser) value(first sheet.Cell, depth int) error {
	isArray, seen := first.Text == "[", len(p.values.floats) > 0
	switch {
	case isArray && seen && depth >= p.rank:
		return unexpected(first, "a number")
	case !isArray && depth < len(p.extents):
		return unexpected(first, "an array")
	case !isArray:
		p.rank = depth
		return p.number(first)
	case depth == maxNesting:
		return first.Errorf("arrays are nested more than %d deep", maxNesting)
	case depth == len(p.extents):
		p.extents = append(p.extents, -1)
	}
	n, err := p.list("]", func(c sheet.Cell) error { return p.value(c, depth+1) })
	if want := p.extents[depth]; err == nil && want >= 0 && n != want {
		return first.Errorf("this array has %s, but the one before has %d", plural(n, "element"), want)
	}
	p.extents[depth] = n
	return err
}

func (p *jsonParser) number(c sheet.Cell) error {
	if c.Text == "null" {
		p.nulls = append(p.nulls, len(p.values.floats))
		if len(p.nulls) == 1 {
			p.null = c.Pos
		}
		return p.values.add(c, "0")
	}
	if digit, ok := truth(c.Text); ok {
		p.notes.Addf(c.Pos, "read true as 1 and false as 0")
		return p.values.add(c, digit)
	}
	plain, ok := sheet.Point.Plain(strings.Trim(c.Text, `"`))
	if !ok || strings.Contains(c.Text, ",") {
		return unexpected(c, "a number")
	}
	return p.values.add(c, plain)
}

// list calls item with the first token of each item up to closing, and counts them.
func (p *jsonParser) list(closing string, item func(first sheet.Cell) error) (n int, err error) {
	for c := p.next(); c.Text != closing; n++ {
		if err := item(c); err != nil {
			return n, err
		}
		c = p.next()
		if c.Text == "," {
			c = p.next()
		} else if c.Text != closing {
			return n, unexpected(c, "a comma or "+closing)
		}
	}
	return n, nil
}

// skip passes over the value that starts with c.
func (p *jsonParser) skip(c sheet.Cell) error {
	for depth := 0; ; c = p.next() {
		switch c.Text {
		case "":
			return unexpected(c, "a value")
		case "[", "{":
			depth++
		case "]", "}":
			depth--
		}
		if depth <= 0 {
			return nil
		}
	}
}

// next returns the next token, which is empty at the end of the text.
func (p *jsonParser) next() sheet.Cell {
	p.skipSpace()
	start := p.at
	switch {
	case p.at == len(p.text):
	case p.text[p.at] == '"':
		for p.at++; p.at < len(p.text) && p.text[p.at] != '"' && p.text[p.at] != '\n'; p.at++ {
			if p.text[p.at] == '\\' {
				p.at++
			}
		}
		p.at = min(p.at+1, len(p.text))
	case endsToken(p.text[p.at]):
		p.at++
	default:
		for p.at < len(p.text) && !endsToken(p.text[p.at]) {
			p.at++
		}
	}
	return sheet.Cell{Text: p.text[start:p.at], Pos: sheet.Pos{Line: p.line, Col: start - p.lineStart + 1}}
}

func endsToken(c byte) bool {
	return c <= ' ' || c == ',' || c == ':' || c == '[' || c == ']' || c == '{' || c == '}' || c == '/'
}

// skipSpace passes over space and comments, counting lines.
func (p *jsonParser) skipSpace() {
	for commentEnd := 0; p.at < len(p.text); p.at++ {
		switch rest := p.text[p.at:]; {
		case rest[0] == '\n', rest[0] == '\r' && !strings.HasPrefix(rest, "\r\n"):
			p.line, p.lineStart = p.line+1, p.at+1
		case rest[0] == ' ', rest[0] == '\t', rest[0] == '\r', p.at < commentEnd:
		case strings.HasPrefix(rest, "/*"):
			comment, _, _ := strings.Cut(rest[2:], "*/")
			commentEnd = p.at + len(comment) + len("/**/")
		case rest[0] == '#', strings.HasPrefix(rest, "//"), strings.HasPrefix(rest, "```"):
			commentEnd = len(p.text)
			if n := strings.IndexAny(rest, "\r\n"); n >= 0 {
				commentEnd = p.at + n
			}
		default:
			return
		}
	}
}

func unexpected(c sheet.Cell, want string) error {
	if c.Text == "" {
		return c.Errorf("the file ends where %s is expected", want)
	}
	return c.Errorf("found %s where %s is expected", sheet.Quote(strings.Trim(c.Text, `"`)), want)
}
