package sheet

import (
	"strings"
	"unicode/utf8"
)

// A Notation is a set of the ways to write a number.
type Notation uint8

// The notations.
const (
	Point Notation = 1 << iota // 1,234.5
	Comma                      // 1.234,5
)

// Notations returns the notations in which text is a number.
func Notations(text string) Notation {
	if isDigits(strings.TrimPrefix(text, "-")) {
		return Point | Comma
	}
	var set Notation
	for _, n := range [...]Notation{Point, Comma} {
		if _, ok := n.Plain(text); ok {
			set |= n
		}
	}
	return set
}

var words = map[string]string{
	"nan": "NaN", "nan(ind)": "NaN", "1.#qnan": "NaN", "1.#ind": "NaN",
	"inf": "Inf", "infinity": "Inf", "∞": "Inf", "1.#inf": "Inf",
}

// Plain rewrites a number in one notation as package strconv reads it, and
// reports whether text is such a number. Digits may be grouped in threes, and
// a negative number may be written as (5) or 5-.
func (n Notation) Plain(text string) (plain string, ok bool) {
	if isDecimal(text) && (n == Point || !strings.Contains(text, ".")) {
		return text, true
	}
	if len(text) > 1100 { // no float64 needs as many digits
		return "", false
	}
	sign, text := cutSign(strings.TrimSpace(strings.Map(toASCII, text)))
	if word, ok := words[text]; ok {
		if word == "NaN" {
			sign = ""
		}
		return sign + word, true
	}
	point, groups := ".", ", '"
	if n == Comma {
		point, groups = ",", ". '"
	}
	exponent := ""
	if at := strings.IndexAny(text, "ed"); at >= 0 { // Fortran writes 1d5
		text, exponent = text[:at], "e"+text[at+1:]
	}
	whole, fraction, hasPoint := strings.Cut(text, point)
	whole, ok = ungroup(whole, groups)
	if !ok || hasPoint && n == Comma && (whole == "" || fraction == "") {
		return "", false
	}
	if hasPoint {
		whole += "." + fraction
	}
	plain = sign + whole + exponent
	return plain, isDecimal(plain)
}

// toASCII maps the typographic and full-width forms of a number's characters,
// and capitals, to small ASCII.
func toASCII(r rune) rune {
	switch {
	case 'A' <= r && r <= 'Z':
		return r + 'a' - 'A'
	case r < utf8.RuneSelf:
		return r
	case r == '\u2212', r == '\u2013', r == '\u2012', r == '\u2010', r == '\u2011':
		return '-'
	case r == '\u00a0', r == '\u202f', r == '\u2009':
		return ' '
	case r == '\u2019':
		return '\''
	case '\uff01' <= r && r <= '\uff5e':
		return toASCII(r - '\uff01' + '!')
	case r == '\u200b', r == '\u200e', r == '\u200f', r == '\ufeff':
		return -1
	}
	return r
}

func cutSign(text string) (sign, rest string) {
	last := len(text) - 1
	switch {
	case last < 1:
		return "", text
	case text[0] == '-':
		return "-", text[1:]
	case text[0] == '+':
		return "", text[1:]
	case text[0] == '(' && text[last] == ')':
		return "-", text[1:last]
	case text[last] == '-':
		return "-", text[:last]
	}
	return "", text
}

// ungroup returns the digits of a whole number that may have one of
// separators between its thousands.
func ungroup(text, separators string) (digits string, ok bool) {
	first := strings.IndexAny(text, separators)
	if first < 0 {
		return text, text == "" || isDigits(text)
	}
	if first == 0 || first > 3 || text[0] == '0' || (len(text)-first)%4 != 0 {
		return "", false
	}
	digits = strings.ReplaceAll(text, text[first:first+1], "")
	for at := first; at < len(text); at += 4 {
		if text[at] != text[first] {
			return "", false
		}
	}
	return digits, isDigits(digits) && len(digits) == len(text)-(len(text)-first)/4
}

// isDecimal reports whether text has the form -12.5e+3, with all but one digit optional.
func isDecimal(text string) bool {
	text, whole := cutDigits(strings.TrimPrefix(text, "-"))
	fraction := 0
	if text != "" && text[0] == '.' {
		text, fraction = cutDigits(text[1:])
	}
	if whole+fraction == 0 || text == "" {
		return whole+fraction > 0
	}
	if len(text) > 1 && (text[1] == '+' || text[1] == '-') {
		return text[0]|' ' == 'e' && isDigits(text[2:])
	}
	return text[0]|' ' == 'e' && isDigits(text[1:])
}

func cutDigits(text string) (rest string, n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[n:], n
}

func isDigits(text string) bool {
	rest, n := cutDigits(text)
	return n > 0 && rest == ""
}

// A Poll finds the one notation of a file's numbers. The zero Poll has seen none.
type Poll struct {
	point, comma Cell // the first that is a number in that notation alone
	either       Cell // the first, such as 1,234, whose value depends on the notation
	eitherComma  Cell // the first of those that has a comma
}

// Add counts a cell. It fails if the cell is not a number, or not in the
// notation of an earlier one.
func (p *Poll) Add(c Cell) error {
	first := func(kept *Cell) {
		if kept.Text == "" {
			*kept = c
		}
	}
	if p.point.Text != "" && isDecimal(c.Text) {
		return nil
	}
	other := ""
	switch Notations(c.Text) {
	case 0:
		return c.Errorf("%s is not a number", Quote(c.Text))
	case Point:
		first(&p.point)
		other = p.comma.Text
	case Comma:
		first(&p.comma)
		other = p.point.Text
	default:
		if strings.Contains(c.Text, ",") {
			first(&p.eitherComma)
		}
		if strings.ContainsAny(c.Text, ".,") && !strings.Contains(c.Text, "#") {
			first(&p.either)
		}
	}
	if other != "" {
		return c.Errorf("%s and the earlier %s mix decimal points and decimal commas; use one of them", Quote(c.Text), Quote(other))
	}
	return nil
}

// Result returns the notation of the cells added, which stood between the
// given delimiters, and notes what it had to interpret.
func (p *Poll) Result(delimiter byte, notes *Notes) (Notation, error) {
	comma := p.comma
	switch {
	case p.point.Text != "":
		if p.eitherComma.Text != "" {
			notes.Addf(p.eitherComma.Pos, "read the comma in %s as a thousands separator", Quote(p.eitherComma.Text))
		}
		return Point, nil
	case comma.Text != "":
	case p.eitherComma.Text == "":
		if p.either.Text != "" && delimiter == ';' {
			notes.Addf(p.either.Pos, "read the point in %s as a decimal point", Quote(p.either.Text))
		}
		return Point, nil
	case delimiter == ';':
		comma = p.eitherComma
	default:
		return 0, p.eitherComma.Errorf("the comma in %s may be a decimal comma or a thousands separator; "+
			"save the file with decimal points and no separators", Quote(p.eitherComma.Text))
	}
	notes.Addf(comma.Pos, "read commas as decimal commas, as in %s", Quote(comma.Text))
	return Comma, nil
}
