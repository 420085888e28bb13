package vcd

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/systole/systole/internal/sheet"
	"github.com/systole/systole/trace"
)

const header = `$date today $end $version Some Simulator $end
$timescale 10ps $end
$scope module TOP $end $scope module tb $end
 $var wire 1 ! clk $end
 $var reg 8 # byte [7:0] $end
 $scope begin row(0) $end
  $var wire 8 # alias[7:0] $end
  $var real 64 $end r $end
 $upscope $end
 $var wire 4 long!code \mem[3] [0:3] $end
 $var wire 1 % \odd.name[1:0] $end
 $var wire 1 & bus [2] $end
 $var wire 72 ' wide [79:8] $end
$upscope $end $upscope $end
$enddefinitions $end
`

func mustRead(t testing.TB, src io.Reader) *Reader {
	t.Helper()
	r, err := NewReader(src)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func show(s *Slice, bits uint64, known bool) string {
	switch {
	case !known:
		return "x"
	case s.IsReal():
		return fmt.Sprint(math.Float64frombits(bits))
	}
	return fmt.Sprintf("%x", bits)
}

// history returns time:before>now for each step.
func history(t *testing.T, src io.Reader, name string) (string, *Reader) {
	t.Helper()
	r := mustRead(t, src)
	s, err := r.Watch(name)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	var steps []string
	for r.Step() {
		before, wasKnown := s.Before()
		now, isKnown := s.Now()
		steps = append(steps, fmt.Sprintf("%d:%s>%s", r.Time, show(s, before, wasKnown), show(s, now, isKnown)))
	}
	return strings.Join(steps, " "), r
}

func TestHeader(t *testing.T) {
	r := mustRead(t, strings.NewReader(header))
	var got []string
	for _, v := range r.Vars {
		got = append(got, fmt.Sprintf("%s %d:%d", strings.TrimPrefix(v.Name, "TOP.tb."), v.Left, v.Right))
	}
	want := []string{"clk 0:0", "byte 7:0", "row(0).alias 7:0", "row(0).r 63:0", "mem[3] 0:3", "odd.name[1:0] 0:0", "bus[2] 0:0", "wide 79:8"}
	if !slices.Equal(got, want) || r.Version != "Some Simulator" || r.Timescale != 10*trace.Picosecond {
		t.Errorf("got %q, %q, %v", got, r.Version, r.Timescale)
	}
}

func TestValues(t *testing.T) {
	for _, c := range []struct{ name, body, want string }{
		{"tb.clk", "#0 $dumpvars 0! $end #5 1! #5 #7 0! 1! #9 z!", "0:x>0 5:0>1 7:1>1 9:1>x"},
		{"TOP.tb.clk", "1! #3 $comment 0! #4 $end #6 L!", "3:x>1 6:1>0"},
		{"tb.row[0].alias", "#0 b101 # #1 B11111110\t# #2 b1x # #3 0#", "0:x>5 1:5>fe 2:fe>x 3:x>0"},
		{"tb.byte[7:4]", "#0 b1x # #1 bx1 # #2 b10100000 #", "0:x>0 1:0>x 2:x>a"},
		{"tb.byte[0]", "#0 bz1 #", "0:x>1"},
		{"tb.byte[2+:3]", "#0 b10100 #", "0:x>5"},
		{"tb.byte[4-:3]", "#0 b10100 #", "0:x>5"},
		{`tb.\mem[3] [0:1]`, "#0 b1000 long!code", "0:x>2"},
		{"tb.mem[3]", "#0 b1000 long!code", "0:x>8"},
		{"tb.odd.name[1:0]", "#0 1%", "0:x>1"},
		{"tb.bus[2]", "#0 1& sidle '", "0:x>1"},
		{"tb.wide[79:64]", "#0 b1011" + strings.Repeat("0", 60) + "1 '", "0:x>160"},
		{"tb.row[0].r", "#0 r1.5e3 $end #1 r-nan $end #2 r-inf $end", "0:x>1500 1:1500>NaN 2:NaN>-Inf"},
		{"tb.byte", "#0 b1 # #1 $dumpoff bx # $end #2 $dumpon b10 # $end", "0:x>1 1:1>1 2:1>2"},
	} {
		file := header + c.body + "\r\n"
		for _, src := range []io.Reader{strings.NewReader(file), iotest.OneByteReader(strings.NewReader(file)), iotest.DataErrReader(strings.NewReader(file))} {
			if got, r := history(t, src, c.name); got != c.want || r.Err() != nil || r.Ending != Whole {
				t.Errorf("%s in %q: got %s, %v, ending %d; want %s", c.name, c.body, got, r.Err(), r.Ending, c.want)
			}
		}
	}
}

func TestSlicesOfWideVectorsMatchTheirText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const width = 200
	for range 300 {
		text := make([]byte, 1+random.IntN(width))
		for i := range text {
			text[i] = "01"[random.IntN(2)]
			if random.IntN(60) == 0 {
				text[i] = 'x'
			}
		}
		padded := strings.Repeat(map[bool]string{true: "x", false: "0"}[text[0] == 'x'], width-len(text)) + string(text)
		count := 1 + random.IntN(64)
		low := random.IntN(width - count + 1)
		want := "x"
		var bits uint64
		if part := padded[width-low-count : width-low]; !strings.Contains(part, "x") {
			_, _ = fmt.Sscanf(part, "%b", &bits)
			want = fmt.Sprintf("%x", bits)
		}
		file := fmt.Sprintf("$var wire %d ! v $end $enddefinitions $end b%s !\n", width, text)
		if got, _ := history(t, strings.NewReader(file), fmt.Sprintf("v[%d+:%d]", low, count)); got != "0:x>"+want {
			t.Fatalf("%d bits from %d of %s: got %s, want %s", count, low, text, got, want)
		}
	}
}

