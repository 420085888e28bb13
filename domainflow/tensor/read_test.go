package tensor

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/systole/systole/internal/tensorpath"
	"github.com/systole/systole/trace"
)

func parseShape(text string) (shape []int) {
	for field := range strings.SplitSeq(text, "x") {
		n, _ := strconv.Atoi(field)
		shape = append(shape, n)
	}
	return shape
}

func fileOf(text string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))
}

func read(file *io.SectionReader, path string, shape []int) (*Tensor, []string, error) {
	return readAs(file, path, shape, trace.Int8)
}

func valuesOf(t *Tensor) string {
	var values []string
	for i := range t.Len() {
		v, _ := t.Value(i)
		values = append(values, v.String())
	}
	return strings.Join(values, " ")
}

const sample = "1.5 2 3 4 -5.25 6000"

// Each note is "" if there must be none.
var readCases = []struct{ name, shape, file, want, note string }{
	{"clean.csv", "2x3", "1.5,2,3\n4,-5.25,6000\n", sample, ""},
	{"windows.csv", "2x3", "\uFEFF1.5,2,3\r\n4,-5.25,6000\r\n\r\n", sample, ""},
	{"mac.csv", "2x3", "1.5,2,3\r4,\u22125.25,6000", sample, ""},
	{"utf16.txt", "1x2", "\xFF\xFE1\x00\t\x002\x00\r\x00\n\x00", "1 2", ""},
	{"quoted.csv", "2x3", "\"1.5\", \"2\", \"3\",\n\n\"4\",\"-5.25\",\"6,000\",\n", sample, "thousands"},
	{"german.csv", "2x3", "1,5;2;3\n4;-5,25;6.000\n", sample, "1:1: read commas as decimal"},
	{"german.tsv", "2x3", "1,5\t2\t3\n4\t-5,25\t6000\n", sample, "decimal"},
	{"german.txt", "2x3", "1,5 2 3\n4 -5,25 6000\n", sample, "decimal"},
	{"german-quoted.csv", "2x3", "\"1,5\",2,3\n4,\"-5,25\",6000\n", sample, "decimal"},
	{"german-column.csv", "3", "1,5\n2\n-3,25\n", "1.5 2 -3.25", "decimal"},
	{"german-column-titled.csv", "2", "Werte\n1,5\n2,5\n", "1.5 2.5", "decimal"},
	{"german-labels.csv", "2", "x;y\na;1,5\nb;2,5\n", "1.5 2.5", "decimal"},
	{"german-last.csv", "2x2", "1;2,5\n3;4,5\n", "1 2.5 3 4.5", "decimal"},
	{"three-digits.csv", "2", "1,234;5,678\n", "1.234 5.678", "decimal commas"},
	{"three-digits-point.csv", "2", "1.234;5.678\n", "1.234 5.678", "decimal point"},
	{"integers.csv", "2x2", "1,5\n2,5\n", "1 5 2 5", ""},
	{"sep.csv", "2", "sep=;\n0,5\n1,7\n", "0.5 1.7", "decimal"},
	{"savetxt.txt", "2x3", "# a, \"b\n1.5e+00 2.0e+00 3.0e+00 # top\n4.0e+00 -5.25e+00 6.0e+03\n", sample, ":1: skipped comments"},
	{"matlab.dat", "2x3", "% A\n   1.5   2   3\n   4  -5.25   6000\n", sample, "comments"},
	{"remark.csv", "2x3", "1.5,2,3 # one, two\n4,-5.25,6000\n", sample, "comments"},
	{"title.csv", "2x3", "Weights; run 2,,\n,,\nx,y,z\n1.5,2,3\n4,-5.25,6000\n,,\n", sample, "skipped 2 lines"},
	{"title-with-number.csv", "2x2", "Report 2021\n1,5\n2,5\n", "1 5 2 5", "skipped 1 line"},
	{"margin.csv", "2x3", ",,,\n,1.5,2,3\n,4,-5.25,6000\n", sample, "empty column"},
	{"pandas.csv", "2x3", ",0,1,2\n0,1.5,2,3\n1,4,-5.25,6000\n", sample, "index"},
	{"pandas-no-index.csv", "2x3", "0,1,2\n1.5,2,3\n4,-5.25,6000\n", sample, "header"},
	{"pandas-no-header.csv", "2x3", "0,1.5,2,3\n1,4,-5.25,6000\n", sample, "index"},
	{"pandas-filtered.csv", "2x3", ",a,b,c\n7,1.5,2,3\n9,4,-5.25,6000\n", sample, "index"},
	{"pandas-named-index.csv", "2x3", "id,0,1,2\n0,1.5,2,3\n1,4,-5.25,6000\n", sample, "index"},
	{"pandas-years.csv", "2x3", ",2020,2021,0.5\n0,1.5,2,3\n1,4,-5.25,6000\n", sample, "header"},
	{"pandas-named-series.csv", "2", ",x\n0,5\n1,7\n", "5 7", "index"},
	{"pandas-printed-row.txt", "1x2", "   0  1\n0  5  7\n", "5 7", "index"},
	{"pandas-row-names.csv", "2x3", ",0,1,2\na,1.5,2,3\nb,4,-5.25,6000\n", sample, "index"},
	{"pandas-printed.txt", "2x3", "     0     1     2\n0  1.5  2  3\n1  4 -5.25  6000\n", sample, "index"},
	{"pandas-series.csv", "3", ",0\n0,7\n1,8\n2,9\n", "7 8 9", "index"},
	{"pandas-series-no-index.csv", "3", "0\n7\n8\n9\n", "7 8 9", "header"},
	{"pandas-bool.csv", "2", "True,FALSE\n", "1 0", "true as 1"},
	{"numbered.csv", "2x3", "row,a,b,c\n1,1.5,2,3\n2,4,-5.25,6000\n", sample, "index"},
	{"counting.csv", "2x3", "0,1,2\n1,4,5\n", "0 1 2 1 4 5", ""},
	{"pandas-one-short.csv", "2x3", "0,1,2\n4.0,5.0,6.5\n", "0 1 2 4 5 6.5", "looks like a header"},
	{"row.csv", "3", "1,2,3\n", "1 2 3", ""},
	{"column.csv", "1x3", "1\n2\n3\n", "1 2 3", ""},
	{"rank3.csv", "2x2x2", "1,2\n3,4\n\n5,6\n7,8\n", "1 2 3 4 5 6 7 8", ""},
	{"special.csv", "6", "nan,NaN,inf,-Inf,+Infinity,-0\n", "NaN NaN +Inf -Inf +Inf -0", ""},
	{"nan-first.csv", "2", "NaN\n1\n", "NaN 1", ""},
	{"accounts.csv", "2", "(5),3-\n", "-5 -3", "negative"},
	{"long.csv", "2", "9007199254740993,-9223372036854775807\n", "9007199254740993 -9223372036854775807", ""},
	{"unsigned.csv", "3", "18446744073709551615,9223372036854775808,1\n", "18446744073709551615 9223372036854775808 1", ""},
	{"signed.csv", "2", "9223372036854775807,-9223372036854775808\n", "9223372036854775807 -9223372036854775808", ""},
	{"neither.csv", "2", "18446744073709551615,-1\n", "1.8446744073709552e+19 -1", "rounded"},
	{"long-mixed.csv", "2", "9007199254740993,0.5\n", "9.007199254740992e+15 0.5", "rounded"},

	{"nested.json", "2x3", "[[1.5,2,3],\r\n [4,-5.25,6e3]]", sample, ""},
	{"flat.json", "2x3", "[1.5,2,3,4,-5.25,6000]", sample, "row-major"},
	{"own.json", "2x3", `{"values":[1.5,2,3,4,-5.25,6000],"shape":[2,3]}`, sample, ""},
	{"nulls.json", "3", `{"shape":[3],"values":[null,"NaN","-Inf"]}`, "0 NaN -Inf", "1 null"},
	{"split.json", "2x3", `{"columns":["]",1,2],"index":[0,1],"data":[[1.5,2,3],[4,-5.25,6000]]}`, sample, "skipped keys"},
	{"python.json", "3", "// x\n[NaN, -Infinity, /* y */ 1,]", "NaN -Inf 1", ""},
	{"no-extension", "2", " [[1],[2]]", "1 2", ""},
}

func TestRead(t *testing.T) {
	for _, c := range readCases {
		shape := parseShape(c.shape)
		got, notes, err := read(fileOf(c.file), c.name, shape)
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
			continue
		}
		if valuesOf(got) != c.want || !slices.Equal(got.Shape, shape) {
			t.Errorf("%s: got %s of shape %v, want %s", c.name, valuesOf(got), got.Shape, c.want)
		}
		if all := strings.Join(notes, "\n"); !strings.Contains(all, c.note) || c.note == "" && all != "" {
			t.Errorf("%s: got the notes %q, want %q", c.name, notes, c.note)
		}
	}
}

var refusalCases = []struct{ ext, shape, file, want string }{
	{"csv", "2x2", "", "1:1: the file is empty"},
	{"csv", "2x2", "# none\n", "1:1: the file has no numbers"},
	{"csv", "2x2", "a,b\n", `1:1: "a" is not a number`},
	{"csv", "2x3", "1,2,3\n4,,6\n", "2:3: the cell in column 2 is empty"},
	{"csv", "2x3", "1,2,3\n4,5,\n", "2:5: the cell in column 3 is empty"},
	{"csv", "2x3", "1,2,\n4,5,6\n", "1:5: the cell in column 3 is empty"},
	{"csv", "3x3", "1,2,3\n4,5\n7,8,9\n", "2:3: this row has 2 cells, but others have 3"},
	{"csv", "2x3", "1,2,3\n4,5\n", "2:3: this row has 2 cells"},
	{"csv", "2x3", "1,2,3\n#N/A,5,6\n7,8,9\n", `2:1: "#N/A" is not a number`},
	{"csv", "2x3", "x,2,3\n4,5,6\n7,8,9\n", `1:1: "x" is not a number`},
	{"csv", "2x2", "1,2\n3,4\nend\n", `3:1: "end" is not a number`},
	{"csv", "2x3", "1,2\n3,4\n5,6\n", "1:1: the data has shape 3x2, but 2x3 is expected; it looks transposed"},
	{"csv", "2x3", "1,2,3\n4,5,6\n7,8,9\n", "3:1: the data has shape 3x3, but 2x3 is expected"},
	{"csv", "2x2", "1,2,3\n2,5,6\n", "1:5: the data has shape 2x3"},
	{"csv", "1x3", "a,b,c\n0,1,2\n3,4,5\n", "3:1: the data has shape 2x3"},
	{"csv", "2", "x,y\n7,5\n3,6\n", "2:3: the data has shape 2x2"},
	{"csv", "2x2", "1,2,3,4\n", "1:1: the data has shape 1x4"},
	{"csv", "2x3", ",0,1\n0,5,6\n1,7,8\n", "2:3: the data has shape 2x2"},
	{"csv", "2x3", ",a,b\n0,5,6\n1,7,8\n", "2:3: the data has shape 2x2"},
	{"csv", "3", "n/a\n2\n3\n", `2:1: the data has shape 2x1, but 3 is expected (line 1 is not counted, as "n/a" is not a number)`},
	{"csv", "2x2x2", "1,2,3,4\n5,6,7,8\n", "1:1: the data has shape 2x4, but 2x2x2 is expected, as 4 rows of 2"},
	{"csv", "2", "0,5\n1,7\n", "2:1: the commas may separate cells or be decimal commas"},
	{"csv", "2", "0;1\n1;7\n", "1:1: either the first row is a header or the first column is an index"},
	{"csv", "2", "1.5;2,5\n", `1:5: "2,5" and the earlier "1.5" mix`},
	{"tsv", "2", "1,234\t5\n", `1:1: the comma in "1,234" may be`},
	{"csv", "2", "1,1e999\n", `1:3: "1e999" is too large`},
	{"csv", "2x2", "1,2\n\"3,4\n", "2:1: this quote is never closed"},
	{"csv", "2", "PK\x03\x04", " this is a zip archive"},

	{"json", "2x2", "[[1,2],\n [3]]", "2:2: this array has 1 element, but the one before has 2"},
	{"json", "2x2", "[[1,2],3]", `1:8: found "3" where an array is expected`},
	{"json", "2", "[1,[2]]", `1:4: found "[" where a number is expected`},
	{"json", "2", "[1,null]", "1:4: the element is null"},
	{"json", "2", "[1,2", "1:5: the file ends"},
	{"json", "2", "[1,2]\n[3,4]", `2:1: found "[" where the end`},
	{"json", "2x3", "[[1,2],[3,4],[5,6]]", "1:1: the data has shape 3x2, but 2x3 is expected; it looks transposed"},
	{"json", "2x3", `{"shape":[6],"values":[1,2,3,4,5,6]}`, "1:23: the data has shape 6,"},
	{"json", "2", `{"shape":[2],"values":[1]}`, `1:23: the values have shape 1, but "shape" says 2`},
	{"json", "2", `{"0":{"0":1,"1":2}}`, `1:1: the object has no "values"`},
	{"json", "2", strings.Repeat("[", 99), "1:33: arrays are nested"},
	{"npy", "2", "1,2\n", " this is not a .npy file"},
}

func TestRefusals(t *testing.T) {
	for _, c := range refusalCases {
		name := "f." + c.ext
		got, _, err := read(fileOf(c.file), name, parseShape(c.shape))
		if want := name + ":" + c.want; err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q as %s:\n got %v, %v\nwant %s", c.file, c.shape, got, err, want)
		}
	}
}

// fuzzReader checks that a reader gives either a placed error or a tensor of
// the shape that survives being written.
func fuzzReader(f *testing.F, ext string) {
	add := func(name, shape, file string) {
		extents := append(parseShape(shape), 1)
		if strings.HasSuffix(name, "json") == (ext == "json") {
			f.Add(file, uint8(extents[0]), uint8(extents[1]))
		}
	}
	for _, c := range readCases {
		add(c.name, c.shape, c.file)
	}
	for _, c := range refusalCases {
		add(c.ext, c.shape, c.file)
	}
	f.Fuzz(func(t *testing.T, file string, rows, columns uint8) {
		name, shape := "f."+ext, []int{int(rows % 5), int(columns % 5)}
		got, _, err := read(fileOf(file), name, shape)
		if err != nil {
			if !strings.HasPrefix(err.Error(), name+":") || strings.Contains(err.Error(), "\x1b") {
				t.Fatalf("bad message %q", err)
			}
			return
		}
		if err := got.check(); err != nil {
			t.Fatal(err)
		}
		write, _ := writerFor(tensorpath.Parse(name))
		var out strings.Builder
		if err := write(&out, map[string]*Tensor{"t": got}); err != nil {
			t.Fatal(err)
		}
		if again, _, err := read(fileOf(out.String()), name, shape); err != nil || valuesOf(again) != valuesOf(got) {
			t.Fatalf("%s was written as %q and came back as %v, %v", valuesOf(got), out.String(), again, err)
		}
	})
}

func FuzzTable(f *testing.F) { fuzzReader(f, "csv") }
func FuzzJSON(f *testing.F)  { fuzzReader(f, "json") }

func FuzzNPY(f *testing.F) {
	for _, dtype := range []string{"<f2", ">i2", "<u2"} {
		f.Add(npyFile(fmt.Sprintf("{'descr': '%s', 'fortran_order': True, 'shape': (2, 3), }", dtype), "abcdefghijkl"), uint8(2), uint8(3))
	}
	fuzzReader(f, "npy")
}
