package tensor

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/systole/systole/internal/testtool"
	"github.com/systole/systole/trace"
)

const (
	writememh = "// 0x00000000\n10\n80\n25\n01\n"
	writememb = "// 0x00000000\n00010000\n10000000\n00100101\n00000001\n"
)

// Each want is the values of a 2x2 tensor and then any notes, or the start of the error.
var memoryCases = []struct {
	path string
	typ  trace.Type
	file string
	want string
}{
	{"f.hex", trace.Int8, writememh, "16 -128 37 1"},
	{"f.MEMH", trace.Uint8, writememh, "16 128 37 1"},
	{"hex:f.csv", trace.Int16, writememh, "16 128 37 1"},
	{"f.memb", trace.Int8, writememb, "16 -128 37 1"},
	{"bin:f.hex", trace.Int8, writememb, "16 -128 37 1"},
	{"dec:f.hex", trace.Int8, "10\n80\n25\n01\n", "10 80 25 1"},
	{"f.hex", trace.Int16, "\uFEFF@2 FF_fe/* a\r\n // b */7//c\r\n@0_0\t1 0000_8000", "1 -32768 -2 7"},
	{"f.hex", trace.IntType(4), "7 8 f 00", "7 -8 -1 0"},
	{"f.hex", trace.Float16, "3c00 c100 7c00 0001", "1 -2.5 +Inf 5.960464477539063e-08"},
	{"f.hex", trace.Uint64, "ffffffffffffffff 0 0 0", "18446744073709551615 0 0 0"},
	{"f.hex", trace.Int8, "1 2 3 4 @1 9", "1 9 3 4 f.hex:1:12: address @1 is given again; the later word holds"},

	{"f.hex", trace.Int8, "1 2 3 100", `f.hex:1:7: "100" is wider than the 8 bits of int8`},
	{"f.hex", trace.IntType(6), "1 2 3 40", `f.hex:1:7: "40" is wider than the 6 bits`},
	{"f.hex", trace.Int8, "1 2\nxx 4", `f.hex:2:1: "xx" has unknown bits`},
	{"f.hex", trace.Int16, "0x10 2 3 4", `f.hex:1:1: "0x10" is not a hexadecimal word: to Verilog`},
	{"f.hex", trace.Int8, "1 2 3 -4", `f.hex:1:7: "-4" is not a hexadecimal word`},
	{"f.memb", trace.Int8, "1 0 1 2", `f.memb:1:7: "2" is not a binary word`},
	{"f.hex", trace.Int8, "1 2 3 4 5", "f.hex:1:9: this word is at address @4, past the 4 words"},
	{"f.hex", trace.Int8, "1 @2 3 4", "f.hex: the file has no word at address @1"},
	{"f.hex", trace.Int8, "1 @g 3 4", `f.hex:1:3: "@g" is not an address`},
	{"f.hex", trace.Int8, "1 2 3 4 /* 5", "f.hex:1:9: this comment is never closed"},

	{"f.mem", trace.Int8, writememb, `f.mem:1:1: "// 0x00000000" suggests a Verilog memory file, and the name does not say what digits it has; write bin:f.mem`},
	{"f.csv", trace.Int8, writememh, `f.csv:1:1: "// 0x00000000" suggests`},
	{"f.txt", trace.Int8, "@0\n1 2\n3 4\n", `f.txt:1:1: "@0" suggests`},
	{"f.txt", trace.Int8, "10 c4\n25 01\n", `f.txt:1:4: "c4" suggests`},
	{"f.txt", trace.Int16, "0010 00e5\n0025 1d00\n", `f.txt:1:6: "00e5" suggests`},
	{"f.txt", trace.Int8, "10 80\n25 01\n", `10 80 25 1 f.txt:2:4: read "01" as decimal; write hex:f.txt for hexadecimal, or dec:f.txt for decimal`},
	{"f.txt", trace.Int8, "1 2e3\n3 4\n", "1 2000 3 4"},
	{"f.txt", trace.Int8, "a b\n1 2\n3 4\n", `1 2 3 4 f.txt:1: skipped 1 line above the numbers, starting with "a"`},
	{"f.txt", trace.Int8, "// 0x1f\n1 2\n3 -4\n", "1 2 3 -4 f.txt:1: skipped comments, from this line on"},
}

func TestMemoryFiles(t *testing.T) {
	for _, c := range memoryCases {
		got, notes, err := readAs(fileOf(c.file), c.path, []int{2, 2}, c.typ)
		if err != nil {
			if !strings.HasPrefix(err.Error(), c.want) {
				t.Errorf("%s of %q:\n got %v\nwant %s", c.path, c.file, err, c.want)
			}
		} else if text := strings.Join(append([]string{valuesOf(got)}, notes...), " "); text != c.want {
			t.Errorf("%s of %q:\n got %s\nwant %s", c.path, c.file, text, c.want)
		}
	}
}

// The bench copies each of our files into the other radix.
func TestIcarusReadsAndWritesMemoryFiles(t *testing.T) {
	iverilog, vvp := testtool.Find(t, "iverilog"), testtool.Find(t, "vvp")
	t.Chdir(t.TempDir())
	const bench = `module tb;
		reg [10:0] m [0:39];
		initial begin
			$readmemh("in.hex", m); $writememb("out.memb", m);
			$readmemb("in.memb", m); $writememh("out.hex", m);
		end
	endmodule`
	want := &Tensor{Shape: []int{5, 8}, Type: trace.IntType(11)}
	for i := range int64(40) {
		want.Ints = append(want.Ints, 52*i-1024)
	}
	err := errors.Join(os.WriteFile("tb.v", []byte(bench), 0o666), WriteFile("in.hex", want), WriteFile("in.memb", want))
	if err != nil {
		t.Fatal(err)
	}
	for _, command := range [][]string{{iverilog, "-o", "tb", "tb.v"}, {vvp, "tb"}} {
		if out, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput(); err != nil || len(out) > 0 {
			t.Fatalf("%s: %v\n%s", command[0], err, out)
		}
	}
	for _, path := range []string{"out.hex", "out.memb"} {
		if got, notes, err := ReadFileAs(path, want.Shape, want.Type); err != nil || notes != nil || !slices.Equal(got.Ints, want.Ints) {
			t.Errorf("%s: got %v, %q, %v", path, got, notes, err)
		}
	}
}

func FuzzMemory(f *testing.F) {
	for _, c := range memoryCases {
		f.Add(c.file, uint8(2), uint8(2))
	}
	fuzzReader(f, "hex")
}
