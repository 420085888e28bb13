package trace

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A Type is the number type that a value was computed in. Whatever it is, a
// trace holds the value exactly, as a float64 or an int64.
type Type uint8

// The number types.
const (
	Float64 Type = iota
	Float32
	BFloat16
	Int8
	Int16
	Int32
	Int64
)

var typeNames = names[Type]{"number type", []string{"float64", "float32", "bfloat16", "int8", "int16", "int32", "int64"}}

// IsInt reports whether t is an integer type.
func (t Type) IsInt() bool { return t >= Int8 }

// Bits returns the width of t.
func (t Type) Bits() int {
	if t.IsInt() {
		return 8 << (t - Int8)
	}
	return 64 >> t
}

// String returns the name of t, such as "float64".
func (t Type) String() string { return typeNames.format(t) }

// MarshalText writes the name of t.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads the name of a type.
func (t *Type) UnmarshalText(text []byte) error { return typeNames.parse(t, text) }

// A Value is a float64 or an int64, kept exactly. Values are == when they have
// the same bits and both are floats or both integers. The zero Value is the float 0.
type Value struct {
	bits  uint64
	isInt bool
}

// Float returns x as a Value.
func Float(x float64) Value { return Value{bits: math.Float64bits(x)} }

// Int returns x as a Value.
func Int(x int64) Value { return Value{uint64(x), true} }

// ParseValue reads a number, NaN or an infinity. The result is a float unless
// t is an integer type.
func ParseValue(text string, t Type) (Value, error) {
	text = strings.TrimSpace(text)
	if t.IsInt() {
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

// Bits returns the IEEE 754 bits of a float, or the two's complement of an integer.
func (v Value) Bits() uint64 { return v.bits }

// Float returns v as a float64, rounding a large integer.
func (v Value) Float() float64 {
	if v.isInt {
		return float64(int64(v.bits))
	}
	return math.Float64frombits(v.bits)
}

// Int returns v as an int64. A float is truncated and saturates, and NaN gives 0.
func (v Value) Int() int64 {
	if v.isInt {
		return int64(v.bits)
	}
	switch x := math.Float64frombits(v.bits); {
	case math.IsNaN(x):
		return 0
	case x >= 1<<63:
		return math.MaxInt64
	case x <= -1<<63:
		return math.MinInt64
	default:
		return int64(x)
	}
}

// IsFinite reports whether v is neither NaN nor an infinity.
func (v Value) IsFinite() bool { return v.isInt || v.bits<<1 < 0x7ff<<53 }

// String returns the shortest text that reads back as v: a number as JSON
// writes it, or NaN, +Inf or -Inf.
func (v Value) String() string { return string(v.Append(nil)) }

// Append appends the text of [Value.String].
func (v Value) Append(b []byte) []byte {
	if v.isInt {
		return strconv.AppendInt(b, int64(v.bits), 10)
	}
	x, format := v.Float(), byte('f')
	// From 2⁵³ on, the shortest digits padded with zeros would spell another integer.
	if a := math.Abs(x); a != 0 && (a < 1e-6 || a >= 1<<53) {
		format = 'e'
	}
	return strconv.AppendFloat(b, x, format, -1, 64)
}

// MarshalJSON writes a number, or one of the strings "NaN", "+Inf" and "-Inf".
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
	if s == "null" {
		return nil
	}
	*v, err = ParseValue(s, Float64)
	if err == nil && v.String() != s {
		if exact, notInt := ParseValue(s, Int64); notInt == nil {
			*v = exact
		}
	}
	return err
}
