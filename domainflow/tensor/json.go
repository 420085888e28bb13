package tensor

import (
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/internal/words"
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
	p := jsonParser{JSONScanner: sheet.ScanJSONFile(string(text)), notes: &sheet.Notes{}}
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
	p := jsonParser{JSONScanner: sheet.ScanJSONFile(text), notes: notes}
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

// A jsonParser reads a tensor.
type jsonParser struct {
	sheet.JSONScanner
	notes *sheet.Notes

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
	if first := p.Next(); first.Text == "{" {
		err = p.object(first)
	} else {
		p.start = first.Pos
		err = p.value(first, 0)
	}
	if err != nil {
		return nil, err
	}
	if extra := p.Next(); extra.Text != "" {
		return nil, p.Unexpected(extra, "the end of the file")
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
		p.notes.Addf(p.null, "read %s as 0", words.PlainPlural(len(p.nulls), "null"))
		t.Unwritten = make([]bool, t.Len())
		for _, i := range p.nulls {
			t.Unwritten[i] = true
		}
	}
	return t, nil
}

// object reads our own form, or what pandas writes with orient="split".
func (p *jsonParser) object(open sheet.Cell) error {
	err := p.Object(func(key, first sheet.Cell) error {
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
			_, err := p.Value(first)
			return err
		}
	})
	if err == nil && p.start.Line == 0 {
		return open.Errorf(`the object has no "values"; give nested arrays, as pandas does with to_json(orient="values")`)
	}
	return err
}

func (p *jsonParser) shape(open sheet.Cell) error {
	if open.Text != "[" {
		return p.Unexpected(open, "an array of extents")
	}
	p.declared = []int{}
	_, err := p.List("]", func(c sheet.Cell) error {
		extent, err := strconv.Atoi(strings.TrimSuffix(strings.Trim(c.Text, `"`), ".0"))
		if err != nil || extent < 0 || len(p.declared) == maxNesting {
			return p.Unexpected(c, "an extent")
		}
		p.declared = append(p.declared, extent)
		return nil
	})
	return err
}

// value reads the number or array that starts with first.
func (p *jsonParser) value(first sheet.Cell, depth int) error {
	isArray := first.Text == "["
	seen := len(p.values.floats) > 0
	switch {
	case isArray && seen && depth >= p.rank:
		return p.Unexpected(first, "a number")
	case !isArray && depth < len(p.extents):
		return p.Unexpected(first, "an array")
	case !isArray:
		p.rank = depth
		return p.number(first)
	case depth == maxNesting:
		return first.Errorf("arrays are nested more than %d deep", maxNesting)
	case depth == len(p.extents):
		p.extents = append(p.extents, -1)
	}
	n, err := p.List("]", func(c sheet.Cell) error { return p.value(c, depth+1) })
	if want := p.extents[depth]; err == nil && want >= 0 && n != want {
		return first.Errorf("this array has %s, but the one before has %d", words.PlainPlural(n, "element"), want)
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
		return p.Unexpected(c, "a number")
	}
	return p.values.add(c, plain)
}
