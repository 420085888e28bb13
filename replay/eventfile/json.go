package eventfile

import (
	"cmp"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/systole/systole/internal/sheet"
)

// readJSONLine reads the objects on the current line. The brackets and commas
// of an array around them are passed over.
func (im *importer) readJSONLine() error {
	if sheet.IsComment(im.lines.Text()) {
		im.noteComment()
		return nil
	}
	tokens := sheet.ScanJSONLine(im.lines)
	for {
		switch open := tokens.Next(); open.Text {
		case "":
			return nil
		case "[", "]", ",":
		case "{":
			im.gatherIndented(&tokens, open)
			if err := im.readObject(&tokens, open); err != nil {
				return err
			}
		default:
			return tokens.Unexpected(open, "an object")
		}
	}
}

// gatherIndented takes in the further lines of an object whose brace ends its first.
func (im *importer) gatherIndented(tokens *sheet.JSONScanner, open sheet.Cell) {
	const mostBytes = 1 << 14
	if ahead := *tokens; ahead.Next().Text != "" {
		return
	}
	for size := 0; size < mostBytes && im.lines.Scan(); {
		line := im.lines.Text()
		size += len(line) + 1
		tokens.Extend(line)
		if !strings.Contains(line, "}") {
			continue
		}
		ahead := *tokens
		if _, err := ahead.Value(open); err == nil {
			return
		}
	}
}

func (im *importer) readObject(tokens *sheet.JSONScanner, open sheet.Cell) error {
	r := row{at: open.Pos}
	err := tokens.Object(func(key, first sheet.Cell) error {
		value, err := tokens.Value(first)
		if err != nil {
			return err
		}
		if err := cmp.Or(unquoteJSON(&key), unquoteJSON(&value)); err != nil {
			return err
		}
		nested := first.Text == "[" || first.Text == "{"
		switch c := columnNamed(key.Text); {
		case c == colUnknown, c.isLenient() && (nested || r.cells[c].Line > 0):
			im.notes.Addf(key.Pos, "skipped unknown keys, such as %s", sheet.Quote(key.Text))
		case r.cells[c].Line > 0:
			return key.Errorf("the object has two keys for %q", columnNames[c])
		case c == colValue && strings.Contains(value.Text, ","):
			return value.Errorf("value %s is not a JSON number", sheet.Quote(value.Text))
		case nested && c != colPE && c != colPoint:
			return value.Errorf("%s must be a string or a number", columnNames[c])
		default:
			r.cells[c] = value
		}
		return nil
	})
	if err != nil {
		return err
	}
	return im.add(&r)
}

// unquoteJSON replaces a string with its contents, and null with nothing.
func unquoteJSON(c *sheet.Cell) error {
	switch {
	case c.Text == "null":
		c.Text = ""
	case c.Text[0] != '"':
	case len(c.Text) < 2 || !strings.HasSuffix(c.Text, `"`):
		return c.Errorf("this quote is never closed")
	case !strings.Contains(c.Text, `\`):
		c.Text = c.Text[1 : len(c.Text)-1]
	default:
		var text string
		if !utf8.ValidString(c.Text) || json.Unmarshal([]byte(c.Text), &text) != nil {
			return c.Errorf("the string %s has a bad escape or is not UTF-8", sheet.Quote(c.Text))
		}
		c.Text = text
	}
	return nil
}