func TestEndings(t *testing.T) {
	for body, want := range map[string]Ending{
		"#10\n1!\n": Whole, "#10\n$dumpvars 1! $end": Whole,
		"#10\n1!": Unterminated, "#10\nb1 #": Unterminated, "#10\n#15": Unterminated,
		"#10\n#1": Cut, "#10\nb10": Cut, "#10\nb10 ": Cut, "#10\nb10 long": Cut, "#10\n1": Cut, "$dumpvars\n1!\n": Cut, "$comment a\n": Cut,
	} {
		if _, r := history(t, strings.NewReader(header+body), "tb.clk"); r.Ending != want || r.Err() != nil {
			t.Errorf("%q: ending %d, %v; want %d", body, r.Ending, r.Err(), want)
		}
	}
	cutGzip := io.MultiReader(strings.NewReader(header+"#1\n1!\n"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if got, r := history(t, cutGzip, "tb.clk"); got != "1:x>1" || r.Ending != Cut || !r.Partial {
		t.Errorf("got %s, ending %d", got, r.Ending)
	}
}

func TestRefusals(t *testing.T) {
	for file, want := range map[string]string{
		"$date x $end\ntick,re\n":                 `2: found "tick,re" where a declaration`,
		"$date x $end\n$var wire 1":               "2: the file ends before $enddefinitions",
		"$var wire ! a $end\n":                    "1: $var needs a type",
		"$var wire many ! a $end\n":               `1: the width "many" is not`,
		"$timescale 1 year $end\n":                `1: $timescale: "1 year" is not a time`,
		strings.Repeat("$scope a b $end ", 1<<12): "1: the scopes are nested too deeply",
		header + "#5\n#4\n":                       "17: the time goes back from 5 to 4",
		header + "#x\n":                           `16: "#x" is not a time`,
		header + "1?\n":                           `16: no variable has the code "?"`,
		header + "\nError: out of disk\n":         `17: "Error:" is not a time or a change`,
		header + "b12 #\n":                        `16: the value "12" of "TOP.tb.byte" is not made of`,
		header + "b111111111 #\n":                 `16: the value "111111111" of "TOP.tb.byte" has more bits`,
		header + header:                           "17: $timescale comes after $enddefinitions",
	} {
		r, err := NewReader(strings.NewReader(file))
		if err == nil {
			_, _ = r.Watch("tb.byte")
			for r.Step() {
			}
			err = r.Err()
		}
		if err == nil || !strings.HasPrefix(sheet.Locate("f", err).Error(), "f:"+want) {
			t.Errorf("got %v, want %s", sheet.Locate("f", err), want)
		}
	}
}

func TestNames(t *testing.T) {
	r := mustRead(t, strings.NewReader(header))
	for name, want := range map[string]string{
		"tb.wide": "has 72 bits", "tb.wide[7:0]": "is outside TOP.tb.wide[79:8]", "tb.wide[8+:65]": "not from 1 to 64", "tb.row[0].r[1]": "is a real",
	} {
		if _, err := r.Watch(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
	for name, want := range map[string]string{"tb.clock": "TOP.tb.clk", "alias": "TOP.tb.row(0).alias", "tb.rows[0].r": "TOP.tb.row(0).r"} {
		if _, err := r.Watch(name); !errors.Is(err, ErrNoSignal) || r.Nearest(name, 2)[0] != want {
			t.Errorf("%s: %v; the nearest are %q, want %s", name, err, r.Nearest(name, 2), want)
		}
	}
}

func TestExpand(t *testing.T) {
	for pattern, want := range map[string]string{
		"row[{0}].col[{1}].c": "row[2].col[3].c", "pe_{0+1}_{1-3}": "pe_3_0", "pe[{0}*4+{1}]": "pe[11]", "a[{0}][{1}/2]": "a[2][1]",
		"bus[({0}*4+{1})*8 +: 8]": "bus[88+:8]", "bus[{0}*8+7:{0}*8]": "bus[23:16]", "bus[31-{1}*8-:8]": "bus[7-:8]", "a[1-{0-3}%2]": "a[2]",
		"a[{2}]": "", "a{i}": "", "a[{0}/0]": "", "a[{0}*]": "",
	} {
		if got, err := Expand(pattern, []int64{2, 3}); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%s: got %q, %v; want %q", pattern, got, err, want)
		}
	}
}

// FuzzReader checks that how a file is delivered does not change what is read.
func FuzzReader(f *testing.F) {
	f.Add(header+"#0 $dumpvars 0! bx # r1 $end b1 ' $end #5 1! $dumpoff $end #6 $dumpon b10 long!code $end\n", "tb.wide[8+:{0}*8]")
	f.Fuzz(func(t *testing.T, file, pattern string) {
		read := func(src io.Reader) string {
			r, err := NewReader(src)
			if err != nil {
				return err.Error()
			}
			name, _ := Expand(pattern, []int64{1})
			names := append(r.Nearest(name, 8), name)
			var watched []*Slice
			for _, name := range names {
				if s, err := r.Watch(name); err == nil {
					watched = append(watched, s)
				}
			}
			var log strings.Builder
			for r.Step() {
				for _, s := range watched {
					bits, known := s.Before()
					fmt.Fprintln(&log, r.Time, r.Off, show(s, bits, known))
				}
			}
			return fmt.Sprint(&log, r.Err(), r.Ending, r.Pos())
		}
		if whole, dripped := read(strings.NewReader(file)), read(iotest.OneByteReader(strings.NewReader(file))); whole != dripped {
			t.Errorf("at once:\n%s\nby the byte:\n%s", whole, dripped)
		}
	})
}
