package sheet

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
)

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

func TestDecode(t *testing.T) {
	for name, file := range map[string]string{
		"plain":          "1é",
		"UTF-8 mark":     "\xEF\xBB\xBF1é",
		"two marks":      "\xEF\xBB\xBF\xEF\xBB\xBF1é",
		"gzip of UTF-16": gzipped("\xFF\xFE1\x00\xE9\x00"),
	} {
		r, err := Decode(iotest.OneByteReader(strings.NewReader(file)))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got, err := io.ReadAll(r); string(got) != "1é" || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	for file, want := range map[string]string{"PK\x03\x04": "zip", "MATLAB 5.0 MAT-file": "writematrix", "ab\x00": "binary", "\x1f\x8b": "gzip"} {
		if _, err := Decode(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", file, err, want)
		}
	}
}

func scanAll(r io.Reader, delimiter byte) (rows [][]Cell, err error) {
	s := NewScanner(r, 64)
	for s.Scan() {
		cells, err := s.AppendCells(nil, delimiter)
		if err != nil {
			return rows, err
		}
		rows = append(rows, cells)
	}
	return rows, s.Err()
}

func TestCellsAndTheirPlaces(t *testing.T) {
	for _, c := range []struct {
		text      string
		delimiter byte
		want      string
	}{
		{"a, b\r\nc\rd,\n", ',', `1:1"a" 1:4"b" 2:1"c" 3:1"d" 3:3""`},
		{"\"a\"\"b\",\"c\r\nd\",e\nf", ',', `1:1"a\"b" 1:8"c\nd" 2:4"e" 3:1"f"`},
		{"  1 \t 2  \n", Spaces, `1:3"1" 1:7"2"`},
		{"\t1", '\t', `1:1"" 1:2"1"`},
		{`"1"2`, ',', `1:1"\"1\"2"`},
		{"1\n2,\"3\n4", ',', `1:1"1" f:2:3: this quote is never closed`},
		{"1\n" + strings.Repeat("2", 99), ',', `1:1"1" f:2: the line is longer than 64 bytes`},
	} {
		rows, err := scanAll(iotest.OneByteReader(strings.NewReader(c.text)), c.delimiter)
		var got []string
		for _, cell := range slices.Concat(rows...) {
			got = append(got, fmt.Sprintf("%d:%d%q", cell.Line, cell.Col, cell.Text))
		}
		if err != nil {
			got = append(got, Locate("f", err).Error())
		}
		if got := strings.Join(got, " "); got != c.want {
			t.Errorf("%q:\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

func TestFailedReadGivesNoPartOfALine(t *testing.T) {
	rows, err := scanAll(io.MultiReader(strings.NewReader("1\n23"), iotest.ErrReader(io.ErrUnexpectedEOF)), ',')
	if len(rows) != 1 || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v, %v; want the first line and the error", rows, err)
	}
}

func TestPlain(t *testing.T) {
	for _, c := range []struct{ text, point, comma string }{
		{"-12", "-12", "-12"},
		{"+1.5E+03", "1.5e+03", ""},
		{"1,5e-3", "", "1.5e-3"},
		{"1,234", "1234", "1.234"},
		{"1.234", "1.234", "1234"},
		{"0.234", "0.234", ""},
		{"1.234.567,5", "", "1234567.5"},
		{"1\u00a0234,5", "", "1234.5"},
		{"1'234.5", "1234.5", ""},
		{"\u22125", "-5", "-5"},
		{"(5)", "-5", "-5"},
		{"5-", "-5", "-5"},
		{"１．５", "1.5", ""},
		{"1.0D+02", "1.0e+02", ""},
		{"-nan", "NaN", "NaN"},
		{"-Infinity", "-Inf", "-Inf"},
		{"1,23,4", "", ""}, {"1,", "", ""}, {"1 2", "", ""}, {"--1", "", ""}, {"(-1)", "", ""},
		{"0x10", "", ""}, {"1_000", "", ""}, {"5%", "", ""}, {"e5", "", ""}, {".", "", ""}, {"2²", "", ""},
	} {
		for notation, want := range map[Notation]string{Point: c.point, Comma: c.comma} {
			if got, ok := notation.Plain(c.text); ok != (want != "") || ok && got != want {
				t.Errorf("%q in notation %d: got %q, %v; want %q", c.text, notation, got, ok, want)
			}
		}
	}
}

// FuzzScanner holds the scanner to what package csv writes, and lets it loose on anything.
func FuzzScanner(f *testing.F) {
	f.Add("a\"b", "1,5\n2")
	f.Add("\xFF\xFE\"\x00", "(1.234,5)")
	f.Fuzz(func(t *testing.T, a, b string) {
		if r, err := Decode(strings.NewReader(a)); err == nil {
			_, _ = scanAll(r, Spaces)
		}
		for _, notation := range []Notation{Point, Comma} {
			if plain, ok := notation.Plain(b); ok {
				if _, err := strconv.ParseFloat(plain, 64); errors.Is(err, strconv.ErrSyntax) {
					t.Errorf("%q became %q, which is no number", b, plain)
				}
			}
		}
		if len(a+b) > 24 || strings.ContainsAny(a+b, "\r\x1a\uFEFF") || a != strings.TrimSpace(a) || b != strings.TrimSpace(b) {
			return
		}
		var file bytes.Buffer
		if err := csv.NewWriter(&file).WriteAll([][]string{{a, b}}); err != nil {
			t.Fatal(err)
		}
		if rows, err := scanAll(&file, ','); err != nil || len(rows) != 1 || len(rows[0]) != 2 || rows[0][0].Text != a || rows[0][1].Text != b {
			t.Errorf("%q and %q came back as %v, %v", a, b, rows, err)
		}
	})
}
