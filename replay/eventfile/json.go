package eventfile

import (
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
	s := jsonScanner{text: im.lines.Text(), line: im.lines.Pos().Line}
	for s.skip(" \t[],"); s.at < len(s.text); s.skip(" \t[],") {
		s.gather(im.lines)
		r := row{at: s.pos()}
		if err := s.object(&r, &im.notes); err != nil {
			return err
		}
		if err := im.add(&r); err != nil {
			return err
		}
	}
	return nil
}

// A jsonScanner splits flat objects into cells. Package json would lose their
// places, let a repeated key pass, and refuse the bare NaN that Python writes.
type jsonScanner struct {
	text     string
	at, line int
	gathered bool // whether text may have several lines
}

func (s *jsonScanner) pos() sheet.Pos {
	if !s.gathered {
		return sheet.Pos{Line: s.line, Col: s.at + 1}
	}
	before := s.text[:s.at]
	return sheet.Pos{Line: s.line + strings.Count(before, "\n"), Col: s.at - strings.LastIndexByte(before, '\n')}
}

// gather takes in the further lines of an indented object, whose brace ends its first.
func (s *jsonScanner) gather(lines *sheet.Scanner) {
	const most = 1 << 14
	if strings.TrimSpace(s.text[s.at:]) != "{" {
		return
	}
	start := strings.LastIndexByte(s.text, '\n') + 1
	s.text, s.at, s.line, s.gathered = s.text[start:], s.at-start, lines.Pos().Line, true
	for len(s.text)-s.at < most && lines.Scan() {
		s.text += "\n" + lines.Text()
		if ahead := *s; strings.Contains(lines.Text(), "}") && ahead.passValue() {
			return
		}
	}
}

func (s *jsonScanner) skip(set string) {
	s.at = len(s.text) - len(strings.TrimLeft(s.text[s.at:], set))
}

// accept moves past c if it comes next.
func (s *jsonScanner) accept(c byte) bool {
	for s.at < len(s.text) && s.text[s.at] <= ' ' {
		s.at++
	}
	if s.at == len(s.text) || s.text[s.at] != c {
		return false
	}
	s.at++
	return true
}

func (s *jsonScanner) expected(what string) error {
	if s.at == len(s.text) {
		return s.pos().Errorf("the line ends where %s is expected", what)
	}
	return s.pos().Errorf("found %s where %s is expected", sheet.Quote(s.text[s.at:]), what)
}

func (s *jsonScanner) object(r *row, notes *sheet.Notes) error {
	if !s.accept('{') {
		return s.expected("an object")
	}
	for !s.accept('}') {
		key, err := s.value("a key")
		if err != nil {
			return err
		}
		if !s.accept(':') {
			return s.expected("a colon")
		}
		s.skip(" \t\n")
		nested := strings.HasPrefix(s.text[s.at:], "[") || strings.HasPrefix(s.text[s.at:], "{")
		value, err := s.value("a value")
		switch c := columnNamed(key.Text); {
		case err != nil:
			return err
		case c == colUnknown:
			notes.Addf(key.Pos, "skipped unknown keys, such as %s", sheet.Quote(key.Text))
		case r.cells[c].Line > 0:
			return key.Errorf("the object has two keys for %q", columnNames[c])
		case c == colValue && strings.Contains(value.Text, ","):
			return value.Errorf("value %s is not a JSON number", sheet.Quote(value.Text))
		case nested && c != colPE && c != colPoint:
			return value.Errorf("%s must be a string or a number", columnNames[c])
		default:
			r.cells[c] = value
		}
		if s.accept('}') {
			break
		} else if !s.accept(',') {
			return s.expected("a comma or }")
		}
	}
	return nil
}

// value returns a string's contents, nothing for null, and the text of anything else.
func (s *jsonScanner) value(what string) (sheet.Cell, error) {
	quoted := s.accept('"')
	if quoted {
		s.at--
	}
	cell, start := sheet.Cell{Pos: s.pos()}, s.at
	if !s.passValue() {
		return cell, s.expected(what)
	}
	cell.Text = s.text[start:s.at]
	switch {
	case cell.Text == "null":
		cell.Text = ""
	case !quoted:
	case !strings.Contains(cell.Text, `\`):
		cell.Text = cell.Text[1 : len(cell.Text)-1]
	default:
		var text string
		if !utf8.ValidString(cell.Text) || json.Unmarshal([]byte(cell.Text), &text) != nil {
			return cell, cell.Errorf("the string %s has a bad escape or is not UTF-8", sheet.Quote(cell.Text))
		}
		cell.Text = text
	}
	return cell, nil
}

// passValue moves past one value, and reports whether it was there and whole.
func (s *jsonScanner) passValue() bool {
	start, depth, inString := s.at, 0, false
	for ; s.at < len(s.text); s.at++ {
		switch c := s.text[s.at]; {
		case inString && c == '\\':
			s.at = min(s.at+1, len(s.text)-1)
		case inString && c != '"':
		case depth == 0 && s.at > start && !inString && (c == '"' || c == '[' || c == '{'):
			return true
		case c == '"':
			inString = !inString
			if !inString && depth == 0 {
				s.at++
				return true
			}
		case c == '[', c == '{':
			depth++
		case depth > 0 && (c == ']' || c == '}'):
			depth--
			if depth == 0 {
				s.at++
				return true
			}
		case depth == 0 && (c == ',' || c == ':' || c == '}' || c == ']' || c <= ' '):
			return s.at > start
		}
	}
	return s.at > start && depth == 0 && !inString
}
