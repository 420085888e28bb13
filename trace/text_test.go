package trace_test

import (
	"cmp"
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/systole/systole/trace"
)

func TestParseCoord(t *testing.T) {
	for _, text := range []string{"(1,-2)", "[1][-2]", "[1,-2]", "1,-2", " ( +1 , -2 ) "} {
		if c, err := trace.ParseCoord(text); err != nil || c != trace.At(1, -2) {
			t.Errorf("%q gives %v, %v", text, c, err)
		}
	}
	for text, want := range map[string]string{
		"(1,2": `"(1" is not`, "1,,2": `"" is not`, "2147483648": "32-bit", "1,2,3,4,5,6,7,8,9": "more than 8",
	} {
		_, err := trace.ParseCoord(text)
		wantError(t, err, want)
	}
	if got := trace.At(1, -2).String() + trace.At(1, -2).PEString() + trace.At().PEString(); got != "(1,-2)[1][-2][0]" {
		t.Errorf("got %s", got)
	}
}

func TestParseElement(t *testing.T) {
	a := trace.Element{Name: "A", Index: trace.At(1, 2)}
	for text, want := range map[string]trace.Element{
		"A(1,2)": a, "A[1,2]": a, "A [1][2]": a, "A": {Name: "A"}, "f(x)()": {Name: "f(x)"}, "x][3]": {Name: "x]", Index: trace.At(3)},
	} {
		if got, err := trace.ParseElement(text); err != nil || got != want {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{"A(1": "not closed", "(1)": "no name", "": "no name", "A(x)": `"x" is not`} {
		_, err := trace.ParseElement(text)
		wantError(t, err, want)
	}
	if _, err := trace.ParseElement(strings.Repeat("a", 1<<20) + strings.Repeat("[1]", 1<<19)); err == nil {
		t.Error("half a million subscripts are accepted")
	}
}

func TestElementsSortByNameThenIndex(t *testing.T) {
	sorted := []trace.Element{{}, {Name: "A"}, {Name: "A", Index: trace.At(-1, 5)}, {Name: "A", Index: trace.At(2)}, {Name: "A", Index: trace.At(2, 0)}, {Name: "B"}}
	for i, a := range sorted {
		for j, b := range sorted {
			if a.Compare(b) != cmp.Compare(i, j) || a.IsZero() != (i == 0) {
				t.Errorf("%q against %q gives %d", a, b, a.Compare(b))
			}
		}
	}
}

func TestValueText(t *testing.T) {
	for want, v := range map[string]trace.Value{
		"2": trace.Float(2), "-0.0": trace.Float(math.Copysign(0, -1)), "0.1": trace.Float(0.1), "1e+21": trace.Float(1e21),
		`"NaN"`: trace.Float(math.NaN()), `"+Inf"`: trace.Float(math.Inf(1)), `"-Inf"`: trace.Float(math.Inf(-1)),
		"9007199254740993": trace.Int(1<<53 + 1), "-9223372036854775808": trace.Int(math.MinInt64),
	} {
		got, err := json.Marshal(v)
		ok(t, err)
		var back trace.Value
		ok(t, json.Unmarshal(got, &back))
		if string(got) != want || back != v || v.IsFinite() != (want[0] != '"') {
			t.Errorf("%s is written %s and read back as %v", want, got, back)
		}
	}
	_, err := trace.ParseValue("128", trace.Int8)
	wantError(t, err, "not an int8")
	_, err = trace.ParseValue("1e999", trace.Float64)
	wantError(t, err, "too large")
}

func TestValueConversions(t *testing.T) {
	for x, want := range map[float64]int64{-2.9: -2, math.NaN(): 0, 1e30: math.MaxInt64, math.Inf(-1): math.MinInt64} {
		if got := trace.Float(x).Int(); got != want {
			t.Errorf("%v gives %d, want %d", x, got, want)
		}
	}
	for typ, want := range []int{64, 32, 16, 8, 16, 32, 64} {
		if got := trace.Type(typ).Bits(); got != want {
			t.Errorf("%v has %d bits", trace.Type(typ), got)
		}
	}
}

func TestEventJSON(t *testing.T) {
	for want, e := range map[string]trace.Event{
		`{"tick":4,"kind":"eject","pe":[1,3],"point":[1,1,3],"re":"a","element":"A(1,1)","to":"Aprime(1,1)","value":3}`: {
			Tick: 4, Kind: trace.Eject, PE: trace.At(1, 3), Point: trace.At(1, 1, 3), Re: "a", Value: trace.Float(3),
			Element: trace.Element{Name: "A", Index: trace.At(1, 1)}, To: trace.Element{Name: "Aprime", Index: trace.At(1, 1)},
		},
		`{"tick":0,"kind":"inject","domain":"d\u000a","pe":[],"point":[],"re":"\"","element":"\\(1)","value":"NaN"}`: {
			Domain: "d\n", Re: `"`, Element: trace.Element{Name: `\`, Index: trace.At(1)}, Value: trace.Float(math.NaN()),
		},
		`{"tick":7,"kind":"arrival","resource":"disk","resource_kind":"queue"}`: {
			Tick: 7, Kind: trace.Arrival, Resource: trace.Resource{Kind: "queue", Name: "disk"},
		},
	} {
		if got, err := json.Marshal(e); err != nil || string(got) != want {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
}

func FuzzParseCoord(f *testing.F) {
	for _, text := range []string{"(1,-2)", "[1][2]", "", "2147483647"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := trace.ParseCoord(text); err == nil {
			if back, err := trace.ParseCoord(c.String()); err != nil || back != c {
				t.Errorf("%v reads back as %v, %v", c, back, err)
			}
		}
	})
}

func FuzzParseElement(f *testing.F) {
	for _, text := range []string{"A(1,1)", "A[1][2]", "f(x)()", "a]"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if e, err := trace.ParseElement(text); err == nil {
			if back, err := trace.ParseElement(e.String()); err != nil || back != e {
				t.Errorf("%q reads back as %q, %v", e, back, err)
			}
		}
	})
}

func FuzzParseValue(f *testing.F) {
	for i, text := range []string{"-0", "1e-7", "nan", "-128", "0x1p3", "-inf"} {
		f.Add(text, uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, typ uint8) {
		if v, err := trace.ParseValue(text, trace.Type(typ)); err == nil {
			if back, err := trace.ParseValue(v.String(), trace.Type(typ)); err != nil || back != v {
				t.Errorf("%v reads back as %v, %v", v, back, err)
			}
		}
	})
}
