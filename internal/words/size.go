package words

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// Size formats a number of bytes as 1.5 MiB.
func Size[T Integer | ~float64](bytes T) string {
	size := float64(bytes)
	if size < 1024 {
		return fmt.Sprintf("%.0f B", size)
	}
	for _, prefix := range "KMGTPE" {
		size /= 1024
		if size < 1024 {
			return fmt.Sprintf("%.1f %ciB", size, prefix)
		}
	}
	return fmt.Sprintf("%.3g EiB", size)
}

var sizeUnits = map[string]float64{
	"": 1, "b": 1,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
}

// ParseSize reads a positive number of bytes. As in GNU tools, M and MiB are 2²⁰ and MB is 10⁶.
func ParseSize(text string) (int64, error) { return parseSize(text, 1) }

// ParseSizeOrZero is [ParseSize] for a size that may be 0.
func ParseSizeOrZero(text string) (int64, error) { return parseSize(text, 0) }

func parseSize(text string, least int) (int64, error) {
	text = strings.TrimSpace(text)
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	unit, known := sizeUnits[strings.ToLower(text[len(number):])]
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	n *= unit
	switch {
	case err != nil || !known || math.IsNaN(n):
		return 0, errors.New("want a size such as 4096, 64M or 1GiB")
	case n < float64(least):
		return 0, fmt.Errorf("a size must be at least %s", Plural(least, "byte"))
	case n >= math.MaxInt64:
		return 0, errors.New("the size is too large")
	}
	return int64(n), nil
}
