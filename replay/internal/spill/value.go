package spill

import (
	"encoding/binary"
	"math"

	"github.com/systole/systole/trace"
)

// The first byte of a value in a record.
const (
	signedValue = iota
	unsignedValue
	floatValue
	unknownValue
)

// MaxValue is the most bytes that [AppendValue] appends.
const MaxValue = 1 + binary.MaxVarintLen64

// AppendValue appends v to a record.
func AppendValue(b []byte, v trace.Value) []byte {
	switch {
	case v.IsUnknown():
		return append(b, unknownValue)
	case !v.IsInt():
		return binary.LittleEndian.AppendUint64(append(b, floatValue), v.Bits())
	case v.Type() == trace.Uint64:
		return binary.LittleEndian.AppendUint64(append(b, unsignedValue), v.Bits())
	}
	return binary.AppendVarint(append(b, signedValue), int64(v.Bits()))
}

// CutValue reads what [AppendValue] wrote at the start of b.
func CutValue(b []byte) (v trace.Value, rest []byte) {
	switch b[0] {
	case unknownValue:
		return trace.Unknown(), b[1:]
	case floatValue:
		return trace.Float(math.Float64frombits(binary.LittleEndian.Uint64(b[1:]))), b[9:]
	case unsignedValue:
		return trace.Uint(binary.LittleEndian.Uint64(b[1:])), b[9:]
	}
	x, n := binary.Varint(b[1:])
	return trace.Int(x), b[1+n:]
}
