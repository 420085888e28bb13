package trace

import (
	"errors"
	"fmt"
)

// The faults of a file, for [errors.Is]. A [FileError] says where each is.
var (
	ErrNotTrace  = errors.New("not a systole trace")
	ErrNewer     = errors.New("written by a newer version of systole")
	ErrTruncated = errors.New("the trace is incomplete")
	ErrDamaged   = errors.New("the trace is damaged")
	// ErrReplaced ends the following of a file that has become another.
	ErrReplaced = errors.New("the trace was replaced")
)

// IsDamage reports whether err says that a trace is cut short or damaged, so
// that what was read before it still holds.
func IsDamage(err error) bool { return errors.Is(err, ErrTruncated) || errors.Is(err, ErrDamaged) }

// A FileError is a fault at one place in a trace file.
type FileError struct {
	Path   string // empty if the trace was not opened by name
	Offset int64
	Err    error // ErrNotTrace, ErrNewer, ErrTruncated, ErrDamaged, ErrReplaced, or an I/O error
	Detail string
}

func (e *FileError) Error() string {
	text := fmt.Sprintf("%v: %s (at byte %d)", e.Err, e.Detail, e.Offset)
	if e.Path != "" {
		return e.Path + ": " + text
	}
	return text
}

// Unwrap returns Err.
func (e *FileError) Unwrap() error { return e.Err }

// An unknownError names a part of a sound chunk that only a later version can have written.
type unknownError string

func (e unknownError) Error() string { return "it has " + string(e) + ", unknown to this reader" }

// faults gathers the first few errors of a pass over a file.
type faults struct {
	first []error
	more  int
}

func (f *faults) add(err error) {
	const shown = 8
	if len(f.first) < shown {
		f.first = append(f.first, err)
	} else {
		f.more++
	}
}

func (f *faults) err() error {
	if f.more > 0 {
		return errors.Join(errors.Join(f.first...), fmt.Errorf("and %d more faults", f.more))
	}
	return errors.Join(f.first...)
}
