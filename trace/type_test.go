package trace_test

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/systole/systole/trace"
)

func TestTypesSpellValuesInBits(t *testing.T) {
	for _, c := range []struct {
		name  string
		typ   trace.Type
		value trace.Value
		bits  uint64
	}{
		{"int4", trace.IntType(4), trace.Int(-2), 0xe},
		{"int16", trace.IntType(16), trace.Int(-2), 0xfffe},
		{"uint8", trace.Uint8, trace.Int(200), 0xc8},
		{"uint64", trace.UintType(64), trace.Uint(math.MaxUint64), math.MaxUint64},
		{"float16", trace.Float16, trace.Float(-2), 0xc000},
		{"float8_e4m3fn", trace.Float8E4M3FN, trace.Float(448), 0x7e},
		{"posit8", trace.Posit8, trace.Float(-1), 0xc0},
	} {
		var named trace.Type
		if err := named.UnmarshalText([]byte(c.name)); err != nil || named != c.typ || c.typ.String() != c.name {
			t.Errorf("%s reads as %v, %v", c.name, named, err)
		}
		if c.typ.Encode(c.value) != c.bits || c.typ.Decode(c.bits) != c.value {
			t.Errorf("%s: got %#x and %v", c.name, c.typ.Encode(c.value), c.typ.Decode(c.bits))
		}
	}
	if trace.IntType(1).IsValid() || trace.UintType(65).IsValid() {
		t.Error("int1 or uint65 is valid")
	}
}

func TestUnsignedAndUnknownValuesSurviveJSON(t *testing.T) {
	for text, v := range map[string]trace.Value{"18446744073709551615": trace.Uint(math.MaxUint64), `"x"`: trace.Unknown()} {
		var back trace.Value
		written, _ := json.Marshal(v)
		if err := json.Unmarshal(written, &back); err != nil || string(written) != text || back != v {
			t.Errorf("%s is written as %s and read as %v, %v", text, written, back, err)
		}
	}
	if trace.Uint(5) != trace.Int(5) || trace.Uint(math.MaxUint64) == trace.Int(-1) || trace.Uint(1<<63).Int() != math.MaxInt64 {
		t.Error("integers do not compare by value")
	}
}
