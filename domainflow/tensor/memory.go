package tensor

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/internal/tensorpath"
	"github.com/systole/systole/internal/words"
)

// A memory file is what Verilog's $readmemh and $readmemb read: words in one
// radix, comments, and addresses such as @1f, which are always hexadecimal.

// A radix is the digits of a memory file.
type radix struct {
	name      string
	digitBits int
}

var radixes = map[string]radix{tensorpath.Hex: {"hexadecimal", 4}, tensorpath.Binary: {"binary", 1}}

// scanMemory visits the words, addresses and // comments of a memory file.
func scanMemory(text *textFile, visit func(sheet.Cell) error) error {
	lines, err := text.lines()
	if err != nil {
		return err
	}
	var open sheet.Pos // of the /* comment that has not ended
	for lines.Scan() {
		line := lines.Text()
		for rest := line; ; {
			if open.Line > 0 {
				_, after, closed := strings.Cut(rest, "*/")
				if !closed {
					break
				}
				rest = after
				open = sheet.Pos{}
			}
			rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
			at := sheet.Pos{Line: lines.Pos().Line, Col: len(line) - len(rest) + 1}
			if rest == "" {
				break
			}
			if after, ok := strings.CutPrefix(rest, "/*"); ok {
				rest = after
				open = at
				continue
			}
			length := memoryTokenLength(rest)
			if err := visit(sheet.Cell{Text: rest[:length], Pos: at}); err != nil {
				return err
			}
			rest = rest[length:]
		}
	}
	if lines.Err() == nil && open.Line > 0 {
		return open.Errorf("this comment is never closed")
	}
	return lines.Err()
}

func memoryTokenLength(text string) int {
	if strings.HasPrefix(text, "//") {
		return len(text)
	}
	for i, r := range text {
		if i > 0 && (r == '/' || unicode.IsSpace(r)) {
			return i
		}
	}
	return len(text)
}

// parse reads a word that may have underscores. It fits if it has no more than width bits.
func (r radix) parse(c sheet.Cell, width int) (bits uint64, fits bool, err error) {
	digits := strings.ReplaceAll(c.Text, "_", "")
	bits, err = strconv.ParseUint(digits, 1<<r.digitBits, width)
	switch {
	case err == nil, errors.Is(err, strconv.ErrRange):
		return bits, err == nil, nil
	case strings.HasPrefix(digits, "0x") && len(digits) > 2:
		return 0, false, c.Errorf("%s is not a %s word: to Verilog an x is unknown bits, so write the digits with no 0x", sheet.Quote(c.Text), r.name)
	case digits != "" && strings.Trim(digits, hexDigits+unknownDigits) == "" && strings.ContainsAny(digits, unknownDigits):
		return 0, false, c.Errorf("%s has unknown bits, and a tensor needs a value for every element", sheet.Quote(c.Text))
	}
	return 0, false, c.Errorf("%s is not a %s word", sheet.Quote(c.Text), r.name)
}

const (
	hexDigits     = "0123456789abcdefABCDEF"
	unknownDigits = "xXzZ?"
)

// readMemory reads the bits of each element. Address 0 is the first in row-major order.
func (q *request) readMemory(text *textFile, r radix) (*Tensor, error) {
	if !q.typ.IsValid() {
		return nil, errors.New("a memory file does not say what type its words have; use ReadFileAs")
	}
	n := elementsIn(q.shape)
	if int64(n) > text.size {
		return nil, fmt.Errorf("the file is too short for the %s of shape %s", words.Plural(n, "word"), formatShape(q.shape))
	}
	memory := make([]uint64, n)
	given := make([]bool, n)
	var address uint64
	err := scanMemory(text, func(c sheet.Cell) error {
		if strings.HasPrefix(c.Text, "//") {
			return nil
		}
		if digits, ok := strings.CutPrefix(c.Text, "@"); ok {
			var err error
			address, err = strconv.ParseUint(strings.ReplaceAll(digits, "_", ""), 16, 64)
			if err != nil {
				return c.Errorf("%s is not an address in hexadecimal", sheet.Quote(c.Text))
			}
			return nil
		}
		bits, fits, err := r.parse(c, q.typ.Bits())
		switch {
		case err != nil:
			return err
		case !fits:
			return c.Errorf("%s is wider than the %d bits of %v%s", sheet.Quote(c.Text), q.typ.Bits(), q.typ, binaryHint(r, c.Text))
		case address >= uint64(n):
			return c.Errorf("this word is at address @%x, past the %s of shape %s, which start at @0", address, words.Plural(n, "word"), formatShape(q.shape))
		case given[address]:
			q.notes.Addf(c.Pos, "address @%x is given again; the later word holds", address)
		}
		memory[address] = bits
		given[address] = true
		address++
		return nil
	})
	if err != nil {
		return nil, err
	}
	if missing := slices.Index(given, false); missing >= 0 {
		return nil, fmt.Errorf("the file has no word at address @%x, and shape %s needs %s", missing, formatShape(q.shape), words.Plural(n, "word"))
	}
	t := newTensor(q.typ, n)
	for _, bits := range memory {
		t.append(q.typ.Decode(bits))
	}
	return t, nil
}

func binaryHint(r radix, word string) string {
	if r.digitBits > 1 && strings.Trim(word, "01_") == "" {
		return "; if the file is binary, put " + tensorpath.Binary + " before its name"
	}
	return ""
}

// writeMemory writes a word on each line, with all the digits of t's type.
func (t *Tensor) writeMemory(w io.Writer, r radix) error {
	line := make([]byte, (t.Type.Bits()+r.digitBits-1)/r.digitBits+1)
	line[len(line)-1] = '\n'
	for i := range t.Len() {
		bits, err := t.bitsAs(t.Type, i)
		if err != nil {
			return err
		}
		for at := len(line) - 2; at >= 0; at-- {
			line[at] = hexDigits[bits&(1<<r.digitBits-1)]
			bits >>= r.digitBits
		}
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	return nil
}
