package eventfile

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/systole/systole/trace"
)

var (
	// basedNumber has the groups sign, width, s, Verilog's base, C's base, and digits.
	basedNumber = regexp.MustCompile(`^(-?)(?:(\d{0,4}) ?'(s?)([bodh]) ?|0([xb]))([0-9a-fxz?_]+)$`)
	// unknownNumber is what %d, %h and %b print for a value with x or z in it.
	unknownNumber = regexp.MustCompile(`^[0-9a-f_]*[xz][0-9a-fxz_]*$`)
	bases         = map[string]int{"b": 2, "o": 8, "d": 10, "h": 16, "x": 16}
)

// parseBased reads a number as test benches print it: 0xfffe, 16'hfffe, -8'sd5
// or x. It reports whether text has such a form.
func parseBased(text string) (value reading, ok bool, err error) {
	if !strings.ContainsAny(text, "xXzZbB'") {
		return value, false, nil
	}
	text = strings.ToLower(text)
	parts := basedNumber.FindStringSubmatch(text)
	if parts == nil || text == "0x" {
		return readingOf(trace.Unknown()), unknownNumber.MatchString(text), nil
	}
	negative := parts[1] != ""
	signed := parts[3] != ""
	width, _ := strconv.Atoi(parts[2]) // 0 if there is none
	digits := strings.ReplaceAll(parts[6], "_", "")
	if strings.ContainsAny(digits, "xz?") {
		return readingOf(trace.Unknown()), true, nil
	}
	bits, err := strconv.ParseUint(digits, bases[parts[4]+parts[5]], 64)
	switch {
	case errors.Is(err, strconv.ErrRange), negative && bits > 1<<63:
		return value, true, errors.New("has more than 64 bits")
	case err != nil:
		return value, true, errors.New("has a digit that its base does not have")
	case width > 0 && bits>>width != 0:
		return value, true, errors.New("does not fit its width")
	case negative:
		return readingOf(trace.Int(-int64(bits))), true, nil
	case signed && width > 0 && width <= 64:
		value = readingOf(trace.Int(int64(bits) << (64 - width) >> (64 - width)))
	default:
		value = readingOf(trace.Uint(bits))
	}
	value.isBits = parts[4] != "d" || width > 0
	value.width = uint8(min(width, 64))
	return value, true, nil
}
