package sheet

import "strings"

// A JSONScanner splits JSON into tokens and keeps their places. Package json
// would lose those, let a repeated key pass, and refuse comments and the bare
// NaN that Python writes. A copy of a JSONScanner looks ahead of the original.
type JSONScanner struct {
	text                string
	unit                string // what text is, for messages
	at, line, lineStart int
}

// ScanJSONFile returns a scanner of a whole file.
func ScanJSONFile(text string) JSONScanner { return JSONScanner{text: text, unit: "file", line: 1} }

// ScanJSONLine returns a scanner of the current line of lines.
func ScanJSONLine(lines *Scanner) JSONScanner {
	return JSONScanner{text: lines.text, unit: "line", line: lines.line}
}

// Extend adds the next line of the file to the text.
func (s *JSONScanner) Extend(line string) {
	s.text = s.text[s.lineStart:] + "\n" + line
	s.at -= s.lineStart
	s.lineStart = 0
}

// Next returns the next token: a string with its quotes, a word, or a
// punctuation mark. It is empty at the end of the text.
func (s *JSONScanner) Next() Cell {
	s.skipSpace()
	start := s.at
	switch {
	case s.at == len(s.text):
	case s.text[s.at] == '"':
		for s.at++; s.at < len(s.text) && s.text[s.at] != '"' && s.text[s.at] != '\n'; s.at++ {
			if s.text[s.at] == '\\' {
				s.at++
			}
		}
		s.at = min(s.at+1, len(s.text))
	case endsToken(s.text[s.at]):
		s.at++
	default:
		for s.at < len(s.text) && !endsToken(s.text[s.at]) {
			s.at++
		}
	}
	return Cell{Text: s.text[start:s.at], Pos: s.pos(start)}
}

func (s *JSONScanner) pos(at int) Pos { return Pos{Line: s.line, Col: at - s.lineStart + 1} }

func endsToken(c byte) bool {
	return c <= ' ' || c == ',' || c == ':' || c == '[' || c == ']' || c == '{' || c == '}' || c == '/'
}

// skipSpace passes over space and comments, counting lines.
func (s *JSONScanner) skipSpace() {
	for commentEnd := 0; s.at < len(s.text); s.at++ {
		switch rest := s.text[s.at:]; {
		case rest[0] == '\n', rest[0] == '\r' && !strings.HasPrefix(rest, "\r\n"):
			s.line++
			s.lineStart = s.at + 1
		case rest[0] == ' ', rest[0] == '\t', rest[0] == '\r', s.at < commentEnd:
		case strings.HasPrefix(rest, "/*"):
			comment, _, _ := strings.Cut(rest[2:], "*/")
			commentEnd = s.at + len(comment) + len("/**/")
		case rest[0] == '#', strings.HasPrefix(rest, "//"), strings.HasPrefix(rest, "```"):
			commentEnd = len(s.text)
			if n := strings.IndexAny(rest, "\r\n"); n >= 0 {
				commentEnd = s.at + n
			}
		default:
			return
		}
	}
}

// List calls item with the first token of each item up to closing, and counts them.
func (s *JSONScanner) List(closing string, item func(first Cell) error) (n int, err error) {
	for c := s.Next(); c.Text != closing; n++ {
		if err := item(c); err != nil {
			return n, err
		}
		c = s.Next()
		if c.Text == "," {
			c = s.Next()
		} else if c.Text != closing {
			return n, s.Unexpected(c, "a comma or "+closing)
		}
	}
	return n, nil
}

// Object calls member with each key of the object that has just opened, and
// the first token of its value.
func (s *JSONScanner) Object(member func(key, first Cell) error) error {
	_, err := s.List("}", func(key Cell) error {
		if s.at == len(s.text) && !strings.HasSuffix(key.Text, `"`) {
			return s.Unexpected(Cell{Pos: s.pos(s.at)}, "a key")
		}
		if key.Text == "" || endsToken(key.Text[0]) {
			return s.Unexpected(key, "a key")
		}
		if colon := s.Next(); colon.Text != ":" {
			return s.Unexpected(colon, "a colon")
		}
		return member(key, s.Next())
	})
	return err
}

// Value moves past the value that starts with first, the token last returned,
// and returns all of its text.
func (s *JSONScanner) Value(first Cell) (Cell, error) {
	start := s.at - len(first.Text)
	for depth, c := 0, first; ; c = s.Next() {
		switch {
		case c.Text == "[", c.Text == "{":
			depth++
		case c.Text == "", depth == 0 && endsToken(c.Text[0]):
			return first, s.Unexpected(c, "a value")
		case c.Text == "]", c.Text == "}":
			depth--
		}
		if depth == 0 {
			return Cell{Text: s.text[start:s.at], Pos: first.Pos}, nil
		}
	}
}

// Unexpected returns the error for a token that stands where want should.
func (s *JSONScanner) Unexpected(c Cell, want string) error {
	if c.Text == "" {
		return c.Errorf("the %s ends where %s is expected", s.unit, want)
	}
	return c.Errorf("found %s where %s is expected", Quote(strings.Trim(c.Text, `"`)), want)
}
