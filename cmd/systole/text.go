package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/systole/systole/internal/suggest"
)

// printable escapes whatever in a name could move the cursor or command the terminal.
func printable(name string) string { return escape(name, "") }

// printableLines is printable for text whose line ends and tabs should stay.
func printableLines(text string) string { return escape(text, "\n\t") }

func escape(text, keep string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		if invalid := r == utf8.RuneError && size == 1; invalid || !unicode.IsGraphic(r) && !strings.ContainsRune(keep, r) {
			char = strings.Trim(strconv.Quote(char), `"`)
		}
		b.WriteString(char)
		text = text[size:]
	}
	return b.String()
}

// commas formats a count as 50,331,648.
func commas[T int | int64 | uint64](n T) string {
	text := fmt.Sprint(n)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// plural formats a count and its noun, as "1 event" or "1,024 events".
func plural[T int | int64 | uint64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return commas(n) + " " + noun
}

// formatSize formats a number of bytes as 1.5 MiB.
func formatSize(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	size, units := float64(bytes)/1024, "KMGTPE"
	for size >= 1024 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", size, units[0])
}

// joinWords lists words as "a, b or c".
func joinWords(words []string, conjunction string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}

// alternatives returns the end of a message about an unknown name: the nearest known one, or else a few of them.
func alternatives(name string, known []string) string {
	known = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(known))), func(s string) bool { return s == "" })
	if hint := suggest.Hint(name, known); hint != "" {
		return hint
	}
	const shown = 16
	switch {
	case len(known) == 0:
		return "; it has none"
	case len(known) > shown:
		known = append(known[:shown], fmt.Sprintf("%d more", len(known)-shown))
	}
	return "; it has " + joinWords(known, "and")
}
