// Package literal reads a number that is given beside a program, as in a flag.
package literal

import (
	"strconv"
	"strings"

	"github.com/systole/systole/trace"
)

// Parse reads a number as a program spells it, or NaN or an infinity. An integer
// of up to 64 bits stays exact, and may be written as 0xff or 0b101.
func Parse(text string) (trace.Value, error) {
	base := 10 // so that 010 is ten
	if strings.ContainsAny(text, "xXbB") {
		base = 0
	}
	if n, err := strconv.ParseInt(text, base, 64); err == nil && (n != 0 || text[0] != '-') { // -0 is a float
		return trace.Int(n), nil
	}
	if n, err := strconv.ParseUint(strings.TrimPrefix(text, "+"), base, 64); err == nil {
		return trace.Uint(n), nil
	}
	return trace.ParseValue(text, trace.Float64)
}
