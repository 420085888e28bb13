package source

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// MaxMessages is the most errors, or warnings, that one program is given.
const MaxMessages = 20

// Compare orders places as they come in the file.
func (p Pos) Compare(q Pos) int {
	return cmp.Or(cmp.Compare(p.Line, q.Line), cmp.Compare(p.Column, q.Column))
}

// A Log gathers messages about a file, one for each place.
type Log struct {
	File *File
	// Count is the number of calls of Addf, those whose message was left out included.
	Count int

	entries []logEntry // in source order; one past the cap shows that there are more
}

type logEntry struct {
	pos     Pos
	message string
}

// Addf adds a message, unless its place already has one.
func (l *Log) Addf(pos Pos, format string, args ...any) {
	l.Count++
	at := slices.IndexFunc(l.entries, func(e logEntry) bool { return e.pos.Compare(pos) > 0 })
	if at < 0 {
		at = len(l.entries)
	}
	if at > MaxMessages || at > 0 && pos != (Pos{}) && l.entries[at-1].pos == pos {
		return
	}
	l.entries = slices.Insert(l.entries, at, logEntry{pos, fmt.Sprintf(format, args...)})
	l.entries = l.entries[:min(len(l.entries), MaxMessages+1)]
}

// Messages returns the first [MaxMessages] in source order, and then one that
// says if there are more.
func (l *Log) Messages() []*Error {
	var all []*Error
	for i, e := range l.entries {
		if i == MaxMessages {
			e = logEntry{message: fmt.Sprintf("only the first %d messages are shown", MaxMessages)}
		}
		all = append(all, l.File.Errorf(e.pos, "%s", e.message))
	}
	return all
}

// Err returns the messages joined, or nil if there are none.
func (l *Log) Err() error {
	var all []error
	for _, e := range l.Messages() {
		all = append(all, e)
	}
	return errors.Join(all...)
}
