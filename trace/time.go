package trace

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"unicode"
)

// Femtoseconds is a length of simulated time, of up to five hours. The unit is
// the finest that Verilog has.
type Femtoseconds uint64

// The units of simulated time.
const (
	Femtosecond Femtoseconds = 1
	Picosecond               = 1000 * Femtosecond
	Nanosecond               = 1000 * Picosecond
	Microsecond              = 1000 * Nanosecond
	Millisecond              = 1000 * Microsecond
	Second                   = 1000 * Millisecond
)

// timeUnits are each a thousand times the one before.
var timeUnits = []string{"fs", "ps", "ns", "us", "ms", "s"}

// String returns d exactly, in the largest unit that leaves a whole number, such as "2500 ps".
func (d Femtoseconds) String() string { return d.Times(1) }

// Times returns the text of n times d, which may be too long for a Femtoseconds.
func (d Femtoseconds) Times(n uint64) string {
	digits := new(big.Int).Mul(new(big.Int).SetUint64(uint64(d)), new(big.Int).SetUint64(n)).String()
	if digits == "0" {
		return "0 s"
	}
	unit := 0
	for unit < len(timeUnits)-1 && strings.HasSuffix(digits, "000") {
		digits = strings.TrimSuffix(digits, "000")
		unit++
	}
	return digits + " " + timeUnits[unit]
}

// ParseFemtoseconds reads a decimal number and a unit from fs to s, such as "1ps" or "2.5 ns".
func ParseFemtoseconds(text string) (Femtoseconds, error) {
	text = strings.TrimSpace(text)
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	unit := slices.Index(timeUnits, strings.NewReplacer("µ", "u", "μ", "u").Replace(text[len(number):]))
	whole, fraction, _ := strings.Cut(strings.TrimSpace(number), ".")
	if unit < 0 || whole+fraction == "" || strings.Trim(whole+fraction, "0123456789") != "" {
		return 0, fmt.Errorf("%q is not a time such as 1ps or 2.5ns", text)
	}
	fraction = strings.TrimRight(fraction, "0")
	if len(fraction) > 3*unit {
		return 0, fmt.Errorf("%q is not a whole number of femtoseconds", text)
	}
	n, _ := new(big.Int).SetString("0"+whole+fraction+strings.Repeat("0", 3*unit-len(fraction)), 10)
	if !n.IsUint64() {
		return 0, fmt.Errorf("%q is longer than five hours", text)
	}
	return Femtoseconds(n.Uint64()), nil
}
