package trace

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A Value is a float64, an integer from -2⁶³ to 2⁶⁴-1, or unknown, kept exactly.
// Values are == when they are the same integer, or floats with the same bits.
// The zero Value is the float 0.
type Value struct {
	bits      uint64
	isInt     bool
	isLarge   bool // an integer of 2⁶³ or more
	isUnknown bool
}

// unknownText spells the unknown value, as Verilog does.
const unknownText = "x"

// Float returns x as a Value.
func Float(x float64) Value { return Value{bits: math.Float64bits(x)} }

// Int returns x as a Value.
func Int(x int64) Value { return Value{bits: uint64(x), isInt: true} }

// Uint returns x as a Value. Below 2⁶³ it is the same as [Int] gives.
func Uint(x uint64) Value { return Value{bits: x, isInt: true, isLarge: x > math.MaxInt64} }

// Unknown returns the value of a signal with an x or z among its bits. It reads
// as NaN. A comparison of traces takes it to equal nothing, though it is == itself.
func Unknown() Value { return Value{bits: 0x7ff8 << 48, isUnknown: true} }

// ParseValue reads a number, NaN or an infinity. The result is a float unless
// t is an integer type, which must hold it.
func ParseValue(text string, t Type) (Value, error) {
	text = strings.TrimSpace(text)
	switch {
	case t.IsUnsigned():
		x, err := strconv.ParseUint(strings.TrimPrefix(text, "+"), 10, t.Bits())
		if err != nil {
			return Value{}, fmt.Errorf("%q is not a %v", text, t)
		}
		return Uint(x), nil
	case t.IsInt():
		x, err := strconv.ParseInt(text, 10, t.Bits())
		if err != nil {
			return Value{}, fmt.Errorf("%q is not an %v", text, t)
		}
		return Int(x), nil
	}
	x, err := strconv.ParseFloat(text, 64)
	if errors.Is(err, strconv.ErrRange) {
		return Value{}, fmt.Errorf("%q is too large for a float64", text)
	} else if err != nil {
		return Value{}, fmt.Errorf("%q is not a number", text)
	}
	return Float(x), nil
}

// IsInt reports whether v is an integer.
func (v Value) IsInt() bool { return v.isInt }

// IsUnknown reports whether v is [Unknown].
func (v Value) IsUnknown() bool { return v.isUnknown }

// Type returns the 64-bit type that holds v: Int64, Uint64 from 2⁶³ on, or Float64.
func (v Value) Type() Type {
	switch {
	case v.isLarge:
		return Uint64
	case v.isInt:
		return Int64
	}
	return Float64
}

// Bits returns the IEEE 754 bits of a float, or the two's complement of an integer.
func (v Value) Bits() uint64 { return v.bits }

// Float returns v as a float64, rounding a large integer.
func (v Value) Float() float64 {
	switch {
	case v.isLarge:
		return float64(v.bits)
	case v.isInt:
		return float64(int64(v.bits))
	}
	return math.Float64frombits(v.bits)
}

// Int returns v as an int64. It is truncated and saturates, and NaN gives 0.
func (v Value) Int() int64 {
	if v.isInt && !v.isLarge {
		return int64(v.bits)
	}
	return int64(Int64.format().FromFloat(v.Float()))
}

// Uint returns v as a uint64. It is truncated and saturates, and NaN gives 0.
func (v Value) Uint() uint64 {
	if v.isInt && (v.isLarge || int64(v.bits) >= 0) {
		return v.bits
	}
	return Uint64.format().FromFloat(v.Float())
}

// IsFinite reports whether v is a number other than NaN and the infinities.
func (v Value) IsFinite() bool { return v.isInt || v.bits<<1 < 0x7ff<<53 }

// String returns the shortest text that reads back as v: a number as JSON
// writes it, or NaN, +Inf, -Inf, or x if it is unknown.
func (v Value) String() string { return string(v.Append(nil)) }

// Append appends the text of [Value.String].
func (v Value) Append(b []byte) []byte {
	switch {
	case v.isLarge:
		return strconv.AppendUint(b, v.bits, 10)
	case v.isInt:
		return strconv.AppendInt(b, int64(v.bits), 10)
	case v.isUnknown:
		return append(b, unknownText...)
	}
	x, format := v.Float(), byte('f')
	// From 2⁵³ on, the shortest digits padded with zeros would spell another integer.
	if a := math.Abs(x); a != 0 && (a < 1e-6 || a >= 1<<53) {
		format = 'e'
	}
	return strconv.AppendFloat(b, x, format, -1, 64)
}

// MarshalJSON writes a number, or one of the strings "NaN", "+Inf", "-Inf" and "x".
func (v Value) MarshalJSON() ([]byte, error) { return v.appendJSON(nil), nil }

func (v Value) appendJSON(b []byte) []byte {
	switch {
	case v == Value{bits: 1 << 63}:
		return append(b, "-0.0"...) // many readers take -0 for an integer, which has no sign
	case v.IsFinite():
		return v.Append(b)
	}
	return append(v.Append(append(b, '"')), '"')
}

// UnmarshalJSON reads what MarshalJSON writes. JSON does not tell 2 from 2.0,
// so the result is a float unless only an integer can hold it exactly.
func (v *Value) UnmarshalJSON(text []byte) (err error) {
	s := strings.Trim(string(text), `"`)
	switch s {
	case "null":
		return nil
	case unknownText:
		*v = Unknown()
		return nil
	}
	*v, err = ParseValue(s, Float64)
	if err != nil || v.String() == s {
		return err
	}
	for _, t := range []Type{Uint64, Int64} {
		if exact, notInt := ParseValue(s, t); notInt == nil {
			*v = exact
		}
	}
	return nil
}
