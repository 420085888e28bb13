package tensor

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/systole/systole/internal/sheet"
)

// memorySigns is what suggests that text is a memory file, though its name does not say so.
type memorySigns struct {
	words  int
	marker sheet.Cell // the first address, or comment such as $writememh writes
	letter sheet.Cell // the first word with a letter
	padded sheet.Cell // the first word with a leading zero

	width             int // of the first word
	uneven, notBinary bool
}

var (
	addressComment = regexp.MustCompile(`^//\s*0x[0-9a-fA-F]+\b`)
	errStopScan    = errors.New("seen enough")
)

// findMemorySigns returns nil if text has anything that a memory file could not.
func findMemorySigns(text *textFile, mostWords int) *memorySigns {
	s := new(memorySigns)
	err := scanMemory(text, func(c sheet.Cell) error {
		switch digits, isAddress := strings.CutPrefix(c.Text, "@"); {
		case c.Text[0] == '/' && addressComment.MatchString(c.Text):
			s.marker = cmp.Or(s.marker, c)
		case strings.HasPrefix(c.Text, "//"):
		case digits == "" || strings.Trim(digits, hexDigits+unknownDigits+"_") != "":
			return c.Errorf("no memory file has this")
		case isAddress:
			s.marker = cmp.Or(s.marker, c)
		case s.words == mostWords:
			return errStopScan
		default:
			s.addWord(c)
		}
		return nil
	})
	if err != nil && !errors.Is(err, errStopScan) || s.words == 0 {
		return nil
	}
	return s
}

func (s *memorySigns) addWord(c sheet.Cell) {
	s.words++
	s.width = cmp.Or(s.width, len(c.Text))
	s.uneven = s.uneven || len(c.Text) != s.width
	s.notBinary = s.notBinary || strings.Trim(c.Text, "01_"+unknownDigits) != ""
	if s.letter.Text == "" && strings.ContainsAny(c.Text, "abcdefABCDEF_") {
		s.letter = c
	}
	if s.padded.Text == "" && len(c.Text) > 1 && c.Text[0] == '0' {
		s.padded = c
	}
}

// readUnmarked reads a table, unless that could be to misread a memory file.
func (q *request) readUnmarked(text *textFile) (*Tensor, error) {
	s := findMemorySigns(text, mostNumbers(q.shape))
	if s == nil {
		return readTable(text, q.shape, q.notes)
	}
	if s.marker.Text != "" {
		return nil, s.refuse(s.marker, q.path.File)
	}
	t, err := readTable(text, q.shape, q.notes)
	ext := q.path.Extension()
	doubtful := s.padded
	if s.words == elementsIn(q.shape) {
		doubtful = cmp.Or(doubtful, s.letter)
	}
	namedTable := ext == ".csv" || ext == ".tsv"
	switch {
	case err != nil && s.letter.Text != "" && (!namedTable || s.words == elementsIn(q.shape)):
		return nil, s.refuse(s.letter, q.path.File)
	case err != nil || s.uneven:
	case s.letter.Text != "" && s.words == elementsIn(q.shape) && (s.padded.Text != "" || ext == ".mem"):
		return nil, s.refuse(s.letter, q.path.File) // its letters passed for exponents
	case doubtful.Text != "" && !namedTable:
		q.notes.Addf(doubtful.Pos, "read %s as decimal; %s", sheet.Quote(doubtful.Text), s.advice(q.path.File))
	case ext == ".mem":
		q.notes.Addf(sheet.Pos{}, "read the words as decimal; %s", s.advice(q.path.File))
	}
	return t, err
}

func (s *memorySigns) refuse(sign sheet.Cell, file string) error {
	return sign.Errorf("%s suggests a Verilog memory file, and the name does not say what digits it has; %s", sheet.Quote(sign.Text), s.advice(file))
}

func (s *memorySigns) advice(file string) string {
	if s.notBinary {
		return fmt.Sprintf("write hex:%s for hexadecimal, or dec:%[1]s for decimal", file)
	}
	return fmt.Sprintf("write bin:%s for binary, hex:%[1]s for hexadecimal, or dec:%[1]s for decimal", file)
}
