// Package source holds program text and the errors that point into it.
package source

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/systole/systole/internal/terminal"
)

// A File is the text of a program, in UTF-8 with "\n" line ends.
type File struct {
	Name string
	Text string
}

// A Pos is a place in a file. Both count from 1, the column in characters.
// The zero Pos is no place.
type Pos struct {
	Line, Column int
}

// An Error is a fault in a program, or a warning about one.
type Error struct {
	File         string
	Line, Column int    // from 1; 0 if the fault has no place
	Message      string // one line
	Source       string // the text of the line
}

// Errorf returns an error at pos.
func (f *File) Errorf(pos Pos, format string, args ...any) *Error {
	e := &Error{File: f.Name, Line: pos.Line, Column: pos.Column, Message: fmt.Sprintf(format, args...)}
	n := 0
	for line := range strings.Lines(f.Text) {
		n++
		if n == pos.Line {
			e.Source = strings.TrimRight(line, "\r\n")
			break
		}
	}
	return e
}

// Error returns "file:line:column: message", then the line with a mark under the column.
func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	head := fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Message)
	if strings.TrimSpace(e.Source) == "" {
		return head
	}
	const context = 80 // characters shown on each side of the mark
	line := []rune(e.Source)
	at := min(max(e.Column-1, 0), len(line))
	from, to := max(at-context, 0), min(at+context, len(line))
	var shown, mark strings.Builder
	for i := from; i < to; i++ {
		text, under := "\t", "\t"
		if line[i] != '\t' {
			text = terminal.Escape(string(line[i]))
			under = strings.Repeat(" ", utf8.RuneCountInString(text))
		}
		shown.WriteString(text)
		if i < at {
			mark.WriteString(under)
		}
	}
	return head + "\n    " + shown.String() + "\n    " + mark.String() + "^"
}
