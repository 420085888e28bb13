package sheet

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

// Spaces is the delimiter that stands for any run of spaces and tabs.
const Spaces = ' '

// A Cell is one field of a row, without its quotes or the space around it.
type Cell struct {
	Text string
	Pos
}

// A Scanner reads decoded text a line at a time. Lines end in LF, CRLF or CR.
type Scanner struct {
	lines    *bufio.Scanner
	text     string
	line     int
	longest  int
	searched int // bytes of the next line that are known not to end it
}

// NewScanner returns a Scanner that refuses a line or cell of more than longest bytes.
func NewScanner(r io.Reader, longest int) *Scanner {
	s := &Scanner{lines: bufio.NewScanner(r), longest: longest}
	s.lines.Buffer(make([]byte, min(longest, 1<<16)), longest)
	s.lines.Split(s.splitLines)
	return s
}

func (s *Scanner) splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := s.searched + indexLineEnd(data[s.searched:])
	s.searched = 0
	switch {
	case end == len(data) && atEOF && end > 0:
		return end, data, nil
	case end == len(data), data[end] == '\r' && end+1 == len(data) && !atEOF:
		s.searched = end
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

// indexLineEnd returns the offset of the first CR or LF, or else the length of data.
func indexLineEnd(data []byte) int {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
		return end
	}
	return len(data)
}

// Scan moves to the next line and reports whether there is one.
func (s *Scanner) Scan() bool {
	// After a failed read, what is left may be only part of a line.
	if !s.lines.Scan() || s.lines.Err() != nil {
		return false
	}
	s.line++
	// Files joined end to end have a mark at each seam, and DOS ends one with ^Z.
	s.text = strings.TrimSuffix(strings.TrimPrefix(s.lines.Text(), byteOrderMark), "\x1a")
	return true
}

// Text returns the current line.
func (s *Scanner) Text() string { return s.text }

// Pos returns the place of the current line.
func (s *Scanner) Pos() Pos { return Pos{Line: s.line} }

// Err returns what stopped Scan, or nil at the end of the text.
func (s *Scanner) Err() error {
	at := Pos{Line: s.line + 1}
	switch err := s.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return at.Errorf("the line is longer than %d bytes", s.longest)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return at.Errorf("the file is cut short: %w", err)
	case err != nil:
		return at.Errorf("%w", err)
	}
	return nil
}

// Split returns the cells of one line, or nil if it leaves a quote open.
func Split(line string, delimiter byte) []Cell {
	s := NewScanner(strings.NewReader(""), 1)
	s.text = line
	cells, err := s.AppendCells(nil, delimiter)
	if err != nil {
		return nil
	}
	return cells
}

// AppendCells appends the cells that [Scanner.EachCell] visits.
func (s *Scanner) AppendCells(cells []Cell, delimiter byte) ([]Cell, error) {
	err := s.EachCell(delimiter, func(c Cell) bool {
		cells = append(cells, c)
		return true
	})
	return cells, err
}

// EachCell visits the cells of the row that starts on the current line, until
// visit returns false. It moves on to later lines if a quoted cell does.
func (s *Scanner) EachCell(delimiter byte, visit func(Cell) bool) error {
	for at := 0; ; {
		for at < len(s.text) && (s.text[at] == ' ' || s.text[at] == '\t' && delimiter != '\t') {
			at++
		}
		if at == len(s.text) && delimiter == Spaces {
			return nil
		}
		cell := Cell{Pos: Pos{s.line, at + 1}}
		quoted := at < len(s.text) && s.text[at] == '"'
		if quoted {
			var err error
			cell.Text, at, err = s.unquote(at)
			if err != nil {
				return err
			}
		}
		end := s.endOfCell(at, delimiter)
		rest := strings.TrimSpace(s.text[at:end])
		if !quoted {
			cell.Text = rest
		} else if rest != "" {
			cell.Text = `"` + cell.Text + `"` + rest // the quotes were part of the text
		}
		if !visit(cell) || end == len(s.text) {
			return nil
		}
		at = end + 1
	}
}

func (s *Scanner) endOfCell(at int, delimiter byte) int {
	for at < len(s.text) && s.text[at] != delimiter && (delimiter != Spaces || s.text[at] != '\t') {
		at++
	}
	return at
}

// unquote reads the quoted text that opens at a byte of the current line, and
// returns the byte after it on what is then the current line.
func (s *Scanner) unquote(open int) (text string, next int, err error) {
	start := Pos{s.line, open + 1}
	at := open + 1
	var long []byte
	for {
		n := strings.IndexByte(s.text[at:], '"')
		switch {
		case n < 0:
			long = append(append(long, s.text[at:]...), '\n')
			if len(long) > s.longest || !s.Scan() {
				if err := s.Err(); err != nil {
					return "", 0, err
				}
				return "", 0, start.Errorf("this quote is never closed")
			}
			at = 0
		case strings.HasPrefix(s.text[at+n:], `""`):
			long = append(long, s.text[at:at+n+1]...)
			at += n + 2
		case long == nil:
			return s.text[at : at+n], at + n + 1, nil
		default:
			return string(long) + s.text[at:at+n], at + n + 1, nil
		}
	}
}

// TrimEmpty returns cells without the empty ones at its end.
func TrimEmpty(cells []Cell) []Cell {
	for len(cells) > 0 && cells[len(cells)-1].Text == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// DeclaredDelimiter returns the delimiter that a line such as sep=; names for Excel.
func DeclaredDelimiter(line string) (delimiter byte, ok bool) {
	line = strings.TrimPrefix(line, `"`)
	if len(line) < 5 || !strings.EqualFold(line[:4], "sep=") || strings.Trim(line[5:], "\",;\t ") != "" {
		return 0, false
	}
	return line[4], true
}

// IsComment reports whether a line starts with #, % or //, or is a Markdown
// code fence. A spreadsheet's error value, such as #DIV/0!, is not a comment.
func IsComment(line string) bool {
	line = strings.TrimLeft(line, " \t")
	if rest, ok := strings.CutPrefix(line, "#"); ok {
		if end := strings.IndexAny(rest, ",;|\t "); end >= 0 {
			rest = rest[:end]
		}
		isError := rest == strings.ToUpper(rest) && len(rest) > 2 &&
			(rest == "N/A" || strings.HasSuffix(rest, "!") || strings.HasSuffix(rest, "?"))
		return !isError
	}
	return strings.HasPrefix(line, "%") || strings.HasPrefix(line, "//") || strings.HasPrefix(line, "```")
}
