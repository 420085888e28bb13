package eventfile

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/trace"
)

var errNotTick = errors.New("is not a whole number from 0 to 2^64-1")

// parseTick also takes 5.0 and 1,234, as pandas and spreadsheets rewrite integers.
func parseTick(text string, delimiter byte) (uint64, error) {
	if tick, err := strconv.ParseUint(text, 10, 64); err == nil {
		return tick, nil
	}
	tick, err := parseWhole(text, sheet.Point)
	if delimiter == ';' || delimiter == '\t' && sheet.Notations(text) == sheet.Comma {
		switch other, otherErr := parseWhole(text, sheet.Comma); {
		case errors.Is(err, errNotTick):
			return other, otherErr
		case err == nil && otherErr == nil && other != tick:
			return 0, fmt.Errorf("may be %d or %d; write it in digits alone", tick, other)
		}
	}
	return tick, err
}

func parseWhole(text string, notation sheet.Notation) (uint64, error) {
	plain, _ := notation.Plain(text)
	if tick, err := strconv.ParseUint(plain, 10, 64); err == nil {
		return tick, nil
	}
	x, err := strconv.ParseFloat(plain, 64)
	if err != nil || x < 0 || x != math.Trunc(x) || x >= 1<<64 {
		return 0, errNotTick
	}
	// Scientific format shows at least three digits; any that it left out are lost.
	mantissa, _, scientific := strings.Cut(strings.ToLower(plain), "e")
	shown := max(len(strings.ReplaceAll(mantissa, ".", "")), 3)
	if x >= 1<<53 || scientific && x >= math.Pow10(shown) {
		return 0, errRounded
	}
	return uint64(x), nil
}

// parseValue reads a number as an integer if it is written as one.
func parseValue(text string) (value reading, err error) {
	if based, ok, err := parseBased(text); ok {
		based.isBased = true
		return based, err
	}
	point, isPoint := sheet.Point.Plain(text)
	comma, isComma := point, false
	if !isPoint || strings.ContainsAny(text, ",.") {
		comma, isComma = sheet.Comma.Plain(text)
	}
	switch {
	case !isPoint && !isComma && len(text) > 1 && strings.Trim(text, "0123456789abcdefABCDEF") == "":
		return value, errors.New("is not a number; print hexadecimal after 0x, as with 0x%h")
	case !isPoint && !isComma:
		return value, errors.New("is not a number")
	case !isPoint:
		point = comma
	case !isComma:
		comma = point
	}
	value.point, err = parsePlain(point)
	value.comma = value.point
	if err == nil && comma != point {
		value.comma, err = parsePlain(comma)
	}
	return value, err
}

func parsePlain(plain string) (trace.Value, error) {
	if !strings.ContainsAny(plain, ".eE") {
		// Only a float can be -0.
		if i, err := strconv.ParseInt(plain, 10, 64); err == nil && (i != 0 || plain[0] != '-') {
			return trace.Int(i), nil
		}
		if u, err := strconv.ParseUint(plain, 10, 64); err == nil {
			return trace.Uint(u), nil
		}
	}
	x, err := strconv.ParseFloat(plain, 64)
	if err != nil {
		return trace.Value{}, errors.New("is too large for a float64")
	}
	if math.Abs(x) >= 1<<63 && !math.IsInf(x, 0) && !strings.ContainsAny(plain, ".eE") &&
		plain != strconv.FormatFloat(x, 'f', -1, 64) && plain != strconv.FormatFloat(x, 'f', 0, 64) {
		return trace.Value{}, errors.New("fits neither a 64-bit integer nor a float64 exactly")
	}
	return trace.Float(x), nil
}

// isShortened knows 1.23457E+11, which is how Excel saves a number of 12 digits or more.
func isShortened(text string) bool {
	mantissa, _, ok := strings.Cut(strings.TrimPrefix(text, "-"), "E+")
	return ok && len(mantissa) <= len("1.23457")
}

// isZeroFilled knows a long integer of which only Excel's 15 digits are left.
func isZeroFilled(text string) bool {
	digits := strings.TrimPrefix(text, "-")
	kept := len(strings.TrimRight(digits, "0"))
	return len(digits) > 16 && (kept == 15 || kept == 14)
}
