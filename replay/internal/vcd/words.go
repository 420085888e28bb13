package vcd

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/systole/systole/internal/sheet"
)

const (
	bufferBytes = 1 << 18
	// maxWord bounds a word, and so the width of a vector.
	maxWord = 1 << 24
	// lookAhead is the spare bytes after the text, for a load of eight to reach into.
	lookAhead = 8
)

// A wordScanner splits text at white space.
type wordScanner struct {
	src    io.Reader
	buffer []byte
	at     int
	whole  int // buffer[:whole] ends in white space, so its words are whole
	filled int
	lines  int   // that ended before the buffer
	err    error // that ended the text: io.EOF if all went well
}

// next returns the next word, which is good until the next call, or nil at the
// end. A word is returned only if white space follows it; see tail.
func (s *wordScanner) next() []byte {
	for {
		b := s.buffer
		start := s.at
		for start < s.whole && b[start] <= ' ' {
			start++
		}
		if start < s.whole {
			s.at = endOfWord(b, start)
			return b[start:s.at]
		}
		s.at = start
		if !s.refill() {
			return nil
		}
	}
}

// endOfWord finds the first white space from b[at] on, eight bytes at a step.
func endOfWord(b []byte, at int) int {
	for ; ; at += 8 {
		x := binary.LittleEndian.Uint64(b[at:])
		if spaces := (x - 0x2121212121212121) &^ x & 0x8080808080808080; spaces != 0 {
			return at + bits.TrailingZeros64(spaces)/8
		}
	}
}

// mayRefill reports whether the next word might overwrite the one before.
func (s *wordScanner) mayRefill() bool { return s.at+1 >= s.whole || s.buffer[s.at+1] <= ' ' }

// tail returns, once next has returned nil, a last word that nothing follows.
func (s *wordScanner) tail() []byte { return s.buffer[s.whole:s.filled] }

func (s *wordScanner) refill() bool {
	if s.err != nil {
		return false
	}
	s.lines += bytes.Count(s.buffer[:s.whole], []byte("\n"))
	s.filled = copy(s.buffer, s.buffer[s.whole:s.filled])
	s.at = 0
	s.whole = 0
	if s.filled > maxWord {
		s.err = fmt.Errorf("a word is longer than %d bytes", maxWord)
		return false
	}
	if s.filled+lookAhead >= len(s.buffer) {
		s.buffer = append(s.buffer, make([]byte, max(len(s.buffer), bufferBytes))...)
	}
	var n int
	n, s.err = s.src.Read(s.buffer[s.filled : len(s.buffer)-lookAhead])
	for end := s.filled + n; end > s.filled; end-- {
		if s.buffer[end-1] <= ' ' {
			s.whole = end
			break
		}
	}
	s.filled += n
	return true
}

// pos returns the line of the latest word.
func (s *wordScanner) pos() sheet.Pos {
	return sheet.Pos{Line: s.lines + bytes.Count(s.buffer[:s.at], []byte("\n")) + 1}
}

// failure returns what ended the text, unless that was its end or a cut.
func (s *wordScanner) failure() error {
	if s.err == nil || errors.Is(s.err, io.EOF) || errors.Is(s.err, io.ErrUnexpectedEOF) {
		return nil
	}
	return s.pos().Errorf("%w", s.err)
}
