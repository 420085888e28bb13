// Package number describes the number formats: how each rounds or wraps, how
// its values are spelled in bits, and which formats hold which.
//
// A value travels as a word of 64 bits: that of a float or posit is the float64
// that equals it, and that of an integer is sign- or zero-extended. Its bits are
// the format's own encoding, in the low [Format.Bits] bits of a uint64.
package number

import (
	"math"
	"strconv"
	"strings"
)

// A Code names a format in files, and is the value of a trace.Type. Codes never change.
type Code = uint8

// The codes. Those of the other integer formats come from [IntCode] and [UintCode].
const (
	Float64 = iota
	Float32
	BFloat16
	Int8
	Int16
	Int32
	Int64
	Float16
	Float8E4M3FN
	Float8E5M2
	Float6E2M3FN
	Float6E3M2FN
	Float4E2M1FN
	Posit8
	Posit16
	Posit32

	// IntBase + n is the code of intN, unless it has one of the codes above.
	IntBase = 64
	// UintBase + n is the code of uintN.
	UintBase = 128
)

// IntCode returns the code of the signed integers of 2 to 64 bits.
func IntCode(bits int) Code {
	switch bits {
	case 8:
		return Int8
	case 16:
		return Int16
	case 32:
		return Int32
	case 64:
		return Int64
	}
	return Code(IntBase + bits)
}

// UintCode returns the code of the unsigned integers of 1 to 64 bits.
func UintCode(bits int) Code { return Code(UintBase + bits) }

// A Kind is a family of formats.
type Kind uint8

// The kinds.
const (
	Float Kind = iota
	Posit
	Signed
	Unsigned
)

// An Overflow is what a float format makes of a number past its largest.
type Overflow uint8

// The ways to overflow.
const (
	ToInfinity Overflow = iota // as in IEEE 754
	ToNaN                      // it has no infinity, and one NaN of each sign
	ToLargest                  // it has neither
)

// A Format describes one number type. There is one of each, which never changes.
type Format struct {
	Code Code
	Name string
	Kind Kind
	Bits int

	// Fraction is the stored bits of a float's significand, and the most that a posit has.
	Fraction int
	// Overflow applies to floats.
	Overflow Overflow
	// Largest is the greatest finite value of a float or posit, and Smallest the least above 0.
	Largest, Smallest float64

	leastNormal float64 // of a float
	bias        int     // of a float's exponent
	values      func() []uint64
	holders     func() uint64 // of a float or posit: bit c is set if format c holds all its values
}

// Names sums up the names of the formats, for messages.
const Names = "float64, float32, float16, bfloat16, float8_e4m3fn, float8_e5m2, float6_e2m3fn, float6_e3m2fn, " +
	"float4_e2m1fn, posit8, posit16, posit32, int2 to int64 and uint1 to uint64"

var (
	byCode [256]*Format
	byName = map[string]*Format{}
)

func init() {
	add := func(f *Format) {
		byCode[f.Code] = f
		byName[f.Name] = f
		f.prepare()
	}
	add(newFloat(Float64, "float64", 11, 52, ToInfinity))
	add(newFloat(Float32, "float32", 8, 23, ToInfinity))
	add(newFloat(BFloat16, "bfloat16", 8, 7, ToInfinity))
	add(newFloat(Float16, "float16", 5, 10, ToInfinity))
	add(newFloat(Float8E4M3FN, "float8_e4m3fn", 4, 3, ToNaN))
	add(newFloat(Float8E5M2, "float8_e5m2", 5, 2, ToInfinity))
	add(newFloat(Float6E2M3FN, "float6_e2m3fn", 2, 3, ToLargest))
	add(newFloat(Float6E3M2FN, "float6_e3m2fn", 3, 2, ToLargest))
	add(newFloat(Float4E2M1FN, "float4_e2m1fn", 2, 1, ToLargest))
	add(newPosit(Posit8, 8))
	add(newPosit(Posit16, 16))
	add(newPosit(Posit32, 32))
	for bits := 1; bits <= 64; bits++ {
		add(&Format{Code: UintCode(bits), Name: "uint" + strconv.Itoa(bits), Kind: Unsigned, Bits: bits})
		if bits > 1 {
			add(&Format{Code: IntCode(bits), Name: "int" + strconv.Itoa(bits), Kind: Signed, Bits: bits})
		}
	}
}

// Of returns the format with a code, such as a trace.Type, or nil if there is none.
func Of[T ~uint8](code T) *Format { return byCode[code] }

// Named returns the format with a name, in any case, or nil if there is none.
func Named(name string) *Format { return byName[strings.ToLower(name)] }

// All returns every format, in the order of their codes.
func All() []*Format {
	var all []*Format
	for _, f := range byCode {
		if f != nil {
			all = append(all, f)
		}
	}
	return all
}

func (f *Format) String() string { return f.Name }

// IsInt reports whether f is an integer format, signed or not.
func (f *Format) IsInt() bool { return f.Kind == Signed || f.Kind == Unsigned }

// IsWide reports whether f has integers that a float64 would round.
func (f *Format) IsWide() bool { return f.IsInt() && f.Bits > fractionBits+1 }

// Bytes returns the whole bytes that a value takes.
func (f *Format) Bytes() int { return (f.Bits + 7) / 8 }

// Mask returns a word whose low f.Bits bits are set.
func (f *Format) Mask() uint64 { return math.MaxUint64 >> (64 - f.Bits) }

// Range returns the words of the least and the greatest finite value.
func (f *Format) Range() (least, greatest uint64) {
	switch f.Kind {
	case Signed:
		return ^(f.Mask() >> 1), f.Mask() >> 1
	case Unsigned:
		return 0, f.Mask()
	}
	return math.Float64bits(-f.Largest), math.Float64bits(f.Largest)
}

// Float returns a word's value as a float64, rounding a large integer.
func (f *Format) Float(word uint64) float64 {
	switch f.Kind {
	case Signed:
		return float64(int64(word))
	case Unsigned:
		return float64(word)
	}
	return math.Float64frombits(word)
}
