package number

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func floats() []*Format { return slices.DeleteFunc(All(), (*Format).IsInt) }

func scaled(n uint64, exponent int) *big.Float {
	x := new(big.Float).SetPrec(128).SetUint64(n)
	return x.SetMantExp(x, exponent)
}

// positValue reads a positive posit digit by digit, as the standard defines it.
func positValue(pattern uint64, width int) *big.Float {
	digits := fmt.Sprintf("%0*b", width-1, pattern)
	rest := strings.TrimLeft(digits, digits[:1])
	k := len(digits) - len(rest) - 1
	if digits[0] == '0' {
		k = -k - 1
	}
	rest += "000"
	exponent, _ := strconv.ParseInt(rest[1:3], 2, 64)
	significand, _ := strconv.ParseUint("1"+rest[3:], 2, 64)
	return scaled(significand, 4*k+int(exponent)-len(rest[3:]))
}

// value returns what a positive pattern stands for, if no exponent were reserved.
func value(f *Format, pattern uint64) *big.Float {
	if f.Kind == Posit {
		return positValue(pattern, f.Bits)
	}
	bias := 1<<(f.Bits-f.Fraction-2) - 1
	exponent, fraction := int(pattern>>f.Fraction), pattern%(1<<f.Fraction)
	if exponent == 0 {
		return scaled(fraction, 1-bias-f.Fraction)
	}
	return scaled(1<<f.Fraction+fraction, exponent-bias-f.Fraction)
}

// boundary returns the number at which rounding passes from a pattern to the next.
func boundary(f *Format, pattern uint64) float64 {
	x := value(f, pattern)
	if f.Kind == Posit {
		x = positValue(2*pattern+1, f.Bits+1)
	} else {
		x.Add(x, value(f, pattern+1)).Quo(x, big.NewFloat(2))
	}
	exact, _ := x.Float64()
	return exact
}

// patterns returns positive patterns below the largest: all, or of a wide format a sample.
func patterns(f *Format) []uint64 {
	last := f.Encode(math.Float64bits(f.Largest))
	random := rand.New(rand.NewPCG(1, 2))
	var all []uint64
	for i := range min(last, 1<<15) {
		p := i
		if f.Bits > 16 {
			p = random.Uint64N(last) >> random.IntN(f.Bits)
			p = []uint64{p, last - 1 - p}[i%2]
		}
		if p > 0 || f.Kind == Float {
			all = append(all, p)
		}
	}
	return all
}

func TestRoundingAgainstExactArithmetic(t *testing.T) {
	for _, f := range floats()[1:] {
		for _, p := range patterns(f) {
			exact, _ := value(f, p).Float64()
			middle := boundary(f, p)
			for x, want := range map[float64]uint64{exact: p, math.Nextafter(middle, 0): p, middle: p + p&1, math.Nextafter(middle, math.Inf(1)): p + 1} {
				rounded, _ := value(f, want).Float64()
				negated := want | 1<<(f.Bits-1)
				if f.Kind == Posit {
					negated = -want & f.Mask()
				}
				row := []uint64{math.Float64bits(x), math.Float64bits(-x)}
				words := []uint64{math.Float64bits(rounded), math.Float64bits(-rounded)}
				if f.Encode(row[0]) != want || f.Encode(row[1]) != negated || f.Decode(want) != words[0] || f.Decode(negated) != words[1] {
					t.Fatalf("%v: %x encodes as %#x, want %#x, which decodes as %#x", f, x, f.Encode(row[0]), want, f.Decode(want))
				}
				f.RoundAll(row, row)
				if f.Round(x) != rounded || !slices.Equal(row, words) {
					t.Fatalf("%v: %x rounds to %x, and in a row to %x; want %x", f, x, f.Round(x), row, rounded)
				}
			}
		}
	}
}

// The file holds conversions made with ml_dtypes 0.5.4.
func TestConversionsMatchMLDtypes(t *testing.T) {
	file, err := os.Open("testdata/ml_dtypes.csv")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		from, _ := strconv.ParseFloat(row[1], 64)
		want, _ := strconv.ParseFloat(row[2], 64)
		f := Named(row[0])
		for _, got := range []float64{f.Round(from), f.Float(f.Decode(f.Encode(math.Float64bits(from))))} {
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("%v: got %v", row, got)
			}
		}
	}
}

