package trace

import (
	"fmt"

	"github.com/systole/systole/internal/number"
)

// A Type is the number type that a value was computed in. Whatever it is, a
// trace holds the value exactly, as a float64 or a 64-bit integer.
type Type uint8

// The number types. [IntType] and [UintType] give the integers of other widths.
const (
	Float64  Type = number.Float64
	Float32  Type = number.Float32
	Float16  Type = number.Float16
	BFloat16 Type = number.BFloat16

	Float8E4M3FN Type = number.Float8E4M3FN
	Float8E5M2   Type = number.Float8E5M2
	Float6E2M3FN Type = number.Float6E2M3FN
	Float6E3M2FN Type = number.Float6E3M2FN
	Float4E2M1FN Type = number.Float4E2M1FN

	Posit8  Type = number.Posit8
	Posit16 Type = number.Posit16
	Posit32 Type = number.Posit32

	Int8  Type = number.Int8
	Int16 Type = number.Int16
	Int32 Type = number.Int32
	Int64 Type = number.Int64

	Uint8  Type = number.UintBase + 8
	Uint16 Type = number.UintBase + 16
	Uint32 Type = number.UintBase + 32
	Uint64 Type = number.UintBase + 64
)

// noType is a Type that is not [Type.IsValid].
const noType Type = 255

// IntType returns the signed type of 2 to 64 bits. Any other width gives a Type that is not valid.
func IntType(bits int) Type {
	if bits < 2 || bits > 64 {
		return noType
	}
	return Type(number.IntCode(bits))
}

// UintType returns the unsigned type of 1 to 64 bits. Any other width gives a Type that is not valid.
func UintType(bits int) Type {
	if bits < 1 || bits > 64 {
		return noType
	}
	return Type(number.UintCode(bits))
}

// IsValid reports whether t is a type that this version knows.
func (t Type) IsValid() bool { return number.Of(t) != nil }

// format returns the descriptor of t. A type that is not valid passes for float64.
func (t Type) format() *number.Format {
	if f := number.Of(t); f != nil {
		return f
	}
	return number.Of(Float64)
}

// IsInt reports whether t is an integer type, signed or not.
func (t Type) IsInt() bool { return t.format().IsInt() }

// IsUnsigned reports whether t is an unsigned integer type.
func (t Type) IsUnsigned() bool { return t.format().Kind == number.Unsigned }

// Bits returns the width of t.
func (t Type) Bits() int { return t.format().Bits }

// Value returns the value whose [Value.Bits] are word in a series of type t.
// Only Uint64 reads the top bit as 2⁶³, so that a host's -1 in a Uint8 stays -1.
func (t Type) Value(word uint64) Value {
	if t == Uint64 {
		return Uint(word)
	}
	return Value{bits: word, isInt: t.IsInt()}
}

// Convert returns v as type t has it. Floats round and integers wrap; a float
// becomes an integer by truncating and saturating. Unknown stays unknown.
func (t Type) Convert(v Value) Value {
	if v.IsUnknown() {
		return v
	}
	return t.Value(t.format().Convert(v.bits, v.Type().format()))
}

// Encode returns the bits that hardware holds for v, converted to t.
func (t Type) Encode(v Value) uint64 {
	if !v.isInt && !t.IsInt() {
		return t.format().Encode(v.bits) // keeps the payload of a NaN
	}
	return t.format().Encode(t.Convert(v).bits)
}

// Decode returns the value that the low [Type.Bits] of bits spell in type t.
func (t Type) Decode(bits uint64) Value { return t.Value(t.format().Decode(bits)) }

// String returns the name of t, such as "float64".
func (t Type) String() string {
	if !t.IsValid() {
		return fmt.Sprintf("number type %d", uint8(t))
	}
	return t.format().Name
}

// MarshalText writes the name of t.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads the name of a type.
func (t *Type) UnmarshalText(text []byte) error {
	f := number.Named(string(text))
	if f == nil {
		return fmt.Errorf("unknown number type %q; use one of %s", text, number.Names)
	}
	*t = Type(f.Code)
	return nil
}
