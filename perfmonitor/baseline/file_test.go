package baseline

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode/utf16"
)

const smallFile = `{
  "systole_baseline": 1,
  "rerun": {
    "note": "a \"{quoted}\", <text>\\",
    "none": {}
  },
  "metrics": {
    "cycles": 5
  },
  "outputs": {
    "C": {
      "shape": [2, 2],
      "type": "float64",
      "digest": "00000000000000ab",
      "values": [-0.0, "NaN", null, 9007199254740993]
    }
  },
  "events": {
    "compute c": {
      "count": 12,
      "values": "0123456789abcdef"
    }
  }
}
`

func TestFilesAreStable(t *testing.T) {
	windows := "\ufeff" + strings.ReplaceAll(smallFile, "\n", "\r\n")
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(windows)))
	for _, data := range [][]byte{[]byte(smallFile), []byte(windows), wide} {
		b, err := Parse("b.json", data)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := b.Encode(); string(got) != smallFile {
			t.Errorf("got %v\n%s", err, got)
		}
	}
}

func TestBadFiles(t *testing.T) {
	for _, c := range []struct {
		old, new, message string
		is                error
	}{
		{smallFile, "[1, 2]", "b.json: not a systole baseline", ErrNotBaseline},
		{": 1,", `: 2, "metrics": 7,`, "baseline version 2 and this reader knows up to 1", ErrNewer},
		{`"cycles": 5`, `"cycles": "5"`, "b.json:8:17: metrics cannot be this string", nil},
		{`  "metrics"`, "<<<<<<< HEAD\n", "b.json:7:1: invalid character '<'", nil},
		{"00ab", "ab", `digest "000000000000ab" is not 16 hexadecimal digits`, nil},
		{"[2, 2]", "[2, 3]", "output C: 4 values at a stride of 1 do not fit the shape [2 3]", nil},
		{"[2, 2]", "[4294967296, 4294967296]", "no array has the shape", nil},
		{`"metrics"`, `"tolerance": {"values": {"abs": -1}}, "metrics"`, "not negative", nil},
		{smallFile, `{"systole_baseline": 1}`, "no run could fail it", nil},
	} {
		_, err := Parse("b.json", []byte(strings.Replace(smallFile, c.old, c.new, 1)))
		if err == nil || !strings.Contains(err.Error(), c.message) || c.is != nil && !errors.Is(err, c.is) {
			t.Errorf("with %s: got %v, want %s", c.new, err, c.message)
		}
	}
}

func TestAMetricMustBeFinite(t *testing.T) {
	b := New()
	b.Metrics["rate"] = math.NaN()
	if _, err := b.Encode(); err == nil || !strings.Contains(err.Error(), "metric rate is NaN") {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	data, _ := sample().Encode()
	f.Add(data)
	f.Add([]byte(smallFile))
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := Parse("b.json", data)
		if err != nil {
			return
		}
		Compare(b, sample())
		Compare(sample(), b)
		again := reread(t, b)
		if c := Compare(b, again); c.Changed() {
			t.Fatalf("a baseline differs from its own copy: %v", c)
		}
		first, _ := again.Encode()
		if second, _ := reread(t, again).Encode(); !bytes.Equal(first, second) {
			t.Fatalf("%s became %s", first, second)
		}
	})
}

func TestWriteKeepsPermissionsAndLinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix permissions and links")
	}
	dir := t.TempDir()
	private, link, target := filepath.Join(dir, "private.json"), filepath.Join(dir, "link.json"), filepath.Join(dir, "target.json")
	b := New()
	b.Metrics["cycles"] = 1
	if err := errors.Join(os.WriteFile(private, nil, 0o600), os.Symlink(target, link), b.Write(private), b.Write(link)); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(private); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the private file is now %v, %v", info, err)
	}
	if _, err := os.Readlink(link); err != nil {
		t.Errorf("the link was replaced: %v", err)
	}
	if _, err := Read(target); err != nil {
		t.Error(err)
	}
}
