// Package vcd reads value change dumps (IEEE 1364) as a stream, a time step at
// a time. It keeps only the signals that it is asked to watch, so its memory
// follows those and the header, and not the length of the file.
//
// Its errors carry a line, for [sheet.Locate].
package vcd

import (
	"errors"
	"io"
	"strconv"

	"github.com/systole/systole/internal/sheet"
)

// An Ending says how a file ended.
type Ending uint8

// The endings.
const (
	Whole        Ending = iota // after a whole line
	Unterminated               // in a line that makes sense but has no end
	Cut                        // in the middle of something
)

// A Reader reads one file.
type Reader struct {
	Header
	// Time is that of the current step.
	Time uint64
	// Off says that dumping is off at the end of the step. Resumed says that it
	// began in the step or came back on, so that earlier values are not known.
	Off, Resumed bool
	// Changed says that a signal that is watched with notice changed in the step.
	Changed bool
	// Ending is set with the last step, and Partial if some of its changes may be lost.
	Ending  Ending
	Partial bool

	words   wordScanner
	codes   codeTable
	watched []*Signal // by code
	names   map[string]*Var

	step     uint64 // counts from 1
	nextTime uint64
	timed    bool // whether a time has been read
	inBlock  bool // between $dumpvars or the like, and $end
	done     bool
	value    []byte // scratch
	err      error
}

// NewReader reads the header of a file.
func NewReader(src io.Reader) (*Reader, error) {
	r := &Reader{words: wordScanner{src: src}, codes: codeTable{long: map[string]int32{}}}
	if err := r.readHeader(); err != nil {
		return nil, err
	}
	r.watched = make([]*Signal, r.codes.count)
	return r, nil
}

// Err returns the error that stopped [Reader.Step], if any. A cut is not one.
func (r *Reader) Err() error { return r.err }

// Pos returns the line that has been reached.
func (r *Reader) Pos() sheet.Pos { return r.words.pos() }

func (r *Reader) errorf(format string, args ...any) error { return r.Pos().Errorf(format, args...) }

// Step reads the changes of the next time step, and reports whether there is one.
func (r *Reader) Step() bool {
	if r.done {
		return false
	}
	r.step++
	r.Time = r.nextTime
	r.Changed = false
	r.Resumed = r.step == 1
	for r.err == nil {
		word := r.words.next()
		if word == nil {
			r.end(nil)
			break
		}
		switch word[0] {
		case 'b', 'B', 'r', 'R', 's', 'S':
			if r.words.mayRefill() {
				r.value = append(r.value[:0], word...)
				word = r.value
			}
			code := r.words.next()
			if code == nil {
				r.end(word)
				return r.err == nil
			}
			r.change(word[0], word[1:], code)
		case '#':
			if r.advance(word) {
				return true
			}
		case '$':
			r.command(string(word))
		default:
			r.change('b', word[:1], word[1:])
		}
	}
	r.done = true
	return r.err == nil
}

// advance reads a time, and reports whether it ends the step.
func (r *Reader) advance(word []byte) bool {
	time, err := strconv.ParseUint(string(word[1:]), 10, 64)
	switch {
	case err != nil:
		r.err = r.errorf("%s is not a time", sheet.Quote(string(word)))
	case time < r.Time:
		r.err = r.errorf("the time goes back from %d to %d", r.Time, time)
	case !r.timed:
		r.Time = time
	}
	r.timed = true
	r.nextTime = time
	return r.err == nil && time > r.Time
}

func (r *Reader) command(keyword string) {
	switch keyword {
	case "$dumpoff":
		r.Off = true
	case "$dumpon":
		r.Resumed = r.Resumed || r.Off
		r.Off = false
	case "$dumpvars", "$dumpall", "$end":
	case "$var", "$scope", "$enddefinitions", "$timescale":
		r.err = r.errorf("%s comes after $enddefinitions; are two files joined?", keyword)
	default:
		_, whole := r.readBody(keyword)
		r.inBlock = r.inBlock || !whole
		return
	}
	r.inBlock = keyword != "$end"
}

// change applies a value of a form, such as b for bits.
func (r *Reader) change(form byte, value, code []byte) {
	n := r.codes.find(code)
	if n < 0 {
		r.refuse(form, value, code)
		return
	}
	// The values that $dumpoff lists only say that nothing is known.
	if s := r.watched[n]; s != nil && !r.Off {
		r.Changed = r.Changed || s.noticed
		if err := s.set(r.step, form|' ', value); err != nil {
			r.err = r.errorf("the value %s of %s %w", sheet.Quote(string(value)), sheet.Quote(s.name), err)
		}
	}
}

func (r *Reader) refuse(form byte, value, code []byte) {
	if form == 'b' && len(value) == 1 && (digits[value[0]] == notDigit || len(code) == 0) {
		r.err = r.errorf("%s is not a time or a change of value", sheet.Quote(string(value)+string(code)))
		return
	}
	r.err = r.errorf("no variable has the code %s", sheet.Quote(string(code)))
}

// end judges how the file ends. Pending is a value whose code has not come.
// A last word with no line end is never applied, since it may be part of a longer one.
func (r *Reader) end(pending []byte) {
	r.done = true
	r.err = r.words.failure()
	tail := r.words.tail()
	closesBlock := string(tail) == "$end"
	switch {
	case errors.Is(r.words.err, io.ErrUnexpectedEOF), r.inBlock && !closesBlock:
		r.Ending = Cut
	case pending == nil && (len(tail) == 0 || closesBlock):
		r.Ending = Whole
	case r.makesSense(pending, tail):
		r.Ending = Unterminated
	default:
		r.Ending = Cut
	}
	r.Partial = r.Ending != Whole && (pending != nil || len(tail) == 0 || tail[0] != '#')
}

func (r *Reader) makesSense(pending, tail []byte) bool {
	if pending != nil {
		return r.codes.find(tail) >= 0
	}
	if tail[0] == '#' {
		time, err := strconv.ParseUint(string(tail[1:]), 10, 64)
		return err == nil && time > r.Time
	}
	return digits[tail[0]] != notDigit && r.codes.find(tail[1:]) >= 0
}
