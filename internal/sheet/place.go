package sheet

import (
	"fmt"
	"strconv"
)

// A Pos is a line and a byte within it, both from 1. Either is 0 if it does not apply.
type Pos struct{ Line, Col int }

// In formats p as name:line:col, leaving out what does not apply.
func (p Pos) In(name string) string {
	switch {
	case p.Line == 0:
		return name
	case p.Col == 0:
		return fmt.Sprintf("%s:%d", name, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", name, p.Line, p.Col)
}

// Errorf returns an error at p, for [Locate] to complete.
func (p Pos) Errorf(format string, args ...any) error {
	return &placed{p, fmt.Errorf(format, args...)}
}

type placed struct {
	pos Pos
	error
}

func (e *placed) Unwrap() error { return e.error }

// Locate puts the name of the file before err, and the place if err came
// straight from [Pos.Errorf].
func Locate(name string, err error) error {
	if e, ok := err.(*placed); ok { //nolint:errorlint // the place of a wrapped error is not the place of the whole
		name = e.pos.In(name)
	}
	return fmt.Errorf("%s: %w", name, err)
}

// Notes collects what a reader skipped or interpreted in one file.
type Notes struct {
	File string
	List []string
	seen map[string]bool
}

// Addf adds a note, unless one with the same format is there already.
func (n *Notes) Addf(at Pos, format string, args ...any) {
	if n.seen[format] {
		return
	}
	if n.seen == nil {
		n.seen = map[string]bool{}
	}
	n.seen[format] = true
	n.List = append(n.List, at.In(n.File)+": "+fmt.Sprintf(format, args...))
}

// Quote quotes a piece of a file for a message, cutting it short if it is long.
func Quote(text string) string {
	const most = 40
	if len(text) > most+3 {
		return fmt.Sprintf("%.*q...", most, text)
	}
	return strconv.Quote(text)
}
