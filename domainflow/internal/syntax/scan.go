package syntax

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/systole/systole/domainflow/internal/source"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	nameToken
	numberToken
	symbolToken // an operator, a bracket, or any other character
)

type token struct {
	text         string
	line, column int32
	depth        int32 // of the braces around it; a brace is outside its own pair
	brackets     int32 // the ( and [ that are open before it
	group        int32 // for ( or [, the tokens from here through its mate; 0 if it has none
	kind         tokenKind
	spaced       bool // white space or a comment precedes it
}

func (t token) pos() source.Pos { return source.Pos{Line: int(t.line), Column: int(t.column)} }

// scan returns the tokens of text and an end token, whose text is "/*" if a
// comment is left open there. An exponent that spells one of names is no
// exponent: commas are optional in the face notation, so a(1e) may mean a(1, e).
// The same goes for the x of a hexadecimal literal.
func scan(text string, names map[string]bool) []token {
	var tokens []token
	var open []int // the places of unclosed brackets
	t := token{line: 1, column: 1}
	for text != "" {
		size := blankSize(text)
		if size < 0 {
			t.text = "/*"
			break
		}
		blank := size > 0
		if !blank {
			next := t
			next.kind, size = tokenSize(text, names)
			next.text = text[:size]
			next.brackets = int32(len(open))
			switch next.text {
			case "{":
				t.depth++
			case "}":
				t.depth = max(t.depth-1, 0)
				next.depth = t.depth
			case "(", "[":
				open = append(open, len(tokens))
			case ")", "]":
				if last := len(open) - 1; last >= 0 {
					tokens[open[last]].group = int32(len(tokens) + 1 - open[last])
					open = open[:last]
				}
			}
			tokens = append(tokens, next)
		}
		for _, r := range text[:size] {
			t.column++
			if r == '\n' {
				t.line, t.column = t.line+1, 1
			}
		}
		text = text[size:]
		t.spaced = blank
	}
	return append(tokens, t)
}

// blankSize returns the length of the space or comment that starts text, or -1
// for a comment with no end.
func blankSize(text string) int {
	switch r, size := utf8.DecodeRuneInString(text); {
	case unicode.IsSpace(r) || r == '\ufeff':
		return size
	case strings.HasPrefix(text, "//"):
		comment, _, _ := strings.Cut(text, "\n")
		return len(comment)
	case strings.HasPrefix(text, "/*"):
		if end := strings.Index(text[2:], "*/"); end >= 0 {
			return end + 4
		}
		return -1
	}
	return 0
}

func tokenSize(text string, names map[string]bool) (tokenKind, int) {
	switch {
	case hasBase(text) && !names[text[1:prefixSize(text, isWordByte)]]:
		return numberToken, prefixSize(text, isWordByte)
	case isDigit(text[0]) || text[0] == '.' && len(text) > 1 && isDigit(text[1]):
		size := prefixSize(text, func(c byte) bool { return isDigit(c) || c == '.' })
		if rest := text[size:]; !names[rest[:prefixSize(rest, isWordByte)]] {
			size += exponentSize(rest)
		}
		return numberToken, size
	case isWordByte(text[0]):
		return nameToken, prefixSize(text, isWordByte)
	}
	switch text[:min(len(text), 2)] {
	case "<=", ">=", "==", "!=", "&&", "||", "<<", ">>":
		return symbolToken, 2
	}
	_, size := utf8.DecodeRuneInString(text)
	return symbolToken, size
}

// hasBase reports whether text starts with a hexadecimal or binary literal.
func hasBase(text string) bool {
	if len(text) < 3 || text[0] != '0' {
		return false
	}
	digit := text[2] | 0x20
	return text[1]|0x20 == 'x' && (isDigit(text[2]) || 'a' <= digit && digit <= 'f') || text[1]|0x20 == 'b' && isDigit(text[2])
}

func exponentSize(text string) int {
	if len(text) < 2 || text[0] != 'e' && text[0] != 'E' {
		return 0
	}
	size := 1
	if text[1] == '+' || text[1] == '-' {
		size++
	}
	if digits := prefixSize(text[size:], isDigit); digits > 0 {
		return size + digits
	}
	return 0
}

func prefixSize(text string, in func(byte) bool) int {
	n := 0
	for n < len(text) && in(text[n]) {
		n++
	}
	return n
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool { return isDigit(c) || c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }
