package sheet

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Guard is [AppendGuarded] for a writer that doubles quotes itself, as encoding/csv does.
func Guard(name string) string {
	return strings.ReplaceAll(string(AppendGuarded(nil, name)), `""`, `"`)
}

// appendEscape appends r as JSON escapes it.
func appendEscape(b []byte, r rune) []byte {
	if high, low := utf16.EncodeRune(r); high != utf8.RuneError {
		return appendEscape(appendEscape(b, high), low)
	}
	const hex = "0123456789abcdef"
	return append(b, '\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}

// AppendGuarded appends a name for a CSV cell, with its quotes doubled. A name
// that a spreadsheet would not leave alone follows an apostrophe, and only then
// has escapes, so that backslashes in other programs' names stay as they are.
func AppendGuarded(b []byte, name string) []byte {
	guarded := needsGuard(name)
	if !guarded && isIdentifier(name) {
		return append(b, name...)
	}
	if guarded {
		b = append(b, '\'')
	}
	for i, r := range name {
		switch {
		case r == '"':
			b = append(b, `""`...)
		case guarded && (r == '\\' || needsEscape(name, i, r)):
			b = appendEscape(b, r)
		default:
			b = utf8.AppendRune(b, r)
		}
	}
	return b
}

// needsGuard reports whether a spreadsheet might take name for a formula, a
// number, a date or a truth value, or name needs escapes.
func needsGuard(name string) bool {
	for i, r := range name {
		if i == 0 && r != '_' && !unicode.IsLetter(r) || needsEscape(name, i, r) {
			return true
		}
	}
	return len(name) > 3 && (strings.EqualFold(name, "true") || strings.EqualFold(name, "false") || isLikeDate(name))
}

// needsEscape reports whether r, at name[i], would be hidden, trimmed, or the
// start of a formula's cell where semicolons are the delimiter.
func needsEscape(name string, i int, r rune) bool {
	switch r {
	case ' ':
		return i == 0 || i == len(name)-1
	case ';':
		return strings.ContainsAny(name[i:], "=+-@")
	}
	return !strconv.IsPrint(r)
}

var months = [...]string{"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"}

// isLikeDate knows names such as dec1 and March-2.
func isLikeDate(name string) bool {
	if name[len(name)-1]-'0' >= 10 {
		return false
	}
	for _, month := range months {
		if strings.EqualFold(name[:3], month) {
			return true
		}
	}
	return false
}

// Unguard undoes [Guard].
func Unguard(cell string) string {
	name, guarded := strings.CutPrefix(cell, "'")
	if !guarded || !strings.Contains(name, `\u`) {
		return name
	}
	var units []uint16
	for name != "" {
		if len(name) >= 6 && name[:2] == `\u` {
			if unit, err := strconv.ParseUint(name[2:6], 16, 16); err == nil {
				units = append(units, uint16(unit))
				name = name[6:]
				continue
			}
		}
		r, size := utf8.DecodeRuneInString(name)
		units = utf16.AppendRune(units, r)
		name = name[size:]
	}
	return string(utf16.Decode(units))
}

// isIdentifier reports whether name is ASCII letters, digits and underscores,
// which every format can print as they are.
func isIdentifier(name string) bool {
	for _, c := range []byte(name) {
		if (c|' ')-'a' >= 26 && c-'0' >= 10 && c != '_' {
			return false
		}
	}
	return true
}

// NeedsQuotes reports whether a name's cell must be in quotes.
func NeedsQuotes(name string) bool { return !isIdentifier(name) && strings.ContainsAny(name, `,;"`) }
