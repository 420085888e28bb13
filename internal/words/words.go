// Package words spells counts, sizes and lists as people write them. It imports
// only the standard library.
package words

import (
	"errors"
	"fmt"
	"strings"
)

// An Integer is a type that things are counted in.
type Integer interface {
	~int | ~int32 | ~int64 | ~uint32 | ~uint64
}

// Commas formats a count as 50,331,648.
func Commas[T Integer](n T) string {
	text := fmt.Sprintf("%d", n)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Plural formats a count and its noun, as "1 event" or "1,024 events".
func Plural[T Integer](n T, noun string) string { return Commas(n) + " " + Noun(n, noun) }

// PlainPlural is [Plural] with no commas, for text whose other numbers have none.
func PlainPlural[T Integer](n T, noun string) string { return fmt.Sprintf("%d %s", n, Noun(n, noun)) }

// Noun returns the form of a singular noun that goes with a count.
func Noun[T Integer](n T, noun string) string {
	if n == 1 {
		return noun
	}
	if stem, ok := strings.CutSuffix(noun, "index"); ok {
		return stem + "indices"
	}
	if stem, ok := strings.CutSuffix(noun, "entry"); ok {
		return stem + "entries"
	}
	return noun + "s"
}

// List joins items as "a, b or c".
func List(items []string, conjunction string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
}

// JoinInts joins numbers with a separator, as in 32x32.
func JoinInts[T Integer](numbers []T, separator string) string {
	texts := make([]string, len(numbers))
	for i, n := range numbers {
		texts[i] = fmt.Sprintf("%d", n)
	}
	return strings.Join(texts, separator)
}

// Some joins the first few items with "and", and counts the rest as "3 more".
func Some(items []string, most int) string {
	if len(items) > most {
		items = append(items[:most:most], Commas(len(items)-most)+" more")
	}
	return List(items, "and")
}

// Split cuts text at the commas outside brackets, and trims the pieces.
func Split(text string) []string {
	var items []string
	depth, start := 0, 0
	for i, r := range text {
		switch {
		case r == '(' || r == '[':
			depth++
		case r == ')' || r == ']':
			depth--
		case r == ',' && depth == 0:
			items = append(items, strings.TrimSpace(text[start:i]))
			start = i + 1
		}
	}
	return append(items, strings.TrimSpace(text[start:]))
}

// AddItems appends the items between the commas of text to list, or none of them.
func AddItems[T any](list *[]T, text string, parse func(string) (T, error)) error {
	var items []T
	for _, word := range Split(text) {
		if word == "" {
			return errors.New("an item is empty")
		}
		item, err := parse(word)
		if err != nil {
			return err
		}
		items = append(items, item)
	}
	*list = append(*list, items...)
	return nil
}