func TestEdges(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	for _, c := range []struct {
		name     string
		from, to float64
	}{
		{"float16", 65519.9, 65504}, {"float16", 65520, inf}, {"float16", nan, nan}, {"bfloat16", 0x1.ffp127, inf},
		{"float8_e4m3fn", 464, 448}, {"float8_e4m3fn", 465, nan}, {"float8_e4m3fn", inf, nan}, {"float8_e5m2", -inf, -inf},
		{"float6_e2m3fn", inf, 7.5}, {"float6_e3m2fn", 1e300, 28}, {"float4_e2m1fn", -7, -6}, {"float4_e2m1fn", -nan, 0},
		{"posit8", 1e300, 0x1p24}, {"posit16", -1e-320, -0x1p-56}, {"posit32", inf, nan}, {"posit8", math.Copysign(0, -1), 0},
		{"int4", 9.9, 7}, {"int4", -2.9, -2}, {"int4", nan, 0}, {"uint8", -3, 0}, {"uint1", 7, 1}, {"uint64", inf, 1 << 64}, {"int64", -inf, -1 << 63},
	} {
		f := Named(c.name)
		if got := f.Float(f.FromFloat(c.from)); fmt.Sprint(got) != fmt.Sprint(c.to) {
			t.Errorf("%v(%v) = %v, want %v", f, c.from, got, c.to)
		}
	}
	// Through float64 this would first round down to a tie, and then to even.
	if got := Of(Code(Float32)).Convert(1<<63|1<<39|1, Named("uint64")); math.Float64frombits(got) != 1<<63+1<<40 {
		t.Errorf("got %x", math.Float64frombits(got))
	}
}

func TestEveryPatternSurvivesPacking(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, f := range All() {
		words := []uint64{f.Decode(0), f.Decode(1 << (f.Bits - 1))} // a float's two zeros
		for i := range uint64(1) << min(f.Bits, 12) {
			bits := (random.Uint64()<<12 | i) & f.Mask()
			words = append(words, f.Decode(bits))
			if got := f.Encode(f.Decode(bits)); got != bits {
				t.Fatalf("%v: %#x comes back as %#x", f, bits, got)
			}
		}
		packed, exact := f.Pack([]byte{7}, words)
		back := make([]uint64, len(words))
		f.Unpack(back, packed[1:])
		if !exact || len(packed) != 1+len(words)*f.Bytes() || !slices.Equal(back, words) {
			t.Errorf("%v does not survive", f)
		}
		if _, exact := f.Pack(nil, []uint64{0, 0xbfb999999999999a}); exact != (f.Bits == 64) {
			t.Errorf("%v: exact is %v for a word of 64 bits", f, exact)
		}
	}
}

func TestCommon(t *testing.T) {
	for names, want := range map[string]string{
		"int8 int32": "int32", "int64 bfloat16": "bfloat16", "bfloat16 float32": "float32", "uint8 int8": "", "uint8 int9": "int9",
		"uint8 int8 int32": "int32", "uint64 int64": "", "uint4 uint8": "uint8", "float16 bfloat16": "", "float16 bfloat16 float32": "float32",
		"float8_e4m3fn float8_e5m2": "", "float8_e5m2 float16": "float16", "float4_e2m1fn float6_e3m2fn": "float6_e3m2fn",
		"posit8 float16": "", "posit8 bfloat16": "bfloat16", "posit16 float32": "float32", "posit32 float32": "", "posit32 float64": "float64",
		"posit8 posit32": "posit32", "float8_e4m3fn posit16": "posit16", "float16 posit32": "", "uint64 posit8": "posit8",
	} {
		var codes []Code
		for name := range strings.FieldsSeq(names) {
			codes = append(codes, Named(name).Code)
		}
		for range 2 {
			slices.Reverse(codes)
			if got, ok := Common(codes...); ok != (want != "") || ok && Of(got).Name != want {
				t.Errorf("%s: got %v, %v; want %q", names, Of(got), ok, want)
			}
		}
	}
}

func TestULPs(t *testing.T) {
	for _, f := range floats() {
		above := f.Decode(f.Encode(math.Float64bits(1)) + 3)
		if f.ULPs(math.Float64bits(1), above) != 3 || f.ULPs(math.Float64bits(-f.Smallest), math.Float64bits(f.Smallest)) != 2 {
			t.Errorf("%v miscounts", f)
		}
	}
	if got := Named("uint64").ULPs(1, math.MaxUint64); got != math.MaxUint64-1 {
		t.Errorf("got %d", got)
	}
}
