// Package terminal makes text safe to print, and lays it out in columns. Names
// come from traces and programs, and a terminal would obey their control
// characters. It imports only the standard library.
package terminal

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape spells as Go escapes whatever could move the cursor, command the
// terminal or be hidden by it. Escaping twice changes nothing more.
func Escape(text string) string { return escape(text, "") }

// EscapeLines is [Escape] for text whose line ends and tabs should stay.
func EscapeLines(text string) string { return escape(text, "\n\t") }

func escape(text, keep string) string {
	if isPlainASCII(text) {
		return text
	}
	var b strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		invalid := r == utf8.RuneError && size == 1
		if invalid || !unicode.IsGraphic(r) && !strings.ContainsRune(keep, r) {
			char = strings.Trim(strconv.Quote(char), `"`)
		}
		b.WriteString(char)
		text = text[size:]
	}
	return b.String()
}

func isPlainASCII(text string) bool {
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' {
			return false
		}
	}
	return true
}

// Columns escapes the cells of rows and pads them into lines, two spaces apart.
// The layout has an 'l' or an 'r' for each column, the side that it is aligned to.
func Columns(rows [][]string, layout string) []string {
	widths := make([]int, len(layout))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(Escape(cell)))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			width := widths[i]
			if layout[i] == 'l' {
				width = -width
			}
			fmt.Fprintf(&line, "%*s  ", width, Escape(cell))
		}
		lines[n] = strings.TrimRight(line.String(), " ")
	}
	return lines
}
